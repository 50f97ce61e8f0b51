"""The interpreter means what P4 means, and the BfRt stand-in refuses what the real server does."""

import json
import queue
import zlib

import grpc
import pytest
from finsy.proto import rpc_status

from hopscope.targets.bfrt.stubs import VARIABLE, compile_proto
from support import wait_for
from support.tofino.bfrt import ALL_PIPES
from support.tofino.bfrt.protocol import PROTO, SERVICE, SUBSET, messages
from support.tofino.chip import Chip
from support.tofino.p4 import P4Error
from support.tofino.server import StandIn

PROGRAM = """
header h_t { bit<8> a; bit<8> b; bit<32> out_; }
header more_t { bit<512> bits; }
struct hs_t { h_t h; more_t more; }
struct m_t { bit<32> unset; }
parser P(packet_in packet, out hs_t hdr, out m_t meta, out ingress_intrinsic_metadata_t i) {
    state start {
        packet.extract(i);
        packet.advance(PORT_METADATA_SIZE);
        packet.extract(hdr.h);
        transition select(hdr.h.a, hdr.h.b) { (0xe0 &&& 0xf0, 1 .. 2): more; default: accept; }
    }
    state more { packet.extract(hdr.more); transition accept; }
}
control ingress(inout hs_t hdr, inout m_t meta, in ingress_intrinsic_metadata_t i,
                in ingress_intrinsic_metadata_from_parser_t parsed,
                inout ingress_intrinsic_metadata_for_deparser_t deparser,
                inout ingress_intrinsic_metadata_for_tm_t tm) {
    bit<8> a = hdr.h.a;
    bit<8> b = hdr.h.b;
    bit<32> x = 0;
    DECLARATIONS
    apply { if (a != 0) { tm.ucast_egress_port = 1; } STATEMENTS hdr.h.out_ = x; }
}
control D(packet_out packet, inout hs_t hdr, in m_t meta) { apply { packet.emit(hdr); } }
parser EP(packet_in packet, out hs_t hdr, out m_t meta, out egress_intrinsic_metadata_t i) {
    state start { packet.extract(i); transition accept; }
}
control egress(inout hs_t hdr, inout m_t meta, in egress_intrinsic_metadata_t i,
               in egress_intrinsic_metadata_from_parser_t parsed,
               inout egress_intrinsic_metadata_for_deparser_t deparser) { apply {} }
Pipeline(P(), ingress(), D(), EP(), egress(), D()) pipe;
"""
REGISTER = """
Register<bit<32>, bit<8>>(201) r;
RegisterAction<bit<32>, bit<8>, bit<32>>(r) add = {
    void apply(inout bit<32> held, out bit<32> old) { old = held; held = held + (bit<32>)b; }
};
"""


@pytest.fixture
def tiny(tmp_path):
    """Makes a chip from statements and declarations. They have `a` and `b`, and set `x`."""

    def make(statements, declarations=""):
        source = tmp_path / "tiny.p4"
        text = PROGRAM.replace("DECLARATIONS", declarations).replace("STATEMENTS", statements)
        source.write_text(text)
        return Chip("tofino2", source=source)

    return make


def result(chip, a=200, b=100, port=0):
    return int.from_bytes(chip.egress(chip.ingress(bytes([a, b]), port, 0), 0)[2:6])


def crc_of_digits(parameters):
    declarations = f"""CRCPolynomial<bit<32>>({parameters}) p;
                       Hash<bit<32>>(HashAlgorithm_t.CUSTOM, p) h;"""
    return "x = h.get({ 72w0x313233343536373839 });", declarations


