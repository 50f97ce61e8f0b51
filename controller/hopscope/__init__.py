"""Telemetry and congestion control for datacenter fabrics. docs/python.md introduces this API.

`__init__.pyi` lists the public names. Each is imported on first use, so that a command loads only
what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
