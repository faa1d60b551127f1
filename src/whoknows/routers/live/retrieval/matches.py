"""Past answers whose questions resemble a new one, from the latest on each of its terms.

The work is bounded by how much of each list is read, whatever the size of the community.
"""

import math
from typing import NamedTuple

import numpy as np

from whoknows.data.times import DAY
from whoknows.jit.decorators import inner, kernel, prefetch
from whoknows.routers.live.retrieval.query import BODY_WEIGHT, Query
from whoknows.routers.live.state.containers import number
from whoknows.routers.live.state.tables import ANSWER, MAX_TERMS, SITE, State
from whoknows.routers.live.state.updates import month_of

_QUERY_TAGS, _QUERY_WORDS = 6, 14
_TAG_READ, _WORD_READ = 576, 240
_ANSWER_END = ANSWER.itemsize - 1
_COMMON_WORD = 0.15
_ROOT = np.sqrt(np.arange(MAX_TERMS), dtype=np.float32)
_INVERSE_ROOT = 1 / _ROOT.clip(1)

#: Circles of likeness, each as wide as it takes to hold about this many matches.
CIRCLES = (32, 300)
#: The ways to weigh a match: by each circle, by its tags alone and by its words alone.
NARROW, WIDE, BY_TAGS, BY_WORDS = range(4)
WEIGHINGS = 4
_BINS, _BINS_PER_UNIT = 256, 48
_MOST_NEAREST = 48

_WEIGHTED = np.dtype([("term", "i4"), ("weight", "f4")])
_MATCH = np.dtype(
    [
        ("answer", "i4"),
        ("answerer", "i4"),
        ("days", "f4"),  # its age
        ("month", "i4"),
        ("tags", "f4"),  # its likeness by each of these alone
        ("words", "f4"),
        ("nearness", "f4"),  # by tags, words and age
        ("won", "f4"),
    ]
)


class Matches(NamedTuple):
    """What the lists of a question's most telling terms hold."""

    tags: np.ndarray  #: the terms whose lists were read, with their weights, heaviest first
    words: np.ndarray
    answers: np.ndarray
    edges: np.ndarray  #: the least nearness inside each of the `CIRCLES`
    nearest: np.ndarray  #: the answers inside the narrowest


def find_matches(state: State, query: Query, places: np.ndarray) -> Matches:
    """The latest answers on a question's rarest tags and words, with how near each one is."""
    telling = np.zeros(_QUERY_TAGS + _QUERY_WORDS, _WEIGHTED)
    tags, words, most = _choose_terms(
        state.terms, state.term_lists, query.terms, query.tags, query.title_words, telling
    )
    kept = telling[:tags], telling[_QUERY_TAGS : _QUERY_TAGS + words]
    matches, nearest = np.empty(most + 1, _MATCH), np.empty(_MOST_NEAREST, _MATCH)
    lists, edges = (state.term_lists, state.entries), np.zeros(len(CIRCLES), np.float32)
    found = _read_lists(
        *lists, state.answers, *kept, query.at, places, np.empty(most + 1, np.int32), matches
    )
    near = _draw_circles(matches[:found], np.zeros(_BINS, np.int32), edges, nearest)
    return Matches(*kept, matches[:found], edges, nearest[:near])


@inner
def _keep_heaviest(kept: np.ndarray, term: int, weight: float) -> None:
    """Insert a term into a list sorted by falling weight, where 0 marks an empty place."""
    place = len(kept)
    while place > 0 and kept[place - 1]["weight"] < weight:
        if place < len(kept):
            kept[place] = kept[place - 1]
        place -= 1
    if place < len(kept):
        kept[place]["term"], kept[place]["weight"] = term, weight


@kernel
def _choose_terms(
    known: np.ndarray,
    lists: np.ndarray,
    terms: np.ndarray,
    tags: int,
    title_words: int,
    kept: np.ndarray,
) -> tuple[int, int, int]:
    """Returns how many tags and words were kept, and how many entries their lists will give."""
    asked = known[SITE]["questions"]
    for place in range(len(terms)):
        term = np.int64(terms[place])
        seen = known[term]["questions"]
        if term == SITE or seen == 0:
            continue
        rarity = math.log((asked + 1.5) / (seen + 0.5))
        if place < tags:
            _keep_heaviest(kept[:_QUERY_TAGS], term, rarity)
        elif seen < 5 + _COMMON_WORD * asked and lists[term]["size"]:
            scale = 1.0 if place < tags + title_words else BODY_WEIGHT
            _keep_heaviest(kept[_QUERY_TAGS:], term, scale * rarity)
    found_tags = found_words = entries = 0
    for place in range(len(kept)):
        if kept[place]["term"] != SITE:
            is_tag, size = place < _QUERY_TAGS, lists[kept[place]["term"]]["size"]
            found_tags, found_words = found_tags + is_tag, found_words + (not is_tag)
            entries += min(size, _TAG_READ if is_tag else _WORD_READ)
    return found_tags, found_words, entries


@kernel
def _read_lists(
    lists: np.ndarray,
    entries: np.ndarray,
    answers: np.ndarray,
    tags: np.ndarray,
    words: np.ndarray,
    now: int,
    places: np.ndarray,
    rows: np.ndarray,
    matches: np.ndarray,
) -> int:
    """Fill `matches`, and return how many there are."""
    used = np.int64(0)
    for by_words in range(2):
        terms, total = words if by_words else tags, 0.0
        for term in terms:
            total += term["weight"]
        for term in terms:
            head, share = lists[term["term"]], np.float32(term["weight"] / total)
            end = head["start"] + head["size"]
            for row in entries[
                end - min(head["size"], _WORD_READ if by_words else _TAG_READ) : end
            ]:
                prefetch(answers, row, 0)
                prefetch(answers, row, _ANSWER_END)
                fresh = matches[np.uintp(used)]
                fresh["tags"] = fresh["words"] = 0
                place, used = number(places, rows, used, row)
                if by_words:
                    matches[place]["words"] += share
                else:
                    matches[place]["tags"] += share
    for place in range(used):
        answer, match = answers[np.uintp(rows[place])], matches[place]
        match["answer"], match["answerer"] = rows[place], answer["answerer"]
        match["days"], match["won"] = max(now - answer["at"], 0) / DAY, answer["won"]
        match["month"] = month_of(answer["at"])
        match["tags"] *= _ROOT[len(tags)] * _INVERSE_ROOT[max(len(tags), answer["tags"])]
        longer = max(len(words), answer["words"])
        match["words"] *= _ROOT[len(words) + 4] * _INVERSE_ROOT[longer + 4]
        youth = np.float32(180) / (np.float32(180) + match["days"])
        match["nearness"] = (match["tags"] * np.float32(0.5) + match["words"]) * (
            np.float32(3) + youth
        )
    return used  # type: ignore[return-value]


@kernel
def _draw_circles(
    matches: np.ndarray, counts: np.ndarray, edges: np.ndarray, nearest: np.ndarray
) -> int:
    for match in matches:
        counts[min(int(match["nearness"] * _BINS_PER_UNIT), _BINS - 1)] += 1
    inside = found = 0
    for place in range(_BINS - 1, -1, -1):
        for circle in range(len(CIRCLES)):
            if counts[place] and inside < CIRCLES[circle]:
                edges[circle] = place / _BINS_PER_UNIT
        inside += counts[place]
    for place in range(len(matches) - 1, -1, -1):
        if matches[place]["nearness"] >= edges[NARROW] and found < len(nearest):
            nearest[found] = matches[place]
            found += 1
    return found
