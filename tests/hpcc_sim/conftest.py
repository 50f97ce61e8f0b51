import pytest

from support.hpcc_files import run_config, write_inputs


@pytest.fixture
def hpcc(tmp_path, monkeypatch):
    """Writes a topology, flows and a config into the working folder, and runs them."""
    monkeypatch.chdir(tmp_path)
    return lambda *inputs, **keys: run_config(write_inputs(tmp_path, *inputs, **keys))
