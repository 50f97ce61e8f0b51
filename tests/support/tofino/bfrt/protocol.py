"""BfRt's messages, from the vendor's bfruntime.proto if one is named, or else from our subset."""

import functools
import os
from pathlib import Path
from types import SimpleNamespace

from google.protobuf import message_factory

from hopscope.targets.bfrt.stubs import VARIABLE, compile_proto, pool_of

SERVICE = "bfrt_proto.BfRuntime"
SUBSET = Path(__file__).with_name("stand_in.proto")
PROTO = Path(os.environ.get(VARIABLE) or SUBSET).resolve()


@functools.cache
def messages():
    """Each message by its name. A `RawWriteRequest` or `RawReadRequest` has its items as bytes."""
    files = compile_proto(PROTO)
    described = files.file[-1]
    for message in [m for m in described.message_type if m.name in ("WriteRequest", "ReadRequest")]:
        raw = described.message_type.add(name=f"Raw{message.name}", field=message.field)
        for field in raw.field:
            if field.label == field.LABEL_REPEATED:
                field.type = field.TYPE_BYTES
                field.ClearField("type_name")
    found = pool_of(files).FindFileByName(described.name).message_types_by_name
    return SimpleNamespace(**{n: message_factory.GetMessageClass(d) for n, d in found.items()})
