"""Reads and writes a P4Runtime device's tables."""

from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager

from finsy.proto import p4r

from hopscope.errors import TargetError
from hopscope.plan.nodes import NodePlan, Routes
from hopscope.targets.device_session import Neighbours
from hopscope.targets.p4runtime import codec
from hopscope.targets.p4runtime.codec import Call, Key
from hopscope.targets.p4runtime.program import Program
from hopscope.targets.p4runtime.session import Session
from hopscope.targets.reconciler import Change, Reconciler
from hopscope.targets.table_names import (
    EPOCH_TABLES,
    IDENTITY,
    IPV6_ROUTES,
    LEASE_TERM,
    LIBRARY_TABLES,
    ROUTES,
    VIRTUAL_PORTS,
)
from hopscope.targets.v1model import live_tables, tables
from hopscope.targets.v1model.entries import Entries

_OURS = b"hopscope"  # in the metadata of each entry that we write
_EVER_CHANGING = (*EPOCH_TABLES, LEASE_TERM)
_SECOND_HALF = 32_768  # of the virtual ports


def update(kind: p4r.Update.Type.ValueType, entry: p4r.TableEntry) -> p4r.Update:
    return p4r.Update(type=kind, entity=p4r.Entity(table_entry=entry))


async def _entries_of(
    session: Session, program: Program, wanted: Sequence[p4r.TableEntry]
) -> AsyncIterator[tuple[Key, Call, bytes]]:
    async for entity in session.read([p4r.Entity(table_entry=entry) for entry in wanted]):
        entry = entity.table_entry
        try:
            key = codec.parse_key(program, entry)
            yield key, codec.parse_call(program, key, entry.action), entry.metadata
        except codec.Refusal as refusal:
            raise TargetError(f"it holds an entry that makes no sense: {refusal}") from None


async def read_entries(session: Session, program: Program, table_id: int = 0) -> dict[Key, Call]:
    wanted = [p4r.TableEntry(table_id=table_id)]
    return {key: call async for key, call, _ in _entries_of(session, program, wanted)}


class Installer(Reconciler[Key, Call]):
    """A guest sees only the library's tables."""

    def __init__(self, session: Session, program: Program, is_guest: bool = False) -> None:
        super().__init__()
        self._session = session
        self._program = program
        names = {number: table.preamble.name for number, table in program.tables.items()}
        self._names = {
            n: name for n, name in names.items() if name in LIBRARY_TABLES or not is_guest
        }
        # Translating takes a while, and most changes leave these as they are.
        self._lasting: tuple[object, dict[Key, Call]] = None, {}
        self._routes: tuple[Routes | None, dict[Key, Call]] = None, {}

    def _translate(self, planned: Iterable[Entries]) -> dict[Key, Call]:
        ours = (batch for batch in planned if self._program.ids.get(batch.table) in self._names)
        return dict(pair for batch in ours for pair in codec.from_plan(self._program, batch))

    def _params(self, call: Call) -> dict[str, int]:
        names = (param.name for param in self._program.actions[call.action].params)
        return dict(zip(names, call.params, strict=True))

    def _misleads(self, wanted: Mapping[Key, Call]) -> bool:
        """Whether a route that is about to change would first have its virtual ports changed."""
        changed = {key: call for key, call in self._held.items() if wanted.get(key) != call}
        rewritten = {
            key.match[0][0]
            for key in changed.keys() & wanted.keys()
            if key.match and self._table(key) == VIRTUAL_PORTS
        }
        routes = {
            call for key, call in changed.items() if self._table(key) in (ROUTES, IPV6_ROUTES)
        }
        runs = (tables.run_of(self._params(call)) for call in routes)
        return not all(map(rewritten.isdisjoint, runs))

    def _route_entries(self, planned: NodePlan) -> dict[Key, Call]:
        """Two tables cannot change at once. So where the virtual ports are laid out anew, they go
        into the other half of their table. A lab's faults count on the first half."""
        routes, firsts = planned.routes, [0]
        if planned.live and planned.live.is_router and len(routes.virtual_ports) <= _SECOND_HALF:
            is_in_second = any(index >= _SECOND_HALF for index, _ in self._held_in(VIRTUAL_PORTS))
            firsts = [_SECOND_HALF, 0] if is_in_second else [0, _SECOND_HALF]
        for first in firsts:
            wanted = self._translate(tables.route_entries(planned, first))
            if not self._misleads(wanted):
                break
        return wanted

    def _entries(self, planned: NodePlan) -> dict[Key, Call]:
        if self._lasting[0] is not planned.meters:
            self._lasting = planned.meters, self._translate(tables.lasting_entries(planned))
        if self._routes[0] != (routes := planned.installed_routes):
            self._routes = routes, self._route_entries(planned)
        changing = tables.next_hop_entries(planned)
        changing += live_tables.live_entries(planned.live) if planned.live else ()
        return self._lasting[1] | self._routes[1] | self._translate(changing)

    def _table(self, key: Key) -> str:
        return self._names[key.table]

    def _is_default(self, key: Key) -> bool:
        return key.match is None

    async def _read(self) -> tuple[dict[Key, Call], Collection[Key]]:
        """A default entry counts as ours: BMv2 keeps no metadata for one."""
        wanted = []
        for number, name in self._names.items():
            table = self._program.tables[number]
            wanted += [p4r.TableEntry(table_id=number)] * bool(table.match_fields)
            if not table.const_default_action_id and name not in _EVER_CHANGING:
                wanted.append(p4r.TableEntry(table_id=number, is_default_action=True))
        held, foreign = {}, []
        async for key, call, metadata in _entries_of(self._session, self._program, wanted):
            if key.match is not None or call != codec.initial_call(self._program, key.table):
                held[key] = call
                foreign += [key] * (key.match is not None and metadata != _OURS)
        return held, foreign

    async def _write(self, changes: Sequence[Change[Key, Call]]) -> None:
        updates = []
        for kind, key, call in changes:
            message = codec.to_message(self._program, key, call)
            message.metadata = _OURS if call else b""
            updates.append(update(p4r.Update.Type.Value(kind), message))
        await self._session.write(updates)

    async def set_defaults(self, planned: Iterable[Entries]) -> None:
        """For those that change all the time."""
        await self._write([Change("MODIFY", *pair) for pair in self._translate(planned).items()])

    @asynccontextmanager
    async def borrowing(self, planned: Iterable[Entries]) -> AsyncIterator[None]:
        """Sets those of these default entries that are as the program has them, for a while."""
        unset = {
            key: call for key, call in self._translate(planned).items() if key not in self._held
        }
        await self._write([Change("MODIFY", *pair) for pair in unset.items()])
        try:
            yield
        finally:
            await self._write([Change("MODIFY", key, None) for key in unset])

    def _held_in(self, table: str) -> list[tuple[int, dict[str, int]]]:
        """The first field of each entry's key, and its parameters."""
        found = []
        for key, call in self._held.items():
            if self._table(key) == table:
                found.append((key.match[0][0] if key.match else 0, self._params(call)))
        return found

    def identity(self) -> int | None:
        return next((params["node"] for _, params in self._held_in(IDENTITY)), None)

    def neighbours(self) -> Neighbours:
        hops, listed = map(self._held_in, (tables.NEXT_HOPS, live_tables.LISTED))
        homeless = (key for key, row in listed if row["home_port"] == live_tables.NO_HOME_PORT)
        return Neighbours(
            {port: params["dst_mac"] for port, params in hops if "dst_mac" in params},
            list(map(live_tables.listed_address, homeless)),
            {port: params["mtu"] for port, params in hops if "dst_mac" in params},
        )
