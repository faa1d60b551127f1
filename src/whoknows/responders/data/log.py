"""An invitation log as dense arrays: what a responder learns from and is asked about."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.data.invitations import (
    PAIR,
    TOKEN_COLUMNS,
    Invitations,
    Role,
    as_pairs,
    as_side_table,
)
from whoknows.responders.data.entities import Array, Entities, Sequences, incidence, locate, take

ROLES: tuple[Role, Role] = ("question", "person")
OTHER: dict[Role, Role] = {"question": "person", "person": "question"}

T = TypeVar("T")
_DERIVING = threading.RLock()


@dataclass(frozen=True)
class Pairs:
    """(question, person) pairs, as numbers into `entities`.

    `copies` says how many invitations are known for each pair, this one included. `entities`
    starts with those of the training log and may go on with newcomers.
    """

    question: Array
    person: Array
    copies: Array
    entities: dict[Role, Entities]

    def __len__(self) -> int:
        return len(self.question)

    def __add__(self, later: "Pairs") -> "Pairs":
        """Join two lists of pairs. The second may bring newcomers."""
        return Pairs(
            np.append(self.question, later.question),
            np.append(self.person, later.person),
            np.append(self.copies, later.copies),
            later.entities,
        )

    def of(self, role: Role) -> Array:
        """Return the questions' or the people's numbers."""
        return self.question if role == "question" else self.person

    def select(self, rows: Array | slice) -> "Pairs":
        """Return some of the pairs."""
        return Pairs(self.question[rows], self.person[rows], self.copies[rows], self.entities)

    @property
    def keys(self) -> Array:
        """One integer for each pair, which sorts by person and then by question."""
        return _keys(self.question, self.person)


@dataclass(frozen=True)
class Graph:
    """Who was invited to what, labelled or not: each distinct pair once, sorted by key.

    It holds no labels, so every fold of a log shares one graph and all that is derived from it.
    """

    pairs: Pairs
    _derived: dict[Hashable, Any] = field(default_factory=dict)

    def derive(self, name: Hashable, compute: Callable[[], T]) -> T:
        """Return a result that depends on no label, computing it only the first time."""
        with _DERIVING:
            if name not in self._derived:
                self._derived[name] = compute()
        return self._derived[name]

    def find(self, pairs: Pairs) -> Array:
        """Return the position of each pair in the graph, or -1."""
        known, wanted = self.pairs.keys, pairs.keys
        positions = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
        return np.where(known[positions] == wanted, positions, -1)

    def matrix(self, role: Role, values: Array | None = None) -> sparse.csr_array:
        """Return `role` by the other role, with 1, or its value, for each invited pair."""
        pairs, other = self.pairs, OTHER[role]
        shape = (len(pairs.entities[role]), len(pairs.entities[other]))
        return incidence(pairs.of(role), pairs.of(other), shape, values)


@dataclass(frozen=True)
class Log:
    """Labelled rows over a graph. Their order depends on what they hold, never on the source's.

    Attributes:
        edge: each row's position in the graph.
        label: 0 or 1, or a rating rescaled from `scale` to lie between them.
        row: each row's number in the whole log, which a subset or a resample keeps.
    """

    graph: Graph
    edge: Array
    label: Array
    row: Array
    binary: bool
    scale: tuple[float, float]
    ranked_for: Role

    @classmethod
    def encode(cls, invitations: Invitations) -> "Log":
        """Number the ids in sorted order and sort the rows."""
        invited = pl.concat([invitations.rows.select(PAIR), invitations.unlabelled])
        sides = {"question": invitations.questions, "person": invitations.people}
        # Tags are numbered apart, as ByteCup's are. Words and characters are one language.
        shared = {kind: _vocabulary(kind, *sides.values()) for kind in ("words", "characters")}
        entities: dict[Role, Entities] = {}
        for role in ROLES:
            side = sides[role]
            entities[role] = Entities.encode(
                pl.concat([invited[role], side[role]]).unique().sort(),
                side,
                {"tags": _vocabulary("tags", side), **shared},
                sorted(set(side.columns) - {role, *TOKEN_COLUMNS}),
            )
        question, person = (locate(invited[role], entities[role].ids) for role in ROLES)
        _, first, edge, copies = np.unique(
            _keys(question, person), return_index=True, return_inverse=True, return_counts=True
        )
        graph = Graph(Pairs(question[first], person[first], copies.astype(np.int32), entities))
        labels, edge = invitations.rows["label"].to_numpy(), edge[: len(invitations)]
        low, high = (0.0, 1.0) if invitations.binary else (float(labels.min()), float(labels.max()))
        order = np.lexsort((labels, edge))
        return cls(
            graph,
            edge[order].astype(np.int32),
            ((labels[order] - low) / (high - low or 1.0)).astype(np.float32),
            np.arange(len(order), dtype=np.int32),
            invitations.binary,
            (low, high),
            invitations.ranked_for,
        )

    def __len__(self) -> int:
        return len(self.edge)

    @cached_property
    def pairs(self) -> Pairs:
        """The labelled pairs."""
        return self.graph.pairs.select(self.edge)

    @property
    def entities(self) -> dict[Role, Entities]:
        """The questions and the people."""
        return self.graph.pairs.entities

    @property
    def lists(self) -> Array:
        """The list that each row is ranked in."""
        return self.pairs.of(self.ranked_for)

    @cached_property
    def rate(self) -> float:
        """The mean label, kept off 0 and 1."""
        return float((self.label.sum(dtype=np.float64) + 0.5) / (len(self) + 1))

    @cached_property
    def positive(self) -> Array:
        """Which rows were answered, or rated above the mean."""
        return self.label > (0.5 if self.binary else self.rate)

    @cached_property
    def open_edges(self) -> Array:
        """A mask of the graph's pairs that have an invitation with no label in this log."""
        _, distinct = np.unique(self.row, return_index=True)
        labelled = np.bincount(self.edge[distinct], minlength=len(self.graph.pairs))
        return labelled < self.graph.pairs.copies

    def answered(self, pairs: Pairs) -> Array:
        """Mark the pairs that have been answered already. A rating is never final."""
        return self.binary & np.isin(pairs.keys, self.pairs.keys[self.positive])

    def recall(self, stored: Array, pairs: Pairs) -> tuple[Array, Array]:
        """Look pairs up in values stored for the open edges, and mark those that are not there."""
        edge = self.graph.find(pairs)
        known = (edge >= 0) & self.open_edges[edge]
        values = np.zeros(len(pairs))
        values[known] = stored[np.cumsum(self.open_edges)[edge[known]] - 1]
        return values, ~known

    def select(self, rows: Array) -> "Log":
        """Keep the labels of some rows, given by mask or position. The graph stays whole."""
        return replace(self, edge=self.edge[rows], label=self.label[rows], row=self.row[rows])

    def folds(self, count: int, seed: int, by_pair: bool = False) -> Array:
        """Deal the rows into even folds. Resampled copies of a row always stay together."""
        units, unit = np.unique(self.edge if by_pair else self.row, return_inverse=True)
        return np.random.default_rng(seed).permutation(len(units))[unit] % count

    def matrix(self, role: Role, values: Array | None = None) -> sparse.csr_array:
        """Return `role` by the other role, summing `values` over each pair's rows."""
        shape = (len(self.entities[role]), len(self.entities[OTHER[role]]))
        return incidence(self.pairs.of(role), self.pairs.of(OTHER[role]), shape, values)

    def totals(self, role: Role, values: Array | None = None) -> Array:
        """Sum `values`, or count the rows, for each question or each person."""
        return np.bincount(self.pairs.of(role), values, minlength=len(self.entities[role]))

    def unlabelled(self, role: Role, pairs: Pairs) -> Array:
        """Mark the pairs whose question, or person, has no labelled row."""
        return take(self.totals(role), pairs.of(role)) == 0

    def typical(self, role: Role, count: int) -> Array:
        """Return the questions, or people, at even quantiles of the rows by their mean label."""
        rows = self.totals(role)
        order = np.argsort(self.totals(role, self.label) / np.maximum(rows, 1), kind="stable")
        quantiles = (np.arange(count) + 0.5) / count * len(self)
        return order[np.searchsorted(rows[order].cumsum(), quantiles)].astype(np.int32)

    def ask(
        self, table: pl.DataFrame, questions: pl.DataFrame | None, people: pl.DataFrame | None
    ) -> Pairs:
        """Encode pairs to predict. The side tables describe ids that this log has not seen."""
        table = as_pairs(table)
        entities, numbers = {}, {}
        for role, side in zip(ROLES, (questions, people), strict=True):
            entities[role], numbers[role] = self.entities[role].admit(
                table[role], as_side_table(side, role)
            )
        pairs = Pairs(numbers["question"], numbers["person"], np.ones(len(table)), entities)
        edge = self.graph.find(pairs)
        # A pair whose invitations all have labels can only be asked about as a further one.
        copies = self.graph.pairs.copies[edge] + ~self.open_edges[edge]
        return replace(pairs, copies=np.where(edge >= 0, copies, 1).astype(np.int32))

    def fingerprint(self) -> str:
        """Return a digest of everything in this log that a model can learn from."""
        whole = self.graph.derive("fingerprint", lambda: _digest(*self.pack_graph()))
        return _digest([whole, self.binary, self.ranked_for], self.pack_rows())

    def pack_rows(self) -> dict[str, Array]:
        """Return the arrays that tell this log from another over the same graph."""
        return {"edge": self.edge, "label": self.label, "row": self.row}

    def pack_graph(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return the graph and its entities as JSON values and arrays."""
        pairs = self.graph.pairs
        arrays = {"question": pairs.question, "person": pairs.person, "copies": pairs.copies}
        names: dict[str, Any] = {}
        for role, entities in self.entities.items():
            names[role] = {"ids": entities.ids.to_list(), "numbers": entities.number_names}
            arrays[f"{role}_numbers"] = entities.numbers
            for kind, tokens in entities.tokens.items():
                names[role][kind] = tokens.vocabulary.to_list()
                arrays[f"{role}_{kind}_starts"] = tokens.starts
                arrays[f"{role}_{kind}_codes"] = tokens.codes
        return names, arrays


def unpack_graph(names: dict[str, Any], arrays: dict[str, Array]) -> Graph:
    """Undo `Log.pack_graph`."""
    entities: dict[Role, Entities] = {}
    for role in ROLES:
        tokens = {
            kind: Sequences(
                arrays[f"{role}_{kind}_starts"],
                arrays[f"{role}_{kind}_codes"],
                pl.Series(names[role][kind], dtype=pl.String),
            )
            for kind in TOKEN_COLUMNS
        }
        ids = pl.Series(names[role]["ids"], dtype=pl.String)
        entities[role] = Entities(ids, tokens, arrays[f"{role}_numbers"], names[role]["numbers"])
    return Graph(Pairs(arrays["question"], arrays["person"], arrays["copies"], entities))


def _keys(question: Array, person: Array) -> Array:
    return person.astype(np.int64) << 32 | question


def _vocabulary(kind: str, *sides: pl.DataFrame) -> pl.Series:
    tokens = [side[kind].explode().drop_nulls() for side in sides if kind in side.columns]
    return pl.concat([pl.Series(dtype=pl.String), *tokens]).unique().sort()


def _digest(values: Any, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(repr(values).encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    return digest.hexdigest()
