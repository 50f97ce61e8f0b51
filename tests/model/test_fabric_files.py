import re

import pytest

import hopscope

FABRIC = """\
switches:
  - {name: s1, grpc: 127.0.0.1:9559}
  - {name: s2, grpc: 127.0.0.1:9559, device-id: 2}
hosts:
  - {name: h1, address: 10.0.0.1, mac: 02:00:00:00:00:01}
  - {name: h2, address: 10.0.0.2, mac: 02-00-00-00-00-AB, grpc: unix:/run/h2}
links:
  - [h1, s1:1]
  - {ends: [s1:2, s2:2], rate: 10Mbps}
  - [s2:1, h2]
"""


def load(tmp_path, text):
    (tmp_path / "f.yaml").write_text(text)
    return hopscope.Controller(tmp_path / "f.yaml", tmp_path / "run").fabric


def test_the_defaults(tmp_path):
    data = load(tmp_path, FABRIC).to_data()
    assert (data["telemetry"]["epoch"], data["cc"]["name"]) == ("1s", "none")
    assert data["api"] == {"listen": "127.0.0.1:9560"}
    assert data["hosts"][1]["mac"] == "02:00:00:00:00:ab"
    assert load(tmp_path, FABRIC + "queue: 100KB\n").to_data()["cc"]["name"] == "hpcc"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("s1:1]", "s1]", ":8: links[0]: s1 needs a port from 0 to 509"),
        ("s1:1]", "s1:510]", ":8: links[0]: s1 needs a port"),
        ("s1:1]", "s1:2]", ":9: links[1]: two links end at s1:2"),
        ("[h1,", "[h1:0,", ":8: links[0]: write h1 alone"),
        ("[h1,", "[h3,", ":8: links[0]: unknown node 'h3'"),
        ("device-id: 2", "device-id: 1", ":3: switches[1]: s1 has the same grpc address"),
        ("device-id", "device_id", ":3: switches[1].device_id: unknown key; did you mean"),
        (":9559}", "}", ":2: switches[0].grpc: '127.0.0.1' is not HOST:PORT"),
        (", grpc: 127.0.0.1:9559}", "}", ":2: switches[0]: the key 'grpc' is missing"),
        (":00:01}", "}", ":5: hosts[0].mac: '02:00:00:00' is no MAC address"),
        ("10.0.0.2", "10.0.0.1", ":6: hosts[1]: h1 and h2 both have the address"),
        ("", "cc: hpcc\n", ":1: cc: HPCC needs a `queue` on every link"),
        (
            "",
            "telemetry: {epoch: 10ms}\n",
            ":1: telemetry.epoch: a live epoch lasts at least 100ms",
        ),
        ("", "telemetry: {flows: 100000}\n", ": telemetry.flows: s1 would need"),
        ("", "telemetry: {losses: 20000}\n", ": telemetry.losses: s1 would need"),
        ("", "acl: [{dst: h9}]\n", ":1: acl[0].dst:"),
        ("", "keep: {size: 1KB}\n", ":1: keep.size: should be greater"),
        ("", "tls: {ca: a, cert: b, key: c}\n", ":1: tls.ca: there is no file"),
        ("", "tls: {ca: f.yaml, cert: f.yaml, key: f.yaml}\n", ":1: tls.ca: "),
    ],
)
def test_an_error_names_its_place(old, new, message, tmp_path):
    with pytest.raises(hopscope.InputError, match=re.escape(f"f.yaml{message}")):
        load(tmp_path, FABRIC.replace(old, new, 1))
    assert not (tmp_path / "run").exists()
