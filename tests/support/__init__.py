"""What the tests share."""

import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILED = ROOT / "p4src" / "compiled"
SCENARIOS = ROOT / "topologies" / "scenarios"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in two minutes"
        time.sleep(0.01)
    return result
