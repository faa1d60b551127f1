"""The weights that a workspace's live router uses: the shipped ones, or tuned ones that won."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.errors import WhoknowsError
from whoknows.evaluation.protocols import Trial, day, recent_start
from whoknows.metrics.ranks import reciprocal_ranks
from whoknows.routers.live.ranker.network import SHIPPED, Network
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.live.training.examples import rarely_marks
from whoknows.routers.live.training.fitting import enough_to_tune, fine_tuned, origin_of
from whoknows.store.models import MANIFEST, load_model
from whoknows.store.workspace import Workspace

#: The workspace's setting that names its embedding model.
EMBEDDINGS = "embeddings"


def weights_folder(workspace: Workspace) -> Path:
    """The workspace's own weights if `train` kept any, or else the shipped ones."""
    folder = workspace.model_folder(LiveRouter.name)
    return folder if (folder / MANIFEST).exists() else SHIPPED


def configured(workspace: Workspace, network: Network | None = None) -> LiveRouter:
    """An unfitted router with the workspace's weights, and any embeddings already computed."""
    router = LiveRouter(network or Network.load(weights_folder(workspace)))
    if (model := workspace.database.get(EMBEDDINGS)) is not None:
        with suppress(WhoknowsError):
            router.restore_meanings(*load_model(workspace.cache_folder(LiveRouter.name)))
    router.embeddings = model
    return router


_LEAST_SCORED = 50


@dataclass(frozen=True)
class Tuning:
    """The tuned weights, if they won, and the MRR on the latest weeks without and with them."""

    network: Network | None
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

    router.meanings = router.meanings_of(timeline)
    tuned = fine_tuned(router.network, earlier, router.meanings)
    # The latest weeks decide whether the weights are kept, so they count as training data too.
    tuned.trained_on.append(origin_of(site, timeline))
    tuned.embeddings = router.embeddings
    rival = LiveRouter(tuned, router.embeddings)
    rival.meanings = router.meanings
    before, after = (_mrr(trial, each) for each in (router, rival))
    verdict = "were kept" if after > before else "did not win, so the shipped ones stay"
    message = (
        f"On {len(trial.scored):,} questions since {day(start)}, MRR is {before:.4f} with the "
        f"shipped weights and {after:.4f} with tuned ones. The tuned weights {verdict}."
    )
    return Tuning(tuned if after > before else None, message, len(trial.scored), before, after)


def live_before(
    workspace: Workspace, timeline: Timeline, start: int
) -> tuple[LiveRouter, list[str]]:
    """The workspace's live router for a backtest from `start`, with what to say about it."""
    router, shipped, notices = configured(workspace), Network.load(), []
    own = router.network.trained_on[len(shipped.trained_on) :]
    if any(origin["until"] > start for origin in own):
        router.network = shipped
        router.network = tune(router, workspace.site, timeline.before(start)).network or shipped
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
    return router, notices


def _mrr(trial: Trial, router: LiveRouter) -> float:
    return float(reciprocal_ranks(trial.truth.hits(trial.run(router).people))[trial.scored].mean())


def _is_same_site(origin: dict[str, Any], site: str | None, timeline: Timeline) -> bool:
    if site is not None and site == origin["site"]:
        return True
    seconds = np.array(origin["landmarks"]) * 1_000_000
    found = np.searchsorted(timeline.asked_at, seconds + 1_000_000) > np.searchsorted(
        timeline.asked_at, seconds
    )
    return bool(found.mean() > 0.6)
