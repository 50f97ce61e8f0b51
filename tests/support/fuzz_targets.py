"""The fuzz targets of the parsers in Python. Each may refuse its bytes, and do nothing worse."""

import warnings
from contextlib import suppress
from functools import cache

import numpy as np

import hopscope
from hopscope.api.sweeps.grid import as_sweep
from hopscope.captures.files import read_frame_numbers
from hopscope.control.new_runs import fabric_decoder, new_manifest
from hopscope.decode.epochs import Epoch
from hopscope.decode.links import LinkDecoder
from hopscope.decode.pool import Pool
from hopscope.formats.hpcc_sim.config import Config
from hopscope.formats.hpcc_sim.files import read_traced
from hopscope.model.flow_files import read_flow_file
from hopscope.model.snapshot import Cells
from hopscope.model.topology_files import resolve_topology
from hopscope.model.workloads import load_distribution
from hopscope.plan.nodes import Capacity
from hopscope.plan.sketches import End, Span, plan_sketches
from hopscope.store.encoding import to_tables
from hopscope.store.manifest import read_manifest
from hopscope.targets.bfrt.schema import Schema
from hopscope.targets.v1model import in_band, snapshots
from hopscope.targets.v1model.registers import RegisterMap
from support.by_hand import bridge


@cache
def _star():
    return resolve_topology({"star": 4}, None)


@cache
def _plan():
    nodes = [bridge("s1", [0]), bridge("s2")]
    return plan_sketches(nodes, [Span(0, 1, 1, [End(1, 0)])], Capacity(2, 2, 0.5), 10**6, 1)


class _Noise:
    """Registers that hold the input, over and over."""

    def __init__(self, content):
        self._words = np.frombuffer(content + bytes(8 - len(content) % 8), np.uint64)

    def read(self, register, first, words, words_per_row):
        limbs = in_band.REGISTERS[register][1]
        self._words = np.roll(self._words, 7)
        rows = np.resize(self._words, (words // words_per_row, words_per_row * limbs))
        used = np.flatnonzero(rows.any(axis=1))
        return Cells(used.astype(np.uint32), rows[used])

    def clear(self, *_):
        pass


def _registers(path):
    content, plan = path.read_bytes(), _plan()
    in_band.parse_reply(bytes(12) + b"\x88\xb5" + content)
    noise = _Noise(content)
    taken = [snapshots.read_out(noise, RegisterMap.of(node), 0, 1, 0, 1) for node in plan.nodes]
    decoder = fabric_decoder(plan, LinkDecoder(plan.links, Pool()), True, Pool())
    decoder.decode(epoch := Epoch(0, 0, 1), dict(enumerate(taken)))
    for rows in epoch.all_rows():
        to_tables([rows], new_manifest(plan, "fuzz", 0, 1, {}))


def _bfrt(path):
    with suppress(hopscope.TargetError):
        schema = Schema(path.read_bytes())
        schema["t"].shape()


def _as_traffic(key):
    def read(path):
        fabric = {"topology": {"fat-tree": 4}, "duration": "1ms"}
        hopscope.parse_scenario(fabric | {"traffic": [{key: str(path)}]}).flows()

    return read


# By name: the file that it reads, and how.
TARGETS = {
    "scenario": ("scenario.yaml", hopscope.load_scenario),
    "fabric": ("fabric.yaml", hopscope.load_fabric),
    "sweep": ("sweep.yaml", as_sweep),
    "topology": ("topology.txt", hopscope.load_topology),
    "flows": ("flows.txt", lambda path: read_flow_file(path, _star())),
    "matrix": ("flows.cm", _as_traffic("flows")),
    "goal": ("job.goal", _as_traffic("schedule")),
    "chakra": ("job.0.et", _as_traffic("chakra")),
    "cdf": ("cdf.txt", load_distribution),
    "config": ("config.txt", lambda path: Config(path, {})),
    "fct": ("fct.txt", hopscope.read_fct),
    "lists": ("list.txt", lambda path: (read_frame_numbers(path, 99), read_traced(path))),
    "manifest": ("manifest.json", lambda path: read_manifest(path.parent)),
    "clock-plan": ("plan.json", lambda path: hopscope.check_clock_plan(_star(), path)),
    "bfrt": ("bfrt.json", _bfrt),
    "registers": ("registers", _registers),
}


def try_bytes(target, folder, content):
    name, read = TARGETS[target]
    (folder / name).write_bytes(content)
    with suppress(hopscope.InputError), warnings.catch_warnings():
        warnings.simplefilter("ignore", hopscope.HopscopeWarning)
        read(folder / name)
