"""A switch's plan, which is in the v1model program's terms, as entries of p4src/tna/."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hopscope.model.acl_table import MAX_ENTRIES
from hopscope.model.tofino import ChipProfile
from hopscope.plan.routes import NEXT_HOPS, ROUTES, VIRTUAL_PORTS
from hopscope.plan.sketches import DOWNSTREAM, EPOCH_TABLES, LINK_END, UPSTREAM, NodePlan
from hopscope.targets.v1model.entries import Entries
from hopscope.targets.v1model.registers import WORDS_PER_CELL

PIPE_SHIFT = 7  # of a device port
_BUCKETS = 256  # of a port group
_DICE, _RAMPS, _STEPS = 1024, 15, 4096
_USABLE = 7 / 8  # of a hashed table, which refuses entries before it is full
_MOST_SHIFTS = {"time_shift": 8, "tx_shift": 12, "queue_shift": 12}

_RULES, _INT, _ECN = "ingress.acl.rules", "egress.admit_int.ports", "egress.mark_ecn.ports"
_LAYOUT, _EDGES = "ingress.flowset.layout", "ingress.flowset.edge_ports"
_HOPS, _SEEDS = "ingress.next_hop.ports", "ingress.choose_bucket.seeds"
_STEP_TABLE = "egress.mark_ecn.steps"
_METERS = {f"{control}.meters": control for control in (UPSTREAM, DOWNSTREAM, LINK_END)}

Row = dict[str, int]
Field = int | tuple[int, int]  # exact; or a value with its mask, or with its prefix's length


class Key(NamedTuple):
    table: str
    match: tuple[tuple[str, Field], ...] | None = None  # by name; None is the default entry


class Call(NamedTuple):
    action: str  # within the table's control
    params: tuple[tuple[str, int], ...] = ()  # by name


Entry = tuple[Key, Call]


class Place(NamedTuple):
    """Of a meter, in the registers and counters of its `control`."""

    control: str
    port: int  # the device's
    slot: int
    number: int  # among all pipes' meters of its kind


def entry(table: str, match: Mapping[str, Field] | None, action: str, **params: int) -> Entry:
    key = Key(table, None if match is None else tuple(sorted(match.items())))
    return key, Call(action, tuple(sorted(params.items())))


def _pattern_tables(profile: ChipProfile) -> list[str]:
    return [f"ingress.flowset.filter_{part}.patterns" for part in range(profile.filter_parts)]


def keyed_tables(profile: ChipProfile) -> list[str]:
    """Those whose entries are the controller's."""
    tables = [ROUTES, VIRTUAL_PORTS, _HOPS, _RULES, _INT, _ECN, _STEP_TABLE]
    tables += [_EDGES, *_pattern_tables(profile)] if profile.flow_parts else []
    return tables + list(_METERS if profile.digest_bits else ())


def _rows(planned: Sequence[Entries], table: str) -> Iterator[tuple[str, Row]]:
    """Each entry's action, and its fields by name."""
    for own in (own for own in planned if own.table == table):
        columns = {**own.keys, **own.params} | {f"{n}_mask": c for n, c in own.masks.items()}
        columns |= {"priority": own.priority} if len(own.priority) else {}
        for values in zip(*(column.tolist() for column in columns.values()), strict=True):
            yield own.action.rpartition(".")[2], dict(zip(columns, values, strict=True))


