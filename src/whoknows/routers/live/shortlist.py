"""Who is worth scoring: people found in the latest answers on the question's terms and the site.

The work is bounded by how much of each list is read, whatever the size of the community.
"""

import math

import numpy as np

from whoknows.data.times import DAY
from whoknows.routers.live.compiling import allocating, inner
from whoknows.routers.live.containers import from_end, scatter
from whoknows.routers.live.tables import MAX_TERMS, NONE, SITE, State
from whoknows.routers.ranking import top_k

QUERY_TAGS, QUERY_WORDS, RELATED_TAGS = 6, 14, 6
SITE_READ, TAG_READ, WORD_READ, ASKER_READ = 512, 320, 192, 32
NEIGHBOURS = 32
_MOST_ANSWERS = QUERY_TAGS * TAG_READ + QUERY_WORDS * WORD_READ
_MOST_FROM_ASKER = 256
_SLOTS = 16384
_COMMON_WORD = 0.15
_BODY_WEIGHT = 0.6
_ROOT = np.sqrt(np.arange(MAX_TERMS))
_LOWEST_BIT = np.bitwise_count(~np.arange(1 << QUERY_WORDS) & (np.arange(1 << QUERY_WORDS) - 1))
_INVERSE_ROOT = 1 / _ROOT.clip(1)

#: Likeness is measured by tags, by words, and by both.
BY_TAGS, BY_WORDS, BY_BOTH = range(3)

WEIGHTED = np.dtype([("term", "i4"), ("weight", "f4")])
#: A past answer whose question shares a term with the new one.
MATCH = np.dtype([("answer", "i4"), ("tags", "f4"), ("words", "f4"), ("which_words", "i4")])
#: What the lists say about one person. Row 0 sums up everyone.
EVIDENCE = np.dtype(
    [
        ("answerer", "i4"),
        ("nearest", "i4", 2),  # the most similar questions that they answered
        ("nearness", "f4", 2),
        ("lately", "f4"),
        ("alike", "f4", 3),
        ("very_alike", "f4", 3),
        ("alike_lately", "f4", 3),
        ("most_alike", "f4", 3),
        ("alike_today", "f4"),
        ("alike_won", "f4"),
        ("by_word", "u1", QUERY_WORDS + 2),  # how many of each word's latest answers are theirs
        ("helped", "f4"),  # answers to this asker
        ("helped_lately", "f4"),
        ("helped_won", "f4"),
        ("helped_last", "f4"),
        ("was_helped", "f4"),  # this asker's answers to them
    ]
)
_NO_EVIDENCE = np.zeros(1, EVIDENCE)


@inner
def rarity(state: State, term: int) -> float:
    """A term's inverse document frequency."""
    return math.log((state.terms[SITE]["questions"] + 1.5) / (state.terms[term]["questions"] + 0.5))


@inner
def _keep_heaviest(kept: np.ndarray, term: int, weight: float) -> None:
    """Insert a term into a list sorted by falling weight, where 0 marks an empty place."""
    place = len(kept)
    while place > 0 and kept[place - 1]["weight"] < weight:
        if place < len(kept):
            kept[place]["term"] = kept[place - 1]["term"]
            kept[place]["weight"] = kept[place - 1]["weight"]
        place -= 1
    if place < len(kept):
        kept[place]["term"], kept[place]["weight"] = term, weight


@allocating
def telling_terms(
    state: State, terms: np.ndarray, tags: int, title_words: int
) -> tuple[np.ndarray, np.ndarray]:
    """The question's rarest tags and words among those seen before, with their weights."""
    kept = np.zeros(QUERY_TAGS + QUERY_WORDS, WEIGHTED)
    common = 5 + _COMMON_WORD * state.terms[SITE]["questions"]
    found_tags = found_words = 0
    for place in range(len(terms)):
        term = np.int64(terms[place])
        seen = state.terms[term]["questions"]
        if term == SITE or seen == 0:
            continue
        if place < tags:
            _keep_heaviest(kept[:QUERY_TAGS], term, rarity(state, term))
            found_tags += 1
        elif seen < common and state.term_lists[term]["size"]:
            scale = 1.0 if place < tags + title_words else _BODY_WEIGHT
            _keep_heaviest(kept[QUERY_TAGS:], term, scale * rarity(state, term))
            found_words += 1
    return kept[: min(found_tags, QUERY_TAGS)], kept[QUERY_TAGS : QUERY_TAGS + found_words]


