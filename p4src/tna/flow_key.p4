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

// Apply it while the IP header has the packet's protocol, and not the tag's.
control ExtractKey(in tna_headers_t hdr, out flow_key_t flow_key) {
    apply {
        flow_key.src = hdr.ipv4.src;
        flow_key.dst = hdr.ipv4.dst;
        flow_key.ports = hdr.bridge.ports;
        flow_key.proto = hdr.ipv4.proto;
    }
}

#endif
