// Packet trimming (Handley et al., SIGCOMM 2017). A packet that its queue has refused goes on
// without its payload, so that its receiver can ask for it at once. It has been counted as
// dropped, and it loses its tag, so it is missing from its link's digest like any other drop.
#ifndef HOPSCOPE_TRIM_P4
#define HOPSCOPE_TRIM_P4

#include "meters.p4"
#include "traffic_manager.p4"

const bit<6> DSCP_TRIMMED = 48;  // class selector 6, which a traffic manager sends first

control Trim(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std,
             out bool is_trimmed) {
    action trim() {}

    table policy {
        actions = { trim; NoAction; }
        default_action = NoAction;
    }

    apply {
        is_trimmed = false;
        bit<16> kept_bytes = UDP_BYTES + INT_HEADER_BYTES + TRIMMED_BYTES +
                             (bit<16>)hdr.int_header.hops * INT_HOP_BYTES;
        if (meta.has_int == 0 || hdr.int_header.trimmable == 0 || hdr.udp.len < kept_bytes) {
            return;
        }
        switch (policy.apply().action_run) {
            trim: {
                is_trimmed = true;
                std.egress_spec = 0;  // It is not dropped after all.
                if (hdr.new_tag.isValid()) {
                    REMOVE_TAG(hdr.new_tag);
                }
                bit<16> cut_bytes = hdr.udp.len - kept_bytes;
                hdr.int_header.trimmed = 1;
                hdr.udp.len = kept_bytes;
                CHANGE_IP_LENGTH(- cut_bytes)
                bit<8> tos = IP(tos);
                meta.checksum_base = meta.checksum_base + (bit<32>)~(bit<16>)tos +
                                     (bit<32>)(DSCP_TRIMMED ++ tos[1:0]);
                SET_IP(tos, DSCP_TRIMMED ++ tos[1:0])

                bit<32> frame_bytes = (bit<32>)meta.link_header_bytes + meta.ip_bytes -
                                      (bit<32>)cut_bytes;
                truncate(frame_bytes);
                if (meta.tm_present == 0) {
                    add_to_mirror(std.egress_port, frame_bytes);
                }
            }
        }
    }
}

#endif
