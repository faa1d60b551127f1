"""Who answered on what, and how long ago (TCTE-QR, eq. 7 to 11 and 14).

A subject is a topic or a single tag, whichever a router reasons about.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.data.vocabulary import UNKNOWN
from whoknows.routers.batch import Flags, well_received
from whoknows.topics.graph import question_tags

Window = Literal["day", "week", "month"]


def subject_shares(tagged: sparse.csr_array, subject_of: NDArray[np.int32]) -> sparse.csr_array:
    """For each question, the share of its tags that falls in each subject (eq. 7 and 14).

    A tag in no subject, or newer than `subject_of`, only adds to the denominator.
    """
    placed = np.flatnonzero(subject_of != UNKNOWN).astype(np.int32)
    membership = sparse.csr_array(
        (np.ones(len(placed), np.float32), (placed, subject_of[placed])),
        shape=(tagged.shape[1], int(subject_of.max(initial=UNKNOWN)) + 1),
    )
    shares = tagged @ membership
    shares.sort_indices()
    shares.data /= np.diff(tagged.indptr).repeat(np.diff(shares.indptr))
    return shares


def discounts(times: NDArray[np.int64], now: int, window: Window | None) -> NDArray[np.float64]:
    """1 / (1 + j), where j counts calendar windows back from the one that holds `now` (eq. 10)."""
    if window is None:
        return np.ones(len(times))
    return 1 / (1 + _window_number(np.array([now]), window) - _window_number(times, window))


def _window_number(times: NDArray[np.int64], window: Window) -> NDArray[np.int64]:
    if window == "month":
        return times.view("datetime64[us]").astype("datetime64[M]").view(np.int64)
    # 1970 began on a Thursday, and weeks begin on Monday.
    return times // DAY if window == "day" else (times // DAY + 3) // 7


def activity(
    timeline: Timeline,
    subject_of: NDArray[np.int32],
    window: Window | None = None,
    eligible: Flags | None = None,
    *,
    whole: bool = False,
) -> sparse.csr_array:
    """The people-by-subjects matrix S of well-received answers, discounted by age (eq. 11).

    An answer is split among its question's subjects, or with `whole` counts once in each.
    """
    counted = well_received(timeline)
    if eligible is not None:
        counted[counted] = eligible[timeline.answerer[counted]]
    weights = discounts(timeline.answered_at[counted], timeline.now, window)
    answered = sparse.csr_array(
        (weights, (timeline.answerer[counted], timeline.answer_question[counted])),
        shape=(len(timeline.people), len(timeline.asked_at)),
    )
    shares = subject_shares(question_tags(timeline), subject_of)
    if whole:
        shares.data[:] = 1
    matrix = answered @ shares
    matrix.sort_indices()
    return matrix


def overall_activity(timeline: Timeline, window: Window | None) -> np.ndarray:
    """Each person's discounted count of well-received answers, whatever their subject."""
    counted = well_received(timeline)
    weights = discounts(timeline.answered_at[counted], timeline.now, window)
    return np.bincount(timeline.answerer[counted], weights, len(timeline.people))
