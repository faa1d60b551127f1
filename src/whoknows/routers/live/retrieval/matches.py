"""Earlier threads and messages that resemble a question, from the latest on each of its terms.

The work is bounded by how much of each list is read, whatever the size of the community. With
idf(t) = -log(the share of questions, or of messages if that is greater, that have the term t):

    labels = sum(idf over those shared) / sum(idf) * sqrt(n / max(n, the thread's n))
    words  = sum(f(t, query) * f(t, post) * idf(t)^2 over those shared) / (|query| * |post|)

Labels are tags and paths, and f is `TITLE_WEIGHT` in a title and 1 elsewhere. `words` is a TF-IDF
cosine, in which a post's length |post| takes each of its words to have the query's mean idf.
"""

import math

import numpy as np

from whoknows.data.times import DAY
from whoknows.jit.decorators import dense, inner, nogil_kernel
from whoknows.routers.live.retrieval import query as q
from whoknows.routers.live.retrieval.query import MOST_MATCHES, Buffers, Query
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.lists import span
from whoknows.routers.live.state.tables import NONE, State

TITLE_WEIGHT = 2.0
#: A post counts as having this many more words, or a very short one would match too well.
PADDING_WORDS = 12.0
#: A word in more than this share of the posts is not looked up, once it has `_FEW_USES`: one that
#: names the subject, by being in the title or for lack of a title, and any other.
_COMMON_IN_SUBJECT, _COMMON, _FEW_USES = 0.5, 0.2, 20
#: How many of the latest entries are read: of each list, and of all the words' lists together.
TAG_DEPTH, PATH_DEPTH, _WORD_DEPTH, _WORD_BUDGET = 512, 256, 256, 7_000
#: How many of the asker's latest questions and answers are read.
ASKER_DEPTH = 24
#: About this many of the nearest threads and messages are kept, and any rare or late enough.
_MOST_THREADS, _MOST_MESSAGES, _RARE_ENOUGH = 1_024, 320, 0.004
_LATE_ENOUGH = 0.02
#: Where threads are long, only as many are kept as have about this many messages.
_MESSAGE_BUDGET = 10_000
#: A match of this age has lost half of what it can lose, which is a quarter of its nearness.
YOUTH = 180 * DAY
#: In the nearness, labels count for this much once their idfs add up to that.
LABEL_WEIGHT, TELLING_LABELS = 0.4, 3.0
_BINS_PER_UNIT = 400
_NO_MATCH = np.zeros(1, q.MATCH)
_NO_MATCH["link"] = NONE


@dense
def place_of(places: np.ndarray, keys: np.ndarray, used: int, key: int) -> tuple[int, int]:
    """A key's place among the `used` first `keys`, where it is added if new, and the new `used`.

    `places` has an entry for every possible key, and may hold anything: an entry counts only if
    `keys` confirms it. Whether a key is new cannot be predicted, so nothing branches on that.
    """
    keys[np.uintp(used)] = key
    place = np.int64(places[np.uintp(key)])
    place &= (place - used) >> 63  # each shift turns a comparison into a mask
    place += (used - place) & (-np.int64(keys[np.uintp(place)] ^ key) >> 63)
    places[np.uintp(key)] = place
    return np.uintp(place), used + (place == used)  # type: ignore[return-value]


@inner
def _keep_heaviest(
    kept: np.ndarray, term: int, place: int, weight: float, idf: float, uses: int
) -> None:
    """Insert a term into a run of them that is sorted by falling weight."""
    slot = len(kept)
    while slot > 0 and kept[slot - 1]["weight"] < np.float32(weight):
        if slot < len(kept):
            kept[slot] = kept[slot - 1]
        slot -= 1
    if slot < len(kept):
        new = kept[slot]
        new["term"], new["place"], new["weight"] = term, place, weight
        new["idf"], new["uses"] = idf, uses


@inner
def site_size(state: State, until: int) -> tuple[int, int]:
    """How many questions and messages there are before `until`."""
    first, last = span(state.entries, state.site_lists[t.QUESTIONS], state.questions["at"], until)
    start, end = span(state.entries, state.site_lists[t.MESSAGES], state.messages["at"], until)
    return last - first, end - start


