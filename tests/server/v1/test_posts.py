import sqlite3

import pytest

QUESTION = {"id": 900001, "kind": "question", "author": 5, "created_at": "2025-01-02T03:04:05Z"}
ANSWER = QUESTION | {"id": "900002", "kind": "answer", "question_id": 900001, "author": "7"}


def test_a_post_is_stored_once_and_read_back(client):
    question = QUESTION | {"title": "Why?", "body": "Tell me.", "tags": ["A", "b"]}
    assert [client.post("/v1/posts", json=question).json()["changed"] for _ in "12"] == [
        True,
        False,
    ]
    found = client.get("/v1/posts/900001").json()
    assert found.items() >= (question | {"id": "900001", "author": "5", "tags": ["a", "b"]}).items()
    client.post("/v1/posts", json=ANSWER | {"body": "Because."})
    assert client.get("/v1/posts/900002").json() == ANSWER | {
        "question_id": "900001",
        "score": None,
        "body": "Because.",
        "mentions": [],
    }


def test_imported_posts_are_found_and_can_be_edited(client, history):
    row = history.questions.head(1).collect().row(0, named=True)
    client.post("/v1/posts", json={"id": row["id"], "kind": "question", "closed": True})
    found = client.get(f"/v1/posts/{row['id']}").json()
    assert (found["title"], found["closed"]) == (row["title"], True)
    answer = history.answers.head(1).collect().row(0, named=True)
    found = client.get(f"/v1/posts/{answer['id']}", params={"kind": "answer"}).json()
    assert found["question_id"] == answer["question_id"]
    assert client.get("/v1/posts/nothing").status_code == 404


def test_a_repeat_undoes_neither_the_solution_nor_the_restriction(client):
    client.post("/v1/posts", json=QUESTION | {"visibility": "staff"})
    client.post("/v1/posts", json=ANSWER)
    assert client.post("/v1/posts/900002/accept").status_code == 204
    client.post("/v1/posts", json=QUESTION | {"visibility": None})
    found = client.get("/v1/posts/900001").json()
    assert (found["accepted_id"], found["visibility"]) == ("900002", "staff")


@pytest.mark.parametrize("path", ["/v1/posts/900002/accept", "/v1/posts/900002"])
def test_unmarking_or_deleting_the_solution_opens_the_question(client, path):
    client.post("/v1/posts", json=ANSWER)
    assert "no question 900001" in client.post("/v1/posts/900002/accept").text
    client.post("/v1/posts", json=QUESTION)
    client.post("/v1/posts/900002/accept")
    assert client.delete(path).status_code == 204
    assert client.get("/v1/posts/900001").json()["accepted_id"] is None


def test_a_shared_id_needs_its_kind_to_be_deleted(client):
    client.post("/v1/posts", json=QUESTION | {"id": "a/b"})
    client.post("/v1/posts", json=ANSWER | {"id": "a/b"})
    assert client.delete("/v1/posts/a/b").status_code == 409
    assert client.delete("/v1/posts/a%2Fb?kind=question").status_code == 204
    assert client.get("/v1/posts/a/b").json()["kind"] == "answer"


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"kind": "remark"}, "kind: "),
        ({"visibilty": "staff"}, "visibilty"),
        ({"kind": "answer"}, "needs a question_id"),
        ({"id": True}, "id: "),
        ({"id": " "}, "id: "),
        ({"created_at": "2172-01-01T00:00:00Z"}, "in the future"),
        ({"created_at": "yesterday"}, "created_at: "),
        ({"created_at": "0001-01-01T00:00:00+05:00"}, "the year"),
        ({"tags": [str(n) for n in range(101)]}, "at most 100"),
    ],
)
def test_a_bad_post_is_refused_and_not_stored(client, service, change, complaint):
    reply = client.post("/v1/posts", json=QUESTION | change)
    assert reply.is_client_error and complaint in reply.json()["detail"]
    assert service.workspace.journal.position() == 0


def test_a_full_disk_is_never_acknowledged(client, service, monkeypatch):
    def full(records):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(service.workspace.journal, "put", full)
    reply = client.post("/v1/posts", json=QUESTION)
    assert (reply.status_code, "disk is full" in reply.text) == (503, True)


