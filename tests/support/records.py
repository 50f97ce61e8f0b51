"""Holds connections that were run again against the simulator's own list of packets."""

import csv
import random
from collections import defaultdict, deque

import numpy as np

from hopscope.analyse.rerun.connections import connections
from hopscope.analyse.rerun.running import Trait, has
from hopscope.analyse.rerun.ways import ways_of
from hopscope.store.reader import RunReader


def without_checksums(headers):
    """A record has neither IPv4's nor TCP's."""
    headers = bytearray(headers)
    is_ipv6 = headers[0] >> 4 == 6
    if not is_ipv6:
        headers[10:12] = bytes(2)
    if headers[6 if is_ipv6 else 9] == 6:
        at = (40 if is_ipv6 else 4 * (headers[0] & 15)) + 16
        headers[at : at + 2] = bytes(2)
    return bytes(headers)


def true_packets(folder):
    """By host, in the order in which it sent them: the time in ns, the headers and the fate."""
    found = defaultdict(dict)
    with (folder / "packets.csv").open() as file:
        for row in csv.DictReader(file):
            host, number = found[int(row["node"])], int(row["packet"])
            if number not in host or row["fate"] == "trimmed":
                headers = without_checksums(bytes.fromhex(row["headers"]))
                host[number] = int(row["time_ps"]) / 1000, headers, row["fate"]
    return {host: [sent[number] for number in sorted(sent)] for host, sent in found.items()}


def _fates(way):
    rows = way.rows
    conditions = way.lost, has(rows, Trait.TRIMMED), has(rows, Trait.MARKED)
    return np.select(conditions, ("lost", "trimmed", "marked"), "arrived")


def check_against_truth(simulated, within_ns=5000):
    """Gives the fates of all packets."""
    reader = RunReader(simulated.run.folder)
    expected, fates = defaultdict(deque), []
    for host, packets in true_packets(simulated.folder).items():
        for number, (time_ns, headers, fate) in enumerate(packets):
            expected[reader.manifest.nodes[host], headers].append((number, time_ns, fate))
    for way in ways_of(reader, connections(reader)):
        if len(way.rows):
            assert way.is_known.all()
            headers = map(without_checksums, way.trace.headers_of(way.places))
            true = [expected[way.keys["src_host"], sent].popleft() for sent in headers]
            numbers, times, true_fates = zip(*true, strict=True)
            assert list(numbers) == sorted(numbers), way.keys
            sure = ~has(way.rows, Trait.IS_UNSURE)
            assert (_fates(way) == true_fates)[sure].all(), way.keys
            assert way.lost.sum() == true_fates.count("lost"), way.keys
            assert sure.all() or ":" in way.keys["src"]
            assert np.abs(way.rows["time_ns"] - times).max() <= within_ns, way.keys
            fates += true_fates
    assert not any(expected.values())
    return fates


def lossy(seed, **keys):
    """Random flows and an incast, on a fabric with small buffers and two bad links."""
    draw = random.Random(seed)
    hosts = [f"h{number}" for number in range(8)]
    flows = [
        dict(zip(("src", "dst"), draw.sample(hosts, 2), strict=True))
        | {"size": int(10 ** draw.uniform(2, 5.7)), "start": f"{draw.randrange(200)}us"}
        for _ in range(20)
    ]
    flows += [{"src": src, "dst": "h0", "size": 150_000, "start": "50us"} for src in hosts[1:]]
    return {
        "topology": {"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 4}},
        "family": draw.choice(["ipv4", "ipv4", "ipv6"]),
        "duration": "300us",
        "seed": seed,
        "pfc": False,
        "buffer": "300KB",
        "record": True,
        "traffic": flows,
        "faults": [
            {"kind": "random", "rate": draw.choice([0.002, 0.02]), "link": link}
            for link in (["s8", "s10"], ["s11", "s9"])
        ],
    } | keys