@inner
def _choose_terms(state: State, query: Query, kept: np.ndarray) -> tuple[float, float]:
    """Keep the most telling terms. Returns |query|, and that times the words' mean idf."""
    entries, asked_at, written_at = state.entries, state.questions["at"], state.messages["at"]
    questions, messages = site_size(state, query.until)
    squares, plain_squares, first = 1e-9, 1e-9, np.int64(0)
    for term in kept:
        term["weight"] = 0
    for part in range(t.MENTIONS):
        for place in range(first, first + query.sizes[part]):
            term, in_questions, uses = query.lists[place] // t.FIELDS, 0, 0
            for field in range(t.FIELDS):
                times = written_at if field == t.MESSAGE else asked_at
                start, end = span(
                    entries, state.term_lists[term * t.FIELDS + field], times, query.until
                )
                in_questions, uses = uses, uses + end - start
            share = max(
                (in_questions + 0.5) / (questions + 1.5), (uses - in_questions) / (messages + 1)
            )
            idf = weight = -math.log(share)
            low, high = q.TAG_PLACES if part == t.TAGS else q.PATH_PLACES
            if part >= t.TITLE_WORDS:
                weight *= TITLE_WEIGHT if part == t.TITLE_WORDS else 1.0
                squares, plain_squares = squares + weight * weight, plain_squares + idf * idf
                low, high = q.WORD_PLACES
            names_subject = part == t.TITLE_WORDS or not query.sizes[t.TITLE_WORDS]
            common = _COMMON_IN_SUBJECT if names_subject else _COMMON
            if uses and (part < t.TITLE_WORDS or share < common or uses < _FEW_USES):
                _keep_heaviest(kept[low:high], term, place, weight, idf, uses)
        first += query.sizes[part]
    words = max(np.int64(query.sizes[t.TITLE_WORDS]) + query.sizes[t.BODY_WORDS], 1)
    return math.sqrt(squares), math.sqrt(squares * plain_squares / words)


@inner
def _read_labels(state: State, query: Query, work: Buffers) -> tuple[int, float]:
    """Match the threads that have the query's tags or paths. Returns their count, and sum(idf)."""
    threads, total, matches = np.int64(0), 0.0, work.matches
    for term in work.terms[: q.WORD_PLACES[0]]:
        total += term["weight"]
    for bit in range(q.WORD_PLACES[0]):
        term = work.terms[bit]
        if term["weight"]:
            head = state.term_lists[term["term"] * t.FIELDS]
            start, end = span(state.entries, head, state.questions["at"], query.until)
            depth = TAG_DEPTH if bit < q.PATH_PLACES[0] else PATH_DEPTH
            share = np.float32(term["weight"] / total)
            for back in range(min(end - start, depth)):
                matches[np.uintp(threads)] = _NO_MATCH[0]
                row = state.entries[np.uintp(end - 1 - back)]
                place, threads = place_of(work.question_places, work.match_rows, threads, row)
                matches[place]["labels"] += share
                matches[place]["latest"] += share / np.float32(1 + back)
                matches[place]["shared"] |= 1 << bit
    return threads, total  # type: ignore[return-value]


@inner
def _read_words(
    state: State, query: Query, work: Buffers, length: float, threads: int
) -> tuple[int, int]:
    """Match the threads and messages that have the query's words, and count both."""
    budget, messages = _WORD_BUDGET, threads * 0
    for bit in range(q.WORD_PLACES[0], q.WORD_PLACES[1]):
        term = work.terms[bit]
        for field in range(t.FIELDS if term["weight"] and budget > 0 else 0):
            is_message = field == t.MESSAGE
            times = state.messages["at"] if is_message else state.questions["at"]
            places = work.message_places if is_message else work.question_places
            first, used = (MOST_MATCHES, messages) if is_message else (0, threads)
            matches, rows = work.matches[first:], work.match_rows[first:]
            product = term["weight"] * term["idf"] * (TITLE_WEIGHT if field == t.HEADING else 1.0)
            rare = (term["weight"] / length) ** 2 / term["uses"]
            head = state.term_lists[term["term"] * t.FIELDS + field]
            start, end = span(state.entries, head, times, query.until)
            for row in state.entries[max(start, end - _WORD_DEPTH) : end]:
                matches[np.uintp(used)] = _NO_MATCH[0]
                place, used = place_of(places, rows, used, row)
                matches[place]["words"] += np.float32(product)
                matches[place]["rare"] += np.float32(rare)
                matches[place]["shared"] |= 1 << bit
            budget -= min(end - start, _WORD_DEPTH)
            threads, messages = (threads, used) if is_message else (used, messages)
    return threads, messages


