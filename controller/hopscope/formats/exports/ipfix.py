"""IPFIX messages (RFC 7011), which one after another are also an IPFIX file (RFC 5655)."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hopscope.model.addresses import packed, stored_address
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
    "src": (8, "V4"),  # sourceIPv4Address
    "dst": (12, "V4"),  # destinationIPv4Address
    "sport": (7, ">u2"),  # sourceTransportPort
    "dport": (11, ">u2"),  # destinationTransportPort
    "proto": (4, "u1"),  # protocolIdentifier
    "packets": (2, ">u8"),  # packetDeltaCount
    "bytes": (1, ">u8"),  # octetDeltaCount
    "icmp": (32, ">u2"),  # icmpTypeCodeIPv4
    "vni": (351, ">u8"),  # layer2SegmentId
}
_IPV6_ELEMENTS = _ELEMENTS | {
    "src": (27, "V16"),  # sourceIPv6Address
    "dst": (28, "V16"),  # destinationIPv6Address
    "icmp": (139, ">u2"),  # icmpTypeCodeIPv6
}
_VXLAN_SEGMENT = 1 << 56  # That element has a type for VXLAN and for NVGRE, and none for the rest.
# IPFIX has no null, so a template leaves out what is unknown or does not apply. Its kind has a bit
# for each of these, above the number of the counters that are unknown.
_IPV6, _ICMP, _VNI = 4, 8, 16


def _elements(kind: int) -> dict[str, tuple[int, str]]:
    left_out = ["bytes", "packets"][: kind % _IPV6]
    left_out += (name for name, bit in (("icmp", _ICMP), ("vni", _VNI)) if not kind & bit)
    elements = _IPV6_ELEMENTS if kind & _IPV6 else _ELEMENTS
    return {name: element for name, element in elements.items() if name not in left_out}


def _template_set(kind: int) -> bytes:
    fields = [(number, np.dtype(form).itemsize) for number, form in _elements(kind).values()]
    body = np.array([(_FIRST_TEMPLATE + kind, len(fields)), *fields], ">u2").tobytes()
    return _SET_HEADER.pack(_TEMPLATE_SET, _SET_HEADER.size + len(body)) + body


def _kinds(batch: pa.RecordBatch) -> NDArray[np.int64]:
    marks = [(batch[name].is_null(), 1) for name in ("packets", "bytes")]
    marks += (pc.match_substring(batch["src"], ":"), _IPV6), (batch["vni"].is_valid(), _VNI)
    marks.append((batch["icmp_type"].is_valid(), _ICMP))
    return np.asarray(sum(mark.cast("int64").to_numpy() * weight for mark, weight in marks))


def _records(batch: pa.RecordBatch, kind: int, manifest: Manifest) -> NDArray[Any]:
    """Of rows that are all of this kind."""

    def numbers(name: str) -> NDArray[np.int64]:
        return np.asarray(batch[name].fill_null(0))

    columns: dict[str, Any] = {
        "start_ns": (manifest.start_unix_ns + numbers("start_ns")) // _MILLISECOND_NS,
        "stop_ns": -(-(manifest.start_unix_ns + numbers("stop_ns")) // _MILLISECOND_NS),
        "switch": pc.index_in(batch["switch"], pa.array(manifest.nodes)).to_numpy(),
        "icmp": numbers("icmp_type") << 8 | numbers("icmp_code"),
        "vni": _VXLAN_SEGMENT | numbers("vni"),
    }
    elements = _elements(kind)
    for end in ("src", "dst"):
        texts = batch[end].dictionary_encode()
        distinct = b"".join(packed(stored_address(text)) for text in texts.dictionary.to_pylist())
        columns[end] = np.frombuffer(distinct, elements[end][1])[texts.indices.to_numpy()]
    records = np.empty(len(batch), [(name, form) for name, (_, form) in elements.items()])
    for name in elements:
        records[name] = columns[name] if name in columns else numbers(name)
    return records


def messages(batches: Iterable[pa.RecordBatch], manifest: Manifest) -> Iterator[bytes]:
    """Each brings its template, so that a collector can read any one of them."""
    sent = exported = 0
    for batch in batches:
        kinds = _kinds(batch)
        for kind in np.unique(kinds).tolist():
            records, template = (
                _records(batch.filter(kinds == kind), kind, manifest),
                _template_set(kind),
            )
            ahead = _HEADER.size + len(template) + _SET_HEADER.size
            room = (_MESSAGE_BYTES - ahead) // records.itemsize
            for chunk in (records[at : at + room] for at in range(0, len(records), room)):
                exported = max(exported, -(-int(chunk["stop_ns"].max()) // 1000))
                head = _VERSION, ahead + chunk.nbytes, exported % 2**32, sent % 2**32, _DOMAIN
                data = _SET_HEADER.pack(_FIRST_TEMPLATE + kind, _SET_HEADER.size + chunk.nbytes)
                yield _HEADER.pack(*head) + template + data + chunk.tobytes()
                sent += len(chunk)
    if not sent:
        template, exported = _template_set(0), manifest.start_unix_ns // 10**9 % 2**32
        yield _HEADER.pack(_VERSION, _HEADER.size + len(template), exported, 0, _DOMAIN) + template
