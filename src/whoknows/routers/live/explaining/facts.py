"""Plain facts about the people chosen, for the reasons to state.

Whatever names a subject, a thread or the asker is found in public threads only.
"""

import math

import numpy as np

from whoknows.data.times import DAY, NEVER
from whoknows.jit.decorators import dense, inner, nogil_kernel
from whoknows.routers.live.features.shortlist import Shortlist
from whoknows.routers.live.retrieval import query as q
from whoknows.routers.live.retrieval.candidates import winner_of
from whoknows.routers.live.retrieval.query import Buffers, Query
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.lists import first_from
from whoknows.routers.live.state.tables import NONE, State

#: Counts by tag and of accepted answers cover this many of a person's latest answers.
COUNTED_ANSWERS = 200
RECENT_DAYS = 30
#: A word tells what a post is about if few have it: at most this share, or this many questions.
_TELLING_SHARE, _TELLING_QUESTIONS = 0.015, 15
#: A tag or a path says nothing of the subject if more than this share of the questions have it.
_VAGUE_SHARE = 0.4
#: The similarity of words at which a post with a telling word of the title counts as evidence,
#: and that at which two threads with two telling words in common are called similar.
_RELATED, _SIMILAR = 0.1, 0.25
#: A post also counts if its telling words make up this much of the question's weight.
_MUCH_OF_QUESTION = 0.3
#: What each role's evidence is worth, and the age at which it has lost a quarter of that.
_ROLE_WEIGHTS, _AGEING = (1.0, 0.9, 0.7, 0.9), 720 * DAY

#: One thread that ties a person to the subject.
CITATION = np.dtype(
    [
        ("strength", "f8"),  # 0 where there is none
        ("question", "i8"),
        ("role", "i8"),
        ("shared", "i8"),  # the telling words and paths that it has, as in a `MATCH`
        ("similar", "i8"),
    ]
)
FACTS = np.dtype(
    [
        ("answers", "i8"),
        ("last", "i8"),  # the time of their last post
        ("recent", "i8"),  # their answers in the `RECENT_DAYS` up to then
        ("won", "i8"),
        ("tag", "i8"),  # the place of the query term that they have shown most on, or `NONE`
        ("tag_answers", "i8"),
        ("tag_won", "i8"),
        ("helped", "i8"),  # how many of the asker's latest questions they answered
        ("best", CITATION),
        ("next", CITATION),
        ("knowledge", "f8"),  # the sum of the squared strengths of all their evidence
        ("subject_answers", "i8"),  # how much of it is answers, and accepted ones
        ("subject_won", "i8"),
    ]
)


def facts_of(
    state: State, query: Query, listed: Shortlist, places: np.ndarray, *, for_reasons: bool
) -> np.ndarray:
    """A row of `FACTS` for these places of a shortlist. Only the first two are always filled in."""
    facts, row_of = np.zeros(len(places), FACTS), np.full(len(listed.people) + 1, NONE, np.int32)
    counts = np.empty((2, q.TAG_PLACES[1]), np.int64)
    _find(state, query, listed.work, listed.ties, places, for_reasons, row_of, counts, facts)
    return facts


def accepted_answers(state: State, answers: np.ndarray, now: int) -> np.ndarray:
    """For these rows of the messages, whether each one's author has the thread's visible mark."""
    won = np.empty(len(answers), bool)
    _find_accepted(state, answers, now, won)
    return won


@dense
def _is_accepted(state: State, answer: np.void, now: int) -> bool:
    thread = np.int64(answer["question"])
    winner, marked = winner_of(state.questions[thread], thread, state.messages)
    return winner == answer["author"] and marked < now


@nogil_kernel
def _find_accepted(state: State, answers: np.ndarray, now: int, won: np.ndarray) -> None:
    for place, answer in enumerate(answers):
        won[place] = _is_accepted(state, answer, now)


@inner
def _telling_terms(state: State, query: Query, terms: np.ndarray) -> tuple[int, int, float]:
    """Bits for the query's telling terms and for those of its title, and its words' weight."""
    questions = state.site_lists[t.QUESTIONS]["size"]
    least = -math.log(max(_TELLING_SHARE, _TELLING_QUESTIONS / (questions + 1)))
    title_end = np.int64(query.sizes[t.TAGS]) + query.sizes[t.PATHS] + query.sizes[t.TITLE_WORDS]
    telling, title, total = 0, 0, 1e-9
    for bit, term in enumerate(terms):
        is_word = bit >= q.WORD_PLACES[0]
        if term["weight"] and term["idf"] >= (
            least if is_word else min(least, -math.log(_VAGUE_SHARE))
        ):
            telling |= 1 << bit
            title |= (is_word and term["place"] < title_end) << bit
        total += term["weight"] ** 2 * is_word
    return telling, title, total


