"""Each of the paper's causes is planted under Linux's TCP, and `why_slow` must name it."""

import socket
import time

import pytest

from support.linux_tcp import PORT, drain
from support.namespaces import set_kernel

SEGMENT = 1448
DATA, ACKS = f"tcp dport {PORT} meta length > 200", f"tcp sport {PORT}"


@pytest.fixture
def slowest(path):
    path.without_offloads()

    def run(send, **options):
        with path.recording():
            path.transfer(send, **options)
        rows = path.merged().why_slow().to_pylist()
        assert sum(row["time_ns"] for row in rows) == rows[0]["elapsed_ns"] - rows[0]["ideal_ns"]
        assert rows[0]["share"] > 0.5, rows
        return rows[0]["part"], rows[0]["reason"]

    return run


def segments(count):
    """The connection stays open until they have arrived, so that no FIN asks for an ACK."""

    def send(client):
        client.sendall(bytes(count * SEGMENT))
        client.recv(1)

    def receive(accepted):
        left = count * SEGMENT
        while left:
            left -= len(accepted.recv(left))
        accepted.send(b"!")
        drain(accepted)

    return {"send": send, "receive": receive}


def as_in_the_paper(path):
    """Today's RACK and tail-loss probes need SACK, and end most of the paper's waits early."""
    set_kernel(path.a, "ipv4/tcp_sack", 0)


@pytest.mark.parametrize("has_probes", [True, False])
def test_a_tail_drop(path, slowest, has_probes):
    set_kernel(path.a, "ipv4/tcp_early_retrans", 3 * has_probes)
    path.rule(f"{DATA} numgen inc mod 100000 == 7 drop")
    assert slowest(**segments(8)) == ("timeout", "tail-drop")


def test_too_few_duplicate_acks(path, slowest):
    as_in_the_paper(path)
    path.rule(f"{DATA} numgen inc mod 100000 == 2 drop")
    assert slowest(**segments(5)) == ("timeout", "too-few-duplicate-acks")


def test_a_late_fast_retransmit(path, slowest):
    as_in_the_paper(path)
    set_kernel(path.a, "ipv4/tcp_reordering", 30)
    path.rule(f"{DATA} numgen inc mod 100000 == 2 drop")

    def send(client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for _ in range(40):
            client.sendall(bytes(SEGMENT))
            time.sleep(0.002)

    assert slowest(send) == ("late-fast-retransmit", None)


def test_a_timeout_that_is_shorter_than_the_delay_of_an_ack(path, slowest):
    path.a.run("ip route change default via 10.0.1.1 rto_min 4ms")
    as_in_the_paper(path)

    def send(client):
        time.sleep(0.002)
        client.send(b"a request")
        time.sleep(0.1)

    def receive(accepted):
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 0)
        time.sleep(0.1)
        drain(accepted)

    assert slowest(send, receive=receive) == ("timeout", "delayed-ack")


def test_lost_acks(path, slowest):
    path.rule(f"{ACKS} tcp flags == ack numgen inc mod 100000 < 3 drop")

    def send(client):
        client.sendall(bytes(2 * SEGMENT))
        time.sleep(0.5)

    assert slowest(send) == ("timeout", "lost-acks")


def test_a_lost_handshake(path, slowest):
    path.rule(f"tcp dport {PORT} numgen inc mod 100000 == 0 drop")
    assert slowest(**segments(3)) == ("timeout", "lost-handshake")


def test_a_closed_receive_window(slowest):
    def receive(accepted):
        time.sleep(0.5)
        drain(accepted)

    found = slowest(lambda client: client.sendall(bytes(10**6)), receive=receive)
    assert found == ("receive-window", None)


def test_a_paced_sender_is_not_held_by_its_receiver(slowest):
    def send(client):
        client.setsockopt(socket.SOL_SOCKET, 47, 500_000)  # SO_MAX_PACING_RATE
        client.sendall(bytes(200_000))

    assert slowest(send) == ("rate-limit", None)


def test_an_idle_application(slowest):
    def send(client):
        for _ in range(3):
            client.sendall(bytes(100_000))
            time.sleep(0.15)

    assert slowest(send) == ("idle-application", None)


def test_a_delayed_ack_that_nagle_waits_for(slowest):
    def send(client):
        for _ in range(8):
            client.send(b"head")
            client.send(b"body")
            client.recv(1)

    def receive(accepted):
        for _ in range(8):
            accepted.recv(4), accepted.recv(4)
            accepted.send(b"!")
        drain(accepted)

    assert slowest(send, receive=receive) == ("delayed-ack", None)


def test_a_transfer_at_its_links_rate_has_no_stall(path):
    path.limit("100mbit")
    with path.recording():
        path.transfer(lambda client: client.sendall(bytes(5_000_000)))
    rows = path.merged().why_slow("a:b").to_pylist()
    assert rows[0]["ideal_ns"] == pytest.approx(5e6 * 8 * 1514 / 1448 / 0.1, rel=0.1)
    stalls = (row for row in rows if row["part"] not in ("queueing", "congestion-control"))
    assert sum(row["time_ns"] for row in stalls) < 0.1 * rows[0]["elapsed_ns"]
