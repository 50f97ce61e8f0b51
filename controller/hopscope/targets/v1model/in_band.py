"""The frames of the CPU port. Most read and clear registers, for a switch whose API cannot: see
readout.p4."""

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hopscope.errors import TargetError
from hopscope.model.flow_key import Words
from hopscope.model.snapshot import Cells
from hopscope.targets.punts import Punt, Reason

CPU_PORT = 510
PROBE, READ, CLEAR, READ_WIDE, CLEAR_WIDE, _SEND, _PUNT = range(7)
WORDS_PER_REPLY = 16
WIDE_WORDS = 128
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
    "delays": (8, 1),
    "dahu_loads": (9, 1),
}
LIBRARY_REGISTERS = REGISTERS.keys() - {"dahu_loads"}  # Another's program does its own routing.

_WIDE = {READ: READ_WIDE, CLEAR: CLEAR_WIDE}
_WIDE_REGISTERS = ("digests", "flow_filter", "flow_table")
_REPLY_BYTES = {READ: 16 * WORDS_PER_REPLY, READ_WIDE: 16 * WIDE_WORDS}
_PADDING = bytes(_REPLY_BYTES[READ_WIDE] - _REPLY_BYTES[READ])
ETHERNET = bytes(12) + b"\x88\xb5"
_HEADER = struct.Struct("!BBHIIQ")
_PUNT_HEADER = struct.Struct("!BBHH")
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
    header = _HEADER.pack(operation, REGISTERS[register][0], 0, first_word, 0, 0)
    return ETHERNET + header + _PADDING * (operation == READ_WIDE)


def sending(port: int, frame: bytes) -> bytes:
    """A request to send that frame out of that port."""
    return ETHERNET + _HEADER.pack(_SEND, 0, 0, port, 0, 0) + frame


def punted(punt: Punt) -> bytes:
    return ETHERNET + _PUNT_HEADER.pack(_PUNT, *punt[:3]) + punt.frame


def parse_punt(frame: bytes) -> Punt | None:
    """None for any other frame."""
    body = frame.removeprefix(ETHERNET)
    if body == frame or len(body) < _PUNT_HEADER.size or body[0] != _PUNT:
        return None
    _, reason, port, egress_port = _PUNT_HEADER.unpack_from(body)
    if reason not in Reason.__members__.values():
        return None
    return Punt(Reason(reason), port, egress_port, body[_PUNT_HEADER.size :])


def subject(frame: bytes) -> bytes:
    """The operation, register and index, which a reply has in common with its request."""
    return frame[14:16] + frame[18:22]


def parse_reply(frame: bytes) -> Reply | None:
    """None for any other frame."""
    body = frame.removeprefix(ETHERNET)
    if body == frame or len(body) < _HEADER.size:
        return None
    operation, register_id, epoch, first_word, boot, now_ns = _HEADER.unpack_from(body)
    size = _REPLY_BYTES.get(operation, 0)
    if len(words := body[_HEADER.size :][:size]) < size:
        return None
    return Reply(operation, register_id, epoch, first_word, boot, now_ns, words)


def _spans(first: int, words: int) -> list[tuple[int, int]]:
    """The first word and the length of each request, wide where one fits."""
    if first % WORDS_PER_REPLY or words % WORDS_PER_REPLY:
        raise ValueError(f"a readout covers whole runs of {WORDS_PER_REPLY} words")
    rest = first + words - words % WIDE_WORDS
    wide = [(at, WIDE_WORDS) for at in range(first, rest, WIDE_WORDS)]
    return wide + [(at, WORDS_PER_REPLY) for at in range(rest, first + words, WORDS_PER_REPLY)]


class InBandRegisters:
    """The register half of a `Device`.

    `exchange` sends frames to the CPU port, and gives back the replies that came in time.
    """

    def __init__(self, exchange: Callable[[Sequence[bytes]], Iterable[bytes]]) -> None:
        self._exchange = exchange

    def _ask(self, operation: int, register: str, spans: list[tuple[int, int]]) -> list[Reply]:
        if register not in _WIDE_REGISTERS:
            step = WORDS_PER_REPLY
            spans = [
                (at, step) for first, words in spans for at in range(first, first + words, step)
            ]
        frames = [
            request(_WIDE[operation] if words == WIDE_WORDS else operation, register, at)
            for at, words in spans
        ]
        wanted = {subject(frame): frame for frame in frames}
        replies: dict[bytes, Reply] = {}
        for _ in range(_ATTEMPTS):
            for frame in self._exchange([wanted[key] for key in wanted if key not in replies]):
                if subject(frame) in wanted and (reply := parse_reply(frame)) is not None:
                    replies[subject(frame)] = reply
            if len(replies) == len(wanted):
                return [replies[key] for key in wanted]
        raise TargetError(
            f"{len(wanted) - len(replies)} readout requests for {register} got no reply"
        )

    def _words(self, register: str, first: int, words: int) -> Words:
        content = b"".join(reply.words for reply in self._ask(READ, register, _spans(first, words)))
        low_first = np.frombuffer(content, ">u8").reshape(-1, 2)[:, ::-1]
        return low_first[:, : REGISTERS[register][1]].astype(np.uint64)

    def read(self, register: str, first: int, words: int, words_per_row: int) -> Cells:
        rows = self._words(register, first, words)
        rows = rows.reshape(-1, rows.shape[1] * words_per_row)
        indexes = np.flatnonzero(rows.any(axis=1))
        return Cells(indexes.astype(np.uint32), rows[indexes])

    def clear(self, register: str, first: int, words: int) -> None:
        self._ask(CLEAR, register, _spans(first, words))


class ClosedBank(InBandRegisters):
    """For registers that nothing writes meanwhile: what was just read as zero needs no clearing."""

    def _words(self, register: str, first: int, words: int) -> Words:
        self._last_read = super()._words(register, first, words)
        return self._last_read

    def clear(self, register: str, first: int, words: int) -> None:
        """Call it right after `read`, on the same words."""
        spans = _spans(first, words)
        used = [(at, n) for at, n in spans if self._last_read[at - first : at - first + n].any()]
        self._ask(CLEAR, register, used)
