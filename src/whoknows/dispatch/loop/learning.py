"""Keeping the service's chances and its responder up to date with the community."""

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.estimates.calibration import keep_calibration, last_calibration, shipped
from whoknows.dispatch.outcomes import willingness
from whoknows.dispatch.outcomes.mentions import mention_rows
from whoknows.dispatch.policy.rules import Rules
from whoknows.dispatch.replay.training import collect_examples, month_of, training_rows
from whoknows.dispatch.settings.schema import Policy
from whoknows.evaluation.live_weights import configured
from whoknows.progress import notice
from whoknows.routers.live.router import LiveRouter
from whoknows.store.models import MANIFEST

#: The settings that decide when a thread is looked at, and so what its chances mean.
_TIMING = {"categories", "wait_minutes", "batch_minutes", "max_age_hours", "record_answers"}


class Learner:
    """Each result depends only on the date and on earlier posts, so a simulation gets the same."""

    def __init__(self, context: DispatchContext) -> None:
        self._context, self._workspace = context, context.workspace
        self._checked: tuple[object, ...] = ()
        self._judged: tuple[object, ...] = ()
        self.willingness = willingness.last_verdict(context.database)

    def resume(self, rules: Rules) -> None:
        """Go on with what was learnt before, as far as a policy allows."""
        calibrated = rules.policy.calibrate
        calibration = last_calibration(self._context.database) if calibrated else shipped()
        self._context.forecaster.calibration = calibration

    def learn(self, rules: Rules, now: int) -> None:
        """Fit again whatever is out of date."""
        month, policy = month_of(now), rules.policy
        days_with_posts = int(self._context.activity(now).post_times.searchsorted(month))
        past = (self._workspace.version().generation, days_with_posts)
        tuned = self._workspace.model_folder(LiveRouter.name) / MANIFEST
        weights = tuned.stat().st_mtime_ns if tuned.exists() else None
        recipe: list[object] = [month, weights, policy.model_dump(mode="json", include=_TIMING)]
        if policy.calibrate and self._checked != (past, recipe):
            self._calibrate(rules, month, recipe)
            self._checked = (past, recipe)
        today = now // DAY * DAY
        if self._judged != (state := (past, today, policy.learn_willingness, policy.responder)):
            self._judge_responder(policy, month, today)
            self._judged = state

    def _calibrate(self, rules: Rules, month: int, recipe: list[object]) -> None:
        database, timeline = self._context.database, Timeline.of(self._workspace.history())
        rows = training_rows(timeline, month)
        if last_calibration(database, stamp := [*recipe, rows.stop]) is shipped() and rows:
            collector = collect_examples(timeline, rows, configured(self._workspace), rules)
            keep_calibration(database, collector.calibration(month), stamp)
        self.resume(rules)

    def _judge_responder(self, policy: Policy, month: int, today: int) -> None:
        before, learnt = self.willingness, willingness.Willingness()
        if policy.learn_willingness:
            history, ledger = self._workspace.history(), self._context.ledger
            mentions = willingness.ripe(mention_rows(history), month)
            sent = willingness.ripe(willingness.ledger_rows(ledger, today), today)
            learnt = willingness.judge(mentions, sent, history, policy.responder, before)
        if learnt != before:
            self.willingness = learnt
            willingness.keep_verdict(self._context.database, learnt)
        if learnt.on != before.on:
            notice(f"Ranking by willingness is now {'on' if learnt.on else 'off'}.")
