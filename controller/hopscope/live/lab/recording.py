"""The lab's controller: the ordinary one, with the scenario and the lab's findings in its run."""

from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hopscope.agent import Agent
from hopscope.errors import TargetError
from hopscope.live.daemon import Controller
from hopscope.live.lab.audit import Drops
from hopscope.live.lab.fitting import Fitted
from hopscope.model.gaps import Gap, gap_rows
from hopscope.model.record_parts import record_rows, whole_spans
from hopscope.model.records import Rows
from hopscope.store.manifest import status_after
from hopscope.store.rolling import RollingWriter


class LabController(Controller):
    _is_lab = True

    def __init__(
        self,
        fitted: Fitted,
        switch: str,
        out: Path,
        prepare: Callable[[], None],
        metrics: int | str | None,
    ) -> None:
        super().__init__(fitted.fabric, out, metrics=metrics)
        self._planned = fitted.planned  # one plan, so that the lab knows what repair has changed
        self._prepare_lab = prepare
        manifest = self.manifest
        manifest.target, manifest.scenario = "lab", fitted.original.to_data()
        manifest.switch = switch
        manifest.versions["mininet"] = version("mininet")
        manifest.notes += fitted.notes
        manifest.statistics |= {
            "slowed_by": fitted.factor,
            "epoch_ns": fitted.fabric.telemetry.epoch_ns,
        }

    def _open_run(self) -> RollingWriter:
        return RollingWriter(self.folder, self.manifest, keep=None)

    def _prepare(self) -> None:
        for name, problem in self.problems().items():
            raise TargetError(f"{name} could not be programmed: {problem}")
        self._prepare_lab()

    def __exit__(self, *ending: Any) -> None:
        if (kind := ending[0]) is not None:
            self._recording.ending = status_after(kind)
        super().__exit__(*ending)

    @property
    def origin_ns(self) -> int:
        """The run's time 0, on `time.monotonic_ns`."""
        assert self._recording.origin_ns is not None
        return self._recording.origin_ns

    def add(self, rows: Rows) -> None:
        self._recording.more_rows.put(rows)

    def add_records(self, agents: Sequence[Agent], are_last: bool = False) -> None:
        for host, agent in enumerate(agents):
            self.add(record_rows(bytearray(agent.native.take_records()), host, self.origin_ns))
        if are_last:
            self.add(whole_spans(len(agents)))

    def note_drain(self, drained: bool) -> None:
        self._recording.drained = drained
        if not drained:
            self.manifest.notes.append("the fabric did not drain.")

    def note_drops(self, drops: Iterable[Drops], uncounted: Sequence[str]) -> None:
        found, notes = [drop for drop in drops if drop.packets > 0], self.manifest.notes
        self.manifest.statistics |= {
            "emulator_drops": sum(gap.packets for gap in found),
            "unmetered_drops": sum(gap.packets for gap in found if not gap.metered),
            "uncounted_switches": len(uncounted),
        }
        gaps = [
            Gap(f"own-drops{'' if gap.metered else '-unmetered'}", *gap.way, packets=gap.packets)
            for gap in found
        ]
        self.add(gap_rows(gaps + [Gap("own-drops-uncounted", detail=name) for name in uncounted]))
        for metered, cause in (
            (False, "packets were dropped where no meter sees it, so `loss` does not list them"),
            (True, "the emulator itself dropped packets, as it could not keep up"),
        ):
            if places := [
                f"{gap.packets:,} {gap.where}" for gap in found if gap.metered == metered
            ]:
                notes.append(f"{cause}: {'; '.join(places)}.")
        if uncounted:
            notes.append(f"the emulator's drops were not counted at {', '.join(uncounted)}.")
