from prometheus_client.parser import text_string_to_metric_families


def test_a_posted_question_shows_in_the_queue_the_ledger_and_the_metrics(client, service, tag):
    client.post("/v1/posts", json={"id": "q", "kind": "question", "title": "Hm", "tags": [tag]})
    service.step()
    (question,) = client.get("/v1/queue").json()["questions"]
    assert (question["title"], question["status"]) == ("Hm", "inviting")
    assert [one["state"] for one in question["invitations"]] == ["recorded"] * 3

    pair = {"question": "q", "person": question["invitations"][0]["person"]}
    assert client.post("/v1/invitations/pass", json=pair).status_code == 204
    assert client.post("/v1/invitations/pass", json=pair | {"person": "x"}).status_code == 404
    service.step()
    assert len(client.get("/v1/invitations", params={"question": "q"}).json()["invitations"]) == 4
    assert client.get("/v1/status").json()["invitations"] == {"recorded": 4}

    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["whoknows_invitations", "recorded"] == 4
    assert samples["whoknows_sending",] == 0
    assert samples["whoknows_request_seconds_count", "/v1/invitations/pass", "404"] == 1
