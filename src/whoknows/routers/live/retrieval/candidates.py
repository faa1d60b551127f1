"""Who is worth scoring: those with a part in the matches, and those who posted lately."""

import math

import numpy as np

from whoknows.data.timeline_encoding import VISIBILITY_LAG
from whoknows.data.times import DAY, NEVER
from whoknows.jit.decorators import dense, inner, nogil_kernel
from whoknows.routers.live.retrieval import query as q
from whoknows.routers.live.retrieval.matches import place_of
from whoknows.routers.live.retrieval.query import MOST_TIES, Buffers, Query
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.lists import span
from whoknows.routers.live.state.tables import NONE, State
from whoknows.routers.live.state.terms import MOST_MENTIONS, person_of
from whoknows.routers.ranking import top_k

#: Everyone is measured against this many of the most promising, however many more are listed.
SHORTLIST = 100
#: How many of a matched thread's first messages are read.
THREAD_DEPTH = 48
#: For each of the site's lists: how many of its latest posts are read, and what each counts for.
_SITE_DEPTHS, _SITE_WEIGHTS = (32, 128, 512), (0.1, 0.2, 1.0)
#: A post this far back among the site's latest counts half. So does a match of this age.
_HALF_BACK, _HALF_AGE = 64, 10 * DAY
#: Enough to put someone whom the question mentions on the shortlist.
_MENTIONED_HERE = 10
#: The rest of the ties are left for the matched messages.
_MOST_THREAD_TIES = MOST_TIES - 2_000
_NO_CANDIDATE = np.zeros(1, q.CANDIDATE)
_NO_CANDIDATE["seen_in"] = _NO_CANDIDATE["place"] = NONE


@dense
def winner_of(question: np.void, row: int, messages: np.ndarray) -> tuple[int, int]:
    """Who wrote a question's accepted reply, and when the mark became visible, or `NEVER`."""
    if question["accepted"] != NONE:
        reply = messages[question["accepted"]]
        if reply["indexed"] and reply["question"] == row:
            dated = question["accepted_at"] != NEVER
            marked = question["accepted_at"] if dated else reply["at"] + VISIBILITY_LAG
            return np.int64(reply["author"]), max(marked, reply["at"])  # type: ignore[return-value]
    return NONE, NEVER


@dense
def _candidate(work: Buffers, count: int, person: int) -> tuple[int, int]:
    """A person's place among the `count` candidates, and how many there then are."""
    work.candidates[np.uintp(count)] = _NO_CANDIDATE[0]
    return place_of(work.person_places, work.people, count, person)


@dense
def _tie(tie: np.void, candidate: int, match: int, role: int, at: int, won: bool) -> None:
    tie["candidate"], tie["match"], tie["role"] = candidate, match, role
    tie["at"], tie["won"] = at, won


