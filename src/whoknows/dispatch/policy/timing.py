"""When to look for people for a question, and when to write to a person."""

from collections.abc import Callable

import numpy as np

from whoknows.data.times import DAY, HOUR, SECOND
from whoknows.dispatch.estimates.activity import Norms
from whoknows.dispatch.settings.schema import Policy
from whoknows.store.service.preferences import Preference

MINUTE = 60 * SECOND
#: Of the threads that get an answer in time, the shares that have it when the wait ends and when
#: a thread is overdue.
_ANSWERED_BY_WAIT, _ANSWERED_BY_OVERDUE = 0.05, 0.9
_FEWEST_ANSWERED = 20
#: For a community with fewer answered threads than that.
_DEFAULT_WAIT, _DEFAULT_OVERDUE = 30 * MINUTE, DAY
_SHORTEST_WAIT = 5 * MINUTE
#: From one ranking to the next a thread's age grows by this factor, and by an hour at least.
_AGE_FACTOR = 3
#: The hour, in their own zone or else UTC, of the digest of someone who is about all day.
_DIGEST_HOUR = 8
#: Every time zone is a whole number of these from UTC.
_QUARTER_HOUR = 15 * MINUTE


class Timing:
    """A policy's times on one day, with those that it leaves open learnt from the community."""

    def __init__(self, policy: Policy, norms: Norms) -> None:
        self._policy, self._norms = policy, norms
        self._batch = int(policy.batch_minutes * MINUTE)
        self.max_age = int(policy.max_age_hours * HOUR)
        delays = norms.reply_delays[: np.searchsorted(norms.reply_delays, self.max_age)]
        wait, overdue = _DEFAULT_WAIT, _DEFAULT_OVERDUE
        if len(delays) >= _FEWEST_ANSWERED:
            shares = (_ANSWERED_BY_WAIT, _ANSWERED_BY_OVERDUE)
            wait, overdue = (int(delays[int(share * len(delays))]) for share in shares)
        # Whatever is learnt, people must have time left to answer in.
        self.wait = min(max(wait, _SHORTEST_WAIT), self.max_age // 3)
        if policy.wait_minutes is not None:
            self.wait = int(policy.wait_minutes * MINUTE)
        self.overdue = max(min(overdue, 2 * self.max_age // 3), self.wait)

    def batch_end(self, time: int) -> int:
        """The first moment, from a time on, at which a batch is shared out."""
        return -(-time // self._batch) * self._batch if self._batch else time

    def batch_start(self, time: int) -> int:
        """The last such moment up to a time. Times counted from it do not drift with the clock."""
        return time // self._batch * self._batch if self._batch else time

    def ready_at(self, asked_at: int) -> int:
        """When a question's wait is over."""
        return self.batch_end(asked_at + self.wait)

    def next_ranking(self, asked_at: int, now: int) -> int:
        """When to look again for people for a question, since other people may be about then."""
        age = self.batch_start(now) - asked_at
        later = max(_AGE_FACTOR * age, age + HOUR)
        overdue = now - asked_at >= self.overdue
        return self.batch_end(asked_at + (later if overdue else min(later, self.overdue)))

    def hours_of(
        self, person: str, preference: Preference, *, learnt: bool
    ) -> Callable[[int], bool]:
        """Whether a time suits a person: by their own hours, or else perhaps their usual ones."""
        if preference.hours is not None or not (learnt and self._policy.usual_hours):
            return preference.within_hours
        usual = self._norms.usual_hours(person)
        return lambda time: time // HOUR % 24 in usual

    def next_good_time(self, suits: Callable[[int], bool], now: int) -> int:
        """Now if it suits, or else the first batch that does."""
        if suits(now):
            return now
        return self.batch_end(next(filter(suits, _quarter_hours_after(now)), now))

    def next_digest(self, person: str, preference: Preference, now: int) -> int:
        """When a person's day next begins."""
        suits = self.hours_of(person, preference, learnt=True)
        times = _quarter_hours_after(self.batch_start(now))
        begins = (time for time in times if suits(time) and not suits(time - _QUARTER_HOUR))
        if (time := next(begins, None)) is None:
            morning = Preference(hours=(_DIGEST_HOUR, 23), time_zone=preference.time_zone)
            return self.next_digest(person, morning, now)
        return self.batch_end(time)


def _quarter_hours_after(time: int) -> range:
    """Those of the next day, and of the hour that a change of the clocks may add to it."""
    first = (time // _QUARTER_HOUR + 1) * _QUARTER_HOUR
    return range(first, first + DAY + HOUR, _QUARTER_HOUR)
