"""Communities of the tag graph, and the topics that they make."""

from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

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
    """Clauset, Newman and Moore's merging, which needs no seed."""
    import networkx

    groups = networkx.community.greedy_modularity_communities(
        networkx.from_scipy_sparse_array(graph.adjacency()), weight="weight"
    )
    found = {node: community for community, group in enumerate(groups) for node in group}
    return [found[node] for node in range(len(graph.tags))]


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
        tags = np.flatnonzero(self.of_tag == topic)
        return tags[np.argsort(-self.uses[tags], kind="stable")].tolist()

    def name(self, topic: int, tags: Vocabulary) -> str:
        """A topic's leading tags."""
        return ", ".join(map(tags.name, self.members(topic)[:_NAMING_TAGS]))
