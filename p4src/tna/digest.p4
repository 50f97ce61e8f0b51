// LossRadar's traffic digest: an invertible Bloom filter of packet signatures. The controller adds
// the pipes' digests, subtracts the downstream ones from the upstream one, and peels the lost
// packets. v1model/digest.p4 fills the same cells, for a link with a Tofino at its other end.
#ifndef HOPSCOPE_DIGEST_P4
#define HOPSCOPE_DIGEST_P4

#include "epoch.p4"
#include "flow_key.p4"
#include "metadata.p4"

typedef bit<SLOT_BITS> slot_t;  // a meter's place in the registers of its kind
typedef bit<(1 + SLOT_BITS + DIGEST_BITS)> digest_index_t;

#define DIGEST_ENTRIES (2 << SLOT_BITS << DIGEST_BITS)

struct signature_t {
    bit<32> fields;  // IP id (16), ttl (8), proto (8)
    bit<32> tally;   // serial (16), SYN (1), 1 (15)
    bit<32> hash;    // each part's index starts ten bits further down
}

// Everything that changes on the way comes from the tag, so both ends see the same signature.
control Sign(in tna_headers_t hdr, in flow_key_t flow_key, in tag_t tag,
             out signature_t signature) {
    Hash<bit<32>>(HashAlgorithm_t.CRC32) crc;

    action hash() {
        signature.hash = crc.get({ flow_key.src, flow_key.dst, flow_key.ports, hdr.bridge.id,
                                   tag.ttl, flow_key.proto, tag.time, tag.serial,
                                   hdr.bridge.syn_and_one });
    }

    apply {
        hash();
        signature.fields[31:16] = hdr.bridge.id;
        signature.fields[15:8] = tag.ttl;
        signature.fields[7:0] = flow_key.proto;
        signature.tally[31:16] = tag.serial;
        signature.tally[15:0] = hdr.bridge.syn_and_one;
    }
}

control DigestPart(in flow_key_t flow_key, in tag_t tag, in signature_t signature, in slot_t slot,
                   in bit<DIGEST_BITS> cell) {
    // The XOR of the packets' sources, and of their destinations.
    Register<pair_t, digest_index_t>(DIGEST_ENTRIES) addresses;
    RegisterAction<pair_t, digest_index_t, bit<32>>(addresses) add_addresses = {
        void apply(inout pair_t held) {
            held.first = held.first ^ flow_key.src;
            held.second = held.second ^ flow_key.dst;
        }
    };

    // The XOR of their ports, and of their other fields.
    Register<pair_t, digest_index_t>(DIGEST_ENTRIES) fields;
    RegisterAction<pair_t, digest_index_t, bit<32>>(fields) add_fields = {
        void apply(inout pair_t held) {
            held.first = held.first ^ flow_key.ports;
            held.second = held.second ^ signature.fields;
        }
    };

    // The XOR of their times, and the sum of their tallies. An ALU does one thing to a word, so
    // what shares a word with the count is summed too.
    Register<pair_t, digest_index_t>(DIGEST_ENTRIES) tallies;
    RegisterAction<pair_t, digest_index_t, bit<32>>(tallies) add_tally = {
        void apply(inout pair_t held) {
            held.first = held.first ^ tag.time;
            held.second = held.second + signature.tally;
        }
    };

    apply {
        add_addresses.execute(BANK(tag.epoch) ++ slot ++ cell);
        add_fields.execute(BANK(tag.epoch) ++ slot ++ cell);
        add_tally.execute(BANK(tag.epoch) ++ slot ++ cell);
    }
}

control Record(in flow_key_t flow_key, in tag_t tag, in signature_t signature, in slot_t slot) {
    DigestPart() part_0;
    DigestPart() part_1;
    DigestPart() part_2;

    apply {
        part_0.apply(flow_key, tag, signature, slot, signature.hash[31:32 - DIGEST_BITS]);
        part_1.apply(flow_key, tag, signature, slot, signature.hash[21:22 - DIGEST_BITS]);
        part_2.apply(flow_key, tag, signature, slot, signature.hash[11:12 - DIGEST_BITS]);
    }
}

#endif
