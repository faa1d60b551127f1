"""Shortlists with their features: for a question being served, replayed or learned from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.routers.live.features.columns import as_inputs, by_name
from whoknows.routers.live.features.extraction import describe
from whoknows.routers.live.retrieval.candidates import SHORTLIST, gather
from whoknows.routers.live.retrieval.embeddings import Meanings
from whoknows.routers.live.retrieval.matches import find_matches
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.state.engine import Engine
from whoknows.routers.live.state.replay import Replay

NOBODY = np.empty(0, np.int32)


@dataclass(slots=True)
class Shortlist:
    """People worth scoring, most promising first, each with a row of features and of inputs."""

    people: np.ndarray
    features: np.ndarray
    inputs: np.ndarray
    matches: np.ndarray  #: the similar past answers, by anyone


def shortlist(
    engine: Engine,
    meanings: Meanings | None,
    query: Query,
    least: int = 0,
    wanted: np.ndarray = NOBODY,
) -> Shortlist:
    """The one way that features are made.

    The list has `least` people if that many are found, and those `wanted` if they have answered.
    """
    engine.look_from(query.at)
    state, scratch = engine.state, engine.scratch
    scratch.fit(state)
    if len(wanted):
        wanted = state.answerer_of[wanted]
        wanted = wanted[state.answered_lists["size"][wanted] > 0]
    matches = find_matches(state, query, scratch.answer_places)
    evidence = gather(state, query, matches, max(least, SHORTLIST), wanted, scratch.answerer_places)
    profiles = scratch.profiles.of(state, evidence.answerers)
    people, features = describe(state, query, matches, evidence, profiles)
    if meanings is not None and query.vector is not None:
        meanings.describe(state, query.vector, people, by_name(features))
    return Shortlist(people, features, as_inputs(features), matches.answers)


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
    elif rows:
        replay.approach(int(replay.engine.state.questions[rows.start]["at"]))
    for row in rows:
        query = stored_query(replay.engine, meanings, row)
        if frozen_at is None:
            replay.until(query.at)
        yield replay.engine, query
