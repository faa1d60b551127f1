"""Questions other than routing that the live state can answer."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from whoknows.data.history import TIME
from whoknows.data.posts import Question
from whoknows.data.times import DAY, NEVER, from_micros
from whoknows.routers.base import Expert
from whoknows.routers.live.explaining.experts import described
from whoknows.routers.live.explaining.facts import accepted_answers
from whoknows.routers.live.features.shortlist import NOBODY
from whoknows.routers.live.ranker.network import ANSWER_ODDS, probability
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state import terms, tokens
from whoknows.routers.live.state.index import PostIndex
from whoknows.routers.live.state.tables import NONE, State

#: An answer's weight among a tag's experts halves in this time.
EXPERT_HALF_LIFE = 120 * DAY
#: A feed scores this many open questions: half by the person's tags, half the newest.
_FEED_SCORED = 300
#: A search by words weighs the evidence on this many people.
_SEARCHED = 400
#: Key terms come from the titles of this many of a person's latest answers.
_TITLES_READ = 1_000
_EXPERTS: dict[str, Any] = {
    "id": pl.String,
    "name": pl.String,
    "score": pl.Float64,
    "answers": pl.Int64,
    "accepted": pl.Int64,
    "last_active": TIME,
}


def profile(index: PostIndex, person: str) -> Expert | None:
    """A person's name, number of answers and last post; None if they have never posted."""
    if (code := index.people.code(person)) == NONE:
        return None
    lists = index.state.person_lists[code]
    if (last := index.last_post(lists)) == -NEVER:
        return None
    name, answers = index.names[code] or None, int(lists[t.ANSWERS]["size"])
    return Expert(person, 0.0, name, answers=answers, last_active=from_micros(last))


def experts(index: PostIndex, tags: Sequence[str], k: int) -> pl.DataFrame:
    """Who has lately answered the most on any of these tags. An accepted answer counts double."""
    state = index.state
    keys = np.array(terms.tag_keys(tags, map(index.tags.code, tags)), np.int64)
    lists = t.FIELDS * index.storage.terms_of(keys, learn=False)
    threads = np.unique(_gathered(state.entries, state.term_lists[lists])[1])
    rows = _gathered(state.entries, state.thread_lists[threads])[1]
    answers = state.messages[rows[state.messages["is_answer"][rows]]]
    won = accepted_answers(state, answers, index.present())
    weight = np.exp2((answers["at"] - index.present()) / EXPERT_HALF_LIFE) * (1 + won)
    best = (
        pl.DataFrame({"code": answers["author"], "score": weight, "won": won})
        .group_by("code")
        .agg(pl.sum("score"), answers=pl.len(), accepted=pl.sum("won"))
        .sort("score", "code", descending=[True, False])
        .head(k)
    )
    return pl.DataFrame([_expert_row(index, *row) for row in best.rows()], _EXPERTS, orient="row")


def experts_by_words(router: LiveRouter, text: str, tags: Sequence[str], k: int) -> pl.DataFrame:
    """Who has written, answered or announced the most about these words.

    The columns are those of `experts`, then `reasons` and `link`. With `tags`, threads that have
    them are read first.
    """
    index, question = router.index, Question(body=text, tags=tuple(tags))
    query, found = router.query(question)
    listed = router.shortlist(question, query, max(k, _SEARCHED))
    places = np.arange(len(listed.people), dtype=np.int32)
    people, facts = described(index, query, found, listed, places)
    best = np.argsort(-facts["knowledge"], kind="stable")[:k]
    counts = facts[["knowledge", "subject_answers", "subject_won"]]
    rows = [
        (one.id, one.name, *counts[place].item(), one.last_active, one.reasons, one.link)
        for place in best[facts["knowledge"][best] > 0]
        for one in [people[place]]
    ]
    columns: dict[str, Any] = _EXPERTS | {"reasons": pl.List(pl.String), "link": pl.String}
    return pl.DataFrame(rows, columns, orient="row")


