"""The solvers against slow, obvious versions of what they should reach."""

from collections import deque

import numpy as np
import pytest
from scipy import sparse, stats

from whoknows.responders.engine import kernels
from whoknows.responders.engine.design import Block, Design, FeatureGroup, scores
from whoknows.responders.engine.machine import Machine
from whoknows.responders.engine.objective import Latents, Objective
from whoknows.responders.engine.options import Options
from whoknows.responders.engine.sweeps import gibbs


def problem(within, rows=60):
    rng = np.random.default_rng(0)
    matrices = [rng.normal(size=(6, 4)) * (rng.random((6, 4)) < 0.7) for _ in range(2)]
    design = Design([Block([FeatureGroup("g", sparse.csr_array(m))], within) for m in matrices])
    left, right = rng.integers(6, size=(2, rows))
    flat = np.hstack([matrices[0][left], matrices[1][right]])
    return design, design.members(left, right), flat, rng


def plain_scores(flat, vectors, within):
    interact = np.triu(np.ones((8, 8)), 1)
    if not within:
        interact[:4, :4] = interact[4:, 4:] = 0
    pairwise = interact * (vectors[:, 1:] @ vectors[:, 1:].T)
    return flat @ vectors[:, 0] + np.einsum("ri,ij,rj->r", flat, pairwise, flat)


def plain_loss(task, predicted, labels, lists):
    if task == "regression":
        return np.sum((predicted - (labels - labels.mean()) / labels.std()) ** 2) / 2
    if task == "classification":
        return np.sum(np.logaddexp(0, predicted) - labels * predicted)
    return sum(
        np.logaddexp(0, predicted[low] - predicted[high]) / np.sum(lists == lists[high])
        for high in np.flatnonzero(labels == 1)
        for low in np.flatnonzero((labels == 0) & (lists == lists[high]))
    )


@pytest.mark.parametrize("within", [False, True])
def test_blocks_score_as_the_expanded_rows_do(within):
    design, members, flat, rng = problem(within)
    vectors = rng.normal(size=(8, 8)).astype(np.float32)
    expected = plain_scores(flat, vectors, within)
    np.testing.assert_allclose(scores(members, design.states(vectors)), expected, atol=1e-4)


@pytest.mark.parametrize("within", [False, True])
@pytest.mark.parametrize("task", ["regression", "classification", "ranking"])
@pytest.mark.parametrize("solver", ["als", "sgd"])
def test_als_and_sgd_end_where_the_penalised_loss_is_flat(solver, task, within):
    design, members, flat, rng = problem(within)
    labels, lists = (flat[:, 0] * flat[:, 5] + flat[:, 1] > 0) * 1.0, rng.integers(4, size=60)
    penalty = 0.1 if task == "ranking" else 0.5
    penalties = {"regularisation": penalty, "bias_regularisation": penalty}
    options = Options(solver=solver, factors=2, iterations=400, batches=1, **penalties)
    machine = Machine(options, task, {})
    deque(machine.train(design, members, labels, lists, members, 0))
    vectors, intercept = machine.arrays["vectors"][0].astype(float), machine.arrays["intercepts"][0]

    def loss(vectors):
        predicted = intercept + plain_scores(flat, vectors, within)
        return plain_loss(task, predicted, labels, lists) + penalty / 2 * np.sum(vectors**2)

    assert np.abs(vectors[:, 1:3]).max() > 0.1
    assert not vectors[:, 3:].any()
    for _ in range(4):
        nudge = 1e-4 * rng.normal(size=vectors.shape)
        assert abs(loss(vectors + nudge) - loss(vectors - nudge)) / 2e-4 < 0.05


def test_gibbs_samples_the_posterior_that_quadrature_gives():
    """One probit weight and one product of factors, each under its half-normal hierarchy."""
    one = sparse.csr_array(np.ones((1, 1)))
    design = Design(
        [Block([FeatureGroup("a", one)]), Block([FeatureGroup("b", one, linear=False)])]
    )
    labels = np.array([1, 1, 1, 1, 1, 1, 1, 0], dtype=np.float32)
    members, rng = design.members(*np.zeros((2, 8), int)), np.random.default_rng(0)
    parameters = design.start(Options(factors=1), rng)
    parameters.biases = False
    chain = gibbs(design, Objective("classification", members, labels, members), parameters, rng)
    sampled = np.array(
        [parameters.states[:, :2].ravel() for _ in zip(range(2500), chain, strict=False)]
    )

    w, a, b = np.abs(rng.normal(size=(3, 200_000))) * rng.normal(size=(3, 200_000))
    a, b = 0.3 * a, 0.3 * b
    likelihood = stats.norm.cdf(w + a * b) ** 7 * stats.norm.sf(w + a * b)
    for draws, prior in ((sampled[:, 0], w), (sampled[:, 1] * sampled[:, 3], a * b)):
        mean = np.average(prior, weights=likelihood)
        assert draws.mean() == pytest.approx(mean, abs=0.1 * prior.std())
        spread = np.sqrt(np.average((prior - mean) ** 2, weights=likelihood))
        assert draws.std() == pytest.approx(spread, rel=0.25)


def test_mcmc_survives_dense_features_whose_components_are_collinear():
    """Float32 sums over many entities lose the small differences between such components."""
    rng, rows = np.random.default_rng(0), 20_000
    constant = FeatureGroup("constant", sparse.csr_array(np.full((rows, 1), 30.1)))
    design = Design([Block([constant]), Block([constant])])
    members, labels = design.members(*[np.arange(rows)] * 2), (rng.random(rows) < 0.2) * 1.0
    machine = Machine(Options(iterations=40, initial_spread=0.01), "classification", {})
    *_, chances = machine.train(design, members, labels, members[:, 0], members[:1], 0)
    assert chances == pytest.approx([0.2], abs=0.02)


@pytest.mark.parametrize("score", [-3.0, -0.2, 0.3, 2.0])
def test_latents_are_truncated_normals(score):
    ones, rng = np.ones(4000, dtype=np.float32), np.random.default_rng(0)
    latents = ones / 2
    for _ in range(30):
        kernels.redraw_latents(score * ones, ones, 0 * ones, -0.7, latents, rng)
    assert stats.kstest(latents, stats.truncnorm(-score, np.inf, loc=score).cdf).pvalue > 0.001


def test_ranking_latents_keep_each_lists_positives_on_top():
    rng = np.random.default_rng(0)
    labels, lists = rng.integers(2, size=200).astype(np.float32), rng.integers(40, size=200)
    latents = Latents(Objective("ranking", lists, labels, lists), rng)
    for _ in range(10):
        latents.redraw(rng.normal(size=200).astype(np.float32))
    above = latents.values[:, None] >= latents.values
    assert above[(labels[:, None] > labels) & (lists[:, None] == lists)].all()
    assert not above[labels[:, None] > labels].all()
