from prometheus_client.parser import text_string_to_metric_families


def test_a_posted_question_shows_in_the_queue_the_ledger_and_the_metrics(client, service, tag):
    post = {"id": "q", "kind": "question", "author": "asker", "title": "Hm", "tags": [tag]}
    client.post("/v1/posts", json=post)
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


def test_the_operator_works_through_the_backlog(client, service, tag):
    post = {"id": "q", "kind": "question", "tags": [tag], "created_at": "2025-06-01T00:00:00Z"}
    client.post("/v1/posts", json=post)
    page = client.get("/v1/backlog", params={"limit": 1, "k": 2}).json()
    (first,) = page["questions"]
    assert (first["id"], len(first["people"])) == ("q", 2)

    pair = {"question": "q", "person": first["people"][0]["id"]}
    assert client.post("/v1/invitations", json=pair).json()["basis"] == "operator"
    assert "invited already" in client.post("/v1/invitations", json=pair).text
    assert client.put("/v1/queue/q/left-alone").status_code == 204
    assert client.get("/v1/backlog").json()["total"] == page["total"] - 1
    assert client.delete("/v1/queue/q/left-alone").status_code == 204
    assert client.get("/v1/backlog").json()["total"] == page["total"]
