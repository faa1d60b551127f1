"""What the engine fits: labelled rows, and the loss or the likelihood of each task."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from whoknows.responders.data.entities import Array
from whoknows.responders.data.preferences import preferences
from whoknows.responders.engine import kernels
from whoknows.responders.engine.options import Task

#: How strongly a probit latent is thrown to the far side of its mean.
_LATENT_CARRY = -0.7


@dataclass(frozen=True)
class Objective:
    """Rows of a design with their labels, and for ranking the list that each belongs to."""

    task: Task
    members: Array
    labels: Array
    lists: Array

    def select(self, rows: Array) -> "Objective":
        """Return some of the rows."""
        return replace(
            self, members=self.members[rows], labels=self.labels[rows], lists=self.lists[rows]
        )

    @property
    def curvature(self) -> float:
        """A bound on the loss's second derivative, which lets ALS treat it as a square."""
        return 1.0 if self.task == "regression" else 0.25

    @cached_property
    def _preferences(self) -> tuple[Array, Array, Array]:
        return preferences(self.lists, self.labels, np.random.default_rng(0))

    def gradients(self, scores: Array) -> Array:
        """Return the loss's derivative in each score.

        The loss is half the squared error, the logistic loss (the survey's equation 16) or the
        logistic loss of each pairwise preference (equation 28).
        """
        if self.task == "regression":
            return scores - self.labels
        if self.task == "classification":
            return expit(scores) - self.labels
        better, worse, weight = self._preferences
        pull = weight * expit(scores[worse] - scores[better])
        gradients = np.bincount(worse, pull, len(scores)) - np.bincount(better, pull, len(scores))
        return gradients.astype(np.float32)


class Latents:
    """The real-valued targets that make every task a regression for the Gibbs sampler.

    Classification is a probit: a latent is positive where the row is. Ranking is Thurstone's
    model: in each list every positive row's latent lies above every other row's.
    """

    def __init__(self, objective: Objective, rng: np.random.Generator) -> None:
        self.objective, self.rng = objective, rng
        labels = objective.labels
        middle = 0.5 if np.isin(labels, (0, 1)).all() else labels.mean()
        self.signs = np.where(labels > middle, 1, -1).astype(np.float32)
        self.values = labels if objective.task == "regression" else self.signs / 2
        #: The precision of a target about its score.
        self.precision = 1.0

    def redraw(self, scores: Array) -> None:
        """Draw the latents, or for regression the noise's precision, given the scores."""
        task, lists = self.objective.task, self.objective.lists
        if task == "regression":
            errors = np.square(self.values - scores).sum(dtype=np.float64)
            self.precision = self.rng.gamma((1 + len(scores)) / 2, 2 / (1 + errors))
        elif task == "classification":
            self._redraw(slice(None), scores, np.zeros_like(scores))
        else:
            for sign in (1, -1):
                own = self.signs == sign
                nearest = np.full(lists.max() + 1, -np.inf, dtype=np.float32)
                np.maximum.at(nearest, lists[~own], sign * self.values[~own])
                self._redraw(own, scores, sign * nearest[lists])

    def _redraw(self, rows: Array | slice, scores: Array, bounds: Array) -> None:
        values = self.values[rows]
        kernels.redraw_latents(
            scores[rows], self.signs[rows], bounds[rows], _LATENT_CARRY, values, self.rng
        )
        self.values[rows] = values
