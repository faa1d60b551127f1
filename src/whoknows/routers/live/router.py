"""`live`, the default router, which learns from each post as it arrives, and `handoff`."""

import math
from collections.abc import Collection, Sequence
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from whoknows.data.history import History
from whoknows.data.posts import Question, Record
from whoknows.data.timeline import Timeline
from whoknows.data.times import NEVER
from whoknows.parallel import cores, parallel_map
from whoknows.progress import notice, progress
from whoknows.routers.base import RUN_DEPTH, Expert, Router, Routing, Run
from whoknows.routers.live.explaining.experts import described
from whoknows.routers.live.explaining.reasons import NO_EVIDENCE, NOTHING_KNOWN
from whoknows.routers.live.features.embeddings import Embeddings
from whoknows.routers.live.features.encoder import sentence
from whoknows.routers.live.features.shortlist import NOBODY, Shortlist, Shortlister, stored_query
from whoknows.routers.live.ranker.network import (
    ANSWER_ODDS,
    ANSWER_SCORE,
    HANDOFF_ODDS,
    HANDOFF_SCORE,
    Ranker,
    probability,
)
from whoknows.routers.live.ranker.ordering import best_places, outputs_for
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.state.index import PostIndex, QuestionTerms
from whoknows.routers.live.state.released import released_records
from whoknows.routers.live.state.tables import FIELDS, NONE, QUESTIONS, TAGS
from whoknows.routers.ranking import known_codes, unknown_tag_notices
from whoknows.store.models import load_model, save_model

#: A warm-up ranks this many of the newest questions. A thread is worth starting for this many.
_WARMING, _LEAST_PER_THREAD = 200, 16
_FIELDS_OF = attrgetter(*(field.name for field in fields(Expert)))


