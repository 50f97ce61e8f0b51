"""What `cc` and `balance` have in common: a name with its parameters, or a user's C++ file."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import ConfigDict, TypeAdapter, ValidationInfo, model_validator

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.documents import Section, WrongAt, at, folder_of
from hopscope.model.suggestions import suggestion
from hopscope.model.text_files import read_text
from hopscope.system import _native

_MAX_SOURCE_CHARACTERS = 1_000_000


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise ValueError(f"{value!r} is not a number") from None


def _whole(value: Any) -> int:
    if not (number := _number(value)).is_integer():
        raise ValueError(f"{value!r} is not a whole number")
    return int(number)


def _flag(value: Any) -> bool:
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValueError:
        raise ValueError(f"{value!r} is neither true nor false") from None


class _Unit(NamedTuple):
    parse: Callable[[Any], float]
    write: Callable[[Any], Any]
    time_power: int = 0


# In the order of nic/core/settings.h.
_UNITS = NUMBER, WHOLE, FLAG, TIME, RATE, SIZE = (
    _Unit(_number, float),
    _Unit(_whole, int),
    _Unit(_flag, bool),
    _Unit(units.parse_time, units.format_time, 1),
    _Unit(units.parse_rate, units.format_rate, -1),
    _Unit(units.parse_size, units.format_size),
)


class Parameter(NamedTuple):
    unit: _Unit
    least: float
    most: float

    def parse(self, written: Any) -> float:
        if not self.least <= (value := self.unit.parse(written)) <= self.most:
            bounds = (self.least, self.most)
            least, most = (self.unit.write(int(b) if b.is_integer() else b) for b in bounds)
            raise ValueError(f"{written} is not between {least} and {most}")
        return value


class Entry(NamedTuple):
    parameters: Mapping[str, Parameter]
    signal: int = 0
    presets: Mapping[str, float] = {}


@cache
def catalog(kind: str, library: str = "") -> dict[str, Entry]:
    """The `scheme`s or the `balancer`s of nic/core, or of a compiled file. Raises ValueError."""
    return {
        name: Entry(
            {
                key: Parameter(_UNITS[unit], float(low), float(high))
                for key, unit, low, high in rows
            },
            signal,
            presets,
        )
        for of_kind, name, signal, rows, presets in _native.catalog(library)
        if of_kind == kind
    }


def _library(source: str | None, file: str | None) -> str:
    if source is None:
        return ""
    from hopscope.system.plugins import library_of

    return str(library_of(source, file or "source"))


class Choice(Section):
    """Its parameters are its other keys."""

    model_config = ConfigDict(extra="allow")
    kind: ClassVar[str]  # as `catalog` takes it

    name: str
    """Which one to use. A `file` that has only one needs no name."""
    file: str | None = None
    """A C++ file of your own that has it. It is compiled when the scenario is read."""
    source: str | None = None
    """The text of that file, which is then not read. A run keeps it here."""

    @classmethod
    def entries(cls, library: str = "") -> Mapping[str, Entry]:
        return catalog(cls.kind, library)

    @classmethod
    def keys_for(cls, data: Mapping[str, Any]) -> list[str]:
        name = str(data.get("name") or cls.model_fields["name"].default)
        entries = cls.entries(_library(data.get("source"), data.get("file")))
        if name not in entries:
            hint = suggestion(name, entries) or f"; the {cls.kind}s are {', '.join(entries)}"
            raise WrongAt(("name",), f"unknown {cls.kind} {name!r}{hint}")
        return list(dict.fromkeys([*cls.known_keys(), *entries[name].parameters]))

    @classmethod
    def expanded(cls, value: Any, info: ValidationInfo) -> Any:
        """From a name alone; or with its file read, and the name that the file enters."""
        if isinstance(value, str):
            return {"name": value.lower()}
        if not isinstance(value, Mapping) or not (value.get("file") or value.get("source")):
            return value
        with at("file"):
            file = str(value.get("file") or "source")
            try:
                source = str(value.get("source") or read_text(folder_of(info) / file))
            except InputError as error:
                raise ValueError(str(error)) from None
            if len(source) > _MAX_SOURCE_CHARACTERS:
                raise ValueError(f"it is over the limit of {_MAX_SOURCE_CHARACTERS:,} characters")
            names = list(catalog(cls.kind, _library(source, file)))
            if not names:
                raise ValueError(f"{file} enters no {cls.kind}: it must call enter_{cls.kind}")
            if len(names) > 1 and not value.get("name"):
                raise ValueError(f"{file} enters {', '.join(names)}; choose one with `name`")
        return {**value, "name": value.get("name") or names[0], "source": source}

    @model_validator(mode="after")
    def _sound(self) -> Self:
        self.parameter_values()
        return self

    @property
    def library(self) -> str:
        """The path of its compiled file, if it has one."""
        return _library(self.source, self.file)

    @property
    def entry(self) -> Entry:
        return self.entries(self.library)[self.name]

    def parameter_values(self) -> dict[str, float]:
        """Of the other keys, in picoseconds, bit/s and bytes."""
        values = {}
        for key, written in (self.model_extra or {}).items():
            with at(key):
                values[key] = self.entry.parameters[key].parse(written)
        return values

    def slowed(self, factor: int) -> Self:
        """With the times and rates among its other keys scaled."""
        changes = {}
        for key, value in self.parameter_values().items():
            if (unit := self.entry.parameters[key].unit).time_power:
                changes[key] = unit.write(max(1, round(value * factor**unit.time_power)))
        return self.model_copy(update=changes)
