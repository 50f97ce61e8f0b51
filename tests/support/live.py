"""Switches that run, without interfaces unless they are given some, and fabrics of them."""

import itertools
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from hopscope.live.lab.switches import command
from support import wait_for
from support.namespaces import require

HOPSCOPE = str(Path(sys.executable).with_name("hopscope"))
SWITCHES = ("embedded", "bmv2")


def require_switch(kind):
    if kind == "bmv2":
        require("simple_switch_grpc")
    return kind


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def _accepts(address):
    is_unix = address.startswith("unix:")
    host, _, port = address.rpartition(":")
    with socket.socket(socket.AF_UNIX if is_unix else socket.AF_INET) as probe:
        return probe.connect_ex(port if is_unix else (host, int(port))) == 0


@contextmanager
def serving(arguments, address):
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: process.poll() is not None or _accepts(address))
            assert process.poll() is None, f"{arguments} did not start"
            yield process
        finally:
            process.kill()


def running_switch(kind, address, interfaces=None, prefix=(), options=()):
    arguments = command(require_switch(kind), interfaces or {}, address)
    return serving([*prefix, *arguments, *options], address)


def fabric_file(folder, address, **changes):
    """One switch, whose ports are not numbered from 0, between two hosts."""
    data = {
        "switches": [{"name": "s1", "grpc": address}],
        "hosts": [
            {"name": "h1", "address": "10.0.0.1", "mac": "02:00:00:00:00:01"},
            {"name": "h2", "address": "10.0.0.2", "mac": "02:00:00:00:00:02"},
        ],
        "links": [["h1", "s1:7"], ["s1:3", "h2"]],
        "telemetry": {"epoch": "200ms", "flows": 64, "losses": 64},
        "api": {"listen": "127.0.0.1:0"},
    }
    path = folder / "fabric.yaml"
    path.write_text(yaml.safe_dump(data | changes))
    return path


def await_epochs(where, count=1, known=True, **tls):
    """The next reports of a running controller; with `known`, those in which nothing is unknown."""
    import hopscope

    def is_whole(report):
        unknown = any(event.kind == event.UNKNOWN for event in report.losses)
        return not unknown and all(port.known for port in report.ports)

    with hopscope.Client(where, **tls) as client:
        reports = itertools.islice(client.epochs(), 600)
        found = list(itertools.islice(filter(is_whole if known else None, reports), count))
    if len(found) < count:
        pytest.fail(f"{where} gave only {len(found)} of {count} epochs")
    return found


def make_certificates(folder, names=("server", "client")):
    """A CA, and for each name the files of a certificate for localhost that it has signed."""
    require("openssl")
    folder.mkdir()

    def make(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        arguments = ["openssl", "req", "-x509", *key, *files, *options]
        subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
        paths = {"ca": "ca.pem", "cert": f"{name}.pem", "key": f"{name}.key"}
        return {role: str(folder / file) for role, file in paths.items()}

    make("ca")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    signed += ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    return [make(name, *signed) for name in names]
