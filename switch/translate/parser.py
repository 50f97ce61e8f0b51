"""The parser, as labelled blocks, and the deparser."""

from itertools import groupby

from .actions import Primitives
from .expressions import Expressions, Value, constant, typed
from .program import MAX_FIELD_BITS, Header, Json, Unsupported, identifier
from .scope import STANDARD, Scope

_LARGE_HEADER_BYTES = 20


def _copy(header: Header, target: str, source: str) -> str:
    if header.has_varbit:
        return f"std::memcpy({target}, {source}, {header.size});"
    return f"copy<{header.size}>({target}, {source});"


def _is_pass(op: str, args: list[Json]) -> bool:
    return op == "extract_VL" and args[0]["type"] == "stack"


class Parser:
    """Leaves `payload` behind the last header that it took out, and jumps to `parsed`."""

    def __init__(self, scope: Scope) -> None:
        self._program = scope.program
        self._spared = scope.spared
        self._expressions = Expressions(scope)
        self._primitives = Primitives(scope, self._expressions)
        self._error = scope.program.field(STANDARD, "parser_error")
        scope.written[self._error] = None

    def lines(self) -> list[str]:
        (parser,) = self._program.source["parsers"]
        self._check_stack_comes_last(parser["parse_states"])
        lines = ["[[maybe_unused]] u32 passed = 0;", f"goto {self._label(parser['init_state'])};"]
        for state in parser["parse_states"]:
            lines.append(f"{self._label(state['name'])}: {{")
            try:
                for operation in state["parser_ops"]:
                    lines += self._operation(operation)
                lines += self._transitions(state)
            except Unsupported as error:
                raise Unsupported(f"{error.construct} in parser state `{state['name']}`") from None
            lines.append("}")
        return lines

    @staticmethod
    def _check_stack_comes_last(states: list[Json]) -> None:
        """What the parser steps over stays in the frame, so nothing behind it can be taken."""
        by_name = {state["name"]: state for state in states}
        waiting, seen = [(state, False) for state in by_name], set[tuple[str, bool]]()
        while waiting:
            name, has_passed = waiting.pop()
            for operation in by_name[name]["parser_ops"]:
                if _is_pass(operation["op"], operation["parameters"]):
                    has_passed = True
                elif has_passed and operation["op"].startswith(("extract", "advance")):
                    raise Unsupported(f"a header behind a header stack in parser state `{name}`")
            onward = {step["next_state"] for step in by_name[name]["transitions"]} - {None} - seen
            if has_passed:
                seen |= onward
                waiting += ((state, True) for state in onward)

    @staticmethod
    def _label(state: str | None) -> str:
        return "parsed" if state is None else f"state_{identifier(state)}"

    def _reject(self, test: str, error: str | Value) -> str:
        code = constant(self._program.errors[error]) if isinstance(error, str) else error
        return f"if ({test}) {{ {self._error.variable} = {code.exact}; goto parsed; }}"

    def _need(self, size: str | int) -> str:
        return self._reject(f"static_cast<u64>(end - at) < {size}", "PacketTooShort")

    def _take(self, header: Header) -> str:
        return " ".join(
            [
                _copy(header, header.storage, "at"),
                f"payload = at += {header.size};",
                f"valid |= {header.bit};",
            ]
        )

    def _operand(self, node: Json) -> tuple[list[str], Value]:
        if node["type"] != "lookahead":
            return [], self._expressions.value(node)
        offset, bits = node["value"]
        if offset % 8 + bits > MAX_FIELD_BITS:
            raise Unsupported(f"a lookahead wider than {MAX_FIELD_BITS} bits")
        peek = typed(f"Field<{offset}, {bits}>::get(at)", (1 << bits) - 1)
        return [self._need((offset + bits + 7) // 8)], peek

    def _operation(self, operation: Json) -> list[str]:
        op, args = operation["op"], operation["parameters"]
        if op.startswith("extract") and (form := self._spared.get(args[0]["value"])):
            # Nothing has changed yet, so the full form can start again.
            again = f"if (kForm >= {form}) return ingress_as<0>(frame, arrival, s);"
            return [again, *self._act(op, args)]
        return self._act(op, args)

    def _act(self, op: str, args: list[Json]) -> list[str]:
        if _is_pass(op, args):
            stack = self._program.stacks[args[0]["value"]]
            bits = self._expressions.value(args[1]).exact
            return [
                self._reject(f"passed == {len(stack.members)}", "StackOutOfBounds"),
                self._reject(f"{bits} % 8 != 0", "ParserInvalidArgument"),
                self._need(f"{bits} / 8"),
                self._reject(f"{bits} / 8 > {stack.max_bytes}", "HeaderTooShort"),
                f"at += {bits} / 8; ++passed;",
            ]
        if op == "extract":
            header = self._program.headers[args[0]["value"]]
            return [self._need(header.fixed_bytes), self._take(header)]
        if op == "extract_VL":
            header = self._program.headers[args[0]["value"]]
            bits = self._expressions.value(args[1]).exact
            size = f"({header.fixed_bytes} + {bits} / 8)"
            return [
                self._reject(f"{bits} % 8 != 0", "ParserInvalidArgument"),
                self._need(size),
                self._reject(f"{size} > {header.max_bytes}", "HeaderTooShort"),
                f"{header.size} = static_cast<u32>({size});",
                self._take(header),
            ]
        if op == "advance":
            bits = self._expressions.value(args[0]).exact
            return [
                self._reject(f"{bits} % 8 != 0", "ParserInvalidArgument"),
                self._need(f"{bits} / 8"),
                f"payload = at += {bits} / 8;",
            ]
        if op == "set":
            checks, value = self._operand(args[1])
            return [*checks, self._expressions.assign(args[0], value)]
        if op == "verify":
            test = self._expressions.condition(args[0])
            return [self._reject(f"!{test}", self._expressions.value(args[1]))]
        if op == "primitive":
            return self._primitives.block(args)
        raise Unsupported(f"the operation `{op}`")

    def _transitions(self, state: Json) -> list[str]:
        lines: list[str] = []
        keys = []
        for node in state["transition_key"]:
            checks, key = self._operand(node)
            lines += checks
            keys.append(key)
        for transition in state["transitions"]:
            jump = f"goto {self._label(transition['next_state'])};"
            if transition["value"] in (None, "default"):
                return [*lines, jump]
            lines.append(f"if ({self._matches(keys, transition)}) {jump}")
        return [*lines, "goto parsed;"]

    @staticmethod
    def _matches(keys: list[Value], transition: Json) -> str:
        """A case's value has every key in it, each padded to whole bytes."""
        value = int(transition["value"], 16)
        mask = int(transition["mask"], 16) if transition["mask"] else -1
        tests = []
        for key in reversed(keys):
            if mask & key.high:
                wanted, under = (constant(n & key.high).exact for n in (value & mask, mask))
                tests.append(f"({key.exact} & {under}) == {wanted}")
            padded_bits = (key.high.bit_length() + 7) // 8 * 8
            value >>= padded_bits
            mask >>= padded_bits
        return " && ".join(reversed(tests)) or "true"


def deparser(scope: Scope) -> list[str]:
    """Puts the valid headers back in front of the payload, the last one first."""
    (source,) = scope.program.source["deparsers"]
    lines = ["u8* at = frame.data;"]
    taken = scope.program.headers
    headers = [taken[name] for name in reversed(source["order"]) if name in taken]
    # Large headers are rare, so one test passes over a run of them.
    for is_large, run in groupby(headers, lambda header: header.max_bytes > _LARGE_HEADER_BYTES):
        members = list(run)
        lines.append(f"if (valid & ({' | '.join(h.bit for h in members)})) {{" if is_large else "{")
        for header in members:
            lines += [
                f"  if (valid & {header.bit}) {{",
                f"    if (at - frame.buffer < {header.size}) out_of_headroom();",
                f"    at -= {header.size};",
                f"    {_copy(header, 'at', header.storage)}",
                "  }",
            ]
        lines.append("}")
    return [
        *lines,
        "const auto emitted = static_cast<u32>(frame.data - at);",
        "frame = {frame.buffer, at, frame.held + emitted, frame.length + emitted};",
    ]
