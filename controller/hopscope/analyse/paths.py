"""Each flow's path in each epoch: its counters, where it changed, and where it left our routes."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from hopscope.analyse import caveats, coverage
from hopscope.analyse.laps import Laps
from hopscope.analyse.layout import Layout
from hopscope.analyse.selection import Selection
from hopscope.analyse.skew import clocks_drift
from hopscope.analyse.trails import Count, Coverage, Trail, levels, next_switches, trails
from hopscope.model.addresses import address_column, stored_address
from hopscope.model.flow_key import ADDRESS_COLUMNS, DETAILS, FIVE_TUPLE, KEY_COLUMNS
from hopscope.model.gaps import Subject
from hopscope.model.records import UNKNOWN
from hopscope.store.reader import Reader

_TYPES = {name: "string" if name in ADDRESS_COLUMNS else "int64" for name in KEY_COLUMNS}
FLOW_COLUMNS = {name: _TYPES[name] for name in FIVE_TUPLE}
LAST_COLUMNS = {"src_host": "string", "dst_host": "string"} | {n: _TYPES[n] for n in DETAILS}
_SCHEMA = pa.schema(
    FLOW_COLUMNS
    | dict.fromkeys(("epoch", "start_ns", "stop_ns"), "int64")
    | {
        "path": pa.list_(pa.string()),
        "packets": pa.list_(pa.int64()),
        "bytes": pa.list_(pa.int64()),
    }
    | {"state": "string", "at": pa.list_(pa.string())}
    | {"changed_at": "string", "departs_at": "string", "complete": "bool"}
    | LAST_COLUMNS
    | {"shares": pa.list_(pa.float64()), "steps": pa.list_(pa.int64())}
)

# When each link was left by repair. Parallel links count only if all are.
_AVOIDED = """
    SELECT a."from", a."to", a.dst, a.time_ns AS start_ns, min(r.time_ns) AS stop_ns,
           count(DISTINCT a.port) AS ports
    FROM repairs a LEFT JOIN repairs r ON r.repair = a.repair AND r.action = 'restore'
    WHERE a.action = 'avoid' GROUP BY ALL
