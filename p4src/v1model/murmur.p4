// MurmurHash3 (Appleby) of three 32-bit words, for flows to take the paths that they take in the
// HPCC authors' simulator.
#ifndef HOPSCOPE_MURMUR_P4
#define HOPSCOPE_MURMUR_P4

action murmur_word(inout bit<32> state, in bit<32> word) {
    bit<32> scrambled = word * 0xcc9e2d51;
    state = state ^ ((scrambled << 15 | scrambled >> 17) * 0x1b873593);
    state = (state << 13 | state >> 19) * 5 + 0xe6546b64;
}

// `state` starts as the seed.
action murmur(inout bit<32> state, in bit<32> first, in bit<32> second, in bit<32> third) {
    murmur_word(state, first);
    murmur_word(state, second);
    murmur_word(state, third);
    state = state ^ 12;
    state = (state ^ (state >> 16)) * 0x85ebca6b;
    state = (state ^ (state >> 13)) * 0xc2b2ae35;
    state = state ^ (state >> 16);
}

#endif
