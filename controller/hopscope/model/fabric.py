"""Switches that already run: where they are, and their wiring. See docs/controller.md."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PrivateAttr,
    model_validator,
)

from hopscope.model import units
from hopscope.model.acl import AclSection
from hopscope.model.addresses import HostAddresses, OwnAddresses, Prefix, address_text
from hopscope.model.balance import Balance, BalanceSetting
from hopscope.model.connections import Address, File, Tls
from hopscope.model.documents import Document, Rate, Section, Size, Time, WrongAt, at, short_for
from hopscope.model.flow_control import Ecn, Recovery, RecoverySetting
from hopscope.model.flow_key import Tunnels
from hopscope.model.record import FabricRecordSetting
from hopscope.model.repair import RepairSetting
from hopscope.model.scenario import MAX_BUFFER_BYTES, Payload, Scenario, TelemetrySetting
from hopscope.model.schemes import Scheme, Signal
from hopscope.model.telemetry import Telemetry
from hopscope.model.text_files import read_text
from hopscope.model.tofino import ChipProfile, chip_profile, port_number
from hopscope.model.topology import MAX_SWITCH_PORTS, Host, Link, Topology

SHORTEST_EPOCH_PS = 100 * units.MILLISECOND
LARGEST_MTU = 9_600
_TELEMETRY = {"epoch_ps": units.SECOND, "flows": 1024, "losses": 256}

_Queue = Annotated[Size | None, Field(alias="queue", ge=2000, le=MAX_BUFFER_BYTES)]
_Mtu = Annotated[int | None, Field(alias="mtu", ge=576, le=LARGEST_MTU)]


class End(NamedTuple):
    """Of a link. The port is the device's own number; a host's count from 0."""

    node: str
    port: int

    def __str__(self) -> str:
        return f"{self.node}:{self.port}"


def _mac(text: str) -> str:
    if not re.fullmatch(r"([\da-f]{2}[:-]){5}[\da-f]{2}", text.lower()):
        raise ValueError(f"{text!r} is no MAC address, such as 02:00:00:00:00:01")
    return text.lower().replace("-", ":")


class Node(Section):
    name: str
    grpc: Address | None = None  # of its server; a host without one has no meters
    device_id: NonNegativeInt = Field(1, alias="device-id", lt=2**64)
    server_name: str | None = Field(None, alias="server-name")  # in its certificate


_Mac = Annotated[str, AfterValidator(_mac)]


class _Switch(Node):
    mac: _Mac | None = None  # of a blackbox that takes only frames for its own
    # It answers pings for these. A blackbox is asked for its MAC address by them.
    address: OwnAddresses = ()
    # It is a Tofino that runs this, and `grpc` is its BfRt server.
    profile: Annotated[str, AfterValidator(lambda name: chip_profile(name).name)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _first_device(cls, data: Any) -> Any:
        """The SDE counts its devices from 0."""
        is_tofino = isinstance(data, dict) and data.get("profile") and "device_id" not in data
        return {"device-id": 0} | data if is_tofino else data


class _Host(Node):
    address: HostAddresses
    mac: _Mac | None = None  # by default it is learned
    prefixes: tuple[Prefix, ...] = ()  # It is a router, and these lie behind it.


class FabricLink(Section):
    ends: tuple[str, str]
    rate_bps: Rate | None = Field(None, alias="rate")
    delay_ps: Time | None = Field(None, alias="delay")
    queue_bytes: _Queue = None
    mtu_bytes: _Mtu = None


class Api(Section):
    listen: Address = "127.0.0.1:9560"
    tls: Tls | None = None


class Retention(Section):
    time_ps: Time = Field(86_400 * units.SECOND, alias="time", ge=units.SECOND)
    size_bytes: Size = Field(10**9, alias="size", ge=10**5)


class Fabric(Section):
    """Make one with `load_fabric`. Nodes are numbered hosts first, as in a `Topology`."""

    switches: tuple[_Switch, ...]
    hosts: tuple[_Host, ...]
    links: tuple[Annotated[FabricLink, short_for("ends")], ...]
    rate_bps: Rate = Field(10**9, alias="rate")
    delay_ps: Time = Field(units.MILLISECOND // 2, alias="delay")
    queue_bytes: _Queue = None
    mtu_bytes: _Mtu = None  # by default what probes find
    routes: Literal["hopscope", "external"] = "hopscope"  # who writes them
    failover: bool = True
    tag_through: bool = Field(False, alias="tag-through")  # the blackboxes
    cc: Scheme | None = None  # by default HPCC, if every link has a queue
    ecn: Ecn = None
    routing: str | None = None
    balance: BalanceSetting = Balance()
    trim: bool = False  # at each link's `queue`
    recovery: RecoverySetting = Recovery()
    payload_bytes: Payload = 1024  # an InfiniBand MTU
    seed: NonNegativeInt = Field(1, lt=2**63)
    telemetry: TelemetrySetting = Telemetry()
    tunnels: Tunnels | None = None
    acl: tuple[AclSection, ...] = ()
    blackboxes: tuple[str, ...] | None = None
    repair: RepairSetting | None = None
    record: FabricRecordSetting | None = None
    tls: Tls | None = None
    bfruntime: File | None = None  # the SDE's bfruntime.proto
    api: Api = Api()
    keep: Retention = Retention()

    _source: str = PrivateAttr("fabric")

    @property
    def source(self) -> str:
        """The file's name, for messages."""
        return self._source

    @property
    def nodes(self) -> tuple[_Host | _Switch, ...]:
        return (*self.hosts, *self.switches)

    @cached_property
    def chips(self) -> dict[int, ChipProfile]:
        """The Tofinos, by node."""
        numbered = enumerate(self.switches, len(self.hosts))
        return {node: chip_profile(device.profile) for node, device in numbered if device.profile}

    @cached_property
    def topology(self) -> Topology:
        hosts = [Host(h.name, h.address, h.grpc is not None, h.prefixes) for h in self.hosts]
        links = [
            Link(
                link.ends[0].partition(":")[0],
                link.ends[1].partition(":")[0],
                self.rate_bps if link.rate_bps is None else link.rate_bps,
                self.delay_ps if link.delay_ps is None else link.delay_ps,
            )
            for link in self.links
        ]
        return Topology(
            hosts, [switch.name for switch in self.switches], links, self.blackboxes or ()
        )

    @cached_property
    def wiring(self) -> list[dict[int, int | None]]:
        """For each node, in the topology's order of ports: the device's own numbers, and queues."""
        wiring: list[dict[int, int | None]] = [{} for _ in self.topology.names]
        for number, link in enumerate(self.links):
            for end in link.ends:
                name, colon, text = end.partition(":")
                node = self.topology.node(name)
                with at("links", number):
                    port = self._port(node, text if colon else None, len(wiring[node]))
                    if port in wiring[node]:
                        raise ValueError(f"two links end at {name}:{port}")
                wiring[node][port] = link.queue_bytes or self.queue_bytes
        return wiring

    @cached_property
    def ends(self) -> list[tuple[End, End]]:
        """Of each link."""
        names = self.topology.names
        ports = [iter(numbers) for numbers in self.wiring]
        return [
            (End(names[a], next(ports[a])), End(names[b], next(ports[b])))
            for a, b in self.topology.link_ends
        ]

    def with_links(self, links: Sequence[FabricLink]) -> "Fabric":
        """The same nodes and settings. Raises ValueError if they cannot work so."""
        fields: dict[str, Any] = {name: getattr(self, name) for name in Fabric.model_fields}
        fields["links"] = tuple(links)
        fabric = Fabric.model_construct(self.model_fields_set, **fields)
        fabric._source = self._source
        fabric.scenario()
        return fabric

    def _port(self, node: int, text: str | None, next_port: int) -> int:
        name = self.topology.names[node]
        if self.topology.is_host(node):
            if text is not None:
                raise ValueError(
                    f"write {name} alone: a host's ports follow the order of its links"
                )
            return next_port
        if text is None and node in self.topology.blackboxes:
            return next_port
        if node in self.chips:
            if (number := port_number(text or "")) is None:
                raise ValueError(f"{name} needs a front-panel port, as in {name}:1 or {name}:1/2")
            return number
        if text is None or not text.isdecimal() or int(text) >= MAX_SWITCH_PORTS:
            raise ValueError(
                f"{name} needs a port from 0 to {MAX_SWITCH_PORTS - 1}, as in {name}:1"
            )
        return int(text)

    @cached_property
    def _knows_its_queues(self) -> bool:
        """A Tofino knows its own, and needs no mirror."""
        unshaped = {node for node, ports in enumerate(self.wiring) if None in ports.values()}
        if self.chips:
            unshaped &= set(self.topology.switch_nodes) - self.chips.keys()
        return not unshaped

    def scenario(self) -> Scenario:
        """The same fabric without traffic, for the planner."""
        queues = [link.queue_bytes or self.queue_bytes for link in self.links]
        given = {key: getattr(self.telemetry, key) for key in self.telemetry.model_fields_set}
        if not all(chip.digest_bits for chip in self.chips.values()) and "losses" not in given:
            given.setdefault("digests", False)
        scenario = Scenario.model_validate(
            {
                "topology": self.topology,
                "duration": "1s",
                "seed": self.seed,
                "cc": self.cc or ("hpcc" if self._knows_its_queues else "none"),
                "balance": self.balance,
                "trim": self.trim,
                "ecn": self.ecn,
                "routing": self.routing,
                "recovery": self.recovery,
                "buffer": max(filter(None, queues), default=None),
                "payload": self.payload_bytes,
                "telemetry": Telemetry().model_copy(update=_TELEMETRY | given),
                "tunnels": "outer" if self.routes == "external" else self.tunnels,
                "acl": self.acl,
                "repair": self.repair,
            }
        )
        scenario._source = self._source
        return scenario

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        owners: dict[tuple[str, int], str] = {}
        for number, node in enumerate(self.nodes):
            owner = owners.setdefault((node.grpc or node.name, node.device_id), node.name)
            if owner != node.name:
                hosts = len(self.hosts)
                place = ("hosts", number) if number < hosts else ("switches", number - hosts)
                raise WrongAt(place, f"{owner} has the same grpc address and device-id")
        for number, switch in enumerate(self.switches):
            if switch.grpc is None and switch.name not in (self.blackboxes or ()):
                raise WrongAt(("switches", number), "the key 'grpc' is missing")
            if switch.profile and switch.name in (self.blackboxes or ()):
                raise WrongAt(("switches", number), "a blackbox is not ours, and has no profile")
            if switch.profile and switch.device_id >= 2**32:
                raise WrongAt(("switches", number, "device-id"), "BfRt's have 32 bits")
        self._check_neighbours()
        if self.routes == "external":
            self._check_external()
        if not self._knows_its_queues and self.cc is not None and self.cc.signal:
            cause = "needs a `queue` on every link, to know it in bytes"
            raise WrongAt(("cc",), f"{self.cc.name.upper()} {cause}")
        if not self._knows_its_queues and (self.trim or self.balance.in_switches == "adaptive"):
            key = "trim" if self.trim else "balance"
            raise WrongAt((key,), "it needs a `queue` on every link, to know it in bytes")
        for number, rule in enumerate(self.acl):
            with at("acl", number):
                rule.check(self.topology)
        if self.scenario().telemetry.epoch_ps < SHORTEST_EPOCH_PS:
            least = units.format_time(SHORTEST_EPOCH_PS)
            raise WrongAt(("telemetry", "epoch"), f"a live epoch lasts at least {least}")
        return self

    def _check_neighbours(self) -> None:
        topology = self.topology
        for number, host in enumerate(self.hosts):
            chips = [port.peer for port in topology.ports[number] if port.peer in self.chips]
            if host.mac is None and chips:
                cause = f"{topology.names[chips[0]]} is a Tofino, which cannot learn it"
                raise WrongAt(("hosts", number), f"the key 'mac' is missing: {cause}")
        for number, switch in enumerate(self.switches):
            for address in topology.host_at.keys() & switch.address:
                owner = topology.names[topology.host_at[address]]
                cause = f"{owner} has the address {address_text(address)} too"
                raise WrongAt(("switches", number, "address"), cause)

    def _check_external(self) -> None:
        """The library has the flowset, the meters and INT, and nothing else."""
        for key, is_given in (
            ("acl", self.acl),
            ("repair", self.scenario().repairs),
            ("ecn", self.ecn),
            ("routing", self.routing),
            ("balance", self.balance.reorders and self.balance.in_switches),
            ("trim", self.trim),
        ):
            if is_given:
                raise WrongAt((key,), "with `routes: external` that is the program's own affair")
        if self.tunnels == "inner":
            raise WrongAt(("tunnels",), "with `routes: external` a tunnel counts as its outer flow")
        if self.cc and self.cc.signal is Signal.PINT:
            raise WrongAt(("cc",), "the library for `routes: external` has no PINT")
        if self.chips:
            raise WrongAt(("routes",), "a Tofino cannot share its program with another controller")

    def to_data(self) -> dict[str, Any]:
        """With its defaults filled in, but for the sizes that are left to Tofinos' profiles."""
        settled = self.scenario().to_data()
        for key in {"flows", "losses"} - self.telemetry.model_fields_set if self.chips else ():
            settled["telemetry"].pop(key, None)
        data = self.model_dump(mode="json", by_alias=True, exclude_none=True)
        return data | {key: settled[key] for key in ("cc", "telemetry")}


def parse_fabric(data: Mapping[str, Any], source: str) -> Fabric:
    """From data that a program made, which is taken to be sound."""
    fabric = Fabric.model_validate(data)
    fabric._source = source
    return fabric


def load_fabric(path: str | PathLike[str]) -> Fabric:
    """Raises `InputError`."""
    path = Path(path)
    fabric = Document(path, read_text(path)).check(
        lambda data, folder: Fabric.model_validate(data, context={"folder": folder})
    )
    fabric._source = str(path)
    return fabric
