"""The packets that each connection lost in a stretch of time, by their link and their cause."""

from collections import Counter, defaultdict

import numpy as np

from hopscope.analyse import skew
from hopscope.analyse.diagnose.judging import Judge
from hopscope.analyse.layout import Layout
from hopscope.model.tcp import TCP_PORT
from hopscope.store.reader import Reader

Connection = tuple[frozenset[str], int]  # its two hosts and its source port, as its ACKs have too
ByLink = dict[tuple[str, str], Counter[str]]


def lost_by_connection(
    reader: Reader, layout: Layout, start_ns: int, stop_ns: int
) -> dict[Connection, ByLink]:
    lost: dict[Connection, ByLink] = defaultdict(lambda: defaultdict(Counter))
    errors_ns = skew.errors_ns(reader, start_ns, stop_ns + 1)
    for incident in Judge(reader, layout).incidents():
        causes = incident.candidates if incident.is_tie else [incident.cause]
        cause = " or ".join(cause.word for cause in causes)
        for link, chosen, _ in incident.parts:
            p, error_ns = link.packets, errors_ns.get(link.source, 0)
            within = chosen & (p["time_ns"] >= start_ns - reader.manifest.time_unit_ns - error_ns)
            within &= p["time_ns"] <= stop_ns + error_ns
            ports = np.where(p["sport"] == TCP_PORT, p["dport"], p["sport"])
            keys = zip(
                *(column[within].tolist() for column in (p["src"], p["dst"], ports)), strict=True
            )
            for (src, dst, port), count in Counter(keys).items():
                lost[frozenset(map(layout.name, (src, dst))), port][link.source, link.target][
                    cause
                ] += count
    return dict(lost)


def loss_words(causes: Counter[str]) -> str:
    words = ", ".join(f"{count:,} lost by {cause}" for cause, count in causes.most_common())
    return words.replace("by random", "at random")
