"""Three ways to factorise the known cells of a sparse matrix as U T' (TCTE-QR, eq. 12).

Each minimises, over the known cells, (s - u.t)^2 + regularisation * (|u|^2 + |t|^2).
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whoknows.errors import WhoknowsError
from whoknows.jit.cache import cached_njit

Solver = Literal["als", "nmf", "sgd"]
Matrix = NDArray[np.float64]

#: How many passes each solver makes unless told otherwise.
EPOCHS = {"als": 10, "nmf": 50, "sgd": 50}


def factorise(
    matrix: sparse.csr_array,
    solver: Solver = "als",
    *,
    factors: int = 10,
    regularisation: float = 0.01,
    epochs: int | None = None,
    learning_rate: float = 0.05,
    seed: int = 0,
) -> tuple[Matrix, Matrix]:
    """The factors of the rows and of the columns. Those of an empty row or column are zero."""
    random = np.random.default_rng(seed)
    left, right = (
        random.random((size, factors))
        if solver == "nmf"
        else random.normal(0, 0.1, (size, factors))
        for size in matrix.shape
    )
    cells = matrix.tocoo()
    rows, columns = cells.row.astype(np.int32), cells.col.astype(np.int32)
    values = cells.data.astype(np.float64)
    left[np.bincount(rows, minlength=len(left)) == 0] = 0
    right[np.bincount(columns, minlength=len(right)) == 0] = 0
    transposed = matrix.T.tocsr() if solver == "als" else None
    for _ in range(epochs or EPOCHS[solver]):
        if solver == "nmf":
            left, right = nmf_epoch(rows, columns, values, left, right, regularisation)
        elif solver == "als":
            left = least_squares(matrix, right, regularisation)
            right = least_squares(transposed, left, regularisation)
        else:
            order = random.permutation(len(values))
            sgd_epoch(order, rows, columns, values, left, right, regularisation, learning_rate)
    if not (np.isfinite(left).all() and np.isfinite(right).all()):
        raise WhoknowsError(f"The {solver} factorisation diverged: raise its regularisation.")
    return left, right


def nmf_epoch(
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    left: Matrix,
    right: Matrix,
    regularisation: float,
) -> tuple[Matrix, Matrix]:
    """One multiplicative update of both sides from the same estimates, as the authors ran it.

    The rule is from Luo et al., "An Efficient Non-Negative Matrix-Factorization-Based Approach
    to Collaborative Filtering for Recommender Systems".
    """
    sums = [np.zeros_like(side) for side in (left, left, right, right)]
    _nmf_sums(rows, columns, values, left, right, regularisation, *sums)
    for side, wanted, given in ((left, *sums[:2]), (right, *sums[2:])):
        np.divide(wanted, given, out=wanted, where=given > 0)
        wanted *= side
    return sums[0], sums[2]


@cached_njit(nogil=True)
def _nmf_sums(
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    regularisation: float,
    left_wanted: np.ndarray,
    left_given: np.ndarray,
    right_wanted: np.ndarray,
    right_given: np.ndarray,
) -> None:
    for cell in range(len(values)):
        row, column, value, estimate = rows[cell], columns[cell], values[cell], 0.0
        for f in range(left.shape[1]):
            estimate += left[row, f] * right[column, f]
        for f in range(left.shape[1]):
            u, t = left[row, f], right[column, f]
            left_wanted[row, f] += t * value
            left_given[row, f] += t * estimate + regularisation * u
            right_wanted[column, f] += u * value
            right_given[column, f] += u * estimate + regularisation * t


def least_squares(matrix: sparse.csr_array, fixed: Matrix, regularisation: float) -> Matrix:
    """The best factors for each row, with those of the columns held `fixed`."""
    solved = np.zeros((matrix.shape[0], fixed.shape[1]))
    _solve_rows(
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data.astype(np.float64, copy=False),
        fixed,
        regularisation,
        np.empty((fixed.shape[1],) * 2),
        solved,
    )
    return solved


@cached_njit(nogil=True, error_model="numpy")
def _solve_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    fixed: np.ndarray,
    regularisation: float,
    gram: np.ndarray,
    solved: np.ndarray,
) -> None:
    """Solve each row's normal equations by Cholesky. A LAPACK call costs more than the sums."""
    size = len(gram)
    for row in range(len(solved)):
        first, last, x = starts[row], starts[row + 1], solved[row]
        if first == last:
            continue
        for f in range(size):
            for g in range(f):
                gram[f, g] = 0.0
            gram[f, f] = regularisation * (last - first)
        for cell in range(first, last):
            t = fixed[columns[cell]]
            for f in range(size):
                x[f] += values[cell] * t[f]
                for g in range(f + 1):
                    gram[f, g] += t[f] * t[g]
        for f in range(size):
            for g in range(f + 1):
                rest = gram[f, g]
                for h in range(g):
                    rest -= gram[f, h] * gram[g, h]
                gram[f, g] = np.sqrt(rest) if f == g else rest / gram[g, g]
            for g in range(f):
                x[f] -= gram[f, g] * x[g]
            x[f] /= gram[f, f]
        for f in range(size - 1, -1, -1):
            for g in range(f + 1, size):
                x[f] -= gram[g, f] * x[g]
            x[f] /= gram[f, f]


@cached_njit(nogil=True)
def sgd_epoch(
    order: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    regularisation: float,
    learning_rate: float,
) -> None:
    """One pass of gradient steps, in place.

    Plain steps diverge on the few huge counts, so each is capped by the loss's curvature there.
    """
    for cell in order:
        row, column, error, curvature = rows[cell], columns[cell], values[cell], regularisation
        for f in range(left.shape[1]):
            error -= left[row, f] * right[column, f]
            curvature += left[row, f] ** 2 + right[column, f] ** 2
        step = min(learning_rate, 0.5 / (curvature + abs(error)))
        for f in range(left.shape[1]):
            u, t = left[row, f], right[column, f]
            left[row, f] += step * (error * t - regularisation * u)
            right[column, f] += step * (error * u - regularisation * t)