def expertise(index: PostIndex, person: str, k: int) -> pl.DataFrame:
    """The tags that a person has answered most on in public, or failing those, key terms."""
    state, code = index.state, index.people.code(person)
    rows = NOBODY if code == NONE else index.storage.listed(state.person_lists[code, t.ANSWERS])
    answers = state.messages[rows]
    answers = answers[state.questions["public"][answers["question"]]]
    if len(index.tags):
        place, lists = _tags_of(state, answers["question"])
        names = index.tags.series().gather(terms.tag_codes(state.term_keys[lists // t.FIELDS]))
    else:
        answers = answers[-_TITLES_READ:]
        place, names = _key_terms(index, answers["question"], k)
    return (
        pl.DataFrame(
            {"tag": names, "won": accepted_answers(state, answers, index.present())[place]}
        )
        .group_by("tag")
        .agg(answers=pl.len().cast(pl.Int64), accepted=pl.sum("won").cast(pl.Int64))
        .sort("answers", "tag", descending=[True, False])
        .head(k)
    )


def feed(router: LiveRouter, person: str, k: int, days: float) -> list[tuple[str, float]]:
    """The unanswered public questions that a person is likeliest to answer: ids and chances."""
    index, state = router.index, router.index.state
    if profile(index, person) is None:
        return []
    code = np.array([index.people.code(person)], np.int32)
    rows = index.storage.listed(state.site_lists[t.QUESTIONS])
    now = index.present()
    since = now - int(days * DAY)
    rows = rows[bisect_left(rows, since, key=lambda row: state.questions[row]["at"]) :]
    asked = state.questions[rows]
    answered = state.messages["question"][
        index.storage.listed(state.person_lists[code[0], t.ANSWERS])
    ]
    is_open = asked["public"] & ~asked["closed"] & (asked["accepted"] == NONE)
    rows = rows[is_open & (asked["author"] != code)]
    thread, messages = _gathered(state.entries, state.thread_lists[rows])
    rows = np.delete(rows, thread[state.messages["is_answer"][messages]])
    if len(rows) > _FEED_SCORED:
        place, lists = _tags_of(state, rows)
        own = np.bincount(_tags_of(state, answered)[1], minlength=lists.max(initial=0) + 1)[lists]
        fit = np.bincount(place, own / state.term_lists["size"][lists], len(rows))
        half = _FEED_SCORED // 2
        rows = np.union1d(rows[-half:], rows[np.argsort(fit, kind="stable")[-half:]])
    chances = {}
    for row in rows.tolist():
        with index.without(row):
            listed = router.stored_shortlist(row, now, code)
        for odds in router.ranker(listed.inputs()[listed.people == code])[:, ANSWER_ODDS]:
            chances[index.question_ids.name(row)] = float(probability(odds.astype(float)))
    return sorted(chances.items(), key=lambda item: -item[1])[:k]


def _expert_row(index: PostIndex, code: int, *counts: float) -> tuple[object, ...]:
    last = index.last_post(index.state.person_lists[code])
    return index.people.name(code), index.names[code] or None, *counts, from_micros(last)


def _gathered(pool: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _runs(pool, heads["start"], heads["size"])


def _runs(pool: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each entry in these runs of a pool: the number of its run, and the entry."""
    run = np.repeat(np.arange(len(sizes)), sizes)
    offsets = starts - (sizes.cumsum(dtype=np.int64) - sizes)
    return run, pool[offsets[run] + np.arange(len(run))]


def _tags_of(state: State, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every tag of these questions: the place of its question in `rows`, and its list."""
    questions = state.questions[rows]
    return _runs(state.post_terms, questions["terms"], questions["sizes"][:, t.TAGS])


def _key_terms(index: PostIndex, questions: np.ndarray, k: int) -> tuple[np.ndarray, pl.Series]:
    """The `k` words that most set these questions' titles apart, wherever each is in one.

    A word that is in n of them, and in N titles in all, scores n * log(its share here / N's).
    """
    words = tokens.message_words([index.titles[row] for row in questions.tolist()])
    keys, first, which, counts = np.unique(
        words.keys, return_index=True, return_inverse=True, return_counts=True
    )
    everywhere = index.state.term_lists["size"][
        t.FIELDS * index.storage.terms_of(keys, learn=False)
    ]
    usual = (everywhere + 1) / (index.state.site_lists[t.QUESTIONS]["size"] + 1)
    scores = (counts - 0.5) * np.log(counts / max(len(questions), 1) / usual)
    kept = np.isin(which, np.argsort(-scores, kind="stable")[:k])
    place = np.repeat(np.arange(len(questions)), words.sizes[:, 0])
    return place[kept], pl.Series(
        [words.spelling(first[each]) for each in which[kept]], dtype=pl.String
    )
