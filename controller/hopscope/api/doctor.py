"""What this machine has for hopscope. Each part is tried, where that is quick."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from hopscope.api.runs import simulate
from hopscope.errors import HopscopeError

_PATIENCE_SECONDS = 20
_REINSTALL = "`make` in a clone, which installs ns-3 and the other packages that it needs"
_TINY = {
    "topology": {"star": 2},
    "duration": "1us",
    "traffic": [{"src": "h0", "dst": "h1", "size": 1}],
}


class Check(NamedTuple):
    part: str
    works: bool
    found: str  # its version, or what is wrong
    needed_for: str
    remedy: str | None  # how to get it, or how to use it once it is there
    essential: bool = False


def _simulator() -> Check:
    purpose = "sim, demo, sweep, replay and every query"
    try:
        with tempfile.TemporaryDirectory() as scratch:
            run = simulate(_TINY, Path(scratch, "run"))
            found = f"ns-3 {run.manifest.versions['ns-3']} carried {len(run.flows())} test flows"
    except (HopscopeError, ImportError) as error:
        return Check("simulator", False, str(error), purpose, _REINSTALL, True)
    return Check("simulator", True, found, purpose, None, True)


def _lab() -> Check:
    from hopscope.live.lab import privileges

    purpose = "lab, which runs scenarios on real packets"
    if packages := " ".join(privileges.missing_packages(captures=True)):
        return Check(
            "lab", False, "some programs are absent", purpose, f"apt-get install {packages}"
        )
    if os.geteuid() != 0:
        usage = 'sudo env "PATH=$PATH" hopscope lab run SCENARIO -o RUN'
        return Check("lab", True, "its programs are here, and it needs root", purpose, usage)
    try:
        privileges.require_privileges(captures=True)
    except HopscopeError as error:
        return Check("lab", False, str(error), purpose, "docker run --privileged, or a real host")
    return Check("lab", True, "root may make network namespaces", purpose, None)


def _recorder() -> Check:
    from hopscope.targets.linux_recorder import LinuxRecorder, what_is_lacking

    purpose = "record, which records Linux's TCP"
    if lack := what_is_lacking():
        return Check("recorder", False, lack[0], purpose, lack[1])
    try:
        with LinuxRecorder(["lo"], 10**9):
            return Check("recorder", True, "the kernel takes the BPF probe", purpose, None)
    except HopscopeError as error:
        remedy = (
            "a kernel with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS; HOPSCOPE_BPF_LOG=1 says more"
        )
        return Check("recorder", False, str(error), purpose, remedy)


def _program(
    name: str, purpose: str, remedy: str, usage: str | None = None, asking: str = "--version"
) -> Check:
    sde = os.environ.get("SDE_INSTALL")
    if not (path := (sde and shutil.which(name, path=Path(sde, "bin"))) or shutil.which(name)):
        return Check(name, False, "not on PATH", purpose, remedy)
    try:
        done = subprocess.run(
            [path, asking],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Check(name, False, f"{path} does not run: {error}", purpose, remedy)
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0]
        return Check(name, False, f"{path} does not run: {cause}", purpose, remedy)
    version = re.search(r"\d+(\.\d+)+", done.stdout + done.stderr)
    return Check(name, True, f"{version[0]}, at {path}" if version else path, purpose, usage)


def _library(name: str, purpose: str) -> Check:
    try:
        return Check(name, True, metadata.version(name), purpose, None)
    except metadata.PackageNotFoundError:
        remedy = f"{shlex.quote(sys.executable)} -m pip install {name}"
        return Check(name, False, "not installed", purpose, remedy)


def _bfruntime() -> Check:
    named, purpose = os.environ.get("HOPSCOPE_BFRUNTIME_PROTO"), "the controller, with Tofinos"
    if named and Path(named).is_file():
        return Check("bfruntime.proto", True, named, purpose, None)
    found = f"there is no file {named}" if named else "none is named"
    remedy = "export HOPSCOPE_BFRUNTIME_PROTO=$(find $SDE -name bfruntime.proto | head -1)"
    return Check("bfruntime.proto", False, found, purpose, remedy)


def examine() -> Iterator[Check]:
    found = f"{metadata.version('hopscope')}, on Python {platform.python_version()}"
    yield Check("hopscope", True, found, "everything", None, True)
    yield (simulator := _simulator())
    if not simulator.works:
        return
    from hopscope.system.resources import INTEGRATIONS

    yield _lab()
    yield _recorder()
    upstream = "apt-get install p4lang-{}, from the repository that github.com/p4lang/{} names"
    yield _program(
        "p4c-bm2-ss", "make p4, after an edit to the P4 program", upstream.format("p4c", "p4c")
    )
    yield _program(
        "simple_switch_grpc",
        "labs on BMv2; without it they take the embedded switch",
        upstream.format("bmv2", "behavioral-model"),
    )
    yield _program("p4c-barefoot", "make tofino", "export SDE_INSTALL=DIR, of your Tofino's SDE")
    yield _bfruntime()
    dissector = shlex.quote(f"lua_script:{INTEGRATIONS / 'wireshark/hopscope.lua'}")
    yield _program(
        "tshark",
        "reading INT and tags in captures, and IPFIX files",
        "apt-get install tshark",
        f"tshark -X {dissector} -r CAPTURE",
    )
    yield _program("nfdump", "collecting and reading IPFIX", "apt-get install nfdump", asking="-V")
    yield _program(
        "prometheus",
        "scraping `controller --metrics`",
        "apt-get install prometheus",
        f"example rules are in {INTEGRATIONS / 'prometheus'}",
    )
    yield _library("scapy", "hopscope.layers")
    for name in ("pandas", "polars"):
        yield _library(name, "answers as data frames")
