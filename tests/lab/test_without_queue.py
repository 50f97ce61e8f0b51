"""A fabric file with no `queue`, which is the default, on links that the kernel shapes."""

import urllib.request

import pytest
import yaml

import hopscope
from support.labs import DIAMOND, address, python, scenario, unsure
from support.live import await_epochs

# About 1.6 Mbit/s for five seconds, in one flow.
FLOOD = """import socket, sys, time
sender, end = socket.socket(2, 2), time.monotonic() + 5
while time.monotonic() < end:
    for _ in range(2):
        sender.sendto(bytes(1000), (sys.argv[1], 9))
    time.sleep(0.01)"""
# Poisson arrivals at about half of 500 kbit/s, which overflow a shallow queue now and then.
TRICKLE = """import random, socket, sys, time
dice, sender, now = random.Random(1), socket.socket(2, 2), time.monotonic()
for _ in range(1600):
    now += dice.expovariate(110)
    time.sleep(max(0, now - time.monotonic()))
    sender.sendto(bytes(dice.randint(100, 400)), (sys.argv[1], 9))"""


def without_queues(lab, path):
    data = yaml.safe_load(lab.fabric_file.read_text())
    for place in (data, *data["links"]):
        if isinstance(place, dict):
            place.pop("queue", None)
    data.pop("ecn", None)
    path.write_text(yaml.safe_dump(data | {"cc": "none", "repair": True}))
    return path


@pytest.mark.slow
def test_a_shallow_queues_scattered_drops_are_no_lossy_link(switch, tmp_path):
    data = scenario(topology=DIAMOND, cc="none", telemetry={"losses": 400, "epoch": "2s"})
    with hopscope.Lab(data, None, switch=switch) as lab:
        for port in (2, 3):
            shaper = f"qdisc replace dev s1-eth{port} root tbf rate 500kbit burst 520 limit 520"
            lab.run("s1", ["tc", *shaper.split()])
        fabric = without_queues(lab, tmp_path / "fabric.yaml")
        with hopscope.Controller(fabric, tmp_path / "run") as controller:
            await_epochs(controller.folder)
            lab.run("h0", python(TRICKLE, address("h2")))
            await_epochs(controller.folder, 3)
    incidents = unsure((run := controller.run()).diagnose)
    assert sum(row["packets"] for row in incidents) > 60
    assert not any(row["fault"] for row in incidents) and not len(run.repairs())


def test_congestion_is_no_fault_and_repair_leaves_it_alone(switch, tmp_path):
    data = scenario(topology=DIAMOND, cc="none", telemetry={"losses": 400, "epoch": "2s"})
    with hopscope.Lab(data, None, switch=switch) as lab:
        for port in (2, 3):
            shaper = f"qdisc replace dev s1-eth{port} root tbf rate 500kbit burst 4300 limit 8kb"
            lab.run("s1", ["tc", *shaper.split()])
        fabric = without_queues(lab, tmp_path / "fabric.yaml")
        with hopscope.Controller(fabric, tmp_path / "run", metrics="127.0.0.1:0") as controller:
            await_epochs(controller.folder)
            with lab.popen("h0", python(FLOOD, address("h2"))):
                (report,) = await_epochs(controller.folder, 2)[-1:]
                with urllib.request.urlopen(f"http://{controller.metrics_address}/metrics") as page:
                    metrics = page.read().decode()
            await_epochs(controller.folder, 3)

    run = controller.run()
    lost = sum(row["lost"] for row in unsure(run.loss, switch="s1") if row["from"] == "s1")
    incidents = unsure(run.diagnose)
    assert lost > 200 and not any(row["fault"] for row in incidents) and not len(run.repairs())
    port = max((row for row in unsure(run.ports, switch="s1")), key=lambda row: row["tx_packets"])
    (live,) = (
        reading
        for reading in report.ports
        if (reading.switch, reading.peer) == ("s1", port["peer"])
    )
    stored = {
        row["cause"]
        for row in run.coverage(since=report.start_ns, until=report.stop_ns).to_pylist()
    }
    assert {gap.cause for gap in report.gaps} == stored - {"unconfirmed"}
    worst = max(incidents, key=lambda row: row["packets"])
    # The lab shapes a link behind the switch's own interface, so neither switch sees that queue.
    assert worst["cause"] == "unknown" and "congestion" in worst["candidates"]
    assert port["max_queue_bytes"] is port["drop_buffer"] is None
    assert not live.HasField("max_queue_bytes") and "no-queue-counters" in stored
    labels = f'peer="{port["peer"]}",port="{port["port"]}",switch="s1"'
    assert f"speed_bytes{{{labels}" in metrics and f"peak_queue_bytes{{{labels}" not in metrics
    assert 'coverage_gaps{cause="no-queue-counters"} 0.0' not in metrics
    with pytest.warns(hopscope.IncompleteWarning, match="nothing counts the backlog"):
        run.ports(since=report.start_ns, until=report.stop_ns)
