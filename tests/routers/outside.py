"""Routers as a researcher would write them, outside the package."""

import random
from collections import Counter

from whoknows.routers.base import Router, Run
from whoknows.routers.baselines.counting import InDegreeRouter
from whoknows.routers.scoring import ScoringRouter


class AnswerCounter(ScoringRouter):
    """Counts answers. It adds to what it holds, and never empties it."""

    def __init__(self, sign=1):
        self.sign, self.counts = sign, Counter()

    def learn(self, history):
        self.counts.update(history.answers.collect()["author"])

    def score(self, question):
        return {person: self.sign * count for person, count in self.counts.items()}


class Unseeded(AnswerCounter):
    def score(self, question):
        return {person: random.random() for person in self.counts}


class Peeker(InDegreeRouter):
    """Fits to the whole history, the window included."""

    def backtest(self, timeline, start, until, *, depth=100, frozen=False, candidates=None):
        ranked = Router._rank_period(
            self, timeline, timeline.now, rows := timeline.window(start, until), depth, candidates
        )
        return Run(rows, *ranked)
