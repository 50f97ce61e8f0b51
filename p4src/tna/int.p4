// HPCC's in-band telemetry: each switch adds a record of the port that a packet leaves by.
#ifndef HOPSCOPE_INT_P4
#define HOPSCOPE_INT_P4

#include "metadata.p4"

// The units are powers of two that the controller picks for the port's rate. They start from 32
// bits, so `tx_shift` is at most 12. So is `time_shift`, or 8 where records name no link.
struct int_port_t {
    bit<4> rate_code;
    bit<16> label;  // the lowest 12 bits of `name`
    bit<14> name;
    bit<4> time_shift;
    bit<4> tx_shift;
    bit<4> queue_shift;
}

// Decides whether the packet gets a record, and makes room for it.
control AdmitInt(inout tna_headers_t hdr, in port_t port, out int_port_t units) {
    action report(bit<4> rate_code, bit<16> label, bit<14> name, bit<4> time_shift,
                  bit<4> tx_shift, bit<4> queue_shift) {
        units = { rate_code, label, name, time_shift, tx_shift, queue_shift };
    }

    table ports {
        key = { port: exact @name("port"); }
        actions = { report; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }

    apply {
        if (hdr.int_header.isValid() && hdr.int_header.echo == 0 && hdr.int_header.pint == 0) {
            if (ports.apply().hit) {
                if (hdr.int_header.hops == INT_MAX_HOPS) {
                    hdr.int_header.too_long = 1;
                } else if (hdr.bridge.int_fits == 0) {
                    hdr.int_header.no_room = 1;
                } else {
                    hdr.int_hop.setValid();
                    hdr.udp.len = hdr.udp.len + INT_HOP_BYTES;
                    hdr.bridge.length = hdr.bridge.length + INT_HOP_BYTES;
                }
            }
        }
    }
}

// The chip shifts only by constants.
control Shift(in bit<32> value, in bit<4> bits, out bit<32> shifted) {
#define EACH_SHIFT(DO) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12)
#define SHIFT_ACTION(n) action by_##n() { shifted = value >> n; }
#define SHIFT_NAME(n) by_##n;
#define SHIFT_ENTRY(n) n: by_##n();

    action by_0() { shifted = value; }
    EACH_SHIFT(SHIFT_ACTION)

    table amounts {
        key = { bits: ternary; }
        actions = { by_0; EACH_SHIFT(SHIFT_NAME) }
        const entries = { EACH_SHIFT(SHIFT_ENTRY) }
        const default_action = by_0;
        size = 16;
    }

    apply {
        amounts.apply();
    }
}

// Time and transmitted bytes wrap, since senders use differences. The queue length saturates.
control StampInt(inout tna_headers_t hdr, in int_port_t units, in bit<48> now_ns,
                 in bit<32> queue_bytes, in bit<32> tx_bytes) {
    Shift() shift_time;
    Shift() shift_tx;
    Shift() shift_queue;
    // Only a hash unit can pack fields across the containers' edges.
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) high_word;
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) low_word;
    bit<32> time;
    bit<32> tx;
    bit<32> queue;
    bit<16> head;  // hops and path: an ALU works on whole containers, and they share a byte

    action take_head() {
        head = hdr.int_header.hops ++ hdr.int_header.path;
    }

    action add_hop() {
        head = head + 0x1000;
    }

    action add_label() {
        head = head ^ units.label;
    }

    action saturate() {
        queue = min(queue, 0xffff);
    }

    action saturate_sooner() {
        queue = min(queue, 0xfff);
        hdr.int_hop.setInvalid();
        hdr.link_hop.setValid();
    }

    action write_high_word() {
        hdr.link_hop.high = high_word.get({ units.rate_code, units.name, time[16:3] });
    }

    action write_low_word() {
        hdr.link_hop.low = low_word.get({ time[2:0], tx[16:0], queue[11:0] });
    }

    action write_head() {
        hdr.int_header.hops = head[15:12];
        hdr.int_header.path = head[11:0];
        hdr.int_hop.rate_code = units.rate_code;
    }

    action write_time() {
        hdr.int_hop.time = time[23:0];
    }

    action write_bytes() {
        hdr.int_hop.queue = queue[15:0];
        hdr.int_hop.tx = tx[19:0];
    }

    apply {
        if (hdr.int_hop.isValid()) {
            take_head();
            add_hop();
            if (hdr.int_header.names_links == 0) {
                add_label();
            }
            write_head();
            shift_time.apply(now_ns[31:0], units.time_shift, time);
            write_time();
            shift_queue.apply(queue_bytes, units.queue_shift, queue);
            shift_tx.apply(tx_bytes, units.tx_shift, tx);
            if (hdr.int_header.names_links == 0) {
                saturate();
                write_bytes();
            } else {
                saturate_sooner();
                write_high_word();
                write_low_word();
            }
        }
    }
}

#endif
