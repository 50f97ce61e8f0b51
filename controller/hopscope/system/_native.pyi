from collections.abc import Mapping, Sequence
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from hopscope.model.snapshot import Cells, DigestLayout, FlowsetLayout
from hopscope.plan.balancing import HostBalancing
from hopscope.plan.congestion import SchemePlan
from hopscope.targets.v1model.entries import Entries

_Words = NDArray[np.uint64]
_Ids = NDArray[np.int32]

def decode_flowset(
    layout: FlowsetLayout, table: Cells, filter: Cells, /
) -> tuple[_Words, int, bool, bool]: ...
def find_flows(
    layout: FlowsetLayout, table: Cells, filter: Cells, offers: Sequence[_Words], at_edge: bool, /
) -> tuple[_Words, bool]: ...
def solve_counters(
    layout: FlowsetLayout, table: Cells, flows: _Words, briefly: bool, /
) -> tuple[_Words, bool, bool]: ...
def flow_places(layout: FlowsetLayout, flows: _Words, /) -> _Words: ...
def first_matches(
    values: _Words, masks: _Words, keys: _Words, first: int, /
) -> NDArray[np.int64]: ...
def decode_digests(
    layout: DigestLayout, upstream: Cells, downstream: Sequence[Cells], /
) -> tuple[_Words, int, int, bool, bool]: ...
def catalog(
    library: str, /
) -> list[tuple[str, str, int, list[tuple[str, int, float, float]], dict[str, float]]]: ...

class Pipeline:
    def apply(self, entries: Entries, /) -> None: ...
    def process(
        self,
        frame: bytes,
        port: int,
        arrival_ns: int,
        departure_ns: int,
        *,
        traffic_manager: bool = True,
        queue_bytes: int = 0,
        tx_bytes: int = 0,
        full: bool = False,
    ) -> tuple[int, bytes] | None: ...
    def process_many(
        self,
        headers: NDArray[np.uint8],
        lengths: NDArray[np.uint32],
        port: int,
        now_ns: int,
        kept_bytes: int,
        /,
    ) -> tuple[NDArray[np.uint16], NDArray[np.uint8]]: ...
    def read(
        self, name: str, first: int, words: int, words_per_row: int, /
    ) -> tuple[NDArray[np.uint32], _Words]: ...
    def clear(self, name: str, first: int, words: int, /) -> None: ...

class LiveProgram:
    def apply(self, entries: Entries, /) -> None: ...
    def handles(self, entries: Entries, /) -> list[int]: ...
    def read(
        self, name: str, first: int, words: int, words_per_row: int, /
    ) -> tuple[NDArray[np.uint32], _Words]: ...
    def clear(self, name: str, first: int, words: int, /) -> None: ...
    def set_counter(self, name: str, index: int, packets: int, size_bytes: int, /) -> None: ...
    def reset(self) -> None: ...
    def packet_out(self, frame: bytes, /) -> None: ...
    def take_packets_in(self) -> list[bytes]: ...
    def packets_in_fd(self) -> int: ...

class EmbeddedSwitch:
    def __init__(self, interfaces: Mapping[int, str], /) -> None: ...
    def program(self) -> LiveProgram: ...
    def packet_out(self, frame: bytes, /) -> None: ...

def switch_pipeline(sizes: Mapping[str, int], /) -> Pipeline: ...
def host_pipeline(sizes: Mapping[str, int], /) -> Pipeline: ...

class CaptureError(Exception): ...

class Content(Enum):
    CONTROL = 0
    IPV6_CONTROL = 1
    OPAQUE = 2
    PORTLESS = 3

class LeftOut:
    kind: str
    content: Content
    first_ns: int
    last_ns: int
    frames: int

class Survey:
    frames: int
    earliest_ns: int
    latest_ns: int
    ends_inside_a_frame: bool
    repeats: int
    depth: int
    has_wide_keys: bool
    dropped: int
    left_out: list[LeftOut]

def survey(path: bytes, opens_tunnels: bool, /) -> Survey: ...

class Sightings:
    def __init__(self, source: object, depth: int, /) -> None: ...
    def take(self, most: int, /) -> NDArray[np.uint64]: ...
    def addresses(self) -> dict[int, bytes]: ...

_Readout = tuple[NDArray[np.int64], list[tuple[_Words, NDArray[np.uint32], _Words]]]

