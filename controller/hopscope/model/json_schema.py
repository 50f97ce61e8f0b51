"""A JSON Schema of scenario files, for editors. `load_scenario` checks more than it can."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from hopscope.model.balance import Balance
from hopscope.model.choices import Choice
from hopscope.model.documents import Section
from hopscope.model.profile import NAMED_PROFILES
from hopscope.model.scenario import Scenario
from hopscope.model.schemes import CongestionControl
from hopscope.model.topology_files import TOPOLOGY_FORMS

Json = dict[str, Any]

_WORD: Json = {"type": ["string", "number"]}  # a node may be called 7
_FLAG: Json = {"enum": [True, False, "on", "off", "yes", "no"]}


def key_meanings(section: type[Section]) -> dict[str, str]:
    """Each key's docstring. Pydantic could read them too, but would do so at every start."""
    meanings = {}
    for base in (base for base in reversed(section.__mro__) if issubclass(base, Section)):
        (body,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(ast.iter_child_nodes(body)):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    meanings[section.model_fields[name].alias or name] = " ".join(text.split())
    return meanings


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> Json:
        described = super().model_schema(schema)
        for key, meaning in key_meanings(schema["cls"]).items():
            described["properties"][key]["description"] = meaning
        return described

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Json:
        return {}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Json:
        """Defaults are held in picoseconds and bit/s, which no file would say."""
        return self.generate_inner(schema["schema"])

    def bool_schema(self, schema: Any) -> Json:
        return dict(_FLAG)

    def str_schema(self, schema: Any) -> Json:
        return dict(_WORD)

    def tagged_union_schema(self, schema: Any) -> Json:
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}


def _either(*forms: Json) -> Json:
    return {"anyOf": list(forms)}


def _list(item: Json) -> Json:
    return {"type": "array", "items": item}


def _choices(kind: type[Choice], common: Json) -> Json:
    """Each has keys of its own. Those of a user's file are not known."""
    entries, usual = kind.entries(), kind.model_fields["name"].default
    forms = [
        {
            "type": "object",
            "properties": dict.fromkeys(entry.parameters, True)
            | common
            | {"name": {"const": name}},
            "required": ["name"] * (name != usual),
            "additionalProperties": False,
        }
        for name, entry in entries.items()
    ]
    own: Json = {"type": "object", "required": ["file"]}
    own["properties"] = {key: common[key] for key in Choice.known_keys()}
    return _either({"enum": list(entries)}, *forms, own)


def scenario_schema() -> Json:
    schema = Scenario.model_json_schema(schema_generator=_Generator)
    topology = TypeAdapter(TOPOLOGY_FORMS).json_schema(schema_generator=_Generator)
    sections = schema["$defs"] = schema["$defs"] | topology.pop("$defs")
    keys = {name: section["properties"] for name, section in sections.items()} | {
        "": schema["properties"]
    }

    # What the models take before they look at it: the short forms, and files.
    keys[""]["topology"] = _either({"type": "string"}, *topology["anyOf"])
    keys[""]["ecn"] = _either(_FLAG, {"$ref": "#/$defs/EcnRamp"}, keys[""]["ecn"])
    keys["Workload"]["workload"] = _either({"type": "string"}, _list(_list(_WORD)))
    keys["Profile"]["name"] = {"enum": list(NAMED_PROFILES)}
    keys["Series"]["ports"] = _either({"const": "all"}, _list(_either(_WORD, _list(_WORD))))
    keys["Series"]["flows"] = _either({"const": "all"}, keys["Series"]["flows"])
    for properties in keys.values():
        if "after" in properties:
            properties["after"] = _either(_WORD, properties["after"])
    short = {name: keys[name]["name"] for name in ("Recovery", "Tcp", "Profile", "Clocks")}
    short |= {"Telemetry": _FLAG, "Repair": _FLAG, "Trim": _FLAG, "_HostSection": _WORD}
    short |= {name: keys[name]["ends"] for name in ("_LinkSection", "_DomainLink")}
    short["_DomainSection"] = keys["_DomainSection"]["nodes"]
    for name, form in short.items():
        sections[name] = _either(form, sections[name])
    for kind in (CongestionControl, Balance):
        sections[kind.__name__] = _choices(kind, keys[kind.__name__])
    about = {"title": "A hopscope scenario", "description": "See docs/scenarios.md."}
    return {"$schema": _Generator.schema_dialect} | schema | about
