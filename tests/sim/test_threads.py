"""A run's files have the same bytes on any number of threads."""

import os
import random
import re
import time
from pathlib import Path

import pytest

import hopscope
from hopscope.system import resources
from hopscope.targets.sim.speed import Stopwatch
from support import hpcc_files

THREADS = 1, 2, 5
SEEDS = [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60))]
BUSY = {"topology": {"fat-tree": 4}, "traffic": [{"workload": "storage", "load": 0.5}]}


@pytest.fixture(autouse=True)
def _chosen_simulator(monkeypatch):
    """`make test-threads` names one that is built with ThreadSanitizer."""
    if path := os.environ.get("HOPSCOPE_TEST_SIMULATOR"):
        monkeypatch.setattr(resources, "SIMULATOR", Path(path))
        monkeypatch.setattr(resources, "NS3_LIBRARY", Path(path).with_name("libhopscope-ns3.so"))


def contents(folder):
    """The manifest has the time of day, and a config's outputs lie beside it."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "manifest.json")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def check_same(run_in, tmp_path, least_used=THREADS):
    """`run_in(folder, threads=, on_speed=)`. Gives the names of the files."""
    speeds = []
    for threads in THREADS:
        run_in(tmp_path / str(threads), threads=threads, on_speed=speeds.append)
    first, *others = (contents(tmp_path / str(threads)) for threads in THREADS)
    for other in others:
        assert [name for name in first | other if first.get(name) != other.get(name)] == []
    assert tuple(speed.threads for speed in speeds) == least_used
    assert len({speed.events for speed in speeds}) == 1
    return set(first)


def check_scenario(scenario, tmp_path):
    def run_in(folder, **arguments):
        hopscope.simulate(scenario, folder / "run", ground_truth=folder, **arguments)

    check_same(run_in, tmp_path)
    runs = [hopscope.Run(tmp_path / str(threads) / "run") for threads in THREADS]
    assert runs[0].manifest.notes == runs[1].manifest.notes == runs[2].manifest.notes
    return runs[0]


def random_scenario(seed):
    """The seed's place in each cycle chooses the features, so that six seeds have them all."""
    dice = random.Random(seed)
    shape = dice.choice([{"fat-tree": 4}, {"leaf-spine": {"leaves": 4, "spines": 3, "hosts": 4}}])
    topology = hopscope.parse_scenario({"topology": shape, "duration": "1us"}).topology
    hosts = [host.name for host in topology.hosts]
    trunks = [[link.a, link.b] for link in topology.links if link.a in topology.switches]

    def period():
        start = dice.randrange(10, 100)
        return {"start": f"{start}us", "stop": f"{start + dice.randrange(30, 200)}us"}

    repairs = seed % 2 == 0
    reroute = {} if repairs else {"reroute": "15us"}
    faults = [
        {"kind": "random", "link": dice.choice(trunks), "rate": 0.05, **period()},
        {"kind": "down", "link": dice.choice(trunks), **reroute, **period()},
        {"kind": "blackhole", "switch": dice.choice(trunks)[1], "dst": "h3", **period()},
    ]
    clocks = ("sundial", "free-running", "perfect")[seed % 3]
    if clocks == "sundial":
        faults.append({"kind": "clock", "node": dice.choice(trunks)[0], "drift": "5000ppm"})
    data = {
        "topology": shape,
        "duration": "250us",
        "grace": "250us",
        "seed": seed,
        "cc": dice.choice(["hpcc", "hpcc-pint", "dcqcn", "dctcp", "timely", "none"]),
        "pfc": seed % 6 != 5,
        "buffer": "600KB",
        "recovery": dice.choice(["go-back-n", "irn"]),
        "traffic": [
            {"workload": "storage", "load": 0.3, "priority": dice.choice([0, 3])},
            {"incast": 12, "size": "60KB", "every": "90us"},
            {"all-reduce": dice.sample(hosts, 4), "size": "40KB", "job": "ring"}
            | {"algorithm": ("ring", "tree", "halving-doubling")[seed % 3], "channels": 2}
            | {"iterations": 2, "compute": "5us"},
            {"all-to-all": dice.sample(hosts, 5), "size": "8KB", "after": "ring"},
        ],
        "faults": faults,
        "repair": repairs,
        "clocks": clocks,
        "telemetry": {"epoch": "100us"},
        "series": {"every": "7us", "ports": "all", "flows": "all"},
        "pcap": [dice.choice(trunks)],
    }
    balances = "spray", {"name": "dahu", "every": "30us"}, "adaptive", "flowlet", "reps"
    if seed % 6:
        data |= {"balance": balances[seed % 6 - 1], "recovery": "sack", "trim": not data["pfc"]}
        data["cc"] = "powertcp" if data["cc"] == "hpcc-pint" else data["cc"]
        faults.append({"kind": "flap", "link": dice.choice(trunks), "every": "20us", **period()})
        faults.append({"kind": "degrade", "link": dice.choice(trunks), "rate": "9Gbps", **period()})
    return data


