"""The collaborative filters of Teams 2, 3 and 4 (the survey's section VIII-D)."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy import sparse
from scipy.special import logit

from whoknows.responders.base import Responder, Settings
from whoknows.responders.data.entities import Array, take
from whoknows.responders.data.log import ROLES, Log, Pairs
from whoknows.responders.features.neighbourhood import neighbour_sums, unit_rows
from whoknows.responders.features.side import Feature
from whoknows.responders.features.statistics import shrunk
from whoknows.responders.models.linear import LinearSettings, Logistic


def team_2_signals(log: Log, pairs: Pairs) -> Array:
    """Return Team 2's three signals for each pair (u, i).

    They are the share of invitations that u accepts; how many of those who answered i have
    answered something that u has; and how alike, by who was invited, i is to what u answered.
    """
    rate = shrunk(log.totals("person", log.label), log.totals("person"), log.rate, 1.0)
    answered = log.select(log.positive)
    ones = np.ones(len(answered))
    co_answers = neighbour_sums(
        "person", answered.matrix("person").sign(), answered.pairs, ones, pairs, power=0
    )
    co_invited = neighbour_sums(
        "question", unit_rows(log.graph.matrix("question")), answered.pairs, ones, pairs
    )
    return np.column_stack([take(rate, pairs.person, log.rate), co_answers.mass, co_invited.mass])


def team_3_signals(log: Log, pairs: Pairs) -> Array:
    """Return Team 3's mean similarity between experts, and between questions, for each (u, i).

    For each question j that u was invited to, take the people who did with j what u did. Those
    who answered i count for, and those who ignored it count against, weighed so that an average
    crowd cancels out. The result is the mean over j. The other signal swaps people and questions.
    """
    answered = log.positive.astype(np.float32)
    share = (answered.sum() + 0.5) / (len(log) + 1)
    votes = np.where(log.positive, 1, -share / (1 - share))
    columns = []
    for role in ROLES:
        behaviour = sparse.hstack([log.matrix(role, answered), log.matrix(role, 1 - answered)])
        behaviour = sparse.csr_array(behaviour).sign()
        behaviour.eliminate_zeros()
        sums = neighbour_sums(role, behaviour, log.pairs, votes, pairs)
        columns.append(sums.weighted[:, 0] / np.maximum(take(log.totals(role), pairs.of(role)), 1))
    return np.column_stack(columns)


class SignalSettings(LinearSettings):
    features: tuple[Feature, ...] = ()


class _Signals(Logistic):
    """A weighted sum of a few signals. The survey gives no weights, so they are learned."""

    settings_type = SignalSettings

    def _structure(self, pairs: Pairs) -> Array:
        return np.empty((len(pairs), 0), dtype=np.float32)


class Team2Neighbours(_Signals):
    """Team 2's three signals."""

    def _rates(self, log: Log, pairs: Pairs) -> Array:
        signals = team_2_signals(log, pairs)
        return np.column_stack([logit(signals[:, 0]), np.log1p(signals[:, 1:])])


class Team3Neighbours(_Signals):
    """Team 3's similarities between experts and between questions."""

    def _rates(self, log: Log, pairs: Pairs) -> Array:
        return np.arcsinh(10 * team_3_signals(log, pairs))


class PearsonSettings(Settings):
    neighbours: PositiveInt = 5000
    #: Added to the count behind a person's mean and to the total similarity. 0 is equation 29.
    smoothing: NonNegativeFloat = 1.0


class Team4Neighbours(Responder):
    """A person's mean, plus their neighbours' deviations on the question (equations 29 and 30).

    The divisor is the total of the similarities' sizes, since signed ones can cancel to zero.
    """

    settings_type = PearsonSettings
    settings: PearsonSettings

    def _fit(self, log: Log) -> None:
        pass

    def _predict(self, pairs: Pairs) -> Array:
        log, smoothing = self.log, self.settings.smoothing + 1e-9
        total, count = log.totals("person", log.label), log.totals("person")
        deviations = log.label - (total / np.maximum(count, 1))[log.pairs.person]
        profiles = log.matrix("person", deviations)
        profiles.eliminate_zeros()
        sums = neighbour_sums(
            "person",
            unit_rows(profiles),
            log.pairs,
            deviations,
            pairs,
            most=self.settings.neighbours,
        )
        mean = take(shrunk(total, count, log.rate, smoothing), pairs.person, log.rate)
        return mean + sums.weighted[:, 0] / (sums.mass + smoothing)
