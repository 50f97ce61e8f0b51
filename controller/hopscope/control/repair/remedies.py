"""What could be done about an incident."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hopscope.analyse.diagnose.incidents import Incident, Part
from hopscope.analyse.diagnose.links import Cause
from hopscope.model.topology import Topology
from hopscope.plan.routing.detours import Avoided

_FRESH_EPOCHS = 3
_OUTAGES = Cause.LINK_DOWN, Cause.SWITCH_DOWN, Cause.FLAPPING


@dataclass(frozen=True)
class Proposal:
    """For the losses on one link."""

    incident: Incident
    cause: Cause  # that the options are for
    link: Avoided  # that link alone
    options: Sequence[Avoided]  # the best first; none for a host's own link
    victims: Sequence[tuple[int, int]]  # pairs of hosts
    latest_ns: int  # of its losses


def _treated_as(incident: Incident) -> Cause:
    """Where a blackhole and a dead link explain the losses equally well, and nothing else does, the
    place is faulty either way. A blackhole's remedy mends both, and moves the fewest flows."""
    causes = {*incident.candidates} - {Cause.SWITCH_DOWN, Cause.MTU, Cause.FLAPPING}
    is_either = incident.is_tie and causes == {Cause.BLACKHOLE, Cause.LINK_DOWN}
    return Cause.BLACKHOLE if is_either else incident.cause


def _is_at_fault(incident: Incident, part: Part) -> bool:
    """A link is sound if it only lost what a fault elsewhere left without a route, or paused."""
    link = part.link
    if link.region or incident.cause not in _OUTAGES:
        return True
    is_into = link.target in incident.nodes
    return is_into and (incident.cause is Cause.SWITCH_DOWN or link.source in incident.nodes)


def _is_over(incident: Incident, part: Part, newest_epoch: int) -> bool:
    """A link that has to be kept at first must not be left later for the same losses."""
    epochs = part.link.epochs
    last = epochs["epoch"][part.lost > 0].max()
    if incident.cause in (Cause.LINK_DOWN, Cause.SWITCH_DOWN):
        delivers = epochs["known"] & (epochs["sent"] > epochs["lost"])
        return bool(np.any(delivers & (epochs["epoch"] > last)))
    return bool(last <= newest_epoch - _FRESH_EPOCHS)


class Proposer:
    def __init__(
        self,
        topology: Topology,
        numbers: Sequence[list[int]],
        loss_rate: float,
        hosts: Mapping[int, str],
    ) -> None:
        """`hosts` are by the numbers that incidents have for their addresses."""
        self._topology = topology
        self._numbers = numbers
        self._loss_rate = loss_rate
        self._host_at = {number: topology.node(name) for number, name in hosts.items()}

    def _is_trunk(self, node: int, port: int) -> bool:
        ends = node, self._topology.ports[node][port].peer
        return not any(map(self._topology.is_host, ends)) and node not in self._topology.blackboxes

    def _propose(self, incident: Incident, part: Part, host: int | None = None) -> Proposal:
        topology, link = self._topology, part.link
        node = topology.node(link.source)
        port = node, self._numbers[node].index(link.way.port or 0)
        avoided = Avoided(frozenset([port]), host)
        options = [avoided] if self._is_trunk(*port) else []
        if options and (host is not None or incident.cause is Cause.SWITCH_DOWN):
            # By another link into the same switch, the flow would only be lost again.
            names = [name for name in link.region or [link.target] if name in incident.nodes]
            into = (p[1:] for name in names for p in topology.ports[topology.node(name)])
            ends = frozenset(end for end in into if self._is_trunk(*end))
            options[:0] = [Avoided(ends, host)] * (port in ends)

        hosts = (link.packets[end][part.chosen].tolist() for end in ("src", "dst"))
        known, pairs = self._host_at, set(zip(*hosts, strict=True))
        victims = [(known[src], known[dst]) for src, dst in pairs if src in known and dst in known]
        unlisted_ns = link.epochs["start_ns"][part.unlisted > 0].max(initial=0)
        latest_ns = int(link.packets["time_ns"][part.chosen].max(initial=unlisted_ns))
        return Proposal(incident, _treated_as(incident), avoided, options, victims, latest_ns)

    def proposals(self, incident: Incident, newest_epoch: int) -> Iterator[Proposal]:
        cause = _treated_as(incident)
        for part in incident.parts:
            if not _is_at_fault(incident, part) or _is_over(incident, part, newest_epoch):
                continue
            is_lossy = part.rate >= self._loss_rate
            if cause in _OUTAGES or (cause is Cause.RANDOM and is_lossy):
                yield self._propose(incident, part)
            elif cause is Cause.BLACKHOLE:
                addresses = part.link.packets["dst"]
                for dst in sorted(
                    self._host_at.keys() & set(np.unique(addresses[part.chosen]).tolist())
                ):
                    to_host = part._replace(chosen=part.chosen & (addresses == dst))
                    yield self._propose(incident, to_host, self._host_at[dst])