@pytest.mark.filterwarnings("ignore::hopscope.errors.HopscopeWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_scenario(tmp_path, seed):
    run = check_scenario(random_scenario(seed), tmp_path)
    expected = {"lost_packets", "job_transfers", "port_series", "flow_series"}
    assert expected <= set(run.manifest.parts)


def test_the_random_scenarios_have_pauses_repairs_and_clock_syncs(tmp_path):
    run = hopscope.simulate(random_scenario(0), tmp_path)
    assert {"pauses", "clock_samples"} <= set(run.manifest.parts)
    assert run.manifest.statistics["repairs"] > 0


def test_a_deadlock_is_found_and_broken_alike(tmp_path):
    count = 10
    links = [[f"h{n}", f"s{n}"] for n in range(count)]
    links += [[f"s{n}", f"s{(n + 1) % count}"] for n in range(count)]
    traffic = [{"src": f"h{n}", "dst": f"h{(n + 3) % count}", "size": "3MB"} for n in range(count)]
    # These keep all threads at work while the watchdog acts.
    busy = {"size": "2MB", "start": "99950us", "priority": 3}
    traffic += [{"src": f"h{n}", "dst": f"h{(n + 1) % count}", **busy} for n in range(count)]
    topology = {"hosts": [f"h{n}" for n in range(count)], "links": links}
    scenario = {
        "topology": topology | {"switches": [f"s{n}" for n in range(count)]},
        "duration": "210ms",
        "grace": 0,
        "cc": "none",
        "buffer": "300KB",
        "traffic": traffic,
    }
    assert "PFC deadlocked" in " ".join(check_scenario(scenario, tmp_path).manifest.notes)


def test_the_hpcc_simulators_outputs(tmp_path):
    flows = [(n, n % 12 + 2, 200_000) for n in range(1, 17)]

    def run_in(folder, **arguments):
        folder.mkdir()
        config = hpcc_files.write_inputs(
            folder, hpcc_files.star(16), flows, traced=[0, 1, 16], ENABLE_TRACE=1, CC_MODE=7
        )
        hpcc_files.run_config(config, **arguments)
        config.unlink()

    assert any(name.endswith(".tr") for name in check_same(run_in, tmp_path))


def test_where_windows_end_changes_no_flow(tmp_path):
    """Samples and epochs cut them short."""
    traffic = [*BUSY["traffic"], {"all-reduce": 8, "size": "100KB"}]
    plain = BUSY | {"duration": "100us", "traffic": traffic}
    cut = plain | {"series": {"every": "130ns", "ports": ["h0"]}, "telemetry": {"epoch": "33us"}}
    first, second = (
        hopscope.simulate(scenario, tmp_path / name).flow_times().to_pylist()
        for name, scenario in (("plain", plain), ("cut", cut))
    )
    assert len(first) > 300
    assert first == second


def test_tcp_takes_one_thread_and_says_so(cli, tmp_path):
    (tmp_path / "s.yaml").write_text(str(BUSY | {"duration": "20us", "tcp": "cubic"}))
    said = cli("sim", "s.yaml", "-o", "run", "--threads", "4").stderr
    assert "on one thread, since ns-3's TCP cannot be split." in said


def test_the_gain_of_more_cores_is_labelled_as_an_estimate(cli, tmp_path):
    (tmp_path / "s.yaml").write_text(str(BUSY | {"duration": "200us"}))
    said = cli("sim", "s.yaml", "-o", "run", "--threads", "2").stderr
    assert "on 2 threads. An estimate of the gain of more cores over one" in said
    gains = {int(cores): float(gain) for gain, cores in re.findall(r"(\d+\.\d) on (\d+)\b", said)}
    assert list(gains) == [4, 8, 16, 32, 64]
    assert 1 <= gains[4] <= min(4, gains[64])


@pytest.mark.parametrize("threads", ["0", "257"])
def test_a_wrong_number_of_threads_is_refused(cli, tmp_path, threads):
    (tmp_path / "s.yaml").write_text(str(BUSY | {"duration": "1us"}))
    said = cli("sim", "s.yaml", "-o", "run", "--threads", threads, status=2).stderr
    assert "threads: give a number from 1 to 256" in said
    assert not (tmp_path / "run").exists()


def test_progress_follows_the_bytes_and_has_the_time_left(tmp_path):
    traffic = [{"src": f"h{n}", "dst": f"h{n + 4}", "size": "5MB"} for n in range(4)]
    scenario = {"topology": {"star": 8}, "duration": "1ms", "traffic": traffic}
    heard = []
    hopscope.simulate(
        scenario | {"telemetry": {"epoch": "230us"}},
        tmp_path,
        progress=lambda *told: heard.append(told),
    )
    share, words = heard[1]
    assert 0.4 < share < 0.6
    pattern = r"0 of 4 flows done, 0\.230 ms simulated, [\d.]+ million events/s, about \d+ s left"
    assert re.fullmatch(pattern, words)
    assert heard[-1][0] == 1


def test_progress_promises_no_time_from_the_first_instant():
    stopwatch = Stopwatch()
    stopwatch.note_step(time.monotonic(), events=1)
    assert "left" not in stopwatch.words(1000, 1e-7)
    stopwatch = Stopwatch()
    stopwatch.note_step(time.monotonic() - 60, events=1)
    assert stopwatch.words(1000, 0.001).endswith("about 16.7 h left")
