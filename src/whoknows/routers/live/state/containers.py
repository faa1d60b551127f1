"""A hash index, time-sorted lists and a set of numbers, as kernels over plain arrays."""

import numpy as np

from whoknows.jit.decorators import inner, nogil_kernel
from whoknows.routers.live.state.tables import TERM_LIST_LIMIT

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inner
def cell_key(answerer: int, term: int) -> int:
    """The key of one answerer's cell for one tag."""
    return (np.int64(answerer) << 32) | term  # type: ignore[return-value]


@inner
def scatter(key: int, slots: int) -> int:
    """Where a key's search starts among a power of two of slots."""
    mixed = np.uint64(key)
    mixed = (mixed ^ (mixed >> np.uint64(21))) * _GOLDEN
    return np.int64(mixed >> np.uint64(32)) & (slots - 1)  # type: ignore[return-value]


@inner
def slot_of(index: np.ndarray, table: np.ndarray, key: int) -> int:
    """The slot of `index` that holds the row with this key, or the empty one (0) where it goes."""
    slot = scatter(key, len(index))
    while index[slot] and table[index[slot]]["key"] != key:
        slot = (slot + 1) & (len(index) - 1)
    return slot


@inner
def number(places: np.ndarray, keys: np.ndarray, used: int, key: int) -> tuple[int, int]:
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


@nogil_kernel
def _fill_index(index: np.ndarray, keys: np.ndarray) -> None:
    for row in range(1, len(keys)):
        slot = scatter(keys[row], len(index))
        while index[slot]:
            slot = (slot + 1) & (len(index) - 1)
        index[slot] = row


def index_for(index: np.ndarray, table: np.ndarray, used: int, rows: int) -> np.ndarray:
    """An index of the table's `used` rows that stays at most half full with `rows` of them."""
    if 2 * rows <= len(index):
        return index
    larger = np.zeros(1 << (2 * rows).bit_length(), np.int32)
    _fill_index(larger, table["key"][:used].copy())
    return larger


@inner
def insert(
    tally: np.ndarray,
    entries: np.ndarray,
    head: np.void,
    posts: np.ndarray,
    row: int,
    forgetful: bool,
) -> None:
    """Put a row of `posts` into a list, in time order. A full list moves to twice the room."""
    if head["size"] == head["capacity"]:
        source = head["start"]
        if forgetful and head["size"] >= TERM_LIST_LIMIT:
            head["size"] //= 2
            source += head["size"]
        else:
            head["capacity"] = max(1, 2 * head["capacity"])
            head["start"] = tally[0]["entries"]
            tally[0]["entries"] += head["capacity"]
            tally[0]["longest_list"] = max(tally[0]["longest_list"], head["capacity"])
        for place in range(head["size"]):
            entries[head["start"] + place] = entries[source + place]
    place = head["start"] + head["size"]
    while place > head["start"] and posts[entries[place - 1]]["at"] > posts[row]["at"]:
        entries[place] = entries[place - 1]
        place -= 1
    entries[place] = row
    head["size"] += 1


@inner
def remove(entries: np.ndarray, head: np.void, row: int) -> None:
    """Take a row out of a list, if it is there."""
    end = head["start"] + head["size"]
    for place in range(end - 1, head["start"] - 1, -1):
        if entries[place] == row:
            for later in range(place + 1, end):
                entries[later - 1] = entries[later]
            head["size"] -= 1
            return


@inner
def from_end(entries: np.ndarray, head: np.void, back: int) -> int:
    """The row `back` places before a list's last one."""
    return entries[head["start"] + head["size"] - 1 - back]
