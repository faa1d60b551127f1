"""`live`: the default router, which learns from each post as it arrives."""

import math
from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from whoknows.data.history import History
from whoknows.data.posts import Question, Record
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, from_micros
from whoknows.progress import progress
from whoknows.routers.base import RUN_DEPTH, Expert, Router, Routing, Run
from whoknows.routers.live.explaining.facts import facts_of
from whoknows.routers.live.explaining.reasons import RECENT_DAYS, explain, gains
from whoknows.routers.live.features.shortlist import NOBODY, replayed, shortlist, stored_query
from whoknows.routers.live.ranker.network import ANSWERS, SCORE, Network, probability
from whoknows.routers.live.retrieval.embeddings import Meanings
from whoknows.routers.live.retrieval.encoder import sentence
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.state.memory import Memory
from whoknows.routers.live.state.replay import Replay
from whoknows.routers.live.state.tables import NONE, STRANGER
from whoknows.routers.live.state.terms import traits
from whoknows.routers.ranking import choose, known_codes, top_k, unknown_tag_notices
from whoknows.store.models import load_model, save_model

_WARMING = 200


class LiveRouter(Router):
    """Shortlists people from running counts, and ranks them with a small network.

    `network` defaults to the shipped weights, so `fit` only replays the history. `embeddings`
    names a sentence-embedding model. One router serves one thread at a time.
    """

    name = "live"

    def __init__(self, network: Network | None = None, embeddings: str | None = None) -> None:
        self.network = network or Network.load()
        self.embeddings = embeddings
        self.meanings: Meanings | None = None
        self._memory: Memory | None = None

    @property
    def memory(self) -> Memory:
        """What the router knows of the community. Before `fit`, that is nothing."""
        if self._memory is None:
            return self.fit(Timeline.of(History.of())).memory
        return self._memory

    def fit(self, timeline: Timeline) -> Self:
        """Replay a history."""
        self._memory = None  # a large one is freed before the next is built
        self.meanings = self.meanings_of(timeline)
        replay = Replay(timeline)
        memory = Memory.of(timeline, replay)
        del timeline  # on the largest sites this frees two gigabytes before the state fills up
        replay.finish()
        self._memory = memory
        return self

    def meanings_of(self, timeline: Timeline) -> Meanings | None:
        """The embeddings of a timeline's questions, if this router uses any."""
        if self.embeddings is None:
            return None
        return Meanings.of(self.embeddings, timeline, self.meanings)

    def observe(self, record: Record) -> None:
        """Take in a new, late, changed or deleted post. The next question sees it."""
        self.memory.observe(record)
        if self.meanings is not None and isinstance(record, Question):
            row = self.memory.question_ids.code(record.id)
            self.meanings.put(row, sentence(record.title, record.body))

    def warm_up(self) -> None:
        """Read the state into memory, and cache the profiles that the newest questions needed."""
        engine = self.memory.engine
        engine.page_in()
        for row in range(len(self.memory.question_ids))[-_WARMING:]:
            shortlist(
                engine, None, stored_query(engine, None, row)._replace(at=self.memory.present())
            )

    def query(self, question: Question) -> Query:
        """A question in the engine's numbers, asked no earlier than the newest post."""
        memory, vector = self.memory, None
        if self.meanings is not None:
            row = memory.question_ids.code(question.id)
            vector = self.meanings.vector(sentence(question.title, question.body), row)
        asker, at = memory.people.code(question.author), memory.present(question.created_at)
        if asker == NONE and question.author is not None:
            asker = STRANGER
        if question.author in memory.bots:
            asker = NONE
        return Query(
            *memory.terms_of(question, learn=False), traits(question.title), asker, at, vector
        )

    def route(
        self,
        question: Question,
        k: int = 10,
        *,
        exclude: Collection[str] = (),
        only: Collection[str] | None = None,
        reasons: bool = True,
    ) -> Routing:
        """The best `k` people. A question already observed is ranked as if its thread were not."""
        memory, query = self.memory, self.query(question)
        row = memory.question_ids.code(question.id)
        wanted = NOBODY if only is None else known_codes(only, memory.people)
        with nullcontext() if row == NONE else memory.without(row):
            listed = shortlist(memory.engine, self.meanings, query, k + len(exclude), wanted)
            layers = self.network.activations(self.network.standardise(listed.inputs))
            scores = layers[-1][:, SCORE].copy()
            places = choose(scores, listed.people, k, memory.people, None, exclude, only)
            best = layers[-1].take(places, 0).astype(float)
            chances = probability(best[:, ANSWERS])
            now = memory.real_present(question.created_at)
            since, chosen = memory.clock.inner(now - RECENT_DAYS * DAY), listed.people[places]
            matches = listed.matches if reasons else listed.matches[:0]
            facts = facts_of(memory.engine.state, chosen, query.terms[: query.tags], matches, since)
            people = self._experts(chosen, best[:, SCORE], chances, facts)
            if reasons and people:
                lifts = gains(self.network, layers[0], places)
                explained = explain(memory, lifts, listed, places, facts, now)
                for expert, lines in zip(people, explained, strict=True):
                    expert.reasons = lines
        notices = (
            []
            if query.terms[: query.tags].all()
            else unknown_tag_notices(question.labels, memory.tags)
        )
        return Routing(people, 1 - math.prod(1 - chance for chance in chances.tolist()), notices)

    def _experts(
        self, people: np.ndarray, scores: np.ndarray, chances: np.ndarray, facts: np.ndarray
    ) -> list[Expert]:
        memory = self.memory
        columns = (a.tolist() for a in (people, scores, chances, facts["answers"], facts["last"]))
        return [
            Expert(
                memory.people.name(code),
                score,
                memory.names[code] or None,
                [],
                chance,
                count,
                from_micros(memory.clock.real(at)),
            )
            for code, score, chance, count, at in zip(*columns, strict=True)
        ]

    def backtest(
        self,
        timeline: Timeline,
        start: int,
        until: int,
        *,
        depth: int = RUN_DEPTH,
        frozen: bool = False,
        candidates: NDArray[np.bool_] | None = None,
    ) -> Run:
        """Replay the history, ranking each question of the window just before it arrives."""
        timeline = timeline.before(until)
        rows, meanings = timeline.window(start, until), self.meanings_of(timeline)
        people = np.full((len(rows), depth), NONE, np.int32)
        scores, chances = np.zeros((2, len(rows), depth), np.float32)
        best = np.empty(depth, np.int32)
        with progress("Replaying questions", len(rows)) as advance:
            questions = replayed(timeline, meanings, rows, start if frozen else None)
            for row, (engine, query) in enumerate(questions):
                listed = shortlist(engine, meanings, query, depth)
                outputs = self.network(listed.inputs)
                merit = outputs[:, SCORE].copy()
                if candidates is not None:
                    merit[~candidates[listed.people]] = -np.inf
                places = best[: top_k(merit, listed.people, query.asker, best)]
                people[row, : len(places)] = listed.people[places]
                scores[row, : len(places)] = merit[places]
                chances[row, : len(places)] = probability(outputs[places, ANSWERS])
                advance(1)
        return Run(rows, people, scores, chances)

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The manifest and arrays of the state, without the weights."""
        manifest, arrays = self.memory.saved()
        if self.meanings is not None:
            arrays |= {"vectors": self.meanings.vectors, "digests": self.meanings.digests}
        return {"memory": manifest, "embeddings": self.embeddings}, arrays

    def restore(self, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Take on a state from `saved`."""
        self._memory = Memory.from_saved(manifest["memory"], arrays)
        self.restore_meanings(manifest, arrays)
        return self

    def restore_meanings(self, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """Take on only the embeddings from `saved`, for the next `fit` to reuse."""
        self.embeddings = model = manifest["embeddings"]
        self.meanings = Meanings(model, arrays["vectors"], arrays["digests"]) if model else None

    def save(self, folder: Path | str) -> None:
        """Write the state and the weights."""
        (state, arrays), (network, weights) = self.saved(), self.network.saved()
        save_model(folder, state | {"network": network}, arrays | weights)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        """Read a router that `save` wrote."""
        manifest, arrays = load_model(folder)
        return cls(Network.from_saved(manifest["network"], arrays)).restore(manifest, arrays)
