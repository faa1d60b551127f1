"""Shortlists with their features: for a question being served, replayed or learned from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.routers.live.columns import as_inputs
from whoknows.routers.live.engine import Engine
from whoknows.routers.live.features import describe
from whoknows.routers.live.meanings import Meanings
from whoknows.routers.live.replay import Replay

SHORTLIST = 128
NOBODY = np.empty(0, np.int32)


class Query(NamedTuple):
    """A question in the engine's own numbers."""

    terms: np.ndarray  #: its tags, then its title words, then its body words
    tags: int
    title_words: int
    traits: int
    asker: int
    at: int
    vector: np.ndarray | None = None


@dataclass(slots=True)
class Shortlist:
    """People worth scoring, most promising first, with a row of each array for each."""

    people: np.ndarray
    features: np.ndarray
    evidence: np.ndarray
    inputs: np.ndarray


def shortlist(
    engine: Engine,
    meanings: Meanings | None,
    query: Query,
    size: int = SHORTLIST,
    wanted: np.ndarray = NOBODY,
) -> Shortlist:
    """The one way that features are made. `wanted` people are included if they have answered."""
    engine.look_from(query.at)
    state = engine.state
    if len(wanted):
        wanted = state.answerer_of[wanted]
        wanted = wanted[state.answered_lists["size"][wanted] > 0]
    size = min(size, int(engine.tally["answerers"]))
    people, features, evidence = describe(state, *query[:6], size, wanted)
    if meanings is not None and query.vector is not None:
        meanings.describe(state, query.vector, people, features)
    return Shortlist(people, features, evidence, as_inputs(features))


def stored_query(engine: Engine, meanings: Meanings | None, row: int) -> Query:
    """The query for a question that is in the engine's tables."""
    at, _, start, asker, _, _, tags, title_words, words, traits, *_ = engine.state.questions[
        row
    ].item()
    terms = engine.state.question_terms[start : start + tags + words]
    vector = None if meanings is None else meanings.vectors[row]
    return Query(terms, tags, title_words, traits, asker, at, vector)


def replayed(
    timeline: Timeline, meanings: Meanings | None, rows: range, frozen_at: int | None = None
) -> Iterator[tuple[Engine, Query]]:
    """Each question, with the engine as it stood just before it or at `frozen_at`."""
    replay = Replay(timeline)
    if frozen_at is not None:
        replay.freeze(replay.clock.inner(frozen_at))
    for row in rows:
        query = stored_query(replay.engine, meanings, row)
        if frozen_at is None:
            replay.until(query.at)
        yield replay.engine, query
