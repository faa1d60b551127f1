"""Short vectors for questions and people, made without labels: DeepWalk, SVD, NMF and t-SNE."""

import warnings
from typing import Literal

import numpy as np
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.manifold import TSNE
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from whoknows.data.invitations import Role
from whoknows.jit.cache import cached_njit
from whoknows.jit.simd import Width, load, store, total, width, zeros
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import ROLES, Graph, Log
from whoknows.responders.features.side import IMPLICIT, feature_matrix

Method = Literal["deepwalk", "svd", "nmf", "tsne"]

_SIZE = 8
_WALKS, _WALK_LENGTH, _WINDOW, _NEGATIVES = 6, 20, 3, 3
#: t-SNE lays out this many entities. The others sit at the mean of their nearest ones.
_LANDMARKS = 1000


def embed(method: Method, log: Log) -> dict[Role, Array]:
    """Return a vector for each question and person. Every fold of a log shares the result."""

    def compute() -> dict[Role, Array]:
        if method == "deepwalk":
            return deepwalk(log.graph, np.random.default_rng(0))
        return {role: _reduce(method, _features(log, role)).astype(np.float32) for role in ROLES}

    return log.graph.derive(method, compute)


def deepwalk(graph: Graph, rng: np.random.Generator) -> dict[Role, Array]:
    """Run skip-gram with negative sampling over random walks on the invitation graph."""
    invited = graph.matrix("question")
    links = sparse.block_array([[None, invited], [invited.T, None]], format="csr")
    degrees = np.diff(links.indptr)
    vectors = (rng.random((len(degrees), 2 * _SIZE), dtype=np.float32) - 0.5) / _SIZE
    vectors[degrees == 0] = 0
    contexts = np.zeros_like(vectors)
    frequency = degrees**0.75 / np.sum(degrees**0.75)
    for turn in range(_WALKS):
        steps = [rng.permutation(np.flatnonzero(degrees))]
        for _ in range(_WALK_LENGTH - 1):
            here = steps[-1]
            steps.append(links.indices[links.indptr[here] + rng.integers(degrees[here])])
        walks = np.column_stack(steps).astype(np.int32)
        noise = rng.choice(len(degrees), walks.size + 1, p=frequency).astype(np.int32)
        rate = np.float32(0.05 * (1 - turn / _WALKS))
        _skip_gram(walks, noise, rate, vectors, contexts, width(2 * _SIZE))
    questions = invited.shape[0]
    return {"question": normalize(vectors[:questions]), "person": normalize(vectors[questions:])}


@cached_njit(nogil=True, fastmath=True)
def _skip_gram(
    walks: Array, noise: Array, rate: np.float32, vectors: Array, contexts: Array, size: Width
) -> None:
    drawn = 0
    for walk in walks:
        for centre in range(len(walk)):
            vector, change = load(vectors, walk[centre], size), zeros(size)
            for near in range(max(0, centre - _WINDOW), min(len(walk), centre + _WINDOW + 1)):
                for sample in range(0 if near == centre else _NEGATIVES + 1):
                    drawn = drawn + 1 if drawn + 1 < len(noise) else 0
                    node = walk[near] if sample == 0 else noise[drawn]
                    context = load(contexts, node, size)
                    pull = rate * ((sample == 0) - 1 / (1 + np.exp(-total(vector * context))))
                    change = change + context * pull
                    store(contexts, node, context + vector * pull)
            store(vectors, walk[centre], vector + change)


def _features(log: Log, role: Role) -> sparse.csr_array:
    """Return what is reduced: an entity's invited set, by TF-IDF, beside its tags."""
    entities = log.entities[role]
    tags = feature_matrix("person_tags" if role == "person" else "question_tags", log, entities)
    return sparse.hstack([feature_matrix(IMPLICIT[role], log, entities, "tfidf"), tags / 2], "csr")


def _reduce(method: Method, features: sparse.csr_array) -> Array:
    size = min(_SIZE, *features.shape)
    if method == "nmf":
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return NMF(size, init="random", max_iter=60, random_state=0).fit_transform(features)
    left, strengths, _ = randomized_svd(features, size, random_state=0)
    reduced = left * strengths
    return reduced if method == "svd" else _lay_out(normalize(reduced))


def _lay_out(points: Array) -> Array:
    distinct = np.unique(points.round(4), axis=0)
    if len(distinct) < 8:
        return np.zeros((len(points), 2))
    chosen = np.random.default_rng(0).permutation(distinct)[:_LANDMARKS]
    perplexity = min(30, (len(chosen) - 1) // 3)
    places = TSNE(perplexity=perplexity, init="random", max_iter=400, random_state=0)
    return KNeighborsRegressor(3).fit(chosen, places.fit_transform(chosen)).predict(points)
