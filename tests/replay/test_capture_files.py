"""Captures as tools really write them."""

import bz2
import gzip
import itertools
import lzma
import random
import struct
import subprocess

import pytest
from scapy.layers.inet import IP, TCP, UDP, fragment

import hopscope
from support import captures
from support.captures import HEADERS, LINKS, MIRRORS, START_NS, Frame, mirrored, over_ipv6, pcapng
from support.namespaces import require
from support.truth import quietly

PACKETS = [
    (0, bytes(IP(src="10.0.0.1", dst="10.0.0.2", id=0) / TCP(sport=1, dport=2) / bytes(500))),
    (5_000, bytes(IP(src="10.0.0.1", dst="224.0.0.251", ttl=1, id=0) / UDP(sport=3, dport=4))),
    (5_000, bytes(IP(src="10.0.0.1", dst="224.0.0.251", ttl=1, id=0) / UDP(sport=3, dport=4))),
    (
        25_000_000,
        bytes(IP(src="10.0.0.1", dst="10.0.0.2", id=7) / TCP(sport=1, dport=2) / bytes(65495)),
    ),
    (
        3 * 10**12,
        bytes(
            IP(src="10.0.0.1", dst="10.0.0.2", len=0, id=8) / TCP(sport=1, dport=2) / bytes(99_960)
        ),
    ),
]


def pcap(packets=PACKETS, **options):
    return captures.pcap(packets, **options)


MIXED = [(1, 0, 6, 0), (276, 96, 9, 0), (101, 65_535, 128 + 32, 1_600_000_000)]


