// The time in nanoseconds: a native target's own, or BMv2's microseconds since it started.
#ifndef HOPSCOPE_CLOCK_P4
#define HOPSCOPE_CLOCK_P4

#include "metadata.p4"

control Clock(in metadata_t meta, in bit<48> timestamp_us, out bit<64> now_ns) {
    apply {
        if (meta.tm_present == 1) {
            now_ns = meta.tm_now_ns;
        } else {
            now_ns = (bit<64>)timestamp_us * 1000;
        }
    }
}

#endif
