"""Goes through a sender's packets, and says for each stretch of time what it was waiting for."""

from collections import deque
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hopscope.analyse.rerun.running import Trait, has
from hopscope.analyse.tcp.segments import FIN, SYN, View
from hopscope.analyse.tcp.timeouts import Reason, reason_for

_USUAL_DUPLICATES = 3
_WAKING_NS = 50_000
_TRIP_ERROR_NS = 200_000  # Linux's arrivals have rough times.
_AT_ONCE_NS = 10**6
_NONE = Reason(None, "")
TIMEOUT, RECOVERY, LATE = "timeout", "retransmission", "late-fast-retransmit"


@dataclass
class Wait:
    part: str
    reason: Reason
    start_ns: int
    stop_ns: int
    acked_bytes: int = 0  # by the ACK that ended it


def _delayed_acks(receiver: View | None) -> dict[int, int]:
    """How long the receiver's timer held each ACK back, by its number."""
    if receiver is None:
        return {}
    latest = np.maximum.accumulate(np.where(receiver.is_data, np.arange(len(receiver.rows)), 0))
    held = np.flatnonzero(receiver.is_ack & has(receiver.rows, Trait.BY_TIMER))
    waits = receiver.time_ns[held] - receiver.time_ns[latest[held]]
    return dict(zip(receiver.ack[held].tolist(), waits.tolist(), strict=True))


