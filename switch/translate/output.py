"""Puts the translated parts together as a class: a header file and a source file.

Each half of the pipeline is compiled in full, as form 0, and in leaner forms, each without more of
the `spared` parts. A form runs while its spared tables have never been written and its spared
counters have no words, for packets without its spared headers. So all forms do the same.
"""

import copy
import json
import re
from collections.abc import Collection, Iterable, Sequence

from .control import Control
from .parser import Parser, deparser
from .program import Field, Header, Json, Program, Unsupported, identifier
from .scope import STANDARD, Scope
from .updates import defer_updates

_BANNER = "// Generated from {program} by switch/translate. Edit the P4 program instead."

# What the target puts into metadata before each half runs. The `tm_` fields are the program's own:
# see p4src/v1model/metadata.p4.
_INGRESS_INPUTS = {
    f"{STANDARD}.ingress_port": "arrival.port",
    f"{STANDARD}.packet_length": "frame.length",
    f"{STANDARD}.ingress_global_timestamp": "arrival.now_ns / 1000 & kOnes<48>",
    "tm_present": "arrival.traffic_manager",
    "tm_now_ns": "arrival.traffic_manager ? arrival.now_ns : 0",
}
_EGRESS_INPUTS = {
    f"{STANDARD}.egress_port": "s.egress_port",
    f"{STANDARD}.egress_spec": "0",
    f"{STANDARD}.packet_length": "s.packet_length",
    f"{STANDARD}.egress_global_timestamp": "departure.now_ns / 1000 & kOnes<48>",
    "tm_present": "s.traffic_manager",
    "tm_now_ns": "s.traffic_manager ? departure.now_ns : 0",
    "tm_queue_bytes": "s.traffic_manager ? departure.queue_bytes : 0",
    "tm_tx_bytes": "s.traffic_manager ? departure.tx_bytes : 0",
    "tm_full": "s.traffic_manager && departure.full",
}


def _role(field: Field) -> str:
    return f"{STANDARD}.{field.name}" if field.header == STANDARD else field.name.split(".")[-1]


def _variables(header: Header) -> dict[str, str]:
    """Their names and declarations."""
    size = {header.size: f"u32 {header.size};"} if header.has_varbit else {}
    return size | {header.storage: f"u8 {header.storage}[{max(header.max_bytes, 1)}];"}


def _is_wide(field: Field) -> bool:
    """Such a field is usually 0, and then takes only a flag in a queued packet's state."""
    return field.bits > 64


def _stored(field: Field) -> str:
    name = field.variable
    if _is_wide(field):
        return f"if ((s.has_{name} = {name} != 0)) s.{name} = {name};"
    return f"s.{name} = static_cast<decltype(s.{name})>({name});"


def _loaded(field: Field) -> str:
    name = field.variable
    return f"s.has_{name} ? s.{name} : 0" if _is_wide(field) else f"s.{name}"


def _updates(lines: list[str]) -> list[str]:
    """The declarations that these lines need for their deferred updates."""
    text = " ".join(lines)
    room = f"std::array<Update, {text.count('updates.add(')}> room;"
    return [room, "PacketUpdates updates(room);"] * bool(re.search(r"\bupdates\.", text))


def _indent(lines: Iterable[str]) -> str:
    return "\n".join(f"  {line}" for line in lines)


