"""Reads and clears registers with packets, for a switch whose API cannot. See sweep.p4."""

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hopscope.errors import TargetError
from hopscope.model.snapshot import Cells

CPU_PORT = 510
READ, CLEAR = 1, 2
WORDS_PER_REPLY = 16
# Each register's number, and the 64-bit limbs in a word of it.
REGISTERS = {
    "latest_arrival": (0, 1),
    "digests": (1, 2),
    "strays": (2, 1),
    "serials": (3, 1),
    "flow_filter": (4, 1),
    "flow_table": (5, 2),
    "port_counters": (6, 1),
    "queue_mirrors": (7, 1),
}

_ETHERNET = bytes(12) + b"\x88\xb5"
_HEADER = struct.Struct("!BBHIIQ")
_ATTEMPTS = 8


class Reply(NamedTuple):
    operation: int
    register_id: int
    live_epoch: int
    first_word: int
    boot: int
    now_ns: int
    words: bytes


def request(operation: int, register: str, first_word: int) -> bytes:
    return _ETHERNET + _HEADER.pack(operation, REGISTERS[register][0], 0, first_word, 0, 0)


def parse_reply(frame: bytes) -> Reply | None:
    """None for any other frame."""
    body = frame.removeprefix(_ETHERNET)
    if body == frame or len(body) < _HEADER.size:
        return None
    operation, register_id, epoch, first_word, boot, now_ns = _HEADER.unpack_from(body)
    words = body[_HEADER.size :][: 16 * WORDS_PER_REPLY]
    if operation == READ and len(words) < 16 * WORDS_PER_REPLY:
        return None
    return Reply(operation, register_id, epoch, first_word, boot, now_ns, words)


class InBandRegisters:
    """The register half of a `Device`.

    `exchange` sends frames to the CPU port, and gives back the replies that came in time.
    """

    def __init__(self, exchange: Callable[[Sequence[bytes]], Iterable[bytes]]) -> None:
        self._exchange = exchange

    def _ask(self, operation: int, register: str, first: int, words: int) -> list[Reply]:
        if first % WORDS_PER_REPLY or words % WORDS_PER_REPLY:
            raise ValueError(f"a sweep covers whole runs of {WORDS_PER_REPLY} words")
        wanted = range(first, first + words, WORDS_PER_REPLY)
        kind = operation, REGISTERS[register][0]
        replies: dict[int, Reply] = {}
        for _ in range(_ATTEMPTS):
            requests = [request(operation, register, at) for at in wanted if at not in replies]
            for reply in map(parse_reply, self._exchange(requests)):
                if reply is not None and reply[:2] == kind and reply.first_word in wanted:
                    replies[reply.first_word] = reply
            if len(replies) == len(wanted):
                return [replies[at] for at in wanted]
        raise TargetError(
            f"{len(wanted) - len(replies)} sweep requests for {register} got no reply"
        )

    def read(self, register: str, first: int, words: int, words_per_row: int) -> Cells:
        content = b"".join(reply.words for reply in self._ask(READ, register, first, words))
        limbs = REGISTERS[register][1]
        low_first = np.frombuffer(content, ">u8").reshape(-1, 2)[:, ::-1]
        rows = low_first[:, :limbs].astype(np.uint64).reshape(-1, limbs * words_per_row)
        indexes = np.flatnonzero(rows.any(axis=1))
        return Cells(indexes.astype(np.uint32), rows[indexes])

    def clear(self, register: str, first: int, words: int) -> None:
        self._ask(CLEAR, register, first, words)
