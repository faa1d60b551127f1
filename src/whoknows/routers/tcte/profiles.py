"""Routers that score a person by the inner product of their profile with a question's query."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.vocabulary import UNKNOWN
from whoknows.routers.base import Ranked, empty_lists
from whoknows.routers.batch import (
    Arrays,
    BatchRouter,
    Flags,
    best_of_rows,
    plural,
    quoted,
)
from whoknows.routers.tcte.activity import Window, activity, overall_activity, subject_shares
from whoknows.topics.graph import question_tags

#: The most scores or query values that are held at once.
_CELLS = 2**22
_FIRST_SEARCH = 512
_SUBJECT_REASONS = 3


class ProfileRouter(BatchRouter):
    """Learns profiles from the people-by-subjects activity matrix.

    A question with no tag that the model can use is ranked by overall activity, with a notice.
    """

    #: Why a known tag can be of no use, for the notice.
    unusable: ClassVar[str] = "No well-received answer is known for"

    @property
    def _window(self) -> Window | None:
        return self.settings.window

    def _subjects(self, timeline: Timeline) -> NDArray[np.int32]:
        """The subject of each tag: by default, itself."""
        return np.arange(len(timeline.tags), dtype=np.int32)

    def _describe(self, subject: int) -> str:
        return f"tagged {self.tags.name(subject)}"

    @abstractmethod
    def _learn_profiles(self, matrix: sparse.csr_array) -> Arrays:
        """Arrays for `_queries` and `_products`, and "norms": the length of each row's profile."""

    @abstractmethod
    def _queries(self, shares: sparse.csr_array) -> np.ndarray:
        """One query for each row of subject shares."""

    @abstractmethod
    def _products(self, queries: np.ndarray, rows: NDArray[np.intp] | slice) -> np.ndarray:
        """Queries-by-rows scores. Each must not depend, even in rounding, on what else is asked."""

    def _learn(self, timeline: Timeline, eligible: Flags) -> Arrays:
        subject_of = self._subjects(timeline)
        matrix = activity(timeline, subject_of, self._window, eligible)
        profiled = np.flatnonzero(np.diff(matrix.indptr)).astype(np.int32)
        overall = np.where(eligible, overall_activity(timeline, self._window), -np.inf)
        answered = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0
        return self._learn_profiles(matrix[profiled]) | {
            "subject_of": subject_of,
            "answered": answered,
            "profiled": profiled,
            "overall": overall,
        }

    def _reason_arrays(self, timeline: Timeline) -> Arrays:
        counts = activity(timeline, self.arrays["subject_of"], whole=True).astype(np.int32)
        uses = np.bincount(timeline.tag_codes, minlength=len(timeline.tags))
        return super()._reason_arrays(timeline) | packed("counts", counts) | {"uses": uses}

    def _shares(self, tagged: sparse.csr_array) -> sparse.csr_array:
        shares = subject_shares(tagged, self.arrays["subject_of"])
        shares.data *= self.arrays["answered"][shares.indices]
        shares.eliminate_zeros()
        return shares

    def _shares_of(self, question: Question) -> sparse.csr_array:
        # Unknown tags share one extra column, so that they count in the denominator.
        width = len(self.tags) + 1
        codes = np.array([self.tags.code(label) % width for label in question.labels], np.int32)
        ones = np.ones(len(codes), np.float32)
        return self._shares(sparse.csr_array((ones, codes, [0, len(codes)]), shape=(1, width)))

    def _score(self, question: Question) -> tuple[np.ndarray, list[str]]:
        shares = self._shares_of(question)
        if not shares.nnz:
            known = [label for label in question.labels if self.tags.code(label) != UNKNOWN]
            cause = f"{self.unusable} {quoted(known)}" if known else "No known tag was given"
            return self.arrays["overall"], [f"{cause}, so people are ranked by overall activity."]
        scores = np.full(len(self.people), -np.inf)
        scores[self.arrays["profiled"]] = self._products(self._queries(shares), slice(None))[0]
        return scores, []

    def _rank(self, timeline: Timeline, rows: range, depth: int) -> Ranked:
        shares = self._shares(question_tags(timeline, rows))
        # Questions with the same subjects in the same shares get the same ranking, so find it once.
        fingerprints = shares @ np.random.default_rng(0).random(shares.shape[1])
        _, distinct, twin = np.unique(fingerprints, return_index=True, return_inverse=True)
        shares = shares[distinct]
        people, scores = empty_lists(len(distinct), depth)
        usable = np.diff(shares.indptr) > 0
        if not usable.all():
            people[~usable], scores[~usable] = self._best_overall(depth)
        longest_first = np.argsort(-self.arrays["norms"], kind="stable")
        for block in _blocks(np.flatnonzero(usable), shares.shape[1]):
            found = self._search(self._queries(shares[block]), longest_first, depth)
            people[block], scores[block] = found
        return people[twin], scores[twin]

    def _search(self, queries: np.ndarray, longest_first: NDArray[np.intp], depth: int) -> Ranked:
        """The exact best people, having scored few of them.

        No score exceeds the product of the two lengths, so a search from the longest profile down
        can stop once that bound falls below the last score on the list.
        """
        people, scores = empty_lists(len(queries), depth)
        reach = np.linalg.norm(queries, axis=1) * (1 + 1e-6)
        pending, searched = np.arange(len(queries)), max(_FIRST_SEARCH, depth)
        while len(pending):
            head = longest_first[:searched]
            for block in _blocks(pending, len(head)):
                products = np.ascontiguousarray(self._products(queries[block], head))
                found = best_of_rows(products, self.arrays["profiled"][head], depth)
                people[block], scores[block] = found
            if searched >= len(longest_first):
                break
            bounds = reach[pending] * self.arrays["norms"][longest_first[searched]]
            pending, searched = pending[scores[pending, -1] <= bounds], searched * 4
        return people, scores

    def _reasons(self, person: int, question: Question) -> list[str]:
        own = slice(*self.arrays["counts_indptr"][person : person + 2])
        subjects, counts = self.arrays["counts_indices"][own], self.arrays["counts_data"][own]
        asked = self._shares_of(question).indices
        shared = np.flatnonzero(np.isin(subjects, asked))
        reasons = [
            f"{plural(counts[place], 'well-received answer')} {self._describe(subjects[place])}"
            for place in shared[np.argsort(-counts[shared], kind="stable")][:_SUBJECT_REASONS]
        ]
        if len(asked) and not reasons:
            nearest = self._describe(subjects[counts.argmax()])
            reasons = [f"Inferred from their other answers, most often {nearest}"]
        return reasons + super()._reasons(person, question)


def packed(name: str, matrix: sparse.csr_array) -> Arrays:
    """A sparse matrix as arrays that can be saved."""
    parts = {f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}
    return parts | {f"{name}_shape": np.array(matrix.shape)}


def unpacked(name: str, arrays: Mapping[str, np.ndarray]) -> sparse.csr_array:
    """The inverse of `packed`. Nothing is copied."""
    parts = tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    return sparse.csr_array(parts, shape=tuple(arrays[f"{name}_shape"]))


def _blocks(rows: NDArray[np.intp], width: int) -> list[NDArray[np.intp]]:
    step = max(_CELLS // max(width, 1), 1)
    return [rows[first : first + step] for first in range(0, len(rows), step)]
