"""The controller of switches that already run. See docs/controller.md."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from hopscope.analyse.run import Run
from hopscope.control.live.recording import LiveRecording
from hopscope.control.new_runs import new_manifest
from hopscope.control.repair.repairer import Repairer, forgotten
from hopscope.decode.pool import Workers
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


def plan_devices(fabric: Fabric) -> FabricPlan:
    """Raises `InputError` for a fabric that the compiled programs have no room for."""
    planned = plan_live(fabric)
    try:
        for node in filter(lambda node: not node.is_blackbox, planned.plan.nodes):
            if node.chip:
                tables.check_room(node)
            else:
                built_in(node.is_switch).check_room(node)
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
        self._repairer: Repairer | None = None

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

    def _prepare(self) -> None:
        """It is called just before time 0, from the loop's thread."""

    def _start_recording(self, stack: ExitStack) -> LiveRecording:
        fabric, manifest, plan = self.fabric, self.manifest, self._planned.plan
        metrics = None
        if self._metrics_at:
            metrics = Metrics(fabric, plan)
            self.metrics_address = stack.enter_context(serving(metrics, *self._metrics_at))
        pool = stack.enter_context(self._workers.start())
        if fabric.scenario().repairs:
            self._repairer = Repairer(fabric.scenario(), self._planned, manifest)
        api = stack.enter_context(
            ApiServer(fabric, plan, self.folder, self.restore, self._allow_users)
        )
        manifest.api = api.address
        # The loop's thread closes the run, so that its status tells of an error there.
        self._writing = stack.enter_context(ExitStack())
        writer = self._writing.enter_context(self._open_run())
        self._writing.callback(setattr, manifest, "api", None)
        recording = LiveRecording(fabric, self._planned, writer, pool, self._repairer)
        if manifest.statistics.get("repairs"):
            now_ns = time.time_ns() - manifest.start_unix_ns
            for rows in forgotten(self.run().repairs().to_pylist(), manifest, now_ns):
                recording.loop.more_rows.put(rows)
        if metrics:
            metrics.follow(manifest.start_unix_ns, recording.devices.problems)
            recording.loop.listeners.append(metrics.note)
        recording.loop.listeners.append(api.publish)
        return recording

    def _record(self, aborted: threading.Event) -> None:
        with self._writing:
            self._recording.run(self._prepare, aborted)

    def __enter__(self) -> Self:
        """Returns when the first epoch has begun. Devices that do not answer join later."""
        with ExitStack() as stack:
            stack.enter_context(terminable())
            aborted, self._recording = threading.Event(), self._start_recording(stack)
            with deferred_interrupt():
                self._task = background.in_thread(partial(self._record, aborted))
                stack.callback(wait, [self._task])
                stack.callback(self._recording.clock.stopping.set)
                stack.callback(aborted.set)
            while not self._recording.clock.started.is_set():
                self.wait(0.01)
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        with self._stack, deferred_interrupt():
            self._recording.clock.stopping.set()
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
        return self._recording.devices.problems()

    def restore(self) -> None:
        """Puts back the links that repair has left, when the live epoch ends."""
        if self._repairer is None:
            raise InputError(f"{self.folder}: its controller does not run with `repair`")
        self._repairer.restore()

    def run(self) -> Run:
        """What is stored so far."""
        return Run(self.folder)
