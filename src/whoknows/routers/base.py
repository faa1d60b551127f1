"""What every router does, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline

RUN_DEPTH = 100


@dataclass(slots=True)
class Expert:
    """One recommended person. Only `live` fills in the fields after `reasons`."""

    id: str
    score: float
    name: str | None = None
    reasons: list[str] = field(default_factory=list)
    probability: float | None = None  #: that they answer, uninvited
    answers: int | None = None  #: how many they have written
    last_active: datetime | None = None
    link: str | None = None  #: the address of the thread that the first reason cites
    cited: list[str] = field(default_factory=list)  #: the ids of the threads that the reasons cite


@dataclass(slots=True)
class Routing:
    """The people for one question, best first, and anything that the user should know."""

    people: list[Expert]
    any_answer: float | None = None  #: the chance that at least one of `people` answers
    notices: list[str] = field(default_factory=list)
    handoffs: list[Expert] = field(default_factory=list)  #: whom a regular would call in


@dataclass(frozen=True)
class Run:
    """A backtest's rankings: one row for each question in `questions`, best person first.

    People are the timeline's codes, padded with `UNKNOWN` where a list is short.
    """

    questions: range
    people: NDArray[np.int32]
    scores: NDArray[np.float32]
    probabilities: NDArray[np.float32] | None = None


class Router(ABC):
    """Ranks everyone for a question that it has never seen."""

    name: ClassVar[str]  #: by default the name of the class

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    @abstractmethod
    def fit(self, timeline: Timeline) -> Self:
        """Learn from all that is visible at `timeline.now`."""

    @abstractmethod
    def route(
        self,
        question: Question,
        k: int = 10,
        *,
        exclude: Collection[str] = (),
        only: Collection[str] | None = None,
        reasons: bool = True,
    ) -> Routing:
        """The best `k` people: never the asker or one in `exclude`, and within `only` if given."""

    @abstractmethod
    def backtest(
        self,
        timeline: Timeline,
        start: int,
        until: int,
        *,
        depth: int = RUN_DEPTH,
        frozen: bool = False,
        candidates: NDArray[np.bool_] | None = None,
    ) -> Run:
        """Rank for each question asked in [start, until), knowing only what came before it.

        A `frozen` router learns nothing after `start`. `candidates` has one flag for each of the
        timeline's people. The router itself is left as it was.
        """

    @abstractmethod
    def save(self, folder: Path | str) -> None:
        """Write the fitted router as arrays and a manifest."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path | str) -> Self:
        """Read a router that `save` wrote."""
