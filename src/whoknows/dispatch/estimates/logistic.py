"""Logistic regression with a Gaussian prior whose mean is not zero."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

LEAST_PROBABILITY = 1e-5
_MOST_STEPS = 50
_TOLERANCE = 1e-6


def sigmoid(margins: Floats) -> Floats:
    """1 / (1 + exp(-margin)), without overflow."""
    return np.exp(-np.logaddexp(0, -margins))


def logit(probability: Any) -> Any:
    """The log odds of a number or an array, kept finite."""
    clipped = np.clip(probability, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return np.log(clipped / (1 - clipped))


def log_losses(margins: Floats, labels: Floats) -> Floats:
    """Each row's negative log-likelihood."""
    return np.logaddexp(0, margins) - labels * margins


def fit_logistic(
    inputs: Floats,
    labels: Floats,
    prior: Floats,
    precision: Floats,
    *,
    sample_weight: Floats | float = 1.0,
    offset: Floats | float = 0.0,
) -> Floats:
    """The coefficients w that minimise, by Newton's method with step halving,

    sum(sample_weight * log_loss(offset + inputs w)) + (w - prior)' precision (w - prior) / 2.
    """

    def objective(w: Floats) -> float:
        losses = sample_weight * log_losses(offset + inputs @ w, labels)
        return float(losses.sum() + (w - prior) @ precision @ (w - prior) / 2)

    w, least = prior, objective(prior)
    for _ in range(_MOST_STEPS):
        chances = sigmoid(offset + inputs @ w)
        gradient = inputs.T @ (sample_weight * (chances - labels)) + precision @ (w - prior)
        hessian = (inputs.T * (sample_weight * chances * (1 - chances))) @ inputs + precision
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < _TOLERANCE:
            break
        while (value := objective(w - step)) > least:
            step /= 2
        w, least = w - step, value
    return w
