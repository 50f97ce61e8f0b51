"""Signals as a batch scheduler sends them."""

from contextlib import suppress

import psutil


def signal_job(pid, number):
    """To every descendant of a process that the test started, in any session, and then to it."""
    leader = psutil.Process(pid)
    job = [*leader.children(recursive=True), leader]
    for process in job:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    return job
