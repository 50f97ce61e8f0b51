"""What the sketches must hold, judged from a scenario's traffic. Faults play no part in it."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from hopscope.model import units
from hopscope.model.flows import NONE, Flows
from hopscope.model.scenario import Scenario
from hopscope.model.wire import WireSizes
from hopscope.plan.paths import Paths

_FEWEST_FLOWS = 256
_FLOW_MARGIN = 1.5  # for uneven hashing, and for flows that linger
_LINGER_FACTOR = 8  # how much longer than alone a flow is taken to last
_FOR_EVER = 2**53
PROGRAM_FLOWS = 8192  # beside the scenario's, for a user's ns-3 program
_FEWEST_LOSSES = 512
_FEWEST_LOSSES_ANYWHERE = 128
# A dead link loses the first window of every new flow. Where it is cheap, there is room for that.
_USUAL_LOSSES = 4096
_CHEAP_DIGEST_BYTES = 10**8
_LOSS_SHARE = 0.02  # of the packets on the busiest host's link
_LOSSY_FABRIC_LOSSES = 32_768  # go-back-N can lose a packet several times in one incast
_DIGEST_BUDGET_BYTES = 10**9
_DIGEST_BYTES_PER_LOSS = 2 * 48  # in both banks


def _whole_epochs(stream: Iterable[Flows], epoch_ps: int) -> Iterator[Flows]:
    """The same flows, in batches that split no epoch's starts."""
    held: list[Flows] = []
    for flows in filter(len, stream):
        last_ps = int(flows.start_ps[-1]) // epoch_ps * epoch_ps
        if held and held[-1].start_ps[-1] < last_ps:
            cut = np.searchsorted(flows.start_ps, last_ps)
            yield Flows.joined([*held, flows[:cut]])
            held, flows = [], flows[cut:]
        held.append(flows)
    if held:
        yield Flows.joined(held)


def flows_per_epoch(scenario: Scenario, stream: Iterable[Flows], paths: Paths) -> int:
    """At the busiest switch in the busiest epoch. A flow's ACKs are a flow too."""
    epoch_ps = scenario.telemetry.epoch_ps
    # A row each for the flows' first and last epochs, and for their senders and receivers.
    lingering = busiest = np.zeros((4, 0), np.int64)
    count = at_one_host = 0
    firsts = (flows[flows.connection == flows.id] for flows in stream)  # of each connection
    for flows in _whole_epochs(firsts, epoch_ps):
        ideal_ps = paths.of_flows(flows.src, flows.dst, flows.size_bytes, flows.sport).ideal_fct_ps
        first = flows.start_ps // epoch_ps
        last = np.maximum(first, (flows.start_ps + _LINGER_FACTOR * ideal_ps) // epoch_ps)
        last[(flows.gate != NONE) | (flows.channel != NONE)] = _FOR_EVER  # Their times are unknown.
        known = np.hstack([lingering, np.array([first, last, flows.src, flows.dst], np.int64)])
        epochs = np.unique(first)
        running = np.searchsorted(known[0], epochs, "right")
        running -= np.searchsorted(np.sort(known[1]), epochs)
        if running.max() > busiest.shape[1]:
            epoch = epochs[np.argmax(running)]
            busiest = known[:, (known[0] <= epoch) & (known[1] >= epoch)]
        lingering = known[:, known[1] > epochs[-1]]
        count += len(flows)
        # A smaller burst in another epoch may all cross one switch, as an incast does.
        for hosts in (flows.src, flows.dst):
            most = np.unique(first << 20 | hosts, return_counts=True)[1].max()
            at_one_host = max(at_one_host, int(most))
    if not count:
        return _FEWEST_FLOWS
    crossing = paths.crossings(busiest[2:].ravel(), busiest[:1:-1].ravel()).max()
    peak = max(crossing, 2 * at_one_host)
    return max(_FEWEST_FLOWS, min(2 * count, math.ceil(_FLOW_MARGIN * peak) + _FEWEST_FLOWS))


def _packets_of_busiest_host(stream: Iterable[Flows], hosts: int, payload_bytes: int) -> float:
    packets = np.zeros(hosts)
    for flows in stream:
        for ends in (flows.src, flows.dst):
            packets += np.bincount(ends, np.ceil(flows.size_bytes / payload_bytes), hosts)
    return float(packets.max())


def losses_per_epoch(
    scenario: Scenario, stream: Iterable[Flows], sizes: WireSizes, meters: int, has_program: bool
) -> int:
    """On one link: a share of its packets, and without PFC what an incast may lose."""
    busiest = _packets_of_busiest_host(stream, len(scenario.topology.hosts), sizes.payload_bytes)
    if has_program:
        busiest = math.inf
    if not busiest:
        return _FEWEST_LOSSES
    topology = scenario.topology
    host_ports = topology.ports[: len(topology.hosts)]
    rate_bps = max(port.link.rate_bps for ports in host_ports for port in ports)
    packet_ps = sizes.data_bytes * 8 * units.SECOND / rate_bps
    wanted = _LOSS_SHARE * min(busiest, scenario.telemetry.epoch_ps / packet_ps)
    if not scenario.pfc:
        wanted = max(wanted, min(2 * busiest, _LOSSY_FABRIC_LOSSES))
    bytes_per_loss = max(4 * len(topology.links), meters) * _DIGEST_BYTES_PER_LOSS
    cheap = min(_USUAL_LOSSES, _CHEAP_DIGEST_BYTES // bytes_per_loss)
    affordable = _DIGEST_BUDGET_BYTES // bytes_per_loss
    afforded = min(max(math.ceil(wanted), _FEWEST_LOSSES), affordable)
    return max(_FEWEST_LOSSES_ANYWHERE, cheap, afforded)
