"""Reviewing the questions that are due, and entering their invitations in the ledger."""

import secrets
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from whoknows.data.posts import Question
from whoknows.data.times import DAY, SECOND, from_micros
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.estimates.features import wants_answer
from whoknows.dispatch.loop.digests import compile_digests
from whoknows.dispatch.loop.screening import Screened, Screening
from whoknows.dispatch.policy.forecast import Forecast
from whoknows.dispatch.policy.rules import Candidate
from whoknows.dispatch.policy.selection import Choice, Request, choose
from whoknows.dispatch.policy.threads import ThreadState
from whoknows.dispatch.policy.timing import Timing
from whoknows.routers.base import RUN_DEPTH, Expert
from whoknows.store.service.cases import OPEN, Case, Status
from whoknows.store.service.ledger import PLAIN_REASON, Invitation

_BATCH = 500
_RETRY_AFTER_FAILURE = 60 * SECOND
#: Nobody is asked while a reply is this likely to come by itself before the next look.
_ANSWER_EXPECTED = 0.8
#: How many people's digests list one question.
_READERS = 2


class Verdict(NamedTuple):
    """Where a question stands, when to review it, and when to look for people for it."""

    status: Status
    due_at: int | None = None
    rank_at: int = 0


@dataclass
class _Opening:
    """A question with free seats, and the people put forward for them."""

    case: Case
    question: Question
    invitations: list[Invitation]
    forecast: Forecast
    named: Mapping[str, str]
    screened: Screened
    request: Request
    overdue: bool = False  #: the request is for one of the regulars
    drafts: list[Invitation] = field(default_factory=list)


def plan(
    context: DispatchContext, config: Configuration, now: int, willingness: Mapping[str, float]
) -> None:
    """Make every decision that is due. The service and the simulation both run on this."""
    while cases := context.ledger.cases.due(now, _BATCH):
        Planner(context, config, now).plan(cases, willingness)
        if len(cases) < _BATCH:
            break
    compile_digests(context, config, now)


