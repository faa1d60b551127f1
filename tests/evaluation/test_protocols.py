import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, micros
from whoknows.errors import WhoknowsError
from whoknows.evaluation.comparison import compare
from whoknows.evaluation.protocols import Trial, recent_start
from whoknows.routers.base import Run

WINDOW = micros("2024-02-01"), micros("2024-03-01")


def thread(number, at, answerers, accepted=None):
    mark = None if accepted is None else f"{number}.{accepted}"
    yield Question(id=number, author="asker", created_at=at, accepted_id=mark)
    for place, author in enumerate(answerers):
        yield Answer(id=f"{number}.{place}", question_id=number, author=author, created_at=at)


@pytest.fixture(scope="module")
def small():
    threads = [
        *(thread(f"old{n}", "2024-01-05", ["regular", *["casual"] * (n < 4)], 0) for n in range(5)),
        thread("0", "2024-02-01", ["casual", "regular"], 1),
        thread("1", "2024-02-02", ["casual", "casual"], 0),
        thread("2", "2024-02-03", ["asker", "regular"], 0),
        thread("3", "2024-02-04", [None], 0),
        thread("4", "2024-02-05", ["bot"], 0),
        thread("5", "2024-02-06", ["newcomer"], 0),
        thread("6", "2024-02-07", ["casual"]),
        thread("7", "2024-03-01", ["regular"], 0),
    ]
    records = [Person(id="bot", bot=True), *(post for posts in threads for post in posts)]
    return Timeline.of(History.from_records(records))


@pytest.mark.parametrize(
    ("protocol", "truth", "scored", "kept"),
    [
        ("live", "accepted", [0, 1, 5], 1),
        ("live", "any", [0, 1, 2, 5, 6], 1),
        ("paper", "accepted", [0], 1 / 3),
        ("paper", "any", [0, 2], 2 / 5),
    ],
)
def test_which_questions_are_scored(small, protocol, truth, scored, kept):
    trial = Trial(small, *WINDOW, protocol, truth)
    assert (trial.scored.tolist(), trial.kept) == (scored, kept)


def test_a_worked_comparison(small):
    trial = Trial(small, *WINDOW)
    people = np.tile(
        np.int32([small.people.code("regular"), small.people.code("casual"), -1]), (7, 1)
    )
    chances = np.tile(np.float32([0.5, 0.25, 0]), (7, 1))
    runs = {
        "fixed": Run(trial.rows, people, chances, chances),
        "nobody": Run(trial.rows, np.full_like(people, -1), chances),
    }
    fixed, nobody = compare(trial, runs).to_dicts()
    expected = {"questions": 3, "mrr": 1.5 / 3, "p@1": 1 / 3, "p@5": 2 / 3, "coverage": 2 / 3}
    expected["ndcg@10"] = (1 + 1 / np.log2(3)) / 3
    expected["ece@5"] = (abs(0.5 - 2 / 7) + abs(0.25 - 3 / 7)) / 2
    assert {name: fixed[name] for name in expected} == pytest.approx(expected)
    assert fixed["mrr_low"] < fixed["mrr"] < fixed["mrr_high"]
    assert (nobody["mrr"], nobody["ece@5"], nobody["p_value"]) == (0, None, 0.5)
    assert (fixed["p_value"], fixed["beats"]) == (None, [])


@pytest.mark.parametrize(
    ("start", "until", "protocol", "cause"),
    [
        ("2030-01-01", "2030-02-01", "live", "runs from 2024-01-05 to 2024-03-01"),
        ("2024-02-07", "2024-02-08", "live", "try --truth any"),
        ("2024-02-04", "2024-02-06", "live", "has an answer from someone"),
        ("2024-02-06", "2024-02-07", "paper", "5 training answers"),
        ("2024-02-06", "2024-02-06", "live", "is empty"),
        ("2024-02-01", "2024-03-01", "offline", "live, paper"),
    ],
)
def test_nothing_to_score_names_the_cause(small, start, until, protocol, cause):
    with pytest.raises(WhoknowsError, match=cause):
        Trial(small, micros(start), micros(until), protocol).require_scored()


def test_the_default_window_stretches_on_a_quiet_site_but_leaves_history_before_it(timeline):
    live, paper = (recent_start(timeline, timeline.now, p, "accepted") for p in ("live", "paper"))
    assert live % DAY == paper % DAY == 0
    assert 89 * DAY < timeline.now - paper < 92 * DAY
    assert len(timeline.window(live, timeline.now)) == pytest.approx(600, abs=15)
