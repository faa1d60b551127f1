"""How well each person's taste in tags, words and hours suits a question.

A person's liking for a bucket is the root of their count over what the whole shortlist's counts
would lead one to expect, less 1. So the contrast is with their rivals, not with the site.
"""

import math

import numpy as np

from whoknows.data.times import HOUR
from whoknows.routers.live.compiling import dense, inner, kernel
from whoknows.routers.live.evidence import Evidence
from whoknows.routers.live.matches import WIDE
from whoknows.routers.live.probes import CONTRAST, OWN
from whoknows.routers.live.profiles import HOURS, MONTHS, ONE, WEEK_HOURS, fetch_part
from whoknows.routers.live.tables import BUCKETS, YEARS

#: In answers: for tags and for words, and for each window of hours.
_PRIORS, _HOUR_PRIORS = (1.0, 3.0), (2.0, 8.0, 2.0, 2.0)
#: Who favours the question is told in four ways: by their share of the matches, and by three lifts.
SIGNALS = 4
_AHEAD = 4


def _hour_windows() -> np.ndarray:
    """For each hour of the week, weights on those near it, on its day, and at its time of day."""
    now, hours = np.arange(WEEK_HOURS)[:, None], np.arange(BUCKETS)
    ahead = (hours - now + WEEK_HOURS // 2) % WEEK_HOURS - WEEK_HOURS // 2
    by_clock = (ahead + 12) % 24 - 12
    weekend = (hours // 24 + 3) % 7 >= 5  # 1970 began on a Thursday
    like = weekend == weekend[now]
    bells = [np.exp(-(gap**2) / width) for gap, width in ((ahead, 8), (ahead, 128), (by_clock, 2))]
    windows = np.stack([*bells, like * bells[2] ** 0.5], 1)
    return np.where(windows < 1e-6, 0, windows).astype(np.float32)  # subnormal numbers are slow


_HOUR_WINDOWS = _hour_windows()


def describe_tastes(
    profiles: np.ndarray,
    places: np.ndarray,
    evidence: Evidence,
    probes: np.ndarray,
    now: int,
    features: np.ndarray,
) -> None:
    """Fill in the features of taste, for people whose other features are there already."""
    windows, count = _HOUR_WINDOWS[now // HOUR % WEEK_HOURS], len(places)
    rows = np.empty((count + SIGNALS + 1, BUCKETS), np.float32)
    _describe_times(profiles, places, evidence.found, evidence.density, windows, rows[0], features)
    for part in range(2):
        _describe_part(
            profiles, places, probes, part, rows, np.empty((count, SIGNALS), np.float32), features
        )


@dense
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    total = np.float32(0)
    for place in range(BUCKETS):
        total += one[place] * other[place]
    return total  # type: ignore[return-value]


@dense
def _dots(one: np.ndarray, others: np.ndarray, start: int) -> tuple[float, float, float, float]:
    """The dot product with each of four rows, from column `start` on, in one pass."""
    first, second, third, fourth = (
        others[0][start:],
        others[1][start:],
        others[2][start:],
        others[3][start:],
    )
    a = b = c = d = np.float32(0)
    for place in range(BUCKETS):
        a, b = a + one[place] * first[place], b + one[place] * second[place]
        c, d = c + one[place] * third[place], d + one[place] * fourth[place]
    return a, b, c, d  # type: ignore[return-value]


@dense
def _sum(values: np.ndarray) -> float:
    total = np.float32(0)
    for place in range(BUCKETS):
        total += values[place]
    return total  # type: ignore[return-value]


@dense
def _add(total: np.ndarray, weight: float, part: np.ndarray) -> None:
    for place in range(BUCKETS):
        total[place] += weight * part[place]


@dense
def _unpack(profile: np.void, part: int, row: np.ndarray) -> None:
    counts = profile["counts"][part * BUCKETS :]
    for place in range(BUCKETS):
        row[place] = np.float32(np.int32(counts[place]))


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
def _describe_times(
    profiles: np.ndarray,
    places: np.ndarray,
    found: np.ndarray,
    density: np.ndarray,
    windows: np.ndarray,
    counts: np.ndarray,
    features: np.ndarray,
) -> None:
    """Their matches against what their months would bring, and their liking for this hour."""
    total = 1e-9
    for person, row in enumerate(features):
        ahead = places[min(person + _AHEAD, len(places) - 1)]
        fetch_part(profiles, ahead, np.int64(MONTHS))
        fetch_part(profiles, ahead, np.int64(HOURS))
        _unpack(profiles[places[person]], np.int64(MONTHS), counts)
        for way, expected in enumerate(_dots(counts, density, np.int64(0))):
            row["near_lift"][way] = (found[person]["near"][way] + 1) / (expected + 1)
        _unpack(profiles[places[person]], np.int64(HOURS), counts)
        for window, within in enumerate(_dots(counts, windows, np.int64(0))):
            row["hour_taste"][window] = within / ONE
        row["recalled"] = profiles[places[person]]["sizes"][HOURS] / ONE
        total += row["recalled"]
    for window, prior in enumerate(_HOUR_PRIORS):
        usual = 0.0
        for row in features:
            usual += row["hour_taste"][window] / total
        for row in features:
            within = row["hour_taste"][window]
            row["hour_taste"][window] = (within + prior) / (row["recalled"] * usual + prior)


@inner
def _weigh_signals(features: np.ndarray, signals: np.ndarray) -> None:
    """How far each person favours the question, above the average. Each column sums to 0."""
    for which in range(SIGNALS):
        mean, trusted = 0.0, 1e-9
        for again in range(2):
            for person, row in enumerate(features):
                trust, signal = row["recalled"], row["near_share"][WIDE] / row["recalled"]
                if which:
                    trust = row["answers"][YEARS] / (row["answers"][YEARS] + 10)
                    signal = math.sqrt(row["near_lift"][which])
                if again:
                    signals[person, which] = trust * (signal - mean / trusted)
                else:
                    mean, trusted = mean + trust * signal, trusted + trust


@kernel
def _describe_part(
    profiles: np.ndarray,
    places: np.ndarray,
    probes: np.ndarray,
    part: int,
    rows: np.ndarray,
    signals: np.ndarray,
    features: np.ndarray,
) -> None:
    """Hold each probe against people's likings for tags or for words. Then ask whether people of
    like taste favour the question, which is collaborative filtering done on the spot.
    """
    count, start = len(features), part * BUCKETS
    weights = (
        _sum(probes[0][start:]),
        _sum(probes[1][start:]),
        _sum(probes[2][start:]),
        np.float32(0),
    )
    # Where the question has no tags or no words, the community may have none either.
    if not weights[OWN]:
        return
    pooled, centres = rows[count], rows[count + 1 :]
    for place in range(BUCKETS):
        for row in range(count, len(rows)):
            rows[row, place] = 0
    for person in range(count):
        fetch_part(profiles, places[min(person + _AHEAD, count - 1)], part)
        _unpack(profiles[places[person]], part, rows[person])
        _add(pooled, np.float32(1), rows[person])
    total, prior = _sum(pooled) + np.float32(1), np.float32(ONE * _PRIORS[part])
    _weigh_signals(features, signals)
    for person, row in enumerate(features):
        own = rows[person]
        _to_likings(own, pooled, profiles[places[person]]["sizes"][part] / total, prior)
        level, length = _dot(own, pooled) / total, math.sqrt(_dot(own, own) + 1)
        row["common_taste"][part], row["marked_taste"][part] = _positive(8.0 * level), length
        for probe, held in enumerate(_dots(own, probes, start)):
            liking = held - level * weights[probe]
            spread = math.sqrt(weights[probe] + 1) if probe == OWN else (weights[probe] + 1) / 2
            row["taste"][2 * probe + part] = _positive(
                (1 if probe == CONTRAST else 3) * liking / spread
            )
        for which in range(SIGNALS):
            _add(centres[which], np.float32(signals[person, which] / length), own)
    for which in range(SIGNALS):
        pooled[which] = math.sqrt(_dot(centres[which], centres[which]) + (0.3 if which else 1e-3))
    for person, row in enumerate(features):
        length = row["marked_taste"][part]
        for which, held in enumerate(_dots(rows[person], centres, np.int64(0))):
            # A person is no peer of their own.
            themselves = signals[person, which] * (1 - 1 / (length * length)) * (which > 0)
            agreement = held / length - themselves
            row["peers"][2 * which + part] = _positive(4.0 * agreement / pooled[which])
