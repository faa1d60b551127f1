"""The questions, or the people, of an invitation log: their ids and side features as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from whoknows.data.invitations import TOKEN_COLUMNS

Array = NDArray[Any]


@dataclass(frozen=True)
class Sequences:
    """One list of tokens for each entity: entity e has `codes[starts[e]:starts[e + 1]]`."""

    starts: Array
    codes: Array
    vocabulary: pl.Series

    @classmethod
    def encode(cls, lists: pl.Series, vocabulary: pl.Series) -> "Sequences":
        """Encode lists of strings, leaving out the tokens that the vocabulary lacks."""
        lengths = lists.list.len().fill_null(0).to_numpy()
        codes = locate(lists.filter(lengths > 0).explode(), vocabulary)
        owners = np.repeat(np.arange(len(lists)), lengths)[codes >= 0]
        return cls(
            np.searchsorted(owners, np.arange(len(lists) + 1)), codes[codes >= 0], vocabulary
        )

    def __add__(self, other: "Sequences") -> "Sequences":
        starts = np.concatenate([self.starts, other.starts[1:] + self.starts[-1]])
        return Sequences(starts, np.concatenate([self.codes, other.codes]), self.vocabulary)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Entities by tokens, 1 where the entity has the token."""
        count = len(self.starts) - 1
        owners = np.repeat(np.arange(count), np.diff(self.starts))
        return incidence(owners, self.codes, (count, len(self.vocabulary))).sign()

    def padded(self, length: int) -> Array:
        """Return each entity's first `length` codes plus one, with zeros after the end."""
        positions = self.starts[:-1, None] + np.arange(length)
        inside = positions < self.starts[1:, None]
        return np.append(self.codes + 1, 0)[np.where(inside, positions, -1)].astype(np.int32)


@dataclass(frozen=True)
class Entities:
    """Ids with their side features. An entity's number is its position in `ids`.

    `numbers` has one column for each of `number_names`, with NaN for a missing value.
    """

    ids: pl.Series
    tokens: dict[str, Sequences]
    numbers: Array
    number_names: list[str]

    @classmethod
    def encode(
        cls,
        ids: pl.Series,
        side: pl.DataFrame,
        vocabularies: dict[str, pl.Series],
        number_names: list[str],
    ) -> "Entities":
        """Look up `ids` in a side table, whose first column holds its own ids."""
        table = ids.to_frame(side.columns[0]).join(
            side, on=side.columns[0], how="left", maintain_order="left"
        )

        def column(name: str, dtype: Any) -> pl.Series:
            if name in table.columns:
                return table[name]
            return pl.repeat(None, len(ids), dtype=dtype, eager=True)

        tokens = {
            kind: Sequences.encode(column(kind, pl.List(pl.String)), vocabularies[kind])
            for kind in TOKEN_COLUMNS
        }
        numbers = np.empty((len(ids), len(number_names)))
        for position, name in enumerate(number_names):
            numbers[:, position] = column(name, pl.Float64).to_numpy()
        return cls(ids, tokens, numbers, number_names)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def described(self) -> Array:
        """A mask of the entities that have any side feature."""
        lengths = [np.diff(tokens.starts) for tokens in self.tokens.values()]
        return np.column_stack([*lengths, np.isfinite(self.numbers)]).sum(axis=1) > 0

    def admit(self, ids: pl.Series, side: pl.DataFrame) -> tuple["Entities", Array]:
        """Return these entities followed by any new ones among `ids`, and the numbers of `ids`."""
        numbers = locate(ids, self.ids)
        if (numbers >= 0).all():
            return self, numbers
        vocabularies = {kind: tokens.vocabulary for kind, tokens in self.tokens.items()}
        new_ids = ids.filter(numbers < 0).unique().sort()
        new = Entities.encode(new_ids, side, vocabularies, self.number_names)
        joined = Entities(
            pl.concat([self.ids, new_ids]),
            {kind: self.tokens[kind] + new.tokens[kind] for kind in TOKEN_COLUMNS},
            np.concatenate([self.numbers, new.numbers]),
            self.number_names,
        )
        return joined, locate(ids, joined.ids)


def locate(values: pl.Series, known: pl.Series) -> Array:
    """Return each value's position among the distinct `known` values, or -1."""
    positions = known.to_frame("value").with_row_index("position")
    found = values.to_frame("value").join(positions, on="value", how="left", maintain_order="left")
    return found["position"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def incidence(
    rows: Array, columns: Array, shape: tuple[int, int], values: Array | None = None
) -> sparse.csr_array:
    """Return the matrix that sums `values`, or counts occurrences, at each (row, column)."""
    values = np.ones(len(rows)) if values is None else values
    places = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((values.astype(np.float32), places), shape=shape)


def take(values: Array, numbers: Array, default: Any = 0) -> Array:
    """Return `values[numbers]`, with `default` for the entities that arrived after fitting."""
    taken = values[np.minimum(numbers, len(values) - 1)]
    taken[numbers >= len(values)] = default
    return taken


def row_dots(left: sparse.csr_array, rows: Array, right: sparse.csr_array, columns: Array) -> Array:
    """Return the dot product of `left[rows[i]]` and `right[columns[i]]` for each i."""
    dots = np.zeros(len(rows), dtype=np.float32)
    # Gathered rows can be far larger than the matrices, so only a slice is gathered at a time.
    for start in range(0, len(rows), 20_000):
        part = slice(start, start + 20_000)
        dots[part] = left[rows[part]].multiply(right[columns[part]]).sum(axis=1)
    return dots
