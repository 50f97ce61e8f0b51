"""What the sketches must hold, judged from a scenario's traffic. Faults play no part in it."""

import math

import numpy as np

from hopscope.model import units
from hopscope.model.flows import NONE, Flows
from hopscope.model.scenario import Scenario
from hopscope.model.wire import WireSizes
from hopscope.plan.paths import Paths

_FEWEST_FLOWS = 256
_FLOW_MARGIN = 1.5  # for uneven hashing, and for flows that linger
_LINGER_FACTOR = 8  # how much longer than alone a flow is taken to last
_FEWEST_LOSSES = 512
_FEWEST_LOSSES_ANYWHERE = 128
# A dead link loses the first window of every new flow. Where it is cheap, there is room for that.
_USUAL_LOSSES = 4096
_CHEAP_DIGEST_BYTES = 10**8
_LOSS_SHARE = 0.02  # of the packets on the busiest host's link
_LOSSY_FABRIC_LOSSES = 32_768  # go-back-N can lose a packet several times in one incast
_DIGEST_BUDGET_BYTES = 10**9
_DIGEST_BYTES_PER_LOSS = 2 * 48  # in both banks


def flows_per_epoch(scenario: Scenario, flows: Flows, paths: Paths) -> int:
    """At the busiest switch in the busiest epoch. A flow's ACKs are a flow too."""
    if not len(flows):
        return _FEWEST_FLOWS
    epoch_ps = scenario.telemetry.epoch_ps
    ideal_ps = paths.of_flows(flows.src, flows.dst, flows.size_bytes, flows.sport).ideal_fct_ps
    first = flows.start_ps // epoch_ps
    last = np.maximum(first, (flows.start_ps + _LINGER_FACTOR * ideal_ps) // epoch_ps)
    last[flows.gate != NONE] = last.max()  # when those start is not known
    epochs = np.unique(first)
    running = np.searchsorted(first, epochs, "right") - np.searchsorted(np.sort(last), epochs)
    busiest = epochs[np.argmax(running)]
    chosen = (first <= busiest) & (last >= busiest)
    src, dst = flows.src[chosen], flows.dst[chosen]
    peak = paths.crossings(np.concatenate([src, dst]), np.concatenate([dst, src])).max()

    # A smaller burst in another epoch may all cross one switch, as an incast does.
    def at_one_host(hosts: np.ndarray) -> int:
        return int(np.unique(first << 20 | hosts, return_counts=True)[1].max())

    peak = max(peak, 2 * at_one_host(flows.src), 2 * at_one_host(flows.dst))
    return max(_FEWEST_FLOWS, min(2 * len(flows), math.ceil(_FLOW_MARGIN * peak) + _FEWEST_FLOWS))


def losses_per_epoch(scenario: Scenario, flows: Flows, sizes: WireSizes, meters: int) -> int:
    """On one link: a share of its packets, and without PFC what an incast may lose."""
    if not len(flows):
        return _FEWEST_LOSSES
    topology = scenario.topology
    host_ports = topology.ports[: len(topology.hosts)]
    rate_bps = max(port.link.rate_bps for ports in host_ports for port in ports)
    packet_ps = sizes.data_bytes * 8 * units.SECOND / rate_bps
    packets = np.ceil(flows.size_bytes / sizes.payload_bytes)
    busiest = np.bincount(np.concatenate([flows.src, flows.dst]), np.tile(packets, 2)).max()
    wanted = _LOSS_SHARE * min(busiest, scenario.telemetry.epoch_ps / packet_ps)
    if not scenario.pfc:
        wanted = max(wanted, min(2 * busiest, _LOSSY_FABRIC_LOSSES))
    bytes_per_loss = max(4 * len(topology.links), meters) * _DIGEST_BYTES_PER_LOSS
    cheap = min(_USUAL_LOSSES, _CHEAP_DIGEST_BYTES // bytes_per_loss)
    affordable = _DIGEST_BUDGET_BYTES // bytes_per_loss
    afforded = min(max(math.ceil(wanted), _FEWEST_LOSSES), affordable)
    return max(_FEWEST_LOSSES_ANYWHERE, cheap, afforded)
