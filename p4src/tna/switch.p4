// The switch, for Tofino 1 and 2. This file only wires the controls together. The sizes in
// capitals come from profiles.toml.
#include <core.p4>
#if __TARGET_TOFINO__ == 1
#include <tna.p4>
#else
#include <t2na.p4>
#endif

#include "acl.p4"
#include "classify.p4"
#include "clock.p4"
#include "ecn.p4"
#include "epoch.p4"
#include "flow_key.p4"
#include "int.p4"
#include "parser.p4"
#include "port_counters.p4"
#include "priority.p4"
#include "routing.p4"
#include "traffic_manager.p4"
#if FLOW_PARTS
#include "flowset.p4"
#endif
#if DIGEST_BITS
#include "lease.p4"
#include "meters.p4"
#endif

control ingress(inout tna_headers_t hdr, inout metadata_t meta,
                in ingress_intrinsic_metadata_t intrinsic,
                in ingress_intrinsic_metadata_from_parser_t from_parser,
                inout ingress_intrinsic_metadata_for_deparser_t deparser,
                inout ingress_intrinsic_metadata_for_tm_t tm) {
    Clock() clock;
    Epoch() epochs;
    ChooseBucket() choose_bucket;
    Classify() classify;
    ExtractKey() extract_key;
    ChoosePriority() choose_priority;
    Acl() acl;
    Routing() routing;
    NextHop() next_hop;
    CountArrival() count_arrival;
    CountUnmetered() count_unmetered;
    CountRouted() count_routed;
#if FLOW_PARTS
    Flowset() flowset;
#endif
#if DIGEST_BITS
    FindDownstreamMeter() find_downstream;
    DownstreamMeter() downstream;
    Lease() lease;
    UpstreamMeter() upstream;
    RecordUpstream() record_upstream;
    downstream_t listener;
    slot_t slot;
    bit<8> is_leased;
#endif

    flow_key_t flow_key;
    bit<32> tag_time;
    epoch_t epoch;
    bit<8> bucket;
    bit<16> mtu_bytes;
    bit<16> spare_bytes;
    bit<16> excess_bytes;
    bit<1> too_big;

    action measure() {
        excess_bytes = hdr.bridge.length |-| mtu_bytes;
        spare_bytes = mtu_bytes |-| hdr.bridge.length;
    }

    apply {
        clock.apply(from_parser.global_tstamp, tag_time);
        epochs.apply(epoch);
        hdr.bridge.bank = BANK(epoch.live);
        choose_bucket.apply(hdr, from_parser.global_tstamp[31:0], bucket);
        extract_key.apply(hdr, meta);
#if DIGEST_BITS
        lease.apply(from_parser.global_tstamp, is_leased);
        find_downstream.apply(hdr.bridge.next_header, hdr.tag, intrinsic.ingress_port,
                              meta.tagged, meta.tag_bytes, listener);
#endif
        classify.apply(hdr, meta, from_parser.parser_err);
        flow_key = FLOW_KEY;
#if FLOW_PARTS
        flowset.apply(flow_key, meta, intrinsic.ingress_port, hdr.bridge.bank);
#endif
        if (meta.drop_reason == NOT_DROPPED) {
            acl.apply(hdr, meta);
        }
        routing.apply(hdr, meta.ttl, intrinsic.ingress_port, bucket, tm.ucast_egress_port);

        if (meta.drop_reason == NOT_DROPPED) {
            if (meta.ttl[7:1] == 0 && tm.ucast_egress_port != NO_PORT) {
                meta.drop_reason = DROP_TTL;
            } else {
#if DIGEST_BITS
                if (HAS_KEY(meta) && is_leased == 1) {
                    upstream.apply(hdr, tm.ucast_egress_port, epoch.live, tag_time, meta.ttl, slot);
                }
#endif
                next_hop.apply(hdr, meta, tm.ucast_egress_port, mtu_bytes);
            }
        }

#if DIGEST_BITS
        downstream.apply(hdr, flow_key, hdr.tag, meta.tagged, listener, epoch, meta.drop_reason,
                         meta.bypass_digest);
        // A packet that is too big is metered first: it is lost on the link that it does not fit.
        record_upstream.apply(hdr, flow_key, slot, meta.drop_reason);
        if (meta.tagged == 1) {
            hdr.tag.setInvalid();
        }
#endif

        choose_priority.apply(hdr, tm);
        count_arrival.apply(hdr.bridge.bank, intrinsic.ingress_port, meta.drop_reason);
        count_unmetered.apply(hdr.bridge.bank, meta, intrinsic.ingress_port);
        measure();
        if (meta.drop_reason != NOT_DROPPED) {
            deparser.drop_ctl = 1;
        } else {
            if (excess_bytes != 0) {
                too_big = 1;
                deparser.drop_ctl = 1;
            } else {
                too_big = 0;
            }
            if (spare_bytes[15:3] != 0) {  // INT_HOP_BYTES or more
                hdr.bridge.int_fits = 1;
            }
            count_routed.apply(hdr.bridge.bank, tm.ucast_egress_port, too_big);
        }
    }
}

control egress(inout tna_headers_t hdr, inout no_metadata_t meta,
               in egress_intrinsic_metadata_t intrinsic,
               in egress_intrinsic_metadata_from_parser_t from_parser,
               inout egress_intrinsic_metadata_for_deparser_t deparser,
               inout egress_intrinsic_metadata_for_output_port_t output) {
    AdmitInt() admit_int;
    Queue() queue;
    Transmit() transmit;
    StampInt() stamp_int;
    MarkEcn() mark_ecn;
    WriteIpHeader() write_ip_header;
    CountDeparture() count_departure;
#if DIGEST_BITS
    Epoch() open_epochs;
    FindDownstreamMeter() find_link_end;
    DownstreamMeter() link_end;
    flow_key_t flow_key;
    epoch_t epoch;
    downstream_t listener;
    bit<1> link_ends = 0;
    bit<16> tag_bytes = 0;
#endif

    int_port_t int_port;
    bit<32> queue_bytes;
    bit<32> wire_bytes;
    bit<32> wire_bytes_less_carry;
    bit<32> tx_bytes;

    apply {
        admit_int.apply(hdr, intrinsic.egress_port, int_port);
#if DIGEST_BITS
        // Toward a host without a meter, the link ends here, behind the last queue.
        open_epochs.apply(epoch);
        find_link_end.apply(hdr.bridge.next_header, hdr.new_tag, intrinsic.egress_port, link_ends,
                            tag_bytes, listener);
        hdr.bridge.length = hdr.bridge.length - tag_bytes;
        flow_key = FLOW_KEY;
        link_end.apply(hdr, flow_key, hdr.new_tag, link_ends, listener, epoch,
                       NOT_DROPPED, 0);
        if (link_ends == 1) {
            hdr.new_tag.setInvalid();
        }
#endif
        write_ip_header.apply(hdr);
        queue.apply(intrinsic.deq_qdepth, queue_bytes);
        transmit.apply(hdr, intrinsic.egress_port, wire_bytes, wire_bytes_less_carry, tx_bytes);
        stamp_int.apply(hdr, int_port, from_parser.global_tstamp, queue_bytes, tx_bytes);
        mark_ecn.apply(hdr, intrinsic.egress_port, queue_bytes);
        count_departure.apply(hdr.bridge.bank, intrinsic.egress_port, wire_bytes,
                              wire_bytes_less_carry, queue_bytes);
    }
}

Pipeline(ParseIngress(), ingress(), DeparseIngress(), ParseEgress(), egress(), DeparseEgress()) pipe;
Switch(pipe) main;
