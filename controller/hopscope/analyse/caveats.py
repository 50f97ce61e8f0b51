"""How an answer warns, and names the setting that would help."""

import inspect
import traceback
import warnings
from collections.abc import Sequence
from itertools import takewhile

from hopscope.errors import IncompleteWarning, InputError
from hopscope.store.reader import Reader

_LISTED = 5
_OURS = ("hopscope.analyse", "hopscope.formats")


def warn(reader: Reader, message: str, kind: type[Warning] = IncompleteWarning) -> None:
    if reader.on_warning is not None:
        reader.on_warning(kind(f"{reader.folder}: {message}"))
        return
    # The level is that of whoever called a method of Run.
    frames = [
        frame.f_globals.get("__name__", "")
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    ]
    level = sum(1 for _ in takewhile(lambda name: name.startswith(_OURS), frames))
    warnings.warn(f"{reader.folder}: {message}", kind, stacklevel=level + 1)


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def setting(reader: Reader, key: str) -> str:
    """How the user sets one of the sketches' sizes."""
    return f"--{key}" if reader.recording.captures else f"telemetry.{key}"


def enlarge(reader: Reader, key: str, capacity: int) -> str:
    """How the user gets room for more flows or losses, as the end of a sentence."""
    if len(reader.query("FROM devices WHERE profile NOT NULL LIMIT 1")):
        return (
            f"the sizes of the Tofinos' profiles or {setting(reader, key)}, or shorten the epoch."
        )
    if reader.manifest.wide_capacity_differs:
        wide = setting(reader, f"wide-{key}")
        return f"{setting(reader, key)}, or {wide} for IPv6 and tunnels, or shorten the epoch."
    return f"{setting(reader, key)} from {capacity:,}, or shorten the epoch."


def require_digests(reader: Reader) -> None:
    require_sketches(reader)
    if reader.manifest.loss_capacity is None:
        cause = "it ran with digests off; `path --loss` has each flow's loss, by its counters"
        raise InputError(f"{reader.folder}: {cause}")


def require_sketches(reader: Reader) -> None:
    if reader.manifest.target == "record":
        cause = "it holds hosts' records, and no switch's telemetry; `hopscope rerun` lists them"
        raise InputError(f"{reader.folder}: {cause}")
    if reader.manifest.flow_capacity is None:
        raise InputError(
            f"{reader.folder}: it ran with telemetry off, so it has no flows or losses"
        )
