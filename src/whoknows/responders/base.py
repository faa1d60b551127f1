"""What every responder does: learn from an invitation log, then give each pair a probability."""

import time
from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from whoknows.data.invitations import Invitations, Role
from whoknows.errors import WhoknowsError
from whoknows.responders.cache import PredictionCache, Remembered
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import OTHER, ROLES, Log, Pairs
from whoknows.specs import Spec

#: How many known people, or questions, stand in for one about whom nothing is known.
_STAND_INS = 32


class Settings(BaseModel):
    """Settings that every responder has."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    #: Team 5's rule: a pair that was answered in the training rows gets probability 0.
    answers_once: bool = False


class Responder(ABC):
    """A model of who answers when invited.

    A subclass writes `_fit` and `_predict`. All that it learns goes into `arrays`, or into
    `members` if it is made of other responders, so that saving needs no code of its own.
    """

    settings_type: ClassVar[type[Settings]] = Settings

    def __init__(self, name: str = "", settings: Settings | None = None, seed: int = 0) -> None:
        self.name = name or type(self).__name__
        self.settings = settings or self.settings_type()
        self.seed = seed
        self.arrays: dict[str, Array] = {}
        self.members: list[Responder] = []
        self.cache: PredictionCache | None = None
        self.borrowed_seconds = 0.0
        self._log: Log | None = None
        self._remembered: Remembered | None = None
        self._deferred = False

    @property
    def spec(self) -> Spec:
        """The name and every setting, from which `create` makes an equal model."""
        return {"model": self.name, **self.settings.model_dump(mode="json")}

    @property
    def log(self) -> Log:
        """What the model was trained on."""
        if self._log is None:
            raise WhoknowsError(f"The {self.name} model has not been fitted yet.")
        return self._log

    def fit(self, invitations: Invitations) -> Self:
        """Learn from the labelled rows. Unlabelled pairs only show who else was invited."""
        if not len(invitations):
            raise WhoknowsError("There are no labelled invitations to learn from.")
        return self.fit_log(Log.encode(invitations))

    def predict(
        self,
        pairs: pl.DataFrame,
        questions: pl.DataFrame | None = None,
        people: pl.DataFrame | None = None,
    ) -> Array:
        """Return the chance of an answer, or the rating, for each `question` and `person`.

        An id that `fit` did not see is judged from its row in `questions` or `people`, and
        without one it is taken to be average.
        """
        low, high = self.log.scale
        return low + (high - low) * self.predict_pairs(self.log.ask(pairs, questions, people))

    def fit_log(self, log: Log) -> Self:
        """Like `fit`, on a log that is already encoded.

        If the cache knows this model's predictions for the log's unlabelled pairs, training is
        put off until something else is asked for.
        """
        self.restore(log, {}, [])
        key = [self.spec, self.seed, log.fingerprint()] if self.cache else None
        self._remembered = self.cache.get(key) if self.cache else None
        if self._remembered:
            self._deferred, self.borrowed_seconds = True, self._remembered.seconds
            return self
        started = time.process_time()
        try:
            self._fit(log)
        except BaseException:
            self._log = None
            raise
        if self.cache:
            predictions = self.predict_pairs(log.graph.pairs.select(log.open_edges))
            seconds = time.process_time() - started + self.all_borrowed_seconds
            self._remembered = Remembered(predictions, seconds)
            self.cache.put(key, self._remembered)
        return self

    def predict_pairs(self, pairs: Pairs) -> Array:
        """Like `predict`, on encoded pairs, and always between 0 and 1."""
        log = self.log
        chances, new = np.zeros(len(pairs)), np.ones(len(pairs), dtype=bool)
        if self._remembered:
            chances, new = log.recall(self._remembered.predictions, pairs)
        if new.any():
            self._catch_up()
            chances[new] = self._predict_or_average(pairs.select(new))
        if not np.isfinite(chances).all():
            raise diverged(self.name)
        if self.settings.answers_once:
            chances[log.answered(pairs)] = 0.0
        return chances.clip(0.0, 1.0)

    def _predict_or_average(self, pairs: Pairs) -> Array:
        """Predict, but never from the blanks of a stranger, which few models were trained on."""
        strange = {role: self._strangers(role, pairs) for role in ROLES}
        chances = np.full(len(pairs), self.log.rate)
        if (known := ~strange["question"] & ~strange["person"]).any():
            chances[known] = self._predict(pairs.select(known))
        for role in ROLES:
            if (rows := strange[role] & ~strange[OTHER[role]]).any():
                chances[rows] = self._average_over(role, pairs.select(rows))
        return chances

    def _strangers(self, role: Role, pairs: Pairs) -> Array:
        """Mark the pairs whose question, or person, has neither a label nor a side feature."""
        return self.log.unlabelled(role, pairs) & ~pairs.entities[role].described[pairs.of(role)]

    def _average_over(self, role: Role, pairs: Pairs) -> Array:
        """Return each pair's mean prediction with typical known entities in place of its `role`."""
        counterparts, place = np.unique(pairs.of(OTHER[role]), return_inverse=True)
        stand_ins = self.log.typical(role, _STAND_INS)
        numbers = {
            role: np.tile(stand_ins, len(counterparts)),
            OTHER[role]: np.repeat(counterparts, _STAND_INS),
        }
        copies = np.ones(len(numbers[role]), np.int32)
        every = Pairs(numbers["question"], numbers["person"], copies, pairs.entities)
        return self._predict(every).reshape(-1, _STAND_INS).mean(axis=1)[place]

    @property
    def all_borrowed_seconds(self) -> float:
        """The CPU seconds that the cache spared this model and its members."""
        return self.borrowed_seconds + sum(member.all_borrowed_seconds for member in self.members)

    def restore(self, log: Log, arrays: dict[str, Array], members: list["Responder"]) -> None:
        """Take on the state of a fitted model."""
        self._log, self.arrays, self.members = log, arrays, members
        self._remembered, self._deferred, self.borrowed_seconds = None, False, 0.0

    def complete(self) -> None:
        """Do all the training that was put off, so that the model can be saved."""
        self._catch_up()
        for member in self.members:
            member.complete()

    def _catch_up(self) -> None:
        if self._deferred:
            self._fit(self.log)
            self._deferred = False

    @abstractmethod
    def _fit(self, log: Log) -> None: ...

    @abstractmethod
    def _predict(self, pairs: Pairs) -> Array: ...


def diverged(name: str) -> WhoknowsError:
    """Return the error for a model whose numbers have stopped being finite."""
    return WhoknowsError(
        f"Training {name} diverged: lower its learning_rate, raise its regularisation, "
        "or scale down very large inputs."
    )
