"""Lets long work end tidily on Ctrl-C, and on the signals that schedulers and terminals send.

A program that handles or ignores one of these signals itself, as under nohup, keeps its own way.
So does one that calls from another thread than the main one.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_TERMINATIONS = (signal.SIGTERM, signal.SIGHUP)
_ALL = (signal.SIGINT, *_TERMINATIONS)


class Terminated(SystemExit, KeyboardInterrupt):
    """SIGTERM or SIGHUP. It is caught as Ctrl-C is, and otherwise ends the program quietly."""


def _interrupt(number: int) -> BaseException:
    return KeyboardInterrupt() if number == signal.SIGINT else Terminated(128 + number)


def _interrupt_being_handled() -> BaseException | None:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error


class _Raising:
    """`timeout` and sudo can deliver a signal twice, and the second must not cut cleanup short."""

    def __init__(self, error: Callable[[int], BaseException]) -> None:
        self._error = error
        self._earlier = _interrupt_being_handled()

    def __call__(self, number: int, _: object) -> None:
        if _interrupt_being_handled() is self._earlier:
            raise self._error(number)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    before = {}
    for number in numbers if _in_main_thread() else ():
        previous = signal.getsignal(number)
        usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
        if previous is usual or isinstance(previous, _Raising):
            before[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, previous in before.items():
            if _in_main_thread() and signal.getsignal(number) is handler:
                signal.signal(number, previous)


@contextmanager
def terminable(error: Callable[[int], BaseException] = _interrupt) -> Iterator[None]:
    """SIGTERM and SIGHUP raise `Terminated` in the block, or what `error` makes of their number."""
    with _handled(_TERMINATIONS, _Raising(error)):
        yield


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C, SIGTERM or SIGHUP sets the event, and is raised when the block ends.

    A Ctrl-C that follows one of them is not held.
    """
    asked = threading.Event()
    numbers: list[int] = []

    def note(number: int, _: object) -> None:
        numbers.append(number)
        if len(numbers) == 1:
            asked.set()
        elif number == signal.SIGINT:
            raise KeyboardInterrupt

    with _handled(_ALL, note):
        yield asked
    if numbers:
        raise _interrupt(numbers[0])


@contextmanager
def shielded_children() -> Iterator[None]:
    """A process that this thread starts in the block never gets these signals. End it another way.

    A session of its own is not enough: Slurm and systemd signal every process of a job.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _ALL)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
