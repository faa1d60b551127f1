"""The topics that a community's tags form."""

from pathlib import Path

import polars as pl

from whoknows.data.timeline import Timeline
from whoknows.data.vocabulary import UNKNOWN
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.report.subjects import topic_table
from whoknows.store.layout import check_output
from whoknows.store.workspace import Workspace
from whoknows.topics.communities import Topics
from whoknows.topics.graph import MIN_SHARED, TagGraph
from whoknows.topics.key_terms import labelled


def find_topics(
    algorithm: str = "louvain",
    *,
    k: int = 3,
    min_shared: int = MIN_SHARED,
    graphml: Path | str | None = None,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """One row a topic, largest first: its name, questions, tags and `k` current experts.

    Tags are joined when they share `min_shared` questions. `algorithm` is louvain, leiden or
    greedy, and `graphml` a file for the tag graph.
    """
    if k < 1 or min_shared < 1:
        raise WhoknowsError("The number of experts and of shared questions must be at least 1.")
    if graphml is not None:
        check_output(graphml)
    history = Workspace(workspace).history()
    if (with_terms := labelled(history)) is not history:
        notice("The questions have few tags or none, so key terms of their titles stand in.")
    timeline = Timeline.of(with_terms)
    graph = TagGraph.of(timeline, min_shared)
    found = Topics.of(timeline, graph, algorithm.strip().lower())
    if not len(timeline.tags):
        notice("The questions have no tags, categories or key terms, so there are no topics.")
    elif not len(found):
        notice(f"No two tags share {min_shared} questions: try a lower --min-shared.")
    elif len(graph.weights):
        modularity = graph.modularity(found.of_tag[graph.tags])
        loose = int((found.of_tag == UNKNOWN).sum())
        notice(
            f"Modularity {modularity:.3f}; {loose:,} of {len(found.of_tag):,} tags have no topic."
        )
    if graphml is not None:
        from whoknows.topics.graphml import write_graphml

        write_graphml(Path(graphml), graph, found, timeline.tags)
    return topic_table(timeline, found, k)
