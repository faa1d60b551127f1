"""Choosing a batch router's settings by k-fold validation on its training data."""

from itertools import pairwise, product
from typing import Any

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.errors import WhoknowsError
from whoknows.evaluation.protocols import Trial, recent_start
from whoknows.metrics.ranks import reciprocal_ranks
from whoknows.parallel import parallel_map
from whoknows.progress import progress
from whoknows.routers.batch import BatchRouter
from whoknows.routers.registry import RouterLike, create_router

FOLDS = 4
#: A larger site is tuned on its newest questions, since tuning fits dozens of models.
_MOST_QUESTIONS = 500_000

Option = dict[str, Any]


def tuned(name: RouterLike, timeline: Timeline, folds: int = FOLDS, **fixed: Any) -> BatchRouter:
    """The router with the settings that validate best, fitted on the whole timeline."""
    router = _batch_router(name, best_settings(name, timeline, folds, **fixed)).fit(timeline)
    router.tuned = bool(router.grid())
    return router


def best_settings(name: RouterLike, timeline: Timeline, folds: int = FOLDS, **fixed: Any) -> Option:
    """The `fixed` settings, and those of the router's grid that beat its defaults.

    The folds are recent stretches of time, each ranked by a model of what came before it, since
    folds drawn at random would train on the future. The measure is MRR with every reply as a hit,
    which also suits sites that mark no solutions. Settings are tried one after another, and a
    value is taken only if it gains more than the standard error of the gain.
    """
    if folds < 1:
        raise WhoknowsError("Tuning needs at least one fold.")
    default = _batch_router(name, fixed)
    fixed = default.settings.model_dump(exclude_defaults=True) | fixed
    grid = {key: values for key, values in default.grid().items() if key not in fixed}
    trials = _folds(timeline.before(timeline.now), folds) if grid else []
    if not trials:
        return fixed
    best, to_beat = fixed, _validate(name, [fixed], trials)[0]
    with progress(f"Tuning {default.name}", len(grid)) as advance:
        for key, values in grid.items():
            options = [best | {key: v} for v in values if v != getattr(default.settings, key)]
            gains = _validate(name, options, trials) - to_beat
            winner = int(gains.mean(axis=1).argmax())
            if gains[winner].mean() > gains[winner].std() / np.sqrt(len(to_beat)):
                best, to_beat = options[winner], to_beat + gains[winner]
            advance(1)
    return best


def _validate(name: RouterLike, options: list[Option], trials: list[Trial]) -> np.ndarray:
    """Options-by-questions reciprocal ranks."""

    def fold(job: tuple[int, int]) -> np.ndarray:
        router, trial = _batch_router(name, options[job[0]]), trials[job[1]]
        return reciprocal_ranks(trial.truth.hits(trial.run(router).people))[trial.scored]

    jobs = product(range(len(options)), range(len(trials)))
    return np.concatenate(parallel_map(fold, jobs)).reshape(len(options), -1)


def _folds(timeline: Timeline, folds: int) -> list[Trial]:
    if len(timeline.asked_at) > _MOST_QUESTIONS:
        since = int(timeline.asked_at[-_MOST_QUESTIONS])
        timeline = Timeline.of(timeline.history, since).before(timeline.now)
    start = recent_start(timeline, timeline.now, "live", "any")
    bounds = np.unique(np.linspace(start, timeline.now, folds + 1).astype(np.int64)).tolist()
    trials = [Trial(timeline, *span, truth_kind="any") for span in pairwise(bounds)]
    return [trial for trial in trials if len(trial.scored)]


def _batch_router(model: RouterLike, settings: Option) -> BatchRouter:
    """A new router, with `settings` in place of those that `model` has."""
    router = create_router(model)
    if not isinstance(router, BatchRouter):
        raise WhoknowsError(f"The {router.name} router has no settings to tune.")
    return type(router)(**dict(router.settings) | settings)
