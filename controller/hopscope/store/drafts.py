"""The one way in which a file is written: as a draft beside its target, and then renamed."""

import errno
import io
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from hopscope.errors import TargetError

_NAME_CHARACTERS = 60  # of four bytes at most, so that a draft's name is within the limit of 255


@contextmanager
def writing_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TargetError(f"cannot write {path}: {error.strerror or error}") from None


def _draft_path(target: Path) -> Path:
    return target.with_name(f".{target.name[:_NAME_CHARACTERS]}.{os.urandom(4).hex()}")


def sync_folder(folder: Path) -> None:
    """Makes the names in it outlast a power cut, where the file system and its mode allow that."""
    try:
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EACCES):
            raise


def make_folder(folder: Path) -> None:
    """With its parents, and so that it outlasts a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


class _Draft(io.FileIO):
    """A failed write names this draft's target, also where several drafts are open at once."""

    def __init__(self, target: Path, mode: int) -> None:
        self._target = target
        super().__init__(_draft_path(target), "x", opener=partial(os.open, mode=mode))

    def write(self, data: Any, /) -> int:
        with writing_errors(self._target):
            return super().write(data)


def _copy_access(old: Path, draft: Path) -> None:
    """Its owner, group, mode and ACL. Only root can give a file to another user."""
    before = old.stat()
    for owners in ((-1, before.st_gid), (before.st_uid, -1)):
        with suppress(OSError):
            os.chown(draft, *owners)
    with suppress(OSError):
        os.removexattr(draft, "system.posix_acl_access")  # which its folder has handed down
    with suppress(PermissionError):  # FAT has no modes
        shutil.copystat(old, draft)
        os.utime(draft)
        if draft.stat().st_gid != before.st_gid:  # another group must not gain the old one's access
            draft.chmod(stat.S_IMODE(before.st_mode) & ~stat.S_IRWXG)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Gives a draft, which is on the disk as `path` when the block ends. Raises `TargetError`.

    After any exception the draft is gone, and an earlier file is as it was. Another process may
    append to the draft, by its `name`.
    """
    with writing_errors(path):
        raw = _Draft(path, 0o600 if path.exists() else 0o666)
        draft = Path(raw.name)
        try:
            with raw:  # closed first, it makes the buffer drop what a failure has left there
                yield (file := io.BufferedWriter(raw))
                file.flush()
                if path.exists():
                    _copy_access(path, draft)
                os.fsync(raw)
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
        sync_folder(path.parent)
