"""The tables as users see them, which agree with the queries' answers.

Each that differs from the stored rows has those beside it, as `raw_` and its name.
"""

from collections.abc import Iterator
from string import Template

import duckdb

from hopscope.analyse.entries import entering_flows
from hopscope.analyse.layout import Layout
from hopscope.store import coverage
from hopscope.store.reader import Reader
from hopscope.store.tables import TABLES
from hopscope.store.verdicts import CLOCK_BOUNDS, DELAY_VERDICTS, LINK_VERDICTS, run_parameters

_DELAYS = ", ".join(
    f"CASE WHEN known THEN {name} END AS {name}"
    for name in ("least_ns", "mean_ns", "most_ns", "bound_ns")
)

# Each reads the stored rows, under the stored names.
_JUDGED = {
    "link_epochs": f"""
        WITH {LINK_VERDICTS}
        SELECT link, epoch, CASE WHEN known OR verdict = status THEN sent END AS sent,
               CASE WHEN known THEN lost END AS lost, if(known, decoded, 0) AS decoded, intended,
               extra, verdict AS status
        FROM link_verdicts ORDER BY epoch, link""",
    "lost_packets": f"""
        WITH {LINK_VERDICTS}
        FROM lost_packets ANTI JOIN (FROM link_verdicts WHERE NOT known) USING (link, epoch)
        ORDER BY epoch, link, time_ns, serial""",
    "clock_epochs": f"WITH {CLOCK_BOUNDS} FROM clock_bounds ORDER BY epoch, length(node), node",
    "link_delays": f"""
        WITH {DELAY_VERDICTS}
        SELECT link, epoch, receiver, packets, {_DELAYS} FROM delay_verdicts
        ORDER BY epoch, link, receiver""",
}
_COVERAGE = f"WITH {coverage.gaps()} {coverage.merged()}"


def _judged(reader: Reader) -> dict[str, str]:
    flows = entering_flows(Layout(reader))
    order = "" if flows == "flows" else "ORDER BY epoch, length(switch), switch"
    return _JUDGED | {"flows": f"FROM {flows} {order}"}


def queries(reader: Reader) -> dict[str, str]:
    """SQL for each table, which takes `run_parameters`."""
    judged = _judged(reader)
    raw = {f"raw_{table}": f"FROM {table}" for table in judged}
    return {table: f"FROM {table}" for table in TABLES} | judged | {"coverage": _COVERAGE} | raw


def view_statements(reader: Reader) -> Iterator[str]:
    """They turn a connection that has the stored tables into one that has those of `queries`."""
    judged, parameters = _judged(reader), run_parameters(reader)
    literals = {name: str(duckdb.ConstantExpression(value)) for name, value in parameters.items()}
    stored = ", ".join(f"{table} AS NOT MATERIALIZED (FROM raw_{table})" for table in judged)
    for table in judged:
        yield f"ALTER VIEW {table} RENAME TO raw_{table}"
    for table, sql in (judged | {"coverage": _COVERAGE}).items():
        filled = Template(sql).safe_substitute(literals)
        yield f"CREATE VIEW {table} AS WITH {stored} FROM ({filled})"
