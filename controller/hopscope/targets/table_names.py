"""The tables that have the same name in each of our P4 programs."""

from hopscope.plan.nodes import MeterKind

ROUTES = "ingress.routing.routes"
IPV6_ROUTES = "ingress.routing.ipv6_routes"
RULES, IPV6_RULES = "ingress.acl.rules", "ingress.acl.ipv6_rules"
VIRTUAL_PORTS = "ingress.routing.virtual_ports"
NUMBER_TABLES = {end: f"ingress.extract_key.{end}s" for end in ("source", "destination")}
EPOCH_TABLES = ("ingress.epochs.current", "egress.open_epochs.current")  # a host has the first
METER_TABLES = {
    MeterKind.UPSTREAM: "ingress.upstream.meters",
    MeterKind.DOWNSTREAM: "ingress.find_downstream.meters",
    MeterKind.LINK_END: "egress.find_link_end.meters",
}
