"""Collectives, as items of traffic."""

import numpy as np
from pydantic import Field, PositiveInt

from hopscope.model.documents import WrongAt, at
from hopscope.model.flows import Event, Ints
from hopscope.model.jobs.algorithms import (
    ALGORITHMS,
    Pattern,
    chosen_algorithm,
    pattern_of,
    permutation,
)
from hopscope.model.jobs.channels import Channels
from hopscope.model.jobs.items import JobItem, Measure, Members, member_hosts
from hopscope.model.topology import Topology
from hopscope.model.traffic import FlowSize


class Collective(JobItem):
    members: Members
    size_bytes: FlowSize
    """The whole vector, as in nccl-tests. In an all-to-all or a permutation, it is what a rank
    sends to one other."""
    groups: PositiveInt = 1
    """Splits the hosts into this many equal groups, each of which runs the collective by itself."""

    def _groups(self, topology: Topology, random: np.random.Generator | None = None) -> Ints:
        """The hosts, by group and rank."""
        lists = self.members if isinstance(self.members, tuple) else ()
        with at(self.KEY):
            if lists and all(isinstance(member, tuple) for member in lists):
                if len({*map(len, lists)}) > 1 or self.groups > 1 or self.placement == "strided":
                    raise ValueError("lists of groups must be of one length, and need no `groups`")
                found = []
                for number, group in enumerate(lists):
                    with at(number):
                        found.append(member_hosts(group, topology))
                hosts, groups = np.concatenate(found), len(lists)
            else:
                hosts, groups = member_hosts(self.members, topology), self.groups
        if len(hosts) % groups:
            raise WrongAt(("groups",), f"{len(hosts):,} hosts do not make {groups:,} equal groups")
        if len(hosts) < 2 * groups or len(np.unique(hosts)) < len(hosts):
            each = " in each group" * (groups > 1)
            raise WrongAt((self.KEY,), f"it needs at least two hosts{each}, each named once")
        if self.placement == "strided":
            return hosts.reshape(-1, groups).T
        is_shuffled = self.placement == "random" and random is not None
        return (random.permutation(hosts) if random and is_shuffled else hosts).reshape(groups, -1)

    def _vector_bytes(self, ranks: int) -> int:
        return self.size_bytes

    def _pattern(self, ranks: int, random: np.random.Generator) -> Pattern:
        return pattern_of(self.KEY, chosen_algorithm(self.KEY, self.algorithm), ranks)

    def measure(self, topology: Topology) -> Measure:
        ranks = self._groups(topology).shape[1]
        return Measure(
            self.KEY, chosen_algorithm(self.KEY, self.algorithm), ranks, self._vector_bytes(ranks)
        )

    def _add_iteration(self, channels: Channels, random: np.random.Generator) -> tuple[Ints, Ints]:
        if self.algorithm not in (None, *ALGORITHMS[self.KEY]):
            known = ", ".join(ALGORITHMS[self.KEY])
            raise WrongAt(("algorithm",), f"{self.KEY} has no {self.algorithm!r}; it has {known}")
        groups = self._groups(channels.topology, random)
        enter, leave = (channels.builder.steps(groups) for _ in range(2))
        channels.builder.wait(leave, Event.STOP, enter)
        for of_group in zip(groups, enter, leave, strict=True):
            pattern = self._pattern(groups.shape[1], random)
            if self.chunk_bytes and not pattern.chunks:
                raise WrongAt(("chunk",), "only a ring or a tree is cut into chunks")
            channels.collective(pattern, self._vector_bytes(groups.shape[1]), *of_group)
        return enter.ravel(), leave.ravel()


class AllReduce(Collective):
    KEY = "all-reduce"

    members: Members = Field(alias=KEY)
    """The hosts, in the order of their ranks: a list, how many to take from the first, or `all`. A
    list of lists gives groups."""


class AllGather(Collective):
    KEY = "all-gather"

    members: Members = Field(alias=KEY)
    """The hosts, as for `all-reduce`."""


class ReduceScatter(Collective):
    KEY = "reduce-scatter"

    members: Members = Field(alias=KEY)
    """The hosts, as for `all-reduce`."""


class Broadcast(Collective):
    KEY = "broadcast"

    members: Members = Field(alias=KEY)
    """The hosts, as for `all-reduce`. The first is the root."""


class AllToAll(Collective):
    KEY = "all-to-all"

    members: Members = Field(alias=KEY)
    """The hosts, as for `all-reduce`."""

    def _vector_bytes(self, ranks: int) -> int:
        return ranks * self.size_bytes


class Permutation(Collective):
    """Each rank sends to one other, and receives from one: the same in each iteration."""

    KEY = "permutation"

    members: Members = Field(alias=KEY)
    """The hosts, as for `all-reduce`."""
    shift: int | None = None
    """Rank r sends to rank r + `shift`. By default the seed chooses the pairs."""

    def _pattern(self, ranks: int, random: np.random.Generator) -> Pattern:
        targets = rank = np.arange(ranks)
        if self.shift is None:
            while (targets == rank).any():
                targets = random.permutation(ranks)
        elif self.shift % ranks:
            targets = np.roll(rank, -(self.shift % ranks))
        else:
            raise WrongAt(("shift",), f"each of the {ranks:,} ranks would send to itself")
        return permutation(targets)


COLLECTIVES = AllReduce, AllGather, ReduceScatter, Broadcast, AllToAll, Permutation
