// In-band export. BMv2's P4Runtime cannot read registers, so the controller sends requests through
// the CPU port, and each comes back with 16 words. Reading and clearing are separate requests, so
// that one whose reply is lost can be sent again.
#ifndef HOPSCOPE_SWEEP_P4
#define HOPSCOPE_SWEEP_P4

#include "meters.p4"

const bit<8> SWEEP_READ = 1;
const bit<8> SWEEP_CLEAR = 2;

#define EACH_WORD(DO, reg)                          \
    DO(reg, 0)  DO(reg, 1)  DO(reg, 2)  DO(reg, 3)  \
    DO(reg, 4)  DO(reg, 5)  DO(reg, 6)  DO(reg, 7)  \
    DO(reg, 8)  DO(reg, 9)  DO(reg, 10) DO(reg, 11) \
    DO(reg, 12) DO(reg, 13) DO(reg, 14) DO(reg, 15)
#define READ_WORD(reg, i) \
    reg.read(word, hdr.sweep.index + i); hdr.sweep_words.w##i = (bit<128>)word;
#define CLEAR_WORD(reg, i) reg.write(hdr.sweep.index + i, 0);

// Offers a register of `width`-bit words under the number `id`.
#define EXPORT(id, reg, width)                                   \
    if (hdr.sweep.register_id == id) {                           \
        if (hdr.sweep.operation == SWEEP_READ) {                 \
            bit<width> word;                                     \
            hdr.sweep_words.setValid();                          \
            EACH_WORD(READ_WORD, reg)                            \
        } else if (hdr.sweep.operation == SWEEP_CLEAR) {         \
            EACH_WORD(CLEAR_WORD, reg)                           \
        }                                                        \
    }

// The registers that switches and hosts both have. Turns the request into its reply.
control SweepMeters(inout headers_t hdr, inout standard_metadata_t std, in epoch_t epoch,
                    in bit<64> now_ns) {
    apply {
        EXPORT(0, latest_arrival, 64)
        EXPORT(1, digests, 128)
        EXPORT(2, strays, 64)
        EXPORT(3, serials, 64)
        hdr.sweep.epoch = epoch.live;
        hdr.sweep.boot = epoch.boot;
        hdr.sweep.now_ns = now_ns;
        std.egress_spec = CPU_PORT;
    }
}

#endif
