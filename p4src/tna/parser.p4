// Parsers and deparsers. Egress parses only as far as it may have to write.
#ifndef HOPSCOPE_PARSER_P4
#define HOPSCOPE_PARSER_P4

#include "checksum.p4"
#include "metadata.p4"

#define FRAMING_BYTES 24  // preamble, FCS and the gap between frames

#define LINK_STATES                                            \
    state ethernet {                                           \
        packet.extract(hdr.ethernet);                          \
        transition select(hdr.ethernet.ether_type) {           \
            ETHER_TYPE_IPV4: ipv4;                             \
            ETHER_TYPE_IPV6: ipv6;                             \
            ETHER_TYPE_VLAN: outer_vlan;                       \
            ETHER_TYPE_SERVICE_VLAN: outer_vlan;               \
            ETHER_TYPE_OLD_SERVICE_VLAN: outer_vlan;           \
            default: accept;                                   \
        }                                                      \
    }                                                          \
    state outer_vlan {                                         \
        packet.extract(hdr.outer_vlan);                        \
        transition select(hdr.outer_vlan.ether_type) {         \
            ETHER_TYPE_IPV4: ipv4;                             \
            ETHER_TYPE_IPV6: ipv6;                             \
            ETHER_TYPE_VLAN: inner_vlan;                       \
            ETHER_TYPE_SERVICE_VLAN: inner_vlan;               \
            ETHER_TYPE_OLD_SERVICE_VLAN: inner_vlan;           \
            default: accept;                                   \
        }                                                      \
    }                                                          \
    state inner_vlan {                                         \
        packet.extract(hdr.inner_vlan);                        \
        transition select(hdr.inner_vlan.ether_type) {         \
            ETHER_TYPE_IPV4: ipv4;                             \
            ETHER_TYPE_IPV6: ipv6;                             \
            default: accept;                                   \
        }                                                      \
    }

#define TRANSPORTS         \
    PROTO_UDP: udp;        \
    PROTO_TCP: tcp;        \
    PROTO_SCTP: ports;     \
    PROTO_DCCP: ports;     \
    PROTO_UDP_LITE: ports;

#define EXTENSIONS(options, fragment)    \
    PROTO_HOP_BY_HOP: options;           \
    PROTO_DESTINATION_OPTIONS: options;  \
    PROTO_ROUTING: options;              \
    PROTO_FRAGMENT: fragment;

