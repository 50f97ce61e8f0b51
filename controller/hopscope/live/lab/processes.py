"""The processes of one lab: how they start, and how each of them, and no other, is ended."""

import contextlib
import os
import select
import signal
import subprocess
import sysconfig
from collections.abc import Collection, Sequence
from pathlib import Path

from hopscope.errors import TargetError
from hopscope.system.interruption import shielded_children

DIES_WITH_ITS_PARENT = ("setpriv", "--pdeathsig", "KILL")  # the thread, to be exact
_MARK = "HOPSCOPE_LAB"
_EXIT_MILLISECONDS = 10_000


def environment(folder: Path) -> dict[str, str]:
    """It marks whatever descends from the lab, even a daemon that has left its parent."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), system_path()])
    return {**os.environ, _MARK: str(folder), "PATH": path}


def system_path() -> str:
    """`su` leaves the administrator's programs off the PATH."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def run(command: Sequence[str], text: str = "", env: dict[str, str] | None = None) -> str:
    """Neither Ctrl-C nor SIGTERM leaves its work half done."""
    with shielded_children():
        done = subprocess.run(
            command, input=text, text=True, capture_output=True, start_new_session=True, env=env
        )
    if done.returncode:
        raise TargetError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout


def _is_ours(pid: int, mark: bytes, sessions: Collection[int]) -> bool:
    marked = mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    return marked or os.getsid(pid) in sessions


def end_all(folder: Path, sessions: Collection[int]) -> None:
    """Each is held by a pidfd from before it is looked at, so a reused id cannot be hit."""
    mark = os.fsencode(f"{_MARK}={folder}")
    for _ in range(100):  # one may fork as it is found
        found = False
        for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
            with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
                handle = os.pidfd_open(pid)
                stack.callback(os.close, handle)
                exits = select.poll()
                exits.register(handle)
                if not exits.poll(0) and _is_ours(pid, mark, sessions):
                    found = True
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
                    exits.poll(_EXIT_MILLISECONDS)
        if not found:
            return
