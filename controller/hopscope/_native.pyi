from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from hopscope.model.snapshot import Cells, DigestLayout, FlowsetLayout

_Words = NDArray[np.uint64]

def decode_flowset(
    layout: FlowsetLayout, table: Cells, filter: Cells, /
) -> tuple[_Words, int, bool, bool]: ...
def decode_digests(
    layout: DigestLayout, upstream: Cells, downstream: Sequence[Cells], /
) -> tuple[_Words, int, int, bool, bool]: ...

class Pipeline:
    def apply(
        self,
        table: str,
        operation: int,
        action: str,
        count: int,
        keys: Mapping[str, _Words],
        masks: Mapping[str, _Words],
        priority: _Words,
        params: Mapping[str, _Words],
        /,
    ) -> None: ...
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
    def read(
        self, name: str, first: int, words: int, words_per_row: int, /
    ) -> tuple[NDArray[np.uint32], _Words]: ...
    def clear(self, name: str, first: int, words: int, /) -> None: ...

def switch_pipeline(sizes: Mapping[str, int], /) -> Pipeline: ...
def host_pipeline(sizes: Mapping[str, int], /) -> Pipeline: ...

class CaptureError(Exception): ...

class Survey:
    frames: int
    earliest_ns: int
    latest_ns: int
    ends_inside_a_frame: bool
    first_cut_header: int

def survey(path: bytes, /) -> Survey: ...

class Replay:
    def __init__(
        self,
        path: bytes,
        first: Pipeline,
        second: Pipeline,
        origin_ns: int,
        frames: int,
        drops: Sequence[int],
        /,
    ) -> None: ...
    def next_time_ns(self) -> int | None: ...
    def send(self, start_ns: int, stop_ns: int, limit: int, /) -> None: ...
    def frames_sent(self) -> int: ...
