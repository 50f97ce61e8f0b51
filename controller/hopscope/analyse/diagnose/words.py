"""The evidence for an incident, in a sentence."""

import numpy as np

from hopscope.analyse import caveats
from hopscope.analyse.diagnose.evidence import Cause
from hopscope.analyse.diagnose.incidents import Incident
from hopscope.analyse.diagnose.streaks import Streaks


def _total(incident: Incident, counter: str) -> int:
    return sum(part.total(counter) for part in incident.parts)


def _links(incident: Incident) -> str:
    return caveats.listed(list(dict.fromkeys(str(part.link) for part in incident.parts)))


def _congestion(incident: Incident) -> str:
    link = incident.parts[0].link
    if link.region and _total(incident, "drop_buffer") < incident.packets:
        return "they were lost in bursts inside blackboxes, which count nothing for us"
    deepest = max(
        int(part.link.epochs["max_queue_bytes"][part.lost > 0].max()) for part in incident.parts
    )
    return f"{link.source} counted them as dropped from its full queue, of up to {deepest:,} bytes"


def _pause(incident: Incident) -> str:
    link = incident.parts[0].link
    later = link.epochs["epoch"] >= incident.epochs[0]
    paused = f"{link} was paused for {link.epochs['paused_ns'][later].sum() / 1e6:,.3f} ms"
    if link.epochs["watchdog_drops"][later].any():
        return f"{paused}, until the deadlock watchdog dropped its queue"
    return f"{paused}, and they are still in its queue"


def _random(incident: Incident) -> str:
    rates = (
        f"{part.lost.sum() / part.total('sent'):.2%} of {part.link}" for part in incident.parts
    )
    how = "no counter saw them, and their flows' other packets got through"
    if incident.parts[0].link.region:
        how = "the gaps between them are those of chance, and not of a full queue"
    return f"{caveats.listed(list(rates))}; {how}"


def _blackhole(incident: Incident) -> str:
    if missed := _total(incident, "drop_no_route"):
        return f"{incident.nodes[0]} counted {missed:,} packets for which it had no route"
    longest = max(Streaks.of_flows(p.link, p.chosen).lengths.max(initial=0) for p in incident.parts)
    what = (
        f"a flow lost up to {longest:,.0f} in a row"
        if longest > 4
        else "flows for this host were shut out"
    )
    found = f"no counter saw them; on {_links(incident)}, {what}"
    if incident.is_solid:
        return f"{found}. That link delivered nothing meanwhile, so it may be down instead"
    return f"{found}, while other packets got through"


def _acl(incident: Incident) -> str:
    denied = f"{incident.nodes[0]} denied packets that the planned ACL permits"
    if not incident.rules:
        return f"{denied}, and no single flipped bit explains it"
    return f"{denied}; one flipped bit would, in {' or '.join(f'acl[{n}]' for n in incident.rules)}"


def _mtu(incident: Incident) -> str:
    sizes = incident.column("mean_bytes")
    average = (
        f"; their flows' packets average {sizes[sizes > 0].min():,} bytes or more"
        if sizes.any()
        else ""
    )
    return f"counted as too long for the MTU of {_links(incident)}{average}"


def _unknown(incident: Incident) -> str:
    if incident.expired:
        return "their TTL ran out, and the flowsets show no loop: as under traceroute"
    part = incident.parts[0]
    if not np.all(part.link.epochs["confirmed"][part.lost > 0]):
        return "they may still be in a queue"
    if part.unlisted.any():
        return "no counter saw them, and they were too many for the digest to list"
    if part.link.region:
        return "they were lost inside blackboxes, too few or too regular to tell from congestion"
    return "no counter saw them, and they are too few or too bursty to name a cause"


def evidence(incident: Incident) -> str:
    sentences = {
        Cause.CONGESTION: _congestion,
        Cause.PAUSE: _pause,
        Cause.RANDOM: _random,
        Cause.BLACKHOLE: _blackhole,
        Cause.LOOP: lambda own: (
            "their TTL ran out, and switches counted more of their flows than entered the fabric"
        ),
        Cause.LINK_DOWN: lambda own: (
            f"no counter saw them, and {_links(own)} lost every packet meanwhile"
        ),
        Cause.MTU: _mtu,
        Cause.ACL: _acl,
        Cause.UNKNOWN: _unknown,
    }
    return sentences[incident.cause](incident)
