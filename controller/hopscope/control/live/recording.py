"""Records a live fabric into a run."""

import logging
import threading
import time
from collections.abc import Callable

from hopscope.control.epoch_loop import EpochLoop, Repairer
from hopscope.control.fullness import close_to_full
from hopscope.control.live.clock import RealClock
from hopscope.control.live.devices import LiveDevices
from hopscope.control.new_runs import fabric_decoder, fabric_rows
from hopscope.decode.epochs import Epoch
from hopscope.decode.live import LiveDecoder
from hopscope.decode.pool import Pool
from hopscope.model.fabric import Fabric
from hopscope.plan.fabric import FabricPlan
from hopscope.store.manifest import RunStatus
from hopscope.store.rolling import RollingWriter

_FIRST_CONTACT_SECONDS = 30

_log = logging.getLogger(__name__)


class LiveRecording:
    def __init__(
        self,
        fabric: Fabric,
        planned: FabricPlan,
        writer: RollingWriter,
        pool: Pool,
        repairer: Repairer | None,
    ) -> None:
        self._plan = plan = planned.plan
        self._manifest = manifest = writer.manifest
        # A run that goes on gets a new description, dated after every row of the last one.
        elapsed_ns, segments = time.time_ns() - manifest.start_unix_ns, manifest.segments
        now_ns = max(elapsed_ns, segments[-1].stop_ns + 1) if segments else 0
        writer.describe(fabric_rows(manifest, fabric.scenario(), plan, now_ns))

        links = LiveDecoder(plan.links, pool, manifest.time_unit_ns)
        decoder = fabric_decoder(plan, links, fabric.telemetry.decodes_network_wide, pool)
        self.devices = LiveDevices(fabric, plan, links, manifest.time_unit_ns)
        self.clock = RealClock(fabric, planned, self.devices, manifest, self._count_and_warn)
        self.loop = EpochLoop(plan, decoder, writer, repairer)
        self.loop.listeners.append(self._note_fullness)
        self.drained = False  # Set it before the clock stops, if nothing is in flight.
        self.ending: RunStatus = "finished"

    def _count_and_warn(self, statistic: str, message: str) -> None:
        """It warns the first time, the second, the fourth and so on."""
        statistics = self._manifest.statistics
        statistics[statistic] = count = statistics.get(statistic, 0) + 1
        if count.bit_count() == 1:
            _log.warning("%s (%d so far)", message, count)

    def _note_fullness(self, epoch: Epoch) -> None:
        for fullness in close_to_full(self._plan, epoch):
            self._count_and_warn(f"nearly_full_{fullness.key}", str(fullness).rstrip("."))

    def run(self, prepare: Callable[[], None], aborted: threading.Event) -> None:
        """`prepare` is called when the devices are ready. `aborted` ends the wait for them."""
        segments = self._manifest.segments
        first = segments[-1].last_epoch + 1 if segments else -1
        deadline = time.monotonic() + _FIRST_CONTACT_SECONDS
        with self.devices as devices:
            while not devices.are_tried and time.monotonic() < deadline:
                if aborted.wait(0.01):
                    raise KeyboardInterrupt
            devices.read_out(Epoch(first - 1, 0, 0))  # Both banks must start out clear.
            prepare()
            self.clock.set_origin()
            self.loop.run(self.clock, devices, first)
        self._manifest.drained = self.drained
        self._manifest.status = "interrupted" if aborted.is_set() else self.ending
