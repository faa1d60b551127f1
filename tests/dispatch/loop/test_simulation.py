import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, HOUR, from_micros
from whoknows.dispatch.loop.simulation import Replay, unrestrained
from whoknows.dispatch.policy.rules import Rules
from whoknows.dispatch.settings.schema import Policy
from whoknows.routers.base import Run

# Three questions an hour apart. The router always says a, b, c; these answer after these hours.
ANSWERED = {"1": ("a", 0.25), "2": ("b", 5), "3": ("c", 20)}


def play(policy):
    posts = [Question(id="0", created_at=from_micros(DAY))]
    for number, person in enumerate("abc" * 2):
        at = from_micros(DAY + number)
        posts.append(Answer(id=f"old{number}", question_id="0", author=person, created_at=at))
    for key, (person, hours) in ANSWERED.items():
        asked = 2 * DAY + int(key) * HOUR
        answered = from_micros(asked + int(hours * HOUR))
        posts.append(Question(id=key, created_at=from_micros(asked), accepted_id=key))
        posts.append(Answer(id=key, question_id=key, author=person, created_at=answered))
    people = np.tile(np.arange(3, dtype=np.int32), (3, 1))
    chances = np.tile(np.float32([0.3, 0.2, 0.1]), (3, 1))
    run, timeline = (
        Run(range(1, 4), people, chances, chances),
        Timeline.of(History.from_records(posts)),
    )
    return Replay(timeline, run, Rules(policy, lambda names: {name: name for name in names})).play()


ONE = {"per_question": 1, "most_per_question": 1, "wait_minutes": 0, "newcomer_share": 0}


@pytest.mark.parametrize(
    ("policy", "invitations", "hits", "busiest"),
    [
        (unrestrained(Policy(per_question=1, per_day=1)), 3, 1, 3),
        (Policy(**ONE, per_day=1), 3, 3, 1),
        (Policy(**ONE | {"wait_minutes": 30}), 2, 0, 2),
        (Policy(**ONE | {"most_per_question": 3}, patience_hours=4), 6, 3, 3),
        (Policy(**ONE, never=["a"], min_probability=0.15, per_day=2), 2, 1, 2),
    ],
    ids=["no caps", "a cap", "a wait", "escalation", "silence"],
)
def test_worked_examples(policy, invitations, hits, busiest):
    figures = play(policy)
    assert (figures["invitations"], figures["hits"]) == (invitations, hits)
    assert (figures["accepted_hits"], figures["busiest_day"]) == (hits, busiest)
