"""A person's part in the threads and messages that resemble the question.

Each tie adds weight * 2^(-age / h) to a sum S[role, channel, h], where a channel's weight is one
of the match's similarities, raised to a power. With T the sum over the shortlist:

    count = S
    share = S / T
    lift  = (n * share + 1) / (n * their share of all answers at that half-life + 1)

and, the same for everyone, how far a few people own the subject, and whether they are the regulars:

    leader  = sum(share^2)
    overlap = sum(share * their share of all answers)

Here n is the effective number of ties: T^2 / sum(weight^2), scaled down by how far T has decayed.
"""

import numpy as np

from whoknows.data.times import DAY, HOUR
from whoknows.jit.decorators import dense, inner
from whoknows.routers.live.features import profiles as p
from whoknows.routers.live.features.columns import Column
from whoknows.routers.live.retrieval.candidates import SHORTLIST
from whoknows.routers.live.retrieval.query import ANSWERED, ASKED, CALLED, WROTE, Buffers
from whoknows.routers.live.state.tables import NONE

ROLES = {ANSWERED: "answered", ASKED: "asked", CALLED: "called", WROTE: "wrote"}
#: A channel's name ends in its power. `won` is `near3` for accepted answers only.
CHANNELS = (
    *("near1", "near3", "near6", "labels1", "labels3", "latest1", "latest2", "words2", "words4"),
    *("discussion2", "discussion4", "rare", "own", "joined", "won", "any_own"),
)
#: The half-lives, among those of a profile.
SPANS = (p.DAY_AND_HALF, p.FORTNIGHT, p.SEASON, p.YEARS)
DAYS, WEEKS, SEASON, YEARS = range(4)
COUNT, SHARE, LIFT, LEADER, OVERLAP = range(5)
_LONG = (WEEKS, SEASON, YEARS)

#: The group, the role, the channel, the form and the half-lives.
POOLS = (
    ("similar", ANSWERED, "near1", SHARE, (DAYS, SEASON)),
    ("similar", ANSWERED, "near3", SHARE, (WEEKS, YEARS)),
    ("similar", ANSWERED, "near6", SHARE, (SEASON, YEARS)),
    ("similar", ANSWERED, "near1", LIFT, (SEASON, YEARS)),
    ("similar", ANSWERED, "near3", LIFT, _LONG),
    ("similar", ANSWERED, "near3", COUNT, (DAYS, YEARS)),
    ("marks", ANSWERED, "won", SHARE, (YEARS,)),
    ("labels", ANSWERED, "labels1", SHARE, (WEEKS, YEARS)),
    ("labels", ANSWERED, "labels1", COUNT, (YEARS,)),
    ("labels", ANSWERED, "labels1", LIFT, (SEASON, YEARS)),
    ("labels", ANSWERED, "labels3", LIFT, (YEARS,)),
    ("labels", ANSWERED, "labels3", SHARE, (WEEKS, YEARS)),
    ("latest", ANSWERED, "latest1", SHARE, (YEARS,)),
    ("latest", ANSWERED, "latest2", SHARE, (SEASON,)),
    ("latest", ANSWERED, "latest1", COUNT, (DAYS,)),
    ("leaders", ANSWERED, "near3", LEADER, (SEASON,)),
    ("leaders", ANSWERED, "latest1", LEADER, (SEASON,)),
    ("leaders", ANSWERED, "near3", OVERLAP, (SEASON,)),
    ("leaders", ANSWERED, "latest1", OVERLAP, (SEASON,)),
    ("leaders", WROTE, "words2", OVERLAP, (SEASON,)),
    ("words", ANSWERED, "words2", SHARE, (WEEKS, YEARS)),
    ("words", ANSWERED, "words2", LIFT, (SEASON, YEARS)),
    ("words", ANSWERED, "rare", COUNT, (YEARS,)),
    ("written", ANSWERED, "discussion2", SHARE, (YEARS,)),
    ("written", ANSWERED, "discussion4", SHARE, (SEASON,)),
    ("written", WROTE, "words2", SHARE, (WEEKS, SEASON)),
    ("written", WROTE, "words4", SHARE, (YEARS,)),
    ("written", WROTE, "words2", LIFT, (YEARS,)),
    ("written", WROTE, "rare", COUNT, (YEARS,)),
    ("own threads", ASKED, "near3", SHARE, (DAYS, SEASON, YEARS)),
    ("own threads", ASKED, "near6", SHARE, (SEASON,)),
    ("own threads", ASKED, "near3", COUNT, (WEEKS, YEARS)),
    ("own threads", ASKED, "labels1", SHARE, (SEASON,)),
    ("own threads", ASKED, "rare", COUNT, (YEARS,)),
    ("mentions", CALLED, "near1", SHARE, (SEASON,)),
    ("mentions", CALLED, "near3", SHARE, (WEEKS, YEARS)),
    ("mentions", CALLED, "near6", SHARE, (SEASON,)),
    ("asker", ANSWERED, "own", COUNT, (WEEKS, YEARS)),
    ("asker", ANSWERED, "any_own", SHARE, (SEASON,)),
    ("asker", ANSWERED, "joined", COUNT, (SEASON,)),
    ("asker", ASKED, "joined", COUNT, (SEASON,)),
)


