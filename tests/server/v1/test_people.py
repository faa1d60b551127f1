import pytest


@pytest.fixture
def expert(client, tag):
    return client.get("/v1/experts", params={"tags": tag}).json()["people"][0]["id"]


def test_a_person_has_expertise_load_and_a_feed(client, expert, tag):
    client.post("/v1/posts", json={"id": "q", "kind": "question", "title": "Hm", "tags": [tag]})
    person = client.get(f"/v1/people/{expert}").json()
    assert tag in {row["tag"] for row in person["expertise"]}
    assert (person["load"], person["caps"]) == ({"day": 0, "week": 0}, {"day": 3, "week": 10})
    assert "q" in {row["id"] for row in client.get(f"/v1/people/{expert}/feed").json()["questions"]}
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
    assert service.desk.contacts.of("x") == {"x": {"email": "a@b.org"}}
    assert client.get("/v1/people/x").json()["addresses"] == ["email"]


def test_a_bot_is_no_longer_recommended(client, expert, tag):
    client.put(f"/v1/people/{expert}", json={"name": "Helper", "bot": True})
    people = client.post("/v1/route", json={"tags": [tag], "k": 100}).json()["people"]
    assert expert not in {person["id"] for person in people}
