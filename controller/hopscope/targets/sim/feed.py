"""Hands flows to the simulator a batch at a time, and makes rows of those that start and end."""

import math
from collections.abc import Iterator

import numpy as np

from hopscope.model import units
from hopscope.model.flows import NONE
from hopscope.model.records import Rows
from hopscope.plan.paths import Paths
from hopscope.targets.nic_delays import HOP_COLUMNS, TIME_COLUMNS, delay_rows
from hopscope.targets.sim.process import Reply, Simulator
from hopscope.targets.sim.setup import Prepared

_FLOWS_PER_BATCH = 4096
_END_COLUMNS = ("id", "outcome", "end_ps", "acked_bytes", "resent_packets", "timeouts")


class FlowFeed:
    def __init__(self, simulator: Simulator, prepared: Prepared) -> None:
        self._simulator = simulator
        self._prepared = prepared
        self._flows = flows = prepared.flows
        series = prepared.scenario.series
        self._watched = series.chosen_flows(prepared.scenario.topology, flows) if series else None
        self._start_ps = flows.start_ps.copy() if len(flows.gates.delay_ps) else flows.start_ps
        self._ideal_ps = np.empty(len(flows))
        self._given = 0
        self.started = 0
        self.ended = 0
        counts = np.bincount(flows.gates.gate, minlength=len(flows.gates.delay_ps))
        simulator.call(
            "add_gates",
            flows=counts,
            delay_ps=flows.gates.delay_ps,
            planned_ps=flows.gates.planned_ps,
        )

    @property
    def next_start_ps(self) -> float:
        """Of the flows that the simulator has yet to hear of."""
        f = self._flows
        return int(f.start_ps[self._given]) if self._given < len(f) else math.inf

    def give(self, routed: Paths) -> None:
        """The next batch. Their senders take the NICs that serve in `routed`."""
        f = self._flows
        ids = np.arange(self._given, min(self._given + _FLOWS_PER_BATCH, len(f)))
        src, dst = f.src[ids], f.dst[ids]
        paths = self._prepared.fabric.paths.of_flows(src, dst, f.size_bytes[ids], ids)
        self._ideal_ps[ids] = paths.ideal_fct_ps
        pairs = slice(*np.searchsorted(f.gates.flow, [ids[0], ids[-1] + 1]))
        self._simulator.call(
            "add_flows",
            id=ids,
            start_ps=f.start_ps[ids],
            src=src,
            dst=dst,
            bytes=f.size_bytes[ids],
            sport=f.sport[ids],
            port=routed.sender_ports(src, dst, ids, paths.port),
            traffic_class=np.searchsorted(self._prepared.priorities, f.priority[ids]),
            base_rtt_ps=paths.base_rtt_ps,
            bdp_bytes=paths.bdp_bytes.tobytes(),
            limit_bps=f.limit_bps[ids],
            gate=f.gate[ids].astype(np.uint32),
            counted_flow=f.gates.flow[pairs],
            counting_gate=f.gates.gate[pairs],
            dport=f.dport[ids] if self._prepared.scenario.profile.ecmp == "hpcc-sim" else (),
            watched=() if self._watched is None else ids[self._watched[ids]],
        )
        self._given += len(ids)

    def rows(self, reply: Reply) -> Iterator[Rows]:
        f = self._flows
        ids, start_ps = reply.table("starts", 2)
        self._start_ps[ids] = start_ps
        self.started += len(ids)
        starts = {
            "id": ids,
            "src": f.src[ids],
            "dst": f.dst[ids],
            "sport": f.sport[ids],
            "size_bytes": f.size_bytes[ids],
            "start_ns": start_ps // units.NANOSECOND,
            "ideal_fct_ns": self._ideal_ps[ids] / units.NANOSECOND,
        }
        yield Rows("transfers", starts)
        in_jobs = ids[f.job[ids] != NONE]
        yield Rows("job_transfers", {"id": in_jobs, "job": f.job[in_jobs]})

        ends = dict(zip(_END_COLUMNS, reply.table("ends", len(_END_COLUMNS)), strict=True))
        self.ended += len(ends["id"])
        times = {
            "elapsed_ns": (ends["end_ps"] - self._start_ps[ends["id"]]) / units.NANOSECOND,
            "ideal_fct_ns": self._ideal_ps[ends["id"]] / units.NANOSECOND,
        }
        yield Rows("transfer_ends", ends | times)
        delays = reply.table("delays", TIME_COLUMNS), reply.table("hop_delays", HOP_COLUMNS)
        yield from delay_rows(*delays, f.limit_bps, self._prepared.fabric.scheme.rates)
