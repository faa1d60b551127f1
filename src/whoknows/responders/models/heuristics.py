"""Responders with nothing to train."""

import numpy as np
from pydantic import PositiveFloat

from whoknows.responders.base import Responder, Settings
from whoknows.responders.data.entities import Array, take
from whoknows.responders.data.log import Log, Pairs
from whoknows.responders.features.statistics import by_tag, shrunk


class Random(Responder):
    """The floor: a number that depends only on the seed and the pair's ids."""

    def _fit(self, log: Log) -> None:
        pass

    def _predict_or_average(self, pairs: Pairs) -> Array:
        return self._predict(pairs)

    def _predict(self, pairs: Pairs) -> Array:
        question = pairs.entities["question"].ids.gather(pairs.question)
        person = pairs.entities["person"].ids.gather(pairs.person)
        return (question + "\t" + person).hash(self.seed).to_numpy() / np.iinfo(np.uint64).max


class TagRateSettings(Settings):
    #: How many invitations' worth of weight the person's overall rate has.
    smoothing: PositiveFloat = 1.0


class TagRate(Responder):
    """The share of invitations with the question's tags that the person has answered.

    It is shrunk towards the person's overall rate, and that towards everyone's.
    """

    settings_type = TagRateSettings
    settings: TagRateSettings

    def _fit(self, log: Log) -> None:
        pass

    def _predict(self, pairs: Pairs) -> Array:
        log, weight = self.log, self.settings.smoothing
        overall = shrunk(log.totals("person", log.label), log.totals("person"), log.rate, weight)
        prior = take(overall, pairs.person, log.rate)
        return shrunk(by_tag(log, pairs, log.label), by_tag(log, pairs), prior, weight)
