"""The service without its HTTP: the settings, the dispatcher, and the jobs that keep them going."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from whoknows.api.operating.retuning import Retuned, last_retuning, retune_if_due
from whoknows.api.routing.community import Community
from whoknows.data.times import from_micros
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.delivery.faults import channel_faults
from whoknows.dispatch.loop import overriding
from whoknows.dispatch.loop.dispatcher import Dispatcher
from whoknows.dispatch.policy.names import unknown_labels
from whoknows.dispatch.settings.file import read_settings, settings_path
from whoknows.dispatch.settings.schema import Settings
from whoknows.errors import WhoknowsError
from whoknows.platforms.link import SiteLink
from whoknows.progress import log, notice
from whoknows.store.layout import SERVE_LOCK
from whoknows.store.service.ledger import Invitation, wall_clock

_TICK_SECONDS = 0.25
_SAVING_SECONDS = 0.1
_LEARNING_SECONDS = 30
_CHECKPOINT_SECONDS = 300
_UPKEEP_SECONDS = 3600
_AFTER_FAILURE_SECONDS = 10
_STOP_SECONDS = 5


@dataclass(frozen=True)
class SyncState:
    """When the site was last read to the end, and why the latest attempt failed, if it did."""

    last_success: datetime | None = None
    error: str | None = None


@dataclass(frozen=True)
class ChannelState:
    """Whether a channel is paused, the words of its last failure, and its last message."""

    paused: bool
    error: str | None
    last_sent: datetime | None


@dataclass(frozen=True)
class Health:
    """How the service's parts are doing. `sync` is None where no site is connected."""

    sync: SyncState | None
    channels: dict[str, ChannelState]
    warnings: list[str]  #: rules that match no known person, tag or category
    retuned: Retuned | None


