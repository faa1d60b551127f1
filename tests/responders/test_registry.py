import json
import sys

import numpy as np
import pytest

from tests.responders.planted import pairs_of, planted
from whoknows.api import invites
from whoknows.errors import WhoknowsError
from whoknows.responders import saving
from whoknows.responders.base import Responder, Settings
from whoknows.responders.registry import as_spec, create
from whoknows.store.models import save_model


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("svdd", "No responder is called 'svdd'"),
        ({"factors": 3}, "needs its name"),
        ({"model": "svd", "factor": 3}, "svd has no setting 'factor'. It has: .*factors"),
        ({"model": "svd", "factors": -1}, "svd, factors: .*greater than or equal to 0"),
        ({"model": "svd", "seed": "x"}, "A seed is a whole number"),
        ({"model": "asvd-bi", "factors": 200}, "need the sgd solver"),
        ({"model": "stack", "members": ["svd", {"model": "bagging", "member": "no"}]}, "'no'"),
        ({"model": "average", "members": ["svd"], "weights": [1, 2]}, "one weight for each"),
    ],
)
def test_a_bad_description_is_refused_before_any_training(spec, message):
    with pytest.raises(WhoknowsError, match=message):
        create(spec)


@pytest.mark.parametrize("name", ["autorec-person", "match-srnn", "team-2"])
def test_without_jax_the_error_names_the_extra(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    for module in [module for module in sys.modules if ".responders.models.neural." in module]:
        monkeypatch.delitem(sys.modules, module)
    with pytest.raises(WhoknowsError, match="'neural' extra"):
        create(name)
    assert create("ensemble").name == "ensemble"


class HalfSettings(Settings):
    chance: float = 0.5


class Constant(Responder):
    settings_type = HalfSettings

    def _fit(self, log):
        self.arrays["chance"] = np.array(self.settings.chance)

    def _predict(self, pairs):
        return np.full(len(pairs), self.arrays["chance"])


@pytest.mark.parametrize(
    "model",
    [
        Constant(settings=HalfSettings(chance=0.25)),
        {"model": Constant, "chance": 0.25},
        f"{__name__}:Constant:chance=0.25",
        {"model": "average", "members": [Constant, Constant(settings=HalfSettings(chance=0))]},
    ],
)
def test_an_outside_responder_is_trained_and_saved_but_never_cached(model, tmp_path):
    log, pairs = planted(rows=200), pairs_of(("1", "1"))
    invites.train_responder(log, model, out=tmp_path / "model")
    assert invites.predict_invitations(tmp_path / "model", pairs)["label"].item() == 0.25
    assert invites.predict_invitations(log, pairs, model, workspace=tmp_path)["label"][0] == 0.25
    assert not (tmp_path / "cache").exists()


def test_instances_that_share_a_name_each_get_a_row():
    models = [create("svd", factors=1), create("svd"), "svd:factors=1"]
    table = invites.evaluate_responders(planted(), models, cache=False)
    assert table["model"].to_list() == ["svd", "svd#2", "svd:factors=1"]
    assert table["auc"][0] == table["auc"][2] != table["auc"][1]


def test_loading_a_model_imports_no_module(tmp_path):
    saving.save(create("average", members=["tag-rate"]).fit(planted(rows=20)), tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["model"]["responder"]["spec"]["members"] = ["this:Model"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(WhoknowsError, match="needs this:Model: import that module"):
        saving.load(tmp_path)
    assert "this" not in sys.modules


def test_a_broken_toml_file_is_named(tmp_path):
    (tmp_path / "blend.toml").write_text("model = stack")
    with pytest.raises(WhoknowsError, match=r"blend\.toml.*line 1"):
        as_spec(tmp_path / "blend.toml")


def test_only_a_responder_of_this_version_is_loaded(tmp_path):
    save_model(tmp_path, {"kind": "router"}, {})
    with pytest.raises(WhoknowsError, match="not a responder"):
        saving.load(tmp_path)
    saving.save(create("tag-rate").fit(planted(rows=20)), tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["model"]["version"] += 1
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(WhoknowsError, match="later release"):
        saving.load(tmp_path)


def test_a_linear_model_of_the_first_release_loads_without_its_range(tmp_path):
    model, pairs = create("logistic").fit(planted(rows=600)), pairs_of(("1", "1"), ("1", "new"))
    expected = model.predict(pairs)
    del model.arrays["range"]
    saving.save(model, tmp_path)
    np.testing.assert_allclose(saving.load(tmp_path).predict(pairs), expected)
