"""A history as routers read it: arrays of dense codes in time order, with what was visible when."""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data.history import TIME, History
from whoknows.data.times import DAY, NEVER
from whoknows.data.vocabulary import UNKNOWN, Vocabulary

#: How long after an answer its undated score and accepted mark become visible.
VISIBILITY_LAG = 2 * DAY

Times = NDArray[np.int64]
Codes = NDArray[np.int32]


@dataclass(frozen=True)
class Timeline:
    """Questions, answers and votes before `now`, each sorted by time.

    People and tags are numbered in order of first appearance, so no code depends on the future.
    A missing author or a bot is `UNKNOWN`. A question's category counts as one more tag. Answers
    whose question is missing or later than they are have been left out.
    """

    now: int
    people: Vocabulary
    tags: Vocabulary
    question_ids: Vocabulary
    answer_ids: Vocabulary

    asked_at: Times
    asker: Codes
    tag_start: Times  #: question `q` has the tags `tag_codes[tag_start[q] : tag_start[q + 1]]`
    tag_codes: Codes  #: each question's in alphabetical order
    accepted: Codes  #: the row of each question's accepted answer, or `UNKNOWN`
    accepted_at: Times  #: when that mark became visible, or `NEVER`

    answered_at: Times
    answerer: Codes
    answer_question: Codes
    scored: NDArray[np.bool_]  #: false for an answer from a source that has no scores

    vote_at: Times  #: dated votes, or else each final score as one vote after the lag
    vote_answer: Codes
    vote_value: Codes
    votes_until: int  #: answers up to this time are covered by dated votes

    history: History  #: the source, for text and names; it is not cut by `before`

    @classmethod
    def of(cls, history: History, since: int | None = None) -> Self:
        """Encode a history, or only the threads that began at `since` or later."""
        source = history.questions
        if since is not None:
            source = source.filter(pl.col("created_at") >= pl.lit(since, TIME))
        # As categories, authors and tags take four bytes each and need no joins.
        authors, labels = pl.Categories.random(), pl.Categories.random()
        author = pl.col("author").cast(pl.Categorical(authors))
        questions = _in_time_order(
            source.select("id", "created_at", author, "accepted_id", "accepted_at", _labels(labels))
        )
        tags, tag_start, tag_codes = _encode_tags(questions.drop_in_place("tags"))
        answers = _in_time_order(_timely(history.answers.with_columns(author), questions))
        accepted, accepted_at = _marks(questions, answers)
        questions = questions.drop("accepted_id", "accepted_at")
        people, (asker, answerer) = _number_people([questions, answers], history.people)
        last_vote = history.votes.select(pl.col("at").dt.epoch("us").max()).collect().item()
        votes_until = -NEVER if last_vote is None else last_vote
        votes = _votes(history.votes, answers, votes_until)
        newest = (int(frame["at"][-1]) for frame in (questions, answers) if len(frame))
        return cls(
            now=max(newest, default=0) + 1,
            people=people,
            tags=tags,
            question_ids=Vocabulary.of(questions["id"]),
            answer_ids=Vocabulary.of(answers["id"]),
            asked_at=questions["at"].to_numpy(),
            asker=asker,
            tag_start=tag_start,
            tag_codes=tag_codes,
            accepted=accepted,
            accepted_at=accepted_at,
            answered_at=answers["at"].to_numpy(),
            answerer=answerer,
            answer_question=answers["question"].to_numpy(),
            scored=answers["score"].is_not_null().to_numpy(),
            vote_at=votes["at"].to_numpy(),
            vote_answer=votes["row"].to_numpy(),
            vote_value=votes["value"].to_numpy(),
            votes_until=votes_until,
            history=replace(history, questions=source),
        )

    def before(self, time: int) -> Self:
        """Only what could be known just before `time`, which becomes `now`. Codes are kept.

        An uncut timeline also holds marks and votes that become visible after its `now`, since
        evaluation needs the final marks. Hand a model `timeline.before(...)`.
        """
        q, a, v = (
            int(np.searchsorted(times, time))
            for times in (self.asked_at, self.answered_at, self.vote_at)
        )
        tag_codes = self.tag_codes[: self.tag_start[q]]
        people = max(self.asker[:q].max(initial=-1), self.answerer[:a].max(initial=-1)) + 1
        visible = self.accepted_at[:q] < time
        return replace(
            self,
            now=time,
            people=self.people.head(int(people)),
            tags=self.tags.head(int(tag_codes.max(initial=-1)) + 1),
            question_ids=self.question_ids.head(q),
            answer_ids=self.answer_ids.head(a),
            asked_at=self.asked_at[:q],
            asker=self.asker[:q],
            tag_start=self.tag_start[: q + 1],
            tag_codes=tag_codes,
            accepted=np.where(visible, self.accepted[:q], np.int32(UNKNOWN)),
            accepted_at=np.where(visible, self.accepted_at[:q], NEVER),
            answered_at=self.answered_at[:a],
            answerer=self.answerer[:a],
            answer_question=self.answer_question[:a],
            scored=self.scored[:a],
            vote_at=self.vote_at[:v],
            vote_answer=self.vote_answer[:v],
            vote_value=self.vote_value[:v],
        )

    def window(self, start: int, until: int) -> range:
        """The rows of the questions asked in [start, until)."""
        return range(*np.searchsorted(self.asked_at, [start, until]).tolist())

    def answer_scores(self) -> NDArray[np.int64]:
        """Each answer's score from the votes in this timeline."""
        totals = np.bincount(self.vote_answer, self.vote_value, len(self.answered_at))
        return totals.astype(np.int64)

    def question_columns(self, rows: range, *columns: str | pl.Expr) -> pl.DataFrame:
        """Columns of the questions table, such as the text, for a run of rows."""
        if not rows:
            return self.history.questions.clear().select(columns).collect()
        first, last = (int(self.asked_at[row]) for row in (rows[0], rows[-1]))
        skipped = rows[0] - int(np.searchsorted(self.asked_at, first))
        return (
            self.history.questions.filter(
                pl.col("created_at").is_between(pl.lit(first, TIME), pl.lit(last, TIME))
            )
            .sort("created_at", "id")
            .slice(skipped, len(rows))
            .select(columns)
            .collect()
        )


