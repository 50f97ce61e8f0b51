"""Links that run below their rate: a packet took longer than its queue can have taken to drain."""

from itertools import groupby

from hopscope.analyse.diagnose.outages import Seen
from hopscope.model.outages import Cable, Outage
from hopscope.model.units import parse_size
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of
from hopscope.store.verdicts import DELAY_VERDICTS

# ACKs, pause frames and Ethernet's framing may take this share of a link from its queue, and more
# beside smaller payloads than this.
_OVERHEAD, _USUAL_PAYLOAD_BYTES = 0.3, 1000
_HEADER_BYTES, _TRIMMED_BYTES, _SHORTEST_FRAME_BYTES = 256, 160, 64
_LONGEST_PAYLOAD_BYTES = 9000

# `share` is the most of its rate that a link can have had in an epoch. The queue and the pauses of
# the epochs around count too, since a packet may wait into those. Where packets of a higher
# priority or trimmed headers overtake the queue, only the mean wait has a bound, by Little's law.
# Any header that the fabric has trimmed may have crossed this link.
_SLOW = f"""
    WITH {DELAY_VERDICTS},
    timed AS (
        SELECT d.*, "from", "to", links.port, rate_bps, peer_port,
               if($keeps_order AND NOT $trims, most_ns, mean_ns) - bound_ns - delay_ns - $tick
               AS waited_ns
        FROM delay_verdicts d JOIN links USING (link)
        JOIN wires w ON (w.node, w.port, w.peer) = ("from", links.port, receiver)
        WHERE known AND waited_ns > 0),
    trims AS (
        SELECT epoch, {_TRIMMED_BYTES} * sum(drop_buffer) AS trimmed_bytes
        FROM (SELECT unnest([epoch - 1, epoch]) AS epoch, drop_buffer FROM ports WHERE $trims)
        GROUP BY epoch),
    near AS (SELECT *, unnest(range(epoch - 1, epoch + 3)) AS around FROM timed),
    bounds AS (
        SELECT "from", near.port, "to", peer_port, near.epoch, rate_bps,
               any_value(waited_ns) - coalesce(sum(paused_ns), 0) AS sending_ns,
               (coalesce(max(max_queue_bytes), 0)
                * if($keeps_order, 1, $frame / {_SHORTEST_FRAME_BYTES})
                + if("from" IN (SELECT name FROM hosts), 1, 2) * $frame)
               * coalesce(1 + max(trimmed_bytes) * ("from" NOT IN (SELECT name FROM hosts))::INT
                              / greatest(max(tx_bytes) FILTER (around = near.epoch), 1), 1)
               AS ahead_bytes
        FROM near
        LEFT JOIN ports p ON (p.switch, p.port, p.epoch) = ("from", near.port, around)
        LEFT JOIN port_pauses q ON (q.node, q.port, q.epoch) = ("from", near.port, around)
        LEFT JOIN trims ON trims.epoch = near.epoch
        LEFT JOIN flowsets f ON (f.switch, f.epoch, f.status) = ("from", around, 'missing')
        GROUP BY "from", near.port, "to", peer_port, near.epoch, rate_bps
        HAVING count(f.switch) = 0)
    SELECT "from", port, "to", peer_port, start_ns, stop_ns,
           ahead_bytes * 8e9 / rate_bps / sending_ns AS share
    FROM bounds JOIN epochs USING (epoch) WHERE sending_ns > 0 AND share < $least
"""


def _wire(row: tuple[str, int, str, int]) -> list[tuple[str, int]]:
    return sorted([row[:2], row[2:4]])


def slow_links(reader: Reader) -> list[Seen]:
    """One for each wire. An idle link shows no rate, so a lull does not end it."""
    if "link_delays" not in reader.manifest.parts:
        return []
    payload_bytes = parse_size(reader.manifest.scenario.get("payload", _LONGEST_PAYLOAD_BYTES))
    parameters: dict[str, float] = {
        "keeps_order": reader.recording.keeps_order,
        "frame": payload_bytes + _HEADER_BYTES,
    }
    parameters["tick"] = reader.manifest.time_unit_ns
    parameters["trims"] = reader.manifest.scenario.get("trim", {}).get("enabled", False)
    parameters["least"] = 1 - _OVERHEAD * max(_USUAL_PAYLOAD_BYTES / payload_bytes, 1)
    found = []
    for _, group in groupby(sorted(rows_of(reader, _SLOW, parameters), key=_wire), _wire):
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
