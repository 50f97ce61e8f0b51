"""Section 5.7.4 of the LossRadar chapter: which rule of a large ACL has a flipped bit."""

from collections.abc import Iterator

import numpy as np

from classbench import draw_flows, draw_rules
from hopscope.analyse.diagnose import rules
from hopscope.decode.digests import decode_link
from hopscope.model.acl_table import AclTable
from hopscope.model.flow_key import FIVE_TUPLE, Words
from hopscope.plan.sketches import digest_layout
from hopscope.targets.v1model.bench_switch import BenchSwitch, frames
from hopscope.targets.v1model.entries import erased
from hopscope.targets.v1model.tables import acl_entries
from workbench import Workbench

_BITS = [("action", 0, False)] + [
    (field, bit, in_mask)
    for field, (_, bits) in FIVE_TUPLE.items()
    for bit in range(bits)
    for in_mask in (False, True)
]
_BYSTANDERS = 200
_MOST_LOST = 4096


def _harmful_flips(
    random: np.random.Generator, acl: AclTable, flows: Words
) -> Iterator[tuple[int, AclTable, Words]]:
    """Any bit of any entry may flip. Gives those that touch a permitted flow, with such flows."""
    first = acl.first_matches(flows)
    permitted = ~np.append(acl.deny, False)[first]
    flows, first = flows[permitted], first[permitted]
    while True:
        entry = int(random.integers(len(acl)))
        new = acl.flipped(entry, *_BITS[random.integers(len(_BITS))])
        matches = ~((flows ^ new.values) & new.masks).any(axis=1)
        dropped = flows[matches & (first >= entry) & new.deny]
        let_go = flows[~matches & (first == entry)]
        if len(dropped) or acl.denies(let_go, entry + 1).any():
            yield entry, new, np.concatenate([dropped, let_go])[:_MOST_LOST]


def trial(rule_count: int, flips: int, seed: int) -> list[tuple[bool, int]]:
    """For each flip that loses packets: whether its rule is a candidate, and how many are.

    The packets go through the real pipeline with the flipped table, and come out of the digests.
    """
    random = np.random.default_rng(seed)
    drawn = draw_rules(random, rule_count)
    acl, flows = AclTable.of(drawn), FIVE_TUPLE.pack(draw_flows(random, drawn, rule_count // 4))
    layout = digest_layout(_MOST_LOST + _BYSTANDERS, 1e-6, seed, 10**7)
    sender, switch = BenchSwitch(None, layout), BenchSwitch(None, layout, first=False)
    for entries in acl_entries(acl):
        switch.write(entries)

    outcomes: list[tuple[bool, int]] = []
    for entry, new, touched in _harmful_flips(random, acl, flows):
        (sound,), (flipped,) = acl_entries(acl.rows([entry])), acl_entries(new)
        for entries in (erased(sound), flipped):
            switch.write(entries)
        sent = np.concatenate([touched, random.choice(flows, _BYSTANDERS)])
        switch.send(sender.send(frames(FIVE_TUPLE.unpack(sent))))
        lost = decode_link(
            sender.take().digests[0], [switch.take().digests[0]], len(sent), [acl]
        ).columns
        assert lost is not None and len(lost["src"])
        found = rules.candidates(acl, FIVE_TUPLE.pack(lost), passed=flows[:0])
        outcomes.append((int(acl.rule[entry]) in found, len(found)))
        if len(outcomes) == flips:
            return outcomes
        for entries in (erased(flipped), *acl_entries(acl.rows(acl.rule == acl.rule[entry]))):
            switch.write(entries)
    return outcomes


def candidates(bench: Workbench) -> None:
    for count in (2000,) if bench.quick else (50_000, 100_000, 150_000, 200_000):
        among, found = np.array(trial(count, 100, seed=count)).T
        what = f"{count:,} rules: flips whose rule is a candidate; candidates, mean and most"
        bench.find(
            "5.7.4",
            what,
            "all; 2 to 2.5",
            f"{among.sum()} of {len(among)}; {found.mean():.2f} and {found.max()}",
        )
