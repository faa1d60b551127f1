"""The features that are the same for everyone: of the question, its asker and the site."""

import math

import numpy as np

from whoknows.data.times import HOUR, SECOND
from whoknows.jit.decorators import inner, kernel
from whoknows.routers.live.features.columns import BLANK, by_name
from whoknows.routers.live.features.record import NEVER_DAYS, days_since, sums_at, usual
from whoknows.routers.live.retrieval.matches import Matches
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.containers import from_end
from whoknows.routers.live.state.tables import SITE, State


def describe_question(
    state: State, query: Query, matches: Matches
) -> tuple[np.ndarray, np.ndarray]:
    """One row of features to start each person's from, and the site's sums as of the question."""
    shared, site = BLANK.copy(), np.empty(t.SUMS)
    tags, words, _, edges, nearest = matches
    _describe(state, tags, len(words), edges, nearest, query.asker, query.at, site, by_name(shared))
    return shared, site


@kernel
def _describe(
    state: State,
    tags: np.ndarray,
    words: int,
    edges: np.ndarray,
    nearest: np.ndarray,
    asker: int,
    now: int,
    site: np.ndarray,
    shared: np.ndarray,
) -> None:
    row = shared[0]
    sums_at(state.answerers[SITE], now, site)
    _describe_neighbours(state, nearest, site, row)
    for circle in range(len(edges)):
        row["circles"][circle] = edges[circle]
    row["terms"][0], row["terms"][1] = len(tags), words
    if len(tags):
        row["tag_rarity"][0], row["tag_rarity"][1] = tags[0]["weight"], tags[-1]["weight"]
    row["site_answers"] = site[t.MONTH]
    row["site_replies"] = (site[t.MONTH] + 1.5) / (site[t.ASKED] + 1.0)
    row["site_surge"][0] = site[1] * 28 / (site[t.WEEK] + 1.0)
    row["site_surge"][1] = site[t.WEEK] * 17 / (site[t.SEASON] + 1.0)
    row["days_since_asker"] = NEVER_DAYS
    if asker >= 0:
        asked = state.asked_lists[asker]
        row["asker_posts"][0] = asked["size"]
        row["asker_posts"][1] = state.answered_lists[state.answerer_of[asker]]["size"]
        if asked["size"]:
            last = state.questions[from_end(state.entries, asked, np.int64(0))]
            row["days_since_asker"] = days_since(now, last["at"])


@inner
def _describe_neighbours(state: State, nearest: np.ndarray, site: np.ndarray, row: np.void) -> None:
    """How the most similar questions fared, against the site's usual."""
    total = quick = delay = first = novice = praise = 0.0
    for match in nearest:
        answer, weight = state.answers[match["answer"]], match["nearness"] * match["nearness"]
        wait = answer["at"] - state.questions[answer["question"]]["at"]
        total += weight
        quick += weight * (wait < HOUR)
        delay += weight * math.log1p(wait / (60 * SECOND))
        first += weight * answer["first"]
        novice += weight * answer["novice"]
        praise += weight * math.log1p(max(answer["score"], 0))
    for place, (part, amount) in enumerate(
        ((t.QUICK, quick), (t.DELAY, delay), (t.FIRST, first), (t.NOVICE, novice))
    ):
        row["neighbours"][place] = (amount / usual(site, part) + 2) / (total + 2)
    if site[t.UPVOTED] > 1e-6:
        row["neighbour_praise"] = (praise / usual(site, np.int64(t.PRAISE_YEARS)) + 2) / (total + 2)
