"""Describes each shortlisted person."""

import numpy as np

from whoknows.data.times import DAY
from whoknows.jit.decorators import inner, kernel
from whoknows.routers.live.features.affinity import describe_tastes
from whoknows.routers.live.features.columns import by_name
from whoknows.routers.live.features.question import describe_question
from whoknows.routers.live.features.record import days_since, describe_records
from whoknows.routers.live.features.tags import describe_tags
from whoknows.routers.live.features.timing import describe_times
from whoknows.routers.live.retrieval.candidates import Evidence
from whoknows.routers.live.retrieval.matches import WEIGHINGS, Matches
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.retrieval.query_vectors import NEIGHBOURS, OWN, make_probes
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.profiles import LATEST, OWN_QUESTIONS, OWN_TERMS
from whoknows.routers.live.state.tables import State

_LOOK_BACK = (0, 1, 2, 5, 11)


def describe(
    state: State,
    query: Query,
    matches: Matches,
    evidence: Evidence,
    profiles: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """The people's codes and their features. Each step here reads what those before it wrote."""
    shared, site = describe_question(state, query, matches)
    matrix = shared.repeat(len(evidence.answerers), axis=0)
    features, records = by_name(matrix), state.answerers.take(evidence.answerers)
    probes = make_probes(state, query, matches.nearest)
    describe_records(records, site, query, features)
    _describe(
        *profiles, evidence.found, evidence.total, probes, len(matches.nearest), query.at, features
    )
    describe_tags(state, evidence.answerers, matches.tags, site, query.at, features)
    describe_times(*profiles, evidence, query.at, features)
    describe_tastes(*profiles, probes, features)
    return records["person"].copy(), matrix


@inner
def _describe_presence(profile: np.void, now: int, row: np.void) -> None:
    for place in range(len(_LOOK_BACK)):
        row["days_since"][place] = days_since(now, profile["answered_at"][_LOOK_BACK[place]])
    later, same_hour, this_week, this_season = -1.0, 0.0, 0.0, 0.0
    for back in range(LATEST):
        days = days_since(now, profile["answered_at"][back])
        # Answers in one sitting say less than as many on separate days.
        apart, off = min(2 * (days - later), 1.0), 16 * (days + 0.03 - np.floor(days + 0.53))
        lately, later = 7 / (7 + days), days
        same_hour += lately / (1 + off * off)
        this_week += apart * lately * lately
        this_season += apart * 60 / (60 + days)
    row["same_hour"] = same_hour
    row["active_days"][0], row["active_days"][1] = this_week, this_season
    row["overdue"][0] = row["days_since"][0] * row["answers"][t.MONTH] / 30
    row["overdue"][1] = row["days_since"][0] * row["answers"][t.YEARS] / 720
    row["total"], row["asked"] = profile["answers"], profile["questions"]
    row["days_answering"] = days_since(now, profile["first_at"])
    row["days_since_asked"] = days_since(now, profile["asked_at"][0])
    row["days_since_seen"] = min(row["days_since"][0], row["days_since_asked"])


@inner
def _describe_evidence(found: np.void, total: np.void, row: np.void) -> None:
    for way in range(WEIGHINGS):
        row["near_share"][way] = found["near"][way] / (total["near"][way] + 1.0)
    row["best_alike"] = total["most_alike"]
    row["alike_won"] = found["near_won"] / (total["near_won"] + 10.0)
    row["alike_lately"] = found["alike_lately"] / (total["alike_lately"] + 0.01)
    row["alike_today"], row["most_alike"] = found["alike_today"], found["most_alike"]
    row["lately"], row["promise"] = found["lately"] / (total["lately"] + 1e-9), found["promise"]
    row["helped"], row["helped_won"] = found["helped"], found["helped_won"]
    row["helped_share"] = found["helped"] / (total["helped"] + 1.0)
    row["helped_lately"], row["helped_last"] = found["helped_lately"], found["helped_last"]
    row["was_helped"] = found["was_helped"]


@kernel
def _describe(
    profiles: np.ndarray,
    places: np.ndarray,
    found: np.ndarray,
    total: np.ndarray,
    probes: np.ndarray,
    neighbours: int,
    now: int,
    features: np.ndarray,
) -> None:
    for place, row in enumerate(features):
        profile = profiles[places[place]]
        _describe_presence(profile, now, row)
        _describe_evidence(found[place], total[0], row)
        row["breadth"] /= profile["answers"]
        # Someone who has lately asked about the same things is both interested and around.
        for back in range(min(profile["questions"], OWN_QUESTIONS)):
            own = near = 0.0
            for offset in range(profile["asked_terms"][back]):
                bucket = profile["asked"][back * OWN_TERMS + offset]
                own, near = own + probes[OWN, bucket], near + probes[NEIGHBOURS, bucket]
            weight = 1 / (3 + (now - profile["asked_at"][back]) / (10 * DAY))
            row["asked_alike"][0] += weight * own
            row["asked_alike"][1] += weight * near / (neighbours + 1)