@dense
def _strength_of(
    match: np.void, terms: np.ndarray, telling: int, title: int, total: float
) -> tuple[float, bool]:
    """How well a match shows the subject (0 for a coincidence), and whether it is similar."""
    shared, words, covered, on_paths = match["shared"] & telling, 0, 0.0, False
    for bit in range(q.PATH_PLACES[0], len(terms) if shared >> q.PATH_PLACES[0] else 0):
        if shared >> bit & 1:
            on_paths |= bit < q.WORD_PLACES[0]
            words += bit >= q.WORD_PLACES[0]
            covered += (bit >= q.WORD_PLACES[0]) * terms[bit]["weight"] ** 2 / total
    similar = words > 1 and match["words"] >= _SIMILAR
    related = (shared & title != 0 or words > 2) and match["words"] >= _RELATED
    by_words = (
        match["words"] + covered / 2 if similar or related or covered >= _MUCH_OF_QUESTION else 0.0
    )
    return by_words + on_paths * match["paths"] / 3, similar


@inner
def _cite(
    row: np.void, strength: float, question: int, role: int, shared: int, similar: bool
) -> None:
    """Keep the two strongest citations of different threads."""
    best, second = row["best"], row["next"]
    if strength > best["strength"] and question != best["question"]:
        second["strength"], second["question"] = best["strength"], best["question"]
        second["role"], second["shared"], second["similar"] = (
            best["role"],
            best["shared"],
            best["similar"],
        )
    kept = best if strength > best["strength"] or question == best["question"] else second
    if strength > kept["strength"]:
        kept["strength"], kept["question"], kept["role"] = strength, question, role
        kept["shared"], kept["similar"] = shared, similar


@inner
def _count_answers(
    state: State,
    query: Query,
    terms: np.ndarray,
    telling: int,
    head: np.void,
    counts: np.ndarray,
    row: np.void,
) -> None:
    """Count a person's latest answers that were accepted, and those on each of the query's tags."""
    end, messages = head["start"] + head["size"], state.messages
    for bit in range(counts.shape[1]):
        counts[0, bit] = counts[1, bit] = 0
    for answer in state.entries[max(head["start"], end - COUNTED_ANSWERS) : end]:
        question = state.questions[messages[answer]["question"]]
        won = _is_accepted(state, messages[answer], query.at)
        row["won"] += won
        tags = question["sizes"][t.TAGS] * question["public"]
        for number in state.post_terms[question["terms"] : question["terms"] + tags]:
            for bit in range(counts.shape[1]):
                same = number == terms[bit]["term"] * t.FIELDS
                counts[0, bit] += same
                counts[1, bit] += same and won
    most = 0.0
    for bit in range(counts.shape[1]):
        # Many answers say the most where the tag is rare.
        shown = (telling >> bit & 1) * counts[0, bit] / math.sqrt(terms[bit]["uses"] + 20)
        if shown > most:
            most, row["tag"], row["tag_answers"], row["tag_won"] = (
                shown,
                bit,
                counts[0, bit],
                counts[1, bit],
            )


@nogil_kernel
def _find(
    state: State,
    query: Query,
    work: Buffers,
    ties: int,
    places: np.ndarray,
    for_reasons: bool,
    row_of: np.ndarray,
    counts: np.ndarray,
    facts: np.ndarray,
) -> None:
    entries, messages = state.entries, state.messages
    telling, title, total = _telling_terms(state, query, work.terms)
    for which, row in enumerate(facts):
        lists, row_of[places[which]] = (
            state.person_lists[work.people[work.chosen[places[which]]]],
            which,
        )
        asked, written, answered = lists[t.QUESTIONS], lists[t.MESSAGES], lists[t.ANSWERS]
        row["answers"], row["last"], row["tag"] = answered["size"], -NEVER, NONE
        if asked["size"]:
            row["last"] = state.questions[entries[asked["start"] + asked["size"] - 1]]["at"]
        if written["size"]:
            row["last"] = max(
                row["last"], messages[entries[written["start"] + written["size"] - 1]]["at"]
            )
        if for_reasons:
            start, end = answered["start"], answered["start"] + answered["size"]
            since = row["last"] - RECENT_DAYS * DAY
            row["recent"] = end - first_from(entries, start, end, messages["at"], since)
            _count_answers(state, query, work.terms, telling, answered, counts, row)
    for tie in work.ties[: ties * for_reasons]:
        which = row_of[
            work.candidates[tie["candidate"]]["place"]
        ]  # `NONE` reads the spare last one
        if which == NONE:
            continue
        match, role = work.matches[tie["match"]], np.int64(tie["role"])
        thread = np.int64(messages[match["row"]]["question"] if role == q.WROTE else match["row"])
        if state.questions[thread]["public"]:
            facts[which]["helped"] += role == q.ANSWERED and match["own"] > 0
            strength, similar = _strength_of(match, work.terms, telling, title, total)
            strength *= _ROLE_WEIGHTS[role] * (
                0.5 + 0.5 * _AGEING / (_AGEING + query.at - tie["at"])
            )
            facts[which]["knowledge"] += strength * strength * (1 + tie["won"])
            facts[which]["subject_answers"] += strength > 0 and role == q.ANSWERED
            facts[which]["subject_won"] += strength > 0 and role == q.ANSWERED and tie["won"] > 0
            _cite(facts[which], strength, thread, role, match["shared"] & telling, similar)
