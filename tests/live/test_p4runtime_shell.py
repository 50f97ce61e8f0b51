"""p4runtime-shell, a second client, gets the same from both switches."""

import json
import subprocess
from pathlib import Path

import pytest
from scapy.layers.inet import IP, UDP

from support import COMPILED, ROOT
from support.live import SWITCHES, free_address, running_switch
from support.wire import ETHER

# It needs an older protobuf than finsy does, so it has an environment of its own.
PYTHON = ROOT / "build" / "p4runtime-shell" / "bin" / "python"


@pytest.mark.parametrize("kind", SWITCHES)
def test_it_loads_the_program_edits_tables_and_trades_packets(kind):
    if not PYTHON.exists():
        pytest.skip("p4runtime-shell is not installed; `make test` does that")
    frame = bytes(ETHER / IP(src="10.0.0.1", dst="10.0.0.2") / UDP() / b"hello").hex()
    files = COMPILED / "switch.p4info.txtpb", COMPILED / "switch.json"
    with running_switch(kind, address := free_address()):
        command = [PYTHON, Path(__file__).with_name("shell_session.py"), address, *files, frame]
        output = subprocess.check_output(command, text=True, timeout=120, env={})
    assert json.loads(output.splitlines()[-1]) == {
        "again": [6],  # ALREADY_EXISTS
        "packets": [frame],
        "received": [1],
        "hits": [1],
        "routes": [[8, "02"]],
        "left": 0,
    }
