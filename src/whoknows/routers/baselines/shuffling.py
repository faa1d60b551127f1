"""The floor for every comparison: people in a random order."""

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt

from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import NEVER, micros
from whoknows.routers.base import Ranked, empty_lists
from whoknows.routers.batch import Arrays, BatchRouter, Flags, RouterSettings


class RandomSettings(RouterSettings):
    """The seed of the shuffle."""

    seed: NonNegativeInt = 0


class RandomRouter(BatchRouter):
    """Shuffles everyone who has answered once, and starts each question at a random place.

    So each person is as likely as any other at every rank, and a list costs only its length.
    """

    name = "random"
    settings_type = RandomSettings

    def _learn(self, timeline: Timeline, eligible: Flags) -> Arrays:
        order = np.random.default_rng(self.settings.seed).permutation(np.flatnonzero(eligible))
        return {"order": order.astype(np.int32)}

    def _drawn(self, time: int, depth: int) -> NDArray[np.int32]:
        order = self.arrays["order"]
        first = np.random.default_rng([self.settings.seed, time + NEVER]).integers(len(order) or 1)
        return order.take(first + np.arange(min(depth, len(order))), mode="wrap")

    def _score(self, question: Question) -> tuple[np.ndarray, list[str]]:
        time = self.trained[1] if question.created_at is None else micros(question.created_at)
        scores = np.full(len(self.people), -np.inf)
        drawn = self._drawn(time, len(scores))
        scores[drawn] = 1 / np.arange(1, len(drawn) + 1)
        return scores, []

    def _rank(self, timeline: Timeline, rows: range, depth: int) -> Ranked:
        people, scores = empty_lists(len(rows), depth)
        count = min(depth, len(self.arrays["order"]))
        for place, row in enumerate(rows):
            people[place, :count] = self._drawn(int(timeline.asked_at[row]), count)
        scores[:, :count] = 1 / np.arange(1, count + 1)
        return people, scores

    def _reasons(self, person: int, question: Question) -> list[str]:
        return ["Drawn at random"]
