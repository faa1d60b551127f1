"""Sharing a batch of questions among people, for the most expected answers under the caps."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

Pair = tuple[int, str]


def spread(
    values: Sequence[Mapping[str, float]], seats: Sequence[int], room: Mapping[str, int]
) -> list[list[str]]:
    """For each question, whom to invite, best first, so that the total value is highest.

    Question `q` takes at most `seats[q]` of the people in `values[q]`, and a person takes at most
    `room[person]` questions. Values are positive.
    """
    ranked = [
        sorted((person for person in offer if room[person] > 0), key=lambda p: -offer[p])
        for offer in values
    ]
    wishes = [people[:count] for people, count in zip(ranked, seats, strict=True)]
    demand = Counter(person for people in wishes for person in people)
    if all(count <= room[person] for person, count in demand.items()):
        return wishes
    pairs = [(question, person) for question, people in enumerate(ranked) for person in people]
    chosen = _best_pairs(pairs, [values[q][person] for q, person in pairs], seats, room)
    return [
        [person for person in people if (q, person) in chosen] for q, people in enumerate(ranked)
    ]


def _best_pairs(
    pairs: Sequence[Pair], values: Sequence[float], seats: Sequence[int], room: Mapping[str, int]
) -> set[Pair]:
    """A maximum-weight b-matching.

    The constraints of a bipartite graph are totally unimodular, so the vertex at which the simplex
    method stops is whole, and no integer programming is needed.
    """
    from scipy.optimize import linprog
    from scipy.sparse import csr_array

    people = dict.fromkeys(person for _, person in pairs)
    row_of = {person: row for row, person in enumerate(people, len(seats))}
    rows = [question for question, _ in pairs] + [row_of[person] for _, person in pairs]
    limits = [*seats, *(room[person] for person in people)]
    columns = np.tile(np.arange(len(pairs)), 2)
    uses = csr_array((np.ones(len(rows)), (rows, columns)), (len(limits), len(pairs)))
    costs = -np.asarray(values) / max(values)
    solution = linprog(costs, A_ub=uses, b_ub=limits, bounds=(0, 1), method="highs-ds")
    return {pair for pair, taken in zip(pairs, solution.x, strict=True) if taken > 0.5}
