// The library's parts of another program's parser. They leave its headers in the packet, and so can
// only look ahead. They find what ../v1model/parser.p4 finds, up to the first transport header.

error { HopscopeControlFrame }

// First in the state `start`. It ends the parsing of the controller's own frames.
parser Start(packet_in packet, out headers_t hdr, inout standard_metadata_t std) {
    state start {
        bit<112> ethernet = packet.lookahead<bit<112>>();
        transition select(std.ingress_port, ethernet[111:64], ethernet[15:0]) {
            (CPU_PORT, 0, ETHER_TYPE_READOUT): readout;
            (_, PROBE_MAC, ETHER_TYPE_READOUT): probe;
            default: accept;
        }
    }

    state probe {
        packet.extract(hdr.ethernet);
        packet.extract(hdr.probe);
        transition stop;
    }

    state readout {
        packet.extract(hdr.ethernet);
        packet.extract(hdr.readout);
        transition select(hdr.readout.operation) {
            READOUT_READ_WIDE: readout_padding;
            default: stop;
        }
    }

    state readout_padding {
        packet.advance(READOUT_PADDING_BYTES * 8);
        transition stop;
    }

    state stop {
        verify(false, error.HopscopeControlFrame);
        transition accept;
    }
}

// Just before the program extracts its IPv4 header.
parser BeforeIPv4(packet_in packet, inout headers_t hdr, inout state_t own) {
    state start {
        own.meta.ether_type = ETHER_TYPE_IPV4;
        hdr.ipv4 = packet.lookahead<ipv4_t>();
        own.protocol = hdr.ipv4.proto;
        own.payload_bytes = hdr.ipv4.total_len - 20;
        own.has_options = (bit<1>)(hdr.ipv4.ihl != 5);
        own.fragment_offset = hdr.ipv4.fragment_offset;
        own.meta.is_fragment = hdr.ipv4.more_fragments;
        transition accept;
    }
}

// Just before it extracts its IPv6 header.
parser BeforeIPv6(packet_in packet, inout headers_t hdr, inout state_t own) {
    state start {
        own.meta.ether_type = ETHER_TYPE_IPV6;
        hdr.ipv6 = packet.lookahead<ipv6_t>();
        own.protocol = hdr.ipv6.proto;
        own.payload_bytes = hdr.ipv6.payload_len;
        own.hop_limit = hdr.ipv6.ttl;
        transition accept;
    }
}

// A look past the end of the packet would stop the program's parser too.
#define HAS(bytes) (bit<1>)(own.payload_bytes >= (bytes))
#define EACH_HOP_COUNT(DO) \
    DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12) DO(13) DO(14) DO(15)
#define BTH_END(hops) (UDP_BYTES + INT_HEADER_BYTES + (hops) * INT_HOP_BYTES + BTH_BYTES)

