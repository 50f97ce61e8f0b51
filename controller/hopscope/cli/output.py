"""Prints an answer as a table for people, or as JSON or CSV for programs."""

from __future__ import annotations

import csv
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]
# A heading, and how a row gives the text under it. A heading that starts with > aligns right.
Columns = Mapping[str, Callable[[Row], object]]

_BATCH_ROWS = 10_000


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def _rows(answer: pa.Table) -> Iterator[Row]:
    for batch in answer.to_batches(_BATCH_ROWS):
        yield from batch.to_pylist()


def _print_json(answer: pa.Table) -> None:
    sys.stdout.write("[")
    for number, row in enumerate(_rows(answer)):
        sys.stdout.write(f"{',' if number else ''}\n{json.dumps(row)}")
    sys.stdout.write("\n]\n" if len(answer) else "]\n")


def _csv_value(value: object) -> object:
    if isinstance(value, list):
        return " ".join("?" if item is None else str(item) for item in value)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return f"./{value}"  # only a run's path can start so; a spreadsheet would run it
    return str(value).lower() if isinstance(value, bool) else value


def _print_csv(answer: pa.Table) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(answer.column_names)
    writer.writerows(map(_csv_value, row.values()) for row in _rows(answer))


def _print_table(answer: pa.Table, columns: Columns, when_empty: str) -> None:
    """Plain and never cut to the terminal's width, so that no digit is hidden and grep works."""
    if not len(answer):
        print(when_empty)
        return
    lines = [[heading.lstrip(">") for heading in columns]]
    lines += ([str(cell(row)) for cell in columns.values()] for row in _rows(answer))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pattern = "  ".join(
        f"{{:{'>' if heading.startswith('>') else '<'}{width}}}"
        for heading, width in zip(columns, widths, strict=True)
    )
    sys.stdout.writelines(pattern.format(*line).rstrip() + "\n" for line in lines)


def show(answer: pa.Table, form: Format, columns: Columns, when_empty: str) -> None:
    if form is Format.JSON:
        _print_json(answer)
    elif form is Format.CSV:
        _print_csv(answer)
    else:
        _print_table(answer, columns, when_empty)
    sys.stdout.flush()