@allocating
def _matches(state: State, tags: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The latest answers on each term, with the share of the terms' weight that each matches."""
    entries, slots = state.entries, np.zeros(_SLOTS, np.int16)
    matches, found = np.empty(_MOST_ANSWERS, MATCH), 0
    for kind in (BY_TAGS, BY_WORDS):
        terms, total = tags if kind == BY_TAGS else words, 0.0
        for term in terms:
            total += term["weight"]
        for which, term in enumerate(terms):
            head, share = state.term_lists[term["term"]], term["weight"] / total
            end = head["start"] + head["size"]
            read = min(head["size"], TAG_READ if kind == BY_TAGS else WORD_READ)
            for place in range(end - read, end):
                row = entries[place]
                slot = scatter(np.int64(row), len(slots))
                while slots[slot] and matches[slots[slot] - 1]["answer"] != row:
                    slot = (slot + 1) % _SLOTS
                if not slots[slot]:
                    matches[found]["answer"] = row
                    matches[found]["tags"] = matches[found]["words"] = 0.0
                    matches[found]["which_words"] = 0
                    found += 1
                    slots[slot] = found
                if kind == BY_TAGS:
                    matches[slots[slot] - 1]["tags"] += share
                else:
                    matches[slots[slot] - 1]["words"] += share
                    matches[slots[slot] - 1]["which_words"] |= 1 << which
    return matches[:found]


@inner
def _evidence_row(slots: np.ndarray, evidence: np.ndarray, answerer: int) -> int:
    """An answerer's row of the evidence. The last slot counts the rows in use."""
    size = len(slots) - 1
    slot = scatter(np.int64(answerer), size)
    while slots[slot] and evidence[slots[slot]]["answerer"] != answerer:
        slot = (slot + 1) & (size - 1)
    if not slots[slot]:
        slots[slot] = slots[size]
        slots[size] += 1
        evidence[slots[slot]] = _NO_EVIDENCE[0]
        evidence[slots[slot]]["answerer"] = answerer
    return slots[slot]


@allocating
def _weigh_matches(
    state: State,
    matches: np.ndarray,
    tags: int,
    words: int,
    now: int,
    slots: np.ndarray,
    evidence: np.ndarray,
) -> np.ndarray:
    """Add each match to its author's evidence. Returns how near each match is."""
    answers, nearness = state.answers, np.empty(len(matches), np.float32)
    # Reading all the answers first lets the waits for memory overlap.
    for place in range(len(matches)):
        nearness[place] = (now - answers[matches[place]["answer"]]["at"]) / DAY
    for place in range(len(matches)):
        match, days = matches[place], nearness[place]
        answer = answers[match["answer"]]
        by_tags = match["tags"] * _ROOT[tags] * _INVERSE_ROOT[max(tags, answer["tags"])]
        by_words = (
            match["words"] * _ROOT[words + 4] * _INVERSE_ROOT[max(words, answer["words"]) + 4]
        )
        by_both = 0.5 * by_tags + by_words
        lasting, lately, today = 180 / (180 + days), 10 / (10 + days), 1 / (1 + days)
        row = evidence[_evidence_row(slots, evidence, answer["answerer"])]
        matched = match["which_words"]
        while matched:
            row["by_word"][_LOWEST_BIT[matched]] += 1
            matched &= matched - 1
        for kind, alike in enumerate((by_tags, by_words, by_both)):
            square = alike * alike
            row["alike"][kind] += alike * lasting
            row["very_alike"][kind] += square * alike * lasting
            row["alike_lately"][kind] += square * lately
            row["most_alike"][kind] = max(row["most_alike"][kind], alike * (1 + lasting) / 2)
        row["alike_today"] += (by_both * today) ** 2
        row["alike_won"] += by_both * by_both * lasting * answer["won"]
        nearness[place] = near = by_both * (3 + lasting)
        if near > row["nearness"][0]:
            row["nearest"][1], row["nearness"][1] = row["nearest"][0], row["nearness"][0]
            row["nearest"][0], row["nearness"][0] = answer["question"], near
        elif near > row["nearness"][1]:
            row["nearest"][1], row["nearness"][1] = answer["question"], near
    return nearness


@allocating
def _related_tags(
    state: State, matches: np.ndarray, nearness: np.ndarray, tags: np.ndarray
) -> np.ndarray:
    """Other tags that the most similar past questions carry."""
    order, best = np.empty(len(matches), np.int32), np.empty(NEIGHBOURS, np.int32)
    for place in range(len(matches)):
        order[place] = place
    votes, found = np.zeros(NEIGHBOURS * QUERY_TAGS, WEIGHTED), 0
    for place in best[: top_k(nearness, order, len(order), best)]:
        question = state.questions[state.answers[matches[place]["answer"]]["question"]]
        for offset in range(min(question["tags"], QUERY_TAGS)):
            term, seen = state.question_terms[question["terms"] + offset], 0
            while seen < found and votes[seen]["term"] != term:
                seen += 1
            found += seen == found
            votes[seen]["term"] = term
            votes[seen]["weight"] += nearness[place]
    related, kept = np.zeros(RELATED_TAGS, WEIGHTED), 0
    for vote in votes[:found]:
        term, own = np.int64(vote["term"]), False
        for tag in tags:
            own |= tag["term"] == term
        if not own:
            _keep_heaviest(related, term, vote["weight"] * rarity(state, term))
            kept += 1
    return related[:kept]


@inner
def _weigh_asker(
    state: State, asker: int, now: int, slots: np.ndarray, evidence: np.ndarray
) -> None:
    """Note who has answered this asker before, and whom the asker has answered."""
    entries, answers, budget = state.entries, state.answers, _MOST_FROM_ASKER
    asked = state.asked_lists[asker]
    for back in range(min(asked["size"], ASKER_READ)):
        link = state.questions[from_end(entries, asked, back)]["thread"]
        while link != NONE and budget:
            answer = answers[link]
            if answer["answerer"] != SITE:
                row = evidence[_evidence_row(slots, evidence, answer["answerer"])]
                row["helped"] += 1
                row["helped_lately"] += 1 / (1 + (now - answer["at"]) / (3 * DAY))
                row["helped_won"] += answer["won"]
                row["helped_last"] += 1 / (1 + back) ** 2
                budget -= 1
            link = answer["next"]
    answered = state.answered_lists[state.answerer_of[asker]]
    for back in range(min(answered["size"], ASKER_READ)):
        other = state.questions[answers[from_end(entries, answered, back)]["question"]]["asker"]
        if other != NONE and state.answered_lists[state.answerer_of[other]]["size"]:
            evidence[_evidence_row(slots, evidence, state.answerer_of[other])]["was_helped"] += 1


@allocating
def gather(
    state: State, tags: np.ndarray, words: np.ndarray, asker: int, now: int, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The evidence on everyone found or `wanted`, each one's promise, and the related tags.

    The promise is a rough score, good enough to choose the shortlist by.
    """
    matches = _matches(state, tags, words)
    most = len(matches) + SITE_READ + _MOST_FROM_ASKER + ASKER_READ + len(wanted)
    most = min(most, state.tally[0]["answerers"]) + 1
    size = 64
    while size < 2 * most:
        size *= 2
    evidence, slots = np.empty(most, EVIDENCE), np.zeros(size + 1, np.int32)
    evidence[0], slots[size] = _NO_EVIDENCE[0], 1
    for answerer in wanted:
        _evidence_row(slots, evidence, answerer)
    latest = state.term_lists[SITE]
    for back in range(min(latest["size"], SITE_READ)):
        answerer = state.answers[from_end(state.entries, latest, back)]["answerer"]
        evidence[_evidence_row(slots, evidence, answerer)]["lately"] += 64 / (64 + back)
    nearness = _weigh_matches(state, matches, len(tags), len(words), now, slots, evidence)
    if asker >= 0:
        _weigh_asker(state, asker, now, slots, evidence)

    evidence, total = evidence[: slots[size]], evidence[0]
    for row in evidence[1:]:
        total["lately"] += row["lately"]
        total["alike_won"] += row["alike_won"]
        total["helped"] += row["helped"]
        for kind in range(3):
            total["alike"][kind] += row["alike"][kind]
            total["very_alike"][kind] += row["very_alike"][kind]
            total["alike_lately"][kind] += row["alike_lately"][kind]
            total["most_alike"][kind] = max(total["most_alike"][kind], row["most_alike"][kind])
    promise = np.empty(len(evidence), np.float32)
    for place, row in enumerate(evidence):
        active = row["lately"] / (total["lately"] + 1e-9)
        apt = row["very_alike"][BY_BOTH] / (total["very_alike"][BY_BOTH] + 1e-9)
        apt += 2 * row["alike_lately"][BY_BOTH] / (total["alike_lately"][BY_BOTH] + 1e-9)
        apt += row["alike_won"] / (total["alike_won"] + 1.0)
        known = 0.003 * row["helped"] + 0.03 * row["helped_lately"]
        promise[place] = 0.7 * active + apt + 3 * math.sqrt(active * apt) + known
    return evidence, promise, _related_tags(state, matches, nearness, tags)
