import pytest

from tests.sources.live.support import made_host


@pytest.fixture
def host(tmp_path):
    with made_host(tmp_path) as made:
        yield made
