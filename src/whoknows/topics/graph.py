"""The tag graph: tags joined by the questions that they share (TCTE-QR, eq. 4 to 6)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whoknows.data.timeline import Timeline

#: The paper's N_q: how many questions two tags must share to be joined.
MIN_SHARED = 5


def question_tags(timeline: Timeline, rows: range | None = None) -> sparse.csr_array:
    """The questions-by-tags matrix of ones, for all questions or a run of them."""
    starts = timeline.tag_start if rows is None else timeline.tag_start[rows.start : rows.stop + 1]
    codes = timeline.tag_codes[starts[0] : starts[-1]]
    # With 64-bit row starts SciPy would widen, and so copy, every tag code.
    offsets = (starts - starts[0]).astype(sparse.get_index_dtype(maxval=len(codes)))
    shape = (len(starts) - 1, len(timeline.tags))
    return sparse.csr_array((np.ones(len(codes), np.float32), codes, offsets), shape=shape)


@dataclass(frozen=True)
class TagGraph:
    """A weighted, undirected graph whose nodes are the tags that have an edge."""

    tags: NDArray[np.int32]  #: the tag code of each node
    ends: NDArray[np.int32]  #: the two nodes of each edge
    weights: NDArray[np.float64]

    @classmethod
    def of(cls, timeline: Timeline, min_shared: int = MIN_SHARED) -> Self:
        """Join each two tags that share at least `min_shared` questions."""
        tagged = question_tags(timeline)
        shared = sparse.triu((tagged.T @ tagged).tocsr().sorted_indices(), k=1)
        kept = shared.data >= min_shared
        pairs = np.column_stack([shared.row[kept], shared.col[kept]])
        tags, ends = np.unique(pairs, return_inverse=True)
        return cls(
            tags.astype(np.int32),
            ends.reshape(-1, 2).astype(np.int32),
            shared.data[kept].astype(np.float64),
        )

    def adjacency(self) -> sparse.csr_matrix:
        """The symmetric matrix of edge weights."""
        half = sparse.csr_matrix((self.weights, tuple(self.ends.T)), shape=(len(self.tags),) * 2)
        return half + half.T

    def modularity(self, communities: NDArray[np.integer]) -> float:
        """Eq. 6 with edge weights, given each node's community. A graph with no edge has 0."""
        total = self.weights.sum()
        if not total:
            return 0.0
        sides = communities[self.ends]
        inside = self.weights[sides[:, 0] == sides[:, 1]].sum()
        strengths = np.bincount(sides.ravel(), self.weights.repeat(2))
        return float(inside / total - np.square(strengths / (2 * total)).sum())
