"""Looks after one device for one session: sends its probes, answers for it, and keeps its tables
and its lease up to date."""

import asyncio
import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

from hopscope.control.network import icmp
from hopscope.control.network.connection import Connection
from hopscope.control.network.directory import switch_mac
from hopscope.control.network.links import ROUND_SECONDS
from hopscope.control.network.rounds import Rounds
from hopscope.control.network.survey import Outgoing, Survey
from hopscope.errors import TargetError
from hopscope.model.fabric import End
from hopscope.plan.nodes import NodePlan
from hopscope.plan.routing.rebalancing import Rebalancer
from hopscope.system.background import is_set_within
from hopscope.targets.device_session import DeviceSession
from hopscope.targets.punts import Punt, Reason

_RENEW_SECONDS = 0.2
_LISTENER_SECONDS = 1.5  # for which old listeners outlast a change, and so any neighbour's lease
_LONGEST_LOOK_SECONDS = 3.0
_MOST_WAITING_FRAMES = 256
_LEAST_REBALANCING_SECONDS = 0.1  # A software switch's load is mostly noise over a shorter time.
_OF_LINKS = Reason.LINK, Reason.CARRIER_LOST, Reason.CARRIER_BACK

_log = logging.getLogger(__name__)


class Plans(Protocol):
    survey: Survey
    lease_seconds: float
    is_informed: bool  # The survey has had time to find what the fabric is like.

    def plan_of(self, name: str) -> tuple[NodePlan, NodePlan]:
        """The generation's, and the same with what has been found."""

    def rebalancer(self, name: str) -> tuple[Rebalancer, float] | None: ...

    def stir(self) -> None:
        """Something has happened that the plans may depend on."""


