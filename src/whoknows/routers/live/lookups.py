"""Questions other than routing that the live state can answer."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from whoknows.data.history import TIME
from whoknows.data.times import DAY, from_micros
from whoknows.routers.base import Expert
from whoknows.routers.live.features.shortlist import shortlist, stored_query
from whoknows.routers.live.ranker.network import ANSWERS, probability
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.memory import Memory
from whoknows.routers.live.state.tables import NONE, SITE, tag_keys

_COVERAGE_DAYS = 180
#: A feed scores this many open questions: half by the person's tags, half the newest.
_FEED_SCORED = 300
_SEASON_SUM = t.CELL_SPANS.tolist().index(t.SEASON)


def answerer_row(memory: Memory, person: str) -> int:
    """A person's row among the answerers, or `SITE` if they have no answer."""
    state, code = memory.engine.state, memory.people.code(person)
    row = SITE if code == NONE else int(state.answerer_of[code])
    return row if state.answered_lists[row]["size"] else SITE


def profile(memory: Memory, person: str) -> Expert | None:
    """A person's name, number of answers and last post; None if they have never posted."""
    state, code = memory.engine.state, memory.people.code(person)
    if code == NONE:
        return None
    answers = memory.listed(state.answered_lists[state.answerer_of[code]])
    asked = memory.listed(state.asked_lists[code])
    times = [*state.answers["at"][answers[-1:]], *state.questions["at"][asked[-1:]]]
    if not times:
        return None
    last = from_micros(memory.clock.real(int(max(times))))
    return Expert(person, 0.0, memory.names[code] or None, answers=len(answers), last_active=last)


def experts(memory: Memory, tags: Sequence[str], k: int) -> pl.DataFrame:
    """Who has lately answered the most on these tags. An accepted answer counts double."""
    engine, now = memory.engine, memory.present()
    engine.look_from(now)
    terms = engine.terms_of(tag_keys([memory.tags.code(tag) for tag in tags]), learn=False)
    cells = engine.state.cells[: engine.tally["cells"]]
    cells = cells[np.isin(cells["key"].astype(np.int32), terms)]
    cells = cells[(cells["key"] >> 32 != SITE) & (cells["count"] > 0)]
    left = np.exp2((cells["day"].astype(np.int64) * DAY - now) / t.HALF_LIVES[t.SEASON])
    best = (
        pl.DataFrame(
            {
                "code": engine.state.answerers["person"][cells["key"] >> 32],
                "score": cells["sums"][:, _SEASON_SUM] * left * (1 + cells["won"] / cells["count"]),
                "answers": cells["count"].astype(np.int64),
                "accepted": cells["won"].astype(np.int64),
            }
        )
        .group_by("code")
        .sum()
        .sort("score", "code", descending=[True, False])
        .head(k)
    )
    latest = [memory.clock.real(at) for at in memory.activity(best["code"].to_numpy())[1].tolist()]
    return best.select(
        *_identities(memory, best["code"]),
        pl.exclude("code"),
        last_active=pl.Series(latest, dtype=pl.Int64).cast(TIME),
    )


def expertise(memory: Memory, person: str, k: int) -> pl.DataFrame:
    """The tags that a person has answered most on."""
    memory.engine.look_from(memory.present())
    state = memory.engine.state
    answers = state.answers[memory.listed(state.answered_lists[answerer_row(memory, person)])]
    place, terms = _tags_of(memory, answers["question"])
    best = (
        pl.DataFrame({"term": terms, "won": answers["won"][place]})
        .group_by("term")
        .agg(answers=pl.len().cast(pl.Int64), accepted=pl.col("won").sum().cast(pl.Int64))
        .sort("answers", "term", descending=[True, False])
        .head(k)
    )
    return best.select(_tag_names(memory, best["term"]), "answers", "accepted")