// Just after it has extracted either. It takes the tag, if there is one.
parser AfterIP(packet_in packet, inout headers_t hdr, inout state_t own) {
    bit<96> bth = 0;

    state start {
        own.meta.link_header_bytes = ETHERNET_BYTES;
        own.meta.last_proto = own.protocol;
        transition select(own.has_options, own.protocol, HAS(TAG_BYTES)) {
            (1, _, _): accept;
            (0, PROTO_TAG, 1): tag;
            default: behind_tag;
        }
    }

    state tag {
        packet.extract(hdr.arrived_tag);
        hdr.tag = hdr.arrived_tag;
        own.payload_bytes = own.payload_bytes - TAG_BYTES;
        own.protocol = hdr.tag.next_proto;
        own.meta.last_proto = hdr.tag.next_proto;
        transition behind_tag;
    }

    state behind_tag {
        transition select(own.meta.ether_type, own.fragment_offset, own.protocol) {
            (ETHER_TYPE_IPV6, _, PROTO_HOP_BY_HOP): extension;
            (ETHER_TYPE_IPV6, _, PROTO_DESTINATION_OPTIONS): extension;
            (ETHER_TYPE_IPV6, _, PROTO_ROUTING): extension;
            (ETHER_TYPE_IPV6, _, PROTO_FRAGMENT): extension;
            (ETHER_TYPE_IPV6, _, _): transport;
            (_, 0, _): transport;
            default: accept;
        }
    }

    state extension {
        own.meta.last_at = 1;  // how far makes no difference, since no sketch takes it
        transition accept;
    }

    state transport {
        transition select(own.protocol, HAS(PORTS_BYTES), HAS(ICMP_CODE_END_BYTES)) {
            (PROTO_UDP, 1, _): ports;
            (PROTO_TCP, 1, _): ports;
            (PROTO_SCTP, 1, _): ports;
            (PROTO_DCCP, 1, _): ports;
            (PROTO_UDP_LITE, 1, _): ports;
            (PROTO_ICMP, _, 1): icmp;
            (PROTO_ICMPV6, _, 1): icmp;
            default: accept;
        }
    }

    state icmp {
        own.meta.last_detail = (bit<24>)packet.lookahead<bit<16>>();
        own.meta.last_form = FORM_ICMP;
        own.meta.detail_end = ICMP_CODE_END_BYTES;
        transition select(own.protocol, own.hop_limit, own.meta.last_detail[15:8]) {
            (PROTO_ICMPV6, 255, NEIGHBOUR_SOLICITATION): discovery;
            (PROTO_ICMPV6, 255, NEIGHBOUR_ADVERTISEMENT): discovery;
            default: accept;
        }
    }

    state discovery {
        hdr.discovery.setValid();
        transition accept;
    }

    state ports {
        own.meta.last_ports = packet.lookahead<bit<32>>();
        transition select(own.protocol, own.meta.last_ports[15:0], HAS(TCP_FLAGS_END_BYTES),
                          HAS(UDP_BYTES + BTH_BYTES), HAS(UDP_BYTES + INT_HEADER_BYTES)) {
            (PROTO_TCP, _, 1, _, _): tcp;
            (PROTO_UDP, UDP_PORT_ROCE, _, 1, _): roce;
            (PROTO_UDP, UDP_PORT_INT, _, _, 1): int_header;
            default: accept;
        }
    }

    state tcp {
        own.meta.syn = packet.lookahead<bit<(8 * TCP_FLAGS_END_BYTES)>>()[1:1];
        own.meta.detail_end = TCP_FLAGS_END_BYTES;
        transition accept;
    }

    state roce {
        bth = packet.lookahead<bit<(8 * (UDP_BYTES + BTH_BYTES))>>()[95:0];
        own.meta.last_form = FORM_ROCE;
        own.meta.walked_bytes = UDP_BYTES + BTH_BYTES;
        transition check_bth;
    }

    state int_header {
        bit<64> head = packet.lookahead<bit<96>>()[63:0];
        hdr.udp = { head[63:48], head[47:32] };
        hdr.int_header = { head[31:28], head[27:16], head[15:15], head[14:14], head[13:13],
                           head[12:12], head[11:11], head[10:10],
                           head[9:9], head[8:8], head[7:0] };
        own.meta.last_form = FORM_ROCE_WITH_INT;
        own.meta.walked_bytes = BTH_END((bit<32>)hdr.int_header.hops);
#define TO_RECORDS(hops) (1, hops): behind_records_##hops;
        transition select(HAS((bit<16>)own.meta.walked_bytes), hdr.int_header.hops) {
            EACH_HOP_COUNT(TO_RECORDS)
            default: accept;
        }
    }

#define BEHIND_RECORDS(hops)                                          \
    state behind_records_##hops {                                     \
        bth = packet.lookahead<bit<(8 * BTH_END(hops))>>()[95:0];     \
        transition check_bth;                                         \
    }
    EACH_HOP_COUNT(BEHIND_RECORDS)

    state check_bth {
        own.meta.last_detail = bth[55:32];
        own.meta.psn = bth[23:0];
        transition select(bth[83:80], bth[61:56]) {
            (0, 0): sound_bth;
            default: accept;
        }
    }

    state sound_bth {
        own.meta.detail_end = own.meta.walked_bytes;
        transition accept;
    }
}

// Just after the program has extracted its UDP header. Without this, packets get no INT records.
parser AfterUDP(packet_in packet, inout headers_t hdr, inout state_t own) {
    state start {
        transition select(own.meta.last_form) {
            FORM_ROCE_WITH_INT: int_header;
            default: accept;
        }
    }

    state int_header {
        packet.extract(hdr.leaving_int);
        own.has_int_room = true;
        transition accept;
    }
}
