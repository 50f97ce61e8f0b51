"""The controller of switches that already run. See docs/controller.md."""

import hashlib
import logging
import socket
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Self

from hopscope.analyse.run import Run
from hopscope.control.live.recording import LiveRecording
from hopscope.control.network.fabric_file import FabricFile
from hopscope.control.network.generation import Generation, plan_devices
from hopscope.control.network.keeper import Keeper
from hopscope.control.new_runs import new_manifest
from hopscope.decode.pool import Workers
from hopscope.errors import InputError
from hopscope.model.fabric import Fabric
from hopscope.plan.live import tag_warning
from hopscope.service.metrics import Metrics, listen_address, serving
from hopscope.service.server import ApiServer
from hopscope.store.manifest import Manifest
from hopscope.store.rolling import RollingWriter
from hopscope.system import background
from hopscope.system.interruption import deferred_interrupt, terminable
from hopscope.targets.bfrt.stubs import stubs_for
from hopscope.targets.device_session import Access

_log = logging.getLogger(__name__)


def _token(folder: Path) -> int:
    """Only one controller at a time can write a run. So a connection that a device still has from
    the writer of this one is dead."""
    name = f"{socket.gethostname()} {folder.resolve()} {folder.stat().st_ino}"
    return int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:8])


def _tell(server: Metrics | ApiServer, generation: Generation) -> None:
    server.follow(generation.fabric, generation.planned.plan)


class Controller:
    """Programs a fabric and records it into the run `out`, from entering until leaving.

    A run that an earlier controller wrote goes on, after a gap. A fabric that is given as a file is
    read again when the file changes. Leaving stores the live epoch, and the switches keep
    forwarding. With `take_over` it replaces other programs, primaries and entries on the devices.
    For `workers` and `scheduler`, see `simulate`. With `metrics`, a port or HOST:PORT, it serves
    Prometheus there. `allow_users` has the names or ids of other users of this machine who may call
    its API.
    """

    _is_lab = False

    def __init__(
        self,
        fabric: Fabric | str | PathLike[str],
        out: str | PathLike[str],
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        metrics: int | str | None = None,
        allow_users: Sequence[str | int] = (),
        take_over: bool = False,
    ) -> None:
        self._allow_users = [allow_users] if isinstance(allow_users, str) else allow_users
        self._metrics_at = None if metrics is None else listen_address(str(metrics))
        self.metrics_address: str | None = None  # while it runs
        self._workers = Workers(workers, scheduler)
        self._take_over = take_over
        self._file = None
        if not isinstance(fabric, Fabric):
            self._file = FabricFile(Path(fabric))
            fabric = self._file.fabric
        self.fabric = fabric  # as it was given last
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

    def _continues(self, before: Manifest) -> None:
        if before.target != "controller":
            raise InputError(f"{self.folder}: it already holds a run; choose another output folder")
        if before.segments and {*before.nodes}.isdisjoint(self.fabric.topology.switches):
            cause = "it holds a run of a fabric with none of these switches"
            raise InputError(f"{self.folder}: {cause}; choose another output folder")

    def _open_run(self) -> RollingWriter:
        return RollingWriter(self.folder, self.manifest, self.fabric.keep, self._continues)

    def _prepare(self) -> None:
        """It is called just before time 0, from the loop's thread."""

    def _follow(self, generation: Generation) -> None:
        if generation.given.api != self.fabric.api:
            _log.warning("%s: a change of `api` waits for a restart", generation.given.source)
        is_new = generation.given is not self.fabric or not self._recording.started.is_set()
        if is_new and not self._is_lab and (warning := tag_warning(generation.given)):
            _log.warning("%s", warning)
        self.fabric = generation.given

    def _start_recording(self, stack: ExitStack) -> LiveRecording:
        fabric, manifest = self.fabric, self.manifest
        first = Generation(fabric, fabric, self._planned)
        metrics = None
        if self._metrics_at:
            metrics = Metrics(fabric, first.planned.plan)
            self.metrics_address = stack.enter_context(serving(metrics, *self._metrics_at))
        pool = stack.enter_context(self._workers.start())
        api = stack.enter_context(
            ApiServer(fabric, first.planned.plan, self.folder, self.restore, self._allow_users)
        )
        manifest.api = api.address
        # The loop's thread closes the run, so that its status tells of an error there.
        self._writing = stack.enter_context(ExitStack())
        self._writing.callback(api.end_streams)
        writer = self._writing.enter_context(self._open_run())
        self._writing.callback(setattr, manifest, "api", None)
        access = Access(_token(self.folder), self._take_over)
        changed_file = self._file.changed if self._file else lambda: None
        self._keeper = keeper = Keeper(first, access, changed_file, self._is_lab)
        recording = LiveRecording(keeper, writer, pool)
        recording.followers.append(self._follow)
        recording.followers.append(partial(_tell, api))
        if metrics:
            recording.followers.append(partial(_tell, metrics))
            metrics.watch(manifest, keeper.problems)
            recording.listeners.append(metrics.note)
        recording.listeners.append(api.publish)
        return recording

    def _record(self, aborted: threading.Event) -> None:
        with self._writing, self._keeper:
            self._recording.run(self._prepare, aborted)

    def __enter__(self) -> Self:
        """Returns when the first epoch has begun. Devices that do not answer join later."""
        with ExitStack() as stack:
            stack.enter_context(terminable())
            aborted, self._recording = threading.Event(), self._start_recording(stack)
            with deferred_interrupt():
                self._task = background.in_thread(partial(self._record, aborted))
                stack.callback(wait, [self._task])
                stack.callback(self._recording.stop)
                stack.callback(aborted.set)
            while not self._recording.started.is_set():
                self.wait(0.01)
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        with self._stack, deferred_interrupt():
            self._recording.stop()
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
        return self._keeper.problems()

    def restore(self) -> None:
        """Puts back the links that repair has left, when the live epoch ends."""
        if (repairer := self._recording.repairer) is None:
            raise InputError(f"{self.folder}: its controller does not run with `repair`")
        repairer.restore()

    def run(self) -> Run:
        """What is stored so far."""
        return Run(self.folder)
