"""The files that the build installs in the package."""

from pathlib import Path

from hopscope.system import _native

_ROOT = Path(_native.__file__).parents[1]

SIMULATOR = _ROOT / "bin" / "hopscope-sim"
RERUN = _ROOT / "bin" / "hopscope-rerun"
RERUN_TCP = _ROOT / "bin" / "hopscope-rerun-tcp"
RECORDER = _ROOT / "bin" / "hopscope-recorder"
NS3_LIBRARY = _ROOT / "lib" / "libhopscope-ns3.so"
INCLUDE = _ROOT / "include"
NS3_PACKAGE = _ROOT / "lib" / "cmake" / "hopscope"
NS3_EXAMPLES = _ROOT / "data" / "ns3-examples"
COMPILED = _ROOT / "data" / "compiled"
P4_LIBRARY = COMPILED / "include"
P4_EXAMPLE = _ROOT / "data" / "examples" / "router.p4"
TOPOLOGIES = _ROOT / "data" / "topologies"
INTEGRATIONS = _ROOT / "data" / "integrations"
SOURCES = Path(__file__).parents[1]
