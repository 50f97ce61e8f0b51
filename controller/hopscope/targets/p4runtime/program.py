"""The built-in P4 programs, as P4Runtime describes them."""

import hashlib
import json
from collections import Counter
from functools import cache, cached_property
from typing import Any

from finsy.proto import p4i, p4r
from google.protobuf import text_format

from hopscope.plan.nodes import NodePlan
from hopscope.system import resources
from hopscope.targets.v1model.registers import RegisterMap
from hopscope.targets.v1model.tables import node_entries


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
    def __init__(self, name: str) -> None:
        self.name = name
        text = (resources.COMPILED / f"{name}.p4info.txtpb").read_text()
        self.info = text_format.Parse(text, p4i.P4Info())
        self.tables = {table.preamble.id: table for table in self.info.tables}
        self.actions = {action.preamble.id: action for action in self.info.actions}
        named: tuple[Any, ...] = (*self.info.tables, *self.info.actions, *self.info.counters)
        self.ids: dict[str, int] = {item.preamble.name: item.preamble.id for item in named}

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
def built_in(is_switch: bool) -> Program:
    return Program("switch" if is_switch else "host")
