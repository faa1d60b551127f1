import math
from typing import ClassVar

import polars as pl
import pytest

from tests.routers.outside import AnswerCounter
from whoknows.data.posts import Question
from whoknows.data.times import from_micros, micros
from whoknows.errors import WhoknowsError
from whoknows.routers.scoring import ScoringRouter

START, UNTIL = micros("2024-10-30"), micros("2024-11-06")


class Fixed(ScoringRouter):
    def __init__(self, scores):
        self.scores = scores

    def learn(self, history):
        pass

    def score(self, question):
        return self.scores


class Spy(AnswerCounter):
    seen: ClassVar[list] = []

    def learn(self, history):
        times = [table.select("created_at") for table in (history.questions, history.answers)]
        self.newest = pl.concat(times).max().collect().item()

    def score(self, question):
        self.seen.append((self.newest, question))
        return {}


@pytest.mark.parametrize(
    ("period", "fits"),
    [
        ("month", ["10-30", "11-01"]),
        ("week", ["10-30", "11-04"]),
        ("day", ["10-30", "10-31", "11-01", "11-02", "11-03", "11-04", "11-05"]),
    ],
)
def test_it_is_refitted_each_period_and_shown_no_outcome(timeline, period, fits):
    Spy.seen.clear()
    Spy().refitted(period).backtest(timeline, START, UNTIL)
    times = [*timeline.asked_at, *timeline.messages.at[~timeline.messages.is_comment]]
    assert len(Spy.seen) == len(timeline.window(START, UNTIL)) > 10
    for newest, question in Spy.seen:
        fit = max(
            t for t in (micros(f"2024-{d}") for d in fits) if t <= micros(question.created_at)
        )
        assert newest == from_micros(max(time for time in times if time < fit))
        assert question.accepted_id is None


def test_an_earlier_fit_to_the_whole_history_leaves_no_trace(timeline):
    fresh, used = AnswerCounter(), AnswerCounter().fit(timeline)
    runs = [router.backtest(timeline, START, UNTIL) for router in (fresh, used)]
    assert (runs[0].scores == runs[1].scores).all()
    assert not fresh.counts


def test_only_known_people_are_listed_and_ties_go_to_the_earlier(timeline):
    first, second, third = map(timeline.people.name, range(3))
    router = Fixed({second: 1, first: 1, third: 2, None: 9, "nobody": 9}).fit(timeline)
    assert [e.id for e in router.route(Question()).people] == [third, first, second]
    assert [e.id for e in router.route(Question(author=third), exclude=[first]).people] == [second]


def test_mistakes_are_named(timeline, tmp_path):
    with pytest.raises(WhoknowsError, match="Fit the Fixed router first"):
        Fixed({}).route(Question())
    with pytest.raises(WhoknowsError, match="must return a dict"):
        Fixed([1, 2]).fit(timeline).route(Question())
    with pytest.raises(WhoknowsError, match="not a number"):
        Fixed({timeline.people.name(0): math.nan}).fit(timeline).route(Question())
    with pytest.raises(WhoknowsError, match="defines no `save`"):
        Fixed({}).save(tmp_path)
