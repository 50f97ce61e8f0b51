"""The decoders' indexes are those of the hashes that the compiler describes in its own output."""

import json
import re

import numpy as np
import pytest

from hopscope.decode.digests import decode_link
from hopscope.model.records import Status
from hopscope.model.snapshot import Cells, Digest
from hopscope.model.tofino import chip_profile
from hopscope.plan import tofino
from hopscope.system import _native
from support import COMPILED

WITH_FLOWS, WITH_DIGESTS = ("tofino2", "tofino1-flows"), ("tofino2", "tofino1-losses")
METERS = ("ingress.record_upstream", "ingress.downstream", "egress.link_end")
WIDTHS = {"src": 32, "dst": 32, "ports": 32, "id": 16, "ttl": 8, "proto": 8, "time": 32}
WIDTHS |= {"serial": 16, "syn": 1, "entered": 1, "slot": 5, "bank": 1}


def hashes_of(profile):
    return json.loads((COMPILED / "tofino" / profile / "report.json").read_text())["hashes"]


def evaluate(bits, **fields):
    """The compiler puts a control's name before a field's, and a number after it."""
    result = 0
    for place, inputs in enumerate(bits):
        parity = np.uint64(0)
        for name, mask in inputs.items():
            (value,) = (
                [1]
                if name == "1"
                else [v for n, v in fields.items() if re.search(rf"(^|[._]){n}(_\d)?$", name)]
            )
            parity = parity ^ np.bitwise_count(value & np.uint64(mask)) & 1
        result |= parity << place
    return result


def keys(kind, count):
    random = np.random.default_rng(1)
    drawn = {name: random.integers(2**n, size=count, dtype=np.uint64) for name, n in WIDTHS.items()}
    if kind == "random":
        return drawn
    upward = np.arange(count, dtype=np.uint64)
    return {name: (drawn[name][0] + upward) % 2**n for name, n in WIDTHS.items()}


@pytest.mark.parametrize("kind", ["sequential", "random"])
@pytest.mark.parametrize("profile", WITH_FLOWS)
def test_a_flows_cells_and_filter_words(profile, kind):
    hashes, key, seed = hashes_of(profile), keys(kind, 5000), 0x9E3779B9
    layout = tofino.flowset_layout(chip_profile(profile), seed)
    what = key["entered"] << 8 | key["proto"]
    words = [key["src"] << 32 | key["dst"], what << 32 | key["ports"]]
    places = _native.flow_places(layout, np.stack(words * 2, axis=1))

    a, b, c = (
        evaluate(hashes.pop(f"ingress.flowset.mix.hash_{n}"), **key, seed=seed, tally=what << 16)
        for n in "abc"
    )
    lanes = {"cells_a": a + b, "cells_b": a + c, "words_a": b + c, "words_b": a - b}
    expected = {"whole_bytes": key["bank"] * layout.part_cells + places[:, 0]}
    for part in range(layout.parts):
        names = f"keys_{part}.addresses", f"keys_{part}.tallies", f"counts_{part}.totals"
        expected |= dict.fromkeys(names, key["bank"] * layout.part_cells + places[:, part])
    for part in range(layout.filter_parts):
        word = places[:, layout.parts + 2 * part]
        expected[f"filter_{part}.words"] = key["bank"] * layout.filter_part_words + word
    for name, indexes in expected.items():
        bits = hashes.pop(f"ingress.flowset.{name}")
        assert (evaluate(bits, **lanes, live=key["bank"], bank=key["bank"]) == indexes).all(), name
    assert not [name for name in hashes if "flowset" in name]


def digest_cells(profile, meter, key):
    """By part and packet. All three registers of a part must agree."""
    hashes, bits = hashes_of(profile), chip_profile(profile).digest_bits
    crc = evaluate(hashes[f"{meter}.sign.hash"], **key, syn_and_one=key["syn"] << 15 | 1)
    cells = []
    for part in range(3):
        first, *others = (
            hashes[f"{meter}.record.part_{part}.{name}"]
            for name in ("addresses", "fields", "tallies")
        )
        assert others == [first, first]
        index = evaluate(first, hash=crc, slot=key["slot"], epoch=key["bank"])
        assert (index >> bits == key["bank"] << 5 | key["slot"]).all()
        cells.append((index % 2**bits).astype(np.intp))
    return np.array(cells)


@pytest.mark.parametrize("kind", ["sequential", "random"])
@pytest.mark.parametrize("meter", METERS)
@pytest.mark.parametrize("profile", WITH_DIGESTS)
def test_a_packets_cells(profile, meter, kind):
    """A digest peels to nothing only if the decoder finds each packet in the compiler's cells."""
    chip, key = chip_profile(profile), keys(kind, 1000)
    layout = tofino.digest_layout(tofino.most_losses(chip, 1e-4), 1e-4)
    assert layout.part_cells == 1 << chip.digest_bits
    rest = key["ttl"] << 56 | key["id"] << 40 | key["proto"] << 32 | key["ports"]
    tally = key["serial"] << 16 | key["syn"] << 15 | 1
    rows = np.stack([key["src"] << 32 | key["dst"], rest, key["time"], tally << 32 | 1], axis=1)
    cells = digest_cells(profile, meter, key).T + np.arange(3) * layout.part_cells
    for packet, (row, places) in enumerate(zip(rows, cells, strict=True)):
        digest = Digest(layout, Cells(places.astype(np.uint32), np.stack([row] * 3)))
        found = decode_link(digest, [], 2**42)
        assert found.status is Status.COMPLETE
        assert found.columns["ip_id"].tolist() == [key["id"][packet]]


def stalls(cells, part_cells):
    """`cells` is by part, trial and packet."""
    trials = np.arange(cells.shape[1])[:, None]
    cells = (cells + (np.arange(3)[:, None, None] + 3 * trials) * part_cells).reshape(3, -1)
    while cells.size and (alone := (np.bincount(cells.ravel())[cells] == 1).any(axis=0)).any():
        cells = cells[:, ~alone]
    return len(np.unique(cells[0] // (3 * part_cells)))


@pytest.mark.slow
@pytest.mark.parametrize("profile", WITH_DIGESTS)
def test_full_digests_of_regular_bursts_seldom_stall(profile):
    """A CRC is linear, so one flow's packets at even gaps are its worst case."""
    chip, trials, random = chip_profile(profile), 5000, np.random.default_rng(1)
    numbers, rates = np.arange(tofino.most_losses(chip, 1e-4), dtype=np.uint64), []
    for gap_ns in (0, 7, 120, 1200, 12_000):
        for id_step, every in ((0, 1), (1, 1), (0, 2), (1, 3), (0, 16)):
            serial, ip_id, time_ns = random.integers(2**42, size=(3, trials, 1), dtype=np.uint64)
            key = dict.fromkeys(WIDTHS, np.uint64(0))
            key["serial"], key["id"] = serial + every * numbers, ip_id + id_step * every * numbers
            key["time"] = time_ns + gap_ns * every * numbers >> tofino.TIME_SHIFT
            cells = digest_cells(profile, METERS[0], key)
            rates.append(stalls(cells, 1 << chip.digest_bits) / trials)
    print(f"{profile}: {np.mean(rates):.1e} on average, and at most {max(rates):.1e}")
    assert np.mean(rates) < 2e-4 and max(rates) < 4e-3
