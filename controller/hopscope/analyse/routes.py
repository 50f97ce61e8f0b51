"""The routes that a run's controller installed as it started. Repair only takes next hops away."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from hopscope.model.addresses import IPV6, address_column, stored_address, to_words
from hopscope.store.reader import Reader
from hopscope.store.tables import latest

# Hosts of one rack differ only in their last hop. So that they share their routes, all of a
# switch's groups toward hosts have one `number`.
_ROUTES = f"""
    WITH groups AS (
        SELECT switch, port_group,
               coalesce(list(DISTINCT peer) FILTER (peer NOT IN (SELECT name FROM hosts)), [])
                   AS peers
        FROM {latest("port_groups")} JOIN (SELECT node AS switch, port, peer FROM {latest("wires")})
        USING (switch, port) GROUP BY ALL)
    SELECT switch, peers,
           dense_rank() OVER (ORDER BY switch, if(peers = [], -1, port_group)) AS number,
           prefix, length
    FROM {latest("routes")} JOIN groups USING (switch, port_group) ORDER BY length
"""

_MASKS, _ = to_words(address_column([IPV6 - 2**bits for bits in range(129)]))  # by host bits

NextHops = Mapping[str, list[str]]


class RoutesToHost:
    def __init__(self, next_hops: NextHops) -> None:
        """`next_hops` has the next switches, by switch. Those beside the host have none."""
        self.next_hops = next_hops

        @cache
        def distance(switch: str) -> int:
            return max((distance(peer) + 1 for peer in next_hops.get(switch, ())), default=0)

        # In switches, by the longest way. So each hop lowers it.
        self.distances = {switch: distance(switch) for switch in next_hops}
        # Whether each packet passes one switch at every distance.
        self.has_tiers = all(
            distance(peer) + 1 == distance(switch)
            for switch in next_hops
            for peer in next_hops[switch]
        )


class StoredRoutes:
    def __init__(self, reader: Reader) -> None:
        routes = reader.query(_ROUTES)
        self._next_hops = routes.select(["switch", "peers"])
        self._numbers = routes["number"].to_numpy()
        encoded = routes["prefix"].combine_chunks().dictionary_encode()
        prefixes = address_column([*map(stored_address, encoded.dictionary.to_pylist()), 0])
        self._prefixes, self._are_ipv6 = (c[encoded.indices.to_numpy()] for c in to_words(prefixes))
        host_bits = np.where(self._are_ipv6, 128, 32) - routes["length"].to_numpy()
        self._masks = _MASKS[host_bits]
        self._by_groups: dict[bytes, RoutesToHost] = {}

    def to(self, address: int) -> RoutesToHost:
        words, is_ipv6 = to_words(address_column(address))
        low, high = ((self._prefixes ^ words) & self._masks).T
        rows = np.flatnonzero(((low | high) == 0) & (self._are_ipv6 == is_ipv6))
        if (key := np.sort(self._numbers[rows]).tobytes()) not in self._by_groups:
            switches, peers = self._next_hops.take(rows).to_pydict().values()
            # A switch's longest prefix comes last, and so it stays.
            self._by_groups[key] = RoutesToHost(dict(zip(switches, peers, strict=True)))
        return self._by_groups[key]
