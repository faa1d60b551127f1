"""Reviewing the questions that are due, and entering their invitations in the ledger."""

import secrets
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from whoknows.data.posts import Question
from whoknows.data.times import SECOND
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.loop.screening import Screened, Screening, passed_over
from whoknows.dispatch.policy.rules import depth
from whoknows.dispatch.policy.selection import Choice, Request, choose
from whoknows.dispatch.policy.threads import ThreadState
from whoknows.progress import log
from whoknows.store.service.cases import Case, Status
from whoknows.store.service.ledger import Invitation

_RETRY_AFTER_FAILURE = 60 * SECOND

Verdict = tuple[Status, int | None]


@dataclass
class _Opening:
    """A question with free seats, and the people put forward for them."""

    case: Case
    question: Question
    invitations: list[Invitation]
    seats: int
    screened: Screened

    def request(self) -> Request:
        fitting = [candidate for candidate, objection in self.screened.items() if not objection]
        return Request(self.case.question, self.seats, len(self.invitations), fitting)


class Planner:
    """The decisions on one batch of due questions, under one config and at one time.

    Only the final entry takes the write lock. Nothing else adds invitations, so the caps hold, and
    a person's wishes are checked again when the message leaves.
    """

    def __init__(
        self, context: DispatchContext, config: Configuration, cases: Sequence[Case], now: int
    ) -> None:
        config.reread_people()
        self._context, self._config, self._cases, self._now = context, config, cases, now
        self._ledger, self._rules = context.ledger, config.rules
        self._screening = Screening(context, config, now)

    def plan(self, willingness: Mapping[str, float]) -> None:
        """Review every case, share out the free seats, and enter all of it at once."""
        threads = self._context.threads.read([case.question for case in self._cases])
        reviews = [(one, self._review_safely(one, threads[one.question])) for one in self._cases]
        openings = [review for _, review in reviews if isinstance(review, _Opening)]
        requests, screening = [opening.request() for opening in openings], self._screening
        chosen = choose(self._rules, requests, screening.caps, screening.loads, willingness)
        drafts = [self._draft(*pair) for pair in zip(openings, chosen, strict=True)]
        with self._context.database.transaction():
            for opening, invitations in zip(openings, drafts, strict=True):
                self._enter(opening, invitations)
            for case, review in reviews:
                if not isinstance(review, _Opening):
                    self._ledger.cases.conclude(case, *review)

    def _review_safely(self, case: Case, thread: ThreadState) -> _Opening | Verdict:
        try:
            return self._review(case, thread)
        except Exception as error:
            # The site may be down when asked who can see a question. The others must go on.
            log.warning("Question %s is put off for a minute: %s", case.question, error)
            return case.status, self._now + _RETRY_AFTER_FAILURE

    def _review(self, case: Case, thread: ThreadState) -> _Opening | Verdict:
        rules, now, question = self._rules, self._now, thread.question
        invitations = self._ledger.invitations(question=case.question)
        settled = self._context.threads.settled(thread, rules, invitations)
        if settled or question is None:
            return settled or "deleted", None
        expires = case.asked_at + rules.max_age
        if now >= expires:
            return "too old", None
        if now < (ready := rules.ready_at(case.retagged_at or case.asked_at)):
            return "inviting" if invitations else "waiting", min(ready, expires)
        if self._held_back(case, first=not invitations):
            return "held back", expires
        seats = rules.seats(invitations, case.retagged_at, now)
        if not seats.free:
            status: Status = "inviting" if seats.occupied else "no more invitations"
            return status, rules.next_look(seats, case.asked_at, now)
        newcomers = rules.newcomer_seats(case.question, len(invitations), seats.free) > 0
        screened = self._screening.screen(
            question,
            thread.repliers | {one.person for one in invitations},
            seats.free,
            depth(len(self._cases) * seats.free, newcomers=newcomers),
        )
        return _Opening(case, question, invitations, seats.free, screened)

    def _held_back(self, case: Case, *, first: bool) -> bool:
        """Draw the lot once, at the moment when the first invitations would go out."""
        share = self._rules.policy.hold_back
        if case.drawn_at is not None or not (first and share and self._config.sending):
            return case.held
        held = secrets.SystemRandom().random() < share
        self._ledger.cases.update(case.question, drawn_at=self._now, held=held)
        return held

    def _draft(self, opening: _Opening, choices: Sequence[Choice]) -> list[Invitation]:
        config, screening = self._config, self._screening
        reasons = screening.reasons(opening.question, [candidate.id for candidate, _ in choices])
        together = {name: uuid.uuid4().hex for name, one in config.channels.items() if one.group}
        return [
            Invitation(
                question=opening.case.question,
                person=candidate.id,
                created_at=self._now,
                state="queued" if config.sending else "recorded",
                basis=basis,
                probability=candidate.probability,
                reasons=reasons[candidate.id],
                channel=(channel := config.channel_for(screening.standings[candidate.id].contact)),
                message=together.get(channel or "") or uuid.uuid4().hex,
            )
            for candidate, basis in choices
        ]

    def _enter(self, opening: _Opening, drafts: Sequence[Invitation]) -> None:
        case, cases, rules = opening.case, self._ledger.cases, self._rules
        made = [one for one in drafts if one.person not in self._context.workspace.forgotten]
        for invitation in made:
            self._ledger.add(invitation)
        seats = rules.seats(opening.invitations + made, case.retagged_at, self._now)
        status: Status = "inviting" if seats.occupied else "nobody fits"
        cases.update(case.question, skipped=passed_over(opening.screened, opening.seats))
        cases.conclude(case, status, rules.next_look(seats, case.asked_at, self._now))
