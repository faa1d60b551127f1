"""Kernels that put posts into the lists or take them out. Bulk loads and `observe` share them."""

import numpy as np

from whoknows.jit.decorators import dense, inner, nogil_kernel
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.lists import INSERT, MEASURE, REMOVE, change, first_from
from whoknows.routers.live.state.tables import NONE, State
from whoknows.routers.live.state.terms import person_of

#: What `apply` can do. A thread is a question with all of its messages.
ADD_MESSAGE, DROP_MESSAGE, ADD_THREAD, DROP_THREAD, DROP_QUESTION = range(5)


@dense
def _file_post(
    state: State, kind: int, row: int, author: int, terms: np.ndarray, mentions: int, step: int
) -> int:
    """Take a step in the site's list of this kind, the author's, and the list of each term."""
    times = state.questions["at"] if kind == t.QUESTIONS else state.messages["at"]
    room = change(state, state.site_lists[kind], times, row, step)
    if author != NONE:
        room += change(state, state.person_lists[author, kind], times, row, step)
    for number in terms:
        room += change(state, state.term_lists[number], times, row, step)
    if step in (INSERT, REMOVE):
        if author != NONE:
            state.changes[author] += 1
        for number in terms[len(terms) - mentions :]:
            state.changes[person_of(state.term_keys[number // t.FIELDS])] += 1
    return room


@dense
def _file_question(state: State, row: int, step: int) -> int:
    question, end = state.questions[row], state.questions[row]["terms"]
    for size in question["sizes"]:
        end += size
    terms, mentions = state.post_terms[question["terms"] : end], question["sizes"][t.MENTIONS]
    return _file_post(state, np.int64(t.QUESTIONS), row, question["author"], terms, mentions, step)


@dense
def _file_message(state: State, row: int, kind: int, step: int) -> int:
    """`kind` is `MESSAGES`, which takes in its terms, or `ANSWERS`."""
    message = state.messages[row]
    mentions, words = message["mentions"], message["words"]
    if kind == t.ANSWERS:
        mentions = words = np.uint8(0)
    terms = state.post_terms[message["terms"] : message["terms"] + words + mentions]
    return _file_post(state, kind, row, message["author"], terms, mentions, step)


@inner
def _first_reply(state: State, like: np.void, kind: int) -> int:
    """In one of a message's author's lists, their earliest reply in its thread, or `NONE`."""
    head, messages = state.person_lists[like["author"], kind], state.messages
    end, asked_at = head["start"] + head["size"], state.questions[like["question"]]["at"]
    start = first_from(state.entries, head["start"], end, messages["at"], asked_at)
    for row in state.entries[start:end]:
        if messages[row]["question"] == like["question"] and not messages[row]["is_comment"]:
            return np.int64(row)  # type: ignore[return-value]
    return NONE


@inner
def _settle_answer(state: State, message: np.void) -> None:
    """Make the earliest reply by this message's author their one answer in its thread."""
    if (
        message["author"] == NONE
        or message["author"] == state.questions[message["question"]]["author"]
    ):
        return
    answers, messages = np.int64(t.ANSWERS), np.int64(t.MESSAGES)
    old, new = _first_reply(state, message, answers), _first_reply(state, message, messages)
    for row, step in ((old, REMOVE), (new, INSERT)):
        if old != new and row != NONE:
            _file_message(state, row, answers, step)
            state.messages[row]["is_answer"] = step == INSERT


@inner
def _touch_thread(state: State, question: int) -> None:
    """Note that the profile of everyone in a thread may have changed."""
    head = state.thread_lists[question]
    for row in state.entries[head["start"] : head["start"] + head["size"]]:
        if state.messages[row]["author"] != NONE:
            state.changes[state.messages[row]["author"]] += 1


@inner
def _index_message(state: State, row: int, step: int) -> None:
    """`INSERT` a message whose question has arrived, or `REMOVE` one, unless that is done."""
    message = state.messages[row]
    question = state.questions[message["question"]]
    wanted = step == INSERT and question["indexed"] and message["at"] >= question["at"]
    if message["indexed"] != wanted:
        message["indexed"] = wanted
        _file_message(state, row, np.int64(t.MESSAGES), step)
        _settle_answer(state, message)
        if question["accepted"] == row:
            _touch_thread(state, np.int64(message["question"]))


@inner
def _free(state: State) -> int:
    return len(state.entries) - state.used[0]["entries"]


@inner
def _room_for_message(state: State, row: int) -> int:
    measure = np.int64(MEASURE)
    room = _file_message(state, row, np.int64(t.MESSAGES), measure)
    return room + _file_message(state, row, np.int64(t.ANSWERS), measure)


@nogil_kernel
def apply(state: State, action: int, row: int) -> int:
    """Carry out an action and return 0, or return the room that the pool of entries needs first.

    There is one entry point because Numba compiles the whole call tree again for each.
    """
    measure, insert, remove = np.int64(MEASURE), np.int64(INSERT), np.int64(REMOVE)
    if action <= DROP_MESSAGE:
        thread, times = state.thread_lists[state.messages[row]["question"]], state.messages["at"]
        room = change(state, thread, times, row, measure) + _room_for_message(state, row)
        if action == ADD_MESSAGE and room > _free(state):
            return room
        step = insert if action == ADD_MESSAGE else remove
        change(state, thread, times, row, step)
        _index_message(state, row, step)
        return 0
    question, thread = state.questions[row], state.thread_lists[row]
    messages = state.entries[thread["start"] : thread["start"] + thread["size"]]
    _touch_thread(state, row)
    if action == ADD_THREAD:
        if not question["indexed"]:
            room = _file_question(state, row, measure)
            if room > _free(state):
                return room
            _file_question(state, row, insert)
            question["indexed"] = True
        for message in messages:
            if not state.messages[message]["indexed"]:
                room = _room_for_message(state, np.int64(message))
                if room > _free(state):
                    return room
                _index_message(state, np.int64(message), insert)
    elif question["indexed"]:
        # Newest first, since a list gives up its last entry the most cheaply.
        for back in range(len(messages) if action == DROP_THREAD else 0):
            _index_message(state, np.int64(messages[len(messages) - 1 - back]), remove)
        _file_question(state, row, remove)
        question["indexed"] = False
    return 0


@nogil_kernel
def file_all(state: State, questions: int, messages: int, step: int) -> None:
    """Take one step of a bulk load for every post. The rows are in time order."""
    for row in range(questions):
        _file_question(state, row, step)
    for row in range(messages):
        thread = state.thread_lists[state.messages[row]["question"]]
        change(state, thread, state.messages["at"], row, step)
        _file_message(state, row, np.int64(t.MESSAGES), step)
        if state.messages[row]["is_answer"]:
            _file_message(state, row, np.int64(t.ANSWERS), step)
