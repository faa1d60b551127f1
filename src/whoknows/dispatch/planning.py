"""Reviewing the questions that are due, and entering their invitations in the ledger."""

import secrets
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from whoknows.data.posts import Question
from whoknows.data.times import SECOND, from_micros, micros
from whoknows.dispatch.choosing import Choice, Request, choose, room
from whoknows.dispatch.desk import Desk, Standing
from whoknows.dispatch.rules import Candidate, Seats, caps_of, depth
from whoknows.dispatch.setup import Setup
from whoknows.dispatch.threads import Thread
from whoknows.progress import log
from whoknows.routers.base import Expert
from whoknows.store.cases import Case, Status
from whoknows.store.ledger import Invitation, Load

BATCH = 500
_RETRY_AFTER_FAILURE = 60 * SECOND
_DEEPEST = 1_000

Verdict = tuple[Status, int | None]


@dataclass
class _Opening:
    """A question with free seats, and the people put forward for them."""

    case: Case
    question: Question
    invitations: list[Invitation]
    seats: Seats
    candidates: list[Candidate]


class Planner:
    """One round of decisions, under one setup and at one time."""

    def __init__(
        self, desk: Desk, setup: Setup, willingness: Mapping[str, float], now: int
    ) -> None:
        self._desk, self._setup, self._willingness, self._now = desk, setup, willingness, now
        self._ledger = desk.ledger

    def plan(self) -> int:
        """Review one batch of due questions, and return how many there were."""
        cases = self._ledger.cases.due(self._now, BATCH)
        if not cases:
            return 0
        self._setup.reread_people()
        self._rules, self._in_batch = self._setup.rules, len(cases)
        self._quiet_before = self._desk.site_clock.quiet_before(
            self._rules.policy.quiet_days, self._now
        )
        threads = self._desk.threads.read([case.question for case in cases])
        reviews = [(case, self._review_safely(case, threads[case.question])) for case in cases]
        # The router has been asked by now, so the write lock is held only for the choice. Caps and
        # opt-outs are read under that lock.
        with self._desk.database.transaction():
            self._fill([review for _, review in reviews if isinstance(review, _Opening)])
            for case, review in reviews:
                if not isinstance(review, _Opening):
                    self._ledger.cases.conclude(case, *review)
        return len(cases)

    def _review_safely(self, case: Case, thread: Thread) -> _Opening | Verdict:
        try:
            return self._review(case, thread)
        except Exception as error:
            # The site may be down when asked who can see a question. The others must go on.
            log.warning("Question %s is put off for a minute: %s", case.question, error)
            return case.status, self._now + _RETRY_AFTER_FAILURE

    def _review(self, case: Case, thread: Thread) -> _Opening | Verdict:
        rules, now, question = self._rules, self._now, thread.question
        invitations = self._ledger.invitations(question=case.question)
        asked = {one.person for one in invitations if one.sent_at and not one.declined_at}
        settled = self._desk.threads.settled(thread, rules, asked)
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
        exclude = thread.repliers | {one.person for one in invitations}
        newcomers = rules.newcomer_seats(case.question, len(invitations), seats.free) > 0
        count = depth(self._in_batch * seats.free, newcomers=newcomers)
        candidates = self._candidates(question, exclude, seats.free, count)
        return _Opening(case, question, invitations, seats, candidates)

    def _held_back(self, case: Case, *, first: bool) -> bool:
        """Draw the lot once, at the moment when the first invitations would go out."""
        share = self._rules.policy.hold_back
        if case.drawn_at is not None or not (first and share and self._setup.sending):
            return case.held
        held = secrets.SystemRandom().random() < share
        self._ledger.cases.update(case.question, drawn_at=self._now, held=held)
        return held

    def _candidates(
        self, question: Question, exclude: set[str], seats: int, count: int
    ) -> list[Candidate]:
        """The named experts, then the router's people, going deeper while too few can be asked."""
        only = self._setup.permitted(question)
        exclude = exclude | {question.author} if question.author else exclude
        named = {
            person: label
            for person, label in self._rules.named(question.labels).items()
            if person not in exclude and (only is None or person in only)
        }
        # Who is about now matters more than who was about when the question was asked.
        question = replace(question, created_at=from_micros(self._now))
        recommend = self._desk.adviser.recommend
        known = recommend(question, len(named), only=set(named)).people if named else []
        experts = {expert.id: expert for expert in known}
        first = [_named(person, label, experts.get(person)) for person, label in named.items()]
        while only is None or only:
            people = recommend(question, count, exclude=exclude | set(named), only=only).people
            found = first + [_candidate(expert) for expert in people]
            unlikely = people and (people[-1].probability or 0) < self._rules.policy.min_probability
            if len(people) < count or count >= _DEEPEST or unlikely:
                return found
            objections = self._objections(question, found, *self._records(found))
            if sum(objection is None for objection in objections) >= 2 * seats:
                return found
            count *= 4
        return first

    def _records(
        self, candidates: Sequence[Candidate]
    ) -> tuple[dict[str, Standing], dict[str, Load]]:
        ids = {candidate.id for candidate in candidates}
        loads = self._ledger.loads(ids, self._now, recorded=not self._setup.sending)
        return self._desk.standings(ids), loads

    def _objections(
        self,
        question: Question,
        candidates: Sequence[Candidate],
        standings: Mapping[str, Standing],
        loads: Mapping[str, Load],
    ) -> list[str | None]:
        def objection(candidate: Candidate) -> str | None:
            standing, rules = standings[candidate.id], self._rules
            if found := standing.objection(question, rules, self._now):
                return found
            if found := rules.objection(candidate, self._quiet_before):
                return found
            if self._setup.channels and self._setup.channel_for(standing.contact) is None:
                return "unreachable"
            load = loads.get(candidate.id, Load())
            return (
                None if room(caps_of(rules.policy, standing.preference), load) else "at their cap"
            )

        return [objection(candidate) for candidate in candidates]

    def _fill(self, openings: Sequence[_Opening]) -> None:
        standings, loads = self._records([c for one in openings for c in one.candidates])
        judged = [
            dict(
                zip(
                    one.candidates,
                    self._objections(one.question, one.candidates, standings, loads),
                    strict=True,
                )
            )
            for one in openings
        ]
        requests = [
            Request(
                one.case.question,
                one.seats.free,
                len(one.invitations),
                [candidate for candidate, objection in objections.items() if objection is None],
            )
            for one, objections in zip(openings, judged, strict=True)
        ]
        caps = {key: caps_of(self._rules.policy, one.preference) for key, one in standings.items()}
        chosen = choose(self._rules, requests, caps, loads, self._willingness)
        for opening, objections, choices in zip(openings, judged, chosen, strict=True):
            self._enter(opening, choices, standings)
            skipped = _skipped(list(objections.values()), opening.seats.free)
            self._ledger.cases.update(opening.case.question, skipped=skipped)

    def _enter(
        self, opening: _Opening, choices: Sequence[Choice], standings: Mapping[str, Standing]
    ) -> None:
        setup, case, now = self._setup, opening.case, self._now
        together = {name: uuid.uuid4().hex for name, one in setup.channels.items() if one.group}
        made = []
        for candidate, basis in choices:
            channel = setup.channel_for(standings[candidate.id].contact)
            invitation = Invitation(
                question=case.question,
                person=candidate.id,
                created_at=now,
                state="queued" if setup.sending else "recorded",
                basis=basis,
                probability=candidate.probability,
                reasons=candidate.reasons or ("has been answering questions here",),
                channel=channel,
                message=together.get(channel or "") or uuid.uuid4().hex,
            )
            self._ledger.add(invitation)
            made.append(invitation)
        seats = self._rules.seats(opening.invitations + made, case.retagged_at, now)
        status: Status = "inviting" if seats.occupied else "nobody fits"
        self._ledger.cases.conclude(case, status, self._rules.next_look(seats, case.asked_at, now))


def _candidate(expert: Expert) -> Candidate:
    last_active = micros(expert.last_active) if expert.last_active else None
    return Candidate(
        expert.id, expert.probability, expert.answers or 0, last_active, tuple(expert.reasons)
    )


def _named(person: str, label: str, expert: Expert | None) -> Candidate:
    known = _candidate(expert) if expert else Candidate(person, None)
    return known._replace(named=True, reasons=(f"named as an expert on {label}", *known.reasons))


def _skipped(objections: Sequence[str | None], seats: int) -> dict[str, int]:
    """The objections to those who rank above the last person needed to fill the seats."""
    fitting = [place for place, objection in enumerate(objections) if objection is None]
    above = objections[: fitting[seats - 1]] if len(fitting) >= seats else objections
    return Counter(objection for objection in above if objection and objection != "unlikely")
