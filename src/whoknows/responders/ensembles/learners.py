"""The second-level models of a stack."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import RidgeCV

from whoknows.responders.data.entities import Array
from whoknows.responders.data.preferences import (
    calibrated,
    fit_calibration,
    log_odds,
    logistic_loss,
)
from whoknows.responders.features.inputs import fit_scaling, scaled
from whoknows.responders.models.trees import TreeOptions, grow, tree_scores

LearnerName = Literal["ridge", "logistic", "trees"]

_COLUMN_PENALTY = 10.0


@dataclass(frozen=True)
class MetaFeatures:
    """What a second-level model sees of some rows: the members' probabilities, and columns."""

    chances: Array
    columns: Array


@dataclass(frozen=True)
class Learner(ABC):
    """A model that keeps what it learns in its stack's arrays."""

    arrays: dict[str, Array]
    options: TreeOptions
    seed: int

    @abstractmethod
    def fit(self, features: MetaFeatures, labels: Array) -> None:
        """Learn from out-of-fold meta-features."""

    @abstractmethod
    def predict(self, features: MetaFeatures) -> Array:
        """Return probabilities."""


class RidgeLearner(Learner):
    """Team 1's blend: ridge regression on whitened predictions, with a cross-validated penalty.

    A rising curve then turns the sum into a probability, since clipping it would make ties.
    """

    def fit(self, features: MetaFeatures, labels: Array) -> None:
        chances = features.chances
        self.arrays["ridge_whitening"] = np.array([chances.mean(0), chances.std(0) + 1e-9])
        self.arrays["ridge_scaling"] = fit_scaling(features.columns)
        inputs = self._inputs(features)
        weights = np.ones(inputs.shape[1])
        if len(labels) > 1:
            weights = RidgeCV(np.logspace(0, 5, 11)).fit(inputs, labels).coef_
        self.arrays["ridge_weights"] = weights
        self.arrays["ridge_calibration"] = fit_calibration(inputs @ weights, labels)

    def predict(self, features: MetaFeatures) -> Array:
        scores = self._inputs(features) @ self.arrays["ridge_weights"]
        return calibrated(scores, self.arrays["ridge_calibration"])

    def _inputs(self, features: MetaFeatures) -> Array:
        centre, spread = self.arrays["ridge_whitening"]
        columns = scaled(features.columns, self.arrays["ridge_scaling"])
        return np.hstack([(features.chances - centre) / spread, columns])


class LogisticLearner(Learner):
    """Logistic regression that starts from, and is penalised towards, the members' mean odds."""

    def fit(self, features: MetaFeatures, labels: Array) -> None:
        self.arrays["logistic_scaling"] = fit_scaling(features.columns)
        inputs, start = self._inputs(features), _mean_odds(features)

        def objective(weights: Array) -> tuple[float, Array]:
            value, gradients = logistic_loss(start + inputs @ weights.astype(np.float32), labels)
            gradient = gradients.astype(np.float32) @ inputs + _COLUMN_PENALTY * weights
            return value + _COLUMN_PENALTY * float(weights @ weights) / 2, gradient

        zeros, options = np.zeros(inputs.shape[1]), {"maxiter": 150}
        best = minimize(objective, zeros, jac=True, method="L-BFGS-B", options=options)
        self.arrays["logistic_weights"] = best.x

    def predict(self, features: MetaFeatures) -> Array:
        return expit(
            _mean_odds(features) + self._inputs(features) @ self.arrays["logistic_weights"]
        )

    def _inputs(self, features: MetaFeatures) -> Array:
        columns = scaled(features.columns, self.arrays["logistic_scaling"])
        ones = np.ones((len(columns), 1))
        return np.hstack([ones, log_odds(features.chances), columns], dtype=np.float32)


class TreesLearner(Learner):
    """Boosted trees that correct the members' mean odds."""

    def fit(self, features: MetaFeatures, labels: Array) -> None:
        inputs, start = self._inputs(features), _mean_odds(features)
        self.arrays["trees"] = grow(inputs, labels, start, self.options, self.seed)

    def predict(self, features: MetaFeatures) -> Array:
        return expit(
            tree_scores(self.arrays["trees"], self._inputs(features), _mean_odds(features))
        )

    def _inputs(self, features: MetaFeatures) -> Array:
        return np.hstack([features.chances, features.columns], dtype=np.float32)


def _mean_odds(features: MetaFeatures) -> Array:
    return log_odds(features.chances.mean(axis=1))


LEARNERS: dict[LearnerName, type[Learner]] = {
    "ridge": RidgeLearner,
    "logistic": LogisticLearner,
    "trees": TreesLearner,
}
