"""Random pairs of captures, judged against the truth about each packet."""

import pytest

import hopscope
from hopscope.model.gaps import Weight
from hopscope.store.coverage import CAUSES
from support.captures import START_NS
from support.random_captures import Pair
from support.truth import quietly

ONCE_WRONG = (50_115, 50_623, 60_078, 60_100, 60_311, 60_577, 70_222, 80_076, 80_537, 80_593)


def uncounted(times_ns, gaps):
    """The times that are left once each gap has taken as many of its own as it has packets."""
    left = sorted(times_ns)
    for gap in sorted(gaps, key=lambda gap: gap["stop_ns"]):
        for time_ns in [t for t in left if gap["start_ns"] <= t < gap["stop_ns"]][: gap["packets"]]:
            left.remove(time_ns)
    return left


def check_way_back(pair, run, rows):
    def name(packet):
        return *packet.flow[3:], packet.ip_id

    lost = [packet for packet in pair.sent_back if packet.fate == "lost"]
    listed = {(row["sport"], row["dport"], row["ip_id"]): row["confirmed"] for row in rows}
    assert {key for key in listed if listed[key]} <= set(map(name, lost))
    if run.loss_scope().complete:
        # Those that the second capture has from before or after the first are no part of the run.
        times = [p.time_ns for p in pair.sent_back if p.is_captured]
        within = [p for p in lost if min(times, default=0) < p.time_ns < max(times, default=0)]
        assert set(map(name, within)) <= listed.keys() <= set(map(name, lost))


def check(seed, folder):
    """Gives how many packets were lost, and how many of those were listed, and confirmed."""
    pair = Pair(seed)
    pair.write(folder)
    run = hopscope.replay(folder / "a.pcap", folder / "run", downstream=folder / "b.pcap")
    start_ns = run.manifest.start_unix_ns - START_NS
    sent = {
        (packet.time_ns - start_ns, *packet.flow[3:], packet.ip_id): packet for packet in pair.sent
    }
    rows = quietly(run.lost_packets)[0]
    check_way_back(pair, run, [row for row in rows if row["from"] == "s2"])
    rows = [row for row in rows if row["from"] == "s1"]
    listed = {(r["time_ns"], r["sport"], r["dport"], r["ip_id"]): r["confirmed"] for r in rows}
    lost = {key for key, count in sent.items() if count.fate == "lost"}
    confirmed = {key for key in listed if listed[key]}

    assert [sent[key] for key in confirmed - lost] == []
    # An unconfirmed one may have taken another path, or come while the second capture was paused.
    is_paused = pair.paused[0] < pair.length_ns
    allowed = {"lost", "elsewhere", "arrived"} if is_paused else {"lost", "elsewhere"}
    # With equal TTLs, nothing may show the way of a flow whose hosts send nothing forward.
    forward = [packet for packet in pair.sent if packet.fate == "arrived" and packet.is_captured]
    hosts = {host for packet in forward for host in packet.flow[:2]}
    reverse = [packet for packet in pair.sent if packet.fate == "reverse" and not pair.hops]
    lone = [packet for packet in reverse if hosts.isdisjoint(packet.flow[:2])]
    wrong = [sent[key] for key in listed if sent[key].fate not in allowed]
    assert [packet for packet in wrong if not (is_paused and packet in lone)] == []

    gaps = [gap for gap in run.coverage().to_pylist() if "losses" in gap["hides"]]
    gaps = [gap for gap in gaps if (gap["node"], gap["peer"]) != ("s2", "s1")]
    unknown = [
        gap
        for gap in gaps
        if CAUSES[gap["cause"]].weight > Weight.NOTE
        and gap["cause"] not in ("presumed", "unproved", "silent-for-a-time")  # they are listed
        and gap["cause"] != "after-capture"
        and not gap["cause"].endswith("-downstream")
    ]
    assert uncounted([key[0] for key in lost - listed.keys()], unknown) == []
    if run.loss_scope().complete:
        assert listed.keys() == lost

    if not any(gap["cause"] == "direction-unknown" for gap in gaps):
        epochs = quietly(run.table, name="link_epochs")[0]
        crossed = sum(row["sent"] - row["lost"] for row in epochs if row["link"] == 0)
        assert len(forward) <= crossed <= len(forward) + len(lone)
    return len(lost), len(lost & listed.keys()), len(confirmed)


@pytest.mark.parametrize(
    "seed",
    [
        *range(5),
        *ONCE_WRONG,
        *(
            pytest.param(n, marks=pytest.mark.slow)
            for n in range(80_000, 81_000)
            if n not in ONCE_WRONG
        ),
    ],
)
def test_no_confirmed_loss_is_false_and_every_loss_is_listed_or_counted(seed, tmp_path):
    check(seed, tmp_path)
