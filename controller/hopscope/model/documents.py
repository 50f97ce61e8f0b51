"""Turns YAML into checked models, with errors that name the file, the line and the key."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.suggestions import suggestion

MAX_DEPTH = 32
MAX_VALUES = 5_000_000  # after aliases are expanded

Place = tuple[str | int, ...]
T = TypeVar("T")

_NUMBER = r"^\s*\+?[0-9._]+([eE][-+]?[0-9]+)?\s*"
_A_TIME = {
    "anyOf": [{"const": 0}, {"type": "string", "pattern": _NUMBER + "[^0-9]*[sShHnNcC]$|^0$"}]
}
_A_RATE = {
    "type": ["string", "number"],
    "pattern": _NUMBER + "[a-zA-Z/]*$",
    "examples": ["100Gbps"],
}
_A_SIZE = _A_RATE | {"examples": ["200KB"]}

Time = Annotated[
    int,
    BeforeValidator(units.parse_time),
    PlainSerializer(units.format_time),
    WithJsonSchema(_A_TIME | {"examples": ["10ms"]}),
]
Offset = Annotated[  # a time that may be negative
    int,
    BeforeValidator(units.parse_offset),
    PlainSerializer(lambda value: "-" * (value < 0) + units.format_time(abs(value))),
    WithJsonSchema({"type": ["string", "number"], "examples": ["-2us"]}),
]
Rate = Annotated[
    int,
    BeforeValidator(units.parse_rate),
    PlainSerializer(units.format_rate),
    WithJsonSchema(_A_RATE),
]
Size = Annotated[
    int,
    BeforeValidator(units.parse_size),
    PlainSerializer(units.format_size),
    WithJsonSchema(_A_SIZE),
]


class WrongAt(ValueError):
    """An error at a place below the value that is being checked."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


@contextmanager
def at(*place: str | int) -> Iterator[None]:
    """Blames a ValueError on this key."""
    try:
        yield
    except ValueError as error:
        raise WrongAt((*place, *getattr(error, "place", ())), str(error)) from None


def folder_of(info: ValidationInfo) -> Path:
    """Where the paths in the document start from."""
    return Path((info.context or {}).get("folder", ""))


def short_for(key: str) -> BeforeValidator:
    """Lets a section be written as the value of its main key."""
    return BeforeValidator(
        lambda value: value if isinstance(value, Mapping | Section) else {key: value}
    )


