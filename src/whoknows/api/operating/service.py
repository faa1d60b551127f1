"""The service without its HTTP: the settings, the dispatcher, and the jobs that keep them going."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from whoknows.api.routing.community import Community
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.loop.dispatcher import Dispatcher
from whoknows.dispatch.settings.file import read_settings, settings_path
from whoknows.dispatch.settings.schema import Settings
from whoknows.errors import WhoknowsError
from whoknows.platforms.link import SiteLink
from whoknows.progress import log, notice
from whoknows.store.service.ledger import wall_clock

_TICK_SECONDS = 0.25
_SAVING_SECONDS = 0.1
_CHECKPOINT_SECONDS = 300
_AFTER_FAILURE_SECONDS = 10
_STOP_SECONDS = 5


class Service:
    """One community's dispatch. Call `step` yourself, or let `running` do so on threads."""

    def __init__(
        self, workspace: Path | str = ".whoknows", *, clock: Callable[[], int] = wall_clock
    ) -> None:
        self.community = Community(workspace)
        self.workspace, self.clock = self.community.workspace, clock
        self.context = self.desk = DispatchContext(self.community)
        self.ledger = self.context.ledger
        self.dispatcher = Dispatcher(self.context, clock)
        self.settings, self.link = Settings(), SiteLink()
        #: What is wrong with the settings file. Dispatch is paused until it is mended.
        self.problem: str | None = None
        self._stopping = threading.Event()
        self._hang_up = threading.Event()
        self._file = self._settings_file()
        self._configure()

    def step(self) -> None:
        """Do all that is due now, deliveries included, on this thread."""
        self._reload()
        self.dispatcher.learn()
        self.dispatcher.plan()
        self.dispatcher.courier.deliver_due(wait=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Become the workspace's only service, and work in the background until the block ends."""
        lock = FileLock(self.workspace.path / "serve.lock", timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise WhoknowsError(f"Another service is running on {self.workspace.path}.") from None
        dispatcher = self.dispatcher
        jobs: dict[str, tuple[Callable[[], object], Callable[[], float]]] = {
            "Planning": (dispatcher.plan, lambda: _TICK_SECONDS),
            "Delivery": (self._deliver, lambda: _TICK_SECONDS),
            "Learning": (dispatcher.learn, lambda: 60),
            "Syncing": (self._sync, lambda: self.link.sync_seconds if self.link.sync else 1),
            "Listening": (self._listen, lambda: 1),
            "Saving the router": (self.community.checkpoint, lambda: _CHECKPOINT_SECONDS),
        }
        self._stopping.clear()
        threads = [
            threading.Thread(target=self._repeat, args=(name, *job), name=name, daemon=True)
            for name, job in jobs.items()
        ]
        try:
            for thread in threads:
                thread.start()
            yield
        finally:
            self._stopping.set()
            self._hang_up.set()
            for thread in threads:
                thread.join(_STOP_SECONDS)
            dispatcher.courier.stop(_STOP_SECONDS)
            with suppress(OSError):
                self.community.checkpoint()
            lock.release()

    def _repeat(self, name: str, job: Callable[[], object], seconds: Callable[[], float]) -> None:
        while not self._stopping.is_set():
            wait = seconds()
            try:
                job()
            except Exception as error:
                expected = isinstance(error, WhoknowsError | OSError)
                log.error("%s failed, and will go on: %s", name, error, exc_info=not expected)
                wait = max(wait, _AFTER_FAILURE_SECONDS)
            self._stopping.wait(wait)

    def _deliver(self) -> None:
        # The settings are read on this thread, which nothing can hold up, so that turning
        # sending off always takes effect.
        self._reload()
        self.dispatcher.courier.deliver_due(wait=False)

    def _sync(self) -> None:
        if self.link.sync is not None:
            self.link.sync(self._stopping)

    def _listen(self) -> None:
        # In this order, a stop or a new link either is seen here or sets the fresh event.
        self._hang_up = hang_up = threading.Event()
        if not self._stopping.is_set() and (listen := self.link.listen) is not None:
            listen(hang_up)

    def _settings_file(self) -> bytes | None:
        try:
            return settings_path(self.workspace.path).read_bytes()
        except OSError:
            return None

    def _reload(self) -> None:
        if self._settings_file() == self._file:
            return
        # The change may have been meant to stop something, so the old settings do not carry on.
        self.dispatcher.config = None
        # An editor may be half way through saving, and an empty file would mean the defaults.
        time.sleep(_SAVING_SECONDS)
        self._file = self._settings_file()
        try:
            self._configure()
        except Exception as error:
            self.problem = str(error)
            log.error("Invitations are paused. %s", error)
        else:
            notice(f"The settings have changed. {self.mode()}")

    def _configure(self) -> None:
        settings, link = read_settings(self.workspace.path), self.link
        if settings.site is None:
            link = SiteLink()
        elif settings.site != self.settings.site:
            from whoknows.api.operating.connecting import link_site

            link = link_site(self.workspace, settings.site, self.community)
        self.dispatcher.adopt(Configuration(settings, link, self.context.directory))
        replaced = link is not self.link
        self.settings, self.link, self.problem = settings, link, None
        if replaced:
            self._hang_up.set()

    def mode(self) -> str:
        """One sentence on whether invitations are going out."""
        if self.problem is not None:
            return f"Invitations are paused. {self.problem}"
        if self.settings.delivery.send:
            return f"Invitations are sent by {', '.join(self.settings.delivery.channels)}."
        return "Sending is off: invitations are only recorded."
