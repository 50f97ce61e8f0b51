"""A switch and a host on the bench: the translation, and then real BMv2."""

from contextlib import nullcontext

import pytest

from support import bench_switch as bench
from support.bmv2 import running_bmv2


def programmed(target, program, plan, planned):
    with (
        nullcontext(bench.NativeSwitch(plan))
        if target == "native"
        else running_bmv2(program) as node
    ):
        for batch in planned:
            node.write(batch)
        yield node


@pytest.fixture(params=["native", "bmv2"])
def switch(request):
    yield from programmed(request.param, "switch", bench.SWITCH_PLAN, bench.switch_entries())


@pytest.fixture(params=["native", "bmv2"])
def host(request):
    yield from programmed(request.param, "host", bench.HOST_PLAN, bench.host_entries())
