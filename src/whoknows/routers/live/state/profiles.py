"""A digest of one answerer's latest posts, made when a query first needs it and then cached.

It depends on nothing but those posts, so it holds until one of them changes.
"""

import numpy as np

from whoknows.data.times import DAY, HOUR, NEVER
from whoknows.jit.decorators import LINE, dense, inner, kernel, prefetch
from whoknows.routers.live.state.containers import from_end
from whoknows.routers.live.state.tables import ANSWERER, BUCKETS, State, grown
from whoknows.routers.live.state.updates import month_of

#: Answers are counted in four parts of `BUCKETS` each: by their questions' tags, words and hour of
#: the week, and by their own month.
TAGS, WORDS, HOURS, MONTHS = range(4)
WEEK_HOURS = 168
LATEST, OWN_QUESTIONS, OWN_TERMS = 12, 4, 12
#: Except by month, the newest answer counts this much, and one that is `_HALVED` older half of it.
ONE, _HALVED = 32, 720 * DAY
_READ, _AHEAD = 512, 4
_MOST_CACHED = 1 << 16
_LONG_AGO = -NEVER // 2

_PROFILE = np.dtype(
    [
        ("answerer", "i4"),
        ("changes", "i4"),
        ("query", "i8"),  # the last one to need it
        ("answers", "i4"),
        ("questions", "i4"),
        ("first_at", "i8"),
        ("answered_at", "i8", LATEST),  # newest first, and long ago for lack of one
        ("asked_at", "i8", OWN_QUESTIONS),
        ("asked_terms", "i2", OWN_QUESTIONS),  # how many tags and title words each one has
        ("asked", "i2", OWN_QUESTIONS * OWN_TERMS),  # their buckets
        ("sizes", "f4", 4),  # the sum of each part
        ("counts", "u2", 4 * BUCKETS),
    ]
)
_ANSWERER_SIZE = ANSWERER.itemsize
_COUNTS_START = _PROFILE.itemsize - _PROFILE["counts"].itemsize


class Profiles:
    """The cache: a ring of places, which go to people in the order that they are first needed."""

    def __init__(self) -> None:
        self._cache, self._ring = np.zeros(0, _PROFILE), np.zeros(2, np.int64)
        self._place_of = np.zeros(0, np.int32)

    def of(self, state: State, answerers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cache, and the place in it of each one's profile. Both hold until the next call."""
        size = max(min(int(state.tally[0]["answerers"]), _MOST_CACHED), len(answerers))
        if len(self._cache) < size:
            self._cache = np.zeros(max(min(2 * size, _MOST_CACHED), size), _PROFILE)
        self._place_of = grown(self._place_of, len(state.answerers))
        _refresh(state, answerers, self._cache, self._ring, self._place_of)
        return self._cache, self._place_of[answerers]


@dense
def read_part(
    cache: np.ndarray, places: np.ndarray, person: int, part: int, row: np.ndarray
) -> None:
    """Copy one part of a person's counts to a row of floats, and start to fetch a later one's."""
    later = places[min(person + _AHEAD, len(places) - 1)]
    for offset in range(0, 2 * BUCKETS + 1, LINE):
        prefetch(cache, later, _COUNTS_START + 2 * BUCKETS * part + offset)
    counts = cache[places[person]]["counts"][part * BUCKETS :]
    for place in range(BUCKETS):
        row[place] = np.float32(np.int32(counts[place]))


@inner
def _draw_answers(state: State, head: np.void, profile: np.void) -> None:
    entries, answers, counts = state.entries, state.answers, profile["counts"]
    read, times, sizes = min(head["size"], _READ), profile["answered_at"], profile["sizes"]
    profile["first_at"] = answers[entries[head["start"]]]["at"]
    for back in range(LATEST):
        times[back] = answers[from_end(entries, head, back)]["at"] if back < read else _LONG_AGO
    for back in range(read):
        prefetch(answers, from_end(entries, head, back), 8)
    for back in range(read):
        prefetch(state.questions, answers[from_end(entries, head, back)]["question"], 16)
    for back in range(read):
        question = state.questions[answers[from_end(entries, head, back)]["question"]]
        prefetch(state.question_terms, question["terms"], 0)
    for place in range(4 * BUCKETS):
        counts[place] = 0
    stride = (head["size"] - 1) // _READ + 1
    for back in range(stride // 2, head["size"], stride):
        counts[MONTHS * BUCKETS + month_of(answers[from_end(entries, head, back)]["at"])] += stride
    tags = words = total = 0
    for back in range(read):
        answer = answers[from_end(entries, head, back)]
        question = state.questions[answer["question"]]
        weight = int(ONE * _HALVED / (_HALVED + times[0] - answer["at"]))
        start = question["terms"]
        counts[HOURS * BUCKETS + question["at"] // HOUR % WEEK_HOURS] += weight
        for term in state.question_terms[start : start + question["tags"] + question["words"]]:
            counts[np.uintp(state.terms[np.uintp(term)]["bucket"])] += weight
        tags, words = tags + weight * question["tags"], words + weight * question["words"]
        total += weight
    sizes[TAGS], sizes[WORDS], sizes[HOURS], sizes[MONTHS] = tags, words, total, head["size"]


@kernel
def _refresh(
    state: State, answerers: np.ndarray, cache: np.ndarray, ring: np.ndarray, place_of: np.ndarray
) -> None:
    """Draw each profile that is missing or out of date. `ring` counts queries and places given."""
    ring[0] += 1
    for answerer in answerers:
        for offset in range(0, _COUNTS_START, LINE):
            prefetch(cache, place_of[answerer], offset)
        for offset in range(0, _ANSWERER_SIZE, LINE):
            prefetch(state.answerers, answerer, offset)
    for answerer in answerers:
        profile = cache[place_of[answerer]]
        if profile["answerer"] == answerer:
            profile["query"] = ring[0]
    for answerer in answerers:
        own, profile = state.answerers[answerer], cache[place_of[answerer]]
        if profile["answerer"] != answerer:
            while cache[ring[1] % len(cache)]["query"] == ring[0]:
                ring[1] += 1
            place_of[answerer] = ring[1] % len(cache)
            profile = cache[place_of[answerer]]
            profile["query"], ring[1] = ring[0], ring[1] + 1
        elif profile["changes"] == own["changes"]:
            continue
        answered, asked = state.answered_lists[answerer], state.asked_lists[own["person"]]
        profile["answerer"], profile["changes"] = answerer, own["changes"]
        profile["answers"], profile["questions"] = answered["size"], asked["size"]
        _draw_answers(state, answered, profile)
        for back in range(OWN_QUESTIONS):
            profile["asked_at"][back], profile["asked_terms"][back] = _LONG_AGO, 0
            if back < asked["size"]:
                question = state.questions[from_end(state.entries, asked, back)]
                count = min(np.int64(question["tags"]) + question["title_words"], OWN_TERMS)
                profile["asked_at"][back], profile["asked_terms"][back] = question["at"], count
                for offset in range(count):
                    term = state.terms[state.question_terms[question["terms"] + offset]]
                    profile["asked"][back * OWN_TERMS + offset] = term["bucket"]
