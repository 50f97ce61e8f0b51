"""A client of a running controller."""

import os
import warnings
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Self

import grpc
import pyarrow as pa

from hopscope.errors import HopscopeWarning, IncompleteWarning, InputError, TargetError
from hopscope.model.connections import check_address, parse_tls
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
from hopscope.store.manifest import read_manifest
from hopscope.targets import channels

_File = str | PathLike[str] | None


def _is_private(socket: Path) -> bool:
    if socket.parent.exists() and not os.access(socket.parent, os.X_OK):
        return True
    return socket.exists() and not os.access(socket, os.W_OK)


def _address(where: str | PathLike[str]) -> str:
    if not Path(where).is_dir():
        try:
            return check_address(str(where))
        except ValueError:
            raise InputError(
                f"{where}: neither a run's folder, nor HOST:PORT or unix:PATH"
            ) from None
    manifest = read_manifest(Path(where))
    if manifest.api is None or manifest.status != "running":
        raise InputError(f"{where}: no controller is writing this run")
    if manifest.api.startswith("unix:") and _is_private(Path(manifest.api.removeprefix("unix:"))):
        raise InputError(f"{where}: only the user who runs its controller may reach it; try sudo")
    return manifest.api


class Client:
    """`where` is the controller's address, or the folder of the run that it is writing.

    `ca`, `cert` and `key` are PEM files, for a controller whose API has TLS.
    """

    def __init__(
        self, where: str | PathLike[str], *, ca: _File = None, cert: _File = None, key: _File = None
    ) -> None:
        self.address = _address(where)
        options = channels.client_options()
        self._channel = (
            grpc.secure_channel(self.address, channels.client_credentials(tls), options)
            if (tls := parse_tls(ca, cert, key))
            else grpc.insecure_channel(self.address, options)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Also ends the streams."""
        self._channel.close()

    def _replies(self, call: Iterator[Any]) -> Iterator[Any]:
        try:
            yield from call
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise InputError(error.details()) from None
            if error.code() != grpc.StatusCode.CANCELLED:
                raise TargetError(f"the controller at {self.address}: {error.details()}") from None

    def _call(self, method: str, request: Any, reply: Any) -> Iterator[Any]:
        path = f"/{DESCRIPTOR.services_by_name['Controller'].full_name}/{method}"
        call = self._channel.unary_stream(path, type(request).SerializeToString, reply.FromString)(
            request
        )
        call.initial_metadata()
        return self._replies(call)

    def query(self, name: str, **filters: str | int | None) -> pa.Table:
        """As `Run`'s method of that name. controller.proto lists them."""
        given = {key: str(value) for key, value in filters.items() if value is not None}
        replies = list(self._call("Query", QueryRequest(name=name, filters=given), QueryReply))
        if not replies:
            raise TargetError(f"the controller at {self.address} has stopped")
        for kind, messages in (
            (IncompleteWarning, replies[0].gaps),
            (HopscopeWarning, replies[0].warnings),
        ):
            for message in messages:
                warnings.warn(message, kind, stacklevel=2)
        return pa.ipc.open_stream(b"".join(reply.arrow for reply in replies)).read_all()

    def restore(self) -> None:
        """Puts back the links that repair has left, when the live epoch ends."""
        list(self._call("Restore", RestoreRequest(), RestoreReply))

    def losses(self) -> Iterator[LossEvent]:
        """Those of the epochs that are stored from now on. See controller.proto."""
        return self._call("Losses", WatchRequest(), LossEvent)

    def epochs(self) -> Iterator[EpochReport]:
        """A report of each epoch that is stored from now on."""
        return self._call("Epochs", WatchRequest(), EpochReport)
