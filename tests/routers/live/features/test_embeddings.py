import zlib
from dataclasses import replace

import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.errors import WhoknowsError
from whoknows.routers.live.features import embeddings, encoder
from whoknows.routers.live.features.shortlist import NAMES
from whoknows.routers.live.router import LiveRouter


@pytest.fixture
def embedded(monkeypatch):
    """Swaps the model for a sum of random word vectors, and lists the sentences it was given."""
    seen = []

    def encode(model, sentences):
        seen.extend(filter(None, sentences))
        vectors = np.zeros((len(sentences), 32), np.int8)
        for vector, sentence in zip(vectors, sentences, strict=True):
            for word in sentence.split():
                vector += np.random.default_rng(zlib.crc32(word.encode())).integers(-9, 10, 32)
        return vectors

    monkeypatch.setattr(embeddings, "encode", encode)
    return seen


def test_embeddings_served_one_at_a_time_equal_a_bulk_replay(
    embedded, posts, assert_alike, features, tmp_path
):
    bulk = LiveRouter(embeddings="words").fit(Timeline.of(History.from_records(posts)))
    served = LiveRouter(embeddings="words")
    for post in posts:
        served.observe(post)
    served.save(tmp_path)
    assert_alike(LiveRouter.load(tmp_path), bulk)
    column = NAMES.index("embedding.mean")
    assert np.std([row[column] for row in features(bulk, posts[0]).values()]) > 0.01


def test_the_features_equal_their_definition(embedded, posts):
    known = posts[:300]
    timeline = Timeline.of(History.from_records(known))
    router, question = LiveRouter(embeddings="words").fit(timeline), Question(title="postgres sql?")
    listed = router.shortlist(question, router.query(question)[0])
    vector = embeddings.encode("words", [question.title])[0].astype(float)
    similarity = router.embeddings.vectors[timeline.answer_question] @ vector
    z = ((similarity - similarity.mean()) / (similarity.std() + 1000)).clip(max=6)
    for person, features in zip(listed.people, listed.features, strict=True):
        own = z[timeline.answerer == person][::-1][:64]
        weights = 24 / (24 + np.arange(len(own)))
        mean, soft = weights @ own, weights @ np.exp(own - 0.5) + 2
        expected = np.exp(mean / (weights.sum() + 2)), soft / (weights.sum() + 2)
        assert features[NAMES.index("embedding.mean") :] == pytest.approx(expected, rel=1e-4)


def test_a_new_fit_embeds_only_new_text(embedded, posts):
    router = LiveRouter(embeddings="words").fit(Timeline.of(History.from_records(posts)))
    embedded.clear()
    router.fit(
        Timeline.of(History.from_records([*posts, replace(posts[0], title="Reworded", body=None)]))
    )
    assert embedded == ["Reworded"]


def test_the_shipped_model_knows_synonyms():
    pytest.importorskip("fastembed")
    texts = ["How do I fix my car?", "Repairing an automobile", "Baking sourdough bread", ""]
    try:
        vectors = encoder.encode(encoder.SHIPPED_MODEL, texts) / encoder.SCALE
    except WhoknowsError as error:
        pytest.skip(str(error))
    same, synonym, unrelated, empty = vectors @ vectors[0]
    assert same == pytest.approx(1, abs=0.02)
    assert synonym > unrelated + 0.3
    assert empty == 0
    assert LiveRouter(embeddings=encoder.SHIPPED_MODEL).route(Question(title=texts[0])).people == []


def test_a_folder_without_a_model_says_what_it_lacks(tmp_path):
    pytest.importorskip("fastembed")
    with pytest.raises(WhoknowsError, match=r"model\.onnx"):
        encoder.encode(str(tmp_path), ["text"])
