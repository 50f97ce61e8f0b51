// One-way delays: from the upstream meter's time, which is in the tag, to this node's. They are as
// good as the two clocks agree, so they are measured only where the controller knows how well.
#ifndef HOPSCOPE_DELAYS_P4
#define HOPSCOPE_DELAYS_P4

#include "meters.p4"

// For each bank and downstream meter, four words: packets, the sum of their delays, the longest,
// and the shortest with its low 32 bits inverted, so that a cleared word stands for none.
@name(".delays") register<bit<64>>(2 * 4096 * 4) delays;

control TimeLink(in tag_t tag, in downstream_t listener, in epoch_t epoch, in bit<64> now_ns) {
    bit<1> on;
    bit<32> delay;
    bit<32> at;

    // Delays are in the tag's units. `bias` is added to each, since skew can make one negative.
    action measure(bit<8> time_shift, bit<32> bias, bit<32> bank_words) {
        on = 1;
        delay = (bit<32>)(now_ns >> time_shift) - tag.time + bias;
        at = BANK(tag.epoch) * bank_words + 4 * (bit<32>)listener.index;
    }

    table timing {
        actions = { measure; NoAction; }
        default_action = NoAction;
    }

    apply {
        on = 0;
        delay = 0;
        at = 0;
        timing.apply();
        if (on == 1 && (tag.epoch == epoch.first_open || tag.epoch == epoch.last_open)) {
            bit<64> word;
            delays.read(word, at);
            delays.write(at, word + 1);
            delays.read(word, at + 1);
            delays.write(at + 1, word + (bit<64>)delay);
            delays.read(word, at + 2);
            if ((bit<64>)delay > word) { delays.write(at + 2, (bit<64>)delay); }
            delays.read(word, at + 3);
            if ((bit<64>)~delay > word) { delays.write(at + 3, (bit<64>)~delay); }
        }
    }
}

#endif
