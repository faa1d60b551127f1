"""From the people who may be invited to a batch of questions, the people who are."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from whoknows.dispatch.policy.assignment import spread
from whoknows.dispatch.policy.rules import Candidate, Rules
from whoknows.store.service.ledger import Basis, Load

Choice = tuple[Candidate, Basis]


@dataclass(frozen=True)
class Request:
    """One question's free seats, and the people to whom nothing but a cap may object."""

    question: str
    seats: int
    invited: int  #: how many were invited before
    candidates: Sequence[Candidate]


def room(caps: Load, load: Load) -> int:
    """How many more invitations a person may have now."""
    return max(min(caps.day - load.day, caps.week - load.week), 0)


def _thrift(caps: Load, load: Load) -> float:
    """Falls from 1 to 0 as a person nears a cap.

    Later batches are unknown. Without this the best people would be used up by the day's first
    questions; with it, their last invitations are kept for questions that suit them much better.
    """
    used = max(load.day / max(caps.day, 1), load.week / max(caps.week, 1))
    return 1 - used**2


def choose(
    rules: Rules,
    requests: Sequence[Request],
    caps: Mapping[str, Load],
    loads: Mapping[str, Load],
    willingness: Mapping[str, float],
) -> list[list[Choice]]:
    """Fill each request's seats: first those kept for newcomers, then the rest."""
    left = Counter({person: room(cap, loads.get(person, Load())) for person, cap in caps.items()})

    def value(candidate: Candidate) -> float:
        load = loads.get(candidate.id, Load())
        chance = (candidate.probability or 0) * willingness.get(candidate.id, 1)
        if not candidate.named:
            return chance * _thrift(caps[candidate.id], load)
        # Named experts come before everyone else, and take turns.
        return 2 + min(chance, 1) / 100 + 1 / (1 + load.week)

    offers = [{one.id: value(one) for one in request.candidates} for request in requests]
    kept = [
        min(
            rules.newcomer_seats(request.question, request.invited, request.seats),
            max(request.seats - sum(one.named for one in request.candidates), 0),
        )
        for request in requests
    ]
    fresh = [
        {one.id: offer[one.id] for one in request.candidates if count and rules.is_newcomer(one)}
        for request, offer, count in zip(requests, offers, kept, strict=True)
    ]
    newcomers = spread(fresh, kept, left)
    for offer, people in zip(offers, newcomers, strict=True):
        left.subtract(people)
        for person in people:
            del offer[person]
    seats = [one.seats - len(people) for one, people in zip(requests, newcomers, strict=True)]
    return [
        _choices(*parts)
        for parts in zip(requests, spread(offers, seats, left), newcomers, strict=True)
    ]


def _choices(request: Request, ranked: list[str], newcomers: list[str]) -> list[Choice]:
    by_id = {candidate.id: candidate for candidate in request.candidates}
    best: list[Choice] = [(by_id[p], "named" if by_id[p].named else "ranked") for p in ranked]
    return best + [(by_id[person], "newcomer") for person in newcomers]
