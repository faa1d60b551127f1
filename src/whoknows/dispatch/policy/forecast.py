"""The router's people for an open thread at the moment of deciding, with calibrated chances."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from whoknows.data.posts import Question
from whoknows.data.times import DAY, from_micros, micros
from whoknows.dispatch.estimates.activity import Activity, Norms
from whoknows.dispatch.estimates.calibration import Calibration, shipped
from whoknows.dispatch.estimates.features import Discussion, Features
from whoknows.dispatch.estimates.logistic import sigmoid
from whoknows.dispatch.policy.recommender import Recommender
from whoknows.dispatch.policy.rules import Candidate
from whoknows.dispatch.policy.threads import ThreadState
from whoknows.routers.base import Expert, Routing

#: How many people are asked of the router at first, and how many of its hand-offs are added.
DEPTH, _HANDOFFS = 20, 5


class Forecaster:
    """Holds what has been learnt of a community. `activity` gives its posts before a time."""

    def __init__(self, recommender: Recommender, activity: Callable[[int], Activity]) -> None:
        self.recommender, self.activity = recommender, activity
        self.calibration: Calibration = shipped()
        self._norms: tuple[Activity, Norms] | None = None

    def norms(self, now: int) -> Norms:
        """What was usual at the start of the day."""
        activity, known = self.activity(now), self._norms
        if known is None or known[0] is not activity or known[1].day != now // DAY * DAY:
            self._norms = known = activity, Norms(activity, now)
        return known[1]

    def forecast(self, question: Question, thread: ThreadState, now: int) -> "Forecast":
        """Rank people for a thread as things stand."""
        return Forecast(self, question, thread, now)

    def explain(self, forecast: "Forecast", people: Collection[str]) -> dict[str, Expert]:
        """The router's reasons for those of these people whom it knows."""
        if not people:
            return {}
        routing = self.recommender.recommend(forecast.question, len(people), only=people)
        return {one.id: one for one in (*routing.handoffs, *routing.people)}


class Forecast:
    """One thread at one moment. People who have seen it, or were mentioned in it, are left out."""

    def __init__(
        self, forecaster: Forecaster, question: Question, thread: ThreadState, now: int
    ) -> None:
        self._recommender, self._calibration = forecaster.recommender, forecaster.calibration
        # Who is about now matters more than who was about when the question was asked.
        self.question = replace(question, created_at=from_micros(now))
        self._told = thread.present | thread.mentioned
        self._routing = self._recommender.recommend(self.question, DEPTH, reasons=False)
        discussion = Discussion(len(thread.repliers), thread.follow_ups, len(thread.mentioned))
        norms = forecaster.norms(now)
        self.features = Features(norms, question, discussion, self._routing.people, now)
        self.experts = self._untold(self._routing)

    @property
    def unaided(self) -> float:
        """The chance that someone replies before the next look, with nobody asked."""
        return float(sigmoid(self.features.thread @ self._calibration.unaided))

    def candidates(self, depth: int, only: Collection[str] | None) -> tuple[list[Candidate], bool]:
        """The router's first people, likeliest first, and whether it may have more."""
        if only is None and depth == DEPTH:
            return self._first, len(self._routing.people) == DEPTH
        if only is not None and not only:
            return [], False
        routing = self._recommender.recommend(self.question, depth, only=only, reasons=False)
        return self._judged(self._untold(routing)), len(routing.people) == depth

    @cached_property
    def _first(self) -> list[Candidate]:
        return self._judged(self.experts)

    def _untold(self, routing: Routing) -> list[Expert]:
        both = {one.id: one for one in (*routing.handoffs[:_HANDOFFS], *routing.people)}
        return [one for one in both.values() if one.id not in self._told]

    def _judged(self, experts: Sequence[Expert]) -> list[Candidate]:
        if not experts:
            return []
        chances = sigmoid(self.features.people(experts) @ self._calibration.helps).tolist()
        candidates = [
            Candidate(one.id, chance, one.answers or 0, _time(one.last_active))
            for one, chance in zip(experts, chances, strict=True)
        ]
        return sorted(candidates, key=lambda one: (-(one.probability or 0), one.id))


def _time(moment: datetime | None) -> int | None:
    return None if moment is None else micros(moment)
