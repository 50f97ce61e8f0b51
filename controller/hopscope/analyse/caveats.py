"""Says what an answer lacks, and how to get it."""

import inspect
import traceback
import warnings
from collections.abc import Sequence
from itertools import takewhile

from hopscope.errors import HopscopeWarning, IncompleteWarning, InputError
from hopscope.model import units
from hopscope.store.reader import Reader

_LISTED = 5
_OURS = ("hopscope.analyse", "hopscope.exports")
_UNCOMPARED = {
    "altered": "{flows} flows cannot be compared: they are re-segmented, fragmented or rewritten "
    "between the captures, or the first missed some of their packets. Their losses are unknown.",
    "translated": "{flows} flows cannot be compared: their addresses or ports change between the "
    "captures, as by NAT. Their losses are unknown.",
    "replaced": "{packets} packets that the downstream capture lacks have others in their place, "
    "which the first lacks. They may have been rewritten, so their fate is unknown.",
    "presumed": "{packets} of the lost packets are short flows of which nothing came, while nearly "
    "all others of their kind did. If they take another path, they were not lost.",
    "unseen": "the downstream capture has nothing of {flows} flows, with {packets} packets. They "
    "may take another path or change by NAT, so they do not count as lost.",
    "reverse": "{packets} packets that only the first capture has are of flows that go the other "
    "way, so they do not count as lost.",
    "returning": "{packets} packets that go the other way did not reach the first capture. Swap "
    "the captures to list them.",
    "surplus": "{packets} packets of flows that both captures have are only in the second. The "
    "first missed them, they were duplicated, or they go the other way: then swap the captures.",
    "outside": "{packets} packets lie outside the time that both captures cover, or too near its "
    "ends to tell, and do not count as lost.",
    "doubled": "the first capture has {packets} packets a second time, as a mirror or a router "
    "does. Each counts once.",
}
_IN_DOUBT = ("altered", "translated", "replaced", "presumed")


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


def setting(reader: Reader, key: str) -> str:
    """How the user sets one of the sketches' sizes."""
    return f"--{key}" if "capture" in reader.manifest.scenario else f"telemetry.{key}"


def enlarge(reader: Reader, key: str, capacity: int) -> str:
    """How the user gets room for more flows or losses, as the end of a sentence."""
    if any("profile" in switch for switch in reader.manifest.scenario.get("switches", ())):
        return (
            f"the sizes of the Tofinos' profiles or {setting(reader, key)}, or shorten the epoch."
        )
    return f"{setting(reader, key)} from {capacity:,}, or shorten the epoch."


def warn_if_unfinished(reader: Reader) -> None:
    endings = {
        "running": "is still being written, or its process was killed",
        "interrupted": "was interrupted",
        "failed": "failed",
    }
    if ending := endings.get(reader.manifest.status):
        (stop_ns,) = reader.query("SELECT coalesce(max(stop_ns), 0) FROM epochs")[0].to_pylist()
        reached = units.format_time(stop_ns * units.NANOSECOND)
        warn(reader, f"the run {ending}. It has nothing after {reached}.")


def warn_if_trimmed(reader: Reader, since_ns: int) -> None:
    if since_ns < (kept_ns := reader.manifest.kept_from_ns):
        first = units.format_time(kept_ns * units.NANOSECOND)
        warn(
            reader, f"this covers the time from {first}: `keep` deleted the rest.", HopscopeWarning
        )


def warn_of_emulator(reader: Reader) -> None:
    counts, where = reader.manifest.statistics, "The manifest's notes say where."
    unmetered = counts.get("unmetered_drops", 0)
    if listed := counts.get("emulator_drops", 0) - unmetered:
        cause = "by the emulator itself, and not by the scenario"
        warn(reader, f"{listed:,} packets were dropped {cause}. {where}", HopscopeWarning)
    if unmetered:
        warn(reader, f"{unmetered:,} more packets were dropped where no meter sees it. {where}")
    if counts.get("uncounted_switches"):
        cause = "some of these losses may be the emulator's own, which were not all counted"
        warn(reader, f"{cause}. {where}", HopscopeWarning)


def is_wholly_compared(reader: Reader) -> bool:
    """False if a replay's two captures leave the number of lost packets in doubt."""
    counts = reader.manifest.statistics
    doubts = ("capture_drops", "offset_is_assumed", *(f"{kind}_packets" for kind in _IN_DOUBT))
    return not any(map(counts.get, doubts))


def warn_of_comparison(reader: Reader) -> None:
    counts = reader.manifest.statistics
    for kind, what in _UNCOMPARED.items():
        if packets := counts.get(f"{kind}_packets"):
            message = what.format(
                packets=f"{packets:,}", flows=f"{counts.get(f'{kind}_flows', 0):,}"
            )
            warn(reader, message, IncompleteWarning if kind in _IN_DOUBT else HopscopeWarning)
    if counts.get("offset_is_assumed"):
        cause = "the packets repeat at a steady rate, so nothing shows how the clocks differ"
        assumed = f"These losses hold if the second is {counts['offset_ns'] / 1e9:.6f}s ahead"
        warn(reader, f"{cause}. {assumed}; give replay the true --offset.")
    if dropped := counts.get("capture_drops"):
        cause = f"the machine that took the downstream capture says that it missed {dropped:,}"
        warn(reader, f"{cause} frames. Up to so many of these losses are its own.")


def require_digests(reader: Reader) -> None:
    require_sketches(reader)
    if reader.manifest.loss_capacity is None:
        cause = "it ran with digests off; `path --loss` has each flow's loss, by its counters"
        raise InputError(f"{reader.folder}: {cause}")


def require_sketches(reader: Reader) -> None:
    if reader.manifest.flow_capacity is None:
        raise InputError(
            f"{reader.folder}: it ran with telemetry off, so it has no flows or losses"
        )
