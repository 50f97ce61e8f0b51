"""How busy each link was while a job ran, and with whose packets.

Flowsets say which links a connection and its ACKs took, and with how many bytes. Its sender's log
says when: a message's bytes are taken to flow evenly while it is being sent.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from hopscope.analyse.jobs.record import columns_of
from hopscope.analyse.layout import Layout
from hopscope.model.flows import Ints
from hopscope.model.tcp import TCP_PORT
from hopscope.model.wire import ETHERNET, FRAMING, TAG
from hopscope.store.key_columns import WITH_HOSTS
from hopscope.store.reader import Reader, connect
from hopscope.store.rows import rows_of

Floats = NDArray[np.float64]

_HOSTS_AT_ONCE = 256
_MOST_CELLS = 30_000_000  # of connections, or of links, times stretches of time
_MOST_STRETCHES = 2048

_CONNECTIONS = """
    sent AS (
        SELECT id, src, dst, sport, job, start_ns, acked_bytes,
               greatest(elapsed_ns - coalesce(ideal_fct_ns - sending_ns, 0), 1) AS length_ns,
               sending_ns * acked_bytes / size_bytes AS own_ns
        FROM transfers JOIN transfer_ends USING (id) LEFT JOIN job_transfers USING (id)
        LEFT JOIN job_messages USING (id)),
    connections AS (
        SELECT row_number() OVER (ORDER BY min(id)) - 1 AS connection, src, dst, sport,
               coalesce(min(job), '') AS job, greatest(sum(acked_bytes), 1) AS bytes,
               coalesce(sum(own_ns), 0) AS own_ns
        FROM sent GROUP BY src, dst, sport
        HAVING bool_or(start_ns <= $until AND start_ns + length_ns >= $since))
"""
_LISTED = (
    f"WITH {_CONNECTIONS} SELECT src, dst, sport, job, own_ns FROM connections ORDER BY connection"
)
_MESSAGES = f"""
    WITH {_CONNECTIONS}
    SELECT connection, start_ns::DOUBLE AS start_ns, length_ns, acked_bytes / bytes AS share
    FROM sent JOIN connections USING (src, dst, sport) ORDER BY id
"""
# A connection's data is the stream of twice its number, and its ACKs are the next.
_COUNTED = f"""
    WITH {_CONNECTIONS},
    counted AS (
        SELECT sender.name AS src, receiver.name AS dst, sport, dport, switch,
               sum(bytes + $overhead * packets)::DOUBLE AS bytes
        FROM flows {WITH_HOSTS} WHERE packets > 0 GROUP BY ALL)
    SELECT coalesce(2 * data.connection, 2 * acks.connection + 1) AS stream,
           list_position($nodes::VARCHAR[], f.src) - 1 AS src,
           list_position($nodes::VARCHAR[], f.dst) - 1 AS dst,
           list_position($nodes::VARCHAR[], switch) - 1 AS switch, sum(f.bytes) AS bytes
    FROM counted f LEFT JOIN connections data USING (src, dst, sport)
    LEFT JOIN connections acks ON (acks.src, acks.dst, acks.sport)
                                = (f.dst, f.src, if(f.sport = {TCP_PORT}, f.dport, f.sport))
    WHERE stream NOT NULL GROUP BY ALL ORDER BY dst, stream, switch
"""
# Flowsets count by switch, so a switch's bytes are shared among the next ones by their counts.
_CROSSINGS = """
    WITH hops AS (
        SELECT link, a.stream, a.switch,
               a.bytes * b.bytes / sum(b.bytes) OVER (PARTITION BY a.stream, a.switch) AS bytes
        FROM counted a JOIN counted b ON a.stream = b.stream AND a.distance = b.distance + 1
        JOIN links ON (source, target) = (a.switch, b.switch)
        UNION ALL SELECT link, stream, switch, bytes
        FROM counted JOIN links ON (source, target) = (switch, dst)
        UNION ALL SELECT link, stream, src, bytes
        FROM counted JOIN links ON (source, target) = (src, switch))
    SELECT link, stream, switch, bytes FROM hops ORDER BY ALL
