"""A fabric that asks for more than its profile holds is refused before any switch is touched."""

import socket
from dataclasses import replace

import pytest

import hopscope
from hopscope.control.network.generation import plan_devices
from hopscope.model.fabric import parse_fabric
from hopscope.targets.bfrt.tables import check_room
from support.tofino.fabrics import write_fabric

PAIR = [("h1", "s1:1"), ("h2", "s1:2")]
WIDE = [(f"h{n}", f"s1:{n}") for n in range(1, 34)]
RAMPS = [{"rate": f"{n}Gbps", "kmin": "10KB", "kmax": f"{n}MB", "pmax": 1} for n in range(1, 6)]


@pytest.fixture
def switch():
    """The address of a server that no test may connect to."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("profile", "links", "changes", "message"),
    [
        (
            "tofino2",
            PAIR,
            {"telemetry": {"flows": 20_000}},
            r"flows: s1: .* holds 11,915 flows a pipe",
        ),
        ("tofino2", PAIR, {"telemetry": {"losses": 256}}, "losses: s1: .* holds 116 losses a link"),
        ("tofino2", PAIR, {"telemetry": {"losses": 100, "failure-rate": 1e-6}}, "holds 12 losses"),
        ("tofino1-losses", PAIR, {"telemetry": {"losses": 100}}, "holds 41 losses"),
        ("tofino1-losses", PAIR, {"telemetry": {"flows": 1}}, "holds no flows"),
        ("tofino1-flows", PAIR, {"telemetry": {"losses": 1}}, "holds no losses"),
        ("tofino1-flows", PAIR, {"telemetry": {"digests": True}}, "has no digests"),
        ("tofino2", PAIR, {"balance": "adaptive"}, "balance: s1 is a Tofino.*`adaptive`"),
        ("tofino2", PAIR, {"balance": {"name": "flowlet", "gap": "1s"}}, "`gap` is at most"),
        ("tofino2", PAIR, {"trim": True}, "trim: s1 is a Tofino"),
        ("tofino2", WIDE, {}, "links: s1 would need 33 meters .* holds 32"),
        (
            "tofino2",
            PAIR,
            {"acl": [{"sport": "1-65534", "dport": "1-65534"}] * 3},
            "acl: s1 would need 2,700",
        ),
        ("tofino2", PAIR, {"cc": "hpcc-pint"}, "cc: s1 is a Tofino, whose program has no PINT"),
        ("tofino2", PAIR, {"cc": "hpcc-rxrate"}, "cc: s1 is a Tofino"),
        ("tofino2", PAIR, {"delay": "500us"}, "delay: round trips are too long"),
        ("tofino2", PAIR, {"queue": "1GB"}, "queue: s1 is a Tofino"),
        ("tofino3", PAIR, {}, "'tofino3' is no Tofino profile: there are tofino1-flows, "),
        ("tofino2", [PAIR[0], ("h2", "s1:0")], {}, "s1 needs a front-panel port"),
        ("tofino2", [PAIR[0], ("h2", "s1:2/8")], {}, "s1 needs a front-panel port"),
        ("tofino2", [PAIR[0], ("h2", "s1:1/0")], {}, "two links end at s1:1"),
        ("tofino2", PAIR, {"bfruntime": "absent.proto"}, "there is no file"),
        ("tofino2", PAIR, {"bfruntime": "fabric.yaml"}, "fabric.yaml: protoc cannot read it"),
        ("tofino2", PAIR, {}, r"needs the bfruntime.proto of its SDE.*\$SDE/pkgsrc/bf-drivers"),
    ],
)
def test_it_is_refused_with_its_cause(
    profile, links, changes, message, switch, tmp_path, monkeypatch
):
    monkeypatch.delenv("HOPSCOPE_BFRUNTIME_PROTO", raising=False)
    with pytest.raises(hopscope.InputError, match=message):
        fabric = write_fabric(tmp_path, {"s1": [profile, switch]}, links, **changes)
        with hopscope.Controller(fabric, tmp_path / "run"):
            pass
    assert not (tmp_path / "run").exists()


def test_the_tables_of_routes_groups_and_ramps_have_limits(tmp_path):
    links = [{"ends": [f"h{n}", f"s1:{n}"], "rate": f"{n}Gbps"} for n in range(1, 6)]
    fabric = write_fabric(tmp_path, {"s1": ["tofino2"]}, WIDE[:5], cc="dcqcn")
    with pytest.raises(hopscope.InputError, match=r"ecn: s1 would need 5,120 steps"):
        plan_devices(parse_fabric(fabric.to_data() | {"links": links, "ecn": RAMPS}, "fabric"))

    links = [("h1", "s1:1"), ("h2", "s2:1"), ("s1:2", "s2:2"), ("s1:3", "s2:3")]
    node = plan_devices(
        write_fabric(tmp_path, {"s1": ["tofino2"], "s2": [None]}, links)
    ).plan.nodes[2]
    for smaller, message in (({"routes": 1}, "2 routes"), ({"buckets": 0}, "1 port groups")):
        with pytest.raises(ValueError, match=message):
            check_room(replace(node, chip=replace(node.chip, **smaller)))


def test_what_a_file_leaves_out_is_the_profiles(tmp_path):
    links = [("h1", "s1:1"), ("s1:2/3", "s2:1"), ("s2:2", "h2")]

    def settled(*profiles, **changes):
        switches = {f"s{n}": [profile] for n, profile in enumerate(profiles, 1)}
        fabric = write_fabric(tmp_path, switches, links, **changes)
        again = parse_fabric(fabric.to_data(), "again")
        assert again.wiring == fabric.wiring and again.chips == fabric.chips
        planned = plan_devices(fabric)
        assert plan_devices(again).plan.capacity == planned.plan.capacity
        return *planned.plan.capacity[:2], planned.scheme.name, fabric.switches[0].device_id

    most = hopscope.size(profile="tofino2", trials=0)["items"].to_pylist()
    assert settled("tofino2", "tofino2") == (*most, "hpcc", 0)
    assert settled("tofino2", "tofino1-losses") == (most[0], 41, "hpcc", 0)
    assert settled("tofino1-flows", "tofino2") == (most[0], 0, "hpcc", 0)
    assert settled("tofino2", None) == (1024, most[1], "none", 0)
    assert settled("tofino2", None, queue="1MB", telemetry={"losses": 9}) == (1024, 9, "hpcc", 0)
