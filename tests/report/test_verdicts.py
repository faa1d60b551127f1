import numpy as np
import pytest

from whoknows.report.verdicts import verdict


def hits(first, last):
    return ((np.arange(100) >= first) & (np.arange(100) < last)).astype(float)


@pytest.mark.parametrize(
    ("theirs", "meaning"),
    [
        (hits(0, 50), "It is a tie."),
        (hits(50, 100), "It is a tie."),
        (hits(0, 48), "could be chance"),
        (hits(0, 52), "could be chance"),
        (hits(0, 20), "too large to be chance"),
        (hits(0, 80), "clearly better"),
    ],
)
def test_each_wording(theirs, meaning):
    found = verdict({"ours": hits(0, 50), "weak": hits(0, 1), "rival": theirs})
    assert (found.rival, found.rate) == ("rival", theirs.mean())
    assert meaning in found.meaning


def test_with_no_rival_there_is_no_verdict():
    assert verdict({"ours": hits(0, 50)}) is None
