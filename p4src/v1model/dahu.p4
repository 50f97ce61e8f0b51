// Dahu's allowed-port bitmaps and non-minimal routes (Radhakrishnan, 2014, sections 4.3 and 4.4).
//
// The derouting count is part of the TTL, so that any IP packet has one. A derouting takes `step`
// off it, and a packet may be derouted while it is less than `young` below a multiple of 64.
#ifndef HOPSCOPE_DAHU_P4
#define HOPSCOPE_DAHU_P4

#include "candidates.p4"
#include "metadata.p4"

#define DAHU_PORTS 128

// Bytes, which are never cleared: of each port, then of each virtual port, and at the places that
// the prefixes name, of what they have derouted.
@name(".dahu_loads") register<bit<64>>(1 << 15) dahu_loads;

struct derouting_t {
    bit<8> step;
    bit<8> young;
    bit<8> least_ttl;  // with which the longer way is sure to end in time
}

control AllowedPorts(inout headers_t hdr, in metadata_t meta, inout standard_metadata_t std,
                     in derouting_t derouting, in candidates_t candidates, in bit<16> first,
                     in bit<16> count, in bit<16> virtual_port, in bit<64> flow) {
    bit<128> shortest_ports;
    bit<128> longer_ports;
    bit<128> way_back;
    bit<16> derouted_word;

    // `longer` is empty while the shortest paths have room. A port that is in both is faulty, and
    // is left to the packets that may not be derouted.
    action allow(bit<128> shortest, bit<128> longer, bit<16> load_word) {
        shortest_ports = shortest;
        longer_ports = longer;
        derouted_word = load_word;
    }

#define BITMAPS(table_name, ip, entries)            \
    table table_name {                              \
        key = { ip.dst: lpm @name("dst"); }         \
        actions = { allow; @defaultonly NoAction; } \
        const default_action = NoAction;            \
        size = entries;                             \
    }

    BITMAPS(bitmaps, hdr.ipv4, 16384)
    BITMAPS(ipv6_bitmaps, hdr.ipv6, 16384)

    // All ports toward the switch that the packet came from.
    action came_from(bit<128> ports) {
        way_back = ports;
    }

    table ways_back {
        key = { std.ingress_port: exact @name("port"); }
        actions = { came_from; @defaultonly NoAction; }
        const default_action = NoAction;
        size = DAHU_PORTS;
    }

    action add_load(in bit<16> at) {
        bit<64> bytes;
        dahu_loads.read(bytes, (bit<32>)at);
        dahu_loads.write((bit<32>)at, bytes + (bit<64>)std.packet_length);
    }

#define HAS_PORT(ports, port) ((ports >> port)[0:0] == 1)
#define TRY(candidate, place) \
    if (skipped == 32 && HAS_PORT(allowed, candidate)) { skipped = place; port = candidate; }
// Keeps one half of the allowed ports, by a bit of the hash where both have any.
#define HALVE(half, coin)                                                    \
    lower = allowed & ((128w1 << half) - 1);                                 \
    allowed = allowed >> half;                                               \
    if (lower != 0 && (allowed == 0 || flow[coin:coin] == 0)) { allowed = lower; } \
    else { port = port + half; }

    apply {
        shortest_ports = 0;
        longer_ports = 0;
        way_back = 0;
        derouted_word = 0;
        if (hdr.ipv4.isValid()) {
            bitmaps.apply();
        } else {
            ipv6_bitmaps.apply();
        }
        if (shortest_ports == 0) {
            return;
        }
        ways_back.apply();
        bit<8> ttl = IP(ttl);
        if (((64 - ttl) & 63) >= derouting.young || ttl < derouting.least_ttl) {
            longer_ports = 0;
        }
        bit<128> allowed = (shortest_ports ^ longer_ports) & ~way_back;
        if (allowed == 0) {  // While routes change, the neighbour's may be out of date.
            allowed = shortest_ports;
        }

        bit<8> port = 0;
        bit<16> skipped = 32;
        EACH_CANDIDATE(TRY)
        if (skipped < 32) {
            bit<16> chosen = virtual_port + skipped;
            chosen = chosen - first < count ? chosen : chosen - count;
            add_load(DAHU_PORTS + (chosen & 0x7fff));  // A live table has two halves.
        } else {
            bit<128> lower;
            HALVE(64, 0) HALVE(32, 1) HALVE(16, 2) HALVE(8, 3) HALVE(4, 4) HALVE(2, 5) HALVE(1, 6)
        }
        std.egress_spec = (port_t)port;
        add_load((bit<16>)port);
        if (!HAS_PORT(shortest_ports, port)) {
            add_load(derouted_word);
            SET_IP(ttl, ttl - derouting.step)
        }
    }
}

#endif
