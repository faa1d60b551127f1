import shutil
from dataclasses import replace

import pytest

from whoknows.api.routing.community import Community
from whoknows.api.routing.training import train
from whoknows.data.posts import Answer, Deletion, Question
from whoknows.errors import WhoknowsError
from whoknows.routers.live.ranker.network import Ranker
from whoknows.routers.live.state.index import PostIndex
from whoknows.store.models import save_model

ASKED = Question(id="q", title="Feeding axolotls", tags=["axolotl"], created_at="2025-01-01T10:00")
ANSWERED = Answer(id="a", question_id="q", author="newt", created_at="2025-01-01T11:00")


@pytest.fixture
def community(workspace):
    return Community(workspace.path)


def rebuilt(community):
    shutil.rmtree(community.workspace.path / "cache")
    return Community(community.workspace.path)


def assert_same(ours, theirs):
    assert ours["id"].to_list() == theirs["id"].to_list()
    assert ours["score"].to_list() == pytest.approx(theirs["score"].to_list(), abs=1e-3)


def test_a_restart_loads_the_state_and_catches_up(community, monkeypatch):
    community.route(tags="sql")
    community.observe(*(replace(ASKED, id=f"q{n}") for n in range(300)))
    community.checkpoint()
    community.observe(ASKED, ANSWERED)
    expected = community.route(tags="axolotl")
    monkeypatch.setattr(PostIndex, "laid_out", None)
    assert_same(Community(community.workspace.path).route(tags="axolotl"), expected)


def garble(path):
    content = path.read_bytes()
    path.write_bytes(content[:200] + b"\x7f" * 64 + content[264:])


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*/entries.npy", garble),
        ("*/messages.npy", lambda path: path.write_bytes(path.read_bytes()[:300])),
        ("*/term_lists.npy", lambda path: path.unlink()),
        ("manifest.json", lambda path: path.write_text("[]")),
        ("manifest.json", lambda path: path.write_text(path.read_text().replace("bots", "boats"))),
        ("manifest.json", lambda path: path.write_text(path.read_text().replace("version", "v"))),
    ],
)
def test_a_damaged_cache_is_rebuilt(community, pattern, damage):
    expected = community.route(tags="sql")
    damage(next(community.workspace.cache_folder("live").glob(pattern)))
    restarted = Community(community.workspace.path)
    restarted.checkpoint()
    assert restarted.route(tags="sql").equals(expected)


def test_a_checkpoint_brings_back_a_missing_cache(community):
    community.route(tags="sql")
    shutil.rmtree(folder := community.workspace.cache_folder("live"))
    community.checkpoint()
    assert (folder / "manifest.json").exists()


def test_weights_tuned_for_other_features_give_way_to_the_shipped_ones(community, caplog):
    caplog.set_level("INFO")
    expected, (manifest, arrays) = community.route(tags="sql"), Ranker.load().saved()
    folder = community.workspace.model_folder("live")
    save_model(folder, manifest | {"features": ["answers.0"]}, arrays)
    assert Community(community.workspace.path).route(tags="sql").equals(expected)
    assert caplog.text.count("shipped weights are used") == 1
    train(workspace=community.workspace.path)
    caplog.clear()
    assert len(Community(community.workspace.path).experts("sql"))
    assert "shipped weights are used" not in caplog.text


def test_half_arrived_threads_survive_a_rebuild(community):
    old = community.workspace.get("question", "3")
    community.observe(ANSWERED, Deletion(kind="question", id="3"))
    community.route(tags="sql")
    community = rebuilt(community)
    community.route(tags="sql")
    community.observe(ASKED, old)
    assert community.profile("newt").answers == 1
    served = community.route(tags=old.tags)
    assert_same(served, rebuilt(community).route(tags=old.tags))


def test_deleting_a_misdated_post_undoes_it(community):
    expected = community.route(tags="sql")
    with pytest.raises(WhoknowsError, match="in the future"):
        community.observe(replace(ASKED, created_at="2199-01-01"))
    community.observe(replace(ASKED, created_at="2025-09-01"))
    community.route(tags="sql")
    community.observe(Deletion(kind="question", id="q"))
    assert_same(community.route(tags="sql"), expected)
