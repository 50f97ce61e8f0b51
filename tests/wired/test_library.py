"""The P4 library in someone else's program, on real BMv2."""

import re
import subprocess
import time

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.l2 import Ether

import hopscope
from hopscope.targets.v1model.in_band import LIBRARY_REGISTERS
from support import ROOT
from support.live import HOPSCOPE, await_epochs
from support.namespaces import require
from support.wired import addresses, wired

SHELL = ROOT / "build" / "p4runtime-shell" / "bin" / "python"
LINKS = [("h1", "r1:1"), ("r1:2", "r2:2"), ("r2:1", "h2")]
# Its arguments are the address, the program's folder, and then each route as ADDRESS,PORT,MAC.
OWNER = """
import sys, p4runtime_sh.shell as sh
address, folder, *routes = sys.argv[1:]
program = sh.FwdPipeConfig(f"{folder}/router.txtpb", f"{folder}/router.json") if routes else None
sh.setup(device_id=1, grpc_addr=address, election_id=(0, 1), config=program, verbose=False)
for dst, port, mac in (route.split(",") for route in routes):
    entry = sh.TableEntry("routes")(action="forward")
    entry.match["dst"], entry.action["port"], entry.action["mac"] = dst + "/32", port, mac
    entry.insert()
if not routes:
    entry = sh.TableEntry("acl")(action="deny")
    entry.match["protocol"], entry.match["dport"] = "17", "53"
    entry.insert()
    print("primary", flush=True)
    sys.stdin.read()
sh.teardown()
"""
# A program may put headers of its own on the frames of the CPU port.
CPU_HEADERS = """
@controller_header("packet_out") header packet_out_t { bit<9> port; bit<7> padding; }
@controller_header("packet_in") header packet_in_t { bit<9> port; bit<7> padding; }
struct headers_t {
    packet_out_t packet_out;
    packet_in_t packet_in;"""


def printed(*arguments):
    return subprocess.run([HOPSCOPE, *arguments], check=True, capture_output=True, text=True).stdout


def compiled(folder, source):
    require("p4c-bm2-ss", "simple_switch_grpc")
    if not SHELL.exists():
        pytest.skip("p4runtime-shell is not installed; `make test` does that")
    (folder / "router.p4").write_text(source)
    options = ["-I", printed("p4", "--include-dir").strip(), "--p4runtime-files", "router.txtpb"]
    subprocess.run(
        ["p4c-bm2-ss", *options, "-o", "router.json", "router.p4"], cwd=folder, check=True
    )
    return folder


@pytest.fixture(scope="module", params=["example", "with CPU headers"])
def router(request, tmp_path_factory):
    source = printed("p4", "--example")
    if request.param != "example":
        source = source.replace("struct headers_t {", CPU_HEADERS)
    return compiled(tmp_path_factory.mktemp("router"), source)


def start_routers(fabric, router):
    fabric.start("r1", "r2")
    macs = {host: f"02:00:00:00:00:0{host[1]}" for host in fabric.hosts}
    for host in fabric.hosts:
        fabric.run(host, f"ip link set eth0 address {macs[host]} arp off")
    for name, own in (("r1", "h1"), ("r2", "h2")):
        routes = (f"{addresses(h)[0]},{1 if h == own else 2},{macs[h]}" for h in fabric.hosts)
        subprocess.run([SHELL, "-c", OWNER, fabric.address(name), router, *routes], check=True)


def test_the_example_adds_at_most_twenty_lines():
    lines = printed("p4", "--example").splitlines()[1:]
    added = [line for line in lines if line.endswith("// +")]
    assert len(added) <= 20
    assert not [line for line in lines if "hopscope" in line.lower() and line not in added]


def test_the_controller_asks_only_for_registers_that_the_library_has():
    library = (ROOT / "p4src/compiled/include/hopscope.p4").read_text()
    assert set(re.findall(r'@name\("\.(\w+)"\)', library)) >= LIBRARY_REGISTERS


def test_it_forwards_without_a_gap_while_telemetry_comes_and_goes(router, tmp_path):
    with wired(tmp_path, "bmv2", LINKS) as fabric:
        start_routers(fabric, router)
        at_host = fabric.tags_at("h2")
        path = fabric.write_file()
        assert {row["action"] for row in hopscope.dry_run(path).to_pylist()} == {"none"}
        with fabric.stream() as lost:
            with fabric.controller(routes="external"):
                between = fabric.tags_at("r2:2")
                await_epochs(tmp_path / "run", 2)
                assert between() > 500
                hook = "type filter hook egress device p2 priority 0"
                rule = "meta l4proto 253 @nh,272,16 9 numgen random mod 10 < 2 counter drop"
                fabric.run("r1", f"nft table netdev t {{ chain c {{ {hook}; {rule}; }}; }}")
                with fabric.udp("h1") as sender:
                    for _ in range(300):
                        sender.sendto(bytes(100), ("10.0.0.2", 9))
                        time.sleep(0.005)
                await_epochs(tmp_path / "run", 3)
            assert "r2 has no telemetry now" in printed("controller", path, "--remove")
            tags = fabric.tags_at("r2:2")
            time.sleep(0.5)
        assert (lost, tags(), at_host()) == ([], 0, 0)
        dropped = int(re.search(r"packets (\d+)", fabric.run("r1", "nft list table netdev t"))[1])
    (incident,) = [row for row in fabric.stored().diagnose().to_pylist() if row["packets"]]
    assert (incident["nodes"], incident["packets"]) == (["r1", "r2"], dropped)
    assert "random" in (incident["cause"], *incident["candidates"]) and dropped > 20


