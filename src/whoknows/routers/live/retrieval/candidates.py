"""Who is worth scoring: those who wrote the matches, the latest answers, or to this asker."""

import math
from typing import NamedTuple

import numpy as np

from whoknows.data.times import DAY
from whoknows.jit.decorators import inner, kernel
from whoknows.routers.live.retrieval.matches import NARROW, WEIGHINGS, WIDE, Matches
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.state.containers import from_end, number
from whoknows.routers.live.state.tables import BUCKETS, NONE, SITE, State

#: Everyone is measured against this many of the most promising, however many more are listed.
SHORTLIST = 128
_SITE_READ, _ASKER_READ, _MOST_FROM_ASKER = 512, 32, 256
_MOST_INSIDE = np.float32(1.5)

#: What the lists say about one person.
_EVIDENCE = np.dtype(
    [
        ("near", "f4", WEIGHINGS),  # the weight of their matches
        ("near_won", "f4"),
        ("alike_lately", "f4"),
        ("alike_today", "f4"),
        ("most_alike", "f4"),
        ("lately", "f4"),
        ("helped", "f4"),  # answers to this asker
        ("helped_lately", "f4"),
        ("helped_won", "f4"),
        ("helped_last", "f4"),
        ("was_helped", "f4"),  # this asker's answers to them
        ("promise", "f4"),  # a rough score, good enough to choose the shortlist by
    ]
)
_NO_EVIDENCE = np.zeros(1, _EVIDENCE)


class Evidence(NamedTuple):
    """The shortlisted answerers, and what the lists say about them."""

    answerers: np.ndarray
    found: np.ndarray  #: a row for each of them
    total: np.ndarray  #: one row that sums up everyone, shortlisted or not
    #: For each way of weighing and each month, the matches' weight for one answer of that month.
    #: So a person is measured only against the months in which they were there.
    density: np.ndarray


def gather(
    state: State, query: Query, matches: Matches, size: int, wanted: np.ndarray, places: np.ndarray
) -> Evidence:
    """The `size` most promising answerers in order, then any others of the distinct `wanted`."""
    most = len(wanted) + _SITE_READ + _MOST_FROM_ASKER + _ASKER_READ + len(matches.answers)
    most = min(most, int(state.tally[0]["answerers"])) + 2
    answerers, found = np.empty(most, np.int32), np.empty(most, _EVIDENCE)
    density = np.zeros((WEIGHINGS, BUCKETS), np.float32)
    used = _find_people(state, wanted, query.asker, query.at, places, answerers, found)
    used = _weigh_matches(matches.answers, matches.edges, places, answerers, used, found, density)
    asker = state.answerer_of[query.asker] if query.asker >= 0 else SITE
    lateness = np.empty(used, np.float32)
    able = _sum_up(found[:used], answerers, asker, lateness, density, state.monthly)
    order = lateness.argsort()[:able]
    chosen, rest = order[:size], order[size:]
    if len(wanted):
        chosen = np.append(chosen, rest[rest <= len(wanted)])
    return Evidence(answerers[chosen], found.take(chosen), found[:1], density)


@inner
def _row_of(
    places: np.ndarray, answerers: np.ndarray, found: np.ndarray, used: int, answerer: int
) -> tuple[int, int]:
    """An answerer's row of the evidence, and how many rows are then in use."""
    found[np.uintp(used)] = _NO_EVIDENCE[0]
    return number(places, answerers, used, answerer)


