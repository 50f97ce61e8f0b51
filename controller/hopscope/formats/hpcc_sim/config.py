"""Reads a config file: keys and their values, in any order. The last of a key counts."""

import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hopscope.errors import InputError
from hopscope.formats.hpcc_sim.keys import FORK_OF, KEYS, Parse
from hopscope.model.text_files import read_text
from hopscope.model.tokens import Tokens, count

_WORD = re.compile(r'"([^"]*)"|#.*|\{[^}]*\}?|(\S+)')  # the sample's explanations are in braces
_KNOWN = KEYS.keys() | FORK_OF.keys()


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.splitlines(), start=1):
        if words := [quoted or plain for quoted, plain in _WORD.findall(line) if quoted or plain]:
            yield number, words


class Config:
    """`changes` replace what the file has for their keys. Raises `InputError`."""

    def __init__(self, path: Path, changes: Mapping[str, object]) -> None:
        self.path = path
        self.notes: list[str] = []
        self._values: dict[str, Any] = {}
        self._places: dict[str, str] = {}
        self._read(Tokens(_rows(read_text(path))), f"{path}:")
        for key, value in changes.items():
            if key not in _KNOWN:
                raise InputError(f"{key}: {self._unknown(key)}")
            if not str(value).strip():
                raise InputError(f"--set: {key}: a value is missing")
            self._values.pop(key, None)
            words = [str(value)] if key.endswith("_FILE") else str(value).split()
            self._read(Tokens([(1, [key, *words])]), None)
        for fork in dict.fromkeys(FORK_OF.values()):
            if keys := [key for key in self._places if FORK_OF.get(key) == fork]:
                self.notes.append(f"{path}: {fork}'s keys that are not modelled: {', '.join(keys)}")

    def __getitem__(self, key: str) -> Any:
        return self._values.get(key, KEYS[key].usual)

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def about(self, key: str, cause: str) -> str:
        return f"{self._places.get(key, self.path)}: {key}: {cause}"

    def note(self, key: str, cause: str) -> None:
        self.notes.append(self.about(key, cause))

    @staticmethod
    def _unknown(word: str) -> str:
        (nearest,) = difflib.get_close_matches(word.upper(), sorted(_KNOWN), n=1, cutoff=0)
        return f"unknown key; the nearest is {nearest}"

    def _read(self, tokens: Tokens, prefix: str | None) -> None:
        skipped_line, key = 0, ""
        while tokens.peek(1):
            word = tokens.take("a key", str)
            place = f"{prefix}{tokens.line}" if prefix else "--set"
            if word in _KNOWN:
                key, self._places[word] = word, place
                try:
                    self._take(tokens, key)
                except ValueError as error:
                    raise InputError(f"{place}: {error}") from None
            elif skipped_line != tokens.line:
                skipped_line = tokens.line
                is_value = key and (word[0].isdecimal() or place == self._places[key])
                cause = f"one value too many for {key}" if is_value else self._unknown(word)
                self.notes.append(f"{place}: {word[:80]}: {cause}. It is ignored.")

    def _take(self, tokens: Tokens, name: str) -> None:
        def value(parse: Parse) -> Any:
            if any(word in _KNOWN for _, word in tokens.peek(1)):
                raise ValueError(f"{name}: a value is missing")
            return tokens.take(f"the value of {name}", parse)

        if name in FORK_OF:
            value(str)
        elif (key := KEYS[name]).is_map:
            pairs = ([value(parse) for parse in key.parse] for _ in range(value(count)))
            self._values[name] = self[name] | dict(pairs)
        else:
            values = [value(parse) for parse in key.parse]
            self._values[name] = values if len(values) > 1 else values[0]
