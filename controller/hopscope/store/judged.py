"""The tables as users see them, which agree with the queries' answers.

Each that differs from the stored rows has those beside it, as `raw_` and its name.
"""

from collections.abc import Iterator
from string import Template

import duckdb

from hopscope.store import coverage
from hopscope.store.manifest import Manifest
from hopscope.store.tables import TABLES
from hopscope.store.verdicts import CLOCK_BOUNDS, DELAY_VERDICTS, LINK_VERDICTS, run_parameters

_DELAYS = ", ".join(
    f"CASE WHEN known THEN {name} END AS {name}"
    for name in ("least_ns", "mean_ns", "most_ns", "bound_ns")
)

# Each reads the stored rows, under the stored names.
JUDGED = {
    "link_epochs": f"""
        WITH {LINK_VERDICTS}
        SELECT link, epoch, CASE WHEN verdict <> 'late' THEN sent END AS sent,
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
COVERAGE = f"WITH {coverage.gaps()} {coverage.merged()}"
QUERIES = {table: f"FROM {table}" for table in TABLES} | JUDGED | {"coverage": COVERAGE}
QUERIES |= {f"raw_{table}": f"FROM {table}" for table in JUDGED}


def view_statements(manifest: Manifest) -> Iterator[str]:
    """They turn a connection that has the stored tables into one that has those of `QUERIES`."""
    literals = {
        name: str(duckdb.ConstantExpression(value))
        for name, value in run_parameters(manifest).items()
    }
    stored = ", ".join(f"{table} AS NOT MATERIALIZED (FROM raw_{table})" for table in JUDGED)
    for table in JUDGED:
        yield f"ALTER VIEW {table} RENAME TO raw_{table}"
    for table in (*JUDGED, "coverage"):
        sql = Template(QUERIES[table]).substitute(literals)
        yield f"CREATE VIEW {table} AS WITH {stored} FROM ({sql})"
