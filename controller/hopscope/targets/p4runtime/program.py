"""P4 programs, as P4Runtime describes them: the built-in ones, and others that have the library."""

import hashlib
import json
from collections import Counter
from functools import cache, cached_property
from typing import Any

from finsy.proto import p4i, p4r
from google.protobuf import text_format

from hopscope.plan.nodes import NodePlan
from hopscope.system import resources
from hopscope.targets.table_names import LIBRARY_TABLES
from hopscope.targets.v1model.in_band import LIBRARY_REGISTERS
from hopscope.targets.v1model.registers import RegisterMap
from hopscope.targets.v1model.tables import node_entries

_SPARE_HEADER_BYTES = 12  # Our frames at the CPU port start with so many zeros.


def _behaviour(device_config: bytes) -> Any:
    """BMv2's JSON, without what depends on where and with which release it was compiled."""
    ignored = ("source_info", "program", "__meta__")
    try:
        return json.loads(
            device_config, object_hook=lambda node: {k: node[k] for k in node if k not in ignored}
        )
    except (ValueError, RecursionError):
        return None


class Program:
    def __init__(self, info: p4i.P4Info) -> None:
        self.info = info
        self.tables = {table.preamble.id: table for table in self.info.tables}
        self.actions = {action.preamble.id: action for action in self.info.actions}
        named: tuple[Any, ...] = (*self.info.tables, *self.info.actions, *self.info.counters)
        self.ids: dict[str, int] = {item.preamble.name: item.preamble.id for item in named}

    def header_bytes(self, name: str) -> int:
        """Of its `packet_in` or `packet_out`."""
        headers = (h for h in self.info.controller_packet_metadata if h.preamble.name == name)
        return sum(field.bitwidth for header in headers for field in header.metadata) // 8

    def _library(self) -> dict[str, object]:
        """By name: the shape of each table and register that the controller relies on."""
        shapes: dict[str, object] = {}
        for table in self.info.tables:
            if table.preamble.name in LIBRARY_TABLES:
                actions = (self.actions[reference.id] for reference in table.action_refs)
                shapes[table.preamble.name] = (
                    [(field.name, field.bitwidth) for field in table.match_fields],
                    {a.preamble.name: [(p.name, p.bitwidth) for p in a.params] for a in actions},
                )
        for register in self.info.registers:
            if register.preamble.name in LIBRARY_REGISTERS:
                layouts = ["".join(text.split()) for text in register.preamble.annotations]
                shapes[register.preamble.name] = register.size, layouts
        return shapes

    def check_library(self) -> None:
        """Raises ValueError unless it has this release's library."""
        ours, theirs = built_in(True)._library(), self._library()
        if not LIBRARY_TABLES & theirs.keys():
            raise ValueError("its program does not include hopscope's library")
        for name in (name for name in ours if theirs.get(name) != ours[name]):
            raise ValueError(f"its program has another library than this release's: {name} differs")
        if max(map(self.header_bytes, ("packet_in", "packet_out"))) > _SPARE_HEADER_BYTES:
            cause = f"is over the limit of {_SPARE_HEADER_BYTES} bytes"
            raise ValueError(f"its program's packet_in or packet_out header {cause}")


class BuiltIn(Program):
    def __init__(self, name: str) -> None:
        self.name = name
        text = (resources.COMPILED / f"{name}.p4info.txtpb").read_text()
        super().__init__(text_format.Parse(text, p4i.P4Info()))

    @cached_property
    def config(self) -> p4r.ForwardingPipelineConfig:
        compiled = (resources.COMPILED / f"{self.name}.json").read_bytes()
        cookie = int.from_bytes(hashlib.sha256(compiled).digest()[:8])
        return p4r.ForwardingPipelineConfig(
            p4info=self.info,
            p4_device_config=compiled,
            cookie=p4r.ForwardingPipelineConfig.Cookie(cookie=cookie),
        )

    def is_in(self, config: p4r.ForwardingPipelineConfig) -> bool:
        theirs, ours = config.p4_device_config, self.config.p4_device_config
        return config.p4info == self.info and (
            theirs == ours or _behaviour(theirs) == _behaviour(ours)
        )

    def check_room(self, node: NodePlan) -> None:
        """Raises ValueError, which names a setting, if the plan exceeds the compiled sizes."""
        settings = {"flow_filter": "telemetry.flows", "flow_table": "telemetry.flows"}
        for register in self.info.registers:
            name = register.preamble.name
            if (words := RegisterMap.of(node).sizes.get(name, 0)) > register.size:
                raise ValueError(
                    f"{settings.get(name, 'telemetry.losses')}: {node.name} would need {words:,} "
                    f"words of {name}, and the P4 program has {register.size:,}"
                )
        counts: Counter[str] = Counter()
        for entries in node_entries(node):
            counts[entries.table] += entries.count
        for table, count in counts.items():
            if count > (size := self.tables[self.ids[table]].size):
                raise ValueError(
                    f"{node.name} would need {count:,} entries in {table}, which holds {size:,}"
                )


@cache
def built_in(is_switch: bool) -> BuiltIn:
    return BuiltIn("switch" if is_switch else "host")
