import numpy as np
import pytest

from tests.dispatch.estimates.test_activity import norms_of, thread
from whoknows.data.posts import Question
from whoknows.data.times import DAY, HOUR, from_micros
from whoknows.dispatch.estimates.calibration import FEATURES
from whoknows.dispatch.estimates.features import Discussion, Features, wants_answer
from whoknows.routers.base import Expert

NOW = 9 * DAY


def test_rates_count_the_threads_that_had_stayed_open_as_long():
    """Of four threads three were still open after two hours, and `owl` answered two of those."""
    replies = [[("lark", 1), ("owl", 5)], [("owl", 5)], [("owl", 9)], []]
    posts = [post for n, each in enumerate(replies) for post in thread(str(n), "a", n * DAY, *each)]
    question = Question(title="Why?", created_at=from_micros(NOW - 2 * HOUR))
    experts = [Expert(name, 0, probability=0.1) for name in ("owl", "lark", "stranger")]
    rows = Features(norms_of(posts, NOW), question, Discussion(0, 0, 0), experts, NOW).people(
        experts
    )
    rates = dict(zip(FEATURES, np.exp(rows.T), strict=True))
    assert rates["late_join_rate"] == pytest.approx(np.array([2.5, 0.5, 0.5]) / (3 + 5))
    assert rates["join_rate"] == pytest.approx(np.array([3.5, 1.5, 0.5]) / (4 + 5))
    assert rates["answer_rate"][0] == pytest.approx((2 + 2.5) / (1 + 2.5))


def test_a_category_where_nobody_replies_is_for_notices_unless_a_thread_asks_something():
    posts = [post for n in range(20) for post in thread(f"help{n}", "a", n * HOUR, ("b", 1))]
    posts += [Question(id=str(n), category="Blog", created_at=from_micros(n)) for n in range(20)]
    norms = norms_of(posts, NOW)
    assert not wants_answer(Question(title="Our spring", category="Blog"), norms)
    assert wants_answer(Question(title="Where is the feed?", category="Blog"), norms)
    assert wants_answer(Question(title="Our spring"), norms)
