"""Links that run below their rate: a packet took longer than its queue can have taken to drain."""

from itertools import groupby
from typing import Any, NamedTuple

from hopscope.analyse.diagnose.outages import Seen
from hopscope.model.outages import Cable, Outage
from hopscope.model.units import parse_size
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of
from hopscope.store.verdicts import DELAY_VERDICTS

# ACKs, pause frames and Ethernet's framing may take this share of a link from its queue, and more
# beside smaller payloads than this.
_OVERHEAD, _USUAL_PAYLOAD_BYTES = 0.3, 1000
_LEAST_AT_NIC = 0.95  # A NIC has no queue behind its meter, so a frame takes only its own time.
_HEADER_BYTES, _TRIMMED_BYTES, _SHORTEST_FRAME_BYTES = 256, 160, 64
_LONGEST_PAYLOAD_BYTES = 9000

# `share` is the most of its rate that a link can have had in an epoch. The queue and the pauses of
# the epochs around count too, since a packet may wait into those.
#
# The longest wait is for the deepest queue, and for the trimmed headers that overtake it. Any that
# the fabric has trimmed may do so: a burst as large as a queue that trims, and then half of the
# link. The mean wait has a bound of its own, by Little's law, which also holds where packets of a
# higher priority overtake the queue.
_SLOW = f"""
    WITH {DELAY_VERDICTS},
    timed AS (
        SELECT d.*, "from", "to", links.port, rate_bps, peer_port,
               bound_ns + delay_ns + $tick AS wire_ns, "from" IN (SELECT name FROM hosts) AS is_nic
        FROM delay_verdicts d JOIN links USING (link)
        JOIN wires w ON (w.node, w.port, w.peer) = ("from", links.port, receiver)
        WHERE known AND most_ns > wire_ns),
    trims AS (
        SELECT epoch, {_TRIMMED_BYTES} * sum(drop_buffer) AS trimmed_bytes,
               max(max_queue_bytes) AS full_bytes
        FROM (SELECT unnest([epoch - 1, epoch]) AS epoch, drop_buffer, max_queue_bytes
              FROM ports WHERE $trims AND drop_buffer > 0)
        GROUP BY epoch),
    near AS (SELECT *, unnest(range(epoch - 1, epoch + 3)) AS around FROM timed),
    sums AS (
        SELECT "from", near.port, "to", peer_port, near.epoch, rate_bps, is_nic,
               any_value(most_ns - wire_ns) - coalesce(sum(paused_ns), 0) AS longest_ns,
               any_value(mean_ns - wire_ns) - coalesce(sum(paused_ns), 0) AS usual_ns,
               coalesce(max(max_queue_bytes), 0)
               * if($keeps_order, 1, $frame / {_SHORTEST_FRAME_BYTES})
               + if(is_nic, 1, 2) * $frame AS ahead_bytes,
               if(is_nic, 0, coalesce(max(trimmed_bytes), 0)) AS header_bytes,
               coalesce(max(full_bytes), 0) AS burst_bytes,
               greatest(max(tx_bytes) FILTER (around = near.epoch), 1) AS sent_bytes
        FROM near
        LEFT JOIN ports p ON (p.switch, p.port, p.epoch) = ("from", near.port, around)
        LEFT JOIN port_pauses q ON (q.node, q.port, q.epoch) = ("from", near.port, around)
        LEFT JOIN trims ON trims.epoch = near.epoch
        LEFT JOIN flowsets f ON (f.switch, f.epoch, f.status) = ("from", around, 'missing')
        GROUP BY "from", near.port, "to", peer_port, near.epoch, rate_bps, is_nic
        HAVING count(f.switch) = 0)
    SELECT "from", port, "to", peer_port, start_ns, stop_ns, 8e9 / rate_bps * least(
               if(usual_ns > 0, ahead_bytes * (1 + header_bytes / sent_bytes) / usual_ns, NULL),
               if(longest_ns > 0 AND $keeps_order,
                  (ahead_bytes + least(header_bytes, burst_bytes + ahead_bytes)) / longest_ns,
                  NULL)) AS share
    FROM sums JOIN epochs USING (epoch) WHERE share < if(is_nic, {_LEAST_AT_NIC}, $least)
"""


def _wire(row: tuple[str, int, str, int]) -> list[tuple[str, int]]:
    return sorted([row[:2], row[2:4]])


def _slow_epochs(reader: Reader) -> list[tuple[Any, ...]]:
    if "link_delays" not in reader.manifest.parts:
        return []
    payload_bytes = parse_size(reader.manifest.scenario.get("payload", _LONGEST_PAYLOAD_BYTES))
    parameters: dict[str, float] = {
        "keeps_order": reader.recording.keeps_order,
        "frame": payload_bytes + _HEADER_BYTES,
    }
    parameters["tick"] = reader.manifest.time_unit_ns
    parameters["trims"] = reader.trims
    parameters["least"] = 1 - _OVERHEAD * max(_USUAL_PAYLOAD_BYTES / payload_bytes, 1)
    return rows_of(reader, _SLOW, parameters)


class SlowWay(NamedTuple):
    source: str
    target: str
    share: float  # of its rate, at the most


def slow_ways(reader: Reader, since_ns: int, until_ns: int) -> list[SlowWay]:
    """The directions of links that were slow in an epoch of that time."""
    shares: dict[tuple[str, str], float] = {}
    for source, _, target, _, start_ns, stop_ns, share in _slow_epochs(reader):
        if start_ns <= until_ns and stop_ns > since_ns:
            shares[source, target] = min(shares.get((source, target), 1), share)
    return [SlowWay(*ends, share) for ends, share in shares.items()]


def slow_links(reader: Reader) -> list[Seen]:
    """One for each wire. An idle link shows no rate, so a lull does not end it."""
    found = []
    for _, group in groupby(sorted(_slow_epochs(reader), key=_wire), _wire):
        rows = list(group)
        node, port, peer, peer_port, *_, share = min(rows, key=lambda row: row[-1])
        ways = " and ".join(sorted({f"{row[0]} -> {row[2]}" for row in rows}))
        evidence = (
            f"packets on {ways} took {1 / share:.1f} times as long as the deepest queue takes at "
            "the link's own rate"
        )
        outage = Outage("degraded", (Cable(node, port, (peer, peer_port)),), evidence)
        found.append(Seen(outage, min(r[4] for r in rows), max(r[5] for r in rows), True))
    return found
