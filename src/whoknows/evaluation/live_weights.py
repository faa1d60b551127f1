"""The weights that a workspace's live router uses: the shipped ones, or tuned ones that won."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.data.times import SECOND
from whoknows.errors import WhoknowsError
from whoknows.evaluation.protocols import Trial, day, recent_start
from whoknows.metrics.ranks import reciprocal_ranks
from whoknows.progress import notice
from whoknows.routers.live.ranker.network import OtherFeatures, Ranker
from whoknows.routers.live.router import HandoffRouter, LiveRouter
from whoknows.routers.live.training.fitting import enough_to_tune, fine_tuned, origin_of
from whoknows.routers.live.training.labels import rarely_marks
from whoknows.store.models import MANIFEST, load_model
from whoknows.store.workspace import Workspace

#: The workspace's setting that names its embedding model.
EMBEDDINGS = "embeddings"
#: The routers that these weights serve.
ROUTERS = {router.name: router for router in (LiveRouter, HandoffRouter)}
_LEAST_SCORED = 50


def workspace_ranker(workspace: Workspace) -> Ranker:
    """The workspace's own weights if `train` kept any that still fit, or else the shipped ones."""
    folder = workspace.model_folder(LiveRouter.name)
    if (folder / MANIFEST).exists():
        try:
            return Ranker.load(folder)
        except OtherFeatures:
            notice(
                "This workspace was tuned for an earlier version of the live router, so the "
                "shipped weights are used. Run `whoknows train` to tune it again."
            )
    return Ranker.load()


def configured(
    workspace: Workspace, ranker: Ranker | None = None, name: str = LiveRouter.name
) -> LiveRouter:
    """An unfitted `live` or `handoff`, with the workspace's weights and the embeddings so far."""
    router = ROUTERS[name](ranker or workspace_ranker(workspace))
    if (model := workspace.database.get(EMBEDDINGS)) is not None:
        with suppress(WhoknowsError, LookupError):
            router.restore_embeddings(*load_model(workspace.cache_folder(LiveRouter.name)))
    router.embedding_model = model
    return router


@dataclass(frozen=True)
class Tuning:
    """The tuned weights, if they won, and the MRR on the latest weeks without and with them."""

    ranker: Ranker | None
    message: str
    questions: int = 0
    before: float | None = None
    after: float | None = None


def tune(router: LiveRouter, site: str | None, timeline: Timeline) -> Tuning:
    """Tune the router's weights on all but the latest weeks, and try both on those weeks."""
    timeline = timeline.before(timeline.now)
    start = recent_start(timeline, timeline.now, "live", "any")
    trial = Trial(timeline, start, timeline.now)
    if len(trial.scored) < 4 * _LEAST_SCORED or rarely_marks(timeline):
        trial = replace(trial, truth_kind="any")
    earlier = timeline.before(start)
    if not enough_to_tune(earlier) or len(trial.scored) < _LEAST_SCORED:
        return Tuning(None, "There is too little history to tune on, so the shipped weights stay.")

    router.embeddings = router.embeddings_of(timeline)
    tuned = fine_tuned(router.ranker, earlier, router.embeddings)
    # The latest weeks decide whether the weights are kept, so they count as training data too.
    tuned.trained_on.append(origin_of(site, timeline))
    tuned.embeddings = router.embedding_model
    rival = LiveRouter(tuned, router.embedding_model)
    rival.embeddings = router.embeddings
    before, after = (_mrr(trial, each) for each in (router, rival))
    verdict = "were kept" if after > before else "did not win, so the shipped ones stay"
    message = (
        f"On {len(trial.scored):,} questions since {day(start)}, MRR is {before:.4f} with the "
        f"shipped weights and {after:.4f} with tuned ones. The tuned weights {verdict}."
    )
    return Tuning(tuned if after > before else None, message, len(trial.scored), before, after)


def live_before(
    workspace: Workspace, timeline: Timeline, start: int, name: str = LiveRouter.name
) -> tuple[LiveRouter, list[str]]:
    """The workspace's `live` or `handoff` for a backtest from `start`, with notices."""
    router, shipped, notices = configured(workspace), Ranker.load(), []
    own = router.ranker.trained_on[len(shipped.trained_on) :]
    if any(origin["until"] > start for origin in own):
        router.ranker = shipped
        router.ranker = tune(router, workspace.site, timeline.before(start)).ranker or shipped
        notices.append(
            f"The saved live weights were tuned on posts from after {day(start)}, "
            "so they were tuned again on earlier ones."
        )
    notices += [
        f"The shipped live weights were trained on this site until {day(origin['until'])}, "
        "so its figures before then are flattering."
        for origin in shipped.trained_on
        if origin["until"] > start and _is_same_site(origin, workspace.site, timeline)
    ]
    chosen = ROUTERS[name](router.ranker, router.embedding_model)
    chosen.embeddings = router.embeddings
    return chosen, notices


def _mrr(trial: Trial, router: LiveRouter) -> float:
    return float(reciprocal_ranks(trial.truth.hits(trial.run(router).people))[trial.scored].mean())


def _is_same_site(origin: dict[str, Any], site: str | None, timeline: Timeline) -> bool:
    if site is not None and site == origin["site"]:
        return True
    seconds = np.array(origin["landmarks"]) * SECOND
    found = np.searchsorted(timeline.asked_at, seconds + SECOND) > np.searchsorted(
        timeline.asked_at, seconds
    )
    return bool(found.mean() > 0.6)
