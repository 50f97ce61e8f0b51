// The flowset, the meters and INT, as three controls that go around a program's own tables. Our
// switch uses them, and so does the library for other programs, ../library/hopscope.p4. The tables
// have fixed names, by which the controller finds them in any program.
#ifndef HOPSCOPE_TELEMETRY_P4
#define HOPSCOPE_TELEMETRY_P4

#include "checksum.p4"
#include "classify.p4"
#include "flowset.p4"
#include "int.p4"
#include "lease.p4"
#include "meters.p4"
#include "port_counters.p4"
#include "probes.p4"
#include "readout.p4"
#include "traffic_manager.p4"

// What MeterArrival found, for MeterRouted.
struct arrival_t {
    bit<64> now_ns;
    epoch_t epoch;
    downstream_t listener;
}

// First in ingress. It sets `meta.is_control` for a frame that needs no more.
control MeterArrival(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std,
                     out arrival_t arrival) {
    Clock() clock;
    @name(".ingress.epochs") Epoch() epochs;
    AnswerReadout() readout;
    @name(".ingress.probes") EchoProbe() echo_probe;
    NoteArrival() note_arrival;
    CountArrival() count_arrival;
    @name(".ingress.find_downstream") FindDownstreamMeter() find_downstream;
    @name(".ingress.find_stray") FindStrayTag() find_stray;
    Classify() classify;
    @name(".ingress.extract_key") ExtractKey() extract_key;
    OpenChecksum() open_checksum;
    @name(".ingress.flowset") Flowset() flowset;

    apply {
        arrival.listener = NO_LISTENER;
        clock.apply(meta, std.ingress_global_timestamp, arrival.now_ns);
        epochs.apply(arrival.now_ns, arrival.epoch);
        if (hdr.readout.isValid()) {
            meta.is_control = 1;
            readout.apply(hdr, std, arrival.epoch, arrival.now_ns);
            return;
        }
        received.count((bit<32>)std.ingress_port);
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
        if (meta.drop_reason == NOT_DROPPED) {
            extract_key.apply(hdr, meta);
        }
        if (meta.drop_reason == NOT_DROPPED) {
            open_checksum.apply(hdr, meta);
            flowset.apply(meta, std.ingress_port, arrival.epoch,
                          std.parser_error == error.StackOutOfBounds);
        }
    }
}

// Last in ingress, once the packet has its egress port or its `meta.drop_reason`. A packet of over
// `mtu_bytes` is dropped. One that `is_rewritten` no longer has its key, and so gets no tag.
control MeterRouted(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std,
                    in arrival_t arrival, in bit<32> mtu_bytes, in bool is_rewritten) {
    DownstreamMeter() downstream;
    @name(".ingress.time_link") TimeLink() time_link;
    @name(".ingress.lease") CheckLease() check_lease;
    @name(".ingress.upstream") UpstreamMeter() upstream;

    apply {
        if (meta.tagged == 1 && meta.drop_reason != DROP_MALFORMED &&
            meta.drop_reason != DROP_NOT_IP) {
            if (IS_LISTENING(arrival.listener)) {
                downstream.apply(meta, hdr.tag, arrival.listener, arrival.epoch);
                time_link.apply(hdr.tag, arrival.listener, arrival.epoch, arrival.now_ns);
            }
            REMOVE_TAG(hdr.tag);
        }

        if (meta.is_trimmed == 1) {
            if (meta.drop_reason != NOT_DROPPED) {
                mark_to_drop(std);
            } else {
                enqueued.count((bit<32>)std.egress_spec);
            }
        } else if (meta.drop_reason != NOT_DROPPED) {
            DROP(std.ingress_port, arrival.epoch, meta.drop_reason);
        } else {
            // A packet that is too big is metered first: it is lost on the link that it does not
            // fit.
            bool may_tag;
            bit<32> wire_mtu;
            check_lease.apply(meta, std.egress_spec, arrival.now_ns, may_tag, wire_mtu);
            upstream.apply(hdr, meta, std.egress_spec, arrival.epoch, arrival.now_ns,
                           may_tag && !is_rewritten);
            bit<32> wire_bytes = meta.ip_bytes;
            if (meta.tag_ends_here == 1 && hdr.new_tag.isValid()) {
                wire_bytes = wire_bytes - TAG_BYTES;
            }
            if (wire_bytes > mtu_bytes) {
                meta.drop_reason = DROP_MTU;
                DROP(std.egress_spec, arrival.epoch, DROP_MTU);
            } else {
                meta.int_fits = (bit<1>)(wire_bytes + INT_HOP_BYTES <= mtu_bytes &&
                                         wire_bytes + INT_HOP_BYTES <= wire_mtu);
                enqueued.count((bit<32>)std.egress_spec);
            }
        }
        if (!hdr.new_tag.isValid()) {
            forget_key(meta);
        }
    }
}

