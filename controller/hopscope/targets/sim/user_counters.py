"""Reads the counters that a user has added to the switch's P4 program."""

import json
from collections.abc import Iterator, Sequence

from hopscope.model.records import Rows
from hopscope.plan.nodes import Plan
from hopscope.system import resources
from hopscope.targets.v1model.registers import LIVE_COUNTERS
from hopscope.targets.v1model.snapshots import Device


def added_counters() -> dict[str, int]:
    """The size of each."""
    program = json.loads((resources.COMPILED / "switch.json").read_bytes())
    tables = {t["name"]: t["max_size"] for half in program["pipelines"] for t in half["tables"]}
    return {
        array["name"]: tables[array["binding"]] if array["is_direct"] else array["size"]
        for array in program["counter_arrays"]
        if array["name"] not in LIVE_COUNTERS
    }


class UserCounters:
    def __init__(self, devices: Sequence[Device], plan: Plan) -> None:
        self._switches = {node: devices[node] for node in plan.switches}
        self._sizes = added_counters()

    def take(self, epoch: int) -> Iterator[Rows]:
        """What they have counted since the last time, which was an epoch ago."""
        for name, size in self._sizes.items():
            for node, device in self._switches.items():
                indexes, words = device.read(name, 0, size, 1)
                device.clear(name, 0, size)
                counts = {"packets": words[:, 1], "bytes": words[:, 0]}
                yield Rows(
                    "counters",
                    {"switch": node, "epoch": epoch, "counter": name, "index": indexes, **counts},
                )
