"""A history as routers read it: arrays of dense codes in time order, with what was visible when."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data import timeline_encoding as encoding
from whoknows.data.history import TIME, History
from whoknows.data.timeline_encoding import VISIBILITY_LAG as VISIBILITY_LAG
from whoknows.data.timeline_encoding import Codes, Times
from whoknows.data.times import NEVER
from whoknows.data.vocabulary import UNKNOWN, Vocabulary


class Messages(NamedTuple):
    """Every reply and comment, in time order."""

    at: Times
    author: Codes
    question: Codes
    answer: Codes  #: the answer that it is part of; `UNKNOWN` for a comment or the asker's own
    is_comment: NDArray[np.bool_]


class Mentions(NamedTuple):
    """Every mention of a person who is no bot, in time order."""

    at: Times
    author: Codes  #: who wrote it
    person: Codes  #: whom it names
    question: Codes
    message: Codes  #: its row of `Messages`, or `UNKNOWN` where the question itself holds it


@dataclass(frozen=True)
class Timeline:
    """Questions, answers, messages, mentions and votes before `now`, each sorted by time.

    People and tags are numbered in order of first appearance, so no code depends on the future.
    A missing author or a bot is `UNKNOWN`. A question's category counts as one more tag. Messages
    whose question is missing or later than they are have been left out.

    All of a person's replies in a thread are one answer, dated by the first. It gains each
    reply's votes and accepted mark when those become visible. The asker's replies are no answer.
    """

    now: int
    people: Vocabulary
    tags: Vocabulary
    question_ids: Vocabulary
    message_ids: Vocabulary  #: a comment's begins with `COMMENT_PREFIX`

    asked_at: Times
    asker: Codes
    tag_start: Times  #: question `q` has the tags `tag_codes[tag_start[q] : tag_start[q + 1]]`
    tag_codes: Codes  #: each question's in alphabetical order
    accepted: Codes  #: the row of each question's accepted answer, or `UNKNOWN`
    accepted_message: Codes  #: the reply that bears the mark, which may be the asker's own
    accepted_at: Times  #: when that mark became visible, or `NEVER`

    answered_at: Times
    answerer: Codes
    answer_question: Codes
    answer_message: Codes  #: the reply that begins each answer
    scored: NDArray[np.bool_]  #: false for an answer from a source that has no scores

    messages: Messages
    mentions: Mentions

    vote_at: Times  #: dated votes, or else each final score as one vote after the lag
    vote_message: Codes
    vote_value: Codes
    votes_until: int  #: replies up to this time are covered by dated votes

    history: History  #: the source, for text and names

    @classmethod
    def of(cls, history: History, since: int | None = None) -> Self:
        """Encode a history, or only the threads that began at `since` or later."""
        if since is not None:
            recent = history.questions.filter(pl.col("created_at") >= pl.lit(since, TIME))
            history = replace(history, questions=recent)
        # As categories, authors and tags take four bytes each and need no joins.
        person = pl.Categorical(pl.Categories.random())
        author, labels = pl.col("author").cast(person), encoding.label_lists(pl.Categories.random())
        questions = encoding.in_time_order(
            history.questions.select(
                "id", "created_at", author, "accepted_id", "accepted_at", labels
            )
        )
        tags, tag_start, tag_codes = encoding.encode_tags(questions.drop_in_place("tags"))
        source = encoding.all_messages(history)
        replies = source.select("id", "question_id", "created_at", author, "score", "is_comment")
        posts = encoding.in_time_order(encoding.in_threads(replies, questions))
        marked, accepted_at = encoding.accepted_marks(questions, posts)
        questions = questions.drop("accepted_id", "accepted_at")
        named = encoding.mentions_in(history.questions, source, (questions, posts))
        targets = named.select("at", author=pl.col("mentions").cast(person))
        people, (asker, writer, caller, called) = encoding.number_people(
            [questions, posts, named, targets], history.people
        )
        at, thread, is_comment = (posts[c].to_numpy() for c in ("at", "question", "is_comment"))
        first, answer = encoding.group_replies(thread, writer, is_comment, asker)
        mentions = Mentions(
            named["at"].to_numpy(),
            caller,
            called,
            named["question"].to_numpy(),
            named["message"].to_numpy(),
        )
        last_vote = history.votes.select(pl.col("at").dt.epoch("us").max()).collect().item()
        votes_until = -NEVER if last_vote is None else last_vote
        votes = encoding.visible_votes(history.votes, posts, votes_until)
        newest = (int(frame["at"][-1]) for frame in (questions, posts) if len(frame))
        return cls(
            now=max(newest, default=0) + 1,
            people=people,
            tags=tags,
            question_ids=Vocabulary.of(questions["id"]),
            message_ids=Vocabulary.of(posts["id"]),
            asked_at=questions["at"].to_numpy(),
            asker=asker,
            tag_start=tag_start,
            tag_codes=tag_codes,
            accepted=np.append(answer, np.int32(UNKNOWN))[marked],
            accepted_message=marked,
            accepted_at=accepted_at,
            answered_at=at[first],
            answerer=writer[first],
            answer_question=thread[first],
            answer_message=first,
            scored=posts["score"].is_not_null().to_numpy()[first],
            messages=Messages(at, writer, thread, answer, is_comment),
            mentions=Mentions._make(column[called != UNKNOWN] for column in mentions),
            vote_at=votes["at"].to_numpy(),
            vote_message=votes["row"].to_numpy(),
            vote_value=votes["value"].to_numpy(),
            votes_until=votes_until,
            history=history,
        )

    def before(self, time: int) -> Self:
        """Only what could be known just before `time`, which becomes `now`. Codes are kept.

        An uncut timeline also holds marks and votes that become visible after its `now`, since
        evaluation needs the final marks. Hand a model `timeline.before(...)`.
        """
        times = (self.asked_at, self.answered_at, self.messages.at, self.mentions.at, self.vote_at)
        q, a, m, n, v = (int(np.searchsorted(each, time)) for each in times)
        tag_codes = self.tag_codes[: self.tag_start[q]]
        appeared = (self.asker[:q], self.messages.author[:m], self.mentions.person[:n])
        people = self.people.head(max(int(codes.max(initial=-1)) for codes in appeared) + 1)
        visible = self.accepted_at[:q] < time
        return replace(
            self,
            now=time,
            people=people,
            tags=self.tags.head(int(tag_codes.max(initial=-1)) + 1),
            question_ids=self.question_ids.head(q),
            message_ids=self.message_ids.head(m),
            asked_at=self.asked_at[:q],
            asker=self.asker[:q],
            tag_start=self.tag_start[: q + 1],
            tag_codes=tag_codes,
            accepted=np.where(visible, self.accepted[:q], np.int32(UNKNOWN)),
            accepted_message=np.where(visible, self.accepted_message[:q], np.int32(UNKNOWN)),
            accepted_at=np.where(visible, self.accepted_at[:q], NEVER),
            answered_at=self.answered_at[:a],
            answerer=self.answerer[:a],
            answer_question=self.answer_question[:a],
            answer_message=self.answer_message[:a],
            scored=self.scored[:a],
            messages=Messages._make(column[:m] for column in self.messages),
            mentions=Mentions._make(column[:n] for column in self.mentions),
            vote_at=self.vote_at[:v],
            vote_message=self.vote_message[:v],
            vote_value=self.vote_value[:v],
            history=self._history_before(time, people, ~visible),
        )

    def _history_before(self, time: int, people: Vocabulary, unmarked: np.ndarray) -> History:
        """The tables without later rows, and without marks, scores and states set later."""
        source, cut = self.history, pl.lit(time, TIME)
        earlier = pl.col("created_at") < cut
        rows = np.flatnonzero(unmarked & (self.accepted_at[: len(unmarked)] != NEVER))
        marked_later = pl.col("id").is_in([self.question_ids.name(row) for row in rows.tolist()])
        marked_later |= (pl.col("accepted_at") >= cut).fill_null(False)
        questions = source.questions.filter(earlier).with_columns(
            pl.when(~marked_later).then(pl.col("accepted_id", "accepted_at"))
        )
        if time < self.now:  # nothing dates these, so they are known only of the present
            questions = questions.with_columns(
                closed=False, draft=False, assignees=pl.lit([], pl.List(pl.String))
            )
        # Where dated votes cover a reply, they alone say what its score was.
        at = pl.col("created_at").dt.epoch("us")
        settled = (at > self.votes_until) & (at < time - VISIBILITY_LAG)
        return History(
            questions,
            source.answers.filter(earlier).with_columns(pl.col("score") * settled.cast(pl.Int32)),
            source.people.filter(pl.col("bot") | pl.col("id").is_in(people.series().implode())),
            source.votes.filter(pl.col("at") < cut),
            source.comments.filter(earlier),
        )

    def window(self, start: int, until: int) -> range:
        """The rows of the questions asked in [start, until)."""
        return range(*np.searchsorted(self.asked_at, [start, until]).tolist())

    def answer_scores(self) -> NDArray[np.int64]:
        """Each answer's score from the votes in this timeline."""
        answers = self.messages.answer[self.vote_message]
        counted = answers != UNKNOWN
        totals = np.bincount(answers[counted], self.vote_value[counted], len(self.answered_at))
        return totals.astype(np.int64)

    def question_columns(self, rows: range, *columns: str | pl.Expr) -> pl.DataFrame:
        """Columns of the questions table, such as the text, for a run of rows."""
        if not rows:
            return self.history.questions.clear().select(columns).collect()
        skipped = rows[0] - int(np.searchsorted(self.asked_at, self.asked_at[rows[0]]))
        return (
            self.history.questions.filter(_spanning(self.asked_at, rows))
            .sort("created_at", "id")
            .slice(skipped, len(rows))
            .select(columns)
            .collect()
        )

    def message_columns(self, rows: range, *columns: str | pl.Expr) -> pl.DataFrame:
        """Columns of the replies and comments, such as `body`, for a run of `messages`."""
        source = encoding.all_messages(self.history)
        if not rows:
            return source.clear().select(columns).collect()
        ids = pl.LazyFrame({"id": self.message_ids.series(rows)})
        found = source.filter(_spanning(self.messages.at, rows))
        return ids.join(found, on="id", how="left", maintain_order="left").select(columns).collect()


def _spanning(times: Times, rows: range) -> pl.Expr:
    first, last = (pl.lit(int(times[row]), TIME) for row in (rows[0], rows[-1]))
    return pl.col("created_at").is_between(first, last)
