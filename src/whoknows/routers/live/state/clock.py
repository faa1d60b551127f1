"""The router's own time, which stands still while a whole community is silent.

Without it, one new post on top of an old dump would decay everyone's record to nothing.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from whoknows.data.times import DAY, NEVER

SILENCE = 90 * DAY
# Only whole weeks are skipped, so that the hour and the weekday stay true.
_WEEK = 7 * DAY


@dataclass
class Clock:
    """The time of the first post, and of the posts on both sides of each long silence."""

    first: int = NEVER
    silences: list[list[int]] = field(default_factory=list)

    @classmethod
    def of(cls, asked_at: np.ndarray, written_at: np.ndarray) -> Self:
        """Find the silences among two sorted arrays of times."""
        # Placeholder dates such as the year 1 must not pull the router's time below zero.
        times = np.concatenate([asked_at, written_at]).clip(0)
        times.sort(kind="stable")
        starts = np.flatnonzero(np.diff(times) > SILENCE)
        silences = np.column_stack([times[starts], times[starts + 1]]).tolist()
        return cls(int(times[0]) if len(times) else NEVER, silences)

    def inner_times(self, times: np.ndarray) -> np.ndarray:
        """Real times as the router's. `NEVER` stays as it is."""
        for start, end in reversed(self.silences):
            skipped = (times - start - _WEEK).clip(0, _skipped(start, end))
            times = np.where(times == NEVER, times, times - skipped)
        return times

    def inner(self, time: int, newest: int = -NEVER) -> int:
        """One real time as the router's, also if it ends a silence since the `newest` post."""
        if _ends_silence(newest, time):
            time -= _skipped(max(newest, 0), time)
        for start, end in reversed(self.silences):
            time -= min(max(time - start - _WEEK, 0), _skipped(start, end))
        return time

    def real(self, time: int) -> int:
        """The inverse of `inner`, for the time of a post."""
        for start, end in self.silences:
            if time >= start + _WEEK:
                time += _skipped(start, end)
        return time

    def note(self, time: int, newest: int) -> bool:
        """Take in a post's real time. False if that changes a silence that has already passed."""
        time = max(time, 0)
        if _ends_silence(newest, time):
            self.silences.append([max(newest, 0), time])
        far_earlier = self.first != NEVER and time < self.first - SILENCE
        self.first = min(self.first, time)
        return not far_earlier and not any(start < time < end for start, end in self.silences)

    def borders_silence(self, time: int) -> bool:
        """Whether the post at this time of the router's begins or ends a silence."""
        return any(self.real(time) in silence for silence in self.silences)


def _ends_silence(newest: int, time: int) -> bool:
    return newest > -NEVER and time - max(newest, 0) > SILENCE


def _skipped(start: int, end: int) -> int:
    return ((end - start) // _WEEK - 1) * _WEEK
