"""Finding the people who may be invited to a question, and why the others may not."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from whoknows.data.posts import Question
from whoknows.data.times import from_micros, micros
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext, PersonRecord
from whoknows.dispatch.policy.rules import Candidate, caps_of
from whoknows.dispatch.policy.selection import room
from whoknows.routers.base import Expert
from whoknows.store.service.ledger import Load

_DEEPEST = 1_000

#: Candidates in order, each with the objection to them, or None.
Screened = dict[Candidate, str | None]


class Screening:
    """For one batch of questions. It reads each person's records once."""

    def __init__(self, context: DispatchContext, config: Configuration, now: int) -> None:
        self._context, self._config, self._rules, self._now = context, config, config.rules, now
        self._quiet_before = context.site_clock.quiet_before(config.rules.policy.quiet_days, now)
        self.standings: dict[str, PersonRecord] = {}
        self.caps: dict[str, Load] = {}
        self.loads: dict[str, Load] = {}

    def screen(self, question: Question, exclude: set[str], seats: int, depth: int) -> Screened:
        """The named experts, then the router's people, going deeper while too few can be asked."""
        only = self._config.permitted(question)
        exclude = exclude | {question.author} if question.author else exclude
        named = [
            person
            for person in self._rules.named(question.labels)
            if person not in exclude and (only is None or person in only)
        ]
        known = {one.id: _candidate(one) for one in self._rank(question, len(named), only=named)}
        first = [known.get(one, Candidate(one, None))._replace(named=True) for one in named]
        while True:
            people = self._rank(question, depth, exclude=exclude.union(named), only=only)
            screened = self._judge(question, first + [_candidate(expert) for expert in people])
            objections = list(screened.values())
            if len(people) < depth or depth >= _DEEPEST:
                return screened
            if objections.count(None) >= 2 * seats or objections[-1] == "unlikely":
                return screened
            depth *= 4

    def reasons(self, question: Question, people: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """Why each of the chosen people is asked."""
        explained = self._rank(question, len(people), only=people, reasons=True)
        reasons = {expert.id: tuple(expert.reasons) for expert in explained}
        for person, label in self._rules.named(question.labels).items():
            reasons[person] = (f"named as an expert on {label}", *reasons.get(person, ()))
        return {one: reasons.get(one) or ("has answered questions here",) for one in people}

    def _rank(
        self,
        question: Question,
        count: int,
        *,
        only: Collection[str] | None,
        exclude: Collection[str] = (),
        reasons: bool = False,
    ) -> list[Expert]:
        if only is not None and not only:
            return []
        # Who is about now matters more than who was about when the question was asked.
        question = replace(question, created_at=from_micros(self._now))
        recommend = self._context.recommender.recommend
        return recommend(question, count, exclude=exclude, only=only, reasons=reasons).people

    def _judge(self, question: Question, candidates: Sequence[Candidate]) -> Screened:
        screened = {one: self._rules.objection(one, self._quiet_before) for one in candidates}
        fitting = [candidate for candidate, objection in screened.items() if objection is None]
        self._read({candidate.id for candidate in fitting} - self.standings.keys())
        return screened | {one: self._objection(question, one.id) for one in fitting}

    def _read(self, people: Collection[str]) -> None:
        standings, policy = self._context.records(people), self._rules.policy
        self.standings |= standings
        self.caps |= {key: caps_of(policy, one.preference) for key, one in standings.items()}
        self.loads |= self._context.ledger.loads(
            people, self._now, recorded=not self._config.sending
        )

    def _objection(self, question: Question, person: str) -> str | None:
        standing = self.standings[person]
        if objection := standing.objection(question, self._rules, self._now):
            return objection
        if self._config.channels and self._config.channel_for(standing.contact) is None:
            return "unreachable"
        return None if room(self.caps[person], self.loads.get(person, Load())) else "at their cap"


def passed_over(screened: Screened, seats: int) -> dict[str, int]:
    """How many people, by objection, rank above the last one needed to fill the seats."""
    counts: dict[str, int] = {}
    for objection in screened.values():
        if objection is None and not (seats := seats - 1):
            break
        if objection is not None and objection != "unlikely":
            counts[objection] = counts.get(objection, 0) + 1
    return counts


def _candidate(expert: Expert) -> Candidate:
    last_active = micros(expert.last_active) if expert.last_active else None
    return Candidate(expert.id, expert.probability, expert.answers or 0, last_active)
