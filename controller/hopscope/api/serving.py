"""Serves the page about some runs, with the questions that need the simulator as well."""

from collections.abc import Sequence

from hopscope.api.run import Run
from hopscope.present.server import PageServer
from hopscope.present.site import AnyRun, Site


def serve(runs: AnyRun | Sequence[AnyRun], *, port: int = 0) -> PageServer:
    """A context manager that serves some runs, or a sweep's folder, on loopback.

    Its `address` has the token without which nothing is served. By default it takes a free port.
    """
    return PageServer(Site(runs, Run), port)
