"""All that the router knows of a community, and how one more post changes it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from whoknows.data.posts import PUBLIC, Answer, Comment, Deletion, Person, Question, Record, kind_of
from whoknows.data.timeline import Timeline
from whoknows.data.timeline_encoding import COMMENT_PREFIX
from whoknows.data.times import NEVER, micros
from whoknows.data.vocabulary import Vocabulary
from whoknows.errors import WhoknowsError
from whoknows.routers.live.state import bulk, terms, tokens, updates
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.clock import Clock
from whoknows.routers.live.state.storage import Storage
from whoknows.routers.live.state.strings import Texts
from whoknows.routers.live.state.tables import NONE, State

#: Reasons quote titles, and link to threads, from this many of the newest questions.
QUOTED_QUESTIONS = 2_000_000
_SCALARS = ("votes_until", "named", "stale")
_VOCABULARIES = ("people", "tags", "question_ids", "message_ids")
_TEXTS = ("names", "titles", "urls")
_FIELD_OF_PART = np.array(t.FIELD_OF_PART, np.int32)


class QuestionTerms(NamedTuple):
    """A question's terms, with the text that they stand for."""

    lists: np.ndarray  #: as in `State.post_terms`
    sizes: np.ndarray  #: of each part
    labels: list[str]  #: its tags, and then its paths
    words: tokens.Words


