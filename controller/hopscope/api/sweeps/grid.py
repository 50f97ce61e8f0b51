"""A sweep's file, and the scenarios that it comes to."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from hopscope.api.sweeps.build import build_digest
from hopscope.errors import InputError
from hopscope.model.documents import (
    Document,
    Section,
    Size,
    WrongAt,
    at,
    first_problem,
    folder_of,
    overlap,
)
from hopscope.model.dotted_keys import place_of, with_value
from hopscope.model.flows import MAX_FLOW_BYTES
from hopscope.model.scenario import Scenario, load_scenario
from hopscope.model.sweep_names import settings_words
from hopscope.model.text_files import read_text

MAX_RUNS = 10_000
_GRID_KEYS = ("cc", "load", "seed")

_Several = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_Values = Annotated[tuple[Any, ...], _Several]


@dataclass(frozen=True)
class Cell:
    """One run of the grid."""

    settings: Mapping[str, str]  # by what varies, without the seed
    seed: int
    scenario: dict[str, Any]  # without the seed
    digest: str  # of that, and of the build

    @property
    def name(self) -> str:
        return f"{settings_words(self.settings.values())}-{self.digest}-seed{self.seed}"


def _label(value: Any) -> str:
    if isinstance(value, Mapping):
        return " ".join(
            _label(v) if key == "name" else f"{key}={_label(v)}" for key, v in value.items()
        )
    return f"[{', '.join(map(_label, value))}]" if isinstance(value, list | tuple) else str(value)


def _with_load(data: dict[str, Any], load: Any) -> dict[str, Any]:
    traffic = data.get("traffic") or []
    if not any(
        is_workload := [isinstance(item, Mapping) and "workload" in item for item in traffic]
    ):
        raise WrongAt(("load",), "the scenario's traffic has no `workload` to give it to")
    items = zip(traffic, is_workload, strict=True)
    return data | {
        "traffic": [{**item, "load": load} if chosen else item for item, chosen in items]
    }


class Sweep(Section):
    scenario: Any
    cc: _Values = ()
    load: _Values = ()
    seed: Annotated[tuple[Annotated[NonNegativeInt, Field(lt=2**63)], ...], _Several] = ()
    vary: dict[str, Annotated[_Values, Field(min_length=1)]] = Field(default_factory=dict)
    edges: Annotated[tuple[Annotated[Size, Field(le=MAX_FLOW_BYTES)], ...], _Several] = ()

    _cells: list[Cell] = PrivateAttr()

    @property
    def cells(self) -> list[Cell]:
        return self._cells

    def _base(self, folder: Path) -> dict[str, Any]:
        if isinstance(self.scenario, Mapping):
            return dict(self.scenario)
        if isinstance(self.scenario, str | PathLike):
            data = load_scenario(path := folder / self.scenario).to_data()
            written = Document(path, read_text(path)).data
            # A generator's keys may vary too, and its wiring no longer shows them.
            if isinstance(written["topology"], Mapping) and "file" not in written["topology"]:
                is_varied = any(
                    place_of(key)[1:] and place_of(key)[0] == "topology" for key in self.vary
                )
                data |= {key: written.get(key) for key in ("topology", "family") if is_varied}
            return data
        if isinstance(self.scenario, Scenario):
            return self.scenario.to_data()
        raise WrongAt(("scenario",), "give a scenario's file, or its keys")

    def _resolved(self, base: dict[str, Any], chosen: Mapping[str, Any], folder: Path) -> Scenario:
        data, keys = (
            base,
            sorted(chosen.keys() - {"load"}, key=lambda key: (len(place_of(key)), key)),
        )
        for key in keys:
            with at("vary", key):
                data = with_value(data, key, chosen[key])
        if "load" in chosen:
            data = _with_load(data, chosen["load"])
        try:
            return Scenario.model_validate(data, context={"folder": folder})
        except ValidationError as error:
            place, cause = first_problem(error, data)
            blamed = [key for key in keys if place and overlap(place, place_of(key))]
            blamed += ["load"] * ("load" in chosen and "load" in place)
            if not blamed:
                settings = ", ".join(f"{key}={_label(value)}" for key, value in chosen.items())
                raise WrongAt(("scenario",), cause + f" (with {settings})" * bool(chosen)) from None
            where = (key,) if (key := blamed[-1]) in _GRID_KEYS else ("vary", key)
            is_whole = key == "load" or place == place_of(key)
            raise WrongAt(where, cause.partition(": ")[2] if is_whole else cause) from None

    @model_validator(mode="after")
    def _expand(self, info: ValidationInfo) -> Self:
        for key in self.vary.keys() & _GRID_KEYS:
            raise WrongAt(("vary", key), "it goes beside `vary`, and not under it")
        axes = {
            key: values
            for key, values in ({"cc": self.cc, "load": self.load} | self.vary).items()
            if values
        }
        if (runs := math.prod(map(len, axes.values())) * max(len(self.seed), 1)) > MAX_RUNS:
            raise ValueError(f"{runs:,} runs are over the limit of {MAX_RUNS:,}")
        folder, build = folder_of(info), build_digest()
        base = self._base(folder)
        cells = {}
        for values in product(*axes.values()):
            chosen = dict(zip(axes, values, strict=True))
            data = (scenario := self._resolved(base, chosen, folder)).to_data()
            if not scenario.heeds_domains:  # they then change no result, and so no run's name
                data["topology"].pop("domains", None)
            usual_seed = data.pop("seed")
            digest = hashlib.sha256(json.dumps([build, data]).encode()).hexdigest()[:10]
            settings = {key: _label(value) for key, value in chosen.items()}
            for seed in self.seed or [usual_seed]:
                cell = Cell(settings, seed, data, digest)
                cells[cell.name] = cell
        self._cells = list(cells.values())
        return self


def as_sweep(given: Mapping[str, Any] | str | PathLike[str]) -> Sweep:
    """From a sweep's file, or what it would hold. Raises `InputError`."""
    if not isinstance(given, Mapping):
        document = Document(Path(given), read_text(Path(given)))
        return document.check(
            lambda data, folder: Sweep.model_validate(data, context={"folder": folder})
        )
    try:
        return Sweep.model_validate(given)
    except ValidationError as error:
        raise InputError(f"sweep: {first_problem(error, given)[1]}") from None
