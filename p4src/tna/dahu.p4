// Dahu's allowed ports, with the derouting count in the TTL as in v1model/dahu.p4. A stage cannot
// look a port up in a bitmap, so the controller makes a group of each set of ports that a packet
// may be allowed, and these tables choose among those groups.
#ifndef HOPSCOPE_DAHU_P4
#define HOPSCOPE_DAHU_P4

#include "metadata.p4"

control AllowedPorts(in bit<8> ttl, in port_t ingress_port, inout bit<16> port_group) {
    bit<8> origin;

    action came_from(bit<8> number) {
        origin = number;
    }

    // The number tells which switch the packet came from, and whether it may still be derouted.
    @stage(1)  // The first stage has no table to spare.
    table origins {
        key = {
            ingress_port: ternary @name("port");
            ttl: ternary @name("ttl");
        }
        actions = { came_from; }
        const default_action = came_from(0);
        size = 1024;
    }

    action allow(bit<16> group) {
        port_group = group;
    }

    table groups {
        key = {
            port_group: exact @name("group");
            origin: exact @name("origin");
        }
        actions = { allow; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 8192;
    }

    apply {
        origins.apply();
        groups.apply();
    }
}

#endif
