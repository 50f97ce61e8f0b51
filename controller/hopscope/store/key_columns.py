"""The flow key's columns, as SQL."""

from collections.abc import Mapping
from typing import Any

from hopscope.model.flow_key import DETAILS, FIVE_TUPLE, KEY_COLUMNS
from hopscope.model.tcp import TCP_PORT

KEY = ", ".join(KEY_COLUMNS)
# Answers have the five-tuple among their first columns, and the rest of the key at their end.
KEY_START, KEY_REST = ", ".join(FIVE_TUPLE), ", ".join(DETAILS)

_TEXTS = ", ".join(f"coalesce({name}::VARCHAR, 'None')" for name in KEY_COLUMNS)
KEY_TEXT = f"concat_ws(' ', {_TEXTS})"

# The addresses that the fabric routes a packet by, which are its hosts'.
ROUTED_SRC, ROUTED_DST = "coalesce(outer_src, src)", "coalesce(outer_dst, dst)"
HOST_ADDRESSES = """(
    FROM (SELECT name, unnest([address, other_address]) AS address FROM hosts)
    WHERE address NOT NULL)"""
WITH_HOSTS = f"""
    LEFT JOIN {HOST_ADDRESSES} sender ON sender.address = {ROUTED_SRC}
    LEFT JOIN {HOST_ADDRESSES} receiver ON receiver.address = {ROUTED_DST}
"""

# The table `transfers`, with its hosts' addresses in place of their names. A `Selection` can
# filter it.
ADDRESSED_TRANSFERS = """(
    SELECT t.* EXCLUDE (src, dst, is_ipv6), t.src AS src_host, t.dst AS dst_host,
           if(contains(a.address, ':') = is_ipv6, a.address, a.other_address) AS src,
           if(contains(b.address, ':') = is_ipv6, b.address, b.other_address) AS dst,
           NULL::VARCHAR AS outer_src, NULL::VARCHAR AS outer_dst
    FROM transfers t JOIN hosts a ON a.name = t.src JOIN hosts b ON b.name = t.dst)"""

# A connection of our senders, which its data and its ACKs have in common.
_ENDS = f"{ROUTED_SRC}, {ROUTED_DST}"
CONNECTION = f"concat_ws(' ', least({_ENDS}), greatest({_ENDS}), {{}})"
CONNECTION_OF_FLOW = CONNECTION.format(f"if(proto = 6 AND sport = {TCP_PORT}, dport, sport)")
JOB_CONNECTIONS = f"""(
    SELECT DISTINCT {CONNECTION.format("sport")} AS connection, job
    FROM {ADDRESSED_TRANSFERS} JOIN job_transfers USING (id))"""


def key_of(table: str) -> str:
    return ", ".join(f"{table}.{name}" for name in KEY_COLUMNS)


def same_flow(left: str, right: str) -> str:
    """A condition on two tables' rows. USING would not do, since most of the key may be null."""
    tests = (f"{left}.{name} IS NOT DISTINCT FROM {right}.{name}" for name in KEY_COLUMNS)
    return " AND ".join(tests)


def key_text(row: Mapping[str, Any]) -> str:
    """What `KEY_TEXT` gives for that row."""
    return " ".join(str(row[name]) for name in KEY_COLUMNS)
