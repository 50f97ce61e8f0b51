"""Plants a scenario's faults in the lab: in the kernel, where no P4 program sees them.

Rules are on the sender's egress hook, since an agent gets its frames ahead of any ingress rule.
A loop, an MTU and a flipped bit need table entries, and those are written past the controller.
"""

from typing import Any

from finsy.proto import p4r

from hopscope.live.lab.fitting import Fitted
from hopscope.live.lab.network import Network
from hopscope.model.addresses import address_text, is_ipv6
from hopscope.system import background
from hopscope.targets.faults import End, FaultState, fault_state
from hopscope.targets.p4runtime import codec
from hopscope.targets.p4runtime.installer import read_entries, update
from hopscope.targets.p4runtime.program import built_in
from hopscope.targets.p4runtime.session import Session
from hopscope.targets.v1model.entries import Operation
from hopscope.targets.v1model.tables import node_entries

_DICE = 10**9


class FaultPlanter:
    def __init__(self, fitted: Fitted, network: Network) -> None:
        self._fitted = fitted
        self._network = network
        self._topology = fitted.fabric.topology
        self._state = FaultState()

    def _far(self, end: End) -> End:
        return self._topology.ports[end[0]][end[1]][1:]

    def _unplugged(self, state: FaultState) -> set[End]:
        return {end for end in state.down if self._far(end) in state.down}

    def _rules(self, state: FaultState) -> dict[End, list[str]]:
        rules: dict[End, list[str]] = {end: ["drop"] for end in state.down - self._unplugged(state)}
        for end, survival in state.survival.items():
            lost = round((1 - survival) * _DICE)
            rules.setdefault(end, []).append(f"numgen random mod {_DICE} < {lost} drop")
        for node, addresses in state.blackholes.items():
            for port in range(len(self._topology.ports[node])):
                of_port = rules.setdefault((node, port), [])
                of_port += (f"ip{'6' * is_ipv6(a)} daddr {address_text(a)} drop" for a in addresses)
        return rules

    def _set_rules(self, old: dict[End, list[str]], new: dict[End, list[str]]) -> None:
        scripts: dict[Any, list[str]] = {}
        for end in old.keys() | new.keys():
            if old.get(end) != new.get(end):
                namespace, interface = self._network.wire(*self._far(end))
                chain = "netdev hopscope to_{}_{}".format(*end)
                hook = f'type filter hook egress device "{interface}" priority 0;'
                script = scripts.setdefault(namespace, ["add table netdev hopscope"])
                script += [f"add chain {chain} {{ {hook} }}", f"flush chain {chain}"]
                script += (f"add rule {chain} {rule}" for rule in new.get(end, ()))
        for namespace, script in scripts.items():
            self._network.run(namespace, ["nft", "-f", "-"], script)

    def _changes(self, state: FaultState, node: int) -> dict[codec.Key, codec.Call | None]:
        return {
            key: None if entries.operation is Operation.ERASE else call
            for entries in state.tampering.get(node, ())
            for key, call in codec.from_plan(built_in(True), entries)
        }

    async def _tamper(self, node: int, old: FaultState, new: FaultState) -> None:
        """A backup is told the primary's election id, and that is all that a write needs."""
        program = built_in(True)
        before, after = self._changes(old, node), self._changes(new, node)
        if before == after:
            return
        plan = node_entries(self._fitted.planned.plan.nodes[node])
        planned = dict(pair for entries in plan for pair in codec.from_plan(program, entries))
        session = Session(self._fitted.fabric.nodes[node], None)
        try:
            _, session.election_id = await session.bid(None)
            held = await read_entries(session, program)
            for key, call in ({key: planned.get(key) for key in before} | after).items():
                if call != held.get(key):
                    change = p4r.Update.MODIFY if key in held else p4r.Update.INSERT
                    entry = codec.to_message(program, key, call)
                    await session.write([update(change if call else p4r.Update.DELETE, entry)])
        finally:
            await session.close()

    def set_time(self, time_ps: int) -> None:
        old = self._state
        self._state = new = fault_state(self._fitted.scenario, self._fitted.planned, time_ps)
        self._set_rules(self._rules(old), self._rules(new))
        for end in self._unplugged(old) ^ self._unplugged(new):
            self._network.set_wire(*end, up=end not in self._unplugged(new))
        for node in old.tampering.keys() | new.tampering.keys():
            background.run(self._tamper(node, old, new))
