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
_AS_BUSY = 0.97


@dataclass
class Wait:
    time_ns: float = 0
    # By stretch of time: the share in which it held the critical path up.
    weights: Floats | float = 0
    connections: set[int] = field(default_factory=set)
    causes: Counter[str] = field(default_factory=Counter)  # of lost packets


@dataclass
class _Budget:
    """One connection's time on the critical path, beyond what it would have taken alone."""

    connection: int
    weights: Floats
    left_ns: float

    def spend(self, into: dict[Place, Wait], place: Place, most_ns: float) -> Wait:
        if (spent_ns := min(most_ns, self.left_ns)) <= 0:
            return Wait()
        self.left_ns -= spent_ns
        wait = into[place]
        wait.time_ns += spent_ns
        wait.weights = wait.weights + self.weights
        wait.connections.add(self.connection)
        return wait


class Waits:
    def __init__(
        self, reader: Reader, layout: Layout, name: str, job: JobRecord, path: CriticalPath
    ) -> None:
        self._path = path
        self._m = m = {key: column[path.messages] for key, column in job.messages.items()}
        cuts_ns = np.unique([m["start_ns"], path.stop_ns])
        self.traffic = traffic = LinkTraffic(reader, layout, cuts_ns)
        is_own = traffic.connections["job"] == name
        self.busy_ns = traffic.busy_ns(data=True, acks=True)
        self._own_ns = traffic.busy_ns(data=is_own, acks=False)
        self._own_acks_ns = traffic.busy_ns(data=False, acks=is_own)
        self.paused_ns, self.queue_bytes = traffic.paused_ns(), traffic.queue_bytes()
        self.slow = {
            traffic.link_of[way.source, way.target]: way
            for way in slow_ways(reader, job.start_ns, job.stop_ns)
        }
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
        return np.asarray(np.diff(np.interp(self.traffic.cuts_ns, times, sums)))

    def _losses(
        self, connection: int, time_ns: float
    ) -> Iterator[tuple[int | None, float, Counter[str]]]:
        c = self.traffic.connections
        hosts = frozenset((c["src"][connection], c["dst"][connection]))
        lost = self._lost.get((hosts, c["sport"][connection]), {})
        # A later ACK makes up for a lost one, so those count only if nothing else was lost.
        way = {self.traffic.links[link] for link in self.traffic.way(connection)}
        lost = {ends: causes for ends, causes in lost.items() if ends in way} or lost
        packets = sum(causes.total() for causes in lost.values())
        for ends, causes in lost.items():
            yield self.traffic.link_of[ends], time_ns * causes.total() / packets, causes
        if not lost:
            yield None, time_ns, Counter()

    def _during(self, times_ns: Floats, links: Ints, weights: Floats) -> Floats:
        """By link: its times in the stretches that have these weights."""
        stretches = np.flatnonzero(weights)
        return np.asarray(times_ns[np.ix_(links, stretches)] @ weights[stretches])

    def _at_the_sender(self, budget: _Budget, way: Ints, latency_ns: float) -> float:
        """Gives the time for which the job's own data and ACKs had the sender's link."""
        traffic, connection, weights = self.traffic, budget.connection, budget.weights
        src = traffic.connections["src"][connection]
        first = way[np.array([traffic.links[link][0] == src for link in way], bool)]
        if not len(first):
            return 0
        own_ns = self._during(self._own_ns, first, weights).max()
        acks_ns = self._during(self._own_acks_ns, first, weights).max()
        itself_ns = traffic.taken_ns[first[0], 2 * connection] * (
            traffic.when[connection] @ weights
        )
        budget.spend(self.shared, ("collision", int(first[0])), own_ns - itself_ns - latency_ns)
        budget.spend(self.found, ("acknowledgements", None), acks_ns)
        return float(own_ns + acks_ns)

    def _spend_on_losses(self, budget: _Budget, recovery_ns: float) -> None:
        for link, time_ns, causes in list(self._losses(budget.connection, recovery_ns)):
            budget.spend(self.found, ("loss", link), time_ns).causes.update(causes)

    def _on_slow_links(self, budget: _Budget, way: Ints, recovery_ns: float) -> None:
        if slow := [link for link in way.tolist() if link in self.slow]:
            slowest = min(slow, key=lambda link: self.slow[link].share)
            # What its full queue loses is the slow link's doing too.
            others_ns = sum(
                time_ns
                for link, time_ns, causes in self._losses(budget.connection, recovery_ns)
                if link != slowest and {*causes} - {"congestion"}
            )
            budget.spend(self.found, ("slow-link", slowest), budget.left_ns - others_ns)

    def _in_collisions(self, budget: _Budget, way: Ints, own_ns: float, length_ns: float) -> int:
        """Gives the link for which its scheme would have held back."""
        busy_ns = self._during(self.busy_ns, way, budget.weights)
        queues = np.array([self.queue_bytes.get(link, 0) for link in way.tolist()])
        # Flows that share several links in a row queue at the first of them.
        place = np.argmax(np.where(busy_ns >= _AS_BUSY * busy_ns.max(), queues, -1))
        busiest = int(way[place])
        senders, times_ns = self.traffic.senders_ns(busiest, budget.weights)
        others_ns = float(times_ns[senders != budget.connection].sum())
        budget.spend(self.found, ("collision", busiest), min(busy_ns[place] - own_ns, others_ns))
        is_full = busy_ns[place] >= _FULL * length_ns
        return busiest if is_full or queues[place] == queues.max() else int(way[np.argmax(queues)])

    def _explain(self, connection: int, places: Ints, weights: Floats) -> None:
        """The causes with the surest evidence take their time first."""
        m, way = self._m, self.traffic.way(connection)
        lengths_ns = self._path.stop_ns[places] - m["start_ns"][places]
        on_path = lengths_ns / (m["stop_ns"][places] - m["start_ns"][places])
        length_ns, latency_ns = float(lengths_ns.sum()), float(self._path.latency_ns[places].sum())
        alone_ns = float(m["sending_ns"][places].sum()) + latency_ns
        budget = _Budget(connection, weights, max(length_ns - alone_ns, 0))

        own_ns = self._at_the_sender(budget, way, latency_ns)
        budget.spend(self.found, ("rate-limit", None), float(m["limited_ns"][places] @ on_path))
        recovery_ns = float(m["recovery_ns"][places] @ on_path)
        self._on_slow_links(budget, way, recovery_ns)
        self._spend_on_losses(budget, recovery_ns)
        paused = {
            k: float(self.paused_ns[k] @ weights) for k in way.tolist() if k in self.paused_ns
        }
        if paused:
            longest = max(paused, key=paused.__getitem__)
            budget.spend(self.found, ("pause", longest), paused[longest])
        feared = self._in_collisions(budget, way, own_ns, length_ns) if len(way) else None
        # A NIC times what it sends again, and not how long a message waits for its last packet.
        if m["resent_packets"][places].any():
            held_ns = float(m["held_ns"][places] @ on_path)
            self._spend_on_losses(budget, budget.left_ns - held_ns)
            if feared is None or self.busy_ns[feared] @ weights < _FULL * length_ns:
                lossiest, *_ = max(self._losses(connection, 1), key=lambda lost: lost[1])
                feared = feared if lossiest is None else lossiest
        rest = ("rate-control", feared) if self.traffic.is_seen[connection] else ("unknown", None)
        budget.spend(self.found, rest, budget.left_ns)
