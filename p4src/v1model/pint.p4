// HPCC-PINT (Ben Basat et al., SIGCOMM 2020). Each port keeps HPCC's smoothed utilisation itself,
// and a packet carries only the logarithm of the highest on its path.
#ifndef HOPSCOPE_PINT_P4
#define HOPSCOPE_PINT_P4

#include "metadata.p4"
#include "mixer.p4"

// Four words a port, as of its last packet: the time, the transmitted bytes, and the utilisation.
@name(".utilisations") register<bit<64>>(512 * 4) utilisations;

#define PINT_FRACTION_BITS 24
#define PINT_ONE (1 << PINT_FRACTION_BITS)
#define PINT_MOST (PINT_ONE << 12)  // keeps the products within 64 bits
#define PINT_LARGEST_CODE 0xfff

#define NORMALISE(bits) if (x >> (32 - bits) == 0) { x = x << bits; whole = whole - bits; }

// In units of 2^-16, and within 0.001. `value` is not 0.
control Log2(in bit<32> value, out bit<32> result) {
    apply {
        bit<32> x = value;
        bit<32> whole = 31;
        NORMALISE(16) NORMALISE(8) NORMALISE(4) NORMALISE(2) NORMALISE(1)
        // log2(1 + f) is about f + f (1 - f) (0.4209 - 0.1564 f).
        bit<32> f = (bit<32>)x[30:15];
        bit<32> bulge = f * (0xffff - f) >> 16;
        result = (whole << 16) + f + (bulge * (27582 - (10249 * f >> 16)) >> 16);
    }
}

control StampPint(inout headers_t hdr, in metadata_t meta, in port_t port, in bit<64> now_ns,
                  in bit<32> queue_bytes, in bit<64> tx_bytes) {
    Log2() log2;
    bit<64> period_ns;
    bit<64> ns_share;
    bit<64> byte_share;
    bit<64> code_scale;
    bit<64> dice;

    // With T the base round trip and B the port's rate: `per_ns` is 2^56 / T, `per_byte` is
    // 2^40 / (B x T), and `per_octave` is 2^16 / log2 of the encoding's base.
    action estimate(bit<48> base_rtt_ns, bit<64> per_ns, bit<32> per_byte, bit<32> per_octave,
                    bit<64> seed) {
        period_ns = (bit<64>)base_rtt_ns;
        ns_share = per_ns;
        byte_share = (bit<64>)per_byte;
        code_scale = (bit<64>)per_octave;
        dice = seed;
    }

    table ports {
        key = { port: exact @name("port"); }
        actions = { estimate; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 512;
    }

    apply {
        period_ns = 0;
        ns_share = 0;
        byte_share = 0;
        code_scale = 0;
        dice = 0;
        if (!ports.apply().hit) {
            return;
        }

        bit<32> at = (bit<32>)port * 4;
        bit<64> last_ns;
        bit<64> last_bytes;
        bit<64> before;
        utilisations.read(last_ns, at);
        utilisations.read(last_bytes, at + 1);
        utilisations.read(before, at + 2);
        if (last_ns > now_ns) {  // a synchronised clock has stepped back
            last_ns = now_ns;
        }

        // U = (1 - t/T) U + (t/T) queue / (B T) + sent / (B T), over the time t since the last.
        bit<64> used = (bit<64>)queue_bytes * byte_share >> 16;
        if (used > PINT_MOST) {
            used = PINT_MOST;
        }
        if (now_ns - last_ns < period_ns) {
            bit<64> weight = (now_ns - last_ns) * ns_share >> 32;
            used = ((PINT_ONE - weight) * before + weight * used >> PINT_FRACTION_BITS) +
                   ((bit<64>)(bit<32>)(tx_bytes - last_bytes) * byte_share >> 16);
            if (used > PINT_MOST) {
                used = PINT_MOST;
            }
        }
        utilisations.write(at, now_ns);
        utilisations.write(at + 1, tx_bytes);
        utilisations.write(at + 2, used);

        if (meta.has_int == 1 && hdr.int_header.pint == 1 && hdr.int_header.echo == 0) {
            // Of 512 U. It is rounded at random, so that its error averages out.
            bit<32> octaves;
            log2.apply((bit<32>)(used >> (PINT_FRACTION_BITS - 9)) + 1, octaves);
            ROLL(dice, now_ns)
            bit<64> code = (bit<64>)octaves * code_scale + (dice >> 32) >> 32;
            if (code > PINT_LARGEST_CODE) {
                code = PINT_LARGEST_CODE;
            }
            if ((bit<12>)code > hdr.int_header.path) {
                hdr.int_header.path = (bit<12>)code;
            }
        }
    }
}

#endif
