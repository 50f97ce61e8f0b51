"""The controller of switches that already run. See docs/controller.md."""

import asyncio
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from hopscope.analyse.run import Run
from hopscope.control.live.collector import Collector
from hopscope.control.recorder import link_rows, new_manifest, topology_rows
from hopscope.control.repair.repairer import Repairer, forgotten
from hopscope.decode.pool import Pool, Workers
from hopscope.errors import InputError
from hopscope.model.fabric import Fabric, load_fabric
from hopscope.plan.fabric import FabricPlan
from hopscope.plan.live import plan_live
from hopscope.service.metrics import Metrics, listen_address, serving
from hopscope.service.server import ApiServer
from hopscope.store.manifest import Manifest
from hopscope.store.rolling import RollingWriter
from hopscope.system import background
from hopscope.system.interruption import deferred_interrupt, terminable
from hopscope.targets.bfrt import tables
from hopscope.targets.bfrt.stubs import stubs_for
from hopscope.targets.p4runtime.program import built_in

_CLOSING_SECONDS = 5


def plan_devices(fabric: Fabric) -> FabricPlan:
    """Raises `InputError` for a fabric that the compiled programs have no room for."""
    planned = plan_live(fabric)
    try:
        for node in filter(lambda own: own.ours, planned.plan.nodes):
            if node.chip:
                tables.check_room(node)
            else:
                built_in(node.registers.is_switch).check_room(node)
    except ValueError as error:
        raise InputError(f"{fabric.scenario().source}: {error}") from None
    return planned


def _wiring(data: dict[str, Any]) -> object:
    """What a run's tables of hosts, ports and links depend on."""
    hosts = [(host["name"], host["address"], "grpc" in host) for host in data["hosts"]]
    switches = [switch["name"] for switch in data["switches"]]
    meters = data["telemetry"]["enabled"], data["telemetry"].get("digests", True)
    ends = [link["ends"] for link in data["links"]]
    return hosts, switches, ends, meters, set(data.get("blackboxes", ()))


class Controller:
    """Programs a fabric and records it into the run `out`, from entering until leaving.

    A run that an earlier controller wrote for the same wiring goes on, after a gap. Leaving stores
    the live epoch, and the switches keep forwarding. For `workers` and `scheduler`, see `simulate`.
    With `metrics`, a port or HOST:PORT, it serves Prometheus there. `allow_users` has the names or
    ids of other users of this machine who may call its API.
    """

    def __init__(
        self,
        fabric: Fabric | str | PathLike[str],
        out: str | PathLike[str],
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        metrics: int | str | None = None,
        allow_users: Sequence[str | int] = (),
    ) -> None:
        self._allow_users = [allow_users] if isinstance(allow_users, str) else allow_users
        self._metrics_at = None if metrics is None else listen_address(str(metrics))
        self._metrics: Metrics | None = None
        self.metrics_address: str | None = None  # while it runs
        self._workers = Workers(workers, scheduler)
        self.fabric = fabric if isinstance(fabric, Fabric) else load_fabric(fabric)
        self.folder = Path(out)
        self._planned = plan_devices(self.fabric)
        if self.fabric.chips:
            stubs_for(self.fabric)
        self.manifest = new_manifest(
            self._planned.plan,
            "controller",
            time.time_ns(),
            self.fabric.seed,
            self.fabric.to_data(),
        )
        self._task: Future[None] | None = None
        self._ready: Future[Collector] = Future()
        self._closed = threading.Event()

    def _continues(self, before: Manifest) -> None:
        cause = None
        if before.target != "controller":
            cause = "it already holds a run"
        elif _wiring(before.scenario) != _wiring(self.manifest.scenario):
            cause = "it holds a run of a fabric with other nodes, links or meters"
        if cause:
            raise InputError(f"{self.folder}: {cause}; choose another output folder")

    def _open_run(self) -> RollingWriter:
        return RollingWriter(self.folder, self.manifest, self.fabric.keep, self._continues)

    def _prepare(self, collector: Collector) -> None:
        """Just before time 0."""

    async def _announce(self, collector: Collector) -> None:
        await collector.started.wait()
        self._ready.set_result(collector)

    async def _run(self, pool: Pool) -> None:
        plan, repairer = self._planned.plan, None
        if (scenario := self.fabric.scenario()).repairs:
            repairer = Repairer(scenario, self._planned, self.manifest, self.fabric.wiring)
        api = ApiServer(self.fabric, plan, self.folder, self.restore, self._allow_users)
        self.manifest.api = api.bind()
        await api.start()
        try:
            with self._open_run() as writer:
                if not self.manifest.parts:
                    for rows in (
                        *topology_rows(self.fabric.topology, self.fabric.wiring),
                        link_rows(plan),
                    ):
                        writer.add(rows)
                    writer.commit()
                collector = Collector(self.fabric, self._planned, writer, pool, repairer)
                if self._metrics:
                    self._metrics.follow(self.manifest.start_unix_ns, collector.problems)
                    collector.listeners.append(self._metrics.note)
                collector.listeners.append(api.publish)
                if self.manifest.statistics.get("repairs"):
                    log, now_ns = (
                        self.run().repairs().to_pylist(),
                        time.time_ns() - self.manifest.start_unix_ns,
                    )
                    for rows in forgotten(log, self.manifest, now_ns):
                        collector.more_rows.put(rows)
                announcer = asyncio.create_task(self._announce(collector))
                try:
                    await collector.run(self._prepare)
                finally:
                    announcer.cancel()
                    self.manifest.api = None
        finally:
            await api.stop()
            self._closed.set()

    def __enter__(self) -> Self:
        """Returns when the first epoch has begun. Devices that do not answer join later."""
        with ExitStack() as stack:
            stack.enter_context(terminable())
            if self._metrics_at:
                self._metrics = Metrics(self.fabric, self._planned.plan)
                self.metrics_address = stack.enter_context(
                    serving(self._metrics, *self._metrics_at)
                )
            self._task = background.start(self._run(stack.enter_context(self._workers.start())))
            try:
                while not self._ready.done():
                    self.wait(0.01)
            except KeyboardInterrupt:
                self._task.cancel()
                self._closed.wait(_CLOSING_SECONDS)
                raise
            self._stack = stack.pop_all()
        self._collector = self._ready.result()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        async def stop() -> None:
            self._collector.stopping.set()

        with self._stack, deferred_interrupt():
            background.run(stop())
            self.wait()

    def wait(self, seconds: float | None = None) -> None:
        """Raises whatever stops the controller meanwhile, such as a full disk."""
        assert self._task is not None
        if wait([self._task], seconds).done:
            self._task.result()

    @property
    def address(self) -> str | None:
        """Of its API, while it runs."""
        return self.manifest.api

    def problems(self) -> dict[str, str]:
        """By device: why it is not being read now."""
        return self._collector.problems()

    def restore(self) -> None:
        """Puts back the links that repair has left, when the live epoch ends."""
        if not self._ready.done() or (repairer := self._ready.result().repairer) is None:
            raise InputError(f"{self.folder}: its controller does not run with `repair`")
        repairer.restore()

    def run(self) -> Run:
        """What is stored so far."""
        return Run(self.folder)
