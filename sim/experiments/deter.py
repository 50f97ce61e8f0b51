"""Redraws Figures 6.3, 6.4, 6.8 and 6.9 of Yuliang Li's thesis, on DETER, and sizes the records.

See docs/internals/experiments.md.
"""

import gzip
import io
import shutil
from dataclasses import replace
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

import hopscope
from hopscope.analyse.rerun.connections import connections
from hopscope.analyse.rerun.pcap import write_pcap
from hopscope.analyse.rerun.tags import packets_to_play
from hopscope.analyse.rerun.ways import ways_of
from hopscope.api.playback import fabric_of
from hopscope.model.playback import Fate, Watch
from hopscope.store.reader import RunReader
from workbench import Floats, Scenario, Workbench, column, panels, redraw

_MTU_BYTES = 1500
_TCP = {
    "tcp": "newreno",
    "payload": 1448,
    "pfc": False,
    "thresholds": {"queue": 4},
    "recovery": {"ack-interval": 2},
    "record": True,
}
_CLOCK_ERROR_NS = 5000
_SAMPLED_PASSAGES = 100_000

_PAIRED = """
    CREATE OR REPLACE TABLE paired AS
    WITH sent AS (SELECT node, packet, headers, headers[25:48] AS flow
                  FROM read_csv($packets, types = {headers: VARCHAR})),
    run AS (SELECT headers, flow, switch AS node, port, enter_ps, leave_ps, bytes
            FROM read_csv($passages) JOIN sent USING (node, packet)),
    again AS (SELECT lower(hex(headers)) AS headers, lower(hex(headers))[25:48] AS flow, node, port,
                     enter_ps, leave_ps, bytes
              FROM stays JOIN played USING (packet) JOIN names USING (switch))
    SELECT is_again, node * 256 + port AS queue, dense_rank() OVER (ORDER BY headers) AS packet,
           dense_rank() OVER (ORDER BY flow) AS flow, enter_ps, leave_ps, bytes
    FROM (SELECT false AS is_again, * FROM run UNION ALL SELECT true, * FROM again)
"""
_DROPS = """
    SELECT count(*), count(*) FILTER (run IS DISTINCT FROM again)
    FROM (SELECT packet, max(queue) FILTER (NOT is_again) AS run,
                 max(queue) FILTER (is_again) AS again
          FROM paired WHERE leave_ps < 0 GROUP BY packet)
"""
_CONTENTS = """
    CREATE OR REPLACE TABLE kept AS
    SELECT *, row_number() OVER (ORDER BY is_again, queue, leave_ps, enter_ps) - 1 AS place
    FROM paired WHERE leave_ps >= 0
"""
# The packets that one finds in its queue are those from `first` up to its own `place`.
_FOUND = f"""
    WITH both_places AS (
        SELECT a.packet, queue, a.place AS run, a.enter_ps AS run_ps,
               b.place AS again, b.enter_ps AS again_ps
        FROM kept a JOIN kept b USING (packet, queue) WHERE NOT a.is_again AND b.is_again
        ORDER BY hash(packet, queue) LIMIT {_SAMPLED_PASSAGES}),
    lasts AS (SELECT is_again, queue, leave_ps, max(place) + 1 AS first FROM kept GROUP BY ALL)
    SELECT least(coalesce(a.first, run), run), run, least(coalesce(b.first, again), again), again
    FROM both_places p
    ASOF LEFT JOIN (FROM lasts WHERE NOT is_again) a ON a.queue = p.queue AND run_ps >= a.leave_ps
    ASOF LEFT JOIN (FROM lasts WHERE is_again) b ON b.queue = p.queue AND again_ps >= b.leave_ps
"""


class _Accuracy(NamedTuple):
    mean_mtus: float
    p99_mtus: float
    drops: int
    drop_error: float


