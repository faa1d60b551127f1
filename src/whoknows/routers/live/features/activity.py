"""How much and how well a person has been taking part, whatever the subject.

With S[kind, h] = sum(amount * 2^(-age / h)) over their posts, and T the same for the shortlist:

    count = S[kind, h]
    share = S[kind, h] / (T[kind, h] + 1)
    rate  = (S[kind, h] / usual + PRIOR) / (S[base, h] + PRIOR),  usual = T[kind, h] / T[base, h]
"""

import numpy as np

from whoknows.data.times import DAY
from whoknows.jit.decorators import inner
from whoknows.routers.live.features import profiles as p
from whoknows.routers.live.features.columns import Column, days_since
from whoknows.routers.live.retrieval.candidates import SHORTLIST

#: A rate is blended with this many posts' worth of the usual one.
PRIOR = 3.0
_LONG = (p.FORTNIGHT, p.SEASON, p.YEARS)
#: The name, the group, the kind of sum and its half-lives; for a rate, also the kind it is over.
COUNTS = (
    ("answers", "activity", p.ANSWERS, (p.ONE_HOUR, *range(p.FIVE_DAYS, p.SPANS))),
    ("messages", "presence", p.MESSAGES, (p.ONE_HOUR, p.SIX_HOURS, p.DAY_AND_HALF)),
    ("questions", "presence", p.QUESTIONS, (p.DAY_AND_HALF, p.FORTNIGHT, p.YEARS)),
    ("active_days", "activity", p.ACTIVE_DAYS, (p.FIVE_DAYS, p.FORTNIGHT, p.SEASON)),
    ("fresh", "speed", p.FRESH, (p.FIVE_DAYS, p.SEASON)),
    ("mentions", "mentions", p.MENTIONS, (p.SIX_WEEKS,)),
    ("calls", "mentions", p.CALLS, _LONG),
    ("won", "marks", p.WON, (p.SIX_WEEKS, p.YEARS)),
)
SHARES = (
    ("answer_share", "activity", p.ANSWERS, range(p.DAY_AND_HALF, p.SPANS)),
    ("message_share", "presence", p.MESSAGES, (p.FIVE_DAYS, p.SIX_WEEKS)),
    ("call_share", "mentions", p.CALLS, (p.SEASON,)),
)
RATES = (
    ("fresh_rate", "speed", p.FRESH, (p.SEASON,), p.ANSWERS),
    ("quick_rate", "speed", p.QUICK, (p.SEASON,), p.ANSWERS),
    ("delay_rate", "speed", p.DELAY, (p.SEASON,), p.ANSWERS),
    ("coming_rate", "mentions", p.CAME, (p.YEARS,), p.CALLS),
    ("win_rate", "marks", p.WON, (p.YEARS,), p.ANSWERS),
    ("loss_rate", "marks", p.LOST, (p.YEARS,), p.ANSWERS),
    ("praise_rate", "scores", p.PRAISE, (p.YEARS,), p.ANSWERS),
)
#: The days since each of these answers, counting back from their last.
LOOK_BACK = (0, 1, 2, 5)
#: The shortlist's sums of these for each answer say what kind of site this is.
SITE_RATES = {
    "won": p.WON,
    "praise": p.PRAISE,
    "messages": p.MESSAGES,
    "quick": p.QUICK,
}

COLUMNS = [
    *(
        Column(f"{name}.{span}", group, floor)
        for table, floor in ((COUNTS, 0.03), (SHARES, 3e-4), (RATES, 0.05))
        for name, group, _, spans, *_ in table
        for span in spans
    ),
    *(Column(f"site_rate.{kind}", "site", 0.02) for kind in SITE_RATES),
    *(Column(f"days_since_answer.{back}", "activity", 0.005) for back in LOOK_BACK),
    Column("days_since_post", "presence", 0.005),
    Column("days_since_first", "activity", 0.5),
    Column("all_answers", "activity", 0.5),
    Column("all_questions", "presence", 0.5),
    # The answers that their usual rate would have brought since their last.
    Column("overdue.weeks", "activity", 0.03),
    Column("overdue.years", "activity", 0.03),
]
_COUNTS, _SHARES = (
    np.array([(kind, span) for _, _, kind, spans in table for span in spans])
    for table in (COUNTS, SHARES)
)
_RATES = np.array([(kind, span, base) for _, _, kind, spans, base in RATES for span in spans])
_SITE_RATES = tuple(SITE_RATES.values())
_HALF_LIVES_IN_DAYS = p.HALF_LIVES / DAY


@inner
def decayed_sums(cache: np.ndarray, places: np.ndarray, now: int, sums: np.ndarray) -> None:
    """Each person's sums as of `now`, and in one more row those of the whole shortlist."""
    total = sums[len(places)]
    for person, place in enumerate(places):
        profile, own = cache[place], sums[person]
        for span in range(p.SPANS):
            ages = np.float32((now - profile["at"]) / p.HALF_LIVES[span])
            left = np.exp2(-ages) if ages < 60 else np.float32(0)
            for kind in range(p.SUMS):
                own[kind, span] = profile["sums"][kind, span] * left
                total[kind, span] += own[kind, span] * np.float32(person < SHORTLIST)


@inner
def describe(
    cache: np.ndarray, places: np.ndarray, sums: np.ndarray, now: int, features: np.ndarray
) -> None:
    """Fill in the `COLUMNS`."""
    total = sums[len(places)]
    for person, place in enumerate(places):
        profile, own, row, column = cache[place], sums[person], features[person], 0
        for which in range(len(_COUNTS)):
            row[column + which] = own[_COUNTS[which, 0], _COUNTS[which, 1]]
        column += len(_COUNTS)
        for which in range(len(_SHARES)):
            kind, span = _SHARES[which, 0], _SHARES[which, 1]
            row[column + which] = own[kind, span] / (total[kind, span] + 1)
        column += len(_SHARES)
        for which in range(len(_RATES)):
            kind, span, base = _RATES[which, 0], _RATES[which, 1], _RATES[which, 2]
            usual = total[kind, span] / (total[base, span] + 1e-6)
            rate = (own[kind, span] / usual + PRIOR) / (own[base, span] + PRIOR)
            row[column + which] = rate if usual > 1e-6 else 1.0
        column += len(_RATES)
        for which, kind in enumerate(_SITE_RATES):
            row[column + which] = total[kind, p.SIX_WEEKS] / (total[p.ANSWERS, p.SIX_WEEKS] + 1)
        column += len(_SITE_RATES)
        for which, back in enumerate(LOOK_BACK):
            row[column + which] = days_since(now, profile["answered_at"][back])
        column += len(LOOK_BACK)
        idle, last = days_since(now, profile["answered_at"][0]), profile["last_at"]
        rest = (
            days_since(now, max(last[p.QUESTIONS], last[p.MESSAGES])),
            days_since(now, profile["first_at"]),
            float(profile["posts"][p.ANSWERS]),
            float(profile["posts"][p.QUESTIONS]),
            idle * own[p.ANSWERS, p.SIX_WEEKS] / _HALF_LIVES_IN_DAYS[p.SIX_WEEKS],
            idle * own[p.ANSWERS, p.YEARS] / _HALF_LIVES_IN_DAYS[p.YEARS],
        )
        for which, value in enumerate(rest):
            row[column + which] = value
