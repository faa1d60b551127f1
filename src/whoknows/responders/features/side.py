"""The survey's Table II: each feature as a sparse matrix with a row per question or person."""

from typing import Literal

import numpy as np
from scipy import sparse

from whoknows.data.invitations import Role
from whoknows.responders.data.entities import Array, Entities
from whoknows.responders.data.log import Log

Feature = Literal[
    "person",
    "person_tags",
    "person_words",
    "person_characters",
    "person_numbers",
    "implicit_questions",
    "question",
    "question_tags",
    "question_words",
    "question_characters",
    "question_numbers",
    "upvotes",
    "answers",
    "top_answers",
    "implicit_people",
]
Weighting = Literal["sqrt", "tfidf", "reciprocal"]

OUTCOMES: tuple[Feature, ...] = ("upvotes", "answers", "top_answers")
#: The features that are known without any invitation, and so also for a newcomer.
SIDE_FEATURES: tuple[Feature, ...] = (
    "person_tags",
    "question_tags",
    *OUTCOMES,
    "person_numbers",
    "question_numbers",
)
IMPLICIT: dict[Role, Feature] = {"person": "implicit_questions", "question": "implicit_people"}


def role_of(feature: Feature) -> Role:
    """Say whom a feature describes. A person is described by their implicit set of questions."""
    describes_person = feature.startswith("person") or feature == IMPLICIT["person"]
    return "person" if describes_person else "question"


def is_side(feature: Feature) -> bool:
    """Say whether a feature comes from a side table."""
    return feature != role_of(feature) and feature not in IMPLICIT.values()


def feature_matrix(
    feature: Feature, log: Log, entities: Entities, weighting: Weighting = "sqrt"
) -> sparse.csr_array:
    """Return a feature for `entities`, which are the log's own and perhaps some newcomers.

    An implicit set is the invited one. A newcomer has no id and an empty set.
    """
    role = role_of(feature)
    known = len(log.entities[role])
    if feature == role:
        return sparse.eye_array(len(entities), known, format="csr", dtype=np.float32)
    if feature == IMPLICIT[role]:
        sets = weigh(log.graph.matrix(role), weighting)
        sets.resize(len(entities), sets.shape[1])
        return sets
    kind = feature.removeprefix(f"{role}_")
    if kind in entities.tokens:
        return weigh(entities.tokens[kind].matrix, "sqrt")
    names = entities.number_names
    wanted = [n == kind if feature in OUTCOMES else n not in OUTCOMES for n in names]
    return sparse.csr_array(_standard_logs(entities.numbers[:, np.array(wanted, bool)], known))


def weigh(sets: sparse.csr_array, weighting: Weighting) -> sparse.csr_array:
    """Weigh the members of each row's set.

    `sqrt` gives each 1/sqrt(size), as in the survey's equations, and `reciprocal` gives 1/size,
    as Team 3 did. `tfidf` is Team 2's: smoothed inverse document frequency, at unit length.
    """
    weighted = sets.sign().astype(np.float32)
    sizes = np.diff(weighted.indptr)
    if weighting == "tfidf":
        holders = np.bincount(weighted.indices, minlength=sets.shape[1])
        weighted.data *= (np.log((1 + sets.shape[0]) / (1 + holders)) + 1)[weighted.indices]
    lengths = sizes if weighting == "reciprocal" else np.sqrt(weighted.power(2).sum(axis=1))
    weighted.data /= np.repeat(lengths, sizes)
    return weighted


def _standard_logs(numbers: Array, known: int) -> Array:
    """Counts are heavy-tailed, so take signed logs. Newcomers do not move the mean or spread."""
    logs = np.ma.masked_invalid(np.sign(numbers) * np.log1p(np.abs(numbers)))
    mean, spread = logs[:known].mean(axis=0), logs[:known].std(axis=0)
    return np.ma.filled((logs - mean) / np.ma.masked_less(spread, 1e-9), 0.0).astype(np.float32)