def _differences_mtus(database: duckdb.DuckDBPyConnection) -> Floats:
    """The paper's: over all flows, how far the bytes that a packet finds ahead of it differ."""
    kept = (
        database.execute(_CONTENTS).sql("SELECT flow, bytes FROM kept ORDER BY place").fetchnumpy()
    )
    flows, sizes = np.asarray(kept["flow"]), np.asarray(kept["bytes"])
    found = []
    for run_first, run, again_first, again in database.sql(_FOUND).fetchall():
        places = np.r_[run_first:run, again_first:again]
        signed = np.where(places < again_first, sizes[places], -sizes[places])
        shares = np.bincount(np.unique(flows[places], return_inverse=True)[1], signed)
        found.append(np.abs(shares).sum() / _MTU_BYTES)
    return np.array(found)


def accuracy(run: hopscope.Run, uses_digests: bool, clock_error_ns: int) -> _Accuracy:
    """Against the simulator's own lists in the run's folder. Each host's clock is off by a random
    time up to `clock_error_ns`, as in the paper."""
    reader = RunReader(run.folder)
    fabric, nodes = fabric_of(reader, None), reader.manifest.nodes
    packets = packets_to_play(reader, ways_of(reader, connections(reader)), fabric.hosts)
    hosts = packets["host"].combine_chunks().dictionary_encode()
    errors_ns = np.random.default_rng(1).integers(0, clock_error_ns + 1, len(hosts.dictionary))
    changed = {"time_ns": packets["time_ns"].to_numpy() + errors_ns[hosts.indices]}
    if not uses_digests:
        changed["fate"] = np.minimum(packets["fate"], Fate.LOST)
    packets = pa.table({n: changed.get(n, packets[n]) for n in packets.column_names}).sort_by(
        "time_ns"
    )
    database = duckdb.connect()
    database.register("stays", fabric.play(packets, Watch(0, 2**62, 0)).passages)
    database.register(
        "played",
        packets.append_column("packet", [np.arange(len(packets))]).select(["packet", "headers"]),
    )
    database.register("names", pa.table({"switch": nodes, "node": np.arange(len(nodes))}))
    database.execute(_PAIRED, {n: str(run.folder / f"{n}.csv") for n in ("packets", "passages")})
    ((drops, wrong),) = database.sql(_DROPS).fetchall()
    found = _differences_mtus(database)
    return _Accuracy(found.mean(), np.quantile(found, 0.99), drops, wrong / max(drops, 1))


def _web_search(k: int, load: float, within: str, duration_ms: int) -> Scenario:
    """The paper has 2,400 incasts a second among 1,024 hosts."""
    incast_load = 2400 * 10e6 * 8 / (1024 * 10e9)
    return {
        **_TCP,
        "topology": {"fat-tree": k, "rate": "10Gbps", "fabric-rate": "10Gbps"},
        "buffer": "2MB",
        "duration": f"{duration_ms}ms",
        "grace": 0,
        "telemetry": {"losses": 4000},
        "record": {"within": within},
        "traffic": [
            {"workload": "websearch", "load": load},
            {"incast": 40, "size": "250KB", "load": incast_load},
        ],
    }


def _queue_contents(bench: Workbench) -> None:
    k, duration_ms = (6, 20) if bench.quick else (8, 20)
    loads, withins = ([0.3], ["5us"]) if bench.quick else ([0.1, 0.3, 0.5], ["2us", "5us", "10us"])
    figure, ((means, tails),) = panels(1, 2)
    for within in withins:
        cases = {f"{load}-{within}": _web_search(k, load, within, duration_ms) for load in loads}
        runs = dict(zip(loads, bench.run("6.8", cases).values(), strict=True))
        found = {load: accuracy(run, True, _CLOCK_ERROR_NS) for load, run in runs.items()}
        for axes, place in ((means, 0), (tails, 1)):
            axes.plot(loads, [found[load][place] for load in loads], "o-", label=within)
        if within == "5us":
            ours, papers = found[0.3], accuracy(runs[0.3], False, _CLOCK_ERROR_NS)
            for clocks, of in (("up to 5 us apart", ours), ("exact", accuracy(runs[0.3], True, 0))):
                what = f"Queue contents at 30% load, clocks {clocks}: mean and p99 error in MTUs"
                bench.find("6.8", what, "0.78, 5.7", f"{of.mean_mtus:.2f}, {of.p99_mtus:.2f}")
            errors = f"{ours.drop_error:.2%}, {papers.drop_error:.2%}, of {ours.drops:,}"
            bench.find("6.8", "Drop error, with digests and by tags alone", "2.87%", errors)
        for run in runs.values():  # They take gigabytes.
            shutil.rmtree(run.folder)
    means.set(xlabel="Load", ylabel="Mean difference (MTUs)")
    tails.set(xlabel="Load", ylabel="99th percentile (MTUs)")
    bench.save("6.8", "queue contents, run against replay", figure)


