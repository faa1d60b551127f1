"""The loop's parts put together: follow the journal, plan, deliver, learn."""

import hashlib
import json
import threading
from collections.abc import Callable

from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.delivery.courier import Courier
from whoknows.dispatch.loop import overriding
from whoknows.dispatch.loop.follower import Follower
from whoknows.dispatch.loop.learning import Learner
from whoknows.dispatch.loop.planner import plan
from whoknows.dispatch.outcomes.willingness import Willingness
from whoknows.errors import WhoknowsError
from whoknows.progress import log, notice
from whoknows.store.service.ledger import Invitation

_POLICY = "dispatch.policy"


class Dispatcher:
    """A workspace must have only one of these at work. With no `config`, it does nothing."""

    def __init__(self, context: DispatchContext, clock: Callable[[], int]) -> None:
        self.context, self._clock = context, clock
        self.config: Configuration | None = None
        self.courier = Courier(context, lambda: self.config, clock)
        self._follower, self._learner = Follower(context), Learner(context)
        # Whoever adds invitations holds this, so that two cannot both take a person's last one.
        self._inviting = threading.Lock()
        self._problem: str | None = None

    @property
    def willingness(self) -> Willingness:
        """The responder's latest verdict."""
        return self._learner.willingness

    def adopt(self, config: Configuration) -> None:
        """Work under new settings, and look again at every question that they may concern."""
        database, cases = self.context.database, self.context.ledger.cases
        policy = config.settings.model_dump(mode="json", include={"policy", "delivery"})
        fingerprint = hashlib.sha256(json.dumps(policy).encode()).hexdigest()
        if database.get(_POLICY) != fingerprint:
            with database.transaction():
                for case in cases.since(self._clock() - config.rules.max_age):
                    cases.nudge(case.question, rank=True)
                database.set(_POLICY, fingerprint)
        self._learner.resume(config.rules)
        self.config = config

    def follow(self) -> None:
        """Take in what has happened."""
        if (config := self.config) is None:
            return
        config.refresh()
        if config.problem != self._problem:
            if config.problem is None:
                notice("Every name in the settings is known again, so invitations go on.")
            else:
                log.error("Invitations are paused. %s", config.problem)
            self._problem = config.problem
        self._follower.follow(self._clock(), config.rules.max_age)

    def plan(self) -> None:
        """Take in what has happened, and enter the invitations and digests that are due."""
        self.follow()
        if (config := self.config) is not None and config.problem is None:
            heeded = config.settings.policy.learn_willingness
            with self._inviting:
                plan(
                    self.context, config, self._clock(), self.willingness.factors if heeded else {}
                )

    def learn(self) -> None:
        """Fit the chances and the responder, if they are out of date and a question awaits them."""
        if (config := self.config) and self.context.ledger.cases.next_due_at() is not None:
            self._learner.learn(config.rules, self._clock())

    def invite(self, question: str, person: str) -> Invitation:
        """Invite someone of the operator's own choice."""
        if (config := self.config) is None or config.problem is not None:
            raise WhoknowsError("Invitations are paused until the settings are put right.")
        with self._inviting:
            return overriding.invite(self.context, config, question, person, self._clock())