@inner
def _read_threads(
    state: State, query: Query, work: Buffers, threads: int, count: int
) -> tuple[int, int]:
    """Tie people to the matched threads. Returns how many ties and candidates there are.

    Someone is called into a thread if they are mentioned before they have written in it.
    """
    ties, candidates, used, horizon = work.ties, work.candidates, 0, min(query.at, query.until)
    for match in range(threads):
        row = np.int64(work.matches[match]["row"])
        question = state.questions[row]
        winner, marked = winner_of(question, row, state.messages)
        start, end = span(state.entries, state.thread_lists[row], state.messages["at"], query.until)
        # The place before the thread's first message stands for its question.
        for place in range(start - 1, min(end, start + THREAD_DEPTH)):
            if max(used, count) + MOST_MENTIONS >= _MOST_THREAD_TIES:
                return used, count
            if place < start:
                author, at, role, last = (
                    question["author"],
                    question["at"],
                    q.ASKED,
                    question["terms"],
                )
                mentions = question["sizes"][t.MENTIONS]
                for size in question["sizes"]:
                    last += size
            else:
                message = state.messages[np.uintp(state.entries[place])]
                # A further reply by someone who is in the thread already tells nothing new.
                telling = message["is_answer"] | message["is_comment"] | (message["mentions"] > 0)
                if not (telling & message["indexed"]):
                    continue
                author, at, mentions = message["author"], message["at"], message["mentions"]
                role = q.ANSWERED if message["is_answer"] else NONE
                last = message["terms"] + message["words"] + mentions
            if author != NONE:
                own, count = _candidate(work, count, author)
                candidates[own]["seen_in"] = match
                _tie(ties[used], own, match, role, at, author == winner and marked < horizon)
                used += role != NONE
            for offset in range(last - mentions, last):
                person = person_of(state.term_keys[state.post_terms[offset] // t.FIELDS])
                own, count = _candidate(work, count, np.int32(person))
                _tie(ties[used], own, match, np.int64(q.CALLED), at, np.bool_(False))
                used += candidates[own]["seen_in"] != match
                candidates[own]["seen_in"] = match
    return used, count


@inner
def _read_messages(
    state: State, work: Buffers, threads: int, used: int, count: int
) -> tuple[int, int]:
    """Tie each person to the best of their matched messages in each thread."""
    ties, matches = work.ties, work.matches
    for thread in matches[:threads]:
        first, link = used, np.int64(thread["link"])
        while link != NONE and max(used, count) < MOST_TIES:
            message = state.messages[matches[link]["row"]]
            own, count = _candidate(work, count, message["author"])
            place = first
            while place < used and ties[place]["candidate"] != np.int64(own):
                place += 1
            if place == used or matches[link]["words"] > matches[ties[place]["match"]]["words"]:
                _tie(ties[place], own, link, np.int64(q.WROTE), message["at"], np.bool_(False))
            used, link = max(used, place + 1), np.int64(matches[link]["link"])
    return used, count


@inner
def _read_site(state: State, query: Query, work: Buffers, count: int) -> int:
    """Note who wrote the latest posts."""
    for kind in range(3):
        is_question = kind == t.QUESTIONS
        times = state.questions["at"] if is_question else state.messages["at"]
        start, end = span(state.entries, state.site_lists[kind], times, query.until)
        for back in range(min(end - start, _SITE_DEPTHS[kind])):
            row = state.entries[end - 1 - back]
            author = (
                state.questions[row]["author"] if is_question else state.messages[row]["author"]
            )
            if author != NONE:
                own, count = _candidate(work, count, author)
                work.candidates[own]["sums"][q.LATELY] += _SITE_WEIGHTS[kind] / (_HALF_BACK + back)
    return count


@dense
def _add_tie(tie: np.void, match: np.void, now: int, sums: np.ndarray) -> None:
    near, role = match["nearness"], tie["role"]
    lately = np.float32(_HALF_AGE) / np.float32(_HALF_AGE + now - tie["at"])
    cube = near * near * near
    if role == q.ANSWERED:
        sums[q.NEAR] += cube * (1 + tie["won"])
        sums[q.NEAR_LATELY] += near * (near + match["latest"]) * lately
    elif role == q.ASKED:
        sums[q.CURIOUS] += cube * (lately + np.float32(0.1))
    else:
        sums[q.WRITTEN if role == q.WROTE else q.NAMED] += cube * (lately + np.float32(0.1))
    sums[q.RARE] += match["rare"]
    sums[q.KNOWN] += (match["own"] + np.float32(0.3) * match["joined"]) * (lately + np.float32(0.1))


@dense
def _retrieval_score(own: np.ndarray, total: np.ndarray) -> float:
    """A rough score, good enough to choose the shortlist by, from a person's shares of the sums."""
    active = own[q.LATELY] / total[q.LATELY]
    apt = own[q.NEAR] / total[q.NEAR] + 1.5 * own[q.NEAR_LATELY] / total[q.NEAR_LATELY]
    apt += 0.5 * own[q.WRITTEN] / total[q.WRITTEN] + 0.2 * own[q.NAMED] / total[q.NAMED]
    apt += 0.1 * own[q.CURIOUS] / total[q.CURIOUS] + 0.2 * own[q.RARE]
    return 0.7 * active + apt + 3 * math.sqrt(active * apt) + 0.03 * own[q.KNOWN]


@inner
def _has_posted(state: State, person: int, until: int) -> bool:
    asked, written = state.person_lists[person, t.QUESTIONS], state.person_lists[person, t.MESSAGES]
    if asked["size"] and state.questions[state.entries[asked["start"]]]["at"] < until:
        return True
    return written["size"] > 0 and state.messages[state.entries[written["start"]]]["at"] < until


@nogil_kernel
def find_candidates(
    state: State, query: Query, work: Buffers, threads: int, size: int, wanted: np.ndarray
) -> tuple[int, int]:
    """Shortlist the `size` most promising people in order, and then any others of the `wanted`.

    Returns how many ties there are, and how many people are in `work.chosen`.
    """
    candidates, scores = work.candidates, work.scores
    count = _read_site(state, query, work, np.int64(0))
    for person in query.mentioned:
        if person != NONE:
            own, count = _candidate(work, count, person)
            candidates[own]["sums"][q.KNOWN] += _MENTIONED_HERE
    ties, count = _read_threads(state, query, work, threads, count)
    ties, count = _read_messages(state, work, threads, ties, count)
    for tie in work.ties[:ties]:
        _add_tie(tie, work.matches[tie["match"]], query.at, candidates[tie["candidate"]]["sums"])
    total = candidates[count]["sums"]
    for which in range(q.SUMS):
        total[which] = 1e-9
    for place in range(count):
        sums = candidates[place]["sums"]
        # Someone can be mentioned without ever having posted.
        doubtful = sums[q.LATELY] + sums[q.NEAR] + sums[q.WRITTEN] + sums[q.CURIOUS] == 0
        if doubtful and not _has_posted(state, np.int64(work.people[place]), query.until):
            scores[place] = -np.inf
        else:
            scores[place] = 0
            for which in range(q.SUMS):
                total[which] += sums[which]
    for place in range(count):
        scores[place] += _retrieval_score(candidates[place]["sums"], total)
    listed = top_k(
        scores[:count], work.people[:count], query.asker, work.chosen[: min(size, count)]
    )
    for place in range(listed):
        candidates[work.chosen[place]]["place"] = place
    for person in wanted:
        scores[count] = 0
        own, count = _candidate(work, count, person)
        is_new = candidates[own]["place"] == NONE and person != query.asker
        if is_new and _has_posted(state, np.int64(person), query.until):
            candidates[own]["place"], work.chosen[listed] = listed, own
            listed += 1
    return ties, listed
