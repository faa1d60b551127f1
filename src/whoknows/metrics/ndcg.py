"""Normalised discounted cumulative gain, in its usual form and in ByteCup's."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Convention = Literal["standard", "bytecup"]


def discount(ranks: ArrayLike, convention: Convention = "standard") -> NDArray[np.float64]:
    """Return the weight of each 1-based rank.

    The standard weight is 1/log2(rank + 1). ByteCup's is 1 for the first two ranks, then
    1/log2(rank).
    """
    positions = np.asarray(ranks, dtype=np.float64)
    if convention == "bytecup":
        return 1.0 / np.log2(np.maximum(positions, 2.0))
    return 1.0 / np.log2(positions + 1.0)


def ndcg(
    lists: ArrayLike,
    labels: ArrayLike,
    scores: ArrayLike,
    cutoffs: tuple[int, ...] = (10,),
    convention: Convention = "standard",
) -> NDArray[np.float64]:
    """Return each list's NDCG, averaged over `cutoffs`, in the sorted order of the lists' keys.

    `lists` names the list that each row belongs to, and a row's gain is its label. Among tied
    scores the lowest label comes first. A list with no gain scores 0.
    """
    _, member = np.unique(np.asarray(lists), return_inverse=True)
    gains = np.asarray(labels, dtype=np.float64)
    sizes = np.bincount(member)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    ranks = np.arange(len(gains)) - (np.cumsum(sizes) - sizes)[owner] + 1
    weights = discount(ranks, convention)
    ranked = gains[np.lexsort((gains, -np.asarray(scores, dtype=np.float64), member))]
    ideal = gains[np.lexsort((-gains, member))]

    def gain(ordered: NDArray[Any], cutoff: int) -> NDArray[Any]:
        return np.bincount(owner, ordered * weights * (ranks <= cutoff))

    total = np.zeros(len(sizes))
    for cutoff in cutoffs:
        best = gain(ideal, cutoff)
        total += np.divide(gain(ranked, cutoff), best, out=np.zeros(len(sizes)), where=best > 0)
    return total / len(cutoffs)


def bytecup_scores(lists: ArrayLike, labels: ArrayLike, scores: ArrayLike) -> NDArray[np.float64]:
    """Return the contest's score for each list: (NDCG@5 + NDCG@10) / 2, with its own discount."""
    return ndcg(lists, labels, scores, (5, 10), "bytecup")


def bytecup_score(lists: ArrayLike, labels: ArrayLike, scores: ArrayLike) -> float:
    """Return the contest's score, the mean over the lists."""
    return float(bytecup_scores(lists, labels, scores).mean())
