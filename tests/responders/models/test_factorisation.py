"""Each configuration against its equation, written out plainly."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit

from tests.responders.planted import held_out, log_of, pairs_of, planted
from whoknows.errors import WhoknowsError
from whoknows.metrics.pointwise import auc
from whoknows.responders.data.log import Log
from whoknows.responders.registry import create

TRAIN, TEST = held_out(planted())
LOG = Log.encode(TRAIN)
LIGHT = {"solver": "sgd", "iterations": 5, "regularisation": 0.1, "set_biases": False}


def terms(model, u, i):
    """The survey's symbols for one pair, read from a fitted model."""
    design, vectors = model.design(LOG.entities), model.arrays["vectors"][0].astype(float)
    table = {g.name: vectors[s] for g, s in zip(design.groups, design.group_spans, strict=True)}
    invited = LOG.graph.pairs

    def pooled(name, members):
        return table[name][members, 1:].sum(0) / np.sqrt(len(members)) if name in table else None

    return {
        "b": model.arrays["intercepts"][0] + table["person"][u, 0] + table["question"][i, 0],
        "p": table["person"][u, 1:],
        "q": table["question"][i, 1:],
        "y": pooled("implicit_questions", invited.question[invited.person == u]),
        "x": pooled("implicit_people", invited.person[invited.question == i]),
    }


EQUATIONS = {
    "bias": lambda b, p, q, y, x: b,
    "mf": lambda b, p, q, y, x: p @ q,
    "svd": lambda b, p, q, y, x: b + p @ q,
    "svd++": lambda b, p, q, y, x: b + q @ (p + y),
    "svd#": lambda b, p, q, y, x: b + (q + x) @ (p + y),
    "asvd": lambda b, p, q, y, x: b + q @ y,
    "asvd-bi": lambda b, p, q, y, x: b + x @ (p + y),
}


@pytest.mark.parametrize("name", EQUATIONS)
def test_computes_its_equation(name):
    model, pairs = create(name, **LIGHT).fit_log(LOG), LOG.ask(TEST.head(15), None, None)
    scores = [
        EQUATIONS[name](**terms(model, u, i))
        for u, i in zip(pairs.person, pairs.question, strict=True)
    ]
    np.testing.assert_allclose(model.predict_pairs(pairs), expit(scores), atol=1e-5)


@pytest.mark.parametrize("name", ["fm", "rank-fm"])
def test_the_machines_compute_equation_15(name):
    model, pairs = create(name, **LIGHT).fit_log(LOG), LOG.ask(TEST.head(3), None, None)
    questions, people = (block.matrix.toarray() for block in model.design(LOG.entities).blocks)
    w, v = model.arrays["vectors"][0][:, 0], model.arrays["vectors"][0][:, 1:]
    slope, intercept = model.arrays["calibration"]
    for u, i, chance in zip(pairs.person, pairs.question, model.predict_pairs(pairs), strict=True):
        x = np.append(questions[i], people[u])
        crossed = sum(v[a] @ v[b] * x[a] * x[b] for a, b in combinations(np.flatnonzero(x), 2))
        score = model.arrays["intercepts"][0] + w @ x + crossed
        assert chance == pytest.approx(expit(slope * score + intercept), abs=1e-4)


@pytest.mark.parametrize("task", ["regression", "classification", "ranking"])
@pytest.mark.parametrize("solver", ["sgd", "als", "mcmc"])
def test_every_solver_learns_interactions_for_every_task(solver, task):
    settings = {"solver": solver, "task": task, "iterations": 60}
    if task == "regression":
        settings["regularisation"] = 6  # the default suits ratings, and far more of them
    with_factors, without = (
        auc(TEST["label"], create(name, **settings).fit(TRAIN).predict(TEST))
        for name in ("svd", "bias")
    )
    assert with_factors > without + 0.06


def test_an_answered_set_never_holds_the_label_of_its_row():
    """With labels that are pure noise, a set that held them would fit the training rows."""
    rng = np.random.default_rng(0)
    log = log_of([(q, (7 * q + p) % 400, rng.integers(2)) for q in range(400) for p in range(2)])
    model = create("svd#", features=["implicit_questions", "implicit_people"], sets="answered")
    model.restore(log, {}, [])
    design, members = model.training_rows(log.entities)
    questions, people = (block.groups[0].matrix.toarray() for block in design.blocks)
    assert questions.any()
    assert not questions[members[:, 0], log.pairs.person].any()
    assert not people[members[:, 1] - len(questions), log.pairs.question].any()


@pytest.mark.parametrize("sets", ["answered", "both"])
def test_answered_sets_carry_taste(sets):
    model = create("asvd-bi", sets=sets, iterations=40).fit(TRAIN)
    assert auc(TEST["label"], model.predict(TEST)) > 0.75


def test_memory_does_not_grow_with_iterations_and_samples_stand_in_for_the_mean():
    model = create("asvd-bi", iterations=150, samples=20).fit(TRAIN)
    assert len(model.arrays["vectors"]) == 20
    exact = model.predict(TEST)
    model.restore(LOG, model.arrays, [])
    pairs, design = LOG.ask(TEST, None, None), model.design(LOG.entities)
    thinned = model._machine().predict(design, design.members(pairs.question, pairs.person))
    assert np.corrcoef(exact, thinned)[0, 1] > 0.98


def test_a_curve_passes_through_the_shorter_runs():
    pairs = LOG.ask(TEST, None, None)
    curve = [test for _, test in create("asvd-bi", iterations=9).trace(LOG, pairs)]
    np.testing.assert_allclose(curve[4], create("asvd-bi", iterations=5).fit(TRAIN).predict(TEST))


def test_repeats_are_a_feature_when_asked_for():
    rows = [(q, p, int((q + p) % 3 > 0)) for q in range(20) for p in range(20)]
    rows += [row for row in rows if row[2] == 0]
    log = log_of(rows)
    chances = create("bias", repeats=True).fit_log(log).predict_pairs(log.pairs)
    assert auc(log.label, chances) == 1


def test_a_model_without_biases_gives_a_newcomer_the_usual_rate():
    chances = create("mf").fit(TRAIN).predict(pairs_of(("new", "1"), ("1", "new")))
    assert chances == pytest.approx([LOG.rate] * 2)


def test_divergence_is_an_error_and_leaves_no_model():
    model = create("svd", learning_rate=1e6)
    with pytest.raises(WhoknowsError, match="diverged"):
        model.fit(TRAIN)
    with pytest.raises(WhoknowsError, match="not been fitted"):
        model.predict(TEST)


def test_a_group_can_have_its_own_penalty():
    model = create("svd", solver="als", group_regularisation={"person": 1e6}).fit(TRAIN)
    questions, people = np.split(np.abs(model.arrays["vectors"][0]), [60])
    assert people.max() < 1e-3 < questions.max()
    with pytest.raises(WhoknowsError, match="No group of features is called 'people'"):
        create("svd", group_regularisation={"people": 2}).fit(TRAIN)