@inner
def _read_asker(state: State, query: Query, work: Buffers, threads: int) -> int:
    """Match the latest threads that the asker began or answered."""
    for kind in (t.QUESTIONS, t.ANSWERS):
        times = state.questions["at"] if kind == t.QUESTIONS else state.messages["at"]
        start, end = span(state.entries, state.person_lists[query.asker, kind], times, query.until)
        for back in range(min(end - start, ASKER_DEPTH)):
            row = state.entries[end - 1 - back]
            row = row if kind == t.QUESTIONS else state.messages[row]["question"]
            work.matches[threads] = _NO_MATCH[0]
            place, threads = place_of(work.question_places, work.match_rows, threads, row)
            work.matches[place]["own"] += (kind == t.QUESTIONS) / (1 + back)
            work.matches[place]["joined"] += (kind == t.ANSWERS) / (1 + back)
    return threads


@inner
def least_nearness(matches: np.ndarray, most: int, histogram: np.ndarray) -> float:
    """A nearness that about the `most` nearest matches reach."""
    for step in range(len(histogram)):
        histogram[step] = 0
    for match in matches:
        histogram[min(int(match["nearness"] * _BINS_PER_UNIT), len(histogram) - 1)] += 1
    for step in range(len(histogram) - 1, 0, -1):
        most -= histogram[step]
        if most <= 0:
            return step / _BINS_PER_UNIT
    return 0.0


@inner
def _keep_nearest(matches: np.ndarray, most: int, histogram: np.ndarray) -> int:
    """Move the matches that are worth reading to the front, and return how many they are."""
    least, kept = least_nearness(matches, most, histogram), 0
    for match in matches:
        matches[np.uintp(kept)] = match
        kept += (
            (match["nearness"] >= least)
            | (match["rare"] > _RARE_ENOUGH)
            | (match["latest"] > _LATE_ENOUGH)
            | (match["own"] + match["joined"] + match["discussion"] > 0)
        )
    return kept


@nogil_kernel
def find_matches(state: State, query: Query, work: Buffers) -> int:
    """Fill in the query's terms and its matches, and return how many threads there are."""
    length, norm = _choose_terms(state, query, work.terms)
    threads, telling = _read_labels(state, query, work)
    threads, messages = _read_words(state, query, work, length, threads)
    if query.asker >= 0:
        threads = _read_asker(state, query, work, threads)

    matches, written = work.matches, work.matches[MOST_MATCHES : MOST_MATCHES + messages]
    for place, match in enumerate(written):
        match["row"] = work.match_rows[MOST_MATCHES + place]
        match["words"] /= norm * math.sqrt(state.messages[match["row"]]["words"] + PADDING_WORDS)
        match["nearness"] = match["words"]
    for place in range(_keep_nearest(written, np.int64(_MOST_MESSAGES), work.histogram)):
        matches[threads], row = _NO_MATCH[0], state.messages[written[place]["row"]]["question"]
        slot, threads = place_of(work.question_places, work.match_rows, threads, row)
        thread = matches[slot]
        thread["discussion"] = max(thread["discussion"], written[place]["words"])
        written[place]["link"], thread["link"] = thread["link"], MOST_MATCHES + place

    label_weight = np.float32(LABEL_WEIGHT * min(telling / TELLING_LABELS, 1.0))
    labels = np.float32(query.sizes[t.TAGS]) + np.float32(query.sizes[t.PATHS])
    for place, match in enumerate(matches[:threads]):
        match["row"] = work.match_rows[place]
        question = state.questions[np.uintp(match["row"])]
        sizes = question["sizes"]
        theirs = np.float32(sizes[t.TAGS]) + np.float32(sizes[t.PATHS])
        match["labels"] *= np.sqrt(labels / max(labels, theirs, np.float32(1)))
        weighted = TITLE_WEIGHT**2 * sizes[t.TITLE_WORDS] + sizes[t.BODY_WORDS] + PADDING_WORDS
        match["words"] /= np.float32(norm) * np.sqrt(np.float32(weighted))
        youth = np.float32(YOUTH) / np.float32(YOUTH + query.at - question["at"])
        near = label_weight * match["labels"] + match["words"] + match["discussion"] / 2
        match["nearness"] = near * (3 + youth) / 4
    posts = site_size(state, query.until)
    most = min(_MESSAGE_BUDGET * (posts[0] + 1) // (posts[1] + 1), _MOST_THREADS)
    return _keep_nearest(matches[:threads], max(most, _MOST_THREADS // 4), work.histogram)
