"""A control's graph of tables and conditions, as labelled blocks that end at `done`."""

from collections.abc import Sequence

from .actions import Primitives, parameters
from .expressions import Expressions, Value, constant
from .program import Json, Unsupported, identifier
from .scope import Scope
from .tables import Table


class Control:
    def __init__(self, scope: Scope, name: str) -> None:
        self._scope = scope
        self._source = next(p for p in scope.program.source["pipelines"] if p["name"] == name)
        self._tables = {t["name"]: Table(scope.program, t) for t in self._source["tables"]}
        self._conditions = {c["name"]: c for c in self._source["conditionals"]}

    @property
    def tables(self) -> list[Table]:
        """Those that exist at run time."""
        return [table for table in self._tables.values() if table.fixed_action is None]

    def lines(self) -> list[str]:
        first = self._source["init_table"]
        lines = [self._goto(first)]
        for name in self._in_order(first):
            lines.append(f"node_{identifier(name)}: {{")
            if name in self._tables:
                lines += self._table(self._tables[name])
            else:
                lines += self._condition(self._conditions[name])
            lines.append("}")
        return lines

    def _successors(self, name: str) -> list[str | None]:
        if name in self._tables:
            return list(self._tables[name].source["next_tables"].values())
        return [self._conditions[name]["true_next"], self._conditions[name]["false_next"]]

    def _in_order(self, first: str | None) -> list[str]:
        """The reachable nodes, each before those that it leads to."""
        finished: dict[str, None] = {}
        stack = [first] if first else []
        while stack:
            ahead = [n for n in self._successors(stack[-1]) if n and n not in finished]
            if ahead:
                stack.append(ahead[-1])
            else:
                finished[stack.pop()] = None
        return list(reversed(finished))

    @staticmethod
    def _goto(name: str | None) -> str:
        return "goto done;" if name is None else f"goto node_{identifier(name)};"

    def _condition(self, node: Json) -> list[str]:
        try:
            test = Expressions(self._scope).condition(node["expression"])
        except Unsupported as error:
            raise Unsupported(error.construct, node) from None
        return [f"if ({test}) {self._goto(node['true_next'])}", self._goto(node["false_next"])]

    def is_spared(self, table: Table) -> bool:
        return table.name in self._scope.spared and "entries" not in table.source

    def _action(self, action: Json, constants: Sequence[Value] = ()) -> list[str]:
        expressions = Expressions(self._scope, constants or parameters(action))
        return Primitives(self._scope, expressions).block(action["primitives"])

    def _lookup(self, table: Table) -> str:
        limbs = []
        for key, bits in zip(table.keys, table.key_bits, strict=True):
            node = {"type": "field", "value": key["target"]}
            if key["mask"]:
                node = {"op": "&", "left": node, "right": {"type": "hexstr", "value": key["mask"]}}
            value = Expressions(self._scope).value(node)
            limbs.append(value.modulo(64))
            if bits > 64:
                limbs.append(f"static_cast<u64>({value.modulo(128)} >> 64)")
        if table.lookup == "None":
            return "nullptr"
        if table.lookup == "Masked":
            return f"{table.member}.find_masked<{len(limbs)}>({{{', '.join(limbs)}}})"
        return f"{table.member}.find_{table.lookup.lower()}({limbs[0]})"

    def _table(self, table: Table) -> list[str]:
        following = table.source["next_tables"]

        def leave(action: Json, hit: str) -> str:
            if "__HIT__" not in following:
                return self._goto(following[action["name"]])
            on_hit, on_miss = self._goto(following["__HIT__"]), self._goto(following["__MISS__"])
            return f"if ({hit}) {on_hit} else {on_miss}"

        if (fixed := table.fixed_action) is not None:
            return [*self._action(fixed), leave(fixed, "false")]

        lines = []
        if self.is_spared(table):
            action, data = table.initial_default
            body = self._action(action, [constant(int(value, 16)) for value in data])
            form = self._scope.spared[table.name]
            lines += [f"if (kForm >= {form}) {{", *body, leave(action, "false"), "}"]
        lines += [
            f"const u64* const entry = {self._lookup(table)};",
            f"const u64* const record = entry ? entry : {table.member}.default_record();",
            *(
                f"if (entry) r_{identifier(counter)}.count(record[0] >> 32, s.arrival_length);"
                for counter in table.counters
            ),
            "switch (static_cast<u32>(record[0])) {",
        ]
        for number, action in enumerate(table.actions, start=1):
            label = "default" if number == len(table.actions) else f"case {number}"
            lines += [f"{label}: {{", *self._action(action), leave(action, "entry"), "}"]
        return [*lines, "}"]
