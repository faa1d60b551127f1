"""The loop's parts put together: follow the journal, plan, deliver, learn."""

import hashlib
import json
from collections.abc import Callable

from whoknows.data.times import HOUR
from whoknows.dispatch.context import Desk
from whoknows.dispatch.delivery.courier import Courier
from whoknows.dispatch.loop.follower import Follower
from whoknows.dispatch.loop.planner import Planner
from whoknows.dispatch.outcomes.willingness import (
    Willingness,
    keep_verdict,
    last_verdict,
    learn_from,
)
from whoknows.dispatch.setup import Setup
from whoknows.progress import notice

_BATCH = 500
_LEARN_EVERY = HOUR
_POLICY = "dispatch.policy"


class Dispatcher:
    """A workspace must have only one of these at work. With no `setup`, it does nothing."""

    def __init__(self, desk: Desk, clock: Callable[[], int]) -> None:
        self.desk, self._clock = desk, clock
        self.setup: Setup | None = None
        self.courier = Courier(desk, lambda: self.setup, clock)
        self.willingness = last_verdict(desk.database)
        self._follower = Follower(desk.workspace, desk.ledger, desk.threads, desk.site_clock)
        self._learn_at = 0

    def adopt(self, setup: Setup) -> None:
        """Work under new settings, and look again at every question that they may concern."""
        database, cases = self.desk.database, self.desk.ledger.cases
        policy = setup.settings.model_dump(mode="json", include={"policy", "delivery"})
        fingerprint = hashlib.sha256(json.dumps(policy).encode()).hexdigest()
        if database.get(_POLICY) != fingerprint:
            with database.transaction():
                for case in cases.since(self._clock() - setup.rules.max_age):
                    cases.nudge(case.question)
                database.set(_POLICY, fingerprint)
        self.setup = setup

    def plan(self) -> None:
        """Take in what has happened, and enter the invitations that are due."""
        while (setup := self.setup) is not None:
            now, policy = self._clock(), setup.settings.policy
            self._follower.follow(now, int(policy.max_age_hours * HOUR))
            if cases := self.desk.ledger.cases.due(now, _BATCH):
                factors = self.willingness.factors if policy.learn_willingness else {}
                Planner(self.desk, setup, cases, now).plan(factors)
            if len(cases) < _BATCH:
                return

    def learn(self) -> None:
        """Put the responder to its test, if an hour has passed since the last."""
        now, setup = self._clock(), self.setup
        if setup is None or now < self._learn_at:
            return
        self._learn_at, before = now + _LEARN_EVERY, self.willingness
        learnt = Willingness()
        if setup.settings.policy.learn_willingness:
            learnt = learn_from(self.desk.ledger, now, was_on=before.on)
        if learnt != before:
            self.willingness = learnt
            keep_verdict(self.desk.database, learnt)
        if learnt.on != before.on:
            notice(f"Ranking by willingness is now {'on' if learnt.on else 'off'}.")
