import json
import sys

import pytest

from tests.responders.planted import planted
from whoknows.errors import WhoknowsError
from whoknows.responders import saving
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
