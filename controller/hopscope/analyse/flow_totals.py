"""One row for each flow: what it sent and lost, how long it took, and its jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from hopscope.analyse import caveats, coverage
from hopscope.analyse.entries import entering_flows
from hopscope.analyse.flows import warn_of_flows
from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import VERDICTS, verdict_parameters
from hopscope.analyse.selection import Selection
from hopscope.errors import InputError
from hopscope.model.gaps import Subject, Weight
from hopscope.store.key_columns import (
    CONNECTION_OF_FLOW,
    JOB_CONNECTIONS,
    KEY,
    KEY_REST,
    KEY_START,
    ROUTED_SRC,
    WITH_HOSTS,
    same_flow,
)
from hopscope.store.reader import Reader

SORTS = {
    "bytes": "min_bytes",
    "packets": "min_packets",
    "lost": "lost",
    "fct": "fct_ns",
    "slowdown": "slowdown",
}

# A flow that was not seen to enter has at least what one flowset counted. A host with several links
# may have sent more through a switch whose flowset is incomplete. A connection that carried several
# transfers stands for its slowest.
_TOTALS = f"""
    {VERDICTS},
    unsure AS (
        SELECT switch FROM flowsets SEMI JOIN chosen USING (epoch) WHERE status <> 'complete'),
    unsure_hosts AS (
        SELECT peer FROM switch_ports SEMI JOIN unsure USING (switch)
        WHERE $place::VARCHAR IS NULL),
    sums AS (
        SELECT {KEY},
               coalesce(sum(coalesce(packets, 1)) FILTER (counts), max(packets), 1)::BIGINT
                   AS min_packets,
               coalesce(sum(coalesce(bytes, 20)) FILTER (counts), max(bytes), 20)::BIGINT
                   AS min_bytes,
               bool_and(switch NOT IN (FROM unsure)) FILTER (counts) AS is_read,
               bool_and(bytes NOT NULL) FILTER (counts) AS bytes_checked
        FROM (SELECT *, {{counts}} AS counts FROM {{flows}} WHERE {{place}} AND {{packets}})
        SEMI JOIN chosen USING (epoch) GROUP BY {KEY}),
    losers AS (SELECT {KEY}, count(*) AS lost FROM packets GROUP BY ALL),
    lossy AS (SELECT sums.*, lost FROM sums LEFT JOIN losers ON {same_flow("sums", "losers")}),
    judged AS (
        SELECT lossy.*, sender.name AS src_host, receiver.name AS dst_host,
               (is_read AND coalesce(sender.name, '') NOT IN (FROM unsure_hosts)) IS TRUE
                   AS complete
        FROM lossy {WITH_HOSTS}),
    timed AS (
        SELECT src AS sent_from, dst AS sent_to, sport AS sent_by, is_ipv6, count(*) AS transfers,
               arg_max_null(id, rank) AS id, arg_max_null(ceil(exact_ns)::BIGINT, rank) AS fct_ns,
               arg_max_null(exact_ns / ideal_fct_ns, rank) AS slowdown,
               arg_max_null(coalesce(outcome, 'unknown'), rank) AS outcome
        FROM (SELECT *, CASE WHEN outcome = 'finished' THEN elapsed_ns END AS exact_ns,
                     (coalesce(exact_ns / ideal_fct_ns, 'infinity'), -id) AS rank
              FROM {{transfers}} LEFT JOIN transfer_ends USING (id))
        GROUP BY ALL),
    employed AS (
        SELECT connection, list(job ORDER BY job) AS jobs FROM {JOB_CONNECTIONS} GROUP BY ALL)
    SELECT {KEY_START},
           CASE WHEN complete THEN min_packets END AS packets,
           CASE WHEN complete AND bytes_checked THEN min_bytes END AS bytes,
           complete, min_packets, min_bytes,
           CASE WHEN $loss_capacity NOT NULL THEN coalesce(lost, 0) END AS lost,
           $lists_all AS lost_complete, coalesce(transfers, 0) AS transfers,
           id, outcome, fct_ns, slowdown, coalesce(jobs, []) AS jobs, src_host, dst_host, {KEY_REST}
    FROM judged
    LEFT JOIN timed ON sent_from = src_host AND sent_to = dst_host AND sent_by = sport
                       AND is_ipv6 = contains({ROUTED_SRC}, ':')
    LEFT JOIN employed ON connection = {{connection}}
"""
_OF_THESE = """(
    SELECT t.* FROM transfers t
    SEMI JOIN judged j ON (t.src, t.dst, t.sport) = (j.src_host, j.dst_host, j.sport))"""
_ALL = Selection({})


class Totals(NamedTuple):
    """Each question may choose among these flows, by a selection's tests of their keys."""

    reader: Reader
    table: str

    def rows(
        self, among: Selection = _ALL, sort: str = "bytes", top: int | None = None
    ) -> pa.Table:
        if sort not in SORTS:
            raise InputError(f"sort: {sort!r} is none of {', '.join(SORTS)}")
        order = f"{SORTS[sort]} DESC NULLS LAST, {KEY}"
        if sort in ("fct", "slowdown"):
            order = f"(outcome <> 'finished') IS TRUE DESC, {order}"
        limit = "" if top is None else f"LIMIT {int(top)}"
        sql = f"FROM {self.table} WHERE {among.packets} ORDER BY {order} {limit}"
        return self.reader.query(sql, among.parameters)

    def count(self, among: Selection = _ALL) -> int:
        sql = f"SELECT count(*) FROM {self.table} WHERE {among.packets}"
        return int(self.reader.query(sql, among.parameters)[0][0].as_py())

    def jobs(self, among: Selection = _ALL) -> dict[str, int]:
        """How many of the flows each has."""
        if not self.reader.manifest.jobs:
            return {}
        each = f"SELECT unnest(jobs) AS job FROM {self.table} WHERE {among.packets}"
        sql = f"SELECT job, count(*) FROM ({each}) GROUP BY job ORDER BY job"
        return dict(
            zip(*self.reader.query(sql, among.parameters).to_pydict().values(), strict=True)
        )


def warn_of_totals(reader: Reader, selection: Selection) -> None:
    warn_of_flows(reader, selection)
    coverage.warn(reader, selection.parameters | {"switch": None}, Subject.LOSSES)


@contextmanager
def flow_totals(reader: Reader, selection: Selection) -> Iterator[Totals]:
    """A flow's losses are those of all its path, wherever it is counted."""
    caveats.require_sketches(reader)
    place = selection.parameters["switch"]
    parameters = verdict_parameters(reader, selection) | {"switch": None, "place": place}
    gaps = coverage.findings(reader, parameters, Subject.LOSSES)
    parameters["lists_all"] = all(gap.cause.weight is Weight.NOTE for gap in gaps)
    has_blackboxes = len(reader.query("FROM blackboxes LIMIT 1"))
    sql = _TOTALS.format(
        packets=selection.packets,
        flows=entering_flows(Layout(reader)) if has_blackboxes and not place else "flows",
        place="switch = $place" if place else "true",
        counts="true" if place else "entered",
        transfers=_OF_THESE if place or selection.packet_tests else "transfers",
        connection=CONNECTION_OF_FLOW if reader.manifest.jobs else "NULL",
    )
    warn_of_totals(reader, selection)
    with reader.kept(sql, parameters) as table:
        yield Totals(reader, table)
