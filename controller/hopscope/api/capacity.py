"""What sketches for a given load take, and how often they fail in the real pipeline."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import betaincinv

from hopscope.decode.digests import decode_link
from hopscope.decode.flowsets import decode_flowset
from hopscope.decode.network import Held, NetDecoder
from hopscope.decode.pool import Pool
from hopscope.errors import InputError
from hopscope.model.flow_key import FIVE_TUPLE
from hopscope.model.records import Status
from hopscope.model.snapshot import DigestLayout, FlowsetLayout
from hopscope.model.telemetry import Telemetry, parse_telemetry
from hopscope.model.tofino import chip_profile
from hopscope.plan import sizing, tofino
from hopscope.plan.sketches import TABLE_PARTS, digest_layout, flowset_layout, sized_flowset
from hopscope.system import _native
from hopscope.system.progress import Progress, quiet
from hopscope.targets.v1model.bench_switch import BenchSwitch, frames, numbered_flows

MAX_TRIALS = 10_000_000
_CELL_BYTES, _TOFINO_CELL_BYTES = 32, 24
# The papers': a five-tuple, a count of flows and 4 bytes of packets; a signature and a count.
_PAPER_CELL_BYTES = 13 + 2 + 4
_BYTE_COUNTER_BYTES = 4
_ITEMS_OF_USUAL_TRIALS = 2_000_000
_MOST_USUAL_TRIALS = 1000
_NET_TRIAL_COST = 5
_LOST_BETWEEN = 0.01  # of the flows lose a packet between the two switches

_SCHEMA = pa.schema(
    {"sketch": "string", "decoder": "string"}
    | dict.fromkeys(("items", "setting", "cells", "filter_bytes", "bank_bytes"), "int64")
    | {"export_bps": "float64", "paper_bytes": "int64", "paper_with_bytes": "int64"}
    | {
        "failure_rate": "float64",
        "trials": "int64",
        "failures": "int64",
        "failure_bound": "float64",
        "profile": "string",
    }
)


_Sketch = tuple[dict[str, Any], Callable[[int], bool]]  # its row, and a trial by its number


def _reseeded(layout: Any, random: np.random.Generator) -> Any:
    return replace(layout, hashing=replace(layout.hashing, seed=int(random.integers(2**63))))


def flowset_trial(layout: FlowsetLayout, flows: int, network_wide: bool, seed: int) -> bool:
    """Whether every flow comes out with its true counters, under hashes that `seed` picks.

    With `network_wide`, one neighbour of the same size helps. It has the same flows, and some of
    them have lost a packet.
    """
    random = np.random.default_rng(seed)
    sizes = random.integers(64, 1500, flows)
    second_packet = random.random(flows) < 0.25
    held, truth = [], []
    for node in range(1 + network_wide):
        packets = 1 + second_packet
        second_packet = second_packet & (random.random(flows) >= _LOST_BETWEEN / 0.25)
        switch, numbers = (
            BenchSwitch(_reseeded(layout, random)),
            np.repeat(np.arange(flows), packets),
        )
        switch.send(frames(numbered_flows(numbers), sizes[numbers]))
        flowset = switch.take().flowset
        assert flowset is not None
        held.append(Held(node, 0, flowset, decode_flowset(flowset)))
        truth.append(np.sort(packets * sizes * 4 + packets))
    if network_wide:
        stalled = [flowset for flowset in held if not flowset.flows.counted]
        NetDecoder({0: [1], 1: [0]}, (), Pool()).decode(stalled, held)
    found = held[0].flows.columns
    return bool(np.array_equal(np.sort(found["bytes"] * 4 + found["packets"]), truth[0]))


def digest_trial(layout: DigestLayout, losses: int, seed: int) -> bool:
    random = np.random.default_rng(seed)
    switch, numbers = BenchSwitch(None, _reseeded(layout, random)), np.arange(losses) // 8
    if layout.hashing.family == "tofino":  # which has no seed, so the packets must differ
        numbers = random.integers(2**32, size=losses)[numbers]
    switch.send(frames(numbered_flows(numbers)))
    found = decode_link(switch.take().digests[0], [], losses)
    return found.status is Status.COMPLETE and found.decoded == losses


def pipe_trial(layout: FlowsetLayout, flows: int, seed: int) -> bool:
    """Whether a Tofino's filter hides none of these flows, and its table can be peeled.

    There is no chip to fill, so this goes by the places that its hashes give.
    """
    fields = numbered_flows(np.arange(flows))
    keys = FIVE_TUPLE.pack(
        {name: np.broadcast_to(column, flows) for name, column in fields.items()}
    )
    places = _native.flow_places(
        _reseeded(layout, np.random.default_rng(seed)), np.hstack([keys, keys])
    ).astype(np.int64)

    hidden = np.arange(flows)  # each part leaves those whose bits earlier flows have all set
    for word, bits in places[:, layout.parts :].T.reshape(layout.filter_parts, 2, flows):
        order = np.argsort(word, kind="stable")
        word, bits, seen = word[order], bits[order], np.zeros(flows, np.int64)
        for back in range(1, np.bincount(word).max()):
            seen[back:] |= bits[:-back] * (word[back:] == word[:-back])
        hidden = np.intersect1d(hidden, order[bits & ~seen == 0], assume_unique=True)

    cells = places[:, : layout.parts] + np.arange(layout.parts) * layout.part_cells
    while (alone := (np.bincount(cells.ravel())[cells] == 1).any(axis=1)).any():
        cells = cells[~alone]
    return not len(hidden) and not len(cells)


def _digest_row(layout: DigestLayout, losses: int) -> _Sketch:
    row = {"sketch": "digest", "items": losses, "setting": losses, "filter_bytes": 0}
    return row | {"cells": layout.parts * layout.part_cells}, partial(digest_trial, layout, losses)


def _profile_rows(name: str, asked: Telemetry) -> Iterator[_Sketch]:
    try:
        profile, rate = chip_profile(name), asked.failure_rate
        flows = tofino.items_for(profile, "flows", asked.flows, rate)
        losses = tofino.items_for(profile, "losses", asked.losses, rate)
    except ValueError as error:
        raise InputError(str(error)) from None
    common = {"profile": name, "cell_bytes": _TOFINO_CELL_BYTES}
    if flows and (layout := tofino.flowset_layout(profile, 0)):
        row = {"sketch": "flowset", "decoder": "single", "items": flows, "setting": flows}
        row["cells"] = layout.parts * layout.part_cells
        row["filter_bytes"] = 4 * layout.filter_parts * layout.filter_part_words
        row["more_bytes"] = 8 * layout.part_cells  # the wide sums
        yield common | row, partial(pipe_trial, layout, flows)
    if losses:
        row, trial = _digest_row(tofino.digest_layout(losses, rate), losses)
        yield common | row, trial


def _flowset_rows(flows: int, rate: float) -> Iterator[_Sketch]:
    for decoder in ("single", "net"):
        cells = sizing.part_cells(
            flows, TABLE_PARTS, rate * (1 - sizing.FILTER_SHARE), solved=decoder == "net"
        )
        layout = sized_flowset(cells, flows, rate, 0)
        filter_bytes = 8 * layout.filter_parts * layout.filter_part_words
        setting = bisect_left(
            range(flows), cells, 1, key=lambda n: flowset_layout(n, rate, 0).part_cells
        )
        row = {"sketch": "flowset", "decoder": decoder, "items": flows}
        row |= {"setting": setting if decoder == "net" else flows, "cells": TABLE_PARTS * cells}
        row["filter_bytes"] = filter_bytes
        row["paper_with_bytes"] = (
            TABLE_PARTS * cells * (_PAPER_CELL_BYTES + _BYTE_COUNTER_BYTES) + filter_bytes
        )
        yield row, partial(flowset_trial, layout, flows, decoder == "net")


def size(
    *,
    flows: int | None = None,
    losses: int | None = None,
    failure_rate: float = 1e-4,
    epoch: str = "10ms",
    trials: int | None = None,
    profile: str | None = None,
    progress: Progress = quiet,
) -> pa.Table:
    """A row for each sketch that holds so many `flows` at one switch, or `losses` on one link.

    Each is filled `trials` times, with new hashes; by default as often as takes a few seconds.
    With a Tofino `profile` the sketches are that one's, and by default as full as it allows.
    """
    settings = parse_telemetry(
        {"flows": flows, "losses": losses, "failure-rate": failure_rate, "epoch": epoch}
    )
    if flows is None and losses is None and profile is None:
        raise InputError("give a number of flows, of losses, or both; or a Tofino profile")
    if trials is not None and not 0 <= trials <= MAX_TRIALS:
        raise InputError(f"trials: {trials} is not between 0 and {MAX_TRIALS:,}")
    if profile is not None:
        planned = list(_profile_rows(profile, settings))
    else:
        planned = list(_flowset_rows(flows, failure_rate)) if flows else []
        if losses:
            layout = digest_layout(losses, failure_rate, 0, settings.epoch_ns)
            planned.append(_digest_row(layout, losses))

    for number, (row, trial) in enumerate(planned):
        table_bytes = row["cells"] * row.get("cell_bytes", _CELL_BYTES) + row.get("more_bytes", 0)
        row["bank_bytes"] = table_bytes + row["filter_bytes"]
        row["paper_bytes"] = row["cells"] * _PAPER_CELL_BYTES + row["filter_bytes"]
        row["export_bps"] = 8e9 * row["bank_bytes"] / settings.epoch_ns
        cost = row["items"] * (_NET_TRIAL_COST if row.get("decoder") == "net" else 1)
        count = (
            min(_ITEMS_OF_USUAL_TRIALS // cost, _MOST_USUAL_TRIALS) if trials is None else trials
        )
        failures = 0
        for seed in range(count):
            progress((number + seed / count) / len(planned), f"{row['sketch']}, trial {seed + 1:,}")
            failures += not trial(seed)
        # Clopper and Pearson's, at 95%.
        bound = float(betaincinv(failures + 1, count - failures, 0.95)) if failures < count else 1.0
        row |= {
            "failure_rate": failure_rate,
            "trials": count,
            "failures": failures,
            "failure_bound": bound,
        }
    return pa.Table.from_pylist([row for row, _ in planned], _SCHEMA)
