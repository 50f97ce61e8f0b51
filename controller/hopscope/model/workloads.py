"""Distributions of flow sizes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.documents import WrongAt
from hopscope.model.flows import MAX_FLOW_BYTES
from hopscope.model.text_files import after_title, read_text

# Sizes in bytes and cumulative percentages, as published with HPCC's simulator (Li et al., 2019):
# web search, Facebook's Hadoop clusters, and Alibaba's storage in 2019.
# fmt: off
_BUILT_IN: dict[str, tuple[tuple[float, float], ...]] = {
    "websearch": (
        (0, 0), (10e3, 15), (20e3, 20), (30e3, 30), (50e3, 40), (80e3, 53), (200e3, 60),
        (1e6, 70), (2e6, 80), (5e6, 90), (10e6, 97), (30e6, 100),
    ),
    "hadoop": (
        (0, 0), (100, 1), (200, 2), (300, 5), (350, 15), (400, 20), (500, 30), (600, 40),
        (700, 50), (1e3, 60), (2e3, 67), (7e3, 70), (30e3, 72), (50e3, 82), (80e3, 87),
        (120e3, 90), (300e3, 95), (1e6, 97.5), (2e6, 99), (10e6, 100),
    ),
    "storage": (
        (0, 0), (4e3, 22.93), (8e3, 69.21), (16e3, 80.61), (32e3, 90.47), (64e3, 93.53),
        (128e3, 96.77), (256e3, 97.53), (2e6, 100),
    ),
}
# fmt: on

_PACKET_BYTES = 1460  # that pFabric's scripts multiply its sizes by
_MOST_PACKETS = 10**6  # Its largest flow has 666,667. Later projects wrote bytes in the same form.


@dataclass(frozen=True)
class SizeDistribution:
    """Linear between its points. A first share above 0 is that of flows of just the first size."""

    sizes: tuple[float, ...]
    shares: tuple[float, ...]  # cumulative, ending at 1
    name: str | None = None
    note: str | None = field(default=None, compare=False)  # of how its file was read

    @classmethod
    def from_points(
        cls, points: Sequence[tuple[float, float]], name: str | None = None
    ) -> "SizeDistribution":
        """The second column may end at 1 or at 100."""
        if not points:
            raise ValueError("a distribution needs lines of a size and a cumulative share")
        before = (0.0, 0.0)
        for index, point in enumerate(points):
            if not (before[0] <= point[0] <= MAX_FLOW_BYTES and before[1] <= point[1]):
                raise WrongAt((index,), "sizes and shares must not fall, nor sizes pass 1,000 TB")
            before = point
        total = points[-1][1]
        if total not in (1, 100):
            raise WrongAt((len(points) - 1,), f"the last share is {total:g}; it must be 1 or 100")
        # Rounded, so that 22.93 of 100 and 0.2293 of 1 are the same number.
        shares = tuple(round(share / total, 14) for _, share in points)
        distribution = cls(tuple(float(size) for size, _ in points), shares, name)
        if distribution.mean_bytes < 1:
            raise WrongAt((len(points) - 1,), "the mean size is less than a byte")
        return distribution

    @property
    def mean_bytes(self) -> float:
        return float(self.sizes[0] * self.shares[0] + np.trapezoid(self.sizes, self.shares))

    def sample(self, random: np.random.Generator, count: int) -> NDArray[np.int64]:
        sizes = np.interp(random.random(count), self.shares, self.sizes)
        return np.maximum(sizes.astype(np.int64), 1)

    def to_data(self) -> Any:
        return self.name or [list(point) for point in zip(self.sizes, self.shares, strict=True)]


def _point(fields: Any) -> tuple[float, float]:
    if not isinstance(fields, list | tuple) or len(fields) != 2:
        raise ValueError("expected a size and a cumulative share, with a point for decimals")
    try:
        size = float(fields[0])
    except (TypeError, ValueError):
        size = units.parse_size(fields[0])
    try:
        return size, float(str(fields[1]).removesuffix("%"))
    except ValueError:
        raise ValueError(f"{fields[1]!r} is not a number") from None


def load_distribution(path: Path, unit_bytes: int | None = None) -> SizeDistribution:
    """Three columns are ns-2's, which ignores the middle one."""
    rows = list(after_title(read_text(path), columns=2))
    has_three = bool(rows) and all(len(fields) == 3 for _, fields in rows)
    lines: list[int] = []
    points, note = [], None
    try:
        for line, fields in rows:
            lines.append(line)
            points.append(_point(fields[::2] if has_three else fields))
        if has_three and unit_bytes is None:
            unit_bytes = _PACKET_BYTES if points[-1][0] <= _MOST_PACKETS else 1
            unit, other = (
                (f"packets of {_PACKET_BYTES:,} bytes", 1)
                if unit_bytes > 1
                else ("bytes", _PACKET_BYTES)
            )
            note = (
                f"{path} has three columns, and its sizes are taken for {unit}. Give "
                f"`unit: {unit_bytes}` to confirm that, or else `unit: {other}`."
            )
        scaled = [(size * (unit_bytes or 1), share) for size, share in points]
        return replace(SizeDistribution.from_points(scaled), note=note)
    except ValueError as error:
        index = int(error.place[0]) if isinstance(error, WrongAt) else -1
        raise InputError(f"{path}:{lines[index] if lines else 1}: {error}") from None


def resolve_distribution(
    value: Any, folder: Path, unit_bytes: int | None = None
) -> SizeDistribution:
    """A scenario's `workload`: a built-in name, a file, or the points themselves."""
    is_named = isinstance(value, str | PathLike) and (folder / value).is_file()
    if unit_bytes is not None and not is_named:
        raise ValueError("only a file's sizes have a `unit`")
    if isinstance(value, SizeDistribution):
        return value
    if isinstance(value, list | tuple):
        return SizeDistribution.from_points([_point(point) for point in value])
    if isinstance(value, str | PathLike):
        if (name := str(value).lower().replace("-", "")) in _BUILT_IN:
            return SizeDistribution.from_points(_BUILT_IN[name], name)
        if (folder / value).is_file():
            return load_distribution(folder / value, unit_bytes)
    raise ValueError(f"{value!r} is neither a file nor one of {', '.join(_BUILT_IN)}")
