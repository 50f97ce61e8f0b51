"""IPFIX messages (RFC 7011), which one after another are also an IPFIX file (RFC 5655)."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hopscope.store.manifest import Manifest

_VERSION, _DOMAIN, _TEMPLATE_SET, _FIRST_TEMPLATE = 10, 1, 2, 256
_HEADER, _SET_HEADER = struct.Struct("!HHIII"), struct.Struct("!HH")
_MESSAGE_BYTES = 1400  # fits a datagram on any usual path
_MILLISECOND_NS = 1_000_000

# By column: IANA's number for its element, and its type.
_ELEMENTS = {
    "start_ns": (152, ">u8"),  # flowStartMilliseconds
    "stop_ns": (153, ">u8"),  # flowEndMilliseconds
    "switch": (138, ">u8"),  # observationPointId
    "src": (8, ">u4"),  # sourceIPv4Address
    "dst": (12, ">u4"),  # destinationIPv4Address
    "sport": (7, ">u2"),  # sourceTransportPort
    "dport": (11, ">u2"),  # destinationTransportPort
    "proto": (4, "u1"),  # protocolIdentifier
    "packets": (2, ">u8"),  # packetDeltaCount
    "bytes": (1, ">u8"),  # octetDeltaCount
}
# IPFIX has no null, so a counter that is unknown is left out: by the number of those.
_TEMPLATES = [list(_ELEMENTS)[: len(_ELEMENTS) - unknown] for unknown in range(3)]


def _template_set(unknown: int) -> bytes:
    fields = [(_ELEMENTS[n][0], np.dtype(_ELEMENTS[n][1]).itemsize) for n in _TEMPLATES[unknown]]
    body = np.array([(_FIRST_TEMPLATE + unknown, len(fields)), *fields], ">u2").tobytes()
    return _SET_HEADER.pack(_TEMPLATE_SET, _SET_HEADER.size + len(body)) + body


def _numbers(batch: pa.RecordBatch, manifest: Manifest) -> dict[str, NDArray[Any]]:
    columns = {n: batch[n].fill_null(0).to_numpy() for n in list(_ELEMENTS)[5:]}
    for name in ("src", "dst"):
        octets = pc.split_pattern(batch[name], ".").flatten().cast("uint8")
        columns[name] = octets.to_numpy().view(">u4")
    start_ns, stop_ns = (manifest.start_unix_ns + batch[n].to_numpy() for n in list(_ELEMENTS)[:2])
    return columns | {
        "start_ns": start_ns // _MILLISECOND_NS,
        "stop_ns": -(-stop_ns // _MILLISECOND_NS),
        "switch": pc.index_in(batch["switch"], pa.array(manifest.nodes)).to_numpy(),
    }


def messages(batches: Iterable[pa.RecordBatch], manifest: Manifest) -> Iterator[bytes]:
    """Each brings its template, so that a collector can read any one of them."""
    sent = exported = 0
    for batch in batches:
        columns = _numbers(batch, manifest)
        nulls = sum(batch[n].is_null().cast("int8").to_numpy() for n in ("packets", "bytes"))
        for unknown, names in enumerate(_TEMPLATES):
            chosen, template = nulls == unknown, _template_set(unknown)
            records = np.empty(np.count_nonzero(chosen), [(n, _ELEMENTS[n][1]) for n in names])
            for name in names:
                records[name] = columns[name][chosen]
            ahead = _HEADER.size + len(template) + _SET_HEADER.size
            room = (_MESSAGE_BYTES - ahead) // records.itemsize
            for chunk in (records[at : at + room] for at in range(0, len(records), room)):
                exported = max(exported, -(-int(chunk["stop_ns"].max()) // 1000))
                head = _VERSION, ahead + chunk.nbytes, exported % 2**32, sent % 2**32, _DOMAIN
                data = _SET_HEADER.pack(_FIRST_TEMPLATE + unknown, _SET_HEADER.size + chunk.nbytes)
                yield _HEADER.pack(*head) + template + data + chunk.tobytes()
                sent += len(chunk)
    if not sent:
        template, exported = _template_set(0), manifest.start_unix_ns // 10**9 % 2**32
        yield _HEADER.pack(_VERSION, _HEADER.size + len(template), exported, 0, _DOMAIN) + template
