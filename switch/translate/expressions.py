"""Expressions.

BMv2 computes with unbounded integers, and p4c masks each result. Addition, multiplication and the
bitwise operators give the same low bits in 64 or 128 bits, so each expression is built in the
narrowest of the two that its use allows. Its range of values says which that is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .program import Field, Json, Unsupported
from .scope import Scope

_RING = {"+", "-", "*", "&", "|", "^"}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}
_LOGIC = {"and": "&&", "or": "||"}
_LONGEST_SHIFT = 256


@dataclass(frozen=True)
class Value:
    low: int
    high: int
    build: Callable[[int], str]  # C++ of type u64 or u128 for the value modulo 2^64 or 2^128

    def fits(self, bits: int) -> bool:
        return self.low >= 0 and self.high < 1 << bits

    def modulo(self, bits: int) -> str:
        if bits == 128 and self.fits(64):
            return f"u128{{{self.build(64)}}}"
        return self.build(bits)

    @property
    def word_bits(self) -> int:
        if not self.fits(128):
            raise Unsupported("a signed value, or one wider than 128 bits")
        return 64 if self.fits(64) else 128

    @property
    def exact(self) -> str:
        return self.build(self.word_bits)

    def truncated(self, bits: int) -> str:
        """The low `bits` bits, in the word that holds them."""
        code = self.modulo(64 if bits <= 64 else 128)
        return code if self.fits(bits) else f"({code} & kOnes<{bits}>)"


def constant(number: int) -> Value:
    def build(bits: int) -> str:
        high, low = divmod(number % (1 << bits), 1 << 64)
        return f"u64{{{low:#x}}}" if bits == 64 else f"wide({high:#x}, {low:#x})"

    return Value(number, number, build)


def typed(code: str, high: int, word_bits: int | None = None) -> Value:
    """A value that some C++ holds exactly."""
    width = word_bits or (64 if high < 1 << 64 else 128)
    return Value(0, high, lambda bits: code if bits == width else f"static_cast<u{bits}>({code})")


def _ring_range(op: str, a: Value, b: Value) -> tuple[int, int]:
    if op == "+":
        return a.low + b.low, a.high + b.high
    if op == "-":
        return a.low - b.high, a.high - b.low
    if op == "*":
        corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        return min(corners), max(corners)
    if op == "&" and (a.low >= 0 or b.low >= 0):
        return 0, min(side.high for side in (a, b) if side.low >= 0)
    limit = 1 << max(bound.bit_length() for bound in (a.low, a.high, b.low, b.high))
    return (0 if a.low >= 0 and b.low >= 0 else -limit), limit - 1


def _ring(op: str, a: Value, b: Value) -> Value:
    if op == "&" and b.low == b.high and b.high & (b.high + 1) == 0 and a.fits(b.high.bit_length()):
        return a
    return Value(*_ring_range(op, a, b), lambda bits: f"({a.modulo(bits)} {op} {b.modulo(bits)})")


def _shift(op: str, a: Value, count: Value) -> Value:
    if not count.fits(64):
        raise Unsupported("a shift by a count wider than 64 bits")
    if op == ">>":
        code = f"shift_right({a.exact}, {count.exact})"
        return typed(code, a.high >> min(count.low, _LONGEST_SHIFT), a.word_bits)
    most = min(count.high, _LONGEST_SHIFT)
    return Value(
        min(a.low << most, 0),
        max(a.high << most, 0),
        lambda bits: f"shift_left({a.modulo(bits)}, {count.exact})",
    )


def _saturate(a: Value, bits: int) -> Value:
    if max(-a.low, a.high) >= 1 << 127:
        raise Unsupported("saturating arithmetic wider than 126 bits")
    code = f"saturate(static_cast<i128>({a.modulo(128)}), kOnes<{bits}>)"
    return typed(code, (1 << bits) - 1, 128)


class Expressions:
    """Translates the expressions of one action, whose parameters are `params`, or of none."""

    def __init__(self, scope: Scope, params: Sequence[Value] = ()) -> None:
        self._scope = scope
        self._params = params

    def field(self, field: Field) -> Value:
        return typed(self._scope.load(field), (1 << field.bits) - 1)

    def assign(self, target: Json, value: Value) -> str:
        if target["type"] != "field":
            raise Unsupported(f"an assignment to a `{target['type']}`")
        field = self._scope.program.field(*target["value"])
        return self._scope.store(field, value.truncated(field.bits))

    def value(self, node: Json) -> Value:
        if "op" in node:
            return self._operation(node)
        kind, content = node["type"], node["value"]
        if kind == "expression":
            return self.value(content)
        if kind == "hexstr":
            return constant(int(content, 16))
        if kind == "bool":
            return constant(int(content))
        if kind in ("runtime_data", "local"):
            return self._params[content]
        if kind == "field" and content[1] == "$valid$":
            return typed(f"(valid >> {self._scope.program.headers[content[0]].number} & 1)", 1)
        if kind == "field":
            return self.field(self._scope.program.field(*content))
        raise Unsupported(f"an operand of type `{kind}`")

    def condition(self, node: Json) -> str:
        if node.get("type") == "expression":
            return self.condition(node["value"])
        op = node.get("op")
        if op in _LOGIC:
            return f"({self.condition(node['left'])} {_LOGIC[op]} {self.condition(node['right'])})"
        if op == "not":
            return f"!{self.condition(node['right'])}"
        if op == "d2b":
            return self.condition(node["right"])
        if op in _COMPARISONS:
            a, b = self.value(node["left"]), self.value(node["right"])
            bits = max(a.word_bits, b.word_bits)
            return f"({a.modulo(bits)} {op} {b.modulo(bits)})"
        return f"({self.value(node).exact} != 0)"

    def _operation(self, node: Json) -> Value:
        op = node["op"]
        if op in _RING:
            return _ring(op, self.value(node["left"]), self.value(node["right"]))
        if op in ("<<", ">>"):
            return _shift(op, self.value(node["left"]), self.value(node["right"]))
        if op == "~":
            a = self.value(node["right"])
            return Value(~a.high, ~a.low, lambda bits: f"(~{a.modulo(bits)})")
        if op == "usat_cast":
            return _saturate(self.value(node["left"]), self.value(node["right"]).high)
        if op == "?":
            test = self.condition(node["cond"])
            yes, no = self.value(node["left"]), self.value(node["right"])
            return Value(
                min(yes.low, no.low),
                max(yes.high, no.high),
                lambda bits: f"({test} ? {yes.modulo(bits)} : {no.modulo(bits)})",
            )
        if op == "b2d":
            return typed(f"u64{{{self.condition(node['right'])}}}", 1)
        if op in _COMPARISONS or op in _LOGIC or op in ("not", "d2b"):
            return typed(f"u64{{{self.condition(node)}}}", 1)
        raise Unsupported(f"the operator `{op}`")
