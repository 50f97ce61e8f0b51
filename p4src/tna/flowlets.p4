// LetFlow, as in v1model/flowlets.p4. A flowlet's number is the time at which it began.
#ifndef HOPSCOPE_FLOWLETS_P4
#define HOPSCOPE_FLOWLETS_P4

#include "metadata.p4"

// The time wraps every 4.3 s. That may hide one gap, or end flowlets for the length of one.
control FindFlowlet(in bit<32> flow, in bit<32> now_ns, out bit<32> flowlet) {
    bit<32> end_ns;

    // By a hash of the flow: when its flowlet ends unless a packet comes, and its number.
    Register<pair_t, bit<14>>(1 << 14) words;
    RegisterAction<pair_t, bit<14>, bit<32>>(words) renew = {
        void apply(inout pair_t word, out bit<32> number) {
            if (now_ns > word.first) {
                word.second = now_ns;
            }
            word.first = end_ns;
            number = word.second;
        }
    };

    action by_flowlet(bit<32> gap_ns) {
        end_ns = now_ns + gap_ns;
    }

    action by_flow() {
        flowlet = 0;
    }

    table gaps {
        actions = { by_flowlet; by_flow; }
        default_action = by_flow;
        size = 1;
    }

    action look_up() {
        flowlet = renew.execute(flow[13:0]);
    }

    apply {
        switch (gaps.apply().action_run) {
            by_flowlet: { look_up(); }
        }
    }
}

#endif
