"""Fitting a router to one community, and choosing its embedding model."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whoknows import parallel
from whoknows.api.routing.batch_cache import version_key
from whoknows.api.routing.router_cache import RouterCache
from whoknows.data.timeline import Timeline
from whoknows.errors import WhoknowsError
from whoknows.evaluation.live_weights import EMBEDDINGS, ROUTERS, configured, tune, workspace_ranker
from whoknows.evaluation.tuning import tuned
from whoknows.progress import notice
from whoknows.routers.live.features import encoder
from whoknows.routers.live.ranker.network import Ranker
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.registry import RouterLike, create_router, registered_name, router_class
from whoknows.store.workspace import Workspace


@dataclass(frozen=True)
class Trained:
    """Whether a model was `kept`, in a sentence too, and its settings or validation figures."""

    model: str
    kept: bool
    message: str
    details: dict[str, Any] = field(default_factory=dict)


def train(
    model: RouterLike = "live", *, cluster: str | None = None, workspace: Path | str = ".whoknows"
) -> Trained:
    """Tune a router to the workspace's history and save it.

    `live` starts from the shipped weights each time, and keeps the tuned ones only if they win on
    the latest weeks. `handoff` shares its weights. The others choose their settings by
    k-fold validation.
    """
    name = registered_name(model) or create_router(model).name
    router_class(name)  # only a registered router can be saved in a workspace
    store = Workspace(workspace)
    history, version = store.snapshot()
    timeline, folder = Timeline.of(history), store.model_folder(name)
    if not len(timeline.answered_at):
        raise WhoknowsError("There are no answers to train on: run `whoknows import` first.")
    if name in ROUTERS:
        return _train_live(store, timeline)
    with parallel.cluster(cluster):
        router = tuned(model, timeline)
    router.sites = [store.site] if store.site else []
    router.save(folder)
    store.database.set(version_key(name), version)
    settings = router.settings.model_dump()
    listed = ", ".join(f"{key}={value}" for key, value in settings.items())
    return Trained(name, True, f"Saved {name}{' with ' if listed else ''}{listed}.", settings)


def _train_live(store: Workspace, timeline: Timeline) -> Trained:
    router, folder = configured(store, Ranker.load()), store.model_folder(LiveRouter.name)
    tuning = tune(router, store.site, timeline)
    if tuning.ranker is None:
        shutil.rmtree(folder, ignore_errors=True)
    else:
        tuning.ranker.save(folder)
    details = {
        "questions": tuning.questions,
        "shipped_mrr": tuning.before,
        "tuned_mrr": tuning.after,
    }
    return Trained(LiveRouter.name, tuning.ranker is not None, tuning.message, details)


def use_embeddings(
    model: str | None = encoder.SHIPPED_MODEL, *, workspace: Path | str = ".whoknows"
) -> None:
    """Have `live` use a sentence-embedding model, by name or folder, or with None stop using one.

    This embeds every question now. Later imports embed only the questions that are new.
    """
    store = Workspace(workspace)
    if model is not None:
        model = encoder.canonical(model)
        encoder.encode(model, ["A model that cannot be loaded must not become the setting."])
    store.database.set(EMBEDDINGS, model)
    RouterCache(store).current()
    if model not in (None, workspace_ranker(store).embeddings):
        notice("The weights were trained with another model: run `whoknows train` to fit this one.")
