"""What a run did not see: the causes, what each hides, and how an answer says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

from hopscope.model.records import UNKNOWN, Rows


class Subject(StrEnum):
    """What a gap hides."""

    FLOWS = "flows"
    LOSSES = "losses"
    PORTS = "ports"
    QUEUES = "queues"
    TRANSFERS = "transfers"  # and all else that is not read from a switch


class Weight(IntEnum):
    """What a gap does to an answer about its place and time."""

    NOTE = 0  # It lies outside the question, so the answer is complete.
    UNCOVERED = 1  # The answer's numbers are exact, and there may be more than it lists.
    DOUBT = 2  # The numbers of that place may themselves be off.


@dataclass(frozen=True)
class Cause:
    """`sentence` is a warning about all the gaps of this cause that an answer has.

    It may name their `places`, `count`, `packets`, `flows`, `details`, `start` and `stop`, the
    `most` packets or flows of any one, and how the user gets `more_flows`, `more_losses` or a
    longer `epoch`.
    """

    hides: tuple[Subject, ...]
    weight: Weight
    sentence: str
    warns: bool = True  # False for what most runs of a kind have, and their users know
    if_asked: bool = False  # It matters only to a question whose chosen time reaches into it.
    of_tenants: bool = False  # It matters only to a question about one, and is then a doubt.
    leads: bool = False  # It may be the very thing that the user is looking for.


class Gap(NamedTuple):
    """Without a `node` it is everywhere, and with a `peer` it is on the way from one to the other.

    Nodes go by their numbers. Without times it lasts for the whole run.
    """

    cause: str
    node: int = UNKNOWN
    peer: int = UNKNOWN
    start_ns: int = UNKNOWN
    stop_ns: int = UNKNOWN
    packets: int = UNKNOWN
    flows: int = UNKNOWN
    detail: str | None = None


def gap_rows(gaps: Sequence[Gap]) -> Rows:
    """For what only the target knows. What a run's other tables show is not stored again."""
    return Rows("unseen", {name: [getattr(gap, name) for gap in gaps] for name in Gap._fields})


FLOWS, LOSSES, EVERYTHING = (Subject.FLOWS,), (Subject.LOSSES,), tuple(Subject)
_ON_LINKS = "in {count} link-epochs, on {places}, "

FABRIC_CAUSES = {
    "unfinished": Cause(
        EVERYTHING, Weight.UNCOVERED, "the run {details}. It has nothing after {start}."
    ),
    "deleted": Cause(
        EVERYTHING, Weight.NOTE, "this covers the time from {stop}: `keep` deleted the rest."
    ),
    "telemetry-off": Cause(
        FLOWS + LOSSES, Weight.UNCOVERED, "it ran with telemetry off, so it has no flows or losses."
    ),
    "digests-off": Cause(
        LOSSES, Weight.UNCOVERED, "without digests, the links to and from hosts are uncovered."
    ),
    "unread": Cause(
        (Subject.FLOWS, Subject.PORTS, Subject.QUEUES),
        Weight.DOUBT,
        "{count} snapshots of {places} never arrived. The flows and counters in them are unknown.",
    ),
    "no-flowset": Cause(
        FLOWS, Weight.DOUBT, "the profile of {places} keeps no flowset. Flows there are unknown."
    ),
    "flowset-overflow": Cause(
        FLOWS,
        Weight.DOUBT,
        "{count} flowsets, at {places}, were only partly decoded. One had at least {most} flows, "
        "and a full filter hides the rest. Raise {more_flows}",
    ),
    "flowset-undecoded": Cause(
        FLOWS,
        Weight.DOUBT,
        "{count} flowsets, at {places}, were only partly decoded. That can happen by chance, and "
        "is rarer if you raise {more_flows}",
    ),
    "digest-overflow": Cause(
        LOSSES,
        Weight.DOUBT,
        _ON_LINKS + "more were lost than could be listed: up to {most}. Raise {more_losses}",
    ),
    "digest-undecoded": Cause(
        LOSSES,
        Weight.DOUBT,
        _ON_LINKS + "the lost packets were counted, but not all listed. That can happen by chance, "
        "or among packets that the ACL denies (see `bypass`). It is rarer if you raise "
        "{more_losses}",
    ),
    "digest-uncountable": Cause(
        LOSSES,
        Weight.DOUBT,
        _ON_LINKS + "the digest overflowed, and packets were also copied or altered, so the "
        "losses are unknown. Raise {more_losses}",
    ),
    "digest-missing": Cause(
        LOSSES, Weight.DOUBT, _ON_LINKS + "a digest never arrived, so the losses are unknown."
    ),
    "late": Cause(
        LOSSES,
        Weight.DOUBT,
        _ON_LINKS + "packets arrived after their epoch had been read, so the losses are unknown. "
        "Lengthen {epoch} beyond the link's longest delay.",
    ),
    "unconfirmed": Cause(
        LOSSES, Weight.DOUBT, _ON_LINKS + "packets that count as lost may still be {details}."
    ),
    "untagged": Cause(
        LOSSES,
        Weight.DOUBT,
        "some packets crossed {places} without a tag, so their losses are not counted: {details}.",
    ),
    "no-meter": Cause(
        LOSSES, Weight.UNCOVERED, "the wires of hosts without a meter are uncovered: {details}."
    ),
    "within-blackboxes": Cause(
        FLOWS,
        Weight.UNCOVERED,
        "flows between the hosts of the blackboxes {places} may cross no flowset, and are then "
        "not listed.",
    ),
    "between-hosts": Cause(
        FLOWS,
        Weight.UNCOVERED,
        "flows on the links that join the hosts {places} cross no flowset, and are not listed.",
    ),
    "not-ipv4": Cause(
        FLOWS + LOSSES,
        Weight.UNCOVERED,
        "{packets} frames that are not sound IP, or are IPv6 for one link, were dropped at "
        "{places}. They are in no flow, and are not listed as lost.",
    ),
    "unmetered": Cause(
        FLOWS + LOSSES,
        Weight.UNCOVERED,
        "some packets crossed {places} whose keys no sketch there takes, as IPv6 on a Tofino "
        "or in a fabric without IPv6 hosts. They are in no flow, and their losses are not listed.",
    ),
    "too-deep": Cause(
        FLOWS,
        Weight.DOUBT,
        "some packets at {places} have more extension headers or tunnels than a switch reads, so "
        "they count in an outer flow, or in one without ports.",
    ),
    "no-queue-counters": Cause(
        (Subject.QUEUES,),
        Weight.DOUBT,
        "nothing counts the backlog or the drops of the queues on {places}, so those are null. "
        "Give the links a `queue` in the fabric file, or run `hopscope switch` on the "
        "shaped interfaces.",
    ),
    "overrun": Cause(
        LOSSES,
        Weight.DOUBT,
        "{packets} frames crossed {places} and were dropped by hopscope's own switch, which could "
        "not keep up. They are not put on the link, whose losses at that time are unknown.",
    ),
    "own-drops": Cause(
        LOSSES,
        Weight.NOTE,
        "{packets} packets were dropped by the emulator itself, and not by the scenario. The "
        "manifest's notes say where.",
    ),
    "own-drops-unmetered": Cause(
        LOSSES,
        Weight.UNCOVERED,
        "{packets} more packets were dropped where no meter sees it. The manifest's notes say "
        "where.",
    ),
    "own-drops-uncounted": Cause(
        LOSSES,
        Weight.NOTE,
        "some of these losses may be the emulator's own, which were not all counted. The "
        "manifest's notes say where.",
    ),
}
