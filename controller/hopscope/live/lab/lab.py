"""A lab's life: from its namespaces to its last readout."""

import contextlib
import logging
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import yaml

from hopscope.agent import GIVE_UP_PS, Agent
from hopscope.control.agent_runs import COLLECT_SECONDS
from hopscope.errors import InputError, TargetError
from hopscope.live.embedded.device import Device
from hopscope.live.embedded.server import Server
from hopscope.live.lab import audit, switches
from hopscope.live.lab.captures import tap_links
from hopscope.live.lab.faults import FaultPlanter
from hopscope.live.lab.fitting import fit
from hopscope.live.lab.network import Network
from hopscope.live.lab.privileges import enter_as_dataplane, require_privileges
from hopscope.live.lab.recording import LabController
from hopscope.live.lab.traffic import Traffic
from hopscope.model import units
from hopscope.model.references import link_ports
from hopscope.model.scenario import Scenario, as_scenario
from hopscope.model.topology import Topology
from hopscope.store.writer import CAPTURES, check_free, write_file
from hopscope.system import background
from hopscope.system.interruption import deferred_interrupt, terminable
from hopscope.system.progress import Progress
from hopscope.targets.faults import change_times_ps

_log = logging.getLogger(__name__)


class Lab:
    """A scenario's fabric in Mininet, from entering until leaving. It needs root.

    Entering starts the run `out`, and the scenario's traffic and faults. Leaving stops them, lets
    the fabric drain, completes the run, and ends every process that was started in the lab. With
    `out=None` there is no controller and nothing is played: give `fabric_file` to one of your own.

    `switch` is auto, bmv2 or embedded. `slow` divides the rates and multiplies the times; "auto"
    takes the least factor that the machine can sustain. `metrics` is as for `Controller`.
    """

    def __init__(
        self,
        scenario: Scenario | Mapping[str, Any] | str | PathLike[str],
        out: str | PathLike[str] | None,
        *,
        switch: str = "auto",
        slow: int | str = 1,
        metrics: int | str | None = None,
    ) -> None:
        self._metrics = metrics
        self._scenario, self._slow = as_scenario(scenario), slow
        self._out = None if out is None else Path(out)
        self.switch = switches.choose(switch)
        self.controller: LabController | None = None
        self._stop = threading.Event()
        self._players: list[Future[None]] = []

    def __enter__(self) -> Self:
        if self._out is not None:
            check_free(self._out)
        with contextlib.ExitStack() as signals, contextlib.ExitStack() as stack:
            signals.enter_context(terminable())
            # A Unix socket's path is short, wherever $TMPDIR is.
            temporary = tempfile.TemporaryDirectory(prefix="hopscope-lab-", dir="/tmp")
            folder = Path(stack.enter_context(temporary))
            self._fitted = fit(self._scenario, self.switch, self._slow, folder)
            require_privileges(bool(self._scenario.pcap))
            self.notes = self._fitted.notes  # what it ignores or has changed
            for note in self.notes:
                _log.warning(note)
            with deferred_interrupt():
                self._build(stack, folder)
                if self._out is not None:
                    self._record(stack, self._out)
            self._signals, self._stack = signals.pop_all(), stack.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        with self._signals, deferred_interrupt():
            self._stack.__exit__(kind, error, trace)

    def _start_agents(self, stack: contextlib.ExitStack) -> None:
        fabric, network = self._fitted.fabric, self.network
        give_up = units.format_time(GIVE_UP_PS * self._fitted.factor)
        self._agents: list[Agent] = []
        for node, host in enumerate(fabric.hosts):
            wires = [network.wire(node, port)[1] for port in fabric.wiring[node]]
            stacks = [network.stack(node, port) for port in fabric.wiring[node]]
            agent = Agent.in_fabric(
                fabric,
                host.name,
                wires,
                stacks,
                give_up=give_up,
                planned=self._fitted.planned,
                record=self._out is not None and self._scenario.record_within_ns > 0,
            )
            self._agents.append(stack.enter_context(agent))

    def _build(self, stack: contextlib.ExitStack, folder: Path) -> None:
        fabric = self._fitted.fabric
        self.fabric_file = folder / "fabric.yaml"
        text = yaml.safe_dump(self._fitted.fabric_data, sort_keys=False)
        write_file(self.fabric_file, text.encode())
        self.network = Network(self._fitted, folder)
        stack.callback(self.network.remove)
        self.network.build()

        # The agents' threads and the switches inherit this thread's namespace and priority.
        self._dataplane = stack.enter_context(ThreadPoolExecutor(1))
        self._dataplane.submit(enter_as_dataplane, self.network.nics_namespace).result()
        self._switches = switches.Switches(self.switch, fabric, self.network, folder)
        stack.callback(self._switches.stop)
        self._dataplane.submit(self._switches.start, list(fabric.topology.switch_nodes)).result()
        for node in fabric.topology.blackboxes:
            background.run(
                switches.program(fabric.nodes[node], self._fitted.planned.plan.nodes[node])
            )
        self._dataplane.submit(self._start_agents, stack).result()

        meters = {
            host.device_id: Device(False, agent.native.meters(), agent.native.meters().packet_out)
            for host, agent in zip(fabric.hosts, self._agents, strict=True)
            if host.grpc is not None
        }
        server = Server(meters)
        background.run(server.start(f"unix:{folder}/hosts"))
        stack.callback(lambda: background.run(server.stop()))

    def _record(self, stack: contextlib.ExitStack, out: Path) -> None:
        faults = FaultPlanter(self._fitted, self.network)

        def prepare() -> None:
            tap = tap_links(self._scenario, self.network, out / CAPTURES)
            self._dataplane.submit(stack.enter_context, tap).result()
            faults.set_time(0)

        self.controller = controller = LabController(
            self._fitted, self.switch, out, prepare, self._metrics
        )
        self._traffic = Traffic(self._fitted, self._agents, controller.add)
        stack.enter_context(controller)
        stack.callback(self._drain, controller)
        players = stack.enter_context(ThreadPoolExecutor(3))
        stack.callback(self._stop.set)
        self._players = [
            players.submit(self._traffic.play, controller.origin_ns, self._stop),
            players.submit(self._play_faults, faults, controller.origin_ns),
            players.submit(self._collect_records, controller),
        ]

    def _collect_records(self, controller: LabController) -> None:
        while self._scenario.record_within_ns and not self._stop.wait(COLLECT_SECONDS):
            controller.add_records(self._agents)

    def _play_faults(self, faults: FaultPlanter, origin_ns: int) -> None:
        for time_ps in change_times_ps(self._fitted.scenario)[1:]:
            if self._stop.wait(
                (origin_ns + time_ps // units.NANOSECOND - time.monotonic_ns()) / 1e9
            ):
                return
            faults.set_time(time_ps)

    def _drain(self, controller: LabController) -> None:
        fabric = self._fitted.fabric
        self.network.cut_off_hosts()
        census = audit.drain(fabric, self.network, self._fitted.planned.sizes.longest_frame_bytes)
        controller.note_drain(census is not None)
        if self._scenario.record_within_ns:
            controller.add_records(self._agents, are_last=True)
        counted = audit.counted_ports(census or {}, self._switches.restarted)
        uncounted = sorted(set(fabric.topology.switch_nodes) - {node for node, _ in counted})
        controller.note_drops(
            audit.emulator_drops(self.network, counted, self._agents),
            [fabric.nodes[node].name for node in uncounted],
        )
        self._check_players()

    def _check_players(self) -> None:
        for player in self._players:
            if player.done():
                player.result()

    def wait(self, progress: Progress | None = None) -> None:
        """Until the scenario's flows have ended. Raises `TargetError` if a switch dies."""
        assert self.controller is not None, "a lab without a run plays no traffic"
        total = len(self._fitted.flows)
        while not wait(self._players[:1], 0.1).done:
            self._check_players()
            self.controller.wait(0)
            for node in self._fitted.fabric.topology.switch_nodes:
                if failure := self._switches.failure(node):
                    raise TargetError(failure)
            seconds = (time.monotonic_ns() - self.controller.origin_ns) / 1e9
            share = min(seconds * units.SECOND / self._fitted.scenario.duration_ps, 1)
            if progress:
                done = f"{self._traffic.ended:,} of {total:,} flows done"
                progress(
                    (share + self._traffic.ended / max(total, 1)) / 2, f"{seconds:,.1f} s, {done}"
                )
        self._check_players()

    @contextlib.contextmanager
    def _naming(self) -> Iterator[Topology]:
        """For looking up the caller's names."""
        try:
            yield self._fitted.fabric.topology
        except ValueError as error:
            raise InputError(str(error)) from None

    def popen(self, node: str, command: Sequence[str], **options: Any) -> subprocess.Popen[Any]:
        """Starts a program on a host or a switch. The options are those of `subprocess.Popen`."""
        with self._naming() as topology:
            namespace = self.network.nodes[topology.node(node)]
        env = namespace.params["env"] | options.pop("env", {})
        return subprocess.Popen([*self.network.inside(namespace), *command], env=env, **options)

    def run(self, node: str, command: Sequence[str], timeout: float | None = None) -> str:
        """Gives its output. Raises `TargetError` if it fails."""
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        with self.popen(node, command, text=True, stdin=subprocess.DEVNULL, **pipes) as process:
            try:
                output, errors = process.communicate(timeout=timeout)
            finally:
                process.kill()
        if process.returncode:
            raise TargetError(f"{node}: `{' '.join(command)}` failed: {(errors or output).strip()}")
        return str(output)

    def agent(self, host: str) -> Agent:
        """The host's own, which runs the scenario's congestion control."""
        with self._naming() as topology:
            return self._agents[topology.host(host)]

    def set_link(self, a: str, b: str, up: bool) -> None:
        with self._naming() as topology:
            ends = link_ports(topology, (a, b))
        for node, port in ends:
            for end in ((node, port), topology.ports[node][port][1:]):
                self.network.set_wire(*end, up)

    def _switch(self, name: str) -> int:
        with self._naming() as topology:
            return topology.switch(name)

    def switch_pid(self, name: str) -> int:
        return self._switches.processes[self._switch(name)].pid

    def restart_switch(self, name: str) -> None:
        """Kills it, and starts it again with no program."""
        self._dataplane.submit(self._switches.restart, self._switch(name)).result()
