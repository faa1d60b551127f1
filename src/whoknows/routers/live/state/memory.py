"""All that the router remembers of a community, and how one more post changes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Self

import numpy as np
import polars as pl

from whoknows.data.posts import PUBLIC, Answer, Deletion, Person, Question, Record
from whoknows.data.timeline import VISIBILITY_LAG, Timeline
from whoknows.data.times import HOUR, NEVER, micros
from whoknows.data.vocabulary import Vocabulary
from whoknows.errors import WhoknowsError
from whoknows.routers.live.state import updates
from whoknows.routers.live.state.clock import Clock
from whoknows.routers.live.state.engine import Engine
from whoknows.routers.live.state.replay import Replay
from whoknows.routers.live.state.strings import Texts
from whoknows.routers.live.state.tables import MAX_SCORE, NONE, tag_buckets, tag_keys
from whoknows.routers.live.state.terms import traits, word_keys

#: Reasons quote titles from this many of the newest questions.
QUOTED_QUESTIONS = 2_000_000
#: The sums can be wound back this far before rounding swamps the shortest half-life.
_REWIND = 12 * HOUR
_RECENT_ROWS = 4096
_SCALARS = ("votes_until", "named", "stale")
_VOCABULARIES = ("people", "tags", "question_ids", "answer_ids")


@dataclass
class Memory:
    """The engine, with the ids, names and titles that go with its rows.

    A post that is mentioned before it arrives gets an empty row, so any order of arrival ends in
    the same state. An edit takes the old post out and puts the new one in.
    """

    engine: Engine
    clock: Clock
    people: Vocabulary
    tags: Vocabulary
    question_ids: Vocabulary
    answer_ids: Vocabulary
    names: Texts
    titles: Texts
    bots: set[str]
    votes_until: int
    #: People from this code on first posted after the replay, which did not read their names.
    named: int
    #: Set by the rare changes that only a fresh replay gets right: someone turns out not to be a
    #: bot, a long silence changes, or a post dated well after all the others is removed.
    stale: bool

    @classmethod
    def of(cls, timeline: Timeline, replay: Replay) -> Self:
        """The memory of a timeline, once its replay has finished."""
        count = len(timeline.asked_at)
        quoted = range(max(count - QUOTED_QUESTIONS, 0), count)
        title = pl.when(pl.col("visibility") == PUBLIC).then("title")
        people = timeline.history.people
        names = (
            pl.LazyFrame({"id": timeline.people.series()})
            .join(people, on="id", how="left", maintain_order="left")
            .select(pl.coalesce("name", "handle"))
        )
        return cls(
            replay.engine,
            replay.clock,
            **{n: Vocabulary.from_arrays(getattr(timeline, n).arrays()) for n in _VOCABULARIES[:3]},
            answer_ids=Vocabulary.of(timeline.message_ids.series().gather(timeline.answer_message)),
            names=Texts.of(names.collect().to_series()),
            titles=Texts.of(timeline.question_columns(quoted, title).to_series(), quoted.start),
            bots=set(people.filter("bot").select("id").collect().to_series()),
            votes_until=timeline.votes_until,
            named=len(timeline.people),
            stale=False,
        )

    @property
    def newest(self) -> int:
        """The time of the newest post, or `-NEVER`."""
        return self.clock.real(int(self.engine.tally["newest"]))

    def real_present(self, time: datetime | None = None) -> int:
        """The time of a query: just after the newest post, unless it is given and later."""
        return max(self.newest + 1 if time is None else max(micros(time), self.newest), 0)

    def present(self, time: datetime | None = None) -> int:
        """The same by the router's clock."""
        return self.clock.inner(self.real_present(time), self.newest)

    def observe(self, record: Record) -> None:
        """Take in a new, changed or deleted post, or a person's details."""
        match record:
            case Question():
                self._put_question(record)
            case Answer():
                self._put_answer(record)
            case Person():
                self._put_person(record)
            case Deletion(kind="question"):
                self._delete_question(self.question_ids.code(record.id))
            case Deletion(kind="answer"):
                self._delete_answer(self.answer_ids.code(record.id))
            case Deletion():
                self._put_person(Person(id=record.id))

    def terms_of(self, question: Question, *, learn: bool) -> tuple[np.ndarray, int, int]:
        """A question's tags and words as terms; how many are tags; how many are title words."""
        labels = sorted(question.labels)
        codes = list(map(self.tags.add if learn else self.tags.code, labels))
        words, in_title, _ = word_keys([question.title], [question.body])
        terms = self.engine.terms_of(np.concatenate([tag_keys(codes), words]), learn=learn)
        if learn:
            self.engine.state.terms["bucket"][terms[: len(codes)]] = tag_buckets(labels)
        return terms, len(codes), int(in_title[0])

    @contextmanager
    def without(self, question: int) -> Iterator[None]:
        """Take a question and its answers out, and put them back after the block."""
        engine, thread = self.engine, self.thread(question)
        for answer in thread:
            engine.apply(updates.DROP_ANSWER, answer)
        if engine.state.questions[question]["alive"]:
            engine.apply(updates.DROP_QUESTION, question)
            engine.state.questions[question]["alive"] = True
        try:
            yield
        finally:
            if engine.state.questions[question]["alive"]:
                engine.apply(updates.ADD_QUESTION, question)
            for answer in reversed(thread):
                engine.apply(updates.ADD_ANSWER, answer)

    def thread(self, question: int) -> list[int]:
        """The rows of a question's answers."""
        state, rows = self.engine.state, []
        row = int(state.questions[question]["thread"])
        while row != NONE:
            rows.append(row)
            row = int(state.answers[row]["next"])
        return rows

    def listed(self, head: np.void) -> np.ndarray:
        """The rows in one of the state's lists, oldest first."""
        return self.engine.state.entries[head["start"] : head["start"] + head["size"]]

    def knows_name_of(self, person: str) -> bool:
        """False if the person may have a name among the imported people that `names` lacks."""
        return len(self.people) == self.named or self.people.code(person) < self.named

    def activity(self, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many answers each of these answerers has written, and the time of the last."""
        state = self.engine.state
        heads = state.answered_lists.take(state.answerer_of[people])
        return heads["size"], state.answers["at"][state.entries[heads["start"] + heads["size"] - 1]]

    def _person_row(self, person: str | None) -> int:
        if person is None or person in self.bots:
            return NONE
        row = self.people.add(person)
        self.engine.reserve(row + 1, "answerer_of", "asked_lists")
        return row

    def _question_row(self, question: str) -> int:
        count = len(self.question_ids)
        if (row := self.question_ids.add(question)) == count:
            self.engine.reserve(row + 1, "questions")
            self.engine.state.questions[row]["thread"] = NONE
        return row

    def _answer_row(self, answer: str) -> int:
        count = len(self.answer_ids)
        if (row := self.answer_ids.add(answer)) == count:
            self.engine.reserve(row + 1, "answers")
            self.engine.state.answers[row]["question"] = NONE
        return row

    def _arrival(self, created_at: datetime) -> int:
        time = micros(created_at)
        self.stale |= not self.clock.note(time, self.newest)
        return self.clock.inner(time)

    def _put_question(self, question: Question) -> None:
        if question.id is None or question.created_at is None:
            raise WhoknowsError("A question needs an id and a time to be observed.")
        engine, row = self.engine, self._question_row(question.id)
        terms, tags, title_words = self.terms_of(question, learn=True)
        asker, at = self._person_row(question.author), self._arrival(question.created_at)
        accepted = NONE if question.accepted_id is None else self._answer_row(question.accepted_id)
        marked = (
            NEVER
            if question.accepted_at is None
            else self.clock.inner(micros(question.accepted_at))
        )
        public, before = question.visibility == PUBLIC, engine.state.questions[row]["at"]
        style = traits(question.title)
        with self.without(row):
            start, words = engine.keep_terms(terms), len(terms) - tags
            engine.state.questions[row] = (
                *(at, marked, start, asker, accepted, NONE),
                *(tags, title_words, words, style, True, public, question.closed),
            )
        self.titles[row] = question.title if public else None
        if accepted != NONE and engine.state.answers[accepted]["question"] == row:
            self._remind(accepted)
        self._move_clock(before, at)

    def _put_answer(self, answer: Answer) -> None:
        engine, row, at = self.engine, self._answer_row(answer.id), self._arrival(answer.created_at)
        question, author = self._question_row(answer.question_id), self._person_row(answer.author)
        stored = engine.state.answers[row]
        before = stored["at"]
        if stored["question"] != NONE:
            engine.apply(updates.DROP_ANSWER, row)
        score = (answer.score or 0) if micros(answer.created_at) > self.votes_until else 0
        stored["at"], stored["question"], stored["author"] = at, question, author
        stored["final_score"] = max(-MAX_SCORE, min(score, MAX_SCORE))
        engine.apply(updates.ADD_ANSWER, row)
        self._remind(row)
        self._move_clock(before, at)

    def _remind(self, row: int) -> None:
        """Schedule the moments at which an answer's score and mark become visible."""
        answer = self.engine.state.answers[row]
        question, at = self.engine.state.questions[answer["question"]], int(answer["at"])
        self.engine.remind(at + VISIBILITY_LAG, row)
        if question["alive"] and question["accepted"] == row and question["accepted_at"] != NEVER:
            self.engine.remind(max(at, int(question["accepted_at"])), row)

    def _delete_question(self, row: int) -> None:
        if row != NONE:
            with self.without(row):
                self.engine.state.questions[row]["alive"] = False
            self.titles[row] = None
            self._move_clock(self.engine.state.questions[row]["at"], -NEVER)

    def _delete_answer(self, row: int) -> None:
        if row != NONE and (answer := self.engine.state.answers[row])["question"] != NONE:
            self.engine.apply(updates.DROP_ANSWER, row)
            answer["question"] = NONE
            self._move_clock(answer["at"], -NEVER)

    def _put_person(self, person: Person) -> None:
        if not person.bot:
            self.stale |= person.id in self.bots
            self.bots.discard(person.id)
            self.names[self._person_row(person.id)] = person.name or person.handle
            return
        self.bots.add(person.id)
        if (row := self.people.code(person.id)) == NONE:
            return
        state = self.engine.state
        written = np.flatnonzero(state.answers["author"][: len(self.answer_ids)] == row)
        threads = {*state.answers["question"][written], *self.listed(state.asked_lists[row])}
        for thread in sorted(map(int, threads - {NONE})):
            answers = self.thread(thread)
            with self.without(thread):
                state.answers["author"][np.intersect1d(answers, written).astype(int)] = NONE
                if state.questions[thread]["asker"] == row:
                    state.questions[thread]["asker"] = NONE

    def _move_clock(self, before: int, at: int) -> None:
        """Follow the newest post, when a post that was dated `before` is now dated `at`."""
        tally, state = self.engine.tally, self.engine.state
        self.stale |= bool(before != at) and self.clock.borders_silence(int(before))
        if at >= tally["newest"]:
            tally["newest"] = at
        elif before == tally["newest"]:
            questions = state.questions[: len(self.question_ids)][-_RECENT_ROWS:]
            answers = state.answers[: len(self.answer_ids)][-_RECENT_ROWS:]
            times = questions["at"][questions["alive"]], answers["at"][answers["question"] != NONE]
            newest = np.concatenate(times).max(initial=-NEVER)
            if before - newest <= _REWIND:
                tally["newest"] = newest
            else:
                self.stale = True

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The manifest and the arrays to save."""
        self.engine.drop_old_reveals()
        arrays = self.engine.arrays() | self.names.arrays("name_") | self.titles.arrays("title_")
        for name in _VOCABULARIES:
            arrays |= getattr(self, name).arrays(f"{name}_")
        manifest = {name: getattr(self, name) for name in _SCALARS}
        return manifest | {"bots": sorted(self.bots), "clock": asdict(self.clock)}, arrays

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """The inverse of `saved`."""
        parts = {name: manifest[name] for name in _SCALARS}
        parts |= {name: Vocabulary.from_arrays(arrays, f"{name}_") for name in _VOCABULARIES}
        return cls(
            Engine.from_arrays(arrays),
            Clock(**manifest["clock"]),
            names=Texts.from_arrays(arrays, "name_"),
            titles=Texts.from_arrays(arrays, "title_"),
            bots=set(manifest["bots"]),
            **parts,
        )
