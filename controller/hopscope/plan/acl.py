"""An access list's table entries."""

from hopscope.model.acl_table import FIVE_TUPLE, AclTable
from hopscope.model.snapshot import unpack
from hopscope.targets.v1model.entries import Entries, entries


def acl_entries(acl: AclTable) -> list[Entries]:
    planned = []
    for deny, bypass in ((False, False), (True, False), (True, True)):
        if len(own := acl.rows((acl.deny == deny) & ((acl.bypass & deny) == bypass))):
            planned.append(
                entries(
                    "ingress.acl.rules",
                    "deny" if deny else "permit",
                    unpack(own.values, FIVE_TUPLE),
                    {"bypass": bypass} if deny else {},
                    masks=unpack(own.masks, FIVE_TUPLE),
                    priority=own.priority,
                )
            )
    return planned