def coverage(memory: Memory) -> pl.DataFrame:
    """For each tag used lately: how many people answered on it, and the busiest one's share."""
    state, since = memory.engine.state, memory.present() - _COVERAGE_DAYS * DAY
    asked = _asked_since(memory, since)
    answers = state.answers[: len(memory.answer_ids)]
    answers = answers[answers["at"] >= since]
    answers = answers[answers["answerer"] != SITE]
    place, terms = _tags_of(memory, answers["question"])
    answered = (
        pl.DataFrame({"term": terms, "code": answers["author"][place]})
        .group_by("term", "code")
        .len()
        .sort("len", "code", descending=[True, False])
        .group_by("term")
        .agg(pl.first("code"), people=pl.len(), top_share=pl.first("len") / pl.sum("len"))
    )
    tags = (
        pl.DataFrame({"term": _tags_of(memory, asked)[1]})
        .group_by("term")
        .len("questions")
        .join(answered, on="term", how="left")
        .sort("questions", "term", descending=[True, False])
    )
    return tags.select(
        _tag_names(memory, tags["term"]),
        pl.col("questions", "people").fill_null(0).cast(pl.Int64),
        *(column.alias(f"top_{column.name}") for column in _identities(memory, tags["code"])),
        "top_share",
    )


def feed(router: LiveRouter, person: str, k: int, days: float) -> list[tuple[str, float]]:
    """The open public questions that a person is likeliest to answer: ids and chances."""
    memory, engine = router.memory, router.memory.engine
    state, answerer, now = engine.state, answerer_row(memory, person), memory.present()
    if answerer == SITE:
        return []
    code = np.array([memory.people.code(person)], np.int32)
    rows = _asked_since(memory, now - int(days * DAY))
    asked = state.questions[rows]
    answered = state.answers["question"][memory.listed(state.answered_lists[answerer])]
    is_open = asked["public"] & ~asked["closed"] & (asked["accepted"] == NONE)
    rows = rows[is_open & (asked["asker"] != code) & ~np.isin(rows, answered)]
    if len(rows) > _FEED_SCORED:
        place, terms = _tags_of(memory, rows)
        counts = np.bincount(_tags_of(memory, answered)[1], minlength=terms.max(initial=0) + 1)[
            terms
        ]
        fit = np.bincount(place, counts / state.terms["questions"][terms], len(rows))
        half = _FEED_SCORED // 2
        rows = np.union1d(rows[-half:], rows[np.argsort(fit, kind="stable")[-half:]])
    if not len(rows):
        return []
    inputs = []
    for row in rows.tolist():
        query = stored_query(engine, router.meanings, row)._replace(at=now)
        with memory.without(row):
            listed = shortlist(engine, router.meanings, query, wanted=code)
        inputs.append(listed.inputs[listed.people == code])
    chances = probability(router.network(np.concatenate(inputs))[:, ANSWERS].astype(float))
    best = np.argsort(-chances, kind="stable")[:k]
    return [(memory.question_ids.name(rows[place]), float(chances[place])) for place in best]


def _asked_since(memory: Memory, since: int) -> np.ndarray:
    questions = memory.engine.state.questions[: len(memory.question_ids)]
    rows = np.flatnonzero(questions["at"] >= since)
    return rows[questions["alive"][rows]]


def _tags_of(memory: Memory, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every tag of these questions, as a term, with the place of its question in `rows`."""
    questions = memory.engine.state.questions[rows]
    sizes = questions["tags"].astype(np.int64)
    place = np.repeat(np.arange(len(rows)), sizes)
    starts = questions["terms"] - (sizes.cumsum() - sizes)
    return place, memory.engine.state.question_terms[starts[place] + np.arange(len(place))]


def _tag_names(memory: Memory, terms: pl.Series) -> pl.Series:
    codes = memory.engine.state.terms["key"][terms.to_numpy()] - 1
    return memory.tags.series().gather(codes).alias("tag")


def _identities(memory: Memory, codes: pl.Series) -> tuple[pl.Series, pl.Series]:
    ids = [None if code is None else memory.people.name(code) for code in codes]
    names = [None if code is None else memory.names[code] or None for code in codes]
    return pl.Series("id", ids, pl.String), pl.Series("name", names, pl.String)
