"""From what a user names as a capture to the files that hold it."""

import glob
import os
import select
import stat
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hopscope.errors import InputError
from hopscope.system.interruption import deferred_interrupt

Given = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

STANDARD_INPUT = "-"
MAX_FILES = 100_000
_CHUNK_BYTES = 1 << 20
_LAST_WORDS_SECONDS = 1


class File(NamedTuple):
    name: str  # for messages
    path: Path


def _expanded(name: str) -> list[str]:
    if not name:
        raise InputError("the name of a capture is empty")
    is_pattern = glob.has_magic(name) and not Path(name).exists()
    if name == STANDARD_INPUT or not (is_pattern or Path(name).is_dir()):
        return [name]
    pattern = f"{glob.escape(name)}/*" if Path(name).is_dir() else name
    if not (found := [path for path in glob.glob(pattern) if Path(path).is_file()]):  # noqa: PTH207
        raise InputError(f"{name}: there is no such file, or the folder has none")
    return sorted(found)


def _copy_stream(descriptor: int, file: BinaryIO) -> None:
    """Ctrl-C ends the capture, and not its replay. tcpdump gets it too, and flushes its frames."""
    deadline = float("inf")
    with suppress(KeyboardInterrupt), deferred_interrupt() as asked:
        while time.monotonic() < deadline:
            if asked.is_set():
                deadline = min(deadline, time.monotonic() + _LAST_WORDS_SECONDS)
            if select.select([descriptor], [], [], 0.1)[0]:
                if not (chunk := os.read(descriptor, _CHUNK_BYTES)):
                    return
                file.write(chunk)


@contextmanager
def _opened(name: str) -> Iterator[File]:
    """A capture is read more than once, so what comes through a pipe is saved first."""
    is_input = name == STANDARD_INPUT
    called = "standard input" if is_input else name
    try:
        mode = (os.fstat(0) if is_input else Path(name).stat()).st_mode
    except OSError as error:
        raise InputError(f"{called}: {error.strerror}") from None
    if stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
        raise InputError(f"{called}: it is a terminal or a device, and no file or pipe")
    if stat.S_ISREG(mode) and not is_input:
        yield File(name, Path(name))
        return
    with tempfile.TemporaryFile() as saved:  # It has no name, so it goes however the process ends.
        try:
            with open(0 if is_input else name, "rb", closefd=not is_input) as stream:
                _copy_stream(stream.fileno(), saved)
            saved.flush()
        except OSError as error:
            where = tempfile.gettempdir()
            raise InputError(f"{called}: cannot copy it to {where}: {error.strerror}") from None
        yield File(called, Path(f"/proc/self/fd/{saved.fileno()}"))


@contextmanager
def files_of(given: Given) -> Iterator[list[File]]:
    """Each name is a file, a pipe, `-`, a folder or a pattern. Raises `InputError`."""
    listed = [given] if isinstance(given, str | os.PathLike) else given
    names = [found for name in listed for found in _expanded(os.fspath(name))]
    if not 0 < len(names) <= MAX_FILES:
        raise InputError(f"a capture has from 1 to {MAX_FILES:,} files, not {len(names):,}")
    with ExitStack() as stack:
        files = {os.path.realpath(name): name for name in names}.values()  # each counts once
        yield [stack.enter_context(_opened(name)) for name in files]
