import itertools

import pytest

import hopscope
from support.captures import pcap
from support.two_captures import Packet


@pytest.fixture
def compare(tmp_path):
    numbers = itertools.count()

    def run(sent, came, **options):
        folder = tmp_path / f"pair {next(numbers)}"
        folder.mkdir()
        for name, held in (("a", sent), ("b", came)):
            content = held if isinstance(held, bytes) else pcap(map(Packet.saved, held))
            (folder / name).write_bytes(content)
        return hopscope.replay(
            folder / "a", folder / "run", downstream=folder / "b", **{"epoch": "1s"} | options
        )

    return run
