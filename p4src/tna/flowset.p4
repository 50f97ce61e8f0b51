// FlowRadar's encoded flowset: a filter that tells new flows from known ones, and a counting table
// from which the controller peels each flow with its packets and bytes. Each pipe has its own.
#ifndef HOPSCOPE_FLOWSET_P4
#define HOPSCOPE_FLOWSET_P4

#include "epoch.p4"
#include "flow_key.p4"
#include "metadata.p4"
#include "mixer.p4"
#include "sums.p4"

#define PATTERN_BITS 10

typedef bit<(1 + FILTER_BITS)> filter_index_t;
typedef bit<(1 + FLOW_BITS)> flow_index_t;

// One part of a Bloom filter. A flow sets several bits of one word, which the controller's table
// of patterns chooses: registers of single bits would take it 32 times as long to read.
control FilterPart(in bit<1> bank, in bit<FILTER_BITS> word, in bit<PATTERN_BITS> pattern,
                   out bit<32> unseen_bits) {
    bit<32> bits;

    Register<bit<32>, filter_index_t>(2 << FILTER_BITS) words;
    RegisterAction<bit<32>, filter_index_t, bit<32>>(words) set = {
        void apply(inout bit<32> held, out bit<32> unseen) {
            unseen = ~held & bits;
            held = held | bits;
        }
    };

    action choose(bit<32> mask) {
        bits = mask;
    }

    table patterns {
        key = { pattern: exact @name("pattern"); }
        actions = { choose; }
        const default_action = choose(0);
        size = 1 << PATTERN_BITS;
    }

    apply {
        patterns.apply();
        unseen_bits = set.execute(bank ++ word);
    }
}

// The keys in one part of the counting table.
control KeysPart(in flow_key_t flow_key, in bit<32> tally, in bit<1> bank, in bit<FLOW_BITS> cell) {
    // The XOR of the flows' sources, and of their destinations.
    Register<pair_t, flow_index_t>(2 << FLOW_BITS) addresses;
    RegisterAction<pair_t, flow_index_t, bit<32>>(addresses) add_addresses = {
        void apply(inout pair_t held) {
            held.first = held.first ^ flow_key.src;
            held.second = held.second ^ flow_key.dst;
        }
    };

    // The XOR of their ports, and the sum of their tallies: 0 (7), entered (1), proto (8), 1 (16).
    // An ALU does one thing to a word, so what shares a word with the count is summed too.
    Register<pair_t, flow_index_t>(2 << FLOW_BITS) tallies;
    RegisterAction<pair_t, flow_index_t, bit<32>>(tallies) add_tally = {
        void apply(inout pair_t held) {
            held.first = held.first ^ flow_key.ports;
            held.second = held.second + tally;
        }
    };

    apply {
        add_addresses.execute(bank ++ cell);
        add_tally.execute(bank ++ cell);
    }
}

// And its packets and bytes. Both wrap.
control TotalsPart(in bit<32> bytes, in bit<1> bank, in bit<FLOW_BITS> cell) {
    Register<pair_t, flow_index_t>(2 << FLOW_BITS) totals;
    RegisterAction<pair_t, flow_index_t, bit<32>>(totals) add_packet = {
        void apply(inout pair_t held) {
            held.first = held.first + 1;
            held.second = held.second + bytes;
        }
    };

    apply {
        add_packet.execute(bank ++ cell);
    }
}

// DO gets a part's number, and its lane of the hashes.
#define PARTS_2(DO) DO(0, HIGH_LANE, a) DO(1, LOW_LANE, a)
#define PARTS_3(DO) PARTS_2(DO) DO(2, HIGH_LANE, b)
#define PARTS_4(DO) PARTS_3(DO) DO(3, LOW_LANE, b)
#define ZEROS_2 (0, 0)
#define ZEROS_3 (0, 0, 0)
#define ZEROS_4 (0, 0, 0, 0)
#define PASTE(name, number) name##number
#define NUMBERED(name, number) PASTE(name, number)
#define EACH_PART(DO) NUMBERED(PARTS_, FLOW_PARTS)(DO)
#define EACH_FILTER_PART(DO) NUMBERED(PARTS_, FILTER_PARTS)(DO)

#define DECLARE_FILTER(n, LANE, half) FilterPart() filter_##n; bit<32> unseen_##n;
#define DECLARE_PART(n, LANE, half) KeysPart() keys_##n; TotalsPart() counts_##n;
#define UNSEEN(n, LANE, half) unseen_##n: ternary;
#define FILTER(n, LANE, half)                                     \
    filter_##n.apply(bank, LANE(lanes.words_##half, FILTER_BITS), \
                     LANE(lanes.patterns_##half, PATTERN_BITS), unseen_##n);
#define COUNT(n, LANE, half) counts_##n.apply(bytes, bank, LANE(lanes.cells_##half, FLOW_BITS));
#define ENTER(n, LANE, half) \
    keys_##n.apply(flow_key, tally, bank, LANE(lanes.cells_##half, FLOW_BITS));

control Flowset(in flow_key_t flow_key, in metadata_t meta, in port_t port, in bit<1> bank) {
    Mix() mix;
    EACH_FILTER_PART(DECLARE_FILTER)
    EACH_PART(DECLARE_PART)

    bit<32> flow_seed;
    bit<32> tally;
    bit<32> bytes;
    bit<32> bytes_less_carry;
    lanes_t lanes;

    // The bytes of part 0's cells again, in full. They say how often a large flow's have wrapped.
    Register<pair_t, flow_index_t>(2 << FLOW_BITS) whole_bytes;
    WIDE_SUM(whole_bytes, flow_index_t, bytes, bytes_less_carry);

    action record(bit<32> seed) {
        flow_seed = seed;
        tally[15:0] = 1;
    }

    table layout {
        actions = { record; }
        default_action = record(0);
        size = 1;
    }

    // Whether a packet enters the fabric here is part of its key. That lets totals count it once,
    // even when a loop brings it back.
    action edge() {
        tally[31:24] = 1;
    }

    action inner() {
        tally[31:24] = 0;
    }

    table edge_ports {
        key = { port: exact @name("port"); }
        actions = { edge; @defaultonly inner; }
        const default_action = inner;
        size = 512;
    }

    // A condition cannot test so many bits.
    table known {
        key = { EACH_FILTER_PART(UNSEEN) }
        actions = { NoAction; }
        const entries = { NUMBERED(ZEROS_, FILTER_PARTS): NoAction(); }
        size = 1;
    }

    apply {
        layout.apply();
        edge_ports.apply();
        tally[23:16] = flow_key.proto;
        WIDEN(meta.flow_bytes, bytes, bytes_less_carry);
        mix.apply(flow_seed, flow_key.src, flow_key.dst, flow_key.ports, tally[31:16], lanes);

        if (meta.is_sound == 1 && HAS_KEY(meta)) {
            EACH_FILTER_PART(FILTER)
            add.execute(bank ++ HIGH_LANE(lanes.cells_a, FLOW_BITS));
            EACH_PART(COUNT)
            if (known.apply().miss) {
                EACH_PART(ENTER)
            }
        }
    }
}

#endif
