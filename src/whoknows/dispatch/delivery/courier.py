"""Sending what the ledger has queued.

A message is marked "sending" on disk before it leaves. One that is found in that state with no
worker on it was cut off: it is repeated once under the same key, and then left "unconfirmed".
"""

import threading
from collections import Counter
from collections.abc import Callable, Sequence

from whoknows.data.posts import Question
from whoknows.data.times import HOUR, SECOND
from whoknows.dispatch.context import Desk
from whoknows.dispatch.delivery.faults import channel_faults, clear_fault, record_fault
from whoknows.dispatch.delivery.links import LinkSigner
from whoknows.dispatch.setup import Setup
from whoknows.platforms.channels.base import Invitee, Message, Misconfigured, NotDelivered, Refused
from whoknows.platforms.channels.wording import one_line
from whoknows.progress import log
from whoknows.store.service.ledger import Invitation, State

_MOST_CUT_OFFS = 2
_LONGEST_WAIT = HOUR
#: A channel with a fault in its set-up tries one message this often, or when the settings change.
_FAULT_PAUSE = HOUR // 6


class Courier:
    """Delivers on each channel with workers of its own, so that one cannot hold up another."""

    def __init__(self, desk: Desk, setup: Callable[[], Setup | None], clock: Callable[[], int]):
        self._desk, self._ledger, self._setup, self._clock = desk, desk.ledger, setup, clock
        self.signer = LinkSigner(desk.database)
        self._lock = threading.Lock()
        self._in_hand: set[str | None] = set()
        self._workers: dict[threading.Thread, str] = {}
        self._last_setup: Setup | None = None
        self._stopping = False

    def deliver_due(self, *, wait: bool) -> None:
        """Start on all that is due: here and now if `wait`, or else on worker threads."""
        setup = self._setup()
        if setup is None or not setup.sending:
            return
        if self._last_setup is None or self._last_setup.settings != setup.settings:
            for name in channel_faults(self._desk.database) if self._last_setup else ():
                clear_fault(self._desk.database, name)
            self._last_setup = setup
        self._recover(setup)
        self._workers = {one: name for one, name in self._workers.items() if one.is_alive()}
        busy = Counter(self._workers.values())
        for name, due in self._ledger.waiting(self._clock()).items():
            if wait:
                self._work(name)
                continue
            parallel = setup.channels[name].parallel if name in setup.channels else 1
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

    def _recover(self, setup: Setup) -> None:
        with self._lock:
            sending = self._ledger.invitations(state="sending")
            if lost := [one for one in sending if one.message not in self._in_hand]:
                self._cut_off(setup, lost, "the service stopped")

    def _work(self, channel: str) -> None:
        try:
            while not self._stopping and self._deliver_next(channel):
                pass
        except Exception:
            log.exception("Delivery by %s stopped, and will start again.", channel)

    def _deliver_next(self, channel: str) -> bool:
        setup, now = self._setup(), self._clock()
        fault = channel_faults(self._desk.database).get(channel)
        if setup is None or not setup.sending or (fault is not None and now < fault.until):
            return False
        with self._lock, self._desk.database.transaction():
            if not (invitations := self._ledger.next_to_send(channel, now)):
                return False
            self._mark(invitations, state="sending", attempts=invitations[0].attempts + 1)
            self._in_hand.add(invitations[0].message)
        try:
            self._carry(setup, channel, invitations)
        finally:
            with self._lock:
                self._in_hand.discard(invitations[0].message)
        return True

    def _carry(self, setup: Setup, channel: str, invitations: list[Invitation]) -> None:
        try:
            message, invitations = self._compose(setup, channel, invitations)
        except Exception as error:
            log.warning("An invitation could not be prepared: %s", error)
            self._retry(setup, invitations, "it could not be prepared")
            return
        if message is None:
            return
        try:
            setup.channels[channel].send(message)
        except Refused as error:
            log.warning("An invitation by %s was refused: %s", channel, one_line(str(error)))
            self._end(invitations, "failed", str(error))
        except NotDelivered as error:
            self._note_fault(channel, error)
            self._retry(setup, invitations, str(error))
        except Exception as error:
            # The error's own text may quote an address with a secret in it.
            self._cut_off(setup, invitations, type(error).__name__)
        else:
            self._mark(invitations, state="sent", sent_at=self._clock(), note=None)
            clear_fault(self._desk.database, channel)

    def _note_fault(self, channel: str, error: NotDelivered) -> None:
        pause = int(min(error.retry_after * SECOND, _LONGEST_WAIT))
        if isinstance(error, Misconfigured):
            pause = max(pause, _FAULT_PAUSE)
        reason = one_line(str(error))
        if record_fault(self._desk.database, channel, reason, self._clock(), pause):
            outlook = "is paused" if pause else "will be tried again"
            log.warning("Delivery by %s %s: %s", channel, outlook, reason)

    def _compose(
        self, setup: Setup, name: str, invitations: list[Invitation]
    ) -> tuple[Message | None, list[Invitation]]:
        """Check everything again at the last moment, and cancel what should no longer go."""
        first, now = invitations[0], self._clock()
        if now > first.created_at + setup.settings.delivery.give_up_hours * HOUR:
            self._end(invitations, "failed", f"gave up: {first.note or 'it waited too long'}")
            return None, []
        thread = self._desk.threads.read([first.question])[first.question]
        others = self._ledger.invitations(question=first.question)
        settled = self._desk.threads.settled(thread, setup.rules, others)
        question, channel = thread.question, setup.channels.get(name)
        if settled or question is None or channel is None:
            why = f"the question is {settled}" if settled else f"{name} is no longer used"
            self._end(invitations, "cancelled", why)
            return None, []
        permitted = setup.permitted(question)
        standings = self._desk.standings([one.person for one in invitations])
        going = {}
        for one in invitations:
            standing = standings[one.person]
            address = channel.address(standing.contact)
            objections = {
                standing.objection(question, setup.rules, now): True,
                "passed": one.declined_at is not None,
                "replied": one.person in thread.repliers or one.person == question.author,
                "not allowed": permitted is not None and one.person not in permitted,
                "unreachable": address is None,
            }
            if objection := next((why for why, holds in objections.items() if why and holds), None):
                self._end([one], "cancelled", objection)
            elif address is not None:
                going[one] = self._invitee(setup, name, one, address, standing.contact.name)
        return self._message(question, going), list(going)

    def _invitee(
        self, setup: Setup, channel: str, one: Invitation, address: str, name: str | None
    ) -> Invitee:
        public_url, links = setup.settings.server.public_url, None
        if public_url and not setup.channels[channel].group:
            links = self.signer.links(public_url, one.question, one.person)
        return Invitee(id=one.person, address=address, name=name, reasons=one.reasons, links=links)

    def _message(self, question: Question, going: dict[Invitation, Invitee]) -> Message | None:
        if (first := next(iter(going), None)) is None:
            return None
        return Message(
            key=first.message or "",
            question=question,
            people=tuple(going.values()),
            site=self._desk.workspace.site,
            repeat=first.cut_offs > 0,
        )

    def _retry(self, setup: Setup, invitations: Sequence[Invitation], why: str) -> None:
        first = invitations[0]
        wait = setup.settings.delivery.retry_seconds * SECOND * 2 ** min(first.attempts, 32)
        due_at = self._clock() + int(min(wait, _LONGEST_WAIT))
        self._mark(invitations, state="queued", due_at=due_at, note=one_line(why))

    def _cut_off(self, setup: Setup, invitations: Sequence[Invitation], why: str) -> None:
        # The repeat waits, so that a service that crashes again at once does not spend it.
        now, wait = self._clock(), int(setup.settings.delivery.retry_seconds * SECOND)
        with self._desk.database.transaction():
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
        with self._desk.database.transaction():
            for invitation in invitations:
                self._ledger.update(invitation, **columns)
