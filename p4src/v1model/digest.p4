// LossRadar's traffic digest: an invertible Bloom filter of packet signatures. The controller
// subtracts the downstream digests of a link from its upstream one, and peels the lost packets.
#ifndef HOPSCOPE_DIGEST_P4
#define HOPSCOPE_DIGEST_P4

#include "epoch.p4"
#include "flow_key.p4"
#include "metadata.p4"
#include "mixer.p4"

// One pool for all of a node's meters. A digest starts with two words, of which the first counts
// the packets that the ACL denied. Then each cell has two:
//   XOR of the signatures' low 128 bits
//   sum of their checks (32 bits), their number (32), XOR of the signatures' other bits (64)
// The check is a hash of the signature. It tells one packet from several whose counts add to 1.
//
// In a fabric with a Tofino the cells are those of tna/digest.p4. Its tally then stands in place of
// the check, and has the SYN bit and the serial.
@name(".digests") @signature(PACKET_MARKS(AS_LAYOUT) FLOW_KEY(AS_LAYOUT))
register<bit<128>>(1 << 18) digests;

#define DIGEST_HEAD_WORDS 2

// Where a meter's digest is, and its shape. Both ends of a link have the same seed and shape.
struct digest_t {
    bit<32> first_word;
    bit<32> bank_words;
    bit<32> part_cells;
    bit<4> parts;
    bit<64> seed;
    bit<1> as_tofino;
}

#define DIGEST_AT(place, epoch) (place.first_word + BANK(epoch) * place.bank_words)

control Digest(in headers_t hdr, in metadata_t meta, in flow_key_t flow_key, in tag_t tag,
               in digest_t place) {
    bit<64> mixed;
    bit<128> headers;
    bit<64> stamp;
    bit<64> tally;
    bit<32> part_at;

    action insert(in bit<64> lane) {
        bit<32> at = part_at + 2 * SCALE(lane, place.part_cells);
        bit<128> word;
        digests.read(word, at);
        digests.write(at, word ^ headers);
        digests.read(word, at + 1);
        digests.write(at + 1, (word ^ (bit<128>)stamp) + (tally ++ 64w0));
        part_at = part_at + 2 * place.part_cells;
    }

    apply {
        bit<128> marks = JOINED(PACKET_MARKS);
        headers = marks << FLOW_KEY_BITS | flow_key;
        part_at = DIGEST_AT(place, tag.epoch) + DIGEST_HEAD_WORDS;

        if (place.as_tofino == 1) {
            bit<32> tofino_tally = tag.serial ++ meta.syn ++ 15w1;
            bit<32> crc;
            hash(crc, HashAlgorithm.crc32, 32w0,
                 { flow_key[63:0], flow_key[95:64], hdr.ipv4.id, tag.ttl, flow_key[103:96],
                   tag.time, tofino_tally }, 64w1 << 32);
            stamp = (bit<64>)tag.time;
            tally = tofino_tally ++ 32w1;
            insert((bit<64>)crc << 32);
            insert((bit<64>)crc << 42);
            insert((bit<64>)crc << 52);
        } else {
            stamp = (bit<64>)(marks >> (128 - FLOW_KEY_BITS));
            mixed = place.seed;
            absorb(mixed, headers[63:0]);
            absorb(mixed, headers[127:64]);
            absorb(mixed, stamp);
            tally = (mixed * LANE_4)[63:32] ++ 32w1;
            insert(mixed * LANE_0);
            if (place.parts > 1) { insert(mixed * LANE_1); }
            if (place.parts > 2) { insert(mixed * LANE_2); }
            if (place.parts > 3) { insert(mixed * LANE_3); }
        }
    }
}

#endif
