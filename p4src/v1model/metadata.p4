// What the controls tell each other about one packet. Every field starts at 0.
#ifndef HOPSCOPE_METADATA_P4
#define HOPSCOPE_METADATA_P4

#include "../shared/headers.p4"
#include "../shared/sizes.p4"
#include "control_frames.p4"

// A piece of a packet that the parser has stepped over, and that nothing changes.
header passed_t {
    varbit<16384> bytes;  // the longest extension header
}

#define WALK_STEPS 24

// The library does not walk, and has headers of its own in this place.
#ifndef LAST_HEADERS
#define LAST_HEADERS passed_t[WALK_STEPS] passed;
#endif

struct headers_t {
    packet_out_t packet_out;
    punt_t punt;
    ethernet_t ethernet;
    probe_t probe;
    readout_t readout;
    readout_words_t readout_words_0;
    readout_words_t readout_words_1;
    readout_words_t readout_words_2;
    readout_words_t readout_words_3;
    readout_words_t readout_words_4;
    readout_words_t readout_words_5;
    readout_words_t readout_words_6;
    readout_words_t readout_words_7;
    vlan_t outer_vlan;
    vlan_t inner_vlan;
    labels_t labels;
    arp_t arp;
    ipv4_t ipv4;
    ipv4_options_t ipv4_options;
    ipv6_t ipv6;
    tag_t new_tag;  // ours; ahead of `tag`, which stays as payload when it is not believed
    tag_t tag;
    discovery_t discovery;
    mac_option_t mac_option;
    ports_t ports;  // These four are there only for the INT port.
    udp_t udp;
    int_t int_header;
    int_hop_t int_hop;
    LAST_HEADERS
}

// What a key has in place of its protocol and ports. See flow_key.p4.
typedef bit<2> form_t;
const form_t FORM_PORTS = 0;
const form_t FORM_ROCE = 1;
const form_t FORM_ROCE_WITH_INT = 2;
const form_t FORM_ICMP = 3;

// Keep this struct flat: p4c renames the fields of one that holds another, and the translator
// finds the `tm_` fields by name.
struct metadata_t {
    // From a traffic manager that knows bytes and nanoseconds. BMv2 leaves them 0.
    bit<1> tm_present;
    bit<1> tm_full;  // the buffer refused this packet: count it and drop it
    bit<64> tm_now_ns;
    bit<32> tm_queue_bytes;
    bit<64> tm_tx_bytes;

    bit<16> ether_type;  // behind any VLAN tags
    bit<8> link_header_bytes;
    bit<32> checksum_base;
    bit<20> label;  // the last of an MPLS stack ahead of the IP header

    // What the parser found behind the innermost IP header that it reached. Offsets count from the
    // end of the outer IP header, or of its tag.
    bit<32> walked_bytes;
    bit<8> last_proto;
    bit<32> last_ports;
    bit<32> last_at;  // where its transport header starts
    form_t last_form;
    bit<24> last_detail;  // a queue pair, or ICMP's type and code
    bit<32> detail_end;   // the end of what `last_detail`, `psn` and `syn` were read from
    bit<24> psn;
    bit<1> syn;
    bit<1> is_fragment;

    // The innermost IP header, if there is a tunnel.
    bit<1> is_tunnelled;
    bit<1> inner_is_whole;
    bit<1> inner_is_ipv6;
    bit<1> in_fragment;  // The tunnel's packet is a first fragment, so the inner one may be longer.
    bit<32> inner_at;
    bit<16> inner_length;  // as the header has it
    bit<33> next_vni;  // of the latest tunnel header, below a bit that says that it had one
    bit<33> vni;       // the same, once an IP header has followed
    bit<1> has_last_segment;  // The parser has set `outer_dst`.

    // The outer packet, which is what routes and ACLs go by.
    bit<1> tagged;  // `hdr.tag` is from a meter of the fabric
    bit<1> tag_ends_here;  // `hdr.new_tag` comes off behind the queue
    bit<1> has_int;
    bit<1> int_fits;
    bit<1> is_trimmed;  // Its loss has been counted, so no sketch or port counter takes it.
    bit<16> entropy;    // `sport` is the connection's own, and routes hash on this too
    bit<32> ip_bytes;       // as it stands, with our headers
    bit<32> payload_bytes;  // behind its IP header and its tag
    bit<8> proto;
    bit<16> sport;
    bit<16> dport;
    bit<32> transport_at;

    // The flow, which is what the sketches go by. See flow_key.p4.
    bit<32> flow_bytes;  // the IP length, without our headers
    bit<16> ip_id;
    bit<128> key;
    bit<1> is_wide;
    bit<3> address_words;  // how many of the next four belong to the key
    bit<128> src;
    bit<128> dst;
    bit<128> outer_src;
    bit<128> outer_dst;

    bit<32> byte_ps;  // of its egress port, under adaptive routing

    counter_t drop_reason;
    bit<1> bypass_digest;
    bit<1> is_control;     // see control_frames.p4
    bit<1> is_unresolved;  // the next hop's MAC address is not known
    bit<1> is_own;         // it is for an address of the switch
}

// A field of the outer IP header, of either family. Actions are not given headers, which p4c would
// copy for each packet.
#define IP(field) (hdr.ipv4.isValid() ? hdr.ipv4.field : hdr.ipv6.field)
#define IP_ID (hdr.ipv4.isValid() ? hdr.ipv4.id : 0)
#define SET_IP(field, value) \
    if (hdr.ipv4.isValid()) { hdr.ipv4.field = value; } else { hdr.ipv6.field = value; }
#define CHANGE_IP_LENGTH(change)                              \
    if (hdr.ipv4.isValid()) {                                 \
        hdr.ipv4.total_len = hdr.ipv4.total_len change;       \
    } else {                                                  \
        hdr.ipv6.payload_len = hdr.ipv6.payload_len change;   \
    }

struct epoch_t {
    bit<16> live;
    bit<16> first_open;  // the epochs whose tags a downstream meter may still take
    bit<16> last_open;
    bit<32> boot;
}

#endif
