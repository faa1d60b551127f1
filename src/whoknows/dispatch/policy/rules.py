"""The policy's decisions, free of storage, so that the service and a replay make the same ones."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from whoknows.data.posts import PUBLIC, Question
from whoknows.data.times import HOUR, SECOND
from whoknows.dispatch.settings.schema import Policy
from whoknows.routers.base import RUN_DEPTH
from whoknows.store.service.ledger import ON_ITS_WAY, Invitation, Load
from whoknows.store.service.preferences import Preference

#: How soon to look again at a question for which too few people fit.
_RETRY = HOUR
_SPARE_CANDIDATES = 15


class Candidate(NamedTuple):
    """Someone who might be invited to one question."""

    id: str
    probability: float | None  #: the router's; None for a named expert whom it does not know
    answers: int = 0
    last_active: int | None = None
    named: bool = False


class Seats(NamedTuple):
    """A question's room for invitations."""

    free: int
    occupied: int
    next_free_at: int | None  #: when the first occupant's time runs out


def lot(*parts: object) -> float:
    """A number in [0, 1) that looks random, and is the same after a restart."""
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def depth(seats_in_batch: int, *, newcomers: bool) -> int:
    """How far down a ranking to look. Questions in a batch compete, and newcomers rank low."""
    return RUN_DEPTH if newcomers else min(_SPARE_CANDIDATES + seats_in_batch, RUN_DEPTH)


def caps_of(policy: Policy, preference: Preference) -> Load:
    """A person's caps: their own, or else the policy's."""
    return Load(
        policy.per_day if preference.per_day is None else preference.per_day,
        policy.per_week if preference.per_week is None else preference.per_week,
    )


class Rules:
    """A policy, with its people's names resolved to ids."""

    def __init__(
        self, policy: Policy, resolve: Callable[[Collection[str]], Mapping[str, str]]
    ) -> None:
        self.policy = policy
        tables = (policy.allow_for, policy.experts, policy.audiences)
        lists = [policy.allow or [], policy.never, *(v for t in tables for v in t.values())]
        ids = resolve({name for names in lists for name in names})
        self._allow_for, self._experts, self._audiences = (
            {key: {ids[name] for name in names} for key, names in table.items()} for table in tables
        )
        self._allow = None if policy.allow is None else {ids[name] for name in policy.allow}
        self.never = {ids[name] for name in policy.never}
        self.max_age = int(policy.max_age_hours * HOUR)

    def routes(self, category: str | None) -> bool:
        """Whether questions in this category get invitations."""
        routed = self.policy.categories
        return routed is None or (category or "").strip().lower() in routed

    def ready_at(self, asked_at: int) -> int:
        """When the wait is over, and the batch that the question falls into is shared out."""
        ready = asked_at + int(self.policy.wait_minutes * 60 * SECOND)
        batch = int(self.policy.batch_minutes * 60 * SECOND)
        return -(-ready // batch) * batch if batch else ready

    def named(self, labels: Iterable[str]) -> dict[str, str]:
        """The experts named for any of these tags, each with such a tag."""
        return {one: label for label in labels for one in sorted(self._experts.get(label, ()))}

    def permitted(
        self, question: Question, ask_site: Callable[[Question], Collection[str]] | None = None
    ) -> set[str] | None:
        """The only people who may be invited to a question, or None if anyone may.

        Who can see a restricted question is for the settings to say, or else the site, or else
        the answer is nobody.
        """
        labels = question.labels
        lists = [self._allow_for[label] for label in labels if label in self._allow_for]
        if self._allow is not None:
            lists.append(self._allow | set(self.named(labels)))
        if question.visibility in self._audiences:
            lists.append(self._audiences[question.visibility])
        elif question.visibility != PUBLIC:
            lists.append(set(ask_site(question)) if ask_site else set())
        return set.intersection(*lists) if lists else None

    def is_help(self, other_answers: int, *, asked: bool) -> bool:
        """Whether a reply is likely to be an answer: its author was asked, or has a record."""
        return asked or other_answers >= self.policy.record_answers

    def objection(self, candidate: Candidate, quiet_before: int) -> str | None:
        """Why the policy passes over someone whom the router put forward."""
        if candidate.named:
            return None
        if (candidate.probability or 0) < self.policy.min_probability:
            return "unlikely"
        quiet = candidate.last_active is None or candidate.last_active < quiet_before
        return "quiet" if quiet else None

    def seats(self, invitations: Sequence[Invitation], retagged_at: int | None, now: int) -> Seats:
        """How many more people a question may have invited now.

        An invitation keeps its seat until the person passes, its delivery fails, their time runs
        out or the question is retagged. Retagging also adds one round to the total.
        """
        policy, patience = self.policy, int(self.policy.patience_hours * HOUR)
        made = [one for one in invitations if one.state not in ("failed", "cancelled")]
        current = [
            one for one in made if one.declined_at is None and one.created_at >= (retagged_at or 0)
        ]
        travelling = sum(one.state in ON_ITS_WAY for one in current)
        ends = [
            (o.sent_at or o.created_at) + patience for o in current if o.state not in ON_ITS_WAY
        ]
        ends = [end for end in ends if end > now]
        total = policy.most_per_question + (policy.per_question if retagged_at else 0)
        occupied = travelling + len(ends)
        # Failures free their seats, but a receiver that refuses all must not get everyone's name.
        left = min(total - len(made), 3 * total - len(invitations))
        free = max(min(policy.per_question - occupied, left), 0)
        return Seats(free, occupied, min(ends, default=None))

    def next_look(self, seats: Seats, asked_at: int, now: int) -> int:
        """When to review a question again, unless something happens to it first."""
        times = (seats.next_free_at, seats.free and now + _RETRY, asked_at + self.max_age)
        return min(time for time in times if time)

    def is_newcomer(self, candidate: Candidate) -> bool:
        """Whether someone has only begun to answer."""
        return not candidate.named and candidate.answers <= self.policy.newcomer_answers

    def newcomer_seats(self, question: str, invited: int, free: int) -> int:
        """How many of a question's free seats are kept for newcomers."""
        share = self.policy.newcomer_share
        return sum(lot(question, invited + seat) < share for seat in range(free))
