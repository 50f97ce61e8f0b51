// States of the parser: the way from the outer IP header to the innermost transport header, through
// extension headers and tunnels. They only look ahead and step over, so they may go round in a loop.
// A state that does not know what follows stops, and the packet then belongs to the flow of the
// last IP header.

state extensions {
    meta.last_at = meta.walked_bytes;
    transition select(meta.last_proto) {
        PROTO_HOP_BY_HOP: extension;
        PROTO_DESTINATION_OPTIONS: extension;
        PROTO_ROUTING: routing_header;
        PROTO_FRAGMENT: fragment_header;
        default: transport;
    }
}

state extension {
    bit<16> head = packet.lookahead<bit<16>>();
    PASS((bit<32>)head[7:0] * 8 + 8);
    meta.last_proto = head[15:8];
    transition extensions;
}

state routing_header {
    bit<24> head = packet.lookahead<bit<24>>();
    transition select(meta.is_tunnelled, head[15:9], head[7:0]) {  // its length, and its type
        (0, 0, _): extension;
        (0, _, 4): segments;
        default: extension;
    }
}

// SRv6 (RFC 8754) lists the last segment first. That one ends the tunnel, and names the tenant.
state segments {
    bit<16> head = packet.lookahead<bit<16>>();
    PASS(32w8);
    meta.outer_dst = packet.lookahead<bit<128>>();
    meta.has_last_segment = 1;
    PASS((bit<32>)head[7:0] * 8);
    meta.last_proto = head[15:8];
    transition extensions;
}

state fragment_header {
    bit<32> head = packet.lookahead<bit<32>>();
    PASS(32w8);
    meta.last_proto = head[31:24];
    meta.last_at = meta.walked_bytes;
    meta.is_fragment = head[0:0];
    transition select(head[15:3]) {  // its offset
        0: extensions;
        default: accept;
    }
}

state transport {
    transition select(meta.last_proto) {
        PROTO_UDP: udp;
        PROTO_TCP: tcp;
        PROTO_SCTP: ports;
        PROTO_DCCP: ports;
        PROTO_UDP_LITE: ports;
        PROTO_ICMP: icmp;
        PROTO_ICMPV6: icmp;
        PROTO_GRE: gre;
        PROTO_IPV4: inner_ip;
        PROTO_IPV6: inner_ip;
        PROTO_MPLS: inner_label;
        PROTO_ETHERNET: inner_ethernet;
        default: accept;
    }
}

state ports {
    meta.last_ports = packet.lookahead<bit<32>>();
    transition accept;
}

state tcp {
    meta.last_ports = packet.lookahead<bit<32>>();
    meta.syn = packet.lookahead<bit<(8 * TCP_FLAGS_END_BYTES)>>()[1:1];
    meta.detail_end = meta.walked_bytes + TCP_FLAGS_END_BYTES;
    transition accept;
}

state icmp {
    meta.last_detail = (bit<24>)packet.lookahead<bit<16>>();
    meta.last_form = FORM_ICMP;
    meta.detail_end = meta.walked_bytes + ICMP_CODE_END_BYTES;
    transition accept;
}

state udp {
    meta.last_ports = packet.lookahead<bit<32>>();
    transition by_udp_port;
}

state by_udp_port {
    transition select(meta.last_ports[15:0]) {
        UDP_PORT_ROCE: roce;
        UDP_PORT_VXLAN: vxlan;
        UDP_PORT_LINUX_VXLAN: vxlan;
        UDP_PORT_VXLAN_GPE: vxlan;
        UDP_PORT_GENEVE: geneve;
        UDP_PORT_MPLS: udp_labels;
        UDP_PORT_GRE: udp_gre;
        default: accept;
    }
}

state roce {
    PASS(32w8);
    meta.last_form = FORM_ROCE;
    transition bth;
}

// Other programs may use these ports too, so the version and the reserved bits must be 0.
state bth {
    bit<96> head = packet.lookahead<bit<96>>();
    meta.last_detail = head[55:32];
    meta.psn = head[23:0];
    transition select(head[83:80], head[61:56]) {
        (0, 0): sound_bth;
        default: accept;
    }
}

state sound_bth {
    meta.detail_end = meta.walked_bytes + BTH_BYTES;
    transition accept;
}

// RFC 7348. With the P flag of VXLAN-GPE, the header names what follows.
state vxlan {
    bit<64> head = packet.lookahead<bit<128>>()[63:0];
    PASS(32w16);
    meta.next_vni = 9w0x100 ++ head[31:8];
    transition select(head[63:56], head[39:32]) {
        (0x08 &&& 0x0c, _): inner_ethernet;
        (0x0c &&& 0x0c, 1): inner_ip;
        (0x0c &&& 0x0c, 2): inner_ip;
        (0x0c &&& 0x0c, 3): inner_ethernet;
        default: accept;
    }
}

