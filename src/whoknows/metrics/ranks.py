"""Measures of ranked lists. `hits[q, i]` says whether place i of list q holds a right person."""

import numpy as np
from numpy.typing import NDArray

from whoknows.metrics.ndcg import discount

Hits = NDArray[np.bool_]


def reciprocal_ranks(hits: Hits) -> NDArray[np.float64]:
    """One over the rank of each list's first hit, or 0 where it has none."""
    return hits.any(axis=1) / (hits.argmax(axis=1) + 1)


def found_within(hits: Hits, k: int) -> NDArray[np.float64]:
    """1 for each list with a hit in its first `k` places. Question routing calls the mean P@k."""
    return np.asarray(hits[:, :k].any(axis=1), np.float64)


def hit_ndcg(hits: Hits, right: NDArray[np.integer], k: int) -> NDArray[np.float64]:
    """Each list's NDCG at `k`, given how many people are `right` for it, listed or not."""
    weights = discount(np.arange(1, k + 1))
    top = hits[:, :k]
    return top @ weights[: top.shape[1]] / weights.cumsum()[right.clip(1, k) - 1]


def coverage(listed: NDArray[np.integer], pool: NDArray[np.integer]) -> float:
    """The share of the distinct people in `pool` who appear anywhere in `listed`."""
    distinct = np.unique(pool)
    return float(np.isin(distinct, listed).mean()) if len(distinct) else 0.0


def calibration_error(labels: Hits, probabilities: NDArray[np.floating], bins: int = 10) -> float:
    """The expected calibration error: the gap between promise and outcome in equal-width bins."""
    chances = probabilities.astype(np.float64)
    places = np.minimum((chances * bins).astype(np.intp), bins - 1)
    return float(np.abs(np.bincount(places, chances - labels)).sum() / max(len(chances), 1))
