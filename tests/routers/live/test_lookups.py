from datetime import timedelta

import pytest

from whoknows.data.posts import Answer, Comment, Question
from whoknows.data.times import utc
from whoknows.routers.live import lookups

START = utc("2024-01-01")


def thread(number, answerer, replies=1, **question):
    at = START + timedelta(days=number)
    yield Question(**{"id": number, "author": "asker", "created_at": at} | question)
    for turn in range(1, replies + 1):
        later = at + timedelta(hours=turn)
        yield Answer(id=f"{number}-{turn}", question_id=number, author=answerer, created_at=later)


def test_an_answer_counts_once_however_many_tags_and_replies_it_has(fitted):
    records = [
        *thread(0, "ann", 3, tags=["a", "b"], accepted_id="0-3"),
        *thread(60, "ann", tags=["b"]),
    ]
    (row,) = lookups.experts(fitted(records).index, ["a", "b", "unknown"], 5).to_dicts()
    assert (row["id"], row["answers"], row["accepted"]) == ("ann", 2, 1)
    assert row["score"] == pytest.approx(2 * 0.5 ** (60 / 120) + 1)


@pytest.mark.parametrize("kind", [Question, Answer, Comment])
def test_any_post_makes_someone_active(fitted, kind):
    at, place = utc("2024-02-01"), {} if kind is Question else {"question_id": 0}
    index = fitted(
        [*thread(0, "ann", tags=["a"]), kind(id="x", author="ann", created_at=at, **place)]
    ).index
    assert (lookups.profile(index, "ann").last_active, lookups.profile(index, "ann").answers) == (
        at,
        1,
    )
    assert lookups.experts(index, ["a"], 1)["last_active"][0] == at


@pytest.fixture(scope="module")
def untagged(fitted):
    records = [post for n in range(40) for post in thread(n, "regular", title=f"How to set w{n}x")]
    for n, title in enumerate(["How to tune kafka", "How to split kafka", "Kafka is slow"], 40):
        records += thread(n, "kay", title=title, url=f"https://x/{n}")
    return fitted(records + list(thread(50, None, 0, title="Announcing zorblax", author="zoe")))


def test_words_find_those_who_answered_before_those_who_only_asked(untagged):
    found = lookups.experts_by_words(untagged, "kafka", [], 5)
    assert found.select("id", "answers").rows() == [("kay", 3), ("asker", 0)]
    assert found["link"][0].startswith("https://x/4")
    assert lookups.experts_by_words(untagged, "zorblax", [], 5)["id"].to_list() == ["zoe"]
    assert lookups.experts_by_words(untagged, "axolotl", [], 5).is_empty()


def test_key_terms_stand_in_for_a_persons_tags(untagged):
    assert lookups.expertise(untagged.index, "kay", 1).rows() == [("kafka", 3, 0)]
    assert lookups.expertise(untagged.index, "nobody", 3).is_empty()


def test_a_feed_leaves_out_what_someone_has_answered(untagged):
    assert [key for key, _ in lookups.feed(untagged, "kay", 9, 99)] == ["50"]


def test_a_word_that_much_of_the_site_uses_still_finds_its_experts(fitted):
    titles = {"stan": "Stake pool w{}x", "polly": "Plutus script w{}x", "wally": "Wallet w{}x"}
    people = list(titles) * 30
    router = fitted(
        post for n, one in enumerate(people) for post in thread(n, one, title=titles[one].format(n))
    )
    assert lookups.experts_by_words(router, "plutus script", [], 1)["id"].to_list() == ["polly"]
    assert "Stake pool" in router.route(Question(title="My stake pool"), 1).people[0].reasons[0]
