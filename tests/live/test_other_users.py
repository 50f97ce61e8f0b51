"""Our servers take the calls of their own user, and refuse those of the machine's other users."""

import json
import os
import pwd
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import hopscope
from hopscope.system.admission import Admission
from support.live import (
    HOPSCOPE,
    fabric_file,
    free_address,
    make_certificates,
    running_switch,
)
from support.namespaces import namespaces

# It changes its user after it has read its modules and keys, and before its first call connects.
CALLER = """
import json, os, sys, grpc
uid, address, methods, files = json.loads(sys.argv[1])
keys = [open(files[role], "rb").read() for role in ("ca", "key", "cert") if files]
options = [("grpc.enable_http_proxy", 0)]
channel = (grpc.secure_channel(address, grpc.ssl_channel_credentials(*keys), options) if keys
           else grpc.insecure_channel(address, options))
os.setuid(uid)
for method in methods:
    try:
        next(channel.stream_stream(method)(iter([b""]), timeout=60), None)
        print("OK")
    except grpc.RpcError as error:
        print(error.code().name)
sys.stdout.flush()
os._exit(0)  # gRPC can hang as it shuts down
"""
API = [f"/hopscope.v1.Controller/{name}" for name in ("Query", "Restore", "Epochs", "Losses")]
P4RUNTIME = [
    f"/p4.v1.P4Runtime/{name}"
    for name in (
        "Capabilities",
        "StreamChannel",
        "Read",
        "Write",
        "GetForwardingPipelineConfig",
        "SetForwardingPipelineConfig",
    )
]
SERVED = ["OK", "OK", *["NOT_FOUND"] * 4]  # an empty request is for device 0
DENIED = ["PERMISSION_DENIED"]


@pytest.fixture
def nobody(monkeypatch):
    if os.geteuid() != 0:
        pytest.skip("a client that runs as another user needs root")
    monkeypatch.delenv("SUDO_UID", raising=False)
    return pwd.getpwnam("nobody").pw_uid


def call(uid, address, methods=P4RUNTIME, files=None, prefix=()):
    command = [*prefix, sys.executable, "-c", CALLER, json.dumps([uid, address, methods, files])]
    return subprocess.check_output(command, text=True, timeout=120).split()


def test_the_api_refuses_another_user_unless_it_is_allowed(nobody, tmp_path):
    fabric = fabric_file(tmp_path, f"unix:{tmp_path}/absent")
    with hopscope.Controller(fabric, tmp_path / "run") as controller:
        assert call(nobody, controller.address, API) == DENIED * 4
        assert call(0, controller.address, API[1:3]) == ["INVALID_ARGUMENT", "OK"]
    with hopscope.Controller(fabric, tmp_path / "run", allow_users=["nobody"]) as controller:
        assert call(nobody, controller.address, API[1:3]) == ["INVALID_ARGUMENT", "OK"]
        assert call(nobody - 1, controller.address, API) == DENIED * 4


def test_a_switch_refuses_another_user(nobody):
    with running_switch("embedded", address := free_address()):
        assert call(nobody, address) == DENIED * 6
        assert call(0, address) == SERVED


def test_a_switch_takes_allowed_users_and_the_one_who_ran_sudo(nobody, monkeypatch):
    monkeypatch.setenv("SUDO_UID", "12345")
    with running_switch("embedded", address := free_address(), options=["--allow-user", "nobody"]):
        assert [call(uid, address) for uid in (nobody, 12345, 12346)] == [
            SERVED,
            SERVED,
            DENIED * 6,
        ]


def test_an_agent_on_all_interfaces_refuses_local_users_at_each_address(nobody):
    with namespaces(2, ipv6=True) as (here, there):
        here.wire("eth0", there, "eth0")
        here.wire("stack", there, "eth1")
        here.wire("admin", there, "admin")
        for command in ("link set lo up", "addr add 10.9.0.1/24 dev admin"):
            here.run(f"ip {command}")
        there.run("ip addr add 10.9.0.2/24 dev admin")
        agent = f"{HOPSCOPE} agent --port eth0@stack --listen [::]:9559"
        with here.background(agent, stderr=subprocess.PIPE) as process:
            assert "from another machine" in process.stderr.readline()
            assert "serves P4Runtime" in process.stderr.readline()
            for host in ("127.0.0.1", "127.0.0.9", "[::1]", "10.9.0.1"):
                assert call(nobody, f"{host}:9559", prefix=here.prefix) == DENIED * 6
                assert call(0, f"{host}:9559", prefix=here.prefix) == SERVED
            assert call(nobody, "10.9.0.1:9559", prefix=there.prefix) == SERVED


def test_a_unix_socket_is_private_whatever_the_umask(nobody):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        address = f"unix:{folder}/switch"
        with running_switch("embedded", address, prefix=["sh", "-c", 'umask 0; exec "$@"', "sh"]):
            assert call(nobody, address) == ["UNAVAILABLE"] * 6
            Path(folder, "switch").chmod(0o666)
            assert call(nobody, address) == SERVED


def test_with_tls_the_certificate_decides(nobody, tmp_path):
    ours, theirs = make_certificates(tmp_path / "keys")
    options = [f"--{role}={file}" for role, file in ours.items()]
    with running_switch("embedded", address := free_address(), options=options):
        assert call(nobody, address, files=theirs) == SERVED


def test_a_client_that_has_closed_its_socket_is_not_taken_for_root():
    admission = Admission([])
    with socket.create_server(("127.0.0.1", 0)) as server:
        admission.port = server.getsockname()[1]
        with socket.create_connection(server.getsockname()) as client:
            peer = f"ipv4:127.0.0.1:{client.getsockname()[1]}"
            assert admission.refusal(peer) is None
        assert "unknown" in admission.refusal(peer)


def test_an_allowance_that_cannot_act_is_an_error(cli, tmp_path):
    assert (
        "no user 'no one'"
        in cli("switch", "--listen", "127.0.0.1:0", "--allow-user", "no one", status=2).stderr
    )
    refused = cli("switch", "--listen", f"unix:{tmp_path}/s", "--allow-user", "0", status=2)
    assert "the mode of the socket's file decides" in refused.stderr
