"""What the lab's tests share."""

import json
import signal
import subprocess
import sys
import warnings
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from hopscope.errors import InputError
from hopscope.live.lab.privileges import require_privileges
from support.namespaces import require

# h0 and h1 are on s1, and h2 on s2. A host's address is 11.0.N.1.
CHAIN = {
    "rate": "4Mbps",
    "delay": "0s",
    "hosts": ["h0", "h1", "h2"],
    "switches": ["s1", "s2"],
    "links": [["h0", "s1"], ["h1", "s1"], ["s1", "s2"], ["s2", "h2"]],
}
# From s1 to s2 there are two ways, so repair could leave either.
DIAMOND = {
    "rate": "1Mbps",
    "delay": "0s",
    "hosts": ["h0", "h1", "h2"],
    "switches": ["s1", "a", "b", "s2"],
    "links": [
        *({"ends": ends, "rate": "2Mbps"} for ends in (["h0", "s1"], ["h1", "s1"], ["s2", "h2"])),
        *(["s1", middle] for middle in "ab"),
        *([middle, "s2"] for middle in "ab"),
    ],
}


def require_lab(*programs):
    require(*programs)
    try:
        require_privileges(captures=True)
    except InputError as error:
        pytest.skip(str(error))


def scenario(**changes):
    return {"topology": CHAIN, "duration": "60s", "pfc": False} | changes


def address(host):
    return f"11.0.{host[1:]}.1"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def python(code, *arguments):
    return [sys.executable, "-c", code, *map(str, arguments)]


@contextmanager
def background(lab, node, command, ready=None, ending=signal.SIGKILL):
    """Starts a program, and waits for a line of its output that has `ready` in it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with lab.popen(node, command, **pipes) as process:
        try:
            assert ready is None or any(ready in line for line in process.stdout)
            yield process
        finally:
            process.send_signal(ending)


_SEND = """
import socket, struct, sys, time
dst, first, count, gap = socket.inet_aton(sys.argv[1]), *map(int, sys.argv[2:4]), float(sys.argv[4])
raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW)
for ip_id in range(first, first + count):
    header = struct.pack("!BxHH2xBB2x4x4s", 0x45, 0, ip_id, 64, 200, dst)
    raw.sendto(header + bytes(26), (sys.argv[1], 0))
    time.sleep(gap)
"""


def numbered_packets(dst, first, count, gap_seconds=0.002):
    """A command that sends packets of protocol 200, whose IP ids count up from `first`."""
    return python(_SEND, address(dst), first, count, gap_seconds)


def nft_drop(lab, node, interface, condition, side="egress"):
    hook = f'type filter hook {side} device "{interface}" priority 0'
    lab.run(
        node, ["nft", f"table netdev test {{ chain c {{ {hook}; {condition} counter drop; }}; }}"]
    )


def nft_dropped(lab, node):
    listed = json.loads(lab.run(node, ["nft", "-j", "list", "table", "netdev", "test"]))["nftables"]
    steps = (step for item in listed for step in item.get("rule", {}).get("expr", ()))
    return sum(step["counter"]["packets"] for step in steps if "counter" in step)


def unsure(ask, **filters):
    """An answer that may come with warnings, as rows."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ask(**filters).to_pylist()


def tshark_flows(capture):
    """Packets and bytes by five-tuple."""
    fields = [
        "ip.src",
        "ip.dst",
        "ip.proto",
        "ip.len",
        "tcp.srcport",
        "tcp.dstport",
        "udp.srcport",
        "udp.dstport",
    ]
    command = ["tshark", "-r", capture, "-Y", "ip", "-T", "fields", "-E", "occurrence=f"]
    packets, sizes = Counter(), Counter()
    listed = subprocess.check_output(command + [f"-e{name}" for name in fields], text=True)
    for line in listed.splitlines():
        src, dst, proto, size, *ports = line.split()
        key = src, dst, int(proto), *map(int, ports if proto != "1" and ports else (0, 0))
        packets[key] += 1
        sizes[key] += int(size)
    return {key: (packets[key], sizes[key]) for key in packets}
