import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Question
from whoknows.data.timeline import Timeline
from whoknows.routers.live.training.labels import answer_merits, labels_of


def test_an_accepted_answer_has_the_most_merit_and_a_better_score_more():
    day = "2024-01-01"
    records = [Question(id="m", created_at=day, accepted_id="1"), Question(id="u", created_at=day)]
    for name, thread, score in [("1", "m", 0), ("2", "m", 5), ("3", "u", 5), ("4", "u", 0)]:
        records.append(Answer(id=name, question_id=thread, created_at=day, score=score))
    accepted, passed_over, best, rest = answer_merits(Timeline.of(History.from_records(records)))
    assert accepted == 1 > best > passed_over > 0
    assert best > rest > 0


def test_only_a_mention_before_the_answer_is_a_call():
    records = [
        Question(id="q", author="al", created_at="2024-01-01"),
        Answer(id="1", question_id="q", author="early", created_at="2024-01-02"),
        Comment(
            id="c",
            question_id="q",
            author="al",
            created_at="2024-01-03",
            mentions=["early", "came", "absent"],
        ),
        Answer(id="2", question_id="q", author="came", created_at="2024-01-04"),
    ]
    timeline = Timeline.of(History.from_records(records))
    labels = labels_of(timeline)
    names = list(map(timeline.people.name, labels.person))
    assert dict(zip(names, labels.outcomes.tolist(), strict=True)) == {
        "early": [True, False],
        "came": [True, True],
        "absent": [False, False],
    }
    merits = dict(zip(names, labels.merits.tolist(), strict=True))
    assert merits["came"][1] == 1 > merits["absent"][1] > merits["early"][1] > 0
    assert merits["early"][0] == merits["came"][0] == pytest.approx(0.6 / 2**0.5)
