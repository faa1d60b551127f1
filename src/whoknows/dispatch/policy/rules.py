"""The policy's decisions about one question or one person, free of storage."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from whoknows.data.posts import PUBLIC, Question
from whoknows.data.times import HOUR
from whoknows.dispatch.policy.names import NamedPeople
from whoknows.dispatch.settings.schema import Policy
from whoknows.platforms.repository.codeowners import glob_expression
from whoknows.store.service.ledger import ON_ITS_WAY, Invitation, Load
from whoknows.store.service.preferences import Preference


class Candidate(NamedTuple):
    """Someone who might be invited to one question."""

    id: str
    probability: float | None  #: that they help; None for a named expert whom the router lacks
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


def caps_of(policy: Policy, preference: Preference) -> Load:
    """A person's caps: their own, or else the policy's."""
    return Load(
        policy.per_day if preference.per_day is None else preference.per_day,
        policy.per_week if preference.per_week is None else preference.per_week,
    )


class Rules:
    """A policy, with its people's names resolved to ids."""

    def __init__(self, policy: Policy, people: NamedPeople) -> None:
        def resolved(table: Mapping[str, list[str]]) -> dict[str, set[str]]:
            return {key: people.of(names) for key, names in table.items()}

        self.policy, self.people = policy, people
        self._allow_for, self._audiences = resolved(policy.allow_for), resolved(policy.audiences)
        self._experts = resolved(policy.experts)
        self._words = [(_phrase(key), key, ids) for key, ids in resolved(policy.words).items()]
        self._paths = [
            (re.compile(glob_expression(key)), key, ids)
            for key, ids in resolved(policy.paths).items()
        ]
        self._allow = None if policy.allow is None else people.of(policy.allow)
        self.never = people.never
        self.max_age = int(policy.max_age_hours * HOUR)

    def routes(self, category: str | None) -> bool:
        """Whether questions in this category get invitations."""
        routed = self.policy.categories
        return routed is None or (category or "").strip().lower() in routed

    def named(self, question: Question) -> dict[str, str]:
        """The people whom a rule names for a question, each with the tag, word or path."""
        text = f"{question.title or ''}\n{question.body or ''}" if self._words else ""
        matched = [(key, ids) for phrase, key, ids in self._words if phrase.search(text)]
        matched += [
            (key, ids) for path, key, ids in self._paths if any(map(path.search, question.paths))
        ]
        matched += [(label, self._experts.get(label, set())) for label in question.labels]
        return {person: key for key, ids in matched for person in sorted(ids)}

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
            lists.append(self._allow | set(self.named(question)))
        if question.visibility in self._audiences:
            lists.append(self._audiences[question.visibility])
        elif question.visibility != PUBLIC:
            lists.append(set(ask_site(question)) if ask_site else set())
        return set.intersection(*lists) if lists else None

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
            (one.sent_at or one.created_at) + patience
            for one in current
            if one.state not in ON_ITS_WAY
        ]
        # One that is still on its way has all of its time before it.
        ends = [end for end in ends if end > now] + [now + patience] * travelling
        total = policy.most_per_question + (policy.per_question if retagged_at else 0)
        occupied = len(ends)
        # Failures free their seats, but a receiver that refuses all must not get everyone's name.
        left = min(total - len(made), 3 * total - len(invitations))
        free = max(min(policy.per_question - occupied, left), 0)
        return Seats(free, occupied, min(ends, default=None))

    def is_newcomer(self, candidate: Candidate) -> bool:
        """Whether someone has only begun to answer."""
        return not candidate.named and candidate.answers <= self.policy.newcomer_answers

    def newcomer_seats(self, question: str, invited: int, free: int) -> int:
        """How many of a question's free seats are kept for newcomers."""
        share = self.policy.newcomer_share
        return sum(lot(question, invited + seat) < share for seat in range(free))


def _phrase(words: str) -> re.Pattern[str]:
    """Whole words in any case. Chinese and Japanese put no space around a word."""
    letter = r"[^\W\u3040-\u9fff]"
    body = r"\s+".join(map(re.escape, words.split()))
    return re.compile(rf"(?<!{letter}){body}(?!{letter})", re.IGNORECASE)
