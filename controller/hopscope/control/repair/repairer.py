"""Decides which links to leave, and when to try them again."""

import logging
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from hopscope.analyse.diagnose import words
from hopscope.analyse.diagnose.links import Cause
from hopscope.control.new_runs import fabric_rows
from hopscope.control.repair.remedies import Proposal, Proposer
from hopscope.control.repair.window import Window
from hopscope.decode.epochs import Epoch
from hopscope.model import units
from hopscope.model.records import Rows
from hopscope.model.repair import Repair
from hopscope.model.scenario import Scenario
from hopscope.plan.fabric import FabricPlan
from hopscope.plan.routing.detours import Avoided
from hopscope.store.manifest import Manifest
from hopscope.targets.bfrt.tables import check_room

_BACKOFF = 4
_MOST_RETRIES = 3

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Remedy:
    number: int
    avoided: Avoided
    cause: Cause
    since_ns: int
    retry_ns: float = math.inf

    def covers(self, link: Avoided) -> bool:
        return link.ports <= self.avoided.ports and self.avoided.host in (None, link.host)


def _in_order(remedies: Sequence[_Remedy]) -> list[Avoided]:
    """Where a packet must take one of them, let it be a link that loses only some."""
    return [
        proposed.avoided
        for proposed in sorted(remedies, key=lambda remedy: remedy.cause is Cause.RANDOM)
    ]


