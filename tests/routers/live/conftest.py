import random
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from whoknows.data import synthetic
from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Question
from whoknows.data.timeline import Timeline
from whoknows.routers.live.router import LiveRouter

FILES = ["src/db/index.py", "src/db/log.py", "src/web/form.js", "docs/start.md", "Makefile"]


@pytest.fixture(scope="session")
def posts():
    """A small synthetic community as records, oldest first, with every kind of message."""
    history, dice = synthetic.generate(250, days=60, people=40, seed=3), random.Random(0)
    questions = [Question(**row) for row in history.questions.collect().to_dicts()]
    answers = [Answer(**row) for row in history.answers.collect().to_dicts()]
    people, askers = [answer.author for answer in answers], {q.id: q.author for q in questions}
    for place, question in enumerate(questions):
        questions[place] = replace(
            question,
            body=dice.choice([None, dice.choice(answers).body]),
            paths=dice.sample(FILES, dice.choice([0, 0, 1, 2])),
            mentions=dice.sample(people, dice.choice([0, 0, 0, 1])),
            url=f"https://forum.example/t/{question.id}",
        )
    more = []
    for answer in dice.sample(answers, 150):
        later = {
            "id": f"{answer.id}b",
            "question_id": answer.question_id,
            "author": dice.choice([answer.author, askers[answer.question_id], dice.choice(people)]),
            "created_at": answer.created_at + timedelta(seconds=dice.uniform(60, 9000)),
            "body": dice.choice(answers).body,
            "mentions": dice.sample([*people, "lurker"], dice.choice([0, 1, 2])),
        }
        more.append(dice.choice([Answer, Answer, Comment])(**later))
    return sorted(questions + answers + more, key=lambda post: post.created_at)


@pytest.fixture(scope="session")
def fitted():
    return lambda records: LiveRouter().fit(Timeline.of(History.from_records(records)))


@pytest.fixture(scope="session")
def features():
    """The ranker's inputs for each shortlisted person, by id."""

    def of(router, question):
        listed = router.shortlist(question, router.query(question)[0])
        return dict(zip(map(router.index.people.name, listed.people), listed.inputs(), strict=True))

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
                np.testing.assert_allclose(ours[person], theirs[person], atol=2e-4)

    return check
