"""The questions that the page asks of one run. The server and a report's file share them."""

import inspect
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from hopscope.analyse.caveats import capitalised
from hopscope.analyse.diagnosis import Diagnosis
from hopscope.analyse.flow_totals import Totals, flow_totals, warn_of_totals
from hopscope.analyse.flows import warn_of_flows
from hopscope.analyse.looping import looping
from hopscope.analyse.run import Run
from hopscope.analyse.selection import EVERYWHERE, Selection, link_ends
from hopscope.errors import InputError
from hopscope.model.flow_key import KEY_COLUMNS
from hopscope.present import findings, overview, thinning, timekeeping
from hopscope.present.answers import Answer, of_table
from hopscope.present.curves import curves
from hopscope.present.fabric_map import fabric_map
from hopscope.store.key_columns import key_text

_FLOWS_FOR_FINE_GROUPS = 400
_MOST_IDLE = 4
_MOST_LOOPS = 100
_HURT = "min_packets", "complete", "slowdown", "outcome", "jobs"

# By name: an answer that is the table of one of `Run`'s methods, given the question's parameters.
_TABLES: dict[str, Callable[..., pa.Table]] = {
    "paths": lambda run, where: run.paths(where=where),
    "flow_losses": lambda run, where: run.flow_loss(where=where),
    "lost_packets": lambda run, where: run.lost_packets(where=where),
    "why_slow": lambda run, flow: run.why_slow(flow),
    "why_job_is_slow": lambda run, job: run.why_slow(job=job),
    "loops": lambda run: looping(run._reader, _MOST_LOOPS),
    "jobs": lambda run: run.jobs(),
    "delays": lambda run: run.delays(),
    "coverage": lambda run: run.coverage(),
    "records": lambda run: run.records(),
}
_OF_LOSSES = "flow_losses", "lost_packets", "incidents"  # Their silence may prove nothing.
_OTHERS = "contents summary fabric incidents incident_flows incident_packets flows slowdowns "
NAMES = *_TABLES, *(_OTHERS + "flow_incidents curves clocks timeline packets").split()


class _Opened(NamedTuple):
    """A run for one thread at a time, with the warnings of its latest question."""

    run: Run
    said: list[Warning]


