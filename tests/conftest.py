import gc
import itertools
import os
import signal

import pytest

pytest.register_assert_rewrite("support")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does
# A shell's background job ignores SIGINT, and so would each program that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

import hopscope  # noqa: E402
from support.forked_cli import run_command  # noqa: E402
from support.truth import Simulated  # noqa: E402

# Their switches, links or captures keep real time, or they count the machine's namespaces.
ALONE = (
    "tests/lab/",
    "tests/wired/",
    "tests/live/test_agent.py",
    "tests/live/test_controller.py",
    "tests/live/test_metrics.py",
    "tests/live/test_own_fabric.py",
    "tests/live/test_roce_peer.py",
    "tests/p4/test_mirrored_queue.py",
    "tests/replay/test_real_capture.py",
    "tests/test_docs_commands.py::test_the_labs_guide",
    "tests/test_docs_commands.py::test_the_controllers_guide",
    "tests/rerun/linux/",
    "tests/tofino/test_controller.py",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(ALONE) and item.path.name != "test_fitting.py":  # It only plans.
        item.add_marker("alone")
    if item.get_closest_marker("slow"):
        item.add_marker(pytest.mark.timeout(2 * 3600))


def pytest_collection_finish():
    gc.freeze()  # Each search for garbage would walk all tests and modules again.


@pytest.fixture
def simulate(tmp_path):
    """Runs a scenario, given by its keys, and keeps the ground truth beside it."""
    numbers = itertools.count()

    def run(**scenario):
        folder = tmp_path / f"sim{next(numbers)}"
        return Simulated(hopscope.simulate(scenario, folder / "run", ground_truth=folder), folder)

    return run


@pytest.fixture
def cli(tmp_path):
    """Runs the command in a scratch folder."""

    def run(*arguments, status=0):
        result = run_command(arguments, tmp_path)
        assert result.returncode == status, result.stderr
        return result

    return run
