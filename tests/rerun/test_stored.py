"""Records that an earlier build has stored. `data/linux` has both ends of one lossy transfer."""

import hashlib
from pathlib import Path

import hopscope

DATA = Path(__file__).parent / "data"


def test_sql_prints_a_record_in_hexadecimal(cli):
    said = cli(
        "sql", DATA / "linux", "SELECT setup, lower(hex(setup)) FROM records", "--format", "csv"
    )
    printed, expected = said.stdout.splitlines()[1].split(",")
    assert printed == expected


def test_a_stored_record_of_linux_gives_the_same_capture(tmp_path):
    packets = hopscope.Run(DATA / "linux").rerun(pcap=tmp_path / "again.pcap").to_pylist()
    assert sum(p["payload_bytes"] for p in packets if not p["resent"]) == 100_000
    assert sum(p["lost"] is True for p in packets) == 2
    digest = hashlib.sha256((tmp_path / "again.pcap").read_bytes()).hexdigest()
    assert digest.startswith("e1fbda33ac9e7cf8")
