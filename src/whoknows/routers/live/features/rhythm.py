"""Whether a person tends to be around in the coming hours, against the rest of the shortlist.

Each window weighs the hours of the week by a bell curve. With `within` a person's weighted count
of posts, and `expected` what the shortlist's hours would give someone with as many posts:

    lift = (within + prior) / (expected + prior)
"""

import numpy as np

from whoknows.data.times import DAY, HOUR
from whoknows.jit.decorators import dense, inner
from whoknows.routers.live.features.columns import Column, days_since
from whoknows.routers.live.features.profiles import ASKED_HOURS, LATEST, WEEK_HOURS, WRITTEN_HOURS
from whoknows.routers.live.retrieval.candidates import SHORTLIST

#: Whose hours are weighed, the period, and the bell's centre ahead of now and its width, in hours;
#: and the prior, in posts.
WINDOWS = (
    (WRITTEN_HOURS, 24, 0.3, 0.9, 0.3),
    (WRITTEN_HOURS, 24, 1.5, 1.8, 0.6),
    (WRITTEN_HOURS, 24, 6.0, 3.0, 1.0),
    (WRITTEN_HOURS, WEEK_HOURS, 1.0, 3.0, 0.5),
    (WRITTEN_HOURS, WEEK_HOURS, 8.0, 10.0, 1.5),
    (ASKED_HOURS, 24, 0.0, 1.3, 1.0),
)
#: `same_hour` counts the latest answers that fell this near to the time of day just ahead.
SAME_HOUR_AHEAD, SAME_HOUR_WIDTH, SAME_HOUR_HALF_AGE = 0.75 * HOUR, 1.5 * HOUR, 7 * DAY

COLUMNS = [
    *(Column(f"rhythm.{which}", "clock", 0.02) for which in range(len(WINDOWS))),
    Column("same_hour", "clock", 0.05),
]


def _bells() -> np.ndarray:
    """For each hour of the week as now, each window's weight on each hour."""
    ahead = np.arange(WEEK_HOURS) - np.arange(WEEK_HOURS)[:, None]
    gaps = [
        ((ahead - at + period / 2) % period - period / 2) / width
        for _, period, at, width, _ in WINDOWS
    ]
    bells = np.exp(-np.square(np.stack(gaps, axis=1)) / 2)
    return np.where(bells < 1e-6, 0, bells).astype(np.float32)  # subnormal numbers are slow


BELLS = _bells()
_WHOSE, _PRIORS = (np.array([window[place] for window in WINDOWS]) for place in (0, 4))


@dense
def _weighed(hours: np.ndarray, bell: np.ndarray) -> tuple[float, float]:
    within = posts = np.float32(0)
    for hour in range(WEEK_HOURS):
        within, posts = within + hours[hour] * bell[hour], posts + hours[hour]
    return within, posts  # type: ignore[return-value]


@inner
def describe(
    cache: np.ndarray,
    places: np.ndarray,
    bells: np.ndarray,
    now: int,
    counts: np.ndarray,
    features: np.ndarray,
) -> None:
    """Fill in the `COLUMNS`. `bells` are those for now, and `counts` has two numbers a person."""
    for window in range(len(_PRIORS)):
        all_within, all_posts = 0.0, 1e-9
        for person, place in enumerate(places):
            within, posts = _weighed(cache[place]["hours"][_WHOSE[window]], bells[window])
            counts[person, 0], counts[person, 1] = within, posts
            if person < SHORTLIST:
                all_within, all_posts = all_within + within, all_posts + posts
        for person in range(len(places)):
            expected, prior = counts[person, 1] * all_within / all_posts, _PRIORS[window]
            features[person, window] = (counts[person, 0] + prior) / (expected + prior)
    for person, place in enumerate(places):
        same_hour = 0.0
        for back in range(LATEST):
            days = days_since(now, cache[place]["answered_at"][back])
            turns = days + SAME_HOUR_AHEAD / DAY
            gap = (turns - np.floor(turns + 0.5)) * (DAY / SAME_HOUR_WIDTH)
            same_hour += 1 / ((1 + days * (DAY / SAME_HOUR_HALF_AGE)) * (1 + gap * gap))
        features[person, len(_PRIORS)] = same_hour
