"""Where the epoch loop stores repair's log."""

from types import SimpleNamespace
from unittest.mock import Mock

from hopscope.control.epoch_loop import EpochLoop
from hopscope.model.records import Rows


def test_it_goes_with_an_epoch_as_in_runs_of_earlier_formats():
    """A table that is in a live run's segments cannot also have rows outside them."""
    decoder = SimpleNamespace(decode=lambda epoch, _: [epoch], finish=list)
    repairer = SimpleNamespace(consider=lambda *_: ((), [Rows("repairs", {"repair": [1]})]))
    clock, writer = Mock(**{"wait_for_end.side_effect": [(0, 5), None]}), Mock()
    clock.now_ns.return_value = 7
    EpochLoop(None, decoder, writer, repairer).run(clock, Mock())
    assert Rows("repairs", {"repair": [1], "time_ns": 7}) in list(writer.add_epoch.call_args[0][3])
    writer.describe.assert_not_called()
