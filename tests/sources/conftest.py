import logging

import pytest

from tests.sources.dump_files import Files


@pytest.fixture
def files(tmp_path, caplog):
    caplog.set_level(logging.INFO, "whoknows")
    return Files(tmp_path)
