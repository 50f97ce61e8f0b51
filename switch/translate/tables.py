"""A table's description for the runtime: its key, its actions, and the entries it starts with."""

import json
from collections.abc import Iterable

from .program import Json, Program, Unsupported, identifier

_MATCH = {"exact": "Match::kExact", "lpm": "Match::kLpm", "ternary": "Match::kTernary"}
_DIRECT_BITS = 16
_LOWEST_PRIORITY = 1 << 31  # in the JSON the lowest number wins, and in P4Runtime the highest


def _braces(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _column(name: str, bits: int, number: int) -> str:
    limbs = [number % (1 << 64), number >> 64][: 1 if bits <= 64 else 2]
    return _braces([json.dumps(name), _braces(hex(limb) for limb in limbs)])


class Table:
    def __init__(self, program: Program, source: Json) -> None:
        self.source = source
        self.name: str = source["name"]
        self.member = f"t_{identifier(self.name)}"
        self.actions = [program.actions[number] for number in source["action_ids"]]
        self.keys: list[Json] = source["key"]
        if source["type"] != "simple":
            raise Unsupported(f"the action profile of table `{self.name}`", source)
        if source["support_timeout"]:
            raise Unsupported(f"the idle timeout of table `{self.name}`", source)
        for key in self.keys:
            if key["match_type"] not in _MATCH:
                raise Unsupported(f"the `{key['match_type']}` match in table `{self.name}`", source)
        self.key_bits = [
            1 if key["target"][1] == "$valid$" else program.field(*key["target"]).bits
            for key in self.keys
        ]
        for key, bits in zip(self.keys, self.key_bits, strict=True):
            # BMv2 counts a prefix from the field's first byte, and P4 from its first bit.
            if key["match_type"] == "lpm" and bits % 8:
                raise Unsupported(f"an LPM key of {bits} bits in table `{self.name}`", source)
        self._key_names = [key.get("name", ".".join(key["target"])) for key in self.keys]
        self.counters = [
            c["name"] for c in program.counters.values() if c.get("binding") == self.name
        ]

    @property
    def fixed_action(self) -> Json | None:
        """p4c wraps plain statements in tables of one action, which need no lookup."""
        default = self.source["default_entry"]
        if self.keys or not default["action_const"] or default["action_data"]:
            return None
        return self._action(default["action_id"])

    @property
    def initial_default(self) -> tuple[Json, list[str]]:
        """The action, and its parameters."""
        default = self.source["default_entry"]
        return self._action(default["action_id"]), default["action_data"]

    @property
    def lookup(self) -> str:
        kinds = [key["match_type"] for key in self.keys]
        if kinds == ["exact"] and self.key_bits[0] <= _DIRECT_BITS:
            return "Direct"
        if kinds == ["lpm"] and self.key_bits[0] <= 64:
            return "Interval"
        return "Masked" if kinds else "None"

    def _action(self, number: int) -> Json:
        return next(action for action in self.actions if action["id"] == number)

    def spec(self) -> str:
        keys = (
            _braces([json.dumps(name), str(bits), _MATCH[key["match_type"]]])
            for name, bits, key in zip(self._key_names, self.key_bits, self.keys, strict=True)
        )
        actions = (
            _braces([json.dumps(action["name"]), _braces(self._param_specs(action))])
            for action in self.actions
        )
        lookup = f"TableSpec::Lookup::k{self.lookup}"
        return _braces([json.dumps(self.name), lookup, _braces(keys), _braces(actions)])

    @staticmethod
    def _param_specs(action: Json) -> list[str]:
        return [
            _braces([json.dumps(p["name"]), str(p["bitwidth"])]) for p in action["runtime_data"]
        ]

    def initial_batches(self) -> list[str]:
        batches = [self._batch("kSetDefault", self.source["default_entry"], [], [], [])]
        for entry in self.source.get("entries", []):
            keys, masks = [], []
            for name, bits, match in zip(
                self._key_names, self.key_bits, entry["match_key"], strict=True
            ):
                mask = int(match["mask"], 16) if "mask" in match else (1 << bits) - 1
                if "prefix_length" in match:
                    mask = (1 << bits) - (1 << bits - match["prefix_length"])
                keys.append(_column(name, bits, int(match["key"], 16) & mask))
                masks.append(_column(name, bits, mask))
            priority = [str(_LOWEST_PRIORITY - entry.get("priority", 0))]
            batches.append(self._batch("kWrite", entry["action_entry"], keys, masks, priority))
        return batches

    def _batch(
        self, operation: str, call: Json, keys: list[str], masks: list[str], priority: list[str]
    ) -> str:
        action = self._action(call["action_id"])
        params = [
            _column(param["name"], param["bitwidth"], int(data, 16))
            for param, data in zip(action["runtime_data"], call["action_data"], strict=True)
        ]
        head = [json.dumps(self.name), f"EntryBatch::Operation::{operation}"]
        columns = map(_braces, (keys, masks, priority, params))
        return _braces([*head, json.dumps(action["name"]), "1", *columns])
