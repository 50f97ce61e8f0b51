"""Why a sender had to wait for its timer. The causes are those of the DETER paper."""

from typing import NamedTuple

import numpy as np

from hopscope.analyse.rerun.running import Trait, has
from hopscope.analyse.tcp.segments import FIN, SYN, View


class Reason(NamedTuple):
    name: str | None
    words: str


HANDSHAKE = Reason("lost-handshake", "its SYN, or the answer to it, was lost")
TAIL_DROP = Reason("tail-drop", "a tail drop: nothing arrived after the lost packet")
LOST_AGAIN = Reason("lost-retransmission", "the packet that it had sent again was lost too")
LOST_ACKS = Reason("lost-acks", "the data arrived, but the ACKs were lost")
DELAYED_ACK = Reason("delayed-ack", "the data arrived, but the receiver delayed its ACK for longer")
LATE_ACK = Reason("late-ack", "nothing was lost, but the round trip took longer")
UNSEEN = Reason(
    None, "no ACK came; only the receiver's record could tell a tail drop from lost ACKs"
)


def _too_few(duplicates: int, needed: int) -> Reason:
    words = f"too few duplicate ACKs: {duplicates}" + f" of {needed}" * int(needed > duplicates)
    return Reason("too-few-duplicate-acks", words)


def _after_arrival(sender: View, receiver: View, place: int, seq: int) -> Reason:
    """An earlier copy of the byte had arrived. The two hosts' clocks are never compared."""
    arrivals = receiver.covering(seq)
    answers = np.flatnonzero(receiver.is_ack & (receiver.ack > seq))
    copies = sender.covering(seq)
    arrived = copies[has(sender.rows[copies], Trait.HAS_ARRIVED)]
    if not len(arrivals) or not len(answers):
        return DELAYED_ACK
    waited_ns = sender.time_ns[place] - sender.time_ns[arrived[0]]
    held_ns = receiver.time_ns[answers[0]] - receiver.time_ns[arrivals[0]]
    if not has(receiver.rows[answers[:1]], Trait.HAS_ARRIVED)[0] and held_ns < waited_ns:
        return LOST_ACKS
    return DELAYED_ACK if 2 * held_ns >= waited_ns else LATE_ACK


def reason_for(
    sender: View, receiver: View | None, place: int, seq: int, duplicates: int
) -> Reason:
    """`place` is that of the packet that the timer sent, `seq` the first byte that had no ACK, and
    `duplicates` the ACKs that had asked for it. `receiver` is given only if its record is whole."""
    copies = sender.covering(seq)
    if not len(copies := copies[copies < place]):
        return UNSEEN
    last, needed = (
        sender.rows[copies[-1]],
        int(sender.rows["reordering"][: place + 1][sender.is_data[: place + 1]][-1]),
    )
    if last["flags"] & SYN:
        return HANDSHAKE
    if receiver is None:
        return _too_few(duplicates, needed) if duplicates and len(copies) == 1 else UNSEEN
    if has(sender.rows[copies], Trait.HAS_ARRIVED).any():
        return _after_arrival(sender, receiver, place, seq)
    if len(copies) > 1:
        return LOST_AGAIN
    after = slice(copies[-1] + 1, place)
    later = sender.is_data[after] & has(sender.rows[after], Trait.HAS_ARRIVED)
    is_bare_fin = (sender.rows[after]["flags"] & FIN != 0) & (
        sender.rows[after]["payload_bytes"] == 0
    )
    if not (later & ~is_bare_fin).any() and not duplicates:
        return TAIL_DROP
    asking = receiver.is_ack & (receiver.ack == seq)
    unheard = (asking & ~has(receiver.rows, Trait.HAS_ARRIVED)).sum()
    if unheard and duplicates + unheard >= needed > duplicates:
        return Reason("lost-acks", "a packet was lost, and so were the ACKs that asked for it")
    return _too_few(duplicates, needed)
