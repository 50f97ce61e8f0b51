"""`hopscope clock plan` and `hopscope clock check`."""

import re
import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, PlainValidator, ValidationError

from hopscope.api.clocks import checker
from hopscope.api.clocks.plan_files import load_plan, parse_plan
from hopscope.errors import HopscopeWarning, InputError
from hopscope.model.documents import Document, first_problem, folder_of
from hopscope.model.text_files import read_text
from hopscope.model.topology import Topology
from hopscope.model.topology_files import load_topology, resolve_topology
from hopscope.plan.clock_tree import NONE, ClockPlanner, ClockTree, Hold, Ids

AnyTopology = Topology | Mapping[str, Any] | str | PathLike[str]

_NAMED = 40
_PROBLEMS = pa.schema({"failure": "string", "problem": "string", "nodes": pa.list_(pa.string())})


class _InScenario(BaseModel):
    topology: Annotated[
        Topology, PlainValidator(lambda value, info: resolve_topology(value, folder_of(info)))
    ]


def as_topology(given: AnyTopology) -> Topology:
    """From a topology, its file or a scenario's, a built-in one's name, or what a file holds."""
    if isinstance(given, str | PathLike) and (path := Path(given)).is_file():
        if not re.search(r'^[^#\n]*\btopology"? *:', text := read_text(path), re.M):
            return load_topology(path)
        check = _InScenario.model_validate
        document = Document(path, text)
        return document.check(lambda data, folder: check(data, context={"folder": folder})).topology
    try:
        return resolve_topology(given, Path())
    except ValidationError as error:
        raise InputError(f"topology: {first_problem(error, given)[1]}") from None
    except ValueError as error:
        raise InputError(f"topology: {error}") from None


def _table(topology: Topology, tree: ClockTree) -> pa.Table:
    names = pa.array(topology.names)

    def numbers(values: Ids) -> pa.Array:
        return pa.array(values, "int64", mask=values == NONE)

    def ports(links: Ids) -> pa.Array:
        per_node = zip(topology.link_at, links.tolist(), strict=True)
        return pa.array(
            [None if link == NONE else at.index(link) for at, link in per_node], "int64"
        )

    table = pa.table(
        {
            "node": names,
            "parent": names.take(numbers(tree.parent)),
            "backup_parent": names.take(numbers(tree.backup_parent)),
            "depth": numbers(tree.depth),
            "backup_depth": numbers(tree.backup_depth),
            "role": tree.roles,
            "protected": tree.protected,
            "parent_port": ports(tree.parent_link),
            "backup_port": ports(tree.backup_link),
        }
    )
    hosts = range(len(topology.hosts))
    return table.take([*topology.managed_switches, *hosts])


def _shortfalls(topology: Topology, tree: ClockTree) -> Iterable[str]:
    groups: dict[str, list[str]] = {}
    for node in np.flatnonzero(~tree.protected).tolist():
        if node in topology.blackboxes:
            continue
        if tree.backup_parent[node] != NONE:
            cause = "are not protected against some domain, though they have a backup parent"
        elif tree.depth[node] == NONE:
            cause = "get no time, since blackboxes stand between them and the root"
        elif len(topology.ports[node]) == 1:
            cause = "are not protected, since they have one link"
        else:
            cause = "are not protected, since one failure takes every way that is left to them"
        groups.setdefault(cause, []).append(topology.names[node])
    for cause, names in groups.items():
        more = ", and the others whose `protected` is false" * (len(names) > _NAMED)
        yield f"nodes that {cause} ({len(names):,}): {', '.join(names[:_NAMED])}{more}."
    if tree.backup_root == NONE:
        yield "there is no backup root: no neighbour of the root can hear it by a second way."


def plan_clocks(
    topology: AnyTopology, *, root: str | None = None, domains: bool = True
) -> pa.Table:
    """Sundial's plan: a row for each switch and host. A warning names those it cannot protect.

    `root` fixes the switch whose time all follow. With `domains` false, they are not heeded.
    """
    loaded = as_topology(topology)
    try:
        chosen = None if root is None else loaded.managed_switch(root)
    except ValueError as error:
        raise InputError(f"root: {error}") from None
    tree = ClockPlanner(loaded, domains=domains).plan(chosen, Hold.ALWAYS)
    if tree.root == NONE:
        raise InputError("topology: no link joins two nodes of ours, so none can pass time on")
    for shortfall in _shortfalls(loaded, tree):
        warnings.warn(shortfall, HopscopeWarning, stacklevel=2)
    return _table(loaded, tree)


def check_clock_plan(
    topology: AnyTopology, plan: pa.Table | Iterable[Mapping[str, Any]] | str | PathLike[str]
) -> pa.Table:
    """Applies every single link, node, root and domain failure to a plan, its rows or its file.

    Gives a row for each failure and problem, and so none if the plan keeps all that it says.
    """
    loaded = as_topology(topology)
    if isinstance(plan, str | PathLike):
        rows = load_plan(Path(plan))
    else:
        rows = parse_plan(plan.to_pylist() if isinstance(plan, pa.Table) else plan)
    found = checker.problems(loaded, rows)
    return pa.Table.from_pylist([problem._asdict() for problem in found], _PROBLEMS)
