"""Which way a flow went over a link whose two ends have counted it."""

from hopscope.analyse.layout import Layout
from hopscope.model.graphs import depths


def addresses_by_side(layout: Layout, a: str, b: str) -> tuple[list[str], list[str]]:
    """Of the hosts that are nearer to `a` than to `b`, and of those that are nearer to `b`."""

    def onward(node: str) -> list[str]:
        return [] if node in layout.hosts else list(layout.ports[node])

    to_a, to_b = (depths([end], layout.ports, onward) for end in (a, b))
    leans = {at: to_b.get(host, 0) - to_a.get(host, 0) for at, host in layout.host_at.items()}
    return [at for at in leans if leans[at] > 0], [at for at in leans if leans[at] < 0]
