import json

import polars as pl
import pytest

from tests.sources.dump_files import day


def post(id, user, on, **more):
    return {"id": id, "user": {"id": user, "login": f"u{user}"}, "created_at": day(on)} | more


ASKED = post(1, 5, 1, title="Moss", labels=[{"name": "Lawn"}])
REPLIES = [post(2, 7, 2, body="Shade.", is_accepted=True), post(3, 8, 3, body="Rain.")]


@pytest.mark.parametrize("suffix", ["json", "jsonl", "parquet"])
@pytest.mark.parametrize(
    "thread",
    [
        ASKED | {"answers": REPLIES},
        {"id": 1, "question": ASKED, "answers": REPLIES},
        ASKED | {"replies": {"nodes": REPLIES}},
        ASKED | {"comments": REPLIES},
        ASKED | {"messages": [post(9, 5, 1, body="Why?"), *REPLIES]},
    ],
)
def test_replies_nested_in_their_question(thread, suffix, files):
    path = files.write(f"threads.{suffix}", json.dumps([thread] if suffix == "json" else thread))
    if suffix == "parquet":
        pl.DataFrame([thread]).write_parquet(path)
    files.load(path)
    assert files.stored("questions", "author", "title", "tags") == {"1": ("5", "Moss", ["lawn"])}
    assert files.stored("answers", "question_id", "author", "body") == {
        "2": ("1", "7", "Shade."),
        "3": ("1", "8", "Rain."),
    }
    if "comments" not in thread:
        assert files.stored("questions", "accepted_id") == {"1": "2"}
        assert files.stored("people", "handle")["7"] == "u7"


def test_comments_on_nested_answers_join_the_thread(files):
    commented = REPLIES[0] | {"comments": [post(1, 5, 4, body="Thanks")]}
    unanswered = post(4, 5, 5, title="Rust", answers=[])
    files.load(files.write("t.json", [ASKED | {"answers": [commented]}, unanswered]))
    assert files.stored("answers", "question_id") == {"2": "1"}
    assert files.stored("comments", "question_id", "body") == {"1": ("1", "Thanks")}


def test_one_document_with_several_tables(files):
    answers = [reply | {"question_id": 1} for reply in REPLIES]
    document = {"questions": [ASKED], "answers": answers, "users": [{"id": 7, "name": "Bo"}]}
    assert files.load(files.write("all.json", document)).answers == 2
    assert files.stored("people", "handle", "name")["7"] == ("u7", "Bo")
