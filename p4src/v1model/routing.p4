// Routing through Dahu's port groups. A prefix names a run of virtual ports, a flow hashes onto
// one of them, and that names the real port. Rewriting one virtual port moves its share of
// the flows and no others. A scenario's `balance` may change the hash, or overrule it.
#ifndef HOPSCOPE_ROUTING_P4
#define HOPSCOPE_ROUTING_P4

#include "adaptive.p4"
#include "dahu.p4"
#include "flowlets.p4"
#include "group_hash.p4"
#include "metadata.p4"
#include "mixer.p4"

control Routing(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std,
                in bit<64> now_ns, out bit<32> mtu_bytes) {
    FindFlowlet() find_flowlet;
    ShortestQueue() shortest_queue;
    AllowedPorts() allowed_ports;
    bit<16> virtual_port;
    bit<16> group_first;
    bit<16> group_size;  // 0: the route has one way to go
    bit<64> salt;        // of the hash
    bit<64> addresses;  // IPv6's are hashed down to this
    bit<16> ip_id;

    bit<48> flowlet_gap_ns;
    bit<16> most_members;
    derouting_t derouting;

    action by_flowlet(bit<48> gap_ns) {
        flowlet_gap_ns = gap_ns;
    }

    // No group has more `members`, and so no more candidates need a look.
    action by_queue(bit<16> members) {
        most_members = members;
    }

    action by_dahu(bit<8> step, bit<8> young, bit<8> least_ttl) {
        derouting = { step, young, least_ttl };
    }

    table balancing {
        actions = { by_flowlet; by_queue; by_dahu; NoAction; }
        default_action = NoAction;
    }

    candidates_t candidates;

    action offer(bit<128> first, bit<128> second) {
        candidates = { first, second };
    }

    table candidate_ports {
        key = { virtual_port: exact @name("index"); }
        actions = { offer; @defaultonly NoAction; }
        const default_action = NoAction;
        size = 65536;
    }

    // Each switch has its own `seed`, or every tier would make the same choice.
    action to_group(bit<16> first, bit<16> count, bit<64> seed) {
        bit<16> place;
        pick_in_group(place, addresses, ip_id, meta, count, seed + salt * LANE_0);
        virtual_port = first + place;
        group_first = first;
        group_size = count;
    }

    action to_virtual_port(bit<16> index) {
        virtual_port = index;
    }

    // For the switch's own addresses.
    action to_controller() {
        std.egress_spec = CPU_PORT;
        meta.is_own = 1;
        mtu_bytes = 0xffffffff;
    }

    action no_route() {
        meta.drop_reason = DROP_NO_ROUTE;
    }

    table routes {
        key = { hdr.ipv4.dst: lpm @name("dst"); }
        actions = { to_group; to_virtual_port; to_controller; no_route; }
        const default_action = no_route;
        size = 65536;
    }

    table ipv6_routes {
        key = { hdr.ipv6.dst: lpm @name("dst"); }
        actions = { to_group; to_virtual_port; to_controller; no_route; }
        const default_action = no_route;
        size = 16384;
    }

    action to_port(port_t port) {
        std.egress_spec = port;
    }

    table virtual_ports {
        key = { virtual_port: exact @name("index"); }
        actions = { to_port; no_route; }
        const default_action = no_route;
        size = 65536;
    }

    action route(bit<48> src_mac, bit<48> dst_mac, bit<32> mtu) {
        hdr.ethernet.src = src_mac;
        hdr.ethernet.dst = dst_mac;
        mtu_bytes = mtu;
    }

    // Toward a router. What came from there would only be sent here again.
    action route_onward(bit<48> src_mac, bit<48> dst_mac, bit<32> mtu) {
        route(src_mac, dst_mac, mtu);
        meta.drop_reason = std.egress_spec == std.ingress_port ? DROP_NO_ROUTE : NOT_DROPPED;
    }

    // The neighbour does not answer. The packet is metered, and so is lost on its link.
    action unresolved() {
        mtu_bytes = 0xffffffff;
        meta.is_unresolved = 1;
    }

    // For a switch that only watches a wire: the addresses and the TTL stay as they are.
    action bridge(bit<32> mtu) {
        mtu_bytes = mtu;
    }

    table next_hops {
        key = { std.egress_spec: exact @name("port"); }
        actions = { route; route_onward; unresolved; bridge; no_route; }
        const default_action = no_route;
        size = 512;
    }

    apply {
        mtu_bytes = 0;
        virtual_port = 0;
        group_first = 0;
        group_size = 0;
        if (hdr.ipv4.isValid()) {
            addresses = hdr.ipv4.src ++ hdr.ipv4.dst;
            ip_id = hdr.ipv4.id;
        } else {
            addresses = 0;
            ip_id = 0;
            ABSORB_WORD(addresses, hdr.ipv6.src)
            ABSORB_WORD(addresses, hdr.ipv6.dst)
        }
        salt = (bit<64>)meta.entropy;
        bit<64> flow = addresses;
        absorb(flow, (bit<64>)(meta.entropy ++ meta.sport ++ meta.dport ++ meta.proto));
        flowlet_gap_ns = 0;
        most_members = 0;
        derouting = { 0, 0, 0 };
        switch (balancing.apply().action_run) {
            by_flowlet: { find_flowlet.apply(flow, now_ns, flowlet_gap_ns, salt); }
            by_queue: { salt = now_ns; }  // so that ties fall at random
            by_dahu: {
                salt = (bit<64>)(meta.entropy ++ IP(ttl));
                absorb(flow, salt);
            }
        }
        if (hdr.ipv4.isValid()) {
            routes.apply();
        } else {
            ipv6_routes.apply();
        }
        if (meta.is_own == 1) {
            return;
        }
        if (meta.drop_reason == NOT_DROPPED) {
            virtual_ports.apply();
        }
        if ((most_members != 0 || derouting.step != 0) && group_size != 0) {
            candidates = { 0, 0 };
            if (candidate_ports.apply().hit) {
                if (most_members != 0) {
                    shortest_queue.apply(candidates, most_members, now_ns, std.egress_spec);
                } else {
                    allowed_ports.apply(hdr, meta, std, derouting, candidates, group_first,
                                        group_size, virtual_port, flow);
                }
            }
        }
        if (meta.drop_reason == NOT_DROPPED) {
            switch (next_hops.apply().action_run) {
                route:
                route_onward: {
                    bit<8> ttl = IP(ttl);
                    if (hdr.labels.isValid()) {  // The addresses may be a tenant's.
                        meta.drop_reason = DROP_NO_ROUTE;
                    } else if (ttl <= 1) {
                        meta.drop_reason = DROP_TTL;
                    } else {
                        SET_IP(ttl, ttl - 1)
                    }
                }
            }
        }
    }
}

#endif
