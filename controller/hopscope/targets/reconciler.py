"""Brings a device's tables to the plan by the fewest changes, so that its traffic goes on."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import Generic, Literal, NamedTuple, TypeVar

from hopscope.plan.nodes import MeterKind
from hopscope.targets.table_names import METER_TABLES, ROUTES, VIRTUAL_PORTS

Key = TypeVar("Key")
Call = TypeVar("Call")

_ROUTING = ROUTES, VIRTUAL_PORTS
_TAGGERS = METER_TABLES[MeterKind.UPSTREAM]
_LISTENERS = METER_TABLES[MeterKind.DOWNSTREAM], METER_TABLES[MeterKind.LINK_END]


class Change(NamedTuple, Generic[Key, Call]):
    kind: Literal["INSERT", "MODIFY", "DELETE"]  # as P4Runtime and BfRt both name them
    key: Key
    call: Call | None


class Reconciler(ABC, Generic[Key, Call]):
    """A packet with a tag that nobody takes off is of no use to its host. So a meter starts to tag
    only when its other end is known to listen, and listeners go only after the meters have.
    """

    def __init__(self, wanted: dict[Key, Call]) -> None:
        self._wanted = wanted
        self._held: dict[Key, Call] = {}

    @abstractmethod
    def _route_entries(self) -> dict[Key, Call]:
        """As the plan has them now."""

    @abstractmethod
    def _epoch_entries(self, live: int, taken: tuple[int, int], boot: int) -> dict[Key, Call]: ...

    @abstractmethod
    def _table(self, key: Key) -> str: ...

    @abstractmethod
    def _is_default(self, key: Key) -> bool: ...

    @abstractmethod
    def _tags_on(self, key: Key, ports: Collection[int]) -> bool: ...

    @abstractmethod
    async def _read(self) -> dict[Key, Call]:
        """All entries but the defaults."""

    @abstractmethod
    async def _write(self, changes: Sequence[Change[Key, Call]]) -> None: ...

    def _change_of(self, key: Key) -> Change[Key, Call]:
        if key not in self._wanted:
            return Change("DELETE", key, None)
        exists = key in self._held or self._is_default(key)
        return Change("MODIFY" if exists else "INSERT", key, self._wanted[key])

    async def _change(self, keys: Iterable[Key]) -> int:
        """A table at a time, since a device may reorder a batch."""
        changed = [key for key in keys if self._held.get(key) != self._wanted.get(key)]
        for _, group in groupby(changed, self._table):
            changes = [self._change_of(key) for key in group]
            for _, key, call in changes:
                if call is None:
                    del self._held[key]
                else:
                    self._held[key] = call
            await self._write(changes)
        return sum(not self._is_default(key) for key in changed)

    async def _replace(self, new: Iterable[Key], old: Iterable[Key]) -> int:
        """Routes open the gate, so the ACL and all that they point at come first, and go last."""
        table = self._table
        added = await self._change(sorted(new, key=lambda key: (table(key) == ROUTES, table(key))))
        gone = sorted(old, key=lambda key: (table(key) != ROUTES, table(key)))
        return added + await self._change(gone)

    async def install(self) -> int:
        """All but new taggers and old listeners. Gives the number of entries that it changed."""
        self._held = await self._read()
        return await self._replace(
            [key for key in self._wanted if self._table(key) != _TAGGERS or key in self._held],
            [key for key in self._held if self._table(key) not in _LISTENERS],
        )

    async def install_routes(self) -> None:
        """The plan's present ones. The new come before the old go, so no packet is without."""
        new = self._route_entries()
        self._wanted = {
            key: call for key, call in self._wanted.items() if self._table(key) not in _ROUTING
        } | new
        await self._replace(new, [key for key in self._held if self._table(key) in _ROUTING])

    async def finish(self, ports: Collection[int]) -> None:
        """Starts to tag on these ports, and removes the old listeners."""
        taggers = (key for key in self._wanted if self._table(key) == _TAGGERS)
        await self._change(key for key in taggers if self._tags_on(key, ports))
        await self._change([key for key in self._held if self._table(key) in _LISTENERS])

    async def set_epochs(self, live: int, taken: tuple[int, int], boot: int) -> None:
        entries = self._epoch_entries(live, taken, boot)
        await self._write([Change("MODIFY", *pair) for pair in entries.items()])
