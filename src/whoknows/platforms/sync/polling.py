"""When a running service syncs, and how deeply."""

import threading
from collections.abc import Callable

from whoknows.platforms import client
from whoknows.platforms.base import Site
from whoknows.platforms.categories import Category
from whoknows.platforms.client import Stopped
from whoknows.platforms.sync.cursor import Cursor
from whoknows.platforms.sync.runner import Depth, Obey, Sync
from whoknows.progress import log
from whoknows.store.workspace import Workspace

_WHOLE_SECONDS = 24 * 3600
_FIRST_RETRY_SECONDS = 15


class Poller:
    """Call it about once a second. With nothing due, a call is one look at the database."""

    def __init__(
        self,
        workspace: Workspace,
        site: Site,
        obey: Obey,
        synced: Callable[[list[Category]], None],
    ) -> None:
        self._workspace, self._site, self._obey, self._synced = workspace, site, obey, synced
        self._cursor = Cursor(workspace.database)
        self._poll_seconds = 60 * site.settings.poll_minutes
        self._next_poll = self._next_whole = self._next_try = 0.0
        self._failures = 0

    def __call__(self, stop: threading.Event) -> None:
        """Do what is due. After a start, a whole sweep finds what was missed in the downtime."""
        now = client.now()
        if now < self._next_try:
            return
        depths: list[Depth] = []
        if now >= self._next_poll:
            depths.append("recent")
            self._next_poll = now + self._poll_seconds
            if now >= self._next_whole:
                depths.append("whole")
        elif self._cursor.due(announced=True):
            depths.append("announced")
        self._site.client.stop = stop
        for depth in depths:
            sync = Sync(self._workspace, self._site, self._obey)
            try:
                sync.run(depth)
            except Stopped:
                return
            except Exception as error:
                if not sync.complete:
                    self._back_off()
                    raise
                # A thread that the site cannot serve is no reason to leave the others waiting.
                log.warning("%s", error)
            self._failures = 0
            if depth == "whole":
                self._next_whole = now + _WHOLE_SECONDS
                self._synced(sync.categories)

    def hurry(self) -> None:
        """Poll at the next call."""
        self._next_poll = 0.0

    def _back_off(self) -> None:
        wait = min(_FIRST_RETRY_SECONDS * 2 ** min(self._failures, 10), self._poll_seconds)
        self._failures += 1
        self._next_try = self._next_poll = client.now() + wait
