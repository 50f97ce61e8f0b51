"""A scenario: a fabric, its traffic, its telemetry and its faults. See docs/scenarios.md."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    ModelWrapValidatorHandler,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    Tag,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.acl import AclSection
from hopscope.model.addresses import Family
from hopscope.model.balance import Balance, BalanceSetting, Dahu
from hopscope.model.clocks import Clocks, ClocksSetting
from hopscope.model.documents import (
    Document,
    Section,
    Size,
    Time,
    WrongAt,
    at,
    first_problem,
    folder_of,
)
from hopscope.model.dotted_keys import place_of, with_value
from hopscope.model.drawing import FlowStream, goes_on
from hopscope.model.faults import BrokenClock, Fault, Flap, FlippedBit, LinkDown
from hopscope.model.flow_control import (
    Ecn,
    Recovery,
    RecoveryName,
    RecoverySetting,
    Thresholds,
    TrimSetting,
)
from hopscope.model.flow_files import FlowFile
from hopscope.model.flow_key import Tunnels
from hopscope.model.flows import MAX_FLOWS, MAX_LISTED_FLOWS
from hopscope.model.gates import job_names
from hopscope.model.jobs import collectives
from hopscope.model.jobs.schedules import Chakra, Schedule
from hopscope.model.profile import Profile, ProfileSetting
from hopscope.model.record import RecordSetting
from hopscope.model.references import link_ports
from hopscope.model.repair import Repair, RepairSetting
from hopscope.model.schemes import CongestionControl, Scheme, Signal
from hopscope.model.series import Series
from hopscope.model.tcp import TcpSetting
from hopscope.model.telemetry import Telemetry
from hopscope.model.text_files import read_text
from hopscope.model.topology import Topology, check_counts
from hopscope.model.topology_files import resolve_topology
from hopscope.model.traffic import Flow, Incast, Item, Workload

MAX_DURATION_PS = 86_400 * units.SECOND
MAX_EPOCHS = 10_000_000
MAX_OUTAGES = 100_000  # of one link that flaps
DEFAULT_BUFFER_BYTES = 4_000_000
MAX_BUFFER_BYTES = 4 * 10**9
_SHORTEST_GRACE_PS = 200 * units.MILLISECOND


_KINDS: list[type[Item]] = [
    Flow,
    Workload,
    Incast,
    FlowFile,
    *collectives.COLLECTIVES,
    Schedule,
    Chakra,
]


def _likeness(word: str, known: list[str]) -> float:
    return max(SequenceMatcher(None, word[:64], key).ratio() for key in known)


def _kind(value: Any) -> str:
    """By the kind that knows the most of its keys, so that a misspelt one gets its own message."""
    if not isinstance(value, Mapping):
        return type(value).__name__ if type(value) in _KINDS else "Flow"
    misspelt = {key for key in value if not any(key in kind.known_keys() for kind in _KINDS)}

    def fit(kind: type[Item]) -> tuple[int, float]:
        known = kind.known_keys()
        return len(value.keys() & known), sum(_likeness(str(key), known) for key in misspelt)

    return max(_KINDS, key=fit).__name__


def _switched(value: Any) -> Any:
    """`telemetry: off` is short for `{enabled: off}`."""
    return value if isinstance(value, Mapping | Telemetry) else {"enabled": value}


def _runnable(value: Any, info: ValidationInfo) -> Topology:
    topology = resolve_topology(value, folder_of(info)).in_family(info.data.get("family"))
    check_counts(len(topology.hosts), len(topology.switches), len(topology.links), to_run=True)
    return topology


Traffic = Annotated[
    Annotated[Workload, Tag("Workload")]
    | Annotated[Incast, Tag("Incast")]
    | Annotated[Flow, Tag("Flow")]
    | Annotated[FlowFile, Tag("FlowFile")]
    | Annotated[collectives.AllReduce, Tag("AllReduce")]
    | Annotated[collectives.AllGather, Tag("AllGather")]
    | Annotated[collectives.ReduceScatter, Tag("ReduceScatter")]
    | Annotated[collectives.Broadcast, Tag("Broadcast")]
    | Annotated[collectives.AllToAll, Tag("AllToAll")]
    | Annotated[collectives.Permutation, Tag("Permutation")]
    | Annotated[Schedule, Tag("Schedule")]
    | Annotated[Chakra, Tag("Chakra")],
    Discriminator(_kind),
]
TelemetrySetting = Annotated[Telemetry, BeforeValidator(_switched)]
Payload = Annotated[Size, Field(alias="payload", ge=64, le=9000, multiple_of=4)]


class Scenario(Section):
    """Make one with `load_scenario` or `parse_scenario`."""

    # It comes first, since `topology` reads it.
    family: Family | None = Field(None, exclude=True)
    """`ipv6` gives each host an IPv6 address, as it does among the keys of a topology."""
    topology: Annotated[Topology, PlainValidator(_runnable), PlainSerializer(Topology.to_data)]
    """The fabric: the path of a topology's file, `hpcc-320`, `hpcc-testbed`, or the keys of a
    topology."""
    duration_ps: Time = Field(alias="duration")
    """The time in which flows start."""
    grace_ps: Time | None = Field(None, alias="grace")
    """More time for flows to finish: by default 200ms, or `duration` if that is longer. The run
    ends when all have finished. Use 0 to cut long flows off at `duration`."""
    seed: NonNegativeInt = Field(1, lt=2**63)
    """The seed of traffic, hashes and random loss."""
    cc: Scheme = CongestionControl()
    """The congestion control scheme, by default `hpcc`. A traffic item may name its own."""
    ecn: Ecn = None
    """How queues mark packets, or `off`. By default that follows from the scheme."""
    routing: str | None = None
    """The routing policy, by default `ecmp`."""
    balance: BalanceSetting = Balance()
    """How packets are spread over paths: `ecmp` by default, `dahu`, `flowlet`, `adaptive`, `spray`
    or `reps`."""
    trim: TrimSetting | None = None
    """With `true`, a full queue sends a packet's header on, and the receiver asks for the packet at
    once."""
    recovery: RecoverySetting = Recovery()
    """How a sender recovers from a loss."""
    given_pfc: bool | None = Field(None, alias="pfc")
    """Whether a filling switch pauses its neighbours, in place of dropping packets. By default it
    does, except with `trim` or with Dahu's longer paths."""
    thresholds: Thresholds = Thresholds()
    """When a switch pauses or drops."""
    buffer_bytes: Size | None = Field(None, alias="buffer", gt=0, le=MAX_BUFFER_BYTES)
    """Each switch's shared buffer. The default is 4MB, and grows if PFC's headroom needs more. A
    size that you give and that is too small is an error, which names the need."""
    payload_bytes: Payload = 1000
    """The payload bytes of a full packet: 64 to 9000, and a multiple of 4."""
    traffic: tuple[Traffic, ...] = ()
    """A list of traffic items."""
    telemetry: TelemetrySetting = Telemetry()
    """The length of an epoch and the sizes of the sketches, or `off`."""
    tunnels: Tunnels | None = None
    """In the lab, whether a tunnelled packet counts as its `inner` flow, which is the default, or
    as its `outer` one."""
    acl: tuple[AclSection, ...] = ()
    """A list of access rules."""
    faults: tuple[Fault, ...] = ()
    """A list of faults to plant. The controller is not told of them."""
    pcap: tuple[tuple[str, str], ...] = ()
    """Links to capture, as in `[[s16, s20]]`, each into `RUN/captures/s16+s20.pcap`."""
    series: Series | None = None
    """Ports and flows to sample over time."""
    record: RecordSetting | None = None
    """With `true`, hosts record their connections, so that `hopscope rerun` can run them again."""
    profile: ProfileSetting = Profile()
    """`hpcc-sim` makes the simulator behave as the HPCC authors' simulator does."""
    tcp: TcpSetting | None = None
    """With `dctcp`, `cubic` or `newreno`, hosts run ns-3's TCP in place of RDMA."""
    repair: RepairSetting | None = None
    """With `on`, the controller routes around the faults that it diagnoses."""
    clocks: ClocksSetting | None = None
    """How the nodes keep time: `perfect` by default, `free-running`, `sundial` or `ptp`."""

    _source: str = PrivateAttr("scenario")

    @property
    def source(self) -> str:
        """Where it came from, for messages."""
        return self._source

    @property
    def deadline_ps(self) -> int:
        """When flows that have not finished are stopped."""
        usual = max(self.duration_ps, _SHORTEST_GRACE_PS)
        return self.duration_ps + (usual if self.grace_ps is None else self.grace_ps)

    # A sweep may vary what these two follow from, so `to_data` leaves them open.
    @property
    def pfc(self) -> bool:
        usual = not (self.trims or self.deroutings)
        return usual if self.given_pfc is None else self.given_pfc

    @property
    def recovers_by(self) -> RecoveryName:
        needs_sack = (self.trims or self.balance.reorders) and not self.tcp
        return self.recovery.name or ("sack" if needs_sack else "go-back-n")

    @property
    def dahu(self) -> Dahu | None:
        return self.balance.dahu(self.topology)

    @property
    def deroutings(self) -> int:
        return self.dahu.deroutings if self.dahu else 0

    @property
    def trims(self) -> bool:
        return bool(self.trim and self.trim.enabled)

    @property
    def schemes(self) -> list[CongestionControl]:
        """Its own comes first, and then the others that items name."""
        found = [self.cc]
        for item in self.traffic:
            found += [item.cc] if item.cc and item.cc not in found else []
        return found

    @property
    def signals(self) -> list[Signal]:
        return list(dict.fromkeys(scheme.signal for scheme in self.schemes))

    def has_int_header(self, scheme: CongestionControl) -> bool:
        """It also carries entropy, and the marks of trimming."""
        return scheme.signal.in_band or self.recovers_by == "sack" or not self.balance.in_switches

    @property
    def repairs(self) -> Repair | None:
        """The settings of repair, if it is on."""
        return self.repair if self.repair and self.repair.enabled else None

    @property
    def record_within_ns(self) -> int:
        """0 unless the hosts record their connections."""
        return self.record.within_ns if self.record else 0

    @property
    def drifting_clocks(self) -> Clocks | None:
        """The settings of the clocks, unless they are perfect."""
        return self.clocks if self.clocks and self.clocks.name != "perfect" else None

    @property
    def planted_faults(self) -> list[Fault]:
        """Its own, and the failures that its flow files list."""
        files = (item for item in self.traffic if isinstance(item, FlowFile))
        return [*self.faults, *(failure for item in files for failure in item.failures)]

    @property
    def heeds_domains(self) -> bool:
        return any(getattr(fault, "domain", None) for fault in self.faults) or bool(
            self.drifting_clocks
        )

    @model_validator(mode="wrap")
    @classmethod
    def _tcp_names_the_scheme(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        scenario = validate(data)
        if scenario.tcp is None:
            return scenario
        if "cc" in scenario.model_fields_set and scenario.cc.name != scenario.tcp.scheme:
            raise WrongAt(("cc",), "`tcp` has its own congestion control, so leave this out")
        for what, used in (
            ("priorities", any(item.priority for item in scenario.traffic)),
            ("rate limits", any(item.limit_bps for item in scenario.traffic)),
            ("series of flows", scenario.series and scenario.series.flows),
            (f"`{scenario.recovers_by}`", scenario.recovers_by != "go-back-n"),
            ("`trim`", scenario.trims),
            (f"`{scenario.balance.name}`", not scenario.balance.in_switches),
            ("`cc` for an item", any(item.cc for item in scenario.traffic)),
            ("`profile`", scenario.profile != Profile()),
            (
                "second link",
                any(
                    len(scenario.topology.ports[n]) > 1 for n in range(len(scenario.topology.hosts))
                ),
            ),
        ):
            if used:
                raise WrongAt(("tcp",), f"hosts that run TCP have no {what}")
        return scenario.model_copy(update={"cc": CongestionControl(name=scenario.tcp.scheme)})

    @model_validator(mode="after")
    def _paths_and_signals_fit(self) -> Self:
        if self.pfc and self.deroutings:
            raise WrongAt(
                ("pfc",),
                "Dahu's longer paths let queues wait for each other in a cycle, so PFC could "
                "deadlock. Leave `pfc` out, or give `balance: {name: dahu, deroutings: 0}`",
            )
        if self.pfc and self.trims:
            raise WrongAt(("pfc",), "a switch that pauses has nothing to `trim`; choose one")
        if self.trims and self.recovers_by != "sack" and not self.tcp:
            raise WrongAt(("recovery",), "only `sack` can ask for a packet that was trimmed")
        if self.recovery.reordering_ps is not None and self.recovers_by != "sack":
            raise WrongAt(("recovery", "reordering"), "it goes with `sack`")
        is_multipath = self.balance.reorders or self.recovers_by == "sack" or self.schemes[1:]
        if is_multipath and "hpcc-sim" in (self.profile.sizes, self.profile.ecmp):
            cause = "the HPCC authors' simulator has ECMP alone, no `sack`, and one scheme"
            raise WrongAt(("profile",), cause)
        if Signal.PINT in self.signals and not self.balance.in_switches:
            cause = "PINT's code takes the field that a packet's entropy needs; `hpcc` has room"
            raise WrongAt(("balance",), cause)
        if {Signal.INT, Signal.INT_ARRIVALS} <= {*self.signals}:
            cause = "a switch's INT counts the bytes that enter a queue or those that leave it"
            raise WrongAt(("traffic",), f"{cause}, so these schemes cannot share a fabric")
        if sum(scheme.signal is Signal.PINT for scheme in self.schemes) > 1:
            raise WrongAt(("traffic",), "switches keep PINT's estimate for only one scheme")
        return self

    @model_validator(mode="after")
    def _faults_and_meters_fit(self) -> Self:
        for number, fault in enumerate(self.faults):
            with at("faults", number):
                if isinstance(fault, FlippedBit):
                    fault.check_rule(self.acl, self.topology)
                if isinstance(fault, LinkDown) and fault.reroute_ps is not None and self.repairs:
                    raise WrongAt(("reroute",), "`repair` moves the routes too; choose one")
                if isinstance(fault, Flap) and fault.outages_ps(self.deadline_ps)[MAX_OUTAGES:]:
                    cause = f"that is over the limit of {MAX_OUTAGES:,} outages; give it a `stop`"
                    raise WrongAt(("every",), cause)
                if isinstance(fault, BrokenClock) and getattr(self.clocks, "name", "") != "sundial":
                    raise ValueError("only `clocks: sundial` can tell that a clock is broken")
        if self.profile != Profile() and "ipv6" in self.topology.families:
            raise WrongAt(("profile",), "the HPCC authors' simulator has no IPv6")
        if self.repairs and not self.telemetry.has_digests:
            raise WrongAt(("repair",), "it finds faults by the digests, which are off")
        for node in self.topology.blackboxes if self.telemetry.has_digests else ():
            for port in self.topology.ports[node]:
                if self.topology.is_host(port.peer) and not self.topology.hosts[port.peer].meter:
                    host, blackbox = (self.topology.names[n] for n in (port.peer, node))
                    raise WrongAt(
                        ("topology",),
                        f"{host} needs a meter, to take off our tags behind blackbox {blackbox}",
                    )
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, time_ps in (("duration", self.duration_ps), ("grace", self.grace_ps or 0)):
            if time_ps > MAX_DURATION_PS:
                raise WrongAt((key,), "it is over the limit of 24h")
        if self.duration_ps < units.NANOSECOND:
            raise WrongAt(("duration",), "it must be at least 1ns")
        if self.duration_ps // self.telemetry.epoch_ps > MAX_EPOCHS:
            cause = f"it is over the limit of {MAX_EPOCHS:,} epochs; lengthen telemetry.epoch"
            raise WrongAt(("duration",), cause)

        for key in ("traffic", "acl", "faults"):
            for number, item in enumerate(getattr(self, key)):
                with at(key, number):
                    item.check(self.topology)
        for number, ends in enumerate(self.pcap):
            with at("pcap", number):
                link_ports(self.topology, ends)
        for number, item in enumerate(self.traffic):
            if item.start_ps >= self.duration_ps:
                cause = f"it is not within the duration, {units.format_time(self.duration_ps)}"
                raise WrongAt(("traffic", number, "start"), cause)

        if self.repairs and self.planted_faults[len(self.faults) :]:
            raise WrongAt(("repair",), "the routes already avoid the failures of the flow file")
        with at("traffic"):
            jobs = list(filter(None, job_names(self.traffic)))
        if self.drifting_clocks:
            with at("clocks"):
                self.drifting_clocks.check(self.topology, self.duration_ps)
        if self.series:
            with at("series"):
                self.series.check(self.topology, jobs, self.duration_ps)

        counts = [item.expected_flows(self.topology, self.duration_ps) for item in self.traffic]
        listed = (n for n, item in zip(counts, self.traffic, strict=True) if not goes_on(item))
        for flows, limit, what in (
            (sum(listed), MAX_LISTED_FLOWS, "flows without a `load` or `every`"),
            (sum(counts), MAX_FLOWS, "flows"),
        ):
            if flows > limit:
                raise WrongAt(("traffic",), f"{flows:,.0f} {what} are over the limit of {limit:,}")
        return self

    def flows(self) -> FlowStream:
        given = self.traffic, self.topology, self.duration_ps, self.seed, self.profile
        return FlowStream(*given, self.tcp is not None, self.source)

    def taps(self) -> list[tuple[int, int, str]]:
        """The node, port and file name of each capture."""
        taps = []
        for ends in dict.fromkeys(self.pcap):
            for index, (node, port) in enumerate(parallel := link_ports(self.topology, ends)):
                suffix = f"+{index}" if len(parallel) > 1 else ""
                taps.append((node, port, f"{ends[0]}+{ends[1]}{suffix}.pcap"))
        return taps

    def to_data(self) -> dict[str, Any]:
        """With its files read in and its defaults filled in. `parse_scenario` takes it back."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)

    def settled_data(self) -> dict[str, Any]:
        """The same, with the defaults that follow from other keys too."""
        data = self.to_data()
        return data | {"pfc": self.pfc, "recovery": {"name": self.recovers_by} | data["recovery"]}


def _validate(data: Any, folder: Path) -> Scenario:
    return Scenario.model_validate(data, context={"folder": folder})


def parse_scenario(data: Mapping[str, Any], folder: str | PathLike[str] = "") -> Scenario:
    """From what a scenario file holds. Its paths are relative to `folder`. Raises `InputError`."""
    try:
        return _validate(data, Path(folder))
    except ValidationError as error:
        raise InputError(f"scenario: {first_problem(error, data)[1]}") from None


def load_scenario(path: str | PathLike[str], changes: Mapping[str, Any] | None = None) -> Scenario:
    """`changes` replace keys of the file, also dotted ones like `cc.eta`. Raises `InputError`."""
    path = Path(path)
    document = Document(path, read_text(path))
    for key, value in (changes or {}).items() if isinstance(document.data, dict) else ():
        try:
            document.replace(with_value(document.data, key, value), place_of(key))
        except ValueError as error:
            raise InputError(f"in what was set: {key}: {error}") from None
    scenario = document.check(_validate)
    scenario._source = str(path)
    return scenario


def as_scenario(given: Scenario | Mapping[str, Any] | str | PathLike[str]) -> Scenario:
    """From a scenario, its file, or what such a file would hold."""
    if isinstance(given, Mapping):
        return parse_scenario(given)
    return given if isinstance(given, Scenario) else load_scenario(given)
