"""Linear models on Table II's features and out-of-fold statistics."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from whoknows.responders.base import Responder, Settings
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import ROLES, Log, Pairs
from whoknows.responders.data.preferences import (
    calibrated,
    fit_calibration,
    logistic_loss,
    preferences,
)
from whoknows.responders.features.side import SIDE_FEATURES, Feature, feature_matrix, role_of
from whoknows.responders.features.statistics import out_of_fold, rates, statistic_folds, structure

Loss = Callable[[Array], tuple[float, Array]]


class LinearSettings(Settings):
    features: tuple[Feature, ...] = SIDE_FEATURES
    regularisation: PositiveFloat = 10.0
    iterations: PositiveInt = 100


class _Design:
    """The feature matrix of some pairs, with each entity's sparse features held only once."""

    def __init__(self, log: Log, pairs: Pairs, features: tuple[Feature, ...], dense: Array) -> None:
        self.pairs, self.dense = pairs, dense
        self.blocks = []
        for role in ROLES:
            entities = pairs.entities[role]
            parts = [feature_matrix(f, log, entities) for f in features if role_of(f) == role]
            empty = sparse.csr_array((len(entities), 0))
            self.blocks.append(sparse.hstack([empty, *parts], format="csr"))
        self.ends = np.cumsum([1, dense.shape[1], *(block.shape[1] for block in self.blocks)])

    def scores(self, weights: Array) -> Array:
        intercept, dense, *sides = np.split(weights, self.ends[:-1])
        scores = intercept + self.dense @ dense
        for role, block, side in zip(ROLES, self.blocks, sides, strict=True):
            scores += (block @ side)[self.pairs.of(role)]
        return scores

    def gradient(self, gradients: Array) -> Array:
        sides = [
            block.T @ np.bincount(self.pairs.of(role), gradients, minlength=block.shape[0])
            for role, block in zip(ROLES, self.blocks, strict=True)
        ]
        return np.concatenate([[gradients.sum()], gradients @ self.dense, *sides])


class Linear(Responder):
    """A weighted sum of sparse features and of the numbers that describe a pair."""

    settings_type = LinearSettings
    settings: LinearSettings
    ranking = False

    @abstractmethod
    def _loss(self, log: Log) -> Loss: ...

    def _train(self, log: Log) -> Array:
        """Minimise the loss plus an L2 penalty by L-BFGS, and return the training scores."""
        fold = statistic_folds(log, self.seed)
        dense = np.hstack([out_of_fold(self._rates, log, fold), self._structure(log.pairs)])
        self.arrays["centre"] = dense.mean(axis=0, dtype=np.float64)
        self.arrays["spread"] = np.maximum(dense.std(axis=0, dtype=np.float64), 0.05)
        self.arrays["range"] = np.array([dense.min(axis=0), dense.max(axis=0)])
        design, loss = self._design(log.pairs, dense), self._loss(log)
        penalty = np.full(design.ends[-1], self.settings.regularisation)
        penalty[0] = 0.25

        def objective(weights: Array) -> tuple[float, Array]:
            value, gradients = loss(design.scores(weights))
            return value + penalty @ weights**2 / 2, design.gradient(gradients) + penalty * weights

        options = {"maxiter": self.settings.iterations}
        best = minimize(objective, 0 * penalty, jac=True, method="L-BFGS-B", options=options)
        self.arrays["weights"] = best.x
        return design.scores(best.x)

    def _rates(self, log: Log, pairs: Pairs) -> Array:
        return rates(log, pairs, self.ranking)

    def _structure(self, pairs: Pairs) -> Array:
        return structure(self.log, pairs)

    def _scores(self, pairs: Pairs) -> Array:
        dense = np.hstack([self._rates(self.log, pairs), self._structure(pairs)])
        # A newcomer's zero counts may be like nothing in training, where the line is then no guide.
        low, high = self.arrays.get("range", (-np.inf, np.inf))
        new = self.log.unlabelled("question", pairs) | self.log.unlabelled("person", pairs)
        unheard_of = new[:, None] & ((dense < low) | (dense > high))
        dense = np.where(unheard_of, self.arrays["centre"], dense)
        return self._design(pairs, dense).scores(self.arrays["weights"])

    def _design(self, pairs: Pairs, dense: Array) -> _Design:
        standard = (dense - self.arrays["centre"]) / self.arrays["spread"]
        return _Design(self.log, pairs, self.settings.features, standard)


class Logistic(Linear):
    """Logistic regression."""

    def _loss(self, log: Log) -> Loss:
        return lambda scores: logistic_loss(scores, log.label)

    def _fit(self, log: Log) -> None:
        self._train(log)

    def _predict(self, pairs: Pairs) -> Array:
        return expit(self._scores(pairs))


class RankSvm(Linear):
    """RankSVM (the survey's section VI-B): a squared hinge on pairs of rows in the same list."""

    ranking = True

    def _loss(self, log: Log) -> Loss:
        better, worse, weight = preferences(log.lists, log.label, np.random.default_rng(self.seed))

        def hinge(scores: Array) -> tuple[float, Array]:
            short = np.maximum(1 - scores[better] + scores[worse], 0)
            pull = 2 * weight * short
            gradients = np.bincount(worse, pull, len(log)) - np.bincount(better, pull, len(log))
            return float(weight @ short**2), gradients

        return hinge

    def _fit(self, log: Log) -> None:
        self.arrays["calibration"] = fit_calibration(self._train(log), log.label)

    def _predict(self, pairs: Pairs) -> Array:
        return calibrated(self._scores(pairs), self.arrays["calibration"])
