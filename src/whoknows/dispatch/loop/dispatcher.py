"""The loop's parts put together: follow the journal, plan, deliver, learn."""

import hashlib
import json
from collections.abc import Callable

from whoknows.data.times import HOUR
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.delivery.courier import Courier
from whoknows.dispatch.loop.follower import Follower
from whoknows.dispatch.loop.planner import Planner
from whoknows.dispatch.outcomes.willingness import (
    Willingness,
    keep_verdict,
    last_verdict,
    learn_from,
)
from whoknows.progress import notice

_BATCH = 500
_LEARN_EVERY = HOUR
_POLICY = "dispatch.policy"


class Dispatcher:
    """A workspace must have only one of these at work. With no `config`, it does nothing."""

    def __init__(self, context: DispatchContext, clock: Callable[[], int]) -> None:
        self.context, self._clock = context, clock
        self.config: Configuration | None = None
        self.courier = Courier(context, lambda: self.config, clock)
        self.willingness = last_verdict(context.database)
        self._follower = Follower(
            context.workspace, context.ledger, context.threads, context.site_clock
        )
        self._learn_at = 0

    def adopt(self, config: Configuration) -> None:
        """Work under new settings, and look again at every question that they may concern."""
        database, cases = self.context.database, self.context.ledger.cases
        policy = config.settings.model_dump(mode="json", include={"policy", "delivery"})
        fingerprint = hashlib.sha256(json.dumps(policy).encode()).hexdigest()
        if database.get(_POLICY) != fingerprint:
            with database.transaction():
                for case in cases.since(self._clock() - config.rules.max_age):
                    cases.nudge(case.question)
                database.set(_POLICY, fingerprint)
        self.config = config

    def plan(self) -> None:
        """Take in what has happened, and enter the invitations that are due."""
        while (config := self.config) is not None:
            now, policy = self._clock(), config.settings.policy
            self._follower.follow(now, int(policy.max_age_hours * HOUR))
            if cases := self.context.ledger.cases.due(now, _BATCH):
                factors = self.willingness.factors if policy.learn_willingness else {}
                Planner(self.context, config, cases, now).plan(factors)
            if len(cases) < _BATCH:
                return

    def learn(self) -> None:
        """Put the responder to its test, if an hour has passed since the last."""
        now, config = self._clock(), self.config
        if config is None or now < self._learn_at:
            return
        self._learn_at, before = now + _LEARN_EVERY, self.willingness
        learnt = Willingness()
        if config.settings.policy.learn_willingness:
            learnt = learn_from(self.context.ledger, now, was_on=before.on)
        if learnt != before:
            self.willingness = learnt
            keep_verdict(self.context.database, learnt)
        if learnt.on != before.on:
            notice(f"Ranking by willingness is now {'on' if learnt.on else 'off'}.")
