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
from whoknows.routers.registry import create_router

FOLDS = 4
#: A larger site is tuned on its newest questions, since tuning fits a hundred models.
_MOST_QUESTIONS = 500_000
_AT_ONCE = 16  # settings tried between two reports of progress


def tuned(name: str, timeline: Timeline, folds: int = FOLDS) -> BatchRouter:
    """The router with the settings that validate best, fitted on the whole timeline."""
    router = _batch_router(name, **best_settings(name, timeline, folds)).fit(timeline)
    router.tuned = bool(router.grid)
    return router


def best_settings(name: str, timeline: Timeline, folds: int = FOLDS) -> dict[str, Any]:
    """The settings in the router's grid with the best MRR over `folds` recent stretches of time.

    Each fold is ranked by a model of what came before it, since folds drawn at random would train
    on the future. Every reply counts as a hit, which also suits sites that mark no solutions. The
    defaults stand unless others beat them by more than the standard error of the difference.
    """
    grid = _batch_router(name).grid
    trials = _folds(timeline.before(timeline.now), folds) if grid else []
    if not trials:
        return {}
    options = [{}, *(dict(zip(grid, values, strict=True)) for values in product(*grid.values()))]

    def validate(settings: dict[str, Any]) -> np.ndarray:
        router = _batch_router(name, **settings)
        return np.concatenate(
            [reciprocal_ranks(t.truth.hits(t.run(router).people))[t.scored] for t in trials]
        )

    results = []
    with progress(f"Tuning {name}", len(options)) as advance:
        for first in range(0, len(options), _AT_ONCE):
            results += parallel_map(validate, options[first : first + _AT_ONCE])
            advance(_AT_ONCE)
    gains = np.array(results) - results[0]
    best = int(gains.mean(axis=1).argmax())
    error = gains[best].std() / np.sqrt(gains.shape[1])
    return options[best] if gains[best].mean() > error else {}


def _folds(timeline: Timeline, folds: int) -> list[Trial]:
    if folds < 1:
        raise WhoknowsError("Tuning needs at least one fold.")
    if len(timeline.asked_at) > _MOST_QUESTIONS:
        since = int(timeline.asked_at[-_MOST_QUESTIONS])
        timeline = Timeline.of(timeline.history, since).before(timeline.now)
    start = recent_start(timeline, timeline.now, "live", "any")
    bounds = np.unique(np.linspace(start, timeline.now, folds + 1).astype(np.int64)).tolist()
    trials = [Trial(timeline, *span, truth_kind="any") for span in pairwise(bounds)]
    return [trial for trial in trials if len(trial.scored)]


def _batch_router(name: str, **settings: Any) -> BatchRouter:
    router = create_router(name, **settings)
    if not isinstance(router, BatchRouter):
        raise WhoknowsError(f"The {name} router is trained, not tuned.")
    return router
