"""Plain facts about the people chosen, for the reasons to state."""

import numpy as np

from whoknows.jit.decorators import kernel
from whoknows.routers.live.state.containers import cell_key, from_end, slot_of
from whoknows.routers.live.state.tables import NONE, State

_LEAST_NEARNESS = 0.6

FACTS = np.dtype(
    [
        ("answers", "i8"),
        ("last", "i8"),  # the time of their last answer
        ("recent", "i8"),  # how many they have written lately
        ("won", "i8"),
        ("tag", "i8"),  # the code of the question's tag that they have shown most on, or `NONE`
        ("tag_answers", "i8"),
        ("tag_won", "i8"),
        ("nearest", "i8"),  # the two most similar questions that they answered, or `NONE`
        ("next_nearest", "i8"),
    ]
)


def facts_of(
    state: State, people: np.ndarray, tags: np.ndarray, matches: np.ndarray, since: int
) -> np.ndarray:
    """A row of `FACTS` for each of these answerers. Answers are recent from `since` on."""
    facts = np.zeros(len(people), FACTS)
    _find(state, people, tags, matches, since, facts)
    return facts


@kernel
def _find(
    state: State,
    people: np.ndarray,
    tags: np.ndarray,
    matches: np.ndarray,
    since: int,
    facts: np.ndarray,
) -> None:
    entries, answers, cells, index = state.entries, state.answers, state.cells, state.cell_index
    for place, row in enumerate(facts):
        answerer = np.int64(state.answerer_of[people[place]])
        head, low = state.answered_lists[answerer], np.int64(0)
        row["answers"], row["won"] = head["size"], state.answerers[answerer]["won"]
        row["last"], high = answers[from_end(entries, head, low)]["at"], row["answers"]
        while low < high:
            middle = (low + high) // 2
            if answers[from_end(entries, head, middle)]["at"] >= since:
                low = middle + 1
            else:
                high = middle
        row["recent"], row["tag"], row["nearest"], row["next_nearest"] = low, NONE, NONE, NONE
        most = 0.0
        for tag in tags:
            cell = cells[index[slot_of(index, cells, cell_key(answerer, tag))]]
            # Many answers say the most where the tag is rare.
            shown = cell["count"] / np.sqrt(state.terms[tag]["questions"] + 20)
            if shown > most:
                most, row["tag"] = shown, state.terms[tag]["key"] - 1
                row["tag_answers"], row["tag_won"] = cell["count"], cell["won"]
        first = second = _LEAST_NEARNESS
        for match in matches:
            if match["answerer"] == answerer and match["nearness"] > second:
                second, row["next_nearest"] = (
                    match["nearness"],
                    answers[match["answer"]]["question"],
                )
                if second > first:
                    first, second = second, first
                    row["nearest"], row["next_nearest"] = row["next_nearest"], row["nearest"]
