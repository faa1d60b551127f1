import math

import polars as pl
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.topics.key_terms import keyness, labelled

AT = "2024-01-01"
SUBJECTS = ["x310 fpga", "gr-uhd build", "c++ api", "clock drift", "sd card", "gain table"]


def forum(replies=True, **fields):
    posts = []
    for n, subject in enumerate(SUBJECTS * 5):
        posts.append(Question(id=n, created_at=AT, title=f"How about the {subject}?", **fields))
        text = f"How odd. Check the {subject} at https://example.org/x310"
        posts += [Answer(id=n, question_id=n, created_at=AT, body=text)] * replies
    return History.from_records(posts)


def tags(history):
    return {frozenset(each) for each in history.questions.collect()["tags"].to_list()}


def test_keyness_by_hand():
    history = forum()
    found = dict(keyness(history.questions, history.answers).iter_rows())
    assert found.keys() == set(" ".join(SUBJECTS).split())
    assert found["x310"] == pytest.approx(5 / 6 * math.log(5 / 6 / (5 / 30)))


@pytest.mark.parametrize("history", [forum(), forum(replies=False), forum(category="help")])
def test_key_terms_stand_in_for_missing_tags(history):
    assert tags(labelled(history)) == {frozenset(subject.split()) for subject in SUBJECTS}


def test_a_tagged_community_keeps_its_tags(history):
    assert labelled(history) is history


def test_restricted_titles_give_no_terms():
    history = forum()
    visibility = pl.when(pl.col("title").str.contains("x310")).then(pl.lit("staff"))
    hidden = History.of(history.questions.with_columns(visibility=visibility), history.answers)
    assert frozenset() in tags(labelled(hidden))
    assert not any("x310" in each for each in tags(labelled(hidden)))
