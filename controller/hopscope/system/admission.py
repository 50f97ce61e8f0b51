"""Refuses the calls that other users of this machine make to a gRPC server of ours."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing
from typing import Any
from urllib.parse import unquote

import grpc

from hopscope.system.local_users import (
    allowed_uids,
    client_uids,
    is_local_address,
    plain_ip,
    user_name,
)

Context = grpc.aio.ServicerContext[Any, Any]

_KINDS = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")


class Admission(grpc.aio.ServerInterceptor):
    """Each call is judged afresh, since another user may get the port of a client that has gone."""

    def __init__(self, others: Iterable[str | int]) -> None:
        self._uids = allowed_uids(others)
        self.port: int | None = None  # to set for TCP without TLS, before the server starts

    def refusal(self, peer: str) -> str | None:
        """`peer` is as gRPC gives it: ipv4:127.0.0.1:4000, or ipv6:%5B::1%5D:4000."""
        if self.port is None:
            return None
        host, _, port = unquote(peer).partition(":")[2].rpartition(":")
        ip = plain_ip(host.strip("[]"))
        if not (uids := client_uids(ip, int(port), self.port)):
            return "the user of this connection is unknown" if is_local_address(ip) else None
        if strangers := uids - self._uids:
            name = user_name(min(strangers))
            return f"the user {name} may not use this server; start it with --allow-user {name}"
        return None

    async def _admit(self, context: Context) -> None:
        if refusal := self.refusal(context.peer()):
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, refusal)

    def _guarded(self, serve: Callable[..., Any]) -> Callable[..., Any]:
        async def returning(request: Any, context: Context) -> Any:
            await self._admit(context)
            return await serve(request, context)

        async def yielding(request: Any, context: Context) -> AsyncIterator[Any]:
            await self._admit(context)
            async with aclosing(serve(request, context)) as replies:
                async for reply in replies:
                    yield reply

        return yielding if inspect.isasyncgenfunction(serve) else returning

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        if (handler := await continuation(handler_call_details)) is None:
            return None
        kind = _KINDS[2 * handler.request_streaming + handler.response_streaming]
        return getattr(grpc, f"{kind}_rpc_method_handler")(
            self._guarded(getattr(handler, kind)),
            handler.request_deserializer,
            handler.response_serializer,
        )
