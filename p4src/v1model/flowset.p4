// FlowRadar's encoded flowset: a filter that tells new flows from known ones, and a counting table
// from which the controller peels each flow with its packets and bytes.
#ifndef HOPSCOPE_FLOWSET_P4
#define HOPSCOPE_FLOWSET_P4

#include "epoch.p4"
#include "flow_key.p4"
#include "metadata.p4"
#include "mixer.p4"

// These sizes bind BMv2, which spends about 130 bytes on a word of any width. Native targets
// allocate what the plan asks for.

// A Bloom filter in up to 8 parts. A flow sets 3 bits of one word in each, which costs about
// 5% more memory than 24 separate bits, and a third of the accesses.
@name(".flow_filter") register<bit<64>>(96 * 1024) flow_filter;

// A cell starts with two words: the number of flows above the XOR of their entries, then packets
// (64 bits) above bytes (64). That of a wide key goes on with the XOR of their addresses. Each hash
// has its own part, so no key lands twice in one cell. Narrow and wide keys have a flowset each.
@name(".flow_table")
@narrow_entry(NARROW_KEY(AS_LAYOUT, entered))
@wide_entry(WIDE_KEY(AS_LAYOUT, entered))
@address_words(ADDRESS_WORDS)
register<bit<128>>(1 << 18) flow_table;

control Flowset(in metadata_t meta, in port_t port, in epoch_t epoch, in bool is_too_deep) {
    bit<64> mixed;
    bit<1> entered;
    bit<128> entry;
    bit<64> unseen_bits;

    bit<4> filter_parts;
    bit<32> filter_part_words;
    bit<32> filter_at;
    bit<4> table_parts;
    bit<32> table_part_cells;
    bit<32> table_at;

    action record(bit<64> seed, bit<4> filter_hashes, bit<32> filter_size,
                  bit<32> filter_first_word, bit<32> filter_bank_words, bit<4> table_hashes,
                  bit<32> table_size, bit<32> table_first_word, bit<32> table_bank_words) {
        mixed = seed;
        filter_parts = filter_hashes;
        filter_part_words = filter_size;
        filter_at = filter_first_word + BANK(epoch.live) * filter_bank_words;
        table_parts = table_hashes;
        table_part_cells = table_size;
        table_at = table_first_word + BANK(epoch.live) * table_bank_words;
    }

    table layout {
        actions = { record; NoAction; }
        default_action = NoAction;
    }

    table wide_layout {
        actions = { record; NoAction; }
        default_action = NoAction;
    }

    // Whether a packet enters the fabric here is part of its entry. That lets totals count it once,
    // even when a loop brings it back.
    action edge() {
        entered = 1;
    }

    table edge_ports {
        key = { port: exact @name("port"); }
        actions = { edge; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }

    action filter(in bit<64> lane) {
        bit<32> at = filter_at + SCALE(lane, filter_part_words);
        bit<64> bits = (64w1 << lane[31:26]) | (64w1 << lane[25:20]) | (64w1 << lane[19:14]);
        bit<64> word;
        flow_filter.read(word, at);
        flow_filter.write(at, word | bits);
        unseen_bits = unseen_bits | (bits & ~word);
        filter_at = filter_at + filter_part_words;
    }

    action add_flow(in bit<32> at) {
        bit<128> word;
        flow_table.read(word, at);
        flow_table.write(at, (word ^ entry) + (128w1 << KEY_BITS));
        XOR_ADDRESSES(flow_table, at)
    }

    action add_packet(in bit<32> at) {
        bit<128> word;
        flow_table.read(word, at + 1);
        flow_table.write(at + 1, word + (64w1 ++ (bit<64>)meta.flow_bytes));
    }

#define FILTER(part, lane) if (filter_parts > part) { filter(mixed * lane); }
#define COUNT(part, lane)                                                               \
    if (table_parts > part) {                                                           \
        bit<32> cell = part * table_part_cells + SCALE(mixed * lane, table_part_cells); \
        bit<32> at = table_at + (2 + (bit<32>)meta.address_words) * cell;               \
        if (unseen_bits != 0) { add_flow(at); }                                         \
        add_packet(at);                                                                 \
    }

    apply {
        mixed = 0;
        filter_parts = 0;
        filter_part_words = 0;
        filter_at = 0;
        table_parts = 0;
        table_part_cells = 0;
        table_at = 0;
        if (meta.is_wide == 0) {
            layout.apply();
        } else if (meta.address_words == 0) {
            count_in_bank(epoch.live, UNMETERED_PACKETS);
        } else {
            wide_layout.apply();
            set_in_bank(epoch.live, HAS_WIDE_FLOWS);
        }
        if (table_parts > 0) {
            if (is_too_deep) {
                count_in_bank(epoch.live, TOO_DEEP_PACKETS);
            }
            entered = 0;
            edge_ports.apply();
            entry = (bit<128>)entered << SPARE_BIT | meta.key;
            ABSORB_WORD(mixed, entry)
            ABSORB_ADDRESSES(mixed)

            unseen_bits = 0;
            FILTER(0, LANE_4)
            FILTER(1, LANE_5)
            FILTER(2, LANE_6)
            FILTER(3, LANE_7)
            FILTER(4, LANE_8)
            FILTER(5, LANE_9)
            FILTER(6, LANE_10)
            FILTER(7, LANE_11)

            COUNT(0, LANE_0)
            COUNT(1, LANE_1)
            COUNT(2, LANE_2)
            COUNT(3, LANE_3)
        }
    }
}

#endif
