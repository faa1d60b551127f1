"""Routers fitted on demand: any but `live`, and `live` as it stood at a time in the past."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from whoknows.data.timeline import Timeline
from whoknows.evaluation.live_weights import configured
from whoknows.routers.base import Router
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.registry import router_class
from whoknows.store.models import MANIFEST
from whoknows.store.workspace import Version, Workspace

#: While posts trickle in, a batch router is refitted no more often than this.
_REFIT_SECONDS = 600


def version_key(name: str) -> str:
    """The workspace setting that says which history a saved router was fitted on."""
    return f"fitted:{name}"


class _Fit(NamedTuple):
    router: Router
    occasion: tuple[int | None, int, int]  # the time asked for, the import and the saved model
    position: int
    made: float


class FittedRouters:
    """Keeps the latest fit of each router, with the settings that `train` chose."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._fits: dict[str, _Fit] = {}

    @contextmanager
    def router(self, name: str, at: int | None) -> Iterator[Router]:
        """The router that knows all before `at`, for this thread alone during the block."""
        kind = router_class(name)
        manifest = self._workspace.model_folder(name) / MANIFEST
        with self._lock:
            version, fit = self._workspace.version(), self._fits.get(name)
            occasion = (
                at,
                version.generation,
                manifest.stat().st_mtime_ns if manifest.exists() else 0,
            )
            if (
                fit is None
                or fit.occasion != occasion
                or (
                    fit.position != version.position
                    and time.monotonic() > fit.made + _REFIT_SECONDS
                )
            ):
                router = self._fit(kind, at, version)
                fit = self._fits[name] = _Fit(router, occasion, version.position, time.monotonic())
            yield fit.router

    def _fit(self, kind: Any, at: int | None, version: Version) -> Router:
        workspace, folder = self._workspace, self._workspace.model_folder(kind.name)
        if kind is LiveRouter:
            router: Router = configured(workspace)
        elif (folder / MANIFEST).exists():
            router = kind.load(folder)
            if at is None and workspace.database.get(version_key(kind.name)) == list(version):
                return router
        else:
            router = kind()
        timeline = Timeline.of(workspace.history())
        return router.fit(timeline.before(timeline.now if at is None else at))
