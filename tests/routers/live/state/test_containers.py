"""Each kernel of a query against a slow, obvious version."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from whoknows.data.posts import Question
from whoknows.data.times import DAY, HOUR
from whoknows.routers.live.features.columns import by_name
from whoknows.routers.live.features.shortlist import NOBODY, shortlist
from whoknows.routers.live.retrieval.candidates import gather
from whoknows.routers.live.retrieval.matches import BY_TAGS, find_matches
from whoknows.routers.live.retrieval.query_vectors import CONTRAST, OWN, make_probes
from whoknows.routers.live.state import profiles
from whoknows.routers.live.state.tables import BUCKETS, SITE, tag_buckets


@pytest.fixture(scope="module")
def router(posts, fitted):
    return fitted(posts)


@pytest.fixture(scope="module", params=[3, 90, 200])
def query(request, router, posts):
    question = [post for post in posts if isinstance(post, Question)][request.param]
    return router.query(replace(question, id=None, created_at=None))


@pytest.fixture(scope="module")
def state(router):
    return router.memory.engine.state


@pytest.fixture(scope="module")
def credited(router, state):
    """Each answer that counts, with its question and that question's tags and words."""
    rows = []
    for row, answer in enumerate(state.answers[: len(router.memory.answer_ids)]):
        question = state.questions[answer["question"]]
        terms = state.question_terms[question["terms"] :][: question["tags"] + question["words"]]
        if answer["answerer"] != SITE:
            rows.append((row, answer, question, terms.tolist()))
    return rows


def stale(size, dtype):
    return np.random.default_rng(0).integers(0, 300, size).astype(dtype)


def test_a_match_is_as_near_as_the_weight_of_the_terms_that_it_shares(state, query, credited):
    matches, expected = find_matches(state, query, stale(len(state.answers), np.uint16)), {}
    for row, answer, question, terms in credited:
        tags, words = (
            sum(weight for term, weight in kept.tolist() if term in terms) / kept["weight"].sum()
            for kept in (matches.tags, matches.words)
        )
        tags *= math.sqrt(len(matches.tags) / max(len(matches.tags), question["tags"]))
        words *= math.sqrt(
            (len(matches.words) + 4) / (max(len(matches.words), question["words"]) + 4)
        )
        if tags or words:
            expected[row] = (tags / 2 + words) * (3 + 180 / (180 + (query.at - answer["at"]) / DAY))
    found = matches.answers[["answer", "nearness"]].tolist()
    assert len(found) == len(expected) > 10
    assert dict(found) == pytest.approx(expected, rel=1e-4)
    assert matches.nearest["nearness"].min() >= matches.edges[0] >= matches.edges[1]


def test_evidence_sums_each_persons_matches_and_leaves_out_the_asker(state, query):
    matches = find_matches(state, query, stale(len(state.answers), np.uint16))
    evidence = gather(state, query, matches, 999, NOBODY, stale(len(state.answerers), np.uint32))
    everyone = range(1, state.tally[0]["answerers"])
    assert sorted(evidence.answerers) == sorted({*everyone} - {state.answerer_of[query.asker]})
    by_tags = np.bincount(matches.answers["answerer"], (1.5 * matches.answers["tags"]) ** 3, 99)
    assert evidence.found["near"][:, BY_TAGS] == pytest.approx(
        by_tags[evidence.answerers], rel=1e-4
    )
    assert (np.diff(evidence.found["promise"]) <= 0).all()


def counts_of(answerer, state, credited):
    own = [each for each in credited if each[1]["answerer"] == answerer]
    counts = np.zeros(4 * BUCKETS)
    for _, answer, question, terms in own:
        weight = int(32 / (1 + (own[-1][1]["at"] - answer["at"]) / (720 * DAY)))
        np.add.at(counts, state.terms["bucket"][terms], weight)
        counts[2 * BUCKETS + question["at"] // HOUR % 168] += weight
        counts[3 * BUCKETS + answer["at"] // (30 * DAY) % BUCKETS] += 1
    return counts


def test_a_cache_too_small_for_everyone_still_gives_true_profiles(state, credited, monkeypatch):
    monkeypatch.setattr(profiles, "_MOST_CACHED", 8)
    kept, random = profiles.Profiles(), np.random.default_rng(1)
    for _ in range(30):
        answerers = 1 + random.permutation(state.tally[0]["answerers"] - 1)[:7].astype(np.int32)
        cache, places = kept.of(state, answerers)
        assert len(cache) == 8
        for answerer, profile in zip(answerers, cache[places], strict=True):
            counts = counts_of(answerer, state, credited)
            assert profile["counts"].tolist() == counts.tolist()
            assert profile["sizes"].tolist() == counts.reshape(4, -1).sum(axis=1).tolist()


def test_tastes_equal_their_definition(router, state, query, credited):
    listed = shortlist(router.memory.engine, None, query)
    counts = np.array([counts_of(a, state, credited) for a in state.answerer_of[listed.people]])
    features = by_name(listed.features)
    tags = counts[:, :BUCKETS] / 32
    usual = tags.sum(axis=0) / tags.sum()
    likings = np.sqrt((tags + 1) / (tags.sum(axis=1)[:, None] * usual + 1)) - 1
    own = make_probes(state, query, listed.matches[:0])[OWN, :BUCKETS]
    taste = 3 * likings @ (own - own.sum() * usual) / math.sqrt(own.sum() + 1)
    assert np.log(features["taste"][:, 0]) == pytest.approx(np.arcsinh(taste), abs=2e-3)

    directions = likings / np.sqrt((likings**2).sum(axis=1) + 1)[:, None]
    answers = features["answers"][:, -1]
    trust, favour = answers / (answers + 10), np.sqrt(features["near_lift"][:, BY_TAGS])
    signal = trust * (favour - np.average(favour, weights=trust))
    alike = directions @ directions.T
    reach = math.sqrt(signal @ alike @ signal + 0.3)
    np.fill_diagonal(alike, 0)
    peers = np.log(features["peers"][:, 2 * BY_TAGS])
    assert peers == pytest.approx(np.arcsinh(4 * alike @ signal / reach), abs=5e-3)


def test_the_contrast_of_tags_is_ridge_regression(fitted):
    names, threads = ["a", "b", "c"], Counter({"a": 40, "ab": 60, "b": 20, "c": 90, "": 30})
    router = fitted(
        Question(id=n, tags=list(tags), created_at="2024-01-01")
        for n, tags in enumerate(threads.elements())
    )
    has = np.array([[name in tags for name in names] for tags in [*threads.elements(), ""]], float)
    centred = has - has.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + 30 * np.eye(3), [1, 0, 0] - has.mean(axis=0))
    state, query = router.memory.engine.state, router.query(Question(tags=["a"]))
    nearest = find_matches(state, query, stale(1, np.uint16)).nearest
    contrast = make_probes(state, query, nearest)[CONTRAST, tag_buckets(names)]
    assert contrast == pytest.approx(weights * has.sum(axis=0), abs=0.01)
    assert contrast[0] > 0 > contrast[1]
