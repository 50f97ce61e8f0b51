"""Why the messages on a job's critical path took longer than their senders' links needed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from hopscope.analyse.connection_losses import lost_by_connection
from hopscope.analyse.diagnose.slow_links import slow_ways
from hopscope.analyse.jobs.critical_path import CriticalPath
from hopscope.analyse.jobs.record import JobRecord
from hopscope.analyse.jobs.traffic import Floats, LinkTraffic
from hopscope.analyse.layout import Layout
from hopscope.model.flows import Ints
from hopscope.store.reader import Reader

Place = tuple[str, int | None]  # a part, and its link

_FULL = 0.85  # of the time: a link that is so busy may be what limits a connection


@dataclass
class Wait:
    time_ns: float = 0
    # By stretch of time: the share in which it held the critical path up.
    weights: Floats | float = 0
    connections: set[int] = field(default_factory=set)
    causes: Counter[str] = field(default_factory=Counter)  # of lost packets


class Waits:
    def __init__(
        self, reader: Reader, layout: Layout, name: str, job: JobRecord, path: CriticalPath
    ) -> None:
        self._path = path
        self._m = m = {key: column[path.messages] for key, column in job.messages.items()}
        self.traffic = traffic = LinkTraffic(
            reader, layout, np.unique([m["start_ns"], path.stop_ns])
        )
        is_own = traffic.connections["job"] == name
        self.busy_ns = traffic.busy_ns(True, True)
        self._own_ns, self._own_acks_ns = (
            traffic.busy_ns(is_own, False),
            traffic.busy_ns(False, is_own),
        )
        self.paused_ns, self.queue_bytes = traffic.paused_ns(), traffic.queue_bytes()
        self.slow = {
            traffic.link_of[way.source, way.target]: way
            for way in slow_ways(reader, job.start_ns, job.stop_ns)
        }
        self._has_timers = reader.recording.transport != "tcp"
        self._lost = {}
        if job.messages["resent_packets"].any():
            self._lost = lost_by_connection(reader, layout, job.start_ns, job.stop_ns)
        self.found: dict[Place, Wait] = defaultdict(Wait)
        # The time that the job's other connections took on those senders' links. Its ideal has as
        # much of that as could not be avoided.
        self.shared: dict[Place, Wait] = defaultdict(Wait)

        on_path: dict[int, list[int]] = defaultdict(list)
        for place, key in enumerate(zip(m["src"], m["dst"], m["sport"].tolist(), strict=True)):
            on_path[traffic.number_of[key]].append(place)
        all_ns = np.maximum(self._on_path_ns(np.arange(len(path.messages))), 1)
        for connection, places in on_path.items():
            self._explain(connection, np.array(places), self._on_path_ns(np.array(places)) / all_ns)

    def _on_path_ns(self, places: Ints) -> Floats:
        """By stretch."""
        starts, stops = self._m["start_ns"][places], self._path.stop_ns[places]
        totals = np.cumsum(stops - starts)
        times = np.maximum.accumulate(np.array([starts, stops]).T.ravel())
        sums = np.array([totals - (stops - starts), totals]).T.ravel()
        return np.diff(np.interp(self.traffic.cuts_ns, times, sums))

    def _losses(
        self, connection: int, time_ns: float
    ) -> Iterator[tuple[int | None, float, Counter[str]]]:
        c = self.traffic.connections
        lost = self._lost.get(
            (frozenset((c["src"][connection], c["dst"][connection])), c["sport"][connection]), {}
        )
        # A later ACK makes up for a lost one, so those count only if nothing else was lost.
        way = {self.traffic.links[link] for link in self.traffic.way(connection)}
        lost = {ends: causes for ends, causes in lost.items() if ends in way} or lost
        packets = sum(causes.total() for causes in lost.values())
        for ends, causes in lost.items():
            yield self.traffic.link_of[ends], time_ns * causes.total() / packets, causes
        if not lost:
            yield None, time_ns, Counter()

    def _explain(self, connection: int, places: Ints, weights: Floats) -> None:
        m, traffic, way = self._m, self.traffic, self.traffic.way(connection)
        stretches = np.flatnonzero(weights)
        lengths_ns = self._path.stop_ns[places] - m["start_ns"][places]

        def during(times_ns: Floats) -> Floats:
            return np.asarray(times_ns[np.ix_(way, stretches)] @ weights[stretches])

        def timer_ns(name: str) -> float:
            return float(m[name][places] @ (lengths_ns / (m["stop_ns"] - m["start_ns"])[places]))

        is_first = np.array(
            [traffic.links[link][0] == traffic.connections["src"][connection] for link in way], bool
        )
        own_ns, acks_ns = (
            during(t)[is_first].max(initial=0) for t in (self._own_ns, self._own_acks_ns)
        )
        alone_ns = float((m["sending_ns"][places] + self._path.latency_ns[places]).sum())
        left_ns = max(float(lengths_ns.sum()) - alone_ns, 0)

        def spend(
            part: str, link: int | None, most_ns: float, into: dict[Place, Wait] = self.found
        ) -> Wait:
            nonlocal left_ns
            if (spent_ns := min(most_ns, left_ns)) <= 0:
                return Wait()
            left_ns -= spent_ns
            wait = into[part, None if link is None else int(link)]
            wait.time_ns += spent_ns
            wait.weights = wait.weights + weights
            wait.connections.add(connection)
            return wait

        for first in way[is_first][:1]:
            itself_ns = traffic.taken_ns[first, 2 * connection] * (
                traffic.when[connection] @ weights
            )
            siblings_ns = own_ns - itself_ns - float(self._path.latency_ns[places].sum())
            spend("collision", first, siblings_ns, self.shared)
        spend("acknowledgements", None, acks_ns)
        spend("rate-limit", None, timer_ns("limited_ns"))
        recovery_ns = timer_ns("recovery_ns")
        if slow := [link for link in way.tolist() if link in self.slow]:
            slowest = min(slow, key=lambda link: self.slow[link].share)
            # What its full queue loses is the slow link's doing too.
            losses = self._losses(connection, recovery_ns)
            others_ns = sum(
                t for link, t, causes in losses if link != slowest and {*causes} - {"congestion"}
            )
            spend("slow-link", slowest, left_ns - others_ns)
        for link, time_ns, causes in self._losses(connection, recovery_ns):
            spend("loss", link, time_ns).causes.update(causes)
        if paused := {
            link: self.paused_ns[link] @ weights for link in way.tolist() if link in self.paused_ns
        }:
            spend("pause", *max(paused.items(), key=lambda pair: pair[1]))
        busiest = None
        if len(way):
            busy_ns = during(self.busy_ns)
            busiest = int(way[place := np.argmax(busy_ns)])
            senders, times_ns = traffic.senders_ns(busiest, weights)
            others_ns = float(times_ns[senders != connection].sum())
            spend("collision", busiest, min(busy_ns[place] - own_ns - acks_ns, others_ns))
            # No link was full, so the scheme held back for the deepest queue, if for anything.
            queues = [self.queue_bytes.get(link, 0) for link in way.tolist()]
            if busy_ns[place] < _FULL * lengths_ns.sum() and max(queues) > queues[place]:
                busiest = int(way[np.argmax(queues)])
        if not self._has_timers and m["resent_packets"][places].any():
            for link, time_ns, causes in list(self._losses(connection, left_ns)):
                spend("loss", link, time_ns).causes.update(causes)
        spend(
            *(("rate-control", busiest) if traffic.is_seen[connection] else ("unknown", None)),
            left_ns,
        )
