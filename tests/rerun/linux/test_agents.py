"""Connections of the agent come back as they were on the wire."""

import time
from contextlib import ExitStack

import pytest
from scapy.layers.inet import IP
from scapy.utils import rdpcap

import hopscope
from hopscope.agent import Port
from support.labs import require_lab, scenario
from support.namespaces import namespaces


def test_every_verb_comes_back_from_the_runs_of_two_agents(tmp_path):
    with namespaces(2) as hosts, ExitStack() as stack:
        hosts[0].wire("eth0", hosts[1], "eth0")

        def start(n):
            folder, port = tmp_path / f"h{n}", Port("eth0", "100Mbps")
            return hopscope.Agent(port, f"10.0.0.{n + 1}", record=folder, host=f"h{n}")

        for n, host in enumerate(hosts):
            host.run(f"ip address add 10.0.0.{n + 1}/24 dev eth0")
        a, b = (stack.enter_context(hosts[n].call(lambda n=n: start(n))) for n in (0, 1))
        near, far = a.open(), b.open()
        near.connect(far.endpoint), far.connect(near.endpoint)
        key = b.expose(bytearray(b"secret" * 10_000), read=True, write=True)
        a.wait(near.read(bytearray(30_000), key), near.write(b"secret" * 900, key, immediate=7))
        b.wait(far.send(b"secret" * 500))
        time.sleep(0.05)
    run = hopscope.merge([tmp_path / "h0", tmp_path / "h1"], tmp_path / "both")
    packets = [packet for packet in run.rerun("h0:h1").to_pylist() if not packet["resent"]]
    kinds = {(packet["src_host"], packet["flags"].partition("-")[0]) for packet in packets}
    assert kinds >= {("h0", "write"), ("h1", "send"), ("h0", "ack"), ("h1", "ack")}
    assert sum(p["payload_bytes"] for p in packets if p["src_host"] == "h1") == 33_000
    assert not any(packet["lost"] for packet in packets)
    with pytest.warns(hopscope.IncompleteWarning, match="other end"):
        hopscope.Run(tmp_path / "h0").rerun()
    with pytest.raises(hopscope.InputError, match="at the same time"):
        hopscope.merge([tmp_path / "h0"] * 2, tmp_path / "twice")


@pytest.mark.parametrize("cc", ["hpcc", pytest.param("timely", marks=pytest.mark.slow)])
def test_the_labs_connections_come_back_as_they_were_captured(tmp_path, cc):
    require_lab()
    lossy = {"kind": "random", "link": ["s1", "s2"], "rate": 0.05}
    traffic = [{"src": src, "dst": "h2", "size": "150KB"} for src in ("h0", "h1")]
    keys = scenario(traffic=traffic, faults=[lossy], pcap=[["s1", "h0"]], record=True, cc=cc)
    run = hopscope.run_lab(keys, tmp_path / "run", switch="embedded")
    packets = run.rerun(pcap=tmp_path / "again.pcap").to_pylist()

    def sent_by_h0(capture, tag_bytes):
        found = (frame[IP] for frame in rdpcap(str(capture)) if IP in frame)
        return [(ip.id, ip.original[20 + tag_bytes :]) for ip in found if ip.src == "11.0.0.1"]

    again = sent_by_h0(tmp_path / "again.pcap", 0)
    captured = sent_by_h0(run.folder / "captures/s1+h0.pcap", 12)
    assert len(again) == len(captured) > 150
    for (ip_id, headers), (captured_id, packet) in zip(again, captured, strict=True):
        assert (ip_id, headers) == (captured_id, packet[: len(headers)])
    lost = sorted((p["src"], p["dst"], p["ip_id"]) for p in packets if p["lost"])
    assert lost and lost == sorted(
        (p["src"], p["dst"], p["ip_id"]) for p in run.lost_packets().to_pylist()
    )