class Translation:
    def __init__(
        self,
        source: Json,
        class_name: str,
        forms: Sequence[Iterable[str]] = (),
        deferred: Collection[str] = (),
    ) -> None:
        """`forms` has, for each after the full one, the parts that it is the first to spare.

        `deferred` names the registers whose updates may be applied later. See updates.py.
        """
        spared = {name: form for form, names in enumerate(forms, 1) for name in names}
        self._spared, self._last_form = spared, len(forms)
        self._program = program = Program(copy.deepcopy(source))
        defer_updates(program, deferred)
        self._name = class_name
        self._banner = _BANNER.format(program=source["program"])
        self._ingress, self._egress = (Scope(program, spared, deferred) for _ in range(2))
        ingress, egress = Control(self._ingress, "ingress"), Control(self._egress, "egress")
        self._tables = ingress.tables + egress.tables
        self._spared_tables = {
            t.member: spared[t.name] for t in self._tables if ingress.is_spared(t)
        }
        self._spared_counters = {
            f"r_{identifier(name)}": spared[name] for name in program.counters if name in spared
        }
        self._spared_bits = [
            sum(
                1 << h.number for h in program.headers.values() if 0 < spared.get(h.name, 0) <= form
            )
            for form in range(len(forms) + 1)
        ]
        self._parser_lines = Parser(self._ingress).lines()
        if any(self._spared_bits) and re.search(
            r"\br_\w+\.(set|count)", " ".join(self._parser_lines)
        ):
            raise Unsupported("a parser that writes a register or a counter")
        self._ingress_lines = ingress.lines()
        if "most_bytes" in " ".join(self._ingress_lines):
            raise Unsupported("`truncate` in ingress")
        self._egress_lines = egress.lines()
        self._egress_spec = program.field(STANDARD, "egress_spec")
        self._carried = [
            field
            for field in self._egress.read
            if _role(field) not in _EGRESS_INPUTS
            and (field in self._ingress.written or _role(field) in _INGRESS_INPUTS)
        ]
        # A header that only egress touches need not travel with a queued packet.
        named = set(re.findall(r"\w+", " ".join(self._parser_lines + self._ingress_lines)))
        headers = [header for header in program.headers.values() if not header.metadata]
        self._queued_headers = [header for header in headers if header.storage in named]
        self._egress_headers = [header for header in headers if header.storage not in named]

    def _arrays(self) -> list[tuple[str, int, int]]:
        """The name, width and size of each register and counter."""
        sizes = {table.name: table.source["max_size"] for table in self._tables}
        registers = [(n, r["bitwidth"], r["size"]) for n, r in self._program.registers.items()]
        return registers + [
            (name, 128, sizes[counter["binding"]] if counter["is_direct"] else counter["size"])
            for name, counter in self._program.counters.items()
        ]

    def _state_members(self) -> list[str]:
        """What most packets use comes first, so that they touch few cache lines."""
        fields = sorted(self._carried, key=lambda field: -field.bits)
        members = []
        for field in (field for field in fields if not _is_wide(field)):
            bits = next(bits for bits in (8, 16, 32, 64) if field.bits <= bits)
            members.append(f"u{bits} {field.variable};")
        members += (f"bool has_{field.variable};" for field in filter(_is_wide, fields))
        usual, unusual = list[str](), list[str]()
        for header in sorted(self._queued_headers, key=lambda header: header.name in self._spared):
            is_unusual = self._spared.get(header.name) == 1
            (unusual if is_unusual else usual).extend(_variables(header).values())
        wide = (f"u128 {field.variable};" for field in filter(_is_wide, fields))
        return [*members, *usual, *wide, *unusual]

    def header(self) -> str:
        members = [f"Table {table.member};" for table in self._tables]
        members += [f"Register r_{identifier(name)};" for name, _, _ in self._arrays()]
        return f"""{self._banner}
#pragma once

#include "switch/runtime/pipeline.h"

namespace hopscope::p4 {{

class {self._name} final : public Pipeline {{
 public:
  struct State : PacketState {{
{_indent(f"  {member}" for member in self._state_members())}
  }};

  explicit {self._name}(const RegisterSizes& sizes = {{}});

  bool ingress(FrameView& frame, const Arrival& arrival, PacketState& state) override;
  bool egress(FrameView& frame, const Departure& departure, PacketState& state) override;
  std::optional<u16> process(FrameView& frame, const Arrival& arrival,
                             const Departure& departure) override;

 private:
  static constexpr u64 kSparedHeaders[] = {{{", ".join(map(hex, self._spared_bits))}}};

  template <int kForm>
  bool ingress_as(FrameView& frame, const Arrival& arrival, State& s);
  template <int kForm>
  bool egress_as(FrameView& frame, const Departure& departure, State& s);

  int form_ = 0;  // the leanest that may run
{_indent(members)}
}};

}}  // namespace hopscope::p4
"""

    def _locals(self, scope: Scope, inputs: dict[str, str], carried: list[Field]) -> list[str]:
        names = (name for header in self._queued_headers for name in _variables(header))
        lines = [f"[[maybe_unused]] auto& {name} = s.{name};" for name in names]
        for field in dict.fromkeys(
            [self._egress_spec, *self._carried, *scope.read, *scope.written]
        ):
            start = _loaded(field) if field in carried else inputs.get(_role(field), "0")
            lines.append(f"[[maybe_unused]] u{field.word_bits} {field.variable} = {start};")
        return lines

    def _constructor(self) -> str:
        specs = [f"const TableSpec k_{t.member}{t.spec()};" for t in self._tables]
        arrays = [f"r_{identifier(name)}" for name, _, _ in self._arrays()]
        initialisers = [f"{table.member}(k_{table.member})" for table in self._tables] + [
            f"{member}(make_register(sizes, {json.dumps(name)}, {bits}, {size}))"
            for member, (name, bits, size) in zip(arrays, self._arrays(), strict=True)
        ]
        tables = ", ".join(f"&{table.member}" for table in self._tables)
        body = [f"expose({{{tables}}}, {{{', '.join(f'&{a}' for a in arrays)}}}, sizes);"]
        body += [
            f"{t.member}.apply({batch});" for t in self._tables for batch in t.initial_batches()
        ]
        body += (
            f"{table}.spare_from({form}, form_);" for table, form in self._spared_tables.items()
        )
        body.append(f"form_ = {self._last_form};")
        for counter, form in self._spared_counters.items():
            body.append(f"if ({counter}.size() != 0) form_ = std::min(form_, {form - 1});")
        return "\n".join(
            [
                "namespace {",
                *specs,
                "}  // namespace\n",
                f"{self._name}::{self._name}(const RegisterSizes& sizes)",
                "    : " + ",\n      ".join(["Pipeline()", *initialisers]) + " {",
                _indent(body),
                "}",
            ]
        )

    def source(self, header_name: str) -> str:
        spec, leaner = self._egress_spec.variable, range(1, self._last_form + 1)
        of_egress = [
            line for header in self._egress_headers for line in _variables(header).values()
        ]
        return f"""{self._banner}
#include "{header_name}"

#include "switch/runtime/deferred_updates.h"
#include "switch/runtime/hashes.h"

// A comparison that cannot fail, or a state that nothing leads to, is the P4 program's business.
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-label"
// A header's bytes are set before its valid bit is, which the compiler cannot follow.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

namespace hopscope::p4 {{

{self._constructor()}

template <int kForm>
bool {self._name}::ingress_as(FrameView& __restrict frame, const Arrival& __restrict arrival,
                              State& __restrict s) {{
{_indent(self._locals(self._ingress, _INGRESS_INPUTS, []))}
{_indent(_updates(self._parser_lines + self._ingress_lines))}
  u64 valid = 0;
  u8* at = frame.data;
  u8* payload = at;
  const u8* const end = frame.data + frame.held;
  s.packet_length = s.arrival_length = frame.length;
  s.traffic_manager = arrival.traffic_manager;
{_indent(self._parser_lines)}
parsed:
  frame.length -= static_cast<u32>(payload - frame.data);
  frame.held -= static_cast<u32>(payload - frame.data);
  frame.data = payload;
{_indent(self._ingress_lines)}
done:
  s.valid = valid;
  s.egress_port = static_cast<u16>({spec});
{_indent(map(_stored, self._carried))}
  return {spec} != kDropPort;
}}

template <int kForm>
bool {self._name}::egress_as(FrameView& __restrict frame,
                             [[maybe_unused]] const Departure& __restrict departure,
                             State& __restrict s) {{
{_indent(self._locals(self._egress, _EGRESS_INPUTS, self._carried))}
{_indent(of_egress)}
{_indent(_updates(self._egress_lines))}
  u64 valid = s.valid & ~kSparedHeaders[kForm];
  u32 most_bytes = ~0U;  // of the frame, once `truncate` has been called
{_indent(self._egress_lines)}
done:
  if ({spec} == kDropPort) return false;
{_indent(deparser(self._egress))}
  if (most_bytes < frame.length) {{
    frame.length = most_bytes;
    frame.held = std::min(frame.held, most_bytes);
  }}
  return true;
}}

bool {self._name}::ingress(FrameView& frame, const Arrival& arrival, PacketState& state) {{
  State& s = static_cast<State&>(state);
{_indent(f"if (form_ == {n}) return ingress_as<{n}>(frame, arrival, s);" for n in leaner)}
  return ingress_as<0>(frame, arrival, s);
}}

bool {self._name}::egress(FrameView& frame, const Departure& departure, PacketState& state) {{
  State& s = static_cast<State&>(state);
  [[maybe_unused]] const int form = (s.valid & kSparedHeaders[form_]) == 0 ? form_ : 0;
{_indent(f"if (form == {n}) return egress_as<{n}>(frame, departure, s);" for n in leaner)}
  return egress_as<0>(frame, departure, s);
}}

std::optional<u16> {self._name}::process(FrameView& frame, const Arrival& arrival,
                                         const Departure& departure) {{
  State s;
  if (!ingress(frame, arrival, s) || !egress(frame, departure, s)) return std::nullopt;
  return s.egress_port;
}}

}}  // namespace hopscope::p4
"""
