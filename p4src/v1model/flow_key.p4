// What makes a flow, and what tells one of its packets from another. These two lists are the only
// place that says so: the controller reads their layout from the annotations of the registers.
#ifndef HOPSCOPE_FLOW_KEY_P4
#define HOPSCOPE_FLOW_KEY_P4

#include "metadata.p4"

// Each field has its column's name, its width and its value. The most significant comes first, and
// a new one goes at the top. A field must not change on the way. The key has up to 119 bits.
#define FLOW_KEY(FIELD)            \
    FIELD(proto, 8, meta.proto)    \
    FIELD(sport, 16, meta.sport)   \
    FIELD(dport, 16, meta.dport)   \
    FIELD(src, 32, hdr.ipv4.src)   \
    FIELD(dst, 32, hdr.ipv4.dst)

// A digest's signature is these, above the key. What changes on the way comes from the tag, so both
// ends of a link see the same signature.
#define PACKET_MARKS(FIELD)        \
    FIELD(syn, 1, meta.syn)        \
    FIELD(serial, 16, tag.serial)  \
    FIELD(time, 32, tag.time)      \
    FIELD(ttl, 8, tag.ttl)         \
    FIELD(ip_id, 16, hdr.ipv4.id)

#define AS_WIDTH(name, bits, value) + bits
#define AS_VALUE(name, bits, value) ++ value
#define AS_LAYOUT(name, bits, value) name bits

#define FLOW_KEY_BITS (0 FLOW_KEY(AS_WIDTH))
#define JOINED(LIST) ((bit<128>)(1w0 LIST(AS_VALUE)))

typedef bit<128> flow_key_t;

control ExtractKey(in headers_t hdr, in metadata_t meta, out flow_key_t flow_key) {
    apply {
        flow_key = JOINED(FLOW_KEY);
    }
}

#endif