def _in_time_order(posts: pl.LazyFrame) -> pl.DataFrame:
    return (
        posts.with_columns(pl.col("created_at").dt.epoch("us"))
        .rename({"created_at": "at"})
        .sort("at", "id")
        .with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))
        .collect()
    )


def _timely(answers: pl.LazyFrame, questions: pl.DataFrame) -> pl.LazyFrame:
    numbered = questions.lazy().select("row", question_id="id", asked_at="at")
    return (
        answers.join(numbered, on="question_id")
        .filter(pl.col("created_at").dt.epoch("us") >= pl.col("asked_at"))
        .select("id", "created_at", "author", "score", question="row")
    )


def _number_people(
    posts: list[pl.DataFrame], people: pl.LazyFrame
) -> tuple[Vocabulary, list[Codes]]:
    """Everyone but the bots, in order of first appearance, and the author of each post."""
    firsts = pl.concat(
        rows.select("author", "at").filter(pl.col("author").is_first_distinct()) for rows in posts
    )
    ordered = (
        firsts.lazy()
        .drop_nulls()
        .select("at", name=pl.col("author").cast(pl.String), number=pl.col("author").to_physical())
        .join(people.filter("bot").select(name="id"), on="name", how="anti")
        .sort("at", "name")
        .unique("number", keep="first", maintain_order=True)
        .collect()
    )
    nobody = cast(int, firsts["author"].to_physical().max() or 0) + 1
    codes = np.full(nobody + 1, UNKNOWN, np.int32)
    codes[ordered["number"].to_numpy()] = np.arange(len(ordered))
    numbers = (rows["author"].to_physical().fill_null(nobody).to_numpy() for rows in posts)
    return Vocabulary.of(ordered["name"]), [codes[each] for each in numbers]


def _labels(categories: pl.Categories) -> pl.Expr:
    """A question's tags, with its category as one more."""
    tags, category = pl.col("tags"), pl.col("category").str.strip_chars().str.to_lowercase()
    extra = pl.when(~tags.list.contains(category)).then(category)
    kind = pl.Categorical(categories)
    return pl.concat_list(tags.cast(pl.List(kind)), extra.cast(kind))


def _encode_tags(labels: pl.Series) -> tuple[Vocabulary, Times, Codes]:
    flat = labels.explode(empty_as_null=False)
    kept = flat.to_frame().select(pl.first().ne("").fill_null(False)).to_series()
    rows = np.repeat(np.arange(len(labels), dtype=np.int32), labels.list.len().to_numpy())
    flat, rows = flat.filter(kept), rows[kept.to_numpy()]
    first = flat.is_first_distinct()
    tags = (
        pl.DataFrame({"tag": flat.filter(first), "row": rows[first.to_numpy()]})
        .with_columns(alphabetical=pl.col("tag").cast(pl.String).rank("ordinal") - 1)
        .sort("row", "alphabetical")
    )
    numbers, alphabetical = tags["tag"].to_physical().to_numpy(), tags["alphabetical"].to_numpy()
    rank = np.zeros(int(numbers.max(initial=0)) + 1, np.int64)
    rank[numbers] = alphabetical
    keys = rank[flat.to_physical().to_numpy()]
    keys += rows.astype(np.int64) << 32
    keys.sort(kind="stable")  # only each question's own tags are out of order
    codes = alphabetical.argsort().astype(np.int32)[keys.astype(np.int32)]
    sizes = np.bincount(rows, minlength=len(labels))
    return Vocabulary.of(tags["tag"]), np.append(0, sizes.cumsum()), codes


def _marks(questions: pl.DataFrame, answers: pl.DataFrame) -> tuple[Codes, Times]:
    marks = answers.select("question", "row", "at").filter(
        answers["id"] == questions["accepted_id"].gather(answers["question"])
    )
    dated = questions["accepted_at"].dt.epoch("us").gather(marks["question"])
    marked = pl.lit(dated).fill_null(pl.col("at") + VISIBILITY_LAG)
    marks = marks.with_columns(visible=pl.max_horizontal(marked, "at"))
    accepted, visible = np.full(len(questions), UNKNOWN, np.int32), np.full(len(questions), NEVER)
    accepted[marks["question"].to_numpy()] = marks["row"].to_numpy()
    visible[marks["question"].to_numpy()] = marks["visible"].to_numpy()
    return accepted, visible


def _votes(votes: pl.LazyFrame, answers: pl.DataFrame, covered_until: int) -> pl.DataFrame:
    """Dated votes for the answers that they cover, and lagged final scores for later answers."""
    stamped = votes.select("answer_id", "value", cast=pl.col("at").dt.epoch("us"))
    dated = stamped.join(answers.lazy().select("row", "at", answer_id="id"), on="answer_id").select(
        "row", "value", at=pl.max_horizontal("cast", "at")
    )
    lagged = (
        answers.lazy()
        .filter(pl.col("at") > covered_until, pl.col("score") != 0)
        .select("row", value="score", at=pl.col("at") + VISIBILITY_LAG)
    )
    return pl.concat([dated, lagged]).sort("at", "row").collect()
