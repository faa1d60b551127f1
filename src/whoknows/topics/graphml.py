"""The tag graph as GraphML, for Gephi, Cytoscape, igraph and the like."""

import re
from pathlib import Path

import networkx
import numpy as np

from whoknows.data.vocabulary import UNKNOWN, Vocabulary
from whoknows.topics.communities import Topics
from whoknows.topics.graph import TagGraph

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_graphml(path: Path, graph: TagGraph, topics: Topics, tags: Vocabulary) -> None:
    """Write each tag that has a topic, with its label, question count and topic, and each edge."""
    names = [_NOT_IN_XML.sub("\ufffd", topics.name(topic, tags)) for topic in range(len(topics))]
    network = networkx.Graph()
    for tag in np.flatnonzero(topics.of_tag != UNKNOWN).tolist():
        topic = int(topics.of_tag[tag])
        network.add_node(
            tag,
            label=_NOT_IN_XML.sub("\ufffd", tags.name(tag)),
            questions=int(topics.uses[tag]),
            topic=topic + 1,
            topic_name=names[topic],
        )
    edges = zip(*graph.tags[graph.ends].T.tolist(), graph.weights.tolist(), strict=True)
    network.add_weighted_edges_from(edges)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        networkx.write_graphml_xml(network, file)
