"""Sums over a pair's neighbours: the like-minded people on its question, or the reverse."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.data.invitations import Role
from whoknows.jit.cache import cached_njit
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import OTHER, Pairs


@dataclass(frozen=True)
class Sums:
    """For each pair: similarity times each column of values, total |similarity|, the largest."""

    weighted: Array
    mass: Array
    nearest: Array


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to length 1, so that dot products are cosines."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(lengths, 1e-12)) @ matrix


def neighbour_sums(
    role: Role,
    profiles: sparse.csr_array,
    known: Pairs,
    values: Array,
    pairs: Pairs,
    *,
    power: int = 1,
    most: int | None = None,
    without_shared: bool = False,
) -> Sums:
    """Sum the `values` of known pairs over each pair's neighbours, weighed by similarity.

    For `role` "person", the neighbours of (u, i) are the known pairs (v, i) with v other than u,
    and the similarity is the dot product of the profiles of u and v, raised to `power`. With
    `most`, only that many of u's most similar people count, and any tied with the last.
    `without_shared` leaves question i out of the dot product, for profiles that have a column for
    each question.
    """
    other = OTHER[role]
    by_counterpart = np.argsort(known.of(other), kind="stable")
    counterparts = np.arange(len(pairs.entities[other]) + 1)
    wanted = np.argsort(pairs.of(role), kind="stable")
    wanted = wanted[pairs.of(role)[wanted] < profiles.shape[0]]
    values = np.column_stack([values])
    sums = np.zeros((len(pairs), values.shape[1] + 2), dtype=np.float32)
    _add_up(
        *_parts(profiles),
        *_parts(profiles.T.tocsr()),
        np.searchsorted(known.of(other)[by_counterpart], counterparts),
        known.of(role)[by_counterpart].astype(np.uint32),
        np.ascontiguousarray(values[by_counterpart], dtype=np.float32),
        wanted,
        pairs.of(role).astype(np.int64),
        pairs.of(other).astype(np.int64),
        power,
        most or profiles.shape[0],
        without_shared,
        np.zeros((2, profiles.shape[0]), dtype=np.float32),
        sums,
    )
    return Sums(sums[:, :-2], sums[:, -2], sums[:, -1])


def _parts(matrix: sparse.csr_array) -> tuple[Array, Array, Array]:
    return (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.uint32),
        matrix.data.astype("f4"),
    )


@cached_njit(nogil=True)
def _add_up(
    starts: Array,
    columns: Array,
    weights: Array,
    holder_starts: Array,
    holders: Array,
    holder_weights: Array,
    known_starts: Array,
    known_entities: Array,
    known_values: Array,
    wanted: Array,
    entities: Array,
    counterparts: Array,
    power: int,
    most: int,
    without_shared: bool,
    scratch: Array,
    sums: Array,
) -> None:
    """Work out one entity's similarities at a time, so that the full matrix is never held."""
    similar, shared = scratch[0], scratch[1]
    current, floor, width = -1, -np.inf, known_values.shape[1]
    for row in wanted:
        entity, counterpart = entities[row], counterparts[row]
        if entity != current:
            if current >= 0:
                for at in range(starts[current], starts[current + 1]):
                    for held in range(holder_starts[columns[at]], holder_starts[columns[at] + 1]):
                        similar[holders[held]] = 0
            current, reached = entity, 0
            for at in range(starts[entity], starts[entity + 1]):
                for held in range(holder_starts[columns[at]], holder_starts[columns[at] + 1]):
                    similar[holders[held]] += weights[at] * holder_weights[held]
                    reached += 1
            similar[entity] = 0
            floor = _floor(similar, most) if most < min(reached, len(similar)) else -np.inf
        first = last = 0
        for at in range(starts[entity], starts[entity + 1] if without_shared else 0):
            if columns[at] == counterpart:
                first, last = holder_starts[counterpart], holder_starts[counterpart + 1]
                for held in range(first, last):
                    shared[holders[held]] = weights[at] * holder_weights[held]
        for at in range(known_starts[counterpart], known_starts[counterpart + 1]):
            neighbour = known_entities[at]
            if neighbour == entity or similar[neighbour] == 0 or similar[neighbour] < floor:
                continue
            likeness = similar[neighbour] - shared[neighbour]
            weight = likeness if power else np.float32(1)
            for _ in range(power - 1):
                weight *= abs(likeness)
            for column in range(width):
                sums[row, column] += weight * known_values[at, column]
            sums[row, width] += abs(weight)
            sums[row, width + 1] = max(sums[row, width + 1], likeness)
        for held in range(first, last):
            shared[holders[held]] = 0


@cached_njit(nogil=True)
def _floor(similar: Array, most: int) -> float:
    """Find by bisection the least similarity that is among the `most` largest nonzero ones."""
    count, reach = 0, 0.0
    nonzero = np.empty_like(similar)
    for value in similar:
        if value != 0:
            nonzero[count], count, reach = value, count + 1, max(reach, abs(value))
    low, high = -reach, reach
    for _ in range(30 if count > most else 0):
        middle, above = (low + high) / 2, 0
        for at in range(count):
            above += nonzero[at] >= middle
        low, high = (middle, high) if above >= most else (low, middle)
    return low
