"""How packets are spread over a fabric's paths. See docs/balancing.md."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BeforeValidator

from hopscope.model import units
from hopscope.model.choices import FLAG, NUMBER, TIME, WHOLE, Choice, Entry, Parameter, catalog
from hopscope.model.spreading import DEROUTINGS, Spreading

MAX_DEROUTINGS = 6
_HOUR_PS = 3600.0 * units.SECOND

_IN_SWITCHES = {
    "ecmp": Entry({}),
    "dahu": Entry(
        {
            "deroutings": Parameter(WHOLE, 0.0, float(MAX_DEROUTINGS)),
            "constrained": Parameter(FLAG, 0.0, 1.0),
            "threshold": Parameter(NUMBER, 0.01, 1.0),
            "every": Parameter(TIME, 10.0 * units.MICROSECOND, _HOUR_PS),
        }
    ),
    "flowlet": Entry({"gap": Parameter(TIME, float(units.NANOSECOND), _HOUR_PS)}),
    "adaptive": Entry({}),
}


class Dahu(NamedTuple):
    """The defaults are the paper's."""

    deroutings: int = DEROUTINGS
    constrained: bool = False
    threshold: float = 0.8  # the utilisation from which a port has too little room
    every: int = 10 * units.MILLISECOND


class Balance(Choice):
    kind: ClassVar[str] = "balancer"

    name: str = "ecmp"

    @classmethod
    def entries(cls, library: str = "") -> Mapping[str, Entry]:
        return catalog(cls.kind, library) if library else _IN_SWITCHES | catalog(cls.kind)

    @property
    def in_switches(self) -> str | None:
        """Its name, unless it is a host's."""
        return self.name if self.source is None and self.name in _IN_SWITCHES else None

    @property
    def spreading(self) -> Spreading:
        return Spreading.of(self.model_dump(exclude_none=True))

    @property
    def reorders(self) -> bool:
        return self.spreading.reorders

    @property
    def is_per_packet(self) -> bool:
        return self.spreading.is_per_packet

    @property
    def dahu(self) -> Dahu | None:
        given: dict[str, Any] = self.parameter_values()
        return Dahu(**given) if self.in_switches == "dahu" else None

    @property
    def deroutings(self) -> int:
        return self.spreading.deroutings


BalanceSetting = Annotated[Balance, BeforeValidator(Balance.expanded)]
