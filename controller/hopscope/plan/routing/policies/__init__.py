"""A routing policy is a module of this folder, which has a subclass of `Policy` named `POLICY`.

A scenario or a fabric file chooses one with `routing`, by the module's name with `-` for `_`.
"""

import pkgutil
from abc import ABC, abstractmethod
from importlib import import_module

from hopscope.model.shortest_paths import Choices, ShortestPaths
from hopscope.model.topology import Topology


class Policy(ABC):
    """One is made for the whole fabric, and another each time that `reroute` leaves links out."""

    def __init__(self, topology: Topology, paths: ShortestPaths) -> None:
        self.topology = topology
        self.paths = paths

    @abstractmethod
    def next_ports(self, switch: int) -> Choices:
        """By port and rack: whether packets for that rack may go on to another switch there.

        The choices must leave out `paths.down`, and allow no loop. Repair only takes some away.
        """

    def members(self, switch: int, ports: tuple[int, ...]) -> tuple[int, ...]:
        """A group's ports in the order of its virtual ports. Repeating one gives it more flows."""
        return ports

    def hash_seed(self, switch: int, seed: int) -> int:
        """`seed` differs by switch, since otherwise every tier would make the same choice."""
        return seed


def policy_named(name: str) -> type[Policy]:
    """Raises ValueError."""
    names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]
    if name not in names:
        raise ValueError(f"unknown policy {name!r}; the policies are {', '.join(names)}")
    policy: type[Policy] = import_module(f"{__name__}.{name.replace('-', '_')}").POLICY
    return policy