@pytest.fixture
def replay(tmp_path):
    numbers = itertools.count()

    def run(content, **options):
        path = tmp_path / f"capture {next(numbers)}"
        path.write_bytes(content)
        return hopscope.replay(path, tmp_path / f"{path.name} run[1]", **options)

    return run


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(pcap(), id="plain"),
        pytest.param(pcap(order=">", nanoseconds=True), id="big-endian nanoseconds"),
        pytest.param(gzip.compress(pcap()), id="gzip"),
        pytest.param(bz2.compress(pcapng(PACKETS)), id="bzip2"),
        pytest.param(
            lzma.compress(pcap()[:999]) + lzma.compress(pcap()[999:]), id="xz in two parts"
        ),
        pytest.param(pcap(snap=38), id="short snap length"),
        pytest.param(pcap() + pcap()[24:70], id="ends inside a frame"),
        pytest.param(
            gzip.compress(pcap() + pcap()[24:], 0)[: len(pcap()) + 200], id="gzip cut short"
        ),
        pytest.param(pcap([PACKETS[n] for n in (4, 1, 2, 3, 0)]), id="time runs backwards"),
        pytest.param(pcap([(t, frame.ljust(46, b"\xff")) for t, frame in PACKETS]), id="padded"),
        pytest.param(pcapng(PACKETS), id="pcapng"),
        pytest.param(gzip.compress(pcapng(PACKETS, MIXED, ">")), id="interfaces of all kinds"),
        pytest.param(pcapng(PACKETS[:2]) + pcapng(PACKETS[2:], MIXED, ">"), id="two sections"),
        pytest.param(pcapng(PACKETS + PACKETS[:1])[:-60], id="pcapng cut short"),
        pytest.param(pcap(over_ipv6(PACKETS[:4]) + PACKETS[4:], link=101), id="ERSPAN over IPv6"),
        *(
            pytest.param(pcap(mirrored(PACKETS[:4], kind) + PACKETS[4:]), id=f"mirror {kind}")
            for kind in MIRRORS
        ),
        *(pytest.param(pcap(link=link), id=f"link type {link}") for link in LINKS),
        *(
            pytest.param(pcap([(t, Frame(head + packet)) for t, packet in PACKETS]), id=name)
            for name, head in HEADERS.items()
        ),
    ],
)
def test_each_form_gives_the_same_answer(replay, content):
    run = replay(content, drop=[2, 3, 4])
    assert run.manifest.start_unix_ns == START_NS
    rows = run.flows().select(["switch", "dport", "packets", "bytes"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [
        ("s1", 2, 3, 540 + 65535 + 100_000),
        ("s2", 2, 2, 540 + 100_000),
        ("s1", 4, 2, 56),
    ]
    lost = [(row["time_ns"], row["ip_id"]) for row in run.lost_packets().to_pylist()]
    assert lost == [(5000, 0), (5000, 0), (25_000_000, 7)]
    assert run.flows(switch="s1", since="20ms", until="30ms")["bytes"].to_pylist() == [65535]
    assert len(run.table("epochs")) <= 5


@pytest.mark.parametrize("program", ["zstd", "lz4", "xz", "bzip2"])
def test_a_compressed_file_that_is_cut_short_says_so_and_a_damaged_one_is_refused(replay, program):
    require(program)
    dice = random.Random(1)
    packets = [(n, PACKETS[0][1][:40] + dice.randbytes(500)) for n in range(3000)]
    blocks = ["-B4"] if program == "lz4" else ["-1"]
    packed = subprocess.check_output([program, "-c", *blocks], input=pcap(packets))
    assert flows_of(replay(packed)) == [(6, 2, 3000, 3000 * 540)]
    cut = replay(packed[: len(packed) // 2])
    ((_, _, found, _),) = flows_of(cut)
    assert 1000 < found <= 1500
    assert cut.manifest.notes == [f"The capture ends inside frame {found + 1}, which is left out."]
    with pytest.raises(hopscope.InputError, match=r"damaged|frame \d+: invalid"):
        replay(packed[:99_000] + bytes(8) + packed[99_008:])


@pytest.mark.parametrize("order", "<>")
def test_nflog_in_either_byte_order_and_with_a_copy_range(replay, order):
    def logged(packet):
        prefix = struct.pack(f"{order}HH4s", 7, 10, b"in\0")
        return b"\2\0\0\1" + prefix + struct.pack(f"{order}HH", 4 + len(packet), 9) + packet

    packets = [(time_ns, logged(packet[:128])) for time_ns, packet in PACKETS[:3]]
    run = replay(pcapng(packets, [(239, 0, 6, 0)], order))
    assert flows_of(run) == [(6, 2, 1, 540), (17, 4, 2, 56)]


def test_a_date_after_2038(replay):
    run = replay(pcap([((2**31 + n) * 10**9 - START_NS, PACKETS[0][1]) for n in (-1, 1)]), drop=[2])
    assert run.manifest.start_unix_ns == (2**31 - 1) * 10**9
    assert run.lost_packets()["time_ns"].to_pylist() == [2 * 10**9]


@pytest.mark.parametrize("snap", [34, 36, 37])
def test_a_snap_length_that_cuts_off_the_ports_gives_addresses_and_bytes(replay, snap):
    with_options = IP(src="10.0.0.1", dst="10.0.0.2", options=b"\1" * 40) / TCP(sport=1, dport=2)
    run = replay(pcap([*PACKETS, (0, bytes(with_options))], snap=snap))
    rows, warning = quietly(run.flows, switch="s1")
    assert [(row["dst"], row["proto"], row["sport"], row["bytes"]) for row in rows] == [
        ("10.0.0.2", 6, 0, 540 + 65535 + 100_000 + 80),
        ("224.0.0.251", 17, 0, 56),
    ]
    assert "cuts off the ports of 6 packets" in warning


@pytest.mark.parametrize(
    ("content", "kind", "frames", "packets"),
    [
        (pcap(link=6), "link type Token ring", 5, 0),
        (pcapng(PACKETS, [(1, 0, 6, 0), (6, 0, 6, 0)]), "link type Token ring", 2, 3),
        (pcap(mirrored(PACKETS[:1]) + PACKETS[1:], snap=80), "cut before the addresses", 1, 4),
        (
            pcapng(PACKETS) + captures.block(6, struct.pack("<5I", 7, 0, 0, 0, 0)),
            "damaged record",
            1,
            5,
        ),
        (
            pcapng(PACKETS) + captures.block(6, struct.pack("<5I", 0, 0, 0, 9, 9)),
            "damaged record",
            1,
            5,
        ),
        (
            pcapng([])
            + captures.block(6, struct.pack("<5I", 0, 2**32 - 1, 0, 0, 0))
            + pcapng(PACKETS),
            "damaged record",
            1,
            5,
        ),
    ],
    ids=itertools.count(),
)
def test_what_cannot_be_read_is_named_and_the_rest_is_read(replay, content, kind, frames, packets):
    run = replay(content)
    rows, warning = quietly(run.flows, switch="s1")
    assert sum(row["packets"] for row in rows) == packets
    assert f": {frames} frames of the capture were left out" in warning and kind in warning
    assert run.manifest.start_unix_ns == START_NS


def test_a_frame_that_is_cut_short_gets_one_note(replay):
    assert replay(pcap()[:-5]).manifest.notes == [
        "The capture ends inside frame 5, which is left out."
    ]


def test_a_pcapng_that_is_cut_in_its_statistics_lacks_nothing(replay):
    assert replay(pcapng(PACKETS)[:-5]).manifest.notes == []
    assert len(replay(pcapng(PACKETS)[:-50]).manifest.notes) == 1


def flows_of(run):
    rows = run.flows(switch="s1").select(["proto", "dport", "packets", "bytes"]).to_pylist()
    return [tuple(row.values()) for row in rows]


def test_fragments_have_ports_only_in_the_first(replay):
    parts = fragment(IP(src="10.0.0.1", dst="10.0.0.2") / UDP(dport=9) / bytes(3000), 1480)
    for snap in (38, 2000):
        run = replay(pcap([(0, bytes(part)) for part in parts], snap=snap))
        assert flows_of(run) == [(17, 0, 2, 1568), (17, 9, 1, 1500)]


def test_a_mirrors_fragments_count_once_and_another_tunnel_as_its_inner_flow(replay):
    ((_, whole),) = mirrored(PACKETS[:1])
    tunnel = IP(src="192.0.2.7", dst="192.0.2.8", proto=47) / (b"\0\0\x08\0" + PACKETS[1][1])
    frames = [*map(bytes, fragment(IP(whole), 256)), bytes(tunnel)]
    run = replay(pcap([(0, frame) for frame in frames]), drop=[4])
    assert flows_of(run) == [(6, 2, 1, 540), (17, 4, 1, 28)]
    assert run.lost_packets()["proto"].to_pylist() == [17]


def test_wireshark_reads_our_test_files_alike_and_we_read_its_own(replay, tmp_path):
    require("tshark", "mergecap")
    (tmp_path / "a").write_bytes(pcapng(mirrored(PACKETS[:1], "III") + PACKETS[1:3], MIXED, ">"))
    (tmp_path / "b").write_bytes(pcap(PACKETS[3:4], link=113))
    subprocess.run(["mergecap", "-w", "both", "a", "b"], cwd=tmp_path, check=True)
    fields = ["-Tfields", "-Eoccurrence=l", "-eframe.time_epoch", "-eip.len"]
    shown = subprocess.check_output(["tshark", "-r", tmp_path / "both", *fields], text=True)
    run = replay((tmp_path / "both").read_bytes(), drop=range(1, 5))
    times, sizes = zip(*map(str.split, shown.splitlines()), strict=True)
    ours = [START_NS + time_ns for time_ns in run.lost_packets()["time_ns"].to_pylist()]
    assert ours == [START_NS + time_ns for time_ns, _ in PACKETS[:4]]
    # mergecap cuts the third down to a binary tick. tshark cuts that down again, where we round.
    assert [
        frame - int(time.replace(".", "")) for frame, time in zip(ours, times, strict=True)
    ] in (
        [0, 0, 1, 0],
        [0, 0, 0, 0],
    )
    assert sum(flow[3] for flow in flows_of(run)) == sum(map(int, sizes))


def test_times_in_a_long_epoch_are_right_to_the_tags_unit(replay):
    run = replay(pcap(), epoch="1h", drop=[4])
    assert run.lost_packets()["time_ns"].to_pylist() == [25_000_000 // 2048 * 2048]
    assert (len(run.lost_packets(since="25ms")), len(run.lost_packets(until="25ms"))) == (1, 0)


@pytest.mark.parametrize("number", [0, 6, 1.5, "2"])
def test_a_frame_that_does_not_exist_cannot_be_dropped(replay, number):
    with pytest.raises(hopscope.InputError, match="has frames 1 to 5"):
        replay(pcap(), drop=[number])


def test_an_empty_capture_is_an_empty_run(replay):
    run = replay(pcap([]))
    assert (len(run.flows()), len(run.loss())) == (0, 0)


def test_overload_names_the_options(replay):
    packets = [(0, bytes(IP(src="10.0.0.1", dst="10.0.0.2") / UDP(sport=n))) for n in range(500)]
    run = replay(pcap(packets), flows=10, losses=10, drop=range(1, 401))
    assert "Raise --flows from 10" in quietly(run.flows)[1]
    (link,), warning = quietly(run.loss)
    assert (link["lost"], link["complete"]) == (400, False)
    assert "Raise --losses from 10" in warning


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a pcap or pcapng capture"),
        (b"time,src,dst\n" * 9, "not a pcap or pcapng capture"),
        (pcapng(PACKETS)[:20], "frame 1: the file ends inside its header"),
        (pcapng(PACKETS)[:-1] + b"x", "frame 6: a block's two lengths differ"),
        (pcapng([]) + b"\6\0\0\0\0\0\0\x7f1234", "frame 1: .* over the limit of 16 MiB"),
        (pcapng([], [(1, 0, 6, 0)] * 65_537), "frame 1: it has more than the limit of 65,536"),
        (pcap()[:24] + b"\xff" * 99, "frame 1: invalid packet capture length"),
        (gzip.compress(pcap())[:60] + bytes(999), "its compressed data is damaged"),
    ],
    ids=itertools.count(),
)
def test_a_damaged_capture_is_refused_before_anything_is_written(
    replay, tmp_path, content, message
):
    with pytest.raises(hopscope.InputError, match=f"capture 0: {message}"):
        replay(content)
    assert [path.name for path in tmp_path.iterdir()] == ["capture 0"]


@pytest.mark.parametrize(
    "text", ["2\n4.0\n", "\ufeffframe\r\n4\r\n\r\n 2 \r\n2", '# lost\n"2";\n4,\n']
)
def test_the_drop_file_as_people_save_it(replay, tmp_path, text):
    (tmp_path / "drops").write_text(text, newline="")
    assert replay(pcap(), drop=tmp_path / "drops").lost_packets()["ip_id"].to_pylist() == [0, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n0\n", "drops:2: the capture has frames 1 to 5, not 0"),
        ("6", "not 6"),
        ("frame 3\n5\n", "drops:1: 'frame 3'"),
        ('"1,002"', "drops:1: '1 002' is not one frame number"),
        ("1\n2-3", "drops:2: '2-3'"),
        ("one\ntwo\n", "drops:1: 'one'"),
        ("frame\nNaN\n2\n", "drops:2: 'NaN'"),
        ("1\n#DIV/0!\n2\n", "drops:2: '#DIV/0!'"),
    ],
)
def test_a_wrong_drop_file(replay, tmp_path, text, message):
    (tmp_path / "drops").write_text(text)
    with pytest.raises(hopscope.InputError, match=message):
        replay(pcap(), drop=tmp_path / "drops")
