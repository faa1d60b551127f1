import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.routers.tcte.activity import activity, discounts


@pytest.mark.parametrize(
    ("window", "steps"), [("day", [0, 2, 5, 65]), ("week", [0, 1, 1, 10]), ("month", [0, 0, 1, 3])]
)
def test_discounts_count_calendar_windows_back(window, steps):
    times = np.array([micros(d) for d in ("2024-03-05", "2024-03-03", "2024-02-29", "2023-12-31")])
    assert discounts(times, micros("2024-03-05T12:00"), window).tolist() == [
        1 / (1 + j) for j in steps
    ]


def test_the_papers_figure_3():
    """Two of three tags are in one topic, and an answer that scores 0 counts for nothing."""
    at = "2024-01-10"
    history = History.from_records(
        [
            Question(id="1", created_at=at, tags=["a"]),
            Question(id="2", created_at=at, tags=["b", "c", "d"]),
            Question(id="3", created_at=at, tags=["d", "e"]),
            Answer(id="1", question_id="1", author="u", created_at=at, score=0),
            Answer(id="2", question_id="2", author="u", created_at=at, score=4),
            Answer(id="3", question_id="3", author="v", created_at="2024-02-10", score=1),
        ]
    )
    timeline = Timeline.of(history).before(micros("2024-03-01"))
    topics = np.array([0, 1, 1, 2, -1], np.int32)
    plain = np.array([[0, 2 / 3, 1 / 3], [0, 0, 1 / 2]])
    assert np.allclose(activity(timeline, topics).toarray(), plain)
    assert np.allclose(activity(timeline, topics, "month").toarray(), plain / [[3], [2]])
    assert activity(timeline, topics, whole=True).toarray().tolist() == [[0, 1, 1], [0, 0, 1]]
