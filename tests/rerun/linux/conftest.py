import pytest

from support.linux_tcp import linux_path


@pytest.fixture
def path(tmp_path):
    with linux_path(tmp_path) as made:
        yield made
