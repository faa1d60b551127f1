"""Who may be invited to a question, who should read of it in a digest, and who is passed over."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from whoknows.data.posts import Question
from whoknows.data.times import HOUR
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext, PersonRecord
from whoknows.dispatch.policy.forecast import DEPTH, Forecast
from whoknows.dispatch.policy.rules import Candidate, caps_of
from whoknows.dispatch.policy.selection import room
from whoknows.dispatch.policy.timing import Timing
from whoknows.store.service.ledger import Load

_DEEPEST = 1_000
#: Someone who has posted within this time is about, whatever their usual hours.
_PRESENT = 2 * HOUR
#: A question suits a reader of digests at this share of the chance that an invitation needs.
_DIGEST_SHARE = 0.02
#: A regular has seen the question already, and needs this many times the threshold and this chance.
_REGULAR_FACTOR, _REGULAR_CHANCE = 3, 0.25
#: Where the regulars give this share of all the help, there is nobody else to wait for.
_TEAM_SHARE = 0.9

_UNLIKELY = "unlikely"


@dataclass
class Screened:
    """A question's candidates, best first, each with the objection to a direct invitation."""

    objections: dict[Candidate, str | None] = field(default_factory=dict)
    readers: list[Candidate] = field(default_factory=list)  #: those for whose digests it is fit
    good_time: int | None = None  #: when the hours of the first of those who are off begin

    @property
    def fitting(self) -> list[Candidate]:
        """Those who may be invited."""
        return [one for one, objection in self.objections.items() if objection is None]

    def passed_over(self, seats: int) -> dict[str, str]:
        """Who ranks above the last one needed to fill the seats, and why they are not asked."""
        causes = {}
        for candidate, objection in self.objections.items():
            if objection is None and not (seats := seats - 1):
                break
            if objection not in (None, _UNLIKELY):
                causes[candidate.id] = str(objection)
        return causes


class Screening:
    """For one batch of questions. It reads each person's records once."""

    def __init__(
        self, context: DispatchContext, config: Configuration, timing: Timing, now: int
    ) -> None:
        self._context, self._config, self._timing, self._now = context, config, timing, now
        self._rules, policy = config.rules, config.rules.policy
        self._norms = norms = context.forecaster.norms(now)
        self._regulars = norms.regulars(policy.regulars)
        self._quiet_before = norms.quiet_before(policy.quiet_days, now)
        learnt = context.forecaster.calibration.threshold
        self.threshold = learnt if policy.min_probability is None else policy.min_probability
        self.records: dict[str, PersonRecord] = {}
        self.caps: dict[str, Load] = {}
        self.loads: dict[str, Load] = {}

    def screen(
        self,
        question: Question,
        forecast: Forecast,
        named: Collection[str],
        exclude: Collection[str],
        wanted: int,
        expires: int,
    ) -> Screened:
        """The named experts, then the router's people, going deeper while too few can be asked."""
        only = self._config.permitted(question)
        named = [one for one in named if one not in exclude and (only is None or one in only)]
        known = {one.id: one for one in forecast.candidates(len(named), named)[0]}
        first = [known.get(one, Candidate(one, None))._replace(named=True) for one in named]
        out, depth = {*exclude, *named}, DEPTH
        while True:
            ranked, more = forecast.candidates(depth, only)
            others = [one for one in ranked if one.id not in out]
            screened = self._judge(question, first + others, expires)
            likely = not ranked or (ranked[-1].probability or 0) >= self.threshold
            if not (more and likely) or len(screened.fitting) >= wanted or depth >= _DEEPEST:
                return screened
            depth *= 4

    def last_resort(self, screened: Screened, expires: int, *, first: bool) -> Screened:
        """The regulars who may be asked about an overdue question that fits nobody else.

        Where others answer too, a regular is only ever the `first` to be invited, and must be well
        worth a message beside their digest. In a team that is all regulars they are asked in turn.
        """
        least, found = max(_REGULAR_FACTOR * self.threshold, _REGULAR_CHANCE), Screened()
        team = self._norms.share_of(self._regulars) >= _TEAM_SHARE
        for one in screened.readers:
            has_digest = self._config.reaches(self.records[one.id].contact, digest=True)
            worth_it = team or (first and (not has_digest or (one.probability or 0) >= least))
            if worth_it and not self._chose_digest(self.records[one.id]):
                self._admit(found, one, expires)
        return found

    def _judge(self, question: Question, candidates: Sequence[Candidate], expires: int) -> Screened:
        threshold, screened = self.threshold, Screened()
        likely = {one for one in candidates if one.named or (one.probability or 0) >= threshold}
        least = _DIGEST_SHARE * threshold
        possible = [one for one in candidates if one.named or (one.probability or 0) >= least]
        self._read_records(one.id for one in possible)
        for one in possible:
            record = self.records[one.id]
            by_digest = self._prefers_digest(one, record)
            if one not in likely and not by_digest:
                screened.objections[one] = _UNLIKELY
            elif objection := self._objection(question, one, record):
                screened.objections[one] = objection if one in likely else _UNLIKELY
            elif by_digest:
                screened.readers.append(one)
                screened.objections[one] = "gets a digest" if one in likely else _UNLIKELY
            else:
                self._admit(screened, one, expires)
        return screened

    def _objection(self, question: Question, one: Candidate, record: PersonRecord) -> str | None:
        if not one.named and (one.last_active is None or one.last_active < self._quiet_before):
            return "quiet"
        if objection := record.objection(question, self._rules, self._now):
            return objection
        return None if self._config.reaches(record.contact) else "unreachable"

    def _prefers_digest(self, one: Candidate, record: PersonRecord) -> bool:
        if record.preference.delivery is None:
            return one.id in self._regulars and not one.named
        return self._chose_digest(record)

    def _chose_digest(self, record: PersonRecord) -> bool:
        chosen = record.preference.delivery == "digest"
        return chosen and self._config.reaches(record.contact, digest=True)

    def _admit(self, screened: Screened, one: Candidate, expires: int) -> None:
        """Add someone against whom nothing but a cap or the hour may speak."""
        now, preference = self._now, self.records[one.id].preference
        if one.id not in self.caps:
            self.caps[one.id] = caps_of(self._rules.policy, preference)
            loads = self._context.ledger.loads([one.id], now, recorded=not self._config.sending)
            self.loads[one.id] = loads.get(one.id, Load())
        present = one.last_active is not None and now - one.last_active < _PRESENT
        suits = self._timing.hours_of(one.id, preference, learnt=not (one.named or present))
        if not room(self.caps[one.id], self.loads[one.id]):
            screened.objections[one] = "at their cap"
        elif now < (good_time := self._timing.next_good_time(suits, now)) < expires:
            screened.objections[one] = "outside their hours"
            screened.good_time = min(good_time, screened.good_time or good_time)
        else:
            screened.objections[one] = None

    def _read_records(self, people: Iterable[str]) -> None:
        if missing := set(people) - self.records.keys():
            self.records |= self._context.records(missing)