@dataclass
class PostIndex:
    """The state, with the ids, names and titles that go with its rows.

    A post that is referred to before it arrives gets an empty row, so any order of arrival ends in
    the same state. An edit takes the old post out and puts the new one in.
    """

    storage: Storage
    clock: Clock
    people: Vocabulary
    tags: Vocabulary
    question_ids: Vocabulary
    message_ids: Vocabulary
    names: Texts
    titles: Texts  #: of public questions only, as are the `urls`
    urls: Texts
    bots: set[str]
    votes_until: int
    #: People from this code on first appeared after the bulk load, which did not read their names.
    named: int
    #: Set by the rare changes that only a fresh load gets right: someone turns out not to be a
    #: bot, or a long silence changes.
    stale: bool

    @classmethod
    def laid_out(cls, timeline: Timeline) -> Self:
        """The index of a timeline, once `fill_lists` is called. The timeline can be freed first."""
        clock, count = Clock.of(timeline.asked_at, timeline.messages.at), len(timeline.asked_at)
        quoted = range(max(count - QUOTED_QUESTIONS, 0), count)
        public = pl.when(pl.col("visibility") == PUBLIC).then(pl.col("title", "url"))
        titles, urls = timeline.question_columns(quoted, public)
        people = timeline.history.people
        names = (
            pl.LazyFrame({"id": timeline.people.series()})
            .join(people, on="id", how="left", maintain_order="left")
            .select(pl.coalesce("name", "handle"))
        )
        own = {name: getattr(timeline, name) for name in _VOCABULARIES}
        return cls(
            bulk.lay_out(timeline, clock),
            clock,
            **{name: ids.head(len(ids)) for name, ids in own.items()},
            names=Texts.of(names.collect().to_series()),
            titles=Texts.of(titles, quoted.start),
            urls=Texts.of(urls, quoted.start),
            bots=set(people.filter("bot").select("id").collect().to_series()),
            votes_until=timeline.votes_until,
            named=len(timeline.people),
            stale=False,
        )

    def fill_lists(self) -> Self:
        """Finish what `laid_out` began."""
        bulk.fill_lists(self.storage, len(self.question_ids), len(self.message_ids))
        return self

    @property
    def state(self) -> State:
        """The arrays as they are now. Any change may replace them."""
        return self.storage.state

    @property
    def newest(self) -> int:
        """The time of the newest post, or `-NEVER`."""
        return self.last_post(self.state.site_lists)

    def last_post(self, lists: np.ndarray) -> int:
        """The time of the last post in one person's lists or the site's, or `-NEVER`."""
        state, last = self.state, -NEVER
        for posts, (start, size, _) in zip(
            (state.questions, state.messages), lists[: t.ANSWERS].tolist(), strict=True
        ):
            if size:
                last = max(last, int(posts[state.entries[start + size - 1]]["at"]))
        return self.clock.real(last)

    def present(self, time: datetime | None = None) -> int:
        """A query's time by the router's clock: just after the newest post, or a later `time`."""
        newest = self.newest
        real = newest + 1 if time is None else max(micros(time), newest)
        return self.clock.inner(max(real, 0), newest)

    def knows_name_of(self, person: str) -> bool:
        """False if the person may have a name among the imported people that `names` lacks."""
        return len(self.people) == self.named or self.people.code(person) < self.named

    def terms_of(self, question: Question, *, learn: bool) -> QuestionTerms:
        """A question's terms. To `learn` them, as the timeline has them, adds the new ones.

        They then include its mentions, and leave out the tags that it got later.
        """
        as_asked = replace(question, later_tags=()) if learn and question.later_tags else question
        tags, paths = sorted(as_asked.labels), terms.path_prefixes(question.paths)
        codes = map(self.tags.add if learn else self.tags.code, tags)
        labels = np.array(terms.tag_keys(tags, codes) + terms.path_keys(paths), np.int64)
        words = tokens.question_words([question.title], [question.body])
        named = self._mention_keys(question.mentions if learn else ())
        sizes = np.array([len(tags), len(paths), *words.sizes[0].tolist(), len(named)], np.uint8)
        found = self.storage.terms_of(np.concatenate([labels, words.keys, named]), learn=learn)
        lists = t.FIELDS * found + _FIELD_OF_PART.repeat(sizes)
        return QuestionTerms(lists, sizes, tags + paths, words)

    def mentioned(self, question: Question) -> np.ndarray:
        """The codes of the people whom a question mentions; `NONE` for one who is not known."""
        return np.array(
            [self.people.code(each) for each in self._named(question.mentions)], np.int32
        )

    @contextmanager
    def without(self, question: int) -> Iterator[None]:
        """Take a thread out, if there is one at this row, and put it back after the block."""
        if question == NONE or not self.state.questions[question]["indexed"]:
            yield
            return
        self.storage.apply(updates.DROP_THREAD, question)
        try:
            yield
        finally:
            self.storage.apply(updates.ADD_THREAD, question)

    def observe(self, record: Record) -> None:
        """Take in a new, changed or deleted post, or a person's details."""
        match record:
            case Question():
                self._put_question(record)
            case Answer() | Comment():
                self._put_message(record)
            case Person():
                self._put_person(record)
            case Deletion(kind="question"):
                self._delete_question(self.question_ids.code(record.id))
            case Deletion(kind="person"):
                self._put_person(Person(id=record.id))
            case Deletion():
                self._delete_message(self.message_ids.code(message_id(record)))

    def _person_row(self, person: str | None) -> int:
        if person is None or person in self.bots:
            return NONE
        row = self.people.add(person)
        self.storage.reserve(row + 1, "person_lists", "changes")
        return row

    def _question_row(self, question: str) -> int:
        row = self.question_ids.add(question)
        self.storage.reserve(row + 1, "questions", "thread_lists")
        return row

    def _message_row(self, message: str) -> int:
        count = len(self.message_ids)
        if (row := self.message_ids.add(message)) == count:
            self.storage.reserve(row + 1, "messages")
            self.state.messages[row]["question"] = NONE
        return row

    def _named(self, mentions: Sequence[str]) -> list[str]:
        return sorted(set(mentions) - self.bots)[: terms.MOST_MENTIONS]

    def _mention_keys(self, mentions: Sequence[str]) -> np.ndarray:
        return terms.mention_keys(np.array(list(map(self._person_row, self._named(mentions))), int))

    def _note_time(self, created_at: datetime, before: int | None, counts: bool = True) -> int:
        """A post's time by the router's clock. `before` is the time that it had, if it is known."""
        time = micros(created_at)
        if counts:
            self.stale |= not self.clock.note(time, self.newest)
        at = self.clock.inner(time)
        self.stale |= before is not None and before != at and self.clock.borders_silence(before)
        return at

    def _put_question(self, question: Question) -> None:
        if question.id is None or question.created_at is None:
            raise WhoknowsError("A question needs an id and a time to be observed.")
        row, author = self._question_row(question.id), self._person_row(question.author)
        found, stored = self.terms_of(question, learn=True), self.state.questions[row]
        at = self._note_time(question.created_at, int(stored["at"]) if stored["indexed"] else None)
        accepted = NONE if question.accepted_id is None else self._message_row(question.accepted_id)
        marked = question.accepted_at
        same_thread = (stored["at"], stored["author"]) == (at, author)
        self.storage.apply(updates.DROP_QUESTION if same_thread else updates.DROP_THREAD, row)
        public = question.visibility == PUBLIC
        self.state.questions[row] = (
            *(at, NEVER if marked is None else self.clock.inner(micros(marked))),
            *(self.storage.keep_terms(found.lists), author, accepted, found.sizes),
            *(False, public, question.closed),
        )
        self.storage.apply(updates.ADD_THREAD, row)
        self.titles[row], self.urls[row] = (question.title, question.url) if public else ("", "")

    def _put_message(self, message: Answer | Comment) -> None:
        row, author = self._message_row(message_id(message)), self._person_row(message.author)
        question, stored = self._question_row(message.question_id), self.state.messages[row]
        before = int(stored["at"]) if stored["indexed"] else None
        at = self._note_time(message.created_at, before, self.state.questions[question]["indexed"])
        if stored["question"] != NONE:
            self.storage.apply(updates.DROP_MESSAGE, row)
        # What a bot or nobody wrote is evidence about no one, so it gets no terms.
        body, mentions = (None, ()) if author == NONE else (message.body, message.mentions)
        words, named = tokens.message_words([body]).keys, self._mention_keys(mentions)
        found = self.storage.terms_of(np.concatenate([words, named]), learn=True)
        score = 0
        if isinstance(message, Answer) and micros(message.created_at) > self.votes_until:
            score = message.score or 0
        self.state.messages[row] = (
            *(at, self.storage.keep_terms(t.FIELDS * found + t.MESSAGE), question, author),
            *(max(-t.MAX_SCORE, min(score, t.MAX_SCORE)), len(words), len(named)),
            *(False, isinstance(message, Comment), False),
        )
        self.storage.apply(updates.ADD_MESSAGE, row)

    def _delete_question(self, row: int) -> None:
        if row != NONE and (question := self.state.questions[row])["indexed"]:
            messages = self.state.messages[self.storage.listed(self.state.thread_lists[row])]
            if self.clock.silences:
                times = [int(question["at"]), *messages["at"].tolist()]
                self.stale |= any(map(self.clock.borders_silence, times))
            self.storage.apply(updates.DROP_THREAD, row)
            self.titles[row] = self.urls[row] = None

    def _delete_message(self, row: int) -> None:
        if row != NONE and (message := self.state.messages[row])["question"] != NONE:
            self.storage.apply(updates.DROP_MESSAGE, row)
            message["question"] = NONE
            self.stale |= self.clock.borders_silence(int(message["at"]))

    def _put_person(self, person: Person) -> None:
        if not person.bot:
            self.stale |= person.id in self.bots
            self.bots.discard(person.id)
            self.names[self._person_row(person.id)] = person.name or person.handle
        elif person.id not in self.bots:
            self.bots.add(person.id)
            if (row := self.people.code(person.id)) != NONE:
                self._discredit(row)

    def _discredit(self, person: int) -> None:
        """Make someone's posts nobody's."""
        questions, messages = self.state.questions, self.state.messages
        for row in np.flatnonzero(messages["author"][: len(self.message_ids)] == person)[::-1]:
            if messages[row]["question"] != NONE:
                self.storage.apply(updates.DROP_MESSAGE, row)
                messages[row]["author"], messages[row]["words"], messages[row]["mentions"] = (
                    NONE,
                    0,
                    0,
                )
                self.storage.apply(updates.ADD_MESSAGE, row)
        for row in self.storage.listed(self.state.person_lists[person, t.QUESTIONS]).tolist():
            with self.without(row):
                questions[row]["author"] = NONE

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The manifest and the arrays to save."""
        arrays = self.storage.arrays(
            len(self.question_ids), len(self.message_ids), len(self.people)
        )
        for name in _VOCABULARIES + _TEXTS:
            arrays |= getattr(self, name).arrays(f"{name}_")
        manifest = {name: getattr(self, name) for name in _SCALARS}
        return manifest | {"bots": sorted(self.bots), "clock": asdict(self.clock)}, arrays

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """The inverse of `saved`."""
        parts = {name: manifest[name] for name in _SCALARS}
        parts |= {name: Vocabulary.from_arrays(arrays, f"{name}_") for name in _VOCABULARIES}
        parts |= {name: Texts.from_arrays(arrays, f"{name}_") for name in _TEXTS}
        storage = Storage(State._make(arrays[name] for name in State._fields))
        return cls(storage, Clock(**manifest["clock"]), bots=set(manifest["bots"]), **parts)


def message_id(record: Answer | Comment | Deletion) -> str:
    """What a reply or a comment is called among the `message_ids`."""
    return COMMENT_PREFIX + record.id if kind_of(record) == "comment" else record.id
