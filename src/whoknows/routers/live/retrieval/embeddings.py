"""The embedding of every question, and how near a person's past questions are to a new one."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.jit.decorators import dense, inner, kernel
from whoknows.progress import progress
from whoknows.routers.live.retrieval.encoder import encode, sentence
from whoknows.routers.live.state.containers import from_end
from whoknows.routers.live.state.replay import texts_in_chunks
from whoknows.routers.live.state.tables import SITE, State, grown

_PERSON_READ, _SITE_READ = 64, 256
_STEP = 2048


@dataclass
class Meanings:
    """Vectors by question row, each with a digest of its text so that none is computed twice."""

    model: str
    vectors: np.ndarray
    digests: np.ndarray

    @classmethod
    def of(cls, model: str, timeline: Timeline, known: "Meanings | None" = None) -> Self:
        """Embed a timeline's questions, taking what it can from `known`."""
        if known is None or known.model != model:
            known = cls(model, encode(model, [""]), _digests([""]))
        order, count = np.argsort(known.digests), len(timeline.asked_at)
        vectors = np.zeros((count, known.vectors.shape[1]), np.int8)
        digests = np.zeros(count, np.int64)
        for rows, text in texts_in_chunks(timeline, "Reading questions"):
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

    def describe(
        self, state: State, vector: np.ndarray, people: np.ndarray, features: np.ndarray
    ) -> None:
        """Fill in the shortlist's embedding features, unless the question has no text."""
        if vector.any():
            _describe(state, self.vectors, vector, people, features)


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
def _question_of(state: State, head: np.void, back: int) -> int:
    return state.answers[from_end(state.entries, head, back)]["question"]


@kernel
def _describe(
    state: State, vectors: np.ndarray, vector: np.ndarray, people: np.ndarray, features: np.ndarray
) -> None:
    # Similarity is put in standard deviations above that of the site's latest questions, so that
    # it means much the same for every question and every model.
    latest = state.term_lists[SITE]
    count, mean, spread = min(latest["size"], _SITE_READ), 0.0, 0.0
    for back in range(count):
        similarity = _dot(vectors, _question_of(state, latest, back), vector)
        mean += similarity / count
        spread += similarity * similarity / count
    spread = math.sqrt(max(spread - mean * mean, 0.0)) + 1000.0
    for place in range(len(people)):
        head, row = state.answered_lists[state.answerer_of[people[place]]], features[place]
        weights = level = near = very_near = 0.0
        best = -3.0
        for back in range(min(head["size"], _PERSON_READ)):
            similarity = _dot(vectors, _question_of(state, head, back), vector)
            above, weight = min((similarity - mean) / spread, 6.0), 24 / (24 + back)
            weights += weight
            level += weight * above
            near += weight * math.exp(0.6 * above)
            very_near += weight * math.exp(1.2 * above)
            best = max(best, above)
        row["meaning"][0] = math.exp(level / (weights + 2))
        row["meaning"][1] = (near + 2) / (weights + 2)
        row["meaning"][2] = (very_near + 2) / (weights + 2)
        row["meaning"][3] = math.exp(best / 3)
        row["has_meaning"] = 1.0
