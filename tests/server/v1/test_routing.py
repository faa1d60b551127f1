import pytest

from whoknows.server.limits import MAX_BATCH


def test_route_replies_as_the_command_does(client, whoknows, folder, tag):
    reply = client.post("/v1/route", json={"title": "How?", "tags": [tag], "k": 3}).json()
    printed = whoknows("route", "--title", "How?", "--tags", tag, "-k", 3, "-w", folder, "--json")
    assert len(reply["people"]) == 3
    for served, shown in zip(reply["people"], printed.json["people"], strict=True):
        assert served["reasons"]
        assert all(served[key] == shown[key] for key in ("id", "name", "score", "reasons"))


def test_the_asker_may_be_a_number_and_is_left_out(client, tag):
    question = {"title": "How?", "tags": tag.upper(), "body": None}
    best = client.post("/v1/route", json=question).json()["people"][0]["id"]
    others = client.post("/v1/route", json=question | {"asker": int(best), "k": 50}).json()
    assert best not in {person["id"] for person in others["people"]}


def test_a_batch_equals_its_questions_one_by_one(client, tag):
    questions = [{"title": "How?", "tags": [tag]}, {"title": "What?", "k": 2}]
    batch = client.post("/v1/route/batch", json={"questions": questions}).json()["results"]
    assert batch == [client.post("/v1/route", json=question).json() for question in questions]


def test_the_short_way_replies_as_the_endpoint_does(client, tag):
    body = f'{{"title": "Où?", "tags": ["{tag}", "unheard-of"], "asker": 3}}'
    short, long = (client.post("/v1/route", content=body + " " * n).json() for n in (0, 50_000))
    assert short == long and short["notices"]


@pytest.mark.parametrize(
    ("path", "body", "complaint"),
    [
        ("/v1/route", "{}", "needs a title"),
        ("/v1/route", '{"title": "x", "k": 0}', "k: Input should be greater"),
        ("/v1/route", '{"title": "x", "k": NaN}', "k: "),
        ("/v1/route", '{"title": "\\ud800"}', "title: "),
        ("/v1/route", '{"title": "x", "model": "oracle"}', "oracle"),
        ("/v1/route", '{"title": "x"', "not valid JSON"),
        ("/v1/route", "[" * 100_000, "parsing the body"),
        ("/v1/route/batch", '{"questions": [' + "{}," * MAX_BATCH + "{}]}", "at most 1000"),
    ],
    ids=range(8),
)
def test_bad_input_gets_one_line_that_names_the_cause(client, path, body, complaint):
    reply = client.post(path, content=body)
    assert reply.status_code in (400, 422)
    assert complaint in reply.json()["detail"]


def test_experts_and_tags(client, tag):
    experts = client.get("/v1/experts", params={"tags": tag, "k": 2}).json()["people"]
    assert len(experts) == 2 and experts[0]["answers"] > 0
    assert tag in {row["tag"] for row in client.get("/v1/tags").json()["tags"]}


def test_a_request_cannot_name_a_module_or_an_unknown_field(client):
    module = client.post("/v1/route", json={"title": "Why?", "model": "json:JSONDecoder"})
    assert (module.status_code, "There is no router" in module.json()["detail"]) == (422, True)
    assert client.post("/v1/route", json={"title": "Why?", "askr": 5}).status_code == 422
