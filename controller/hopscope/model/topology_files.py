"""A topology as users give it: a generator, lists of nodes and links, or a file of either."""

from collections.abc import Mapping
from ipaddress import IPv4Address
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter
from pydantic.functional_validators import AfterValidator

from hopscope.model import generators, units
from hopscope.model.documents import Document, Rate, Section, Time, at, short_for
from hopscope.model.hpcc_topology import parse_hpcc_topology
from hopscope.model.references import link_ports
from hopscope.model.text_files import read_text, rows
from hopscope.model.topology import Domain, Host, Link, Topology, default_address
from hopscope.system import resources


class _HostSection(Section):
    name: str
    address: IPv4Address | None = None
    meter: bool = True


class _LinkSection(Section):
    ends: tuple[str, str]
    rate_bps: Rate | None = Field(None, alias="rate")
    delay_ps: Time | None = Field(None, alias="delay")
    loss: float = 0.0


class _DomainLink(Section):
    ends: tuple[str, str]
    index: NonNegativeInt | None = None  # one of parallel links; by default all


class _DomainSection(Section):
    nodes: tuple[str, ...] = ()
    links: tuple[Annotated[_DomainLink, short_for("ends")], ...] = ()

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
    domains: dict[str, Annotated[_DomainSection, short_for("nodes")]] | None = None

    def mark(self, whole: Topology) -> Topology:
        if not (self.blackboxes or self.domains):
            return whole
        domains = []
        for name, section in (self.domains or {}).items():
            with at("domains", name):
                domains.append(section.build(name, whole))
        return whole.changed(blackboxes=[*whole.blackbox_names, *self.blackboxes], domains=domains)


class _LeafSpine(Section):
    leaves: PositiveInt
    spines: PositiveInt
    hosts: PositiveInt


class _Clos(Section):
    pods: PositiveInt
    tors: PositiveInt
    aggs: PositiveInt
    cores: PositiveInt
    hosts: PositiveInt


class _TopologySection(_Marks):
    rate_bps: Rate = Field(100 * 10**9, alias="rate")
    fabric_rate_bps: Rate | None = Field(None, alias="fabric-rate")
    delay_ps: Time = Field(units.MICROSECOND, alias="delay")
    fat_tree: PositiveInt | None = Field(None, alias="fat-tree")
    leaf_spine: _LeafSpine | None = Field(None, alias="leaf-spine")
    clos: _Clos | None = None
    star: PositiveInt | None = None
    dumbbell: PositiveInt | None = None
    hosts: tuple[Annotated[_HostSection, short_for("name")], ...] = ()
    switches: tuple[str, ...] = ()
    links: tuple[Annotated[_LinkSection, short_for("ends")], ...] = ()

    def build(self) -> Topology:
        return self.mark(self._wire())

    def _wire(self) -> Topology:
        listed = self.hosts or self.switches or self.links
        shapes = (self.fat_tree, self.leaf_spine, self.clos, self.star, self.dumbbell, listed)
        if sum(map(bool, shapes)) != 1:
            raise ValueError(
                "give one of fat-tree, leaf-spine, clos, star and dumbbell, "
                "or else hosts, switches and links"
            )
        fabric_rate_bps = self.rate_bps if self.fabric_rate_bps is None else self.fabric_rate_bps
        cabling = generators.Cabling(self.rate_bps, fabric_rate_bps, self.delay_ps)
        if self.fat_tree:
            return generators.fat_tree(self.fat_tree, cabling)
        if shape := self.leaf_spine:
            return generators.leaf_spine(shape.leaves, shape.spines, shape.hosts, cabling)
        if c := self.clos:
            return generators.clos(c.pods, c.tors, c.aggs, c.cores, c.hosts, cabling)
        if self.star:
            return generators.star(self.star, cabling)
        if self.dumbbell:
            return generators.dumbbell(self.dumbbell, cabling)
        return self._from_lists(cabling)

    def _from_lists(self, cabling: generators.Cabling) -> Topology:
        hosts = [
            Host(h.name, default_address(number) if h.address is None else int(h.address), h.meter)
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


TOPOLOGY_FORMS = _TopologySection | _MarkedFile

# Building is part of validating, so that its errors get a place in the document too.
_BUILDER = TypeAdapter(Annotated[_TopologySection, AfterValidator(_TopologySection.build)])


def _build(data: Any) -> Topology:
    return cast(Topology, _BUILDER.validate_python(data))


def load_topology(path: str | PathLike[str]) -> Topology:
    """Reads our YAML, or the HPCC simulator's text. Raises `InputError`."""
    path = Path(path)
    text = read_text(path)
    _, (first_word, *_) = next(rows(text), (0, [""]))
    keys = {f"{key}:" for key in _TopologySection.known_keys()}
    if path.suffix.lower() in (".yaml", ".yml", ".json") or first_word in keys | {"---"}:
        return Document(path, text).check(lambda data, _: _build(data))
    return parse_hpcc_topology(path, text)


def resolve_topology(value: Any, folder: Path) -> Topology:
    """A scenario's `topology`. A name that is no file may be one of those that hopscope ships."""
    if isinstance(value, Topology):
        return value
    if isinstance(value, Mapping) and "file" in value:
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
