"""An access list as a switch holds it: ternary entries, of which the first that matches decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope.model.acl import FIELD_BITS, AclSection, Rule
from hopscope.model.flow_key import FIVE_TUPLE, Words
from hopscope.model.topology import Topology
from hopscope.system import _native

MAX_ENTRIES = 1_048_576


def cover_range(first: int, last: int, bits: int) -> Iterator[tuple[int, int]]:
    """The value and mask of each of the fewest prefixes that make up this range."""
    while first <= last:
        size = min(first & -first or 1 << bits, 1 << (last - first + 1).bit_length() - 1)
        yield first, (1 << bits) - size
        first += size


def covers(rule: Rule) -> list[list[tuple[int, int]]]:
    """For each field. The rule has an entry for each way to take one prefix of each."""
    spans = zip(rule.ranges, FIELD_BITS.values(), strict=True)
    return [list(cover_range(*span, bits)) for span, bits in spans]


@dataclass(frozen=True, eq=False)
class AclTable:
    """A row of each array is one entry."""

    values: Words
    masks: Words
    rule: NDArray[np.int64]  # its place in the user's list
    priority: NDArray[np.int64]
    deny: NDArray[np.bool_]
    bypass: NDArray[np.bool_]

    @classmethod
    def of(cls, rules: Sequence[Rule], numbers: Sequence[int] | None = None) -> "AclTable":
        """`numbers` are the rules' places in a longer list. Raises ValueError past the limit."""
        choices: list[tuple[tuple[int, int], ...]] = []
        counts = []
        for rule in rules:
            before = len(choices)
            choices += product(*covers(rule))
            counts.append(len(choices) - before)
            if len(choices) > MAX_ENTRIES:
                raise ValueError(f"the ACL comes to more than the limit of {MAX_ENTRIES:,} entries")
        halves = np.array(choices, np.uint64).reshape(-1, len(FIELD_BITS), 2).T
        values, masks = (
            FIVE_TUPLE.pack(dict(zip(FIELD_BITS, half, strict=True))) for half in halves
        )
        rule_of = np.repeat(np.arange(len(rules)), counts)
        return cls(
            values,
            masks,
            rule_of if numbers is None else np.array(numbers, np.int64)[rule_of],
            len(rules) - rule_of,
            np.array([rule.deny for rule in rules], bool)[rule_of],
            np.array([rule.bypass for rule in rules], bool)[rule_of],
        )

    def __len__(self) -> int:
        return len(self.rule)

    def rows(self, chosen: Any) -> "AclTable":
        """A copy, given a list of entries."""
        return AclTable(*(column[chosen] for column in vars(self).values()))

    def first_matches(self, keys: Words, first: int = 0) -> NDArray[np.int64]:
        """Among the entries from `first` on. Where none matches, it is the number of entries."""
        distinct, places = np.unique(keys, axis=0, return_inverse=True)
        return _native.first_matches(self.values, self.masks, distinct, first)[places.ravel()]

    def denies(self, keys: Words, first: int = 0) -> NDArray[np.bool_]:
        return np.asarray(np.append(self.deny, False)[self.first_matches(keys, first)])

    def denies_in_digest(self, keys: Words) -> NDArray[np.bool_]:
        """Which packets it drops without metering them as delivered."""
        return np.asarray(np.append(self.deny & ~self.bypass, False)[self.first_matches(keys)])

    def flipped(self, entry: int, field: str, bit: int = 0, in_mask: bool = False) -> "AclTable":
        """That entry alone, with one bit of its `action` or of a field changed."""
        new = self.rows([entry])
        if field == "action":
            new.deny[0], new.bypass[0] = not new.deny[0], False
        else:
            word, shift = divmod(FIVE_TUPLE[field].offset + bit, 64)
            (new.masks if in_mask else new.values)[0, word] ^= np.uint64(1 << shift)
            new.values[0] &= new.masks[0]
        return new


NO_ACL = AclTable.of(())


def acls_by_switch(rules: Sequence[tuple[str | None, Rule]]) -> dict[str | None, AclTable]:
    """A rule is for one switch, or with None for all. So is a table. Raises ValueError."""

    def table(name: str | None) -> AclTable:
        numbers = [number for number, (switch, _) in enumerate(rules) if switch in (None, name)]
        return AclTable.of([rules[number][1] for number in numbers], numbers)

    return {name: table(name) for name in {None, *(switch for switch, _ in rules)}}


def acl_tables(sections: Sequence[AclSection], topology: Topology) -> dict[int, AclTable]:
    """For each of our switches. Raises ValueError past the limit."""
    tables = acls_by_switch([(section.switch, section.resolve(topology)) for section in sections])
    return {
        node: tables.get(topology.names[node], tables[None]) for node in topology.managed_switches
    }
