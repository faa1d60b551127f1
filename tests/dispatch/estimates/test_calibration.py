import numpy as np
import pytest

from whoknows.dispatch.estimates.calibration import FEATURES, Example, shipped
from whoknows.dispatch.estimates.logistic import sigmoid
from whoknows.metrics.ranks import calibration_error


def community(threads, shift, seed=0):
    """People help as the shipped model says, but for a shift in the log odds."""
    rng = np.random.default_rng(seed)
    for thread in range(threads):
        inputs = np.zeros((8, len(FEATURES)))
        inputs[:, 0], inputs[:, FEATURES.index("reply")] = 1, rng.normal(0, 2, 8)
        margins = (inputs - [1, *[0] * (len(FEATURES) - 1)]) @ shipped().helps + shift
        helped = (rng.random(8) < sigmoid(margins)) * 1.0
        yield Example(thread, inputs, list("abcdefgh"), helped, bool(helped.any()))


@pytest.mark.parametrize("shift", [-3.5, -1])
def test_the_chances_come_true_on_later_threads(shift):
    fitted = shipped().fitted_to(list(community(500, shift)))
    later = list(community(500, shift, seed=1))
    chances = np.concatenate([sigmoid(one.inputs @ fitted.helps) for one in later])
    assert calibration_error(np.concatenate([one.helped for one in later]), chances) < 0.025


def test_the_threshold_is_higher_where_help_is_easier_to_foresee():
    low, high = (shipped().fitted_to(list(community(300, shift))) for shift in (-7, -1))
    assert low.threshold < high.threshold


def test_a_tiny_community_keeps_to_what_was_shipped():
    fitted = shipped().fitted_to(list(community(3, -1)))
    assert fitted.threshold == shipped().threshold
    np.testing.assert_allclose(fitted.helps[1:], shipped().helps[1:], atol=0.3)
    assert shipped().fitted_to([]) is shipped()
