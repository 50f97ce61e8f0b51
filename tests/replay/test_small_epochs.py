"""Epochs that are decoded together give the rows that each would give alone."""

import random

import pytest

import hopscope
from hopscope.captures import epochs, recording
from hopscope.store.reader import RunReader
from support.captures import Frame, pcap
from support.two_captures import MS, Packet

TABLES = ("epochs", "flows", "flowsets", "link_epochs", "lost_packets", "ports")


@pytest.mark.parametrize("epoch", ["10ms", "3s"])
def test_the_tables_are_the_same(tmp_path, monkeypatch, epoch):
    dice, frames = random.Random(1), []
    for _ in range(300):
        start_ns = dice.randrange(3000) * 1000 * MS
        burst = dice.choice([0, 1, 1, 1, 2, 5, 5, 60, 400])  # the largest overflow the sketches
        frames += [Packet(start_ns + n, dice.randrange(300), n).saved() for n in range(burst)]
        frames.append((start_ns, Frame.of(0x0806, bytes(28))))
    (tmp_path / "a").write_bytes(pcap(frames, nanoseconds=True))
    options = {"flows": 20, "losses": 10, "drop": range(1, len(frames), 4), "epoch": epoch}

    def tables(name):
        hopscope.replay(tmp_path / "a", tmp_path / name, **options)
        return [RunReader(tmp_path / name).query(f"FROM {table}") for table in TABLES]

    together = tables("together")
    monkeypatch.setattr(recording, "_FRAMES_PER_STEP", 700)
    in_steps = tables("in steps")
    monkeypatch.setattr(epochs, "_MOST_CELLS_OF_A_SMALL_EPOCH", -1)
    assert together == in_steps == tables("alone")
    for table in together[2:4]:
        assert set(table["status"].to_pylist()) == {"complete", "partial"}
