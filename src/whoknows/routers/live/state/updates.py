"""Kernels that put a post into the state or take it out. Bulk replay and `observe` share them."""

import math

import numpy as np

from whoknows.data.timeline import VISIBILITY_LAG
from whoknows.data.times import DAY, HOUR, NEVER, SECOND
from whoknows.jit.decorators import inner, kernel, nogil_kernel
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.containers import cell_key, insert, remove, scatter, slot_of
from whoknows.routers.live.state.prefetch import foresee_answers, foresee_questions
from whoknows.routers.live.state.tables import NONE, SITE, State

#: The most cells, and list entries beyond the longest list's, that one post can need.
CELLS_PER_POST = 2 * t.MAX_TERMS
ENTRIES_PER_POST = t.MAX_TERMS * t.TERM_LIST_LIMIT
WORK = t.SUMS + t.SPANS

ADD_QUESTION, DROP_QUESTION, ADD_ANSWER, DROP_ANSWER, REPLAY, LOOK = range(6)


@inner
def month_of(at: int) -> int:
    """The place of a time in the ring of months."""
    return at // (30 * DAY) % t.BUCKETS


@inner
def decay(span: int, age: float) -> float:
    """What is left after `age` at one of the half-lives."""
    return math.exp(-math.log(2.0) * age / t.HALF_LIVES[span])


