// What each port did in each bank's epochs, and the drops that the switch knows of. Counters run
// on, and the controller takes differences. The traffic manager drops unseen: those packets are
// the ones that were enqueued and never left, so both are counted in the bank of their arrival.
#ifndef HOPSCOPE_PORT_COUNTERS_P4
#define HOPSCOPE_PORT_COUNTERS_P4

#include "metadata.p4"
#include "sums.p4"

typedef bit<10> port_index_t;  // bank, port

control CountArrival(in bit<1> bank, in port_t port, in counter_t drop_reason) {
    // Its bytes include the FCS.
    Counter<bit<64>, port_index_t>(1 << 10, CounterType_t.PACKETS_AND_BYTES) arrivals;
    // By the low bits of the reason too.
    Counter<bit<64>, bit<13>>(1 << 13, CounterType_t.PACKETS) drops;

    apply {
        arrivals.count(bank ++ port);
        if (drop_reason != NOT_DROPPED) {
            drops.count(bank ++ port ++ drop_reason[2:0]);
        }
    }
}

control CountUnmetered(in bit<1> bank, in metadata_t meta, in port_t port) {
    Counter<bit<64>, port_index_t>(1 << 10, CounterType_t.PACKETS) packets;

    apply {
        if (meta.is_sound == 1 && !HAS_KEY(meta)) {
            packets.count(bank ++ port);
        }
    }
}

control CountRouted(in bit<1> bank, in port_t port, in bit<1> too_big) {
    Counter<bit<64>, bit<11>>(1 << 11, CounterType_t.PACKETS) packets;

    apply {
        packets.count(bank ++ port ++ too_big);
    }
}

control CountDeparture(in bit<1> bank, in port_t port, in bit<32> wire_bytes,
                       in bit<32> wire_bytes_less_carry, in bit<32> queue_bytes) {
    Counter<bit<64>, port_index_t>(1 << 10, CounterType_t.PACKETS) packets;

    Register<pair_t, port_index_t>(1 << 10) bytes;
    WIDE_SUM(bytes, port_index_t, wire_bytes, wire_bytes_less_carry);

    // A queue is seen only by the packets that leave it.
    Register<bit<32>, port_index_t>(1 << 10) deepest;
    RegisterAction<bit<32>, port_index_t, bit<32>>(deepest) note_queue = {
        void apply(inout bit<32> held) {
            held = max(held, queue_bytes);
        }
    };

    apply {
        packets.count(bank ++ port);
        note_queue.execute(bank ++ port);
        add.execute(bank ++ port);
    }
}

#endif