class Questions:
    """Any thread may ask. A run that has changed needs new `Questions`."""

    def __init__(self, folder: Path, kind: type[Run] = Run) -> None:
        self._folder, self._kind = folder, kind
        self._idle = [self._open()]
        self.manifest = self._idle[0].run.manifest
        self._kept: dict[object, tuple[Any, list[Warning]]] = {}
        self._locks: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._all_totals: Totals | None = None
        self._stack = ExitStack()

    def _open(self) -> _Opened:
        said: list[Warning] = []
        return _Opened(self._kind(self._folder, on_warning=said.append), said)

    @contextmanager
    def _borrowed(self) -> Iterator[_Opened]:
        try:
            opened = self._idle.pop()
        except IndexError:
            opened = self._open()
        opened.said.clear()
        yield opened
        if len(self._idle) < _MOST_IDLE:
            self._idle.append(opened)

    def _once(self, opened: _Opened, key: object, work: Callable[[Run], Any]) -> Any:
        """Several questions need it, so it is kept with its warnings."""
        with self._locks[key]:
            if key not in self._kept:
                before = len(opened.said)
                self._kept[key] = work(opened.run), opened.said[before:]
        found, said = self._kept[key]
        opened.said.extend(said)
        return found

    def ask(self, name: str, limit: int | None = None, given: Mapping[str, str] = {}) -> Answer:
        """`name` is one of `NAMES`. A table has at most `limit` rows. Raises `InputError`."""
        with self._borrowed() as opened:
            answering = (
                partial(_TABLES[name], opened.run)
                if name in _TABLES
                else partial(getattr(self, f"_{name}"), opened, limit)
            )
            try:
                inspect.signature(answering).bind(**given)
            except TypeError as error:
                raise InputError(f"{name}: {error}") from None
            found = answering(**given)
            answer: Answer = of_table(found, limit) if name in _TABLES else found
            if name in _OF_LOSSES:
                answer["sees_all"] = opened.run.loss_scope(where=given.get("where")).complete
            said = (str(warning).removeprefix(f"{self._folder}: ") for warning in opened.said)
            return answer | {"warnings": list(dict.fromkeys(map(capitalised, said)))}

    def _contents(self, opened: _Opened, _: int | None) -> Answer:
        return overview.contents(opened.run)

    def _fabric(self, opened: _Opened, _: int | None) -> Answer:
        return dict(self._once(opened, "fabric", lambda run: fabric_map(run._reader)))

    @cached_property
    def _judge(self) -> tuple[_Opened, Diagnosis]:
        """Its findings go on reading the run from which they came, so it has one of its own."""
        return (own := self._open()), Diagnosis(own.run._reader)

    def _diagnosis(self, opened: _Opened, each: str) -> pa.Table:
        def judged(_: Run) -> pa.Table:
            with self._locks["judge"]:
                own, diagnosis = self._judge
                own.said.clear()
                table = diagnosis.table(Selection.of(own.run._reader), each)
                opened.said.extend(own.said)
            return table

        return self._once(opened, each, judged)

    def hurt_flows(self) -> pa.Table:
        """Those of all incidents."""
        with self._borrowed() as opened:
            return self._diagnosis(opened, "flow")

    def _incidents(self, opened: _Opened, limit: int | None) -> Answer:
        return of_table(self._diagnosis(opened, "incident"), limit)

    def _summary(self, opened: _Opened, _: int | None, brief: str = "") -> Answer:
        """A `brief` one does not wait for the causes of the losses."""
        facts = self._once(opened, "overview", overview.overview) | {"incidents": None}
        facts["fabric"] = self._fabric(opened, None)
        if overview.contents(opened.run)["has_incidents"] and not brief:
            facts["incidents"] = self._diagnosis(opened, "incident").to_pylist()
        if self.manifest.flow_capacity is not None:
            warn_of_flows(reader := opened.run._reader, Selection.of(reader))
        opened.said[:0] = map(Warning, self.manifest.notes)
        said = {"findings": findings.findings(facts), "figures": findings.figures(facts)}
        return said | {key: facts[key] for key in ("times", "sizes", "lost")}

    def _of_incident(self, opened: _Opened, each: str, incident: str) -> pa.Table:
        table = self._diagnosis(opened, each)
        return table.filter(table["incident"].to_numpy().astype(str) == incident)

    def _flow_incidents(self, opened: _Opened, _: int | None, where: str) -> Answer:
        keys = set(map(key_text, opened.run.lost_packets(where=where).to_pylist()))
        hurt = self._diagnosis(opened, "flow")
        return of_table(
            hurt.filter(pa.array([key_text(r) in keys for r in hurt.to_pylist()], "bool"))
        )

    def _incident_packets(self, opened: _Opened, limit: int | None, incident: str) -> Answer:
        return of_table(self._of_incident(opened, "packet", incident), limit)

    def _incident_flows(self, opened: _Opened, limit: int | None, incident: str) -> Answer:
        """Each flow also has its totals, and `jobs` has how many of the flows each job has."""

        def totals_by_key(run: Run) -> dict[str, Any]:
            hurt = self._diagnosis(opened, "flow").select(KEY_COLUMNS).to_pylist()
            with flow_totals(run._reader, Selection.of(run._reader).only(hurt)) as totals:
                return {key_text(row): row for row in totals.rows().to_pylist()}

        known, table = (
            self._once(opened, "hurt", totals_by_key),
            self._of_incident(opened, "flow", incident),
        )
        rows = [known.get(key_text(row), {}) for row in table.to_pylist()]
        jobs: dict[str, int] = defaultdict(int)
        for job in (job for row in rows for job in row.get("jobs", ())):
            jobs[job] += 1
        answer = of_table(table, limit) | {"jobs": jobs}
        answer["columns"] |= {name: [row.get(name) for row in rows[:limit]] for name in _HURT}
        return answer

    @contextmanager
    def _totals(self, opened: _Opened, chosen: Selection) -> Iterator[tuple[Totals, Selection]]:
        """The totals of all flows take seconds in a large run. Once a question has needed them,
        they answer each filter that has no switch and no time in it."""
        is_by_key = all(chosen.parameters[key] == value for key, value in EVERYWHERE.items())
        is_all = is_by_key and not chosen.packet_tests
        if is_all or (is_by_key and self._all_totals):
            with self._locks["totals"]:
                if self._all_totals is None:
                    reader = self._open().run._reader
                    self._all_totals = self._stack.enter_context(flow_totals(reader, chosen))
                warn_of_totals(opened.run._reader, chosen)
                yield self._all_totals, chosen
        else:
            with flow_totals(opened.run._reader, chosen) as totals:
                yield totals, Selection({})

    def _flows(self, opened: _Opened, limit: int | None, where: str, sort: str) -> Answer:
        with self._totals(opened, Selection.of(opened.run._reader, where=where)) as (totals, among):
            answer = of_table(totals.rows(among, sort, limit))
            return answer | {"count": totals.count(among), "jobs": totals.jobs(among)}

    def _slowdowns(self, opened: _Opened, _: int | None) -> Answer:
        times = self._once(opened, "overview", overview.overview)["times"]
        step = 5 if times and times["flows"] >= _FLOWS_FOR_FINE_GROUPS else None
        return of_table(opened.run.fct(step=step)) | {"step": step}

    def _curves(self, opened: _Opened, _: int | None, link: str = "") -> Answer:
        return curves(reader := opened.run._reader, *link_ends(reader, link) if link else ())

    def _clocks(self, opened: _Opened, _: int | None) -> Answer:
        return timekeeping.clocks(opened.run) or {}

    def _timeline(self, opened: _Opened, _: int | None, job: str) -> Answer:
        return thinning.timeline(tasks := opened.run.timeline(job)) | {"count": len(tasks)}

    def _packets(self, opened: _Opened, limit: int | None, flow: str) -> Answer:
        return of_table(table := opened.run.rerun(flow), limit) | thinning.packets(table)
