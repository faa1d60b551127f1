"""What every responder does: learn from an invitation log, then give each pair a probability."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from whoknows.data.invitations import Invitations
from whoknows.errors import WhoknowsError
from whoknows.responders.entities import Array
from whoknows.responders.log import Log, Pairs

#: A responder's name under "model", and the settings that differ from its defaults.
Spec = dict[str, Any]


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

    def __init__(self, name: str, settings: Settings, seed: int = 0) -> None:
        self.name = name
        self.settings = settings
        self.seed = seed
        self.arrays: dict[str, Array] = {}
        self.members: list[Responder] = []
        self._log: Log | None = None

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
        """Like `fit`, on a log that is already encoded."""
        self.restore(log, {}, [])
        try:
            self._fit(log)
        except BaseException:
            self._log = None
            raise
        return self

    def predict_pairs(self, pairs: Pairs) -> Array:
        """Like `predict`, on encoded pairs, and always between 0 and 1."""
        log = self.log
        if not len(pairs):
            return np.zeros(0)
        chances = np.asarray(self._predict(pairs), dtype=np.float64)
        if not np.isfinite(chances).all():
            raise diverged(self.name)
        chances = chances.clip(0.0, 1.0)
        if self.settings.answers_once and log.binary:
            chances[np.isin(pairs.keys, log.pairs.keys[log.positive])] = 0.0
        return chances

    def restore(self, log: Log, arrays: dict[str, Array], members: list["Responder"]) -> None:
        """Take on the state of a fitted model."""
        self._log, self.arrays, self.members = log, arrays, members

    def complete(self) -> None:
        """Do any fitting that was put off, so that the state is whole and can be saved."""
        for member in self.members:
            member.complete()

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
