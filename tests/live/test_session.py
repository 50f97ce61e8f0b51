"""No request of a session waits for ever, whatever becomes of its switch."""

import asyncio
import signal

import pytest

import hopscope
from hopscope.model.fabric import load_fabric
from hopscope.system import background
from hopscope.targets.p4runtime.session import Session
from support.live import fabric_file, free_address, running_switch


@pytest.fixture
def in_session(tmp_path):
    """Runs `act(session, switch)` as the switch's primary."""

    async def run(act, address, switch):
        (node,) = [node for node in load_fabric(fabric_file(tmp_path, address)).nodes if node.grpc]
        session = Session(node, None)
        try:
            await session.bid(1)
            await act(session, switch)
        finally:
            await session.close()

    with running_switch("embedded", address := free_address()) as switch:
        yield lambda act: background.start(run(act, address, switch)).result(timeout=60)


def test_a_packet_that_is_sent_as_the_connection_closes_is_given_up(in_session):
    async def act(session, switch):
        switch.kill()
        with pytest.raises(hopscope.TargetError):
            await session.until_outbid()
        await asyncio.gather(session.send_packet(bytes(64)), session.close())

    with pytest.raises(hopscope.TargetError):
        in_session(act)


def test_packets_that_a_stopped_switch_does_not_take_are_given_up(in_session):
    async def act(session, switch):
        switch.send_signal(signal.SIGSTOP)
        try:
            for _ in range(64):
                await session.send_packet(bytes(1 << 20))
        finally:
            switch.kill()

    with pytest.raises(hopscope.TargetError, match="no answer in 3 s"):
        in_session(act)
