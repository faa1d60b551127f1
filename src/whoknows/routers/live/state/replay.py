"""Bulk replay: a timeline's posts go into an engine in time order, as far as asked."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from whoknows.data.posts import PUBLIC
from whoknows.data.timeline import VISIBILITY_LAG, Timeline
from whoknows.data.times import NEVER
from whoknows.progress import progress
from whoknows.routers.live.state import updates
from whoknows.routers.live.state.clock import Clock
from whoknows.routers.live.state.engine import Engine
from whoknows.routers.live.state.tables import MAX_SCORE, NONE, REVEAL, tag_buckets, tag_keys
from whoknows.routers.live.state.terms import BODY_CHARACTERS, TITLE_CHARACTERS, traits, word_keys

_CHUNK = 500_000


class Replay:
    """The whole timeline is laid out in the tables, but a post counts only once it is reached."""

    def __init__(self, timeline: Timeline) -> None:
        self.engine, self._now, self._people = Engine(), timeline.now, len(timeline.people)
        self._milestones = timeline.asked_at[_CHUNK::_CHUNK].tolist()
        self.clock = Clock.of(timeline.asked_at, timeline.answered_at)
        self._questions, self._answers = len(timeline.asked_at), len(timeline.answered_at)
        self.engine.reserve(len(timeline.people), "answerer_of", "asked_lists")
        # Untouched zeros take no memory, whereas growing holds two copies for a moment.
        posts = self._questions + self._answers
        self.engine.reserve(len(timeline.people), "answerers", "answered_lists")
        self.engine.reserve(2 * self._answers, "cells")
        self.engine.reserve(8 * posts, "entries")
        self.engine.reserve(len(timeline.tag_codes) + 8 * self._questions, "question_terms")
        self._lay_out_answers(timeline)
        self._lay_out_questions(timeline)

    def until(self, time: int) -> None:
        """Take in every post, mark and vote before `time`, by the router's clock."""
        self.engine.apply(updates.REPLAY, int(time), self._questions, self._answers)

    def freeze(self, time: int) -> None:
        """Take in all before `time`, and no later mark or vote however far the horizon moves."""
        self.approach(time)
        self.engine.tally["reveals"] = self.engine.tally["next_reveal"]

    def approach(self, time: int) -> None:
        """As `until`, for a long way: it shows progress, and frees the votes that it has passed."""
        tally = self.engine.tally
        with progress("Learning who knows what", self._questions) as advance:
            for milestone in map(self.clock.inner, self._milestones):
                self.until(min(milestone, time))
                if 3 * tally["next_reveal"] > tally["reveals"]:
                    self.engine.drop_old_reveals()
                advance(_CHUNK)
        self.until(time)

    def finish(self) -> None:
        """Take in the whole timeline."""
        self.approach(self.clock.inner(self._now))
        self.engine.drop_old_reveals()
        self.engine.trim(self._questions, self._answers, self._people)

    def _lay_out_answers(self, timeline: Timeline) -> None:
        self.engine.reserve(self._answers, "answers")
        answers = self.engine.state.answers[: self._answers]
        answers["at"] = self.clock.inner_times(timeline.answered_at)
        answers["question"], answers["author"] = timeline.answer_question, timeline.answerer
        undated = timeline.answered_at > timeline.votes_until
        answers["final_score"] = timeline.answer_scores().clip(-MAX_SCORE, MAX_SCORE) * undated

        marked = np.flatnonzero(timeline.accepted != NONE)
        voted = timeline.messages.answer[timeline.vote_message]
        counted = voted != NONE
        times = np.append(timeline.vote_at[counted], timeline.accepted_at[marked])
        order = np.argsort(times, kind="stable")
        reveals = np.zeros(len(times), REVEAL)
        reveals["at"] = self.clock.inner_times(times[order])
        reveals["answer"] = np.append(voted[counted], timeline.accepted[marked])[order]
        dated = timeline.vote_value[counted] * ~undated[voted[counted]]
        reveals["value"] = np.append(dated, np.zeros(len(marked), np.int32))[order]
        self.engine.state = self.engine.state._replace(reveals=reveals)
        self.engine.tally["reveals"] = len(reveals)

    def _lay_out_questions(self, timeline: Timeline) -> None:
        engine = self.engine
        self.engine.reserve(self._questions, "questions")
        questions = engine.state.questions[: self._questions]
        questions["at"], questions["asker"] = (
            self.clock.inner_times(timeline.asked_at),
            timeline.asker,
        )
        questions["accepted"], questions["thread"] = timeline.accepted, NONE
        questions["accepted_at"] = self.clock.inner_times(timeline.accepted_at)
        marked = np.flatnonzero(timeline.accepted != NONE)
        lag = timeline.accepted_at[marked] - timeline.answered_at[timeline.accepted[marked]]
        questions["accepted_at"][marked[lag == VISIBILITY_LAG]] = NEVER
        questions["tags"] = np.diff(timeline.tag_start)
        tag_terms = engine.terms_of(tag_keys(np.arange(len(timeline.tags))), learn=True)
        engine.state.terms["bucket"][tag_terms] = tag_buckets(timeline.tags.series())
        for rows, text in texts_in_chunks(timeline, "Reading questions"):
            part = questions[rows.start : rows.stop]
            part["public"], part["closed"] = text["public"], text["closed"]
            titles = text["title"].to_list()
            part["traits"] = list(map(traits, titles))
            keys, part["title_words"], part["words"] = word_keys(titles, text["body"].to_list())
            sizes = np.column_stack([part["tags"], part["words"]]).astype(np.int64)
            is_word = np.repeat(np.tile([False, True], len(rows)), sizes.ravel())
            tags = timeline.tag_codes[
                timeline.tag_start[rows.start] : timeline.tag_start[rows.stop]
            ]
            terms = np.empty(len(is_word), np.int32)
            terms[is_word], terms[~is_word] = engine.terms_of(keys, learn=True), tag_terms[tags]
            lengths = sizes.sum(axis=1)
            part["terms"] = engine.keep_terms(terms) + lengths.cumsum() - lengths


def texts_in_chunks(timeline: Timeline, task: str) -> Iterator[tuple[range, pl.DataFrame]]:
    """The questions' `title`, `body`, `public` and `closed`, a run of rows at a time."""
    count = len(timeline.asked_at)
    with progress(task, count) as advance:
        for start in range(0, count, _CHUNK):
            rows = range(start, min(start + _CHUNK, count))
            yield (
                rows,
                timeline.question_columns(
                    rows,
                    pl.col("title").str.head(TITLE_CHARACTERS),
                    pl.col("body").str.head(BODY_CHARACTERS),
                    pl.col("visibility").eq(PUBLIC).alias("public"),
                    "closed",
                ),
            )
            advance(len(rows))
