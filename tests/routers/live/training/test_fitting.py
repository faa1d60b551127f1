from dataclasses import replace

import numpy as np
import pytest

from whoknows.data.times import micros
from whoknows.evaluation.benchmarks import BENCHMARKS
from whoknows.evaluation.comparison import compare
from whoknows.evaluation.protocols import Trial
from whoknows.routers.live.features.shortlist import NAMES
from whoknows.routers.live.ranker.network import Ranker
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.live.training import fitting
from whoknows.routers.live.training.examples import EVERYONE, SPECIALISTS, examples
from whoknows.routers.live.training.fitting import Recipe, shared_weights, training_set
from whoknows.routers.live.training.optimiser import Schedule
from whoknows.routers.registry import create_router

START = micros("2024-09-01")


@pytest.fixture(scope="module")
def made(timeline):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "_SMALL_SITE", 600)
        return training_set("synthetic", timeline.before(START))


def test_the_recipe_for_the_shipped_weights_learns_and_says_from_what(made, timeline, tmp_path):
    quick = Schedule(steps=120, batch=32, rate=0.01)
    recipe = Recipe(teachers=2, layers=(16,), teaching=quick, distilling=replace(quick, steps=60))
    shared_weights([made], recipe, "a model").save(tmp_path)
    ranker = Ranker.load(tmp_path)
    assert [(each["site"], each["until"]) for each in ranker.trained_on] == [("synthetic", START)]
    assert ranker.embeddings == "a model"
    trial = Trial(timeline, START, timeline.now, truth_kind="any")
    runs = {"live": trial.run(LiveRouter(ranker)), "recent": trial.run(create_router("recent"))}
    mrr = dict(compare(trial, runs).select("model", "mrr").rows())
    assert mrr["live"] > 1.05 * mrr["recent"]


def test_masking_hides_the_text_of_a_few_and_the_small_sites_have_no_text(made):
    whole, dealt = made.examples
    hidden = whole.inputs[:, 0, NAMES.index("size.title")] == 0
    assert 0.03 < hidden[10:].mean() < 0.2
    assert len(dealt) > 1000
    assert not dealt.inputs[..., NAMES.index("size.title")].any()


def test_a_sample_keeps_those_who_answered_and_weighs_as_much_as_the_shortlist(timeline):
    rows = range(1500, 1540)
    made = examples(timeline, rows)
    assert made.sample_weight[:, EVERYONE].sum(axis=1) == pytest.approx(100)
    regulars = 100 - made.sample_weight[:, SPECIALISTS].sum(axis=1)
    assert regulars.mean() == pytest.approx(5, abs=1.5)
    answers = np.bincount(timeline.answer_question, minlength=rows.stop)[rows.start : rows.stop]
    kept = made.outcomes[:, 0].sum(axis=1)
    assert (kept <= answers).all()
    assert kept.sum() > 0.8 * answers.sum()


def test_the_shipped_weights_saw_no_window_and_never_android():
    starts = {each.site or name: micros(each.start) for name, each in BENCHMARKS.items()}
    assert {each["site"]: each["until"] for each in Ranker.load().trained_on} == starts
