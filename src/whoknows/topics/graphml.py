"""The tag graph as GraphML, for Gephi, Cytoscape, igraph and the like."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np

from whoknows.data.vocabulary import UNKNOWN, Vocabulary
from whoknows.topics.communities import Topics
from whoknows.topics.graph import TagGraph

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ATTRIBUTES = {
    "label": ("node", "string"),
    "questions": ("node", "long"),
    "topic": ("node", "long"),
    "topic_name": ("node", "string"),
    "weight": ("edge", "double"),
}


def write_graphml(path: Path, graph: TagGraph, topics: Topics, tags: Vocabulary) -> None:
    """Write each tag that has a topic, with its label, question count and topic, and each edge."""
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for name, (owner, kind) in _ATTRIBUTES.items():
        SubElement(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})
    network = SubElement(root, "graph", edgedefault="undirected")
    for tag in np.flatnonzero(topics.of_tag != UNKNOWN).tolist():
        topic, node = int(topics.of_tag[tag]), SubElement(network, "node", id=str(tag))
        _describe(node, label=tags.name(tag), questions=topics.uses[tag])
        _describe(node, topic=topic + 1, topic_name=topics.name(topic, tags))
    for (one, other), weight in zip(graph.tags[graph.ends], graph.weights, strict=True):
        _describe(SubElement(network, "edge", source=str(one), target=str(other)), weight=weight)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _describe(element: Element, **values: object) -> None:
    for name, value in values.items():
        SubElement(element, "data", key=name).text = _NOT_IN_XML.sub("\ufffd", str(value))
