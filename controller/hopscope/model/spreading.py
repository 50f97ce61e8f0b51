"""What a `balance` means for the paths of a flow. Analysis needs no more of it than this."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

DEROUTINGS = 1  # Dahu's default


class Spreading(NamedTuple):
    reorders: bool = False  # A flow may take several paths at once.
    is_per_packet: bool = False  # One packet's path says nothing of the next one's.
    deroutings: int = 0  # hops that need not bring a packet nearer

    @classmethod
    def of(cls, balance: Mapping[str, Any]) -> Self:
        """From that key as a run stores it. Reading a run never compiles a user's file."""
        name = None if balance.get("source") else balance.get("name", "ecmp")
        deroutings = int(float(balance.get("deroutings", DEROUTINGS))) if name == "dahu" else 0
        return cls(name != "ecmp", name not in ("ecmp", "dahu", "flowlet"), deroutings)

    @property
    def most_visits(self) -> int:
        """Of one packet to one switch, without a loop. Coming back takes two deroutings."""
        return 1 + self.deroutings // 2
