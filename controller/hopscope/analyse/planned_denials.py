"""Holds what each switch's ACL denied against what the planned ACL would have denied."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hopscope.analyse.layout import Layout
from hopscope.model.acl_table import pack
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of


def as_number(column: str) -> str:
    """SQL for an address."""
    return f"list_reduce(string_split({column}, '.')::BIGINT[], lambda a, b: a * 256 + b)"


_DENIED = """
    SELECT switch, epoch, port, peer, drop_acl, coalesce(status, 'complete') = 'complete'
    FROM ports JOIN switch_ports USING (switch, port) LEFT JOIN flowsets USING (switch, epoch)
    WHERE drop_acl > 0
"""
# A flowset counts a packet before the ACL sees it.
_OFFERED = f"""
    SELECT epoch, {as_number("src")} AS src, {as_number("dst")} AS dst, proto, sport, dport,
           coalesce(packets, 0) AS packets
    FROM flows SEMI JOIN (FROM ports WHERE drop_acl > 0) USING (switch, epoch)
    WHERE switch = $switch
"""


class WrongDenials(NamedTuple):
    switch: str
    port: int
    peer: str
    epoch: int
    packets: int


def _planned(reader: Reader, layout: Layout, switch: str) -> dict[int, Counter[str]]:
    """By epoch and sender: the packets that the planned ACL denies."""
    offered = reader.query(_OFFERED, {"switch": switch})
    flows = {name: offered[name].to_numpy() for name in offered.column_names}
    planned: dict[int, Counter[str]] = defaultdict(Counter)
    for row in np.flatnonzero(layout.acl(switch).denies(pack(flows))):
        sender = layout.name(int(flows["src"][row]))
        planned[int(flows["epoch"][row])][sender] += int(flows["packets"][row])
    return planned


def wrong_denials(reader: Reader, layout: Layout) -> Iterator[WrongDenials]:
    """Those that are certain. A port is cleared of every planned denial that may have been its."""
    planned: dict[str, dict[int, Counter[str]]] = {}
    for switch, epoch, port, peer, denied, has_flows in rows_of(reader, _DENIED):
        if len(layout.acl(switch)):
            if not has_flows or reader.manifest.flow_capacity is None:
                continue
            if switch not in planned:
                planned[switch] = _planned(reader, layout, switch)
            # A host of this switch sends by its own port, and any other sender may use any port.
            denied -= sum(
                packets
                for sender, packets in planned[switch][epoch].items()
                if sender == peer
                or sender not in layout.hosts
                or (peer not in layout.hosts and layout.ports[sender].keys() != {switch})
            )
        if denied > 0:
            yield WrongDenials(switch, port, peer, epoch, denied)
