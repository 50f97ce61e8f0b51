// Routing through Dahu's port groups. A prefix names a group, a flow hashes onto one of its
// 256 buckets, and that names the port. Rewriting a bucket moves its share of the flows and no
// others.
#ifndef HOPSCOPE_ROUTING_P4
#define HOPSCOPE_ROUTING_P4

#include "dahu.p4"
#include "flowlets.p4"
#include "metadata.p4"

const port_t NO_PORT = 511;

// Each switch has its own `seed`, or every tier would make the same choice. It is added between
// two CRCs, since going into one it would only swap the buckets.
control ChooseBucket(in tna_headers_t hdr, in bit<32> now_ns, out bit<8> bucket) {
    FindFlowlet() find_flowlet;
    Hash<bit<32>>(HashAlgorithm_t.CRC32) of_flow;
    Hash<bit<32>>(HashAlgorithm_t.CRC32) of_ipv6_flow;
    Hash<bit<8>>(HashAlgorithm_t.CRC16) of_sum;
    bit<32> sum;
    bit<32> flowlet;

    action hash() {
        sum = of_flow.get({ hdr.ipv4.src, hdr.ipv4.dst, hdr.bridge.ports });
    }

    action hash_ipv6() {
        sum = of_ipv6_flow.get({ hdr.ipv6.src, hdr.ipv6.dst, hdr.bridge.ports });
    }

    action add(bit<32> seed) {
        sum = sum + seed;
    }

    table seeds {
        actions = { add; }
        default_action = add(0);
        size = 1;
    }

    apply {
        if (hdr.ipv6.isValid()) {
            hash_ipv6();
        } else {
            hash();
        }
        find_flowlet.apply(sum, now_ns, flowlet);
        seeds.apply();
        bucket = of_sum.get({ sum, flowlet });
    }
}

control Routing(inout tna_headers_t hdr, inout bit<8> ttl, in port_t ingress_port, in bit<8> bucket,
                out port_t egress_port) {
    AllowedPorts() allowed_ports;
    // Bytes, by the place that a bucket of Dahu's names. They include the FCS.
    Counter<bit<64>, bit<16>>(BUCKETS, CounterType_t.BYTES) loads;
    bit<16> port_group;
    bit<1> has_group = 0;

    action to_group(bit<16> group) {
        port_group = group;
        has_group = 1;
    }

    action to_port(port_t port) {
        egress_port = port;
    }

    action to_counted_port(port_t port, bit<16> load, bit<8> less_step, bit<8> ttl_cost) {
        egress_port = port;
        loads.count(load);
        ttl = ttl + less_step;
        hdr.bridge.ttl_cost = ttl_cost;
    }

    table routes {
        key = { hdr.ipv4.dst: lpm @name("dst"); }
        actions = { to_group; to_port; }
        const default_action = to_port(NO_PORT);
        size = ROUTES;
    }

    table ipv6_routes {
        key = { hdr.ipv6.dst: lpm @name("dst"); }
        actions = { to_group; to_port; }
        const default_action = to_port(NO_PORT);
        size = IPV6_ROUTES;
    }

    table virtual_ports {
        key = {
            port_group: exact @name("group");
            bucket: exact @name("bucket");
        }
        actions = { to_port; to_counted_port; }
        const default_action = to_port(NO_PORT);
        size = BUCKETS;
    }

    apply {
        if (hdr.ipv4.isValid()) {
            routes.apply();
        } else {
            ipv6_routes.apply();
        }
        allowed_ports.apply(ttl, ingress_port, port_group);
        if (has_group == 1) {
            virtual_ports.apply();
        }
    }
}

control NextHop(inout tna_headers_t hdr, inout metadata_t meta, in port_t port,
                out bit<16> mtu_bytes) {
    action route(bit<48> src_mac, bit<48> dst_mac, bit<16> mtu) {
        hdr.ethernet.src = src_mac;
        hdr.ethernet.dst = dst_mac;
        mtu_bytes = mtu;
    }

    action no_route() {
        meta.drop_reason = DROP_NO_ROUTE;
    }

    table ports {
        key = { port: exact @name("port"); }
        actions = { route; @defaultonly no_route; }
        const default_action = no_route;
        size = 512;
    }

    apply {
        ports.apply();
    }
}

// Gives the IP header what has changed on the way through the switch.
control WriteIpHeader(inout tna_headers_t hdr) {
    apply {
        if (hdr.ipv4.isValid()) {
            hdr.ipv4.total_len = hdr.bridge.length;
            hdr.ipv4.proto = hdr.bridge.next_header;
            hdr.ipv4.ttl = hdr.ipv4.ttl - hdr.bridge.ttl_cost;
        } else {
            hdr.ipv6.payload_len = hdr.bridge.length - IPV6_BYTES;
            hdr.ipv6.proto = hdr.bridge.next_header;
            hdr.ipv6.ttl = hdr.ipv6.ttl - hdr.bridge.ttl_cost;
        }
    }
}

#endif