def _floor(channel: str, form: int) -> float:
    if form == COUNT:
        return {"near3": 1e-3, "rare": 5e-4}.get(channel, 0.02)
    return {SHARE: 1e-3, LIFT: 0.0}.get(form, 0.01)


COLUMNS = [
    Column(
        f"{ROLES[role]}.{channel}.{('count', 'share', 'lift', 'leader', 'overlap')[form]}.{span}",
        group,
        _floor(channel, form),
    )
    for group, role, channel, form, spans in POOLS
    for span in spans
]
#: The shape of one person's sums. In the shortlist's, one more half-life holds the squares.
SHAPE = (len(ROLES), len(SPANS) + 1, len(CHANNELS))
_POOLS = np.array(
    [
        (role, CHANNELS.index(name), form, span)
        for _, role, name, form, spans in POOLS
        for span in spans
    ]
)
_WIDTH, _SQUARES, _PROFILE_SPANS = len(CHANNELS), len(SPANS), np.array(SPANS)
#: Ages are rounded down to whole steps, and what is left at each is looked up.
AGE_STEP = 6 * HOUR
_AGES = np.arange(4000 * DAY // AGE_STEP) * AGE_STEP
LEFT = np.exp2(-_AGES[:, None] / p.HALF_LIVES[_PROFILE_SPANS]).astype(np.float32)
LEFT[LEFT < 1e-9] = 0  # subnormal numbers are slow


@dense
def _weigh(match: np.void, won: int, weights: np.ndarray) -> None:
    near, labels, latest = match["nearness"], match["labels"], match["latest"]
    near3, labels3 = near * near * near, labels * labels * labels
    words2, discussion2 = match["words"] * match["words"], match["discussion"] * match["discussion"]
    weights[0], weights[1], weights[2] = near, near3, near3 * near3
    weights[3], weights[4], weights[5], weights[6] = labels, labels3, latest, latest * latest
    weights[7], weights[8] = words2, words2 * words2
    weights[9], weights[10] = discussion2, discussion2 * discussion2
    weights[11], weights[12], weights[13] = match["rare"], match["own"], match["joined"]
    weights[14], weights[15] = near3 * won, match["own"] > 0


@dense
def _add(total: np.ndarray, scale: float, part: np.ndarray) -> None:
    for channel in range(_WIDTH):
        total[channel] += scale * part[channel]


@inner
def pool(work: Buffers, ties: int, now: int, left: np.ndarray, sums: np.ndarray) -> None:
    """Fill in each person's sums, which start as zeros, and in one more row the shortlist's."""
    total = sums[len(sums) - 1]
    for tie in work.ties[:ties]:
        person, role = work.candidates[tie["candidate"]]["place"], tie["role"]
        if person == NONE:
            continue
        own, age = sums[person, role], min((now - tie["at"]) // AGE_STEP, len(left) - 1)
        weights = own[_SQUARES]  # a person's own squares are not needed
        _weigh(work.matches[tie["match"]], tie["won"], weights)
        for span in range(_SQUARES):
            _add(own[span], left[age, span], weights)
        if person < SHORTLIST:
            for channel in range(_WIDTH):
                weight = np.float64(weights[channel] * left[age, YEARS])
                total[role, _SQUARES, channel] += weight * weight
    for person in range(min(len(sums) - 1, SHORTLIST)):
        for role in range(len(total)):
            for span in range(_SQUARES):
                _add(total[role, span], np.float32(1), sums[person, role, span])


@inner
def describe(sums: np.ndarray, activity: np.ndarray, features: np.ndarray) -> None:
    """Fill in the `COLUMNS`, from the sums of `pool` and those of the profiles."""
    people = len(features)
    for column in range(len(_POOLS)):
        role, channel, form, span = (
            _POOLS[column, 0],
            _POOLS[column, 1],
            _POOLS[column, 2],
            _POOLS[column, 3],
        )
        totals, profile_span = sums[people, role], _PROFILE_SPANS[span]
        total = totals[span, channel] + 1e-3 * totals[YEARS, channel] + 1e-20
        effective = total * totals[YEARS, channel] / (totals[_SQUARES, channel] + 1e-30)
        answers = activity[people, p.ANSWERS, profile_span] + 1e-9
        if form >= LEADER:
            own = usual = 0.0
            for person in range(min(people, SHORTLIST)):
                share = sums[person, role, span, channel] / total
                own += share * share
                usual += share * activity[person, p.ANSWERS, profile_span] / answers
            for person in range(people):
                features[person, column] = own if form == LEADER else usual
            continue
        for person in range(people):
            value = sums[person, role, span, channel] / (1.0 if form == COUNT else total)
            if form == LIFT:
                expected = activity[person, p.ANSWERS, profile_span] / answers
                value = (effective * value + 1) / (effective * expected + 1)
            features[person, column] = value
