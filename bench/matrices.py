"""htsim's own connection matrices and topologies, run in uet-htsim and here: when each job ends."""

import math
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from statistics import median

import hopscope
from measuring import measure
from spraying import PAYLOAD_BYTES

_END_US = 30_000
_SEEDS = 1, 2, 3
_LIKE_HTSIM = {"cc": "nscc", "trim": True, "pfc": False}


def _declared(heading: str, path: Path) -> int:
    found = re.search(rf"^{heading}\s+(\d+)", path.read_text(), re.IGNORECASE | re.MULTILINE)
    return int(found[1]) if found else 0


def _in_htsim(executable: Path, matrix: Path, topology: Path | None, seed: int) -> float:
    """In microseconds, or infinite unless it finishes every flow."""
    options = ["-tm", str(matrix), "-sender_cc_only", "-paths", "128", "-end", str(_END_US)]
    options += ["-seed", str(seed)]
    if topology:  # Its NICs do not take their rate from the file.
        rate_mbps = 1000 * _declared("Downlink_speed_Gbps", topology)
        options += ["-topo", str(topology), "-linkspeed", str(rate_mbps)]
    text = matrix.read_text()
    connections = {*re.findall(r"^(.*) msg ", text, re.MULTILINE)}
    options += ["-conn_reuse"] * bool(connections)
    with tempfile.TemporaryDirectory() as scratch:
        measure([executable, *options], Path(scratch))
        ends = re.findall(r" finished at (\S+)", (Path(scratch) / "output.txt").read_text())
    is_whole = len(ends) >= (len(connections) or _declared("Connections", matrix))
    return max(map(float, ends)) if is_whole else math.inf


def _here(matrix: Path, topology: Path | None, balance: str, seed: int) -> float:
    """Without a file, htsim takes the smallest fat-tree that has the matrix's nodes."""
    ports = next(k for k in range(2, 100, 2) if k**3 // 4 >= _declared("Nodes", matrix))
    scenario = _LIKE_HTSIM | {
        "topology": str(topology) if topology else {"fat-tree": ports},
        "traffic": [{"flows": str(matrix), "job": "all"}],
        "duration": f"{_END_US}us",
        "payload": PAYLOAD_BYTES,
        "telemetry": False,
        "balance": balance,
        "seed": seed,
    }
    with tempfile.TemporaryDirectory() as scratch:
        [stop_ns] = hopscope.simulate(scenario, Path(scratch) / "run").jobs()["stop_ns"].to_pylist()
    return stop_ns / 1000 if stop_ns else math.inf


def compare(executable: Path, samples: Iterable[str]) -> None:
    """A sample is the path of a matrix, and perhaps a colon and that of a topology."""
    print("sample: its end in htsim, here with reps and with spray (us); medians of three seeds")
    for sample in samples:
        matrix, *given = (Path(name).absolute() for name in sample.split(":"))
        topology = next(iter(given), None)
        theirs = median(_in_htsim(executable, matrix, topology, seed) for seed in _SEEDS)
        line = f"{' on '.join(path.name for path in (matrix, *given))}: {theirs:,.0f}"
        try:
            for balance in ("reps", "spray"):
                ours = median(_here(matrix, topology, balance, seed) for seed in _SEEDS)
                line += f", {ours:,.0f}" + f" ({ours / theirs - 1:+.0%})" * math.isfinite(theirs)
        except hopscope.InputError as error:
            line += f", refused here: {error}"
        print(line, flush=True)
