"""`make bench-growth`: each query's time on a usual run, and with ten times its epochs, flows or
losses. A query that is linear in what happened takes at most ten times as long."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hopscope
from measuring import cpu_name

ROUNDS = 3
QUERIES: dict[str, Callable[[hopscope.Run], object]] = {
    "flows": lambda run: run.flows(),
    "loss": lambda run: run.loss(),
    "loss --packets": lambda run: run.lost_packets(),
    "path": lambda run: run.paths(),
    "path --loss": lambda run: run.flow_loss(),
    "diagnose": lambda run: run.diagnose(),
    "why-slow": lambda run: run.why_slow(),
    "ports": lambda run: run.ports(),
    "delays": lambda run: run.delays(),
    "fct": lambda run: run.fct(),
    "coverage": lambda run: run.coverage(),
    "sql": lambda run: run.sql("SELECT dst, count(*) FROM lost_packets GROUP BY dst"),
    "export": lambda run: hopscope.export(run.folder, run.folder / "flows.csv", epochs=True),
}


def scenario(epochs: int, flows: int, losses: int, digests: bool = True) -> dict[str, Any]:
    """Four flows last for the whole run, and the others are short. A link loses packets at random,
    and a switch has a blackhole for a fifth of the time."""
    duration_us, lasting = 150_000, 4
    return {
        "topology": {"leaf-spine": {"leaves": 4, "spines": 1, "hosts": 3}, "rate": "10Gbps"},
        "duration": f"{duration_us}us",
        "grace": 0,
        "telemetry": {"epoch": f"{duration_us // epochs}us", "digests": digests},
        "traffic": [
            {"src": "h0", "dst": "h4", "size": "1GB", "count": lasting, "limit": "1Gbps"},
            {"incast": 1, "size": "2KB", "every": f"{duration_us * 1000 // flows}ns"},
        ],
        "faults": [
            {"kind": "random", "link": ["s12", "s16"], "rate": losses / 150_000},
            {"kind": "blackhole", "switch": "s16", "dst": "h10", "start": "60ms", "stop": "90ms"},
        ],
    }


def seconds(query: Callable[[hopscope.Run], object], folder: Path) -> float | None:
    """CPU time, the least of a few. None if the run cannot answer it."""
    times = []
    for _ in range(ROUNDS):
        started = time.process_time()
        try:
            query(hopscope.Run(folder, on_warning=lambda _: None))
        except hopscope.InputError:
            return None
        times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    usual = {"epochs": 300, "flows": 1000, "losses": 1000}
    runs = {"usual": scenario(**usual, digests=True)}
    runs |= {
        f"10x {key}": scenario(**usual | {key: 10 * n}, digests=True) for key, n in usual.items()
    }
    runs["no digests"] = scenario(**usual, digests=False)
    runs["and 10x epochs"] = scenario(**usual | {"epochs": 3000}, digests=False)
    print(f"{cpu_name()}; CPU-seconds. A usual run has {usual}.")
    print(" " * 15, *(f"{name:>14}" for name in runs))
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in runs]
        for data, folder in zip(runs.values(), folders, strict=True):
            hopscope.simulate(data, folder)
        for name, query in QUERIES.items():
            taken = (seconds(query, folder) for folder in folders)
            print(
                f"{name:15}",
                *(f"{'-' if s is None else f'{s:.2f}':>14}" for s in taken),
                flush=True,
            )


if __name__ == "__main__":
    main()
