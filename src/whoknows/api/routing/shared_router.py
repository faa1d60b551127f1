"""One live router for many threads, replaced without a pause when the history changes."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from whoknows.api.routing.router_cache import RouterCache
from whoknows.progress import log
from whoknows.routers.live.router import LiveRouter
from whoknows.store.workspace import Workspace

#: About as long as another thread's query takes.
_BRIEF_SECONDS = 0.003
#: A state of fewer posts is rebuilt within a second, so queries wait for it.
_QUICK_POSTS = 20_000
_RETRY_SECONDS = 60


class SharedRouter:
    """Lends the router to one thread at a time.

    After an import or a training, a large state is rebuilt. With `background`, that happens on a
    thread while the old one, which still takes in new posts, goes on answering. After an erasure
    the old one answers nothing.
    """

    def __init__(self, workspace: Workspace, *, background: bool) -> None:
        self._workspace, self._background = workspace, background
        self._cache, self._erased = RouterCache(workspace), 0
        self._lock = threading.RLock()
        self._builder: threading.Thread | None = None
        self._retry_at = 0.0
        #: Whether the router on loan predates an import, and so may know of posts that are gone.
        self.behind = False

    @contextmanager
    def borrowed(self) -> Iterator[LiveRouter]:
        """The router, once no other thread has it."""
        with self._lock:
            yield self._router()

    @contextmanager
    def borrowed_if_ready(self) -> Iterator[LiveRouter | None]:
        """The router, or None if it is busy or has much to catch up on."""
        if not self._lock.acquire(timeout=_BRIEF_SECONDS):
            yield None
            return
        try:
            yield self._cache.if_ready()
        finally:
            self._lock.release()

    def checkpoint(self) -> None:
        """Save the state if many posts have arrived. A rebuild that is under way saves its own."""
        if not self.behind:
            self._cache.checkpoint()

    def _router(self) -> LiveRouter:
        cache = self._cache
        if self._background and (cache.outdated() or not cache.posts):
            erased = self._workspace.forgotten.count()
            if cache.posts >= _QUICK_POSTS and erased == self._erased:
                self._start_building()
                self.behind = True
                return cache.as_loaded()
            self._erased = erased
        self.behind = False
        return cache.current()

    def _start_building(self) -> None:
        idle = self._builder is None or not self._builder.is_alive()
        if idle and time.monotonic() >= self._retry_at:
            self._builder = threading.Thread(target=self._build, name="Rebuilding", daemon=True)
            self._builder.start()

    def _build(self) -> None:
        try:
            fresh, erased = RouterCache(self._workspace), self._workspace.forgotten.count()
            fresh.current().warm_up()
            fresh.as_loaded()  # the posts that came meanwhile, before anyone has to wait for them
        except Exception as error:
            log.error("The router was not rebuilt, so the old one goes on answering: %s", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            return
        with self._lock:
            if erased >= self._erased:
                self._cache, self._erased, self.behind = fresh, erased, False
