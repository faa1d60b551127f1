"""A question as the kernels take it."""

from typing import NamedTuple

import numpy as np

#: What a word of the body counts for, where one of the title counts 1.
BODY_WEIGHT = 0.6


class Query(NamedTuple):
    """A question in the engine's own numbers."""

    terms: np.ndarray  #: its tags, then its title words, then its body words
    tags: int
    title_words: int
    traits: int
    asker: int
    at: int
    vector: np.ndarray | None = None
