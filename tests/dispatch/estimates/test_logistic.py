import numpy as np
from sklearn.linear_model import LogisticRegression

from whoknows.dispatch.estimates.logistic import fit_logistic, sigmoid


def test_with_a_prior_at_zero_it_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(400, 4)), rng.uniform(0.1, 2, 400)
    labels = (rng.random(400) < sigmoid(inputs @ [2, -1, 0, 0.5])) * 1.0
    peer = LogisticRegression(C=1 / 3, fit_intercept=False, tol=1e-9).fit(inputs, labels, weights)
    ours = fit_logistic(inputs, labels, np.zeros(4), 3 * np.eye(4), sample_weight=weights)
    np.testing.assert_allclose(ours, peer.coef_[0], atol=1e-3)


def test_it_stays_at_the_prior_where_the_data_says_nothing_and_recovers_from_a_bad_one():
    inputs, labels = np.column_stack([np.ones(1000), np.zeros(1000)]), np.arange(1000) % 4 == 0
    fitted = fit_logistic(inputs, labels * 1.0, np.array([25.0, 7.0]), 1e-3 * np.eye(2))
    np.testing.assert_allclose(fitted, [np.log(1 / 3), 7], atol=1e-3)
