"""How packets are spread over a fabric's paths. See docs/balancing.md."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BeforeValidator

from hopscope.model import units
from hopscope.model.choices import FLAG, NUMBER, TIME, WHOLE, Choice, Entry, Parameter, catalog
from hopscope.model.spreading import Spreading
from hopscope.model.topology import Topology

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

    deroutings: int = 1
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
    def reorders(self) -> bool:
        return Spreading.of(self.model_dump()).reorders

    @property
    def names_links(self) -> bool:
        """In INT's records, since two packets in a row may well take different paths."""
        return self.in_switches not in ("ecmp", "dahu")

    def dahu(self, topology: Topology) -> Dahu | None:
        if self.in_switches != "dahu":
            return None
        given: dict[str, Any] = self.parameter_values()
        given["deroutings"] = Spreading.of(self.model_dump(), lambda: topology.is_tiered).deroutings
        return Dahu(**given)


BalanceSetting = Annotated[Balance, BeforeValidator(Balance.expanded)]
