// The switch. This file only wires the controls together.
#include <core.p4>
#include <v1model.p4>

#include "acl.p4"
#include "checksum.p4"
#include "classify.p4"
#include "ecn.p4"
#include "flowset.p4"
#include "int.p4"
#include "meters.p4"
#include "parser.p4"
#include "pint.p4"
#include "port_counters.p4"
#include "routing.p4"
#include "readout.p4"
#include "traffic_manager.p4"

control ingress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    Clock() clock;
    Epoch() epochs;
    AnswerReadout() readout;
    NoteArrival() note_arrival;
    CountArrival() count_arrival;
    FindDownstreamMeter() find_downstream;
    Classify() classify;
    ExtractKey() extract_key;
    OpenChecksum() open_checksum;
    Flowset() flowset;
    Acl() acl;
    Routing() routing;
    DownstreamMeter() downstream;
    TimeLink() time_link;
    UpstreamMeter() upstream;

    apply {
        bit<64> now_ns;
        epoch_t epoch;
        clock.apply(meta, std.ingress_global_timestamp, now_ns);
        epochs.apply(now_ns, epoch);

        if (hdr.readout.isValid()) {
            readout.apply(hdr, std, epoch, now_ns);
        } else {
            downstream_t listener;
            bit<32> mtu_bytes = 0;
            note_arrival.apply(epoch, now_ns);
            count_arrival.apply(std.ingress_port, epoch, std.packet_length);
            find_downstream.apply(hdr.tag, std.ingress_port, meta.tagged, listener);
            classify.apply(hdr, meta, std.packet_length);
            if (meta.drop_reason == NOT_DROPPED) {
                extract_key.apply(hdr, meta);
            }

            if (meta.drop_reason == NOT_DROPPED) {
                open_checksum.apply(hdr, meta);
                flowset.apply(meta, std.ingress_port, epoch,
                              std.parser_error == error.StackOutOfBounds);
                acl.apply(hdr, meta);
                if (meta.drop_reason == NOT_DROPPED) {
                    routing.apply(hdr, meta, std, mtu_bytes);
                }
                if (meta.tagged == 1) {
                    downstream.apply(meta, hdr.tag, listener, epoch);
                    time_link.apply(hdr.tag, listener, epoch, now_ns);
                    REMOVE_TAG(hdr.tag);
                }
            }

            if (meta.drop_reason != NOT_DROPPED) {
                DROP(std.ingress_port, meta.drop_reason);
            } else {
                // A packet that is too big is metered first: it is lost on the link that it
                // does not fit.
                upstream.apply(hdr, meta, std.egress_spec, epoch, now_ns);
                if (meta.ip_bytes > mtu_bytes) {
                    DROP(std.egress_spec, DROP_MTU);
                } else {
                    meta.int_fits = (bit<1>)(meta.ip_bytes + INT_HOP_BYTES <= mtu_bytes);
                    enqueued.count((bit<32>)std.egress_spec);
                }
            }
            if (!hdr.new_tag.isValid()) {
                forget_key(meta);
            }
        }
    }
}

// Controls that ingress has too get other names here. Otherwise P4Info has no short alias for their
// actions, and finsy refuses it.
control egress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    ReadOutMeters() readout;
    FindDownstreamMeter() find_link_end;
    AdmitInt() admit_int;
    Queue() queue;
    Epoch() open_epochs;
    NoteQueue() note_queue;
    DownstreamMeter() downstream;
    StampInt() stamp_int;
    StampPint() stamp_pint;
    MarkEcn() mark_ecn;
    CountDeparture() count_departure;
    CloseChecksum() close_checksum;

    apply {
        if (hdr.readout.isValid()) {
            readout.apply(hdr, std);
            EXPORT_WIDE(4, flow_filter, 64)
            EXPORT_WIDE(5, flow_table, 128)
            EXPORT(6, port_counters, 64)
            EXPORT(7, queue_mirrors, 64)
        } else {
            dequeued.count((bit<32>)std.egress_port);

            // Toward a host without a meter, the link ends here, behind the last queue.
            bit<1> link_ends;
            downstream_t listener;
            find_link_end.apply(hdr.new_tag, std.egress_port, link_ends, listener);

            bool stamped;
            int_port_t int_port;
            admit_int.apply(hdr, meta, std.egress_port, stamped, int_port);

            bit<32> frame_bytes = std.packet_length - (bit<32>)link_ends * TAG_BYTES +
                                  (bit<32>)(bit<1>)stamped * INT_HOP_BYTES;
            bit<64> now_ns;
            bit<32> queue_bytes;
            bit<64> tx_bytes;
            bool full;
            epoch_t epoch;
            queue.apply(meta, std, frame_bytes, now_ns, queue_bytes, tx_bytes, full);
            open_epochs.apply(now_ns, epoch);
            note_queue.apply(std.egress_port, epoch, queue_bytes);

            if (full) {
                DROP(std.egress_port, DROP_BUFFER);
            } else {
                if (link_ends == 1) {
                    downstream.apply(meta, hdr.new_tag, listener, epoch);
                    REMOVE_TAG(hdr.new_tag);
                }
                if (stamped) {
                    stamp_int.apply(hdr, int_port, now_ns, queue_bytes, tx_bytes);
                }
                stamp_pint.apply(hdr, meta, std.egress_port, now_ns, queue_bytes, tx_bytes);
                mark_ecn.apply(hdr, meta, std.egress_port, now_ns, queue_bytes);
                count_departure.apply(std.egress_port, epoch, frame_bytes);
                close_checksum.apply(hdr, meta);
            }
        }
    }
}

V1Switch(Parse(), NoChecksum(), ingress(), egress(), NoChecksum(), Deparse()) main;
