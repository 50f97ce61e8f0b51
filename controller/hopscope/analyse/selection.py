"""The filters that queries share, as SQL with parameters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from hopscope.analyse import filters
from hopscope.analyse.address_tests import address_test, host_addresses
from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.flow_key import DETAILS
from hopscope.model.suggestions import suggestion
from hopscope.store.key_columns import (
    CONNECTION_OF_FLOW,
    JOB_CONNECTIONS,
    KEY_TEXT,
    ROUTED_DST,
    ROUTED_SRC,
    key_text,
)
from hopscope.store.reader import Reader

# Nanoseconds from the run's start, or text with a unit such as "5ms".
Moment = int | str | None

_FOREVER_NS = 2**63 - 1
# The parameters that choose everything. `$a` and `$b` are the ends of a link.
EVERYWHERE = {"switch": None, "since": 0, "until": _FOREVER_NS, "a": None, "b": None}

# The epochs that overlap the chosen time, and whether each lies wholly inside it.
CHOSEN_EPOCHS = """
    chosen AS (
        SELECT epoch, start_ns, stop_ns, start_ns >= $since AND stop_ns <= $until AS inside
        FROM epochs WHERE stop_ns > $since AND start_ns < $until)
"""

_COUNTED_AT = f"""{KEY_TEXT} IN (
    SELECT {KEY_TEXT} FROM flows
    SEMI JOIN (FROM epochs WHERE stop_ns > $since AND start_ns < $until) USING (epoch)
    WHERE switch = {{}})"""


def _nanoseconds(value: Moment, name: str, absent: int) -> int:
    if value is None:
        return absent
    if isinstance(value, str) and not value.isdecimal():
        try:
            value = -(-units.parse_time(value) // units.NANOSECOND)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
    return max(0, min(int(value), _FOREVER_NS))


def known_node(reader: Reader, name: str, option: str) -> str:
    nodes = reader.manifest.nodes
    if name not in nodes:
        hint = suggestion(name, nodes[-2000:])
        raise InputError(f"{option}: {reader.folder} has no node {name!r}{hint}")
    return name


def link_ends(reader: Reader, link: str | tuple[str, str]) -> tuple[str, str]:
    ends = link.split(":") if isinstance(link, str) else link
    if len(ends) != 2:
        raise InputError(f"link: {link!r} is not two nodes, as in s1:s2")
    a, b = (known_node(reader, end, "link") for end in ends)
    sql = """SELECT 1 FROM switch_ports WHERE switch = $a AND peer = $b OR switch = $b AND peer = $a
             UNION ALL SELECT 1 FROM links WHERE "from" = $a AND "to" = $b"""
    if not len(reader.query(sql, {"a": a, "b": b})):
        raise InputError(f"link: {reader.folder} has no link between {a} and {b}")
    return a, b


def _known_switch(reader: Reader, name: str) -> str:
    if host_addresses(reader, known_node(reader, name, "switch")):
        raise InputError(f"switch: {name} is a host, not a switch")
    return name


def _span(reader: Reader, since: Moment, until: Moment) -> dict[str, int]:
    first, last = _nanoseconds(since, "since", 0), _nanoseconds(until, "until", _FOREVER_NS)
    if first >= last:
        raise InputError(f"until: {until} is not after {since or 'the start'}")
    kept_ns = reader.manifest.kept_from_ns
    if last <= kept_ns or (since is not None and first < kept_ns):
        name, kept = "until" if last <= kept_ns else "since", kept_ns * units.NANOSECOND
        raise InputError(f"{name}: {reader.folder} keeps nothing before {units.format_time(kept)}")
    return {"since": first, "until": last}


def _single(key: str, given: Any, terms: list[tuple[str, str]]) -> Any:
    values = [value for name, value in [(key, given), *terms] if name == key and value is not None]
    if values[1:]:
        raise InputError(f"{key}: it is given twice")
    return values[0] if values else None


@dataclass
class Selection:
    parameters: dict[str, Any]
    packet_tests: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        reader: Reader,
        switch: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        since: Moment = None,
        until: Moment = None,
        flow: int | str | None = None,
        vni: int | None = None,
        where: str | None = None,
        link: str | tuple[str, str] | None = None,
        of_losses: bool = False,
    ) -> "Selection":
        """`$switch` is null for all. An address may be a host's name, or a prefix. A link chooses
        the flows that used it, or in a question `of_losses` the packets that it lost."""
        terms = []
        if where:
            hosts = set(reader.query("SELECT name FROM hosts")[0].to_pylist())
            terms = filters.terms(where, hosts, set(reader.manifest.nodes))
        span = _span(reader, _single("since", since, terms), _single("until", until, terms))
        selection = cls(EVERYWHERE | span)
        if flow is not None and (src, dst) != (None, None):
            raise InputError("flow: it names its own hosts, so give no src or dst")
        if vni is not None and not (isinstance(vni, Integral) and 0 <= int(vni) < 2**32):
            raise InputError(f"vni: {vni!r} is no number from 0 to {2**32 - 1}")
        given = {"switch": switch, "src": src, "dst": dst, "flow": flow, "vni": vni}
        for key, value in [*given.items(), *terms]:
            if value is not None and key not in ("since", "until", "link"):
                selection._match(reader, key, str(value))
        if (link := _single("link", link, terms)) is not None:
            a, b = link_ends(reader, link)
            if of_losses:
                selection.parameters |= {"a": a, "b": b}
            else:
                selection._match_link(reader, a, b)
        return selection

    def only(self, flows: Collection[Mapping[str, Any]]) -> "Selection":
        """Of the flows with these keys. The ports spare most rows the slower test."""
        chosen = {"ports": sorted({row["sport"] for row in flows}), "keys": [*map(key_text, flows)]}
        test = f"""CASE WHEN sport IN (SELECT unnest($ports::BIGINT[])) THEN {KEY_TEXT} END
                   IN (SELECT unnest($keys::VARCHAR[]))"""
        return Selection(self.parameters | chosen, [*self.packet_tests, test])

    def _bound(self, name: str, value: object) -> str:
        while name in self.parameters:
            name += "_"
        self.parameters[name] = value
        return f"${name}"

    def _match(self, reader: Reader, key: str, text: str) -> None:
        if key == "flow":
            self._match_flow(reader, text)
        elif key == "switch":
            self._match_switch(_known_switch(reader, text))
        elif key == "job":
            if text not in (jobs := reader.manifest.jobs):
                raise InputError(
                    f"job: {reader.folder} has no job {text!r}{suggestion(text, jobs)}"
                )
            own = f"SELECT connection FROM {JOB_CONNECTIONS} WHERE job = {self._bound('of', text)}"
            self.packet_tests.append(f"{CONNECTION_OF_FLOW} IN ({own})")
        elif text == filters.NONE and key in DETAILS:
            self.packet_tests.append(f"{key} IS NULL")
        elif key in filters.ADDRESS_KEYS:
            self._match_address(reader, key, text)
        else:
            value = self._bound(key, filters.number_of(key, text))
            test = f"{value} IN (sport, dport)" if key == "port" else f"{key} = {value}"
            self.packet_tests.append(test)

    def _match_switch(self, switch: str) -> None:
        """The first is the place of the answer. The flows must have crossed any others as well."""
        if self.parameters["switch"] in (None, switch):
            self.parameters["switch"] = switch
        else:
            self.packet_tests.append(_COUNTED_AT.format(self._bound("crossed", switch)))

    def _match_link(self, reader: Reader, a: str, b: str) -> None:
        from hopscope.analyse.layout import Layout
        from hopscope.analyse.link_sides import addresses_by_side

        layout, nodes = Layout(reader).with_earlier_eras(), reader.manifest.nodes
        if reader.recording.captures and nodes.index(a) > nodes.index(b):
            raise InputError(f"link: the captures' segment goes from {b} to {a}")
        for node, end in ((a, "src"), (b, "dst")):
            if node in layout.region_of:
                raise InputError(f"link: {node} is a blackbox, so no flowset shows who used it")
            self._match(reader, end if node in layout.hosts else "switch", node)
        if layout.hosts.isdisjoint((a, b)):
            sides = [self._bound("side", side) for side in addresses_by_side(layout, a, b)]
            sender, receiver = (
                " - ".join(f"({end} IN (SELECT unnest({side}::VARCHAR[])))::INT" for side in sides)
                for end in (ROUTED_SRC, ROUTED_DST)
            )
            self.packet_tests.append(f"{sender} >= {receiver}")

    def _match_flow(self, reader: Reader, text: str) -> None:
        name, _, tenant = text.rpartition("@")
        if name and filters.is_number(tenant):
            self._match(reader, "vni", tenant)
            text = name
        fields = filters.FIELDS.split(text)
        if filters.is_number(text):
            sql = "SELECT src, dst, sport::VARCHAR FROM transfers WHERE id = $id"
            if not (found := reader.query(sql, {"id": int(text)}).to_pylist()):
                hint = "; give SRC:DST[:SPORT[:DPORT]]" * (reader.recording.transport is None)
                raise InputError(f"flow: {reader.folder} has no flow with the id {text}{hint}")
            fields = list(found[0].values())
        elif not 2 <= len(fields) <= 4 or not all(map(filters.is_number, fields[2:])):
            hint = "; put an IPv6 address in brackets" * ("::" in text or len(fields) > 4)
            raise InputError(f"flow: {text!r} is neither an id nor SRC:DST[:SPORT[:DPORT]]{hint}")
        for key, value in zip(("src", "dst", "sport", "dport"), fields, strict=False):
            self._match(reader, key, value)

    def _match_address(self, reader: Reader, key: str, text: str) -> None:
        """A host's name means that end of any tunnel. An address may be the inner or the outer."""
        test, value, is_host = address_test(reader, key, text)
        if key.startswith(("inner_", "outer_")):
            columns = [key.removeprefix("inner_")]
        else:
            forms = ["coalesce(outer_{0}, {0})"] if is_host else ["{0}", "outer_{0}"]
            ends = ("src", "dst") if key == "host" else (key,)
            columns = [form.format(end) for end in ends for form in forms]
        name = self._bound(key, value)
        either = (test.format(column=column, value=name) for column in columns)
        self.packet_tests.append(f"({' OR '.join(either)})")

    @property
    def packets(self) -> str:
        """A condition on the key's columns."""
        return " AND ".join(self.packet_tests) or "true"
