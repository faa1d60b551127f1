"""How well each person's taste in tags and words suits a question, and how well their peers' does.

A person's liking for a bucket is the root of their count over what the whole shortlist's counts
would lead one to expect, less 1. So the contrast is with their rivals, not with the site.
"""

import math

import numpy as np

from whoknows.jit.decorators import dense, inner, kernel
from whoknows.routers.live.features.vectors import add, dot, four_dots, total_of
from whoknows.routers.live.retrieval.candidates import SHORTLIST
from whoknows.routers.live.retrieval.matches import WIDE
from whoknows.routers.live.retrieval.query_vectors import ASKER, CONTRAST, NEIGHBOURS, OWN
from whoknows.routers.live.state.profiles import ONE, TAGS, WORDS, read_part
from whoknows.routers.live.state.tables import BUCKETS, YEARS

#: In answers, for tags and for words.
_PRIORS = (1.0, 3.0)
#: Who favours the question is told in four ways: by their share of the matches, and by three lifts.
SIGNALS = 4


def describe_tastes(
    profiles: np.ndarray, places: np.ndarray, probes: np.ndarray, features: np.ndarray
) -> None:
    """Fill in the features of taste, for people whose other features are there already."""
    likings = np.empty((len(places), BUCKETS), np.float32)
    signals = np.empty((len(places), SIGNALS), np.float32)
    _weigh_signals(features, signals)
    for part in (TAGS, WORDS):
        sums = np.zeros((SIGNALS + 1, BUCKETS), np.float32)
        if _describe_likings(profiles, places, probes, part, sums[SIGNALS], likings, features):
            _describe_peers(likings, signals, part, sums, features)


@dense
def _to_likings(counts: np.ndarray, pooled: np.ndarray, share: float, prior: float) -> None:
    for place in range(BUCKETS):
        lift = (counts[place] + prior) / (share * pooled[place] + prior)
        counts[place] = np.sqrt(lift) - np.float32(1)


@inner
def _positive(value: float) -> float:
    """A number whose logarithm follows `value` near 0, and grows slowly beyond."""
    larger = abs(value) + math.sqrt(value * value + 1)
    return max(larger * (value > 0), 1 / larger)


@kernel
def _describe_likings(
    profiles: np.ndarray,
    places: np.ndarray,
    probes: np.ndarray,
    part: int,
    pooled: np.ndarray,
    likings: np.ndarray,
    features: np.ndarray,
) -> bool:
    """Hold each probe against people's likings. False if the question has no terms of this part."""
    start = part * BUCKETS
    weights = (
        total_of(probes[OWN][start:]),
        total_of(probes[NEIGHBOURS][start:]),
        total_of(probes[ASKER][start:]),
        np.float32(0),
    )
    if not weights[OWN]:
        return False
    for person in range(len(places)):
        read_part(profiles, places, person, part, likings[person])
        add(pooled, np.float32(person < SHORTLIST), likings[person])
    total, prior = total_of(pooled) + np.float32(1), np.float32(ONE * _PRIORS[part])
    for person, row in enumerate(features):
        own = likings[person]
        _to_likings(own, pooled, profiles[places[person]]["sizes"][part] / total, prior)
        level = dot(own, pooled) / total
        row["common_taste"][part] = _positive(8.0 * level)
        row["marked_taste"][part] = math.sqrt(dot(own, own) + 1)
        for probe, held in enumerate(four_dots(own, probes, start)):
            liking = (held - level * weights[probe]) * (1 if probe == CONTRAST else 3)
            spread = math.sqrt(weights[probe] + 1) if probe == OWN else (weights[probe] + 1) / 2
            row["taste"][2 * probe + part] = _positive(liking / spread)
    return True


@kernel
def _weigh_signals(features: np.ndarray, signals: np.ndarray) -> None:
    """How far each person of the shortlist favours the question, above its average."""
    for which in range(SIGNALS):
        mean, trusted = 0.0, 1e-9
        for again in range(2):
            for person, row in enumerate(features):
                trust, signal = row["recalled"], row["near_share"][WIDE] / row["recalled"]
                if which:
                    trust = row["answers"][YEARS] / (row["answers"][YEARS] + 10)
                    signal = math.sqrt(row["near_lift"][which])
                trust *= person < SHORTLIST
                if again:
                    signals[person, which] = trust * (signal - mean / trusted)
                else:
                    mean, trusted = mean + trust * signal, trusted + trust


@kernel
def _describe_peers(
    likings: np.ndarray, signals: np.ndarray, part: int, sums: np.ndarray, features: np.ndarray
) -> None:
    """Whether people of like taste favour the question: collaborative filtering on the spot."""
    for person, row in enumerate(features):
        for which in range(SIGNALS):
            add(sums[which], signals[person, which] / row["marked_taste"][part], likings[person])
    reach = sums[SIGNALS]
    for which in range(SIGNALS):
        reach[which] = math.sqrt(dot(sums[which], sums[which]) + (0.3 if which else 1e-3))
    for person, row in enumerate(features):
        length = row["marked_taste"][part]
        for which, held in enumerate(four_dots(likings[person], sums, np.int64(0))):
            # By the lifts, a person is no peer of their own.
            themselves = signals[person, which] * (1 - 1 / (length * length)) * (which > 0)
            agreement = (held / length - themselves) / reach[which]
            row["peers"][2 * which + part] = _positive(4.0 * agreement)