@pytest.mark.parametrize(
    ("statements", "declarations", "expected"),
    [
        ("x = (a + b) ++ (b - a) ++ (a |+| b) ++ (b |-| a);", "", 0x2C9CFF00),
        ("x = (bit<32>)(a << 1 >> 1 + 1);", "", 36),
        ("x = a & 8 == 8 ? 32w1 : 32w2;", "", 1),
        ("x = (bit<32>)(int<32>)((int<8>)a >> 2);", "", 2**32 - 14),
        ("x[15:4][7:0] = min(a, b); x[0:0] = 1;", "", 0x641),
        ("@stage(3) { f(x[7:0]); }", "action f(inout bit<8> y) { y = 1; x = x + 0x102; }", 0x101),
        ("f();", "action f() { x = 1; if (a > b) { return; } x = 2; }", 1),
        ("hdr.h = { 1, 1, 7 }; exit;", "", 7),
        ("if (a == 0 && add.execute(0) == 0) {} x = add.execute(0);", REGISTER, 0),
        ("x = h.get({ a, b });", "Hash<bit<32>>(HashAlgorithm_t.CRC32) h;", zlib.crc32(b"\xc8d")),
        (
            "x[15:0] = h.get({ 72w0x313233343536373839 });",
            "Hash<bit<16>>(HashAlgorithm_t.CRC16) h;",
            0xBB3D,
        ),
        (*crc_of_digits("0x1edc6f41, true, false, false, 0xffffffff, 0xffffffff"), 0xE3069283),
        (*crc_of_digits("0x04c11db7, false, false, false, 0xffffffff, 0"), 0x0376E6E7),
        ("x[15:0] = sum.update({ a, b, hdr.more.bits });", "Checksum() sum;", 0x379B),
    ],
)
def test_semantics(tiny, statements, declarations, expected):
    assert result(tiny(statements, declarations)) == expected


@pytest.mark.parametrize("statements", ["x = meta.unset;", "x = hdr.more.bits[31:0];", "f(x);"])
def test_what_is_undefined_is_garbage(tiny, statements):
    chip = tiny(statements, "action f(out bit<32> y) {}")
    assert result(chip) != result(chip)


def test_a_short_frame_is_a_parser_error_and_no_port_is_a_drop(tiny):
    chip = tiny("x = (bit<32>)parsed.parser_err;")
    assert [result(chip, 0xE7, b) for b in (2, 3)] == [2, 0]
    assert chip.ingress(b"\0", 0, 0) is None


def test_the_longest_prefix_and_the_lowest_priority_win(tiny):
    chip = tiny(
        "if (prefixes.apply().miss) { rules.apply(); }",
        """action set(bit<32> to) { x = to; }
           table prefixes { key = { a: lpm @name("a"); } actions = { set; } }
           table rules { key = { b: ternary @name("b"); } actions = { set; } }""",
    )
    for length in (4, 1):
        chip.write("ingress.prefixes", {"a": (0xC0, length)}, "ingress.set", {"to": length})
    for priority, mask in ((8, 1), (9, 0)):
        chip.write("ingress.rules", {"b": (1, mask)}, "ingress.set", {"to": priority}, priority)
    assert [result(chip, *ab) for ab in ((0xC1, 0), (0x81, 0), (1, 1), (1, 0))] == [4, 1, 8, 9]


def test_each_pipe_has_its_own_register(tiny):
    chip = tiny("x = add.execute(a);", REGISTER)
    assert [result(chip, port=port) for port in (0, 128, 1)] == [0, 0, 100]
    assert chip.registers["ingress.r"][:, 200, 0].tolist() == [200, 100, 0, 0]


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("add.execute(0); add.execute(1);", "twice"),
        ("add.execute(a + 1);", "201 entries"),
        ("x = a;", "bit<8> where bit<32>"),
        ("tm.mcast_grp_a = 1;", "not modelled"),
    ],
)
def test_what_the_chip_cannot_do_is_an_error(tiny, statements, message):
    with pytest.raises(P4Error, match=message):
        result(tiny(statements, REGISTER))


