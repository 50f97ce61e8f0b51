// hopscope's telemetry for v1model programs. docs/p4-library.md says how to use it.
// Generated from p4src/library/hopscope.p4 by `make p4`. Edit that instead.
#ifndef HOPSCOPE_P4
#define HOPSCOPE_P4

#ifndef HOPSCOPE_CPU_PORT
#define HOPSCOPE_CPU_PORT 510
#endif

header hopscope_ethernet_t {
    bit<48> dst;
    bit<48> src;
    bit<16> ether_type;
}
header hopscope_vlan_t {
    bit<16> tci;
    bit<16> ether_type;
}
header hopscope_labels_t {
    varbit<128> bytes;
}
header hopscope_ipv4_t {
    bit<4> version;
    bit<4> ihl;
    bit<8> tos;
    bit<16> total_len;
    bit<16> id;
    bit<2> flags;
    bit<1> more_fragments;
    bit<13> fragment_offset;
    bit<8> ttl;
    bit<8> proto;
    bit<16> checksum;
    bit<32> src;
    bit<32> dst;
}
header hopscope_ipv4_options_t {
    varbit<320> bytes;
}
header hopscope_ipv6_t {
    bit<4> version;
    bit<8> tos;
    bit<20> flow_label;
    bit<16> payload_len;
    bit<8> proto;
    bit<8> ttl;
    bit<128> src;
    bit<128> dst;
}
header hopscope_tag_t {
    bit<8> next_proto;
    bit<8> ttl;
    bit<16> meter_id;
    bit<16> epoch;
    bit<16> serial;
    bit<32> time;
}
header hopscope_ports_t {
    bit<16> src;
    bit<16> dst;
}
header hopscope_tcp_t {
    bit<64> sequence_numbers;
    bit<14> offset_and_flags;
    bit<1> syn;
    bit<1> fin;
}
header hopscope_udp_t {
    bit<16> len;
    bit<16> checksum;
}
header hopscope_int_t {
    bit<4> hops;
    bit<12> path;
    bit<1> trimmed;
    bit<1> trimmable;
    bit<1> has_entropy;
    bit<1> names_links;
    bit<1> pint;
    bit<1> no_room;
    bit<1> too_long;
    bit<1> echo;
    bit<8> magic;
}
header hopscope_int_hop_t {
    bit<4> rate_code;
    bit<24> time;
    bit<20> tx;
    bit<16> queue;
}
header hopscope_readout_t {
    bit<8> operation;
    bit<8> register_id;
    bit<16> epoch;
    bit<32> index;
    bit<32> boot;
    bit<64> now_ns;
}
header hopscope_readout_words_t {
    bit<128> w0; bit<128> w1; bit<128> w2; bit<128> w3;
    bit<128> w4; bit<128> w5; bit<128> w6; bit<128> w7;
    bit<128> w8; bit<128> w9; bit<128> w10; bit<128> w11;
    bit<128> w12; bit<128> w13; bit<128> w14; bit<128> w15;
}
header hopscope_packet_out_t {}
typedef bit<9> hopscope_port_t;
const bit<16> HOPSCOPE_ETHER_TYPE_IPV4 = 0x0800;
const bit<16> HOPSCOPE_ETHER_TYPE_IPV6 = 0x86dd;
const bit<16> HOPSCOPE_ETHER_TYPE_MPLS = 0x8847;
const bit<16> HOPSCOPE_ETHER_TYPE_MPLS_MULTICAST = 0x8848;
const bit<16> HOPSCOPE_ETHER_TYPE_BRIDGED = 0x6558;
const bit<16> HOPSCOPE_ETHER_TYPE_VLAN = 0x8100;
const bit<16> HOPSCOPE_ETHER_TYPE_SERVICE_VLAN = 0x88a8;
const bit<16> HOPSCOPE_ETHER_TYPE_OLD_SERVICE_VLAN = 0x9100;
const bit<16> HOPSCOPE_ETHER_TYPE_READOUT = 0x88b5;
const bit<8> HOPSCOPE_PROTO_HOP_BY_HOP = 0;
const bit<8> HOPSCOPE_PROTO_ICMP = 1;
const bit<8> HOPSCOPE_PROTO_IPV4 = 4;
const bit<8> HOPSCOPE_PROTO_TCP = 6;
const bit<8> HOPSCOPE_PROTO_UDP = 17;
const bit<8> HOPSCOPE_PROTO_DCCP = 33;
const bit<8> HOPSCOPE_PROTO_IPV6 = 41;
const bit<8> HOPSCOPE_PROTO_ROUTING = 43;
const bit<8> HOPSCOPE_PROTO_FRAGMENT = 44;
const bit<8> HOPSCOPE_PROTO_GRE = 47;
const bit<8> HOPSCOPE_PROTO_ICMPV6 = 58;
const bit<8> HOPSCOPE_PROTO_NOTHING = 59;
const bit<8> HOPSCOPE_PROTO_DESTINATION_OPTIONS = 60;
const bit<8> HOPSCOPE_PROTO_SCTP = 132;
const bit<8> HOPSCOPE_PROTO_UDP_LITE = 136;
const bit<8> HOPSCOPE_PROTO_MPLS = 137;
const bit<8> HOPSCOPE_PROTO_ETHERNET = 143;
const bit<8> HOPSCOPE_PROTO_TAG = 253;
const bit<16> HOPSCOPE_UDP_PORT_GRE = 4754;
const bit<16> HOPSCOPE_UDP_PORT_VXLAN = 4789;
const bit<16> HOPSCOPE_UDP_PORT_VXLAN_GPE = 4790;
const bit<16> HOPSCOPE_UDP_PORT_ROCE = 4791;
const bit<16> HOPSCOPE_UDP_PORT_GENEVE = 6081;
const bit<16> HOPSCOPE_UDP_PORT_MPLS = 6635;
const bit<16> HOPSCOPE_UDP_PORT_LINUX_VXLAN = 8472;
const bit<16> HOPSCOPE_UDP_PORT_INT = 14791;
const bit<8> HOPSCOPE_INT_MAGIC = 0xc7;
const bit<4> HOPSCOPE_INT_MAX_HOPS = 15;
const bit<8> HOPSCOPE_READOUT_READ = 1;
const bit<8> HOPSCOPE_READOUT_CLEAR = 2;
const bit<8> HOPSCOPE_READOUT_READ_WIDE = 3;
const bit<8> HOPSCOPE_READOUT_CLEAR_WIDE = 4;
const bit<8> HOPSCOPE_NUMBERS_NETWORK = 127;
typedef bit<4> hopscope_counter_t;
const hopscope_counter_t HOPSCOPE_TX_PACKETS = 0;
const hopscope_counter_t HOPSCOPE_TX_BYTES = 1;
const hopscope_counter_t HOPSCOPE_MAX_QUEUE_BYTES = 2;
const hopscope_counter_t HOPSCOPE_DROP_BUFFER = 3;
const hopscope_counter_t HOPSCOPE_DROP_MTU = 4;
const hopscope_counter_t HOPSCOPE_RX_PACKETS = 8;
const hopscope_counter_t HOPSCOPE_RX_BYTES = 9;
const hopscope_counter_t HOPSCOPE_DROP_NO_ROUTE = 10;
const hopscope_counter_t HOPSCOPE_DROP_TTL = 11;
const hopscope_counter_t HOPSCOPE_DROP_ACL = 12;
const hopscope_counter_t HOPSCOPE_DROP_NOT_IP = 13;
const hopscope_counter_t HOPSCOPE_DROP_MALFORMED = 14;
const hopscope_counter_t HOPSCOPE_NOT_DROPPED = 0;
const bit<16> HOPSCOPE_ETHER_TYPE_ARP = 0x0806;
const bit<48> HOPSCOPE_PROBE_MAC = 0x03686f700001;
const bit<8> HOPSCOPE_CPU_SEND = 5;
const bit<8> HOPSCOPE_CPU_PUNT = 6;
const bit<8> HOPSCOPE_PROBE_REQUEST = 0x10;
const bit<8> HOPSCOPE_PROBE_ECHO = 0x11;
const bit<8> HOPSCOPE_NEIGHBOUR_SOLICITATION = 135;
const bit<8> HOPSCOPE_NEIGHBOUR_ADVERTISEMENT = 136;
typedef bit<8> hopscope_punt_reason_t;
const hopscope_punt_reason_t HOPSCOPE_PUNT_LINK = 0;
const hopscope_punt_reason_t HOPSCOPE_PUNT_TTL = 1;
const hopscope_punt_reason_t HOPSCOPE_PUNT_NO_ROUTE = 2;
const hopscope_punt_reason_t HOPSCOPE_PUNT_TOO_BIG = 3;
const hopscope_punt_reason_t HOPSCOPE_PUNT_UNRESOLVED = 4;
const hopscope_punt_reason_t HOPSCOPE_PUNT_OWN = 5;
header hopscope_punt_t {
    bit<96> no_addresses;
    bit<16> ether_type;
    bit<8> operation;
    hopscope_punt_reason_t reason;
    bit<16> ingress_port;
    bit<16> egress_port;
}
header hopscope_probe_t {
    bit<8> kind;
    bit<8> reserved;
    bit<16> port;
    bit<32> cookie;
    bit<64> node;
}
header hopscope_arp_t {
    bit<48> formats;
    bit<16> operation;
    bit<48> sender_mac;
    bit<32> sender;
    bit<48> target_mac;
    bit<32> target;
}
header hopscope_discovery_t {
    bit<8> kind;
    bit<8> code;
    bit<16> checksum;
    bit<32> flags;
    bit<128> target;
}
header hopscope_mac_option_t {
    bit<16> kind_and_length;
    bit<48> mac;
}
header hopscope_passed_t {
    varbit<16384> bytes;
}
struct hopscope_headers_t {
    hopscope_packet_out_t packet_out;
    hopscope_punt_t punt;
    hopscope_ethernet_t ethernet;
    hopscope_probe_t probe;
    hopscope_readout_t readout;
    hopscope_readout_words_t readout_words_0;
    hopscope_readout_words_t readout_words_1;
    hopscope_readout_words_t readout_words_2;
    hopscope_readout_words_t readout_words_3;
    hopscope_readout_words_t readout_words_4;
    hopscope_readout_words_t readout_words_5;
    hopscope_readout_words_t readout_words_6;
    hopscope_readout_words_t readout_words_7;
    hopscope_vlan_t outer_vlan;
    hopscope_vlan_t inner_vlan;
    hopscope_labels_t labels;
    hopscope_arp_t arp;
    hopscope_ipv4_t ipv4;
    hopscope_ipv4_options_t ipv4_options;
    hopscope_ipv6_t ipv6;
    hopscope_tag_t new_tag;
    hopscope_tag_t tag;
    hopscope_discovery_t discovery;
    hopscope_mac_option_t mac_option;
    hopscope_ports_t ports;
    hopscope_udp_t udp;
    hopscope_int_t int_header;
    hopscope_int_hop_t int_hop;
    hopscope_tag_t arrived_tag; hopscope_tag_t leaving_tag; hopscope_int_t leaving_int;
}
typedef bit<2> hopscope_form_t;
const hopscope_form_t HOPSCOPE_FORM_PORTS = 0;
const hopscope_form_t HOPSCOPE_FORM_ROCE = 1;
const hopscope_form_t HOPSCOPE_FORM_ROCE_WITH_INT = 2;
const hopscope_form_t HOPSCOPE_FORM_ICMP = 3;
struct hopscope_metadata_t {
    bit<1> tm_present;
    bit<1> tm_full;
    bit<64> tm_now_ns;
    bit<32> tm_queue_bytes;
    bit<64> tm_tx_bytes;
    bit<16> ether_type;
    bit<8> link_header_bytes;
    bit<32> checksum_base;
    bit<20> label;
    bit<32> walked_bytes;
    bit<8> last_proto;
    bit<32> last_ports;
    bit<32> last_at;
    hopscope_form_t last_form;
    bit<24> last_detail;
    bit<32> detail_end;
    bit<24> psn;
    bit<1> syn;
    bit<1> is_fragment;
    bit<1> is_tunnelled;
    bit<1> inner_is_whole;
    bit<1> inner_is_ipv6;
    bit<1> in_fragment;
    bit<32> inner_at;
    bit<16> inner_length;
    bit<33> next_vni;
    bit<33> vni;
    bit<1> has_last_segment;
    bit<1> tagged;
    bit<1> tag_ends_here;
    bit<1> has_int;
    bit<1> int_fits;
    bit<1> is_trimmed;
    bit<16> entropy;
    bit<32> ip_bytes;
    bit<32> payload_bytes;
    bit<8> proto;
    bit<16> sport;
    bit<16> dport;
    bit<32> transport_at;
    bit<32> flow_bytes;
    bit<16> ip_id;
    bit<128> key;
    bit<1> is_wide;
    bit<3> address_words;
    bit<128> src;
    bit<128> dst;
    bit<128> outer_src;
    bit<128> outer_dst;
    bit<32> byte_ps;
    hopscope_counter_t drop_reason;
    bit<1> bypass_digest;
    bit<1> is_control;
    bit<1> is_unresolved;
    bit<1> is_own;
}
struct hopscope_epoch_t {
    bit<16> live;
    bit<16> first_open;
    bit<16> last_open;
    bit<32> boot;
}
control HopscopeOpenChecksum(in hopscope_headers_t hdr, inout hopscope_metadata_t meta) {
    apply {
        if (hdr.ipv4.isValid()) {
            meta.checksum_base = (bit<32>)~hdr.ipv4.checksum + (bit<32>)~hdr.ipv4.total_len +
                                 (bit<32>)~(hdr.ipv4.ttl ++ hdr.ipv4.proto);
        }
    }
}
control HopscopeCloseChecksum(inout hopscope_headers_t hdr, in hopscope_metadata_t meta) {
    apply {
        if (hdr.ipv4.isValid()) {
            bit<32> sum = meta.checksum_base + (bit<32>)hdr.ipv4.total_len +
                          (bit<32>)(hdr.ipv4.ttl ++ hdr.ipv4.proto);
            sum = (sum & 0xffff) + (sum >> 16);
            hdr.ipv4.checksum = ~(bit<16>)(sum + (sum >> 16));
        }
    }
}
control HopscopeNoChecksum(inout hopscope_headers_t hdr, inout hopscope_metadata_t meta) {
    apply {}
}
control HopscopeClassify(in hopscope_headers_t hdr, inout hopscope_metadata_t meta, in bit<32> frame_bytes) {
    apply {
        bit<16> tag_bytes = (bit<16>)meta.tagged * 12;
        bit<32> room_bytes = frame_bytes - (bit<32>)meta.link_header_bytes;
        bit<32> header_bytes = 40;
        bool is_sound = false;
        if (hdr.ipv4.isValid()) {
            header_bytes = (bit<32>)hdr.ipv4.ihl * 4;
            is_sound = hdr.ipv4.version == 4 && hdr.ipv4.ihl >= 5;
            meta.flow_bytes = (bit<32>)(hdr.ipv4.total_len - tag_bytes);
        } else if (hdr.ipv6.isValid()) {
            is_sound = hdr.ipv6.version == 6;
            if (hdr.ipv6.payload_len != tag_bytes || meta.last_proto == HOPSCOPE_PROTO_NOTHING) {
                meta.flow_bytes = (bit<32>)(hdr.ipv6.payload_len - tag_bytes) + 40;
            }
        } else {
            bool is_ip = meta.ether_type == HOPSCOPE_ETHER_TYPE_IPV4 || meta.ether_type == HOPSCOPE_ETHER_TYPE_IPV6;
            meta.drop_reason = is_ip ? HOPSCOPE_DROP_MALFORMED : HOPSCOPE_DROP_NOT_IP;
            return;
        }
        if (meta.flow_bytes == 0) {
            meta.flow_bytes = room_bytes - (bit<32>)tag_bytes;
        }
        meta.ip_bytes = meta.flow_bytes + (bit<32>)tag_bytes;
        if (!is_sound || meta.flow_bytes < header_bytes || meta.ip_bytes > room_bytes) {
            meta.drop_reason = HOPSCOPE_DROP_MALFORMED;
            return;
        }
        meta.payload_bytes = meta.flow_bytes - header_bytes;
        if ((hdr.ipv4.isValid() ? hdr.ipv4.proto : hdr.ipv6.proto) == HOPSCOPE_PROTO_TAG && meta.tagged == 0) {
            meta.proto = HOPSCOPE_PROTO_TAG;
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
        if (meta.payload_bytes < meta.transport_at + 4) {
            meta.sport = 0;
            meta.dport = 0;
            if (meta.payload_bytes < meta.transport_at) {
                meta.drop_reason = HOPSCOPE_DROP_MALFORMED;
            }
        } else if (hdr.int_header.isValid()) {
            if (hdr.int_header.magic == HOPSCOPE_INT_MAGIC && hdr.int_header.has_entropy == 1) {
                meta.entropy = (bit<16>)hdr.int_header.path;
                meta.sport = meta.sport ^ meta.entropy;
            }
            bit<32> int_bytes = 4 + (bit<32>)hdr.int_header.hops * 8;
            if (hdr.int_header.magic == HOPSCOPE_INT_MAGIC && hdr.udp.checksum == 0 &&
                meta.is_fragment == 0 && (bit<32>)hdr.udp.len == meta.payload_bytes &&
                meta.payload_bytes >= 8 + int_bytes) {
                meta.has_int = 1;
                meta.flow_bytes = meta.flow_bytes - int_bytes;
                if (hdr.int_header.trimmed == 1 && meta.tagged == 0 &&
                    meta.payload_bytes == 8 + int_bytes + 32) {
                    meta.is_trimmed = 1;
                }
            }
        }
    }
}
@name(".latest_arrival") register<bit<64>>(32) hopscope_latest_arrival;
action hopscope_set_in_bank(in bit<16> epoch, in bit<32> which) {
    hopscope_latest_arrival.write(((bit<32>)(epoch) & 1) * 16 + which, 1);
}
action hopscope_count_in_bank(in bit<16> epoch, in bit<32> which) {
    bit<64> packets;
    hopscope_latest_arrival.read(packets, ((bit<32>)(epoch) & 1) * 16 + which);
    hopscope_latest_arrival.write(((bit<32>)(epoch) & 1) * 16 + which, packets + 1);
}
control HopscopeEpoch(in bit<64> now_ns, out hopscope_epoch_t epoch) {
    bit<64> turn_ns;
    action turn(bit<16> live, bit<64> from_ns, bit<16> first_open, bit<16> last_open,
                bit<32> boot) {
        epoch = { live, first_open, last_open, boot };
        turn_ns = from_ns;
    }
    table current {
        actions = { turn; }
        default_action = turn(0, 0, 0, 0, 0);
    }
    apply {
        current.apply();
        if (now_ns < turn_ns) {
            epoch.live = epoch.live - 1;
        }
    }
}
control HopscopeNoteArrival(in hopscope_epoch_t epoch, in bit<64> now_ns) {
    apply {
        bit<64> latest_ns;
        hopscope_latest_arrival.read(latest_ns, ((bit<32>)(epoch.live) & 1) * 16);
        if (now_ns > latest_ns) {
            hopscope_latest_arrival.write(((bit<32>)(epoch.live) & 1) * 16, now_ns);
        }
    }
}
action hopscope_absorb(inout bit<64> mixed, in bit<64> word) {
    mixed = (mixed ^ word) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 32)) * 0x94d049bb133111eb;
    mixed = mixed ^ (mixed >> 29);
}
action hopscope_roll(inout bit<64> dice, in bit<64> now_ns, in bit<32> src, in bit<16> ip_id) {
    dice = dice + (bit<64>)(src ++ ip_id ++ 16w0) * 0x9e3779b97f4a7c15;
    hopscope_absorb(dice, now_ns);
}
action hopscope_forget_key(inout hopscope_metadata_t meta) {
    meta.key = 0;
    meta.psn = 0;
    meta.syn = 0;
    meta.ip_id = 0;
    meta.is_wide = 0;
}
control HopscopeExtractKey(in hopscope_headers_t hdr, inout hopscope_metadata_t meta) {
    bit<3> room;
    bit<1> has_forms;
    bit<1> sees_link_scope;
    bit<1> is_walked;
    action choose(bit<3> address_words, bit<1> forms, bit<1> link_scope, bit<1> walks) {
        is_walked = walks;
        room = address_words;
        has_forms = forms;
        sees_link_scope = link_scope;
    }
    table keys {
        actions = { choose; }
        default_action = choose(0, 1, 0, 1);
    }
    bit<32> narrow_src;
    bit<32> narrow_dst;
    action source(bit<32> number) {
        narrow_src = number;
    }
    action destination(bit<32> number) {
        narrow_dst = number;
    }
    table sources {
        key = { hdr.ipv6.src: exact @name("address"); }
        actions = { source; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 16384;
    }
    table destinations {
        key = { hdr.ipv6.dst: exact @name("address"); }
        actions = { destination; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 16384;
    }
    apply {
        keys.apply();
        bit<8> proto = meta.proto;
        bit<32> ports = meta.sport ++ meta.dport;
        bit<32> end = meta.payload_bytes;
        bit<33> vni = 0;
        bit<1> has_outer = 0;
        bit<1> outer_is_ipv6 = (bit<1>)hdr.ipv6.isValid();
        bit<1> is_ipv6 = outer_is_ipv6;
        if (room == 4 && meta.label >= 16) {
            vni = 13w0x1000 ++ meta.label;
        }
        if (meta.is_tunnelled == 1) {
            bit<32> inner_bytes = (bit<32>)meta.inner_length;
            if (inner_bytes == 0 && meta.last_proto != HOPSCOPE_PROTO_NOTHING) {
                inner_bytes = end |-| meta.inner_at;
            } else if (meta.inner_is_ipv6 == 1) {
                inner_bytes = inner_bytes + 40;
            }
            bit<32> inner_end = meta.inner_at + inner_bytes;
            if (inner_end < end) {
                end = inner_end;
            }
            if (room == 4 && meta.inner_is_whole == 1 && meta.last_at <= end &&
                (inner_end == end || meta.in_fragment == 1)) {
                has_outer = 1;
                is_ipv6 = meta.inner_is_ipv6;
                proto = meta.last_proto;
                ports = meta.last_at + 4 <= end ? meta.last_ports : 0;
                meta.flow_bytes = inner_bytes;
                if (meta.vni != 0) {
                    vni = meta.vni;
                }
            } else {
                meta.detail_end = 0;
            }
        }
        hopscope_form_t form = meta.last_form;
        if (meta.detail_end == 0 || meta.detail_end > end) {
            form = HOPSCOPE_FORM_PORTS;
            meta.syn = 0;
        }
        if (has_forms == 0 || (form == HOPSCOPE_FORM_ROCE_WITH_INT && meta.has_int == 0)) {
            form = HOPSCOPE_FORM_PORTS;
        }
        if (form == HOPSCOPE_FORM_ICMP) {
            ports = 8w0 ++ meta.last_detail[15:8] ++ 8w0 ++ meta.last_detail[7:0];
        } else if (form == HOPSCOPE_FORM_PORTS) {
            meta.psn = 0;
        } else {
            proto = meta.last_detail[23:16];
            ports[15:0] = meta.last_detail[15:0];
        }
        if (has_outer == 0) {
            meta.ip_id = (hdr.ipv4.isValid() ? hdr.ipv4.id : 0);
        }
        bool is_narrow = is_ipv6 == 0 && has_outer == 0 && vni == 0;
        narrow_src = 0;
        narrow_dst = 0;
        if (is_narrow) {
            narrow_src = hdr.ipv4.src;
            narrow_dst = hdr.ipv4.dst;
            is_narrow = has_forms == 1 || narrow_src[31:24] != HOPSCOPE_NUMBERS_NETWORK;
        } else if (has_forms == 0 && meta.transport_at <= 8) {
            sources.apply();
            destinations.apply();
            is_narrow = narrow_src != 0 && narrow_dst != 0;
        }
        if (is_walked == 0 && (hdr.ipv4.isValid() ? hdr.ipv4.ihl != 5 : meta.transport_at > 0)) {
            is_narrow = false;
            room = 0;
        }
        if (is_narrow) {
            meta.key = (bit<128>)(1w0 ++ form ++ 1w0 ++ proto ++ ports[31:16] ++ ports[15:0] ++ narrow_src ++ narrow_dst);
            return;
        }
        bit<128> src = hdr.ipv4.isValid() ? (bit<128>)hdr.ipv4.src : hdr.ipv6.src;
        bit<128> dst = hdr.ipv4.isValid() ? (bit<128>)hdr.ipv4.dst : hdr.ipv6.dst;
        if (sees_link_scope == 0 && (hdr.discovery.isValid() || dst[127:120] == 0xff ||
                                     dst[127:118] == 0x3fa || src[127:118] == 0x3fa)) {
            meta.drop_reason = HOPSCOPE_DROP_NOT_IP;
        }
        meta.key = (bit<128>)(1w0 ++ form ++ 1w0 ++ proto ++ ports[31:16] ++ ports[15:0] ++ 28w0 ++ is_ipv6 ++ has_outer ++ (has_outer & outer_is_ipv6) ++ vni[32:32] ++ vni[31:0]);
        meta.is_wide = 1;
        meta.address_words = room;
        if (has_outer == 0) {
            meta.src = src;
            meta.dst = dst;
            meta.outer_dst = 0;
        } else {
            meta.outer_src = src;
            if (meta.has_last_segment == 0) {
                meta.outer_dst = dst;
            }
        }
    }
}
@name(".flow_filter") register<bit<64>>(96 * 1024) hopscope_flow_filter;
@name(".flow_table")
@narrow_entry(form 2 entered 1 proto 8 sport 16 dport 16 src 32 dst 32)
@wide_entry(form 2 entered 1 proto 8 sport 16 dport 16 unused 28 is_ipv6 1 has_outer 1 outer_is_ipv6 1 has_vni 1 vni 32)
@address_words(src dst outer_src outer_dst)
register<bit<128>>(1 << 18) hopscope_flow_table;
control HopscopeFlowset(in hopscope_metadata_t meta, in hopscope_port_t port, in hopscope_epoch_t epoch, in bool is_too_deep) {
    bit<64> mixed;
    bit<1> entered;
    bit<128> entry;
    bit<64> unseen_bits;
    bit<4> filter_parts;
    bit<32> filter_part_words;
    bit<32> filter_at;
    bit<4> table_parts;
    bit<32> table_part_cells;
    bit<32> table_at;
    action record(bit<64> seed, bit<4> filter_hashes, bit<32> filter_size,
                  bit<32> filter_first_word, bit<32> filter_bank_words, bit<4> table_hashes,
                  bit<32> table_size, bit<32> table_first_word, bit<32> table_bank_words) {
        mixed = seed;
        filter_parts = filter_hashes;
        filter_part_words = filter_size;
        filter_at = filter_first_word + ((bit<32>)(epoch.live) & 1) * filter_bank_words;
        table_parts = table_hashes;
        table_part_cells = table_size;
        table_at = table_first_word + ((bit<32>)(epoch.live) & 1) * table_bank_words;
    }
    table layout {
        actions = { record; NoAction; }
        default_action = NoAction;
    }
    table wide_layout {
        actions = { record; NoAction; }
        default_action = NoAction;
    }
    action edge() {
        entered = 1;
    }
    table edge_ports {
        key = { port: exact @name("port"); }
        actions = { edge; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }
    action filter(in bit<64> lane) {
        bit<32> at = filter_at + ((bit<32>)((((lane) >> 32) * (bit<64>)(filter_part_words)) >> 32));
        bit<64> bits = (64w1 << lane[31:26]) | (64w1 << lane[25:20]) | (64w1 << lane[19:14]);
        bit<64> word;
        hopscope_flow_filter.read(word, at);
        hopscope_flow_filter.write(at, word | bits);
        unseen_bits = unseen_bits | (bits & ~word);
        filter_at = filter_at + filter_part_words;
    }
    action add_flow(in bit<32> at) {
        bit<128> word;
        hopscope_flow_table.read(word, at);
        hopscope_flow_table.write(at, (word ^ entry) + (128w1 << (0 + 2 + 1 + 8 + 16 + 16 + 32 + 32)));
        if (meta.address_words > 0) { hopscope_flow_table.read(word, at + 2); hopscope_flow_table.write(at + 2, word ^ meta.src); hopscope_flow_table.read(word, at + 3); hopscope_flow_table.write(at + 3, word ^ meta.dst); if (meta.address_words > 2) { hopscope_flow_table.read(word, at + 4); hopscope_flow_table.write(at + 4, word ^ meta.outer_src); hopscope_flow_table.read(word, at + 5); hopscope_flow_table.write(at + 5, word ^ meta.outer_dst); } }
    }
    action add_packet(in bit<32> at) {
        bit<128> word;
        hopscope_flow_table.read(word, at + 1);
        hopscope_flow_table.write(at + 1, word + (64w1 ++ (bit<64>)meta.flow_bytes));
    }
    apply {
        mixed = 0;
        filter_parts = 0;
        filter_part_words = 0;
        filter_at = 0;
        table_parts = 0;
        table_part_cells = 0;
        table_at = 0;
        if (meta.is_wide == 0) {
            layout.apply();
        } else if (meta.address_words == 0) {
            hopscope_count_in_bank(epoch.live, 3);
        } else {
            wide_layout.apply();
            hopscope_set_in_bank(epoch.live, 1);
        }
        if (table_parts > 0) {
            if (is_too_deep) {
                hopscope_count_in_bank(epoch.live, 4);
            }
            entered = 0;
            edge_ports.apply();
            entry = (bit<128>)entered << 104 | meta.key;
            hopscope_absorb(mixed, entry[63:0]); hopscope_absorb(mixed, entry[127:64]);
            if (meta.address_words > 0) { hopscope_absorb(mixed, meta.src[63:0]); hopscope_absorb(mixed, meta.src[127:64]); hopscope_absorb(mixed, meta.dst[63:0]); hopscope_absorb(mixed, meta.dst[127:64]); if (meta.address_words > 2) { hopscope_absorb(mixed, meta.outer_src[63:0]); hopscope_absorb(mixed, meta.outer_src[127:64]); hopscope_absorb(mixed, meta.outer_dst[63:0]); hopscope_absorb(mixed, meta.outer_dst[127:64]); } }
            unseen_bits = 0;
            if (filter_parts > 0) { filter(mixed * 0x510e527fade682d1); }
            if (filter_parts > 1) { filter(mixed * 0x9b05688c2b3e6c1f); }
            if (filter_parts > 2) { filter(mixed * 0x1f83d9abfb41bd6b); }
            if (filter_parts > 3) { filter(mixed * 0x5be0cd19137e2179); }
            if (filter_parts > 4) { filter(mixed * 0xcbbb9d5dc1059ed9); }
            if (filter_parts > 5) { filter(mixed * 0x629a292a367cd507); }
            if (filter_parts > 6) { filter(mixed * 0x9159015a3070dd17); }
            if (filter_parts > 7) { filter(mixed * 0x152fecd8f70e5939); }
            if (table_parts > 0) { bit<32> cell = 0 * table_part_cells + ((bit<32>)((((mixed * 0x6a09e667f3bcc909) >> 32) * (bit<64>)(table_part_cells)) >> 32)); bit<32> at = table_at + (2 + (bit<32>)meta.address_words) * cell; if (unseen_bits != 0) { add_flow(at); } add_packet(at); }
            if (table_parts > 1) { bit<32> cell = 1 * table_part_cells + ((bit<32>)((((mixed * 0xbb67ae8584caa73b) >> 32) * (bit<64>)(table_part_cells)) >> 32)); bit<32> at = table_at + (2 + (bit<32>)meta.address_words) * cell; if (unseen_bits != 0) { add_flow(at); } add_packet(at); }
            if (table_parts > 2) { bit<32> cell = 2 * table_part_cells + ((bit<32>)((((mixed * 0x3c6ef372fe94f82b) >> 32) * (bit<64>)(table_part_cells)) >> 32)); bit<32> at = table_at + (2 + (bit<32>)meta.address_words) * cell; if (unseen_bits != 0) { add_flow(at); } add_packet(at); }
            if (table_parts > 3) { bit<32> cell = 3 * table_part_cells + ((bit<32>)((((mixed * 0xa54ff53a5f1d36f1) >> 32) * (bit<64>)(table_part_cells)) >> 32)); bit<32> at = table_at + (2 + (bit<32>)meta.address_words) * cell; if (unseen_bits != 0) { add_flow(at); } add_packet(at); }
        }
    }
}
struct hopscope_int_port_t {
    bit<4> rate_code;
    bit<14> label;
    bit<8> time_shift;
    bit<8> tx_shift;
    bit<8> queue_shift;
    bit<1> counts_arrivals;
}
control HopscopeAdmitInt(inout hopscope_headers_t hdr, in hopscope_metadata_t meta, in hopscope_port_t port, out bool stamped,
                 out hopscope_int_port_t units) {
    action report(bit<4> rate_code, bit<14> label, bit<8> time_shift, bit<8> tx_shift,
                  bit<8> queue_shift) {
        units = { rate_code, label, time_shift, tx_shift, queue_shift, 0 };
    }
    action report_arrivals(bit<4> rate_code, bit<14> label, bit<8> time_shift, bit<8> tx_shift,
                           bit<8> queue_shift) {
        units = { rate_code, label, time_shift, tx_shift, queue_shift, 1 };
    }
    table ports {
        key = { port: exact @name("port"); }
        actions = { report; report_arrivals; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }
    apply {
        stamped = false;
        units = { 0, 0, 0, 0, 0, 0 };
        if (meta.has_int == 1 && hdr.int_header.echo == 0 && hdr.int_header.pint == 0 &&
            meta.is_trimmed == 0) {
            if (ports.apply().hit) {
                if (hdr.int_header.hops == HOPSCOPE_INT_MAX_HOPS) {
                    hdr.int_header.too_long = 1;
                } else if (meta.int_fits == 0) {
                    hdr.int_header.no_room = 1;
                } else {
                    stamped = true;
                }
            }
        }
    }
}
control HopscopeStampInt(inout hopscope_headers_t hdr, in hopscope_int_port_t units, in bit<64> now_ns,
                 in bit<32> queue_bytes, in bit<64> tx_bytes) {
    apply {
        bit<32> queue = queue_bytes >> units.queue_shift;
        bit<64> counted = tx_bytes + (bit<64>)units.counts_arrivals * (bit<64>)queue_bytes;
        bit<24> time = (bit<24>)(now_ns >> units.time_shift);
        bit<20> tx = (bit<20>)(counted >> units.tx_shift);
        if (hdr.int_header.names_links == 0) {
            hdr.int_hop = { units.rate_code, time, tx, queue > 0xffff ? 0xffff : (bit<16>)queue };
            hdr.int_header.path = hdr.int_header.path ^ units.label[11:0];
        } else {
            bit<12> short_queue = queue > 0xfff ? 0xfff : (bit<12>)queue;
            bit<60> fields = units.label ++ time[16:0] ++ tx[16:0] ++ short_queue;
            hdr.int_hop = { units.rate_code, fields[59:36], fields[35:16], fields[15:0] };
        }
        hdr.int_header.hops = hdr.int_header.hops + 1;
        hdr.udp.len = hdr.udp.len + 8;
        if (hdr.ipv4.isValid()) { hdr.ipv4.total_len = hdr.ipv4.total_len + 8; } else { hdr.ipv6.payload_len = hdr.ipv6.payload_len + 8; }
    }
}
control HopscopeCheckLease(inout hopscope_metadata_t meta, in hopscope_port_t port, in bit<64> now_ns, out bool may_tag,
                   out bit<32> wire_mtu) {
    bit<64> end_ns;
    action grant(bit<64> until_ns) {
        end_ns = until_ns;
    }
    table term {
        actions = { grant; NoAction; }
        default_action = NoAction;
    }
    action proved(bit<32> mtu) {
        wire_mtu = mtu;
        may_tag = now_ns < end_ns;
    }
    action unproved(bit<32> mtu) {
        wire_mtu = mtu;
    }
    action ends_here(bit<32> mtu) {
        wire_mtu = mtu;
        may_tag = true;
        meta.tag_ends_here = 1;
    }
    table links {
        key = { port: exact @name("port"); }
        actions = { proved; unproved; ends_here; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }
    apply {
        may_tag = true;
        wire_mtu = 0xffffffff;
        end_ns = 0;
        switch (term.apply().action_run) {
            grant: {
                may_tag = false;
                links.apply();
                if (meta.tag_ends_here == 0 && meta.ip_bytes <= wire_mtu &&
                    meta.ip_bytes + 12 > wire_mtu) {
                    may_tag = false;
                }
            }
        }
    }
}
control HopscopeFindStrayTag(in hopscope_headers_t hdr, inout hopscope_metadata_t meta, in bit<16> live) {
    action recognise(bit<32> meter_ids) {
        meta.tagged = (bit<1>)((bit<32>)hdr.tag.meter_id < meter_ids &&
                               hdr.tag.ttl - (hdr.ipv4.isValid() ? hdr.ipv4.ttl : hdr.ipv6.ttl) < 16 && hdr.tag.epoch - live + 32 < 64);
    }
    table tags {
        actions = { recognise; NoAction; }
        default_action = NoAction;
    }
    apply {
        if (hdr.tag.isValid() && meta.tagged == 0) {
            tags.apply();
        }
    }
}
@name(".digests")
@narrow_signature(psn 24 serial 16 time 32 ttl 8 ip_id 16 form 2 syn 1 proto 8 sport 16 dport 16 src 32 dst 32)
@wide_signature(psn 24 serial 16 time 32 ttl 8 ip_id 16 form 2 syn 1 proto 8 sport 16 dport 16 unused 28 is_ipv6 1 has_outer 1 outer_is_ipv6 1 has_vni 1 vni 32)
register<bit<128>>(1 << 18) hopscope_digests;
struct hopscope_digest_t {
    bit<32> first_word;
    bit<32> bank_words;
    bit<32> part_cells;
    bit<32> wide_first_word;
    bit<32> wide_bank_words;
    bit<32> wide_part_cells;
    bit<4> parts;
    bit<64> seed;
    bit<1> as_tofino;
}
control HopscopeDigest(in hopscope_metadata_t meta, in hopscope_tag_t tag, in hopscope_digest_t place, in bool is_left_out) {
    bit<64> mixed;
    bit<128> headers;
    bit<128> stamp;
    bit<128> tally;
    bit<32> part_at;
    bit<32> part_cells;
    bit<32> cell_words;
    bit<64> lane_0;
    bit<64> lane_1;
    bit<64> lane_2;
    bit<64> lane_3;
    apply {
        cell_words = 2 + (bit<32>)meta.address_words;
        part_at = place.first_word + ((bit<32>)(tag.epoch) & 1) * place.bank_words;
        part_cells = place.part_cells;
        if (meta.is_wide == 1) {
            if (meta.address_words == 0) {
                return;
            }
            part_at = place.wide_first_word + ((bit<32>)(tag.epoch) & 1) * place.wide_bank_words;
            part_cells = place.wide_part_cells;
            hopscope_set_in_bank(tag.epoch, 2);
        }
        if (is_left_out) {
            bit<128> left_out;
            hopscope_digests.read(left_out, part_at);
            hopscope_digests.write(part_at, left_out + 1);
            return;
        }
        part_at = part_at + cell_words;
        if (place.as_tofino == 1) {
            bit<32> tofino_tally = tag.serial ++ meta.syn ++ 15w1;
            bit<32> crc;
            hash(crc, HashAlgorithm.crc32, 32w0,
                 { meta.key[63:0], meta.key[95:64], meta.ip_id, tag.ttl, meta.key[103:96],
                   tag.time, tofino_tally }, 64w1 << 32);
            headers = tag.ttl ++ meta.ip_id ++ meta.key[103:0];
            stamp = (bit<128>)tag.time;
            tally = tofino_tally ++ 32w1 ++ 64w0;
            lane_0 = (bit<64>)crc << 32;
            lane_1 = (bit<64>)crc << 42;
            lane_2 = (bit<64>)crc << 52;
            lane_3 = 0;
        } else {
            bit<128> marks = (bit<128>)(1w0 ++ meta.psn ++ tag.serial ++ tag.time ++ tag.ttl ++ meta.ip_id);
            headers = marks << (0 + 2 + 1 + 8 + 16 + 16 + 32 + 32) | (bit<128>)meta.syn << 104 | meta.key;
            stamp = marks >> (128 - (0 + 2 + 1 + 8 + 16 + 16 + 32 + 32));
            mixed = place.seed;
            hopscope_absorb(mixed, headers[63:0]); hopscope_absorb(mixed, headers[127:64]);
            hopscope_absorb(mixed, stamp[63:0]); hopscope_absorb(mixed, stamp[127:64]);
            if (meta.address_words > 0) { hopscope_absorb(mixed, meta.src[63:0]); hopscope_absorb(mixed, meta.src[127:64]); hopscope_absorb(mixed, meta.dst[63:0]); hopscope_absorb(mixed, meta.dst[127:64]); if (meta.address_words > 2) { hopscope_absorb(mixed, meta.outer_src[63:0]); hopscope_absorb(mixed, meta.outer_src[127:64]); hopscope_absorb(mixed, meta.outer_dst[63:0]); hopscope_absorb(mixed, meta.outer_dst[127:64]); } }
            tally = (bit<128>)((mixed * 0x510e527fade682d1)[63:32] ++ 32w1) << ((0 + 2 + 1 + 8 + 16 + 16 + 32 + 32) + (0 + 24 + 16 + 32 + 8 + 16) - 128);
            lane_0 = mixed * 0x6a09e667f3bcc909;
            lane_1 = mixed * 0xbb67ae8584caa73b;
            lane_2 = mixed * 0x3c6ef372fe94f82b;
            lane_3 = mixed * 0xa54ff53a5f1d36f1;
        }
        bit<32> at_0 = (part_at + cell_words * (0 * part_cells + ((bit<32>)((((lane_0) >> 32) * (bit<64>)(part_cells)) >> 32))));
        bit<32> at_1 = (part_at + cell_words * (1 * part_cells + ((bit<32>)((((lane_1) >> 32) * (bit<64>)(part_cells)) >> 32))));
        bit<32> at_2 = (part_at + cell_words * (2 * part_cells + ((bit<32>)((((lane_2) >> 32) * (bit<64>)(part_cells)) >> 32))));
        bit<32> at_3 = (part_at + cell_words * (3 * part_cells + ((bit<32>)((((lane_3) >> 32) * (bit<64>)(part_cells)) >> 32))));
        bit<128> word;
        hopscope_digests.read(word, at_0); hopscope_digests.write(at_0, word ^ headers); if (place.parts > 1) { hopscope_digests.read(word, at_1); hopscope_digests.write(at_1, word ^ headers); } if (place.parts > 2) { hopscope_digests.read(word, at_2); hopscope_digests.write(at_2, word ^ headers); } if (place.parts > 3) { hopscope_digests.read(word, at_3); hopscope_digests.write(at_3, word ^ headers); }
        hopscope_digests.read(word, at_0 + 1); hopscope_digests.write(at_0 + 1, (word ^ stamp) + tally); if (place.parts > 1) { hopscope_digests.read(word, at_1 + 1); hopscope_digests.write(at_1 + 1, (word ^ stamp) + tally); } if (place.parts > 2) { hopscope_digests.read(word, at_2 + 1); hopscope_digests.write(at_2 + 1, (word ^ stamp) + tally); } if (place.parts > 3) { hopscope_digests.read(word, at_3 + 1); hopscope_digests.write(at_3 + 1, (word ^ stamp) + tally); }
        if (meta.is_wide == 1) {
            if (meta.address_words > 0) { hopscope_digests.read(word, at_0 + 2); hopscope_digests.write(at_0 + 2, word ^ meta.src); hopscope_digests.read(word, at_0 + 3); hopscope_digests.write(at_0 + 3, word ^ meta.dst); if (meta.address_words > 2) { hopscope_digests.read(word, at_0 + 4); hopscope_digests.write(at_0 + 4, word ^ meta.outer_src); hopscope_digests.read(word, at_0 + 5); hopscope_digests.write(at_0 + 5, word ^ meta.outer_dst); } } if (place.parts > 1) { if (meta.address_words > 0) { hopscope_digests.read(word, at_1 + 2); hopscope_digests.write(at_1 + 2, word ^ meta.src); hopscope_digests.read(word, at_1 + 3); hopscope_digests.write(at_1 + 3, word ^ meta.dst); if (meta.address_words > 2) { hopscope_digests.read(word, at_1 + 4); hopscope_digests.write(at_1 + 4, word ^ meta.outer_src); hopscope_digests.read(word, at_1 + 5); hopscope_digests.write(at_1 + 5, word ^ meta.outer_dst); } } } if (place.parts > 2) { if (meta.address_words > 0) { hopscope_digests.read(word, at_2 + 2); hopscope_digests.write(at_2 + 2, word ^ meta.src); hopscope_digests.read(word, at_2 + 3); hopscope_digests.write(at_2 + 3, word ^ meta.dst); if (meta.address_words > 2) { hopscope_digests.read(word, at_2 + 4); hopscope_digests.write(at_2 + 4, word ^ meta.outer_src); hopscope_digests.read(word, at_2 + 5); hopscope_digests.write(at_2 + 5, word ^ meta.outer_dst); } } } if (place.parts > 3) { if (meta.address_words > 0) { hopscope_digests.read(word, at_3 + 2); hopscope_digests.write(at_3 + 2, word ^ meta.src); hopscope_digests.read(word, at_3 + 3); hopscope_digests.write(at_3 + 3, word ^ meta.dst); if (meta.address_words > 2) { hopscope_digests.read(word, at_3 + 4); hopscope_digests.write(at_3 + 4, word ^ meta.outer_src); hopscope_digests.read(word, at_3 + 5); hopscope_digests.write(at_3 + 5, word ^ meta.outer_dst); } } }
        }
    }
}
@name(".serials") register<bit<64>>(512) hopscope_serials;
@name(".strays") register<bit<64>>(4096) hopscope_strays;
struct hopscope_downstream_t {
    hopscope_digest_t place;
    bit<16> index;
}
control HopscopeUpstreamMeter(inout hopscope_headers_t hdr, inout hopscope_metadata_t meta, in hopscope_port_t port, in hopscope_epoch_t epoch,
                      in bit<64> now_ns, in bool may_tag) {
    HopscopeDigest() record;
    hopscope_digest_t place;
    bit<16> id;
    bit<32> time;
    action tag(bit<16> meter_id, bit<8> time_shift, bit<32> first_word, bit<32> bank_words, bit<32> part_cells, bit<32> wide_first_word, bit<32> wide_bank_words, bit<32> wide_part_cells, bit<4> parts, bit<64> seed) {
        place = { first_word, bank_words, part_cells, wide_first_word, wide_bank_words, wide_part_cells, parts, seed, 0 };
        id = meter_id;
        time = (bit<32>)(now_ns >> time_shift);
    }
    action tag_as_tofino(bit<16> meter_id, bit<8> time_shift, bit<32> first_word, bit<32> bank_words, bit<32> part_cells, bit<32> wide_first_word, bit<32> wide_bank_words, bit<32> wide_part_cells) {
        tag(meter_id, time_shift, first_word, bank_words, part_cells, wide_first_word, wide_bank_words, wide_part_cells, 3, 0);
        place.as_tofino = 1;
    }
    table meters {
        key = { port: exact @name("port"); }
        actions = { tag; tag_as_tofino; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }
    apply {
        place = { 0, 0, 0, 0, 0, 0, 0, 0, 0 };
        id = 0;
        time = 0;
        if (meta.is_wide == 0 || meta.address_words > 0) {
            if (meters.apply().hit) {
                bit<64> serial;
                hopscope_serials.read(serial, (bit<32>)port);
                hdr.new_tag = { (hdr.ipv4.isValid() ? hdr.ipv4.proto : hdr.ipv6.proto), (hdr.ipv4.isValid() ? hdr.ipv4.ttl : hdr.ipv6.ttl), id, epoch.live, (bit<16>)serial, time };
                record.apply(meta, hdr.new_tag, place, !may_tag);
                if (may_tag) {
                    hopscope_serials.write((bit<32>)port, serial + 1);
                    if (hdr.ipv4.isValid()) { hdr.ipv4.proto = HOPSCOPE_PROTO_TAG; } else { hdr.ipv6.proto = HOPSCOPE_PROTO_TAG; }
                    if (hdr.ipv4.isValid()) { hdr.ipv4.total_len = hdr.ipv4.total_len + 12; } else { hdr.ipv6.payload_len = hdr.ipv6.payload_len + 12; }
                    meta.ip_bytes = meta.ip_bytes + 12;
                } else {
                    hdr.new_tag.setInvalid();
                }
            }
        }
    }
}
control HopscopeFindDownstreamMeter(in hopscope_tag_t tag, in hopscope_port_t port, out bit<1> found,
                            out hopscope_downstream_t listener) {
    action listen(bit<16> index, bit<32> first_word, bit<32> bank_words, bit<32> part_cells, bit<32> wide_first_word, bit<32> wide_bank_words, bit<32> wide_part_cells, bit<4> parts, bit<64> seed) {
        listener = { { first_word, bank_words, part_cells, wide_first_word, wide_bank_words, wide_part_cells, parts, seed, 0 }, index };
        found = 1;
    }
    action listen_as_tofino(bit<16> index, bit<32> first_word, bit<32> bank_words, bit<32> part_cells, bit<32> wide_first_word, bit<32> wide_bank_words, bit<32> wide_part_cells) {
        listen(index, first_word, bank_words, part_cells, wide_first_word, wide_bank_words, wide_part_cells, 3, 0);
        listener.place.as_tofino = 1;
    }
    table meters {
        key = {
            port: exact @name("port");
            tag.meter_id: exact @name("meter_id");
        }
        actions = { listen; listen_as_tofino; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 4096;
    }
    apply {
        found = 0;
        listener = { { 0, 0, 0, 0, 0, 0, 0, 0, 0 }, 0 };
        if (tag.isValid()) {
            meters.apply();
        }
    }
}
control HopscopeDownstreamMeter(in hopscope_metadata_t meta, in hopscope_tag_t tag, in hopscope_downstream_t listener,
                        in hopscope_epoch_t epoch) {
    HopscopeDigest() record;
    apply {
        if (tag.epoch != epoch.first_open && tag.epoch != epoch.last_open) {
            bit<16> behind = epoch.first_open - tag.epoch;
            bit<16> ahead = tag.epoch - epoch.last_open;
            bit<64> word;
            hopscope_strays.read(word, (bit<32>)listener.index);
            if (behind < ahead && behind > word[15:0]) { word[15:0] = behind; }
            if (behind >= ahead && ahead > word[31:16]) { word[31:16] = ahead; }
            hopscope_strays.write((bit<32>)listener.index, word + (1 << 32));
        } else if (meta.drop_reason == HOPSCOPE_NOT_DROPPED || meta.drop_reason == HOPSCOPE_DROP_ACL) {
            record.apply(meta, tag, listener.place,
                         meta.drop_reason == HOPSCOPE_DROP_ACL && meta.bypass_digest == 0);
        }
    }
}
@name(".port_counters") register<bit<64>>(2 * 512 * 16) hopscope_port_counters;
@name(".received") counter(512, CounterType.packets_and_bytes) hopscope_received;
@name(".enqueued") counter(512, CounterType.packets_and_bytes) hopscope_enqueued;
@name(".dequeued") counter(512, CounterType.packets_and_bytes) hopscope_dequeued;
action hopscope_add_to_port(in hopscope_port_t port, in hopscope_epoch_t epoch, in hopscope_counter_t which, in bit<32> amount) {
    bit<64> total;
    hopscope_port_counters.read(total, ((bit<32>)(epoch.live[0:0] ++ port ++ which)));
    hopscope_port_counters.write(((bit<32>)(epoch.live[0:0] ++ port ++ which)), total + (bit<64>)amount);
}
control HopscopeCountArrival(in hopscope_port_t port, in hopscope_epoch_t epoch, in bit<32> frame_bytes) {
    apply {
        hopscope_add_to_port(port, epoch, HOPSCOPE_RX_PACKETS, 1);
        hopscope_add_to_port(port, epoch, HOPSCOPE_RX_BYTES, frame_bytes);
    }
}
control HopscopeCountDeparture(in hopscope_port_t port, in hopscope_epoch_t epoch, in bit<32> frame_bytes) {
    apply {
        hopscope_add_to_port(port, epoch, HOPSCOPE_TX_PACKETS, 1);
        hopscope_add_to_port(port, epoch, HOPSCOPE_TX_BYTES, frame_bytes);
    }
}
control HopscopeNoteQueue(in hopscope_port_t port, in hopscope_epoch_t epoch, in bit<32> queue_bytes) {
    apply {
        bit<64> deepest;
        hopscope_port_counters.read(deepest, ((bit<32>)(epoch.live[0:0] ++ port ++ HOPSCOPE_MAX_QUEUE_BYTES)));
        if ((bit<64>)queue_bytes > deepest) {
            hopscope_port_counters.write(((bit<32>)(epoch.live[0:0] ++ port ++ HOPSCOPE_MAX_QUEUE_BYTES)), (bit<64>)queue_bytes);
        }
    }
}
@name(".punt_rations") register<bit<64>>(512 + 8) hopscope_punt_rations;
control HopscopePunt(inout hopscope_headers_t hdr, inout hopscope_metadata_t meta, inout standard_metadata_t std,
             in hopscope_punt_reason_t reason, in hopscope_port_t egress_port) {
    apply {
        bit<32> ration = reason == HOPSCOPE_PUNT_LINK ? (bit<32>)std.ingress_port : 512 + (bit<32>)reason;
        bit<64> gap_us = reason == HOPSCOPE_PUNT_LINK ? 64w0 + 2000 : 10000;
        bit<64> now_us = (bit<64>)std.ingress_global_timestamp;
        bit<64> spent_us;
        hopscope_punt_rations.read(spent_us, ration);
        if (spent_us < now_us) {
            spent_us = now_us;
        }
        meta.is_control = 1;
        if (spent_us - now_us < 48 * gap_us) {
            hopscope_punt_rations.write(ration, spent_us + gap_us);
            hdr.punt = { 0, HOPSCOPE_ETHER_TYPE_READOUT, HOPSCOPE_CPU_PUNT, reason, (bit<16>)std.ingress_port,
                         (bit<16>)egress_port };
            std.egress_spec = HOPSCOPE_CPU_PORT;
        } else {
            mark_to_drop(std);
        }
    }
}
control HopscopeEchoProbe(inout hopscope_headers_t hdr, inout hopscope_metadata_t meta, inout standard_metadata_t std) {
    HopscopePunt() punt;
    action echo(bit<64> node) {
        hdr.probe.kind = HOPSCOPE_PROBE_ECHO;
        hdr.probe.port = (bit<16>)std.ingress_port;
        hdr.probe.node = node;
        hdr.ethernet.src = 16w0x0268 ++ node[31:0];
        std.egress_spec = std.ingress_port;
    }
    table identity {
        actions = { echo; NoAction; }
        default_action = NoAction;
    }
    apply {
        mark_to_drop(std);
        if (hdr.probe.kind == HOPSCOPE_PROBE_REQUEST) {
            identity.apply();
        } else if (hdr.probe.kind == HOPSCOPE_PROBE_ECHO) {
            punt.apply(hdr, meta, std, HOPSCOPE_PUNT_LINK, 0);
        }
    }
}
@name(".delays") register<bit<64>>(2 * 4096 * 4) hopscope_delays;
control HopscopeTimeLink(in hopscope_tag_t tag, in hopscope_downstream_t listener, in hopscope_epoch_t epoch, in bit<64> now_ns) {
    bit<1> on;
    bit<32> delay;
    bit<32> at;
    action measure(bit<8> time_shift, bit<32> bias, bit<32> bank_words) {
        on = 1;
        delay = (bit<32>)(now_ns >> time_shift) - tag.time + bias;
        at = ((bit<32>)(tag.epoch) & 1) * bank_words + 4 * (bit<32>)listener.index;
    }
    table timing {
        actions = { measure; NoAction; }
        default_action = NoAction;
    }
    apply {
        on = 0;
        delay = 0;
        at = 0;
        timing.apply();
        if (on == 1 && (tag.epoch == epoch.first_open || tag.epoch == epoch.last_open)) {
            bit<64> word;
            hopscope_delays.read(word, at);
            hopscope_delays.write(at, word + 1);
            hopscope_delays.read(word, at + 1);
            hopscope_delays.write(at + 1, word + (bit<64>)delay);
            hopscope_delays.read(word, at + 2);
            if ((bit<64>)delay > word) { hopscope_delays.write(at + 2, (bit<64>)delay); }
            hopscope_delays.read(word, at + 3);
            if ((bit<64>)~delay > word) { hopscope_delays.write(at + 3, (bit<64>)~delay); }
        }
    }
}
control HopscopeAnswerReadout(inout hopscope_headers_t hdr, inout standard_metadata_t std, in hopscope_epoch_t epoch,
                      in bit<64> now_ns) {
    apply {
        hdr.readout.epoch = epoch.live;
        hdr.readout.boot = epoch.boot;
        hdr.readout.now_ns = now_ns;
        std.egress_spec = hdr.readout.operation == HOPSCOPE_CPU_SEND ? (hopscope_port_t)hdr.readout.index : HOPSCOPE_CPU_PORT;
    }
}
control HopscopeReadOutMeters(inout hopscope_headers_t hdr, in standard_metadata_t std) {
    apply {
        if (hdr.readout.register_id == 0) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ) { bit<64> word; hdr.readout_words_0.setValid(); hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_latest_arrival.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR) { hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_latest_arrival.write(hdr.readout.index + (16 * 0 + 15), 0); } }
        if (hdr.readout.register_id == 1) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ) { bit<128> word; hdr.readout_words_0.setValid(); hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR) { hopscope_digests.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 15), 0); } } if (hdr.readout.register_id == 1) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ_WIDE && std.packet_length >= 14 + 20 + 1792) { bit<128> word; hdr.readout_words_0.setValid(); hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; hdr.readout_words_1.setValid(); hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 0)); hdr.readout_words_1.w0 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 1)); hdr.readout_words_1.w1 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 2)); hdr.readout_words_1.w2 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 3)); hdr.readout_words_1.w3 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 4)); hdr.readout_words_1.w4 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 5)); hdr.readout_words_1.w5 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 6)); hdr.readout_words_1.w6 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 7)); hdr.readout_words_1.w7 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 8)); hdr.readout_words_1.w8 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 9)); hdr.readout_words_1.w9 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 10)); hdr.readout_words_1.w10 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 11)); hdr.readout_words_1.w11 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 12)); hdr.readout_words_1.w12 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 13)); hdr.readout_words_1.w13 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 14)); hdr.readout_words_1.w14 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 1 + 15)); hdr.readout_words_1.w15 = (bit<128>)word; hdr.readout_words_2.setValid(); hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 0)); hdr.readout_words_2.w0 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 1)); hdr.readout_words_2.w1 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 2)); hdr.readout_words_2.w2 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 3)); hdr.readout_words_2.w3 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 4)); hdr.readout_words_2.w4 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 5)); hdr.readout_words_2.w5 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 6)); hdr.readout_words_2.w6 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 7)); hdr.readout_words_2.w7 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 8)); hdr.readout_words_2.w8 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 9)); hdr.readout_words_2.w9 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 10)); hdr.readout_words_2.w10 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 11)); hdr.readout_words_2.w11 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 12)); hdr.readout_words_2.w12 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 13)); hdr.readout_words_2.w13 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 14)); hdr.readout_words_2.w14 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 2 + 15)); hdr.readout_words_2.w15 = (bit<128>)word; hdr.readout_words_3.setValid(); hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 0)); hdr.readout_words_3.w0 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 1)); hdr.readout_words_3.w1 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 2)); hdr.readout_words_3.w2 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 3)); hdr.readout_words_3.w3 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 4)); hdr.readout_words_3.w4 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 5)); hdr.readout_words_3.w5 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 6)); hdr.readout_words_3.w6 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 7)); hdr.readout_words_3.w7 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 8)); hdr.readout_words_3.w8 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 9)); hdr.readout_words_3.w9 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 10)); hdr.readout_words_3.w10 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 11)); hdr.readout_words_3.w11 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 12)); hdr.readout_words_3.w12 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 13)); hdr.readout_words_3.w13 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 14)); hdr.readout_words_3.w14 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 3 + 15)); hdr.readout_words_3.w15 = (bit<128>)word; hdr.readout_words_4.setValid(); hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 0)); hdr.readout_words_4.w0 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 1)); hdr.readout_words_4.w1 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 2)); hdr.readout_words_4.w2 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 3)); hdr.readout_words_4.w3 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 4)); hdr.readout_words_4.w4 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 5)); hdr.readout_words_4.w5 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 6)); hdr.readout_words_4.w6 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 7)); hdr.readout_words_4.w7 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 8)); hdr.readout_words_4.w8 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 9)); hdr.readout_words_4.w9 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 10)); hdr.readout_words_4.w10 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 11)); hdr.readout_words_4.w11 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 12)); hdr.readout_words_4.w12 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 13)); hdr.readout_words_4.w13 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 14)); hdr.readout_words_4.w14 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 4 + 15)); hdr.readout_words_4.w15 = (bit<128>)word; hdr.readout_words_5.setValid(); hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 0)); hdr.readout_words_5.w0 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 1)); hdr.readout_words_5.w1 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 2)); hdr.readout_words_5.w2 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 3)); hdr.readout_words_5.w3 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 4)); hdr.readout_words_5.w4 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 5)); hdr.readout_words_5.w5 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 6)); hdr.readout_words_5.w6 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 7)); hdr.readout_words_5.w7 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 8)); hdr.readout_words_5.w8 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 9)); hdr.readout_words_5.w9 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 10)); hdr.readout_words_5.w10 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 11)); hdr.readout_words_5.w11 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 12)); hdr.readout_words_5.w12 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 13)); hdr.readout_words_5.w13 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 14)); hdr.readout_words_5.w14 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 5 + 15)); hdr.readout_words_5.w15 = (bit<128>)word; hdr.readout_words_6.setValid(); hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 0)); hdr.readout_words_6.w0 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 1)); hdr.readout_words_6.w1 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 2)); hdr.readout_words_6.w2 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 3)); hdr.readout_words_6.w3 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 4)); hdr.readout_words_6.w4 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 5)); hdr.readout_words_6.w5 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 6)); hdr.readout_words_6.w6 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 7)); hdr.readout_words_6.w7 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 8)); hdr.readout_words_6.w8 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 9)); hdr.readout_words_6.w9 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 10)); hdr.readout_words_6.w10 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 11)); hdr.readout_words_6.w11 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 12)); hdr.readout_words_6.w12 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 13)); hdr.readout_words_6.w13 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 14)); hdr.readout_words_6.w14 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 6 + 15)); hdr.readout_words_6.w15 = (bit<128>)word; hdr.readout_words_7.setValid(); hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 0)); hdr.readout_words_7.w0 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 1)); hdr.readout_words_7.w1 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 2)); hdr.readout_words_7.w2 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 3)); hdr.readout_words_7.w3 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 4)); hdr.readout_words_7.w4 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 5)); hdr.readout_words_7.w5 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 6)); hdr.readout_words_7.w6 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 7)); hdr.readout_words_7.w7 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 8)); hdr.readout_words_7.w8 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 9)); hdr.readout_words_7.w9 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 10)); hdr.readout_words_7.w10 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 11)); hdr.readout_words_7.w11 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 12)); hdr.readout_words_7.w12 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 13)); hdr.readout_words_7.w13 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 14)); hdr.readout_words_7.w14 = (bit<128>)word; hopscope_digests.read(word, hdr.readout.index + (16 * 7 + 15)); hdr.readout_words_7.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR_WIDE) { hopscope_digests.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_digests.write(hdr.readout.index + (16 * 0 + 15), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 0), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 1), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 2), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 3), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 4), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 5), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 6), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 7), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 8), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 9), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 10), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 11), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 12), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 13), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 14), 0); hopscope_digests.write(hdr.readout.index + (16 * 1 + 15), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 0), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 1), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 2), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 3), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 4), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 5), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 6), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 7), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 8), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 9), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 10), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 11), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 12), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 13), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 14), 0); hopscope_digests.write(hdr.readout.index + (16 * 2 + 15), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 0), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 1), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 2), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 3), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 4), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 5), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 6), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 7), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 8), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 9), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 10), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 11), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 12), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 13), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 14), 0); hopscope_digests.write(hdr.readout.index + (16 * 3 + 15), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 0), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 1), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 2), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 3), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 4), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 5), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 6), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 7), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 8), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 9), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 10), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 11), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 12), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 13), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 14), 0); hopscope_digests.write(hdr.readout.index + (16 * 4 + 15), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 0), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 1), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 2), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 3), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 4), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 5), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 6), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 7), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 8), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 9), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 10), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 11), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 12), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 13), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 14), 0); hopscope_digests.write(hdr.readout.index + (16 * 5 + 15), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 0), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 1), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 2), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 3), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 4), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 5), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 6), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 7), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 8), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 9), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 10), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 11), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 12), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 13), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 14), 0); hopscope_digests.write(hdr.readout.index + (16 * 6 + 15), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 0), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 1), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 2), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 3), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 4), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 5), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 6), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 7), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 8), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 9), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 10), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 11), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 12), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 13), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 14), 0); hopscope_digests.write(hdr.readout.index + (16 * 7 + 15), 0); } }
        if (hdr.readout.register_id == 2) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ) { bit<64> word; hdr.readout_words_0.setValid(); hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_strays.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR) { hopscope_strays.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_strays.write(hdr.readout.index + (16 * 0 + 15), 0); } }
        if (hdr.readout.register_id == 3) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ) { bit<64> word; hdr.readout_words_0.setValid(); hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_serials.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR) { hopscope_serials.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_serials.write(hdr.readout.index + (16 * 0 + 15), 0); } }
        if (hdr.readout.register_id == 8) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ) { bit<64> word; hdr.readout_words_0.setValid(); hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_delays.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR) { hopscope_delays.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_delays.write(hdr.readout.index + (16 * 0 + 15), 0); } }
    }
}
control HopscopeClock(in hopscope_metadata_t meta, in bit<48> timestamp_us, out bit<64> now_ns) {
    apply {
        if (meta.tm_present == 1) {
            now_ns = meta.tm_now_ns;
        } else {
            now_ns = (bit<64>)timestamp_us * 1000;
        }
    }
}
@name(".queue_mirrors") register<bit<64>>(512 * 4) hopscope_queue_mirrors;
action hopscope_add_to_mirror(in hopscope_port_t port, in bit<32> frame_bytes) {
    bit<32> at = (bit<32>)port * 4;
    bit<64> word;
    hopscope_queue_mirrors.read(word, at + 1);
    hopscope_queue_mirrors.write(at + 1, word + ((bit<64>)frame_bytes << 20));
    hopscope_queue_mirrors.read(word, at + 2);
    hopscope_queue_mirrors.write(at + 2, word + (bit<64>)frame_bytes);
}
control HopscopeQueue(in hopscope_metadata_t meta, in standard_metadata_t std, in bit<32> frame_bytes,
              out bit<64> now_ns, out bit<32> queue_bytes, out bit<64> tx_bytes, out bool full) {
    HopscopeClock() clock;
    bit<64> rate;
    bit<32> limit;
    action mirror(bit<64> drain, bit<32> limit_bytes) {
        rate = drain;
        limit = limit_bytes;
    }
    table mirrors {
        key = { std.egress_port: exact @name("port"); }
        actions = { mirror; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }
    apply {
        clock.apply(meta, std.egress_global_timestamp, now_ns);
        queue_bytes = meta.tm_queue_bytes;
        tx_bytes = meta.tm_tx_bytes;
        full = meta.tm_full == 1;
        rate = 0;
        limit = 0;
        if (mirrors.apply().hit) {
            bit<32> at = (bit<32>)std.egress_port * 4;
            bit<64> now_us = (bit<64>)std.egress_global_timestamp;
            bit<64> last_us;
            bit<64> backlog;
            bit<64> admitted;
            hopscope_queue_mirrors.read(last_us, at);
            hopscope_queue_mirrors.read(backlog, at + 1);
            hopscope_queue_mirrors.read(admitted, at + 2);
            if (now_us - last_us >= (1 << 26)) {
                backlog = 0;
            } else {
                backlog = backlog |-| ((now_us - last_us) * rate);
            }
            queue_bytes = (bit<32>)(backlog >> 20);
            tx_bytes = admitted - (bit<64>)queue_bytes;
            full = queue_bytes + frame_bytes > limit && (meta.is_control | meta.is_trimmed) == 0;
            if (!full) {
                backlog = backlog + ((bit<64>)frame_bytes << 20);
                admitted = admitted + (bit<64>)frame_bytes;
            }
            hopscope_queue_mirrors.write(at, now_us);
            hopscope_queue_mirrors.write(at + 1, backlog);
            hopscope_queue_mirrors.write(at + 2, admitted);
        }
    }
}
struct hopscope_arrival_t {
    bit<64> now_ns;
    hopscope_epoch_t epoch;
    hopscope_downstream_t listener;
}
control HopscopeMeterArrival(inout hopscope_headers_t hdr, inout hopscope_metadata_t meta, inout standard_metadata_t std,
                     out hopscope_arrival_t arrival) {
    HopscopeClock() clock;
    @name(".ingress.epochs") HopscopeEpoch() epochs;
    HopscopeAnswerReadout() readout;
    @name(".ingress.probes") HopscopeEchoProbe() echo_probe;
    HopscopeNoteArrival() note_arrival;
    HopscopeCountArrival() count_arrival;
    @name(".ingress.find_downstream") HopscopeFindDownstreamMeter() find_downstream;
    @name(".ingress.find_stray") HopscopeFindStrayTag() find_stray;
    HopscopeClassify() classify;
    @name(".ingress.extract_key") HopscopeExtractKey() extract_key;
    HopscopeOpenChecksum() open_checksum;
    @name(".ingress.flowset") HopscopeFlowset() flowset;
    apply {
        arrival.listener = { { 0, 0, 0, 0, 0, 0, 0, 0, 0 }, 0 };
        clock.apply(meta, std.ingress_global_timestamp, arrival.now_ns);
        epochs.apply(arrival.now_ns, arrival.epoch);
        if (hdr.readout.isValid()) {
            meta.is_control = 1;
            readout.apply(hdr, std, arrival.epoch, arrival.now_ns);
            return;
        }
        hopscope_received.count((bit<32>)std.ingress_port);
        if (hdr.probe.isValid()) {
            meta.is_control = 1;
            echo_probe.apply(hdr, meta, std);
        }
        if (meta.is_control == 1) {
            return;
        }
        note_arrival.apply(arrival.epoch, arrival.now_ns);
        find_downstream.apply(hdr.tag, std.ingress_port, meta.tagged, arrival.listener);
        find_stray.apply(hdr, meta, arrival.epoch.live);
        classify.apply(hdr, meta, std.packet_length);
        if (meta.is_trimmed == 1) {
            open_checksum.apply(hdr, meta);
            return;
        }
        count_arrival.apply(std.ingress_port, arrival.epoch, std.packet_length);
        if (meta.drop_reason == HOPSCOPE_NOT_DROPPED) {
            extract_key.apply(hdr, meta);
        }
        if (meta.drop_reason == HOPSCOPE_NOT_DROPPED) {
            open_checksum.apply(hdr, meta);
            flowset.apply(meta, std.ingress_port, arrival.epoch,
                          std.parser_error == error.StackOutOfBounds);
        }
    }
}
control HopscopeMeterRouted(inout hopscope_headers_t hdr, inout hopscope_metadata_t meta, inout standard_metadata_t std,
                    in hopscope_arrival_t arrival, in bit<32> mtu_bytes, in bool is_rewritten) {
    HopscopeDownstreamMeter() downstream;
    @name(".ingress.time_link") HopscopeTimeLink() time_link;
    @name(".ingress.lease") HopscopeCheckLease() check_lease;
    @name(".ingress.upstream") HopscopeUpstreamMeter() upstream;
    apply {
        if (meta.tagged == 1 && meta.drop_reason != HOPSCOPE_DROP_MALFORMED &&
            meta.drop_reason != HOPSCOPE_DROP_NOT_IP) {
            if ((arrival.listener.place.parts != 0)) {
                downstream.apply(meta, hdr.tag, arrival.listener, arrival.epoch);
                time_link.apply(hdr.tag, arrival.listener, arrival.epoch, arrival.now_ns);
            }
            if (hdr.ipv4.isValid()) { hdr.ipv4.proto = hdr.tag.next_proto; } else { hdr.ipv6.proto = hdr.tag.next_proto; } if (hdr.ipv4.isValid()) { hdr.ipv4.total_len = hdr.ipv4.total_len - 12; } else { hdr.ipv6.payload_len = hdr.ipv6.payload_len - 12; } meta.ip_bytes = meta.ip_bytes - 12; hdr.tag.setInvalid();
        }
        if (meta.is_trimmed == 1) {
            if (meta.drop_reason != HOPSCOPE_NOT_DROPPED) {
                mark_to_drop(std);
            } else {
                hopscope_enqueued.count((bit<32>)std.egress_spec);
            }
        } else if (meta.drop_reason != HOPSCOPE_NOT_DROPPED) {
            hopscope_add_to_port(std.ingress_port, arrival.epoch, meta.drop_reason, 1); mark_to_drop(std);
        } else {
            bool may_tag;
            bit<32> wire_mtu;
            check_lease.apply(meta, std.egress_spec, arrival.now_ns, may_tag, wire_mtu);
            upstream.apply(hdr, meta, std.egress_spec, arrival.epoch, arrival.now_ns,
                           may_tag && !is_rewritten);
            bit<32> wire_bytes = meta.ip_bytes;
            if (meta.tag_ends_here == 1 && hdr.new_tag.isValid()) {
                wire_bytes = wire_bytes - 12;
            }
            if (wire_bytes > mtu_bytes) {
                meta.drop_reason = HOPSCOPE_DROP_MTU;
                hopscope_add_to_port(std.egress_spec, arrival.epoch, HOPSCOPE_DROP_MTU, 1); mark_to_drop(std);
            } else {
                meta.int_fits = (bit<1>)(wire_bytes + 8 <= mtu_bytes &&
                                         wire_bytes + 8 <= wire_mtu);
                hopscope_enqueued.count((bit<32>)std.egress_spec);
            }
        }
        if (!hdr.new_tag.isValid()) {
            hopscope_forget_key(meta);
        }
    }
}
struct hopscope_departure_t {
    bool is_traffic;
    bool is_refused;
    bit<64> now_ns;
    bit<32> queue_bytes;
    bit<64> tx_bytes;
}
control HopscopeMeterDeparture(inout hopscope_headers_t hdr, inout hopscope_metadata_t meta, inout standard_metadata_t std,
                       in bit<32> queued_bytes, out hopscope_departure_t departure) {
    HopscopeReadOutMeters() readout;
    @name(".egress.find_link_end") HopscopeFindDownstreamMeter() find_link_end;
    @name(".egress.admit_int") HopscopeAdmitInt() admit_int;
    @name(".egress.queue") HopscopeQueue() queue;
    @name(".egress.open_epochs") HopscopeEpoch() open_epochs;
    HopscopeNoteQueue() note_queue;
    HopscopeDownstreamMeter() downstream;
    HopscopeStampInt() stamp_int;
    HopscopeCountDeparture() count_departure;
    apply {
        departure = { false, false, 0, 0, 0 };
        bit<32> frame_bytes = queued_bytes;
        if (hdr.readout.isValid() && hdr.readout.operation == HOPSCOPE_CPU_SEND) {
            hdr.ethernet.setInvalid();
            hdr.readout.setInvalid();
            frame_bytes = frame_bytes - 14 - 20;
        }
        if (hdr.readout.isValid()) {
            readout.apply(hdr, std);
            if (hdr.readout.register_id == 4) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ) { bit<64> word; hdr.readout_words_0.setValid(); hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR) { hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 15), 0); } } if (hdr.readout.register_id == 4) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ_WIDE && std.packet_length >= 14 + 20 + 1792) { bit<64> word; hdr.readout_words_0.setValid(); hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; hdr.readout_words_1.setValid(); hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 0)); hdr.readout_words_1.w0 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 1)); hdr.readout_words_1.w1 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 2)); hdr.readout_words_1.w2 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 3)); hdr.readout_words_1.w3 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 4)); hdr.readout_words_1.w4 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 5)); hdr.readout_words_1.w5 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 6)); hdr.readout_words_1.w6 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 7)); hdr.readout_words_1.w7 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 8)); hdr.readout_words_1.w8 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 9)); hdr.readout_words_1.w9 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 10)); hdr.readout_words_1.w10 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 11)); hdr.readout_words_1.w11 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 12)); hdr.readout_words_1.w12 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 13)); hdr.readout_words_1.w13 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 14)); hdr.readout_words_1.w14 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 1 + 15)); hdr.readout_words_1.w15 = (bit<128>)word; hdr.readout_words_2.setValid(); hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 0)); hdr.readout_words_2.w0 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 1)); hdr.readout_words_2.w1 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 2)); hdr.readout_words_2.w2 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 3)); hdr.readout_words_2.w3 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 4)); hdr.readout_words_2.w4 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 5)); hdr.readout_words_2.w5 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 6)); hdr.readout_words_2.w6 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 7)); hdr.readout_words_2.w7 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 8)); hdr.readout_words_2.w8 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 9)); hdr.readout_words_2.w9 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 10)); hdr.readout_words_2.w10 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 11)); hdr.readout_words_2.w11 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 12)); hdr.readout_words_2.w12 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 13)); hdr.readout_words_2.w13 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 14)); hdr.readout_words_2.w14 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 2 + 15)); hdr.readout_words_2.w15 = (bit<128>)word; hdr.readout_words_3.setValid(); hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 0)); hdr.readout_words_3.w0 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 1)); hdr.readout_words_3.w1 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 2)); hdr.readout_words_3.w2 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 3)); hdr.readout_words_3.w3 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 4)); hdr.readout_words_3.w4 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 5)); hdr.readout_words_3.w5 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 6)); hdr.readout_words_3.w6 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 7)); hdr.readout_words_3.w7 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 8)); hdr.readout_words_3.w8 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 9)); hdr.readout_words_3.w9 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 10)); hdr.readout_words_3.w10 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 11)); hdr.readout_words_3.w11 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 12)); hdr.readout_words_3.w12 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 13)); hdr.readout_words_3.w13 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 14)); hdr.readout_words_3.w14 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 3 + 15)); hdr.readout_words_3.w15 = (bit<128>)word; hdr.readout_words_4.setValid(); hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 0)); hdr.readout_words_4.w0 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 1)); hdr.readout_words_4.w1 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 2)); hdr.readout_words_4.w2 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 3)); hdr.readout_words_4.w3 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 4)); hdr.readout_words_4.w4 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 5)); hdr.readout_words_4.w5 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 6)); hdr.readout_words_4.w6 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 7)); hdr.readout_words_4.w7 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 8)); hdr.readout_words_4.w8 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 9)); hdr.readout_words_4.w9 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 10)); hdr.readout_words_4.w10 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 11)); hdr.readout_words_4.w11 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 12)); hdr.readout_words_4.w12 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 13)); hdr.readout_words_4.w13 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 14)); hdr.readout_words_4.w14 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 4 + 15)); hdr.readout_words_4.w15 = (bit<128>)word; hdr.readout_words_5.setValid(); hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 0)); hdr.readout_words_5.w0 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 1)); hdr.readout_words_5.w1 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 2)); hdr.readout_words_5.w2 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 3)); hdr.readout_words_5.w3 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 4)); hdr.readout_words_5.w4 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 5)); hdr.readout_words_5.w5 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 6)); hdr.readout_words_5.w6 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 7)); hdr.readout_words_5.w7 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 8)); hdr.readout_words_5.w8 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 9)); hdr.readout_words_5.w9 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 10)); hdr.readout_words_5.w10 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 11)); hdr.readout_words_5.w11 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 12)); hdr.readout_words_5.w12 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 13)); hdr.readout_words_5.w13 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 14)); hdr.readout_words_5.w14 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 5 + 15)); hdr.readout_words_5.w15 = (bit<128>)word; hdr.readout_words_6.setValid(); hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 0)); hdr.readout_words_6.w0 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 1)); hdr.readout_words_6.w1 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 2)); hdr.readout_words_6.w2 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 3)); hdr.readout_words_6.w3 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 4)); hdr.readout_words_6.w4 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 5)); hdr.readout_words_6.w5 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 6)); hdr.readout_words_6.w6 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 7)); hdr.readout_words_6.w7 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 8)); hdr.readout_words_6.w8 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 9)); hdr.readout_words_6.w9 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 10)); hdr.readout_words_6.w10 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 11)); hdr.readout_words_6.w11 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 12)); hdr.readout_words_6.w12 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 13)); hdr.readout_words_6.w13 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 14)); hdr.readout_words_6.w14 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 6 + 15)); hdr.readout_words_6.w15 = (bit<128>)word; hdr.readout_words_7.setValid(); hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 0)); hdr.readout_words_7.w0 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 1)); hdr.readout_words_7.w1 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 2)); hdr.readout_words_7.w2 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 3)); hdr.readout_words_7.w3 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 4)); hdr.readout_words_7.w4 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 5)); hdr.readout_words_7.w5 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 6)); hdr.readout_words_7.w6 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 7)); hdr.readout_words_7.w7 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 8)); hdr.readout_words_7.w8 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 9)); hdr.readout_words_7.w9 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 10)); hdr.readout_words_7.w10 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 11)); hdr.readout_words_7.w11 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 12)); hdr.readout_words_7.w12 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 13)); hdr.readout_words_7.w13 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 14)); hdr.readout_words_7.w14 = (bit<128>)word; hopscope_flow_filter.read(word, hdr.readout.index + (16 * 7 + 15)); hdr.readout_words_7.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR_WIDE) { hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 0 + 15), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 0), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 1), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 2), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 3), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 4), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 5), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 6), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 7), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 8), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 9), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 10), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 11), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 12), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 13), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 14), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 1 + 15), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 0), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 1), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 2), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 3), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 4), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 5), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 6), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 7), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 8), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 9), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 10), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 11), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 12), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 13), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 14), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 2 + 15), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 0), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 1), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 2), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 3), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 4), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 5), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 6), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 7), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 8), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 9), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 10), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 11), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 12), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 13), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 14), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 3 + 15), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 0), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 1), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 2), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 3), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 4), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 5), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 6), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 7), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 8), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 9), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 10), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 11), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 12), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 13), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 14), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 4 + 15), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 0), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 1), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 2), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 3), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 4), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 5), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 6), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 7), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 8), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 9), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 10), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 11), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 12), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 13), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 14), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 5 + 15), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 0), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 1), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 2), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 3), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 4), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 5), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 6), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 7), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 8), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 9), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 10), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 11), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 12), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 13), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 14), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 6 + 15), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 0), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 1), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 2), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 3), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 4), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 5), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 6), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 7), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 8), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 9), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 10), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 11), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 12), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 13), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 14), 0); hopscope_flow_filter.write(hdr.readout.index + (16 * 7 + 15), 0); } }
            if (hdr.readout.register_id == 5) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ) { bit<128> word; hdr.readout_words_0.setValid(); hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR) { hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 15), 0); } } if (hdr.readout.register_id == 5) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ_WIDE && std.packet_length >= 14 + 20 + 1792) { bit<128> word; hdr.readout_words_0.setValid(); hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; hdr.readout_words_1.setValid(); hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 0)); hdr.readout_words_1.w0 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 1)); hdr.readout_words_1.w1 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 2)); hdr.readout_words_1.w2 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 3)); hdr.readout_words_1.w3 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 4)); hdr.readout_words_1.w4 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 5)); hdr.readout_words_1.w5 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 6)); hdr.readout_words_1.w6 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 7)); hdr.readout_words_1.w7 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 8)); hdr.readout_words_1.w8 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 9)); hdr.readout_words_1.w9 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 10)); hdr.readout_words_1.w10 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 11)); hdr.readout_words_1.w11 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 12)); hdr.readout_words_1.w12 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 13)); hdr.readout_words_1.w13 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 14)); hdr.readout_words_1.w14 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 1 + 15)); hdr.readout_words_1.w15 = (bit<128>)word; hdr.readout_words_2.setValid(); hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 0)); hdr.readout_words_2.w0 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 1)); hdr.readout_words_2.w1 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 2)); hdr.readout_words_2.w2 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 3)); hdr.readout_words_2.w3 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 4)); hdr.readout_words_2.w4 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 5)); hdr.readout_words_2.w5 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 6)); hdr.readout_words_2.w6 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 7)); hdr.readout_words_2.w7 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 8)); hdr.readout_words_2.w8 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 9)); hdr.readout_words_2.w9 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 10)); hdr.readout_words_2.w10 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 11)); hdr.readout_words_2.w11 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 12)); hdr.readout_words_2.w12 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 13)); hdr.readout_words_2.w13 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 14)); hdr.readout_words_2.w14 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 2 + 15)); hdr.readout_words_2.w15 = (bit<128>)word; hdr.readout_words_3.setValid(); hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 0)); hdr.readout_words_3.w0 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 1)); hdr.readout_words_3.w1 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 2)); hdr.readout_words_3.w2 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 3)); hdr.readout_words_3.w3 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 4)); hdr.readout_words_3.w4 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 5)); hdr.readout_words_3.w5 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 6)); hdr.readout_words_3.w6 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 7)); hdr.readout_words_3.w7 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 8)); hdr.readout_words_3.w8 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 9)); hdr.readout_words_3.w9 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 10)); hdr.readout_words_3.w10 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 11)); hdr.readout_words_3.w11 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 12)); hdr.readout_words_3.w12 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 13)); hdr.readout_words_3.w13 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 14)); hdr.readout_words_3.w14 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 3 + 15)); hdr.readout_words_3.w15 = (bit<128>)word; hdr.readout_words_4.setValid(); hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 0)); hdr.readout_words_4.w0 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 1)); hdr.readout_words_4.w1 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 2)); hdr.readout_words_4.w2 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 3)); hdr.readout_words_4.w3 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 4)); hdr.readout_words_4.w4 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 5)); hdr.readout_words_4.w5 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 6)); hdr.readout_words_4.w6 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 7)); hdr.readout_words_4.w7 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 8)); hdr.readout_words_4.w8 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 9)); hdr.readout_words_4.w9 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 10)); hdr.readout_words_4.w10 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 11)); hdr.readout_words_4.w11 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 12)); hdr.readout_words_4.w12 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 13)); hdr.readout_words_4.w13 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 14)); hdr.readout_words_4.w14 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 4 + 15)); hdr.readout_words_4.w15 = (bit<128>)word; hdr.readout_words_5.setValid(); hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 0)); hdr.readout_words_5.w0 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 1)); hdr.readout_words_5.w1 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 2)); hdr.readout_words_5.w2 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 3)); hdr.readout_words_5.w3 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 4)); hdr.readout_words_5.w4 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 5)); hdr.readout_words_5.w5 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 6)); hdr.readout_words_5.w6 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 7)); hdr.readout_words_5.w7 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 8)); hdr.readout_words_5.w8 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 9)); hdr.readout_words_5.w9 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 10)); hdr.readout_words_5.w10 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 11)); hdr.readout_words_5.w11 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 12)); hdr.readout_words_5.w12 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 13)); hdr.readout_words_5.w13 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 14)); hdr.readout_words_5.w14 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 5 + 15)); hdr.readout_words_5.w15 = (bit<128>)word; hdr.readout_words_6.setValid(); hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 0)); hdr.readout_words_6.w0 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 1)); hdr.readout_words_6.w1 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 2)); hdr.readout_words_6.w2 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 3)); hdr.readout_words_6.w3 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 4)); hdr.readout_words_6.w4 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 5)); hdr.readout_words_6.w5 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 6)); hdr.readout_words_6.w6 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 7)); hdr.readout_words_6.w7 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 8)); hdr.readout_words_6.w8 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 9)); hdr.readout_words_6.w9 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 10)); hdr.readout_words_6.w10 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 11)); hdr.readout_words_6.w11 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 12)); hdr.readout_words_6.w12 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 13)); hdr.readout_words_6.w13 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 14)); hdr.readout_words_6.w14 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 6 + 15)); hdr.readout_words_6.w15 = (bit<128>)word; hdr.readout_words_7.setValid(); hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 0)); hdr.readout_words_7.w0 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 1)); hdr.readout_words_7.w1 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 2)); hdr.readout_words_7.w2 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 3)); hdr.readout_words_7.w3 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 4)); hdr.readout_words_7.w4 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 5)); hdr.readout_words_7.w5 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 6)); hdr.readout_words_7.w6 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 7)); hdr.readout_words_7.w7 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 8)); hdr.readout_words_7.w8 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 9)); hdr.readout_words_7.w9 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 10)); hdr.readout_words_7.w10 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 11)); hdr.readout_words_7.w11 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 12)); hdr.readout_words_7.w12 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 13)); hdr.readout_words_7.w13 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 14)); hdr.readout_words_7.w14 = (bit<128>)word; hopscope_flow_table.read(word, hdr.readout.index + (16 * 7 + 15)); hdr.readout_words_7.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR_WIDE) { hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 0 + 15), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 0), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 1), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 2), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 3), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 4), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 5), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 6), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 7), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 8), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 9), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 10), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 11), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 12), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 13), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 14), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 1 + 15), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 0), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 1), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 2), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 3), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 4), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 5), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 6), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 7), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 8), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 9), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 10), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 11), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 12), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 13), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 14), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 2 + 15), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 0), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 1), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 2), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 3), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 4), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 5), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 6), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 7), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 8), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 9), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 10), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 11), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 12), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 13), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 14), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 3 + 15), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 0), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 1), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 2), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 3), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 4), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 5), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 6), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 7), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 8), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 9), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 10), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 11), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 12), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 13), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 14), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 4 + 15), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 0), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 1), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 2), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 3), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 4), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 5), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 6), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 7), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 8), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 9), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 10), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 11), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 12), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 13), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 14), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 5 + 15), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 0), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 1), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 2), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 3), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 4), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 5), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 6), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 7), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 8), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 9), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 10), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 11), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 12), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 13), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 14), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 6 + 15), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 0), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 1), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 2), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 3), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 4), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 5), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 6), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 7), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 8), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 9), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 10), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 11), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 12), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 13), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 14), 0); hopscope_flow_table.write(hdr.readout.index + (16 * 7 + 15), 0); } }
            if (hdr.readout.register_id == 6) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ) { bit<64> word; hdr.readout_words_0.setValid(); hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_port_counters.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR) { hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_port_counters.write(hdr.readout.index + (16 * 0 + 15), 0); } }
            if (hdr.readout.register_id == 7) { if (hdr.readout.operation == HOPSCOPE_READOUT_READ) { bit<64> word; hdr.readout_words_0.setValid(); hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 0)); hdr.readout_words_0.w0 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 1)); hdr.readout_words_0.w1 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 2)); hdr.readout_words_0.w2 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 3)); hdr.readout_words_0.w3 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 4)); hdr.readout_words_0.w4 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 5)); hdr.readout_words_0.w5 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 6)); hdr.readout_words_0.w6 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 7)); hdr.readout_words_0.w7 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 8)); hdr.readout_words_0.w8 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 9)); hdr.readout_words_0.w9 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 10)); hdr.readout_words_0.w10 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 11)); hdr.readout_words_0.w11 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 12)); hdr.readout_words_0.w12 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 13)); hdr.readout_words_0.w13 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 14)); hdr.readout_words_0.w14 = (bit<128>)word; hopscope_queue_mirrors.read(word, hdr.readout.index + (16 * 0 + 15)); hdr.readout_words_0.w15 = (bit<128>)word; } else if (hdr.readout.operation == HOPSCOPE_READOUT_CLEAR) { hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 0), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 1), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 2), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 3), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 4), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 5), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 6), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 7), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 8), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 9), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 10), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 11), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 12), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 13), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 14), 0); hopscope_queue_mirrors.write(hdr.readout.index + (16 * 0 + 15), 0); } }
            return;
        }
        bit<1> link_ends;
        hopscope_downstream_t listener;
        find_link_end.apply(hdr.new_tag, std.egress_port, link_ends, listener);
        link_ends = link_ends | meta.tag_ends_here & (bit<1>)hdr.new_tag.isValid();
        bool stamped;
        hopscope_int_port_t int_port;
        admit_int.apply(hdr, meta, std.egress_port, stamped, int_port);
        frame_bytes = frame_bytes - (bit<32>)link_ends * 12 +
                      (bit<32>)(bit<1>)stamped * 8;
        bool full;
        queue.apply(meta, std, frame_bytes, departure.now_ns, departure.queue_bytes,
                    departure.tx_bytes, full);
        if (meta.is_control == 1) {
            return;
        }
        hopscope_epoch_t epoch;
        hopscope_dequeued.count((bit<32>)std.egress_port);
        if (meta.is_trimmed == 1) {
            departure.is_traffic = !full;
            if (full) {
                mark_to_drop(std);
            }
            return;
        }
        open_epochs.apply(departure.now_ns, epoch);
        note_queue.apply(std.egress_port, epoch, departure.queue_bytes);
        if (full) {
            hopscope_add_to_port(std.egress_port, epoch, HOPSCOPE_DROP_BUFFER, 1); mark_to_drop(std);
            departure.is_refused = true;
            return;
        }
        if (link_ends == 1) {
            if ((listener.place.parts != 0)) {
                downstream.apply(meta, hdr.new_tag, listener, epoch);
            }
            if (hdr.ipv4.isValid()) { hdr.ipv4.proto = hdr.new_tag.next_proto; } else { hdr.ipv6.proto = hdr.new_tag.next_proto; } if (hdr.ipv4.isValid()) { hdr.ipv4.total_len = hdr.ipv4.total_len - 12; } else { hdr.ipv6.payload_len = hdr.ipv6.payload_len - 12; } meta.ip_bytes = meta.ip_bytes - 12; hdr.new_tag.setInvalid();
        }
        if (stamped) {
            stamp_int.apply(hdr, int_port, departure.now_ns, departure.queue_bytes,
                            departure.tx_bytes);
        }
        count_departure.apply(std.egress_port, epoch, frame_bytes);
        departure.is_traffic = true;
    }
}
struct hopscope_state_t {
    bit<8> protocol;
    bool is_denied;
    bool is_rewritten;
    bit<16> payload_bytes;
    bit<1> has_options;
    bit<13> fragment_offset;
    bit<8> hop_limit;
    hopscope_metadata_t meta;
    hopscope_arrival_t arrival;
    bool is_metered;
    bool has_int_room;
    hopscope_port_t tagged_port;
    bit<32> frame_bytes;
    bool sets_protocol;
    bit<8> new_protocol;
    bit<16> ip_growth;
    bit<16> udp_growth;
}
error { HopscopeControlFrame }
parser HopscopeStart(packet_in packet, out hopscope_headers_t hdr, inout standard_metadata_t std) {
    state start {
        bit<112> ethernet = packet.lookahead<bit<112>>();
        transition select(std.ingress_port, ethernet[111:64], ethernet[15:0]) {
            (HOPSCOPE_CPU_PORT, 0, HOPSCOPE_ETHER_TYPE_READOUT): readout;
            (_, HOPSCOPE_PROBE_MAC, HOPSCOPE_ETHER_TYPE_READOUT): probe;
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
            HOPSCOPE_READOUT_READ_WIDE: readout_padding;
            default: stop;
        }
    }
    state readout_padding {
        packet.advance(1792 * 8);
        transition stop;
    }
    state stop {
        verify(false, error.HopscopeControlFrame);
        transition accept;
    }
}
parser HopscopeBeforeIPv4(packet_in packet, inout hopscope_headers_t hdr, inout hopscope_state_t own) {
    state start {
        own.meta.ether_type = HOPSCOPE_ETHER_TYPE_IPV4;
        hdr.ipv4 = packet.lookahead<hopscope_ipv4_t>();
        own.protocol = hdr.ipv4.proto;
        own.payload_bytes = hdr.ipv4.total_len - 20;
        own.has_options = (bit<1>)(hdr.ipv4.ihl != 5);
        own.fragment_offset = hdr.ipv4.fragment_offset;
        own.meta.is_fragment = hdr.ipv4.more_fragments;
        transition accept;
    }
}
parser HopscopeBeforeIPv6(packet_in packet, inout hopscope_headers_t hdr, inout hopscope_state_t own) {
    state start {
        own.meta.ether_type = HOPSCOPE_ETHER_TYPE_IPV6;
        hdr.ipv6 = packet.lookahead<hopscope_ipv6_t>();
        own.protocol = hdr.ipv6.proto;
        own.payload_bytes = hdr.ipv6.payload_len;
        own.hop_limit = hdr.ipv6.ttl;
        transition accept;
    }
}
parser HopscopeAfterIP(packet_in packet, inout hopscope_headers_t hdr, inout hopscope_state_t own) {
    bit<96> bth = 0;
    state start {
        own.meta.link_header_bytes = 14;
        own.meta.last_proto = own.protocol;
        transition select(own.has_options, own.protocol, (bit<1>)(own.payload_bytes >= (12))) {
            (1, _, _): accept;
            (0, HOPSCOPE_PROTO_TAG, 1): tag;
            default: behind_tag;
        }
    }
    state tag {
        packet.extract(hdr.arrived_tag);
        hdr.tag = hdr.arrived_tag;
        own.payload_bytes = own.payload_bytes - 12;
        own.protocol = hdr.tag.next_proto;
        own.meta.last_proto = hdr.tag.next_proto;
        transition behind_tag;
    }
    state behind_tag {
        transition select(own.meta.ether_type, own.fragment_offset, own.protocol) {
            (HOPSCOPE_ETHER_TYPE_IPV6, _, HOPSCOPE_PROTO_HOP_BY_HOP): extension;
            (HOPSCOPE_ETHER_TYPE_IPV6, _, HOPSCOPE_PROTO_DESTINATION_OPTIONS): extension;
            (HOPSCOPE_ETHER_TYPE_IPV6, _, HOPSCOPE_PROTO_ROUTING): extension;
            (HOPSCOPE_ETHER_TYPE_IPV6, _, HOPSCOPE_PROTO_FRAGMENT): extension;
            (HOPSCOPE_ETHER_TYPE_IPV6, _, _): transport;
            (_, 0, _): transport;
            default: accept;
        }
    }
    state extension {
        own.meta.last_at = 1;
        transition accept;
    }
    state transport {
        transition select(own.protocol, (bit<1>)(own.payload_bytes >= (4)), (bit<1>)(own.payload_bytes >= (2))) {
            (HOPSCOPE_PROTO_UDP, 1, _): ports;
            (HOPSCOPE_PROTO_TCP, 1, _): ports;
            (HOPSCOPE_PROTO_SCTP, 1, _): ports;
            (HOPSCOPE_PROTO_DCCP, 1, _): ports;
            (HOPSCOPE_PROTO_UDP_LITE, 1, _): ports;
            (HOPSCOPE_PROTO_ICMP, _, 1): icmp;
            (HOPSCOPE_PROTO_ICMPV6, _, 1): icmp;
            default: accept;
        }
    }
    state icmp {
        own.meta.last_detail = (bit<24>)packet.lookahead<bit<16>>();
        own.meta.last_form = HOPSCOPE_FORM_ICMP;
        own.meta.detail_end = 2;
        transition select(own.protocol, own.hop_limit, own.meta.last_detail[15:8]) {
            (HOPSCOPE_PROTO_ICMPV6, 255, HOPSCOPE_NEIGHBOUR_SOLICITATION): discovery;
            (HOPSCOPE_PROTO_ICMPV6, 255, HOPSCOPE_NEIGHBOUR_ADVERTISEMENT): discovery;
            default: accept;
        }
    }
    state discovery {
        hdr.discovery.setValid();
        transition accept;
    }
    state ports {
        own.meta.last_ports = packet.lookahead<bit<32>>();
        transition select(own.protocol, own.meta.last_ports[15:0], (bit<1>)(own.payload_bytes >= (14)),
                          (bit<1>)(own.payload_bytes >= (8 + 12)), (bit<1>)(own.payload_bytes >= (8 + 4))) {
            (HOPSCOPE_PROTO_TCP, _, 1, _, _): tcp;
            (HOPSCOPE_PROTO_UDP, HOPSCOPE_UDP_PORT_ROCE, _, 1, _): roce;
            (HOPSCOPE_PROTO_UDP, HOPSCOPE_UDP_PORT_INT, _, _, 1): int_header;
            default: accept;
        }
    }
    state tcp {
        own.meta.syn = packet.lookahead<bit<(8 * 14)>>()[1:1];
        own.meta.detail_end = 14;
        transition accept;
    }
    state roce {
        bth = packet.lookahead<bit<(8 * (8 + 12))>>()[95:0];
        own.meta.last_form = HOPSCOPE_FORM_ROCE;
        own.meta.walked_bytes = 8 + 12;
        transition check_bth;
    }
    state int_header {
        bit<64> head = packet.lookahead<bit<96>>()[63:0];
        hdr.udp = { head[63:48], head[47:32] };
        hdr.int_header = { head[31:28], head[27:16], head[15:15], head[14:14], head[13:13],
                           head[12:12], head[11:11], head[10:10],
                           head[9:9], head[8:8], head[7:0] };
        own.meta.last_form = HOPSCOPE_FORM_ROCE_WITH_INT;
        own.meta.walked_bytes = (8 + 4 + ((bit<32>)hdr.int_header.hops) * 8 + 12);
        transition select((bit<1>)(own.payload_bytes >= ((bit<16>)own.meta.walked_bytes)), hdr.int_header.hops) {
            (1, 0): behind_records_0; (1, 1): behind_records_1; (1, 2): behind_records_2; (1, 3): behind_records_3; (1, 4): behind_records_4; (1, 5): behind_records_5; (1, 6): behind_records_6; (1, 7): behind_records_7; (1, 8): behind_records_8; (1, 9): behind_records_9; (1, 10): behind_records_10; (1, 11): behind_records_11; (1, 12): behind_records_12; (1, 13): behind_records_13; (1, 14): behind_records_14; (1, 15): behind_records_15;
            default: accept;
        }
    }
    state behind_records_0 { bth = packet.lookahead<bit<(8 * (8 + 4 + (0) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_1 { bth = packet.lookahead<bit<(8 * (8 + 4 + (1) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_2 { bth = packet.lookahead<bit<(8 * (8 + 4 + (2) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_3 { bth = packet.lookahead<bit<(8 * (8 + 4 + (3) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_4 { bth = packet.lookahead<bit<(8 * (8 + 4 + (4) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_5 { bth = packet.lookahead<bit<(8 * (8 + 4 + (5) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_6 { bth = packet.lookahead<bit<(8 * (8 + 4 + (6) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_7 { bth = packet.lookahead<bit<(8 * (8 + 4 + (7) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_8 { bth = packet.lookahead<bit<(8 * (8 + 4 + (8) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_9 { bth = packet.lookahead<bit<(8 * (8 + 4 + (9) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_10 { bth = packet.lookahead<bit<(8 * (8 + 4 + (10) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_11 { bth = packet.lookahead<bit<(8 * (8 + 4 + (11) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_12 { bth = packet.lookahead<bit<(8 * (8 + 4 + (12) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_13 { bth = packet.lookahead<bit<(8 * (8 + 4 + (13) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_14 { bth = packet.lookahead<bit<(8 * (8 + 4 + (14) * 8 + 12))>>()[95:0]; transition check_bth; } state behind_records_15 { bth = packet.lookahead<bit<(8 * (8 + 4 + (15) * 8 + 12))>>()[95:0]; transition check_bth; }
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
parser HopscopeAfterUDP(packet_in packet, inout hopscope_headers_t hdr, inout hopscope_state_t own) {
    state start {
        transition select(own.meta.last_form) {
            HOPSCOPE_FORM_ROCE_WITH_INT: int_header;
            default: accept;
        }
    }
    state int_header {
        packet.extract(hdr.leaving_int);
        own.has_int_room = true;
        transition accept;
    }
}
control HopscopeIngress(inout hopscope_headers_t hdr, inout hopscope_state_t own, inout standard_metadata_t std) {
    HopscopeMeterArrival() meter_arrival;
    apply {
        meter_arrival.apply(hdr, own.meta, std, own.arrival);
        if (own.meta.is_control == 1) {
            exit;
        }
        own.frame_bytes = std.packet_length;
        if (own.meta.tagged == 1) {
            hdr.arrived_tag.setInvalid();
            own.frame_bytes = own.frame_bytes - 12;
            own.sets_protocol = true;
            own.new_protocol = hdr.tag.next_proto;
            own.ip_growth = 16w0 - 12;
        }
    }
}
control HopscopeRouted(inout hopscope_headers_t hdr, inout hopscope_state_t own, inout standard_metadata_t std) {
    HopscopeMeterRouted() meter_routed;
    apply {
        bool is_dropped = std.egress_spec == 511 && std.mcast_grp == 0;
        own.is_metered = true;
        if (own.meta.drop_reason != HOPSCOPE_NOT_DROPPED && !is_dropped) {
            return;
        }
        if (own.meta.drop_reason == HOPSCOPE_NOT_DROPPED && is_dropped) {
            if (own.is_denied) {
                own.meta.drop_reason = HOPSCOPE_DROP_ACL;
            } else if ((hdr.ipv4.isValid() ? hdr.ipv4.ttl : hdr.ipv6.ttl) <= 1) {
                own.meta.drop_reason = HOPSCOPE_DROP_TTL;
            } else {
                own.meta.drop_reason = HOPSCOPE_DROP_NO_ROUTE;
            }
            own.meta.bypass_digest = 1;
        }
        if (hdr.ipv4.isValid()) { hdr.ipv4.ttl = (hdr.ipv4.isValid() ? hdr.ipv4.ttl : hdr.ipv6.ttl) - 1; } else { hdr.ipv6.ttl = (hdr.ipv4.isValid() ? hdr.ipv4.ttl : hdr.ipv6.ttl) - 1; }
        own.tagged_port = std.egress_spec;
        meter_routed.apply(hdr, own.meta, std, own.arrival, 0xffffffff,
                           own.is_rewritten || std.mcast_grp != 0);
        own.meta.int_fits = own.meta.int_fits & (bit<1>)own.has_int_room;
    }
}
control HopscopeEgress(inout hopscope_headers_t hdr, inout hopscope_state_t own, inout standard_metadata_t std) {
    HopscopeMeterDeparture() meter_departure;
    apply {
        own.sets_protocol = false;
        own.ip_growth = 0;
        if (own.meta.is_control == 1) {
            std.egress_spec = 0;
            own.frame_bytes = std.packet_length;
        } else if (!own.is_metered || std.egress_spec == 511) {
            return;
        }
        if (hdr.new_tag.isValid() && std.egress_port != own.tagged_port) {
            hdr.new_tag.setInvalid();
        }
        hopscope_departure_t departure;
        meter_departure.apply(hdr, own.meta, std,
                              own.frame_bytes + (bit<32>)(bit<1>)hdr.new_tag.isValid() * 12,
                              departure);
        if (hdr.int_hop.isValid()) {
            own.udp_growth = 8;
            own.ip_growth = 8;
        }
        if (own.has_int_room) {
            hdr.leaving_int = hdr.int_header;
        }
        if (hdr.new_tag.isValid()) {
            hdr.leaving_tag = hdr.new_tag;
            own.sets_protocol = true;
            own.new_protocol = HOPSCOPE_PROTO_TAG;
            own.ip_growth = own.ip_growth + 12;
        }
    }
}
control HopscopeWriteIP(in hopscope_state_t own, inout bit<8> protocol, inout bit<16> length) {
    apply {
        if (own.sets_protocol) {
            protocol = own.new_protocol;
        }
        length = length + own.ip_growth;
    }
}
control HopscopeWriteUDP(in hopscope_state_t own, inout bit<16> length) {
    apply {
        length = length + own.udp_growth;
    }
}
control HopscopeEmitTag(packet_out packet, in hopscope_headers_t hdr) {
    apply {
        packet.emit(hdr.punt);
        packet.emit(hdr.ethernet);
        packet.emit(hdr.probe);
        packet.emit(hdr.readout);
        packet.emit(hdr.readout_words_0);
        packet.emit(hdr.readout_words_1); packet.emit(hdr.readout_words_2); packet.emit(hdr.readout_words_3); packet.emit(hdr.readout_words_4); packet.emit(hdr.readout_words_5); packet.emit(hdr.readout_words_6); packet.emit(hdr.readout_words_7);
        packet.emit(hdr.leaving_tag);
        packet.emit(hdr.arrived_tag);
    }
}
control HopscopeEmitInt(packet_out packet, in hopscope_headers_t hdr) {
    apply {
        packet.emit(hdr.leaving_int);
        packet.emit(hdr.int_hop);
    }
}

#endif