// What MeterDeparture found. The bytes leave out the packet at hand.
struct departure_t {
    bool is_traffic;  // It leaves, and it is no control frame.
    bool is_refused;  // A full queue has dropped it.
    bit<64> now_ns;
    bit<32> queue_bytes;
    bit<64> tx_bytes;
}

// In egress. Controls that ingress has too get other names here. Otherwise P4Info has no short alias
// for their actions, and finsy refuses it.
control MeterDeparture(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std,
                       in bit<32> queued_bytes, out departure_t departure) {
    ReadOutMeters() readout;
    @name(".egress.find_link_end") FindDownstreamMeter() find_link_end;
    @name(".egress.admit_int") AdmitInt() admit_int;
    @name(".egress.queue") Queue() queue;
    @name(".egress.open_epochs") Epoch() open_epochs;
    NoteQueue() note_queue;
    DownstreamMeter() downstream;
    StampInt() stamp_int;
    CountDeparture() count_departure;

    apply {
        departure = { false, false, 0, 0, 0 };
        bit<32> frame_bytes = queued_bytes;
        if (hdr.readout.isValid() && hdr.readout.operation == CPU_SEND) {
            hdr.ethernet.setInvalid();
            hdr.readout.setInvalid();
            frame_bytes = frame_bytes - ETHERNET_BYTES - READOUT_BYTES;
        }
        if (hdr.readout.isValid()) {
            readout.apply(hdr, std);
            EXPORT_WIDE(4, flow_filter, 64)
            EXPORT_WIDE(5, flow_table, 128)
            EXPORT(6, port_counters, 64)
            EXPORT(7, queue_mirrors, 64)
            return;
        }

        // Toward a host without a meter, the link ends here, behind the last queue.
        bit<1> link_ends;
        downstream_t listener;
        find_link_end.apply(hdr.new_tag, std.egress_port, link_ends, listener);
        link_ends = link_ends | meta.tag_ends_here & (bit<1>)hdr.new_tag.isValid();

        bool stamped;
        int_port_t int_port;
        admit_int.apply(hdr, meta, std.egress_port, stamped, int_port);

        frame_bytes = frame_bytes - (bit<32>)link_ends * TAG_BYTES +
                      (bit<32>)(bit<1>)stamped * INT_HOP_BYTES;
        bool full;
        queue.apply(meta, std, frame_bytes, departure.now_ns, departure.queue_bytes,
                    departure.tx_bytes, full);
        if (meta.is_control == 1) {
            return;
        }

        epoch_t epoch;
        dequeued.count((bit<32>)std.egress_port);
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
            DROP(std.egress_port, epoch, DROP_BUFFER);
            departure.is_refused = true;
            return;
        }
        if (link_ends == 1) {
            if (IS_LISTENING(listener)) {
                downstream.apply(meta, hdr.new_tag, listener, epoch);
            }
            REMOVE_TAG(hdr.new_tag);
        }
        if (stamped) {
            stamp_int.apply(hdr, int_port, departure.now_ns, departure.queue_bytes,
                            departure.tx_bytes);
        }
        count_departure.apply(std.egress_port, epoch, frame_bytes);
        departure.is_traffic = true;
    }
}

#endif
