// Parser and deparser. A frame that ends early keeps its unparsed bytes as payload; Classify
// decides from the valid headers what it is.
#ifndef HOPSCOPE_PARSER_P4
#define HOPSCOPE_PARSER_P4

#include "metadata.p4"

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta,
              inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.ethernet);
        meta.ether_type = hdr.ethernet.ether_type;
        meta.link_header_bytes = ETHERNET_BYTES;
        transition select(std.ingress_port, hdr.ethernet.ether_type) {
            (_, ETHER_TYPE_IPV4): ipv4;
            (_, ETHER_TYPE_VLAN): outer_vlan;
            (_, ETHER_TYPE_SERVICE_VLAN): outer_vlan;
            (_, ETHER_TYPE_OLD_SERVICE_VLAN): outer_vlan;
            (CPU_PORT, ETHER_TYPE_READOUT): readout;
            default: accept;
        }
    }

    state readout {
        packet.extract(hdr.readout);
        transition select(hdr.readout.operation) {
            READOUT_READ_WIDE: readout_padding;
            default: accept;
        }
    }

    state readout_padding {
        packet.advance(READOUT_PADDING_BYTES * 8);
        transition accept;
    }

    state outer_vlan {
        packet.extract(hdr.outer_vlan);
        meta.ether_type = hdr.outer_vlan.ether_type;
        meta.link_header_bytes = ETHERNET_BYTES + VLAN_BYTES;
        transition select(hdr.outer_vlan.ether_type) {
            ETHER_TYPE_IPV4: ipv4;
            ETHER_TYPE_VLAN: inner_vlan;
            ETHER_TYPE_SERVICE_VLAN: inner_vlan;
            ETHER_TYPE_OLD_SERVICE_VLAN: inner_vlan;
            default: accept;
        }
    }

    state inner_vlan {
        packet.extract(hdr.inner_vlan);
        meta.ether_type = hdr.inner_vlan.ether_type;
        meta.link_header_bytes = ETHERNET_BYTES + 2 * VLAN_BYTES;
        transition select(hdr.inner_vlan.ether_type) {
            ETHER_TYPE_IPV4: ipv4;
            default: accept;
        }
    }

    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl) {
            5: ipv4_payload;
            0 &&& 0xc: accept;
            4: accept;
            default: ipv4_options;
        }
    }

    state ipv4_options {
        packet.extract(hdr.ipv4_options, ((bit<32>)hdr.ipv4.ihl - 5) * 32);
        transition ipv4_payload;
    }

    state ipv4_payload {
        meta.proto = hdr.ipv4.proto;
        transition select(hdr.ipv4.proto) {
            PROTO_TAG: tag;
            default: transport;
        }
    }

    state tag {
        packet.extract(hdr.tag);
        meta.proto = hdr.tag.next_proto;
        transition transport;
    }

    state transport {
        transition select(hdr.ipv4.fragment_offset, meta.proto) {
            (0, PROTO_UDP): udp;
            (0, PROTO_TCP): tcp;
            (0, PROTO_SCTP): ports;
            (0, PROTO_DCCP): ports;
            (0, PROTO_UDP_LITE): ports;
            default: accept;
        }
    }

    state ports {
        packet.extract(hdr.ports);
        transition accept;
    }

    state tcp {
        packet.extract(hdr.ports);
        packet.extract(hdr.tcp);
        transition accept;
    }

    state udp {
        packet.extract(hdr.ports);
        packet.extract(hdr.udp);
        transition select(hdr.ports.dst) {
            UDP_PORT_INT: int_header;
            default: accept;
        }
    }

    state int_header {
        packet.extract(hdr.int_header);
        transition accept;
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

#endif
