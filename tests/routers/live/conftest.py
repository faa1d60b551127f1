from dataclasses import replace

import numpy as np
import pytest

from whoknows.data import synthetic
from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.data.timeline import Timeline
from whoknows.routers.live.features.shortlist import shortlist
from whoknows.routers.live.router import LiveRouter


@pytest.fixture(scope="session")
def posts():
    """A small synthetic community as records, oldest first."""
    history = synthetic.generate(250, days=60, people=40, seed=3)
    questions = [Question(**row) for row in history.questions.collect().to_dicts()]
    answers = [Answer(**row) for row in history.answers.collect().to_dicts()]
    return sorted(questions + answers, key=lambda post: post.created_at)


@pytest.fixture(scope="session")
def fitted():
    return lambda records: LiveRouter().fit(Timeline.of(History.from_records(records)))


@pytest.fixture(scope="session")
def features():
    """The network's inputs for each shortlisted person, by id."""

    def of(router, question):
        listed = shortlist(router.memory.engine, router.meanings, router.query(question))
        return dict(zip(map(router.memory.people.name, listed.people), listed.inputs, strict=True))

    return of


@pytest.fixture(scope="session")
def assert_alike(posts, features):
    """Two routers describe everyone alike, for a few questions asked after all the posts."""

    def check(one, other):
        probes = [post for post in posts if isinstance(post, Question)][::40]
        for probe in probes:
            ours, theirs = (features(r, replace(probe, created_at=None)) for r in (one, other))
            assert ours.keys() == theirs.keys()
            assert len(ours) > 3
            for person in ours:
                np.testing.assert_allclose(ours[person], theirs[person], atol=2e-3)

    return check
