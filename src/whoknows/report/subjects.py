"""Who answers on each topic or tag today, and where that rests on too few people.

"Today" is the time of the newest post, so an old dump reads as it did then.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data.history import TIME
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.data.vocabulary import UNKNOWN
from whoknows.routers.batch import last_answers
from whoknows.routers.tcte.activity import activity, subject_shares
from whoknows.topics.communities import Topics
from whoknows.topics.graph import question_tags

#: A person with no answer for this long has gone quiet.
QUIET_DAYS = 90
#: Risks are judged on the answers of this many days, where there are enough of them.
RISK_DAYS, ENOUGH_ANSWERS = 365, 8
#: One person, or quiet people, having written this share of them is a risk.
RISKY_SHARE = 0.5


def topic_table(timeline: Timeline, topics: Topics, k: int = 3) -> pl.DataFrame:
    """Each topic with its tags and its `k` current experts.

    They are those not gone quiet who have the most well-received answers there, discounted by
    month as in TCTE-QR.
    """
    last = last_answers(timeline)
    present = last >= timeline.now - QUIET_DAYS * DAY
    standing = activity(timeline, topics.of_tag, "month", present).tocoo()
    leaders = (
        pl.DataFrame({"topic": standing.col + 1, "person": standing.row, "score": standing.data})
        .sort("score", "person", descending=[True, False])
        .group_by("topic")
        .head(k)
    )
    people = leaders["person"].to_list()
    names = display_names(timeline, people)
    expert = pl.struct(
        id=pl.Series(map(timeline.people.name, people), dtype=pl.String),
        name=pl.Series(map(names.get, people), dtype=pl.String),
        score=pl.col("score").cast(pl.Float64),
        last_answer=pl.Series(last[people]).cast(TIME),
    )
    experts = leaders.select(pl.col("topic").cast(pl.Int64), experts=expert).group_by("topic").all()
    shares, every = subject_shares(question_tags(timeline), topics.of_tag), range(len(topics))
    table = pl.DataFrame(
        {
            "topic": np.arange(len(topics)) + 1,
            "name": [topics.name(topic, timeline.tags) for topic in every],
            "questions": np.bincount(shares.indices, minlength=len(topics)),
            "tags": [list(map(timeline.tags.name, topics.members(topic))) for topic in every],
        },
        schema_overrides={"name": pl.String, "tags": pl.List(pl.String)},
    )
    joined = table.join(experts, on="topic", how="left", maintain_order="left")
    return joined.with_columns(pl.col("experts").fill_null([]))


def risks(timeline: Timeline, subject_of: NDArray[np.int32]) -> pl.DataFrame:
    """How far each subject with enough answers in the last year rests on one person or on few.

    Each row has the `subject`, its `answers`, its `top` answerer with their `top_share`, and the
    `quiet_share`. Quiet people count only with two answers or more: passers-by are not experts.
    """
    first = int(np.searchsorted(timeline.answered_at, timeline.now - RISK_DAYS * DAY))
    authors, threads = timeline.answerer[first:], timeline.answer_question[first:]
    helped = (authors != UNKNOWN) & (authors != timeline.asker[threads])
    cells = subject_shares(question_tags(timeline)[threads[helped]], subject_of).tocoo()
    people = authors[helped][cells.row]
    quiet = last_answers(timeline)[people] < timeline.now - QUIET_DAYS * DAY
    written = pl.col("written")
    return (
        pl.DataFrame({"subject": cells.col, "person": people, "quiet": quiet})
        .group_by("subject", "person", "quiet")
        .len("written")
        .sort("written", "person", descending=[True, False])
        .group_by("subject")
        .agg(
            answers=written.sum(),
            top=pl.col("person").first(),
            top_quiet=pl.col("quiet").first(),
            top_share=written.first() / written.sum(),
            quiet_share=written.filter(pl.col("quiet"), written > 1).sum() / written.sum(),
        )
        .filter(pl.col("answers") >= ENOUGH_ANSWERS)
        .sort("answers", "subject", descending=[True, False])
    )


def display_names(timeline: Timeline, people: Iterable[int]) -> dict[int, str | None]:
    """The name, or else the handle, of each of these people."""
    ids = {person: timeline.people.name(person) for person in people}
    listed = timeline.history.people.filter(pl.col("id").is_in(list(ids.values())))
    names = dict(listed.select("id", pl.coalesce("name", "handle")).collect().iter_rows())
    return {person: names.get(outside) for person, outside in ids.items()}
