// The access list. What no rule matches is permitted. It goes by the outer packet, so a tunnel
// is no way around a rule.
#ifndef HOPSCOPE_ACL_P4
#define HOPSCOPE_ACL_P4

#include "metadata.p4"

control Acl(in headers_t hdr, inout metadata_t meta) {
    direct_counter(CounterType.packets_and_bytes) hits;
    direct_counter(CounterType.packets_and_bytes) ipv6_hits;

    action permit() {}

    // A denied packet shows as missing from its link, so that a corrupted rule is found. With
    // `bypass` it is metered as delivered, and takes no room in the digest.
    action deny(bit<1> bypass) {
        meta.drop_reason = DROP_ACL;
        meta.bypass_digest = bypass;
    }

// BMv2 allocates all of a table at once. Native targets have no bound on its size.
#define RULES(table_name, ip, counter, entries)  \
    table table_name {                           \
        key = {                                  \
            ip.src: ternary @name("src");        \
            ip.dst: ternary @name("dst");        \
            meta.proto: ternary @name("proto");  \
            meta.sport: ternary @name("sport");  \
            meta.dport: ternary @name("dport");  \
        }                                        \
        actions = { permit; deny; }              \
        const default_action = permit;           \
        counters = counter;                      \
        size = entries;                          \
    }

    RULES(rules, hdr.ipv4, hits, 16384)
    RULES(ipv6_rules, hdr.ipv6, ipv6_hits, 8192)

    apply {
        if (hdr.ipv4.isValid()) {
            rules.apply();
        } else {
            ipv6_rules.apply();
        }
    }
}

#endif
