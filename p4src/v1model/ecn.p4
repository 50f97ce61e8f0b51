// ECN marking (RFC 3168) on the instantaneous queue, as a packet leaves it: for DCQCN and DCTCP.
#ifndef HOPSCOPE_ECN_P4
#define HOPSCOPE_ECN_P4

#include "metadata.p4"
#include "mixer.p4"

control MarkEcn(inout headers_t hdr, inout metadata_t meta, in port_t port, in bit<64> now_ns,
                in bit<32> queue_bytes) {
    bit<32> low;
    bit<32> high;
    bit<48> slope;
    bit<64> dice;

    // No packet is marked up to `min_bytes`, and each one above `max_bytes`. Between them, each
    // byte adds `per_byte` / 2^48 to the chance.
    action ramp(bit<32> min_bytes, bit<32> max_bytes, bit<48> per_byte, bit<64> seed) {
        low = min_bytes;
        high = max_bytes;
        slope = per_byte;
        dice = seed;
    }

    table ports {
        key = { port: exact @name("port"); }
        actions = { ramp; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }

    apply {
        low = 0xffffffff;
        high = 0xffffffff;
        slope = 0;
        dice = 0;
        bit<8> tos = IP(tos);
        if (queue_bytes > 0 && (tos[1:0] == 1 || tos[1:0] == 2)) {
            ports.apply();
            if (queue_bytes > low) {
                ROLL(dice, now_ns)
                if (queue_bytes > high ||
                    dice >> 16 < (bit<64>)(queue_bytes - low) * (bit<64>)slope) {
                    meta.checksum_base = meta.checksum_base + (bit<32>)(3 - tos[1:0]);
                    SET_IP(tos, tos | 3)
                }
            }
        }
    }
}

#endif
