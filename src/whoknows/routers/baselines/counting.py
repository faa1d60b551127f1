"""Baselines that count a person's posts and ignore the question.

Both are as in "Topic Community based Temporal Expertise for Question Routing", section 5.1.
"""

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.data.vocabulary import UNKNOWN
from whoknows.routers.batch import Arrays, BatchRouter, Flags, answer_counts, well_received


class InDegreeRouter(BatchRouter):
    """Ranks by the number of answers with a positive score."""

    name = "indegree"

    def _learn(self, timeline: Timeline, eligible: Flags) -> Arrays:
        counts = answer_counts(timeline, well_received(timeline))
        return {"overall": np.where(eligible, counts, -np.inf)}


class ZScoreRouter(BatchRouter):
    """Ranks by (answers - questions) / sqrt(answers + questions)."""

    name = "zscore"

    def _learn(self, timeline: Timeline, eligible: Flags) -> Arrays:
        answers = answer_counts(timeline)
        questions = np.bincount(timeline.asker[timeline.asker != UNKNOWN], minlength=len(answers))
        scores = (answers - questions) / np.sqrt(np.maximum(answers + questions, 1))
        return {"overall": np.where(eligible, scores, -np.inf)}
