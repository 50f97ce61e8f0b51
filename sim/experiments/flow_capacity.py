"""FlowRadar's Figures 4.3 and 4.5: a flowset's memory, and the flows that NetDecode adds."""

from bisect import bisect_left

import hopscope
from hopscope.api.capacity import flowset_trial
from hopscope.plan.sketches import flowset_layout
from workbench import Workbench, panels

_FAILURE_RATE = 0.01
_SEEDS = range(9)
_STEPS = 400  # in which the load goes up, for each time the expected flows


def _expected(bench: Workbench) -> list[int]:
    return [1000, 10_000] if bench.quick else [1000, 10_000, 100_000]


def memory(bench: Workbench) -> None:
    figure, ((panel,),) = panels(1, 1)
    counts = [1000, 10_000, 100_000, 1_000_000]
    sizes = [
        hopscope.size(flows=n, failure_rate=_FAILURE_RATE, trials=0).to_pylist() for n in counts
    ]
    for place, (decoder, papers) in enumerate(
        (("SingleDecode", (2.88, 29.7)), ("NetDecode", (2.36, 24.8)))
    ):
        panel.loglog(counts, [rows[place]["paper_bytes"] / 1e6 for rows in sizes], label=decoder)
        panel.loglog(counts[2:], papers, "*", label=f"{decoder}, the paper")
        for count, rows, paper in zip(counts[2:], sizes[2:], papers, strict=True):
            megabytes = (
                rows[place][key] / 1e6 for key in ("paper_bytes", "paper_with_bytes", "bank_bytes")
            )
            what = f"{decoder}, {count:,} flows: MB with the paper's fields; with bytes; our cells"
            bench.find("4.3", what, str(paper), "; ".join(f"{mb:.2f}" for mb in megabytes))
    panel.set(xlabel="flows", ylabel="MB a bank")
    bench.save("4.3", "memory at 99% success", figure)


def most_flows(expected: int, network_wide: bool) -> int:
    """The highest load at which most trials give every flow with its true counters."""
    layout = flowset_layout(expected, _FAILURE_RATE, 0)
    loads = range(expected * 9 // 10, expected * 3 // 2, -(-expected // _STEPS))

    def fails(flows: int) -> bool:
        outcomes = {True: 0, False: 0}
        for seed in _SEEDS:
            outcomes[outcome := flowset_trial(layout, flows, network_wide, seed)] += 1
            if 2 * outcomes[outcome] > len(_SEEDS):
                break
        return outcomes[False] > outcomes[True]

    return loads[bisect_left(loads, True, key=fails) - 1]


def extra_flows(bench: Workbench) -> None:
    figure, ((panel,),) = panels(1, 1)
    gains = []
    for expected in _expected(bench):
        single, net = (most_flows(expected, wide) for wide in (False, True))
        gains.append(100 * (net / single - 1))
        what = f"Sized for {expected:,} flows: the most by SingleDecode, and by NetDecode"
        bench.find(
            "4.5", what, "26.6 to 30% more", f"{single:,} and {net:,}: {gains[-1]:.1f}% more"
        )
    panel.semilogx(_expected(bench), gains, "o-", label="here")
    panel.axhspan(26.6, 30, alpha=0.2, label="the paper")
    panel.set(xlabel="flows that it is sized for", ylabel="more flows (%)", ylim=(0, 35))
    bench.save("4.5", "the flows that NetDecode adds", figure)
