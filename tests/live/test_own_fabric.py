"""A fabric that is wired by hand, as docs/controller.md has it: no Mininet, and its own numbers."""

import json
import socket
from contextlib import ExitStack

import pytest

import hopscope
from support.labs import unsure
from support.live import HOPSCOPE, SWITCHES, await_epochs, fabric_file, running_switch, serving
from support.namespaces import namespaces, require


@pytest.mark.parametrize("kind", SWITCHES)
def test_a_metered_host_and_a_plain_one(kind, tmp_path):
    require("ping", "nft")
    switch_address, agent_address = (f"unix:{tmp_path / name}" for name in "sa")
    with ExitStack() as stack:
        h1, nic, s1, h2 = stack.enter_context(namespaces(4))
        h1.wire("eth0", nic, "stack")
        nic.wire("wire", s1, "left")
        s1.wire("right", h2, "eth0")
        for host, name in ((nic, "wire"), (s1, "left")):
            host.run(f"ip link set {name} mtu 1632")
        for number, host in enumerate((h1, h2), start=1):
            host.run(f"ip link set eth0 address 02:00:00:00:00:0{number} arp off")
            host.run(f"ip address add 10.0.0.{number}/24 dev eth0")
        stack.enter_context(
            running_switch(kind, switch_address, {7: "left", 3: "right"}, s1.prefix)
        )
        hosts = [
            {
                "name": "h1",
                "address": "10.0.0.1",
                "mac": "02:00:00:00:00:01",
                "grpc": agent_address,
            },
            {"name": "h2", "address": "10.0.0.2", "mac": "02:00:00:00:00:02"},
        ]
        fabric = fabric_file(tmp_path, switch_address, hosts=hosts)
        controller = stack.enter_context(hopscope.Controller(fabric, tmp_path / "run"))

        agent = [*nic.prefix, HOPSCOPE, "agent", "--port", "wire@stack", "--listen", agent_address]
        stack.enter_context(serving(agent, agent_address))
        since = await_epochs(controller.folder)[0].start_ns
        hook = "type filter hook egress device left priority 0"
        rule = "ether type ip numgen inc mod 10 == 3 drop"
        s1.run(f"nft table netdev t {{ chain c {{ {hook}; {rule}; }}; }}")
        assert "10 packets transmitted, 9 received" in h1.run("ping -c10 -i0.05 -s1472 10.0.0.2")
        until = await_epochs(controller.folder, 3)[-1].stop_ns

    run = controller.run()
    (link,) = unsure(run.loss, since=since, until=until)
    assert (link["from"], link["port"], link["to"], link["sent"], link["lost"]) == (
        "s1",
        7,
        "h1",
        10,
        1,
    )
    assert [(row["port"], row["peer"]) for row in unsure(run.ports)] == [(3, "h2"), (7, "h1")]
    assert [row["bytes"] for row in unsure(run.flows)] == [15_000] * 2


def test_the_embedded_switch_reads_the_kernels_queue(tmp_path):
    require("tc")
    address = f"unix:{tmp_path / 's'}"
    with ExitStack() as stack:
        h1, s1, h2 = stack.enter_context(namespaces(3))
        h1.wire("eth0", s1, "left")
        s1.wire("right", h2, "eth0")
        for number, host in enumerate((h1, h2), start=1):
            host.run(f"ip link set eth0 address 02:00:00:00:00:0{number} arp off")
            host.run(f"ip address add 10.0.0.{number}/24 dev eth0")
        s1.run("tc qdisc add dev right root tbf rate 1mbit burst 4300 limit 20000")
        stack.enter_context(running_switch("embedded", address, {7: "left", 3: "right"}, s1.prefix))
        fabric = fabric_file(tmp_path, address, repair=True)
        controller = stack.enter_context(hopscope.Controller(fabric, tmp_path / "run"))
        since = await_epochs(controller.folder)[0].start_ns
        with h1.call(lambda: socket.socket(socket.AF_INET, socket.SOCK_DGRAM)) as sender:
            for _ in range(100):
                sender.sendto(bytes(1000), ("10.0.0.2", 9))
            sender.sendto(b"", ("10.0.0.9", 9))  # The switch has no route for it.
        reports = await_epochs(controller.folder, 5)
        dropped = json.loads(s1.run("tc -s -j qdisc show dev right"))[0]["drops"]

    run = controller.run()
    shaped, plain = unsure(run.ports, since=since)
    assert shaped["drop_buffer"] == dropped > 50 and 15_000 < shaped["max_queue_bytes"] <= 20_000
    assert plain["drop_buffer"] is plain["max_queue_bytes"] is None
    found = {(row["cause"], *row["nodes"], row["packets"]) for row in unsure(run.diagnose)}
    assert found == {("congestion", "s1", "h2", dropped), ("blackhole", "s1", 1)}
    (stray,) = (row for row in unsure(run.diagnose) if row["cause"] == "blackhole")
    assert stray["pattern"].startswith("src=h1 dst=10.0.0.9 proto=udp")
    assert stray["evidence"].endswith("no host has the destination address")
    assert all(
        {"no-meter"} <= {gap.cause for gap in report.gaps if gap.hides_losses} for report in reports
    )
