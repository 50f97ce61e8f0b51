"""Changes one value deep in a scenario, which a key such as `cc.eta` or `traffic.0.size` names."""

import re
from collections.abc import Mapping
from typing import Any

from hopscope.model.documents import Place

# The key that a section's short form gives, where that is not `name`.
_SHORT_FOR = {"topology": "file"} | dict.fromkeys(("telemetry", "trim", "repair"), "enabled")


def place_of(key: str) -> Place:
    """`traffic[0].size` is `traffic.0.size` too."""
    return tuple(
        int(step) if step.isdecimal() else step for step in re.findall(r"[^.\[\]]+", key)
    ) or (key,)


def _changed(data: Any, place: Place, value: Any, above: str) -> Any:
    if not place:
        return value
    step, inner = place[0], f"{above}.{place[0]}".lstrip(".")
    if isinstance(data, list | tuple):
        if not isinstance(step, int) or step >= len(data):
            raise ValueError(f"{above} is a list of {len(data):,}, whose items count from 0")
        return [*data[:step], _changed(data[step], place[1:], value, inner), *data[step + 1 :]]
    if isinstance(step, int):
        raise ValueError(f"{above} is no list")
    if not isinstance(data, Mapping):
        data = {} if data is None else {_SHORT_FOR.get(above, "name"): data}
    # The hash was that of the file which the item named before.
    kept = {key: item for key, item in data.items() if key != "sha256"}
    return kept | {step: _changed(data.get(step), place[1:], value, inner)}


def with_value(data: Mapping[str, Any], key: str, value: Any) -> dict[str, Any]:
    """Raises ValueError if the key leads nowhere."""
    return dict(_changed(data, place_of(key), value, ""))
