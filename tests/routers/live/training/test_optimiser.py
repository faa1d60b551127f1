import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.data.timeline import Timeline
from whoknows.routers.live.features.columns import FLOORS, NAMES
from whoknows.routers.live.ranker.network import ANSWERS, SCORE, Network, probability
from whoknows.routers.live.training.examples import Examples, answer_merits, examples
from whoknows.routers.live.training.optimiser import (
    Schedule,
    gradients,
    learn,
    taught_by,
    untrained,
)


@pytest.fixture(scope="module")
def planted():
    """The first input decides who answers."""
    random = np.random.default_rng(0)
    inputs = random.normal(size=(2000, 8, 3)).astype(np.float32)
    answered = random.random((2000, 8)) < probability(2 * inputs[..., 0] - 2)
    return Examples(inputs, np.ones((2000, 8), np.float32), answered, answered.astype(np.float32))


def test_gradients_agree_with_finite_differences(planted):
    batch = Examples(*(array[:5].astype(float) for array in vars(planted).values()))
    batch.stands_for[:, -2:] = [3.0, 0.0]
    batch.merit[:, -1] = 0
    network, schedule = untrained([planted], (4, 3)), Schedule()
    network.weights = [weight.astype(float) for weight in network.weights]
    network.biases = [bias.astype(float) + 0.1 for bias in network.biases]
    _, slopes = gradients(network, batch, schedule)
    for values, slope in zip([*network.weights, *network.biases], slopes, strict=True):
        for place in np.ndindex(values.shape):
            losses = []
            for step in (1e-6, -2e-6):
                values[place] += step
                losses.append(gradients(network, batch, schedule)[0])
            values[place] += 1e-6
            assert slope[place] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-5)


def test_it_learns_the_planted_order_and_chances(planted):
    start = untrained([planted], (8,))
    network = learn(start, [planted], Schedule(steps=800, rate=0.03))
    probe = np.zeros((5, 3), np.float32)
    probe[:, 0] = np.linspace(-1, 2, 5)
    outputs = network(probe)
    assert (np.diff(outputs[:, SCORE]) > 0).all()
    assert probability(outputs[:, ANSWERS]) == pytest.approx(
        probability(2 * probe[:, 0] - 2), abs=0.07
    )
    assert not np.array_equal(start.weights[0], network.weights[0])


def test_a_student_ranks_as_its_teachers_do_together(planted):
    teachers = [untrained([planted], (8,), seed) for seed in range(3)]
    taught = taught_by(teachers, planted)
    student = learn(untrained([planted], (16,)), [taught], Schedule(steps=600, rate=0.03))
    probe = planted.inputs[:, 0]
    together = sum(teacher(probe)[:, SCORE] for teacher in teachers)
    assert np.corrcoef(student(probe)[:, SCORE], together)[0, 1] > 0.95


def test_weights_survive_saving(tmp_path):
    shipped = Network.load()
    shipped.save(tmp_path)
    inputs = shipped.inputs[1:2]
    assert np.array_equal(Network.load(tmp_path)(inputs), shipped(inputs))


def test_an_accepted_answer_has_the_most_merit_and_a_better_score_more():
    day = "2024-01-01"
    records = [Question(id="m", created_at=day, accepted_id="1"), Question(id="u", created_at=day)]
    for name, thread, score in [("1", "m", 0), ("2", "m", 5), ("3", "u", 5), ("4", "u", 0)]:
        records.append(Answer(id=name, question_id=thread, created_at=day, score=score))
    accepted, passed_over, best, rest = answer_merits(Timeline.of(History.from_records(records)))
    assert accepted == 1 > best > passed_over > 0
    assert best > rest > 0


def test_masking_hides_tags_and_marks_from_some_examples(timeline):
    rows = range(1000, 1600)
    for masked in (False, True):
        inputs = examples(timeline, rows, masked=masked).inputs[:, 0]
        for column in map(NAMES.index, ["terms.0", "site_marks.0"]):
            hidden = np.isclose(inputs[:, column], np.log(FLOORS[column])).mean()
            assert (0.01 < hidden < 0.15) == masked
