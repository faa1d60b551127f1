"""Stacking (the survey's section VII-B), of which Team 1's ridge blend is a case."""

from typing import Annotated

import numpy as np
from pydantic import Field

from whoknows.errors import WhoknowsError
from whoknows.responders.base import Responder, Settings
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import Log, Pairs
from whoknows.responders.ensembles.base import Ensemble, Job, Members, predictions_of
from whoknows.responders.ensembles.learners import LEARNERS, LearnerName, MetaFeatures
from whoknows.responders.features.inputs import Input, describe, describe_rows
from whoknows.responders.models.trees import TreeOptions


class StackSettings(Settings):
    members: Members = ("svd++", "logistic", "tag-rate")
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    #: The second-level models. With several, their probabilities are averaged.
    learners: Annotated[tuple[LearnerName, ...], Field(min_length=1)] = ("logistic",)
    #: What the second level sees beside the members' predictions.
    inputs: tuple[Input, ...] = ()
    #: Train the second level on one fold only, as on a validation set.
    holdout: bool = False
    #: Predict with members fitted again to all the rows, and not with the mean of the folds'.
    refit: bool = False
    #: With `refit`, how many such fits are averaged, each from another seed.
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    trees: TreeOptions = TreeOptions()


class Stack(Ensemble):
    """A second-level model over predictions for rows that the members did not train on."""

    settings_type = StackSettings
    settings: StackSettings

    def _fit(self, log: Log) -> None:
        settings = self.settings
        fold = log.folds(settings.folds, self.seed)
        if fold.max() + 1 < settings.folds:
            raise WhoknowsError(
                f"{self.name} needs at least {settings.folds} labelled invitations."
            )
        parts = range(1 if settings.holdout else settings.folds)
        jobs: list[Job] = [
            (self._member(spec, 1 + part), fold != part)
            for part in parts
            for spec in settings.members
        ]
        refits: list[Job] = [
            (self._member(spec, turn * (1 + settings.folds)), None)
            for turn in range(settings.seeds)
            for spec in settings.members
        ]
        fitted = self._fit_all(jobs + refits if settings.refit else jobs)
        fold_models = self._by_fit(fitted)

        chances = np.zeros((len(log), len(settings.members)))
        usable = np.zeros(len(log), dtype=bool)
        for part, models in zip(parts, fold_models, strict=False):
            pairs = log.pairs.select(fold == part)
            chances[fold == part] = predictions_of(models, pairs)
            # Rows that the rule will settle would only blur what is learned about the others.
            settled = settings.answers_once & models[0].log.answered(pairs)
            usable[fold == part] = ~settled | settled.all()
        columns = describe_rows(settings.inputs, log, fold)
        features = MetaFeatures(chances[usable], columns[usable])
        for name in settings.learners:
            learner = LEARNERS[name](self.arrays, settings.trees, self.seed)
            learner.fit(features, log.label[usable])
        self.members = fitted[len(jobs) :] if settings.refit else fitted
        self.borrowed_seconds += sum(
            m.all_borrowed_seconds for m in fitted if m not in self.members
        )

    def _predict(self, pairs: Pairs) -> Array:
        settings = self.settings
        chances = np.mean([predictions_of(each, pairs) for each in self._by_fit(self.members)], 0)
        features = MetaFeatures(chances, describe(settings.inputs, self.log, pairs))
        learners = [LEARNERS[n](self.arrays, settings.trees, self.seed) for n in settings.learners]
        return np.mean([learner.predict(features) for learner in learners], axis=0)

    def _by_fit(self, models: list[Responder]) -> list[list[Responder]]:
        """Group models by the fold, or the seed, that they were fitted with."""
        size = len(self.settings.members)
        return [models[start : start + size] for start in range(0, len(models), size)]
