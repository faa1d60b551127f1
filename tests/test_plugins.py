"""A small outside package, installed in a folder of its own, extends the registries."""

import sys

import pytest

from whoknows import plugins
from whoknows.errors import WhoknowsError

MODULE = """
import numpy as np

from whoknows import ScoringRouter
from whoknows.responders.base import Responder


class Fewest(ScoringRouter):
    def learn(self, history):
        self.counts = dict(history.answers.group_by("author").len().collect().rows())

    def score(self, question):
        return {person: -count for person, count in self.counts.items()}


class Quarter(Responder):
    def _fit(self, log):
        pass

    def _predict(self, pairs):
        return np.full(len(pairs), 0.25)
"""
ENTRY_POINTS = """
[whoknows.routers]
fewest = tiny_models:Fewest
recent = tiny_models:Fewest
broken = tiny_missing:Router

[whoknows.responders]
quarter = tiny_models:Quarter
"""
WINDOW = ("--from", "2024-11-01", "--until", "2024-12-01")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "packages").mkdir()
    (folder / "tiny_models.py").write_text(MODULE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    sys.modules.pop("tiny_models", None)


@pytest.fixture
def installed(folder, monkeypatch):
    """The files that an installer leaves."""
    (record := folder / "tiny_models-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: tiny-models\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(folder)


def test_its_router_routes_and_is_evaluated_under_its_own_name(installed, whoknows, workspace):
    place = ("-w", workspace.path, "--json")
    people = whoknows("route", "--title", "Help", "--model", "fewest", *place).json["people"]
    assert [person["score"] for person in people] == [-1] * 5
    found = whoknows("evaluate", "--models", "fewest,recent", *WINDOW, *place).json
    assert found["fewest"]["mrr"] < 0.03 < 0.07 < found["recent"]["mrr"]
    assert found["fewest"]["saw_future"] is False


def test_its_responder_is_listed_trained_and_saved(installed, whoknows, tmp_path):
    (log := tmp_path / "log.csv").write_text("qid,uid,label\n1,a,1\n1,b,0\n")
    assert "quarter" in whoknows("invites", "models", "--json").json
    whoknows("invites", "train", log, "--model", "quarter", "--out", tmp_path / "model")
    whoknows("invites", "predict", tmp_path / "model", log, "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ["1,a,0.25", "1,b,0.25"]


def test_listing_imports_nothing_and_a_broken_entry_is_named(installed):
    targets = plugins.installed("whoknows.routers")
    assert "tiny_models" not in sys.modules
    with pytest.raises(WhoknowsError, match="Cannot load tiny_missing:Router"):
        plugins.load(targets["broken"])


def test_a_module_in_the_current_folder_needs_no_installing(
    folder, whoknows, workspace, monkeypatch
):
    monkeypatch.chdir(folder)
    model = "tiny_models:Fewest"
    outcome = whoknows("evaluate", "--models", model, *WINDOW, "--runs=.", "-w", workspace.path)
    assert model in outcome.out
    assert (folder / "tiny_models_Fewest.trec").stat().st_size
