"""Measures that compare each prediction with its own label, whatever list it is in."""

import numpy as np
from numpy.typing import ArrayLike

_SMALLEST_PROBABILITY = 1e-7


def auc(labels: ArrayLike, scores: ArrayLike) -> float | None:
    """Return the chance that a positive outscores a negative, or None without both kinds.

    A tie counts as half, so a constant prediction scores 0.5.
    """
    positive = np.asarray(labels) > 0
    positives, negatives = int(positive.sum()), int((~positive).sum())
    if not positives or not negatives:
        return None
    _, level = np.unique(np.asarray(scores), return_inverse=True)
    tied = np.bincount(level, ~positive)
    beaten = np.cumsum(tied) - tied / 2
    return float(beaten[level[positive]].sum() / (positives * negatives))


def log_loss(labels: ArrayLike, probabilities: ArrayLike) -> float:
    """Return the mean negative log-likelihood. A certain, wrong prediction costs about 16."""
    truth = np.asarray(labels, dtype=np.float64)
    chance = np.asarray(probabilities, dtype=np.float64).clip(
        _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY
    )
    return float(-np.mean(truth * np.log(chance) + (1 - truth) * np.log1p(-chance)))


def rmse(labels: ArrayLike, predictions: ArrayLike) -> float:
    """Return the root of the mean squared error."""
    errors = np.asarray(labels, dtype=np.float64) - np.asarray(predictions, dtype=np.float64)
    return float(np.sqrt(np.mean(errors**2)))
