"""Shortlists with their features: for a question being served, backtested or learned from."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from whoknows.data.times import HOUR
from whoknows.jit.decorators import nogil_kernel
from whoknows.routers.live.features import (
    activity,
    affinity,
    context,
    embeddings,
    profiles,
    rhythm,
    similarity,
)
from whoknows.routers.live.retrieval.candidates import SHORTLIST, find_candidates
from whoknows.routers.live.retrieval.matches import find_matches
from whoknows.routers.live.retrieval.query import Buffers, Query, buffers_for
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.tables import State
from whoknows.routers.live.state.terms import BUCKETS, mentioned_people

_MODULES = (activity, rhythm, similarity, affinity, context, embeddings)
COLUMNS = [column for module in _MODULES for column in module.COLUMNS]
NAMES = [column.name for column in COLUMNS]
GROUP_OF = np.array([column.group for column in COLUMNS])
FLOORS = np.array([column.floor for column in COLUMNS], np.float32)
#: Where the columns of each module after the first begin.
_RHYTHM, _SIMILARITY, _AFFINITY, _CONTEXT, _EMBEDDINGS = accumulate(
    len(module.COLUMNS) for module in _MODULES[:-1]
)
NOBODY = np.empty(0, np.int32)


@dataclass(slots=True)
class Shortlist:
    """People worth scoring, most promising first, each with a row of features."""

    people: np.ndarray
    features: np.ndarray
    #: The matches and ties behind them. They hold until the same `Shortlister` is used again.
    work: Buffers
    ties: int

    def inputs(self) -> np.ndarray:
        """The features as the ranker reads them."""
        inputs = self.features + FLOORS
        return np.log(inputs, out=inputs)


class Shortlister:
    """The one way that features are made. It only reads the state, and serves one thread."""

    def __init__(self) -> None:
        self._work: Buffers | None = None
        self._profiles = profiles.Profiles()

    def __call__(
        self,
        state: State,
        query: Query,
        least: int = 0,
        wanted: np.ndarray = NOBODY,
        vectors: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Shortlist:
        """The list has `least` people if that many are found, and those `wanted` who have posted.

        `vectors` are the embeddings of all the questions, and that of the query.
        """
        self._work = work = buffers_for(state, len(wanted), self._work)
        threads = find_matches(state, query, work)
        ties, count = find_candidates(state, query, work, threads, max(least, SHORTLIST), wanted)
        people = work.people[work.chosen[:count]]
        places = self._profiles.places(state, people, query.at, query.until)
        features = np.ones((count, len(COLUMNS)), np.float32)
        tables = rhythm.BELLS[query.at // HOUR % profiles.WEEK_HOURS], similarity.LEFT
        room = (
            np.zeros((count + 1, profiles.SUMS, profiles.SPANS), np.float32),
            np.zeros((count + 1, *similarity.SHAPE), np.float32),
            np.zeros((3, 2 * BUCKETS), np.float32),
            np.zeros((2, BUCKETS), np.float32),
            np.empty((count, 2), np.float32),
        )
        cache = self._profiles.cache
        _describe(state, query, work, threads, ties, cache, places, *tables, *room, features)
        if vectors is not None and vectors[1].any():
            embeddings.describe(state, *vectors, people, query.until, features[:, _EMBEDDINGS:])
        return Shortlist(people, features, work, ties)


@nogil_kernel
def _describe(
    state: State,
    query: Query,
    work: Buffers,
    threads: int,
    ties: int,
    cache: np.ndarray,
    places: np.ndarray,
    bells: np.ndarray,
    left: np.ndarray,
    sums: np.ndarray,
    pools: np.ndarray,
    vectors: np.ndarray,
    buckets: np.ndarray,
    spare: np.ndarray,
    features: np.ndarray,
) -> None:
    """Each group of features fills its own columns, and reads no other's."""
    activity.decayed_sums(cache, places, query.at, sums)
    similarity.pool(work, ties, query.at, left, pools)
    affinity.query_vectors(state, work, threads, vectors)
    activity.describe(cache, places, sums, query.at, features[:, :_RHYTHM])
    rhythm.describe(cache, places, bells, query.at, spare, features[:, _RHYTHM:_SIMILARITY])
    similarity.describe(pools, sums, features[:, _SIMILARITY:_AFFINITY])
    affinity.describe(cache, places, vectors, buckets, features[:, _AFFINITY:_CONTEXT])
    context.describe(state, query, work, threads, spare[:, 0], features[:, _CONTEXT:_EMBEDDINGS])


def stored_query(state: State, row: int, until: int | None = None) -> Query:
    """The query for a question in the tables. It sees what came before it, or before `until`."""
    at, _, start, asker, _, sizes, *_ = state.questions[row].item()
    end = start + int(sizes.sum())
    lists = state.post_terms[start : end - int(sizes[t.MENTIONS])]
    mentioned = mentioned_people(
        state.term_keys[state.post_terms[start + len(lists) : end] // t.FIELDS]
    )
    return Query(lists, sizes.copy(), mentioned, asker, at, at if until is None else until)
