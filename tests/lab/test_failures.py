"""When the controller or a switch fails, no loss is invented and nothing stored is lost."""

import re
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
import yaml

import hopscope
from support.labs import address, background, nft_drop, numbered_packets, scenario, unsure
from support.live import HOPSCOPE, await_epochs, free_address
from support.lossy_proxy import lossy_proxy

pytestmark = pytest.mark.slow

DOOMED = "ip saddr 11.0.0.1 ip id 100-109"


@contextmanager
def daemon(fabric, run):
    command = [HOPSCOPE, "controller", fabric, "-o", run]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("recording into" in line for line in process.stderr)
            yield process
        finally:
            process.kill()


@contextmanager
def pings(lab):
    """Steady traffic from h1 to h2. Afterwards the list has how many got no answer."""
    unanswered = []
    with background(lab, "h1", ["ping", "-q", "-i0.005", "-w300", address("h2")], ending=2) as ping:
        yield unanswered
        ping.send_signal(2)
        sent, answered = re.search(r"(\d+) packets transmitted, (\d+)", ping.stdout.read()).groups()
    assert int(answered) > 100
    unanswered.append(int(sent) - int(answered))


def lose_ten(lab, run):
    lab.run("h0", numbered_packets("h2", 91, 30))
    await_epochs(run, 3)


def test_kill_9_of_the_controller_and_a_takeover(switch, tmp_path):
    run = tmp_path / "run"
    with hopscope.Lab(scenario(), None, switch=switch) as lab, ExitStack() as stack:
        nft_drop(lab, "s1", "s1-eth2", DOOMED)
        controller = stack.enter_context(daemon(lab.fabric_file, run))
        with pings(lab) as unanswered:
            for moment in (0, 0.83, 0.95):  # while it waits, turns and reads out
                lose_ten(lab, run)
                lab.run("h0", ["sleep", str(moment)])
                controller.kill()
                controller.wait()
                stored = hopscope.Run(run)
                lab.run("h0", numbered_packets("h2", 91, 30))  # in the gap
                controller = stack.enter_context(daemon(lab.fabric_file, run))
            lose_ten(lab, run)
            controller.terminate()
            assert controller.wait() == 0
    assert unanswered[0] <= 1  # the last may be under way

    after = hopscope.Run(run)
    for table in ("epochs", "flows", "link_epochs", "lost_packets", "ports"):
        rows = after.table(table).to_pylist()
        assert all(row in rows for row in stored.table(table).to_pylist())
    links = unsure(after.loss)
    assert {(r["from"], r["to"]): r["lost"] for r in links if r["lost"]} == {("s1", "s2"): 40}
    assert [(row["unknown_epochs"], row["complete"]) for row in links] == [(3, False)] * 8
    assert all(row["packets"] is None for row in unsure(after.flows))


def test_a_restarted_switch_is_programmed_again(switch, tmp_path):
    run = tmp_path / "run"
    with hopscope.Lab(scenario(), run, switch=switch) as lab:
        nft_drop(lab, "s1", "s1-eth2", DOOMED)
        with pings(lab) as unanswered:
            lose_ten(lab, run)
            lab.restart_switch("s2")
            await_epochs(run)
            lose_ten(lab, run)
    assert unanswered[0] > 0

    links = {(row["from"], row["to"]): row for row in unsure(hopscope.Run(run).loss)}
    assert {link: row["lost"] for link, row in links.items()} == {
        ("s1", "s2"): 20,
        ("s2", "s1"): 0,
        ("s2", "h2"): 0,
        ("h2", "s2"): 0,
    }
    assert all(row["unknown_epochs"] > 0 for row in links.values())
    assert all(row["complete"] for row in hopscope.Run(run).flows(switch="s1").to_pylist())
    with pytest.warns(hopscope.HopscopeWarning) as caught:
        hopscope.Run(run).loss()
    assert "may be the emulator's own" in str(caught[-1].message)
    assert "not counted at s2" in hopscope.Run(run).manifest.notes[-1]


def test_lost_readout_replies_are_asked_for_again(switch, tmp_path):
    run, fabric = tmp_path / "run", tmp_path / "fabric.yaml"
    with hopscope.Lab(scenario(), None, switch=switch) as lab, ExitStack() as stack:
        data = yaml.safe_load(lab.fabric_file.read_text())
        relays = []
        for node in (*data["switches"], *data["hosts"]):
            node["grpc"], target = free_address(), node["grpc"]
            relays.append(stack.enter_context(lossy_proxy(node["grpc"], target, 0.05)))
        fabric.write_text(yaml.safe_dump(data))
        nft_drop(lab, "s1", "s1-eth2", DOOMED)
        with daemon(fabric, run) as controller:
            with pings(lab):
                for _ in range(3):
                    lose_ten(lab, run)
            controller.terminate()
            assert controller.wait() == 0
    assert all(relay.lost > 0 for relay in relays)

    (link,) = hopscope.Run(run).loss().to_pylist()
    assert (link["from"], link["to"], link["lost"], link["complete"]) == ("s1", "s2", 30, True)
    rows = hopscope.Run(run).flows(src="h0").to_pylist()
    assert {r["switch"]: r["packets"] for r in rows if r["proto"] == 200} == {"s1": 90, "s2": 60}
