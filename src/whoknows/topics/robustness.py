"""Whether communities are more than chance: rewired graphs, and how far partitions move."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whoknows.jit.cache import cached_njit
from whoknows.topics.communities import find_communities
from whoknows.topics.graph import TagGraph

# An edge between two hubs has few partners that would not make a double edge.
_TRIES = 40


def rewired(graph: TagGraph, share: float = 1.0, seed: int = 0) -> TagGraph:
    """Swap the ends of a random share of the edges among themselves.

    Edges (a, b) and (c, d) become (a, d) and (c, b), unless that makes a loop or a double edge.
    Every node keeps its degree, and every edge carries its weight along.
    """
    random = np.random.default_rng(seed)
    chosen = random.permutation(len(graph.ends))[: round(share * len(graph.ends))]
    ends = graph.ends.astype(np.int64)
    if len(chosen):
        flipped = random.random(len(ends)) < 0.5
        ends[flipped] = ends[flipped, ::-1]
        partners = random.integers(2 * len(chosen), size=(len(chosen), _TRIES), dtype=np.int32)
        _swap(ends, chosen, partners)
    return replace(graph, ends=ends.astype(np.int32))


@cached_njit(nogil=True)
def _key(a: int, b: int) -> int:
    return (min(a, b) << 32) + max(a, b)


@cached_njit(nogil=True)
def _swap(ends: np.ndarray, chosen: np.ndarray, partners: np.ndarray) -> None:
    """Move each chosen edge at least once. A partner is a chosen edge and which end it gives."""
    present = {_key(ends[edge, 0], ends[edge, 1]): True for edge in range(len(ends))}
    moved = np.zeros(len(ends), np.bool_)
    for place, edge in enumerate(chosen):
        for partner in partners[place]:
            if moved[edge]:
                break
            other, side = chosen[partner // 2], partner % 2
            a, b, c, d = ends[edge, 0], ends[edge, 1], ends[other, 1 - side], ends[other, side]
            if a == d or c == b or _key(a, d) in present or _key(c, b) in present:
                continue
            del present[_key(a, b)], present[_key(c, d)]
            present[_key(a, d)] = present[_key(c, b)] = True
            ends[edge, 1], ends[other, side] = d, b
            moved[edge] = moved[other] = True


def variation_of_information(first: NDArray[np.integer], second: NDArray[np.integer]) -> float:
    """Meila's distance between two partitions of the same nodes, in nats."""
    both = first.astype(np.int64) * (second.max(initial=0) + 1) + second
    return max(2 * _entropy(both) - _entropy(first) - _entropy(second), 0.0)


def _entropy(labels: NDArray[np.integer]) -> float:
    shares = np.unique(labels, return_counts=True)[1] / max(len(labels), 1)
    return float(-(shares * np.log(shares)).sum())


def perturbed_distances(
    graph: TagGraph, share: float, seeds: range, algorithm: str = "louvain"
) -> list[float]:
    """For each seed, how far the partition moves when a share of the edges is rewired."""
    original = find_communities(graph, algorithm)
    return [
        variation_of_information(original, find_communities(rewired(graph, share, s), algorithm))
        for s in seeds
    ]
