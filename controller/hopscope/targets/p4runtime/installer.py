"""Brings a device's tables to the plan by the fewest changes, so that its traffic goes on."""

from collections.abc import Collection, Iterable
from itertools import groupby

from finsy.proto import p4r

from hopscope.errors import TargetError
from hopscope.plan.entries import Entries
from hopscope.plan.routes import ROUTES, ROUTING_TABLES
from hopscope.plan.sketches import DOWNSTREAM, EPOCH_TABLES, LINK_END, UPSTREAM, NodePlan
from hopscope.targets.p4runtime import codec
from hopscope.targets.p4runtime.codec import Call, Key
from hopscope.targets.p4runtime.program import Program, built_in
from hopscope.targets.p4runtime.session import Session


def update(kind: p4r.Update.Type.ValueType, entry: p4r.TableEntry) -> p4r.Update:
    return p4r.Update(type=kind, entity=p4r.Entity(table_entry=entry))


async def read_entries(session: Session, program: Program, table_id: int = 0) -> dict[Key, Call]:
    found = {}
    async for entity in session.read([p4r.Entity(table_entry=p4r.TableEntry(table_id=table_id))]):
        try:
            key = codec.parse_key(program, entity.table_entry)
            found[key] = codec.parse_call(program, key, entity.table_entry.action)
        except codec.Refusal as refusal:
            raise TargetError(f"it holds an entry that makes no sense: {refusal}") from None
    return found


class Installer:
    """A packet with a tag that nobody takes off is of no use to its host. So a meter starts to tag
    only when its other end is known to listen, and listeners go only after the meters have.
    """

    def __init__(self, session: Session, planned: NodePlan) -> None:
        self._session = session
        self._planned = planned
        self._program = program = built_in(planned.registers.is_switch)
        self._wanted = dict(pair for e in planned.entries for pair in codec.from_plan(program, e))
        self._held: dict[Key, Call] = {}
        self._taggers = program.ids[f"{UPSTREAM}.meters"]
        self._listeners = {program.ids.get(f"{name}.meters") for name in (DOWNSTREAM, LINK_END)}

    async def load_program(self) -> bool:
        """False if the device has it already."""
        session, config = self._session, self._program.config
        if (await session.pipeline(False)).cookie == config.cookie:
            return False
        if self._program.is_in(await session.pipeline(True)):
            return False
        await session.set_pipeline(config)
        return True

    async def _change(self, keys: Iterable[Key]) -> int:
        """A table at a time, since a device may reorder a batch."""
        changed = [key for key in keys if self._held.get(key) != self._wanted.get(key)]
        for _, group in groupby(changed, lambda key: key.table):
            updates = []
            for key in group:
                kind = p4r.Update.DELETE
                if call := self._wanted.get(key):
                    exists = key in self._held or key.match is None
                    kind = p4r.Update.MODIFY if exists else p4r.Update.INSERT
                    self._held[key] = call
                else:
                    del self._held[key]
                updates.append(update(kind, codec.to_message(self._program, key, call)))
            await self._session.write(updates)
        return sum(key.match is not None for key in changed)

    async def install(self) -> int:
        """All but new taggers and old listeners. Gives the number of entries that it changed."""
        program = self._program
        self._held = await read_entries(self._session, program)
        routes = program.ids.get(ROUTES)
        keys = [key for key in self._wanted if key.table != self._taggers or key in self._held]
        # Routes open the gate, so the ACL and all that they point at come first.
        changes = await self._change(sorted(keys, key=lambda key: (key.table == routes, key.table)))
        stale = [key for key in self._held if key.table not in self._listeners]
        changes += await self._change(
            sorted(stale, key=lambda key: (key.table != routes, key.table))
        )
        await self._session.write(
            [
                update(p4r.Update.MODIFY, codec.to_message(program, Key(number, None)))
                for number, table in program.tables.items()
                if not table.const_default_action_id
                and table.preamble.name not in EPOCH_TABLES
                and Key(number, None) not in self._wanted
            ]
        )
        return changes

    async def install_routes(self) -> None:
        """The plan's present ones. The new come before the old go, so no packet is without."""
        planned = (own for own in self._planned.entries if own.table in ROUTING_TABLES)
        new = dict(pair for own in planned for pair in codec.from_plan(self._program, own))
        ids = {self._program.ids.get(table) for table in ROUTING_TABLES}
        self._wanted = {
            key: call for key, call in self._wanted.items() if key.table not in ids
        } | new
        await self._change(new)
        await self._change([key for key in self._held if key.table in ids])

    async def finish(self, ports: Collection[int]) -> None:
        """Starts to tag on these ports, and removes the old listeners."""
        taggers = (key for key in self._wanted if key.table == self._taggers)
        await self._change(key for key in taggers if key.match and key.match[0][0] in ports)
        await self._change([key for key in self._held if key.table in self._listeners])

    async def set_defaults(self, planned: Iterable[Entries]) -> None:
        pairs = (pair for entries in planned for pair in codec.from_plan(self._program, entries))
        await self._session.write(
            [update(p4r.Update.MODIFY, codec.to_message(self._program, *pair)) for pair in pairs]
        )
