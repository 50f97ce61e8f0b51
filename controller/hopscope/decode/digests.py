"""Decodes the digests of one link and epoch, and says how far the result can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope.model.acl_table import AclTable
from hopscope.model.flow_key import FIVE_TUPLE, SIGNATURE
from hopscope.model.records import UNKNOWN, Status
from hopscope.model.snapshot import Cells, Digest
from hopscope.system import _native

_NO_CELLS = Cells(np.zeros(0, np.uint32), np.zeros((0, 5), np.uint64))
_COUNT = 3


@dataclass(frozen=True)
class DecodedLosses:
    """Every packet in `columns` was lost. `lost` also counts those that could not be decoded."""

    columns: dict[str, NDArray[Any]] | None
    sent: int
    lost: int  # or UNKNOWN
    intended: int  # denied by the ACL as it was planned; not in `lost`
    extra: int  # arrived without having been sent: copied, or altered on the way
    status: Status
    # By the place of a downstream digest: its ACL denied so many that the planned one permits.
    wrongly_denied: Mapping[int, int] = field(default_factory=dict)

    @property
    def decoded(self) -> int:
        return len(self.columns["src"]) if self.columns else 0


def whole_times_ns(
    times: NDArray[np.uint64], latest_ns: int | NDArray[np.int64], shift: int
) -> NDArray[np.int64]:
    """From the low bits that a tag has room for."""
    latest = latest_ns >> shift
    return (latest - (latest - times.astype(np.int64)) % 2**32) << shift


def decode_link(
    upstream: Digest | None,
    downstream: Sequence[Digest],
    latest_ns: int,
    acls: Sequence[AclTable] = (),
) -> DecodedLosses:
    """None is an empty digest. `latest_ns` is the upstream node's latest arrival in the epoch.

    `acls` has the planned one ahead of each downstream digest.
    """
    layout = (upstream or downstream[0]).layout
    if any(digest.layout != layout for digest in downstream):
        raise ValueError("the two ends of a link have different digest layouts")
    cells = upstream.cells if upstream else _NO_CELLS
    sent = upstream.packets if upstream else 0
    rows, extra, difference, peeled, countable = _native.decode_digests(
        layout, cells, [digest.cells for digest in downstream]
    )
    # Counts give the losses only if no extra packet cancels one, and if no count has wrapped.
    may_wrap = int(cells.rows[:, _COUNT].max(initial=0)) >= 2 ** (layout.count_bits - 1)
    if layout.hashing.family == "tofino":
        # Its cells' counts wrap all the time, and whole ones are kept beside them.
        whole = sent - sum(digest.packets for digest in downstream)
        swamped = not peeled and whole >= layout.part_cells << layout.count_bits - 3
        if difference != whole and not swamped:
            return DecodedLosses(None, sent, UNKNOWN, 0, 0, Status.UNCOUNTABLE)
        difference, countable, may_wrap = whole, countable or swamped, False
    if peeled and not len(rows):
        return DecodedLosses(None, sent, 0, 0, extra, Status.COMPLETE)

    columns: dict[str, NDArray[Any]] = SIGNATURE.unpack(rows)
    columns["time_ns"] = whole_times_ns(columns.pop("time"), latest_ns, layout.time_shift)
    denying = {place: acl for place, acl in enumerate(acls) if downstream[place].denied}
    expected = {
        place: acl.denies_in_digest(FIVE_TUPLE.pack(columns)) for place, acl in denying.items()
    }
    matching = np.zeros(len(rows), bool)
    for counts in expected.values():
        matching |= counts
    columns = {name: column[~matching] for name, column in columns.items()}
    denied = sum(downstream[place].denied for place, acl in denying.items() if len(acl))

    if peeled:
        # More may match the rules than reached them. Those were lost, but which is unknown.
        beyond = {
            place: downstream[place].denied - int(counts.sum())
            for place, counts in expected.items()
        }
        wrong = {place: packets for place, packets in beyond.items() if packets > 0}
        intended = min(
            int(matching.sum()), sum(downstream[p].denied - wrong.get(p, 0) for p in denying)
        )
        status = Status.COMPLETE if intended == matching.sum() else Status.PARTIAL
        return DecodedLosses(columns, sent, len(rows) - intended, intended, extra, status, wrong)

    lost = difference - denied
    if not countable or extra or may_wrap or lost < np.count_nonzero(~matching):
        return DecodedLosses(None, sent, UNKNOWN, 0, extra, Status.UNCOUNTABLE)
    return DecodedLosses(columns, sent, lost, denied, 0, Status.PARTIAL)
