"""The simulator's process, and the messages to it. The other end is sim/app/message.h."""

import struct
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hopscope.errors import TargetError
from hopscope.model.snapshot import Cells
from hopscope.system import resources
from hopscope.system.interruption import shielded_children
from hopscope.targets.v1model.entries import Entries

_COUNT = struct.Struct("=Q")
_PATIENCE_SECONDS = 2


class Reply(dict[str, bytes]):
    def numbers(self, name: str, kind: type[np.generic] = np.uint64) -> NDArray[Any]:
        return np.frombuffer(self[name], kind)

    def table(self, name: str, columns: int) -> NDArray[np.int64]:
        """By column."""
        return self.numbers(name, np.int64).reshape(-1, columns).T

    def number(self, name: str) -> int:
        return int(_COUNT.unpack(self[name])[0])


def _encode(value: Any) -> bytes:
    if isinstance(value, bytes | str):
        return value.encode() if isinstance(value, str) else value
    if isinstance(value, int):
        return _COUNT.pack(value)
    if isinstance(value, float):
        return struct.pack("=d", value)
    return np.asarray(value, np.uint64).tobytes()


def prefixed(prefix: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in fields.items()}


class Simulator:
    def __init__(self, executable: Path = resources.SIMULATOR) -> None:
        try:
            # Ctrl-C and SIGTERM reach only the controller, which drains the fabric first. The
            # simulator ends when its input does, however the controller ends.
            with shielded_children():
                self._process = subprocess.Popen(
                    executable,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,
                )
        except OSError as error:
            raise TargetError(f"cannot start {executable}: {error.strerror}") from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if kind is not None:
            self._process.kill()
        with suppress(BrokenPipeError):
            self._input.close()
        self._output.close()
        if self._process.wait() != 0 and kind is None:
            raise self._died()

    def _died(self) -> TargetError:
        status = self._process.wait(_PATIENCE_SECONDS)
        cause = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return TargetError(f"the simulator {cause}")

    def _read(self, size: int) -> bytes:
        if len(data := self._output.read(size)) < size:
            raise self._died()
        return data

    def _read_count(self) -> int:
        return int(_COUNT.unpack(self._read(_COUNT.size))[0])

    def call(self, command: str, /, **fields: Any) -> Reply:
        """Fields are text, whole numbers, floats, or arrays of whole numbers."""
        parts = [_COUNT.pack(len(fields) + 1)]
        for item in (("command", command), *fields.items()):
            for data in map(_encode, item):
                parts += _COUNT.pack(len(data)), data
        try:
            self._input.write(b"".join(parts))
            self._input.flush()
        except BrokenPipeError:
            raise self._died() from None

        reply = Reply()
        for _ in range(self._read_count()):
            name = self._read(self._read_count()).decode()
            reply[name] = self._read(self._read_count())
        if "error" in reply:
            raise TargetError(f"the simulator failed: {reply['error'].decode(errors='replace')}")
        return reply


class SimulatedDevice:
    """Its registers are read directly. A test holds that equal to the in-band sweep."""

    def __init__(self, simulator: Simulator, node: int) -> None:
        self._call = simulator.call
        self._node = node

    def write(self, entries: Entries) -> None:
        self._call(
            "write_entries",
            node=self._node,
            table=entries.table,
            operation=entries.operation,
            action=entries.action,
            count=entries.count,
            priority=entries.priority,
            **prefixed("key", entries.keys),
            **prefixed("mask", entries.masks),
            **prefixed("param", entries.params),
        )

    def read(self, register: str, first: int, words: int, words_per_row: int) -> Cells:
        reply = self._call(
            "read_register",
            node=self._node,
            register=register,
            first=first,
            words=words,
            words_per_row=words_per_row,
        )
        limbs = reply.numbers("limbs").reshape(-1, reply.number("limbs_per_row"))
        return Cells(reply.numbers("index", np.uint32), limbs)

    def clear(self, register: str, first: int, words: int) -> None:
        self._call("clear_register", node=self._node, register=register, first=first, words=words)