class Client:
    def __init__(self, server):
        self.server, self.pb = server, messages()
        self.channel = grpc.insecure_channel(server.address)
        self.specs = {t["name"].partition(".")[2]: t for t in json.loads(server.schema)["tables"]}
        self.head = {"client_id": 1, "target": {"pipe_id": ALL_PIPES}}
        self.outgoing = queue.SimpleQueue()
        self.outgoing.put(self.pb.StreamMessageRequest(client_id=1, subscribe={}))
        requests = (request.SerializeToString() for request in iter(self.outgoing.get, None))
        self.stream = self.channel.stream_stream(f"/{SERVICE}/StreamChannel")(requests)
        next(self.stream)

    def call(self, rpc, metadata=(), **fields):
        request = getattr(self.pb, f"{rpc}Request")(**fields).SerializeToString()
        return b"".join(self.channel.unary_stream(f"/{SERVICE}/{rpc}")(request, metadata=metadata))

    def bind(self):
        config = [{"p4_name": self.server.program}]
        self.call("SetForwardingPipelineConfig", client_id=1, config=config)

    def entry(self, table, key, **more):
        spec = self.specs[table]
        field = {"field_id": spec["key"][0]["id"], "exact": {"value": key}}
        return {"table_entry": {"table_id": spec["id"], "key": {"fields": [field]}, **more}}

    def edge(self, key, *fields):
        (action,) = (a for a in self.specs[EDGES]["action_specs"] if a["name"].endswith(".edge"))
        return self.entry(EDGES, key, data={"action_id": action["id"], "fields": fields})

    def write(self, entities, kind="INSERT", **more):
        """Returns the name of the code of each update that the error describes."""
        updates = [{"type": kind, "entity": entity} for entity in entities]
        try:
            self.call("Write", **self.head, updates=updates, **more)
        except grpc.RpcError as error:
            details = dict(error.trailing_metadata()).get("grpc-status-details-bin")
            if not details:
                raise
            names = {code.value[0]: code.name for code in grpc.StatusCode}
            errors = rpc_status.Status.FromString(details).details
            return [names[self.pb.Error.FromString(e.value).canonical_code] for e in errors]
        return []

    def read(self, *entities):
        response = self.pb.ReadResponse.FromString(
            self.call("Read", **self.head, entities=entities)
        )
        entries = (entity.table_entry for entity in response.entities)
        return [[int.from_bytes(field.stream) for field in e.data.fields] for e in entries]

    def sync(self, table):
        operation = {"table_id": self.specs[table]["id"], "table_operations_type": "Sync"}
        return self.write([{"table_operation": operation}])


EDGES, PAIRS = "ingress.flowset.edge_ports", "ingress.flowset.counts_0.totals"


@pytest.fixture
def unbound():
    with StandIn(Chip("tofino2")) as server:
        client = Client(server)
        yield client
        client.outgoing.put(None)
        client.channel.close()


@pytest.fixture
def client(unbound):
    unbound.bind()
    return unbound


def test_an_unbound_client_is_refused_unless_it_names_the_program(unbound):
    with pytest.raises(grpc.RpcError, match="Unable to get bound_program"):
        unbound.write([unbound.edge(b"\0\1")])
    assert unbound.write([unbound.edge(b"\0\1")], p4_name="hopscope_tofino2") == []


def test_an_id_is_taken_until_its_stream_ends(client):
    with pytest.raises(grpc.RpcError, match="same client id"):
        Client(client.server)
    client.outgoing.put(None)
    assert list(client.stream) == []
    Client(client.server).bind()


def test_errors_are_listed_up_to_the_last_one(client):
    unknown = {"field_id": 9, "stream": b"\0"}
    edges = [client.edge(key) for key in (b"\0\1", b"\1", b"\2\0", b"\0\1")]
    codes = client.write([*edges, client.edge(b"\0\2", unknown), client.edge(b"\0\3")])
    invalid = "INVALID_ARGUMENT"
    assert codes == ["OK", invalid, invalid, "ALREADY_EXISTS", invalid]
    assert len(client.server.chip.tables[EDGES].entries) == 2