def test_it_stands_by_while_the_programs_own_controller_writes(router, tmp_path):
    with wired(tmp_path, "bmv2", LINKS) as fabric:
        start_routers(fabric, router)
        with fabric.controller(routes="external"), fabric.udp("h2") as dns:
            await_epochs(tmp_path / "run")
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            with subprocess.Popen(
                [SHELL, "-c", OWNER, fabric.address("r2"), router], **pipes
            ) as owner:
                assert "primary\n" in iter(owner.stdout.readline, "")
                reports = await_epochs(tmp_path / "run", 2, known=False)
                assert reports[-1].problems == {"r2": "another client is its primary"}
                assert fabric.arrivals() == 40
            await_epochs(tmp_path / "run")

            # The program's ACL sees the protocol and the port behind the tag.
            tags = fabric.tags_at("r2:2")
            dns.bind(("", 53))
            dns.settimeout(0.3)
            with fabric.udp("h1") as sender, pytest.raises(TimeoutError):
                sender.sendto(b"question", ("10.0.0.2", 53))
                dns.recv(100)
            assert tags() == 1
            await_epochs(tmp_path / "run", 2)
    run = fabric.stored()
    assert {row["node"] for row in run.coverage().to_pylist() if row["cause"] == "unread"} == {"r2"}
    assert run.diagnose().to_pylist() == []


def test_its_keys_and_records_are_those_of_our_own_switch(router, tmp_path):
    """A digest at one end of the link is the library's, and at the other it is our parser's."""
    bth = bytes.fromhex("0a00ffff00000123") + (77).to_bytes(4)
    ip = IP(src="10.0.0.1", dst="10.0.0.2")
    packets = [
        ip / TCP(flags="S"),
        ip / ICMP(type=13),
        ip / UDP(dport=4791) / bth,
        ip / UDP(dport=4791) / b"short",
        ip / UDP(dport=4789) / bytes.fromhex("0800000000000700") / Ether() / IP() / UDP(),
        IP(src=ip.src, dst=ip.dst, proto=17, frag=10) / bytes(24),
        IP(src=ip.src, dst=ip.dst, proto=253) / bytes(range(30)),
        ip / UDP(dport=14791, chksum=0) / bytes.fromhex("000000c7") / bth,
    ]
    with wired(tmp_path, "bmv2", LINKS) as fabric:
        start_routers(fabric, router)
        fabric.kill("r2")
        fabric.kind = "embedded"
        fabric.start("r2")
        hosts = [
            {"name": h, "address": addresses(h)[0], "mac": f"02:00:00:00:00:0{h[1]}"}
            for h in fabric.hosts
        ]
        switches = [{"name": "r1"}, {"name": "r2", "grpc": fabric.address("r2")}]
        own = {"hosts": hosts, "switches": switches, "blackboxes": ["r1"], "telemetry": False}
        with hopscope.Controller(fabric.write_file(**own), tmp_path / "owner"):
            pass  # It has written r2's routes.
        with (
            fabric.controller(routes="external", queue="100KB", rate="100Mbps"),
            fabric.nodes["h1"].raw_socket("eth0") as sender,
            fabric.nodes["h2"].raw_socket("eth0") as receiver,
        ):
            arrived = []
            for packet in packets:
                sender.send(bytes(Ether(dst="02:00:00:00:00:09") / packet))
                while (frame := receiver.recv(2000))[26:30] != bytes([10, 0, 0, 1]):
                    pass
                arrived.append(frame[34:])
            await_epochs(tmp_path / "run", 3)
    assert arrived[:-1] == [bytes(packet)[20:] for packet in packets[:-1]]
    assert (arrived[-1][8] >> 4, len(arrived[-1]), arrived[-1][-12:]) == (2, 8 + 4 + 16 + 12, bth)
    assert int.from_bytes(arrived[-1][4:6]) == len(arrived[-1])
    run = fabric.stored()
    sql = """SELECT sum(sent), sum(lost), sum(extra) FROM link_epochs JOIN links USING (link)
             WHERE "from" = 'r1' AND "to" = 'r2'"""
    assert list(run.sql(sql).to_pylist()[0].values()) == [len(packets), 0, 0]
    flows = [
        run.flows(switch=name, src="h1").drop_columns("switch").to_pylist() for name in ("r1", "r2")
    ]
    assert flows[0] == flows[1] and {row["qp"] for row in flows[0]} == {None, 0x123}
