"""The pairwise constraints that ranking models learn from, and their scores as probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from whoknows.responders.data.entities import Array

#: A row is compared with at most this many worse rows, so that long lists cost linear time.
MOST_RIVALS = 32


def preferences(
    lists: Array, labels: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return rows that should rank higher, rows of the same list that should rank lower, weights.

    A comparison weighs 1 / (the list's length), as in the survey's equation 28. Where a row's
    rivals are sampled, each one weighs more in proportion.
    """
    order = np.lexsort((rng.random(len(labels)), labels, lists))
    places = np.arange(len(order))
    new_list = np.append(True, np.diff(lists[order]) != 0)
    new_level = new_list | np.append(True, np.diff(labels[order]) != 0)
    list_start = np.maximum.accumulate(places * new_list)
    rivals = np.maximum.accumulate(places * new_level) - list_start
    drawn = np.minimum(rivals, MOST_RIVALS)
    better = np.repeat(places, drawn)
    turn = np.arange(len(better)) - (np.cumsum(drawn) - drawn)[better]
    stride = rivals[better] / drawn[better]
    shift = rng.integers(0, np.maximum(rivals, 1))[better]
    worse = list_start[better] + ((turn * stride).astype(np.int64) + shift) % rivals[better]
    lengths = np.bincount(list_start)[list_start[better]]
    return order[better], order[worse], stride / lengths


def fit_calibration(scores: Array, labels: Array) -> Array:
    """Return the slope and intercept of a rising logistic curve from scores to labels."""
    centre, spread = float(scores.mean()), float(scores.std()) or 1.0
    inputs = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])

    def loss(line: Array) -> tuple[float, Array]:
        value, slope = logistic_loss(inputs @ line, labels)
        return value + line @ line / 2, inputs.T @ slope + line

    bounds = [(1e-3, None), (None, None)]
    slope, intercept = minimize(loss, np.array([1.0, 0.0]), jac=True, bounds=bounds).x
    return np.array([slope / spread, intercept - slope * centre / spread])


def calibrated(scores: Array, line: Array) -> Array:
    """Turn scores into probabilities, keeping their order."""
    return expit(line[0] * scores.astype(np.float64) + line[1])


def log_odds(chances: Array) -> Array:
    """Return finite log odds, even for a probability of 0 or 1."""
    return logit(np.clip(chances, 1e-6, 1 - 1e-6))


def logistic_loss(scores: Array, labels: Array) -> tuple[float, Array]:
    """Return the total negative log-likelihood of the labels, and its slope in each score."""
    return float(np.sum((1 - labels) * scores - log_expit(scores))), expit(scores) - labels
