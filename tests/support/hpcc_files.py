"""Writes the HPCC simulator's input files, runs them, and reads what comes out."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import hopscope

RECEIVE, ENQUEUE, DEQUEUE, DROP = range(4)
DATA, ACK, NAK, PAUSE = 0x11, 0xFC, 0xFD, 0xFE
_FIELDS = {
    "time": ("u8", 0), "node": ("u2", 8), "port": ("u1", 10), "queue": ("u1", 11),
    "queue_bytes": ("u4", 12), "src": ("u4", 16), "dst": ("u4", 20), "size": ("u2", 24),
    "protocol": ("u1", 26), "event": ("u1", 27), "ecn": ("u1", 28), "is_switch": ("u1", 29),
    "rest": ("V24", 32),
}  # fmt: skip
RECORD = np.dtype(_FIELDS)

# For 100 Gbit/s hosts, with the values of the HPCC paper's scripts.
USUAL = {
    "TOPOLOGY_FILE": "topology.txt",
    "FLOW_FILE": "flow.txt",
    "SIMULATOR_STOP_TIME": 4,
    "CC_MODE": 3,
    "BUFFER_SIZE": 32,
    "KMIN_MAP": "1 100000000000 400",
    "KMAX_MAP": "1 100000000000 1600",
    "PMAX_MAP": "1 100000000000 0.2",
    "ALPHA_RESUME_INTERVAL": 1,
    "RP_TIMER": 300,
    "FAST_RECOVERY_TIMES": 1,
    "EWMA_GAIN": 1 / 256,
    "RATE_AI": "50Mb/s",
    "RATE_HAI": "200Mb/s",
    "VAR_WIN": 1,
    "MI_THRESH": 0,
    "MULTI_RATE": 0,
    "L2_ACK_INTERVAL": 1,
}
WINDOWLESS = {"HAS_WIN": 0, "VAR_WIN": 0}
TRACED = {"TRACE_FILE": "trace.txt", "TRACE_OUTPUT_FILE": "out.tr"}


def topology_text(switches, links):
    """A link is its two nodes, and then its rate, delay and error rate unless they are usual."""
    rows = [[*link, *("100Gbps", "1us", 0)[len(link) - 2 :]] for link in links]
    nodes = 1 + max(max(link[:2]) for link in links)
    lines = [[nodes, len(switches), len(links)], switches, *rows]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def star(hosts, *wire):
    """The switch is node 0."""
    return topology_text([0], [(0, host, *wire) for host in range(1, hosts + 1)])


def flows_text(flows):
    """A flow is its two hosts and its size, and then its start unless that is 2 s."""
    rows = (f"{src} {dst} 3 100 {size} {(*start, 2)[0]}\n" for src, dst, size, *start in flows)
    return f"{len(flows)}\n{''.join(rows)}"


def write_inputs(folder, topology, flows, traced=(), **keys):
    (folder / "topology.txt").write_text(topology)
    (folder / "flow.txt").write_text(flows if isinstance(flows, str) else flows_text(flows))
    (folder / "trace.txt").write_text(" ".join(map(str, [len(traced), *traced])))
    keys = USUAL | (TRACED if traced else {}) | keys
    lines = (f"{key} {value}\n" for key, value in keys.items() if value is not None)
    (folder / "config.txt").write_text("".join(lines))
    return folder / "config.txt"


@dataclass
class Outputs:
    folder: Path
    result: hopscope.HpccResult
    warnings: list[str]

    def lines(self, name):
        return (self.folder / name).read_text().splitlines()

    def fct(self):
        """By flow, in finishing order: its size, start, completion time and standalone time."""
        return np.array([line.split()[4:] for line in self.lines("fct.txt")], np.int64)

    def queue_kb(self, node, port):
        """Of each sample, in the last block."""
        line = [line for line in self.lines("qlen.txt") if line.startswith(f"{node} {port} ")][-1]
        counts = list(map(int, line.split()[2:]))
        return np.repeat(np.arange(len(counts)), counts)

    def trace(self):
        """The ports' rates, the bandwidth-delay product, and the records."""
        data = (self.folder / "out.tr").read_bytes()
        end = 4 + 11 * struct.unpack_from("=I", data)[0]
        rates = {(node, port): bps for node, port, bps in struct.iter_unpack("=HBQ", data[4:end])}
        return (
            rates,
            struct.unpack_from("=I", data, end)[0],
            np.frombuffer(data, RECORD, -1, end + 4),
        )


def run_config(config, **arguments):
    said = []
    result = hopscope.run_hpcc_config(config, on_warning=lambda w: said.append(str(w)), **arguments)
    return Outputs(config.parent, result, said)
