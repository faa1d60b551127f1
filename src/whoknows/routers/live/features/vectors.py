"""Arithmetic on rows of `BUCKETS` floats. The fixed length lets the compiler unroll each loop."""

import numpy as np

from whoknows.jit.decorators import dense
from whoknows.routers.live.state.tables import BUCKETS


@dense
def dot(one: np.ndarray, other: np.ndarray) -> float:
    """The dot product."""
    total = np.float32(0)
    for place in range(BUCKETS):
        total += one[place] * other[place]
    return total  # type: ignore[return-value]


@dense
def four_dots(one: np.ndarray, others: np.ndarray, start: int) -> tuple[float, float, float, float]:
    """The dot product with each of four rows, from column `start` on, in one pass."""
    first, second, third, fourth = (
        others[0][start:],
        others[1][start:],
        others[2][start:],
        others[3][start:],
    )
    a = b = c = d = np.float32(0)
    for place in range(BUCKETS):
        a, b = a + one[place] * first[place], b + one[place] * second[place]
        c, d = c + one[place] * third[place], d + one[place] * fourth[place]
    return a, b, c, d  # type: ignore[return-value]


@dense
def total_of(values: np.ndarray) -> float:
    """The sum."""
    total = np.float32(0)
    for place in range(BUCKETS):
        total += values[place]
    return total  # type: ignore[return-value]


@dense
def add(total: np.ndarray, weight: float, part: np.ndarray) -> None:
    """Add a multiple of one row to another."""
    for place in range(BUCKETS):
        total[place] += weight * part[place]