class Service:
    """One community's dispatch. Call `step` yourself, or let `running` do so on threads."""

    def __init__(
        self, workspace: Path | str = ".whoknows", *, clock: Callable[[], int] = wall_clock
    ) -> None:
        self.community = Community(workspace, background=True)
        self.workspace, self.clock = self.community.workspace, clock
        self.context = DispatchContext(self.workspace, self.community)
        self.ledger = self.context.ledger
        self.dispatcher = Dispatcher(self.context, clock)
        self.settings, self.link = Settings(), SiteLink()
        self._unreadable: str | None = None
        self._synced = SyncState()
        self._stopping, self._hang_up = threading.Event(), threading.Event()
        self._file = self._settings_file()
        self._configure()

    @property
    def problem(self) -> str | None:
        """What is wrong with the settings. Dispatch is paused until it is mended."""
        config = self.dispatcher.config
        return self._unreadable or (config.problem if config else None)

    def step(self) -> None:
        """Do all that is due now, deliveries included, on this thread."""
        self._reload()
        self.dispatcher.follow()
        self.dispatcher.learn()
        self.dispatcher.plan()
        self.dispatcher.courier.deliver_due(wait=True)

    def run_once(self) -> None:
        """Sync, decide and deliver as the workspace's only service, and retune if it is time.

        A sync that fails ends it, since questions that look open may have been answered.
        """
        with self._exclusive():
            self._sync()
            self.step()
            self._retune()
        if self.problem is not None:
            raise WhoknowsError(self.mode())

    def invite(self, question: str, person: str) -> Invitation:
        """Invite a person of your own choice to an open question. Their wishes and caps hold."""
        return self.dispatcher.invite(question, person)

    def leave_alone(self, question: str, undo: bool = False) -> None:
        """Invite nobody more to a question, or with `undo` take it up again."""
        overriding.leave_alone(self.context, question, undo=undo)

    def health(self) -> Health:
        """The state of the sync, of each channel, of the policy's rules and of the router."""
        faults, sent = channel_faults(self.workspace.database), self.ledger.last_sent()
        channels = {
            name: ChannelState(
                paused=name in faults and faults[name].until > self.clock(),
                error=faults[name].reason if name in faults else None,
                last_sent=from_micros(sent[name]) if name in sent else None,
            )
            for name in self.settings.delivery.channels
        }
        sync = self._synced if self.link.sync else None
        return Health(sync, channels, self._warnings(), last_retuning(self.workspace.database))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Become the workspace's only service, and work in the background until the block ends."""
        dispatcher = self.dispatcher
        jobs: dict[str, tuple[Callable[[], object], Callable[[], float]]] = {
            "Planning": (dispatcher.plan, lambda: _TICK_SECONDS),
            "Delivery": (self._deliver, lambda: _TICK_SECONDS),
            "Learning": (dispatcher.learn, lambda: _LEARNING_SECONDS),
            "Retuning": (self._retune, lambda: _CHECKPOINT_SECONDS),
            "Syncing": (self._sync, lambda: self.link.sync_seconds if self.link.sync else 1),
            "Listening": (self._listen, lambda: 1),
            "Saving the router": (self.community.checkpoint, lambda: _CHECKPOINT_SECONDS),
            "Purging deleted posts": (self.workspace.purge, lambda: _UPKEEP_SECONDS),
        }
        with self._exclusive():
            threads = [
                threading.Thread(
                    target=self._repeat, args=(name, *job, self._stopping), name=name, daemon=True
                )
                for name, job in jobs.items()
            ]
            try:
                for thread in threads:
                    thread.start()
                yield
            finally:
                self._stopping.set()
                self._hang_up.set()
                deadline = time.monotonic() + _STOP_SECONDS
                for thread in threads:
                    thread.join(max(deadline - time.monotonic(), 0))
                dispatcher.courier.stop(_STOP_SECONDS)

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        lock = FileLock(self.workspace.path / SERVE_LOCK, timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise WhoknowsError(f"Another service is running on {self.workspace.path}.") from None
        # A fresh event, so that a job that outlasted the previous run does not come back to life.
        self._stopping = threading.Event()
        self.dispatcher.courier.start()
        try:
            with self.workspace.deferring_purges():
                yield
        finally:
            with suppress(OSError):
                self.community.checkpoint()
            lock.release()

    def _repeat(
        self,
        name: str,
        job: Callable[[], object],
        seconds: Callable[[], float],
        stopping: threading.Event,
    ) -> None:
        while not stopping.is_set():
            wait = seconds()
            try:
                job()
            except Exception as error:
                expected = isinstance(error, WhoknowsError | OSError)
                log.error("%s failed, and will go on: %s", name, error, exc_info=not expected)
                wait = max(wait, _AFTER_FAILURE_SECONDS)
            stopping.wait(wait)

    def _deliver(self) -> None:
        # The settings are read on this thread, which nothing can hold up, so that turning
        # sending off always takes effect.
        self._reload()
        self.dispatcher.courier.deliver_due(wait=False)

    def _sync(self) -> None:
        if (sync := self.link.sync) is None:
            return
        try:
            sync(self._stopping)
        except Exception as error:
            # The text of an unexpected error may quote an address with a secret in it.
            words = str(error) if isinstance(error, WhoknowsError) else type(error).__name__
            self._synced = SyncState(self._synced.last_success, words)
            raise
        self._synced = SyncState(from_micros(self.clock()))

    def _retune(self) -> None:
        if self.settings.policy.retune:
            retune_if_due(self.workspace, self.clock())

    def _warnings(self) -> list[str]:
        if (config := self.dispatcher.config) is None:
            return []
        return config.rules.people.warnings + unknown_labels(config.rules.policy, self.workspace)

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
            self._unreadable = str(error)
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
        self.dispatcher.adopt(Configuration(settings, link, self.workspace))
        replaced = link is not self.link
        self.settings, self.link, self._unreadable = settings, link, None
        if replaced:
            self._hang_up.set()
        for warning in self._warnings():
            log.warning("%s", warning)

    def mode(self) -> str:
        """One sentence on whether invitations are going out."""
        if self.problem is not None:
            return f"Invitations are paused. {self.problem}"
        if self.settings.delivery.send:
            return f"Invitations are sent by {', '.join(self.settings.delivery.channels)}."
        return "Sending is off: invitations are only recorded."
