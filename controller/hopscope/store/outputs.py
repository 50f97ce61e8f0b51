"""Files whose place the user chooses: reports, figures, exports, flow files and the like."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from hopscope.errors import InputError
from hopscope.store.drafts import make_folder, replacing
from hopscope.store.manifest import FILE_NAME


def is_stream(path: Path) -> bool:
    """A pipe, a device, or a file that is already open, such as /dev/stdout."""
    folder = path.parent.resolve()
    is_open = path.is_symlink() and (folder == Path("/dev") or folder.match("/proc/*/fd"))
    return is_open or (path.exists() and not path.is_file())


@contextmanager
def output(out: str | PathLike[str], runs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """An earlier file stays until the new one is whole. Raises `InputError` for a bad place."""
    path = Path(out)
    if path.is_dir():
        raise InputError(f"{path}: it is a folder, and the output must be a file")
    if is_stream(path):
        with path.open("ab") as file:
            yield file
        return
    real = path.resolve()
    for run in map(Path.resolve, runs):
        if real == run / FILE_NAME or real.is_relative_to(run / "tables"):
            raise InputError(f"{path}: it is part of the run; choose another file")
    try:
        make_folder(real.parent)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}") from None
    for needed in (real.parent, real):  # a rename alone would replace a write-protected file
        if needed.exists() and not os.access(needed, os.W_OK):
            raise InputError(f"{path}: cannot write there: {needed} is read-only")
    with replacing(real) as file:
        yield file


def save(
    out: str | PathLike[str], write: Callable[[BinaryIO], object], runs: Iterable[Path] = ()
) -> None:
    with output(out, runs) as file:
        write(file)
