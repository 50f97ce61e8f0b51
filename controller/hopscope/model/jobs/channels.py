"""Lays a collective or a single message out over channels and chunks, as NCCL does."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopscope.model import units
from hopscope.model.flows import NONE, Event, Ints
from hopscope.model.jobs.algorithms import Pattern
from hopscope.model.jobs.graphs import GraphBuilder, check_size
from hopscope.model.topology import Topology

_LEAST_SHARE_BYTES = 8192  # of a message, for which it takes one more channel
_EAGER_BYTES = 65_536  # As in MPI, a rank does not wait for the ACK of a message up to this size.
# Two trees' chunks meet at each link, and long ones make bursts that slow a scheme such as HPCC
# down. So they are as short as this number of messages allows.
_TREE_MESSAGES = 2**18
_LINKS_ON_PATH = 6
_LEAST_CHUNK_BYTES = 8192
_LEAST_RING_CHUNK_BYTES = 65_536  # A ring has no pipeline to fill, and only hides its latency.


def _part(whole: Ints, parts: Ints | int, number: Ints | int) -> Ints:
    return whole // parts + (number < whole % parts)


@dataclass(frozen=True)
class Channels:
    """`channels` and `chunk_bytes` are the user's, if any."""

    builder: GraphBuilder
    topology: Topology
    channels: int | None
    chunk_bytes: int | None

    def _runs(self, hosts: Ints) -> tuple[Ints, Ints, Ints]:
        """By rank: its row of ranks on one server, that row's first rank, and its length."""
        server = self.topology.servers.of_host[hosts]
        run = np.cumsum(np.append(0, server[1:] != server[:-1]))
        return run, np.searchsorted(run, run), np.bincount(run)[run]

    def _orders(self, pattern: Pattern, hosts: Ints) -> Iterator[Ints]:
        """Each takes another of a server's ranks out of it, so that all NICs send along their
        rails. A ring enters the next server at the same place, and leaves it by the one before."""
        (run, first, length), rank = self._runs(hosts), np.arange(len(hosts))
        for turn in range(length.max() if run[-1] and pattern.chunks else 1):
            if pattern.for_servers:
                yield np.asarray(first + (rank - first + turn) % length, np.int64)
            elif pattern.chunks:
                order = first + (rank - first + turn - run) % length
                yield np.roll(order, -int(np.argmin(order)))
            else:
                yield rank

    def _fitted(self, pattern: Pattern, vector_bytes: int, hosts: Ints) -> Pattern:
        if pattern.for_large and vector_bytes // pattern.blocks > _EAGER_BYTES:
            return pattern.for_large()
        _, _, length = self._runs(hosts)
        if pattern.for_servers and 1 < length.min() == length.max() < len(hosts):
            return pattern.for_servers(int(length[0]))
        return pattern

    def _chunks(self, pattern: Pattern, message_bytes: int, channels: int) -> int:
        if not pattern.chunks:
            return 1
        if self.chunk_bytes:
            return -(-message_bytes // self.chunk_bytes) or 1
        least_bytes = _LEAST_RING_CHUNK_BYTES if pattern.blocks > 2 else _LEAST_CHUNK_BYTES
        most = max(
            pattern.chunks, _TREE_MESSAGES // (len(pattern.src) * channels) * bool(pattern.stages)
        )
        return min(message_bytes // least_bytes, most) or 1

    def _lead(self, pattern: Pattern, chunk_bytes: int) -> int:
        """The chunks that fill its stages, and their wires."""
        return max(pattern.stages, 1) * (2 + self._wire_bytes // max(chunk_bytes, 1))

    @cached_property
    def _wire_bytes(self) -> int:
        """That one of a NIC's connections has on the wires of a path, if it has half of the NIC."""
        topology = self.topology
        rate_bps = max(
            min(port.link.rate_bps for port in topology.ports[n])
            for n in range(len(topology.hosts))
        )
        delay_ps = _LINKS_ON_PATH * max(link.delay_ps for link in topology.links)
        return rate_bps * delay_ps // (2 * 8 * units.SECOND)

    def collective(
        self, pattern: Pattern, vector_bytes: int, hosts: Ints, enter: Ints, leave: Ints
    ) -> None:
        """The last three are by rank. A rank leaves when all that it sends has been acknowledged,
        and all that it receives has arrived."""
        builder, servers = self.builder, self.topology.servers
        pattern, leaves = self._fitted(pattern, vector_bytes, hosts), np.ptp(servers.of_host[hosts])
        ports = int(servers.ports(hosts, np.roll(hosts, 1), leaves > 0).max())
        orders = list(self._orders(pattern, hosts))
        channels = self.channels or ports * len(orders)
        sizes = pattern.sizes(vector_bytes)
        used = self.channels or min(int(sizes.max()) // _LEAST_SHARE_BYTES, channels) or 1
        chunks = self._chunks(pattern, -(-int(sizes.max()) // used), used)
        check_size(builder.message_count + len(sizes) * used * chunks)
        ahead, behind = pattern.in_step or np.zeros((2, 0), np.int64)
        lead = self._lead(pattern, int(sizes.max()) // (used * chunks))
        holds = (pattern.event == Event.ARRIVAL) | (sizes[pattern.awaited] > _EAGER_BYTES)
        waiting, event, awaited = (
            c[holds] for c in (pattern.waiting, pattern.event, pattern.awaited)
        )
        waits = np.isin(np.arange(len(sizes)), np.append(waiting, ahead))
        is_last = ~np.isin(np.arange(len(sizes)), awaited[event == Event.ARRIVAL])
        for channel in range(used):
            order = orders[channel // ports % len(orders)]
            src, dst = order[pattern.src][:, None], order[pattern.dst][:, None]
            steps = np.repeat(enter[src], chunks, axis=1)
            steps[waits] = builder.steps(np.repeat(hosts[src[waits]], chunks, axis=1))
            messages = builder.messages(
                hosts[src],
                hosts[dst],
                _part(_part(sizes, used, channel)[:, None], chunks, np.arange(chunks)),
                ((channel + pattern.turn) % channels + channels * pattern.tree)[:, None],
                steps,
            )
            builder.wait(steps[waits], Event.STOP, enter[src[waits]])
            builder.wait(steps[waiting], event[:, None], messages[awaited])
            builder.wait(steps[ahead, lead:], Event.ARRIVAL, messages[behind, :-lead])
            # A connection keeps its order, so a message's last chunk stands for all.
            builder.wait(leave[src], Event.ACK, messages[:, -1:])
            builder.wait(leave[dst[is_last]], Event.ARRIVAL, messages[is_last, -1:])

    def sends(
        self, src: Ints, dst: Ints, size_bytes: Ints, nic: Ints, step: Ints
    ) -> tuple[Ints, Ints]:
        """Gives their messages, and the send that each is a part of. One with a `nic` is whole."""
        servers = self.topology.servers
        ports = servers.ports(src, dst, servers.of_host[src] != servers.of_host[dst])
        used = self.channels or np.clip(size_bytes // _LEAST_SHARE_BYTES, 1, ports)
        used = np.where(nic == NONE, used, 1)
        check_size(self.builder.message_count + int(used.sum()))
        send = np.repeat(np.arange(len(src)), used)
        part = np.arange(len(send)) - np.searchsorted(send, send)
        turn = (part + dst[send] - src[send]) % (self.channels or ports[send])
        channel = np.where(nic[send] == NONE, turn, nic[send])
        sizes = _part(size_bytes[send], used[send], part)
        return self.builder.messages(src[send], dst[send], sizes, channel, step[send]), send
