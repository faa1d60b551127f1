"""The survey's factorisation models, each a choice of features for the one engine.

With b = mu + b_u + b_i, Y = |N(u)|^-1/2 sum(y_j) and X = |R(i)|^-1/2 sum(x_j):

    bias     b                            equation 3
    mf       p_u . q_i                    equation 5
    svd      b + p_u . q_i                equation 7
    svd++    b + (p_u + Y) . q_i          equation 9
    svd#     b + (p_u + Y) . (q_i + X)    equation 11
    asvd     b + Y . q_i                  section III-E
    asvd-bi  b + (p_u + Y) . X            equation 12
    fm       every two features interact  equation 15
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy import sparse

from whoknows.data.invitations import Role
from whoknows.progress import progress
from whoknows.responders.base import Responder, Settings
from whoknows.responders.data.entities import Array, Entities, take
from whoknows.responders.data.log import ROLES, Log, Pairs
from whoknows.responders.engine.design import Block, Design, FeatureGroup
from whoknows.responders.engine.machine import Machine
from whoknows.responders.engine.options import Options, Task
from whoknows.responders.features.side import (
    IMPLICIT,
    Feature,
    Weighting,
    feature_matrix,
    role_of,
    weigh,
)

#: A training row's answered sets are made from the other folds, so they never hold its label.
_SET_FOLDS = 5
#: Pairs invited this often or more are treated alike.
_MOST_COPIES = 3
#: A smaller implicit set holds no more than the pair that is asked about.
_SMALLEST_SET = 2


class FactorisationSettings(Settings, Options):
    features: tuple[Feature, ...] = ("person", "question")
    #: Features that have a linear weight and no factors.
    bias_only: tuple[Feature, ...] = ()
    #: Whether an implicit set holds the invited, the answered, or one set of each.
    sets: Literal["invited", "answered", "both"] = "invited"
    weighting: Weighting = "sqrt"
    #: Whether b_u and b_i are centred on a sum over the implicit set, as the factors are.
    set_biases: bool = True
    #: Whether two features of a person, or two of a question, interact.
    within: bool = False
    #: Whether the number of invitations that the pair got is a feature.
    repeats: bool = False


class Factorisation(Responder):
    """A factorisation machine with one block for the questions and one for the people."""

    settings_type = FactorisationSettings
    settings: FactorisationSettings

    def trace(self, log: Log, pairs: Pairs) -> Iterator[tuple[Array, Array]]:
        """Train a copy, yielding its predictions for the log's rows and for `pairs` as it goes."""
        copy = Factorisation(self.name, self.settings.model_copy(update={"samples": 1}), self.seed)
        copy.restore(log, {}, [])
        for predictions in copy._train(log.pairs + pairs):
            yield predictions[: len(log)], predictions[len(log) :]

    def _fit(self, log: Log) -> None:
        with progress(f"Training {self.name}", self.settings.iterations) as advance:
            for predictions in self._train(log.graph.pairs.select(log.open_edges)):
                self.arrays["watched"] = predictions
                advance(1)

    def _predict(self, pairs: Pairs) -> Array:
        predictions, new = self.log.recall(self.arrays["watched"], pairs)
        if new.any():
            design = self.design(pairs.entities)
            predictions[new] = self._machine().predict(design, self._members(design, pairs)[new])
        if not self.settings.biases:
            # Factors that no row has moved are zero, and with no biases so is the score.
            for role in ROLES:
                predictions[self.log.unlabelled(role, pairs)] = self.log.rate
        return predictions

    def _strangers(self, role: Role, pairs: Pairs) -> Array:
        strange = super()._strangers(role, pairs)
        if strange.any() and IMPLICIT[role] in self.settings.features:
            # Unlabelled invitations describe an entity too, if training met sets of that size.
            sizes = self.log.graph.matrix(role).sum(axis=1)
            least = max(sizes[self.log.pairs.of(role)].min(), _SMALLEST_SET)
            strange &= take(sizes, pairs.of(role)) < least
        return strange

    def _average_over(self, role: Role, pairs: Pairs) -> Array:
        # Without biases no mean of predictions is near the mean label, which `_predict` gives.
        return super()._average_over(role, pairs) if self.settings.biases else self._predict(pairs)

    def _machine(self) -> Machine:
        usual: Task = "classification" if self.log.binary else "regression"
        return Machine(self.settings, self.settings.task or usual, self.arrays)

    def _train(self, pairs: Pairs) -> Iterator[Array]:
        log, (design, members) = self.log, self.training_rows(pairs.entities)
        watched = self._members(design, pairs)
        return self._machine().train(design, members, log.label, log.lists, watched, self.seed)

    def training_rows(self, entities: dict[Role, Entities]) -> tuple[Design, Array]:
        """Return the design to train on, and the log's rows in it."""
        log, hidden = self.log, []
        fold = np.full(len(log), -1)
        if self.settings.sets != "invited":
            fold = log.folds(_SET_FOLDS, self.seed, by_pair=True)
            hidden = [fold == part for part in range(_SET_FOLDS)]
        design = self.design(entities, hidden)
        members = self._members(design, log.pairs)
        for place, role in enumerate(ROLES):
            members[:, place] += (1 + fold) * len(entities[role])
        return design, members

    def _members(self, design: Design, pairs: Pairs) -> Array:
        copies = [np.minimum(pairs.copies, _MOST_COPIES) - 1] if self.settings.repeats else []
        return design.members(pairs.question, pairs.person, *copies)

    def design(self, entities: dict[Role, Entities], hidden: list[Array] | None = None) -> Design:
        """Return the blocks. Each mask in `hidden` adds a copy of the entities without its rows."""
        shown = [self.log.positive, *(self.log.positive & ~rows for rows in hidden or [])]
        blocks = [
            Block(self._groups(role, entities[role], shown), self.settings.within) for role in ROLES
        ]
        if self.settings.repeats:
            repeated = sparse.eye_array(_MOST_COPIES, _MOST_COPIES - 1, k=-1, format="csr")
            blocks.append(Block([FeatureGroup("repeats", repeated)]))
        return Design(blocks)

    def _groups(self, role: Role, entities: Entities, shown: list[Array]) -> list[FeatureGroup]:
        settings, log = self.settings, self.log
        groups, means = [], [np.ones(len(entities))]

        def add(name: str, feature: Feature, versions: list[sparse.csr_array]) -> None:
            if versions[0].shape[1]:
                linear = settings.set_biases or feature != IMPLICIT[role]
                matrix = sparse.vstack(versions, format="csr")
                groups.append(FeatureGroup(name, matrix, linear, feature not in settings.bias_only))

        for feature in dict.fromkeys(f for f in settings.features if role_of(f) == role):
            implicit = feature == IMPLICIT[role]
            if not implicit or settings.sets != "answered":
                matrix = feature_matrix(feature, log, entities, settings.weighting)
                add(feature, feature, [matrix] * len(shown))
                if implicit:
                    sums = matrix.sum(axis=1)
                    means.append(sums / sums[: len(log.entities[role])].mean() - 1)
            if implicit and settings.sets != "invited":
                answered = [
                    weigh(log.select(rows).matrix(role), settings.weighting) for rows in shown
                ]
                for sets in answered:
                    sets.resize(len(entities), sets.shape[1])
                add(f"{feature}_answered", feature, answered)
        # MCMC learns the priors' means. As features of their own they mix far faster than as
        # hyperparameters. They also stand in for a side that has no other feature.
        if settings.solver == "mcmc" or not groups:
            matrix = sparse.csr_array(np.tile(np.column_stack(means), (len(shown), 1)))
            groups.append(FeatureGroup(f"{role}_means", matrix))
        return groups
