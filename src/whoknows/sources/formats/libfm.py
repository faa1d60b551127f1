"""libFM's text format: a target, then `feature:value` pairs, with features numbered from 0."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.errors import WhoknowsError
from whoknows.sources.io.tabular import read_lines

MOST_FEATURES = 2**31 - 1


@dataclass(frozen=True)
class SparseRows:
    """Each row's target, and the row, feature and value of every nonzero."""

    targets: NDArray[Any]
    rows: NDArray[Any]
    features: NDArray[Any]
    values: NDArray[Any]


def read_libfm(path: Path) -> SparseRows:
    """Read a file of rows. Features may come in any order, and `#` starts a comment.

    SVMlight's `qid:` groups rows for ranking, and is no feature.
    """
    words = _words(path)
    targets = words.select("line", word=pl.col("words").list.first())
    cells = words.with_row_index("row").filter(pl.col("words").list.len() > 1)
    cells = cells.select("row", "line", word=pl.col("words").list.slice(1)).explode("word")
    parts = cells["word"].str.splitn(":", 2).struct.unnest()
    features = parts.to_series(0).cast(pl.Int64, strict=False)
    values = parts.to_series(1).cast(pl.Float32, strict=False)
    numbers = targets["word"].cast(pl.Float64, strict=False)
    _check(path, targets, numbers.is_finite(), "a number")
    _check(path, cells, features.is_between(0, MOST_FEATURES) & values.is_finite(), "feature:value")
    return SparseRows(*(part.to_numpy() for part in (numbers, cells["row"], features, values)))


def read_groups(path: Path) -> NDArray[Any]:
    """Read libFM's `-meta` file, whose nth number is the group of feature n."""
    words = _words(path).select("line", word="words").explode("word")
    groups = words["word"].cast(pl.UInt16, strict=False)
    _check(path, words, groups.is_not_null(), "a group's number")
    return groups.to_numpy().astype(np.int64)


def _words(path: Path) -> pl.DataFrame:
    words = read_lines(path).str.replace_all(r"#.*|\sqid:\S+", "").str.extract_all(r"\S+")
    table = words.to_frame("words").with_row_index("line", 1).filter(pl.col("words").list.len() > 0)
    if table.is_empty():
        raise WhoknowsError(f"{path} is empty.")
    return table


def _check(path: Path, words: pl.DataFrame, good: pl.Series, expected: str) -> None:
    bad = words.filter(~good.fill_null(False))
    if not bad.is_empty():
        raise WhoknowsError(
            f"{path}, line {bad['line'][0]}: {bad['word'][0][:60]!r} is not {expected}."
        )
