// Checks a frame, and finds its outer packet's size, protocol and ports.
#ifndef HOPSCOPE_CLASSIFY_P4
#define HOPSCOPE_CLASSIFY_P4

#include "metadata.p4"

control Classify(in headers_t hdr, inout metadata_t meta, in bit<32> frame_bytes) {
    apply {
        // The sender's own length. Tagging wraps the field of an offloaded segment of nearly
        // 64 KB, and this undoes that. Larger segments say 0, and are as long as their frame.
        bit<16> tag_bytes = (bit<16>)meta.tagged * TAG_BYTES;
        bit<32> room_bytes = frame_bytes - (bit<32>)meta.link_header_bytes;
        bit<32> header_bytes = IPV6_BYTES;
        bool is_sound = false;
        if (hdr.ipv4.isValid()) {
            header_bytes = (bit<32>)hdr.ipv4.ihl * 4;
            is_sound = hdr.ipv4.version == 4 && hdr.ipv4.ihl >= 5;
            meta.flow_bytes = (bit<32>)(hdr.ipv4.total_len - tag_bytes);
        } else if (hdr.ipv6.isValid()) {
            is_sound = hdr.ipv6.version == 6;
            if (hdr.ipv6.payload_len != tag_bytes || meta.last_proto == PROTO_NOTHING) {
                meta.flow_bytes = (bit<32>)(hdr.ipv6.payload_len - tag_bytes) + IPV6_BYTES;
            }
        } else {
            bool is_ip = meta.ether_type == ETHER_TYPE_IPV4 || meta.ether_type == ETHER_TYPE_IPV6;
            meta.drop_reason = is_ip ? DROP_MALFORMED : DROP_NOT_IP;
            return;
        }
        if (meta.flow_bytes == 0) {
            meta.flow_bytes = room_bytes - (bit<32>)tag_bytes;
        }
        meta.ip_bytes = meta.flow_bytes + (bit<32>)tag_bytes;
        if (!is_sound || meta.flow_bytes < header_bytes || meta.ip_bytes > room_bytes) {
            meta.drop_reason = DROP_MALFORMED;
            return;
        }
        meta.payload_bytes = meta.flow_bytes - header_bytes;

        if (IP(proto) == PROTO_TAG && meta.tagged == 0) {
            // Somebody else uses the number, so what the parser found behind it means nothing.
            meta.proto = PROTO_TAG;
            meta.sport = 0;
            meta.dport = 0;
            meta.is_tunnelled = 0;
            meta.detail_end = 0;
            return;
        }

        if (meta.is_tunnelled == 0) {
            meta.proto = meta.last_proto;
            meta.sport = meta.last_ports[31:16];
            meta.dport = meta.last_ports[15:0];
            meta.transport_at = meta.last_at;
        }
        // The lengths matter because the parser cannot tell a header from Ethernet padding.
        if (meta.payload_bytes < meta.transport_at + PORTS_BYTES) {
            meta.sport = 0;
            meta.dport = 0;
            if (meta.payload_bytes < meta.transport_at) {
                meta.drop_reason = DROP_MALFORMED;
            }
        } else if (hdr.int_header.isValid()) {
            if (hdr.int_header.magic == INT_MAGIC && hdr.int_header.has_entropy == 1) {
                meta.entropy = (bit<16>)hdr.int_header.path;
                meta.sport = meta.sport ^ meta.entropy;
            }
            // Other programs may use the port too, and a stamp would corrupt their data.
            bit<32> int_bytes = INT_HEADER_BYTES + (bit<32>)hdr.int_header.hops * INT_HOP_BYTES;
            if (hdr.int_header.magic == INT_MAGIC && hdr.udp.checksum == 0 &&
                meta.is_fragment == 0 && (bit<32>)hdr.udp.len == meta.payload_bytes &&
                meta.payload_bytes >= UDP_BYTES + int_bytes) {
                meta.has_int = 1;
                meta.flow_bytes = meta.flow_bytes - int_bytes;
                // A longer packet cannot hide from the sketches by setting the bit.
                if (hdr.int_header.trimmed == 1 && meta.tagged == 0 &&
                    meta.payload_bytes == UDP_BYTES + int_bytes + TRIMMED_BYTES) {
                    meta.is_trimmed = 1;
                }
            }
        }
    }
}

#endif
