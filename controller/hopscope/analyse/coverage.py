"""What an answer lacks, from the run's record of what it did not see."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from hopscope.analyse import caveats
from hopscope.analyse.selection import CHOSEN_EPOCHS, EVERYWHERE
from hopscope.errors import HopscopeWarning, IncompleteWarning
from hopscope.model import units
from hopscope.model.capture_gaps import CAPTURE_CAUSES
from hopscope.model.gaps import EVERYTHING, Cause, Subject, Weight
from hopscope.store import coverage as record
from hopscope.store.reader import Reader
from hopscope.store.verdicts import LINK_VERDICTS, run_parameters

ON_CHOSEN_LINKS = """
    ($switch IS NULL OR $switch IN ("from", "to")) AND ($a IS NULL OR "from" = $a AND "to" = $b)
"""

_SUMMARY = """
    SELECT cause, count(*) AS count, sum(packets)::BIGINT AS packets, sum(flows)::BIGINT AS flows,
           max(coalesce(flows, packets)) AS most, min(start_ns) AS start, max(stop_ns) AS stop,
           list(DISTINCT concat_ws(':', node, peer)) FILTER (node NOT NULL) AS places,
           list(DISTINCT detail) FILTER (detail NOT NULL) AS details
    FROM chosen_gaps GROUP BY cause
"""

_CHECKED = f"""
    WITH {CHOSEN_EPOCHS}, {LINK_VERDICTS}
    SELECT count(DISTINCT link) AS places, sum(sent)::BIGINT AS packets,
           bool_and(inside) AS is_uncut,
           greatest(min(start_ns), $since) AS start, least(max(stop_ns), $until) AS stop
    FROM link_verdicts JOIN chosen USING (epoch) JOIN links USING (link)
    WHERE known AND sent > 0 AND {ON_CHOSEN_LINKS}
"""


def chosen_gaps(subjects: Collection[Subject]) -> str:
    """A table `chosen_gaps` for a WITH clause: those of the chosen time, switch and link."""
    return f"""
        {record.gaps(subjects)},
        chosen_gaps AS (
            FROM gaps
            WHERE coalesce(stop_ns > $since, true) AND coalesce(start_ns < $until, true)
                  AND (node IS NULL OR $switch IS NULL OR $switch IN (node, peer))
                  AND (node IS NULL OR $a IS NULL OR node = $a AND peer = $b
                       OR peer IS NULL AND node IN ($a, $b)))
    """


def _complete(reader: Reader, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return EVERYWHERE | run_parameters(reader) | dict(parameters)


def _time(time_ns: int | None) -> str:
    return units.format_time((time_ns or 0) * units.NANOSECOND)


class Finding(NamedTuple):
    """All of an answer's gaps that have one cause."""

    name: str
    cause: Cause
    sentence: str


def _finding(reader: Reader, row: dict[str, Any]) -> Finding:
    manifest, cause = reader.manifest, record.CAUSES[row["cause"]]
    words = {key: f"{row[key] or 0:,}" for key in ("count", "packets", "flows", "most")}
    words |= {key: _time(row[key]) for key in ("start", "stop")}
    words |= {key: caveats.listed(sorted(row[key] or ())) for key in ("places", "details")}
    words |= {
        "more_flows": caveats.enlarge(reader, "flows", manifest.flow_capacity or 0),
        "more_losses": caveats.enlarge(reader, "losses", manifest.loss_capacity or 0),
        "epoch": caveats.setting(reader, "epoch"),
    }
    sentence = cause.sentence.format(**words)
    # The sentences about captures speak of the first two, unless they name a place.
    is_elsewhere = not {*(row["places"] or ())} <= {"s1", "s1:s2"}
    if row["cause"] in CAPTURE_CAUSES and is_elsewhere and "{places}" not in cause.sentence:
        sentence = f"on {words['places']}, {sentence}"
    cause = replace(cause, weight=Weight.DOUBT) if cause.of_tenants else cause
    return Finding(row["cause"], cause, sentence)


def findings(reader: Reader, parameters: Mapping[str, Any], *subjects: Subject) -> list[Finding]:
    """`parameters` may choose a time, a switch and a link, as a `Selection`'s do."""
    sql = f"WITH {chosen_gaps(subjects)} {_SUMMARY}"
    rows = reader.query(sql, chosen := _complete(reader, parameters)).to_pylist()
    order = list(record.CAUSES)

    def matters(row: dict[str, Any]) -> bool:
        if record.CAUSES[row["cause"]].of_tenants:
            return "vni" in parameters
        is_open_ended = chosen["until"] == EVERYWHERE["until"]
        is_unasked = is_open_ended and chosen["since"] < (row["start"] or 0)
        return not (record.CAUSES[row["cause"]].if_asked and is_unasked)

    found = (_finding(reader, row) for row in rows if matters(row))
    return sorted(found, key=lambda gap: (not gap.cause.leads, order.index(gap.name)))


def warn(
    reader: Reader, parameters: Mapping[str, Any], *subjects: Subject, but: str | None = None
) -> None:
    """Of each cause that hides any of these, `but` one that the answer makes up for."""
    for name, cause, sentence in findings(reader, parameters, *subjects):
        if cause.warns and name != but:
            kind = HopscopeWarning if cause.weight is Weight.NOTE else IncompleteWarning
            caveats.warn(reader, sentence, kind)


def coverage(reader: Reader, parameters: Mapping[str, Any]) -> pa.Table:
    sql = f"WITH {chosen_gaps(EVERYTHING)} {record.merged('chosen_gaps')}"
    return reader.query(sql, _complete(reader, parameters))


class LossScope(NamedTuple):
    """How far a search for losses reached."""

    complete: bool  # Nothing in the chosen place and time was hidden from it.
    alerts: list[str]  # Sentences that belong ahead of the answer.
    if_none: str  # What may be said if it found no loss.


def loss_scope(reader: Reader, parameters: Mapping[str, Any], of_all_flows: bool) -> LossScope:
    has_digests = reader.manifest.loss_capacity is not None
    subjects = [Subject.LOSSES] if has_digests else [Subject.LOSSES, Subject.FLOWS]
    found = findings(reader, parameters, *subjects)
    alerts = [caveats.capitalised(gap.sentence) for gap in found if gap.cause.leads]
    hiding = [gap for gap in found if gap.cause.weight > Weight.NOTE]
    (seen,) = reader.query(_CHECKED, _complete(reader, parameters)).to_pylist()
    # Meters count whole epochs and all flows, so the packets of a part of those are not known.
    packets = f"{seen['packets'] or 0:,}" if seen["is_uncut"] and of_all_flows else "the chosen"
    extent = (
        f"{packets} packets on {seen['places']:,} link{'s' * (seen['places'] != 1)}, "
        f"from {_time(seen['start'])} to {_time(seen['stop'])}"
    )
    if unspoken := [gap.sentence for gap in hiding if not gap.cause.warns]:
        said = " ".join(map(caveats.capitalised, unspoken))
    elif hiding:
        among = f" among {extent}" * bool(seen["packets"])
        causes = ", ".join(gap.name for gap in hiding)
        said = f"No loss was seen{among}, but the answer is incomplete ({causes})."
        said += " `hopscope coverage` lists what was not seen."
    elif seen["packets"]:
        said = f"No losses found. That covers {extent}."
    else:
        said = "No packet crossed a metered link in the chosen place and time, so none was checked."
    return LossScope(not hiding, alerts, said)
