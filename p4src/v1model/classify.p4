// Checks a frame, and finds its flow and its size.
#ifndef HOPSCOPE_CLASSIFY_P4
#define HOPSCOPE_CLASSIFY_P4

#include "metadata.p4"

control Classify(in headers_t hdr, inout metadata_t meta, in bit<32> frame_bytes) {
    bit<32> payload_bytes;

    apply {
        if (!hdr.ipv4.isValid()) {
            meta.drop_reason = meta.ether_type == ETHER_TYPE_IPV4 ? DROP_MALFORMED : DROP_NOT_IPV4;
            return;
        }

        // The sender's own length. Tagging wraps the field of an offloaded segment of nearly
        // 64 KB, and this undoes that. Larger segments say 0, and are as long as their frame.
        bit<16> tag_bytes = (bit<16>)meta.tagged * TAG_BYTES;
        bit<32> room_bytes = frame_bytes - (bit<32>)meta.link_header_bytes;
        meta.flow_bytes = (bit<32>)(hdr.ipv4.total_len - tag_bytes);
        if (meta.flow_bytes == 0) {
            meta.flow_bytes = room_bytes - (bit<32>)tag_bytes;
        }
        meta.ip_bytes = meta.flow_bytes + (bit<32>)tag_bytes;

        bit<32> header_bytes = (bit<32>)hdr.ipv4.ihl * 4;
        if (hdr.ipv4.version != 4 || hdr.ipv4.ihl < 5 || meta.flow_bytes < header_bytes ||
            meta.ip_bytes > room_bytes) {
            meta.drop_reason = DROP_MALFORMED;
            return;
        }
        payload_bytes = meta.flow_bytes - header_bytes;

        if (hdr.ipv4.proto == PROTO_TAG && meta.tagged == 0) {
            meta.proto = PROTO_TAG;  // somebody else's use of the number: opaque
            return;
        }

        // The lengths matter because the parser cannot tell a header from Ethernet padding.
        if (hdr.ports.isValid() && payload_bytes >= PORTS_BYTES) {
            meta.sport = hdr.ports.src;
            meta.dport = hdr.ports.dst;
        }
        if (hdr.tcp.isValid() && payload_bytes >= TCP_FLAGS_END_BYTES) {
            meta.syn = hdr.tcp.syn;
        }
        if (hdr.int_header.isValid()) {
            // Other programs may use the port too, and a stamp would corrupt their data.
            bit<32> int_bytes = INT_HEADER_BYTES + (bit<32>)hdr.int_header.hops * INT_HOP_BYTES;
            if (hdr.int_header.magic == INT_MAGIC && hdr.udp.checksum == 0 &&
                hdr.ipv4.more_fragments == 0 && (bit<32>)hdr.udp.len == payload_bytes &&
                payload_bytes >= UDP_BYTES + int_bytes) {
                meta.has_int = 1;
                meta.flow_bytes = meta.flow_bytes - int_bytes;
            }
        }
    }
}

#endif
