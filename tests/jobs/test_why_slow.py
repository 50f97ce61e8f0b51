"""`why-slow --job` names what was planted, in random scenarios."""

import random
from collections import Counter

import pytest

import hopscope

FABRIC = {"leaf-spine": {"leaves": 4, "spines": 4, "hosts": 4}}
SCHEMES = {"cc": "hpcc"}, {"cc": "dcqcn"}, {"cc": "nscc", "balance": "spray", "trim": True}
# The method was developed on none of these.
SEEDS = [*range(1000, 1003), *(pytest.param(n, marks=pytest.mark.slow) for n in range(1003, 1040))]


class Case:
    """A ring of two hosts under each leaf. One of its links leads down to `host`."""

    def __init__(self, simulate, seed):
        self.dice, self._simulate = (dice := random.Random(seed)), simulate
        self.ranks = [4 * leaf + n for leaf in range(4) for n in dice.sample(range(4), 2)]
        rank = dice.choice(self.ranks)
        self.host, self.link = f"h{rank}", (f"s{16 + rank // 4}", f"h{rank}")
        self.item = {
            dice.choice(["all-reduce", "all-gather"]): [f"h{n}" for n in self.ranks],
            "size": dice.randrange(3 * 10**6, 8 * 10**6),
            "iterations": 2,
            "compute": f"{dice.randrange(100, 500)}us",
            "job": "j",
        }
        self.keys = {"topology": FABRIC, "duration": "50ms", "payload": 4096, "seed": seed}
        self.keys |= SCHEMES[seed % 3]

    def parts(self, faults=(), others=()):
        """Without the compute that every rank has."""
        self.run = self._simulate(**self.keys, traffic=[self.item, *others], faults=faults).run
        rows = self.run.why_slow(job="j").to_pylist()
        assert sum(row["time_ns"] for row in rows) == rows[0]["elapsed_ns"] - rows[0]["ideal_ns"]
        assert sum(row["share"] for row in rows) == pytest.approx(1)
        return [row for row in rows if row["part"] != "compute"]


@pytest.fixture(params=SEEDS)
def case(simulate, request):
    return Case(simulate, request.param)


def place(row):
    return row["part"], row["from"], row["to"]


def test_an_idle_fabric_has_no_fault(case):
    assert {row["part"] for row in case.parts()}.isdisjoint(("slow-link", "loss", "straggler"))


def test_a_slow_link(case):
    rate = f"{case.dice.randrange(20, 60)}Gbps"
    largest, *_ = case.parts(
        [{"kind": "degrade", "link": case.link, "one-way": True, "rate": rate}]
    )
    assert place(largest) == ("slow-link", *case.link)


def test_a_lossy_link(case):
    fault = {"kind": "random", "link": case.link, "one-way": True}
    largest, *_ = case.parts([fault | {"rate": case.dice.uniform(0.02, 0.05)}])
    assert place(largest) == ("loss", *case.link)


def test_a_slow_rank(case):
    factor = case.dice.uniform(2, 4)
    rows = case.parts([{"kind": "slow", "host": case.host, "factor": factor}])
    [row] = [row for row in rows if row["part"] == "straggler"]
    assert row["host"] == case.host and f"{factor:.2f} times" in row["detail"]
    late_ns = (factor - 1) * 1000 * int(case.item["compute"][:-2])
    assert row["time_ns"] == pytest.approx(late_ns, rel=0.2)


def test_a_rival_job(case):
    sender = case.dice.choice([n for n in range(16) if n not in case.ranks])
    rival = {"src": f"h{sender}", "dst": case.host, "size": "40MB", "job": "backup"}
    largest, *_ = case.parts(others=[rival])
    assert largest["rival_jobs"] == ["backup"]
    assert largest["top_rivals"][0].startswith(f"h{sender}:{case.host}:")


def test_a_hash_collision(case):
    """Each host sends to another leaf, so ECMP all but surely puts two flows on one link."""
    case.item = {"permutation": "all", "shift": 4, "size": "4MB", "job": "j"}
    case.keys = case.keys | {"balance": "ecmp"}
    rows = case.parts()
    crossings = Counter(
        link
        for flow in case.run.paths().to_pylist()
        if int(flow["dst_host"][1:]) == (int(flow["src_host"][1:]) + 4) % 16
        for link in zip(flow["path"], flow["path"][1:], strict=False)
    )
    # A scheme may lose more by slowing down for that link than the collision itself takes.
    collision = next(row for row in rows if row["part"] == "collision")
    assert "a hash collision" in collision["detail"]
    assert place(rows[0]) in (place(collision), ("rate-control", *place(collision)[1:]))
    assert crossings[collision["from"], collision["to"]] >= 2


def test_a_link_from_a_host_is_named_when_it_is_only_a_little_slow(simulate):
    traffic = [{"all-reduce": "all", "size": "9MB", "job": "j"}]
    faults = [{"kind": "degrade", "link": ["h2", "s5"], "rate": "80Gbps"}]
    run = simulate(
        topology={"star": 5}, duration="9ms", payload=4096, traffic=traffic, faults=faults
    ).run
    assert place(run.why_slow(job="j").to_pylist()[0]) == ("slow-link", "h2", "s5")


@pytest.mark.parametrize(("cc", "balance"), [("dcqcn", "adaptive"), ("hpcc", "spray")])
def test_the_wait_for_a_messages_last_packet_counts_as_loss(simulate, cc, balance):
    fabric = {"leaf-spine": {"leaves": 3, "spines": 3, "hosts": 3}}
    keys = {"topology": fabric, "duration": "9ms", "payload": 4096, "cc": cc, "balance": balance}
    traffic = [{"all-reduce": "all", "size": "3MB", "job": "j"}]
    faults = [{"kind": "random", "link": ["s9", "h1"], "rate": 0.02}]
    rows = simulate(**keys, traffic=traffic, faults=faults).run.why_slow(job="j").to_pylist()
    assert rows[0]["part"] == "loss" and {rows[0]["from"], rows[0]["to"]} == {"s9", "h1"}


def test_pauses_are_traced_to_the_queue_that_they_spread_from(simulate):
    """The job shares no full link with the incast, and is held up by its pauses alone."""
    traffic = [{"src": f"h{n}", "dst": "h4", "size": "6MB", "job": "incast"} for n in (0, 5, 6, 7)]
    traffic.append({"src": "h1", "dst": "h5", "size": "1MB", "start": "300us", "job": "j"})
    keys = {"topology": {"dumbbell": 4}, "duration": "9ms", "cc": "none", "buffer": "1MB"}
    largest = simulate(**keys, traffic=traffic).run.why_slow(job="j").to_pylist()[0]
    assert place(largest) in (("pause", "h1", "s8"), ("pause", "s8", "s9"))
    assert "the full queue of s9 -> h4" in largest["detail"]
    assert largest["rival_jobs"] == ["incast"]


def test_a_job_that_did_not_finish_is_not_explained(simulate):
    traffic = [{"all-reduce": 3, "size": "3KB", "job": "j"}]
    faults = [{"kind": "blackhole", "switch": "s4", "dst": "h1"}]
    run = simulate(topology={"star": 4}, duration="1ms", traffic=traffic, faults=faults).run
    with pytest.raises(hopscope.InputError, match=r"j did not finish .* `why-slow --flow \d+`"):
        run.why_slow(job="j")
