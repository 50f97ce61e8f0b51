"""Whether large packets got through a wire, which tells a silent MTU drop from other faults."""

from functools import cache

from hopscope.analyse.layout import Layout, Way
from hopscope.model.flows import Ints
from hopscope.store.key_columns import ROUTED_DST, ROUTED_SRC, same_flow
from hopscope.store.reader import Reader

LARGEST_ACK_BYTES = 128
_NEARLY = 0.95
_HEADER_BYTES = 100  # the most that a frame has beyond what a flowset counts: Ethernet, tag, INT
_TUNNEL_BYTES = 128  # that a usual tunnel adds, at the most

# The bytes that a port counted beyond those that smaller flows may have had on its wire.
_LARGE_BYTES = f"""
    WITH at_switch AS (FROM flows WHERE switch = $switch),
    on_wire AS (
        FROM at_switch WHERE if($addresses::VARCHAR[] = [], NOT $is_ours,
                                list_has_any($addresses::VARCHAR[], [{ROUTED_SRC}, {ROUTED_DST}]))
        UNION ALL FROM at_switch SEMI JOIN (FROM flows WHERE switch = $peer) at_peer
                           ON {same_flow("at_switch", "at_peer")}),
    small AS (SELECT epoch,
                     sum(bytes + if(outer_src IS NULL, 0, {_TUNNEL_BYTES} * packets)) AS bytes
              FROM on_wire WHERE on_wire.bytes < {_NEARLY} * $size * packets GROUP BY epoch),
    lost AS (SELECT epoch, lost FROM link_epochs JOIN links USING (link)
             WHERE $sends AND "from" = $switch AND port = $port)
    SELECT epoch, if($sends, tx_packets - coalesce(lost, 0), rx_packets) AS frames,
           (if($sends, tx_bytes - coalesce(lost, 0) * ($size + {_HEADER_BYTES}), rx_bytes)
            - {_HEADER_BYTES} * frames - coalesce(small.bytes, 0))::BIGINT AS bytes
    FROM ports LEFT JOIN small USING (epoch) LEFT JOIN lost USING (epoch)
    ANTI JOIN (FROM flowsets WHERE status <> 'complete') USING (switch, epoch)
    WHERE switch = $switch AND port = $port AND frames > 0
"""


class Sizes:
    def __init__(self, reader: Reader, layout: Layout) -> None:
        self._reader, self._layout = reader, layout
        self.through = cache(self._through)

    def _through(self, way: Way, size_bytes: int) -> tuple[Ints, Ints]:
        """The epochs in which packets of about this size got through, and in which only smaller
        ones did. Neither is known of a wire with no switch of ours."""
        layout = self._layout
        sends = not layout.is_managed_switch(way.target)
        switch, peer, port = way if sends else layout.back(way)
        parameters = {"switch": switch, "peer": peer, "port": port, "sends": sends}
        parameters |= {"size": size_bytes, "is_ours": layout.is_managed_switch(peer)}
        addresses = [address for address, name in layout.host_at.items() if name == peer]
        found = self._reader.query(_LARGE_BYTES, parameters | {"addresses": addresses})
        epochs, large = found["epoch"].to_numpy(), found["bytes"].to_numpy()
        return epochs[large > size_bytes / 2], epochs[large <= 0]
