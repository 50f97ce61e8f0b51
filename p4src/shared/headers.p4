// The bytes on the wire, in the order in which they appear. See docs/wire-format.md.
#ifndef HOPSCOPE_HEADERS_P4
#define HOPSCOPE_HEADERS_P4

header ethernet_t {
    bit<48> dst;
    bit<48> src;
    bit<16> ether_type;
}

header vlan_t {
    bit<16> tci;
    bit<16> ether_type;
}

// An MPLS label stack, of up to four labels.
header labels_t {
    varbit<128> bytes;
}

header ipv4_t {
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

header ipv4_options_t {
    varbit<320> bytes;
}

// The fields that IPv4 has too go by its names.
header ipv6_t {
    bit<4> version;
    bit<8> tos;  // the traffic class
    bit<20> flow_label;
    bit<16> payload_len;
    bit<8> proto;  // the next header
    bit<8> ttl;    // the hop limit
    bit<128> src;
    bit<128> dst;
}

// LossRadar's tag. It is an IP protocol of its own, so that a plain router forwards it.
header tag_t {
    bit<8> next_proto;
    bit<8> ttl;      // as the upstream meter saw it: routers change the one in the IP header
    bit<16> meter_id;
    bit<16> epoch;
    bit<16> serial;  // tells apart equal packets in one clock tick
    bit<32> time;
}

header ports_t {
    bit<16> src;
    bit<16> dst;
}

// The rest of a TCP header, as far as its flags.
header tcp_t {
    bit<64> sequence_numbers;
    bit<14> offset_and_flags;
    bit<1> syn;
    bit<1> fin;
}

// The rest of a UDP header.
header udp_t {
    bit<16> len;
    bit<16> checksum;
}

header int_t {
    bit<4> hops;
    bit<12> path;
    bit<1> trimmed;      // a full queue has cut its payload off
    bit<1> trimmable;    // its receiver knows what to do then
    bit<1> has_entropy;  // `path` is what the sender has XORed into its source port
    bit<1> names_links;  // each record has its link's label, and `path` is left alone
    bit<1> pint;      // `path` is the path's highest utilisation, and there are no records
    bit<1> no_room;   // a hop added no record, because of the MTU
    bit<1> too_long;  // a hop added no record, because the count is full
    bit<1> echo;      // add no records: it is an ACK, or its scheme needs none
    bit<8> magic;
}

// The newest record comes first, so a switch never parses those of earlier hops.
header int_hop_t {
    bit<4> rate_code;
    bit<24> time;
    bit<20> tx;
    bit<16> queue;
}

// A request for words of a register, and the head of its reply.
header readout_t {
    bit<8> operation;
    bit<8> register_id;
    bit<16> epoch;  // in the reply: the live epoch
    bit<32> index;
    bit<32> boot;   // in the reply: 0 from a switch that has lost its entries
    bit<64> now_ns; // in the reply
}

header readout_words_t {
    bit<128> w0;  bit<128> w1;  bit<128> w2;  bit<128> w3;
    bit<128> w4;  bit<128> w5;  bit<128> w6;  bit<128> w7;
    bit<128> w8;  bit<128> w9;  bit<128> w10; bit<128> w11;
    bit<128> w12; bit<128> w13; bit<128> w14; bit<128> w15;
}

// A readout is a whole Ethernet frame, and needs no metadata. P4Runtime clients still want this.
@controller_header("packet_out")
header packet_out_t {}

#endif
