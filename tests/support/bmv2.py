"""Real BMv2, on Unix sockets: programmed over P4Runtime, and fed frames one at a time."""

import asyncio
import queue
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import finsy
import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from hopscope.targets.p4runtime.codec import _joined
from hopscope.targets.v1model import in_band
from hopscope.targets.v1model.entries import Operation
from support import COMPILED
from support.namespaces import require

# BMv2 gives each port to one of four egress threads, by its number modulo 4. Ports on the CPU
# port's thread keep their order, so a readout's reply shows that the frames before it are through.
ORDERED_PORTS = (2, 6, 10, 258, 506)

_TIMEOUT_SECONDS = 60
_WINDOW = 32  # the CPU port queues 64


def _frame_message():
    """Both directions of BMv2's PacketStream have these fields."""
    file = descriptor_pb2.FileDescriptorProto(name="frame.proto", syntax="proto3")
    message = file.message_type.add(name="Frame")
    kinds = {"id": "UINT64", "device_id": "UINT64", "port": "UINT32", "packet": "BYTES"}
    for number, (name, kind) in enumerate(kinds.items(), start=1):
        message.field.add(name=name, number=number, type=f"TYPE_{kind}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame"))


_Frame = _frame_message()


def _table_entries(entries, schema):
    kinds = {field.name: field for field in schema.tables[entries.table].match_fields}
    for row in range(entries.count):
        match = {}
        for name, column in entries.keys.items():
            value = _joined(column[row])
            if name not in entries.masks:
                match[name] = value
            elif mask := _joined(entries.masks[name][row]):
                is_lpm = kinds[name].match_type == finsy.p4schema.P4MatchType.LPM
                match[name] = (value, mask.bit_count() if is_lpm else mask)
        params = {name: _joined(column[row]) for name, column in entries.params.items()}
        yield finsy.P4TableEntry(
            entries.table,
            match=finsy.P4TableMatch(match),
            action=finsy.P4TableAction(entries.action, **params),
            priority=int(entries.priority[row]) if len(entries.priority) else 0,
            is_default_action=entries.operation == Operation.SET_DEFAULT,
        )


class Bmv2(in_band.InBandRegisters):
    """A `Device`. It reads out with PacketOut, unless its frames go through the packet stream."""

    def __init__(self, runner, client, stream):
        super().__init__(self._through_stream if stream else self._through_cpu_port)
        self._runner = runner
        self._client = client
        self._stream = stream

    def exchange(self, frames):
        return self._exchange(frames)

    def write(self, entries):
        updates = list(_table_entries(entries, self._client.p4info))
        calls = {
            Operation.WRITE: self._client.insert,
            Operation.ERASE: self._client.delete,
            Operation.SET_DEFAULT: self._client.modify,
        }
        self._runner.run(calls[entries.operation](updates))

    def modify(self, entries):
        self._runner.run(self._client.modify(list(_table_entries(entries, self._client.p4info))))

    def _through_cpu_port(self, frames):
        async def ask(window):
            replies = self._client.read_packets(queue_size=2 * _WINDOW)
            first = asyncio.ensure_future(anext(replies))
            await asyncio.sleep(0)
            await self._client.write([finsy.P4PacketOut(frame) for frame in window])
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                got = [await first] + [await anext(replies) for _ in window[1:]]
            await replies.aclose()
            return [packet.payload for packet in got]

        windows = (frames[at : at + _WINDOW] for at in range(0, len(frames), _WINDOW))
        return [reply for window in windows for reply in self._runner.run(ask(window))]

    def _through_stream(self, frames):
        replies = []
        for at in range(0, len(frames), _WINDOW):
            window = frames[at : at + _WINDOW]
            for frame in window:
                self._stream.put(in_band.CPU_PORT, frame)
            replies += [self._stream.get()[1] for _ in window]
        return replies

    def send(self, port, frame):
        """The port and the frame that come out, or None."""
        marker = in_band.request(0xFF, "serials", 0xFFFF_FFFF)
        self._stream.put(port, frame)
        self._stream.put(in_band.CPU_PORT, marker)
        output = self._stream.get()
        if output[0] == in_band.CPU_PORT and output[1][:16] == marker[:16]:
            return None
        self._stream.get()
        return output


class _PacketStream:
    def __init__(self, channel):
        self._outgoing = queue.SimpleQueue()
        self._incoming = channel.stream_stream(
            "/p4.bm.DataplaneInterface/PacketStream", _Frame.SerializeToString, _Frame.FromString
        )(iter(self._outgoing.get, None), wait_for_ready=True, timeout=1800)

    def put(self, port, frame):
        self._outgoing.put(_Frame(device_id=1, port=port, packet=frame))

    def get(self):
        message = next(self._incoming)
        return message.port, message.packet

    def close(self):
        self._outgoing.put(None)


@contextmanager
def running_bmv2(program, folder=COMPILED, *, interfaces=None, prefix=()):
    """With `interfaces`, by port, it uses those and its real CPU port. Otherwise, a stream."""
    require("simple_switch_grpc")
    with ExitStack() as stack:
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        control, data = (f"unix:{sockets / name}" for name in ("control", "data"))
        command = [*prefix, "simple_switch_grpc", "--no-p4", "--device-id", "1", "-L", "off"]
        command += [f"--interface={port}@{name}" for port, name in (interfaces or {}).items()]
        command += ["--", "--grpc-server-addr", control]
        streamed = interfaces is None
        command += ["--dp-grpc-server-addr", data] if streamed else ["--cpu-port", "510"]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        stack.callback(process.kill)
        while not (sockets / "control").exists():
            assert process.poll() is None, "BMv2 did not start"
            time.sleep(0.02)

        options = finsy.SwitchOptions(
            p4info=folder / f"{program}.p4info.txtpb", p4blob=folder / f"{program}.json"
        )
        runner = stack.enter_context(asyncio.Runner())

        async def connect():
            return await finsy.Switch("bmv2", control, options).__aenter__()

        client = runner.run(asyncio.wait_for(connect(), _TIMEOUT_SECONDS))
        stack.callback(lambda: runner.run(client.__aexit__(None, None, None)))
        stream = None
        if streamed:
            stream = _PacketStream(stack.enter_context(grpc.insecure_channel(data)))
            stack.callback(stream.close)
        yield Bmv2(runner, client, stream)
