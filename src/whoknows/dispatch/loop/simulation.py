"""The service's own planner over history, with a ledger that is kept only in memory."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import NEVER
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext, PersonRecord
from whoknows.dispatch.estimates.activity import Activity
from whoknows.dispatch.loop.planner import plan
from whoknows.dispatch.outcomes import willingness
from whoknows.dispatch.outcomes.mentions import mention_rows
from whoknows.dispatch.policy.forecast import Forecast, Forecaster
from whoknows.dispatch.policy.threads import Threads, ThreadState
from whoknows.dispatch.policy.timing import Timing
from whoknows.dispatch.replay.playback import Playback
from whoknows.dispatch.replay.training import ExampleCollector, month_of, training_rows
from whoknows.dispatch.settings.schema import Policy, Settings
from whoknows.platforms.link import SiteLink
from whoknows.progress import progress
from whoknows.routers.base import Expert
from whoknows.store.database import Database
from whoknows.store.service.ledger import Ledger
from whoknows.store.workspace import Workspace


def unrestrained(policy: Policy) -> Policy:
    """A ranking alone: the top few for each of the same questions, at once and with no caps."""
    return Policy(
        categories=policy.categories,
        audiences=policy.audiences,
        per_question=policy.per_question,
        most_per_question=policy.per_question,
        wait_minutes=0,
        batch_minutes=0,
        per_day=1_000_000,
        per_week=1_000_000,
        quiet_days=36_600,
        min_probability=0,
        newcomer_share=0,
        regulars=0,
        usual_hours=False,
    )


class _SharedForecaster(Forecaster):
    """Ranks a thread once at each moment, for all the planners, and writes no reasons."""

    def __init__(self, playback: Playback, activity: Activity) -> None:
        super().__init__(playback, lambda _: activity)
        self._now, self._made = 0, dict[str | None, Forecast]()

    def forecast(self, question: Question, thread: ThreadState, now: int) -> Forecast:
        if now != self._now:
            self._now, self._made = now, {}
        if question.id not in self._made:
            self._made[question.id] = super().forecast(question, thread, now)
        return self._made[question.id]

    def explain(self, forecast: Forecast, people: Collection[str]) -> dict[str, Expert]:
        return {}


class _SimulatedContext(DispatchContext):
    """The workspace's people and their wishes, with threads from a playback and a blank ledger."""

    def __init__(self, workspace: Workspace, playback: Playback, forecaster: Forecaster) -> None:
        super().__init__(workspace, playback)
        self.database = Database(Path(":memory:"))
        self.ledger = Ledger(self.database)
        self.threads, self.forecaster = Threads(playback.read, playback), forecaster
        self._records: dict[str, PersonRecord] = {}

    def records(self, ids: Collection[str]) -> dict[str, PersonRecord]:
        if missing := [person for person in ids if person not in self._records]:
            self._records |= super().records(missing)
        return {person: self._records[person] for person in ids}

    def report_failure(self, question: str, error: Exception) -> None:
        raise error


class Simulation:
    """Several policies side by side on the questions of [start, until), as dry runs.

    The chances and the responder are fitted under the first policy, each month, to what came
    before it. `open_playback` is given the first and last times that the replay needs.
    """

    def __init__(
        self,
        workspace: Workspace,
        timeline: Timeline,
        window: tuple[int, int],
        policies: Sequence[Policy],
        open_playback: Callable[[int, int], Playback],
    ) -> None:
        self._timeline, self.rows = timeline, timeline.window(*window)
        self.configs = [
            Configuration(Settings(policy=policy), SiteLink(), workspace, pin=False)
            for policy in policies
        ]
        self._rules = rules = self.configs[0].rules
        first, last = (int(timeline.asked_at[row]) for row in (self.rows[0], self.rows[-1]))
        self._span = first, last + max(config.rules.max_age for config in self.configs)
        earliest, latest = (training_rows(timeline, month_of(time)) for time in self._span)
        taught = range(earliest.start, latest.stop) if rules.policy.calibrate else range(0)
        start = int(timeline.asked_at[taught[0]]) if taught else first
        self._playback = open_playback(start, self._span[1])
        self.forecaster = _SharedForecaster(self._playback, Activity.of(timeline.history, start))
        self.contexts = [
            _SimulatedContext(workspace, self._playback, self.forecaster) for _ in policies
        ]
        threads = self.contexts[0].threads
        self._collector = ExampleCollector(timeline, taught, threads, self.forecaster, rules)
        self._mentions = mention_rows(timeline.history)
        self._start, self._month, self._willingness = start, -1, willingness.Willingness()
        #: The learnt threshold of each month.
        self.thresholds: list[float] = []

    def play(self) -> list[Ledger]:
        """Run every planner to the end, and return the ledger of each."""
        for context, config in zip(self.contexts, self.configs, strict=True):
            self._open_cases(context, config)
        due, reached = [_next_due(context.ledger) for context in self.contexts], self._start
        with progress("Simulating", self._span[1] - self._start) as advance:
            while min(due) != NEVER:
                now = min(*due, self._collector.next_at)
                self._playback.advance(now)
                if now == min(due) and month_of(now) != self._month:
                    self._learn(month_of(now))
                self._collector.collect(now)
                for place in (place for place, at in enumerate(due) if at <= now):
                    context = self.contexts[place]
                    plan(context, self.configs[place], now, self._willingness.factors)
                    due[place] = _next_due(context.ledger)
                advance(now - reached)
                reached = now
        return [context.ledger for context in self.contexts]

    def _open_cases(self, context: DispatchContext, config: Configuration) -> None:
        timeline, cases = self._timeline, context.ledger.cases
        timing = Timing(config.rules.policy, self.forecaster.norms(self._start))
        with context.database.transaction():
            for row in self.rows:
                key, asked_at = timeline.question_ids.name(row), int(timeline.asked_at[row])
                cases.watch(key, asked_at, ())
                cases.update(key, due_at=timing.batch_end(asked_at))

    def _learn(self, month: int) -> None:
        self._month, policy = month, self._rules.policy
        if policy.calibrate:
            self.forecaster.calibration = self._collector.calibration(month)
        self.thresholds.append(self.forecaster.calibration.threshold)
        if policy.learn_willingness:
            rows = willingness.ripe(self._mentions, month)
            self._willingness = willingness.learn(rows, self._timeline.history, policy.responder)


def _next_due(ledger: Ledger) -> int:
    times = (ledger.cases.next_due_at(), ledger.next_digest_at())
    return min((time for time in times if time is not None), default=NEVER)