"""
_QUEUES = """
    SELECT switch, peer, coalesce(max(max_queue_bytes), 0)
    FROM ports JOIN switch_ports USING (switch, port) JOIN epochs USING (epoch)
    WHERE stop_ns > $since AND start_ns <= $until GROUP BY ALL
"""
_PAUSES = """
    SELECT node, port, list(time_ns ORDER BY n), list(paused ORDER BY n)
    FROM (SELECT *, row_number() OVER () AS n FROM pauses)
    GROUP BY node, port, priority ORDER BY node, port, priority
"""


class LinkTraffic:
    """Parallel links count as one. Time is cut into stretches, at up to as many of `cuts_ns` as
    there is room for."""

    def __init__(self, reader: Reader, layout: Layout, cuts_ns: Floats) -> None:
        self._reader, self._layout = reader, layout
        self._span = {"since": cuts_ns[0], "until": cuts_ns[-1]}
        self.connections = c = columns_of(reader.query(_LISTED, self._span))
        keys = zip(c["src"], c["dst"], c["sport"].tolist(), strict=True)
        self.number_of = {key: number for number, key in enumerate(keys)}
        self.links = [(node, peer) for node, peers in layout.ports.items() for peer in peers]
        self.link_of = {ends: number for number, ends in enumerate(self.links)}
        count = min(_MOST_CELLS // max(len(self.number_of), len(self.links)), _MOST_STRETCHES)
        kept = np.linspace(0, len(cuts_ns) - 1, count + 2).round().astype(int)
        self.cuts_ns = cuts_ns[np.unique(kept)]
        self.when = self._when()  # by connection and stretch: the share of its bytes
        # By link and stream: the time that its bytes took there. A stream is `seen` if flowsets
        # have all of its way.
        self.taken_ns, self.is_seen = self._crossings()
        self._ways = self.taken_ns.tocsc()

    def _when(self) -> Floats:
        m, cuts_ns = columns_of(self._reader.query(_MESSAGES, self._span)), self.cuts_ns
        # The share that has been sent by a time is a sum of ramps, each a slope and an offset.
        slopes, offsets = np.zeros((2, len(self.number_of), len(cuts_ns) + 1))
        for sign, time_ns in ((1, m["start_ns"]), (-1, m["start_ns"] + m["length_ns"])):
            places = m["connection"], np.searchsorted(cuts_ns, time_ns)
            slope = sign * m["share"] / m["length_ns"]
            np.add.at(slopes, places, slope)
            np.add.at(offsets, places, slope * (time_ns - cuts_ns[0]))
        slopes, offsets = (terms[:, :-1].cumsum(axis=1) for terms in (slopes, offsets))
        sent = slopes * (cuts_ns - cuts_ns[0]) - offsets
        return np.asarray(np.diff(sent, axis=1).clip(0))

    def _distances(self, ends: Ints, dst: Ints, switch: Ints) -> Ints:
        """From each of these switches to that host, by the fewest links. `dst` rises."""
        nodes = self._reader.manifest.nodes
        forwards = np.array([name not in self._layout.hosts for name in nodes])[ends[1]]
        outward = sparse.csr_array(
            (np.ones(forwards.sum()), tuple(ends[:, forwards].astype(np.int32))), (len(nodes),) * 2
        )
        hosts, places = np.unique(dst, return_inverse=True)
        found = np.zeros(len(dst), np.int64)
        for first in range(0, len(hosts), _HOSTS_AT_ONCE):
            rows = slice(*np.searchsorted(places, [first, first + _HOSTS_AT_ONCE]))
            some = hosts[first : first + _HOSTS_AT_ONCE]
            lengths = shortest_path(outward, unweighted=True, indices=some)
            found[rows] = lengths[places[rows] - first, switch[rows]].clip(max=len(nodes))
        return found

    def _crossings(self) -> tuple[sparse.csr_array, NDArray[np.bool_]]:
        layout, manifest, c = self._layout, self._reader.manifest, self.connections
        overhead = FRAMING + ETHERNET + TAG * bool(manifest.loss_capacity)
        given = {"nodes": manifest.nodes, "overhead": overhead}
        counted = columns_of(self._reader.query(_COUNTED, self._span | given))
        number = {name: place for place, name in enumerate(manifest.nodes)}
        ends = np.array([[number[node] for node in link] for link in self.links]).T
        counted["distance"] = self._distances(ends, counted["dst"], counted["switch"])
        links = {"link": np.arange(len(self.links)), "source": ends[0], "target": ends[1]}
        with connect() as database:
            database.register("counted", pa.table(counted))
            database.register("links", pa.table(links))
            hops = columns_of(database.sql(_CROSSINGS).to_arrow_table())

        rates_bps = np.zeros(len(self.links))
        for (node, _), wire in layout.wires.items():
            rates_bps[self.link_of[node, wire.peer]] += wire.rate_bps or np.inf
        direct = [
            (self.link_of[src, dst], n)
            for (src, dst, _), n in self.number_of.items()
            if (src, dst) in self.link_of
        ]
        link, connection = np.array(direct, np.int64).reshape(-1, 2).T
        parallel = [len(layout.ports[node][peer]) for node, peer in (self.links[n] for n in link)]
        times_ns = np.append(
            hops["bytes"] * 8e9 / rates_bps[hops["link"]], c["own_ns"][connection] / parallel
        )
        places = np.append(hops["link"], link), np.append(hops["stream"], 2 * connection)
        streams = 2 * len(self.number_of)

        # On a whole way, the sender and each switch have a link onward.
        left = np.unique(hops["stream"] << 32 | hops["switch"]) >> 32
        links_of, switches_of = (
            np.bincount(s, minlength=streams) for s in (left, counted["stream"])
        )
        is_seen = links_of > switches_of
        is_seen[2 * connection] = True
        return sparse.csr_array((times_ns, places), (len(self.links), streams)), is_seen[::2]

    def way(self, connection: int) -> Ints:
        """The links of its data."""
        first, end = self._ways.indptr[2 * connection : 2 * connection + 2]
        return np.asarray(self._ways.indices[first:end], np.int64)

    def busy_ns(self, data: NDArray[np.bool_] | bool, acks: NDArray[np.bool_] | bool) -> Floats:
        """By link and stretch, with the data and with the ACKs of the chosen connections."""
        data, acks = (np.broadcast_to(chosen, len(self.when)) for chosen in (data, acks))
        chosen = self.taken_ns[:, ::2] * data + self.taken_ns[:, 1::2] * acks
        return np.asarray(sparse.csr_array(chosen) @ self.when)

    def senders_ns(self, link: int, weights: Floats) -> tuple[Ints, Floats]:
        """The connections whose data took that link, each with its time there in the stretches that
        have these weights."""
        row = slice(*self.taken_ns.indptr[link : link + 2])
        streams, times_ns = self.taken_ns.indices[row], self.taken_ns.data[row]
        connections = streams[streams % 2 == 0].astype(np.int64) // 2
        return connections, times_ns[streams % 2 == 0] * (self.when[connections] @ weights)

    def queue_bytes(self) -> dict[int, int]:
        """By a switch's link: its deepest queue."""
        deepest = rows_of(self._reader, _QUEUES, self._span)
        return {self.link_of[node, peer]: most for node, peer, most in deepest}

    def paused_ns(self) -> dict[int, Floats]:
        """By link that PFC paused, and by stretch."""
        found: dict[int, Floats] = {}
        for node, port, times_ns, paused in rows_of(self._reader, _PAUSES):
            times = np.append(times_ns, max(times_ns[-1], self.cuts_ns[-1]))
            total_ns = np.append(0, np.cumsum(np.diff(times) * paused))
            link = self.link_of[node, self._layout.wires[node, port].peer]
            paused_ns = np.diff(np.interp(self.cuts_ns, times, total_ns))
            found[link] = np.maximum(found.get(link, 0), paused_ns)
        return found
