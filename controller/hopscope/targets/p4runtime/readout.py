"""Carries readout requests over PacketOut and PacketIn, and reads the device's clock on the way."""

import asyncio
import itertools
import math
import time
from collections.abc import Sequence

from hopscope.errors import TargetError
from hopscope.model.snapshot import EPOCH_NUMBERS
from hopscope.targets.p4runtime.session import PATIENCE_SECONDS, Session
from hopscope.targets.v1model import in_band

_WINDOW = 16  # BMv2's CPU port queues 64, and packets wait behind requests in its ingress
_QUEUED_REPLIES = 4096
_FIRST_WAIT_SECONDS = 0.03


class ReadoutChannel:
    """The CPU port keeps its order. So a reply shows that the requests before it are answered or
    lost, and a request is never repeated while a copy of it could still take effect.
    """

    def __init__(self, session: Session, boot: int) -> None:
        self._session = session
        self._boot = boot
        self._probes = itertools.count()
        self._best_round_trip_ns = math.inf
        self._live = 0
        self._replies: asyncio.Queue[bytes] = asyncio.Queue(_QUEUED_REPLIES)
        self.turn = asyncio.Lock()  # of one exchange, or of a change of the epoch
        self.clock_offset_ns = 0  # from the device's clock to time.monotonic_ns

    def expect(self, live: int) -> None:
        """Replies must now name this epoch. The clock is measured afresh, since it drifts."""
        self._live = live % EPOCH_NUMBERS
        self._best_round_trip_ns = math.inf

    def take(self, frame: bytes) -> None:
        """From the device."""
        if not self._replies.full():
            self._replies.put_nowait(frame)

    def _probe(self) -> bytes:
        return in_band.request(in_band.PROBE, "latest_arrival", next(self._probes) % 2**32)

    async def check(self) -> None:
        """Raises TargetError if the device has lost its entries."""
        while not await self.exchange([self._probe()]):
            pass

    def _believe(self, reply: in_band.Reply, sent_ns: int) -> None:
        if (reply.boot, reply.live_epoch) != (self._boot, self._live):
            raise TargetError("it has lost its entries, or another client has changed them")
        now_ns = time.monotonic_ns()
        if now_ns - sent_ns < self._best_round_trip_ns:
            self._best_round_trip_ns = now_ns - sent_ns
            self.clock_offset_ns = (sent_ns + now_ns) // 2 - reply.now_ns

    async def exchange(self, frames: Sequence[bytes]) -> list[bytes]:
        async with self.turn:
            return await self._exchange(frames)

    async def _exchange(self, frames: Sequence[bytes]) -> list[bytes]:
        replies = []
        asked: dict[bytes, tuple[int, int, bool]] = {}  # how many it settles, when, and if wanted
        sent = settled = 0
        wait, silent = _FIRST_WAIT_SECONDS, 0.0

        async def ask(frame: bytes, wanted: bool) -> None:
            asked[in_band.subject(frame)] = sent, time.monotonic_ns(), wanted
            await self._session.send_packet(frame)

        while settled < len(frames):
            while sent < min(len(frames), settled + _WINDOW):
                sent += 1
                await ask(frames[sent - 1], True)
            try:
                async with asyncio.timeout(wait):
                    frame = await self._replies.get()
            except TimeoutError:
                if (silent := silent + wait) > PATIENCE_SECONDS:
                    raise TargetError("readouts get no reply: is 510 its CPU port?") from None
                wait = min(2 * wait, PATIENCE_SECONDS / 12)
                await ask(self._probe(), False)
                continue
            if (reply := in_band.parse_reply(frame)) and in_band.subject(frame) in asked:
                upto, sent_ns, wanted = asked.pop(in_band.subject(frame))
                self._believe(reply, sent_ns)
                settled, wait, silent = max(settled, upto), _FIRST_WAIT_SECONDS, 0.0
                replies += [frame] * wanted
        return replies
