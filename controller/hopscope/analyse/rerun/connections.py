"""Sorts the stored parts of records into the ends of connections, and pairs those ends."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from hopscope.analyse.selection import Selection
from hopscope.errors import InputError
from hopscope.model.record_parts import LINUX_TCP, ROCE
from hopscope.store.reader import Reader

Part = dict[str, Any]  # a row of `records`

_UNTUNNELLED = "NULL::VARCHAR AS outer_src, NULL::VARCHAR AS outer_dst"
# RoCE has one source port for both ways. The late parts of a closed queue pair have none.
_CHOSEN = f"""
    WITH ends AS (
        SELECT DISTINCT host, src AS own, dst AS other, sport AS own_port, dport AS other_port, qp
        FROM records),
    ways AS (
        SELECT *, own AS src, other AS dst, own_port AS sport, other_port AS dport FROM ends
        UNION ALL
        SELECT *, other, own, coalesce(other_port, own_port), if(qp IS NULL, own_port, NULL)
        FROM ends),
    chosen AS (FROM (SELECT *, {_UNTUNNELLED} FROM ways) WHERE {{tests}})
    FROM records r SEMI JOIN chosen c
        ON r.host = c.host AND r.src = own AND r.dst = other
           AND coalesce(r.qp, r.sport * 65536 + r.dport)
               = coalesce(c.qp, own_port * 65536 + other_port)
"""

LISTING = pa.schema(
    {"connection": "int64", "host": "string", "peer": "string", "transport": "string"}
    | {"src": "string", "dst": "string"}
    | dict.fromkeys(("sport", "dport", "start_ns", "stop_ns", "packets", "record_bytes"), "int64")
    | {"complete": "bool"}
)


@dataclass(eq=False)
class End:
    """What one host recorded of a connection."""

    parts: list[Part]
    peer: "End | None" = field(default=None, repr=False)

    def __getitem__(self, column: str) -> Any:
        return self.parts[0][column]

    def __str__(self) -> str:
        hosts = (f"[{self[end]}]" if ":" in self[end] else self[end] for end in ("src", "dst"))
        return ":".join(map(str, [*hosts, *filter(None, (self["sport"], self["dport"]))]))

    @property
    def stop_ns(self) -> int:
        return int(max(part["stop_ns"] for part in self.parts))

    @property
    def packets(self) -> int:
        return sum(part["packets"] for part in self.parts)

    @property
    def has_overflowed(self) -> bool:
        return not all(part["complete"] for part in self.parts)

    @property
    def usable_parts(self) -> list[Part]:
        """Linux's packets are rebuilt from any part. A transport cannot be run past a gap."""
        if self["transport"] == LINUX_TCP:
            return self.parts
        whole = (number for number, part in enumerate(self.parts) if not part["complete"])
        return self.parts[: next(whole, None)]


Connection = tuple[End, End | None]


def _key(part: Part, mirrored: bool = False) -> tuple[Any, ...]:
    """An end's own, or that of its peer. A loopback address does not leave its host."""
    names = ("qp", "peer_qp") if part["transport"] == ROCE else ("sport", "dport")
    own, other = (part["src"], part[names[0]]), (part["dst"], part[names[1]])
    is_loopback = part["dst"] == "::1" or part["dst"].startswith("127.")
    return (
        part["transport"],
        is_loopback and part["host"],
        *((other, own) if mirrored else (own, other)),
    )


def _ends(parts: Iterable[Part]) -> list[End]:
    ends: list[End] = []
    latest: dict[tuple[Any, ...], End] = {}
    for part in sorted(parts, key=lambda p: (p["start_ns"], p["part"] is None, p["part"] or 0)):
        ports = (part["qp"],) if part["transport"] == ROCE else (part["sport"], part["dport"])
        key = part["host"], part["transport"], part["src"], part["dst"], *ports
        if part["part"] != 0 and key in latest:
            latest[key].parts.append(part)
        elif part["part"] == 0 or part["transport"] == LINUX_TCP:
            ends.append(End([part]))
            latest[key] = ends[-1]
    return ends


def _pair(ends: Sequence[End]) -> None:
    """Where ports were used again, the SYN's sequence number tells, or else the nearest start."""
    alike: dict[tuple[Any, ...], list[End]] = defaultdict(list)
    for end in ends:
        alike[(*_key(end.parts[0]), end["isn"])].append(end)
    for is_exact in (True, False):
        pairs = [
            (abs(end["start_ns"] - other["start_ns"]), end, other)
            for end in ends
            if end.peer is None
            for other in alike.get(
                (*_key(end.parts[0], True), end["isn"] if is_exact else None), ()
            )
            if is_exact or (other["start_ns"] <= end.stop_ns and end["start_ns"] <= other.stop_ns)
        ]
        for _, end, other in sorted(pairs, key=lambda pair: pair[0]):
            if end.peer is None and other.peer is None and end is not other:
                end.peer, other.peer = other, end


def require_records(reader: Reader) -> None:
    if not len(
        reader.query("SELECT host FROM records UNION ALL SELECT host FROM recorders LIMIT 1")
    ):
        if reader.manifest.target == "record":
            return
        raise InputError(f"{reader.folder}: its hosts kept no records; run it with `record: true`")


def _of_transfer(reader: Reader, flow_id: int, found: list[Connection]) -> list[Connection]:
    """Its hosts may have used the same port at another time."""
    sql = """SELECT start_ns, start_ns + coalesce(elapsed_ns, 0)::BIGINT AS stop_ns
             FROM transfers LEFT JOIN transfer_ends USING (id) WHERE id = $id"""
    (flow,) = reader.query(sql, {"id": flow_id}).to_pylist()
    middle_ns = (flow["start_ns"] + flow["stop_ns"]) // 2

    def distance_ns(connection: Connection) -> int:
        return int(max(connection[0]["start_ns"] - middle_ns, middle_ns - connection[0].stop_ns))

    return sorted(found, key=distance_ns)[:1]


def connections(reader: Reader, flow: int | str | None = None) -> list[Connection]:
    """In the order of their starts. `flow` matches either direction."""
    require_records(reader)
    selection, sql = Selection.of(reader, flow=flow), "FROM records"
    if flow is not None:
        tests = selection.packets.replace("dport = $dport", "coalesce(dport = $dport, true)")
        sql = _CHOSEN.format(tests=tests)
        if "vni" in selection.parameters:
            raise InputError("flow: hosts record their own connections, which have no VNI")
    _pair(ends := _ends(reader.query(sql, selection.parameters).to_pylist()))
    place = {end: number for number, end in enumerate(ends)}
    found = [(end, end.peer) for end in ends if end.peer is None or place[end] < place[end.peer]]
    if str(flow).isdecimal():
        found = _of_transfer(reader, int(str(flow)), found)
    if flow is not None and not found:
        raise InputError(
            f"flow: {reader.folder} has no record of {flow}; `hopscope rerun RUN` lists them"
        )
    return found


def _listed(found: Sequence[Connection]) -> Iterator[dict[str, Any]]:
    for number, connection in enumerate(found):
        for end in filter(None, connection):
            yield end.parts[0] | {
                "connection": number,
                "peer": end.peer and end.peer["host"],
                "stop_ns": end.stop_ns,
                "packets": end.packets,
                "record_bytes": sum(len(part["log"]) for part in end.parts),
                "complete": not end.has_overflowed,
            }


def listing(reader: Reader, flow: int | str | None) -> pa.Table:
    return pa.Table.from_pylist(list(_listed(connections(reader, flow))), LISTING)
