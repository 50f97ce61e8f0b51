// Time and queues, as the rest of the program sees them. v1model's own fields count packets and
// microseconds. A native target supplies bytes and nanoseconds in the `tm_` fields; on BMv2 the
// link is shaped by `tc tbf`, and that queue is mirrored here.
#ifndef HOPSCOPE_TRAFFIC_MANAGER_P4
#define HOPSCOPE_TRAFFIC_MANAGER_P4

#include "clock.p4"

// Four words a port: when the mirror was last drained (us), its backlog (2^-20 bytes), and the
// bytes that it ever admitted. BMv2 serves a port from one thread, so there is no race.
@name(".queue_mirrors") register<bit<64>>(512 * 4) queue_mirrors;

#define MIRROR_FRACTION_BITS 20
#define MIRROR_LONGEST_IDLE_US (1 << 26)  // keeps time x rate within 64 bits at 800 Gbit/s

// For a frame that goes past the limit, once `Queue` has brought the mirror up to date.
action add_to_mirror(in port_t port, in bit<32> frame_bytes) {
    bit<32> at = (bit<32>)port * 4;
    bit<64> word;
    queue_mirrors.read(word, at + 1);
    queue_mirrors.write(at + 1, word + ((bit<64>)frame_bytes << MIRROR_FRACTION_BITS));
    queue_mirrors.read(word, at + 2);
    queue_mirrors.write(at + 2, word + (bit<64>)frame_bytes);
}

// `queue_bytes` and `tx_bytes` both leave out the packet at hand.
control Queue(in metadata_t meta, in standard_metadata_t std, in bit<32> frame_bytes,
              out bit<64> now_ns, out bit<32> queue_bytes, out bit<64> tx_bytes, out bool full) {
    Clock() clock;
    bit<64> rate;
    bit<32> limit;

    // `drain` is in 2^-20 bytes per microsecond.
    action mirror(bit<64> drain, bit<32> limit_bytes) {
        rate = drain;
        limit = limit_bytes;
    }

    table mirrors {
        key = { std.egress_port: exact @name("port"); }
        actions = { mirror; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }

    apply {
        clock.apply(meta, std.egress_global_timestamp, now_ns);
        queue_bytes = meta.tm_queue_bytes;
        tx_bytes = meta.tm_tx_bytes;
        full = meta.tm_full == 1;
        rate = 0;
        limit = 0;

        if (mirrors.apply().hit) {
            bit<32> at = (bit<32>)std.egress_port * 4;
            bit<64> now_us = (bit<64>)std.egress_global_timestamp;
            bit<64> last_us;
            bit<64> backlog;
            bit<64> admitted;
            queue_mirrors.read(last_us, at);
            queue_mirrors.read(backlog, at + 1);
            queue_mirrors.read(admitted, at + 2);

            if (now_us - last_us >= MIRROR_LONGEST_IDLE_US) {
                backlog = 0;
            } else {
                backlog = backlog |-| ((now_us - last_us) * rate);
            }
            queue_bytes = (bit<32>)(backlog >> MIRROR_FRACTION_BITS);
            tx_bytes = admitted - (bit<64>)queue_bytes;
            full = queue_bytes + frame_bytes > limit && (meta.is_control | meta.is_trimmed) == 0;
            if (!full) {
                backlog = backlog + ((bit<64>)frame_bytes << MIRROR_FRACTION_BITS);
                admitted = admitted + (bit<64>)frame_bytes;
            }

            queue_mirrors.write(at, now_us);
            queue_mirrors.write(at + 1, backlog);
            queue_mirrors.write(at + 2, admitted);
        }
    }
}

#endif
