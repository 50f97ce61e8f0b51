// Checks a frame, and finds its flow and its size. A stage cannot compare or multiply two fields,
// so constant tables do the arithmetic.
#ifndef HOPSCOPE_CLASSIFY_P4
#define HOPSCOPE_CLASSIFY_P4

#include "metadata.p4"
#include "parser.p4"

// No frame is longer, and a length that has gone below 0 is.
#define LONGEST 16383

control Classify(inout tna_headers_t hdr, inout metadata_t meta, in bit<16> parser_error) {
    bit<16> rest_bytes;  // behind the IP header
    bit<16> payload_bytes;
    bit<16> int_bytes;

    action behind_header(bit<16> less_header_bytes) {
        rest_bytes = hdr.bridge.length + less_header_bytes;
    }

    action behind_ipv6_header() {
        rest_bytes = hdr.bridge.length;
        hdr.bridge.length = hdr.bridge.length + IPV6_BYTES;
    }

    action reject(counter_t reason) {
        meta.drop_reason = reason;
    }

#define IHL(words) \
    (true, 4, words, false, false, _, _, _, 0): behind_header(0x10000 - 4 * words);
#define IPV6(src, dst) (false, _, _, _, true, 6, src, dst, 0)
#define LINK_LOCAL 0xfe80 &&& 0xffc0
#define MULTICAST 0xff00 &&& 0xff00

    table header_lengths {
        key = {
            hdr.ipv4.isValid(): ternary;
            hdr.ipv4.version: ternary;
            hdr.ipv4.ihl: ternary;
            meta.bad_checksum: ternary;
            hdr.ipv6.isValid(): ternary;
            hdr.ipv6.version: ternary;
            hdr.ipv6.src[127:112]: ternary @name("src");
            hdr.ipv6.dst[127:112]: ternary @name("dst");
            parser_error: ternary;
        }
        actions = { behind_header; behind_ipv6_header; reject; }
        const entries = {
            IHL(5) IHL(6) IHL(7) IHL(8) IHL(9) IHL(10) IHL(11) IHL(12) IHL(13) IHL(14) IHL(15)
            IPV6(LINK_LOCAL, _): reject(DROP_NOT_IP);
            IPV6(_, LINK_LOCAL): reject(DROP_NOT_IP);
            IPV6(_, MULTICAST): reject(DROP_NOT_IP);
            IPV6(_, _): behind_ipv6_header();
            (false, _, _, _, false, _, _, _, 0): reject(DROP_NOT_IP);
        }
        const default_action = reject(DROP_MALFORMED);
        size = 32;
    }

    action overhead(bit<16> bytes) {
        hdr.bridge.overhead_bytes = bytes;
    }

    table vlans {
        key = {
            hdr.outer_vlan.isValid(): exact;
            hdr.inner_vlan.isValid(): exact;
        }
        actions = { overhead; }
        const entries = {
            (true, false): overhead(FRAMING_BYTES + ETHERNET_BYTES + VLAN_BYTES);
            (true, true): overhead(FRAMING_BYTES + ETHERNET_BYTES + 2 * VLAN_BYTES);
        }
        const default_action = overhead(FRAMING_BYTES + ETHERNET_BYTES);
        size = 2;
    }

    action int_length(bit<16> bytes) {
        int_bytes = bytes;
        meta.entropy = meta.entropy & 0x0fff0000;
    }

#define INT_BYTES(hops) (INT_HEADER_BYTES + hops * INT_HOP_BYTES)
#define HOPS(hops) \
    (true, INT_MAGIC, 0, 0, hops, UDP_BYTES + INT_BYTES(hops) .. 0xffff): int_length(INT_BYTES(hops));

    // Other programs may use the port too, and a stamp would corrupt their data.
    table int_lengths {
        key = {
            hdr.int_header.isValid(): ternary;
            hdr.int_header.magic: ternary;
            hdr.udp.checksum: ternary;
            meta.more_fragments: ternary;
            hdr.int_header.hops: ternary;
            hdr.udp.len: range;
        }
        actions = { int_length; }
        const entries = {
            HOPS(0) HOPS(1) HOPS(2)  HOPS(3)  HOPS(4)  HOPS(5)  HOPS(6)  HOPS(7)
            HOPS(8) HOPS(9) HOPS(10) HOPS(11) HOPS(12) HOPS(13) HOPS(14) HOPS(15)
        }
        const default_action = int_length(0);
        size = 64;
    }

    action with_ports(bit<16> syn_and_one) {
        meta.is_sound = 1;
        hdr.bridge.syn_and_one = syn_and_one;
    }

    action less_entropy(bit<16> syn_and_one) {
        with_ports(syn_and_one);
        hdr.bridge.ports = hdr.bridge.ports ^ meta.entropy;
    }

    action without_ports() {
        meta.is_sound = 1;
        hdr.bridge.ports = 0;
        hdr.bridge.syn_and_one = 1;
    }

    action malformed() {
        meta.drop_reason = DROP_MALFORMED;
    }

#define SHAPES(tagged, has_tag, extended, from, WITH_PORTS)                                        \
    (tagged, has_tag, extended, true, 1, from + TCP_FLAGS_END_BYTES .. LONGEST): with_ports(0x8001); \
    (tagged, has_tag, extended, _, _, from + PORTS_BYTES .. LONGEST): WITH_PORTS(1);               \
    (tagged, has_tag, extended, _, _, from .. LONGEST): without_ports();

    // The lengths matter because the parser cannot tell a header from Ethernet padding.
    table shapes {
        key = {
            meta.tagged: ternary;
            hdr.tag.isValid(): ternary;
            hdr.extension.isValid(): ternary;
            hdr.tcp.isValid(): ternary;
            hdr.tcp.syn: ternary;
            rest_bytes: range;
        }
        actions = { with_ports; less_entropy; without_ports; malformed; }
        const entries = {
            SHAPES(0, false, false, 0, less_entropy)
            SHAPES(0, false, true, TOFINO_EXTENSION_BYTES, with_ports)
            SHAPES(1, true, false, TAG_BYTES, less_entropy)
            SHAPES(1, true, true, TAG_BYTES + TOFINO_EXTENSION_BYTES, with_ports)
            (0, true, _, _, _, 0 .. LONGEST): without_ports();  // somebody else's use of the number
        }
        const default_action = malformed;
        size = 128;
    }

    action leave_out_tag() {
        payload_bytes = rest_bytes - meta.tag_bytes;
        meta.flow_bytes = hdr.bridge.length - meta.tag_bytes;
        hdr.bridge.length = hdr.bridge.length - meta.tag_bytes;
    }

    apply {
        vlans.apply();
        int_lengths.apply();
        switch (header_lengths.apply().action_run) {
            behind_header:
            behind_ipv6_header: { shapes.apply(); }
        }
        if (hdr.extension.isValid() && hdr.bridge.next_header != PROTO_TAG) {
            hdr.bridge.proto = hdr.extension.proto;
        } else {
            hdr.bridge.proto = hdr.bridge.next_header;
        }
        leave_out_tag();
        if (hdr.udp.len == payload_bytes && hdr.bridge.next_header == PROTO_UDP) {
            if (int_bytes != 0) {
                hdr.bridge.has_int = 1;
                meta.flow_bytes = hdr.bridge.length - int_bytes;
            }
        }
    }
}

#endif
