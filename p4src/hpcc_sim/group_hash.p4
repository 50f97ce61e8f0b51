// In place of v1model/group_hash.p4: flows take the paths that they take in the HPCC authors'
// simulator. It uses MurmurHash3 (Appleby) of three 32-bit words, modulo the group's size.
#ifndef HOPSCOPE_GROUP_HASH_P4
#define HOPSCOPE_GROUP_HASH_P4

#include "../v1model/metadata.p4"

action murmur_word(inout bit<32> state, in bit<32> word) {
    bit<32> scrambled = word * 0xcc9e2d51;
    state = state ^ ((scrambled << 15 | scrambled >> 17) * 0x1b873593);
    state = (state << 13 | state >> 19) * 5 + 0xe6546b64;
}

// That simulator hashes a destination port of its own, which its hosts here put in the IP id.
action pick_in_group(out bit<16> place, in bit<64> addresses, in bit<16> ip_id, in metadata_t meta,
                     in bit<16> count, in bit<64> seed) {
    bit<32> mixed = (bit<32>)seed;
    murmur_word(mixed, addresses[63:32]);
    murmur_word(mixed, addresses[31:0]);
    murmur_word(mixed, ip_id ++ meta.sport);
    mixed = mixed ^ 12;
    mixed = (mixed ^ (mixed >> 16)) * 0x85ebca6b;
    mixed = (mixed ^ (mixed >> 13)) * 0xc2b2ae35;
    hash(place, HashAlgorithm.identity, 16w0, { mixed ^ (mixed >> 16) }, count);
}

#endif
