// LossRadar's meters. The upstream one tags and records a packet before it is queued. The
// downstream one records it once it has come through the next node's tables. So a link covers a
// queue, a wire and an ingress, and links cover the whole fabric.
#ifndef HOPSCOPE_METERS_P4
#define HOPSCOPE_METERS_P4

#include "digest.p4"

// A downstream meter works in one pipe, so each pipe gives out its own slots. Counters are summed
// over the pipes, and go by `index`, which is the switch's.
struct downstream_t {
    slot_t slot;
    slot_t index;
}

// What a downstream meter made of a packet.
typedef bit<2> outcome_t;
const outcome_t LOST_HERE = 0;
const outcome_t RECORDED = 1;
const outcome_t DENIED = 2;
const outcome_t STRAY = 3;  // its epoch was not open: it is missing from its digest, but not lost

control UpstreamMeter(inout tna_headers_t hdr, in port_t port, in bit<16> live, in bit<32> time,
                      in bit<8> ttl, out slot_t meter_slot) {
    // For each port: the serial number of this pipe's next tag.
    Register<bit<16>, port_t>(512) serials;
    RegisterAction<bit<16>, port_t, bit<16>>(serials) next_serial = {
        void apply(inout bit<16> held, out bit<16> serial) {
            serial = held;
            held = held + 1;
        }
    };

    action tag(bit<16> meter_id, slot_t slot) {
        meter_slot = slot;
        hdr.bridge.tagged = 1;
        hdr.new_tag.setValid();
        hdr.new_tag.next_proto = hdr.bridge.next_header;
        hdr.new_tag.ttl = ttl - 1;
        hdr.new_tag.meter_id = meter_id;
        hdr.new_tag.epoch = live;
        hdr.new_tag.serial = next_serial.execute(port);
        hdr.new_tag.time = time;
        hdr.bridge.next_header = PROTO_TAG;
        hdr.bridge.length = hdr.bridge.length + TAG_BYTES;
    }

    table meters {
        key = { port: exact @name("port"); }
        actions = { tag; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }

    apply {
        meters.apply();
    }
}

// Records what UpstreamMeter has tagged, once it is known to be routed.
control RecordUpstream(in tna_headers_t hdr, in flow_key_t flow_key, in slot_t slot,
                       in counter_t drop_reason) {
    Sign() sign;
    Record() record;
    signature_t signature;

    // For each bank and slot. A cell's own count is too narrow to give this.
    Counter<bit<64>, bit<(1 + SLOT_BITS)>>(2 << SLOT_BITS, CounterType_t.PACKETS) sent;

    apply {
        sign.apply(hdr, flow_key, hdr.new_tag, signature);
        if (hdr.bridge.tagged == 1 && drop_reason == NOT_DROPPED) {
            record.apply(flow_key, hdr.new_tag, signature, slot);
            sent.count(BANK(hdr.new_tag.epoch) ++ slot);
        }
    }
}

// A tag is believed only where the controller has entered its meter for this port. The IP header
// then gets its own protocol back, and the caller takes `tag_bytes` off its length.
control FindDownstreamMeter(inout bit<8> next_header, in tag_t tag, in port_t port,
                            inout bit<1> found, inout bit<16> tag_bytes,
                            out downstream_t listener) {
    action listen(slot_t slot, slot_t index) {
        listener.slot = slot;
        listener.index = index;
        found = 1;
        tag_bytes = TAG_BYTES;
        next_header = tag.next_proto;
    }

    table meters {
        key = {
            port: exact @name("port");
            tag.meter_id: exact @name("meter_id");
        }
        actions = { listen; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }

    apply {
        if (tag.isValid()) {
            meters.apply();
        }
    }
}

control DownstreamMeter(in tna_headers_t hdr, in flow_key_t flow_key, in tag_t tag,
                        in bit<1> found, in downstream_t listener, in epoch_t epoch,
                        in counter_t drop_reason, in bit<1> bypass) {
    Sign() sign;
    Record() record;
    signature_t signature;
    outcome_t outcome;
    bit<1> is_open;

    // For each bank, meter and outcome.
    Counter<bit<64>, bit<(3 + SLOT_BITS)>>(8 << SLOT_BITS, CounterType_t.PACKETS) outcomes;

    action arrived() {
        outcome = RECORDED;
    }

    action missing(outcome_t why) {
        outcome = why;
    }

    table verdicts {
        key = {
            is_open: ternary;
            drop_reason: ternary;
            bypass: ternary;
        }
        actions = { arrived; missing; }
        const entries = {
            (_, DROP_MALFORMED, _): missing(LOST_HERE);
            (0, _, _): missing(STRAY);
            (_, NOT_DROPPED, _): arrived();
            (_, _, 1): arrived();
            (_, DROP_ACL, _): missing(DENIED);
        }
        const default_action = missing(LOST_HERE);
        size = 8;
    }

    apply {
        sign.apply(hdr, flow_key, tag, signature);
        if (tag.epoch == epoch.first_open) {
            is_open = 1;
        } else if (tag.epoch == epoch.last_open) {
            is_open = 1;
        } else {
            is_open = 0;
        }

        if (found == 1) {
            switch (verdicts.apply().action_run) {
                arrived: { record.apply(flow_key, tag, signature, listener.slot); }
            }
            outcomes.count(BANK(tag.epoch) ++ listener.index ++ outcome);
        }
    }
}

#endif