def _two_senders(bench: Workbench, short_ms: float, shifts_ps: Any) -> Scenario:
    long_flows = [{"src": f"h{n % 2}", "size": "5MB" if bench.quick else "20MB"} for n in range(4)]
    flows = [*long_flows, {"src": "h0", "size": "30KB"}]
    starts_ps = np.rint(np.array([0.01] * 4 + [short_ms]) * 1e9 + shifts_ps).astype(int)
    return {
        **_TCP,
        "tcp": {"name": "newreno", "min-rto": "16ms", "ack-delay": "40ms"},
        "topology": {"star": 3, "rate": "10Gbps", "delay": "5us"},
        "buffer": "393KB",
        "duration": "100ms",
        "record": False,
        "series": {"every": "50us", "ports": [["s3", "h2"]]},
        "traffic": [
            flow | {"dst": "h2", "start": f"{start}ps"}
            for flow, start in zip(flows, starts_ps, strict=True)
        ],
    }


def _short_ms(run: hopscope.Run) -> float:
    """0 if it did not finish, as when its SYN was lost: ns-3 then waits for 3 s."""
    (row,) = run.sql("FROM transfer_ends WHERE id = 4").to_pylist()
    return float(row["elapsed_ns"] / 1e6 * (row["outcome"] == "finished"))


def _butterfly(bench: Workbench) -> None:
    """The paper varies every packet's time. Here only the five starts vary, which is less."""
    starts_ms = (np.arange(24) * 0.37 + (0.3 if bench.quick else 26)).tolist()
    tried = bench.run("6.3", {f"at-{ms:.2f}": _two_senders(bench, ms, 0) for ms in starts_ms})
    short_ms, original = max(
        zip(starts_ms, tried.values(), strict=True), key=lambda p: _short_ms(p[1])
    )
    random, tries = np.random.default_rng(1), 4 if bench.quick else 20
    figure, ((rates, queues),) = panels(1, 2)
    shares = {}
    for spread_ns in (0, 1, 10, 100, 1000):
        cases = {
            f"{spread_ns}ns-{n}": _two_senders(
                bench, short_ms, random.normal(0, 1000 * spread_ns, 5)
            )
            for n in range(tries if spread_ns else 1)
        }
        runs = list(bench.run("6.3", cases).values())
        shares[spread_ns] = np.mean(
            [abs(_short_ms(r) / _short_ms(original) - 1) < 0.1 for r in runs]
        )
        a, b = (column(run.port_series(), "queue_bytes", 1000) for run in (original, runs[0]))
        count = min(len(a), len(b))
        queues.plot(
            np.arange(count) * 0.05, np.abs(a[:count] - b[:count]), lw=0.6, label=f"{spread_ns} ns"
        )
    rates.bar(list(map(str, shares)), [100 * share for share in shares.values()])
    rates.set(xlabel="Variation of the starts (ns)", ylabel="Runs with the same problem (%)")
    queues.set(xlabel="Time (ms)", ylabel="Difference in the queue (KB)")
    bench.save("6.3", "the butterfly effect", figure)
    what = "Runs in which the short flow is as slow again, at 0, 1, 10, 100 and 1000 ns"
    bench.find(
        "6.3",
        what,
        "All at 0, and few from 1 ns on",
        ", ".join(f"{s:.0%}" for s in shares.values()),
    )
    (recorded,) = bench.run(
        "6.3", {"recorded": {**_two_senders(bench, short_ms, 0), "record": True}}
    ).values()
    worst = recorded.why_slow(4).to_pylist()[0]
    ours = f"{_short_ms(recorded):.0f} ms; {worst['part']}, {worst['reason']}"
    bench.find(
        "6.1",
        "The short flow's time, and its cause by the record",
        "49 ms; timeouts and a delayed ACK",
        ours,
    )


