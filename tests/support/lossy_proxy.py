"""Stands between a controller and a P4Runtime server, and loses some PacketIns."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from finsy.proto import p4r


class _Relay(grpc.GenericRpcHandler):
    def __init__(self, channel, share):
        self._channel, self._share, self._dice = channel, share, random.Random(1)
        self.passed = self.lost = 0

    def _survives(self, reply):
        if not p4r.StreamMessageResponse.FromString(reply).HasField("packet"):
            return True
        survives = self._dice.random() >= self._share
        self.passed += survives
        self.lost += not survives
        return survives

    def service(self, call):
        def relay(requests, context):
            replies = self._channel.stream_stream(call.method)(requests)
            context.add_callback(replies.cancel)
            try:
                yield from filter(self._survives, replies) if "Stream" in call.method else replies
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(relay)


@contextmanager
def lossy_proxy(listen, target, share):
    with grpc.insecure_channel(target) as channel, ThreadPoolExecutor(16) as threads:
        relay = _Relay(channel, share)
        server = grpc.server(threads, [relay])
        server.add_insecure_port(listen)
        server.start()
        try:
            yield relay
        finally:
            server.stop(None).wait()
