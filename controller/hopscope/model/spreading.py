"""What a `balance` means for the paths of a flow. Analysis needs no more of it than this."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self


class Spreading(NamedTuple):
    reorders: bool = False  # A flow may take several paths at once.
    is_per_packet: bool = False  # One packet's path says nothing of the next one's.
    deroutings: int = 0  # hops that need not bring a packet nearer

    @classmethod
    def of(cls, balance: Mapping[str, Any], is_tiered: Callable[[], bool] = bool) -> Self:
        """From that key as a run stores it. Reading a run never compiles a user's file.

        Among tiers a longer path goes down and up again, and takes more capacity than it brings.
        """
        name = None if balance.get("source") else balance.get("name", "ecmp")
        given = balance.get("deroutings") if name == "dahu" else 0
        deroutings = int(not is_tiered() if given is None else float(given))
        return cls(name != "ecmp", name not in ("ecmp", "dahu", "flowlet"), deroutings)

    @property
    def most_visits(self) -> int:
        """Of one packet to one switch, without a loop. A derouted one may be sent back when routes
        change under it, or by its next derouting."""
        return 1 + self.deroutings
