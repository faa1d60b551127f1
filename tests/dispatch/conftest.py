import pytest

from tests.dispatch.forum import Forum
from tests.receivers import http_receiver, smtp_server


@pytest.fixture
def forum(tmp_path):
    return Forum(tmp_path / "forum")


@pytest.fixture
def mailbox():
    with smtp_server() as mailbox:
        yield mailbox


@pytest.fixture
def receiver():
    with http_receiver() as receiver:
        yield receiver
