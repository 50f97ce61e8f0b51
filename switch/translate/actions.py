"""The primitives of an action, as C++ statements."""

from .expressions import Expressions, Value, constant, typed
from .program import MAX_FIELD_BITS, Header, Json, Unsupported, identifier
from .scope import Scope
from .updates import NOTHING, UPDATE

DROP_PORT = 511


def parameters(action: Json) -> list[Value]:
    """An action's parameters, read from the table's record."""
    values = []
    at = 1
    for param in action["runtime_data"]:
        bits = param["bitwidth"]
        if bits > MAX_FIELD_BITS:
            raise Unsupported(f"the parameter `{param['name']}`, wider than 128 bits", action)
        code = f"record[{at}]" if bits <= 64 else f"wide(record[{at + 1}], record[{at}])"
        values.append(typed(code, (1 << bits) - 1))
        at += 1 if bits <= 64 else 2
    return values


class Primitives:
    def __init__(self, scope: Scope, expressions: Expressions) -> None:
        self._scope = scope
        self._program = scope.program
        self._expressions = expressions

    def block(self, primitives: list[Json]) -> list[str]:
        """The statements of an action. p4c turns an `if` inside one into jumps."""
        jumps = [p for p in primitives if p["op"] in ("_jump", "_jump_if_zero")]
        labels = {self._jump_target(jump): self._scope.new_label() for jump in jumps}
        lines = []
        for place, primitive in enumerate(primitives):
            if place in labels:
                lines.append(f"{labels[place]}:;")
            try:
                lines.append(self._statement(primitive, labels))
            except Unsupported as error:
                raise Unsupported(error.construct, primitive) from None
        if len(primitives) in labels:
            lines.append(f"{labels[len(primitives)]}:;")
        return lines

    def _jump_target(self, jump: Json) -> int:
        return self._expressions.value(jump["parameters"][-1]).high

    def _header(self, node: Json) -> Header:
        return self._program.headers[node["value"]]

    def _statement(self, primitive: Json, labels: dict[int, str]) -> str:
        op, args = primitive["op"], primitive["parameters"]
        value = self._expressions.value
        if op == "assign":
            return self._expressions.assign(args[0], value(args[1]))
        if op == "register_read":
            return self._register_read(*args)
        if op == "register_write":
            name, bits = self._register(args[0])
            word = value(args[2]).truncated(bits)
            index = value(args[1]).truncated(32)
            return f"{self._settling(args[0])}{name}.set<Word<{bits}>>({index}, {word});"
        if op == UPDATE:
            name, _ = self._register(args[0])
            at, (mask, addend) = value(args[1]), (value(arg).modulo(128) for arg in args[2:])
            return f"updates.add({name}, {at.truncated(32)}, {mask}, {addend});"
        if op == NOTHING:
            return ";"
        if op == "count":
            index = value(args[1]).truncated(32)
            form = self._scope.spared.get(args[0]["value"])
            guard = f"if (kForm < {form}) " if form else ""
            return f"{guard}r_{identifier(args[0]['value'])}.count({index}, s.arrival_length);"
        if op == "modify_field_with_hash_based_offset":
            return self._hash(*args)
        if op == "add_header":
            return self._add_header(self._header(args[0]))
        if op == "remove_header":
            header = self._header(args[0])
            resize = f"s.packet_length -= {header.size};"
            return f"if (valid & {header.bit}) {{ valid &= ~{header.bit}; {resize} }}"
        if op == "assign_header":
            return self._assign_header(self._header(args[0]), self._header(args[1]))
        if op == "mark_to_drop":
            target = {"type": "field", "value": [args[0]["value"], "egress_spec"]}
            return self._expressions.assign(target, constant(DROP_PORT))
        if op == "truncate":
            return f"most_bytes = {value(args[0]).truncated(32)};"
        if op == "exit":
            return "goto done;"
        if op == "_jump":
            return f"goto {labels[self._jump_target(primitive)]};"
        if op == "_jump_if_zero":
            test = self._expressions.condition(args[0])
            return f"if (!{test}) goto {labels[self._jump_target(primitive)]};"
        raise Unsupported(f"the primitive `{op}`")

    def _register(self, node: Json) -> tuple[str, int]:
        return f"r_{identifier(node['value'])}", self._program.registers[node["value"]]["bitwidth"]

    def _settling(self, register: Json) -> str:
        return "updates.settle(); " * (register["value"] in self._scope.deferred)

    def _register_read(self, target: Json, register: Json, index: Json) -> str:
        name, bits = self._register(register)
        at = self._expressions.value(index).truncated(32)
        word = typed(f"{name}.get<Word<{bits}>>({at})", (1 << bits) - 1)
        assignment = self._expressions.assign(target, word)
        return f"{self._settling(register)}if ({name}.holds({at})) {assignment}"

    def _hash(self, target: Json, base: Json, name: Json, limit: Json) -> str:
        calculation, value = self._program.hashes[name["value"]], self._expressions.value
        if (algorithm := calculation["algo"]) not in ("crc32", "identity"):
            raise Unsupported(f"the hash algorithm `{algorithm}`")
        state, total_bits = "kCrc32Start" if algorithm == "crc32" else "u64{0}", 0
        for item in calculation["input"]:
            if item["type"] == "field":
                bits = self._program.field(*item["value"]).bits
            else:
                bits = item.get("bitwidth", 0)
            if not bits or bits % 8:
                raise Unsupported("a hash of anything but fields of whole bytes")
            state = f"{algorithm}_add({state}, {value(item).exact}, {bits // 8})"
            total_bits += bits
        if algorithm == "identity" and total_bits > 64:
            raise Unsupported("an identity hash of over 64 bits")
        code = f"hash_offset({state}, {value(base).truncated(64)}, {value(limit).truncated(64)})"
        return self._expressions.assign(target, typed(code, 2**64 - 1))

    def _add_header(self, header: Header) -> str:
        clear = f"std::memset({header.storage}, 0, {header.fixed_bytes});"
        if header.has_varbit:
            clear += f" {header.size} = {header.fixed_bytes};"
        resize = f"s.packet_length += {header.fixed_bytes};"
        return f"if (!(valid & {header.bit})) {{ valid |= {header.bit}; {clear} {resize} }}"

    def _assign_header(self, target: Header, source: Header) -> str:
        if target.metadata:
            return " ".join(
                self._scope.store(target.fields[name], self._scope.load(field))
                for name, field in source.fields.items()
            )
        copy = f"std::memcpy({target.storage}, {source.storage}, {source.max_bytes});"
        if target.has_varbit:
            copy += f" {target.size} = {source.size};"
        return (
            f"if (valid & {source.bit}) {{ valid |= {target.bit}; {copy} }} "
            f"else {{ valid &= ~{target.bit}; }}"
        )
