"""A stored run, with the questions that need the simulator as well."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from hopscope.analyse import run
from hopscope.analyse.selection import Moment, Selection
from hopscope.errors import InputError

if TYPE_CHECKING:
    from hopscope.analyse.rerun.queues import Fabric
    from hopscope.model.scenario import Scenario


class Run(run.Run):
    __doc__ = run.Run.__doc__

    def _own_fabric(self) -> Fabric | None:
        from hopscope.api.playback import fabric_of

        return fabric_of(self._reader, None) if self._reader.recording.is_simulated else None

    def queues(
        self,
        *,
        switch: str | None = None,
        since: Moment = None,
        until: Moment = None,
        every: Moment = None,
        packets: bool = False,
        scenario: Scenario | Mapping[str, Any] | str | PathLike[str] | None = None,
        sources: Sequence[str | PathLike[str]] = (),
    ) -> pa.Table:
        """Sends all recorded packets through the simulated fabric. It gives a row for each queue
        that holds or drops anything `every` so long, or else for each of the `packets` at each.

        `scenario` has the fabric of a run that was not simulated. `sources` is as for `rerun`.
        """
        from hopscope.analyse.rerun.connections import require_records
        from hopscope.analyse.rerun.queues import queues
        from hopscope.analyse.rerun.sources import libraries
        from hopscope.api.playback import fabric_of

        if packets and every is not None:
            raise InputError("give `every` or `packets`, not both")
        require_records(self._reader)
        libraries(self._reader, sources)
        fabric = fabric_of(self._reader, scenario, switch)
        chosen = Selection.of(self._reader, since=since, until=until).parameters
        return queues(self._reader, fabric, chosen | {"switch": switch}, every, packets, sources)