def test_a_full_table_is_refused(client):
    table, chip = "ingress.routing.virtual_ports", client.server.chip
    spec = client.specs[table]
    action = spec["action_specs"][0]
    for number in range(spec["size"]):
        key = {"group": 1 + number // 256, "bucket": number % 256}
        chip.write(table, key, action["name"], {"port": 0})
    entry = client.entry(table, b"\0\0", data={"action_id": action["id"]})
    assert client.write([entry]) == ["RESOURCE_EXHAUSTED"]


@pytest.mark.parametrize(
    ("atomicity", "kept"), [("CONTINUE_ON_ERROR", 4), ("ROLLBACK_ON_ERROR", 0)]
)
def test_a_refusal_in_the_middle_of_a_batch(client, atomicity, kept):
    data = {"fields": [{"field_id": client.specs[PAIRS]["data"][0]["singleton"]["id"]}]}
    data["fields"][0]["stream"] = b"\0\0\0\1"
    pairs = [client.entry(PAIRS, n.to_bytes(4), data=data) for n in range(5)]
    edges = [client.edge(n.to_bytes(2)) for n in range(5)]
    for table, entities in ((PAIRS, pairs), (EDGES, edges)):
        client.server.refuse(table)
        assert client.write(entities, atomicity=atomicity) == ["OK", "OK", "RESOURCE_EXHAUSTED"]
    assert client.server.chip.registers[PAIRS][3].sum() == kept
    assert len(client.server.chip.tables[EDGES].entries) == kept


def test_a_register_is_stale_until_it_is_synced_or_read_from_hardware(client):
    client.server.chip.registers[PAIRS][1, 6:8] = 3, 4
    stale, fresh = [0] * 8, [0, 3, 0, 0, 0, 4, 0, 0]
    six, seven = (client.entry(PAIRS, index.to_bytes(4)) for index in (6, 7))
    assert client.read(six, seven) == [stale, stale]
    client.read(client.entry(PAIRS, b"\0\0\0\6", table_flags={"from_hw": True}))
    assert client.read(six, seven) == [fresh, stale]
    assert client.sync(PAIRS) == []
    assert client.read(six, seven) == [fresh, fresh]


def test_a_slow_sync_is_answered_before_it_ends(client):
    table, server = "ingress.count_routed.packets", client.server
    server.may_sync.clear()
    server.sync_limit_seconds = 0
    server.chip.counters[table][:, 5, 0] = 2
    assert client.sync(table) == []
    entry = client.entry(table, b"\0\0\0\5")
    assert client.read(entry) == [[0]]
    server.may_sync.set()
    wait_for(lambda: client.read(entry) == [[8]])


def test_a_warm_init_keeps_clients_and_a_restart_does_not(client):
    client.write([client.edge(b"\0\1")])
    client.server.warm_init()
    assert client.write([client.edge(b"\0\1")]) == []
    client.server.restart()
    other = Client(client.server)
    other.bind()
    assert other.read({"table_entry": {"table_id": client.specs[EDGES]["id"]}}) == [[]]


def test_the_first_connectors_are_in_different_pipes(client):
    keys = [{"fields": [{"field_id": 1, "exact": {"value": b"%d/0" % n}}]} for n in (1, 2, 3, 4)]
    found = client.read(*({"table_entry": {"table_id": 0xFF010005, "key": key}} for key in keys))
    assert found == [[client.server.device_port(n)] for n in (1, 2, 3, 4)]
    assert {port >> 7 for (port,) in found} == {0, 1, 2, 3}


def declarations(path):
    """Each field, enum value and method, with all that decides its form on the wire."""
    file = compile_proto(path).file[-1]

    def of_message(name, message):
        for f in message.field:
            group = f.HasField("oneof_index") and message.oneof_decl[f.oneof_index].name
            yield name, f.name, f.number, f.label, f.type, f.type_name, group
        yield from of_scope(name, message.nested_type, message.enum_type)

    def of_scope(name, messages, enums):
        for message in messages:
            yield from of_message(f"{name}.{message.name}", message)
        yield from ((name, e.name, v.name, v.number) for e in enums for v in e.value)

    methods = {
        (s.name, m.name, m.input_type, m.output_type, m.client_streaming, m.server_streaming)
        for s in file.service
        for m in s.method
    }
    return methods | set(of_scope(file.package, file.message_type, file.enum_type))


@pytest.mark.skipif(PROTO == SUBSET, reason=f"{VARIABLE} does not name an SDE's bfruntime.proto")
def test_our_subset_of_the_protocol_is_the_vendors():
    assert declarations(SUBSET) < declarations(PROTO)
