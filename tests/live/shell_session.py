"""Run by p4runtime-shell's own Python. Prints what it saw as JSON."""

import json
import sys

import p4runtime_sh.shell as sh
from p4runtime_sh.p4runtime import P4RuntimeWriteException

address, p4info, program, frame = sys.argv[1:]
sh.setup(device_id=1, grpc_addr=address, config=sh.FwdPipeConfig(p4info, program), verbose=False)


def entry(table, action, match, **params):
    made = sh.TableEntry(table)(action=action)
    for name, value in match.items():
        made.match[name] = value
    for name, value in params.items():
        made.action[name] = value
    return made


rule = entry("rules", "permit", {"proto": "17&&&0xff"})
rule.priority = 3
route = entry("routes", "to_virtual_port", {"dst": "10.0.0.0/8"}, index="1")
for made in (
    rule,
    route,
    entry("virtual_ports", "to_port", {"index": "1"}, port="510"),
    entry("next_hops", "bridge", {"port": "510"}, mtu="1500"),
):
    made.insert()
seen = {}
try:
    route.insert()
except P4RuntimeWriteException as error:
    seen["again"] = [part.canonical_code for _, part in error.errors]

arrivals = sh.PacketIn()
sh.PacketOut(bytes.fromhex(frame)).send()
seen["packets"] = [message.packet.payload.hex() for message in arrivals.sniff(timeout=2)]
counter = sh.CounterEntry("received")
counter.index = 510
seen["received"] = [found.packet_count for found in counter.read()]
seen["hits"] = [found.packet_count for found in sh.DirectCounterEntry("hits").read()]

route.action["index"] = "2"
route.modify()
seen["routes"] = [
    [found.match["dst"].lpm.prefix_len, found.action["index"].value.hex()]
    for found in sh.TableEntry("routes").read()
]
route.delete()
seen["left"] = len(list(sh.TableEntry("routes").read()))
sh.teardown()
print(json.dumps(seen))
