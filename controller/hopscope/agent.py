"""The NIC agent: RDMA WRITE, READ and SEND on a Linux interface. See docs/agent.md."""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from hopscope.control.agent_runs import AgentRun, free_folder
from hopscope.control.host_runs import host_name
from hopscope.errors import InputError, TargetError, native_errors
from hopscope.model import units
from hopscope.model.addresses import Family, address_text, addresses_data, host_addresses, is_ipv6
from hopscope.model.fabric import Fabric
from hopscope.model.flow_control import RECOVERIES, Recovery
from hopscope.model.record import FabricRecord, within_ns
from hopscope.model.wire import ETHERNET, FRAMING
from hopscope.plan.balancing import HostBalancing
from hopscope.plan.congestion import SchemePlan
from hopscope.plan.fabric import FabricPlan
from hopscope.plan.live import base_rtt_ps, plan_live
from hopscope.system import _native

Status = Literal["done", "gave-up", "refused", "cancelled"]
_STATUSES: tuple[Status, ...] = ("done", "gave-up", "refused", "cancelled")
GIVE_UP_PS = 8 * units.SECOND  # without progress, as in the simulator
_GIVE_UP = units.format_time(GIVE_UP_PS)
_LONGEST_GIVE_UP_PS = 5 * 86_400 * units.SECOND
_INBOX_BYTES = 16 * 2**20
_MAX_READS = 16
_POLL_NS = 50_000_000  # so that Ctrl-C is heard

Rate = str | int  # as in "10Mbps", or in bit/s
Memory = Any  # bytes, a bytearray, an mmap, a contiguous array; or a size, for no real bytes


class Port(NamedTuple):
    wire: str
    rate: Rate = "10Gbps"
    stack: str = ""  # toward the host's own stack, whose frames then pass through the meters
    next_hop: str | None = None  # a router's MAC; by default frames go to the peer's own


class Endpoint(NamedTuple):
    """One end of a connection. Hand it to the other end by any means, such as JSON."""

    address: str
    qp: int
    first_psn: int
    mac: str


class Stats(NamedTuple):
    acked_bytes: int
    resent_packets: int
    timeouts: int


class Counters(NamedTuple):
    """Packets of all of an agent's connections since it started. docs/agent.md explains each."""

    marked_packets: int
    cnps_sent: int
    cnps_received: int
    sequence_naks_sent: int
    rnr_naks_sent: int
    unsupported_requests: int
    invalid_requests: int
    access_errors: int
    duplicate_requests: int
    sequence_naks_received: int
    rnr_naks_received: int
    refusals_received: int
    bad_responses: int
    other_service: int
    no_connection: int
    damaged: int
    trimmed_packets: int


class Written(NamedTuple):
    """Where in the exposed memory a WRITE has put its bytes."""

    key: int
    offset: int
    size_bytes: int


class Message(NamedTuple):
    """A peer's SEND, or the immediate of its WRITE."""

    qp: int  # as in the `endpoint` of the connection that it came by
    data: bytes  # empty for a WRITE
    immediate: int | None
    written: Written | None  # None for a SEND


@dataclass(eq=False)
class Request:
    """Its times are those of `time.monotonic_ns`."""

    status: Status | None = None  # None while it is under way
    posted_ns: int = 0
    ended_ns: int = 0


def _mac(text: str) -> list[int]:
    return list(bytes.fromhex(text.replace(":", "")))


def _check_range(name: str, value: int | None, least: int, most: int) -> None:
    if value is not None and not (isinstance(value, int | np.integer) and least <= value <= most):
        raise InputError(f"{name}: {value!r} is not a whole number from {least:,} to {most:,}")


def _pinned(memory: Memory, writable: bool) -> tuple[Any, int, int]:
    """Something that keeps it from moving, its address, and its size."""
    if isinstance(memory, int | np.integer):
        return None, 0, int(memory)
    array = np.frombuffer(memory, np.uint8)
    if writable and not array.flags.writeable:
        raise ValueError("this memory is read-only")
    return array, array.ctypes.data, array.nbytes


