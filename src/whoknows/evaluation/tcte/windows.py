"""The dates of the TCTE-QR paper's experiments: its own, or their like on any history."""

from dataclasses import dataclass

import numpy as np

from whoknows.data.history import History
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, NEVER, micros
from whoknows.evaluation.protocols import Trial, day, recent_start, require_training

QUARTERS = 10
#: With fewer quarters than this, no Wilcoxon test over them can reach p < 0.01.
ENOUGH_QUARTERS = 8
_ENOUGH_SCORED = 30
_TRAINING_MONTHS = 48
_QUARTER_TRAINING_MONTHS = 24
# A history seldom begins or ends on the stroke of a quarter.
_SLACK = 3 * DAY

#: The paper's first training day, and its test quarter.
PAPER_DATES = ("2015-01-01", "2019-01-01", "2019-04-01")
#: The last of the paper's ten alternate quarters.
PAPER_LAST_QUARTER = micros("2020-01-01")


@dataclass(frozen=True)
class StudyPlan:
    """What the studies run on."""

    history: History
    trial: Trial  #: the one training range and test quarter of Tables 1, 2, 3 and 6
    began: int  #: the time of the history's first question
    last_quarter: int  #: the start of the last test quarter of Tables 4 and 5
    solver: str

    @property
    def training(self) -> Timeline:
        """What was known when the test quarter began."""
        return self.trial.timeline.before(self.trial.start)

    def quarters(self) -> tuple[list[Trial], list[str]]:
        """Up to ten alternate quarters with two training years each, and any notice about them."""
        trials = []
        for back in reversed(range(QUARTERS)):
            start = add_months(self.last_quarter, -6 * back)
            since = add_months(start, -_QUARTER_TRAINING_MONTHS)
            if self.began <= since + _SLACK:
                timeline = Timeline.of(self.history, since)
                trial = Trial(timeline, start, add_months(start, 3), "paper", self.trial.truth_kind)
                trials += [trial] if len(trial.scored) else []
        if not trials:
            return [self.trial], [
                "No quarter with questions to score has two years of history before it, "
                "so the rewiring studies use the one test window."
            ]
        which = f"starting from {day(trials[0].start)} to {day(trials[-1].start)}"
        if len(trials) == QUARTERS:
            return trials, [f"The rewiring studies use {QUARTERS} alternate quarters, {which}."]
        return trials, [
            f"The history allows only {len(trials)} of the paper's {QUARTERS} alternate quarters, "
            f"{which}. A test over quarters needs {ENOUGH_QUARTERS} to reach p < 0.01."
        ]


def plan_setup(
    history: History,
    since: int | None = None,
    start: int | None = None,
    until: int | None = None,
    *,
    truth: str = "accepted",
    solver: str = "nmf",
    last_quarter: int | None = None,
) -> StudyPlan:
    """By default, test on the last whole quarter with enough to score, after four years."""
    whole = Timeline.of(history)
    if start is None:
        start, until = (
            _last_quarter(whole, truth) if until is None else (add_months(until, -3), until)
        )
    elif until is None:
        until = add_months(start, 3)
    if not whole.window(start, until):
        Trial(whole, start, until, "paper", truth).require_scored()
    require_training(since, start)
    since = add_months(start, -_TRAINING_MONTHS) if since is None else since
    trial = Trial(Timeline.of(history, since), start, until, "paper", truth)
    trial.require_scored()
    last = start if last_quarter is None else last_quarter
    return StudyPlan(history, trial, int(whole.asked_at[0]), last, solver)


def _last_quarter(timeline: Timeline, truth: str) -> tuple[int, int]:
    newest = int(timeline.asked_at.max(initial=0))
    month = np.datetime64(newest + _SLACK, "us").astype("datetime64[M]").astype(int)
    until = add_months(0, int(month) // 3 * 3)
    scored = {}
    while timeline.window(-NEVER, start := add_months(until, -3)):
        scored[start, until] = len(Trial(timeline, start, until, "paper", truth).scored)
        if scored[start, until] >= _ENOUGH_SCORED:
            break
        until = start
    if any(scored.values()):
        return max(scored, key=scored.__getitem__)
    return recent_start(timeline, timeline.now, "paper", truth), timeline.now


def add_months(time: int, months: int) -> int:
    """The same distance into a later or earlier calendar month."""
    moment = np.datetime64(time, "us")
    month = moment.astype("datetime64[M]")
    return int((month + months + (moment - month)).astype(np.int64))
