"""Sending what the ledger has queued.

A message is marked "sending" on disk before it leaves. One that is found in that state with no
worker on it was cut off: it is repeated once under the same key, and then left "unconfirmed".
"""

import threading
from collections import Counter
from collections.abc import Callable, Sequence

from whoknows.data.times import DAY, HOUR, SECOND
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.delivery.composer import Composer
from whoknows.dispatch.delivery.faults import channel_faults, clear_fault, record_fault
from whoknows.platforms.channels.base import Digest, Message, Misconfigured, NotDelivered, Refused
from whoknows.platforms.channels.wording import one_line
from whoknows.progress import log
from whoknows.store.service.ledger import Invitation, State

_MOST_CUT_OFFS = 2
_LONGEST_WAIT = HOUR
#: A channel with a fault in its set-up tries one message this often, or when the settings change.
_FAULT_PAUSE = HOUR // 6


class Courier:
    """Delivers on each channel with workers of its own, so that one cannot hold up another."""

    def __init__(
        self,
        context: DispatchContext,
        config: Callable[[], Configuration | None],
        clock: Callable[[], int],
    ):
        self._context, self._ledger, self._config, self._clock = (
            context,
            context.ledger,
            config,
            clock,
        )
        self._lock = threading.Lock()
        self._in_hand: set[str | None] = set()
        self._workers: dict[threading.Thread, str] = {}
        self._last_config: Configuration | None = None
        self._stopping = False

    def deliver_due(self, *, wait: bool) -> None:
        """Start on all that is due: here and now if `wait`, or else on worker threads."""
        config = self._config()
        if config is None or not config.sending:
            return
        if self._last_config is None or self._last_config.settings != config.settings:
            for name in channel_faults(self._context.database) if self._last_config else ():
                clear_fault(self._context.database, name)
            self._last_config = config
        self._recover(config)
        self._workers = {one: name for one, name in self._workers.items() if one.is_alive()}
        busy = Counter(self._workers.values())
        for name, due in self._ledger.waiting(self._clock()).items():
            if wait:
                self._work(name)
                continue
            parallel = config.channels[name].parallel if name in config.channels else 1
            for _ in range(min(due, parallel - busy[name])):
                worker = threading.Thread(target=self._work, args=(name,), daemon=True)
                self._workers[worker] = name
                worker.start()

    def start(self) -> None:
        """Take messages again after `stop`."""
        self._stopping = False

    def stop(self, seconds: float) -> None:
        """Take no more messages, and give those on their way a little time to arrive."""
        self._stopping = True
        for worker in list(self._workers):
            worker.join(seconds / len(self._workers))

    def _recover(self, config: Configuration) -> None:
        with self._lock:
            sending = self._ledger.invitations(state="sending", digest=None)
            if lost := [one for one in sending if one.message not in self._in_hand]:
                self._cut_off(config, lost, "the service stopped")

    def _work(self, channel: str) -> None:
        try:
            while not self._stopping and self._deliver_next(channel):
                pass
        except Exception:
            log.exception("Delivery by %s stopped, and will start again.", channel)

    def _deliver_next(self, channel: str) -> bool:
        config, now = self._config(), self._clock()
        fault = channel_faults(self._context.database).get(channel)
        if config is None or not config.sending or (fault is not None and now < fault.until):
            return False
        with self._lock, self._context.database.transaction():
            if not (invitations := self._ledger.next_to_send(channel, now)):
                return False
            self._mark(invitations, state="sending", attempts=invitations[0].attempts + 1)
            self._in_hand.add(invitations[0].message)
        try:
            self._carry(config, channel, invitations)
        finally:
            with self._lock:
                self._in_hand.discard(invitations[0].message)
        return True

    def _carry(self, config: Configuration, name: str, invitations: list[Invitation]) -> None:
        try:
            message, invitations = self._compose(config, name, invitations)
        except Exception as error:
            log.warning("An invitation could not be prepared: %s", error)
            self._retry(config, invitations, "it could not be prepared")
            return
        if message is None:
            return
        try:
            if isinstance(message, Digest):
                config.channels[name].send_digest(message)
            else:
                config.channels[name].send(message)
        except Refused as error:
            log.warning("An invitation by %s was refused: %s", name, one_line(str(error)))
            self._end(invitations, "failed", str(error))
        except NotDelivered as error:
            self._note_fault(name, error)
            self._retry(config, invitations, str(error))
        except Exception as error:
            # The error's own text may quote an address with a secret in it.
            self._cut_off(config, invitations, type(error).__name__)
        else:
            self._mark(invitations, state="sent", sent_at=self._clock(), note=None)
            clear_fault(self._context.database, name)

    def _compose(
        self, config: Configuration, name: str, invitations: list[Invitation]
    ) -> tuple[Message | Digest | None, list[Invitation]]:
        """The message and the invitations in it. Those that should no longer go are ended."""
        newest, now = max(invitations, key=lambda one: one.created_at), self._clock()
        # A place in a digest waits for up to a day before it is queued.
        patience = config.settings.delivery.give_up_hours * HOUR + newest.digest * DAY
        if now > newest.created_at + patience:
            self._end(invitations, "failed", f"gave up: {newest.note or 'it waited too long'}")
            return None, []
        if name not in config.channels:
            self._end(invitations, "cancelled", f"{name} is no longer used")
            return None, []
        composed = Composer(self._context, config, config.channels[name]).compose(invitations, now)
        for invitation, why in composed.cancelled.items():
            self._end([invitation], "cancelled", why)
        return composed.message, composed.going

    def _note_fault(self, channel: str, error: NotDelivered) -> None:
        pause = int(min(error.retry_after * SECOND, _LONGEST_WAIT))
        if isinstance(error, Misconfigured):
            pause = max(pause, _FAULT_PAUSE)
        reason = one_line(str(error))
        if record_fault(self._context.database, channel, reason, self._clock(), pause):
            outlook = "is paused" if pause else "will be tried again"
            log.warning("Delivery by %s %s: %s", channel, outlook, reason)

    def _retry(self, config: Configuration, invitations: Sequence[Invitation], why: str) -> None:
        first = invitations[0]
        wait = config.settings.delivery.retry_seconds * SECOND * 2 ** min(first.attempts, 32)
        due_at = self._clock() + int(min(wait, _LONGEST_WAIT))
        self._mark(invitations, state="queued", due_at=due_at, note=one_line(why))

    def _cut_off(self, config: Configuration, invitations: Sequence[Invitation], why: str) -> None:
        # The repeat waits, so that a service that crashes again at once does not spend it.
        now, wait = self._clock(), int(config.settings.delivery.retry_seconds * SECOND)
        with self._context.database.transaction():
            for one in invitations:
                again = one.cut_offs + 1 < _MOST_CUT_OFFS
                self._ledger.update(
                    one,
                    state="queued" if again else "unconfirmed",
                    cut_offs=one.cut_offs + 1,
                    sent_at=now,
                    due_at=now + wait,
                    note=f"cut off on its way: {why}",
                )

    def _end(self, invitations: Sequence[Invitation], state: State, why: str) -> None:
        # What was once cut off may have arrived, so it goes on counting against the caps.
        maybe_sent = invitations[0].cut_offs > 0
        self._mark(invitations, state="unconfirmed" if maybe_sent else state, note=one_line(why))

    def _mark(self, invitations: Sequence[Invitation], **columns: object) -> None:
        with self._context.database.transaction():
            for invitation in invitations:
                self._ledger.update(invitation, **columns)
