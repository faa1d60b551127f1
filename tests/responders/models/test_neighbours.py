import numpy as np
import pytest

from tests.responders.planted import held_out, planted
from whoknows.responders.data.log import Log
from whoknows.responders.features.neighbourhood import neighbour_sums
from whoknows.responders.models.neighbours import team_2_signals, team_3_signals
from whoknows.responders.registry import create

TRAIN, TEST = held_out(planted(rows=200, questions=15, people=20))
LOG = Log.encode(TRAIN)
PAIRS = LOG.ask(TEST, None, None)
CELLS = list(zip(PAIRS.person, PAIRS.question, strict=True))
R = np.full((20, 15), np.nan)
R[LOG.pairs.person, LOG.pairs.question] = LOG.label
INVITED = LOG.graph.matrix("person").toarray()


@pytest.mark.parametrize("most", [3, 5000])
def test_team_4_is_equations_29_and_30(most):
    mean = np.nanmean(R, axis=1)
    centred = np.nan_to_num(R - mean[:, None])
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    expected = []
    for u, i in CELLS:
        sim = unit @ unit[u]
        others = [v for v in np.argsort(-sim) if v != u and abs(sim[v]) > 1e-7]
        least = sim[others[:most]].min(initial=1) - 1e-6
        near = [v for v in others if sim[v] >= least and not np.isnan(R[v, i])]
        shift = sum(sim[v] * centred[v, i] for v in near) / (sum(abs(sim[near])) or 1)
        expected.append(np.clip(mean[u] + shift, 0, 1))
    model = create("team-4-cf", neighbours=most, smoothing=0).fit_log(LOG)
    np.testing.assert_allclose(model.predict_pairs(PAIRS), expected, atol=1e-4)


def test_team_3_counts_like_behaviour_for_and_against():
    def similarity(r, u, i):
        gaps = []
        for j in np.flatnonzero(~np.isnan(r[u])):
            alike = r[r[:, j] == r[u, j], i]
            gaps.append(np.sum(alike == 1) - LOG.rate / (1 - LOG.rate) * np.sum(alike == 0))
        return np.mean(gaps)

    expected = [(similarity(R.T, i, u), similarity(R, u, i)) for u, i in CELLS]
    np.testing.assert_allclose(team_3_signals(LOG, PAIRS), expected, atol=1e-5)


def test_team_2_has_its_three_signals():
    yes, crowd = R == 1, INVITED / np.linalg.norm(INVITED, axis=0)
    expected = [
        (
            (yes[u].sum() + LOG.rate) / (np.sum(~np.isnan(R[u])) + 1),
            sum((yes[v] & yes[u]).any() for v in np.flatnonzero(yes[:, i])),
            sum(crowd[:, i] @ crowd[:, j] for j in np.flatnonzero(yes[u])),
        )
        for u, i in CELLS
    ]
    np.testing.assert_allclose(team_2_signals(LOG, PAIRS), expected, atol=1e-5)


def test_similarity_can_leave_out_the_question_that_is_asked_about():
    profiles = LOG.graph.matrix("person")
    sums = neighbour_sums(
        "person", profiles, LOG.pairs, LOG.label, PAIRS, power=2, without_shared=True
    )
    for row, (u, i) in enumerate(CELLS):
        known = ~np.isnan(R[:, i])
        overlap = INVITED[known] @ INVITED[u] - 1
        assert sums.weighted[row, 0] == overlap**2 @ R[known, i]
        assert (sums.mass[row], sums.nearest[row]) == (np.sum(overlap**2), overlap.max())
