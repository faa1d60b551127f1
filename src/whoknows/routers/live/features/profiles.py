"""A digest of one person's latest posts, made when a query first needs it and then cached.

It depends on nothing but those posts and their threads, so it holds until one of them changes or
a vote or a mark becomes visible.
"""

import numpy as np

from whoknows.data.timeline_encoding import VISIBILITY_LAG
from whoknows.data.times import DAY, HOUR, NEVER, SECOND
from whoknows.jit.decorators import dense, inner, nogil_kernel
from whoknows.routers.live.retrieval.candidates import THREAD_DEPTH, winner_of
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.lists import span
from whoknows.routers.live.state.tables import State, grown
from whoknows.routers.live.state.terms import BUCKETS, bucket_of, mention_key, slot_of

HALF_LIVES = np.array([1, 6, 36, 5 * 24, 14 * 24, 45 * 24, 120 * 24, 720 * 24], float) * HOUR
ONE_HOUR, SIX_HOURS, DAY_AND_HALF, FIVE_DAYS, FORTNIGHT, SIX_WEEKS, SEASON, YEARS = range(8)
SPANS = len(HALF_LIVES)
#: What is summed at each half-life. The first three are the person's lists of posts.
(
    QUESTIONS,
    MESSAGES,
    ANSWERS,
    ACTIVE_DAYS,  # days on which they wrote a message
    MENTIONS,
    CALLS,  # mentions in a thread that they had not joined
    CAME,  # those calls after which they wrote in it
    FRESH,  # answers to a question under a day old
    QUICK,  # answers within an hour
    DELAY,  # log(1 + minutes from question to answer)
    WON,  # accepted answers
    LOST,  # answers where another was accepted
    PRAISE,  # log(1 + score), where positive
) = range(13)
SUMS = 13
#: How many of their latest posts of each kind are read, and how many of their mentions.
DEPTH, MENTION_DEPTH = 512, 64
#: How many of their latest answers' times are kept.
LATEST = 12
#: Hours of the week are counted: of their messages, and of the questions that they answered.
WRITTEN_HOURS, ASKED_HOURS, WEEK_HOURS = 0, 1, 168
#: In the buckets, the newest answer counts `ONE`, and one that is `HALVED` older half of that.
ONE, HALVED = 32, 720 * DAY
#: Of a question's body, only this many words are counted in buckets.
BODY_WORDS_COUNTED = 16
LONG_AGO = -NEVER // 2
_SERIES_RATES = (np.log(2) / 32 / HALF_LIVES).astype(np.float32)
_HALF, _SIXTH, _TWENTY_FOURTH = np.float32(1) / np.array([2, 6, 24], np.float32)
_MOST_CACHED = 1 << 15

PROFILE = np.dtype(
    [
        ("person", "i4"),
        ("changes", "i4"),
        ("valid", "i8", 2),  # it holds for horizons above the first, and up to the second
        ("posts", "i4", 3),  # the length of each of their lists
        ("mentions", "i4"),
        ("at", "i8"),  # the time that the sums are kept at
        ("first_at", "i8"),
        ("last_at", "i8", 3),  # in each of their lists, or long ago
        ("answered_at", "i8", LATEST),  # newest first
        ("sums", "f4", (SUMS, SPANS)),
        ("hours", "f4", (2, WEEK_HOURS)),
        ("buckets", "u2", (2, BUCKETS)),  # the labels and the words of the questions answered
        ("bucket_totals", "f4", 2),
    ],
    align=True,
)
_NO_PROFILE = np.zeros(1, PROFILE)


class Profiles:
    """The cache. It is emptied whenever it is full."""

    def __init__(self) -> None:
        self.cache, self._used = np.zeros(0, PROFILE), 0
        self._place_of, self._weights = np.zeros(0, np.int32), np.empty(SPANS, np.float32)

    def places(self, state: State, people: np.ndarray, at: int, until: int) -> np.ndarray:
        """The place of each one's profile in `cache`, until the next call."""
        if self._used + len(people) > len(self.cache):
            size = min(2 * len(state.changes), _MOST_CACHED) + len(people)
            self.cache = np.zeros(size, PROFILE) if size > len(self.cache) else self.cache
            self._used = 0
        self._place_of = grown(self._place_of, len(state.changes))
        work = self.cache, self._used, self._place_of, self._weights
        self._used = _refresh(state, people, min(at, until), until, *work)
        return self._place_of[people]


