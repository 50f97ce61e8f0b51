"""Reads the text files that users write."""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile
from pathlib import Path

from hopscope.errors import InputError

MAX_TEXT_BYTES = 64_000_000
_NUMBER = re.compile(r"[-+]?\.?\d[-+.\deE]*[A-Za-z]{0,3}")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TEXT_BYTES + 1)
        if len(content) > MAX_TEXT_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES // 10**6} MB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from None


def rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and its fields, without blank lines and `#` comments.

    Spaces, tabs, commas and semicolons all separate. Quotes, as spreadsheets add them, are dropped.
    """
    for number, line in enumerate(text.splitlines(), start=1):
        if fields := re.findall(r'[^\s,;"]+', line.partition("#")[0]):
            yield number, fields


def after_title(text: str, columns: int | None = None) -> Iterator[tuple[int, list[str]]]:
    """The rows from the first that starts with a number; all of them, if none does.

    A row of `columns` fields that ends in a number is no title either, but data that is damaged.
    """

    def is_title(row: tuple[int, list[str]]) -> bool:
        fields = row[1]
        ends = fields[0], fields[-1 if len(fields) == columns else 0]
        return not any(map(_NUMBER.fullmatch, ends))

    body = dropwhile(is_title, rows(text))
    first = next(body, None)
    return rows(text) if first is None else chain([first], body)
