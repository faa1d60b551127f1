import shutil

import pytest
from fastapi.testclient import TestClient

from tests.dispatch.forum import EAGER
from tests.server.process import TOKEN
from whoknows.api.operating.service import Service
from whoknows.api.routing.community import Community
from whoknows.data import synthetic
from whoknows.dispatch.settings.file import update_settings
from whoknows.server.app import create_app
from whoknows.store.workspace import Workspace


@pytest.fixture(scope="session")
def prepared(history, tmp_path_factory):
    """The synthetic community with its router built, to be copied."""
    workspace = Workspace(tmp_path_factory.mktemp("prepared") / "workspace", create=True)
    with workspace.staging():
        workspace.publish(history, synthetic.SITE)
    community = Community(workspace.path)
    community.route("A first question")
    community.checkpoint()
    update_settings(workspace.path, {"policy": EAGER})
    workspace.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return workspace.path


@pytest.fixture
def folder(prepared, tmp_path):
    ignore = shutil.ignore_patterns("*-wal", "*-shm")
    return shutil.copytree(prepared, tmp_path / "served", ignore=ignore)


@pytest.fixture
def service(folder):
    return Service(folder)


@pytest.fixture
def stranger(service):
    """A client with no token."""
    return TestClient(create_app(service, TOKEN), follow_redirects=False)


@pytest.fixture
def client(stranger):
    return TestClient(stranger.app, headers={"authorization": f"Bearer {TOKEN}"})


@pytest.fixture(scope="session")
def tag(history):
    """The community's commonest tag."""
    tags = history.questions.select("tags").explode("tags").collect()["tags"]
    return tags.mode().sort()[0]
