"""Packets to addresses that no host has. A switch counts them as it counts a lost route's."""

import numpy as np

from hopscope.analyse import flow_keys
from hopscope.analyse.diagnose.incidents import Incident
from hopscope.analyse.layout import Layout
from hopscope.model.flow_key import Words
from hopscope.store.key_columns import HOST_ADDRESSES, KEY, ROUTED_DST
from hopscope.store.reader import Reader

_TO_NO_HOST = f"""
    SELECT {ROUTED_DST} AS routed, sum(packets)::BIGINT AS packets, {KEY} FROM flows
    WHERE switch = $switch AND list_contains($epochs::BIGINT[], epoch)
          AND routed NOT IN (SELECT address FROM {HOST_ADDRESSES})
    GROUP BY ALL
"""


def stray_flows(reader: Reader, layout: Layout, hole: Incident) -> Words | None:
    """The flows of a blackhole, if all that it lost was for such addresses.

    No digest has a packet that a host without a meter sends there, but the flowset does. So those
    flows are the lost ones if their packets are exactly as many.
    """
    if hole.routeless < hole.packets:
        return None
    switch = hole.nodes[0]
    flows = reader.query(_TO_NO_HOST, {"switch": switch, "epochs": hole.epochs.tolist()})
    addresses = flows["routed"].to_pylist()
    routed = {address for address in set(addresses) if layout.has_route(switch, address)}
    is_stray = np.array([address not in routed for address in addresses], bool)
    columns = layout.keys.columns(flows.drop_columns("routed"))
    is_proved = columns["packets"][is_stray].sum() == hole.packets
    return flow_keys.pack(columns)[is_stray] if is_proved else None
