"""Prints an answer as a table for people, or as JSON or CSV for programs."""

from __future__ import annotations

import csv
import json
import math
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from hopscope.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]
Cell = Callable[[Row], object]
# A heading, and how a row gives the text under it. A heading that starts with > aligns right.
Columns = Mapping[str, Cell]

_BATCH_ROWS = 10_000
_PLAIN_JSON = json.JSONEncoder(allow_nan=False)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def _rows(answer: pa.Table) -> Iterator[Row]:
    for batch in answer.to_batches(_BATCH_ROWS):
        try:
            rows = batch.to_pylist()
        except OverflowError:
            raise InputError("a date or time is out of range; cast it to VARCHAR") from None
        for name in (field.name for field in batch.schema if str(field.type).endswith("binary")):
            rows = [row | {name: None if row[name] is None else row[name].hex()} for row in rows]
        yield from rows


def _json_value(value: object) -> object:
    """JSON has no infinity, and a user's own SQL can give any type."""
    if isinstance(value, dict):
        return {str(key): _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_json_value, value))
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)


def _json(row: Row) -> str:
    try:
        return _PLAIN_JSON.encode(row)
    except (TypeError, ValueError):
        return json.dumps(_json_value(row))


def _print_json(answer: pa.Table) -> None:
    sys.stdout.write("[")
    for number, row in enumerate(_rows(answer)):
        sys.stdout.write(f"{',' if number else ''}\n{_json(row)}")
    sys.stdout.write("\n]\n" if len(answer) else "]\n")


def _csv_value(column: str, value: object) -> object:
    if isinstance(value, list):
        value = " ".join("?" if item is None else str(item) for item in value)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"./{value}" if column == "run" else f"'{value}"  # a spreadsheet would run it
    return str(value).lower() if isinstance(value, bool) else value


def _is_plain(column: pa.ChunkedArray) -> bool:
    """Arrow then writes it as Python would, and ten times as fast."""
    import pyarrow.compute as pc

    if column.type == "string":
        return not pc.any(pc.match_substring_regex(column, '^[-=+@\t]|[,"\r\n]')).as_py()
    return column.type in ("int64", "bool")


def _print_csv(answer: pa.Table) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_csv_value("", name) for name in answer.column_names)
    if answer.num_columns > 1 and all(map(_is_plain, answer.columns)):
        from pyarrow.csv import WriteOptions, write_csv

        sys.stdout.flush()
        options = WriteOptions(include_header=False, quoting_style="none")
        write_csv(answer, sys.stdout.buffer, options)
    else:
        writer.writerows(map(_csv_value, row, row.values()) for row in _rows(answer))


def text(key: str) -> Cell:
    return lambda row: "-" if row[key] is None else row[key]


def _with_whole_key(answer: pa.Table, columns: Columns) -> Iterator[tuple[str, Cell]]:
    """The key's further columns follow the ports, if any row has them."""
    from hopscope.model.flow_key import ADDRESS_COLUMNS, DETAILS

    names = (name for name in (*DETAILS, "psn") if name in answer.column_names)
    further = [name for name in names if answer[name].null_count < len(answer)]
    is_of_flows = "proto" in columns and not any(f">{name}" in columns for name in further)
    for heading, cell in columns.items():
        yield heading, cell
        if heading == ">dport" and is_of_flows:
            for name in further:
                yield ">" * (name not in ADDRESS_COLUMNS) + name.replace("_", " "), text(name)


def _print_table(answer: pa.Table, columns: Columns, when_empty: str) -> None:
    """Plain and never cut to the terminal's width, so that no digit is hidden and grep works."""
    if not len(answer):
        print(when_empty)
        return
    columns = dict(_with_whole_key(answer, columns))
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


@contextmanager
def warnings_last() -> Iterator[None]:
    """Below the answer, where a long one does not scroll them away."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"warning: {message}", file=sys.stderr)


def show_rows(rows: list[Row], form: Format) -> None:
    import pyarrow as pa

    show(pa.Table.from_pylist(rows), form, {}, "")
