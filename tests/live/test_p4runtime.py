"""What a stock client needs of the embedded switch. Where BMv2 is at hand, it must agree."""

import json
from contextlib import ExitStack, contextmanager

import grpc
import pytest
from finsy.proto import p4r
from scapy.layers.inet import IP, UDP

from hopscope.targets.p4runtime.program import built_in
from support.live import SWITCHES, free_address, running_switch
from support.p4runtime import DELETE, INSERT, MODIFY, PROGRAM, Client, Set, entry, outcomes
from support.wire import ETHER

ROUTES, ACL = "ingress.routing.routes", "ingress.acl.rules"
PORTS, LAYOUT = "ingress.routing.virtual_ports", "ingress.flowset.layout"
only_embedded = pytest.mark.parametrize("address", ["embedded"], indirect=True)


def exact(value):
    return [{"exact": {"value": value}}]


def prefix(value, length):
    return [{"lpm": {"value": value, "prefix_len": length}}]


def proto_is(value, mask=b"\xff"):
    return [None, None, {"ternary": {"value": value, "mask": mask}}]


def to_port(index, port=b"\x01"):
    return entry(PORTS, exact(index), "to_port", [port])


@contextmanager
def refused(code, words=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code().name == code
    assert words in caught.value.details()


@pytest.fixture(params=SWITCHES)
def address(request):
    with running_switch(request.param, listening := free_address()):
        yield listening


@pytest.fixture
def client(address):
    with Client(address) as primary:
        assert primary.bid(5) == ("OK", 5)
        primary.configure()
        yield primary


def test_the_highest_bidder_is_the_primary_and_only_it_may_write(address):
    with ExitStack() as stack:
        low, standby, twin = (stack.enter_context(Client(address)) for _ in range(3))
        assert low.bid(5) == ("OK", 5)
        with refused("FAILED_PRECONDITION", "No forwarding pipeline config"):
            low.write((INSERT, to_port(b"\x01")))
        low.configure()
        assert standby.bid(None) == ("ALREADY_EXISTS", 5)
        with refused("INVALID_ARGUMENT"):
            twin.bid(5)
        with Client(address) as high:
            assert high.bid(2**100) == ("OK", 2**100)
            assert low.told() == standby.told() == ("ALREADY_EXISTS", 2**100)
            assert high.write((INSERT, to_port(b"\x01"))) == ["OK"]
            for request in (lambda: low.write((INSERT, to_port(b"\x02"))), low.configure):
                with refused("PERMISSION_DENIED"):
                    request()
            assert standby.read(entry(PORTS)) == [to_port(b"\x01")]


@only_embedded
def test_nobody_is_promoted_when_the_primary_leaves(address):
    with Client(address) as stranger, refused("NOT_FOUND"):
        stranger.bid(9, device_id=2)
    with Client(address) as backup:
        with Client(address) as primary:
            primary.bid(9)
            backup.bid(5)
        assert backup.told() == ("NOT_FOUND", 9)
        assert backup.bid(9) == ("OK", 9)
        assert backup.bid(8) == ("NOT_FOUND", 9)
        with refused("FAILED_PRECONDITION"):
            backup.bid(9, device_id=2)


def test_padded_and_shortest_strings_name_the_same_entry(client):
    assert client.write((INSERT, to_port(b"\x00\x07", b"\x00\x03"))) == ["OK"]
    assert client.write((INSERT, to_port(b"\x07"))) == ["ALREADY_EXISTS"]
    assert client.read(entry(PORTS)) == [to_port(b"\x07", b"\x03")]
    assert client.write((MODIFY, to_port(b"\x07", b"\x01\x00"))) == ["OK"]
    assert client.read(entry(PORTS, exact(b"\x00\x07"))) == [to_port(b"\x07", b"\x01\x00")]
    assert client.write((DELETE, entry(PORTS, exact(b"\x07")))) == ["OK"]
    assert client.read(entry(PORTS)) == []


def test_each_update_of_a_batch_has_its_own_outcome(client):
    deny = {"action": "deny", "params": [b"\x00"]}
    cases = [
        ("OK", INSERT, to_port(b"\x01")),
        ("ALREADY_EXISTS", INSERT, to_port(b"\x01")),
        ("NOT_FOUND", MODIFY, to_port(b"\x02")),
        ("NOT_FOUND", DELETE, to_port(b"\x02")),
        ("INVALID_ARGUMENT", INSERT, entry(PORTS, [], "to_port", [b"\x01"])),
        ("INVALID_ARGUMENT", INSERT, entry(PORTS, exact(b"\x03"), "to_port")),
        ("INVALID_ARGUMENT", INSERT, entry(PORTS, exact(b"\x03"), **deny)),
        ("INVALID_ARGUMENT", INSERT, entry(PORTS, exact(b"\x03"))),
        ("INVALID_ARGUMENT", INSERT, entry(PORTS, prefix(b"\x03", 16), "no_route")),
        ("INVALID_ARGUMENT", INSERT, entry(PORTS, exact(b"\x03"), "no_route", priority=1)),
        ("INVALID_ARGUMENT", INSERT, entry(ROUTES, prefix(b"\x0a\0\0\x01", 8), "no_route")),
        ("INVALID_ARGUMENT", INSERT, entry(ROUTES, prefix(b"\x00", 0), "no_route")),
        ("INVALID_ARGUMENT", INSERT, entry(ACL, proto_is(b"\x06"), **deny)),
        ("INVALID_ARGUMENT", INSERT, entry(ACL, proto_is(b"\x06", b"\x01"), priority=1, **deny)),
        ("INVALID_ARGUMENT", INSERT, entry(LAYOUT, [], "NoAction", is_default_action=True)),
        ("INVALID_ARGUMENT", INSERT, entry("no such table", exact(b"\x01"), "no_route")),
        ("PERMISSION_DENIED", MODIFY, entry(PORTS, [], "no_route", is_default_action=True)),
        (
            "PERMISSION_DENIED",
            INSERT,
            entry("ingress.flowset.edge_ports", exact(b"\1"), "NoAction"),
        ),
        ("OK", INSERT, entry(ACL, proto_is(b"\x06"), priority=1, **deny)),
        ("OK", INSERT, entry(ROUTES, [], "no_route")),
    ]
    assert client.write(*(case[1:] for case in cases)) == [case[0] for case in cases]
    held = sorted(map(str, client.read(p4r.Entity(table_entry={}))))
    assert held == sorted(str(case[2]) for case in cases if case[0] == "OK")


@only_embedded
def test_values_and_batches_that_do_not_fit(client):
    too_wide = [to_port(b"\x01\x00\x00"), to_port(b""), to_port(b"\x01", b"\x02\x00")]
    assert client.write(*((INSERT, entity) for entity in too_wide)) == ["OUT_OF_RANGE"] * 3
    assert client.write((INSERT, to_port(bytes(40) + b"\x01"))) == ["OK"]
    rules = [entry(ACL, proto_is(b"\x06"), "permit", priority=n + 1) for n in range(16_384 + 1)]
    assert client.write(*((INSERT, entity) for entity in rules))[-2:] == [
        "OK",
        "RESOURCE_EXHAUSTED",
    ]
    with refused("UNIMPLEMENTED"):
        client.write((INSERT, to_port(b"\x09")), atomicity=p4r.WriteRequest.ROLLBACK_ON_ERROR)
    with pytest.raises(grpc.RpcError) as caught:
        client.read(entry(PORTS), entry("no such table"), p4r.Entity(register_entry={}))
    assert outcomes(caught.value) == ["OK", "INVALID_ARGUMENT", "UNIMPLEMENTED"]


def test_a_default_is_set_read_and_reset(client):
    wanted = entry(LAYOUT, is_default_action=True)
    initial = client.read(wanted)
    changed = entry(LAYOUT, [], "flowset.record", [b"\x01"] * 9, is_default_action=True)
    assert client.write((MODIFY, changed)) == ["OK"]
    assert client.read(wanted) == [changed] != initial
    assert client.write((MODIFY, wanted)) == ["OK"]
    assert client.read(wanted) == initial


def test_packets_go_out_and_come_in_and_are_counted(client):
    rule = entry(ACL, proto_is(b"\x11"), "permit", priority=1)
    cpu = (510).to_bytes(2)
    route = [
        entry(ROUTES, [], "to_virtual_port", [b"\x01"]),
        to_port(b"\x01", cpu),
        entry("ingress.routing.next_hops", exact(cpu), "bridge", [b"\xff\xff"]),
    ]
    assert set(client.write(*((INSERT, entity) for entity in [rule, *route]))) == {"OK"}
    frame = bytes(ETHER / IP(src="10.0.0.1", dst="10.0.0.2") / UDP() / b"hello")
    for _ in range(3):
        client.send(packet={"payload": frame})
        assert next(client.stream).packet.payload == frame

    def counted(entity):
        (found,) = client.read(entity)
        data = getattr(found, found.WhichOneof("entity")).data
        return data.packet_count, data.byte_count

    indexed = {"counter_id": PROGRAM.ids["received"], "index": {"index": 510}}
    direct = {"table_entry": entry(ACL, proto_is(b"\x11"), priority=1).table_entry}
    for kind, fields in (("counter_entry", indexed), ("direct_counter_entry", direct)):
        assert counted(p4r.Entity(**{kind: fields})) == (3, 3 * len(frame))
        written = p4r.Entity(**{kind: fields | {"data": {"packet_count": 7, "byte_count": 9}}})
        assert client.write((MODIFY, written), (INSERT, written)) == ["OK", "INVALID_ARGUMENT"]
        assert counted(p4r.Entity(**{kind: fields})) == (7, 9)
    assert len(client.read(p4r.Entity(counter_entry={}))) == 3 * 512
    assert client.write((DELETE, rule)) == client.write((INSERT, rule)) == ["OK"]
    assert counted(p4r.Entity(direct_counter_entry=direct)) == (0, 0)


def test_a_new_configuration_clears_the_tables_and_can_be_read_back(client):
    client.write((INSERT, to_port(b"\x01")))
    client.configure(Set.VERIFY)
    assert client.read(entry(PORTS)) == [to_port(b"\x01")]
    client.configure()
    assert client.read(entry(PORTS)) == []
    request = p4r.GetForwardingPipelineConfigRequest(device_id=1)
    assert client.stub.GetForwardingPipelineConfig(request).config == PROGRAM.config


@only_embedded
def test_it_takes_only_its_own_program_and_says_so(client):
    client.write((INSERT, to_port(b"\x01")))
    compiled = json.loads(PROGRAM.config.p4_device_config)
    compiled["program"] = "/elsewhere/switch.p4"
    same = {"p4info": PROGRAM.info, "p4_device_config": json.dumps(compiled, indent=2).encode()}
    client.configure(Set.RECONCILE_AND_COMMIT, same)
    compiled["register_arrays"][0]["size"] += 1
    edited = same | {"p4_device_config": json.dumps(compiled).encode()}
    for config in (built_in(False).config, edited, same | {"p4_device_config": b"\xff"}):
        with refused("INVALID_ARGUMENT", "only its built-in program"):
            client.configure(config=config)
    with refused("NOT_FOUND"):
        client.configure(Set.COMMIT, None)
    assert client.read(entry(PORTS)) == [to_port(b"\x01")]

    client.configure(Set.VERIFY_AND_SAVE)
    client.write((INSERT, to_port(b"\x02")))
    client.configure(Set.COMMIT, None)
    assert client.read(entry(PORTS)) == [to_port(b"\x02")]


@only_embedded
def test_a_backups_packet_is_answered_with_an_error(client, address):
    with Client(address) as backup:
        backup.bid(1)
        backup.send(packet={"payload": b"x"})
        error = next(backup.stream).error
    assert (error.canonical_code, error.packet_out.packet_out.payload) == (7, b"x")
