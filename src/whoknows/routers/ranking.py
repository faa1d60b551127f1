"""From scores to a list of people. Models only score; filtering and ties are settled here."""

from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from whoknows.data.spelling import did_you_mean
from whoknows.data.vocabulary import UNKNOWN, Vocabulary
from whoknows.jit.cache import cached_njit


@cached_njit(nogil=True)
def top_k(scores: np.ndarray, people: np.ndarray, asker: int, best: np.ndarray) -> int:
    """Fill `best` with the places of the highest scores, and return how many were found.

    The asker is left out, and so is a score of minus infinity. A tie goes to the lower code, the
    person who joined first, which knows nothing of who will answer.
    """
    found = 0
    for place in range(len(scores)):
        score, person = scores[place], people[place]
        if person == asker or not score > -np.inf:
            continue
        # A binary search that tries the last place first, where most people drop out.
        slot, end, middle = 0, found, found - 1
        while slot < end:
            other = best[middle]
            if scores[other] > score or (scores[other] == score and people[other] < person):
                slot = middle + 1
            else:
                end = middle
            middle = (slot + end) // 2
        if slot < len(best):
            found = min(found + 1, len(best))
            for later in range(found - 1, slot, -1):
                best[np.uintp(later)] = best[np.uintp(later - 1)]
            best[slot] = place
    return found


def known_codes(names: Iterable[str], vocabulary: Vocabulary) -> NDArray[np.int32]:
    """The sorted codes of those names that the vocabulary has."""
    return np.array(sorted({vocabulary.code(name) for name in names} - {UNKNOWN}), np.int32)


def choose(
    scores: np.ndarray,
    people: NDArray[np.int32],
    k: int,
    vocabulary: Vocabulary,
    asker: str | None,
    exclude: Collection[str] = (),
    only: Collection[str] | None = None,
) -> NDArray[np.int32]:
    """The places in `scores` and `people` of the best `k` who may be recommended."""
    if exclude:
        scores = np.where(np.isin(people, known_codes(exclude, vocabulary)), -np.inf, scores)
    if only is not None:
        scores = np.where(np.isin(people, known_codes(only, vocabulary)), scores, -np.inf)
    best = np.empty(min(k, len(people)), np.int32)
    return best[: top_k(scores, people, vocabulary.code(asker), best)]


def unknown_tag_notices(labels: Iterable[str], tags: Vocabulary) -> list[str]:
    """One notice for each tag that the community has never used, with its likely spellings."""
    unknown = [label for label in labels if tags.code(label) == UNKNOWN]
    return did_you_mean(unknown, tags.series()) if unknown else []
