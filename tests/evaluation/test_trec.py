import numpy as np

from whoknows.data.history import History
from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.evaluation.trec import strictly_falling, write_run
from whoknows.routers.base import Run


def test_ties_are_parted_without_moving_any_score_far():
    scores = np.float32([[7, 7, 7, 1.5, 0, 0, 0, -2, -2], [9, 8, 7, 6, 5, 4, 0, -1, -3]])
    parted = strictly_falling(scores)
    assert (np.diff(parted.astype(np.float64)) < 0).all()
    assert np.allclose(parted, scores)
    assert np.array_equal(parted[1], scores[1])


def test_a_line_has_six_fields_even_when_an_id_holds_a_space(tmp_path):
    questions = [Question(id=f"q {n}", author=f"Ann {n}", created_at="2024-01-01") for n in (1, 2)]
    run = Run(range(1, 2), np.int32([[0, -1]]), np.float32([[0.5, 0]]))
    write_run(tmp_path / "run", Timeline.of(History.from_records(questions)), run, "m")
    assert (tmp_path / "run").read_text() == "q%202 Q0 Ann%201 1 0.5 m\n"
