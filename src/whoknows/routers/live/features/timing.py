"""A person's matches against what their months would bring, and their liking for this hour."""

import numpy as np

from whoknows.data.times import HOUR
from whoknows.jit.decorators import kernel
from whoknows.routers.live.features.vectors import four_dots
from whoknows.routers.live.retrieval.candidates import SHORTLIST, Evidence
from whoknows.routers.live.state.profiles import HOURS, MONTHS, ONE, WEEK_HOURS, read_part
from whoknows.routers.live.state.tables import BUCKETS

#: In answers, for each window of hours.
_PRIORS = (2.0, 8.0, 2.0, 2.0)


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


def describe_times(
    profiles: np.ndarray, places: np.ndarray, evidence: Evidence, now: int, features: np.ndarray
) -> None:
    """Fill in these features."""
    windows, counts = _HOUR_WINDOWS[now // HOUR % WEEK_HOURS], np.empty(BUCKETS, np.float32)
    _describe(profiles, places, evidence.found, evidence.density, windows, counts, features)


@kernel
def _describe(
    profiles: np.ndarray,
    places: np.ndarray,
    found: np.ndarray,
    density: np.ndarray,
    windows: np.ndarray,
    counts: np.ndarray,
    features: np.ndarray,
) -> None:
    for person, row in enumerate(features):
        read_part(profiles, places, person, np.int64(MONTHS), counts)
        for way, expected in enumerate(four_dots(counts, density, np.int64(0))):
            row["near_lift"][way] = (found[person]["near"][way] + 1) / (expected + 1)
        read_part(profiles, places, person, np.int64(HOURS), counts)
        for window, within in enumerate(four_dots(counts, windows, np.int64(0))):
            row["hour_taste"][window] = within / ONE
        row["recalled"] = profiles[places[person]]["sizes"][HOURS] / ONE
    for window, prior in enumerate(_PRIORS):
        inside, total = 0.0, 1e-9
        for row in features[:SHORTLIST]:
            inside, total = inside + row["hour_taste"][window], total + row["recalled"]
        for row in features:
            expected = row["recalled"] * inside / total
            row["hour_taste"][window] = (row["hour_taste"][window] + prior) / (expected + prior)
