"""Brings a device's tables to the plan by the fewest changes, so that its traffic goes on."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from typing import Generic, Literal, NamedTuple, TypeVar

from hopscope.errors import TargetError
from hopscope.plan.nodes import MeterKind, NodePlan
from hopscope.targets.table_names import (
    ALLOWED_GROUPS,
    BALANCING,
    IDENTITY,
    IPV6_ROUTES,
    LEASES,
    LIBRARY_TABLES,
    METER_TABLES,
    ROUTES,
)

Key = TypeVar("Key")
Call = TypeVar("Call")

TAGGERS = METER_TABLES[MeterKind.UPSTREAM]
_LISTENERS = METER_TABLES[MeterKind.DOWNSTREAM]
# These let packets in, so they are written after all that they lead to, and removed before it.
_GATES = BALANCING, ALLOWED_GROUPS, ROUTES, IPV6_ROUTES, TAGGERS, LEASES, IDENTITY


class Change(NamedTuple, Generic[Key, Call]):
    kind: Literal["INSERT", "MODIFY", "DELETE"]  # as P4Runtime and BfRt both name them
    key: Key
    call: Call | None


class Reconciler(ABC, Generic[Key, Call]):
    """It changes only entries that a hopscope controller wrote, unless it takes the rest over."""

    def __init__(self) -> None:
        self._held: dict[Key, Call] = {}
        self._foreign: dict[Key, Call] = {}

    @abstractmethod
    def _entries(self, planned: NodePlan) -> dict[Key, Call]:
        """All but those of the epoch, and of the lease's term."""

    @abstractmethod
    def _table(self, key: Key) -> str: ...

    @abstractmethod
    def _is_default(self, key: Key) -> bool: ...

    @abstractmethod
    async def _read(self) -> tuple[dict[Key, Call], Collection[Key]]:
        """The entries, with the defaults that have been changed, and which of them are not ours."""

    @abstractmethod
    async def _write(self, changes: Sequence[Change[Key, Call]]) -> None:
        """A default entry without a call is reset."""

    async def load(self, take_over: bool) -> None:
        held, foreign = await self._read()
        self._foreign = {} if take_over else {key: held.pop(key) for key in foreign}
        self._held = held

    @property
    def foreign_entries(self) -> Mapping[str, int]:
        """By table: how many it leaves alone."""
        return Counter(map(self._table, self._foreign))

    def _rank(self, key: Key) -> tuple[int, str]:
        table = self._table(key)
        return (_GATES.index(table) if table in _GATES else -1), table

    def _changes(
        self, wanted: Mapping[Key, Call], kept: Collection[str]
    ) -> list[Change[Key, Call]]:
        """The new come before the old go, so no packet is without."""
        for key in wanted.keys() & self._foreign.keys():
            if self._table(key) in LIBRARY_TABLES and wanted[key] != self._foreign[key]:
                cause = f"another client has written {self._table(key)}, which telemetry needs"
                raise TargetError(f"{cause}; --take-over replaces its entries")
        held = self._held
        new = (key for key in wanted if held.get(key) != wanted[key] and key not in self._foreign)
        old = (key for key in held if key not in wanted and self._table(key) not in kept)
        changes: list[Change[Key, Call]] = [
            Change("MODIFY" if key in held or self._is_default(key) else "INSERT", key, wanted[key])
            for key in sorted(new, key=self._rank)
        ]
        return changes + [
            Change("MODIFY" if self._is_default(key) else "DELETE", key, None)
            for key in sorted(old, key=self._rank, reverse=True)
        ]

    async def _make(self, changes: Sequence[Change[Key, Call]]) -> int:
        """A table at a time, since a device may reorder a batch."""
        for _, group in groupby(changes, lambda change: self._table(change.key)):
            await self._write(batch := list(group))
            for _, key, call in batch:
                if call is None:
                    del self._held[key]
                else:
                    self._held[key] = call
        keys = (key for _, key, _ in changes if not self._is_default(key))
        return sum(self._table(key) not in (TAGGERS, LEASES) for key in keys)

    async def install(self, planned: NodePlan, keep_listeners: bool = False) -> int:
        """Gives the number of entries that it changed, but for those that come and go with a lease.
        Old listeners must stay for as long as a neighbour may tag for them. The end of a link to a
        host must not: it would take the tags of whichever link has its port now."""
        kept = [_LISTENERS] * keep_listeners
        return await self._make(self._changes(self._entries(planned), kept))

    def preview(self, planned: NodePlan) -> Counter[tuple[str, str]]:
        """How many entries `install` would change, by table and kind of change."""
        changes = self._changes(self._entries(planned), ())
        return Counter((self._table(key), kind) for kind, key, _ in changes)

    def count(self, is_chosen: Callable[[str], bool]) -> Counter[str]:
        """Our entries, in each of the chosen tables."""
        return Counter(filter(is_chosen, map(self._table, self._held)))

    async def empty(self, is_chosen: Callable[[str], bool]) -> int:
        """Removes our entries from the chosen tables, and gives their number."""
        rest = {key: call for key, call in self._held.items() if not is_chosen(self._table(key))}
        await self._make(changes := self._changes(rest, ()))
        return len(changes)
