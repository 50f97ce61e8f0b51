// The access list. What no rule matches is permitted.
#ifndef HOPSCOPE_ACL_P4
#define HOPSCOPE_ACL_P4

#include "metadata.p4"

control Acl(in tna_headers_t hdr, inout metadata_t meta) {
    action permit() {}

    // A denied packet shows as missing from its link, so that a corrupted rule is found. With
    // `bypass` it is metered as delivered, and takes no room in the digest.
    action deny(bit<1> bypass) {
        meta.drop_reason = DROP_ACL;
        meta.bypass_digest = bypass;
    }

    table rules {
        key = {
            hdr.ipv4.src: ternary @name("src");
            hdr.ipv4.dst: ternary @name("dst");
            hdr.bridge.proto: ternary @name("proto");
            hdr.bridge.ports: ternary @name("ports");
        }
        actions = { permit; deny; }
        const default_action = permit;
        size = RULES;
    }

    table ipv6_rules {
        key = {
            hdr.ipv6.src: ternary @name("src");
            hdr.ipv6.dst: ternary @name("dst");
            hdr.bridge.proto: ternary @name("proto");
            hdr.bridge.ports: ternary @name("ports");
        }
        actions = { permit; deny; }
        const default_action = permit;
        size = IPV6_RULES;
    }

    apply {
        if (hdr.ipv4.isValid()) {
            rules.apply();
        } else {
            ipv6_rules.apply();
        }
    }
}

#endif
