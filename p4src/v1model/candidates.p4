// The ports of 32 virtual ports in a row of one group, from the one that a packet has hashed to.
// One lookup thus gives what Dahu takes from two rounds of 16 hash functions.
#ifndef HOPSCOPE_CANDIDATES_P4
#define HOPSCOPE_CANDIDATES_P4

struct candidates_t {
    bit<128> first;  // a byte each, from the lowest
    bit<128> second;
}

// DO gets each one's port, and its place among them.
#define OF_WORD(DO, word, from)                                                             \
    DO(word[7:0], from)           DO(word[15:8], from + 1)     DO(word[23:16], from + 2)    \
    DO(word[31:24], from + 3)     DO(word[39:32], from + 4)    DO(word[47:40], from + 5)    \
    DO(word[55:48], from + 6)     DO(word[63:56], from + 7)    DO(word[71:64], from + 8)    \
    DO(word[79:72], from + 9)     DO(word[87:80], from + 10)   DO(word[95:88], from + 11)   \
    DO(word[103:96], from + 12)   DO(word[111:104], from + 13) DO(word[119:112], from + 14) \
    DO(word[127:120], from + 15)
#define EACH_CANDIDATE(DO) OF_WORD(DO, candidates.first, 0) OF_WORD(DO, candidates.second, 16)

#endif
