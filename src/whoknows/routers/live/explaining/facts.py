"""Plain facts about the people chosen, for the reasons to state.

Whatever names a subject, a thread or the asker is found in public threads only.
"""

import math

import numpy as np

from whoknows.data.times import DAY, NEVER
from whoknows.jit.decorators import dense, inner, kernel, nogil_kernel
from whoknows.routers.live.features.shortlist import Shortlist
from whoknows.routers.live.retrieval import query as q
from whoknows.routers.live.retrieval.candidates import winner_of
from whoknows.routers.live.retrieval.query import Buffers, Query
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.lists import first_from
from whoknows.routers.live.state.tables import NONE, State

#: Counts by tag cover this many of a person's latest answers.
COUNTED_ANSWERS = 100
RECENT_DAYS = 30
#: A term is telling unless more than this share of the questions have it, and more than a few:
#: for a label, a word of the title, and any other word.
_VAGUE_LABEL, _VAGUE_TITLE_WORD, _VAGUE_WORD, _FEW_QUESTIONS = 0.4, 0.5, 0.03, 15
#: A post is evidence if its telling words' shares of the question's weight and of the title's add
#: up to this. So it is at the `_RELATED` similarity, if they are several or one is in the title.
_MUCH_OF_QUESTION, _RELATED = 0.45, 0.1
#: Where someone's evidence is weaker than this, the titles of their latest answers are searched
#: for one with this share of the title's weight.
_WEAK, _SEARCHED_ANSWERS, _SOME_OF_TITLE = 0.35, 1_200, 0.1
#: Such a title is evidence of this strength, and half its share more. The search is spared for
#: someone with answers on a tag, unless it stands alone and over this share of questions have it.
_TITLE_STRENGTH, _NARROW_TAG = 0.15, 0.03
#: Two threads with two telling words in common are called similar from this similarity on.
_SIMILAR = 0.3
#: What each role's evidence is worth, and the age at which it has lost a quarter of that.
_ROLE_WEIGHTS, _AGEING = (1.0, 0.9, 0.7, 0.9), 720 * DAY
#: Towards someone's knowledge, starting a thread counts this much of answering in one.
_ASKING = 0.05
#: A tag's count is divided by the root of its uses and this many more.
_TAG_PRIOR = 20
_PATH_BITS = (1 << q.PATH_PLACES[1]) - (1 << q.PATH_PLACES[0])

