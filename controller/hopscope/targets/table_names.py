"""The tables that the drivers know by name. Those that Tofino has are called the same there."""

from hopscope.plan.nodes import MeterKind

ROUTES = "ingress.routing.routes"
IPV6_ROUTES = "ingress.routing.ipv6_routes"
RULES, IPV6_RULES = "ingress.acl.rules", "ingress.acl.ipv6_rules"
VIRTUAL_PORTS = "ingress.routing.virtual_ports"
CANDIDATES, BALANCING = "ingress.routing.candidate_ports", "ingress.routing.balancing"
BITMAPS, IPV6_BITMAPS = (f"ingress.routing.allowed_ports.{v}bitmaps" for v in ("", "ipv6_"))
ALLOWED_GROUPS = "ingress.routing.allowed_ports.groups"  # only on a Tofino
NUMBER_TABLES = {end: f"ingress.extract_key.{end}s" for end in ("source", "destination")}
EPOCH_TABLES = ("ingress.epochs.current", "egress.open_epochs.current")  # a host has the first
METER_TABLES = {
    MeterKind.UPSTREAM: "ingress.upstream.meters",
    MeterKind.DOWNSTREAM: "ingress.find_downstream.meters",
    MeterKind.LINK_END: "egress.find_link_end.meters",
}
LEASE_TERM, LEASES = "ingress.lease.term", "ingress.lease.links"
IDENTITY, STRAY_TAGS = "ingress.probes.identity", "ingress.find_stray.tags"
INT_PORTS, MIRRORS = "egress.admit_int.ports", "egress.queue.mirrors"

# Those of the library, which are all that the controller writes in someone else's program.
LIBRARY_TABLES = frozenset(
    {*EPOCH_TABLES, *METER_TABLES.values(), *NUMBER_TABLES.values()}
    | {LEASE_TERM, LEASES, IDENTITY, STRAY_TAGS, INT_PORTS, MIRRORS}
    | {f"ingress.flowset.{name}" for name in ("layout", "wide_layout", "edge_ports")}
    | {"ingress.extract_key.keys", "ingress.time_link.timing"}
)
