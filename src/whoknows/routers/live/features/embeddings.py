"""The embedding of every question, and how near a person's past questions are to a new one."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.jit.decorators import dense, inner, nogil_kernel
from whoknows.progress import progress
from whoknows.routers.live.features.columns import Column
from whoknows.routers.live.features.encoder import encode, sentence
from whoknows.routers.live.state.bulk import question_texts
from whoknows.routers.live.state.lists import span
from whoknows.routers.live.state.tables import ANSWERS, State, grown

#: How many of a person's latest answers are read, and of the site's.
PERSON_DEPTH, SITE_DEPTH = 64, 256
#: An answer this far back counts half. The means start from `PRIOR` answers of no similarity.
HALF_BACK, PRIOR = 24, 2
#: No similarity counts for more than this many standard deviations, which are at least this wide.
MOST_DEVIATIONS, LEAST_SPREAD = 6.0, 1000.0
COLUMNS = [Column(f"embedding.{name}", "embeddings", 0.0) for name in ("mean", "soft_maximum")]
_STEP = 2048


@dataclass
class Embeddings:
    """Vectors by question row, each with a digest of its text so that none is computed twice."""

    model: str
    vectors: np.ndarray
    digests: np.ndarray

    @classmethod
    def of(cls, model: str, timeline: Timeline, known: "Embeddings | None" = None) -> Self:
        """Embed a timeline's questions, taking what it can from `known`."""
        if known is None or known.model != model:
            known = cls(model, encode(model, [""]), _digests([""]))
        order, count = np.argsort(known.digests), len(timeline.asked_at)
        vectors = np.zeros((count, known.vectors.shape[1]), np.int8)
        digests = np.zeros(count, np.int64)
        for rows, text in question_texts(timeline):
            sentences = list(map(sentence, text["title"], text["body"]))
            digests[rows] = wanted = _digests(sentences)
            nearest = order[np.searchsorted(known.digests, wanted, sorter=order) % len(order)]
            vectors[rows] = known.vectors[nearest]
            new = np.flatnonzero(known.digests[nearest] != wanted)
            with progress("Embedding questions", len(new)) as advance:
                for start in range(0, len(new), _STEP):
                    part = new[start : start + _STEP]
                    vectors[rows.start + part] = encode(model, [sentences[row] for row in part])
                    advance(len(part))
        return cls(model, vectors, digests)

    def vector(self, text: str, row: int) -> np.ndarray:
        """The vector of a text, which may be that of the question at `row` already."""
        if 0 <= row < len(self.digests) and self.digests[row] == _digests([text])[0]:
            return self.vectors[row]
        return encode(self.model, [text])[0]

    def put(self, row: int, text: str) -> None:
        """Set one question's vector."""
        vector = self.vector(text, row)
        self.vectors, self.digests = grown(self.vectors, row + 1), grown(self.digests, row + 1)
        self.vectors[row], self.digests[row] = vector, _digests([text])[0]


def _digests(sentences: Sequence[str]) -> np.ndarray:
    hashes = (hashlib.blake2b(s.encode(errors="replace"), digest_size=8) for s in sentences)
    return np.frombuffer(b"".join(digest.digest() for digest in hashes), np.int64)


@dense
def _dot(vectors: np.ndarray, row: int, vector: np.ndarray) -> float:
    total = np.float32(0)
    for place in range(len(vector)):
        total += np.float32(vectors[row, place]) * np.float32(vector[place])
    return float(total)


@inner
def _question_at(state: State, place: int) -> int:
    return state.messages[state.entries[place]]["question"]


@nogil_kernel
def describe(
    state: State,
    vectors: np.ndarray,
    vector: np.ndarray,
    people: np.ndarray,
    until: int,
    features: np.ndarray,
) -> None:
    """Fill in the `COLUMNS`: exp(mean(z)) and mean(exp(z)) over a person's latest answers.

    z is the similarity of the question answered, in standard deviations above that of the site's
    latest, so that it means much the same for every question and every model.
    """
    times = state.messages["at"]
    start, end = span(state.entries, state.site_lists[ANSWERS], times, until)
    count, mean, square = min(end - start, SITE_DEPTH), 0.0, 0.0
    for place in range(end - count, end):
        similarity = _dot(vectors, _question_at(state, place), vector)
        mean, square = mean + similarity / count, square + similarity * similarity / count
    spread = math.sqrt(max(square - mean * mean, 0.0)) + LEAST_SPREAD
    for row, person in enumerate(people):
        start, end = span(state.entries, state.person_lists[person, ANSWERS], times, until)
        weights, level, near = float(PRIOR), 0.0, float(PRIOR)
        for back in range(min(end - start, PERSON_DEPTH)):
            similarity = _dot(vectors, _question_at(state, end - 1 - back), vector)
            above = min((similarity - mean) / spread, MOST_DEVIATIONS)
            weight = HALF_BACK / (HALF_BACK + back)
            weights, level = weights + weight, level + weight * above
            near += weight * math.exp(above - 0.5)  # whose mean is 1 where z is normal
        features[row, 0], features[row, 1] = math.exp(level / weights), near / weights
