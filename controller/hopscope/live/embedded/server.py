"""A P4Runtime server for the embedded switch, and for agents' meters."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import grpc
from finsy.proto import p4r, p4r_grpc, rpc_code, rpc_status
from grpc import StatusCode

from hopscope.live.embedded.arbitration import Client
from hopscope.live.embedded.device import Device
from hopscope.model.connections import Tls
from hopscope.targets import channels
from hopscope.targets.p4runtime.codec import Refusal, invalid

_API_VERSION = "1.4.1"
_ENTITIES_PER_RESPONSE = 2000

Context = grpc.aio.ServicerContext[Any, Any]


@asynccontextmanager
async def _refusals(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except Refusal as refusal:
        await context.abort(refusal.code, str(refusal))


async def _report(context: Context, outcomes: Sequence[Refusal | None]) -> None:
    """If any part of a batch failed, the call's status has the outcome of each."""
    if not (failed := list(filter(None, outcomes))):
        return
    message = f"{len(failed)} of {len(outcomes)} failed; the first: {failed[0]}"
    status = rpc_status.Status(code=rpc_code.UNKNOWN, message=message)
    for refusal in outcomes:
        error = p4r.Error()
        if refusal:
            error.canonical_code, error.message = refusal.code.value[0], str(refusal)
        status.details.add().Pack(error)
    details = (("grpc-status-details-bin", status.SerializeToString()),)
    await context.abort(StatusCode.UNKNOWN, message, details)


class _Service:
    def __init__(self, devices: Mapping[int, Device]) -> None:
        self._devices = devices

    def _device(self, device_id: int) -> Device:
        if device_id not in self._devices:
            known = ", ".join(map(str, self._devices))
            raise Refusal(StatusCode.NOT_FOUND, f"there is no device {device_id}, only {known}")
        return self._devices[device_id]

    async def Capabilities(self, request: object, context: Context) -> p4r.CapabilitiesResponse:
        return p4r.CapabilitiesResponse(p4runtime_api_version=_API_VERSION)

    async def SetForwardingPipelineConfig(
        self, request: p4r.SetForwardingPipelineConfigRequest, context: Context
    ) -> p4r.SetForwardingPipelineConfigResponse:
        async with _refusals(context):
            device = self._device(request.device_id)
            device.arbiter.authorise(request)
            device.configure(request)
        return p4r.SetForwardingPipelineConfigResponse()

    async def GetForwardingPipelineConfig(
        self, request: p4r.GetForwardingPipelineConfigRequest, context: Context
    ) -> p4r.GetForwardingPipelineConfigResponse:
        async with _refusals(context):
            return self._device(request.device_id).configuration(request.response_type)

    async def Write(self, request: p4r.WriteRequest, context: Context) -> p4r.WriteResponse:
        outcomes: list[Refusal | None] = []
        async with _refusals(context):
            device = self._device(request.device_id)
            device.arbiter.authorise(request)
            device.require_config()
            if request.atomicity != p4r.WriteRequest.CONTINUE_ON_ERROR:
                raise Refusal(StatusCode.UNIMPLEMENTED, "a batch can only CONTINUE_ON_ERROR")
        for update in request.updates:
            try:
                device.write(update)
                outcomes.append(None)
            except Refusal as refusal:
                outcomes.append(refusal)
        device.flush()
        await _report(context, outcomes)
        return p4r.WriteResponse()

    async def Read(self, request: p4r.ReadRequest, context: Context) -> None:
        found: list[p4r.Entity] = []
        outcomes: list[Refusal | None] = []
        async with _refusals(context):
            device = self._device(request.device_id)
            device.require_config()
        for entity in request.entities:
            try:
                found += list(device.read(entity))
                outcomes.append(None)
            except Refusal as refusal:
                outcomes.append(refusal)
        for at in range(0, max(len(found), 1), _ENTITIES_PER_RESPONSE):
            await context.write(p4r.ReadResponse(entities=found[at : at + _ENTITIES_PER_RESPONSE]))
        await _report(context, outcomes)

    def _take(self, client: Client, request: p4r.StreamMessageRequest) -> None:
        kind = request.WhichOneof("update")
        if kind == "arbitration":
            if client.device_id not in (None, request.arbitration.device_id):
                raise Refusal(StatusCode.FAILED_PRECONDITION, "a stream cannot change its device")
            self._device(request.arbitration.device_id).arbiter.bid(client, request.arbitration)
            return
        try:
            if kind != "packet":
                raise invalid("the stream takes only arbitration and packets")
            if client.device_id is None:
                raise Refusal(StatusCode.PERMISSION_DENIED, "not the primary client")
            self._devices[client.device_id].packet_out(client, request.packet)
        except Refusal as refusal:
            error = p4r.StreamError(canonical_code=refusal.code.value[0], message=str(refusal))
            if kind == "packet":
                error.packet_out.packet_out.CopyFrom(request.packet)
            else:
                (error.digest_list_ack if kind == "digest_ack" else error.other).SetInParent()
            client.offer(p4r.StreamMessageResponse(error=error))

    async def StreamChannel(
        self, requests: AsyncIterator[p4r.StreamMessageRequest], context: Context
    ) -> None:
        client = Client()

        async def listen() -> None:
            try:
                async for request in requests:
                    self._take(client, request)
            except Refusal as refusal:
                client.outbox.put_nowait(refusal)
            finally:
                client.outbox.put_nowait(None)

        listener = asyncio.create_task(listen())
        try:
            while (message := await client.outbox.get()) is not None:
                if isinstance(message, Refusal):
                    await context.abort(message.code, str(message))
                await context.write(message)
        finally:
            listener.cancel()
            if client.device_id is not None:
                self._devices[client.device_id].arbiter.leave(client)


class Server:
    """Its methods run on the event loop."""

    def __init__(self, devices: Mapping[int, Device]) -> None:
        self._devices = devices

    async def start(
        self, address: str, tls: Tls | None = None, allow_users: Sequence[str | int] = ()
    ) -> str:
        """Gives the address that it listens on."""
        listener = channels.Listener(allow_users)
        self._server = listener.server
        service: Any = _Service(self._devices)  # the stubs expect replies to be yielded
        p4r_grpc.add_P4RuntimeServicer_to_server(service, self._server)
        address = listener.bind(address, tls)
        await self._server.start()
        for device in self._devices.values():
            fd = device.native.packets_in_fd()
            asyncio.get_running_loop().add_reader(fd, device.deliver_packets)
        return address

    async def stop(self) -> None:
        for device in self._devices.values():
            asyncio.get_running_loop().remove_reader(device.native.packets_in_fd())
        await self._server.stop(None)