"""
_FAILED_OVER = (
    "SELECT DISTINCT unnest([epoch - 1, epoch, epoch + 1]) FROM outages WHERE cause <> 'mtu'"
)


def host_names(layout: Layout, key: dict[str, Any]) -> dict[str, str | None]:
    return {f"{end}_host": layout.host_of(key, end) for end in ("src", "dst")}


def is_denied(layout: Layout, key: dict[str, Any], switch: str, surely: bool = False) -> bool:
    """By the planned ACL. Unless `surely`, a tunnelled flow counts if it may be."""
    if not len(acl := layout.acl(switch)):
        return False
    flow = {name: key[name] for name in FIVE_TUPLE}
    flow |= {
        n: address_column(stored_address(key[n]) if key[n] else UNKNOWN) for n in ADDRESS_COLUMNS
    }
    return bool(acl.denies_flows(flow, surely=surely)[0])


def _shares(counts: dict[str, Count], path: list[str]) -> list[float | None]:
    """Of the packets that the busiest switch counted. Each way through it has another switch."""
    packets = [counts[switch].packets for switch in path]
    most = max(filter(None, packets), default=1)
    return [None if None in packets else (count or 0) / most for count in packets]


class _Walker:
    def __init__(self, reader: Reader, layout: Layout) -> None:
        self._layout = layout
        self._coverage = Coverage(reader)
        self._avoided = reader.query(_AVOIDED).to_pylist()
        self._clocks_drift = clocks_drift(reader)
        self._turns_apart = self._clocks_drift or reader.recording.is_live
        # The stored routes are not those of a fabric that another controller routes, nor of the
        # time around a failover.
        self._has_own_routes = not reader.has_external_routes
        self._rerouted = set(reader.query(_FAILED_OVER)[0].to_pylist())

    def _is_left(self, here: str, there: str, dst: str, epoch: int, at_all: bool = False) -> bool:
        """By repair, throughout this epoch and the one before, in which a packet may have been
        queued; or else `at_all` in that time."""
        spans = self._coverage.spans
        since_ns, until_ns = spans.get(epoch - 1, spans[epoch])[0], spans[epoch][1]
        if at_all:
            since_ns, until_ns = until_ns, since_ns
        ports = sum(
            row["ports"]
            for row in self._avoided
            if (row["from"], row["to"]) == (here, there)
            and row["dst"] in (None, dst)
            and row["start_ns"] <= since_ns
            and (row["stop_ns"] is None or row["stop_ns"] >= until_ns)
        )
        return ports >= len(self._layout.ports[here].get(there, [None]))

    def _departure(
        self,
        trail: Trail,
        dst: str | None,
        steps: dict[str, set[str]],
        around: list[str],
        epoch: int,
    ) -> str | None:
        """The first switch that sent the flow to one that its routes do not name."""
        if dst is None or not self._has_own_routes or epoch in self._rerouted:
            return None
        distance, spreading = self._layout.distances(dst), self._layout.spreading

        def is_installed(here: str, there: str) -> bool:
            return distance.get(there, 0) < distance.get(here, 0)

        # Where a flow has several ways, a switch may have had it from any of those before it.
        near = trail.switches([epoch - 1, epoch, epoch + 1]) if spreading.reorders else ()
        routed = {s for here in near for s in self._layout.beyond(here) if is_installed(here, s)}
        for here, onward in steps.items():
            others = [
                s for s in self._layout.beyond(here) if s in distance and is_installed(here, s)
            ]
            has_choice = not all(self._is_left(here, s, dst, epoch, True) for s in others)
            # Where a flow has several ways, its switches do not tell which links joined them.
            for there in onward if not spreading.deroutings else ():
                is_sure = has_choice and (len(onward) == 1 or not spreading.reorders)
                if not (is_installed(here, there) or there in routed) or (
                    is_sure and self._is_left(here, there, dst, epoch)
                ):
                    return here
            if here in around and len(around) > 1 and not any(s in around for s in others):
                return here
        return None

    def _ending(self, trail: Trail, epoch: int, last: list[str], dst: str | None) -> str:
        """Of a way whose furthest switches are `last`."""
        layout, seen = self._layout, self._coverage
        if any(is_denied(layout, trail.key, switch, surely=True) for switch in last):
            return "denied"
        if dst is None or any(dst in layout.beyond(switch) for switch in last):
            return "ok"
        onward = set().union(*map(layout.beyond, last))
        may_be_denied = any(is_denied(layout, trail.key, switch) for switch in last)
        if may_be_denied or not seen.covers(onward, epoch, epoch + 1):
            return "unknown"
        fresh = (trail.switches([epoch + 1]) - trail.switches([epoch])) & onward
        # A packet that is sent again may take another way, so one that came on must be a spare one.
        arrived = sum(trail.total(s, [epoch + 1]) for s in fresh)
        followed = sum(trail.total(s, [epoch + 1]) for s in last)
        if not seen.saw_end(epoch) or arrived > followed or (fresh and not followed):
            return "in-flight"
        unsent = sum(trail.after(s, epoch) for s in onward - trail.switches([epoch]))
        if unsent > sum(trail.after(s, epoch) for s in last):
            return "in-flight"
        if layout.spreading.deroutings:  # Its switches do not tell which of them was the last.
            entered = sum(trail.entered(later) for later in trail.epochs if later > epoch)
            if sum(trail.after(s, epoch) for s in layout.beyond(dst)) > entered:
                return "in-flight"
        return self._by_slower_clocks(trail, epoch, last, onward)

    def _by_slower_clocks(self, trail: Trail, epoch: int, last: list[str], onward: set[str]) -> str:
        """A next switch that turns later counts these packets in the epoch before."""
        if not self._turns_apart:
            return "blackhole"
        if not self._coverage.covers(onward, epoch - 1, epoch - 1):
            return "unknown"
        level = levels(self._layout, trail, [epoch - 1, epoch, epoch + 1])
        state = "blackhole"
        for here in last:
            early = [
                there
                for there in self._layout.beyond(here) & trail.switches([epoch - 1])
                if level.get(there, 0) > level.get(here, -1) and there not in trail.epochs[epoch]
            ]
            spare = sum(trail.before(there, epoch) for there in early) - trail.before(here, epoch)
            if early and spare > 0:
                return "in-flight"
            if early and spare < 0 and self._clocks_drift:  # earlier losses may hide spare ones
                state = "unknown"
        return state

    def rows(self, trail: Trail) -> Iterator[dict[str, Any]]:
        layout, names = self._layout, host_names(self._layout, trail.key)
        loops = Laps(layout, self._coverage, trail).by_epoch()
        known_steps: dict[str, set[str]] = {}
        for epoch, counts in trail.epochs.items():
            around = loops.get(epoch, [])
            level = levels(layout, trail, [epoch], around)
            if level.keys() != counts.keys():  # some of these entered in another epoch
                level = levels(layout, trail, [epoch - 1, epoch, epoch + 1], around)
            # A switch that no way of this epoch reaches goes by its distance from the receiver.
            is_strayed = names["dst_host"] and not counts.keys() <= level.keys()
            left = layout.distances(names["dst_host"] or "") if is_strayed else {}
            path = sorted(
                counts,
                key=lambda s: (level.get(s, len(level)), -left.get(s, 0) * (s not in level), s),
            )
            steps = {
                here: next_switches(layout, trail, level, here) & counts.keys()
                for here in path
                if here in level
            }
            changed = [s for s, onward in steps.items() if onward - known_steps.get(s, onward)]
            changed += (
                s for s, onward in steps.items() if len(onward) > 1 and s not in known_steps
            )
            known_steps |= {here: onward for here, onward in steps.items() if onward}

            last = [switch for switch in path if not steps.get(switch)]
            state = "loop" if around else self._ending(trail, epoch, last, names["dst_host"])
            near = set(path).union(*map(layout.beyond, path))
            yield (
                trail.key
                | names
                | {
                    "epoch": epoch,
                    "start_ns": self._coverage.spans[epoch][0],
                    "stop_ns": self._coverage.spans[epoch][1],
                    "path": path,
                    "packets": [counts[switch].packets for switch in path],
                    "bytes": [counts[switch].bytes for switch in path],
                    "shares": _shares(counts, path),
                    "steps": [level.get(switch) for switch in path],
                    "state": state,
                    "at": around or ([] if state == "ok" else last),
                    "changed_at": None
                    if layout.spreading.is_per_packet
                    else next(iter(changed), None),
                    "departs_at": self._departure(trail, names["dst_host"], steps, around, epoch),
                    "complete": state != "unknown" and self._coverage.covers(near, epoch, epoch),
                }
            )


def _is_notable(row: dict[str, Any]) -> bool:
    return bool(row["state"] in ("loop", "blackhole") or row["changed_at"] or row["departs_at"])


def path_rows(reader: Reader, selection: Selection) -> Iterator[dict[str, Any]]:
    since, until = (selection.parameters[key] for key in ("since", "until"))
    for era in reader.eras():
        walker = _Walker(era, layout := Layout(era))
        for trail in trails(era, layout, selection):
            for row in walker.rows(trail):
                if row["stop_ns"] > since and row["start_ns"] < until:
                    yield row


def paths(reader: Reader, selection: Selection, notable: bool) -> pa.Table:
    caveats.require_sketches(reader)
    switch = selection.parameters["switch"]
    rows = [
        row
        for row in path_rows(reader, selection)
        if (switch is None or switch in row["path"]) and (not notable or _is_notable(row))
    ]
    coverage.warn(reader, selection.parameters | {"switch": None}, Subject.FLOWS)
    return pa.Table.from_pylist(rows, _SCHEMA)
