"""The question, its asker and the site, and each person's standing in the shortlist."""

import numpy as np

from whoknows.data.times import DAY
from whoknows.jit.decorators import inner
from whoknows.routers.live.features.columns import MOST_DAYS, Column, days_since
from whoknows.routers.live.retrieval import query as q
from whoknows.routers.live.retrieval.candidates import SHORTLIST
from whoknows.routers.live.retrieval.query import Buffers, Query
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.lists import first_from, span
from whoknows.routers.live.state.tables import State

#: People are ranked by how many threads they joined in this time. The first few are the regulars.
REGULAR_WINDOW, REGULARS = 90 * DAY, 5
SITE_WINDOW = 30 * DAY

COLUMNS = [
    Column("retrieval_score", "similar", 1e-3),
    Column("lately", "activity", 3e-4),
    Column("regular_rank", "activity", 0.0),
    Column("mentioned_here", "mentions", 1.0),
    # The rest are the same for everyone.
    *(Column(f"size.{part}", "question", 1.0) for part in ("tags", "title", "body")),
    Column("rarest_tag", "question", 0.5),
    Column("best_nearness", "question", 0.1),
    Column("best_words", "question", 0.05),
    Column("asker_questions", "question", 0.5),
    Column("asker_answers", "question", 0.5),
    Column("days_since_asker", "question", 0.05),
    Column("site_answers", "site", 1.0),
    Column("site_answers_per_question", "site", 0.1),
]
_PERSONAL = 4


@inner
def _count_since(state: State, head: np.void, kind: int, query: Query, window: int) -> int:
    times = state.questions["at"] if kind == t.QUESTIONS else state.messages["at"]
    start, end = span(state.entries, head, times, query.until)
    return end - first_from(state.entries, start, end, times, query.at - window)


@inner
def _asker(state: State, query: Query) -> tuple[float, float, float]:
    """How many questions and answers the asker has, and the days since their last question."""
    if query.asker < 0:
        return 0.0, 0.0, MOST_DAYS
    lists, asked_at = state.person_lists[query.asker], state.questions["at"]
    first, last = span(state.entries, lists[t.ANSWERS], state.messages["at"], query.until)
    start, end = span(state.entries, lists[t.QUESTIONS], asked_at, query.until)
    days = days_since(query.at, asked_at[state.entries[end - 1]]) if end > start else MOST_DAYS
    return float(end - start), float(last - first), days


@inner
def describe(
    state: State,
    query: Query,
    work: Buffers,
    threads: int,
    joined: np.ndarray,
    features: np.ndarray,
) -> None:
    """Fill in the `COLUMNS`. `joined` has room for a number a person."""
    best_nearness = best_words = 0.0
    for match in work.matches[:threads]:
        best_nearness, best_words = (
            max(best_nearness, match["nearness"]),
            max(best_words, match["words"]),
        )
    answers, questions, site = np.int64(t.ANSWERS), np.int64(t.QUESTIONS), state.site_lists
    answered = _count_since(state, site[answers], answers, query, np.int64(SITE_WINDOW))
    asked = _count_since(state, site[questions], questions, query, np.int64(SITE_WINDOW))
    own_questions, own_answers, own_days = _asker(state, query)
    shared = (
        float(query.sizes[t.TAGS]),
        float(query.sizes[t.TITLE_WORDS]),
        float(query.sizes[t.BODY_WORDS]),
        np.float64(work.terms[0]["weight"]),
        best_nearness,
        best_words,
        own_questions,
        own_answers,
        own_days,
        float(answered),
        (answered + 1.5) / (asked + 1),
    )
    people, lately = len(features), 1e-9
    for person in range(people):
        head = state.person_lists[work.people[work.chosen[person]], answers]
        joined[person] = _count_since(state, head, answers, query, np.int64(REGULAR_WINDOW))
        lately += work.candidates[work.chosen[person]]["sums"][q.LATELY] * (person < SHORTLIST)
    for person in range(people):
        row, own, ahead, named = features[person], work.chosen[person], 0, False
        for other in range(min(people, SHORTLIST)):
            ahead += joined[other] > joined[person]
        for mentioned in query.mentioned:
            named |= mentioned == work.people[own]
        row[0], row[1] = work.scores[own], work.candidates[own]["sums"][q.LATELY] / lately
        row[2], row[3] = 1 + ahead if joined[person] else SHORTLIST, 3 * named
        for which, value in enumerate(shared):
            row[_PERSONAL + which] = value
