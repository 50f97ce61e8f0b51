// ECN marking (RFC 3168) on the instantaneous queue, as a packet leaves it: for DCQCN and DCTCP.
#ifndef HOPSCOPE_ECN_P4
#define HOPSCOPE_ECN_P4

#include "metadata.p4"

// The chip cannot multiply. So a roll of the dice chooses a threshold, and the controller spaces
// those so that the chance of being above one rises along the ramp.
control MarkEcn(inout tna_headers_t hdr, in port_t port, in bit<32> queue_bytes) {
    Random<bit<10>>() random;
    bit<10> dice;
    bit<4> port_ramp;
    bit<32> threshold;
    bit<32> excess;

    // Each packet is marked above `max_bytes`.
    action ramp(bit<4> number, bit<32> max_bytes) {
        port_ramp = number;
        threshold = max_bytes;
    }

    table ports {
        key = { port: exact @name("port"); }
        actions = { ramp; }
        const default_action = ramp(0, 0xffffffff);
        size = 512;
    }

    action step(bit<32> bytes) {
        threshold = bytes;
    }

    table steps {
        key = {
            port_ramp: exact @name("number");
            dice: exact @name("dice");
        }
        actions = { step; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 4096;
    }

    action compare() {
        excess = queue_bytes |-| threshold;
    }

    apply {
        dice = random.get();
        ports.apply();
        steps.apply();
        compare();
        if (excess != 0) {
            if (hdr.ipv4.isValid()) {
                if (hdr.ipv4.tos[1:0] != 0) {
                    hdr.ipv4.tos[1:0] = 3;
                }
            } else if (hdr.ipv6.tos[1:0] != 0) {
                hdr.ipv6.tos[1:0] = 3;
            }
        }
    }
}

#endif
