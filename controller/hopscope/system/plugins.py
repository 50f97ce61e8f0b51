"""Compiles a user's C++ file against the installed headers, into a library that is kept."""

import hashlib
import json
import os
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from hopscope.system import resources

_CATALOG = "nic/core/congestion/catalog.cc"
# As in CMakeLists.txt, so that a file gives the same results as it would in a clone.
_FLAGS = ["-std=c++17", "-O2", "-ffp-contract=off", "-fPIC", "-shared", "-fvisibility=hidden"]
_SHOWN_LINES = 20


@cache
def _headers_digest() -> bytes:
    paths = sorted(filter(Path.is_file, (resources.INCLUDE / "nic").rglob("*")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


def _compile(command: list[str], source: str, name: str, into: Path) -> None:
    inputs = [f"-I{resources.INCLUDE}", str(resources.INCLUDE / _CATALOG), "-xc++", "-"]
    done = subprocess.run(
        [*command, *inputs, "-Wl,--no-undefined", "-ldl", "-o", str(into)],
        input=f"#line 1 {json.dumps(name, ensure_ascii=False)}\n{source}",
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise ValueError(
            "\n".join(["it does not compile:", *done.stderr.splitlines()[:_SHOWN_LINES]])
        )


def _command() -> list[str]:
    return [*shlex.split(os.environ.get("CXX") or "c++"), *_FLAGS]


def library_path(source: str) -> Path:
    """Where it is, if it has been compiled."""
    digest = hashlib.sha256(_headers_digest() + json.dumps([_command(), source]).encode())
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return caches / "hopscope" / f"{digest.hexdigest()[:32]}.so"


def library_of(source: str, name: str) -> Path:
    """`name` is the file's, for the compiler's messages. Raises ValueError."""
    library = library_path(source)
    try:
        if not library.exists():
            library.parent.mkdir(0o700, parents=True, exist_ok=True)
            # The workers of a sweep may all compile it at once.
            with tempfile.TemporaryDirectory(dir=library.parent) as folder:
                _compile(_command(), source, name, built := Path(folder, library.name))
                built.replace(library)
    except OSError as error:
        raise ValueError(f"it cannot be compiled: {error.filename}: {error.strerror}") from None
    return library
