"""How a simulation's nodes keep time. See docs/clocks.md."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from hopscope.model import units
from hopscope.model.documents import Section, Time, WrongAt, at, short_for
from hopscope.model.topology import Topology

MAX_SAMPLES = 50_000_000
_USUAL_SAMPLES = 500_000
_USUAL_PERIODS = 1000

_DRIFTING = {"drift": "100ppm", "offset": 0, "every": None}
_SYNCED = _DRIFTING | {"hop": "5ns", "replan": "100ms", "root": None, "watch": ()}
# The keys of each kind, and their defaults, which are those of the Sundial paper.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "perfect": {},
    "free-running": _DRIFTING | {"offset": "100us"},
    "sundial": _SYNCED
    | {"interval": "90us", "timeout": None, "election": None, "backups": True, "domains": True},
    "ptp": _SYNCED | {"interval": "2s", "recovery": "2s"},
}


def _parse_ppm(value: object) -> float:
    if not (
        found := re.fullmatch(r"([-+]?\d{1,9}(?:\.\d{0,9})?)\s*ppm|0", str(value).strip(), re.I)
    ):
        raise ValueError(f"{value!r} is not parts per million, such as 100ppm")
    return float(found[1] or 0)


Ppm = Annotated[
    float,
    BeforeValidator(_parse_ppm),
    PlainSerializer(lambda ppm: f"{ppm:.9f}".rstrip("0").rstrip(".") + "ppm"),
    WithJsonSchema({"type": ["string", "number"], "examples": ["100ppm"]}),
]


class Clocks(Section):
    """A key that its kind lacks is None."""

    name: Literal["perfect", "free-running", "sundial", "ptp"] = "sundial"
    """`perfect`, `free-running`, `sundial` or `ptp`."""
    drift_ppm: Ppm | None = Field(None, alias="drift", ge=0, le=10_000)
    """How far an oscillator may be off, by default 100ppm. Each wanders within that, and a fifth of
    them start at the limit."""
    offset_ps: Time | None = Field(None, alias="offset", le=units.SECOND // 10)
    """Clocks start within this of true time: by default 0, or 100us for `free-running`."""
    interval_ps: Time | None = Field(
        None, alias="interval", ge=units.MICROSECOND, le=60 * units.SECOND
    )
    """The time between the root's messages: by default 90us for `sundial`, and 2s for `ptp`."""
    timeout_ps: Time | None = Field(None, alias="timeout", le=600 * units.SECOND)
    """For `sundial`: the silence after which a node turns to its backup parent. The default is
    185us, scaled with `interval`."""
    election_ps: Time | None = Field(None, alias="election", le=600 * units.SECOND)
    """For `sundial`: the further silence after which the backup root takes over. The default is
    180us, scaled with `interval`."""
    recovery_ps: Time | None = Field(None, alias="recovery", le=600 * units.SECOND)
    """For `ptp`: how long a failure between a node and the root may last. A node cannot see
    such a failure, so it always adds this much drift to its bound. The default is 2s."""
    hop_ps: Time | None = Field(None, alias="hop", le=units.MILLISECOND)
    """What one link adds to the bound, by default 5ns. Each of its two timestamps is off by up to
    0.4 of it.
    On a very long link, the root's drift during the wire's delay is added too."""
    replan_ps: Time | None = Field(None, alias="replan", le=86_400 * units.SECOND)
    """The time from the first sign of a failure to the controller's new plan, by default 100ms."""
    root: str | None = None
    """The switch whose time all follow, by default the planner's choice. It gives way while it is
    cut off, and for good once it is broken, silent or in dispute."""
    backups: bool | None = None
    """For `sundial`: `false` plans without backup parents."""
    domains: bool | None = None
    """For `sundial`: `false` plans without regard to failure domains."""
    every_ps: Time | None = Field(None, alias="every", ge=units.MICROSECOND, le=3600 * units.SECOND)
    """The time between samples of the bound, by default for up to 1,000 in `duration`. Each also
    has the greatest bound since the last."""
    watch: tuple[str, ...] | None = None
    """The nodes whose every sync message is stored, in the table `clock_syncs`."""

    @classmethod
    def keys_for(cls, data: Mapping[str, Any]) -> list[str]:
        defaults = _DEFAULTS.get(str(data.get("name", "sundial")))
        return cls.known_keys() if defaults is None else ["name", *defaults]

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        given = {key: value for key, value in data.items() if value is not None}
        return _DEFAULTS.get(str(data.get("name", "sundial")), {}) | given

    @model_validator(mode="after")
    def _timeouts_fit(self) -> Self:
        if self.name != "sundial":
            return self
        interval_ps = self.interval_ps or 0
        if self.timeouts_ps[0] <= interval_ps * (1 + 3 * self.tolerance):
            raise WrongAt(("timeout",), "it must be longer than the interval, with the drift")
        if (self.replan_ps or 0) < sum(self.timeouts_ps):
            least = units.format_time(sum(self.timeouts_ps))
            raise WrongAt(("replan",), f"it must be at least the two timeouts together, {least}")
        return self

    @property
    def is_synchronised(self) -> bool:
        return self.interval_ps is not None

    @property
    def tolerance(self) -> float:
        return (self.drift_ppm or 0) / 1e6

    @property
    def timeouts_ps(self) -> tuple[int, int]:
        """By default 185 and 180 us for an interval of 90, and so in proportion."""
        interval_ps = self.interval_ps or 0
        usual_ps = interval_ps * 3 // 2 if self.name == "ptp" else interval_ps * 37 // 18
        election_ps = 2 * interval_ps if self.election_ps is None else self.election_ps
        return usual_ps if self.timeout_ps is None else self.timeout_ps, election_ps

    def period_ps(self, nodes: int, duration_ps: int) -> int:
        """Between samples."""
        periods = max(min(_USUAL_PERIODS, _USUAL_SAMPLES // nodes), 1)
        step_ps = 10 * units.MICROSECOND
        return self.every_ps or math.ceil(duration_ps / periods / step_ps) * step_ps

    def check(self, topology: Topology, duration_ps: int) -> None:
        if self.root is not None:
            with at("root"):
                topology.managed_switch(self.root)
        for number, name in enumerate(self.watch or ()):
            with at("watch", number):
                if topology.node(name) in topology.blackboxes:
                    raise ValueError(f"{name} is a blackbox, whose clock is not ours")
        nodes = len(topology.names)
        for key, count in (
            ("every", nodes * (duration_ps // self.period_ps(nodes, duration_ps))),
            ("watch", len(self.watch or ()) * (duration_ps // (self.interval_ps or 1))),
        ):
            if count > MAX_SAMPLES:
                raise WrongAt((key,), f"{count:,} samples are over the limit of {MAX_SAMPLES:,}")


ClocksSetting = Annotated[Clocks, short_for("name")]
