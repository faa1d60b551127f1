import igraph
import numpy as np
import pytest

from whoknows.topics.graph import TagGraph
from whoknows.topics.robustness import perturbed_distances, rewired, variation_of_information


@pytest.fixture(scope="module")
def graph(timeline):
    return TagGraph.of(timeline)


def edges(graph):
    return {frozenset(pair) for pair in graph.ends.tolist()}


@pytest.mark.parametrize("share", [0, 0.2, 0.6, 1])
@pytest.mark.parametrize("seed", range(3))
def test_rewiring_moves_its_share_and_keeps_degrees_and_weights(graph, share, seed):
    moved = rewired(graph, share, seed)
    assert np.array_equal(np.bincount(moved.ends.ravel()), np.bincount(graph.ends.ravel()))
    assert np.array_equal(moved.weights, graph.weights)
    assert len(edges(moved)) == len(graph.ends)
    assert {len(pair) for pair in edges(moved)} == {2}
    assert 0.8 * share <= len(edges(moved) - edges(graph)) / len(graph.ends) <= share + 0.01
    assert edges(rewired(graph, share, seed)) == edges(moved)


def test_a_graph_that_cannot_be_rewired_is_left_alone():
    triangle = TagGraph(np.arange(3), np.array([[0, 1], [1, 2], [0, 2]]), np.ones(3))
    assert edges(rewired(triangle)) == edges(triangle)


@pytest.mark.parametrize("seed", range(5))
def test_variation_of_information_agrees_with_igraph(seed):
    first, second = np.random.default_rng(seed).integers([[4], [9]], size=(2, 60))
    expected = igraph.compare_communities(first.tolist(), second.tolist(), "vi")
    assert variation_of_information(first, second) == pytest.approx(expected, abs=1e-12)
    assert variation_of_information(first, 3 - first) == pytest.approx(0, abs=1e-12)


def test_planted_topics_move_less_than_a_null_graphs(graph):
    real, null = (perturbed_distances(g, 0.1, range(5)) for g in (graph, rewired(graph)))
    assert np.mean(real) < np.mean(null)
