"""The basic experiments of Swift, PowerTCP and NSCC, and a permutation under each `balance`.

See docs/internals/experiments.md.
"""

from typing import Any

import numpy as np

import hopscope
from workbench import Workbench, column, draw_cdf, panels, redraw

_ENDLESS = "1000GB"


def _to_h0(senders: range, size: str, start: str = "0us") -> list[dict[str, Any]]:
    return [{"src": f"h{n}", "dst": "h0", "size": size, "start": start} for n in senders]


def _star(hosts: int, duration: str, **keys: Any) -> dict[str, Any]:
    series = {"every": "2us", "ports": [[f"s{hosts}", "h0"]]}
    return {"topology": {"star": hosts}, "duration": duration, "grace": 0, "series": series, **keys}


def _settled(run: hopscope.Run, since: str) -> tuple[float, float]:
    """The bottleneck's mean queue in microseconds, and its throughput in Gbit/s."""
    samples = run.port_series(since=since)
    return column(samples, "queue_bytes", 12_500).mean(), 100 * column(
        samples, "utilisation"
    ).mean()


def _listed(values: Any, style: str = ".0f") -> str:
    return ", ".join(format(value, style) for value in values)


def swift(bench: Workbench) -> None:
    """Its delay follows its target, also with more flows than there are packets in flight."""
    targets, degrees = (2, 5, 10, 20, 30), (10, 100, 1000)
    keys = _star(11, "3ms", traffic=_to_h0(range(1, 11), _ENDLESS))
    ccs = {f"{us}": {"name": "swift", "target": f"{us}us", "fs-range": 0} for us in targets}
    runs = bench.run("swift", {name: keys | {"cc": cc} for name, cc in ccs.items()})
    delays, gbps = zip(*(_settled(run, "1ms") for run in runs.values()), strict=True)
    figure, ((of_target, of_degree),) = panels(1, 2)
    of_target.plot(targets, delays, "o-", label="queueing delay (µs)")
    of_target.plot(targets, gbps, "o-", label="throughput (Gbit/s)")
    of_target.set(xlabel="target (µs)", ylim=0)
    what = f"Queueing delay (µs) at targets of {_listed(targets)}"
    bench.find("Swift", what, "it follows the target", _listed(delays, ".1f"))

    keys = _star(11, "20ms", cc="swift", pfc=False)
    flows = {
        f"{n}": [flow | {"count": n // 10} for flow in _to_h0(range(1, 11), _ENDLESS)]
        for n in degrees
    }
    runs = bench.run(
        "swift-incast", {name: keys | {"traffic": each} for name, each in flows.items()}
    )
    delays, gbps = zip(*(_settled(run, "10ms") for run in runs.values()), strict=True)
    of_degree.semilogx(degrees, delays, "o-", label="queueing delay (µs)")
    of_degree.semilogx(degrees, gbps, "o-", label="throughput (Gbit/s)")
    of_degree.set(xlabel="flows", ylim=0)
    what = f"Throughput (Gbit/s), and delay (µs), of {_listed(degrees)} flows"
    bench.find("Swift", what, "line rate, at a low delay", f"{_listed(gbps)}; {_listed(delays)}")
    bench.save("Swift", "target delay and incast", figure)


def powertcp(bench: Workbench) -> None:
    """Ten flows join a long one."""
    traffic = _to_h0(range(1, 2), _ENDLESS) + _to_h0(range(2, 12), _ENDLESS, "200us")
    schemes = {"PowerTCP": "powertcp", "HPCC": "hpcc", "TIMELY": "timely"}
    runs = bench.run(
        "powertcp", {n: _star(12, "1ms", traffic=traffic, cc=cc) for n, cc in schemes.items()}
    )
    figure, axes = panels(2, len(runs))
    for (name, run), of_rate, of_queue in zip(runs.items(), *axes, strict=True):
        samples = run.port_series()
        times = column(samples, "time_ns", 1e3)
        of_rate.plot(times, column(samples, "utilisation", 0.01))
        of_rate.set(title=name, ylabel="throughput (Gbit/s)", ylim=(0, 105))
        of_queue.plot(times, column(samples, "queue_bytes", 1e3))
        of_queue.set(xlabel="time (µs)", ylabel="queue (KB)")
    delays, gbps = zip(*(_settled(run, "300us") for run in runs.values()), strict=True)
    what = "After an incast: throughput (Gbit/s), and delay (µs), of PowerTCP, HPCC, TIMELY"
    paper = "only PowerTCP has both a full link and a short queue"
    bench.find("PowerTCP", what, paper, f"{_listed(gbps)}; {_listed(delays, '.1f')}")
    bench.save("PowerTCP", "ten flows join a long one", figure)


def nscc(bench: Workbench) -> None:
    """An incast is trimmed for a round trip, and then holds the queue near its target."""
    keys = _star(9, "3ms", traffic=_to_h0(range(1, 9), _ENDLESS), cc="nscc", trim=True)
    keys |= {"topology": {"star": 9, "delay": "3us"}, "payload": 4096}
    keys["series"] |= {"every": "20us", "flows": "all"}
    (run,) = bench.run("nscc", {"incast": keys}).values()
    figure, ((of_queue, of_flows),) = panels(1, 2)
    samples = run.port_series()
    of_queue.plot(column(samples, "time_ns", 1e6), column(samples, "queue_bytes", 1e3))
    of_queue.set(xlabel="time (ms)", ylabel="queue (KB)")
    rates = []
    for sender in range(1, 9):
        samples = run.flow_series(src=f"h{sender}")
        of_flows.plot(
            column(samples, "time_ns", 1e6), goodput := column(samples, "goodput_bps", 1e9)
        )
        rates.append(goodput[len(goodput) // 2 :].mean())
    of_flows.set(xlabel="time (ms)", ylabel="goodput (Gbit/s)")
    jain, (delay_us, gbps) = sum(rates) ** 2 / 8 / np.square(rates).sum(), _settled(run, "1500us")
    what = "8 to 1: throughput (Gbit/s), queueing delay (µs), Jain's index"
    aim = "a full link, near the target of 9.5, fair"
    bench.find("NSCC", what, aim, f"{gbps:.0f}, {delay_us:.1f}, {jain:.3f}")
    bench.save("NSCC", "an incast with trimming", figure)


def permutation(bench: Workbench) -> None:
    order = np.random.default_rng(1).permutation(128)
    pairs = zip(order, np.roll(order, 1), strict=True)
    keys = {
        "topology": {"fat-tree": 8},
        "duration": "1us",
        "payload": 4096,
        "traffic": [{"src": f"h{a}", "dst": f"h{b}", "size": "2MB"} for a, b in pairs],
        "series": {"every": "1us", "ports": [f"s{n}" for n in range(128, 208)]},
    }
    variants = {
        f"HPCC, {name}": {"balance": name}
        for name in ("ecmp", "flowlet", "adaptive", "spray", "reps")
    }
    trimming = {"cc": "nscc", "trim": True}
    scenarios = {name: keys | more for name, more in variants.items()}
    scenarios |= {
        f"NSCC, {name}": keys | trimming | {"balance": name} for name in ("spray", "reps")
    }
    figure, ((of_times, of_queues),) = panels(1, 2)
    for name, run in bench.run("permutation", scenarios).items():
        draw_cdf(of_times, times := column(run.flow_times(), "fct_ns", 1e3), name)
        draw_cdf(of_queues, queues := column(run.port_series(), "queue_bytes", 1e3), name)
        found = f"{times.max():.0f}, {np.percentile(queues, 99):.0f}"
        bench.find("Paths", f"{name}: last flow (µs), and queue, p99 (KB)", "", found)
    of_times.set(xlabel="completion time (µs)")
    of_queues.set(xlabel="queue (KB)", ylim=(0.5, 1))
    bench.save("Paths", "a permutation of 2 MB flows on 128 hosts", figure)


if __name__ == "__main__":
    redraw({"Swift": swift, "PowerTCP": powertcp, "NSCC": nscc, "Paths": permutation}, __doc__)
