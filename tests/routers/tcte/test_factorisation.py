import numpy as np
import pytest
from scipy import sparse

from whoknows.routers.tcte.factorisation import factorise, least_squares, nmf_epoch

SOLVERS = ["als", "nmf", "sgd"]


def planted(seed=0):
    """A matrix of rank two, with 60% of its cells known."""
    random = np.random.default_rng(seed)
    full = random.uniform(0.5, 1.5, (80, 2)) @ random.uniform(0.2, 2, (2, 15))
    known = random.random(full.shape) < 0.6
    return full, known, sparse.csr_array(full * known)


def test_least_squares_solves_each_rows_ridge_regression():
    full, known, matrix = planted()
    fixed = np.random.default_rng(1).normal(size=(15, 4))
    for row, solved in enumerate(least_squares(matrix, fixed, 0.1)):
        design = fixed[known[row]]
        gram = design.T @ design + 0.1 * len(design) * np.eye(4)
        assert np.allclose(solved, np.linalg.solve(gram, design.T @ full[row, known[row]]))


def test_an_nmf_epoch_is_the_multiplicative_rule():
    full, known, matrix = planted()
    random, cells = np.random.default_rng(1), matrix.tocoo()
    left, right = random.random((80, 3)), random.random((15, 3))
    found = nmf_epoch(cells.row, cells.col, cells.data, left, right, 0.05)
    seen, guessed = full * known, left @ right.T * known
    assert np.allclose(
        found[0], left * (seen @ right) / (guessed @ right + 0.05 * known.sum(1)[:, None] * left)
    )
    assert np.allclose(
        found[1],
        right * (seen.T @ left) / (guessed.T @ left + 0.05 * known.sum(0)[:, None] * right),
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_unknown_cells_are_predicted_and_not_taken_for_zero(solver):
    full, known, matrix = planted()
    left, right = factorise(matrix, solver, factors=2, epochs=200)
    assert np.corrcoef((left @ right.T)[~known], full[~known])[0, 1] > 0.9


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seed", range(3))
def test_skewed_counts_do_not_diverge(solver, seed):
    random = np.random.default_rng(seed)
    dense = random.pareto(0.7, (200, 8)) * (random.random((200, 8)) < 0.4)
    dense[0], dense[1, 1], dense[:, 7] = 0, 50_000, 0
    left, right = factorise(sparse.csr_array(dense), solver, seed=seed)
    assert np.abs(left @ right.T).max() < 100 * dense.max()
    assert not left[0].any() and not right[7].any()
    assert solver != "nmf" or (left >= 0).all()
