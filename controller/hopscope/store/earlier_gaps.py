"""Runs of formats 1 and 2 have no `unseen` table. Their manifests count what it would hold."""

from collections.abc import Iterator

from hopscope.model.gaps import Gap
from hopscope.store.manifest import Manifest

_OF_FLOWS = ("altered", "translated", "presumed", "unseen", "reverse")
_OF_PACKETS = ("replaced", "returning", "surplus", "outside", "doubled")


def earlier_gaps(manifest: Manifest) -> Iterator[Gap]:
    counts = manifest.statistics
    for cause in _OF_FLOWS + _OF_PACKETS:
        if packets := counts.get(f"{cause}_packets"):
            gap = Gap(cause, packets=packets)
            yield gap._replace(flows=counts[f"{cause}_flows"]) if cause in _OF_FLOWS else gap
    if counts.get("offset_is_assumed"):
        yield Gap("offset-assumed", detail=f"{counts['offset_ns'] / 1e9:.6f}s")
    if packets := counts.get("capture_drops"):
        yield Gap("capture-drops", packets=packets)
    unmetered = counts.get("unmetered_drops", 0)
    if packets := counts.get("emulator_drops", 0) - unmetered:
        yield Gap("own-drops", packets=packets)
    if unmetered:
        yield Gap("own-drops-unmetered", packets=unmetered)
    if counts.get("uncounted_switches"):
        yield Gap("own-drops-uncounted")
