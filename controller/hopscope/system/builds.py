"""Names the build that made a record, since a version alone spans many changes to a transport."""

import hashlib
from functools import cache

from hopscope.system import resources
from hopscope.system.version import VERSION


@cache
def recorder_version() -> str:
    digest = hashlib.sha256()
    for path in (resources.RERUN, resources.NS3_LIBRARY):
        digest.update(path.read_bytes())
    return f"{VERSION}+{digest.hexdigest()[:10]}"