class Replay:
    def add(
        self,
        upstream: object,
        first: Pipeline,
        second: Pipeline,
        far: Pipeline,
        drops: Sequence[int],
        downstream: object,
        routes: tuple[Entries, Entries] | None,
        /,
    ) -> None: ...
    def watch(
        self, node: Pipeline, name: str, first: int, words: int, words_per_row: int, /
    ) -> None: ...
    def send(self, epoch_ns: int, most_frames: int, most_rows: int, /) -> _Readout: ...
    def end_epoch(self) -> _Readout: ...
    def has_ended(self) -> bool: ...
    def frames_sent(self) -> int: ...

_Mac = Sequence[int]
_Endpoint = tuple[str, int, int, _Mac]
_Stats = tuple[int, int, int]

class Agent:
    def __init__(
        self,
        ports: Sequence[tuple[str, str, float, _Mac | None]],
        addresses: Sequence[str],
        payload_bytes: int,
        overhead_bytes: int,
        base_rtt_ps: int,
        give_up_ps: int,
        cc: SchemePlan | None,
        balance: HostBalancing,
        recovery: int,
        reordering_ps: int,
        ack_interval: int,
        chunk_packets: int,
        inbox_bytes: int,
        max_reads: int,
        record_within_ns: int,
        /,
    ) -> None: ...
    def take_records(self) -> bytes: ...
    def expose(self, data: int, size: int, readable: bool, writable: bool, /) -> int: ...
    def withdraw(self, key: int, /) -> None: ...
    def open(self, port: int, ipv6: bool, /) -> _Endpoint: ...
    def connect(self, qp: int, peer: _Endpoint, sport: int, payload: int | None, /) -> None: ...
    def close(self, qp: int, /) -> _Stats: ...
    def stats(self, qp: int, /) -> _Stats: ...
    def delays(self, qp: int, /) -> tuple[list[list[int]], list[list[int]]]: ...
    def write(
        self,
        qp: int,
        id: int,
        size: int,
        offset: int,
        key: int,
        data: int,
        immediate: int | None,
        /,
    ) -> None: ...
    def send(
        self,
        qp: int,
        id: int,
        size: int,
        offset: int,
        key: int,
        data: int,
        immediate: int | None,
        /,
    ) -> None: ...
    def receive(
        self, timeout_ns: int, qp: int | None, /
    ) -> tuple[int, bytes, int | None, tuple[int, int, int] | None] | None: ...
    def counters(self) -> dict[str, int]: ...
    def read(self, qp: int, id: int, size: int, offset: int, key: int, data: int, /) -> None: ...
    def poll(self, timeout_ns: int, /) -> list[tuple[int, int, int, int]]: ...
    def set_limit(self, qp: int, rate_bps: float, /) -> None: ...
    def add_group(self, rate_bps: float, port: int, /) -> int: ...
    def set_group_limit(self, group: int, rate_bps: float, port: int, /) -> None: ...
    def set_group(self, qp: int, group: int, /) -> None: ...
    def meters(self) -> LiveProgram: ...
    def dropped(self) -> tuple[int, int]: ...
    def stop(self) -> None: ...

def spread_load(
    first: _Ids, peers: _Ids, distances: NDArray[np.int8], load: NDArray[np.float64], /
) -> NDArray[np.float64]: ...
def ideal_end(
    needed: NDArray[np.int64],
    earliest: NDArray[np.float64],
    work: NDArray[np.float64],
    queue: NDArray[np.int64],
    nic: NDArray[np.int64],
    until_arrival: NDArray[np.float64],
    until_ack: NDArray[np.float64],
    events: NDArray[np.int64],
    waiting: NDArray[np.int64],
    /,
) -> float: ...
def least_costs(
    first: _Ids,
    peers: _Ids,
    distances: NDArray[np.int8],
    trunk_costs: NDArray[np.float64],
    nic_switches: _Ids,
    nic_costs: NDArray[np.float64],
    wanted: _Ids,
    /,
) -> NDArray[np.float64]: ...
def plan_clocks(
    nodes: int,
    hosts: int,
    links: _Ids,
    domains: int,
    nodes_in: _Ids,
    links_in: _Ids,
    root: int,
    hold: int,
    backups: bool,
    /,
) -> tuple[int, int, _Ids, _Ids, _Ids, _Ids, NDArray[np.bool_]]: ...