def _shared_buffer(bench: Workbench) -> None:
    long_flows = [{"src": src, "dst": "h0", "size": "3MB"} for src in ("h1", "h2")] * 5
    short = [
        {"src": src, "dst": "h1", "size": "100KB", "start": "10ms"} for src in ("h0", "h2", "h3")
    ]
    keys = {
        **_TCP,
        "topology": {"star": 4, "rate": "10Gbps"},
        "buffer": "393KB",
        "duration": "11ms",
        "traffic": long_flows + short * 5,
    }
    (run,) = bench.run("6.9", {"run": keys}).values()
    queues = run.queues(since="9ms", until="12ms", every="10us")
    hopscope.plot_queues(queues, bench.folder / "figure-6.9.png")
    own = queues.filter(queues["peer"].to_numpy() == "h0")
    times, lengths, drops = (column(own, name) for name in ("time_ns", "queue_bytes", "dropped"))
    before, burst = times < 10e6, (times >= 10e6) & (times < 10.3e6)
    ours = f"{lengths[before][-1] / 1000:.0f} KB to {lengths[burst].min() / 1000:.0f} KB"
    ours += f"; {drops[burst].sum():.0f}"
    bench.find(
        "6.9", "Queue 0 as queue 1 fills, and its drops in 0.3 ms", "It shrinks, and drops", ours
    )
    named = sum(
        "shared-buffer" in run.why_slow(n)["part"].to_pylist() for n in range(len(long_flows))
    )
    bench.find(
        "6.9",
        "Long flows for which `why-slow` names the shared buffer",
        "2 time out",
        f"{named} of 10",
    )


def _gzipped_traces_bytes(run: hopscope.Run) -> int:
    """As in the paper: what tcpdump would keep on every host, of headers and times alone."""
    reader, total = RunReader(run.folder), 0
    ways = ways_of(reader, connections(reader))
    for host in {way.keys["src_host"] for way in ways}:
        write_pcap(trace := io.BytesIO(), ways, 0, host)
        total += len(gzip.compress(trace.getvalue(), 6))
    return total


def _sizes(bench: Workbench) -> None:
    """Section 6.5.2's workload, with a connection for each flow."""
    keys = {
        "topology": {"star": 20, "rate": "10Gbps"},
        "buffer": "2MB",
        "duration": "20ms" if bench.quick else "100ms",
        "traffic": [
            {"workload": "websearch", "load": 0.64},
            {"incast": 10, "size": "250KB", "load": 0.16},
        ],
        "record": True,
    }
    cases: dict[str, Scenario] = {
        f"ns-3's {n}": keys | _TCP | {"tcp": n} for n in ("newreno", "cubic", "dctcp")
    }
    schemes = "none", "dcqcn", "dctcp", "timely", "swift", "nscc", "hpcc-pint", "hpcc", "powertcp"
    cases |= {name: keys | {"cc": name, "buffer": "32MB"} for name in schemes}
    cases["hpcc, sprayed"] = {**cases["hpcc"], "balance": "spray"}
    for name, run in replace(bench, keeps_drops=False).run("size", cases).items():
        stored = sum(path.stat().st_size for path in (run.folder / "tables/records").iterdir())
        ours = f"{stored / column(run.records(), 'packets').sum():.2f}"
        if "tcp" in cases[name]:
            share = stored / _gzipped_traces_bytes(run)
            what = f"Record of {name}: bytes a packet, and share of the trace"
            bench.find("6.5.2", what, "2.1%", f"{ours}, {share:.2%}")
        else:
            bench.find("6.5.2", f"Record of {name}: bytes a packet", "-", ours)


if __name__ == "__main__":
    figures = {"6.3": _butterfly, "6.8": _queue_contents, "6.9": _shared_buffer, "size": _sizes}
    redraw(figures, __doc__, keeps_drops=True)
