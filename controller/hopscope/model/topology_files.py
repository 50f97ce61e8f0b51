"""A topology as users give it: a generator, lists of nodes and links, or a file of either."""

from collections.abc import Mapping
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import Field, NonNegativeInt, TypeAdapter
from pydantic.functional_validators import AfterValidator

from hopscope.model import generators
from hopscope.model.addresses import Family, HostAddresses
from hopscope.model.documents import Document, Rate, Section, Time, at, short_for
from hopscope.model.hpcc_topology import parse_hpcc_topology
from hopscope.model.htsim_topology import HEADINGS, parse_htsim_topology
from hopscope.model.references import link_ports
from hopscope.model.shapes import GENERATORS, Shape
from hopscope.model.suggestions import suggestion
from hopscope.model.text_files import read_text, rows
from hopscope.model.topology import Domain, Host, Link, Topology, default_address
from hopscope.system import resources


class _HostSection(Section):
    name: str
    """The host's name."""
    address: HostAddresses | None = None
    """Its IPv4 or IPv6 address, or a list of both. Its flows use the first whose family their
    receiver has. By default host number n has 11.(n div 256).(n mod 256).1."""
    meter: bool = True
    """Whether it meters its packets. Without a meter, the losses of its wire are unseen."""


class _LinkSection(Section):
    ends: tuple[str, str]
    """The two nodes that the link joins."""
    rate_bps: Rate | None = Field(None, alias="rate")
    """Its rate, by default the topology's."""
    delay_ps: Time | None = Field(None, alias="delay")
    """Its one-way delay, by default the topology's."""
    loss: float = 0.0
    """The share of frames that it loses at random."""


class _DomainLink(Section):
    ends: tuple[str, str]
    """The two nodes that the link joins."""
    index: NonNegativeInt | None = None
    """One of several parallel links, counted from 0. By default all are meant."""


class _DomainSection(Section):
    nodes: tuple[str, ...] = ()
    """The nodes that fail together."""
    links: tuple[Annotated[_DomainLink, short_for("ends")], ...] = ()
    """The links that fail with them."""

    def build(self, name: str, topology: Topology) -> Domain:
        nodes: set[int] = set()
        links: set[int] = set()
        for number, node in enumerate(self.nodes):
            with at("nodes", number):
                nodes.add(topology.node(node))
        for number, link in enumerate(self.links):
            with at("links", number):
                ends = link_ports(topology, link.ends, link.index)
                links.update(topology.link_at[end][port] for end, port in ends)
        if not (nodes or links):
            raise ValueError("a domain needs nodes or links")
        return Domain(name, tuple(sorted(nodes)), tuple(sorted(links)))


class _Marks(Section):
    """What can be said of any topology, beside its wiring."""

    blackboxes: tuple[str, ...] = ()
    """The switches that only route, and do not run hopscope's P4 program."""
    domains: dict[str, Annotated[_DomainSection, short_for("nodes")]] | None = None
    """Failure domains by name, each with its nodes and links."""
    family: Family | None = None
    """With `ipv6`, each host has an IPv6 address, and prefers it: by default fd00:0:0:n::1 for
    host number n, in place of its default IPv4 address."""

    def mark(self, whole: Topology) -> Topology:
        whole = whole.in_family(self.family)
        if not (self.blackboxes or self.domains):
            return whole
        domains = []
        for name, section in (self.domains or {}).items():
            with at("domains", name):
                domains.append(section.build(name, whole))
        return whole.changed(blackboxes=[*whole.blackbox_names, *self.blackboxes], domains=domains)


class _TopologySection(Shape, _Marks):
    hosts: tuple[Annotated[_HostSection, short_for("name")], ...] = ()
    """Without a generator: a list of hosts, each a name or the keys of a host."""
    switches: tuple[str, ...] = ()
    """Without a generator: a list of the switches' names."""
    links: tuple[Annotated[_LinkSection, short_for("ends")], ...] = ()
    """Without a generator: a list of links, each a pair of names or the keys of a link."""

    def build(self) -> Topology:
        return self.mark(self._wire())

    def _wire(self) -> Topology:
        listed = self.hosts or self.switches or self.links
        if len(self.chosen()) + bool(listed) != 1:
            named = f"{', '.join(GENERATORS[:-1])} and {GENERATORS[-1]}"
            raise ValueError(f"give one of {named}, or else hosts, switches and links")
        return self._from_lists(self.cabling()) if listed else self.generate()

    def _from_lists(self, cabling: generators.Cabling) -> Topology:
        hosts = [
            Host(h.name, h.address or (default_address(number),), h.meter)
            for number, h in enumerate(self.hosts)
        ]
        switches = set(self.switches)
        links = []
        for link in self.links:
            usual = cabling.fabric_rate_bps if switches.issuperset(link.ends) else cabling.rate_bps
            rate_bps = usual if link.rate_bps is None else link.rate_bps
            delay_ps = cabling.delay_ps if link.delay_ps is None else link.delay_ps
            links.append(Link(*link.ends, rate_bps, delay_ps, link.loss))
        return Topology(hosts, self.switches, links)


class _MarkedFile(_Marks):
    file: Path
    """The path of a topology's file, or a built-in name."""


TOPOLOGY_FORMS = _TopologySection | _MarkedFile

# Building is part of validating, so that its errors get a place in the document too.
_BUILDER = TypeAdapter(Annotated[_TopologySection, AfterValidator(_TopologySection.build)])


def _build(data: Any) -> Topology:
    return cast(Topology, _BUILDER.validate_python(data))


def load_topology(path: str | PathLike[str]) -> Topology:
    """Reads our YAML, the HPCC simulator's text, or htsim's. Raises `InputError`."""
    path = Path(path)
    text = read_text(path)
    _, (first_word, *_) = next(rows(text), (0, [""]))
    keys = {f"{key}:" for key in _TopologySection.known_keys()}
    if path.suffix.lower() in (".yaml", ".yml", ".json") or first_word in keys | {"---"}:
        return Document(path, text).check(lambda data, _: _build(data))
    if any(words[0].lower() in HEADINGS[1:] for _, words in islice(rows(text), 4)):
        return parse_htsim_topology(path, text)
    return parse_hpcc_topology(path, text)


def resolve_topology(value: Any, folder: Path) -> Topology:
    """A scenario's `topology`. A name that is no file may be one of those that hopscope ships."""
    if isinstance(value, Topology):
        return value
    others = value.keys() - _TopologySection.known_keys() if isinstance(value, Mapping) else ()
    if any(suggestion(str(key), ["file"]) for key in others):
        marked = _MarkedFile.model_validate(value)
        with at("file"):
            whole = resolve_topology(marked.file, folder)
        return marked.mark(whole)
    if not isinstance(value, str | PathLike):
        return _build(value)
    shipped = {path.stem: path for path in resources.TOPOLOGIES.glob("*.yaml")}
    if (folder / value).is_file():
        return load_topology(folder / value)
    if str(value) not in shipped:
        names = ", ".join(sorted(shipped))
        raise ValueError(f"there is no file {folder / value}, and the built-in ones are {names}")
    return load_topology(shipped[str(value)])
