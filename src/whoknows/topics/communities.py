"""Communities of the tag graph, and the topics that they make."""

import heapq
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from whoknows.data.timeline import Timeline
from whoknows.data.vocabulary import UNKNOWN, Vocabulary
from whoknows.errors import WhoknowsError
from whoknows.topics.graph import TagGraph

Algorithm = Literal["louvain", "leiden", "greedy"]
ALGORITHMS: tuple[str, ...] = get_args(Algorithm)
_NAMING_TAGS = 3


def find_communities(
    graph: TagGraph, algorithm: str = "louvain", seed: int = 0
) -> NDArray[np.int32]:
    """Each node's community, by weighted modularity. The same seed gives the same result."""
    if algorithm not in ALGORITHMS:
        choices = ", ".join(ALGORITHMS)
        raise WhoknowsError(f"There is no algorithm {algorithm!r}: choose from {choices}.")
    if not len(graph.weights):
        return np.empty(0, np.int32)
    find = {"louvain": _louvain, "leiden": _leiden, "greedy": _greedy}[algorithm]
    return np.array(find(graph, seed), np.int32)


def _louvain(graph: TagGraph, seed: int) -> list[int]:
    from sknetwork.clustering import Louvain

    louvain = Louvain(
        modularity="newman",
        shuffle_nodes=True,
        random_state=seed,
        return_probs=False,
        return_aggregate=False,
    )
    return louvain.fit(graph.adjacency()).labels_.tolist()


def _leiden(graph: TagGraph, seed: int) -> list[int]:
    from graspologic_native import leiden_csr

    matrix, nodes = graph.adjacency(), len(graph.tags)
    _, found = leiden_csr(
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32),
        matrix.data,
        nodes,
        iterations=2,
        seed=seed,
    )
    return [found[node] for node in range(nodes)]


def _greedy(graph: TagGraph, seed: int) -> list[int]:
    """Clauset, Newman and Moore's merging, which needs no seed.

    It joins the two linked communities with the greatest gain, dQ = w_ij / m - s_i s_j / 2m^2,
    until none gains. w is the weight between them, s a community's strength, m the total weight.
    """
    matrix, total = graph.adjacency(), graph.weights.sum()
    strength, parent = matrix.sum(axis=1).A1.tolist(), list(range(len(graph.tags)))
    links: list[dict[int, float]] = [{} for _ in parent]
    for (i, j), weight in zip(graph.ends.tolist(), graph.weights.tolist(), strict=True):
        links[i][j] = links[j][i] = weight

    def loss(i: int, j: int) -> float:
        return strength[i] * strength[j] / (2 * total) - links[i][j]

    # A merge lowers the gain of each link that it does not add to, so those are updated lazily.
    heap = sorted((loss(i, j), i, j) for i, j in graph.ends.tolist())
    while heap and heap[0][0] < 0:
        listed, i, j = heapq.heappop(heap)
        if j not in links[i]:
            continue
        if loss(i, j) != listed:
            heapq.heappush(heap, (loss(i, j), i, j))
            continue
        kept, gone = (i, j) if len(links[i]) >= len(links[j]) else (j, i)
        parent[gone], moved, links[gone] = kept, links[gone], {}
        strength[kept] += strength[gone]
        del links[kept][gone], moved[kept]
        for other, weight in moved.items():
            del links[other][gone]
            links[kept][other] = links[other][kept] = links[kept].get(other, 0) + weight
            heapq.heappush(heap, (loss(kept, other), kept, other))
    merges = sparse.coo_array((np.ones(len(parent)), (range(len(parent)), parent)), matrix.shape)
    return connected_components(merges, directed=False)[1].tolist()


@dataclass(frozen=True)
class Topics:
    """Which topic each tag belongs to. Topic 0 has the most used tags."""

    of_tag: NDArray[np.int32]  #: `UNKNOWN` for a tag in no topic
    uses: NDArray[np.int64]  #: how many questions carry each tag

    @classmethod
    def of(
        cls, timeline: Timeline, graph: TagGraph, algorithm: str = "louvain", seed: int = 0
    ) -> Self:
        """The graph's communities. A tag with no edge belongs to no topic.

        The exception is a forum where most questions have just one label, their category: there
        each label with no edge is a topic by itself.
        """
        found = np.full(len(timeline.tags), UNKNOWN, np.int32)
        found[graph.tags] = find_communities(graph, algorithm, seed)
        labels = np.diff(timeline.tag_start)
        if np.count_nonzero(labels == 1) > 2 * np.count_nonzero(labels > 1):
            alone = np.flatnonzero(found == UNKNOWN)
            found[alone] = found.max() + 1 + np.arange(len(alone))
        uses, placed = np.bincount(timeline.tag_codes, minlength=len(found)), found != UNKNOWN
        sizes = np.bincount(found[placed], uses[placed])
        found[placed] = np.argsort(np.argsort(-sizes, kind="stable"))[found[placed]]
        return cls(found, uses)

    def __len__(self) -> int:
        return int(self.of_tag.max(initial=UNKNOWN)) + 1

    def members(self, topic: int) -> list[int]:
        """A topic's tags, the most used first."""
        tags, starts = self._by_topic
        return tags[starts[topic] : starts[topic + 1]]

    @cached_property
    def _by_topic(self) -> tuple[list[int], list[int]]:
        tags = np.lexsort((-self.uses, self.of_tag))
        return tags.tolist(), self.of_tag[tags].searchsorted(np.arange(len(self) + 1)).tolist()

    def name(self, topic: int, tags: Vocabulary) -> str:
        """A topic's leading tags."""
        return ", ".join(map(tags.name, self.members(topic)[:_NAMING_TAGS]))