@dense
def decay(age: int, weights: np.ndarray) -> None:
    """Fill in 2^(-age / h) for each half-life h.

    It is exp(x / 32)^-32 by a series, since that works on all eight at once and `exp` does not.
    """
    one, real_age = np.float32(1), np.float32(age)
    for which in range(SPANS):
        x = min(real_age * _SERIES_RATES[which], one)
        series = one + x * (one + x * (_HALF + x * (_SIXTH + x * _TWENTY_FOURTH)))
        for _ in range(5):
            series *= series
        weights[which] = np.float32(x < _HALF) / series


@dense
def _add(profile: np.void, kind: int, amount: float, weights: np.ndarray) -> None:
    sums = profile["sums"][kind]
    for which in range(SPANS):
        sums[which] += np.float32(amount) * weights[which]


@dense
def _is_visible(profile: np.void, time: int, horizon: int) -> bool:
    """Whether something dated `time` shows. The profile holds only while that stays so."""
    valid = profile["valid"]
    if time < horizon:
        valid[0] = max(valid[0], time)
    else:
        valid[1] = min(valid[1], time)
    return time < horizon


@dense
def _score_of(state: State, row: int, profile: np.void, horizon: int) -> int:
    reply, votes, score = state.messages[row], state.votes, 0
    if reply["score"] and _is_visible(profile, reply["at"] + VISIBILITY_LAG, horizon):
        score += reply["score"]
    place, end = 0, len(votes)
    while place < end:
        middle = (place + end) // 2
        place, end = (middle + 1, end) if votes[middle]["message"] < row else (place, middle)
    while place < len(votes) and votes[place]["message"] == row:
        score += votes[place]["value"] * _is_visible(profile, votes[place]["at"], horizon)
        place += 1
    return score


