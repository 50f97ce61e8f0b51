import pytest

from support.labs import require_lab
from support.live import SWITCHES, require_switch


@pytest.fixture(params=SWITCHES)
def switch(request):
    require_lab()
    return require_switch(request.param)
