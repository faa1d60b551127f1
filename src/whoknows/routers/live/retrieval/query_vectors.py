"""What a question is about, as weights on the buckets that profiles count in."""

import numpy as np

from whoknows.jit.decorators import dense, inner, kernel
from whoknows.routers.live.retrieval.query import BODY_WEIGHT, Query
from whoknows.routers.live.state.containers import from_end
from whoknows.routers.live.state.tables import BUCKETS, SITE, State

#: Its own terms, those of the most similar questions, and those of the asker's earlier posts.
OWN, NEIGHBOURS, ASKER = range(3)
#: Its tags, set against those that often come with them. Only this probe has negative weights.
CONTRAST = 3
PROBES = 4
_ASKER_READ = 8
_CONTRAST_STEPS, _CONTRAST_RIDGE = 12, 30.0


def make_probes(state: State, query: Query, nearest: np.ndarray) -> np.ndarray:
    """One row for each probe: the tags' buckets, then the words'."""
    probes = np.zeros((PROBES, 2 * BUCKETS), np.float32)
    _count_terms(state, query.terms, query.tags + query.title_words, query.asker, nearest, probes)
    if query.tags:
        asked = int(state.terms[SITE]["questions"])
        _contrast(state.tag_pairs, asked, probes, np.empty((4, BUCKETS), np.float32))
    return probes


@inner
def _add_question(state: State, row: int, weight: float, probe: np.ndarray) -> None:
    question = state.questions[row]
    start = question["terms"]
    for term in state.question_terms[start : start + question["tags"] + question["words"]]:
        probe[state.terms[term]["bucket"]] += weight


@kernel
def _count_terms(
    state: State,
    terms: np.ndarray,
    heading: int,
    asker: int,
    nearest: np.ndarray,
    probes: np.ndarray,
) -> None:
    for place in range(len(terms)):
        term = state.terms[terms[place]]
        if term["questions"] and terms[place] != SITE:
            probes[OWN, term["bucket"]] += 1.0 if place < heading else BODY_WEIGHT
    for match in nearest:
        row, weight = state.answers[match["answer"]]["question"], np.float64(match["nearness"])
        _add_question(state, row, weight * weight, probes[NEIGHBOURS])
    if asker >= 0:
        asked, answered = state.asked_lists[asker], state.answered_lists[state.answerer_of[asker]]
        for back in range(min(asked["size"], _ASKER_READ)):
            row = from_end(state.entries, asked, back)
            _add_question(state, row, 2 / (2 + back), probes[ASKER])
        for back in range(min(answered["size"], _ASKER_READ)):
            row = state.answers[from_end(state.entries, answered, back)]["question"]
            _add_question(state, row, 1 / (2 + back), probes[ASKER])


@dense
def _largest(values: np.ndarray) -> int:
    """The place of the largest number. None is negative, so they order as their bits do."""
    most = np.int64(0)
    for place in range(BUCKETS):
        most = max(most, np.int64(np.float32(values[place]).view(np.int32)) * BUCKETS + place)
    return most % BUCKETS  # type: ignore[return-value]


@kernel
def _contrast(pairs: np.ndarray, asked: int, probes: np.ndarray, work: np.ndarray) -> None:
    """Ridge regression's weight on each tag, by greedy coordinate descent.

    With these weights, a person's likings estimate their share of questions with just these tags.
    """
    usual, left, ease, gain = work[0], work[1], work[2], work[3]
    for tag in range(BUCKETS):
        usual[tag] = share = min(pairs[tag, tag] / (asked + 1), 1.0)
        left[tag] = (probes[OWN, tag] > 0) - share
        ease[tag] = (share > 0) / ((asked + 1) * share * (1 - share) + _CONTRAST_RIDGE)
    for _ in range(_CONTRAST_STEPS):
        for tag in range(BUCKETS):
            gain[tag] = left[tag] * left[tag] * ease[tag]
        best = _largest(gain)
        step, together = left[best] * ease[best], pairs[best]
        count = np.float32(together[best])
        for tag in range(BUCKETS):
            left[tag] -= step * (np.float32(together[tag]) - count * usual[tag])
        left[best] = 0.0
        probes[CONTRAST, best] += step * count
