import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, HOUR, from_micros, micros
from whoknows.evaluation.protocols import Trial
from whoknows.report import findings, subjects


def community(*threads):
    """Each thread is (day, tag, answerer, hours until the answer)."""
    records = []
    for number, (day, tag, author, hours) in enumerate(threads):
        asked, answered = from_micros(day * DAY), from_micros(day * DAY + hours * HOUR)
        records.append(Question(id=number, author="asker", created_at=asked, tags=[tag]))
        records.append(Answer(id=number, question_id=number, author=author, created_at=answered))
    return Timeline.of(History.from_records(records))


def test_waits_leave_out_self_answers_and_questions_too_young_to_judge():
    timeline = community(
        (1, "t", "a", 1), (2, "t", None, 3), (3, "t", "asker", 1), (30, "t", "a", 0)
    )
    waits = findings.waits(timeline, range(4))
    assert waits.share_within(np.array([HOUR, DAY])).tolist() == [1 / 3, 2 / 3]
    assert waits.median == 3 * HOUR
    assert findings.waits(timeline, range(2, 4)).median is None
    assert findings.waits(timeline, range(3, 4)) is None


def test_a_newcomer_is_new_only_once():
    timeline = community((1, "t", "a", 1), (2, "t", "a", 1), (3, "t", "b", 1), (4, "t", "b", 1))
    assert findings.newcomer_share(
        Trial(timeline, 2 * DAY, 9 * DAY, "live", "any")
    ) == pytest.approx(1 / 3)


def test_periods_add_up_to_the_whole(timeline):
    trial = Trial(timeline, micros("2024-01-01"), timeline.now)
    hits = np.random.default_rng(0).integers(2, size=len(trial.scored)).astype(float)
    rates, period = findings.over_time(trial, {"model": hits})
    assert period == "month"
    assert rates["questions"].sum() == len(hits)
    assert (rates["rate"] * rates["questions"]).sum() == pytest.approx(hits.sum())


def test_risks_find_the_lone_expert_and_the_departed_ones():
    timeline = community(
        *[(400, "lone", "a" if n < 6 else f"visitor{n}", 1) for n in range(8)],
        *[(200, "left", f"gone{n % 3}", 1) for n in range(9)],
        *[(200, "passing", f"passer{n}", 1) for n in range(9)],
        *[(400, "healthy", f"regular{n % 3}", 1) for n in range(9)],
        *[(1, "ancient", "a", 1)] * 9,
        (400, "tiny", "a", 1),
    )
    found = subjects.risks(timeline, np.arange(len(timeline.tags), dtype=np.int32))
    assert [
        (timeline.tags.name(tag), top_share, quiet_share)
        for tag, top_share, quiet_share in found.select(
            "subject", "top_share", "quiet_share"
        ).rows()
    ] == [("left", 1 / 3, 1), ("passing", 1 / 9, 0), ("healthy", 1 / 3, 0), ("lone", 0.75, 0)]


def test_years_with_no_data_are_not_weeks_of_load():
    days = [*range(1, 16), *range(2000, 2015)]
    timeline = community(*[(day, "t", "a", 1) for day in days])
    assert findings.weeks_covered(Trial(timeline, DAY, 3000 * DAY, "live", "any")) == 4
