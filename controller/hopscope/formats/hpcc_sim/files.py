"""Finds the files that a config names, and reads its list of nodes to trace."""

import os
from dataclasses import dataclass
from pathlib import Path

from hopscope.errors import InputError
from hopscope.formats.hpcc_sim.config import Config
from hopscope.model.text_files import after_title, read_text
from hopscope.model.tokens import Tokens, count

_INPUTS = ("TOPOLOGY_FILE", "FLOW_FILE", "TRACE_FILE")
_OUTPUTS = ("FCT_OUTPUT_FILE", "PFC_OUTPUT_FILE", "QLEN_MON_FILE", "TRACE_OUTPUT_FILE")


@dataclass(frozen=True)
class Files:
    topology: Path
    flows: Path
    traced: Path | None
    fct: Path
    pfc: Path
    qlen: Path | None
    trace: Path | None


def unfinished_path(fct: Path) -> Path:
    return fct.with_name(f"{fct.name}.unfinished")


def _base(config: Config) -> Path:
    """The working folder, as in that simulator. Failing that, the config's own, or one above it:
    ns3-datacenter's paths start two folders up."""
    here, near = Path(), config.path.parent
    folders = (here, near, near / os.pardir, near / os.pardir / os.pardir)
    base = next((f for f in folders if (f / config["TOPOLOGY_FILE"]).exists()), here)
    if base != here:
        config.note(
            "TOPOLOGY_FILE", f"it is not in the working folder, so all paths start from {base}"
        )
    return base


def find_files(config: Config) -> Files:
    """Raises `InputError` if one is not named, or if an output would replace another of them."""
    for key in _INPUTS[:2]:
        if key not in config:
            raise InputError(config.about(key, f"it is missing; add it, or give --set {key}=FILE"))
    base = _base(config)
    paths = {key: base / config[key] for key in (*_INPUTS, *_OUTPUTS) if config[key]}
    owners = {config.path.resolve(): "the config"}
    for key, path in paths.items():
        owner = owners.setdefault(path.resolve(), key)
        if key in _OUTPUTS and path.is_dir():
            raise InputError(config.about(key, f"{path} is a folder"))
        if key in _OUTPUTS and owner != key and not path.is_char_device():
            raise InputError(config.about(key, f"{path} is also {owner}"))
    topology, flows, traced, fct, pfc, qlen, trace = map(paths.get, (*_INPUTS, *_OUTPUTS))
    assert topology and flows and fct and pfc
    traced = traced if config["ENABLE_TRACE"] and trace else None
    if traced and not traced.exists():  # Those simulators then read an empty list.
        config.note("TRACE_FILE", f"there is no file {traced}, so no node is traced")
        traced = None
    return Files(topology, flows, traced, fct, pfc, qlen, trace)


def read_traced(path: Path) -> set[int]:
    """A count, and then that many nodes."""
    tokens = Tokens(after_title(read_text(path)))
    try:
        declared = tokens.take("the number of nodes", count) if tokens.peek(1) else 0
        return {tokens.take(f"node {n + 1} of {declared}", count) for n in range(declared)}
    except ValueError as error:
        raise InputError(f"{path}:{tokens.line}: {error}") from None
