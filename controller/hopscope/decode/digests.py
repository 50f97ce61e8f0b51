"""Decodes the digests of one link and epoch, and says how far the result can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope import _native
from hopscope.model.acl import Rule, denied_in_digest
from hopscope.model.records import UNKNOWN, Status
from hopscope.model.snapshot import SIGNATURE, Cells, Digest, unpack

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

    @property
    def decoded(self) -> int:
        return len(self.columns["src"]) if self.columns else 0


def _times_ns(times: NDArray[np.uint64], latest_ns: int, shift: int) -> NDArray[np.int64]:
    latest = latest_ns >> shift
    return (latest - (latest - times.astype(np.int64)) % 2**32) << shift


def decode_link(
    upstream: Digest | None,
    downstream: Sequence[Digest],
    latest_ns: int,
    rules: Sequence[Rule] = (),
) -> DecodedLosses:
    """None is an empty digest. `latest_ns` is the upstream node's latest arrival in the epoch."""
    layout = (upstream or downstream[0]).layout
    if any(digest.layout != layout for digest in downstream):
        raise ValueError("the two ends of a link have different digest layouts")
    cells = upstream.cells if upstream else _NO_CELLS
    sent = int(cells.rows[: np.searchsorted(cells.indexes, layout.part_cells), _COUNT].sum())
    rows, extra, difference, peeled, countable = _native.decode_digests(
        layout, cells, [digest.cells for digest in downstream]
    )
    if peeled and not len(rows):
        return DecodedLosses(None, sent, 0, 0, extra, Status.COMPLETE)

    columns: dict[str, NDArray[Any]] = unpack(rows, SIGNATURE)
    columns["time_ns"] = _times_ns(columns.pop("time"), latest_ns, layout.time_shift)
    matching = denied_in_digest(rules, columns)
    columns = {name: column[~matching] for name, column in columns.items()}
    denied = sum(digest.denied for digest in downstream) if rules else 0

    if peeled:
        # More may match the rules than reached them. Those were lost, but which is unknown.
        intended = min(int(matching.sum()), denied)
        status = Status.COMPLETE if intended == matching.sum() else Status.PARTIAL
        return DecodedLosses(columns, sent, len(rows) - intended, intended, extra, status)

    # Counts give the losses only if no extra packet cancels one, and if no count has wrapped.
    may_wrap = int(cells.rows[:, _COUNT].max(initial=0)) >= 2 ** (layout.count_bits - 1)
    lost = difference - denied
    if not countable or extra or may_wrap or lost < np.count_nonzero(~matching):
        return DecodedLosses(None, sent, UNKNOWN, 0, extra, Status.UNCOUNTABLE)
    return DecodedLosses(columns, sent, lost, denied, 0, Status.PARTIAL)
