"""A capture of real programs, against tshark's count of it."""

import json
import random
import signal
import subprocess
import sys
from collections import Counter
from decimal import Decimal

import pytest

from support import wait_for
from support.namespaces import namespaces, require

FIELDS = "frame.time_epoch ip.src ip.dst ip.proto tcp.srcport tcp.dstport udp.srcport udp.dstport"
FIELDS += " ip.id ip.len ipv6.src ipv6.dst ipv6.plen"
SERVER = "10.9.0.2"
# Plain HTTPServer would look its own name up.
WEB_SERVER = f"""
import http.server, socketserver
socketserver.TCPServer(("{SERVER}", 80), http.server.SimpleHTTPRequestHandler).serve_forever()
"""


@pytest.fixture(scope="module", params=["offloads on", "offloads off"])
def capture(request, tmp_path_factory):
    require("tcpdump", "tshark", "ping", "iperf3", "curl", "ethtool")
    folder = tmp_path_factory.mktemp("capture")
    (folder / "page").write_bytes(bytes(300_000))
    with namespaces(2, ipv6=True) as (client, server), (folder / "real.pcap").open("wb") as file:
        client.wire("eth0", server, "eth0")
        for number, side in enumerate((client, server), start=1):
            side.run(f"ip address add 10.9.0.{number}/24 dev eth0")
            if request.param == "offloads off":
                side.run("ethtool -K eth0 tso off gso off tx off")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        (folder / "web.py").write_text(WEB_SERVER)
        with (
            client.background(
                "tcpdump -i eth0 -n -U --immediate-mode -B 65536 -w -",
                stdout=file,
                stderr=subprocess.PIPE,
            ) as tcpdump,
            server.background(f"iperf3 --server --bind {SERVER}", **quiet),
            server.background(f"{sys.executable} web.py", cwd=folder, **quiet),
        ):
            assert "listening" in tcpdump.stderr.readline()
            wait_for(lambda: server.run("ss -Hltn").count("LISTEN") == 2)
            client.run(f"ping -n -c 5 -i 0.02 {SERVER}")
            client.run(f"ping -n -c 2 -i 0.02 -t 1 -s 4000 {SERVER}")
            client.run(f"iperf3 -c {SERVER} -P 4 -n 6M")
            wait_for(lambda: server.run("ss -Hltn").count("LISTEN") == 2)
            client.run(f"iperf3 -c {SERVER} -u -l 3000 -b 50M -n 300K")
            for _ in range(3):
                client.run(f"curl --noproxy * -sSf -o /dev/null http://{SERVER}/page")
            tcpdump.send_signal(signal.SIGINT)
            tcpdump.communicate(timeout=30)
    return folder / "real.pcap"


def dissect(capture):
    """Each frame's time, flow, IP id and size; None for one that is not IP."""
    command = [
        "tshark",
        "-n",
        "-r",
        capture,
        "-o",
        "ip.defragment:false",
        "-T",
        "fields",
        "-E",
        "occurrence=f",
    ]
    command += [f"-e{field}" for field in FIELDS.split()]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    frames = []
    for when, src, dst, proto, *ports, ip_id, size, src6, dst6, size6 in (
        line.split("\t") for line in lines
    ):
        if src6:  # The hosts have only link-local addresses, and send only ICMPv6.
            packet = (src6, dst6, 58, 0, 0), None, int(size6) + 40
            frames.append((int(Decimal(when) * 10**9), packet))
            continue
        of_proto = {"6": ports[:2], "17": ports[2:]}.get(proto, ["", ""])
        flow = src and (src, dst, int(proto), *(int(port or 0) for port in of_proto))
        frames.append((int(Decimal(when) * 10**9), flow and (flow, int(ip_id, 16), int(size))))
    return frames


def totals(packets):
    counts, sizes = Counter(), Counter()
    for flow, _, size in packets:
        counts[flow] += 1
        sizes[flow] += size
    return {flow: (counts[flow], sizes[flow], True) for flow in counts}


def flow_of(row):
    return row["src"], row["dst"], row["proto"], row["sport"], row["dport"]


@pytest.mark.parametrize("file_format", ["pcap", "pcapng"])
def test_flows_and_dropped_frames_equal_tsharks(capture, cli, tmp_path, file_format):
    frames = dissect(capture)
    assert {packet[0][2] for _, packet in frames if packet} - {58} == {1, 6, 17}
    assert not all(packet for _, packet in frames)  # ARP
    drops = set(random.Random(1).sample(range(1, len(frames) + 1), len(frames) // 10))
    (tmp_path / "drops").write_text("".join(f"{number}\n" for number in drops))
    subprocess.run(["editcap", "-F", file_format, capture, tmp_path / "copy"], check=True)
    cli("replay", "copy", "-o", "run", "--drop", "drops")

    def ask(*question):
        return json.loads(cli(*question, "--format", "json").stdout)

    sent = {number: packet for number, (_, packet) in enumerate(frames, start=1) if packet}
    for switch, lost in (("s1", ()), ("s2", drops)):
        rows = ask("flows", "run", "--switch", switch)
        found = {}
        for row in rows:  # ICMP has one for each type, and one for its later fragments.
            packets, size, _ = found.get(flow_of(row), (0, 0, True))
            found[flow_of(row)] = packets + row["packets"], size + row["bytes"], row["complete"]
        assert found == totals(packet for number, packet in sent.items() if number not in lost)

    start_ns = min(when for when, _ in frames)
    expected = Counter((*sent[n][:2], frames[n - 1][0] - start_ns) for n in drops & sent.keys())
    rows = ask("loss", "run", "--packets")
    assert Counter((flow_of(row), row["ip_id"], row["time_ns"]) for row in rows) == expected
    (link,) = ask("loss", "run")
    assert (link["from"], link["to"], link["lost"], link["complete"]) == (
        "s1",
        "s2",
        expected.total(),
        True,
    )
