"""A stored run, and the questions that it answers."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import pyarrow as pa

from hopscope.analyse.fct import fct
from hopscope.analyse.flows import flows
from hopscope.analyse.loss import loss
from hopscope.analyse.ports import ports
from hopscope.analyse.selection import Moment, Selection
from hopscope.errors import InputError
from hopscope.store.manifest import Manifest
from hopscope.store.reader import RunReader
from hopscope.store.tables import TABLES


class Run:
    """A run folder, as it was when it was opened. docs/queries.md lists the columns of each answer.

    Answers are Arrow tables. One that lacks something comes with an `IncompleteWarning`. `src` and
    `dst` take a host's name, an address or a prefix. `since` and `until` take nanoseconds from the
    run's start, or text such as "5ms". A wrong argument raises `InputError`.
    """

    def __init__(
        self, folder: str | PathLike[str], *, on_warning: Callable[[Warning], None] | None = None
    ) -> None:
        """`on_warning` takes the answers' warnings, in place of Python's `warnings`."""
        self._reader = RunReader(Path(folder))
        self._reader.on_warning = on_warning

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def folder(self) -> Path:
        return self._reader.folder

    @property
    def manifest(self) -> Manifest:
        return self._reader.manifest

    def flows(
        self,
        *,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        since: Moment = None,
        until: Moment = None,
        top: int | None = None,
    ) -> pa.Table:
        """A row for each flow at each switch, the largest first.

        `top` without `switch` counts a flow once, at the switch where it entered.
        """
        if top is not None and not 0 < top < 2**62:
            raise InputError(f"top: {top} is not a positive number of flows")
        return flows(self._reader, Selection.of(self._reader, switch, src, dst, since, until), top)

    def loss(
        self,
        *,
        link: str | tuple[str, str] | None = None,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        since: Moment = None,
        until: Moment = None,
    ) -> pa.Table:
        """A row for each directed link that lost packets, or has epochs that are unknown."""
        selection = Selection.of(self._reader, switch, src, dst, since, until)
        return loss(self._reader, selection, link, each_packet=False)

    def lost_packets(
        self,
        *,
        link: str | tuple[str, str] | None = None,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        since: Moment = None,
        until: Moment = None,
    ) -> pa.Table:
        """A row for each lost packet that was decoded, in order of time."""
        selection = Selection.of(self._reader, switch, src, dst, since, until)
        return loss(self._reader, selection, link, each_packet=True)

    def fct(self) -> pa.Table:
        """Percentiles of completion time and of slowdown, by flow size."""
        return fct(self._reader, each_flow=False)

    def flow_times(self) -> pa.Table:
        """A row for each flow that was started, with its completion time if it has one."""
        return fct(self._reader, each_flow=True)

    def ports(
        self, *, switch: str | None = None, since: Moment = None, until: Moment = None
    ) -> pa.Table:
        """A row for each switch port that saw a frame: its counters, and its drops by reason."""
        return ports(self._reader, Selection.of(self._reader, switch, since=since, until=until))

    def table(self, name: str) -> pa.Table:
        """One of the stored tables of docs/runs.md, as it is."""
        if name not in TABLES:
            raise InputError(f"a run has no table {name!r}; it has {', '.join(TABLES)}")
        return self._reader.query(f"FROM {name}")