def test_new_answers_change_the_ranking_at_once(client):
    for number in range(12):
        post = {"created_at": f"2025-01-01T{number:02}:00:00Z"}
        question = {"id": f"q{number}", "kind": "question", "tags": ["kites"], "author": "asker"}
        answer = {
            "id": f"a{number}",
            "kind": "answer",
            "question_id": f"q{number}",
            "author": "new",
        }
        client.post("/v1/posts", json=post | question)
        client.post("/v1/posts", json=post | answer)
    people = client.post("/v1/route", json={"title": "Kites", "tags": ["kites"]}).json()["people"]
    assert people[0]["id"] == "new"


def post(client, **fields):
    return client.post("/v1/posts", json={"id": 900001, "kind": "question"} | fields)


def test_a_deleted_question_does_not_come_back_with_an_edit_or_a_repeat(client):
    client.post("/v1/posts", json=QUESTION | {"visibility": "staff"})
    client.delete("/v1/posts/900001")
    assert post(client, title="Edited").status_code == post(client, **QUESTION).status_code == 410
    assert client.get("/v1/posts/900001").status_code == 404


def test_a_deletion_that_overtakes_its_post_holds(client):
    assert client.delete("/v1/posts/900001?kind=question").status_code == 404
    assert client.post("/v1/posts", json=QUESTION).status_code == 410
    assert client.delete("/v1/posts/900001").status_code == 404
    assert client.post("/v1/posts", json=ANSWER | {"id": 900001}).status_code == 200


def test_an_edit_that_overtakes_its_post_waits_for_it(client):
    assert post(client, id="anonymous", title="Why?", tags=["b"]).status_code == 200
    for edit in ({"title": "Edited"}, {"tags": ["b"]}, {"visibility": "staff"}):
        reply = post(client, **edit)
        assert (reply.status_code, "needs its created_at" in reply.json()["detail"]) == (202, True)
    assert client.get("/v1/posts/900001").status_code == 404
    client.post("/v1/posts", json=QUESTION | {"title": "First", "body": "Why?"})
    found = client.get("/v1/posts/900001").json()
    kept = [found[name] for name in ("title", "tags", "body", "visibility")]
    assert kept == ["Edited", ["b"], "Why?", "staff"]


def test_accepted_id_marks_and_unmarks_the_solution(client):
    client.post("/v1/posts", json=QUESTION | {"accepted_id": 900002})
    client.post("/v1/posts", json=ANSWER)
    found = client.get("/v1/posts/900001").json()
    assert found["accepted_id"] == "900002" and found["accepted_at"]
    assert not client.post("/v1/posts", json=found).json()["changed"]
    assert "has no answer" in post(client, id=1, accepted_id=900002).json()["detail"]
    post(client, accepted_id=None)
    assert client.get("/v1/posts/900001").json()["accepted_at"] is None


def test_people_are_resolved_and_mentions_read_from_the_text(client):
    client.put("/v1/people/70", json={"handle": "AnnLee"})
    post(
        client, author="5.0", body="Ask @annlee, not @nobody.", assignees=["ANNLEE"], paths=["a.c"]
    )
    found = client.get("/v1/posts/900001").json()
    named = [found[name] for name in ("author", "mentions", "assignees", "paths")]
    assert named == ["5", ["70"], ["70"], ["a.c"]]
    post(client, body="Ask nobody.")
    assert client.get("/v1/posts/900001").json()["mentions"] == []
    post(client, mentions=["@AnnLee", 8.0])
    post(client, body="Listed mentions stay.")
    assert client.get("/v1/posts/900001").json()["mentions"] == ["70", "8"]


@pytest.mark.parametrize("kind", ["answer", "comment"])
def test_a_reply_keeps_its_own_public_words(client, kind):
    client.put("/v1/people/70", json={"handle": "AnnLee"})
    reply = ANSWER | {"kind": kind, "author": "annlee", "body": "> Hi @annlee\n\nMine."}
    client.post("/v1/posts", json=reply)
    found = client.get("/v1/posts/900002").json()
    assert [found[name] for name in ("kind", "author", "body", "mentions")] == [
        kind,
        "70",
        "Mine.",
        [],
    ]
    client.post("/v1/posts", json=reply | {"visibility": "staff"})
    assert client.get("/v1/posts/900002").json()["body"] is None


def test_a_comment_never_stands_in_for_a_post_with_its_id(client):
    client.post("/v1/posts", json=QUESTION)
    client.post("/v1/posts", json=ANSWER | {"id": 900001, "kind": "comment"})
    assert [client.delete("/v1/posts/900001").status_code for _ in "12"] == [204, 404]
    assert client.delete("/v1/posts/900001?kind=comment").status_code == 204
