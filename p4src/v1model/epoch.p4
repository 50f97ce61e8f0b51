// Which epoch is being recorded. Banked registers have two halves, and epoch e uses half e mod 2.
#ifndef HOPSCOPE_EPOCH_P4
#define HOPSCOPE_EPOCH_P4

#include "metadata.p4"

// 16 words for each bank. The first says when its latest packet arrived: a tag has room for only
// the low bits of the time, and the decoder takes the rest from here. The others are named below.
@name(".latest_arrival") register<bit<64>>(32) latest_arrival;

#define BANK(epoch) ((bit<32>)(epoch) & 1)

// These are 1 if the bank's wide sketches have been written. Otherwise they need not be read.
#define HAS_WIDE_FLOWS 1
#define HAS_WIDE_DIGESTS 2
// These count the packets that no sketch takes, and those with more headers than the parser walks.
#define UNMETERED_PACKETS 3
#define TOO_DEEP_PACKETS 4

action set_in_bank(in bit<16> epoch, in bit<32> which) {
    latest_arrival.write(BANK(epoch) * 16 + which, 1);
}

action count_in_bank(in bit<16> epoch, in bit<32> which) {
    bit<64> packets;
    latest_arrival.read(packets, BANK(epoch) * 16 + which);
    latest_arrival.write(BANK(epoch) * 16 + which, packets + 1);
}

control Epoch(in bit<64> now_ns, out epoch_t epoch) {
    bit<64> turn_ns;

    // Epoch `live` begins at `from_ns` on this switch's clock; until then the one before goes on.
    action turn(bit<16> live, bit<64> from_ns, bit<16> first_open, bit<16> last_open,
                bit<32> boot) {
        epoch = { live, first_open, last_open, boot };
        turn_ns = from_ns;
    }

    table current {
        actions = { turn; }
        default_action = turn(0, 0, 0, 0, 0);
    }

    apply {
        current.apply();
        if (now_ns < turn_ns) {
            epoch.live = epoch.live - 1;
        }
    }
}

control NoteArrival(in epoch_t epoch, in bit<64> now_ns) {
    apply {
        bit<64> latest_ns;
        latest_arrival.read(latest_ns, BANK(epoch.live) * 16);
        if (now_ns > latest_ns) {
            latest_arrival.write(BANK(epoch.live) * 16, now_ns);
        }
    }
}

#endif
