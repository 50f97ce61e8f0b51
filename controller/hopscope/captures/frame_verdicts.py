"""What becomes of each frame, in a replay."""

from enum import IntEnum


class FrameVerdict(IntEnum):
    CROSSES = 0  # both saw it: it goes through s1 and s2
    LOST = 1  # it goes through s1, and is missing from the link
    ASIDE = 2  # nothing says that it should have come: it leaves s1 by a port without a meter
    JOINS = 3  # only the downstream point sees its flow: it enters the fabric at s2
    PASSES = 4  # only that point saw it, but its flow has entered at s1
    RETURNS = 5  # both saw it go the other way: it goes through s1 and s2, but not their link
    COPY = 6  # its capture has shown the packet before: it goes nowhere
