"""BfRt's messages, from the vendor's bfruntime.proto, in a descriptor pool of their own."""

import functools
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from finsy.proto import rpc_status
from google.protobuf import any_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from grpc_tools import protoc

SERVICE = "bfrt_proto.BfRuntime"
VARIABLE = "HOPSCOPE_BFRUNTIME_PROTO"


def require_proto():
    path = os.environ.get(VARIABLE)
    if not path or not Path(path).is_file():
        pytest.skip(f"{VARIABLE} does not name the vendor's bfruntime.proto, which is not shipped")
    return Path(path).resolve()


@functools.cache
def messages():
    """Each message by its name. A `RawWriteRequest` or `RawReadRequest` has its items as bytes."""
    path, files = require_proto(), FileDescriptorSet()
    for module in (any_pb2, rpc_status):
        module.DESCRIPTOR.CopyToProto(files.file.add())
    with tempfile.TemporaryDirectory() as folder:
        imports, compiled = Path(folder, "imports"), Path(folder, "compiled")
        imports.write_bytes(files.SerializeToString())
        options = [f"-I{path.parent}", f"--descriptor_set_in={imports}", f"-o{compiled}"]
        if protoc.main(["protoc", *options, str(path)]):
            raise RuntimeError(f"protoc refused {path}")
        files.MergeFromString(compiled.read_bytes())

    described = files.file[-1]
    for message in [m for m in described.message_type if m.name in ("WriteRequest", "ReadRequest")]:
        raw = described.message_type.add(name=f"Raw{message.name}", field=message.field)
        for field in raw.field:
            if field.label == field.LABEL_REPEATED:
                field.type = field.TYPE_BYTES
                field.ClearField("type_name")
    pool = descriptor_pool.DescriptorPool()
    for file in files.file:
        pool.Add(file)
    found = pool.FindFileByName(described.name).message_types_by_name
    return SimpleNamespace(**{n: message_factory.GetMessageClass(d) for n, d in found.items()})