class _Sender:
    def __init__(self, view: View, receiver: View | None) -> None:
        self._view, self._receiver = view, receiver
        self._delayed = _delayed_acks(receiver)
        payloads = view.rows["payload_bytes"][view.is_data]
        steps = view.rows["segment_bytes"][view.is_data]
        self._segment_bytes = int(np.where(steps > 0, steps, payloads).max(initial=1))
        self._last_byte = int(
            view.end[view.is_data & (view.rows["payload_bytes"] > 0)].max(initial=0)
        )
        self.waits: list[Wait] = []
        self._highest = self._acked = self._duplicates = self._recover = 0
        self._window = self._offered = self._unsent = -1
        self._is_opening = False
        self._unanswered: deque[tuple[int, int]] = deque()  # the ends and times of new data
        self._trip_ns, self._least_trip_ns = 0, 2**62
        self._quiet_from = 0  # among `waits`: since the last progress or retransmission
        self._asked_from = 0  # the same, since the third duplicate ACK
        self._is_answered = True  # The packet that the duplicates ask for has been sent again.

    def _is_window_full(self, flight: int) -> bool:
        """A sender does not fill a small gap in the window, and Linux gathers large packets."""
        is_closed = self._offered - flight < max(self._segment_bytes, self._offered // 3)
        is_smaller = 0 <= self._offered <= max(self._window, 0)
        return is_closed and is_smaller and (self._unsent != 0 or self._offered == 0)

    def _state(self) -> str:
        flight = self._highest - self._acked
        if self._acked < self._recover or self._duplicates >= _USUAL_DUPLICATES:
            return RECOVERY
        if self._is_opening or self._highest >= self._last_byte:
            return "queueing"
        if self._is_window_full(flight):
            # A window that is large enough to keep a queue standing costs no time.
            is_queued = flight and self._trip_ns > 2 * self._least_trip_ns + _TRIP_ERROR_NS
            return "queueing" if is_queued else "receive-window"
        if self._window >= 0 and flight + self._segment_bytes > self._window:
            return "congestion-control"
        if self._unsent > 0 and not flight:
            return "rate-limit"
        return "idle-application" if self._unsent == 0 else "queueing"

    def _rename(self, first: int, part: str, reason: Reason) -> None:
        for wait in self.waits[first:]:
            if wait.part != "idle-application" or self._highest > self._acked:
                wait.part, wait.reason = part, reason

    def _is_overdue(self, needed: int) -> bool:
        return not self._is_answered and min(self._duplicates, needed) > _USUAL_DUPLICATES

    def _send(self, place: int, seq: int, end: int, row: np.void) -> None:
        traits = Trait(int(row["traits"]))
        if self._highest == self._acked:
            self._quiet_from = len(self.waits)
        if traits & Trait.BY_TIMER and traits & Trait.RESENT and self._offered != 0:
            reason = reason_for(self._view, self._receiver, place, self._acked, self._duplicates)
            if traits & Trait.IS_PROBE:
                reason = reason._replace(words=f"{reason.words} (a tail-loss probe ended the wait)")
            self._rename(self._quiet_from, TIMEOUT, reason)
        elif traits & Trait.RESENT and self._is_overdue(int(row["reordering"])):
            words = f"it waits for {row['reordering']} duplicate ACKs, where 3 are usual"
            self._rename(self._asked_from, LATE, Reason(None, words))
        if traits & Trait.RESENT and self._offered != 0:
            if seq <= self._acked or traits & Trait.BY_TIMER:
                self._quiet_from, self._is_answered = len(self.waits), True
            if not row["flags"] & SYN:
                self._recover = self._highest
        self._is_opening |= bool(row["flags"] & SYN)
        if end > self._highest:
            self._highest = end
            self._unanswered.append((end, int(self._view.time_ns[place])))

    def _time_trip(self, place: int, ack: int) -> None:
        while self._unanswered and self._unanswered[0][0] <= ack:
            trip_ns = int(self._view.time_ns[place]) - self._unanswered.popleft()[1]
            self._trip_ns = max(trip_ns - self._delayed.get(ack, 0), 0)
            self._least_trip_ns = min(self._least_trip_ns, self._trip_ns)

    def _hear(self, place: int, ack: int, row: np.void) -> None:
        if ack > self._acked:
            if self.waits:
                self.waits[-1].acked_bytes += min(ack, self._last_byte) - min(
                    self._acked, self._last_byte
                )
                self._hold(place, self._delayed.get(ack, 0))
            self._time_trip(place, ack)
            self._acked, self._duplicates = ack, 0
            self._quiet_from, self._is_opening = len(self.waits), False
            self._is_answered = ack < self._recover
        elif ack == self._acked < self._highest and not (
            row["payload_bytes"] or row["flags"] & (SYN | FIN)
        ):
            self._duplicates += row["offered_bytes"] != 0
            if self._duplicates == _USUAL_DUPLICATES:
                self._asked_from = len(self.waits)
        if ack >= self._acked:
            self._offered = int(row["offered_bytes"])

    def _hold(self, place: int, held_ns: int) -> None:
        """The end of the last wait was for the receiver's timer, if the sender needed the ACK."""
        wait, view = self.waits[-1], self._view
        is_followed = view.is_data[place + 1 : place + 2].any()  # as with Nagle's algorithm
        is_followed = is_followed and view.time_ns[place + 1] - wait.stop_ns < _AT_ONCE_NS
        is_awaited = wait.part != "idle-application" or is_followed
        if held_ns and is_awaited and wait.part != "receive-window":
            from_ns = max(wait.stop_ns - held_ns, wait.start_ns)
            self.waits.append(Wait("delayed-ack", _NONE, from_ns, wait.stop_ns))
            wait.stop_ns = from_ns

    def walk(self) -> None:
        view, rows = self._view, self._view.rows
        columns = view.time_ns, view.is_data, view.is_ack, view.seq, view.end, view.ack
        before_ns = int(view.time_ns[0])
        for place, (time_ns, is_data, is_ack, seq, end, ack) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        ):
            if time_ns > before_ns:
                self.waits.append(Wait(self._state(), _NONE, before_ns, before_ns := time_ns))
            row = rows[place]
            if is_data:
                self._send(place, seq, end, row)
            elif is_ack:
                self._hear(place, ack, row)
            if row["unsent_bytes"] >= 0:
                self._window, self._unsent = int(row["window_bytes"]), int(row["unsent_bytes"])

    def cut_off(self, stop_ns: int) -> None:
        """A silence that lasts until the end, with packets under way, is a wait for the timer."""
        view, last_ns = self._view, int(self._view.time_ns[-1])
        self.waits.append(Wait(self._state(), _NONE, last_ns, stop_ns))
        is_silent = stop_ns - last_ns > 4 * self._trip_ns + _TRIP_ERROR_NS
        if is_silent and self._highest > self._acked and self._offered != 0:
            reason = reason_for(view, self._receiver, len(view.rows), self._acked, self._duplicates)
            self._rename(self._quiet_from, TIMEOUT, reason)


def waits_of(sender: View, receiver: View | None, stop_ns: int | None) -> list[Wait]:
    """They follow each other without a gap, from the sender's first packet to its last event, or
    to the `stop_ns` of a transfer that did not finish."""
    (walker := _Sender(sender, receiver)).walk()
    if stop_ns is not None and stop_ns > sender.time_ns[-1]:
        walker.cut_off(stop_ns)
    waits = walker.waits
    for part, group in groupby(waits, lambda wait: wait.part):
        if part == "idle-application":  # The first time is for the application to wake up.
            idle = list(group)
            for wait in idle if idle[-1].stop_ns - idle[0].start_ns < _WAKING_NS else ():
                wait.part = "queueing"
            break
    return waits