// RFC 8926.
state geneve {
    bit<64> head = packet.lookahead<bit<128>>()[63:0];
    PASS((bit<32>)head[61:56] * 4 + 16);
    meta.next_vni = 9w0x100 ++ head[31:8];
    inner_type = head[47:32];
    transition select(head[63:62]) {
        0: by_inner_type;
        default: accept;
    }
}

// RFC 7510.
state udp_labels {
    PASS(32w8);
    transition inner_label;
}

// RFC 8086.
state udp_gre {
    PASS(32w8);
    transition gre;
}

// RFC 2784 and 2890. The flags say whether a checksum, a key and a sequence number follow.
state gre {
    bit<96> head = packet.lookahead<bit<96>>();
    inner_type = head[79:64];
    PASS(4 * (1 + (bit<32>)head[95:95] + (bit<32>)head[93:93] + (bit<32>)head[92:92]));
    gre_key = head[95:95] == 1 ? head[31:0] : head[63:32];
    transition select(head[95:80]) {
        0x0000 &&& 0x6007: by_inner_type;
        0x2000 &&& 0x6007: keyed_gre;
        default: accept;
    }
}

state keyed_gre {
    meta.next_vni = 1w1 ++ gre_key;
    transition by_inner_type;
}

state inner_ethernet {
    inner_type = packet.lookahead<bit<(8 * ETHERNET_BYTES)>>()[15:0];
    PASS(32w14);
    transition by_inner_type;
}

state inner_vlan_tag {
    inner_type = packet.lookahead<bit<32>>()[15:0];
    PASS(32w4);
    transition by_inner_type;
}

state by_inner_type {
    transition select(inner_type) {
        ETHER_TYPE_IPV4: inner_ip;
        ETHER_TYPE_IPV6: inner_ip;
        ETHER_TYPE_BRIDGED: inner_ethernet;
        ETHER_TYPE_VLAN: inner_vlan_tag;
        ETHER_TYPE_SERVICE_VLAN: inner_vlan_tag;
        ETHER_TYPE_OLD_SERVICE_VLAN: inner_vlan_tag;
        ETHER_TYPE_MPLS: inner_label;
        ETHER_TYPE_MPLS_MULTICAST: inner_label;
        default: accept;
    }
}

state inner_label {
    label = packet.lookahead<bit<32>>();
    PASS(32w4);
    transition select(label[8:8], label[31:16]) {
        (0, _): inner_label;
        (1, 0): inner_ip;  // The first 16 labels are reserved, and name no tenant.
        default: service_label;
    }
}

state service_label {
    meta.next_vni = 13w0x1000 ++ label[31:12];
    transition inner_ip;
}

state inner_ip {
    transition select(packet.lookahead<bit<8>>(), meta.is_tunnelled) {
        (0x40 &&& 0xfc, _): accept;  // a header of under five words
        (0x44, _): accept;
        (0x40 &&& 0xd0, 0): leave_outer;  // version 4 or 6
        (0x40 &&& 0xd0, 1): enter_inner;
        default: accept;
    }
}

state leave_outer {
    meta.is_tunnelled = 1;
    meta.proto = meta.last_proto;
    meta.sport = meta.last_ports[31:16];
    meta.dport = meta.last_ports[15:0];
    meta.transport_at = meta.last_at;
    transition enter_inner;
}

state enter_inner {
    meta.inner_is_whole = 0;
    meta.inner_at = meta.walked_bytes;
    meta.in_fragment = meta.in_fragment | meta.is_fragment;
    meta.vni = meta.next_vni;
    meta.last_ports = 0;
    transition select(packet.lookahead<bit<8>>()) {
        0x40 &&& 0xf0: inner_ipv4;
        default: inner_ipv6;
    }
}

state inner_ipv4 {
    bit<96> head = packet.lookahead<bit<96>>();
    PASS(32w12);
    bit<64> addresses = packet.lookahead<bit<64>>();
    PASS((bit<32>)head[91:88] * 4 - 12);
    meta.src = (bit<128>)addresses[63:32];
    meta.dst = (bit<128>)addresses[31:0];
    meta.inner_is_ipv6 = 0;
    meta.inner_length = head[79:64];
    meta.ip_id = head[63:48];
    meta.is_fragment = head[45:45];
    meta.last_proto = head[23:16];
    meta.last_at = meta.walked_bytes;
    meta.inner_is_whole = 1;
    transition select(head[44:32]) {  // the fragment's offset
        0: transport;
        default: accept;
    }
}

state inner_ipv6 {
    bit<64> head = packet.lookahead<bit<64>>();
    PASS(32w8);
    meta.src = packet.lookahead<bit<128>>();
    PASS(32w16);
    meta.dst = packet.lookahead<bit<128>>();
    PASS(32w16);
    meta.inner_is_ipv6 = 1;
    meta.inner_length = head[31:16];
    meta.ip_id = 0;
    meta.last_proto = head[15:8];
    meta.inner_is_whole = 1;
    transition extensions;
}
