// What users add to a P4 program, beyond what ours has: test_translator.py runs it on both switches.
#include <core.p4>
#include <v1model.p4>

error { Refused }

header first_t {
    bit<3> kind;
    bit<13> odd;
    bit<8> shift;
    bit<8> small;
    bit<64> big;
}

header wide_t {
    bit<128> address;
    bit<4> before;
    bit<100> across;
    bit<160> opaque;
}

header result_t {
    bit<8> failure;
    bit<8> choice;
    bit<64> number;
    bit<128> total;
    bit<32> length;
}

struct headers_t {
    result_t result;
    first_t first;
    first_t copy;
    wide_t wide;
}

struct pair_t {
    bit<7> a;
    bool b;
}

struct metadata_t {
    pair_t pair;
    bit<8> peeked;
}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta,
             inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.first);
        verify(hdr.first.kind != 7, error.Refused);
        meta.peeked = packet.lookahead<bit<8>>();
        transition select(hdr.first.kind, meta.peeked[1:0]) {
            (0 .. 2, _): wide;
            (4, 1): wide;
            default: accept;
        }
    }

    state wide {
        packet.extract(hdr.wide);
        transition accept;
    }
}

control ingress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    register<bit<100>>(8) totals;
    register<bit<5>>(6) narrow;
    counter(8, CounterType.packets_and_bytes) by_kind;
    direct_counter(CounterType.packets_and_bytes) by_rule;

    action choose(bit<8> choice) {
        hdr.result.choice = hdr.result.choice + choice;
    }

    action add(bit<128> amount) {
        hdr.result.total = hdr.result.total + amount;
    }

    action branch() {
        if (hdr.first.small > 100) {
            hdr.result.number = hdr.result.number |+| hdr.first.big;
        } else {
            hdr.result.number = -hdr.result.number;
        }
    }

    action leave() {
        hdr.result.choice = 0xee;
        exit;
    }

    table rules {
        key = {
            hdr.first.kind: exact;
            hdr.first.small: ternary;
            hdr.wide.isValid(): exact;
        }
        actions = { choose; branch; leave; }
        default_action = branch;
        counters = by_rule;
        const entries = {
            (0, 0x80 &&& 0x80, true): choose(1);
            (0, 0xc0 &&& 0xc0, true): choose(2);
            (0, _, true): choose(3);
            (5, 1 &&& 1, false): leave();
        }
    }

    table addresses {
        key = { hdr.wide.address: ternary; }
        actions = { add; NoAction; }
        default_action = add(0x1_0000_0000_0000_0001);
        const entries = {
            128w1 << 127 &&& 128w1 << 127: add(128w7 << 100);
            128w1 << 126 &&& (128w1 << 126 | 1): add(9);
        }
    }

    table nested {
        key = { hdr.first.shift: lpm; }
        actions = { choose; }
        const entries = {
            0x80 &&& 0x80: choose(16);
            0xc0 &&& 0xe0: choose(32);
            0xf8 &&& 0xf8: choose(64);
        }
    }

    table masked {
        key = { hdr.first.small & 0x06: exact @name("bits"); }
        actions = { choose; }
        const entries = { 2: choose(4); }
    }

    apply {
        std.egress_spec = std.ingress_port;
        if (std.ingress_port == 510) { exit; }
        hdr.result = { 0, 0, 0, 0, 0 };
        if (std.parser_error != error.NoError) {
            hdr.result.failure = std.parser_error == error.Refused ? 8w1 : 8w2;
            return;
        }
        by_kind.count((bit<32>)hdr.first.kind);
        meta.pair = { hdr.first.odd[8:2], hdr.first.small < hdr.first.shift };
        hdr.result.number = (hdr.first.big << hdr.first.shift) ^ (hdr.first.big >> (hdr.first.shift & 63));

        bit<5> count = 31;
        narrow.read(count, (bit<32>)hdr.first.kind);
        narrow.write((bit<32>)hdr.first.kind, count + 3);
        hdr.first.odd[4:0] = count;

        if (hdr.wide.isValid()) {
            bit<100> total;
            totals.read(total, (bit<32>)hdr.wide.before & 7);
            total = total * 3 - hdr.wide.across;
            totals.write((bit<32>)hdr.wide.before & 7, total);
            hdr.wide.across = ~total >> hdr.first.shift[6:0];
            hdr.result.total = (bit<128>)total;
            addresses.apply();
        }
        if (rules.apply().miss && !(hdr.first.small == 3)) {
            hdr.copy = hdr.first;
        }
        nested.apply();
        masked.apply();
        if (hdr.first.kind == 6 && hdr.first.shift > 200) { mark_to_drop(std); }
    }
}

control egress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (hdr.result.isValid()) {
            if (meta.pair.b && meta.pair.a > 120) { mark_to_drop(std); }
            if (meta.pair.a < 10) { hdr.wide.setInvalid(); }
            hdr.result.length = std.packet_length;
        }
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply { packet.emit(hdr); }
}

control Nothing(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

V1Switch(Parse(), Nothing(), ingress(), egress(), Nothing(), Deparse()) main;
