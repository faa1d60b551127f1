"""How well the subjects that a person usually answers suit a question.

A profile counts the labels, and the words, of the questions answered in `BUCKETS` buckets each.
With `expected` what the shortlist's counts would give someone with as many:

    affinity[bucket] = sqrt((count + prior) / (expected + prior)) - 1

So the contrast is with their rivals. It is averaged over the buckets of each query vector, less
its mean over all of the shortlist's counts. This sees a liking for common terms, which the matches
miss, and a dislike.
"""

import math

import numpy as np

from whoknows.jit.decorators import dense, inner
from whoknows.routers.live.features.columns import Column
from whoknows.routers.live.features.profiles import BODY_WORDS_COUNTED, ONE
from whoknows.routers.live.retrieval.candidates import SHORTLIST
from whoknows.routers.live.retrieval.matches import least_nearness
from whoknows.routers.live.retrieval.query import Buffers
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.tables import State
from whoknows.routers.live.state.terms import BUCKETS, bucket_of

#: The query vectors: its own terms, those of its nearest threads, and those of the asker's.
OWN, NEIGHBOURS, ASKER = range(3)
NEIGHBOUR_COUNT = 32
#: In answers, for labels and for words.
PRIORS = (1.0, 2.0)
_NAMES = ("own", "neighbours", "asker", "mean", "spread")
COLUMNS = [
    Column(f"affinity.{part}.{name}", "affinity", 0.0)
    for part in ("labels", "words")
    for name in _NAMES
]
_WIDTH, _NO_PRODUCTS = len(_NAMES), (np.float32(0),) * 5


@dense
def _add_terms(
    state: State, lists: np.ndarray, sizes: np.ndarray, weight: float, vector: np.ndarray
) -> None:
    count = np.int64(sizes[t.TAGS]) + sizes[t.PATHS] + sizes[t.TITLE_WORDS]
    for number in lists[: count + min(np.int64(sizes[t.BODY_WORDS]), BODY_WORDS_COUNTED)]:
        vector[bucket_of(state.term_keys[number // t.FIELDS])] += weight


@inner
def query_vectors(state: State, work: Buffers, threads: int, vectors: np.ndarray) -> None:
    """Fill in each vector's weights, which start as zeros: the labels' buckets, then the words'."""
    for term in work.terms:
        if term["weight"]:
            vectors[OWN, bucket_of(state.term_keys[term["term"]])] += math.sqrt(term["weight"]) / 2
    matches = work.matches[:threads]
    least = least_nearness(matches, np.int64(NEIGHBOUR_COUNT), work.histogram)
    for match in matches:
        question = state.questions[match["row"]]
        lists, near = state.post_terms[question["terms"] :], np.float64(match["nearness"])
        if near >= least and near > 0:
            _add_terms(state, lists, question["sizes"], 16 * near * near, vectors[NEIGHBOURS])
        mine = np.float64(match["own"] + match["joined"] / 2)
        if mine > 0:
            _add_terms(state, lists, question["sizes"], mine, vectors[ASKER])


@dense
def _total(values: np.ndarray) -> float:
    total = np.float32(0)
    for bucket in range(BUCKETS):
        total += values[bucket]
    return total  # type: ignore[return-value]


@dense
def _add_counts(pooled: np.ndarray, counts: np.ndarray) -> None:
    for bucket in range(BUCKETS):
        pooled[bucket] += np.float32(np.int32(counts[bucket]))


@dense
def _products(
    counts: np.ndarray,
    pooled: np.ndarray,
    share: float,
    prior: float,
    vectors: np.ndarray,
    start: int,
) -> tuple[float, float, float, float, float]:
    """A person's affinities times each query vector, the shortlist's counts, and themselves."""
    own, neighbours, asker = (
        vectors[OWN][start:],
        vectors[NEIGHBOURS][start:],
        vectors[ASKER][start:],
    )
    a = b = c = d = e = np.float32(0)
    for bucket in range(BUCKETS):
        lift = (np.float32(np.int32(counts[bucket])) + prior) / (share * pooled[bucket] + prior)
        affinity = np.sqrt(lift) - np.float32(1)
        a, b = a + affinity * own[bucket], b + affinity * neighbours[bucket]
        c, d = c + affinity * asker[bucket], d + affinity * pooled[bucket]
        e += affinity * affinity
    return a, b, c, d, e  # type: ignore[return-value]


@inner
def _exp_asinh(value: float) -> float:
    """A number whose logarithm follows `value` near 0, and grows slowly beyond."""
    larger = abs(value) + math.sqrt(value * value + 1)
    return larger if value > 0 else 1 / larger


@inner
def describe(
    cache: np.ndarray,
    places: np.ndarray,
    vectors: np.ndarray,
    pooled: np.ndarray,
    features: np.ndarray,
) -> None:
    """Fill in the `COLUMNS`. `pooled` is zeros, with a row for labels and one for words."""
    for part in range(2):
        start, prior, first = part * BUCKETS, np.float32(ONE * PRIORS[part]), part * _WIDTH
        weights = _total(vectors[0][start:]), _total(vectors[1][start:]), _total(vectors[2][start:])
        for place in places[:SHORTLIST]:
            _add_counts(pooled[part], cache[place]["buckets"][part])
        total = _total(pooled[part]) + np.float32(1)
        for person, place in enumerate(places):
            profile, row = cache[place], features[person]
            share = profile["bucket_totals"][part] / total
            products = _NO_PRODUCTS
            if share:
                products = _products(
                    profile["buckets"][part], pooled[part], share, prior, vectors, start
                )
            mean = products[3] / total
            for vector, weight in enumerate(weights):
                spread = math.sqrt(weight + 1) if vector == OWN else (weight + 1) / 2
                row[first + vector] = _exp_asinh(3 * (products[vector] - mean * weight) / spread)
            row[first + 3], row[first + 4] = _exp_asinh(8 * mean), math.sqrt(products[4] + 1)
