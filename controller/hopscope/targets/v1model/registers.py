"""Where a node's sketches lie in the registers of the v1model programs."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hopscope.model.snapshot import PORT_COUNTER_WORDS, DigestLayout, FlowsetLayout
from hopscope.plan.nodes import NodePlan

PORT_BANK_WORDS = 512 * PORT_COUNTER_WORDS
DELAY_WORDS = 4  # for each meter and bank
ARRIVAL_WORDS = 16  # for each bank
_ALIGNMENT = 32  # words, so that no readout request straddles two banks
# These are for P4Runtime alone.
LIVE_COUNTERS = ("received", "enqueued", "dequeued", "ingress.acl.hits", "ingress.acl.ipv6_hits")

Range = tuple[str, int, int, int]  # a register, the first word, the words, and those of a row


def _aligned(words: int, row_words: int = 1) -> int:
    unit = math.lcm(_ALIGNMENT, row_words)
    return -(-words // unit) * unit


class Banks(NamedTuple):
    """The two banks of a sketch, one after the other in a register."""

    register: str
    first_word: int
    bank_words: int
    row_words: int

    @property
    def end(self) -> int:
        return self.first_word + 2 * self.bank_words

    def of(self, bank: int) -> Range:
        first = self.first_word + bank * self.bank_words
        return self.register, first, self.bank_words, self.row_words


def _banks(register: str, sizes: list[tuple[int, int]]) -> tuple[Banks, Banks]:
    """For the narrow sketch and then the wide one, from the words of a bank and of a row."""
    narrow = Banks(register, 0, _aligned(*sizes[0]), sizes[0][1])
    return narrow, Banks(register, narrow.end, _aligned(*sizes[1]), sizes[1][1])


@dataclass(frozen=True)
class RegisterMap:
    """Each pair is of the narrow sketch and of the wide one."""

    is_switch: bool
    ports: int
    flowsets: tuple[FlowsetLayout | None, FlowsetLayout | None]
    digests: tuple[DigestLayout | None, DigestLayout | None]
    meters: int
    delay_bias: int | None
    unused: tuple[str, ...] = ()  # the registers of other ways to balance

    @classmethod
    def of(cls, node: NodePlan) -> "RegisterMap":
        sketches = (node.flowset, node.wide_flowset), (node.digest, node.wide_digest)
        ports = max(node.ports, default=-1) + 1
        uses = zip(("flowlets", "backlogs", "dahu_loads"), node.balancing, strict=False)
        unused = tuple(register for register, is_used in uses if not is_used)
        return cls(node.is_switch, ports, *sketches, len(node.meters), node.delay_bias, unused)

    @cached_property
    def filters(self) -> tuple[Banks, Banks]:
        return _banks("flow_filter", [(f.filter_words if f else 0, 1) for f in self.flowsets])

    @cached_property
    def tables(self) -> tuple[Banks, Banks]:
        sizes = [(f.table_words, f.cell_words) if f else (0, 1) for f in self.flowsets]
        return _banks("flow_table", sizes)

    @cached_property
    def pools(self) -> tuple[Banks, Banks]:
        """A bank has the digests of all meters."""
        sizes = [(self.meters * d.words, d.cell_words) if d else (0, 1) for d in self.digests]
        return _banks("digests", sizes)

    @cached_property
    def delay_bank_words(self) -> int:
        return 0 if self.delay_bias is None else _aligned(DELAY_WORDS * self.meters)

    def arrivals(self, bank: int) -> Range:
        return "latest_arrival", bank * ARRIVAL_WORDS, ARRIVAL_WORDS, 1

    def strays(self) -> Range:
        return "strays", 0, _aligned(self.meters), 1

    def delays(self, bank: int) -> Range:
        return "delays", bank * self.delay_bank_words, self.delay_bank_words, DELAY_WORDS

    def port_counters(self, bank: int) -> Range:
        words = self.ports * PORT_COUNTER_WORDS
        return "port_counters", bank * PORT_BANK_WORDS, words, PORT_COUNTER_WORDS

    def of_epoch(self, bank: int) -> list[Range]:
        """All that a readout may want."""
        ranges = [self.arrivals(bank), self.strays(), self.delays(bank)]
        ranges += [banks.of(bank) for banks in (*self.filters, *self.tables, *self.pools)]
        ranges += [self.port_counters(bank)] * self.is_switch
        return [wanted for wanted in ranges if wanted[2]]

    @cached_property
    def sizes(self) -> dict[str, int]:
        """In words. A native target allocates these, and BMv2 must have at least as many."""
        sizes = {"digests": self.pools[-1].end, "strays": _aligned(self.meters)}
        sizes["delays"] = 2 * self.delay_bank_words
        if self.is_switch:
            sizes |= {"flow_filter": self.filters[-1].end, "flow_table": self.tables[-1].end}
            sizes |= dict.fromkeys((*LIVE_COUNTERS, *self.unused), 0)
        return sizes