class Translation:
    """Raises ValueError for what the program cannot do. `ports` has the device's, by the plan's."""

    def __init__(self, node: NodePlan, ports: Mapping[int, int]) -> None:
        assert node.chip is not None
        self._node, self._profile, self._ports = node, node.chip, ports

    def meters(self) -> dict[int, Place]:
        """By their number in the plan."""
        return {number: place for number, place, _ in self._meters(self._node.entries)}

    def _meters(self, planned: Sequence[Entries]) -> Iterator[tuple[int, Place, int]]:
        """Also gives their ids. An upstream meter's packets come in by any pipe."""
        words = WORDS_PER_CELL * self._node.registers.digest_rows
        for table, control in _METERS.items():
            in_pipe: Counter[int] = Counter()
            for index, (_, row) in enumerate(_rows(planned, table)):
                port = self._ports[row["port"]]
                pipe = 0 if control == UPSTREAM else port >> PIPE_SHIFT
                place = Place(control, port, in_pipe[pipe], index)
                in_pipe[pipe] += 1
                yield row["first_word"] // words, place, row["meter_id"]

    def _meter_entries(self, planned: Sequence[Entries]) -> Iterator[Entry]:
        for _, (control, port, slot, index), meter_id in self._meters(planned):
            table = f"{control}.meters"
            if control == UPSTREAM:
                yield entry(table, {"port": port}, "tag", meter_id=meter_id, slot=slot)
            else:
                match = {"port": port, "meter_id": meter_id}
                yield entry(table, match, "listen", slot=slot, index=index)

    def _routes(self, planned: Sequence[Entries]) -> Iterator[Entry]:
        virtual = {row["index"]: row["port"] for _, row in _rows(planned, VIRTUAL_PORTS)}
        groups = set()
        for action, row in _rows(planned, ROUTES):
            prefix = {"dst": (row["dst"], row["dst_mask"].bit_count())}
            if action == "to_virtual_port":
                yield entry(ROUTES, prefix, "to_port", port=self._ports[virtual[row["index"]]])
            else:
                groups.add((row["first"], row["count"], row["seed"]))
                yield entry(ROUTES, prefix, "to_group", group=row["first"])
        for first, count, seed in groups:
            yield entry(_SEEDS, None, "add", seed=seed % 2**32)
            for bucket in range(_BUCKETS):
                port = self._ports[virtual[first + bucket % count]]
                yield entry(VIRTUAL_PORTS, {"group": first, "bucket": bucket}, "to_port", port=port)

    def _rules(self, planned: Sequence[Entries]) -> Iterator[Entry]:
        for action, row in _rows(planned, _RULES):
            for end in ("", "_mask"):
                row[f"ports{end}"] = row[f"sport{end}"] << 16 | row[f"dport{end}"]
            match: dict[str, Field] = {
                name: (row[name] & row[f"{name}_mask"], row[f"{name}_mask"])
                for name in ("src", "dst", "proto", "ports")
            }
            match["$MATCH_PRIORITY"] = 2 * MAX_ENTRIES - row["priority"]  # the lowest wins here
            yield entry(_RULES, match, action, **{n: row[n] for n in row.keys() & {"bypass"}})

    def _flowset(self, planned: Sequence[Entries]) -> Iterator[Entry]:
        for _, row in _rows(planned, _LAYOUT):
            assert self._node.registers.flowset is not None
            yield entry(_LAYOUT, None, "record", seed=row["seed"])
            for table in _pattern_tables(self._profile):
                for number, mask in enumerate(self._node.registers.flowset.hashing.patterns):
                    yield entry(table, {"pattern": number}, "choose", mask=mask)
        for _, row in _rows(planned, _EDGES):
            yield entry(_EDGES, {"port": self._ports[row["port"]]}, "edge")

    def _int(self, planned: Sequence[Entries]) -> Iterator[Entry]:
        name = self._node.name
        if any(own.table == "egress.stamp_pint.ports" for own in planned):
            raise ValueError(f"cc: {name} is a Tofino, whose program has no PINT")
        for action, row in _rows(planned, _INT):
            if action != "report":
                raise ValueError(f"cc: {name} is a Tofino, which cannot count bytes into a queue")
            if row["queue_shift"] > _MOST_SHIFTS["queue_shift"]:
                raise ValueError(f"queue: {name} is a Tofino, whose INT has room for 268 MB")
            if any(row[shift] > most for shift, most in _MOST_SHIFTS.items()):
                raise ValueError(
                    f"delay: round trips are too long for the 32 bits of time and bytes in the INT "
                    f"of {name}. Give the links' real delay, such as 1us."
                )
            yield entry(_INT, {"port": self._ports[row.pop("port")]}, "report", **row)

    def _ecn(self, planned: Sequence[Entries]) -> Iterator[Entry]:
        """A roll of the dice picks the queue length at which the ramp reaches that chance."""
        ramps: dict[tuple[int, int, int], int] = {}
        for _, row in _rows(planned, _ECN):
            ramp = row["min_bytes"], row["max_bytes"], row["per_byte"]
            number, port = ramps.setdefault(ramp, len(ramps) + 1), self._ports[row["port"]]
            yield entry(_ECN, {"port": port}, "ramp", number=number, max_bytes=row["max_bytes"])
        if len(ramps) > _RAMPS:
            raise ValueError(f"ecn: {self._node.name} has room for {_RAMPS} different ramps")
        for (low, high, per_byte), number in ramps.items():
            for dice in range(_DICE if per_byte else 0):
                if (size := low + math.floor((dice + 0.5) / _DICE * 2**48 / per_byte)) < high:
                    yield entry(_STEP_TABLE, {"number": number, "dice": dice}, "step", bytes=size)

    def _others(self, planned: Sequence[Entries]) -> Iterator[Entry]:
        for _, row in _rows(planned, NEXT_HOPS):
            yield entry(_HOPS, {"port": self._ports[row.pop("port")]}, "route", **row)
        for table in EPOCH_TABLES[: 1 + bool(self._profile.digest_bits)]:
            for _, row in _rows(planned, table):
                epochs = {name: row[name] for name in ("live", "first_open", "last_open")}
                yield entry(table, None, "turn", **epochs)

    def __call__(self, planned: Sequence[Entries]) -> dict[Key, Call]:
        parts = self._routes, self._rules, self._flowset, self._int, self._ecn, self._others
        return dict(pair for part in (*parts, self._meter_entries) for pair in part(planned))


def wired_ports(node: NodePlan) -> list[int]:
    """Each has a virtual port of its own."""
    return sorted({row["port"] for _, row in _rows(node.entries, VIRTUAL_PORTS)})


def most_groups(profile: ChipProfile) -> int:
    return int(profile.buckets * _USABLE) // _BUCKETS


def check_room(node: NodePlan) -> None:
    """Raises ValueError, which names a setting, if the plan asks for more than the profile has."""
    profile = node.chip
    assert profile is not None
    entries = Translation(node, dict.fromkeys(wired_ports(node), 0))(node.entries)
    counts = Counter(key.table for key in entries)
    meters = 1 << profile.slot_bits
    asked = [
        ("hosts", counts[ROUTES], profile.routes, "routes"),
        ("links", counts[VIRTUAL_PORTS] // _BUCKETS, most_groups(profile), "port groups"),
        ("acl", counts[_RULES], profile.rules, "ACL entries"),
        ("ecn", counts[_STEP_TABLE], int(_STEPS * _USABLE), "steps of its ECN ramps"),
    ]
    for table in _METERS:
        count = sum(own.count for own in node.entries if own.table == table)
        asked.append(("links", count, meters, "meters of one kind"))
    members = (row.get("count", 1) for _, row in _rows(node.entries, ROUTES))
    asked.append(("links", max(members, default=0), _BUCKETS, "shares in a port group"))
    for key, count, room, what in asked:
        if count > room:
            raise ValueError(
                f"{key}: {node.name} would need {count:,} {what}, and the profile {profile.name} "
                f"holds {room:,}"
            )
