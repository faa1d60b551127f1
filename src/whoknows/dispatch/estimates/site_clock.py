"""Time on the site's own clock, which stops while the whole site is silent."""

import numpy as np
from numpy.typing import NDArray

from whoknows.data.times import DAY

#: While the whole site is silent, as between an old dump and today, nobody grows quieter.
LONGEST_GAP = 7 * DAY


def time_before(post_times: NDArray[np.int64], span: int) -> int:
    """The time that lies `span` before the last of some sorted times. A long gap is a week."""
    if not len(post_times):
        return -span
    newest_first = post_times[::-1]
    ages = np.append(0, np.minimum(-np.diff(newest_first), LONGEST_GAP).cumsum())
    reached = int(np.searchsorted(ages, span, side="right")) - 1
    return int(newest_first[reached] - (span - ages[reached]))


def silences(post_times: NDArray[np.int64]) -> list[tuple[int, int]]:
    """The start and length of each long gap between some sorted times."""
    gaps = np.diff(post_times)
    long = gaps > LONGEST_GAP
    return list(zip(post_times[:-1][long].tolist(), gaps[long].tolist(), strict=True))