class Repairer:
    def __init__(self, scenario: Scenario, planned: FabricPlan, manifest: Manifest) -> None:
        self._settings = scenario.repair or Repair()
        self._manifest = manifest
        self._topology = scenario.topology
        self._planned = planned
        self._numbers = [list(node.ports) for node in planned.plan.nodes]
        self._window = Window(manifest, fabric_rows(manifest, scenario, planned.plan))
        hosts, loss_rate = self._window.layout.addresses, self._settings.loss_rate
        self._proposer = Proposer(scenario.topology, self._numbers, loss_rate, hosts)
        self._epoch_ns = scenario.telemetry.epoch_ns
        self._restoring = threading.Event()
        self._active: list[_Remedy] = []
        self._kept: set[Avoided] = set()  # for want of another way; each is logged once
        self._restored: list[tuple[_Remedy, int]] = []  # and when
        # Of the call of `consider` that is under way.
        self._now_ns = 0
        self._rerouted: set[int] = set()
        self._rows: list[Rows] = []

    def restore(self) -> None:
        """The next `consider` puts all links back. Any thread may call this."""
        self._restoring.set()

    @property
    def avoided(self) -> list[Avoided]:
        return _in_order(self._active)

    def _note(self, action: str, remedy: _Remedy, reason: str) -> None:
        ports, names = self._topology.ports, self._topology.names
        ends = [(n, self._numbers[n][p], ports[n][p].peer) for n, p in sorted(remedy.avoided.ports)]
        dst = None if remedy.avoided.host is None else names[remedy.avoided.host]
        what: dict[str, Any] = {
            "dst": dst,
            "reason": reason,
            "repair": remedy.number,
            "action": action,
            "cause": remedy.cause.word,
        }
        where = dict(zip(("from", "port", "to"), zip(*ends, strict=True), strict=True))
        self._rows.append(Rows("repairs", {"time_ns": self._now_ns, **what, **where}))
        links = ", ".join(f"{names[a]} -> {names[b]}" for a, _, b in ends) + f" for {dst}" * bool(
            dst
        )
        level = logging.INFO if self._manifest.target == "sim" else logging.WARNING
        _log.log(level, "repair: %s %s (%s): %s", action, links, remedy.cause.word, reason)

    def _steer(self, remedies: list[_Remedy]) -> None:
        """A ValueError has changed nothing."""
        plan, routing = self._planned.plan, self._planned.routing
        wanted = routing.routes(plan.switches, routing.detours(_in_order(remedies)))
        for switch, routes in wanted.items():
            if plan.nodes[switch].chip:
                check_room(replace(plan.nodes[switch], routes=routes))
        self._rerouted.update(plan.set_routes(wanted))
        self._active = remedies

    def _put_back(self, due: Sequence[_Remedy], reason: str) -> None:
        if due:
            self._steer([remedy for remedy in self._active if remedy not in due])
            self._kept.clear()
        for remedy in due:
            self._restored.append((remedy, self._now_ns))
            self._note("restore", remedy, reason)

    def _helps(self, others: Sequence[_Remedy], remedy: _Remedy, proposal: Proposal) -> bool:
        """False if, beside the others, none of the flows that were hit could go around it."""
        routing, victims = self._planned.routing, proposal.victims
        detours = routing.detours(_in_order([*others, remedy]))
        return not victims or any(routing.helps(detours, remedy.avoided, *pair) for pair in victims)

    def _restored_ns(self, link: Avoided) -> list[int]:
        return [time_ns for avoided, time_ns in self._restored if avoided.covers(link)]

    def _in_the_way(self, remedy: _Remedy, proposal: Proposal) -> list[_Remedy]:
        """The earlier remedies whose detour this fault has killed. Their links may be sound again,
        and cannot be worse. While both ways stay dead, each try waits longer than the last."""

        def is_due(remedy: _Remedy) -> bool:
            tries = len(self._restored_ns(remedy.avoided))
            return not tries or bool(
                self._now_ns - remedy.since_ns >= self._epoch_ns * _BACKOFF**tries
            )

        due = [
            active for active in self._active if is_due(active) and remedy.cause is not Cause.RANDOM
        ]
        for blocking in [*([remedy] for remedy in due), due] if due else ():
            if self._helps(
                [remedy for remedy in self._active if remedy not in blocking], remedy, proposal
            ):
                return blocking
        return []

    def _avoid(self, remedy: _Remedy, proposal: Proposal) -> bool:
        if not self._helps(self._active, remedy, proposal):
            if not (blocking := self._in_the_way(remedy, proposal)):
                return False
            self._put_back(blocking, "the way around it has failed too, so it is tried again")
        self._steer([*self._active, remedy])
        return True

    def _take_up(self, proposal: Proposal) -> None:
        link, incident = proposal.link, proposal.incident
        restored_ns = self._restored_ns(link)
        is_stale = proposal.latest_ns < max(restored_ns, default=0)
        is_settled = link in self._kept and not self._active
        if is_stale or is_settled or any(remedy.covers(link) for remedy in self._active):
            return
        statistics = self._manifest.statistics
        number = statistics.get("repairs", 0) + 1
        reason = f"{incident.packets:,} packets were lost: {words.evidence(incident)}"
        if incident.candidates:
            reason += f": {', '.join(cause.word for cause in incident.candidates)}"
        obstacle = "no other way is as short" if proposal.options else "it is a host's own link"
        for avoided in proposal.options:
            remedy = _Remedy(number, avoided, proposal.cause, self._now_ns)
            if (retry_ps := self._settings.retry_ps) and len(restored_ns) < _MOST_RETRIES:
                wait_ns = retry_ps // units.NANOSECOND * _BACKOFF ** len(restored_ns)
                remedy.retry_ns = self._now_ns + wait_ns
            try:
                if self._avoid(remedy, proposal):
                    statistics["repairs"] = number
                    self._note("avoid", remedy, reason)
                    return
            except ValueError as error:
                obstacle = str(error)
        if link not in self._kept:
            statistics["repairs"] = number
            self._kept.add(link)
            kept = _Remedy(number, link, proposal.cause, self._now_ns)
            self._note("keep", kept, f"{obstacle}. {reason}")

    def consider(self, epoch: Epoch, now_ns: int) -> tuple[list[int], list[Rows]]:
        self._now_ns, self._rerouted, self._rows = now_ns, set(), []
        if self._restoring.is_set():
            self._restoring.clear()
            self._put_back(self._active, "the user asked for it")
        self._put_back(
            [remedy for remedy in self._active if remedy.retry_ns <= now_ns], "it is tried again"
        )
        for incident in self._window.add(epoch):
            for proposal in self._proposer.proposals(incident, epoch.number):
                self._take_up(proposal)
        return sorted(self._rerouted), self._rows


def forgotten(log: Sequence[dict[str, Any]], manifest: Manifest, now_ns: int) -> list[Rows]:
    """Rows that close the `log` of an earlier controller: a new one installs the plain routes, and
    so does one whose fabric has changed."""
    restored = {row["repair"] for row in log if row["action"] == "restore"}
    news: dict[str, Any] = {
        "time_ns": now_ns,
        "action": "restore",
        "reason": "the controller was started again, or its fabric has changed",
    }
    return [
        Rows(
            "repairs",
            row | news | {end: manifest.nodes.index(str(row[end])) for end in ("from", "to")},
        )
        for row in log
        if row["action"] == "avoid"
        and row["repair"] not in restored
        and {row["from"], row["to"]} <= {*manifest.nodes}
    ]
