"""The check that a router from another package does not use the future."""

import numpy as np

from whoknows.evaluation.protocols import Trial
from whoknows.routers.base import Router, Run

#: How many of the window's first questions are ranked again. More would cost a second backtest.
_CHECKED_QUESTIONS = 25
#: Scores this close are equal: a sum's rounding may depend on the size of a batch.
_TOLERANCE = 1e-4


def checked_run(trial: Trial, router: Router) -> tuple[Run, bool | None]:
    """The router's run, and whether it used the future. None if that cannot be told.

    The first questions are also ranked on a history that ends with them. A router that reads only
    the past gives the same lists both times, unless it draws unseeded random numbers.
    """
    if not trial.rows:
        return trial.run(router), None
    end = int(trial.timeline.asked_at[trial.rows[:_CHECKED_QUESTIONS][-1]]) + 1
    past = Trial(trial.timeline.before(end), trial.start, end, trial.protocol)
    # The blind runs come first, so that they cannot be handed anything that the whole one cached.
    blind, again, whole = past.run(router), past.run(router), trial.run(router)
    if not _agree(blind, again):
        return whole, None
    return whole, not _agree(blind, whole)


def _agree(short: Run, long: Run) -> bool:
    """Whether the first lists have the same scores, and the same people except within a tie."""
    people, scores = long.people[: len(short.people)], long.scores[: len(short.people)]
    if not np.allclose(short.scores, scores, _TOLERANCE, 0):
        return False
    rounded = short.scores != scores
    level = np.isclose(scores[:, 1:], scores[:, :-1], _TOLERANCE, 0)
    tied = np.pad(level, ((0, 0), (1, 0))) | np.pad(level, ((0, 0), (0, 1)), constant_values=True)
    return bool(((short.people == people) | (tied & rounded.any(axis=1, keepdims=True))).all())