parser ParseIngress(packet_in packet, out tna_headers_t hdr, out metadata_t meta,
                    out ingress_intrinsic_metadata_t intrinsic) {
    Checksum() checksum;

    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        meta.bad_checksum = false;
        meta.is_sound = 0;
        meta.ttl = 0;
        meta.more_fragments = 0;
        meta.is_too_deep = 0;
        meta.lacks_src = 0;
        meta.lacks_dst = 0;
        meta.tagged = 0;
        meta.entropy = 0;
        meta.tag_bytes = 0;
        meta.flow_bytes = 0;
        meta.drop_reason = NOT_DROPPED;
        meta.bypass_digest = 0;
        hdr.bridge.setValid();
        hdr.bridge.src = 0;
        hdr.bridge.dst = 0;
        hdr.bridge.ports = 0;
        hdr.bridge.id = 0;
        hdr.bridge.length = 0;
        hdr.bridge.next_header = 0;
        hdr.bridge.ttl_cost = 1;
        hdr.bridge.reserved = 0;
        hdr.bridge.tagged = 0;
        hdr.bridge.has_int = 0;
        hdr.bridge.int_fits = 0;
        transition ethernet;
    }

    LINK_STATES

    state ipv4 {
        packet.extract(hdr.ipv4);
        checksum.add(hdr.ipv4);
        hdr.bridge.src = hdr.ipv4.src;
        hdr.bridge.dst = hdr.ipv4.dst;
        hdr.bridge.id = hdr.ipv4.id;
        hdr.bridge.length = hdr.ipv4.total_len;
        hdr.bridge.next_header = hdr.ipv4.proto;
        meta.ttl = hdr.ipv4.ttl;
        meta.more_fragments = hdr.ipv4.more_fragments;
        transition select(hdr.ipv4.ihl) {
            5: ipv4_payload;
            0 &&& 0xc: accept;
            4: accept;
            default: ipv4_options;
        }
    }

    state ipv4_options {
        packet.extract(hdr.ipv4_options, (bit<32>)(hdr.ipv4.ihl - 5) * 32);
        checksum.add(hdr.ipv4_options);
        transition ipv4_payload;
    }

    state ipv4_payload {
        meta.bad_checksum = checksum.verify();
        transition select(hdr.ipv4.fragment_offset, hdr.ipv4.proto) {
            (0, PROTO_TAG): tag;
            (_, PROTO_TAG): fragment_tag;
            (0, PROTO_UDP): udp;
            (0, PROTO_TCP): tcp;
            (0, PROTO_SCTP): ports;
            (0, PROTO_DCCP): ports;
            (0, PROTO_UDP_LITE): ports;
            default: accept;
        }
    }

    state fragment_tag {
        packet.extract(hdr.tag);
        transition accept;
    }

    state tag {
        packet.extract(hdr.tag);
        transition select(hdr.tag.next_proto) {
            TRANSPORTS
            default: accept;
        }
    }

    state ipv6 {
        packet.extract(hdr.ipv6);
        hdr.bridge.length = hdr.ipv6.payload_len;
        hdr.bridge.next_header = hdr.ipv6.proto;
        meta.ttl = hdr.ipv6.ttl;
        meta.lacks_src = 1;
        meta.lacks_dst = 1;
        transition select(hdr.ipv6.proto) {
            PROTO_TAG: ipv6_tag;
            EXTENSIONS(options_header, fragment_header)
            TRANSPORTS
            default: accept;
        }
    }

    state ipv6_tag {
        packet.extract(hdr.tag);
        transition select(hdr.tag.next_proto) {
            EXTENSIONS(options_header, fragment_header)
            TRANSPORTS
            default: accept;
        }
    }

    state options_header {
        transition select(packet.lookahead<bit<16>>()[7:0]) {
            0: short_header;
            default: too_deep;
        }
    }

    state short_header {
        packet.extract(hdr.extension);
        transition behind_extension;
    }

    state fragment_header {
        packet.extract(hdr.extension);
        transition select(hdr.extension.fragment_offset) {
            0: behind_extension;
            default: accept;
        }
    }

    state behind_extension {
        transition select(hdr.extension.proto) {
            EXTENSIONS(too_deep, too_deep)
            TRANSPORTS
            default: accept;
        }
    }

    state too_deep {
        meta.is_too_deep = 1;
        transition accept;
    }

    state ports {
        hdr.bridge.ports = packet.lookahead<bit<32>>();
        packet.extract(hdr.ports);
        transition accept;
    }

    state tcp {
        hdr.bridge.ports = packet.lookahead<bit<32>>();
        packet.extract(hdr.ports);
        packet.extract(hdr.tcp);
        transition accept;
    }

    state udp {
        hdr.bridge.ports = packet.lookahead<bit<32>>();
        packet.extract(hdr.ports);
        packet.extract(hdr.udp);
        transition select(hdr.ports.dst) {
            UDP_PORT_INT: int_header;
            default: accept;
        }
    }

    state int_header {
        transition select(packet.lookahead<bit<32>>()[15:0]) {
            0x20c7 &&& 0x20ff: int_header_with_entropy;  // `has_entropy`, and INT_MAGIC
            default: plain_int_header;
        }
    }

    state int_header_with_entropy {
        meta.entropy = packet.lookahead<bit<32>>();
        packet.extract(hdr.int_header);
        transition accept;
    }

    state plain_int_header {
        packet.extract(hdr.int_header);
        transition accept;
    }
}

control DeparseIngress(packet_out packet, inout tna_headers_t hdr, in metadata_t meta,
                       in ingress_intrinsic_metadata_for_deparser_t deparser) {
    apply {
        packet.emit(hdr);
    }
}

// Ingress has checked the frame. The bridge says whether the tag and the INT header are real.
parser ParseEgress(packet_in packet, out tna_headers_t hdr, out no_metadata_t meta,
                   out egress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        packet.extract(hdr.bridge);
        transition ethernet;
    }

    LINK_STATES

    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl) {
            5: payload;
            0 &&& 0xc: accept;
            4: accept;
            default: ipv4_options;
        }
    }

    state ipv4_options {
        packet.extract(hdr.ipv4_options, (bit<32>)(hdr.ipv4.ihl - 5) * 32);
        transition payload;
    }

    state ipv6 {
        packet.extract(hdr.ipv6);
        transition payload;
    }

    state payload {
        transition select(hdr.bridge.tagged, hdr.bridge.has_int) {
            (1, 1): tag_and_int;
            (1, 0): tag;
            (0, 1): int_header;
            default: accept;
        }
    }

    state tag {
        packet.extract(hdr.new_tag);
        transition accept;
    }

    state tag_and_int {
        packet.extract(hdr.new_tag);
        transition int_header;
    }

    state int_header {
        packet.extract(hdr.ports);
        packet.extract(hdr.udp);
        packet.extract(hdr.int_header);
        transition accept;
    }
}

control DeparseEgress(packet_out packet, inout tna_headers_t hdr, in no_metadata_t meta,
                      in egress_intrinsic_metadata_for_deparser_t deparser) {
    Checksum() checksum;

    apply {
        hdr.ipv4.checksum = checksum.update(IPV4_CHECKSUM_FIELDS);
        packet.emit(hdr.ethernet);
        packet.emit(hdr.outer_vlan);
        packet.emit(hdr.inner_vlan);
        packet.emit(hdr.ipv4);
        packet.emit(hdr.ipv4_options);
        packet.emit(hdr.ipv6);
        packet.emit(hdr.new_tag);
        packet.emit(hdr.ports);
        packet.emit(hdr.udp);
        packet.emit(hdr.int_header);
        packet.emit(hdr.int_hop);
        packet.emit(hdr.link_hop);
    }
}

#endif
