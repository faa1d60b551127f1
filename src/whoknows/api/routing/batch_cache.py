"""Routers fitted on demand: any but `live`, and `live` as it stood at a time in the past."""

import copy
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from whoknows.data.timeline import Timeline
from whoknows.evaluation.live_weights import ROUTERS, configured
from whoknows.routers.base import Router
from whoknows.routers.registry import RouterLike, create_router, registered_name, router_class
from whoknows.store.models import MANIFEST
from whoknows.store.workspace import Version, Workspace

#: While posts trickle in, a batch router is refitted no more often than this.
_REFIT_SECONDS = 600
_MOST_KEPT = 16


def version_key(name: str) -> str:
    """The workspace setting that says which history a saved router was fitted on."""
    return f"fitted:{name}"


class _Fit(NamedTuple):
    model: RouterLike
    router: Router
    occasion: tuple[int | None, int, int]  # the time asked for, the import and the saved model
    position: int
    made: float


class FittedRouters:
    """Keeps the latest fit of each router, with the settings that `train` chose."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._fits: list[_Fit] = []

    @contextmanager
    def router(self, model: RouterLike, at: int | None) -> Iterator[Router]:
        """The router that knows all before `at`, for this thread alone during the block."""
        name = registered_name(model)
        with self._lock:
            version = self._workspace.version()
            occasion = at, version.generation, self._saved_at(name)
            fit = next((one for one in self._fits if one.model == model), None)
            if fit is None or fit.occasion != occasion or _is_due(fit, version):
                others = [one for one in self._fits if one is not fit][-_MOST_KEPT:]
                router = self._fit(model, name, at, version)
                fit = _Fit(model, router, occasion, version.position, time.monotonic())
                self._fits = [*others, fit]
            yield fit.router

    def _saved_at(self, name: str | None) -> int:
        manifest = name and self._workspace.model_folder(name) / MANIFEST
        return manifest.stat().st_mtime_ns if manifest and manifest.exists() else 0

    def _fit(self, model: RouterLike, name: str | None, at: int | None, version: Version) -> Router:
        workspace = self._workspace
        if name in ROUTERS:
            router: Router = configured(workspace, name=name)
        elif name and self._saved_at(name):
            router = router_class(name).load(workspace.model_folder(name))
            if at is None and workspace.database.get(version_key(name)) == list(version):
                return router
        else:
            # The caller's own instance is left as it was.
            router = create_router(copy.deepcopy(model))
        timeline = Timeline.of(workspace.history())
        return router.fit(timeline.before(timeline.now if at is None else at))


def _is_due(fit: _Fit, version: Version) -> bool:
    return fit.position != version.position and time.monotonic() > fit.made + _REFIT_SECONDS
