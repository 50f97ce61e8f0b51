"""Keeps a live fabric's devices connected, and their plans true to what the probes find.

It runs on the event loop, and goes on whatever the epochs do.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self

from hopscope.control.network.attendant import Attendant
from hopscope.control.network.connection import Connection, driver_for, managed_nodes, settings_of
from hopscope.control.network.generation import Generation, plan_devices
from hopscope.control.network.links import ROUND_SECONDS, Kind, Link
from hopscope.control.network.outages import Outages
from hopscope.control.network.overlay import Overlay
from hopscope.control.network.survey import Survey
from hopscope.control.network.wiring import STEADY_SECONDS, Pair
from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.fabric import Fabric
from hopscope.model.wire import TAG, USUAL_MTU
from hopscope.plan.nodes import NodePlan
from hopscope.plan.routing.rebalancing import Rebalancer
from hopscope.system import background
from hopscope.targets.device_session import LEASE_SECONDS, Access, DeviceSession

_MAX_READOUTS_AT_ONCE = 256
_FIRST_LOOK_SECONDS = 0.7
_LONGEST_SETTLING_SECONDS = 2.0
# The last epoch of a generation gets so long to be read out. After a change of wiring, hosts wait.
_LAST_EPOCH_SECONDS = {"wiring": 0.5, "file": 30.0}
_LAB_LEASE_SECONDS = 3600.0
_VLAN_TAG_BYTES = 4  # An interface takes so much more than its MTU.

_log = logging.getLogger(__name__)


def _found(node: NodePlan) -> object:
    """What may change within a generation."""
    return node.routes, node.rebalanced, node.next_hops, node.live


class Keeper:
    """`changed_file` gives the fabric if its file has changed. In a lab, which has made its own
    wires and whose faults are a scenario's, nothing is probed."""

    def __init__(
        self,
        generation: Generation,
        access: Access,
        changed_file: Callable[[], Fabric | None],
        is_lab: bool = False,
    ) -> None:
        self._access = access
        self._changed_file = changed_file
        self.survey = Survey(generation.given, not is_lab, time.monotonic())
        self.outages = Outages(self.survey)
        self.lease_seconds = _LAB_LEASE_SECONDS if is_lab else LEASE_SECONDS
        self.is_informed = is_lab
        self.generation = generation
        self.connections: dict[str, Connection] = {}
        self._running: dict[str, tuple[object, asyncio.Task[None]]] = {}
        self._attendants: dict[str, Attendant] = {}
        self._threads = ThreadPoolExecutor(_MAX_READOUTS_AT_ONCE)
        self._stirred = asyncio.Event()
        self._connected_at = time.monotonic()
        self._warned: set[tuple[Pair, int]] = set()
        self._pairs = self.survey.wiring.pairs  # that were last planned for

    def __enter__(self) -> Self:
        async def start() -> asyncio.Task[None]:
            return asyncio.create_task(self._run())

        self._task = background.run(start())
        return self

    def __exit__(self, *_: object) -> None:
        async def stop() -> None:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

        background.run(stop())
        self._threads.shutdown(wait=False)

    def check(self) -> None:
        """It ends only by a fault of ours, which this raises."""
        if self._task.done():
            self._task.result()

    def problems(self) -> dict[str, str]:
        return {name: c.problem for name, c in [*self.connections.items()] if c.problem}

    def sessions(self, generation: Generation) -> dict[int, DeviceSession]:
        """By node: those that have that generation's meters."""
        found = {}
        for number, planned in enumerate(generation.planned.plan.nodes):
            attendant = self._attendants.get(planned.name)
            if attendant and attendant.adopted is planned and not attendant.session.ended.done():
                found[number] = attendant.session
        return found

    def stir(self) -> None:
        self._stirred.set()

    def rebalancer(self, name: str) -> tuple[Rebalancer, float] | None:
        """For a Dahu switch, with the least seconds between its rounds."""
        fabric = self.generation.fabric
        node, dahu = fabric.topology.node(name), fabric.balance.dahu(fabric.topology)
        if dahu is None or node not in fabric.topology.managed_switches:
            return None
        planned = self.generation.planned.plan.nodes[node]
        return Rebalancer(
            dahu, planned.ports, fabric.topology.ports[node]
        ), dahu.every / units.SECOND

    def plan_of(self, name: str) -> tuple[NodePlan, NodePlan]:
        return self._plans[name]

    async def until_installed(self) -> None:
        """The routes that repair has just chosen, on the devices that answer."""
        await self._update()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_SETTLING_SECONDS):
                while not self._is_installed:
                    await asyncio.sleep(0.005)

    async def _attend(self, name: str, can_probe: bool, session: DeviceSession, how: str) -> None:
        self._attendants[name] = attendant = Attendant(self, self.connections[name], session)
        self._connected_at = time.monotonic()
        try:
            await attendant.run(how, can_probe)
        finally:
            if self._attendants.get(name) is attendant:
                del self._attendants[name]

    def _connect(self, tasks: asyncio.TaskGroup, fabric: Fabric) -> None:
        wanted = {node.name: number for number, node in managed_nodes(fabric).items()}
        for name, (settings, task) in [*self._running.items()]:
            if name not in wanted or settings != settings_of(fabric, wanted[name]):
                task.cancel()
                del self._running[name], self.connections[name]
                self._attendants.pop(name, None)
        for name, number in wanted.items():
            if name not in self._running:
                can_probe = not fabric.topology.is_host(number) and number not in fabric.chips
                driver = driver_for(fabric, number, self._access, self._threads)
                attend = partial(self._attend, name, can_probe)
                self.connections[name] = Connection(fabric.nodes[number], driver, attend)
                task = tasks.create_task(self.connections[name].run())
                self._running[name] = settings_of(fabric, number), task

    async def _begin(self, tasks: asyncio.TaskGroup, generation: Generation) -> None:
        async with self._updating:
            overlay = Overlay(generation, self.survey)
            await overlay.reroute()
            self.generation, self._overlay, self._begun_at = generation, overlay, time.monotonic()
            self._plans: dict[str, tuple[NodePlan, NodePlan]] = {}
            self._lay_over()
            self._connect(tasks, generation.fabric)

    def _lay_over(self) -> None:
        nodes = self.generation.planned.plan.nodes
        self._overlay.listening = {nodes[number].name for number in self.sessions(self.generation)}
        for number in managed_nodes(self.generation.fabric):
            base = nodes[number]
            wanted = self._overlay.of(number)
            _, before = self._plans.get(base.name, (None, None))
            if before is None or _found(before) != _found(wanted):
                self._plans[base.name] = base, wanted
            attendant = self._attendants.get(base.name)
            is_due = self.survey.devices[base.name].deferred
            if attendant and (is_due or attendant.installed is not self._plans[base.name][1]):
                attendant.is_stale.set()

    async def _update(self) -> None:
        async with self._updating:
            for name, connection in self.connections.items():
                self.survey.devices[name].is_excused = connection.is_excused
            self.survey.judge(now := time.monotonic())
            self.outages.update(now)
            await self._overlay.reroute()
            self._lay_over()

    @property
    def _is_installed(self) -> bool:
        return all(a.installed is self._plans[name][1] for name, a in self._attendants.items())

    def _is_decided(self, link: Link) -> bool:
        """Whether more probes would tell nothing new of it soon."""
        if link.kind is Kind.TRUSTED or not self.survey.devices[link.ends[0].node].is_probing:
            return True
        if link.kind is Kind.TRUNK or link.echoes:
            return bool(link.is_proved and link.search.passed_bytes)
        is_given = link.ends[1].node in self.survey.directory.given_macs
        return bool(link.mac) or is_given or not self.survey.is_router

    def _note_progress(self, now: float) -> None:
        wiring, connections = self.survey.wiring, self.connections.values()
        has_waited = now - max(self._connected_at, wiring.changed_at) > _FIRST_LOOK_SECONDS
        is_known = wiring.pairs == self._pairs and not self.generation.ending.is_set()
        is_known &= has_waited or all(map(self._is_decided, wiring.links))
        if is_known and all(c.is_tried or c.node.name in self._attendants for c in connections):
            self.is_informed = True
        if all(c.is_tried for c in connections):
            is_overdue = now - max(self._begun_at, self._connected_at) > _LONGEST_SETTLING_SECONDS
            if (is_known and self._is_installed and self._is_listening) or is_overdue:
                self.generation.is_settled = True

    @property
    def _is_listening(self) -> bool:
        return self._attendants.keys() <= self._overlay.listening

    def _warn_of_small_mtus(self) -> None:
        wanted = self.generation.planned.sizes.mtu_bytes
        hosts = [link for link in self.survey.wiring.links if link.kind is Kind.HOST]
        sent = max((link.search.passed_bytes for link in hosts if not link.echoes), default=0)
        sent = sent if sent > USUAL_MTU + _VLAN_TAG_BYTES else USUAL_MTU
        for link in self.survey.wiring.links if self.generation.planned.plan.links else ():
            found = link.search.passed_bytes
            is_small = link.echoes and link.search.is_settled and found < sent + TAG
            if is_small and (Pair(link.ends), found) not in self._warned:
                self._warned.add((Pair(link.ends), found))
                _log.warning(
                    "the link between %s and %s has an MTU of %d, so packets of over %d bytes "
                    "cross it without a tag, and their losses are not counted. Raise it to %d.",
                    *(*link.ends, found, found - TAG, wanted + sent - USUAL_MTU),
                )

    async def _think(self) -> None:
        while True:
            self._stirred.clear()
            await self._update()
            self._note_progress(time.monotonic())
            self._warn_of_small_mtus()
            if await background.is_set_within(self._stirred, ROUND_SECONDS / 2):
                await asyncio.sleep(0.002)  # for what comes with it

    async def _end_generation(self, cause: str) -> None:
        generation, deadline = self.generation, time.monotonic() + _LAST_EPOCH_SECONDS[cause]
        generation.ending.set()
        while generation.is_recorded and time.monotonic() < deadline:
            await asyncio.sleep(0.01)

    async def _replan(self, tasks: asyncio.TaskGroup, given: Fabric | None) -> None:
        """Raises ValueError or `InputError`, and then the generation goes on."""
        survey = self.survey
        if given is not None:
            await asyncio.to_thread(plan_devices, given)
            await self._end_generation("file")
            survey.follow(given, time.monotonic())
            self._pairs = survey.wiring.pairs
            try:
                fabric = survey.wiring.as_fabric()
                planned = plan_devices(fabric)
            except (ValueError, InputError):
                fabric, planned = given, plan_devices(given)
            _log.info("%s has changed, and is taken up", given.source)
        else:
            pairs = survey.wiring.pairs
            try:
                fabric = survey.wiring.as_fabric()
                planned = await asyncio.to_thread(plan_devices, fabric)
                await self._end_generation("wiring")
            finally:
                self._pairs = pairs
        await self._begin(tasks, Generation(survey.wiring.fabric, fabric, planned))

    async def _follow_changes(self, tasks: asyncio.TaskGroup) -> None:
        wiring = self.survey.wiring
        while True:
            await asyncio.sleep(ROUND_SECONDS / 2)
            is_steady = time.monotonic() - wiring.changed_at > STEADY_SECONDS
            try:
                given = await asyncio.to_thread(self._changed_file)
                if given is not None or (is_steady and wiring.pairs != self._pairs):
                    await self._replan(tasks, given)
            except (ValueError, InputError) as error:
                _log.error("a change is not taken up, and the controller goes on: %s", error)

    async def _run(self) -> None:
        self._updating = asyncio.Lock()
        async with asyncio.TaskGroup() as tasks:
            await self._begin(tasks, self.generation)
            tasks.create_task(self._think())
            tasks.create_task(self._follow_changes(tasks))
