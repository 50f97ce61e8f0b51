"""Sends IPFIX messages to a collector."""

import socket
import time
from collections.abc import Iterable
from urllib.parse import urlsplit

from hopscope.errors import InputError, TargetError

_USUAL_PORT = 4739
_PATIENCE_SECONDS = 30
_GAP_SECONDS = 0.0005  # UDP has no flow control, and a collector's buffer holds few datagrams
_LAST_WORD_SECONDS = 0.05  # for the refusal of the last datagram to come back


class Collector:
    """At `[udp:// or tcp://]HOST[:PORT]`."""

    def __init__(self, address: str) -> None:
        self._address = address
        try:
            parts = urlsplit(address if "://" in address else f"udp://{address}")
            self._host, self._port = parts.hostname, parts.port or _USUAL_PORT
            self._kind = {"udp": socket.SOCK_DGRAM, "tcp": socket.SOCK_STREAM}[parts.scheme]
            if not self._host or parts.path:
                raise ValueError(address)
            self._host.encode("idna")
        except (ValueError, KeyError):
            cause = "is not HOST:PORT, or that after udp:// or tcp://"
            raise InputError(f"collector: {address!r} {cause}") from None

    def _connect(self) -> socket.socket:
        if self._kind == socket.SOCK_STREAM:
            return socket.create_connection((self._host, self._port), _PATIENCE_SECONDS)
        # Nothing tells which of a name's addresses listens, and collectors start on IPv4.
        found = socket.getaddrinfo(self._host, self._port, type=self._kind)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        link = socket.socket(family, self._kind)
        link.connect(address)
        return link

    def send(self, messages: Iterable[bytes]) -> None:
        try:
            with self._connect() as link:
                for message in messages:
                    link.sendall(message)
                    if self._kind == socket.SOCK_DGRAM:
                        time.sleep(_GAP_SECONDS)
                time.sleep(_LAST_WORD_SECONDS)
                if link.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                    raise OSError("Connection refused")
        except OSError as error:
            cause = error.strerror or error
            raise TargetError(f"the collector at {self._address} failed: {cause}") from None
