"""What a replay did not see in a capture, or could not compare between two."""

from hopscope.model.gaps import LOSSES, Cause, Weight

CAPTURE_CAUSES = {
    "one-capture": Cause(
        LOSSES,
        Weight.UNCOVERED,
        "one capture cannot show which packets were lost. Give replay a second with --downstream.",
        warns=False,
    ),
    "altered": Cause(
        LOSSES,
        Weight.DOUBT,
        "{flows} flows cannot be compared: they are re-segmented, fragmented or rewritten between "
        "the captures, or the first missed some of their packets. Their losses are unknown.",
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
        "{packets} of the lost packets are short flows of which nothing came, while nearly all "
        "others of their kind did. If they take another path, they were not lost.",
    ),
    "unseen": Cause(
        LOSSES,
        Weight.NOTE,
        "the downstream capture has nothing of {flows} flows, with {packets} packets. They may "
        "take another path or change by NAT, so they do not count as lost.",
    ),
    "reverse": Cause(
        LOSSES,
        Weight.NOTE,
        "{packets} packets that only the first capture has are of flows that go the other way, so "
        "they do not count as lost.",
    ),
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
        "missed them, they were duplicated, or they go the other way: then swap the captures.",
    ),
    "outside": Cause(
        LOSSES,
        Weight.NOTE,
        "{packets} packets lie outside the time that both captures cover, or too near its ends to "
        "tell, and do not count as lost.",
    ),
    "doubled": Cause(
        LOSSES,
        Weight.NOTE,
        "the first capture has {packets} packets a second time, as a mirror or a router does. "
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
