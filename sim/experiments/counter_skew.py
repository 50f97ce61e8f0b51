"""What synchronised epochs buy: how far neighbouring switches' flow counters disagree."""

from workbench import Workbench, panels

_CLOCKS = {
    "perfect": "perfect",
    "Sundial": "sundial",
    "free, ±10 µs": {"name": "free-running", "offset": "10us"},
    "free, ±100 µs": {"name": "free-running", "offset": "100us"},
}

# Nothing is lost, so two neighbours on a flow's path count the same packets over the whole run.
_DISAGREEMENT = """
    WITH counts AS (
        SELECT switch, epoch, (src, dst, sport, dport) AS flow, sum(packets) AS packets
        FROM flows GROUP BY ALL),
    seen AS (SELECT DISTINCT switch, flow FROM counts),
    steps AS (
        SELECT a.flow, a.switch AS near, b.switch AS far FROM seen a
        JOIN switch_ports p ON p.switch = a.switch
        JOIN seen b ON (b.switch, b.flow) = (peer, a.flow)
        WHERE a.switch < b.switch),
    pairs AS (
        SELECT coalesce(sum(packets) FILTER (switch = near), 0) AS here,
               coalesce(sum(packets) FILTER (switch = far), 0) AS there
        FROM steps JOIN counts USING (flow) WHERE switch IN (near, far)
        GROUP BY flow, near, far, epoch)
    SELECT (100 * sum(abs(here - there)) / sum(here + there))::DOUBLE AS packets,
           100 * avg((here <> there)::INT) AS counters, max(abs(here - there))::BIGINT AS worst
    FROM pairs
"""


def disagreement(bench: Workbench) -> None:
    base = {
        "topology": {"fat-tree": 4 if bench.quick else 8, "rate": "25Gbps"},
        "duration": "10ms" if bench.quick else "20ms",
        "traffic": [{"workload": "hadoop", "load": 0.3}],
        "telemetry": {"epoch": "1ms"},
    }
    runs = bench.run(
        "epochs", {name: base | {"clocks": clocks} for name, clocks in _CLOCKS.items()}
    )
    found = {name: run.sql(_DISAGREEMENT).to_pylist()[0] for name, run in runs.items()}
    figure, (axes,) = panels(1, 2)
    labels = {
        "packets": "packets counted in another epoch (%)",
        "worst": "worst difference (packets)",
    }
    for panel, (key, label) in zip(axes, labels.items(), strict=True):
        bars = panel.bar(list(found), [figures[key] for figures in found.values()])
        panel.bar_label(bars, fmt="{:.3g}")
        panel.set(ylabel=label)
    bench.save("epochs", "neighbours' flow counters, in epochs of 1 ms", figure)
    for name, figures in found.items():
        what = f"{name}: packets in another epoch (%), counters that differ (%), worst (packets)"
        ours = f"{figures['packets']:.2f}; {figures['counters']:.1f}; {figures['worst']}"
        bench.find("epochs", what, "not measured", ours)
