import math
import re
from collections import Counter

import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, micros
from whoknows.routers.registry import create_router


def slow_votes(timeline, row, neighbours, power, half_life_days):
    """The docstring's equations, on nothing but the questions before this one."""
    now, table = timeline.asked_at[row], timeline.question_columns(range(row + 1), "*")
    *texts, query = (
        Counter(re.findall(r"\w\w+", " ".join(filter(None, parts)).lower()))
        for q in table.to_dicts()
        for parts in [(q["title"], q["body"], q["category"], *q["tags"])]
    )
    holders = Counter(word for text in texts for word in text)
    mean_length = sum(text.total() for text in texts) / len(texts)
    helpers = {}
    for thread, person, at in zip(
        timeline.answer_question, timeline.answerer, timeline.answered_at, strict=True
    ):
        if at < now and person >= 0:
            helpers.setdefault(int(thread), []).append(person)
    similarity = {
        thread: sum(
            math.log(1 + (len(texts) - holders[word] + 0.5) / (holders[word] + 0.5))
            * texts[thread][word]
            / (texts[thread][word] + 1.5 * (0.25 + 0.75 * texts[thread].total() / mean_length))
            for word in sorted(query)
        )
        for thread in helpers
    }
    nearest = sorted(helpers, key=lambda thread: (-similarity[thread], -thread))[:neighbours]
    votes = Counter()
    for thread in nearest:
        age = (timeline.asked_at[row - 1] - timeline.asked_at[thread]) / DAY
        weight = (similarity[thread] / similarity[nearest[0]]) ** power
        for person in helpers[thread]:
            votes[person] += weight * 0.5 ** (age / (half_life_days or math.inf))
    votes.pop(timeline.asker[row], None)
    return votes


@pytest.mark.parametrize("half_life_days", [None, 30])
def test_a_backtest_follows_the_equations_with_the_word_statistics_of_the_time(
    timeline, half_life_days
):
    settings = {"neighbours": 12, "power": 2, "half_life_days": half_life_days}
    run = create_router("bm25", **settings).backtest(timeline, micros("2023-05-01"), timeline.now)
    for place in (0, 40, 200):
        found = {p: s for p, s in zip(run.people[place], run.scores[place], strict=True) if p >= 0}
        assert found == pytest.approx(slow_votes(timeline, run.questions[place], **settings), 1e-4)


@pytest.fixture(scope="module")
def router():
    threads = [{"body": "ECONNRESET on upload"}, {"paths": ["net/socket.c"]}, {"title": "Hello"}]
    posts = []
    for day, text in enumerate(threads, 1):
        at = f"2024-01-0{day}"
        posts += [
            Question(id=day, author="asker", created_at=at, **text),
            Answer(id=f"a{day}", question_id=day, author=f"helper{day}", created_at=at),
        ]
    return create_router("bm25").fit(Timeline.of(History.from_records(posts)))


def test_bodies_and_paths_are_words_too(router):
    assert router.route(Question(title="What is econnreset?")).people[0].id == "helper1"
    assert router.route(Question(paths=["net/socket.h"])).people[0].id == "helper2"


def test_a_question_with_no_known_word_says_so(router):
    routing = router.route(Question(title="Axolotls"))
    assert "No earlier question shares a word" in routing.notices[0]
    assert np.isfinite([expert.score for expert in routing.people]).sum() == 3
