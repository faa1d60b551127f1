import json
from dataclasses import dataclass

import pytest

from whoknows.cli.main import run
from whoknows.data import synthetic
from whoknows.data.timeline import Timeline
from whoknows.store.workspace import Workspace

pytest_plugins = ["tests.messages"]


@pytest.fixture(scope="session")
def history():
    """A synthetic community: 2,000 questions over 2023 and 2024."""
    return synthetic.generate(2_000, seed=1)


@pytest.fixture(scope="session")
def timeline(history):
    return Timeline.of(history)


@pytest.fixture
def workspace(history, tmp_path):
    """A workspace of its own for each test, holding the synthetic community."""
    workspace = Workspace(tmp_path / "workspace", create=True)
    with workspace.staging():
        workspace.publish(history, synthetic.SITE)
    return workspace


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def whoknows(capsys):
    """Runs a command in this process: `whoknows("route", "-w", path, ...)`."""

    def command(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return command
