"""Keeps a live fabric's epochs turning on the clock, and stores and announces each."""

import asyncio
import contextlib
import logging
import queue
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from hopscope.control.fullness import close_to_full
from hopscope.control.live.devices import Rounds
from hopscope.control.live.port_readings import overruns, with_real_queues
from hopscope.control.recorder import Repairer, fabric_decoder
from hopscope.decode.epochs import Epoch
from hopscope.decode.live import LiveDecoder
from hopscope.decode.pool import Pool
from hopscope.model import units
from hopscope.model.fabric import Fabric
from hopscope.model.gaps import gap_rows
from hopscope.model.records import Rows
from hopscope.plan.fabric import FabricPlan
from hopscope.store.manifest import RunStatus
from hopscope.store.rolling import RollingWriter

_FIRST_CONTACT_SECONDS = 30
_LONGEST_MARGIN_SECONDS = 0.5
_OVERRUN = 1.5  # an epoch that lasts this many times what was asked is worth a word

_log = logging.getLogger(__name__)


class Collector:
    def __init__(
        self,
        fabric: Fabric,
        planned: FabricPlan,
        writer: RollingWriter,
        pool: Pool,
        repairer: Repairer | None,
    ) -> None:
        self._fabric = fabric
        self._writer = writer
        self._plan = planned.plan
        self._rounds = Rounds(fabric, planned)
        self._tick_ns = writer.manifest.time_unit_ns
        self._links = LiveDecoder(planned.plan.links, pool, self._tick_ns)
        network_wide = fabric.telemetry.decodes_network_wide
        self._decoder = fabric_decoder(planned.plan, self._links, network_wide, pool)
        self.repairer = repairer
        self._has_tags = bool(planned.plan.links)
        self._epoch_ns = fabric.scenario().telemetry.epoch_ns
        # What a packet may take over a link, apart from its queue.
        self._margin_seconds = min(self._epoch_ns / 8e9, _LONGEST_MARGIN_SECONDS) + max(
            link.delay_ps / units.SECOND + 16 * planned.sizes.longest_frame_bytes / link.rate_bps
            for link in fabric.topology.links
        )
        self.listeners: list[Callable[[Epoch], None]] = []
        self.more_rows: queue.SimpleQueue[Rows] = queue.SimpleQueue()  # from any thread
        self.origin_ns = 0  # the run's time 0, on time.monotonic_ns
        self.started = asyncio.Event()
        self.stopping = asyncio.Event()  # set it to end the live epoch now, and return
        self.drained = False  # set it before `stopping`, if nothing is in flight
        self.ending: RunStatus = "finished"

    def problems(self) -> dict[str, str]:
        members = self._rounds.members.values()
        return {member.node.name: member.problem for member in members if member.problem}

    def _now_ns(self) -> int:
        now_ns = time.monotonic_ns() - self.origin_ns
        return now_ns - now_ns % self._tick_ns

    def _store(self, epoch: Epoch) -> None:
        while not self.more_rows.empty():
            epoch.rows.append(self.more_rows.get())
        for rows in epoch.all_rows():
            self._writer.add(rows)
        self._writer.commit_epoch(epoch.number, epoch.start_ns, epoch.stop_ns)

    async def _publish(self, epochs: Sequence[Epoch]) -> None:
        for epoch in epochs:
            for fullness in close_to_full(self._plan, epoch):
                self._count_and_warn(f"nearly_full_{fullness.key}", str(fullness).rstrip("."))
            await asyncio.to_thread(self._store, epoch)
            for listener in self.listeners:
                listener(epoch)

    async def _repair(self, repairer: Repairer, epoch: Epoch) -> None:
        replaced, log = await asyncio.to_thread(repairer.consider, epoch, self._now_ns())
        await self._rounds.install_routes(replaced)
        installed = {"time_ns": self._now_ns()}  # diagnosis takes a while
        for rows in log:
            self.more_rows.put(Rows(rows.table, {**rows.columns, **installed}))

    async def _collect(self, ended: int, span: tuple[int, int] | None) -> None:
        """An epoch without a span is only cleared away."""
        start_ns, stop_ns = span or (0, 0)
        whole, others = await self._rounds.collect(ended, start_ns, stop_ns)
        for node, snapshot in others.items():
            self._links.note_strays(node, snapshot)
        if span is None:
            return
        if self._has_tags and self._now_ns() - start_ns >= self._tick_ns << 32:
            whole = {}  # this process stood still for so long that the tags' times have wrapped
        whole = {
            node: replace(snapshot, clock_offset_ns=snapshot.clock_offset_ns - self.origin_ns)
            for node, snapshot in whole.items()
        }
        gaps = [gap for node, own in whole.items() for gap in overruns(self._fabric, node, own)]
        whole = {node: with_real_queues(self._fabric, node, own) for node, own in whole.items()}
        epoch = Epoch(ended, start_ns, stop_ns, [gap_rows(gaps)], problems=self.problems())
        final = await asyncio.to_thread(self._decoder.decode, epoch, whole)
        if self.repairer:
            await self._repair(self.repairer, epoch)
        await self._publish(final)

    def _count_and_warn(self, statistic: str, message: str) -> None:
        """The first time, the second, the fourth and so on."""
        statistics = self._writer.manifest.statistics
        statistics[statistic] = count = statistics.get(statistic, 0) + 1
        if count.bit_count() == 1:
            _log.warning("%s (%d so far)", message, count)

    def _note_overrun(self, lasted_ns: int) -> None:
        if lasted_ns > _OVERRUN * self._epoch_ns:
            cause = "a deep queue, a slow sweep or a silent device held up its end"
            self._count_and_warn("long_epochs", f"an epoch lasted {lasted_ns / 1e9:.2f} s: {cause}")

    def _set_origin(self, resumed_at_ns: int | None) -> None:
        manifest = self._writer.manifest
        if resumed_at_ns is None:
            manifest.start_unix_ns = time.time_ns()
        elapsed_ns = time.time_ns() - manifest.start_unix_ns
        least_ns = 0 if resumed_at_ns is None else resumed_at_ns + self._tick_ns
        self.origin_ns = time.monotonic_ns() - max(elapsed_ns, least_ns)

    async def _turn_epochs(self, prepare: Callable[["Collector"], None]) -> None:
        # The epoch in which the devices join is dropped from a new run, and is the gap in an old.
        segments = self._writer.manifest.segments
        live = segments[-1].last_epoch + 1 if segments else -1
        start_ns = segments[-1].stop_ns if segments else None
        await self._collect(live - 1, None)
        await asyncio.to_thread(prepare, self)
        self._set_origin(start_ns)
        while True:
            last = self.stopping.is_set() and self.started.is_set()
            await self._rounds.check()
            stop_ns = 0 if start_ns is None else max(self._now_ns(), start_ns + self._tick_ns)
            await self._rounds.turn(live + 1)
            if start_ns is not None and self.started.is_set():
                self._note_overrun(stop_ns - start_ns)
            self.started.set()
            await asyncio.sleep(self._margin_seconds + await self._rounds.queue_seconds(live))
            await self._collect(live, None if start_ns is None else (start_ns, stop_ns))
            if last:
                return await self._publish(self._decoder.finish())
            live, start_ns = live + 1, stop_ns
            with contextlib.suppress(TimeoutError):
                left_ns = start_ns + self._epoch_ns - self._now_ns()
                await asyncio.wait_for(self.stopping.wait(), max(left_ns / 1e9, 0))

    async def run(self, prepare: Callable[["Collector"], None]) -> None:
        """`prepare` is called in another thread, when the devices are ready for the first epoch."""
        members = self._rounds.members.values()
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(member.run()) for member in members]
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_FIRST_CONTACT_SECONDS):
                        for member in members:
                            await member.tried.wait()
                await self._turn_epochs(prepare)
                for task in tasks:
                    task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self._rounds.threads.shutdown(wait=False)
        self._writer.manifest.drained, self._writer.manifest.status = self.drained, self.ending
