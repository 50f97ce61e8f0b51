// The IPv4 checksum, updated as in RFC 1624 and never computed afresh: a header that arrives
// damaged must not leave with a checksum that vouches for it.
#ifndef HOPSCOPE_CHECKSUM_P4
#define HOPSCOPE_CHECKSUM_P4

#include "metadata.p4"

// Takes out of the sum the words that the pipeline may change.
control OpenChecksum(in headers_t hdr, inout metadata_t meta) {
    apply {
        if (hdr.ipv4.isValid()) {
            meta.checksum_base = (bit<32>)~hdr.ipv4.checksum + (bit<32>)~hdr.ipv4.total_len +
                                 (bit<32>)~(hdr.ipv4.ttl ++ hdr.ipv4.proto);
        }
    }
}

// Puts them back.
control CloseChecksum(inout headers_t hdr, in metadata_t meta) {
    apply {
        if (hdr.ipv4.isValid()) {
            bit<32> sum = meta.checksum_base + (bit<32>)hdr.ipv4.total_len +
                          (bit<32>)(hdr.ipv4.ttl ++ hdr.ipv4.proto);
            sum = (sum & 0xffff) + (sum >> 16);
            hdr.ipv4.checksum = ~(bit<16>)(sum + (sum >> 16));
        }
    }
}

// v1model wants a control in both of its checksum slots.
control NoChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

#endif
