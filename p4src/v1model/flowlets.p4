// LetFlow (Vanini et al., NSDI 2017): after a gap in a flow, its packets take a new random port.
// A congested path makes gaps, so flows leave it without anyone measuring it.
#ifndef HOPSCOPE_FLOWLETS_P4
#define HOPSCOPE_FLOWLETS_P4

#include "mixer.p4"

#define FLOWLET_BITS 14

// By a hash of the flow: the time of its last packet (48 bits), above its flowlet's random number.
// Flows that share a word hide each other's gaps.
@name(".flowlets") register<bit<64>>(1 << FLOWLET_BITS) flowlets;

// `salt` is the same for all packets of a flowlet.
control FindFlowlet(in bit<64> flow, in bit<64> now_ns, in bit<48> gap_ns, out bit<64> salt) {
    apply {
        bit<32> at = (bit<32>)(flow >> (64 - FLOWLET_BITS));
        bit<64> word;
        flowlets.read(word, at);
        salt = (bit<64>)word[15:0];
        if (now_ns[47:0] - word[63:16] > gap_ns) {
            salt = flow;
            absorb(salt, now_ns);
            salt = salt >> 48;
        }
        flowlets.write(at, now_ns[47:0] ++ salt[15:0]);
    }
}

#endif
