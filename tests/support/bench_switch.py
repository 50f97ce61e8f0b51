"""One node on a bench, with small sketches and a route for each thing that a test needs."""

from hopscope.model.acl import Rule
from hopscope.model.acl_table import AclTable
from hopscope.model.snapshot import DigestLayout, FlowsetLayout, Hashing
from hopscope.plan.acl import acl_entries
from hopscope.plan.int_units import PortUnits, int_entries
from hopscope.plan.routes import ROUTES, route_to_port
from hopscope.plan.sketches import (
    DOWNSTREAM,
    EPOCH_TABLES,
    LINK_END,
    UPSTREAM,
    delay_entries,
    flowset_entries,
    meter_entries,
)
from hopscope.targets.v1model.entries import default_entry, entries
from hopscope.targets.v1model.native import NativeDevice
from hopscope.targets.v1model.registers import RegisterMap
from support.bmv2 import ORDERED_PORTS

# EDGE has a host without a meter. The trunks are metered both ways. SMALL has a small MTU. PLAIN
# is bridged, with no meter.
EDGE, TRUNK_A, TRUNK_B, SMALL, PLAIN = ORDERED_PORTS
SMALL_MTU = 300
TO_EDGE, TO_A, TO_GROUP, TO_SMALL, TO_PLAIN = (f"10.{n}.0.1" for n in range(1, 6))
NO_ROUTE = "10.99.0.1"
DENIED_PORT, BYPASSED_PORT, EXEMPT_SOURCE = 23, 69, 0x0A000063
PEER_METER = {TRUNK_A: 700, TRUNK_B: 701}

METERS = [
    *((UPSTREAM, port, port) for port in (EDGE, TRUNK_A, TRUNK_B, SMALL)),
    (LINK_END, EDGE, EDGE),
    *((DOWNSTREAM, port, meter) for port, meter in PEER_METER.items()),
]
HOST_METERS = [(UPSTREAM, EDGE, 9), (DOWNSTREAM, EDGE, 700)]
_ANY = [(0, 2**32 - 1), (0, 2**32 - 1), (0, 255), (0, 65535)]
RULES = [
    Rule(((EXEMPT_SOURCE, EXEMPT_SOURCE), *_ANY[1:], (0, 65535)), deny=False),
    Rule((*_ANY, (DENIED_PORT, DENIED_PORT + 2)), deny=True),
    Rule((*_ANY, (BYPASSED_PORT, BYPASSED_PORT)), deny=True, bypass=True),
]

FLOWSET = FlowsetLayout(Hashing("mixer", 0x1234_5678_9ABC_DEF0), 4, 61, 8, 13)
DIGEST = DigestLayout(Hashing("mixer", 0xFEDC_BA98_7654_3210), 4, 23)
DELAY_BIAS = 2**30
SWITCH = RegisterMap(True, 510, FLOWSET, DIGEST, len(METERS), DELAY_BIAS)
HOST = RegisterMap(False, 3, None, DIGEST, len(HOST_METERS), DELAY_BIAS)


def turn(live, registers=SWITCH, from_ns=0):
    params = {"live": live, "from_ns": from_ns, "first_open": (live - 1) % 65536, "last_open": live}
    return [
        default_entry(table, "turn", params | {"boot": 77})
        for table in EPOCH_TABLES[: 1 + registers.is_switch]
    ]


def switch_entries():
    routed = [EDGE, TRUNK_A, TRUNK_B, SMALL]
    hops = {
        "src_mac": [0x0200_0000_0000 + port for port in routed],
        "dst_mac": [0x0200_0001_0000 + port for port in routed],
        "mtu": [1632, 1632, 1632, SMALL_MTU],
    }
    virtual = {"index": [*ORDERED_PORTS, *range(600, 608)]}
    group = {"first": 600, "count": 8, "seed": 5}
    stamping = int_entries([PortUnits(1, 0, 0, 0), PortUnits(2, 3, 2, 1)], [1, 2] * 255, range(510))
    return [
        route_to_port(0x0A01_0000, 0xFFFF_0000, EDGE),
        route_to_port(0x0A02_0001, 0xFFFF_FFFF, TRUNK_A),
        entries(ROUTES, "to_group", {"dst": 0x0A02_0000}, group, masks={"dst": 0xFFFE_0000}),
        route_to_port(0x0A04_0000, 0xFFFF_FF00, SMALL),
        route_to_port(0x0A05_0000, 0xFFFF_0000, PLAIN),
        route_to_port(0x0A06_0000, 0xFFFF_0000, 999),  # a virtual port that leads nowhere
        entries(
            "ingress.routing.virtual_ports",
            "to_port",
            virtual,
            {"port": [*ORDERED_PORTS, *[TRUNK_A, TRUNK_B] * 4]},
        ),
        entries("ingress.routing.next_hops", "route", {"port": routed}, hops),
        entries("ingress.routing.next_hops", "bridge", {"port": PLAIN}, {"mtu": 2**32 - 1}),
        stamping,
        *acl_entries(AclTable.of(RULES)),
        *flowset_entries([EDGE], FLOWSET, SWITCH),
        *meter_entries(METERS, DIGEST, SWITCH),
        *delay_entries(SWITCH),
        *turn(0),
    ]


def host_entries():
    return [*meter_entries(HOST_METERS, DIGEST, HOST), *delay_entries(HOST), *turn(0, HOST)]


class NativeSwitch(NativeDevice):
    """With the `send` of `Bmv2`, and a clock that ticks with each frame."""

    now_ns = 0

    def send(self, port, frame, **departure):
        self.now_ns += 1000
        return self.pipeline.process(frame, port, self.now_ns, self.now_ns, **departure)

    def exchange(self, frames):
        return [self.send(510, frame)[1] for frame in frames]

    modify = NativeDevice.write