@kernel
def _find_people(
    state: State,
    wanted: np.ndarray,
    asker: int,
    now: int,
    places: np.ndarray,
    answerers: np.ndarray,
    found: np.ndarray,
) -> int:
    """Note those wanted, those who answered lately, and those whom the asker has met."""
    entries, answers, latest = state.entries, state.answers, state.term_lists[SITE]
    row, used = _row_of(places, answerers, found, np.int64(0), np.int32(SITE))
    for answerer in wanted:
        row, used = _row_of(places, answerers, found, used, answerer)
    for back in range(min(latest["size"], _SITE_READ)):
        answerer = answers[from_end(entries, latest, back)]["answerer"]
        row, used = _row_of(places, answerers, found, used, answerer)
        found[row]["lately"] += 64 / (64 + back)
    if asker < 0:
        return used
    asked, budget = state.asked_lists[asker], _MOST_FROM_ASKER
    for back in range(min(asked["size"], _ASKER_READ)):
        link = state.questions[from_end(entries, asked, back)]["thread"]
        while link != NONE and budget:
            answer = answers[link]
            if answer["answerer"] != SITE:
                row, used = _row_of(places, answerers, found, used, answer["answerer"])
                own, budget = found[row], budget - 1
                own["helped"] += 1
                own["helped_lately"] += 1 / (1 + (now - answer["at"]) / (3 * DAY))
                own["helped_won"] += answer["won"]
                own["helped_last"] += 1 / ((1 + back) * (1 + back))
            link = answer["next"]
    answered = state.answered_lists[state.answerer_of[asker]]
    for back in range(min(answered["size"], _ASKER_READ)):
        other = state.questions[answers[from_end(entries, answered, back)]["question"]]["asker"]
        if other != NONE and state.answered_lists[state.answerer_of[other]]["size"]:
            row, used = _row_of(places, answerers, found, used, state.answerer_of[other])
            found[row]["was_helped"] += 1
    return used


@kernel
def _weigh_matches(
    matches: np.ndarray,
    edges: np.ndarray,
    places: np.ndarray,
    answerers: np.ndarray,
    used: int,
    found: np.ndarray,
    monthly: np.ndarray,
) -> int:
    """Add each match to its author's evidence and to its month."""
    narrow, wide = np.float32(1 / (edges[NARROW] + 0.02)), np.float32(1 / (edges[WIDE] + 0.02))
    for match in matches:
        row, used = _row_of(places, answerers, found, used, match["answerer"])
        own, days, nearness = found[row], match["days"], match["nearness"]
        likenesses = (
            min(nearness * narrow, _MOST_INSIDE),
            min(nearness * wide, _MOST_INSIDE),
            match["tags"] * np.float32(1.5),
            match["words"] * np.float32(3),
        )
        for way in range(WEIGHINGS):
            weight = likenesses[way] * likenesses[way] * likenesses[way]
            own["near"][way] += weight
            monthly[way, np.uintp(match["month"])] += weight
            if way == WIDE:
                own["near_won"] += weight * match["won"]
        square, today = nearness * nearness * np.float32(1 / 16), np.float32(1) + days
        own["alike_lately"] += square * np.float32(10) / (np.float32(10) + days)
        own["alike_today"] += square / (today * today)
        own["most_alike"] = max(own["most_alike"], nearness)
    return used


@kernel
def _sum_up(
    found: np.ndarray,
    answerers: np.ndarray,
    asker: int,
    lateness: np.ndarray,
    density: np.ndarray,
    monthly: np.ndarray,
) -> int:
    """Put the totals in row 0, and how late each row comes. Returns how many may be listed."""
    total, able = found[0], 0
    for way in range(WEIGHINGS):
        for month in range(BUCKETS):
            density[way, month] /= np.float32(monthly[month] + 1)
    for own in found[1:]:
        for way in range(WEIGHINGS):
            total["near"][way] += own["near"][way]
        total["near_won"] += own["near_won"]
        total["alike_lately"] += own["alike_lately"]
        total["most_alike"] = max(total["most_alike"], own["most_alike"])
        total["lately"] += own["lately"]
        total["helped"] += own["helped"]
    for row in range(len(found)):
        own = found[row]
        active = own["lately"] / (total["lately"] + 1e-9)
        apt = own["near"][WIDE] / (total["near"][WIDE] + 1e-9)
        apt += 2 * own["alike_lately"] / (total["alike_lately"] + 1e-9)
        apt += own["near_won"] / (total["near_won"] + 150.0)
        known = 0.003 * own["helped"] + 0.03 * own["helped_lately"]
        own["promise"] = 0.7 * active + apt + 3 * math.sqrt(active * apt) + known
        if row == 0 or answerers[row] == asker:
            lateness[row] = np.inf
        else:
            lateness[row], able = -own["promise"], able + 1
    return able