@dense
def _count_answer(
    state: State, row: int, profile: np.void, horizon: int, weights: np.ndarray
) -> None:
    answer = state.messages[row]
    question = state.questions[answer["question"]]
    delay, score = answer["at"] - question["at"], _score_of(state, row, profile, horizon)
    winner, marked = winner_of(question, np.int64(answer["question"]), state.messages)
    solved, won = _is_visible(profile, marked, horizon), winner == profile["person"]
    amounts = (
        np.float32(delay < DAY),
        np.float32(delay < HOUR),
        np.log(np.float32(1 + delay / (60 * SECOND))),
        np.float32(solved and won),
        np.float32(solved and not won),
        np.log(np.float32(1 + max(score, 0))),
    )
    for offset, amount in enumerate(amounts):
        _add(profile, FRESH + offset, amount, weights)
    profile["hours"][ASKED_HOURS, question["at"] // HOUR % WEEK_HOURS] += weights[YEARS]
    sizes, start = question["sizes"], question["terms"]
    labels = np.int64(sizes[t.TAGS]) + sizes[t.PATHS]
    words = sizes[t.TITLE_WORDS] + min(sizes[t.BODY_WORDS] + 0, BODY_WORDS_COUNTED)
    weight = int(ONE * HALVED / (HALVED + profile["last_at"][ANSWERS] - answer["at"]))
    buckets, keys = profile["buckets"], state.term_keys
    for number in state.post_terms[start : start + labels + words]:
        bucket = np.uintp(bucket_of(keys[np.uint32(number) // np.uint32(t.FIELDS)]))
        buckets[bucket // np.uintp(BUCKETS), bucket % np.uintp(BUCKETS)] += weight
    profile["bucket_totals"][0] += weight * labels
    profile["bucket_totals"][1] += weight * words


@dense
def _count_mention(
    state: State, thread: int, at: int, profile: np.void, until: int, weights: np.ndarray
) -> None:
    decay(profile["at"] - at, weights)
    _add(profile, np.int64(MENTIONS), np.float32(1), weights)
    joined = at if state.questions[thread]["author"] == profile["person"] else NEVER
    start, end = span(state.entries, state.thread_lists[thread], state.messages["at"], until)
    for row in state.entries[start : min(end, start + THREAD_DEPTH)]:
        if state.messages[row]["author"] == profile["person"] and state.messages[row]["indexed"]:
            joined = min(joined, state.messages[row]["at"])
            break
    deep = (
        end - start > THREAD_DEPTH
        and state.messages[state.entries[start + THREAD_DEPTH]]["at"] <= at
    )
    if joined > at and not deep:
        _add(profile, np.int64(CALLS), np.float32(1), weights)
        _add(profile, np.int64(CAME), np.float32(joined != NEVER), weights)


@inner
def _draw(
    state: State, profile: np.void, term: int, horizon: int, until: int, weights: np.ndarray
) -> None:
    """Fill in a blank profile. `term` is the one for mentions of the person."""
    entries, asked_at, written_at = state.entries, state.questions["at"], state.messages["at"]
    profile["first_at"], profile["at"] = NEVER, LONG_AGO
    for kind in range(3):
        times, head = (
            asked_at if kind == QUESTIONS else written_at,
            state.person_lists[profile["person"], kind],
        )
        start, end = span(entries, head, times, until)
        profile["posts"][kind] = end - start
        profile["last_at"][kind] = times[entries[end - 1]] if end > start else LONG_AGO
        profile["at"] = max(profile["at"], profile["last_at"][kind])
        profile["first_at"] = min(
            profile["first_at"], times[entries[start]] if end > start else NEVER
        )
    for field in (t.BODY, t.MESSAGE):
        times = asked_at if field == t.BODY else written_at
        start, end = span(entries, state.term_lists[term * t.FIELDS + field], times, until)
        profile["at"] = max(profile["at"], times[entries[end - 1]] if end > start else LONG_AGO)
    for field in (t.BODY, t.MESSAGE):
        times = asked_at if field == t.BODY else written_at
        start, end = span(entries, state.term_lists[term * t.FIELDS + field], times, until)
        for row in entries[max(start, end - MENTION_DEPTH) : end]:
            thread = row if field == t.BODY else state.messages[row]["question"]
            _count_mention(state, np.int64(thread), times[row], profile, until, weights)
    for back in range(LATEST):
        profile["answered_at"][back] = LONG_AGO
    for kind in range(3):
        times, later = asked_at if kind == QUESTIONS else written_at, NEVER
        end = state.person_lists[profile["person"], kind]["start"] + profile["posts"][kind]
        for back in range(min(profile["posts"][kind], DEPTH)):
            row = np.int64(entries[end - 1 - back])
            at = times[row]
            decay(profile["at"] - at, weights)
            _add(profile, kind, np.float32(1), weights)
            if kind == ANSWERS:
                _count_answer(state, row, profile, horizon, weights)
                if back < LATEST:
                    profile["answered_at"][back] = at
            elif kind == MESSAGES:
                # Messages of one sitting say less than as many on separate days.
                _add(profile, np.int64(ACTIVE_DAYS), np.float32(at // DAY != later // DAY), weights)
                fresh_hour = at // HOUR != later // HOUR
                profile["hours"][WRITTEN_HOURS, at // HOUR % WEEK_HOURS] += (
                    fresh_hour * weights[SEASON]
                )
            later = at


@nogil_kernel
def _refresh(
    state: State,
    people: np.ndarray,
    horizon: int,
    until: int,
    cache: np.ndarray,
    used: int,
    place_of: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Draw each profile that is missing or out of date, and return how many places are used."""
    entries, asked_at, written_at = state.entries, state.questions["at"], state.messages["at"]
    for person in people:
        cached = place_of[person] < used and cache[place_of[person]]["person"] == person
        if not cached:
            place_of[person], used = used, used + 1
        profile = cache[place_of[person]]
        term = np.int64(
            state.term_slots[slot_of(state.term_slots, state.term_keys, mention_key(person))]
        )
        cached &= profile["changes"] == state.changes[person]
        cached &= profile["valid"][0] < horizon <= profile["valid"][1]
        mentions = 0
        for kind in (QUESTIONS, MESSAGES):
            times, field = (asked_at, t.BODY) if kind == QUESTIONS else (written_at, t.MESSAGE)
            start, end = span(entries, state.person_lists[person, kind], times, until)
            cached &= profile["posts"][kind] == end - start
            start, end = span(entries, state.term_lists[term * t.FIELDS + field], times, until)
            mentions += end - start
        if not cached or profile["mentions"] != mentions:
            cache[place_of[person]] = _NO_PROFILE[0]
            profile["person"], profile["changes"] = person, state.changes[person]
            profile["mentions"], profile["valid"][0], profile["valid"][1] = mentions, -NEVER, NEVER
            _draw(state, profile, term, horizon, until, weights)
    return used
