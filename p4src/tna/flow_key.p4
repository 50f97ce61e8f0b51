// What makes a flow. The sketches read only this key, and no header. Its fields are those of
// v1model/flow_key.p4, grouped in the words that a stateful ALU takes.
#ifndef HOPSCOPE_FLOW_KEY_P4
#define HOPSCOPE_FLOW_KEY_P4

#include "metadata.p4"

struct flow_key_t {
    bit<32> src;
    bit<32> dst;
    bit<32> ports;
    bit<8> proto;
}

#define FLOW_KEY { hdr.bridge.src, hdr.bridge.dst, hdr.bridge.ports, hdr.bridge.proto }

// Cells with whole IPv6 addresses would take every stateful ALU of a Tofino 2. So the controller
// gives each host's address a number, which stands for it in the key.
control ExtractKey(inout tna_headers_t hdr, inout metadata_t meta) {
#if IPV6_HOSTS
    action source(bit<32> number) {
        hdr.bridge.src = number;
        meta.lacks_src = 0;
    }

    action destination(bit<32> number) {
        hdr.bridge.dst = number;
        meta.lacks_dst = 0;
    }

    table sources {
        key = { hdr.ipv6.src: exact @name("address"); }
        actions = { source; @defaultonly NoAction; }
        const default_action = NoAction;
        size = IPV6_HOSTS;
    }

    table destinations {
        key = { hdr.ipv6.dst: exact @name("address"); }
        actions = { destination; @defaultonly NoAction; }
        const default_action = NoAction;
        size = IPV6_HOSTS;
    }
#endif

    apply {
        if (hdr.ipv4.isValid()) {
            if (hdr.ipv4.src[31:24] == NUMBERS_NETWORK) {
                meta.lacks_src = 1;
            }
#if IPV6_HOSTS
        } else if (hdr.ipv6.isValid() && meta.is_too_deep == 0) {
            sources.apply();
            destinations.apply();
#endif
        }
    }
}

#endif
