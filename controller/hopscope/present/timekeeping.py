"""What the page shows of a run's clocks."""

from typing import Any

from hopscope.analyse.run import Run
from hopscope.store.verdicts import SUSPECT_KINDS

MOST_POINTS = 1000
MOST_FAILURES = 200


def clocks(run: Run) -> dict[str, Any] | None:
    if "clock_samples" not in run.manifest.parts:
        return None
    steps, failures = run.clocks(steps=MOST_POINTS), run.clocks(by="failure").to_pylist()
    widest = sorted(failures, key=lambda row: -row["silent_ns"])[:MOST_FAILURES]
    return {
        "kind": run._reader.recording.clocks,
        "whole": run.clocks(steps=1).to_pylist()[0],
        "time": steps.select(["stop_ns", "median_ns", "most_ns", "protected_most_ns"]).to_pydict(),
        "depth": run.clocks(by="depth").to_pydict(),
        "failures": sorted(widest, key=lambda row: row["failure"]),
        "were_broken": any(row["kind"] in SUSPECT_KINDS for row in failures),
        "failure_count": len(failures),
    }
