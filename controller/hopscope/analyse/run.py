"""A stored run, and the questions that it answers."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from hopscope.analyse.clocks import clocks
from hopscope.analyse.coverage import LossScope, coverage, loss_scope
from hopscope.analyse.delays import delays
from hopscope.analyse.fct import fct, outcomes
from hopscope.analyse.flows import check_top, flows
from hopscope.analyse.jobs.times import jobs
from hopscope.analyse.loss import loss
from hopscope.analyse.ports import counters, ports
from hopscope.analyse.selection import Moment, Selection
from hopscope.analyse.series import flow_series, pauses, port_series
from hopscope.analyse.slowdowns import slowdowns
from hopscope.errors import InputError
from hopscope.store.manifest import Manifest
from hopscope.store.reader import RunReader

if TYPE_CHECKING:
    from hopscope.analyse.rerun.queues import Fabric


class Run:
    """A run folder, as it was when it was opened. docs/queries.md lists the columns of each answer.

    Answers are Arrow tables. One that lacks something comes with an `IncompleteWarning`. `src` and
    `dst` take a host's name, an address or a prefix, and `vni` a tunnel's. `since` and `until` take
    nanoseconds from the run's start, or text such as "5ms". `where` takes a filter, such as
    "h0:h5 udp". A wrong argument raises `InputError`.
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
        vni: int | None = None,
        where: str | None = None,
        since: Moment = None,
        until: Moment = None,
        top: int | None = None,
    ) -> pa.Table:
        """A row for each flow at each switch, the largest first.

        `top` without `switch` counts a flow once, at the switch where it entered.
        """
        selection = Selection.of(self._reader, switch, src, dst, since, until, None, vni, where)
        return flows(self._reader, selection, check_top(top))

    def flow_totals(
        self,
        *,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        vni: int | None = None,
        where: str | None = None,
        since: Moment = None,
        until: Moment = None,
        sort: str = "bytes",
        top: int | None = None,
    ) -> pa.Table:
        """A row for each flow: what it sent and lost, its completion time, and its jobs.

        It is counted where it entered, or at `switch`. `sort` is "bytes", "packets", "lost", "fct"
        or "slowdown".
        """
        from hopscope.analyse.flow_totals import flow_totals

        selection = Selection.of(self._reader, switch, src, dst, since, until, None, vni, where)
        with flow_totals(self._reader, selection) as totals:
            return totals.rows(sort=sort, top=check_top(top))

    def loss(
        self,
        *,
        link: str | tuple[str, str] | None = None,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        vni: int | None = None,
        where: str | None = None,
        since: Moment = None,
        until: Moment = None,
    ) -> pa.Table:
        """A row for each directed link that lost packets, or has epochs that are unknown."""
        selection = Selection.of(
            self._reader, switch, src, dst, since, until, None, vni, where, link, of_losses=True
        )
        return loss(self._reader, selection, each_packet=False)

    def lost_packets(
        self,
        *,
        link: str | tuple[str, str] | None = None,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        vni: int | None = None,
        where: str | None = None,
        since: Moment = None,
        until: Moment = None,
    ) -> pa.Table:
        """A row for each lost packet that was decoded, in order of time."""
        selection = Selection.of(
            self._reader, switch, src, dst, since, until, None, vni, where, link, of_losses=True
        )
        return loss(self._reader, selection, each_packet=True)

    def paths(
        self,
        *,
        flow: int | str | None = None,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        vni: int | None = None,
        where: str | None = None,
        since: Moment = None,
        until: Moment = None,
        notable: bool = False,
    ) -> pa.Table:
        """A row for each flow in each epoch, with its path.

        `flow` is an id of `flow_times`, or "SRC:DST[:SPORT[:DPORT]]" with any IPv6 address in
        brackets. `notable` keeps only loops, blackholes, changes of path, and departures from our
        routes.
        """
        from hopscope.analyse.paths import paths

        selection = Selection.of(self._reader, switch, src, dst, since, until, flow, vni, where)
        return paths(self._reader, selection, notable)

    def flow_loss(
        self,
        *,
        flow: int | str | None = None,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        vni: int | None = None,
        where: str | None = None,
        since: Moment = None,
        until: Moment = None,
    ) -> pa.Table:
        """A row for each flow and place at which it lost packets, also without digests."""
        from hopscope.analyse.flow_loss import flow_loss

        selection = Selection.of(
            self._reader, switch, src, dst, since, until, flow, vni, where, of_losses=True
        )
        return flow_loss(self._reader, selection)

    def diagnose(
        self,
        *,
        switch: str | None = None,
        since: Moment = None,
        until: Moment = None,
        each: str = "incident",
        baseline: bool = False,
        incident: int | None = None,
    ) -> pa.Table:
        """A row for `each` "incident", or for each "flow" or "packet" that an incident lost.

        `baseline` judges as LossRadar's Algorithms 10 and 11 do, by the lost packets alone.
        `incident` chooses one by its number.
        """
        from hopscope.analyse.diagnosis import Diagnosis

        selection = Selection.of(self._reader, switch, since=since, until=until)
        return Diagnosis(self._reader, baseline).table(selection, each, incident)

    def why_slow(self, flow: int | str | None = None, *, job: str | None = None) -> pa.Table:
        """A row for each part of a flow's time above its ideal, the largest first.

        `flow` is as for `paths`. Of several, and by default of all, the slowest is taken. With
        `job` in its place, the parts are of that job's time.
        """
        if job is not None:
            from hopscope.analyse.jobs.why_slow import why_job_is_slow

            if flow is not None:
                raise InputError("give a flow or a job, not both")
            return why_job_is_slow(self._reader, job)
        from hopscope.analyse.why_slow import why_slow

        return why_slow(self._reader, flow, self._own_fabric)

    def _own_fabric(self) -> "Fabric | None":
        """Only `hopscope.Run` can reach the simulator."""
        return None

    def records(self, flow: int | str | None = None) -> pa.Table:
        """A row for each end of each recorded connection. `flow` is as for `paths`."""
        from hopscope.analyse.rerun.connections import listing

        return listing(self._reader, flow)

    def rerun(
        self,
        flow: int | str | None = None,
        *,
        pcap: str | PathLike[str] | None = None,
        at: str | None = None,
        sources: Sequence[str | PathLike[str]] = (),
    ) -> pa.Table:
        """A row for each packet that either end of the chosen connections sent, by default of all.

        `pcap` gets their headers as they were sent, or as the host `at` saw them. `sources` are the
        C++ files of your own schemes and balancers, unless this machine has compiled them before.
        """
        from hopscope.analyse.rerun.answer import rerun

        return rerun(self._reader, flow, pcap, at, sources)

    def save_record(
        self,
        flow: int | str,
        out: str | PathLike[str],
        *,
        sources: Sequence[str | PathLike[str]] = (),
    ) -> list[str]:
        """Writes a connection's record, and gives the command that runs it, for a debugger."""
        from hopscope.analyse.rerun.answer import save

        return save(self._reader, flow, out, sources)

    def repairs(self) -> pa.Table:
        """A row for each link that repair has left, kept or put back, in order of time."""
        return self._reader.query('FROM repairs ORDER BY time_ns, repair, "from", port')

    def fct(
        self,
        *,
        step: int | None = None,
        edges: Sequence[int | str] | None = None,
        job: str | None = None,
    ) -> pa.Table:
        """Percentiles of completion time and of slowdown, by flow size. See `slowdowns`."""
        return slowdowns(fct(self._reader, job, in_full=False), step=step, edges=edges)

    def flow_times(self, *, job: str | None = None) -> pa.Table:
        """A row for each flow that was started, with its completion time if it has one.

        The `job` "-" has the flows that are in none.
        """
        return fct(self._reader, job, in_full=True)

    def flow_outcomes(self, *, job: str | None = None) -> dict[str, int]:
        """How many flows have each `outcome` of `flow_times`."""
        return outcomes(self._reader, job)

    def jobs(self) -> pa.Table:
        """A row for each iteration of each job, with its time and bandwidth if it finished."""
        return jobs(self._reader)

    def timeline(self, job: str) -> pa.Table:
        """A row for each computation and message of a job, with its time on the critical path."""
        from hopscope.analyse.jobs.timeline import timeline

        return timeline(self._reader, job)

    def port_series(
        self,
        *,
        node: str | None = None,
        peer: str | None = None,
        since: Moment = None,
        until: Moment = None,
    ) -> pa.Table:
        """A row for each sample of each port that the scenario's `series` names."""
        selection = Selection.of(self._reader, since=since, until=until)
        return port_series(self._reader, selection, node, peer)

    def flow_series(
        self,
        *,
        src: str | None = None,
        dst: str | None = None,
        job: str | None = None,
        since: Moment = None,
        until: Moment = None,
    ) -> pa.Table:
        """A row for each sample of each flow that the scenario's `series` names."""
        return flow_series(
            self._reader, Selection.of(self._reader, None, src, dst, since, until), job
        )

    def pauses(self) -> pa.Table:
        """A row for each port and priority that PFC paused, the longest paused first."""
        return pauses(self._reader)

    def ports(
        self,
        *,
        switch: str | None = None,
        since: Moment = None,
        until: Moment = None,
        groups: bool = False,
    ) -> pa.Table:
        """A row for each switch port that saw a frame: its counters, and its drops by reason.

        With `groups`, a row for each port group that sent anything, and how evenly it did.
        """
        selection = Selection.of(self._reader, switch, since=since, until=until)
        return ports(self._reader, selection, groups)

    def delays(
        self,
        *,
        link: str | tuple[str, str] | None = None,
        switch: str | None = None,
        since: Moment = None,
        until: Moment = None,
    ) -> pa.Table:
        """A row for each directed link of a simulation: its one-way delays, and their bound."""
        selection = Selection.of(
            self._reader, switch, since=since, until=until, link=link, of_losses=True
        )
        return delays(self._reader, selection)

    def clocks(
        self,
        *,
        by: str = "time",
        node: str | None = None,
        since: Moment = None,
        until: Moment = None,
        steps: int | None = None,
    ) -> pa.Table:
        """The clocks' bound `by` "time" or "depth", or the reach of each "failure".

        By time, there is a row for each sample, or at most so many `steps`.
        """
        selection = Selection.of(self._reader, since=since, until=until)
        return clocks(self._reader, selection, by, node, steps)

    def counters(
        self, *, switch: str | None = None, since: Moment = None, until: Moment = None
    ) -> pa.Table:
        """A row for each switch, and each index of a counter that was added to the P4 program."""
        return counters(self._reader, Selection.of(self._reader, switch, since=since, until=until))

    def coverage(
        self, *, switch: str | None = None, since: Moment = None, until: Moment = None
    ) -> pa.Table:
        """A row for each cause, place and stretch of time in which something was not seen."""
        selection = Selection.of(self._reader, switch, since=since, until=until)
        return coverage(self._reader, selection.parameters)

    def loss_scope(
        self,
        *,
        link: str | tuple[str, str] | None = None,
        flow: int | str | None = None,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        vni: int | None = None,
        where: str | None = None,
        since: Moment = None,
        until: Moment = None,
    ) -> LossScope:
        """How far a search for losses reaches, and so what an empty answer of `loss` proves."""
        selection = Selection.of(
            self._reader, switch, src, dst, since, until, flow, vni, where, link, of_losses=True
        )
        return loss_scope(self._reader, selection.parameters, not selection.packet_tests)

    def sql(self, query: str) -> pa.Table:
        """The answer to one SELECT, in DuckDB's dialect, on the tables of docs/runs.md."""
        from hopscope.analyse.sql import sql

        return sql(self._reader, query)

    def table(self, name: str) -> pa.Table:
        """One of the tables of docs/runs.md, whole."""
        from hopscope.analyse.sql import table

        return table(self._reader, name)
