"""Loads a P4Runtime device's program, and reads and writes its tables."""

from collections.abc import Collection, Sequence

from finsy.proto import p4r

from hopscope.errors import TargetError
from hopscope.plan.nodes import NodePlan
from hopscope.targets.p4runtime import codec
from hopscope.targets.p4runtime.codec import Call, Key
from hopscope.targets.p4runtime.program import Program, built_in
from hopscope.targets.p4runtime.session import Session
from hopscope.targets.reconciler import Change, Reconciler
from hopscope.targets.table_names import EPOCH_TABLES
from hopscope.targets.v1model.entries import Entries
from hopscope.targets.v1model.tables import epoch_entries, node_entries, route_entries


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


class Installer(Reconciler[Key, Call]):
    def __init__(self, session: Session, planned: NodePlan) -> None:
        self._session = session
        self._program = built_in(planned.is_switch)
        self._names = {n: table.preamble.name for n, table in self._program.tables.items()}
        self._planned = planned
        super().__init__(self._translate(node_entries(planned)))

    async def load_program(self) -> bool:
        """False if the device has it already."""
        session, config = self._session, self._program.config
        if (await session.pipeline(False)).cookie == config.cookie:
            return False
        if self._program.is_in(await session.pipeline(True)):
            return False
        await session.set_pipeline(config)
        return True

    def _translate(self, planned: Sequence[Entries]) -> dict[Key, Call]:
        return dict(pair for entry in planned for pair in codec.from_plan(self._program, entry))

    def _route_entries(self) -> dict[Key, Call]:
        return self._translate(route_entries(self._planned.routes))

    def _epoch_entries(self, live: int, taken: tuple[int, int], boot: int) -> dict[Key, Call]:
        return self._translate(epoch_entries(live, taken, boot, self._planned.is_switch))

    def _table(self, key: Key) -> str:
        return self._names[key.table]

    def _is_default(self, key: Key) -> bool:
        return key.match is None

    def _tags_on(self, key: Key, ports: Collection[int]) -> bool:
        return key.match is not None and key.match[0][0] in ports

    async def _read(self) -> dict[Key, Call]:
        return await read_entries(self._session, self._program)

    async def _write(self, changes: Sequence[Change[Key, Call]]) -> None:
        updates = []
        for kind, key, call in changes:
            message = codec.to_message(self._program, key, call)
            updates.append(update(p4r.Update.Type.Value(kind), message))
        await self._session.write(updates)

    async def install(self) -> int:
        changes, program = await super().install(), self._program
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
