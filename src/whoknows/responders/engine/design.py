"""Block-structured data: each entity's features are held once, and a row points at entities."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from whoknows.jit.simd import width
from whoknows.responders.data.entities import Array
from whoknows.responders.engine import kernels
from whoknows.responders.engine.options import Options


@dataclass(frozen=True)
class FeatureGroup:
    """Features that share a prior, as entities by features. They may lack weights or factors."""

    name: str
    matrix: sparse.csr_array
    linear: bool = True
    factors: bool = True


@dataclass(frozen=True)
class Block:
    """The groups that describe one kind of entity. `within` lets them interact with each other."""

    groups: list[FeatureGroup]
    within: bool = False

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Entities by features."""
        return sparse.hstack([group.matrix for group in self.groups], format="csr")

    @cached_property
    def by_entity(self) -> tuple[Array, Array, Array, bool]:
        """The block as the kernels take it, by row."""
        return (*_plain(self.matrix), self.within)

    @cached_property
    def by_feature(self) -> tuple[Array, Array, Array, bool]:
        """The block as the kernels take it, by column."""
        return (*_plain(self.matrix.tocsc()), self.within)


@dataclass
class Parameters:
    """What a solver changes, with the entities' states that follow from it."""

    intercept: float
    vectors: Array
    states: Array
    #: For each group, 1 for the components that it learns and 0 for those that stay at zero.
    free: Array
    biases: bool


class Design:
    """Some blocks, with their entities and their features each numbered in one run."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.groups = [group for block in blocks for group in block.groups]
        self.entity_spans = _spans([block.matrix.shape[0] for block in blocks])
        self.feature_spans = _spans([block.matrix.shape[1] for block in blocks])
        sizes = [group.matrix.shape[1] for group in self.groups]
        self.group_spans = _spans(sizes)
        self.group_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def members(self, *entities: Array) -> Array:
        """Return rows for the kernels, given each row's entity in each block."""
        spans = zip(entities, self.entity_spans, strict=True)
        return np.column_stack([own + span.start for own, span in spans]).astype(np.int32)

    def groups_of(self, place: int) -> range:
        """Return the numbers of one block's groups."""
        first = sum(len(block.groups) for block in self.blocks[:place])
        return range(first, first + len(self.blocks[place].groups))

    def start(self, options: Options, rng: np.random.Generator) -> Parameters:
        """Return parameters to start from: small random factors and no weights."""
        free = np.zeros((len(self.groups), options.width), dtype=np.float32)
        for own, group in zip(free, self.groups, strict=True):
            own[0], own[1 : options.factors + 1] = group.linear and options.biases, group.factors
        vectors = rng.standard_normal((len(self.group_of), options.width), dtype=np.float32)
        vectors *= options.initial_spread * free[self.group_of]
        vectors[:, 0] = 0
        return Parameters(0.0, vectors, self.states(vectors), free, options.biases)

    def states(self, vectors: Array, entities: Array | None = None) -> Array:
        """Return every entity's state, or work out only those of some sorted `entities`."""
        states = np.zeros((self.entity_spans[-1].stop, vectors.shape[1]), dtype=np.float32)
        wanted = np.arange(len(states)) if entities is None else entities.astype(np.int64)
        for block, own, features in self:
            first, last = np.searchsorted(wanted, [own.start, own.stop])
            kernels.entity_states(
                *block.by_entity,
                vectors[features],
                wanted[first:last] - own.start,
                states[own],
                width(vectors.shape[1]),
            )
        return states

    def __iter__(self) -> Iterator[tuple[Block, slice, slice]]:
        """Yield each block with the span of its entities and the span of its features."""
        return zip(self.blocks, self.entity_spans, self.feature_spans, strict=True)


def scores(members: Array, states: Array) -> Array:
    """Return the rows' scores, without the intercept."""
    out = np.empty(len(members), dtype=np.float32)
    kernels.row_scores(members, states, out, width(states.shape[1]))
    return out


def _plain(matrix: sparse.csr_array | sparse.csc_array) -> tuple[Array, Array, Array]:
    # Unsigned indices spare Numba a test for negative ones at every access.
    places = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
    return *places, matrix.data.astype(np.float32)


def _spans(sizes: list[int]) -> list[slice]:
    return [
        slice(int(end) - size, int(end)) for size, end in zip(sizes, np.cumsum(sizes), strict=True)
    ]
