from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Header(_message.Message):
    __slots__ = ("version",)
    VERSION_FIELD_NUMBER: _ClassVar[int]
    version: str
    def __init__(self, version: _Optional[str] = ...) -> None: ...

class Flags(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[bool]
    def __init__(self, values: _Optional[_Iterable[bool]] = ...) -> None: ...

class Attribute(_message.Message):
    __slots__ = ("name", "real", "short_real", "short_integer", "integer", "short_count", "count", "short_signed", "signed", "short_fixed", "fixed", "short_signed_fixed", "signed_fixed", "flag", "flags", "text")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REAL_FIELD_NUMBER: _ClassVar[int]
    SHORT_REAL_FIELD_NUMBER: _ClassVar[int]
    SHORT_INTEGER_FIELD_NUMBER: _ClassVar[int]
    INTEGER_FIELD_NUMBER: _ClassVar[int]
    SHORT_COUNT_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SHORT_SIGNED_FIELD_NUMBER: _ClassVar[int]
    SIGNED_FIELD_NUMBER: _ClassVar[int]
    SHORT_FIXED_FIELD_NUMBER: _ClassVar[int]
    FIXED_FIELD_NUMBER: _ClassVar[int]
    SHORT_SIGNED_FIXED_FIELD_NUMBER: _ClassVar[int]
    SIGNED_FIXED_FIELD_NUMBER: _ClassVar[int]
    FLAG_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    name: str
    real: float
    short_real: float
    short_integer: int
    integer: int
    short_count: int
    count: int
    short_signed: int
    signed: int
    short_fixed: int
    fixed: int
    short_signed_fixed: int
    signed_fixed: int
    flag: bool
    flags: Flags
    text: str
    def __init__(self, name: _Optional[str] = ..., real: _Optional[float] = ..., short_real: _Optional[float] = ..., short_integer: _Optional[int] = ..., integer: _Optional[int] = ..., short_count: _Optional[int] = ..., count: _Optional[int] = ..., short_signed: _Optional[int] = ..., signed: _Optional[int] = ..., short_fixed: _Optional[int] = ..., fixed: _Optional[int] = ..., short_signed_fixed: _Optional[int] = ..., signed_fixed: _Optional[int] = ..., flag: _Optional[bool] = ..., flags: _Optional[_Union[Flags, _Mapping]] = ..., text: _Optional[str] = ...) -> None: ...

class Arguments(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: str
    def __init__(self, values: _Optional[str] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("id", "name", "type", "control_dependencies", "data_dependencies", "duration_us", "inputs", "attributes")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CONTROL_DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    DATA_DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    DURATION_US_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    id: int
    name: str
    type: int
    control_dependencies: _containers.RepeatedScalarFieldContainer[int]
    data_dependencies: _containers.RepeatedScalarFieldContainer[int]
    duration_us: int
    inputs: Arguments
    attributes: _containers.RepeatedCompositeFieldContainer[Attribute]
    def __init__(self, id: _Optional[int] = ..., name: _Optional[str] = ..., type: _Optional[int] = ..., control_dependencies: _Optional[_Iterable[int]] = ..., data_dependencies: _Optional[_Iterable[int]] = ..., duration_us: _Optional[int] = ..., inputs: _Optional[_Union[Arguments, _Mapping]] = ..., attributes: _Optional[_Iterable[_Union[Attribute, _Mapping]]] = ...) -> None: ...
