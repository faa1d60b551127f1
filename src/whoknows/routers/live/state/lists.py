"""Lists of posts in time order, kept in one pool. `times` gives the time of each post's row."""

import numpy as np

from whoknows.data.times import NEVER
from whoknows.jit.decorators import dense, inner
from whoknows.routers.live.state.tables import State

#: What `change` can do. A bulk load first does `COUNT` for every post, and then `APPEND`.
MEASURE, INSERT, REMOVE, COUNT, APPEND = range(5)


@inner
def first_from(entries: np.ndarray, start: int, end: int, times: np.ndarray, time: int) -> int:
    """The first place in [start, end) of the pool whose post is at `time` or later, or `end`."""
    while start < end:
        middle = (start + end) // 2
        if times[entries[middle]] < time:
            start = middle + 1
        else:
            end = middle
    return start


@dense
def span(entries: np.ndarray, head: np.void, times: np.ndarray, until: int) -> tuple[int, int]:
    """Where a list's posts from before `until` start and end in the pool."""
    start, end = head["start"], head["start"] + head["size"]
    if until == NEVER or start == end or times[entries[end - 1]] < until:
        return start, end
    return start, first_from(entries, start, end, times, until)


@inner
def _place_of(entries: np.ndarray, head: np.void, times: np.ndarray, row: int) -> int:
    """Where a post is, or belongs, in a list. Posts of the same time go by their rows."""
    start, end = head["start"], head["start"] + head["size"]
    middle = end - 1  # most changes are at the end
    while start < end:
        other = entries[middle]
        if times[other] < times[row] or (times[other] == times[row] and other < row):
            start = middle + 1
        else:
            end = middle
        middle = (start + end) // 2
    return start


@inner
def _next_capacity(head: np.void) -> int:
    return head["capacity"] + head["capacity"] // 2 + 2


@inner
def _insert(entries: np.ndarray, used: np.void, head: np.void, times: np.ndarray, row: int) -> None:
    if head["size"] == head["capacity"]:
        for offset in range(head["size"]):
            entries[used["entries"] + offset] = entries[head["start"] + offset]
        head["start"], head["capacity"] = used["entries"], _next_capacity(head)
        used["entries"] += head["capacity"]
    place = _place_of(entries, head, times, row)
    for later in range(head["start"] + head["size"], place, -1):
        entries[np.uintp(later)] = entries[np.uintp(later - 1)]
    entries[place] = row
    head["size"] += 1


@inner
def _remove(entries: np.ndarray, head: np.void, times: np.ndarray, row: int) -> None:
    place = _place_of(entries, head, times, row)
    head["size"] -= 1
    for later in range(place, head["start"] + head["size"]):
        entries[np.uintp(later)] = entries[np.uintp(later + 1)]


@dense
def change(state: State, head: np.void, times: np.ndarray, row: int, step: int) -> int:
    """Take a step with one post and one list. `MEASURE` returns the room that `INSERT` takes."""
    if step == COUNT:
        head["capacity"] += 1
    elif step == APPEND:
        state.entries[head["start"] + head["size"]] = row
        head["size"] += 1
    elif step == INSERT:
        _insert(state.entries, state.used[0], head, times, row)
    elif step == REMOVE:
        _remove(state.entries, head, times, row)
    elif head["size"] == head["capacity"]:
        return _next_capacity(head)
    return 0
