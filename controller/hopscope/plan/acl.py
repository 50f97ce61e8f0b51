"""Access rules as ternary entries."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from hopscope.model.acl import FIELD_BITS, Rule
from hopscope.plan.entries import Entries, entries
from hopscope.plan.prefixes import cover_range

MAX_ENTRIES = 262_144


def acl_entries(rules: Sequence[Rule]) -> list[Entries]:
    rows: dict[tuple[bool, bool], list[list[int]]] = {}
    for number, rule in enumerate(rules):
        covers = (
            cover_range(*span, bits)
            for span, bits in zip(rule.ranges, FIELD_BITS.values(), strict=True)
        )
        rows.setdefault((rule.deny, rule.bypass), []).extend(
            [len(rules) - number, *(half for prefix in choice for half in prefix)]
            for choice in product(*covers)
        )
        if sum(map(len, rows.values())) > MAX_ENTRIES:
            raise ValueError(f"the ACL comes to more than the limit of {MAX_ENTRIES:,} entries")

    planned = []
    for (deny, bypass), group in rows.items():
        columns = np.array(group, np.uint64).T
        planned.append(
            entries(
                "ingress.acl.rules",
                "deny" if deny else "permit",
                dict(zip(FIELD_BITS, columns[1::2], strict=True)),
                {"bypass": bypass} if deny else {},
                masks=dict(zip(FIELD_BITS, columns[2::2], strict=True)),
                priority=columns[0],
            )
        )
    return planned
