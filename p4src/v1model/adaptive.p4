// Adaptive routing: each packet takes the port of its group that has the least to send. Ingress
// cannot see the queues, so ingress and egress keep an account of them here.
#ifndef HOPSCOPE_ADAPTIVE_P4
#define HOPSCOPE_ADAPTIVE_P4

#include "candidates.p4"
#include "metadata.p4"

// Two words a port, in picoseconds: what waits in its traffic manager, and when it will have sent
// what has left egress.
@name(".backlogs") register<bit<64>>(256 * 2) backlogs;

control ShortestQueue(in candidates_t candidates, in bit<16> members, in bit<64> now_ns,
                      inout port_t port) {
    bit<64> shortest_ps;

    action consider(in bit<8> candidate) {
        bit<64> waiting_ps;
        bit<64> free_at_ps;
        backlogs.read(waiting_ps, (bit<32>)candidate * 2);
        backlogs.read(free_at_ps, (bit<32>)candidate * 2 + 1);
        waiting_ps = waiting_ps + (free_at_ps |-| now_ns * 1000);
        port = waiting_ps < shortest_ps ? (port_t)candidate : port;
        shortest_ps = waiting_ps < shortest_ps ? waiting_ps : shortest_ps;
    }

#define CONSIDER(candidate, place) if (members > place && shortest_ps != 0) { consider(candidate); }

    apply {
        shortest_ps = 0xffffffffffffffff;
        EACH_CANDIDATE(CONSIDER)
    }
}

#define SENDING_PS(bytes) ((bit<64>)(bytes) * (bit<64>)meta.byte_ps)

// Last in ingress. Only a target with a traffic manager brings every packet on to egress.
control AddToBacklog(inout metadata_t meta, in port_t port) {
    action account(bit<32> byte_ps) {
        meta.byte_ps = byte_ps;
    }

    table ports {
        key = { port: exact @name("port"); }
        actions = { account; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 256;
    }

    apply {
        if (ports.apply().hit && meta.tm_present == 1) {
            bit<64> waiting_ps;
            backlogs.read(waiting_ps, (bit<32>)port * 2);
            backlogs.write((bit<32>)port * 2, waiting_ps + SENDING_PS(meta.flow_bytes));
        }
    }
}

// In egress. Without a traffic manager the packet is about to join `queue_bytes` in the kernel.
control TakeFromBacklog(in metadata_t meta, in port_t port, in bit<64> now_ns,
                        in bit<32> queue_bytes, in bool leaves) {
    apply {
        bit<32> ahead_bytes = queue_bytes;
        if (meta.tm_present == 1) {
            bit<64> waiting_ps;
            backlogs.read(waiting_ps, (bit<32>)port * 2);
            backlogs.write((bit<32>)port * 2, waiting_ps - SENDING_PS(meta.flow_bytes));
            ahead_bytes = 0;
        }
        if (leaves) {
            backlogs.write((bit<32>)port * 2 + 1,
                           now_ns * 1000 + SENDING_PS(ahead_bytes + meta.flow_bytes));
        }
    }
}

#endif
