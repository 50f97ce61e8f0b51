// Queues and transmitted bytes, as the rest of the program sees them.
#ifndef HOPSCOPE_TRAFFIC_MANAGER_P4
#define HOPSCOPE_TRAFFIC_MANAGER_P4

#include "metadata.p4"
#include "parser.p4"
#include "sums.p4"

#define SHORTEST_FRAME_BYTES 60

// The traffic manager counts cells, of which a packet takes a whole number.
control Queue(in bit<19> cells, out bit<32> queue_bytes) {
    bit<32> whole;
    bit<32> sixteen;

    action widen() {
        whole = (bit<32>)cells;
    }

#if __TARGET_TOFINO__ == 1
    // 80 = 64 + 16
    action shift() {
        queue_bytes = whole << 6;
        sixteen = whole << 4;
    }
#else
    // 176 = 128 + 32 + 16
    bit<32> thirty_two;

    action shift() {
        queue_bytes = whole << 7;
        thirty_two = whole << 5;
        sixteen = whole << 4;
    }

    action add_more() {
        queue_bytes = queue_bytes + thirty_two;
    }
#endif

    action add() {
        queue_bytes = queue_bytes + sixteen;
    }

    apply {
        widen();
        shift();
#if __TARGET_TOFINO__ != 1
        add_more();
#endif
        add();
    }
}

// `wire_bytes` is what the packet takes of the link's time, so that a full link shows as full.
// It comes from the IP length: the chip's own is of the packet as it came in.
control Transmit(in tna_headers_t hdr, in port_t port, out bit<32> wire_bytes,
                 out bit<32> wire_bytes_less_carry, out bit<32> tx_bytes) {
    bit<16> bytes;

    // For each port, before the packet at hand. It wraps, as INT's field does.
    Register<bit<32>, port_t>(512) totals;
    RegisterAction<bit<32>, port_t, bit<32>>(totals) add = {
        void apply(inout bit<32> held, out bit<32> before) {
            before = held;
            held = held + wire_bytes;
        }
    };

    action frame() {
        bytes = hdr.bridge.length + hdr.bridge.overhead_bytes;
    }

    action pad() {
        bytes = max(bytes, SHORTEST_FRAME_BYTES + FRAMING_BYTES);
    }

    apply {
        frame();
        pad();
        WIDEN(bytes, wire_bytes, wire_bytes_less_carry);
        tx_bytes = add.execute(port);
    }
}

#endif
