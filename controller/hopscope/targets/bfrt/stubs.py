"""BfRt's messages, generated from the `bfruntime.proto` of the user's SDE. We ship no copy."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from finsy.proto import rpc_status
from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory

from hopscope.errors import InputError
from hopscope.model.fabric import Fabric

VARIABLE = "HOPSCOPE_BFRUNTIME_PROTO"
_IN_SDE = "pkgsrc/bf-drivers/src/bf_rt/proto/bfruntime.proto"

_Field = descriptor_pb2.FieldDescriptorProto
# A parser merges the copies of a message that is not repeated, and joins the lists in them. So with
# these labels it turns a reply of many entries into a few columns, in one call.
_AS_COLUMNS = {
    ("ReadResponse", "entities"): _Field.LABEL_OPTIONAL,
    ("TableKey", "fields"): _Field.LABEL_OPTIONAL,
    ("TableData", "fields"): _Field.LABEL_OPTIONAL,
    ("Exact", "value"): _Field.LABEL_REPEATED,
    ("DataField", "field_id"): _Field.LABEL_REPEATED,
    ("DataField", "stream"): _Field.LABEL_REPEATED,
}


def compile_proto(proto: Path) -> descriptor_pb2.FileDescriptorSet:
    imported = descriptor_pb2.FileDescriptorSet()
    for module in (any_pb2, rpc_status):
        imported.file.add().ParseFromString(module.DESCRIPTOR.serialized_pb)
    imported.file[-1].name = "google/rpc/status.proto"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "in").write_bytes(imported.SerializeToString())
        Path(scratch, "bfruntime.proto").write_bytes(proto.read_bytes())
        options = ["-I.", "--descriptor_set_in=in", "--include_imports", "-oout", "bfruntime.proto"]
        command = [sys.executable, "-m", "grpc_tools.protoc", *options]
        done = subprocess.run(
            command, cwd=scratch, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            cause = done.stderr.partition("\n")[0]
            raise InputError(f"{proto}: protoc cannot read it: {cause}")
        return descriptor_pb2.FileDescriptorSet.FromString(Path(scratch, "out").read_bytes())


def pool_of(files: descriptor_pb2.FileDescriptorSet) -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    for file in files.file:
        pool.Add(file)
    return pool


def _relabel(messages: Any) -> None:
    for message in messages:
        _relabel(message.nested_type)
        for field in message.field:
            if label := _AS_COLUMNS.get((message.name, field.name)):
                field.label = label
                field.ClearField("oneof_index")


class Stubs:
    """Its attributes are the classes of messages, such as `WriteRequest`."""

    def __init__(self, proto: Path) -> None:
        files = compile_proto(proto)
        self._package = files.file[-1].package
        self._pool = pool_of(files)
        try:
            self.service = self._pool.FindServiceByName(f"{self._package}.BfRuntime")
        except KeyError:
            raise InputError(f"{proto}: it is not BfRt's: it has no service BfRuntime") from None
        _relabel(files.file[-1].message_type)
        columns = pool_of(files).FindMessageTypeByName(f"{self._package}.ReadResponse")
        self.Columns: Any = message_factory.GetMessageClass(columns)

    def __getattr__(self, name: str) -> Any:
        described = self._pool.FindMessageTypeByName(f"{self._package}.{name}")
        setattr(self, name, message_factory.GetMessageClass(described))
        return getattr(self, name)


_stubs = cache(Stubs)


def stubs_for(fabric: Fabric) -> Stubs:
    """Raises `InputError`."""
    named = fabric.bfruntime or os.environ.get(VARIABLE)
    if not named:
        raise InputError(
            f"{fabric.scenario().source}: a Tofino needs the bfruntime.proto of its SDE. Name it "
            f"with the key `bfruntime`, or in {VARIABLE}. It is $SDE/{_IN_SDE}, with the version "
            "after bf-drivers in Intel's SDE, and at that path in github.com/p4lang/open-p4studio."
        )
    try:
        return _stubs(Path(named))
    except OSError as error:
        raise InputError(f"{named}: {error.strerror}; it should be a bfruntime.proto") from None
