"""The shortest way to a router of one's own: give people scores, and inherit the rest."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np

from whoknows.data.history import History
from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.vocabulary import UNKNOWN
from whoknows.errors import WhoknowsError
from whoknows.routers.base import Expert, Router, Routing
from whoknows.routers.ranking import choose


class ScoringRouter(Router):
    """A router that only scores. A subclass writes `learn` and `score`.

    Filtering, ties and the backtest are done for it, and it is shown nothing but the past.
    """

    _unfitted: dict[str, Any] | None = None

    @abstractmethod
    def learn(self, history: History) -> None:
        """Learn from all that could be known at one time. The tables are lazy Polars frames."""

    @abstractmethod
    def score(self, question: Question) -> Mapping[str, float]:
        """People's ids with their scores, the higher the better. Nobody else is listed."""

    def fit(self, timeline: Timeline) -> Self:
        # Each fit starts from the router as it was made, so a later history cannot linger in it.
        unfitted = deepcopy(vars(self)) if self._unfitted is None else self._unfitted
        self.__dict__ = deepcopy(unfitted)
        timeline = timeline.before(timeline.now)
        self._unfitted, self._people = unfitted, timeline.people
        self.learn(timeline.history)
        return self

    def route(
        self,
        question: Question,
        k: int = 10,
        *,
        exclude: Collection[str] = (),
        only: Collection[str] | None = None,
        reasons: bool = True,
    ) -> Routing:
        if self._unfitted is None:
            raise WhoknowsError(f"Fit the {self.name} router first.")
        scored = self.score(question)
        if not isinstance(scored, Mapping):
            raise WhoknowsError(f"{self.name}.score must return a dict of people's ids and scores.")
        # A blank author and a bot have no code, and cannot be asked.
        people = np.array([self._people.code(str(person)) for person in scored], np.int32)
        scores = np.array(list(scored.values()), np.float64)[people != UNKNOWN]
        people = people[people != UNKNOWN]
        if np.isnan(scores).any():
            raise WhoknowsError(f"{self.name}.score gave somebody a score that is not a number.")
        best = choose(scores, people, k, self._people, question.author, exclude, only)
        lines = [f"Ranked by {self.name}"] if reasons else []
        return Routing(
            [
                Expert(self._people.name(person), score, reasons=list(lines))
                for person, score in zip(people[best].tolist(), scores[best].tolist(), strict=True)
            ]
        )