class Planner:
    """The decisions on one batch of due questions, under one configuration and at one time.

    Only the final entry takes the write lock. Nothing else adds invitations meanwhile, so the caps
    hold, and a person's wishes are checked again when the message leaves.
    """

    def __init__(self, context: DispatchContext, config: Configuration, now: int) -> None:
        self._context, self._config, self._now = context, config, now
        self._ledger, self._rules = context.ledger, config.rules
        self._norms = context.forecaster.norms(now)
        self._timing = Timing(config.rules.policy, self._norms)
        self._screening = Screening(context, config, self._timing, now)

    def plan(self, cases: Sequence[Case], willingness: Mapping[str, float]) -> None:
        """Review every case, share out the free seats, and enter all of it at once."""
        cases = sorted(cases, key=lambda case: (case.asked_at, case.question))
        threads = self._context.threads.read([case.question for case in cases])
        reviews = [(one, self._review_safely(one, threads[one.question])) for one in cases]
        if openings := [review for _, review in reviews if isinstance(review, _Opening)]:
            requests, screening = [opening.request for opening in openings], self._screening
            chosen = choose(self._rules, requests, screening.caps, screening.loads, willingness)
            for opening, choices in zip(openings, chosen, strict=True):
                opening.drafts = self._draft(opening, choices)
        with self._context.database.transaction():
            for case, review in reviews:
                verdict = self._enter(review) if isinstance(review, _Opening) else review
                self._ledger.cases.conclude(case, *verdict)

    def _review_safely(self, case: Case, thread: ThreadState) -> _Opening | Verdict:
        try:
            return self._review(case, thread)
        except Exception as error:
            # The site may be down when asked who can see a question. The others must go on.
            self._context.report_failure(case.question, error)
            return Verdict(case.status, self._now + _RETRY_AFTER_FAILURE)

    def _review(self, case: Case, thread: ThreadState) -> _Opening | Verdict:
        rules, timing, now, question = self._rules, self._timing, self._now, thread.question
        invitations = self._ledger.invitations(question=case.question)
        settled = self._context.threads.settled(thread, rules, invitations)
        if settled or question is None or case.status == "left alone":
            return Verdict(settled or case.status)
        if not (invitations or wants_answer(question, self._norms) or rules.named(question)):
            return Verdict("no answer wanted")
        if now >= (expires := self._expiry(case)):
            return Verdict("too old")
        if now < case.rank_at:
            status = case.status if case.status in OPEN else "waiting"
            return Verdict(status, min(case.rank_at, expires), case.rank_at)
        waiting_since = case.retagged_at or case.asked_at
        if not case.rank_at and now < (ready := timing.ready_at(waiting_since)):
            # The wait is learnt anew each day.
            tomorrow = timing.batch_end(self._norms.day + DAY)
            return Verdict("inviting" if invitations else "waiting", min(ready, expires, tomorrow))
        if self._held_back(case, first=not invitations):
            return Verdict("held back", expires)
        seats = rules.seats(invitations, case.retagged_at, now)
        if not seats.free:
            return self._verdict(case, invitations, "no more invitations")
        return self._open(case, question, thread, invitations, seats.free)

    def _open(
        self,
        case: Case,
        question: Question,
        thread: ThreadState,
        invitations: list[Invitation],
        seats: int,
    ) -> _Opening | Verdict:
        rules, screening, expires = self._rules, self._screening, self._expiry(case)
        # A draft's time begins when it is ready.
        waiting = replace(question, created_at=from_micros(case.asked_at))
        forecast = self._context.forecaster.forecast(waiting, thread, self._now)
        named = self._config.named(question)
        overdue = self._now >= case.asked_at + self._timing.overdue
        may_wait = rules.policy.wait_minutes is None and not (overdue or named or invitations)
        if may_wait and forecast.unaided >= _ANSWER_EXPECTED:
            return self._verdict(case, invitations, "answer expected")
        exclude = thread.present | thread.mentioned | {one.person for one in invitations}
        # Questions in a batch compete for people, and newcomers rank low.
        newcomers = rules.newcomer_seats(case.question, len(invitations), seats)
        wanted = RUN_DEPTH if newcomers else 2 * seats
        screened = screening.screen(question, forecast, named, exclude, wanted, expires)
        request = Request(case.question, seats, len(invitations), screened.fitting)
        opening = _Opening(case, question, invitations, forecast, named, screened, request)
        occupied = rules.seats(invitations, case.retagged_at, self._now).occupied
        if overdue and not (screened.fitting or screened.good_time or occupied):
            regulars = screening.last_resort(screened, expires, first=not invitations)
            opening.request = Request(case.question, 1, len(invitations), regulars.fitting)
            opening.overdue, screened.good_time = True, regulars.good_time
        return opening

    def _held_back(self, case: Case, *, first: bool) -> bool:
        """Draw the lot once, at the moment when the first invitations would go out."""
        share = self._rules.policy.hold_back
        if case.drawn_at is not None or not (first and share and self._config.sending):
            return case.held
        held = secrets.SystemRandom().random() < share
        self._ledger.cases.update(case.question, drawn_at=self._now, held=held)
        return held

    def _draft(self, opening: _Opening, choices: Sequence[Choice]) -> list[Invitation]:
        """The direct invitations, and the question's places in digests."""
        config, records, question = self._config, self._screening.records, opening.case.question
        readers = self._new_readers(opening, {one.id for one, _ in choices})
        people = [one.id for one in (*dict(choices), *readers)]
        explained = self._context.forecaster.explain(opening.forecast, people)
        together = {name: uuid.uuid4().hex for name, one in config.channels.items() if one.group}

        def invitation(one: Candidate, **fields: Any) -> Invitation:
            expert = explained.get(one.id) or Expert(one.id, 0)
            reasons = filter(None, (opening.named.get(one.id), *expert.reasons))
            return Invitation(
                question=question,
                person=one.id,
                created_at=self._now,
                probability=one.probability,
                reasons=tuple(reasons) or (PLAIN_REASON,),
                cited=tuple(expert.cited),
                link=expert.link,
                **fields,
            )

        direct = [
            invitation(
                one,
                state="queued" if config.sending else "recorded",
                basis="overdue" if opening.overdue else basis,
                channel=(channel := config.channel_for(records[one.id].contact)),
                message=together.get(channel or "") or uuid.uuid4().hex,
            )
            for one, basis in choices
        ]
        return direct + [
            invitation(
                one,
                state="collected",
                digest=True,
                basis="named" if one.named else "ranked",
                due_at=self._timing.next_digest(one.id, records[one.id].preference, self._now),
            )
            for one in readers
        ]

    def _new_readers(self, opening: _Opening, invited: set[str]) -> list[Candidate]:
        listed = self._ledger.invitations(question=opening.case.question, digest=True)
        out, records = invited | {one.person for one in listed}, self._screening.records
        places = _READERS - sum(one.declined_at is None for one in listed)
        readers = [
            one
            for one in opening.screened.readers
            if one.id not in out and self._config.reaches(records[one.id].contact, digest=True)
        ]
        return [one for place, one in enumerate(readers) if one.named or place < places]

    def _enter(self, opening: _Opening) -> Verdict:
        case, cases, screened = opening.case, self._ledger.cases, opening.screened
        made = self._context.still_valid(opening.drafts)
        if (current := cases.get(case.question)) and current.status == "left alone":
            return Verdict("left alone")
        for invitation in made:
            self._ledger.add(invitation)
        causes = screened.passed_over(opening.request.seats)
        erased = self._context.workspace.forgotten.among(causes) if causes else ()
        cases.pass_over(case.question, {k: v for k, v in causes.items() if k not in erased})
        invitations = opening.invitations + [one for one in made if not one.digest]
        status: Status = "nobody fits"
        if self._ledger.invitations(question=case.question, digest=True, limit=1):
            status = "in digests"
        if screened.good_time:
            status = "waiting"
        return self._verdict(case, invitations, status, screened.good_time)

    def _verdict(
        self, case: Case, invitations: list[Invitation], idle: Status, good_time: int | None = None
    ) -> Verdict:
        """The verdict on an open question, which is `idle` if no invitation to it is pending."""
        timing, expires = self._timing, self._expiry(case)
        seats = self._rules.seats(invitations, case.retagged_at, self._now)
        times = [expires]
        if seats.next_free_at is not None:
            lateness = self._now - timing.batch_start(self._now)
            times.append(timing.batch_end(max(seats.next_free_at - lateness, self._now + 1)))
        if seats.free:
            times += [timing.next_ranking(case.asked_at, self._now), good_time or expires]
        return Verdict("inviting" if seats.occupied else idle, min(times), min(times))

    def _expiry(self, case: Case) -> int:
        return case.asked_at + self._rules.max_age
