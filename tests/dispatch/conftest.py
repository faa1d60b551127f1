import pytest

from tests.dispatch.forum import Forum


@pytest.fixture
def forum(tmp_path):
    return Forum(tmp_path / "forum")