class Attendant:
    def __init__(self, plans: Plans, connection: Connection, session: DeviceSession) -> None:
        self._plans = plans
        self._survey = plans.survey
        self._connection = connection
        self.session = session
        self._name = connection.node.name
        self._outbox: asyncio.Queue[Outgoing] = asyncio.Queue(_MOST_WAITING_FRAMES)
        self.is_stale = asyncio.Event()  # Set it when the device's plan has changed.
        self.adopted: NodePlan | None = None  # the generation's plan whose meters it has
        self.installed: NodePlan | None = None

    def _post(self, outgoing: Iterable[Outgoing]) -> None:
        with suppress(asyncio.QueueFull):
            for item in outgoing:
                self._outbox.put_nowait(item)

    def _icmp(self, punt: Punt) -> Iterable[Outgoing]:
        """It goes back the way that the packet came."""
        hops = self.installed.next_hops if self.installed else {}
        back, onward = hops.get(punt.port), hops.get(punt.egress_port)
        link = self._survey.wiring.at.get(End(self._name, punt.egress_port))
        if punt.reason is Reason.UNRESOLVED and link and link.is_up and not link.is_missed:
            return  # Its answer may be on the way.
        directory, mtu_bytes = self._survey.directory, onward.mtu_bytes if onward else 0
        own = directory.given[self._name], directory.defaults[self._name]
        if (
            back
            and back.dst_mac
            and (rest := icmp.response(punt.frame, punt.reason, mtu_bytes, *own))
        ):
            macs = back.dst_mac, switch_mac(End(self._name, punt.port))
            yield punt.port, b"".join(mac.to_bytes(6) for mac in macs) + rest

    def _take(self, punt: Punt) -> None:
        if self._name not in self._survey.directory.given:  # A host has nothing to say.
            return
        if punt.reason not in _OF_LINKS:
            self._post(self._icmp(punt))
            return
        self._post(self._survey.take(self._name, punt, time.monotonic()))
        if punt.reason is not Reason.LINK or self._survey.devices[self._name].deferred:
            self._plans.stir()

    async def _send(self) -> None:
        while True:
            await self.session.send(*await self._outbox.get())

    async def _probe(self) -> None:
        survey, session, name = self._survey, self.session, self._name
        rounds, has_answered = Rounds(survey, name), True
        while True:
            started = time.monotonic()
            for port, frame in rounds.next(has_answered, started):
                await session.send(port, frame)
            if has_answered := await session.heartbeat():
                survey.answered(name, started)
            totals = await session.received(rounds.doubted_ports())
            survey.note_frames(name, totals, time.monotonic())
            # Echoes need their time, however late this round was.
            await asyncio.sleep(max(started + ROUND_SECONDS - time.monotonic(), ROUND_SECONDS / 2))

    async def _look_around(self) -> None:
        """A device that forwards already must not be given the file's routes for want of better."""
        deadline = time.monotonic() + _LONGEST_LOOK_SECONDS
        while not self._plans.is_informed and time.monotonic() < deadline:
            await asyncio.sleep(ROUND_SECONDS / 4)

    def _announce(self, how: str, changes: int) -> None:
        node, installer = self._connection.node, self.session.installer
        changed = f", with {changes:,} entries changed" * (how != "programmed")
        _log.info("%s (%s) is %s%s", node.name, node.grpc, how, changed)
        if foreign := installer.foreign_entries:
            _log.warning(
                "%s keeps %s entries that hopscope did not write, in %s; --take-over removes them",
                *(node.name, f"{sum(foreign.values()):,}", ", ".join(sorted(foreign))),
            )
        self._connection.note_programmed()
        self._survey.programmed(self._name, time.monotonic())

    async def _keep_up(self, how: str) -> None:
        session, device = self.session, self._survey.devices[self._name]
        if how != "programmed":
            await self._look_around()
        await session.renew_lease(0)  # A program that has never had a lease would tag without one.
        adopted_at, keeps_listeners, renewed_at = 0.0, False, 0.0
        while True:
            self.is_stale.clear()
            (base, wanted), deferred, device.deferred = (
                self._plans.plan_of(self._name),
                device.deferred,
                [],
            )
            if base is not self.adopted:
                self.adopted, adopted_at = None, time.monotonic()
                await session.adopt(base)
            kept_listeners = keeps_listeners
            keeps_listeners = time.monotonic() - adopted_at < _LISTENER_SECONDS
            if wanted is not self.installed or kept_listeners != keeps_listeners:
                changes = await session.installer.install(wanted, keeps_listeners)
                if self.installed is None:
                    self._announce(how, changes)
                self.adopted, self.installed = base, wanted
                self._plans.stir()
            self._post(deferred)
            if time.monotonic() - renewed_at > _RENEW_SECONDS / 2:
                renewed_at = time.monotonic()
                await session.renew_lease(self._plans.lease_seconds)
            await is_set_within(self.is_stale, _RENEW_SECONDS)

    async def _rebalance(self) -> None:
        """Dahu's loop. It leaves the device at least as much time as a round takes."""
        base, found = None, None
        while True:
            started = time.monotonic()
            if base is not self.adopted:
                base, found = self.adopted, self._plans.rebalancer(self._name)
            if base and found and (installed := self.installed):
                counts = await self.session.dahu_loads(installed.routes)
                if counts is not None:
                    given = installed.routes, installed.rebalanced, counts, time.monotonic()
                    base.rebalanced = found[0].next(*given)
                    self._plans.stir()
            wait = max(found[1], _LEAST_REBALANCING_SECONDS) if found else _RENEW_SECONDS
            await asyncio.sleep(max(wait, time.monotonic() - started))

    async def run(self, how: str, can_probe: bool) -> None:
        """Until it is cancelled. Raises `TargetError`."""
        session = self.session
        self._survey.connected(self._name, can_probe, session.neighbours())
        session.on_punt = self._take
        try:
            async with asyncio.TaskGroup() as tasks:
                for work in (self._probe(), self._send(), self._keep_up(how), self._rebalance()):
                    tasks.create_task(work)
        except* TargetError as errors:
            session.end(next(e for e in errors.exceptions if isinstance(e, TargetError)))
        finally:
            session.on_punt = lambda _: None
            self._survey.disconnected(self._name)