class Agent:
    """It needs root, or CAP_NET_RAW. Without `cc`, connections send at their limits.

    `address` is of IPv4 or IPv6, or a list of one of each. Each connection takes SENDs of up to
    `inbox_bytes`, and has up to `max_reads` standard READs under way.

    `record` names the folder of a new run, in which the agent records its connections until it is
    closed, as those of `host`. Their times come back to `within` that much. With `record=True` the
    records wait for `native.take_records`, which is how the lab gets them.
    """

    def __init__(
        self,
        ports: str | Port | Sequence[Port],
        address: str | Sequence[str],
        *,
        payload_bytes: int = 1024,
        overhead_bytes: int = ETHERNET + FRAMING,
        base_rtt: str = "1ms",
        give_up: str = _GIVE_UP,
        cc: SchemePlan | None = None,
        recovery: Recovery | None = None,
        inbox_bytes: int = _INBOX_BYTES,
        max_reads: int = _MAX_READS,
        balance: HostBalancing | None = None,
        record: str | PathLike[str] | bool = False,
        within: str = "5us",
        host: str | None = None,
    ) -> None:
        self._run: AgentRun | None = None
        _check_range("inbox_bytes", inbox_bytes, 1, 2**31)
        _check_range("max_reads", max_reads, 1, 128)
        ports = (
            [Port(ports)]
            if isinstance(ports, str)
            else [ports]
            if isinstance(ports, Port)
            else ports
        )
        with native_errors():
            rows = [
                (
                    p.wire,
                    p.stack,
                    units.parse_rate(p.rate),
                    _mac(p.next_hop) if p.next_hop else None,
                )
                for p in ports
            ]
            self._addresses, rtt_ps = host_addresses(address), units.parse_time(base_rtt)
            give_up_ps = min(units.parse_time(give_up), _LONGEST_GIVE_UP_PS)
            recovery, balance = recovery or Recovery(), balance or HostBalancing()
            recovers_by = recovery.name or ("sack" if balance.name else "go-back-n")
            self.native = _native.Agent(
                rows,
                list(map(address_text, self._addresses)),
                payload_bytes,
                overhead_bytes,
                rtt_ps,
                give_up_ps,
                cc,
                balance,
                RECOVERIES.index(recovers_by),
                balance.reordering_ps if recovery.reordering_ps is None else recovery.reordering_ps,
                recovery.ack_interval,
                recovery.chunk_packets,
                inbox_bytes,
                max_reads,
                within_ns(within) if record else 0,
            )
        if not isinstance(record, bool):
            self._run = AgentRun(Path(record), host_name(host), self.native.take_records)
        self._exposed: dict[int, Any] = {}
        self._pending: dict[int, tuple[Request, Any]] = {}
        self._ids = itertools.count()
        self._polling = threading.Lock()

    @classmethod
    def in_fabric(
        cls,
        fabric: Fabric,
        host: str,
        wires: Sequence[str],
        stacks: Sequence[str] = (),
        *,
        give_up: str = _GIVE_UP,
        planned: FabricPlan | None = None,
        inbox_bytes: int = _INBOX_BYTES,
        max_reads: int = _MAX_READS,
        record: str | PathLike[str] | bool | None = None,
    ) -> Self:
        """With the host's address and rates, and the fabric's congestion control.

        `wires` has an interface for each of the host's links, and so may `stacks`. See `Port`.
        With `record` in the fabric, the agent makes a run in its `folder`, named after the host.
        """
        planned = planned or plan_live(fabric)
        with native_errors():
            node = fabric.topology.host(host)
            links = fabric.topology.ports[node]
            if len(wires) != len(links) or len(stacks) not in (0, len(links)):
                raise ValueError(f"{host} has {len(links)} links, and each needs an interface")
        paired = itertools.zip_longest(
            wires, (port.link.rate_bps for port in links), stacks, fillvalue=""
        )
        setting = fabric.record or FabricRecord(enabled=False)
        if record is None:
            record = setting.enabled and free_folder(setting.folder, host)
        return cls(
            [Port(*fields) for fields in paired],
            addresses_data(fabric.hosts[node].address),
            payload_bytes=fabric.payload_bytes,
            overhead_bytes=planned.sizes.link_overhead_bytes,
            base_rtt=units.format_time(base_rtt_ps(planned)),
            give_up=give_up,
            cc=planned.scheme,
            recovery=fabric.recovery.model_copy(
                update={"name": planned.conventions.scenario.recovers_by}
            ),
            balance=planned.balance,
            inbox_bytes=inbox_bytes,
            max_reads=max_reads,
            record=record,
            within=units.format_time(setting.within_ps),
            host=host,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "native"):
            self.close()  # before the memory that its thread uses is freed

    def close(self) -> None:
        self.native.stop()
        run, self._run = self._run, None
        if run is not None:
            run.close()

    def expose(self, memory: Memory, *, read: bool = False, write: bool = False) -> int:
        """Lets connected peers reach this memory with the key that it gives."""
        with native_errors():
            pin, address, size = _pinned(memory, write)
            key = self.native.expose(address, size, read, write)
        self._exposed[key] = pin
        return key

    def withdraw(self, key: int) -> None:
        with native_errors():
            self.native.withdraw(key)
        del self._exposed[key]

    def open(self, port: int = 0, family: Family | None = None) -> "Connection":
        """Both ends must open the same `family`. By default it is that of the first address."""
        if family not in (None, "ipv4", "ipv6"):
            raise InputError(f"family: {family!r} is neither ipv4 nor ipv6")
        return Connection(self, port, family == "ipv6" if family else is_ipv6(self._addresses[0]))

    def add_group(self, limit: Rate, port: int = 0) -> int:
        """Its connections together keep to the limit, and share it in the ratio of their own."""
        with native_errors():
            return self.native.add_group(units.parse_rate(limit), port)

    def set_group_limit(self, group: int, limit: Rate, port: int = 0) -> None:
        with native_errors():
            self.native.set_group_limit(group, units.parse_rate(limit), port)

    def counters(self) -> Counters:
        return Counters(**self.native.counters())

    def receive(self, timeout: float | None = None) -> Message:
        """The oldest message of any connection. Raises `TimeoutError` if none comes in time."""
        return self._receive(None, timeout)

    def _receive(self, qp: int | None, timeout: float | None) -> Message:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            wait_ns = round(max(0, min(_POLL_NS, (deadline - time.monotonic()) * 1e9)))
            with native_errors():
                row = self.native.receive(wait_ns, qp)
            if row:
                return Message(*row[:3], row[3] and Written(*row[3]))
            if time.monotonic() >= deadline:
                raise TimeoutError("no message has come")

    def _post(self, memory: Memory, reads: bool, post: Callable[[int, int, int], None]) -> Request:
        """`post` takes the request's number, and the memory's size and address."""
        request, number = Request(), next(self._ids)
        with native_errors():
            pin, address, size = _pinned(memory, reads)
            self._pending[number] = request, pin
            try:
                post(number, size, address)
            except Exception:
                del self._pending[number]
                raise
        return request

    def poll(self, seconds: float = 0) -> list[Request]:
        """Waits up to this long for requests to end, and gives those that have, each once."""
        ended = []
        with self._polling, native_errors():
            for number, status, posted_ns, ended_ns in self.native.poll(round(seconds * 1e9)):
                request, _ = self._pending.pop(number)
                request.posted_ns, request.ended_ns = posted_ns, ended_ns
                request.status = _STATUSES[status]
                ended.append(request)
        return ended

    def wait(self, *requests: Request, timeout: float | None = None) -> None:
        """Until all have ended. Raises `TargetError` if one has failed, or `TimeoutError`."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        for request in requests:
            while request.status is None:
                self.poll(max(0, min(_POLL_NS / 1e9, deadline - time.monotonic())))
                if request.status is None and time.monotonic() >= deadline:
                    raise TimeoutError("a request is still under way")
            if request.status != "done":
                raise TargetError(f"a request ended as {request.status}")


class Connection:
    """Made by `Agent.open`. Both ends must `connect` before either sends."""

    def __init__(self, agent: Agent, port: int, ipv6: bool) -> None:
        self._agent, self._native = agent, agent.native
        with native_errors():
            address, self._qp, first_psn, mac = agent.native.open(port, ipv6)
        self.endpoint = Endpoint(address, self._qp, first_psn, bytes(mac).hex(":"))

    def connect(
        self, peer: Endpoint | Sequence[Any], sport: int = 0, *, payload_bytes: int | None = None
    ) -> None:
        """The UDP source port names the flow. By default both ends derive the same one.

        `payload_bytes` is for a peer whose payload, or path MTU, is smaller than this agent's.
        """
        _check_range("payload_bytes", payload_bytes, 4, 2**16)
        with native_errors():
            address, qp, first_psn, mac = peer
            row = str(address), qp, first_psn, _mac(mac)
            self._native.connect(self._qp, row, sport, payload_bytes)

    def write(
        self, data: Memory, key: int, offset: int = 0, *, immediate: int | None = None
    ) -> Request:
        """Into the peer's memory. Leave `data` as it is until the request has ended.

        With an `immediate` of 32 bits, the peer receives a message once the bytes are in place.
        """
        _check_range("immediate", immediate, 0, 2**32 - 1)

        def post(number: int, size: int, address: int) -> None:
            self._native.write(self._qp, number, size, offset, key, address, immediate)

        return self._agent._post(data, False, post)

    def read(self, into: Memory, key: int, offset: int = 0) -> Request:
        def post(number: int, size: int, address: int) -> None:
            self._native.read(self._qp, number, size, offset, key, address)

        return self._agent._post(into, True, post)

    def send(self, data: Memory, *, immediate: int | None = None) -> Request:
        """For the peer to `receive`. Leave `data` as it is until the request has ended."""
        _check_range("immediate", immediate, 0, 2**32 - 1)

        def post(number: int, size: int, address: int) -> None:
            self._native.send(self._qp, number, size, 0, 0, address, immediate)

        return self._agent._post(data, False, post)

    def receive(self, timeout: float | None = None) -> Message:
        """This connection's oldest message. Raises `TimeoutError` if none comes in time."""
        return self._agent._receive(self._qp, timeout)

    def set_limit(self, limit: Rate) -> None:
        """On the wire's bytes. It holds for responses to the peer's READs too."""
        with native_errors():
            self._native.set_limit(self._qp, units.parse_rate(limit))

    def join(self, group: int | None) -> None:
        with native_errors():
            self._native.set_group(self._qp, group or 0)

    def stats(self) -> Stats:
        with native_errors():
            return Stats(*self._native.stats(self._qp))

    def delays(self) -> tuple[list[list[int]], list[list[int]]]:
        """For the lab: the rows of `Delays::report` in nic/core/delay_log.h."""
        with native_errors():
            return self._native.delays(self._qp)

    def close(self) -> Stats:
        """Cancels what has not ended, and discards the messages that have not been received."""
        with native_errors():
            return Stats(*self._native.close(self._qp))
