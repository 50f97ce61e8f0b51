"""A hash of the installed code that decides what a simulation stores."""

import hashlib
from pathlib import Path

import numpy as np

from hopscope.system import _native, resources

# These only show runs, or run elsewhere. Analysis counts, since repair acts on it.
_NO_PART_IN_A_RUN = {"cli", "formats", "live", "present", "service"}


def build_digest() -> str:
    """It follows the files' contents, so reinstalling or touching them changes nothing."""
    package = resources.SOURCES
    sources = [
        path
        for path in sorted(package.rglob("*.py"))
        if path.relative_to(package).parts[0] not in _NO_PART_IN_A_RUN
    ]
    programs = sorted(filter(Path.is_file, resources.COMPILED.iterdir()))
    digest = hashlib.sha256(np.__version__.encode())  # whose generators draw the traffic
    native = resources.SIMULATOR, resources.NS3_LIBRARY, Path(_native.__file__)
    for path in (*native, *programs, *sources):
        if path.is_file():  # a missing simulator is reported when a run needs it
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
