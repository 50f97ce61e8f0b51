"""The ACL rules in which one flipped bit would drop these packets (LossRadar, section 5.5.2)."""

from collections.abc import Iterator

import numpy as np

from hopscope.model.acl_table import AclTable
from hopscope.model.flow_key import Words


def _matches(keys: Words, value: Words, mask: Words) -> np.ndarray:
    return np.asarray(~((keys ^ value) & mask).any(axis=1))


def _single_bits(words: Words) -> Iterator[Words]:
    for word, bits in enumerate(words.tolist()):
        for bit in (1 << place for place in range(64) if bits >> place & 1):
            yield np.array([bit * (word == place) for place in range(len(words))], np.uint64)


def _widened(acl: AclTable, lost: Words, limit: int, passed: Words) -> Iterator[int]:
    """Entries that deny, ahead of `limit`, and that all the packets miss by the same one bit."""
    misses = (acl.values[:limit] ^ lost[0]) & acl.masks[:limit]
    near = (np.bitwise_count(misses).sum(axis=1) == 1) & acl.deny[:limit] & ~acl.bypass[:limit]
    near &= acl.layout.only(["is_ipv6"]).unpack(misses)["is_ipv6"] == 0  # Those are two tables.
    for entry in np.flatnonzero(near).tolist():
        # That bit may be in the value or in the mask. Either newly denies the same packets.
        value, mask = acl.values[entry] ^ misses[entry], acl.masks[entry]
        if _matches(lost, value, mask).all():
            caught = passed[_matches(passed, value, mask)]
            if np.all(acl.first_matches(caught) < entry):
                yield entry


def _can_shut_out(acl: AclTable, entry: int, lost: Words, passed: Words) -> bool:
    """Whether the entry that permits all of `lost` can stop doing so, and still let `passed` by."""
    matched = passed[_matches(passed, acl.values[entry], acl.masks[entry])]
    matched = matched[acl.first_matches(matched) == entry]
    if not len(matched):
        return True  # its action may have flipped
    if not acl.denies(lost, entry + 1).all():
        return False
    needy = matched[acl.denies(matched, entry + 1)]
    # A bit that it did not care about may now have to be 0.
    spare = np.bitwise_and.reduce(lost) & ~acl.masks[entry]
    return not len(needy) or any(not (needy & bit).any() for bit in _single_bits(spare))


def candidates(acl: AclTable, lost: Words, passed: Words) -> list[int]:
    """The rules' numbers. `acl` as planned permits the `lost` flows, and the switch denied them.

    It let the `passed` flows through at the same time, which rules out some.
    """
    lost = np.unique(lost, axis=0)
    if not len(lost) or not len(acl):
        return []
    first = acl.first_matches(lost)
    found = list(_widened(acl, lost, int(first.min()), passed))
    if first.min() == first.max() < len(acl) and _can_shut_out(acl, int(first[0]), lost, passed):
        found.append(int(first[0]))
    return sorted(set(acl.rule[found].tolist()))
