"""What a person's decayed sums say of them, against the site's."""

import math

import numpy as np

from whoknows.data.times import DAY, HOUR
from whoknows.jit.decorators import inner, kernel
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.tables import NONE
from whoknows.routers.live.state.updates import decay, harmonics

NEVER_DAYS = 3000.0
_RHYTHMS = np.array(
    [
        # the sums and their number, period, look ahead, harmonics worth trusting, prior answers
        (t.CLOCK, 2 * t.HARMONICS, DAY, HOUR // 5, 6, 2),
        (t.CLOCK, 2 * t.HARMONICS, DAY, HOUR, 5, 2),
        (t.CLOCK, 2 * t.HARMONICS, DAY, 3 * HOUR, 3, 2),
        (t.CLOCK, 2 * t.HARMONICS, DAY, 8 * HOUR, 2, 2),
        (t.ASKED_CLOCK, 2 * t.FEWER_HARMONICS, DAY, 0, 4, 3),
        (t.WEEK_CLOCK, 2 * t.FEWER_HARMONICS, 7 * DAY, 4 * HOUR, 4, 10),
    ]
)
#: How many answers' worth of the site's average a person's own rates are blended with.
_PRIOR, _LIKING_PRIOR = 3.0, 7.0


def describe_records(
    records: np.ndarray, site: np.ndarray, query: Query, features: np.ndarray
) -> None:
    """Fill in the features of these rows of the answerers."""
    room = np.empty(t.SUMS), np.empty((len(_RHYTHMS), 2 * t.HARMONICS))
    _describe(records, site, query.traits, query.asker, query.at, *room, features)


@inner
def days_since(now: int, then: int) -> float:
    """The days between two times, up to `NEVER_DAYS`."""
    return min((now - then) / DAY, NEVER_DAYS)


@inner
def sums_at(answerer: np.void, now: int, sums: np.ndarray) -> None:
    """An answerer's sums, decayed to `now`."""
    for span in range(t.SPANS):
        sums[span] = decay(span, now - answerer["at"])
    # The counts hold the weights until the other sums have used them.
    for place in range(t.SUMS - 1, -1, -1):
        value = answerer["sums"][place] * sums[t.SPAN_OF[place]]
        sums[place] = value if place >= t.CLOCK else max(value, 0.0)


@inner
def usual(site: np.ndarray, part: int) -> float:
    """The site's rate of something per answer."""
    return (site[part] + 1e-3) / (site[t.SPAN_OF[part]] + 1.0)


@inner
def _relative_rate(own: np.ndarray, site: np.ndarray, part: int) -> float:
    """A person's smoothed rate of something per answer, as a multiple of the site's."""
    return (own[part] / usual(site, part) + _PRIOR) / (own[t.SPAN_OF[part]] + _PRIOR)


@inner
def _describe_record(own: np.ndarray, site: np.ndarray, row: np.void) -> None:
    """Their activity, speed, marks and scores."""
    row["reply_rate"] = own[t.MONTH] / (site[t.ASKED] + 1.0)
    for span in range(t.SPANS):
        row["answers"][span] = own[span]
        row["site_share"][span] = own[span] / (site[span] + 1.0)
    row["fresh"][0], row["fresh"][1] = own[t.FRESH_WEEK], own[t.FRESH_SEASON]
    for place, part in enumerate((t.FRESH_SEASON, t.QUICK, t.FIRST, t.DELAY)):
        row["habit"][place] = _relative_rate(own, site, part)
    if site[t.WON_YEARS] > 1e-6:
        for place, part in enumerate((t.WON_MONTH, t.WON_SEASON, t.WON_YEARS)):
            row["won"][place] = own[part]
        row["win_rate"][0] = _relative_rate(own, site, t.WON_SEASON)
        row["win_rate"][1] = _relative_rate(own, site, t.WON_YEARS)
        row["win_rate"][2] = (own[t.WON_YEARS] + 1.0) / (own[t.LOST] + 1.0)
        row["site_marks"] = site[t.WON_YEARS] / (site[t.YEARS] + 1.0)
    if site[t.UPVOTED] > 1e-6:
        for place, part in enumerate((t.PRAISE_SEASON, t.PRAISE_YEARS, t.UPVOTED)):
            row["praise"][place] = _relative_rate(own, site, part)
        row["praise"][3] = own[t.DOWNVOTED] / (own[t.YEARS] + _PRIOR)
        row["site_scores"] = site[t.UPVOTED] / (site[t.YEARS] + 1.0)


@inner
def _describe_clock(own: np.ndarray, waves: np.ndarray, row: np.void) -> None:
    """How much of a person's answering falls in the coming hours, and at this time of the week."""
    for which in range(len(_RHYTHMS)):
        swing = 0.0
        for place in range(_RHYTHMS[which, 1]):
            swing += own[_RHYTHMS[which, 0] + place] * waves[which, place]
        row["rhythm"][which] = max(1.0 + swing / (own[t.SEASON] + _RHYTHMS[which, 5]), 0.0)


@inner
def _rhythm_waves(now: int, waves: np.ndarray) -> None:
    """Weights that turn a person's harmonics into a smooth estimate of their density."""
    for which in range(len(_RHYTHMS)):
        period, ahead, sharpness = _RHYTHMS[which, 2], _RHYTHMS[which, 3], _RHYTHMS[which, 4]
        harmonics((now + ahead) % period / period, 2.0, waves[which])
        for place in range(2 * t.HARMONICS):
            waves[which, place] *= math.exp(-(((place // 2 + 1) / sharpness) ** 2))


@inner
def _liking(own: np.ndarray, site: np.ndarray, part: int, present: bool) -> float:
    """Their share of answers to questions that have a trait, or lack it, over the site's."""
    whole = t.SPAN_OF[part]
    usual = (site[part] + 1.0) / (site[whole] + 2.0)
    theirs = (own[part] + _LIKING_PRIOR * usual) / (own[whole] + _LIKING_PRIOR)
    return theirs / usual if present else max(1 - theirs, 0.0) / (1 - usual)


@inner
def _describe_style(
    own: np.ndarray, site: np.ndarray, traits: int, asker: int, row: np.void
) -> None:
    """Their liking for titles of this style, and for askers as new or as known as this one."""
    row["style_fit"][0] = row["style_fit"][1] = row["novice_fit"] = 1.0
    for trait in range(t.TRAITS if traits != NONE else 0):
        present = traits >> trait & 1 == 1
        row["style_fit"][min(trait, 1)] *= _liking(own, site, t.TRAIT + trait, present)
    if asker != NONE:
        row["novice_fit"] = _liking(own, site, np.int64(t.NOVICE), row["asker_posts"][0] == 0)


@kernel
def _describe(
    records: np.ndarray,
    site: np.ndarray,
    traits: int,
    asker: int,
    now: int,
    own: np.ndarray,
    waves: np.ndarray,
    features: np.ndarray,
) -> None:
    _rhythm_waves(now, waves)
    for place, row in enumerate(features):
        sums_at(records[place], now, own)
        _describe_record(own, site, row)
        _describe_clock(own, waves, row)
        _describe_style(own, site, traits, asker, row)
        row["breadth"] = records[place]["tags"]
