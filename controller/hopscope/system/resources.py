"""The files that the build installs in the package."""

from pathlib import Path

from hopscope.system import _native

_ROOT = Path(_native.__file__).parents[1]

SIMULATOR = _ROOT / "bin" / "hopscope-sim"
COMPILED = _ROOT / "data" / "compiled"
TOPOLOGIES = _ROOT / "data" / "topologies"
INTEGRATIONS = _ROOT / "data" / "integrations"
SOURCES = Path(__file__).parents[1]
