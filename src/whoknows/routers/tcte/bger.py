"""t-BGER: expertise spread along the graph of people and tags, with no factorisation."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whoknows.routers.batch import Arrays, Grid, RouterSettings
from whoknows.routers.tcte.activity import Window
from whoknows.routers.tcte.profiles import ProfileRouter, packed, unpacked


class DiffusionSettings(RouterSettings):
    """The window by which answers are discounted."""

    window: Window = "month"


class DiffusionRouter(ProfileRouter):
    """The 2023 successor to TCTE-QR, by the same authors.

    With S the discounted people-by-tags matrix, and k_u and k_t the counts of its non-zero cells
    by person and by tag, W = S' diag(1/k_u) S diag(1/k_t) and expertise is S W'. A person's score
    is their mean expertise in the question's tags. Only the rows of W that a question needs are
    ever formed.
    """

    name = "t-bger"
    settings_type = DiffusionSettings

    def grid(self) -> Grid:
        return {"window": ("day", "week", "month")}

    def _learn_profiles(self, matrix: sparse.csr_array) -> Arrays:
        outward = matrix.T.tocsr()
        outward.data /= np.diff(matrix.indptr)[outward.indices]
        norms = np.sqrt(matrix.power(2).sum(axis=1))
        return packed("activity", matrix) | packed("outward", outward) | {"norms": norms}

    def _queries(self, shares: sparse.csr_array) -> np.ndarray:
        outward, tags = unpacked("outward", self.arrays), np.unique(shares.indices)
        spread = outward[tags] @ unpacked("activity", self.arrays)
        return (shares[:, tags] @ spread).toarray() / np.maximum(np.diff(outward.indptr), 1)

    def _products(self, queries: np.ndarray, rows: NDArray[np.intp] | slice) -> np.ndarray:
        return (unpacked("activity", self.arrays)[rows] @ queries.T).T
