"""The streams of words that the HPCC authors' simulator reads. Line breaks mean nothing in them."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


class Tokens:
    def __init__(self, rows: Iterable[tuple[int, list[str]]]) -> None:
        self._rows = iter(rows)
        self._ahead: deque[tuple[int, str]] = deque()
        self.line = 1  # of the last word that was taken

    def peek(self, count: int) -> list[tuple[int, str]]:
        """The next words with their lines; fewer at the end of the file."""
        while len(self._ahead) < count and (row := next(self._rows, None)):
            self._ahead += ((row[0], word) for word in row[1])
        return [self._ahead[at] for at in range(min(count, len(self._ahead)))]

    def take(self, what: str, parse: Callable[[str], T]) -> T:
        if not self._ahead and not self.peek(1):
            raise ValueError(f"the file ends before {what}")
        self.line, word = self._ahead.popleft()
        try:
            return parse(word)
        except ValueError as error:
            raise ValueError(f"{what}: {error}") from None


def count(word: str) -> int:
    if not (word.isascii() and word.isdecimal() and len(word) <= 18):
        raise ValueError(f"{word!r} is not a whole number")
    return int(word)


_DECIMAL = re.compile(r"(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE | re.ASCII)


def decimal(word: str) -> float:
    if not _DECIMAL.fullmatch(word):
        raise ValueError(f"{word!r} is not a number")
    return float(word)
