"""Runs the kernels on the state, and finds them room as it grows."""

from mmap import PAGESIZE

import numpy as np

from whoknows.routers.live.state import updates
from whoknows.routers.live.state.tables import FIELDS, State, empty_state, grown
from whoknows.routers.live.state.terms import fill_slots, find_terms


class Storage:
    """The state in dense numbers. It knows nothing of ids or text."""

    def __init__(self, state: State | None = None) -> None:
        self.state = empty_state() if state is None else state
        self.used = self.state.used[0]

    def reserve(self, rows: int, *tables: str) -> None:
        """Make sure that these tables have that many rows."""
        if rows > len(getattr(self.state, tables[0])):
            larger = {name: grown(getattr(self.state, name), rows) for name in tables}
            self.state = self.state._replace(**larger)

    def apply(self, action: int, row: int) -> None:
        """Carry out one of the actions in `updates`."""
        while room := updates.apply(self.state, action, row):
            self.reserve(int(self.used["entries"]) + room, "entries")

    def terms_of(self, keys: np.ndarray, *, learn: bool) -> np.ndarray:
        """The term of each key. A new key gets one if `learn` is set, and is term 0 if not."""
        terms, done = np.empty(len(keys), np.int32), 0
        while (done := done + find_terms(self.state, keys[done:], learn, terms[done:])) < len(keys):
            count = int(self.used["terms"])
            self.reserve(count + 1, "term_keys")
            self.reserve(FIELDS * len(self.state.term_keys), "term_lists")
            if 2 * count >= len(self.state.term_slots):
                slots = np.zeros(2 * len(self.state.term_slots), np.int32)
                fill_slots(slots, self.state.term_keys[:count])
                self.state = self.state._replace(term_slots=slots)
        return terms

    def keep_terms(self, lists: np.ndarray) -> int:
        """Store the term lists of one or more posts, and return where they start."""
        start = int(self.used["post_terms"])
        self.used["post_terms"] = end = start + len(lists)
        self.reserve(end, "post_terms")
        self.state.post_terms[start:end] = lists
        return start

    def listed(self, head: np.void) -> np.ndarray:
        """The rows in one of the state's lists, oldest first."""
        start, size, _ = head.item()
        return self.state.entries[start : start + size]

    def page_in(self) -> None:
        """Read each page of a state that is mapped from disk, so that no query waits for one."""
        for array in self.state:
            array.reshape(-1).view(np.uint8)[::PAGESIZE].max(initial=0)

    def arrays(self, questions: int, messages: int, people: int) -> dict[str, np.ndarray]:
        """The arrays to save: the rows in use, and the spare ones that weeks of posts need."""
        terms, post_terms, entries = (_with_spare(rows) for rows in self.used.item())
        kept = {"term_keys": terms, "term_lists": FIELDS * terms, "messages": _with_spare(messages)}
        kept |= dict.fromkeys(("questions", "thread_lists"), _with_spare(questions))
        kept |= dict.fromkeys(("person_lists", "changes"), _with_spare(people))
        kept |= {"post_terms": post_terms, "entries": entries}
        return {name: array[: kept.get(name)] for name, array in self.state._asdict().items()}


def _with_spare(rows: int) -> int:
    """How many rows to keep where this many are in use."""
    return rows + rows // 32