class LiveRouter(Router):
    """Shortlists people from an index of the posts, and ranks them with a small network.

    `ranker` defaults to the shipped weights, so `fit` only indexes the history. `embeddings`
    names a sentence-embedding model. One router serves one caller at a time.
    """

    name = "live"
    refit = None
    #: The output that it ranks by, and the one whose chance a backtest reports.
    _SCORE: ClassVar[int] = ANSWER_SCORE
    _ODDS: ClassVar[int] = ANSWER_ODDS

    def __init__(self, ranker: Ranker | None = None, embeddings: str | None = None) -> None:
        self.ranker = ranker or Ranker.load()
        self.embedding_model = embeddings
        self.embeddings: Embeddings | None = None
        self._index: PostIndex | None = None
        self._shortlisters = [Shortlister()]

    @classmethod
    def sharing(cls, other: "LiveRouter") -> Self:
        """A router of this class on another's state and weights, with nothing copied."""
        router = cls(other.ranker, other.embedding_model)
        router._index, router.embeddings = other.index, other.embeddings
        router._shortlisters = other._shortlisters
        return router

    @property
    def index(self) -> PostIndex:
        """What the router knows of the community. Before `fit`, that is nothing."""
        if self._index is None:
            return self.fit(Timeline.of(History.of())).index
        return self._index

    def fit(self, timeline: Timeline) -> Self:
        """Index a history."""
        self._index, self._shortlisters = None, [Shortlister()]  # a large one is freed first
        self.embeddings = self.embeddings_of(timeline)
        index = PostIndex.laid_out(timeline)
        del timeline  # on the largest sites this frees gigabytes before the lists fill up
        self._index = index.fill_lists()
        return self

    def embeddings_of(self, timeline: Timeline) -> Embeddings | None:
        """The embeddings of a timeline's questions, if this router uses any."""
        if self.embedding_model is None:
            return None
        return Embeddings.of(self.embedding_model, timeline, self.embeddings)

    def observe(self, record: Record) -> None:
        """Take in a new, late, changed or deleted post. The next question sees it."""
        self.index.observe(record)
        if self.embeddings is not None and isinstance(record, Question):
            row = self.index.question_ids.code(record.id)
            self.embeddings.put(row, sentence(record.title, record.body))

    def warm_up(self) -> None:
        """Read the state into memory, and cache the profiles that the newest questions needed."""
        self.index.storage.page_in()
        for row in self.index.storage.listed(self.index.state.site_lists[QUESTIONS])[
            -_WARMING:
        ].tolist():
            self.stored_shortlist(row, self.index.present())

    def query(self, question: Question) -> tuple[Query, QuestionTerms]:
        """A question in the state's numbers, asked no earlier than the newest post."""
        index, terms = self.index, self.index.terms_of(question, learn=False)
        asker = NONE if question.author in index.bots else index.people.code(question.author)
        mentioned = index.mentioned(question)
        at = index.present(question.created_at)
        return Query(terms.lists, terms.sizes, mentioned, asker, at, NEVER), terms

    def shortlist(
        self,
        question: Question,
        query: Query,
        least: int = 0,
        wanted: np.ndarray = NOBODY,
        thread: int = 0,
    ) -> Shortlist:
        """The people worth scoring for a question and its query, with their features."""
        vectors = None
        if self.embeddings is not None:
            text, row = (
                sentence(question.title, question.body),
                self.index.question_ids.code(question.id),
            )
            vectors = self.embeddings.vectors, self.embeddings.vector(text, row)
        return self._shortlisters[thread](self.index.state, query, least, wanted, vectors)

    def stored_shortlist(self, row: int, at: int, wanted: np.ndarray = NOBODY) -> Shortlist:
        """The shortlist for the question at this row of the index, as if it were asked `at`."""
        index, embeddings = self.index, self.embeddings
        query = stored_query(index.state, row, NEVER)._replace(at=at)
        vectors = None if embeddings is None else (embeddings.vectors, embeddings.vectors[row])
        return self._shortlisters[0](index.state, query, 0, wanted, vectors)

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
        asked = self.query(question)
        with self.index.without(self.index.question_ids.code(question.id)):
            return self._route(question, *asked, k, exclude, only, reasons)

    def route_many(
        self, questions: Sequence[Question], k: int = 10, *, reasons: bool = True
    ) -> list[Routing]:
        """As `route` for each question, on all the cores."""
        # Taking a thread out changes the state, so questions that are in it go one at a time.
        known = [self.index.question_ids.code(question.id) != NONE for question in questions]
        new = [question for question, seen in zip(questions, known, strict=True) if not seen]
        threads = max(min(cores(), len(new) // _LEAST_PER_THREAD), 1)
        self._shortlisters += [Shortlister() for _ in range(threads - len(self._shortlisters))]

        def route_share(thread: int) -> list[Routing]:
            share = new[len(new) * thread // threads : len(new) * (thread + 1) // threads]
            return [
                self._route(each, *self.query(each), k, (), None, reasons, thread) for each in share
            ]

        routed = (
            routing for share in parallel_map(route_share, range(threads)) for routing in share
        )
        return [
            self.route(question, k, reasons=reasons) if seen else next(routed)
            for question, seen in zip(questions, known, strict=True)
        ]

    def _route(
        self,
        question: Question,
        query: Query,
        terms: QuestionTerms,
        k: int,
        exclude: Collection[str],
        only: Collection[str] | None,
        reasons: bool,
        thread: int = 0,
    ) -> Routing:
        index = self.index
        wanted = NOBODY if only is None else known_codes(only, index.people)
        listed = self.shortlist(question, query, k + len(exclude), wanted, thread)
        outputs = outputs_for(self.ranker, listed)
        barred = None if only is None else ~np.isin(listed.people, wanted)
        if exclude:
            excluded = np.isin(listed.people, known_codes(exclude, index.people))
            barred = excluded if barred is None else barred | excluded
        ranked, called = (
            best_places(outputs, score, listed.people, query, k, barred).tolist()
            for score in (self._SCORE, HANDOFF_SCORE)
        )
        places = list(dict.fromkeys(ranked + called))
        rows = np.array(places, np.intp)
        experts = described(index, query, terms if reasons else None, listed, rows)[0]
        best = outputs[rows].astype(float)
        scores, chances = best.tolist(), probability(best[:, ANSWER_ODDS:]).tolist()
        for expert, own_scores, own_chances in zip(experts, scores, chances, strict=True):
            expert.score = own_scores[self._SCORE]
            expert.probability, expert.handoff_probability = own_chances
        people, row_of = experts[: len(ranked)], {place: row for row, place in enumerate(places)}
        handoffs = [
            _rescored(experts[row], scores[row][HANDOFF_SCORE])
            for row in map(row_of.__getitem__, called)
        ]

        # Nobody would call in a person who has never answered and has no tie to the subject.
        handoffs = [one for one in handoffs if one.answers or one.reasons[:1] != [NO_EVIDENCE]]

        notices = []
        if not (query.lists[: query.sizes[TAGS]] >= FIELDS).all():
            notices = unknown_tag_notices(question.labels, index.tags)
        if reasons and experts and all(expert.reasons[0] == NO_EVIDENCE for expert in experts):
            notices.append(NOTHING_KNOWN)
        nobody = math.prod(1 - (expert.probability or 0) for expert in people)
        return Routing(people, 1 - nobody, notices, handoffs)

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
        """Index the history, and rank each question of the window by the posts before it."""
        timeline = timeline.before(until)
        rows, embeddings = timeline.window(start, until), self.embeddings_of(timeline)
        index, shortlister = PostIndex.laid_out(timeline), Shortlister()
        del timeline
        state, cut = index.fill_lists().state, index.clock.inner(start) if frozen else None
        people = np.full((len(rows), depth), NONE, np.int32)
        scores, chances = np.zeros((2, len(rows), depth), np.float32)
        with progress("Replaying questions", len(rows)) as advance:
            for place, row in enumerate(rows):
                query = stored_query(state, row, cut)
                vectors = (
                    None if embeddings is None else (embeddings.vectors, embeddings.vectors[row])
                )
                listed = shortlister(state, query, depth, vectors=vectors)
                outputs = outputs_for(self.ranker, listed)
                barred = None if candidates is None else ~candidates[listed.people]
                best = best_places(outputs, self._SCORE, listed.people, query, depth, barred)
                people[place, : len(best)] = listed.people[best]
                scores[place, : len(best)] = outputs[best, self._SCORE]
                chances[place, : len(best)] = probability(outputs[best, self._ODDS])
                advance(1)
        return Run(rows, people, scores, chances)

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The manifest and arrays of the state, without the weights."""
        manifest, arrays = self.index.saved()
        if self.embeddings is not None:
            arrays |= {"vectors": self.embeddings.vectors, "digests": self.embeddings.digests}
        return {"index": manifest, "embeddings": self.embedding_model}, arrays

    def restore(self, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Take on a state from `saved`."""
        self._index = PostIndex.from_saved(manifest["index"], arrays)
        self._shortlisters = [Shortlister()]
        self.restore_embeddings(manifest, arrays)
        return self

    def restore_embeddings(self, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """Take on only the embeddings from `saved`, for the next `fit` to reuse."""
        self.embedding_model = model = manifest["embeddings"]
        self.embeddings = Embeddings(model, arrays["vectors"], arrays["digests"]) if model else None

    def save(self, folder: Path | str) -> None:
        """Write the state and the weights."""
        (state, arrays), (network, weights) = self.saved(), self.ranker.saved()
        save_model(folder, state | {"network": network}, arrays | weights)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        """Read a router that `save` wrote."""
        manifest, arrays = load_model(folder)
        if "memory" in manifest:
            notice(f"{folder} is from an earlier version: its posts now get the shipped weights.")
            history = History.from_records(released_records(manifest["memory"], arrays))
            return cls(embeddings=manifest["embeddings"]).fit(Timeline.of(history))
        return cls(Ranker.from_saved(manifest["network"], arrays)).restore(manifest, arrays)


class HandoffRouter(LiveRouter):
    """Ranks the people whom a regular would call in, by another output of `live`'s network."""

    name = "handoff"
    _SCORE, _ODDS = HANDOFF_SCORE, HANDOFF_ODDS


def _rescored(expert: Expert, score: float) -> Expert:
    # `dataclasses.replace` is several times as slow, and this runs for each hand-off.
    twin = Expert(*_FIELDS_OF(expert))
    twin.score, twin.reasons, twin.cited = score, list(expert.reasons), list(expert.cited)
    return twin
