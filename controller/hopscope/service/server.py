"""Serves controller.proto."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import grpc
import pyarrow as pa

from hopscope.analyse.run import Run
from hopscope.decode.epochs import Epoch
from hopscope.errors import IncompleteWarning, InputError
from hopscope.model.fabric import Fabric
from hopscope.plan.nodes import Plan
from hopscope.service import reports
from hopscope.service.controller_pb2 import (
    DESCRIPTOR,
    EpochReport,
    LossEvent,
    QueryReply,
    QueryRequest,
    RestoreReply,
    RestoreRequest,
    WatchRequest,
)
from hopscope.system import background
from hopscope.targets import channels

QUERIES = (
    "flows",
    "loss",
    "lost_packets",
    "ports",
    "fct",
    "flow_times",
    "paths",
    "flow_loss",
    "diagnose",
    "why_slow",
    "repairs",
    "coverage",
)
_CHUNK_BYTES = 1 << 20
_MAX_EPOCHS_BEHIND = 256
_QUERIES_AT_ONCE = 2  # the rest wait, so that epochs keep their time

_Stored = tuple[Fabric, Plan, Epoch]
Context = grpc.aio.ServicerContext[Any, Any]


def _answer(folder: Path, request: QueryRequest) -> tuple[pa.Buffer, list[Warning]]:
    if request.name not in QUERIES:
        raise InputError(f"there is no query {request.name!r}; there are {', '.join(QUERIES)}")
    caught: list[Warning] = []
    ask = getattr(Run(folder, on_warning=caught.append), request.name)
    filters: dict[str, str | int] = dict(request.filters)
    if unknown := filters.keys() - inspect.signature(ask).parameters:
        raise InputError(f"{request.name} takes no filter {min(unknown)!r}")
    if (top := request.filters.get("top")) is not None:
        if not top.isdecimal() or len(top) > 30:
            raise InputError(f"top: {top} is not a positive number of flows")
        filters["top"] = int(top)
    answer, sink = ask(**filters), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, answer.schema) as stream:
        stream.write_table(answer)
    return sink.getvalue(), caught


class ApiServer:
    """It serves, on the event loop, from entering until leaving. Entering raises `InputError`."""

    def __init__(
        self,
        fabric: Fabric,
        plan: Plan,
        folder: Path,
        restore: Callable[[], None],
        allow_users: Sequence[str | int] = (),
    ) -> None:
        self._api = fabric.api
        self.follow(fabric, plan)
        self._restore_links = restore
        self._folder = folder
        self._watchers: set[asyncio.Queue[_Stored | None]] = set()
        self._queries = asyncio.Semaphore(_QUERIES_AT_ONCE)
        self._allow_users = allow_users
        self._has_epochs = True

    def follow(self, fabric: Fabric, plan: Plan) -> None:
        """The epochs from now on are of these."""
        self._fabric, self._plan = fabric, plan

    def publish(self, epoch: Epoch) -> None:
        background.call_soon(partial(self._tell_watchers, (self._fabric, self._plan, epoch)))

    def end_streams(self) -> None:
        """No epoch will follow, so no client should wait for one."""
        background.call_soon(partial(self._tell_watchers, None))

    def _tell_watchers(self, epoch: _Stored | None) -> None:
        self._has_epochs &= epoch is not None
        for watcher in self._watchers:
            if watcher.qsize() <= _MAX_EPOCHS_BEHIND:
                watcher.put_nowait(epoch)

    async def _query(self, request: QueryRequest, context: Context) -> AsyncIterator[QueryReply]:
        try:
            async with self._queries:
                content, caught = await asyncio.to_thread(_answer, self._folder, request)
        except InputError as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        gaps = [str(warning) for warning in caught if isinstance(warning, IncompleteWarning)]
        yield QueryReply(gaps=gaps, warnings=[w for w in map(str, caught) if w not in gaps])
        for at in range(0, len(content), _CHUNK_BYTES):
            yield QueryReply(arrow=content[at : at + _CHUNK_BYTES].to_pybytes())

    async def _stored(self, context: Context) -> AsyncIterator[_Stored]:
        watcher: asyncio.Queue[_Stored | None] = asyncio.Queue()
        if not self._has_epochs:
            return
        self._watchers.add(watcher)
        try:
            await context.send_initial_metadata(())  # the client now misses nothing
            while (epoch := await watcher.get()) is not None:
                if watcher.qsize() >= _MAX_EPOCHS_BEHIND:
                    await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "too far behind")
                yield epoch
        finally:
            self._watchers.remove(watcher)

    async def _losses(self, _: WatchRequest, context: Context) -> AsyncIterator[LossEvent]:
        async for fabric, plan, epoch in self._stored(context):
            for event in reports.loss_events(plan, epoch, with_packets=True):
                yield event
            for event in reports.first_hop_events(fabric, plan, epoch):
                yield event

    async def _epochs(self, _: WatchRequest, context: Context) -> AsyncIterator[EpochReport]:
        async for fabric, plan, epoch in self._stored(context):
            yield reports.epoch_report(fabric, plan, epoch)

    async def _restore(self, _: RestoreRequest, context: Context) -> AsyncIterator[RestoreReply]:
        try:
            self._restore_links()
        except InputError as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        yield RestoreReply()

    async def _start(self) -> str:
        def method(serve: Callable[..., Any], request: Any) -> Any:
            return grpc.unary_stream_rpc_method_handler(
                serve, request.FromString, lambda reply: reply.SerializeToString()
            )

        methods = {
            "Query": method(self._query, QueryRequest),
            "Losses": method(self._losses, WatchRequest),
            "Epochs": method(self._epochs, WatchRequest),
            "Restore": method(self._restore, RestoreRequest),
        }
        name = DESCRIPTOR.services_by_name["Controller"].full_name
        listener = channels.Listener(self._allow_users)
        self._server = listener.server
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, methods)])
        address = listener.bind(self._api.listen, self._api.tls)
        await self._server.start()
        return address

    async def _stop(self) -> None:
        self._tell_watchers(None)
        await self._server.stop(1)

    def __enter__(self) -> Self:
        self.address = background.run(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        background.run(self._stop())