class Section(BaseModel):
    """A mapping with known keys. A list or a section with nothing in it counts as absent."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def keys_for(cls, data: Mapping[str, Any]) -> list[str]:
        """For a section whose keys depend on what it holds."""
        return cls.known_keys()

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        known = cls.keys_for(data)
        for key in data:
            if key not in known:
                hint = suggestion(str(key), known) or f"; the keys here are {', '.join(known)}"
                raise WrongAt((key,), f"unknown key{hint}")
        for key, field in zip(cls.known_keys(), cls.model_fields.values(), strict=True):
            if data.get(key, "") is None and not isinstance(field.default, tuple | Section | None):
                raise WrongAt((key,), "it has no value")
        return {key: value for key, value in data.items() if value is not None}


def _as_yaml(text: str) -> str:
    """Without a title, and with spaces for tabs, unless those stand beside spaces. Lines stay."""
    if re.search(r"^[a-z][\w-]*:", text, re.M):  # keys are in small letters, and a title is not
        text = re.sub(r"\A(\s*)[A-Z][^:\n]*(?=\n)", r"\1", text)
    if "\t" in text and not re.search(r"^ +[^\s#]", text, re.M):
        text = re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), text, flags=re.M)
    return text


class Document:
    """A YAML file. Every scalar stays text, so that a node may be called `no`, or `010`."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self._values = 0
        self._replaced: list[Place] = []
        self._built: dict[yaml.Node, tuple[Any, int]] = {}
        text = _as_yaml(text)
        try:
            self._check_depth(text)
            root = yaml.compose(text, yaml.CSafeLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            tabbed = re.match(r" *\t", "".join(text.splitlines()[line - 1 : line]))
            tabs = "; indent with spaces or with tabs, not both" if tabbed else ""
            raise InputError(f"{path}:{line}: not valid YAML: {error.problem}{tabs}") from None
        except yaml.YAMLError:
            raise InputError(f"{path}: not valid YAML: it holds control characters") from None
        if root is None:
            raise InputError(f"{path}: the file is empty")
        self._root: yaml.Node = root
        self.data = self._plain(root, 0)

    def _check_depth(self, text: str) -> None:
        depth = 0
        for event in yaml.parse(text, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise InputError(f"{self.path}: nested deeper than the limit of {MAX_DEPTH}")

    def _plain(self, node: yaml.Node, depth: int) -> Any:
        """What an alias names is built once, and counted each time."""
        before = self._values
        data, size = self._built.get(node, (None, 1))
        self._values += size
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            where = f"{self.path}:{node.start_mark.line + 1}"
            raise InputError(f"{where}: its aliases expand past the limit of size or depth")
        if node not in self._built:
            data = self._build(node, depth)
            self._built[node] = data, self._values - before
        return data

    def _build(self, node: yaml.Node, depth: int) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, depth + 1) for item in node.value]
        merged: dict[str, Any] = {}
        written: dict[str, Any] = {}
        for key, value in node.value:
            content = self._plain(value, depth + 1)
            if key.value == "<<" and isinstance(content, dict):
                merged |= content
            elif not isinstance(key, yaml.ScalarNode) or key.value in written:
                cause = (
                    f"{key.value}: given twice" if isinstance(key, yaml.ScalarNode) else "bad key"
                )
                raise InputError(f"{self.path}:{key.start_mark.line + 1}: {cause}")
            else:
                written[key.value] = content
        return merged | written

    def replace(self, data: Any, place: Place) -> None:
        """The data differs from the file's at that place."""
        self.data = data
        self._replaced.append(place)

    def line_of(self, place: Place) -> int:
        node = self._root
        line = node.start_mark.line
        for step in place:
            if isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == step:
                        line, node = key.start_mark.line, value
                        break
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                node = node.value[min(step, len(node.value) - 1)] if node.value else node
                line = node.start_mark.line
        return int(line) + 1

    def check(self, validate: Callable[[Any, Path], T]) -> T:
        """`validate` takes the data and the folder that its paths are relative to."""
        try:
            return validate(self.data, self.path.parent)
        except ValidationError as error:
            place, cause = first_problem(error, self.data)
            if place and any(overlap(place, replaced) for replaced in self._replaced):
                raise InputError(f"in what was set: {cause}") from None
            raise InputError(f"{self.path}:{self.line_of(place)}: {cause}") from None


def overlap(one: Place, other: Place) -> bool:
    """Whether one is within the other."""
    return all(a == b for a, b in zip(one, other, strict=False))


def _written_steps(place: Place, data: Any) -> Place:
    """Leaves out the steps that pydantic adds, such as the branch of a union."""
    steps: list[str | int] = []
    for step in place:
        children = dict(enumerate(data)) if isinstance(data, list | tuple) else data
        if isinstance(children, Mapping) and step in children:
            data = children[step]
            steps.append(step)
    return tuple(steps)


def _cause(problem: ErrorDetails) -> str:
    if problem["type"] == "missing":
        step = problem["loc"][-1]
        return f"the key {step!r} is missing" if isinstance(step, str) else "an item is missing"
    if problem["type"] in ("model_type", "model_attributes_type", "dict_type"):
        return "expected keys and values here"
    if problem["type"] in ("tuple_type", "list_type"):
        return "expected a list here"
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    got = f", not {problem['input']!r}" if isinstance(problem["input"], str | int | float) else ""
    return problem["msg"].replace("Input should", "should").replace("Tuple", "the list") + got


def first_problem(error: ValidationError, data: Any) -> tuple[Place, str]:
    problem = error.errors()[0]
    place = (*problem["loc"], *getattr(problem.get("ctx", {}).get("error"), "place", ()))
    steps: Sequence[str | int] = _written_steps(place, data)
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return tuple(steps), f"{key.lstrip('.')}: {_cause(problem)}" if key else _cause(problem)
