"""In a bulk replay, starts to fetch the rows that the next few posts will change.

On a large site each of those rows is a wait for memory. One row tells where the next is, so each
post is visited three times as it comes nearer. Nothing here changes the state.
"""

import numpy as np

from whoknows.jit.decorators import LINE, inner, prefetch
from whoknows.routers.live.state.containers import cell_key, scatter
from whoknows.routers.live.state.tables import ANSWERER, NONE, State

_STEP = 2
_ANSWERER_SIZE = ANSWERER.itemsize


@inner
def foresee_answers(state: State, row: int, end: int) -> None:
    """Fetch for the answers that follow `row` and come before `end`."""
    index = state.cell_index
    for stage in range(3):
        answer = state.answers[min(row + _STEP * (3 - stage), end - 1)]
        if answer["author"] == NONE:
            continue
        if stage == 0:
            prefetch(state.answerer_of, answer["author"], 0)
            continue
        answerer, question = (
            np.int64(state.answerer_of[answer["author"]]),
            state.questions[answer["question"]],
        )
        if stage == 1:
            prefetch(state.answered_lists, answerer, 0)
            for offset in range(0, _ANSWERER_SIZE + LINE, LINE):
                prefetch(state.answerers, answerer, offset)
        else:
            head = state.answered_lists[answerer]
            prefetch(state.entries, head["start"] + head["size"], -1)
        for place in range(question["terms"], question["terms"] + question["tags"]):
            slot = scatter(cell_key(answerer, state.question_terms[place]), len(index))
            if stage == 1:
                prefetch(index, slot, 0)
                prefetch(state.term_lists, state.question_terms[place], 0)
            else:
                head = state.term_lists[state.question_terms[place]]
                prefetch(state.entries, head["start"] + head["size"], -1)
                prefetch(state.cells, index[slot], 0)
                prefetch(state.cells, index[(slot + 1) & (len(index) - 1)], 0)


@inner
def foresee_questions(state: State, row: int, end: int) -> None:
    """Fetch for the questions that follow `row` and come before `end`."""
    for stage in range(3):
        asker = state.questions[min(row + _STEP * (3 - stage), end - 1)]["asker"]
        if asker == NONE:
            continue
        if stage == 0:
            prefetch(state.asked_lists, asker, 0)
            prefetch(state.answerer_of, asker, 0)
        elif stage == 1:
            prefetch(state.entries, state.asked_lists[asker]["start"], 0)
            prefetch(state.answerers, state.answerer_of[asker] + 1, -1)
        elif state.asked_lists[asker]["size"]:
            prefetch(state.questions, state.entries[state.asked_lists[asker]["start"]], 0)
