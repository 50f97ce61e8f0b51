"""A clock plan's rows, as `hopscope clock plan --format json` writes them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from hopscope.errors import InputError
from hopscope.model.documents import Document, Section, first_problem
from hopscope.model.text_files import read_text


class PlanRow(Section):
    node: str
    parent: str | None = None
    backup_parent: str | None = None
    depth: NonNegativeInt | None = None
    backup_depth: NonNegativeInt | None = None
    role: Literal["root", "backup-root", "member"] = "member"
    protected: bool | None = None
    # The node's own, which tell parallel links apart.
    parent_port: NonNegativeInt | None = None
    backup_port: NonNegativeInt | None = None

    @property
    def is_called_protected(self) -> bool:
        return self.backup_parent is not None if self.protected is None else self.protected


_ROWS = TypeAdapter(list[PlanRow])


def parse_plan(rows: Iterable[Mapping[str, Any]]) -> list[PlanRow]:
    try:
        return _ROWS.validate_python(rows := list(rows))
    except ValidationError as error:
        raise InputError(f"plan: {first_problem(error, rows)[1]}") from None


def load_plan(path: Path) -> list[PlanRow]:
    return Document(path, read_text(path)).check(lambda data, _: _ROWS.validate_python(data))
