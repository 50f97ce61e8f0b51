// The switch. This file only wires the controls together.
#include <core.p4>
#include <v1model.p4>

#include "acl.p4"
#include "ecn.p4"
#include "icmp.p4"
#include "neighbours.p4"
#include "parser.p4"
#include "pint.p4"
#include "routing.p4"
#include "telemetry.p4"
#include "trim.p4"

control ingress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    AnswerNeighbours() neighbours;
    MeterArrival() meter_arrival;
    Acl() acl;
    Routing() routing;
    MeterRouted() meter_routed;
    AddToBacklog() add_to_backlog;
    AskForIcmp() icmp;

    apply {
        arrival_t arrival;
        neighbours.apply(hdr, meta, std);
        meter_arrival.apply(hdr, meta, std, arrival);
        if (meta.is_control == 0) {
            bit<32> mtu_bytes = 0;
            if (meta.drop_reason == NOT_DROPPED) {
                acl.apply(hdr, meta);
            }
            if (meta.drop_reason == NOT_DROPPED) {
                routing.apply(hdr, meta, std, arrival.now_ns, mtu_bytes);
            }
            port_t routed_port = std.egress_spec;
            meter_routed.apply(hdr, meta, std, arrival, mtu_bytes, false);
            add_to_backlog.apply(meta, std.egress_spec);
            icmp.apply(hdr, meta, std, routed_port);
        }
    }
}

control egress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    MeterDeparture() meter_departure;
    TakeFromBacklog() take_from_backlog;
    Trim() trim;
    StampPint() stamp_pint;
    MarkEcn() mark_ecn;
    CloseChecksum() close_checksum;

    apply {
        departure_t departure;
        meter_departure.apply(hdr, meta, std, std.packet_length, departure);
        if (meta.byte_ps != 0) {
            take_from_backlog.apply(meta, std.egress_port, departure.now_ns, departure.queue_bytes,
                                    departure.is_traffic);
        }
        if (hdr.readout.isValid()) {
            EXPORT(9, dahu_loads, 64)
        }
        bool is_trimmed = false;
        if (departure.is_refused) {
            trim.apply(hdr, meta, std, is_trimmed);
        }
        if (departure.is_traffic) {
            stamp_pint.apply(hdr, meta, std.egress_port, departure.now_ns, departure.queue_bytes,
                             departure.tx_bytes);
            mark_ecn.apply(hdr, meta, std.egress_port, departure.now_ns, departure.queue_bytes);
        }
        if (departure.is_traffic || is_trimmed) {
            close_checksum.apply(hdr, meta);
        }
    }
}

V1Switch(Parse(), NoChecksum(), ingress(), egress(), NoChecksum(), Deparse()) main;
