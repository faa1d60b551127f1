"""Replaying a community's earlier threads, to see how the router's people really behaved."""

import heapq

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.data.times import NEVER, from_micros, micros
from whoknows.data.vocabulary import UNKNOWN
from whoknows.dispatch.estimates.activity import HORIZON, Activity
from whoknows.dispatch.estimates.calibration import Calibration, Example, shipped
from whoknows.dispatch.estimates.features import wants_answer
from whoknows.dispatch.policy.forecast import Forecaster
from whoknows.dispatch.policy.rules import Rules
from whoknows.dispatch.policy.threads import Threads
from whoknows.dispatch.policy.timing import Timing
from whoknows.dispatch.replay.playback import Playback
from whoknows.routers.live.router import LiveRouter

#: A calibration learns from this many of the latest threads whose outcome is known.
TRAINING_THREADS = 1_200
#: Later looks mostly repeat what the first one taught, so only some threads get them.
_FOLLOWED_ONE_IN = 3
#: Of each ranking only the first people are kept, since no decision hangs on the others.
_PEOPLE_KEPT = 12


def month_of(time: int) -> int:
    """The start of the calendar month in UTC. The chances are fitted anew at each."""
    day = from_micros(time)
    return micros(day.replace(day=1, hour=0, minute=0, second=0, microsecond=0))


def training_rows(timeline: Timeline, month: int) -> range:
    """The latest threads that had had their whole time to be answered when a month began."""
    before = int(np.searchsorted(timeline.asked_at, month))
    if not before:
        return range(0)
    stop = int(np.searchsorted(timeline.asked_at, timeline.asked_at[before - 1] - HORIZON))
    return range(max(stop - TRAINING_THREADS, 0), stop)


class ExampleCollector:
    """Looks at some threads whenever the policy would, some for as long as they stay open."""

    def __init__(
        self,
        timeline: Timeline,
        rows: range,
        threads: Threads,
        forecaster: Forecaster,
        rules: Rules,
    ) -> None:
        self._timeline, self._threads = timeline, threads
        self._forecaster, self._rules = forecaster, rules
        #: When each thread is next looked at, its row, and whether its wait is over by then.
        self._due = [(int(timeline.asked_at[row]), row, False) for row in rows]
        self._helpers = first_replies(timeline, rows)
        self.examples: list[Example] = []

    @property
    def next_at(self) -> int:
        """The time of the next look, or `NEVER`."""
        return self._due[0][0] if self._due else NEVER

    def collect(self, now: int) -> None:
        """Take every look that is due. The playback must have been advanced to `now`."""
        while self.next_at <= now:
            _, row, waited = heapq.heappop(self._due)
            asked_at = int(self._timeline.asked_at[row])
            timing = Timing(self._rules.policy, self._forecaster.norms(now))
            later = timing.next_ranking(asked_at, now) if waited else timing.ready_at(asked_at)
            again = not waited or (self._look(row, now, later) and row % _FOLLOWED_ONE_IN == 0)
            if again and later < asked_at + timing.max_age:
                heapq.heappush(self._due, (later, row, True))

    def calibration(self, month: int) -> Calibration:
        """The calibration for a month, from what was known when it began."""
        rows = training_rows(self._timeline, month)
        return shipped().fitted_to([one for one in self.examples if one.thread in rows])

    def _look(self, row: int, now: int, later: int) -> bool:
        """Add an example, unless the thread no longer needs help."""
        key = self._timeline.question_ids.name(row)
        thread = self._threads.read([key])[key]
        if thread.question is None or self._threads.settled(thread, self._rules):
            return False
        if not wants_answer(thread.question, self._forecaster.norms(now)):
            return False
        forecast = self._forecaster.forecast(thread.question, thread, now)
        likeliest = sorted(forecast.experts, key=lambda one: -(one.probability or 0))
        if experts := likeliest[:_PEOPLE_KEPT]:
            helpers = {who: at for who, at in self._helpers.get(key, {}).items() if at > now}
            people = [one.id for one in experts]
            helped = np.array([float(person in helpers) for person in people])
            unaided = any(at <= later for at in helpers.values())
            inputs = forecast.features.people(experts)
            self.examples.append(Example(row, inputs, people, helped, unaided))
        return True


def first_replies(timeline: Timeline, rows: range) -> dict[str, dict[str, int]]:
    """For each of some threads, when each of those who helped with it first replied."""
    thread, at = timeline.answer_question, timeline.answered_at
    within = (thread >= rows.start) & (thread < rows.stop) & (timeline.answerer != UNKNOWN)
    helpers: dict[str, dict[str, int]] = {}
    for answer in np.flatnonzero(within & (at - timeline.asked_at[thread] < HORIZON)).tolist():
        key = timeline.question_ids.name(int(thread[answer]))
        person = timeline.people.name(int(timeline.answerer[answer]))
        helpers.setdefault(key, {})[person] = int(at[answer])
    return helpers


def collect_examples(
    timeline: Timeline, rows: range, router: LiveRouter, rules: Rules
) -> ExampleCollector:
    """Replay some threads from beginning to end, on a router that is not in use."""
    start, last = (int(timeline.asked_at[row]) for row in (rows[0], rows[-1]))
    playback = Playback(timeline, router, start, last + rules.max_age)
    activity = Activity.of(timeline.history, start)
    forecaster = Forecaster(playback, lambda _: activity)
    collector = ExampleCollector(
        timeline, rows, Threads(playback.read, playback), forecaster, rules
    )
    while (now := collector.next_at) != NEVER:
        playback.advance(now)
        collector.collect(now)
    return collector
