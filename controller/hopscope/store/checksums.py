"""The CRC-32 of a run's files. It shows damage by a disk or a copy, and is no proof of origin."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hopscope.errors import InputError

_CHUNK_BYTES = 1 << 20


class DamagedFile(InputError):
    """A file of a run is not as it was written."""


def _damaged(path: Path, cause: object) -> DamagedFile:
    return DamagedFile(f"{path}: this file of the run is missing or damaged: {cause}")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Arrow raises both kinds of error for a file that is no sound Parquet."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise _damaged(path, getattr(error, "strerror", None) or error) from None


def checksum(content: bytes | memoryview) -> str:
    return f"{zlib.crc32(content):08x}"


def file_checksum(path: Path) -> str:
    value = 0
    with reading(path), path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            value = zlib.crc32(chunk, value)
    return f"{value:08x}"


def compare(path: Path, found: str, stored: str) -> None:
    if found != stored:
        raise _damaged(path, f"its checksum is {found}, and it was written with {stored}")
