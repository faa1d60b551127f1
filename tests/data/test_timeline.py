import polars as pl
import pytest

from whoknows.data import synthetic
from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Person, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.data.vocabulary import UNKNOWN

RECORDS = [
    Question(id="2", author="bo", created_at="2024-01-05", tags=["z", "b"], accepted_id="a"),
    Question(
        id="1", author="al", created_at="2024-01-01", tags=["z"], category="Help", accepted_id="a"
    ),
    Answer(id="a", question_id="1", author="cy", created_at="2024-01-02", score=3),
    Answer(id="b", question_id="1", author="robot", created_at="2024-01-03", score=0),
    Answer(id="early", question_id="2", author="di", created_at="2024-01-04"),
    Answer(id="orphan", question_id="9", author="ed", created_at="2024-01-06"),
    Person(id="robot", bot=True),
]


@pytest.fixture
def small():
    return Timeline.of(History.from_records(RECORDS))


def test_codes_follow_first_appearance(small):
    assert small.people.series().to_list() == ["al", "cy", "bo"]
    assert small.tags.series().to_list() == ["help", "z", "b"]
    assert (small.tag_start.tolist(), small.tag_codes.tolist()) == ([0, 2, 4], [0, 1, 2, 1])


def test_bots_early_answers_orphans_and_foreign_marks_count_for_nothing(small):
    assert small.answerer.tolist() == [1, UNKNOWN]
    assert small.accepted.tolist() == [0, UNKNOWN]


@pytest.mark.parametrize(("time", "visible"), [("2024-01-04", False), ("2024-01-04T00:01", True)])
def test_undated_scores_and_marks_appear_after_two_days(small, time, visible):
    known = small.before(micros(time))
    assert known.answer_scores().tolist() == [3 * visible, 0]
    assert known.accepted.tolist() == [0 if visible else UNKNOWN]
    assert (len(known.people), len(known.tags)) == (2, 2)
    assert known.people.code("bo") == UNKNOWN


def test_dated_votes_replace_the_final_score():
    history = History.from_records(RECORDS)
    votes = pl.DataFrame({"answer_id": ["a"], "at": [micros("2024-01-20")], "value": [-1]})
    timeline = Timeline.of(History.of(history.questions, history.answers, votes=votes))
    assert timeline.before(micros("2024-01-19")).answer_scores().tolist() == [0, 0]
    assert timeline.before(micros("2024-01-21")).answer_scores().tolist() == [-1, 0]


CONVERSATION = [
    Question(id="q", author="al", created_at="2024-01-01", accepted_id="4", mentions=["fay"]),
    Answer(id="1", question_id="q", author="bo", created_at="2024-01-02", score=1, body="one"),
    Answer(id="2", question_id="q", author="al", created_at="2024-01-03", score=7, body="two"),
    Comment(id="1", question_id="q", author="cy", created_at="2024-01-04", mentions=["di", "ci"]),
    Answer(id="3", question_id="q", author="di", created_at="2024-01-05", body="three"),
    Answer(id="4", question_id="q", author="bo", created_at="2024-01-10", score=2, body="four"),
    Answer(id="5", question_id="q", author="bo", created_at="2024-01-11", body="five"),
    Person(id="ci", bot=True),
    Person(id="di", name="Di"),
]


@pytest.fixture
def conversation():
    return Timeline.of(History.from_records(CONVERSATION))


def test_a_persons_replies_are_one_answer_and_the_askers_are_none(conversation):
    assert [conversation.people.name(code) for code in conversation.answerer] == ["bo", "di"]
    assert conversation.answer_message.tolist() == [0, 3]
    assert conversation.messages.answer.tolist() == [0, UNKNOWN, UNKNOWN, 1, 0, 0]
    assert conversation.answer_scores().tolist() == [3, 0]


@pytest.mark.parametrize(
    ("time", "accepted", "score"), [("2024-01-12", UNKNOWN, 1), ("2024-01-12T00:01", 0, 3)]
)
def test_a_later_replys_mark_and_score_reach_the_answer_no_earlier(
    conversation, time, accepted, score
):
    known = conversation.before(micros(time))
    assert (known.accepted[0], known.answer_scores()[0]) == (accepted, score)


def test_an_accepted_reply_of_the_askers_own_solves_the_question_and_credits_nobody():
    records = [*CONVERSATION, Question(id="q", author="al", created_at="2024-01-01", accepted_id=2)]
    timeline = Timeline.of(History.from_records(records))
    assert (timeline.accepted[0], timeline.accepted_at[0]) == (UNKNOWN, micros("2024-01-05"))


def test_mentions_and_the_text_of_messages_come_in_time_order(conversation):
    mentions, name = conversation.mentions, conversation.people.name
    assert list(map(name, mentions.author)) == ["al", "cy"]
    assert list(map(name, mentions.person)) == ["fay", "di"]
    assert mentions.message.tolist() == [UNKNOWN, 2]
    bodies = conversation.message_columns(range(1, 4), "body").to_series()
    assert bodies.to_list() == ["two", None, "three"]


def test_before_cuts_the_history_too(conversation):
    known = conversation.before(micros("2024-01-04"))
    tables = {name: table.collect() for name, table in known.history.tables().items()}
    assert tables["questions"]["accepted_id"].to_list() == [None]
    assert tables["answers"].select("id", "score").rows() == [("1", 0), ("2", 0)]
    assert (len(tables["comments"]), tables["people"]["id"].to_list()) == (0, ["ci"])
    assert (len(known.messages.at), len(known.mentions.at)) == (2, 1)


def test_a_cut_history_encodes_to_the_cut_timeline(history):
    cut = Timeline.of(history).before(micros("2024-03-01"))
    again = Timeline.of(cut.history).before(cut.now)
    for name in ("asker", "answerer", "accepted", "accepted_at", "vote_at", "vote_value"):
        assert getattr(again, name).tolist() == getattr(cut, name).tolist()
    assert again.mentions.person.tolist() == cut.mentions.person.tolist() != []


def test_text_comes_back_in_row_order_also_where_times_tie():
    tied = [Question(id=name, title=name, created_at="2024-01-01") for name in "dbca"]
    timeline = Timeline.of(History.from_records(tied))
    assert timeline.question_columns(range(1, 3), "title").to_series().to_list() == ["b", "c"]


def test_the_synthetic_community_is_seeded_skewed_and_changing(history):
    again = synthetic.generate(2_000, seed=1)
    answers = history.answers.collect()
    assert again.answers.collect().equals(answers)
    assert not synthetic.generate(2_000, seed=2).answers.collect().equals(answers)
    counts = answers["author"].value_counts(sort=True)["count"]
    assert counts.head(len(counts) // 10).sum() > 0.4 * len(answers)
    first, last = set(answers["author"].head(400)), set(answers["author"].tail(400))
    assert len(first & last) < 0.5 * len(first)
