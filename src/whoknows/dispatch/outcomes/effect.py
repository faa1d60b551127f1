"""What invitations really change, from the questions that were held back at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whoknows.data.times import HOUR
from whoknows.store.service.cases import Case, Cases
from whoknows.store.service.ledger import RESPONSE_WINDOW

_Z = 1.959964


@dataclass(frozen=True)
class Arm:
    """The questions on one side of the draw. Hours run from the draw to the first reply."""

    questions: int
    answered: int
    answer_rate: float | None
    median_hours: float | None  #: among those that were answered
    mean_hours: float | None  #: among all, counting an unanswered one as the whole window


@dataclass(frozen=True)
class Difference:
    """Invited minus held back, with a 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Effect:
    """Both arms, and their differences once each has two questions."""

    invited: Arm
    held_back: Arm
    answer_rate: Difference | None = None
    mean_hours: Difference | None = None


def measure(cases: Cases, now: int) -> Effect:
    """Compare the questions that have had the whole response window since their draw.

    A question counts as invited even if nobody fitted it: leaving those out would break the draw.
    """
    drawn = cases.drawn_before(now - RESPONSE_WINDOW)
    waits = [_hours([case for case in drawn if case.held == held]) for held in (False, True)]
    invited, held_back = map(_arm, waits)
    if min(map(len, waits)) < 2:
        return Effect(invited, held_back)
    return Effect(invited, held_back, _rates(invited, held_back), _means(*map(_capped, waits)))


def _hours(cases: Sequence[Case]) -> np.ndarray:
    """Each question's wait, or infinity if it had no reply within the window."""
    waits = np.array([(case.answered_at or np.inf) - (case.drawn_at or 0) for case in cases])
    return np.where(waits <= RESPONSE_WINDOW, waits / HOUR, np.inf)


def _capped(hours: np.ndarray) -> np.ndarray:
    return np.minimum(hours, RESPONSE_WINDOW / HOUR)


def _arm(hours: np.ndarray) -> Arm:
    answered = hours[np.isfinite(hours)]
    if not len(hours):
        return Arm(0, 0, None, None, None)
    median = float(np.median(answered)) if len(answered) else None
    rate = len(answered) / len(hours)
    return Arm(len(hours), len(answered), rate, median, float(_capped(hours).mean()))


def _rates(first: Arm, second: Arm) -> Difference:
    """Agresti and Caffo's interval, which holds for small counts too."""
    sizes = np.array([first.questions, second.questions])
    answered = np.array([first.answered, second.answered])
    rates, smoothed = answered / sizes, (answered + 1) / (sizes + 2)
    middle = float(smoothed[0] - smoothed[1])
    margin = _Z * float(np.sqrt((smoothed * (1 - smoothed) / (sizes + 2)).sum()))
    return Difference(float(rates[0] - rates[1]), max(middle - margin, -1), min(middle + margin, 1))


def _means(first: np.ndarray, second: np.ndarray) -> Difference:
    """Welch's interval."""
    from scipy.stats import t

    value = float(first.mean() - second.mean())
    parts = np.array([hours.var(ddof=1) / len(hours) for hours in (first, second)])
    if not parts.any():
        return Difference(value, value, value)
    freedom = parts.sum() ** 2 / (parts**2 / [len(first) - 1, len(second) - 1]).sum()
    margin = float(t.ppf(0.975, freedom) * np.sqrt(parts.sum()))
    return Difference(value, value - margin, value + margin)
