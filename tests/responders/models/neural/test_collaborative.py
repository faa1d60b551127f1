"""Training runs in JAX on lists of cells, and prediction in NumPy on matrices. They must agree."""

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import softmax

from tests.responders.planted import planted
from whoknows.responders.data.log import OTHER, Log
from whoknows.responders.registry import create

NAMES = ["autorec-person", "autorec-question", "cf-nade-person", "cf-nade-question"]


def with_random_weights(name, log):
    """Weights far from zero, so that leaving any of them out of either pass would show."""
    model, rng = create(name, hidden=5), np.random.default_rng(0)
    model.restore(log, {}, [])
    shapes = model._start(len(log.entities[OTHER[model.settings.by]]), rng)
    model.arrays = {key: rng.normal(0, 0.4, np.shape(w)) for key, w in shapes.items()}
    return model


def training_cost(model, pairs, row, label):
    """The loss of one more cell with this label, when all of the log's cells are shown."""
    log, by = model.log, model.settings.by
    every, shown = log.pairs + pairs.select([row]), np.append(np.ones(len(log)), 0)
    batch = every.of(by), every.of(OTHER[by]), np.append(log.label, label), shown, 1 - shown
    return float(model._loss(model.arrays, *batch, rows=len(log.entities[by])))


@pytest.mark.parametrize("name", NAMES)
def test_the_training_loss_is_the_log_of_the_predicted_chance(name):
    whole = Log.encode(planted(rows=120, questions=12, people=14))
    model, pairs = with_random_weights(name, whole.select(slice(3, None))), whole.pairs
    chances = model.predict_pairs(pairs.select(slice(3)))
    for label, expected in ((1, chances), (0, 1 - chances)):
        costs = [training_cost(model, pairs, row, label) for row in range(3)]
        assert costs == pytest.approx(-np.log(expected), rel=1e-4)


def test_cf_nade_predicts_the_mean_rating_that_its_ordinal_costs_imply():
    whole = Log.encode(planted(rows=120, questions=12, people=14, ratings=True))
    model = with_random_weights("cf-nade-person", whole.select(slice(1, None)))
    levels = model._levels
    costs = [training_cost(model, whole.pairs, 0, level) for level in levels]
    solved = least_squares(lambda scores: ordinal_costs(softmax(scores)) - costs, np.zeros(5))
    assert len(levels) == 5
    assert solved.cost < 1e-9
    predicted = model.predict_pairs(whole.pairs.select([0]))
    assert predicted == pytest.approx(softmax(solved.x) @ levels, rel=1e-3)


def ordinal_costs(chances):
    """Level k should beat those below it, the next one down likewise, and so also upwards."""
    down, up = np.log(chances.cumsum() / chances), np.log(chances[::-1].cumsum()[::-1] / chances)
    return down.cumsum() + up[::-1].cumsum()[::-1]
