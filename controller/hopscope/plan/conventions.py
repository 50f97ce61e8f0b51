"""The choices in which another simulator may differ from us. A `profile` replaces some of them."""

import math

from hopscope.model import units
from hopscope.model.scenario import DEFAULT_BUFFER_BYTES, Scenario
from hopscope.model.topology import Link
from hopscope.model.wire import FRAMING, TcpSizes, WireSizes
from hopscope.plan.paths import Paths
from hopscope.plan.routing.policies import Policy, policy_named

_REPORTED_QUEUE_RTTS = 64


class Conventions:
    """A `live` fabric's shapers count no framing."""

    switch_program = "switch"  # which the simulator runs
    puts_dport_in_ip_id = False
    reserve_bytes = 0  # of a lossless buffer, for each priority of each port

    def __init__(self, scenario: Scenario, live: bool = False) -> None:
        self.scenario = scenario
        self.live = live

    def policy(self) -> type[Policy]:
        """Raises ValueError."""
        return policy_named(self.scenario.routing or "ecmp")

    def wire_sizes(self) -> WireSizes:
        scenario, hosts = self.scenario, self.scenario.topology.hosts
        tagged = scenario.telemetry.has_digests and all(host.meter for host in hosts)
        ipv6 = "ipv6" in scenario.topology.families
        if scenario.tcp:
            return TcpSizes(scenario.payload_bytes, tagged, False, ipv6=ipv6)
        has_int = any(map(scenario.has_int_header, scenario.schemes))
        framing, has_sack = 0 if self.live else FRAMING, scenario.recovers_by == "sack"
        return WireSizes(scenario.payload_bytes, tagged, has_int, framing, ipv6, has_sack=has_sack)

    def path_values(self, paths: Paths) -> dict[str, float]:
        """The parameters of a scheme that follow from the fabric, if `base-rtt` is not given."""
        # A derouting adds a link, and a window must cover that path too.
        longer = self.scenario.deroutings
        return {"base-rtt": paths.base_rtt_ps * (1 + (longer and longer / (paths.longest + 1)))}

    def reported_queue_bytes(self, rate_bps: int, paths: Paths) -> float:
        """The range of INT's queue field. One that spanned a large buffer would be too coarse for
        the short queues that HPCC steers by."""
        if self.live:
            return self.scenario.buffer_bytes or DEFAULT_BUFFER_BYTES
        seconds = _REPORTED_QUEUE_RTTS * paths.base_rtt_ps / units.SECOND
        return max(DEFAULT_BUFFER_BYTES, rate_bps / 8 * seconds)

    def headroom_bytes(self, link: Link, sizes: WireSizes) -> int:
        """What can still arrive once a port decides to pause its peer.

        That is a round trip of the wire, the frame that crossed the threshold, a frame under way in
        each direction, and the pause frames themselves.
        """
        return math.ceil(2 * wire_bytes(link)) + 4 * sizes.longest_frame_bytes

    def pause_alpha(self, link: Link) -> float:
        return self.scenario.thresholds.pause


def wire_bytes(link: Link) -> float:
    return link.delay_ps * link.rate_bps / 8 / units.SECOND
