// Picks a flow's virtual port within its group. A program that wants another choice includes its
// own file with this guard first, as p4src/hpcc_sim/hpcc_sim.p4 does.
#ifndef HOPSCOPE_GROUP_HASH_P4
#define HOPSCOPE_GROUP_HASH_P4

#include "metadata.p4"
#include "mixer.p4"

// It takes no header, since p4c would copy that for each packet.
action pick_in_group(out bit<16> place, in bit<64> addresses, in bit<16> ip_id, in metadata_t meta,
                     in bit<16> count, in bit<64> seed) {
    bit<64> mixed = seed;
    absorb(mixed, addresses);
    absorb(mixed, (bit<64>)(meta.sport ++ meta.dport ++ meta.proto));
    place = (bit<16>)SCALE(mixed, count);
}

#endif
