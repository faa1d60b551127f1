"""Runs the kernels on the state, and finds them room as it grows."""

from bisect import bisect_right
from mmap import PAGESIZE
from typing import Self

import numpy as np

from whoknows.data.times import DAY
from whoknows.routers.live.state import updates
from whoknows.routers.live.state.containers import index_for
from whoknows.routers.live.state.scratch import Scratch
from whoknows.routers.live.state.tables import SITE, State, empty_state, grown


class Engine:
    """The state in dense numbers. It knows nothing of ids or text."""

    def __init__(self, state: State | None = None) -> None:
        self.state = empty_state() if state is None else state
        self.tally = self.state.tally[0]
        self.scratch, self._work = Scratch(), np.zeros(updates.WORK)

    def reserve(self, rows: int, *tables: str) -> None:
        """Make sure that these tables have that many rows."""
        if rows > len(getattr(self.state, tables[0])):
            larger = {name: grown(getattr(self.state, name), rows) for name in tables}
            self.state = self.state._replace(**larger)

    def apply(self, action: int, target: int, questions: int = 0, answers: int = 0) -> None:
        """Carry out one of the actions in `credit`."""
        while not updates.apply(self.state, action, target, questions, answers, self._work):
            tally = self.tally
            entries = tally["entries"] + updates.ENTRIES_PER_POST + 2 * tally["longest_list"]
            self.reserve(entries, "entries")
            self.reserve(tally["answerers"] + 1, "answerers", "answered_lists")
            self._reserve_hashed("cell_index", updates.CELLS_PER_POST, "cells")

    def _reserve_hashed(self, index: str, more: int, *tables: str) -> None:
        used, old = int(self.tally[tables[0]]), getattr(self.state, index)
        self.reserve(used + more, *tables)
        if (new := index_for(old, getattr(self.state, tables[0]), used, used + more)) is not old:
            self.state = self.state._replace(**{index: new})

    def terms_of(self, keys: np.ndarray, *, learn: bool) -> np.ndarray:
        """The term of each key. A new key gets one if `learn` is set, and is `SITE` if not."""
        terms = self._number_terms(keys, learn=False)
        if learn and not terms.all():
            new = terms == SITE
            self._reserve_hashed("term_index", len(np.unique(keys[new])), "terms", "term_lists")
            terms[new] = self._number_terms(keys[new], learn=True)
        return terms

    def _number_terms(self, keys: np.ndarray, *, learn: bool) -> np.ndarray:
        state, terms = self.state, np.empty(len(keys), np.int32)
        updates.number_terms(state.tally, state.term_index, state.terms, keys, learn, terms)
        return terms

    def keep_terms(self, terms: np.ndarray) -> int:
        """Store the terms of one or more questions, and return where they start."""
        start = int(self.tally["question_terms"])
        self.tally["question_terms"] = end = start + len(terms)
        self.reserve(end, "question_terms")
        self.state.question_terms[start:end] = terms
        return start

    def look_from(self, time: int) -> None:
        """Make exactly the marks and votes before `time` visible."""
        if time != self.tally["horizon"]:
            self.apply(updates.LOOK, time)

    def remind(self, at: int, answer: int) -> None:
        """Have an answer's thread looked at again whenever the horizon passes `at`."""
        tally = self.tally
        if at < min(tally["horizon"], tally["newest"] - DAY):
            return
        used = int(tally["reveals"])
        self.reserve(used + 1, "reveals")
        reveals, place = self.state.reveals, used
        if used and reveals[used - 1]["at"] > at:
            place = bisect_right(reveals["at"], at, hi=used)
            rows = reveals.view(np.complex128)  # a plain type, which NumPy moves as one block
            rows[place + 1 : used + 1] = rows[place:used]
        reveals[place] = (at, answer, 0)
        tally["reveals"] += 1
        tally["next_reveal"] += at < tally["horizon"]

    def drop_old_reveals(self) -> None:
        """Free the reveals that the horizon will never go back to."""
        tally, reveals = self.tally, self.state.reveals
        self.look_from(int(max(tally["horizon"], tally["newest"])))
        old = bisect_right(reveals["at"], tally["newest"] - DAY, hi=int(tally["next_reveal"]))
        self.state = self.state._replace(reveals=reveals[old : tally["reveals"]].copy())
        tally["reveals"] -= old
        tally["next_reveal"] -= old

    def trim(self, questions: int, answers: int, people: int) -> None:
        """Cut each table to its rows in use, with spare ones for some weeks of posts."""
        tally = self.tally
        used = {
            ("questions",): questions,
            ("answers",): answers,
            ("answerer_of", "asked_lists"): people,
            ("answerers", "answered_lists"): tally["answerers"],
            ("question_terms",): tally["question_terms"],
            ("cells",): tally["cells"] + updates.CELLS_PER_POST,
            ("entries",): tally["entries"] + updates.ENTRIES_PER_POST + 2 * tally["longest_list"],
        }
        self.state = self.state._replace(
            **{
                name: getattr(self.state, name)[: rows + rows // 32 + 1]
                for names, rows in used.items()
                for name in names
            }
        )

    def page_in(self) -> None:
        """Read each page of a state that is mapped from disk, so that no query waits for one."""
        for array in self.state:
            array.view(np.uint8)[::PAGESIZE].max(initial=0)

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays to save."""
        return self.state._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        """The inverse of `arrays`."""
        return cls(State(*(arrays[name] for name in State._fields)))
