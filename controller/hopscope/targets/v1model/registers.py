"""Where a node's sketches lie in the registers of the v1model programs."""

from dataclasses import dataclass
from functools import cached_property

from hopscope.model.snapshot import PORT_COUNTER_WORDS, DigestLayout, FlowsetLayout
from hopscope.plan.nodes import NodePlan

WORDS_PER_CELL = 2
PORT_BANK_WORDS = 512 * PORT_COUNTER_WORDS
DELAY_WORDS = 4  # for each meter and bank
ARRIVAL_WORDS = 16  # for each bank
_ALIGNMENT = 32  # words, so that no readout request straddles two banks
LIVE_COUNTERS = ("received", "enqueued", "dequeued", "ingress.acl.hits")  # for P4Runtime alone


def _aligned(words: int) -> int:
    return -(-words // _ALIGNMENT) * _ALIGNMENT


@dataclass(frozen=True)
class RegisterMap:
    is_switch: bool
    ports: int
    flowset: FlowsetLayout | None = None
    digest: DigestLayout | None = None
    meters: int = 0
    delay_bias: int | None = None

    @classmethod
    def of(cls, node: NodePlan) -> "RegisterMap":
        sketches = node.flowset, node.digest, len(node.meters), node.delay_bias
        return cls(node.is_switch, max(node.ports, default=-1) + 1, *sketches)

    @cached_property
    def filter_bank_words(self) -> int:
        layout = self.flowset
        return _aligned(layout.filter_parts * layout.filter_part_words) if layout else 0

    @cached_property
    def table_bank_words(self) -> int:
        layout = self.flowset
        return _aligned(WORDS_PER_CELL * layout.parts * layout.part_cells) if layout else 0

    @cached_property
    def digest_rows(self) -> int:
        """Of one meter: its head, and then its cells."""
        return 1 + self.digest.parts * self.digest.part_cells if self.digest else 0

    @cached_property
    def digest_bank_words(self) -> int:
        return _aligned(WORDS_PER_CELL * self.digest_rows * self.meters)

    @cached_property
    def delay_bank_words(self) -> int:
        return 0 if self.delay_bias is None else _aligned(DELAY_WORDS * self.meters)

    @cached_property
    def sizes(self) -> dict[str, int]:
        """In words. A native target allocates these, and BMv2 must have at least as many."""
        sizes = {"digests": 2 * self.digest_bank_words, "strays": _aligned(self.meters)}
        sizes["delays"] = 2 * self.delay_bank_words
        if self.is_switch:
            sizes["flow_filter"] = 2 * self.filter_bank_words
            sizes["flow_table"] = 2 * self.table_bank_words
            sizes |= dict.fromkeys(LIVE_COUNTERS, 0)
        return sizes
