import pytest

from whoknows import Person


@pytest.fixture
def expert(client, tag):
    return client.get("/v1/experts", params={"tags": tag}).json()["people"][0]["id"]


def test_a_person_has_expertise_load_and_a_feed(client, expert, tag):
    client.post(
        "/v1/posts",
        json={"id": "q", "kind": "question", "author": "x", "title": "Hm", "tags": [tag]},
    )
    person = client.get(f"/v1/people/{expert}").json()
    assert tag in {row["tag"] for row in person["expertise"]}
    assert (person["load"], person["caps"]) == ({"day": 0, "week": 0}, {"day": 3, "week": 10})
    assert "q" in {
        row["id"] for row in client.get(f"/v1/people/{expert}/feed?k=1000").json()["questions"]
    }
    assert client.get("/v1/people/nobody").status_code == 404


def test_settings_change_only_what_is_given(client):
    url = "/v1/people/7/settings"
    client.patch(url, json={"opted_out": True, "per_day": 1})
    client.patch(url, json={"muted_tags": "Tax, law", "per_day": None})
    settings = client.get(url).json()
    assert (settings["opted_out"], settings["per_day"]) == (True, None)
    assert settings["muted_tags"] == ["tax", "law"]
    assert client.patch(url, json={"opt_out": False}).status_code == 422
    backwards = {"away_from": "2025-02-01", "away_until": "2025-01-01"}
    assert "must end after" in client.patch(url, json=backwards).json()["detail"]


def test_addresses_are_checked_and_never_shown(client, service):
    url = "/v1/people/x/addresses"
    assert client.patch(url, json={"email": "a@b.org\nBcc: c@d.org"}).status_code == 422
    assert client.patch(url, json={"email": "a@b.org"}).status_code == 204
    assert service.context.contacts.of("x") == {"x": {"email": "a@b.org"}}
    assert client.get("/v1/people/x").json()["addresses"] == ["email"]


def test_a_bot_is_no_longer_recommended(client, expert, tag):
    client.put(f"/v1/people/{expert}", json={"name": "Helper", "bot": True})
    people = client.post("/v1/route", json={"tags": [tag], "k": 100}).json()["people"]
    assert expert not in {person["id"] for person in people}


@pytest.mark.parametrize("name", ["eve", "@EVE", "\uff45ve", "Eve Ray", "5.0"])
def test_any_name_of_a_person_reaches_their_settings(client, service, name):
    client.put("/v1/people/5", json={"handle": "Eve", "name": "Eve Ray"})
    assert client.patch(f"/v1/people/{name}/settings", json={"opted_out": True}).status_code == 200
    assert service.context.preferences.get("5").opted_out


def test_an_unknown_or_shared_name_is_an_error(client):
    for person in "56":
        client.put(f"/v1/people/{person}", json={"name": "Eve Ray"})
    assert client.patch("/v1/people/evve/settings", json={"opted_out": True}).status_code == 404
    shared = client.patch("/v1/people/Eve Ray/settings", json={"opted_out": True})
    assert (shared.status_code, "2 people" in shared.json()["detail"]) == (400, True)


def test_a_new_name_keeps_the_handle_and_the_bot_flag(client, service):
    client.put("/v1/people/5", json={"handle": "eve", "bot": True})
    client.put("/v1/people/5", json={"name": "Eve Ray"})
    assert service.workspace.get("person", "5") == Person(
        id="5", handle="eve", name="Eve Ray", bot=True
    )


def test_forgetting_is_final_and_can_be_repeated(client, expert, tag):
    for _ in range(2):
        assert client.delete(f"/v1/people/{expert}").json() == {"forgotten": expert}
    people = client.post("/v1/route", json={"tags": [tag], "k": 100}).json()["people"]
    assert expert not in {person["id"] for person in people}
    assert client.put(f"/v1/people/{expert}", json={"name": "Back"}).status_code == 410
    assert client.delete("/v1/people/nobody").status_code == 404
