"""What the ensembles share: members described by name or by settings, and fitted in parallel."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from whoknows.data.invitations import Role
from whoknows.parallel import parallel_map
from whoknows.progress import notice
from whoknows.responders.base import Responder, Settings
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import Log, Pairs
from whoknows.responders.registry import as_spec, create
from whoknows.specs import Spec

Member = Annotated[str | Spec, BeforeValidator(lambda m: m if isinstance(m, str) else as_spec(m))]
Members = Annotated[tuple[Member, ...], Field(min_length=1)]
#: A model to fit, and the rows that it may see, or None for all of them.
Job = tuple[Responder, Array | None]

_WORTH_A_NOTICE = 1_000_000  # rows, over all the members


class Ensemble(Responder):
    """A responder made of others."""

    def __init__(self, name: str = "", settings: Settings | None = None, seed: int = 0) -> None:
        super().__init__(name, settings, seed)
        # A mistake in the last member should not wait for the others to train.
        described = self.settings.model_dump()
        for member in described.get("members") or [described["member"]]:
            create(member)

    def _member(self, spec: str | Spec, variant: int = 0) -> Responder:
        """Make a member. Its seed does not depend on its place, so other blends can reuse it."""
        return create(spec, self.seed + 1000 * variant, self.cache)

    def _strangers(self, role: Role, pairs: Pairs) -> Array:
        strange = super()._strangers(role, pairs)
        if strange.any():
            self._catch_up()  # an ensemble that came from the cache has no members yet
            for member in self.members:
                strange &= member._strangers(role, pairs)
        return strange

    def _fit_all(self, jobs: list[Job]) -> list[Responder]:
        fit = partial(_fit_one, self.log)
        if len(jobs) * len(self.log) > _WORTH_A_NOTICE:
            notice(f"{self.name} has {len(jobs)} models to train.")
        # A map inside a map is serial, so a few nested ensembles are better taken one by one.
        if len(jobs) < 4 and any(isinstance(model, Ensemble) for model, _ in jobs):
            return [fit(job) for job in jobs]
        return parallel_map(fit, jobs)


def predictions_of(members: list[Responder], pairs: Pairs) -> Array:
    """Return a column of predictions for each member."""
    return np.column_stack([member.predict_pairs(pairs) for member in members])


def _fit_one(log: Log, job: Job) -> Responder:
    model, rows = job
    return model.fit_log(log if rows is None else log.select(rows))
