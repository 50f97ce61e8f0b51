// HPCC's in-band telemetry: each switch adds a record of the port that a packet leaves by.
#ifndef HOPSCOPE_INT_P4
#define HOPSCOPE_INT_P4

#include "metadata.p4"

// The units are powers of two that the controller picks for the port's rate.
struct int_port_t {
    bit<4> rate_code;
    bit<14> label;
    bit<8> time_shift;
    bit<8> tx_shift;
    bit<8> queue_shift;
    bit<1> counts_arrivals;
}

// Decides whether the packet gets a record. The queue needs its final size before it is stamped.
control AdmitInt(inout headers_t hdr, in metadata_t meta, in port_t port, out bool stamped,
                 out int_port_t units) {
    action report(bit<4> rate_code, bit<14> label, bit<8> time_shift, bit<8> tx_shift,
                  bit<8> queue_shift) {
        units = { rate_code, label, time_shift, tx_shift, queue_shift, 0 };
    }

    // For HPCC-rxRate: the record has the bytes that entered the queue, not those that left it.
    action report_arrivals(bit<4> rate_code, bit<14> label, bit<8> time_shift, bit<8> tx_shift,
                           bit<8> queue_shift) {
        units = { rate_code, label, time_shift, tx_shift, queue_shift, 1 };
    }

    table ports {
        key = { port: exact @name("port"); }
        actions = { report; report_arrivals; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }

    apply {
        stamped = false;
        units = { 0, 0, 0, 0, 0, 0 };
        if (meta.has_int == 1 && hdr.int_header.echo == 0 && hdr.int_header.pint == 0 &&
            meta.is_trimmed == 0) {
            if (ports.apply().hit) {
                if (hdr.int_header.hops == INT_MAX_HOPS) {
                    hdr.int_header.too_long = 1;
                } else if (meta.int_fits == 0) {
                    hdr.int_header.no_room = 1;
                } else {
                    stamped = true;
                }
            }
        }
    }
}

// Time and transmitted bytes wrap, since senders use differences. The queue length saturates.
control StampInt(inout headers_t hdr, in int_port_t units, in bit<64> now_ns,
                 in bit<32> queue_bytes, in bit<64> tx_bytes) {
    apply {
        bit<32> queue = queue_bytes >> units.queue_shift;
        bit<64> counted = tx_bytes + (bit<64>)units.counts_arrivals * (bit<64>)queue_bytes;
        bit<24> time = (bit<24>)(now_ns >> units.time_shift);
        bit<20> tx = (bit<20>)(counted >> units.tx_shift);
        if (hdr.int_header.names_links == 0) {
            hdr.int_hop = { units.rate_code, time, tx, queue > 0xffff ? 0xffff : (bit<16>)queue };
            hdr.int_header.path = hdr.int_header.path ^ units.label[11:0];
        } else {
            bit<12> short_queue = queue > 0xfff ? 0xfff : (bit<12>)queue;
            bit<60> fields = units.label ++ time[16:0] ++ tx[16:0] ++ short_queue;
            hdr.int_hop = { units.rate_code, fields[59:36], fields[35:16], fields[15:0] };
        }
        hdr.int_header.hops = hdr.int_header.hops + 1;
        hdr.udp.len = hdr.udp.len + INT_HOP_BYTES;
        CHANGE_IP_LENGTH(+ INT_HOP_BYTES)
    }
}

#endif
