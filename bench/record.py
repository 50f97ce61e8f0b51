"""What recording Linux's TCP costs, beside tcpdump, on the DETER paper's web-search workload.

It needs root. A client and ten servers run in two network namespaces of their own, with packets of
1,500 bytes. docs/internals/performance.md has the results.
"""

import argparse
import gzip
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from selectors import EVENT_READ, DefaultSelector
from threading import Thread

import numpy as np

import hopscope
from measuring import HOPSCOPE

_SERVER, _PORT, _SERVERS = "10.0.0.2", 5201, 10
_INCAST_BYTES, _INCAST_SHARE = 250_000, 0.2
_BLOCK = memoryview(bytes(2**20))


def _answer(connection: socket.socket) -> None:
    while left := int.from_bytes(connection.recv(8)):
        while left:
            left -= connection.send(_BLOCK[:left])


def _serve() -> None:
    listener = socket.create_server((_SERVER, _PORT))
    print(flush=True)
    for _ in range(_SERVERS):
        Thread(target=_answer, args=[listener.accept()[0]]).start()


def _requests(total_bytes: float) -> Iterator[dict[int, int]]:
    """The bytes to ask of each server at once."""
    traffic = [{"workload": "websearch", "load": 0.5}]
    keys = {"topology": {"star": 2}, "duration": "1s", "traffic": traffic}
    random, asked, in_incasts = np.random.default_rng(1), 0, 0
    for size in hopscope.parse_scenario(keys).flows().whole().size_bytes.tolist():
        yield {int(random.integers(_SERVERS)): size}
        asked += size
        while in_incasts < _INCAST_SHARE * asked:
            yield dict.fromkeys(range(_SERVERS), _INCAST_BYTES)
            asked, in_incasts = (n + _SERVERS * _INCAST_BYTES for n in (asked, in_incasts))
        if asked > total_bytes:
            return


def _ask(total_bytes: float) -> None:
    """Prints the CPU seconds of the whole machine while it asked, since probes and copies run in
    whichever process sends the packet."""
    requests, room = list(_requests(total_bytes)), bytearray(2**20)
    connections = [socket.create_connection((_SERVER, _PORT)) for _ in range(_SERVERS)]
    selector = DefaultSelector()
    for number, connection in enumerate(connections):
        selector.register(connection, EVENT_READ, number)
    before = _busy_seconds()
    for left in requests:
        for number, size in left.items():
            connections[number].send(size.to_bytes(8))
        while any(left.values()):
            for key, _ in selector.select():
                left[key.data] -= connections[key.data].recv_into(room)
    time.sleep(0.2)
    print(_busy_seconds() - before)


def _busy_seconds() -> float:
    idle_ticks = sum(map(int, Path("/proc/stat").read_text().split()[4:6]))
    return time.monotonic() * (os.cpu_count() or 1) - idle_ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def _hosts(has_offloads: bool) -> Iterator[list[list[str]]]:
    """Gives the words that run a command on the client, and on the server."""
    names = [f"hopscope-bench-{os.getpid()}-{side}" for side in "ab"]

    def ip(words: str) -> None:
        subprocess.run(["ip", *words.split()], check=True)

    with ExitStack() as stack:
        for name in names:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
        ip(f"-n {names[0]} link add eth0 type veth peer name eth0 netns {names[1]}")
        for number, name in enumerate(names, 1):
            ip(f"-n {name} address add 10.0.0.{number}/24 dev eth0")
            ip(f"-n {name} link set eth0 up" + " gso_max_segs 1" * (not has_offloads))
        yield [["ip", "netns", "exec", name] for name in names]


def _tools(folder: Path, side: int) -> dict[str, list[str]]:
    dump = f"tcpdump -Z root -i eth0 -s 96 -B 65536 -w {folder}/{side}.pcap tcp"
    record = [str(HOPSCOPE), "record", "-o", f"{folder}/{side}", "--host", f"h{side}"]
    return {"nothing": [], "tcpdump": dump.split(), "hopscope": record}


def _measure(hosts: Sequence[list[str]], tool: str, folder: Path, total_bytes: float) -> float:
    own = [sys.executable, __file__]
    with ExitStack() as stack:
        for side, host in enumerate(hosts if tool != "nothing" else ()):
            command = [*host, *_tools(folder, side)[tool]]
            watcher = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE))
            stack.callback(watcher.communicate)
            stack.callback(watcher.terminate)
            assert watcher.stderr and watcher.stderr.readline()
        server = subprocess.Popen([*hosts[1], *own, "--serve"], stdout=subprocess.PIPE)
        stack.enter_context(server)
        stack.callback(server.kill)
        assert server.stdout and server.stdout.readline()
        return float(subprocess.check_output([*hosts[0], *own, "--ask", str(total_bytes)]))


def _compare(has_offloads: bool, total_bytes: float, rounds: int) -> None:
    costs: dict[str, list[float]] = {"nothing": [], "tcpdump": [], "hopscope": []}
    with _hosts(has_offloads) as hosts, tempfile.TemporaryDirectory() as scratch:
        for number in range(rounds):
            (folder := Path(scratch, str(number))).mkdir()
            for tool, seconds in costs.items():
                seconds.append(_measure(hosts, tool, folder, total_bytes))
            if number < rounds - 1:
                for capture in folder.glob("*.pcap"):
                    capture.unlink()
        run = hopscope.merge([folder / "0", folder / "1"], folder / "both")
        packets = run.rerun()
        stored = sum(path.stat().st_size for path in folder.glob("[01]/tables/records/*"))
        traces = sum(len(gzip.compress(path.read_bytes(), 6)) for path in folder.glob("*.pcap"))
    base, on_wire = statistics.median(costs["nothing"]), np.sum(packets["segments"].to_numpy())
    print(f"With{'' if has_offloads else 'out'} offloads: {len(packets):,} packets at the hosts,")
    print(f"  {on_wire:,} on the wire, and {base:.2f} CPU seconds without a tool")
    for tool in ("tcpdump", "hopscope"):
        shares = np.divide(costs[tool], costs["nothing"]) - 1
        low, middle, high = np.quantile(shares, [0.25, 0.5, 0.75])
        print(f"  {tool}: {middle:+.1%} (quartiles {low:+.1%} and {high:+.1%})")
    print(f"  the records of both ends: {stored / on_wire:.2f} bytes a packet on the wire,")
    print(f"  and {stored / traces:.1%} of tcpdump's gzipped files")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=0.2, help="without offloads")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--ask", type=float, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        _serve()
    elif arguments.ask:
        _ask(arguments.ask)
    else:
        for offloads in (False, True):
            _compare(offloads, arguments.gigabytes * (5e9 if offloads else 1e9), arguments.rounds)