@inner
def harmonics(phase: float, size: float, waves: np.ndarray) -> None:
    """Write the cosine and sine of each harmonic, for a time as a fraction of the period."""
    turn = complex(math.cos(2 * math.pi * phase), math.sin(2 * math.pi * phase))
    wave = complex(size, 0.0)
    for harmonic in range(len(waves) // 2):
        wave *= turn
        waves[2 * harmonic], waves[2 * harmonic + 1] = wave.real, wave.imag


@inner
def _add_sums(answerer: np.void, at: int, amounts: np.ndarray, weights: np.ndarray) -> None:
    """Add amounts dated `at`, which may be earlier than the time that the sums are kept at."""
    sums, later = answerer["sums"], at > answerer["at"]
    for span in range(t.SPANS):
        weights[span] = decay(span, abs(at - answerer["at"]))
    for place in range(t.SUMS):
        weight = weights[t.SPAN_OF[place]]
        if later:
            sums[place] = sums[place] * weight + amounts[place]
        else:
            sums[place] += amounts[place] * weight
    answerer["at"] = max(at, answerer["at"])


@inner
def _add_to_cells(state: State, answer: np.void, count: int, won: int) -> None:
    tally, cells, index, terms = state.tally, state.cells, state.cell_index, state.question_terms
    question, at = state.questions[answer["question"]], answer["at"]
    for place in range(question["terms"], question["terms"] + question["tags"]):
        for answerer in (SITE, np.int64(answer["answerer"])):
            key = cell_key(answerer, terms[place])
            slot = slot_of(index, cells, key)
            if not index[slot]:
                index[slot] = tally[0]["cells"]
                tally[0]["cells"] += 1
                cells[index[slot]]["key"] = key
            cell = cells[index[slot]]
            state.answerers[answerer]["tags"] += min(cell["count"] + count, 1) - min(
                cell["count"], 1
            )
            cell["count"] += count
            cell["won"] += won
            if count:
                # Sums are kept as of a midnight: single precision would lose a decay of seconds.
                day = max(cell["day"], at // DAY)
                for size in range(len(t.CELL_SPANS)):
                    span = t.CELL_SPANS[size]
                    kept = cell["sums"][size] * decay(span, (day - cell["day"]) * DAY)
                    added = count * decay(span, day * DAY - at)
                    cell["sums"][size] = max(kept + added, 0.0) if cell["count"] else 0.0
                cell["day"] = day


@inner
def _weigh_standing(answer: np.void, sign: int, amounts: np.ndarray) -> None:
    praise = math.log1p(max(answer["score"], 0))
    amounts[t.FIRST] += sign * answer["first"]
    amounts[t.NOVICE] += sign * answer["novice"]
    amounts[t.LOST] += sign * answer["lost"]
    amounts[t.UPVOTED] += sign * (answer["score"] > 0)
    amounts[t.DOWNVOTED] += sign * (answer["score"] < 0)
    for place in (t.WON_MONTH, t.WON_SEASON, t.WON_YEARS):
        amounts[place] += sign * answer["won"]
    for place in (t.PRAISE_SEASON, t.PRAISE_YEARS):
        amounts[place] += sign * praise


@inner
def _weigh_answer(at: int, question: np.void, sign: int, amounts: np.ndarray) -> None:
    delay = at - question["at"]
    for span in range(t.SPANS):
        amounts[span] = sign
    amounts[t.FRESH_WEEK] = amounts[t.FRESH_SEASON] = sign * (delay < DAY)
    amounts[t.QUICK] = sign * (delay < HOUR)
    amounts[t.DELAY] = sign * math.log1p(delay / (60 * SECOND))
    for trait in range(t.TRAITS):
        amounts[t.TRAIT + trait] = sign * (max(question["traits"], 0) >> trait & 1)
    harmonics(at % DAY / DAY, float(sign), amounts[t.CLOCK : t.ASKED_CLOCK])
    harmonics(question["at"] % DAY / DAY, float(sign), amounts[t.ASKED_CLOCK : t.WEEK_CLOCK])
    harmonics(at % (7 * DAY) / (7 * DAY), float(sign), amounts[t.WEEK_CLOCK : t.SUMS])


@inner
def _book(state: State, answer: np.void, count: int, won: int, work: np.ndarray) -> None:
    """Move the amounts gathered in `work` to the answer's author and to the site."""
    for row in (SITE, np.int64(answer["answerer"])):
        _add_sums(state.answerers[row], answer["at"], work, work[t.SUMS :])
        state.answerers[row]["won"] += won
    for place in range(t.SUMS):
        work[place] = 0.0
    if count or won:
        _add_to_cells(state, answer, count, won)


@inner
def _count_answer(state: State, row: int, sign: int, work: np.ndarray) -> None:
    """Credit an answer to its author (+1) or take the credit back (-1)."""
    tally, entries, answers = state.tally, state.entries, state.answers
    answer = answers[row]
    question = state.questions[answer["question"]]
    if sign > 0:
        author = answer["author"]
        answerable = question["alive"] and answer["at"] >= question["at"]
        if not answerable or author == NONE or author == question["asker"]:
            return
        if state.answerer_of[author] == SITE:
            state.answerer_of[author] = tally[0]["answerers"]
            state.answerers[tally[0]["answerers"]]["person"] = author
            tally[0]["answerers"] += 1
        answer["answerer"] = state.answerer_of[author]
        answer["tags"], answer["words"] = question["tags"], question["words"]
    elif answer["answerer"] == SITE:
        return
    state.answerers[answer["answerer"]]["changes"] += 1
    state.monthly[month_of(answer["at"])] += sign
    _weigh_answer(answer["at"], question, sign, work)
    _weigh_standing(answer, sign, work)
    _book(state, answer, sign, sign * answer["won"], work)
    for place in range(-2, question["tags"] + question["words"]):
        if place == -2:
            head = state.answered_lists[answer["answerer"]]
        else:
            term = SITE if place == -1 else state.question_terms[question["terms"] + place]
            head = state.term_lists[term]
        if sign > 0:
            insert(tally, entries, head, answers, row, place > -2)
        else:
            remove(entries, head, row)
    if sign < 0:
        answer["answerer"], answer["score"] = SITE, 0
        answer["first"] = answer["novice"] = answer["won"] = answer["lost"] = False


@inner
def _review(state: State, thread: int, work: np.ndarray) -> None:
    """Bring the standing of a thread's answers up to date with all that is visible."""
    answers, question, horizon = state.answers, state.questions[thread], state.tally[0]["horizon"]
    earliest, winner, row = NEVER, NONE, question["thread"]
    while row != NONE:
        at = answers[row]["at"]
        if at >= question["at"]:
            earliest = min(earliest, at)
            marked = question["accepted_at"]
            visible = at + VISIBILITY_LAG if marked == NEVER else max(marked, at)
            if row == question["accepted"] and visible < horizon:
                winner = row
        row = answers[row]["next"]
    novice = False
    if question["alive"] and question["asker"] != NONE:
        opener = state.entries[state.asked_lists[question["asker"]]["start"]]
        novice = state.questions[opener]["at"] == question["at"]
    row = question["thread"]
    while row != NONE:
        answer = answers[row]
        matured = answer["at"] + VISIBILITY_LAG < horizon
        score = answer["votes"] + (answer["final_score"] if matured else 0)
        first, won, lost = answer["at"] == earliest, row == winner, winner != NONE and row != winner
        if answer["answerer"] != SITE and (
            score != answer["score"]
            or first != answer["first"]
            or novice != answer["novice"]
            or won != answer["won"]
            or lost != answer["lost"]
        ):
            wins = np.int64(won) - np.int64(answer["won"])
            _weigh_standing(answer, np.int64(-1), work)
            answer["score"], answer["first"], answer["novice"] = score, first, novice
            answer["won"], answer["lost"] = won, lost
            _weigh_standing(answer, np.int64(1), work)
            _book(state, answer, np.int64(0), wins, work)
        row = answer["next"]


@inner
def _place_question(state: State, row: int, sign: int, work: np.ndarray) -> None:
    """Add (+1) or drop (-1) a question whose thread is empty."""
    question, entries = state.questions[row], state.entries
    question["alive"] = sign > 0
    state.terms[SITE]["questions"] += sign
    work[t.ASKED] = sign
    _add_sums(state.answerers[SITE], question["at"], work, work[t.SUMS :])
    work[t.ASKED] = 0.0
    for place in range(question["terms"], question["terms"] + question["tags"] + question["words"]):
        state.terms[state.question_terms[place]]["questions"] += sign
    tags = state.question_terms[question["terms"] : question["terms"] + question["tags"]]
    for one in tags:
        for other in tags:
            state.tag_pairs[state.terms[one]["bucket"], state.terms[other]["bucket"]] += sign
    if question["asker"] == NONE:
        return
    state.answerers[state.answerer_of[question["asker"]]]["changes"] += 1
    head = state.asked_lists[question["asker"]]
    if sign > 0:
        insert(state.tally, entries, head, state.questions, row, sign < 0)
    else:
        remove(entries, head, row)
    # Another of the asker's questions may have become, or ceased to be, their first.
    if head["size"] and question["at"] <= state.questions[entries[head["start"]]]["at"]:
        for place in range(head["start"], head["start"] + head["size"]):
            _review(state, np.int64(entries[place]), work)


@inner
def _place_answer(state: State, row: int, sign: int, work: np.ndarray) -> None:
    """Add (+1) an answer to its thread, or drop (-1) it."""
    answers, thread = state.answers, np.int64(state.answers[row]["question"])
    question = state.questions[thread]
    if sign > 0:
        answers[row]["next"], question["thread"] = question["thread"], row
    elif question["thread"] == row:
        question["thread"] = answers[row]["next"]
    else:
        before = question["thread"]
        while answers[before]["next"] != row:
            before = answers[before]["next"]
        answers[before]["next"] = answers[row]["next"]
    _count_answer(state, row, sign, work)
    _review(state, thread, work)


@inner
def _look_from(state: State, horizon: int, work: np.ndarray) -> None:
    """Make exactly the marks and votes before `horizon` visible, moving either way in time."""
    tally, reveals = state.tally[0], state.reveals
    tally["horizon"] = horizon
    while True:
        place = tally["next_reveal"]
        if place < tally["reveals"] and reveals[place]["at"] < horizon:
            step = 1
        elif place > 0 and reveals[place - 1]["at"] >= horizon:
            step, place = -1, place - 1
        else:
            return
        tally["next_reveal"] += step
        answer = state.answers[reveals[place]["answer"]]
        answer["votes"] += step * reveals[place]["value"]
        if answer["question"] != NONE:
            _review(state, np.int64(answer["question"]), work)


@inner
def _has_room(state: State) -> bool:
    tally = state.tally[0]
    cells = tally["cells"] + CELLS_PER_POST
    return (
        tally["answerers"] < len(state.answerers)
        and cells <= min(len(state.cells), len(state.cell_index) // 2)
        and tally["entries"] + ENTRIES_PER_POST + 2 * tally["longest_list"] <= len(state.entries)
    )


@nogil_kernel
def apply(
    state: State, action: int, target: int, questions: int, answers: int, work: np.ndarray
) -> bool:
    """Carry out an action. False means: make room, then call again.

    `target` is a row to add or drop, or a time. `LOOK` moves the horizon there. `REPLAY` first
    adds those of the leading `questions` and `answers` rows that are earlier and not yet in.
    There is one entry point because Numba compiles the whole call tree again for each.
    `work` is `WORK` zeros.
    """
    tally = state.tally[0]
    while True:
        step, row, at = action, target, target
        if action == REPLAY:
            question, answer = tally["next_question"], tally["next_answer"]
            asked = state.questions[question]["at"] if question < questions else NEVER
            answered = state.answers[answer]["at"] if answer < answers else NEVER
            at = min(asked, answered, target)
            if at == target:
                step = LOOK
            elif asked == at:
                step, row = ADD_QUESTION, question
                foresee_questions(state, question, questions)
            else:
                step, row = ADD_ANSWER, answer
                foresee_answers(state, answer, answers)
        if action >= REPLAY:
            _look_from(state, at, work)
        if step == LOOK:
            return True
        if not _has_room(state):
            return False
        if step <= DROP_QUESTION:
            _place_question(state, row, 1 if step == ADD_QUESTION else -1, work)
        else:
            _place_answer(state, row, 1 if step == ADD_ANSWER else -1, work)
        if action != REPLAY:
            return True
        tally["newest"] = at
        tally["next_question"] += step == ADD_QUESTION
        tally["next_answer"] += step == ADD_ANSWER


@kernel
def number_terms(
    tally: np.ndarray,
    index: np.ndarray,
    terms: np.ndarray,
    keys: np.ndarray,
    learn: bool,
    rows: np.ndarray,
) -> None:
    """Find the row of each key's term. A new one is added with `learn`, or else is `SITE`."""
    for place in range(len(keys)):
        slot = slot_of(index, terms, keys[place])
        if learn and not index[slot]:
            index[slot] = tally[0]["terms"]
            tally[0]["terms"] += 1
            terms[index[slot]]["key"] = keys[place]
            # This is a word's bucket. A tag's is set afterwards.
            terms[index[slot]]["bucket"] = t.BUCKETS + scatter(keys[place], np.int64(t.BUCKETS))
        rows[place] = index[slot]
