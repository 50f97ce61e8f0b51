// The "mixer" hash family. Salted CRCs are not independent of each other, and BMv2 takes other
// polynomials only over Thrift, so this multiplies and shifts. The decoders' side of it is
// controller/native/hashing.h.
#ifndef HOPSCOPE_MIXER_P4
#define HOPSCOPE_MIXER_P4

// Folds one word of a key into `mixed`, which starts as the seed.
action absorb(inout bit<64> mixed, in bit<64> word) {
    mixed = (mixed ^ word) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 32)) * 0x94d049bb133111eb;
    mixed = mixed ^ (mixed >> 29);
}

#define ABSORB_WORD(mixed, word) absorb(mixed, word[63:0]); absorb(mixed, word[127:64]);

// Stands in for a random number, so that every target makes the same choices for one seed.
action roll(inout bit<64> dice, in bit<64> now_ns, in bit<32> src, in bit<16> ip_id) {
    dice = dice + (bit<64>)(src ++ ip_id ++ 16w0) * 0x9e3779b97f4a7c15;
    absorb(dice, now_ns);
}

#define ROLL(dice, now_ns)                                    \
    if (hdr.ipv4.isValid()) {                                 \
        roll(dice, now_ns, hdr.ipv4.src, hdr.ipv4.id);        \
    } else {                                                  \
        roll(dice, now_ns, hdr.ipv6.src[31:0], 0);            \
    }

// One key gives many hashes: lane i is the absorbed key times the i-th of these odd numbers, the
// first 64 fraction bits of the square roots of the primes.
#define LANE_0 0x6a09e667f3bcc909
#define LANE_1 0xbb67ae8584caa73b
#define LANE_2 0x3c6ef372fe94f82b
#define LANE_3 0xa54ff53a5f1d36f1
#define LANE_4 0x510e527fade682d1
#define LANE_5 0x9b05688c2b3e6c1f
#define LANE_6 0x1f83d9abfb41bd6b
#define LANE_7 0x5be0cd19137e2179
#define LANE_8 0xcbbb9d5dc1059ed9
#define LANE_9 0x629a292a367cd507
#define LANE_10 0x9159015a3070dd17
#define LANE_11 0x152fecd8f70e5939

// Maps the top half of a lane evenly onto 0 .. size - 1, for any size.
#define SCALE(lane, size) ((bit<32>)((((lane) >> 32) * (bit<64>)(size)) >> 32))

#endif
