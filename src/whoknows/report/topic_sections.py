"""The report's sections on topics and thin expertise. They name nothing that is restricted."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import PUBLIC
from whoknows.data.timeline import Timeline
from whoknows.report import subjects
from whoknows.report.topic_map import MOST_TOPICS, topic_map, topic_sizes
from whoknows.topics.communities import Topics
from whoknows.topics.graph import TagGraph
from whoknows.topics.key_terms import labelled

_MOST_LISTED_TOPICS, _MOST_RISKS = 40, 12


class TopicSections:
    """The topics of a timeline's public questions. Its `timeline` has the same rows and people."""

    def __init__(self, timeline: Timeline) -> None:
        labels = pl.when(pl.col("visibility") == PUBLIC).then(pl.col("tags", "category"))
        questions = History.of(timeline.history.questions.with_columns(labels)).questions
        public = replace(timeline.history, questions=questions)
        history = labelled(public)
        self.from_key_terms = history is not public
        self.timeline = Timeline.of(history)
        self.graph = TagGraph.of(self.timeline)
        self.topics = Topics.of(self.timeline, self.graph)
        self.table = subjects.topic_table(self.timeline, self.topics)

    def listing(self) -> dict[str, Any] | None:
        """The map and the table of topics, if there are any."""
        if not len(self.topics):
            return None
        linked, table = bool(len(self.graph.weights)), self.table
        return {
            "linked": linked,
            "count": len(table),
            "drawn": min(len(table), MOST_TOPICS),
            "chart": topic_map.for_page(self.graph, self.topics, self.timeline.tags)
            if linked
            else topic_sizes.for_page(table["name"].to_list(), table["questions"].to_list()),
            "rows": table.head(_MOST_LISTED_TOPICS).to_dicts(),
            "quiet_days": subjects.QUIET_DAYS,
        }

    def risks(self) -> dict[str, Any]:
        """The topics and tags that rest on one person, or on people who have gone quiet."""
        topic_of = self.topics.of_tag
        # A tag that is a whole topic by itself is listed once, as the topic.
        alone = (topic_of >= 0) & (np.bincount(topic_of + 1)[topic_of + 1] == 1)
        single_tags = np.where(alone, -1, np.arange(len(alone))).astype(np.int32)
        judged = pl.concat(
            subjects.risks(self.timeline, subject_of).with_columns(is_topic=pl.lit(is_topic))
            for subject_of, is_topic in ((topic_of, True), (single_tags, False))
        )
        quiet, lone = (pl.col(c) >= subjects.RISKY_SHARE for c in ("quiet_share", "top_share"))
        return {
            "judged": len(judged),
            "too_small": len(self.table) + int((~alone).sum()) - len(judged),
            "alone": self._risky(judged.filter(lone, ~quiet)),
            "quiet": self._risky(judged.filter(quiet)),
            "enough": subjects.ENOUGH_ANSWERS,
            "quiet_days": subjects.QUIET_DAYS,
        }

    def _risky(self, risky: pl.DataFrame) -> dict[str, Any]:
        timeline, rows = self.timeline, risky.head(_MOST_RISKS).to_dicts()
        names = subjects.display_names(timeline, (row["top"] for row in rows))
        for row in rows:
            code, top = row["subject"], row["top"]
            row["name"] = self.table["name"][code] if row["is_topic"] else timeline.tags.name(code)
            row["person"] = {"id": timeline.people.name(top), "name": names[top]}
        return {"rows": rows, "more": len(risky) - len(rows)}
