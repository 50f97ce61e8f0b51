// What the controls tell each other about one packet. Every field starts at 0.
#ifndef HOPSCOPE_METADATA_P4
#define HOPSCOPE_METADATA_P4

#include "../shared/headers.p4"
#include "../shared/sizes.p4"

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

    bit<1> tagged;  // `hdr.tag` is from a meter that this port listens to
    bit<1> has_int;
    bit<1> int_fits;
    bit<32> ip_bytes;    // as it stands, with our headers
    bit<32> flow_bytes;  // without them
    bit<8> proto;
    bit<16> sport;
    bit<16> dport;
    bit<1> syn;

    counter_t drop_reason;
    bit<1> bypass_digest;
}

struct epoch_t {
    bit<16> live;
    bit<16> first_open;  // the epochs whose tags a downstream meter may still take
    bit<16> last_open;
    bit<32> boot;
}

#endif