#: One thread that ties a person to the subject.
CITATION = np.dtype(
    [
        ("strength", "f8"),  # 0 where there is none
        ("question", "i8"),
        ("role", "i8"),
        ("shared", "i8"),  # the telling terms that it has, as in a `MATCH`
        ("similar", "i8"),
    ]
)
FACTS = np.dtype(
    [
        ("answers", "i8"),
        ("last", "i8"),  # the time of their last post
        ("recent", "i8"),  # their answers in the `RECENT_DAYS` up to then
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
    state: State, query: Query, listed: Shortlist, places: np.ndarray, quotable: int | None
) -> np.ndarray:
    """A row of `FACTS` for these places of a shortlist.

    `quotable` has a bit for each query term that a reason may rest on. Without it, only the
    `answers` and the `last` post are filled in.
    """
    facts = np.zeros(len(places), FACTS)
    _find_activity(state, listed.people[places], facts)
    if quotable is not None:
        # One row more, which the `NONE` of a candidate who is not listed reads.
        row_of = np.full(len(listed.people) + 1, NONE, np.int32)
        row_of[places] = np.arange(len(places))
        counts = np.zeros((len(places), 2, q.TAG_PLACES[1]), np.int64)
        _find_evidence(state, query, listed.work, listed.ties, quotable, row_of, counts, facts)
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


@kernel
def _find_activity(state: State, people: np.ndarray, facts: np.ndarray) -> None:
    entries, written_at = state.entries, state.messages["at"]
    for which, row in enumerate(facts):
        lists, row["last"], row["tag"] = state.person_lists[people[which]], -NEVER, NONE
        for kind in (t.QUESTIONS, t.MESSAGES):
            times, head = state.questions["at"] if kind == t.QUESTIONS else written_at, lists[kind]
            if head["size"]:
                row["last"] = max(row["last"], times[entries[head["start"] + head["size"] - 1]])
        start, row["answers"] = lists[t.ANSWERS]["start"], lists[t.ANSWERS]["size"]
        end, since = start + row["answers"], row["last"] - RECENT_DAYS * DAY
        row["recent"] = end - first_from(entries, start, end, written_at, since)


@inner
def _telling_terms(state: State, query: Query, terms: np.ndarray) -> tuple[int, int]:
    """Bits for the query's telling terms, and for those of its title."""
    few = _FEW_QUESTIONS / (state.site_lists[t.QUESTIONS]["size"] + 1)
    title_end = np.int64(query.sizes[t.TAGS]) + query.sizes[t.PATHS] + query.sizes[t.TITLE_WORDS]
    telling = title = 0
    for bit, term in enumerate(terms):
        vague = _VAGUE_LABEL
        if bit >= q.WORD_PLACES[0]:
            # With no title, the text is all that names the subject.
            in_title = term["place"] < title_end or not query.sizes[t.TITLE_WORDS]
            vague, title = _VAGUE_TITLE_WORD if in_title else _VAGUE_WORD, title | in_title << bit
        if term["weight"] and math.exp(-term["idf"]) <= max(vague, few):
            telling |= 1 << bit
    return telling, title


@dense
def _weigh_words(terms: np.ndarray, bits: int) -> tuple[int, float]:
    """How many words these bits stand for, and the sum of their squared weights."""
    count, weight, bit = 0, 1e-9, q.WORD_PLACES[0]
    while bits >> bit:
        if bits >> bit & 1:
            count, weight = count + 1, weight + terms[bit]["weight"] ** 2
        bit += 1
    return count, weight


@dense
def _strength_of(
    match: np.void, terms: np.ndarray, shared: int, title: int, weights: tuple[float, float]
) -> tuple[float, bool]:
    """How well a match shows the subject (0 for a coincidence), and whether it is similar.

    `weights` are those of all the question's words, and of its title's.
    """
    words, weight = _weigh_words(terms, shared)
    covered = weight / weights[0] + _weigh_words(terms, shared & title)[1] / weights[1]
    similar = words > 1 and match["words"] >= _SIMILAR
    related = (shared & title != 0 or words > 2) and match["words"] >= _RELATED
    is_evidence = words > 0 and (similar or related or covered >= _MUCH_OF_QUESTION)
    by_words = (match["words"] + covered / 4) * is_evidence
    on_paths = shared & _PATH_BITS != 0
    return by_words + match["labels"] * (1 / 4 if on_paths else by_words / 4), similar


@inner
def _cite(row: np.void, strength: float, question: int, found: tuple[int, int, int]) -> None:
    """Keep the two strongest citations of different threads. `found` is the other fields."""
    best, second = row["best"], row["next"]
    if strength > best["strength"] and question != best["question"]:
        second["strength"], second["question"] = best["strength"], best["question"]
        second["role"], second["shared"] = best["role"], best["shared"]
        second["similar"] = best["similar"]
    kept = best if strength > best["strength"] or question == best["question"] else second
    if strength > kept["strength"]:
        kept["strength"], kept["question"] = strength, question
        kept["role"], kept["shared"], kept["similar"] = found


@inner
def _count_tags(
    state: State, now: int, tags: np.ndarray, head: np.void, counts: np.ndarray
) -> None:
    """Count a person's latest answers on each of the query's tags, and the accepted ones."""
    end = head["start"] + head["size"]
    for row in state.entries[max(head["start"], end - COUNTED_ANSWERS) : end]:
        question = state.questions[state.messages[row]["question"]]
        start, size = question["terms"], question["sizes"][t.TAGS] * question["public"]
        for number in state.post_terms[start : start + size]:
            for bit, tag in enumerate(tags):
                if number == tag["term"] * t.FIELDS:
                    counts[0, bit] += 1
                    counts[1, bit] += _is_accepted(state, state.messages[row], now)


@inner
def _search_titles(
    state: State, terms: np.ndarray, title: int, weight: float, head: np.void, row: np.void
) -> None:
    """Cite the latest answers whose titles share the question's, which no match may reach."""
    end, first, last = head["start"] + head["size"], len(terms), 0
    for bit in range(len(terms)):
        if title >> bit & 1:
            first, last = min(first, bit), bit + 1
    for back in range(min(head["size"], _SEARCHED_ANSWERS if title else 0)):
        thread = np.int64(state.messages[state.entries[end - 1 - back]]["question"])
        question, shared = state.questions[thread], 0
        start = question["terms"] + question["sizes"][t.TAGS] + question["sizes"][t.PATHS]
        for number in state.post_terms[start : start + question["sizes"][t.TITLE_WORDS]]:
            for bit in range(first, last):
                shared |= (number == terms[bit]["term"] * t.FIELDS) << bit
        if shared & title and question["public"]:
            covered = _weigh_words(terms, shared & title)[1] / weight
            if covered >= _SOME_OF_TITLE:
                _cite(
                    row,
                    _TITLE_STRENGTH + covered / 2,
                    thread,
                    (np.int64(q.ANSWERED), shared & title, np.int64(0)),
                )


@nogil_kernel
def _find_evidence(
    state: State,
    query: Query,
    work: Buffers,
    ties: int,
    quotable: int,
    row_of: np.ndarray,
    counts: np.ndarray,
    facts: np.ndarray,
) -> None:
    telling, title = _telling_terms(state, query, work.terms)
    telling, title, tags = telling & quotable, title & telling & quotable, 0
    weights = _weigh_words(work.terms, quotable)[1], _weigh_words(work.terms, title)[1]
    for bit in range(q.TAG_PLACES[1]):
        tags += telling >> bit & 1  # the vague ones come last
    for place, which in enumerate(row_of):
        if which != NONE and tags:
            row, most = facts[which], 0.0
            head = state.person_lists[work.people[work.chosen[place]], t.ANSWERS]
            _count_tags(state, query.at, work.terms[:tags], head, counts[which])
            for bit in range(tags):
                shown = counts[which, 0, bit] / math.sqrt(work.terms[bit]["uses"] + _TAG_PRIOR)
                if shown > most:
                    most, row["tag"] = shown, bit
                    row["tag_answers"], row["tag_won"] = (
                        counts[which, 0, bit],
                        counts[which, 1, bit],
                    )
    for tie in work.ties[:ties]:
        which = row_of[work.candidates[tie["candidate"]]["place"]]
        if which == NONE:
            continue
        row, match, role = facts[which], work.matches[tie["match"]], np.int64(tie["role"])
        shared = match["shared"] & telling
        promising = shared & (title | _PATH_BITS) or (shared and match["words"] >= _RELATED)
        if not (promising or match["own"]):
            continue
        thread = state.messages[match["row"]]["question"] if role == q.WROTE else match["row"]
        if state.questions[thread]["public"]:
            strength, similar = _strength_of(match, work.terms, shared, title, weights)
            strength *= _ROLE_WEIGHTS[role] * (1 + _AGEING / (_AGEING + query.at - tie["at"])) / 2
            row["helped"] += role == q.ANSWERED and match["own"] > 0
            row["knowledge"] += strength**2 * (_ASKING if role == q.ASKED else 1 + tie["won"])
            row["subject_answers"] += strength > 0 and role == q.ANSWERED
            row["subject_won"] += strength > 0 and tie["won"] > 0
            _cite(row, strength, np.int64(thread), (role, shared, np.int64(similar)))
    for place, which in enumerate(row_of):
        if which != NONE and facts[which]["best"]["strength"] < _WEAK:
            row, head = facts[which], state.person_lists[work.people[work.chosen[place]], t.ANSWERS]
            broad = tags == 1 and math.exp(-work.terms[0]["idf"]) > _NARROW_TAG
            if row["tag"] == NONE or broad:
                _search_titles(state, work.terms, title, weights[1], head, row)
