"""Ensembles with no second-level model: averaging, voting, bagging and boosting."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from scipy.special import expit, logit

from whoknows.responders.base import Settings
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import Log, Pairs
from whoknows.responders.data.preferences import log_odds
from whoknows.responders.ensembles.base import Ensemble, Member, Members, predictions_of


class AverageSettings(Settings):
    members: Members = ("svd++", "logistic", "tag-rate")
    weights: tuple[PositiveFloat, ...] | None = None

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.members):
            raise ValueError("give one weight for each member")
        return self


class Average(Ensemble):
    """The weighted mean of the members' probabilities."""

    settings_type = AverageSettings
    settings: AverageSettings

    def _fit(self, log: Log) -> None:
        self.members = self._fit_all([(self._member(spec), None) for spec in self.settings.members])

    def _predict(self, pairs: Pairs) -> Array:
        return np.average(predictions_of(self.members, pairs), 1, self.settings.weights)


class VoteSettings(AverageSettings):
    #: A member votes yes above this probability. By default it is the share that is answered.
    threshold: Annotated[float, Field(gt=0, lt=1)] | None = None


class Vote(Average):
    """The weighted share of members that vote yes. Their mean probability breaks ties."""

    settings_type = VoteSettings
    settings: VoteSettings

    def _predict(self, pairs: Pairs) -> Array:
        chances, weights = predictions_of(self.members, pairs), self.settings.weights
        votes = np.average(chances > (self.settings.threshold or self.log.rate), 1, weights)
        return 0.99 * votes + 0.01 * np.average(chances, 1, weights)


class ResamplingSettings(Settings):
    member: Member = "svd++"
    rounds: PositiveInt = 8


class Bagging(Ensemble):
    """The mean of one model fitted to several bootstrap samples of the rows."""

    settings_type = ResamplingSettings
    settings: ResamplingSettings

    def _fit(self, log: Log) -> None:
        rng = np.random.default_rng(self.seed)
        self.members = self._fit_all(
            [
                (self._member(self.settings.member, turn), np.sort(rng.choice(len(log), len(log))))
                for turn in range(self.settings.rounds)
            ]
        )

    def _predict(self, pairs: Pairs) -> Array:
        return predictions_of(self.members, pairs).mean(axis=1)


class Boosting(Ensemble):
    """AdaBoost by resampling: each round draws more of the rows that the last one got wrong.

    It stops early at a member that is no better than chance on its weighted rows.
    """

    settings_type = ResamplingSettings
    settings: ResamplingSettings

    def _fit(self, log: Log) -> None:
        rng = np.random.default_rng(self.seed)
        sample_weight, member_weights = np.full(len(log), 1 / len(log)), []
        for turn in range(self.settings.rounds):
            rows = np.sort(rng.choice(len(log), len(log), p=sample_weight))
            member = self._member(self.settings.member, turn).fit_log(log.select(rows))
            misses = np.abs(member.predict_pairs(log.pairs) - log.label)
            misses = misses.round() if log.binary else misses
            member_weight = float(-log_odds(sample_weight @ misses))
            if member_weight <= 0 and self.members:
                break
            self.members.append(member)
            member_weights.append(max(member_weight, 1e-6))
            sample_weight = sample_weight * np.exp(member_weight * misses)
            sample_weight /= sample_weight.sum()
        # "says" is their name in saved models.
        self.arrays["says"] = np.array(member_weights)

    def _predict(self, pairs: Pairs) -> Array:
        # Each member saw its own share of positives, which is taken out of its odds.
        seen = logit([member.log.rate for member in self.members])
        odds = log_odds(predictions_of(self.members, pairs)) - seen + logit(self.log.rate)
        return expit(np.average(odds, 1, self.arrays["says"]))
