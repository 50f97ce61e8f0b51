"""What a replay did not see in a capture, or could not compare between two."""

from hopscope.model.gaps import FLOWS, LOSSES, Cause, Weight

FIRST, SECOND = 0, 1  # a replay's first two switches

_UNREAD = (
    "{packets} frames of the %s were left out, from {start} to {stop}: {details}. hopscope reads "
    "only sound IP, so their flows and losses are unknown."
)
_CONTROL = "{packets} link-local control frames of the %s were left out: {details}."
_PORTS_CUT = (
    "the snap length of the %s cuts off the ports of {packets} packets, or their tag or INT. "
    "They count under their addresses with the ports 0, and are not compared."
)
_CUT_OFF = "the %s ends inside a frame, which was left out."
_SILENT = (
    "nothing has arrived at the downstream capture since {start}, while {packets} more packets "
    "were sent. Either the path died or the capture was stopped, so their fate is unknown."
)

CAPTURE_CAUSES = {
    "one-capture": Cause(
        LOSSES,
        Weight.UNCOVERED,
        "one capture cannot show which packets were lost. Give replay a second with --downstream.",
        warns=False,
    ),
    "frames-unread": Cause(FLOWS + LOSSES, Weight.DOUBT, _UNREAD % "capture"),
    "frames-unread-downstream": Cause(FLOWS + LOSSES, Weight.DOUBT, _UNREAD % "downstream capture"),
    "frames-control": Cause(FLOWS, Weight.NOTE, _CONTROL % "capture", warns=False),
    "frames-control-downstream": Cause(
        FLOWS, Weight.NOTE, _CONTROL % "downstream capture", warns=False
    ),
    # The manifest's notes warn of these.
    "frames-cut-off": Cause(FLOWS, Weight.NOTE, _CUT_OFF % "capture", warns=False),
    "frames-cut-off-downstream": Cause(
        FLOWS, Weight.NOTE, _CUT_OFF % "downstream capture", warns=False
    ),
    "ports-cut": Cause(FLOWS + LOSSES, Weight.DOUBT, _PORTS_CUT % "capture"),
    "ports-cut-downstream": Cause(FLOWS + LOSSES, Weight.DOUBT, _PORTS_CUT % "downstream capture"),
    "after-capture": Cause(
        FLOWS + LOSSES, Weight.UNCOVERED, "the capture has nothing after {start}.", if_asked=True
    ),
    "nothing-arrived": Cause(
        LOSSES,
        Weight.DOUBT,
        "the downstream capture has no IP packet, while {packets} were sent from {start} to "
        "{stop}. Either the path was dead, or the capture was stopped or taken somewhere else, so "
        "their fate is unknown.",
        leads=True,
    ),
    "silent": Cause(LOSSES, Weight.DOUBT, _SILENT, leads=True),
    "silent-with-replies": Cause(
        LOSSES,
        Weight.DOUBT,
        _SILENT + " Replies kept coming, so the capture was most likely stopped.",
        leads=True,
    ),
    "silent-for-a-time": Cause(
        LOSSES,
        Weight.DOUBT,
        "between {start} and {stop}, the downstream capture fell silent while {packets} packets "
        "were sent. Either the path died for a time or the capture was stopped for a time, so they "
        "are listed as lost, but not confirmed.",
        leads=True,
    ),
    "outage": Cause(
        LOSSES,
        Weight.NOTE,
        "between {start} and {stop}, the path stopped delivering although the downstream capture "
        "was running: {packets} packets were sent while none arrived.",
        warns=False,
        leads=True,
    ),
    "late-start": Cause(
        LOSSES,
        Weight.UNCOVERED,
        "nothing arrived at the downstream capture until {stop}, while {packets} packets were "
        "sent. Either it was started later or the path was dead, so their fate is unknown.",
    ),
    "outside": Cause(
        LOSSES,
        Weight.UNCOVERED,
        "{packets} packets lie outside the time that both captures cover, or too near its ends to "
        "tell, and do not count as lost.",
    ),
    "altered": Cause(
        LOSSES,
        Weight.DOUBT,
        "{flows} flows cannot be compared: they are fragmented or rewritten between the "
        "captures, or the first missed some of their packets. Their losses are unknown.",
    ),
    "resegmented": Cause(
        FLOWS + LOSSES,
        Weight.NOTE,
        "offloads cut or join the segments of {flows} TCP flows on the way, so those are compared "
        "by their bytes. Segments are cut wherever one starts or ends, and each of the {packets} "
        "pieces counts as a packet.",
    ),
    "translated": Cause(
        LOSSES,
        Weight.DOUBT,
        "{flows} flows cannot be compared: their addresses or ports change between the captures, "
        "as by NAT. Their losses are unknown.",
    ),
    "replaced": Cause(
        LOSSES,
        Weight.DOUBT,
        "{packets} packets that the downstream capture lacks have others in their place, which "
        "the first lacks. They may have been rewritten, so their fate is unknown.",
    ),
    "presumed": Cause(
        LOSSES,
        Weight.DOUBT,
        "{packets} of the lost packets are not confirmed: nothing of their flows arrived at "
        "the time, although the downstream capture serves their hosts. If they took another "
        "path, they were not lost.",
    ),
    "unproved": Cause(
        LOSSES,
        Weight.DOUBT,
        "{packets} of the lost packets are not confirmed, since the downstream capture seems to "
        "miss frames: it lacks bytes that TCP acknowledged, or that a later capture has.",
    ),
    "unseen": Cause(
        LOSSES,
        Weight.UNCOVERED,
        "the downstream capture has nothing of {flows} flows, with {packets} packets. They may "
        "take another path or change by NAT, so they do not count as lost.",
    ),
    "answered": Cause(
        LOSSES,
        Weight.UNCOVERED,
        "{packets} packets of {flows} flows did not pass the downstream capture, and do not count "
        "as lost, since packets came back. Either those are replies, and the flows took another "
        "path; or they are streams of their own, as in a call, and the flows were lost.",
    ),
    "elsewhere": Cause(
        LOSSES,
        Weight.NOTE,
        "{packets} packets of {flows} flows did not pass the downstream capture, and do not count "
        "as lost: replies show that they took another path, or they are multicast or loopback.",
    ),
    "acknowledged": Cause(
        LOSSES,
        Weight.NOTE,
        "the downstream capture missed {packets} TCP segments that were acknowledged and never "
        "resent. They do not count as lost.",
    ),
    "reverse": Cause(
        LOSSES,
        Weight.NOTE,
        "{packets} packets that only the first capture has are of flows that go the other way, so "
        "they do not count as lost.",
    ),
    "reverse-in-doubt": Cause(
        LOSSES,
        Weight.DOUBT,
        "{packets} packets that only the first capture has are of flows that seem to go the other "
        "way, though no TTL shows it. If they do not, these packets were lost.",
    ),
    "direction-unknown": Cause(
        LOSSES,
        Weight.NOTE,
        "neither TTLs nor times show which way {flows} flows go, so `sent` counts both directions "
        "of their {packets} packets.",
    ),
    "seen-further": Cause(
        LOSSES,
        Weight.NOTE,
        "a capture missed {packets} packets that one further along the path has. They do not count "
        "as lost.",
    ),
    "tunnels-differ": Cause(
        LOSSES,
        Weight.NOTE,
        "the captures at the ends of {places} have other tunnels or labels. A lost packet has the "
        "`vni` of the capture that it left, so look for losses without that filter too.",
        of_tenants=True,
    ),
    "way-back-unseen": Cause(
        LOSSES,
        Weight.UNCOVERED,
        "between {start} and {stop}, the capture at the start of {places} may not have been "
        "running, so the losses of that direction are unknown then.",
    ),
    "beside-unread-frames": Cause(
        LOSSES,
        Weight.DOUBT,
        "the frames that were left out of a capture also leave the losses on {places} in doubt.",
    ),
    # Only the runs of an earlier hopscope have it.
    "returning": Cause(
        LOSSES,
        Weight.NOTE,
        "{packets} packets that go the other way did not reach the first capture. Swap the "
        "captures to list them.",
    ),
    "surplus": Cause(
        LOSSES,
        Weight.NOTE,
        "{packets} packets of flows that both captures have are only in the second. The first "
        "missed them, or they were duplicated.",
    ),
    "surplus-in-doubt": Cause(
        LOSSES,
        Weight.DOUBT,
        "{packets} packets of {flows} flows are only in the second capture, and neither TTLs nor "
        "times show which way those flows go. They may have been lost on the way back.",
    ),
    "doubled": Cause(
        FLOWS + LOSSES,
        Weight.NOTE,
        "the capture has {packets} packets a second time, as a mirror or a router does. "
        "Each counts once.",
    ),
    "offset-assumed": Cause(
        LOSSES,
        Weight.DOUBT,
        "the packets repeat at a steady rate, so nothing shows how the clocks differ. These losses "
        "hold if the second is {details} ahead; give replay the true --offset.",
    ),
    "capture-drops": Cause(
        LOSSES,
        Weight.DOUBT,
        "the machine that took the downstream capture says that it missed {packets} frames. Up to "
        "so many of these losses are its own.",
    ),
}
