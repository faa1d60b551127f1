from collections import Counter
from itertools import combinations
from xml.etree import ElementTree

import igraph
import networkx
import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.errors import WhoknowsError
from whoknows.topics.communities import ALGORITHMS, Topics, find_communities
from whoknows.topics.graph import TagGraph
from whoknows.topics.graphml import write_graphml


def tagged(*lists):
    questions = (Question(id=n, created_at="2024-01-01", tags=tags) for n, tags in enumerate(lists))
    return Timeline.of(History.from_records(questions))


def test_edges_count_shared_questions_from_the_threshold_up(history, timeline):
    lists = history.questions.select("tags").collect()["tags"].to_list()
    shared = Counter(frozenset(pair) for tags in lists for pair in combinations(tags, 2))
    graph = TagGraph.of(timeline)
    edges = (frozenset(map(timeline.tags.name, pair)) for pair in graph.tags[graph.ends])
    assert dict(zip(edges, graph.weights, strict=True)) == {
        pair: count for pair, count in shared.items() if count >= 5
    }


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_modularity_agrees_with_igraph(timeline, algorithm):
    graph = TagGraph.of(timeline, 1)
    peer = igraph.Graph(graph.ends.tolist())
    found = find_communities(graph, algorithm)
    for partition in (found, np.random.default_rng(0).permutation(found)):
        expected = peer.modularity(partition.tolist(), weights=graph.weights.tolist())
        assert graph.modularity(partition) == pytest.approx(expected, abs=1e-12)
    best = peer.community_fastgreedy(weights=graph.weights.tolist()).as_clustering().modularity
    assert graph.modularity(found) > best - 0.01


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_seed_repeats_on_a_graph_with_no_clear_answer(algorithm):
    random = np.random.default_rng(0)
    graph = TagGraph.of(tagged(*(map(str, random.choice(100, 2)) for _ in range(400))), 1)
    first = find_communities(graph, algorithm, 3)
    find_communities(graph, algorithm, 4)
    assert np.array_equal(find_communities(graph, algorithm, 3), first)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_topics_are_ordered_and_named_by_use(algorithm):
    timeline = tagged(*["x,y"] * 5, *["a,b"] * 6, *["b,c"] * 7, *["a,c"] * 5, *["a,rare"] * 4)
    topics = Topics.of(timeline, TagGraph.of(timeline), algorithm)
    assert [topics.name(t, timeline.tags) for t in range(len(topics))] == ["a, b, c", "x, y"]
    assert topics.of_tag[timeline.tags.code("rare")] == -1


def test_a_forums_categories_are_topics_even_where_a_few_questions_have_tags():
    timeline = tagged(*["help"] * 9, *["news"] * 3, *["bugs,crash"] * 5)
    topics = Topics.of(timeline, TagGraph.of(timeline))
    assert [topics.name(t, timeline.tags) for t in range(3)] == ["bugs, crash", "help", "news"]


def test_an_unknown_algorithm_lists_the_choices(timeline):
    with pytest.raises(WhoknowsError, match="louvain, leiden, greedy"):
        find_communities(TagGraph.of(timeline), "spectral")


def test_graphml_keeps_markup_as_text_and_opens_in_igraph(tmp_path):
    timeline = tagged(*[['<b>&"c"', "bell\x07"]] * 6)
    graph, path = TagGraph.of(timeline), tmp_path / "tags.graphml"
    write_graphml(path, graph, Topics.of(timeline, graph), timeline.tags)
    assert {'<b>&"c"', "bell\ufffd"} <= set(ElementTree.parse(path).getroot().itertext())
    read = igraph.Graph.Read_GraphML(str(path))
    assert (read.es["weight"], read.vs["topic"], read.vs["questions"]) == ([6], [1, 1], [6, 6])


@pytest.mark.parametrize("seed", range(5))
def test_greedy_merging_finds_the_partition_that_networkx_does(seed):
    random = np.random.default_rng(seed)
    ends = np.unique(np.sort(random.choice(60, (200, 2))), axis=0)
    ends = ends[ends[:, 0] != ends[:, 1]]
    graph = TagGraph(np.arange(60), ends, 1 + random.random(len(ends)))
    peer = networkx.from_scipy_sparse_array(graph.adjacency())
    expected = networkx.community.greedy_modularity_communities(peer, weight="weight")
    found = find_communities(graph, "greedy")
    assert {frozenset(np.flatnonzero(found == label)) for label in found} == set(expected)
