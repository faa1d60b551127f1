"""Which questions a backtest scores, and who may be listed for them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, from_micros
from whoknows.errors import WhoknowsError
from whoknows.evaluation.truths import TRUTHS, Truth
from whoknows.routers.base import Router, Run
from whoknows.routers.batch import answer_counts

PROTOCOLS = ("live", "paper")
#: How many training answers make a candidate under `paper`.
PAPER_MIN_ANSWERS = 5

_QUARTER = 91 * DAY
_ENOUGH_SCORED = 1_000
_MOST_QUESTIONS = 20_000
_MOST_OF_HISTORY = 0.3
_NOBODY_RIGHT = {
    "accepted": "has an accepted answer from someone but its asker: try --truth any",
    "any": "was asked by a person and answered within 30 days by someone whom it did not mention",
    "specialist": "was answered by anyone but the regulars: try --truth any",
    "handoff": "was answered by someone, not a regular, whom a reply had called in",
}


@dataclass(frozen=True)
class Trial:
    """The questions asked in [start, until), under one protocol.

    `live` replays them in time order with everyone as a candidate. `paper` freezes each router at
    `start`, admits people with five answers by then, and scores only the questions that they won.
    """

    timeline: Timeline
    start: int
    until: int
    protocol: str = "live"
    truth_kind: str = "accepted"

    def __post_init__(self) -> None:
        one_of("protocol", self.protocol, PROTOCOLS)
        one_of("truth", self.truth_kind, TRUTHS)
        if self.start >= self.until:
            raise WhoknowsError(f"The window {self.dates} is empty: it must start before it ends.")

    @property
    def dates(self) -> str:
        """The window in words."""
        return f"from {day(self.start)} until {day(self.until)}"

    @cached_property
    def rows(self) -> range:
        """The rows of the window's questions."""
        return self.timeline.window(self.start, self.until)

    @cached_property
    def candidates(self) -> NDArray[np.bool_] | None:
        """Who may be listed, or None for everyone."""
        if self.protocol == "live":
            return None
        training = self.timeline.answered_at < self.start
        return answer_counts(self.timeline, training) >= PAPER_MIN_ANSWERS

    @cached_property
    def replies(self) -> Truth:
        """Everyone who answered each question."""
        return Truth.of_replies(self.timeline, self.rows)

    @cached_property
    def winners(self) -> Truth:
        """The right people, before the protocol drops any."""
        return Truth.of(self.timeline, self.rows, self.truth_kind)

    @cached_property
    def truth(self) -> Truth:
        """The right people for the questions that are scored."""
        if self.candidates is None:
            return self.winners
        kept = self.candidates[self.winners.person]
        return Truth(self.winners.right[kept], self.winners.excluded)

    @cached_property
    def scored(self) -> NDArray[np.int64]:
        """The scored questions, counted from the window's first."""
        return np.unique(self.truth.question)

    @property
    def kept(self) -> float:
        """Of the questions with a right person, the share that the protocol scores."""
        return len(self.scored) / max(len(np.unique(self.winners.question)), 1)

    def require_scored(self) -> None:
        """Explain why there is nothing to score, if that is so."""
        if len(self.scored):
            return
        asked = self.timeline.asked_at
        if not len(asked):
            raise WhoknowsError("There are no questions to evaluate on.")
        if not self.rows:
            cause = f"was asked: the history runs from {day(asked[0])} to {day(asked[-1])}"
        elif len(self.winners.question):
            cause = f"was won by someone with {PAPER_MIN_ANSWERS} training answers"
        elif len(self.replies.question):
            cause = _NOBODY_RIGHT[self.truth_kind]
        else:
            cause = "has an answer from someone but its asker"
        raise WhoknowsError(f"No question {self.dates} {cause}.")

    def run(self, router: Router) -> Run:
        """The router's rankings for every question in the window."""
        return router.backtest(
            self.timeline,
            self.start,
            self.until,
            frozen=self.protocol == "paper",
            candidates=self.candidates,
        )


def recent_start(timeline: Timeline, until: int, protocol: str, truth_kind: str) -> int:
    """Where a window that ends at `until` should start.

    It is a quarter long. Under `live` a quiet site's is stretched to score a thousand questions.
    It never takes more than 20,000 questions, or 30% of the history.
    """
    end = int(np.searchsorted(timeline.asked_at, until))
    if not end:
        return until - _QUARTER
    rows = range(max(min(int(end * (1 - _MOST_OF_HISTORY)), end - 1), end - _MOST_QUESTIONS), end)
    start = int(timeline.asked_at[end - 1]) + DAY - _QUARTER
    scored = np.unique(Truth.of(timeline, rows, truth_kind).question)[-_ENOUGH_SCORED:]
    if protocol == "live" and len(scored):
        start = min(start, int(timeline.asked_at[rows.start + scored[0]]))
    start = max(start, int(timeline.asked_at[rows.start]))
    midnight = start // DAY * DAY
    return midnight if midnight > timeline.asked_at[0] else start


def require_training(since: int | None, start: int | None) -> None:
    """Refuse a training range that holds no time."""
    if since is not None and start is not None and since >= start:
        raise WhoknowsError("Training must start before the window does.")


def day(time: int) -> str:
    """A time as a date, with the hour only when it is not midnight."""
    return f"{from_micros(time):%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def one_of(what: str, value: str, choices: tuple[str, ...]) -> None:
    """Refuse a value that is not among the choices."""
    if value not in choices:
        raise WhoknowsError(f"There is no {what} {value!r}: choose from {', '.join(choices)}.")
