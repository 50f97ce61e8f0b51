// What the controls tell each other about one packet, and what ingress tells egress.
#ifndef HOPSCOPE_METADATA_P4
#define HOPSCOPE_METADATA_P4

#include "../shared/headers.p4"
#include "../shared/sizes.p4"

// The most that one stateful ALU holds.
struct pair_t {
    bit<32> first;
    bit<32> second;
}

// The one extension header of IPv6 that the parser walks. It may be a fragment header.
header extension_t {
    bit<8> proto;
    bit<8> more_words;
    bit<13> fragment_offset;
    bit<35> rest;
}

// A record that names its link. Its fields are in docs/wire-format.md.
header link_hop_t {
    bit<32> high;
    bit<32> low;
}

// Goes through the traffic manager in front of the frame, and never reaches a wire. The controls
// work on its copies of the IP header's fields, which are the same for both families. Egress
// writes them back.
header bridge_t {
    bit<32> src;  // an IPv4 address, or the number of an IPv6 address
    bit<32> dst;
    bit<32> ports;           // 0 where the packet has none
    bit<16> id;              // 0 for IPv6
    bit<16> length;          // with the IP header
    bit<16> syn_and_one;     // the low half of a digest's tally
    bit<16> overhead_bytes;  // what the wire adds to the IP packet
    bit<8> next_header;      // what follows the IP header
    bit<8> proto;            // the flow's
    bit<8> ttl_cost;         // 1, or more for a packet that Dahu has derouted
    bit<4> reserved;
    bit<1> bank;
    bit<1> tagged;  // by this switch
    bit<1> has_int;
    bit<1> int_fits;
}

struct tna_headers_t {
    bridge_t bridge;
    ethernet_t ethernet;
    vlan_t outer_vlan;
    vlan_t inner_vlan;
    ipv4_t ipv4;
    ipv4_options_t ipv4_options;
    ipv6_t ipv6;
    tag_t new_tag;  // ours; ahead of `tag`, which stays as payload when it is not believed
    tag_t tag;
    extension_t extension;
    ports_t ports;
    tcp_t tcp;
    udp_t udp;
    int_t int_header;
    int_hop_t int_hop;
    link_hop_t link_hop;
}

// The parser starts each field at 0.
struct metadata_t {
    bool bad_checksum;
    bit<1> is_sound;
    bit<8> ttl;
    bit<1> more_fragments;  // of IPv4
    bit<1> is_too_deep;     // it has other extension headers than one of eight bytes
    bit<1> lacks_src;       // `hdr.bridge` has no number for it, so the packet is not metered
    bit<1> lacks_dst;
    bit<1> tagged;  // `hdr.tag` is from a meter that this port listens to
    bit<32> entropy;  // The INT header has it where `hdr.bridge.ports` has the source port.
    bit<16> tag_bytes;
    bit<16> flow_bytes;  // the IP length without our headers
    counter_t drop_reason;
    bit<1> bypass_digest;
}

#define HAS_KEY(meta) (meta.lacks_src == 0 && meta.lacks_dst == 0)

struct no_metadata_t {}

struct epoch_t {
    bit<16> live;
    bit<16> first_open;  // the epochs whose tags a downstream meter may still take
    bit<16> last_open;
}

#endif
