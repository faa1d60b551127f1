import numpy as np
import pytest

from whoknows.routers.live.ranker.network import (
    ANSWER_ODDS,
    ANSWER_SCORE,
    HANDOFF_SCORE,
    probability,
)
from whoknows.routers.live.training.examples import UNIT, Examples
from whoknows.routers.live.training.optimiser import Schedule, distil, gradients, learn, untrained


@pytest.fixture(scope="module")
def planted():
    """The first input decides who answers, and the second who is called in."""
    random = np.random.default_rng(0)
    inputs = random.normal(size=(2000, 8, 3))
    chances = probability(2 * inputs[..., :2] - 2).transpose(0, 2, 1)
    outcomes = (random.random(chances.shape) < chances).astype(np.float32)
    weights = np.ones((2000, 2, 8), np.float32)
    weights[:, 1, :2] = 0
    merits = outcomes[:, :, None] * weights[:, None]
    return Examples(np.rint(inputs / UNIT).astype(np.int16), weights, merits, outcomes)


def test_gradients_agree_with_finite_differences(planted):
    batch = Examples(*(array[:5].astype(float) for array in vars(planted).values()))
    batch.sample_weight[..., -2:] = [3.0, 0.0]
    batch.merits[..., -1] = 0
    ranker, schedule, standard = untrained([planted], (4, 3)), Schedule(), batch.inputs * UNIT
    ranker.weights = [weight.astype(float) for weight in ranker.weights]
    ranker.biases = [bias.astype(float) + 0.1 for bias in ranker.biases]
    _, found = gradients(ranker, standard, batch, schedule)
    for values, gradient in zip([*ranker.weights, *ranker.biases], found, strict=True):
        for place in np.ndindex(values.shape):
            losses = []
            for step in (1e-6, -2e-6):
                values[place] += step
                losses.append(gradients(ranker, standard, batch, schedule)[0])
            values[place] += 1e-6
            assert gradient[place] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-5)


def test_it_learns_the_planted_orders_and_chances(planted):
    start = untrained([planted], (12,))
    ranker = learn(start, [planted], Schedule(steps=800, rate=0.03, dropout=0))
    probe = np.zeros((5, 3), np.float32)
    probe[:, 0], probe[:, 1] = np.linspace(-1, 2, 5), np.linspace(2, -1, 5)
    outputs = ranker(probe)
    assert (np.diff(outputs[:, ANSWER_SCORE]) > 0).all()
    assert (np.diff(outputs[:, HANDOFF_SCORE]) < 0).all()
    chances = probability(outputs[:, ANSWER_ODDS:])
    np.testing.assert_allclose(chances, probability(2 * probe[:, :2] - 2), atol=0.1)
    assert not np.array_equal(start.weights[0], ranker.weights[0])


def test_a_student_ranks_as_its_teachers_do_together(planted):
    teachers = [untrained([planted], (8,), seed) for seed in range(3)]
    taught = distil(teachers, planted)
    student = learn(untrained([planted], (16,)), [taught], Schedule(steps=600, rate=0.03))
    probe = planted.inputs[:, 0]
    together = sum(teacher(probe, UNIT)[:, ANSWER_SCORE] for teacher in teachers)
    assert np.corrcoef(student(probe, UNIT)[:, ANSWER_SCORE], together)[0, 1] > 0.95
