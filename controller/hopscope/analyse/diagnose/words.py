"""The evidence for an incident, in a sentence."""

import numpy as np

from hopscope.analyse import caveats
from hopscope.analyse.diagnose.incidents import Incident
from hopscope.analyse.diagnose.links import Cause
from hopscope.analyse.diagnose.streaks import Streaks

_EXPIRING_TTL = 8


def _total(incident: Incident, counter: str) -> int:
    return sum(part.total(counter) for part in incident.parts)


def _links(incident: Incident) -> str:
    """Those on which no counter saw the packets go."""
    silent = (p for p in incident.parts if p.lost.sum() > p.total("drop_no_route"))
    direct = [p for p in silent if not any(p is other for other in incident.followers)]
    return caveats.listed(list(dict.fromkeys(str(part.link) for part in direct or incident.parts)))


def _congestion(incident: Incident) -> str:
    link = incident.parts[0].link
    deepest = max(
        int(part.link.epochs["max_queue_bytes"][part.lost > 0].max()) for part in incident.parts
    )
    size = f", of up to {deepest:,} bytes" * bool(deepest)
    return f"{link.source} counted them as dropped from its full queue{size}"


def _pause(incident: Incident) -> str:
    link = incident.parts[0].link
    later = link.epochs["epoch"] >= incident.epochs[0]
    paused = f"{link} was paused for {link.epochs['paused_ns'][later].sum() / 1e6:,.3f} ms"
    if link.epochs["watchdog_drops"][later].any():
        return f"{paused}, until the deadlock watchdog dropped its queue"
    return f"{paused}, and they are still in its queue"


def _random(incident: Incident) -> str:
    rates = (f"{part.rate:.2%} of {part.link}" for part in incident.parts)
    how = "no counter saw them, and their flows' other packets got through"
    if incident.parts[0].link.has_hidden_queue:
        how = "the gaps between them are those of chance, and not of a full queue"
    return f"{caveats.listed(list(rates))}; {how}"


def _blackhole(incident: Incident) -> str:
    if incident.routeless:
        packets = f"{incident.routeless:,} packet{'s' * (incident.routeless != 1)}"
        why = "; no host has the destination address" * (incident.strays is not None)
        return f"{incident.nodes[0]} counted {packets} for which it had no route{why}"
    longest = max(Streaks.of_flows(p.link, p.chosen).lengths.max(initial=0) for p in incident.parts)
    what = (
        f"a flow lost up to {longest:,.0f} in a row"
        if longest > 4
        else "flows for this host were shut out"
    )
    found = f"no counter saw them; on {_links(incident)}, {what}"
    return f"{found}, while other packets got through"


def _outage(incident: Incident) -> str:
    links = _links(incident)
    found = f"no counter saw them, and {links} lost every packet meanwhile"
    if any(part.link.region for part in incident.parts):
        found = f"no counter saw them, and on {links} every flow that went this way was shut out"
    if incident.routeless:
        found += f"; {incident.routeless:,} were dropped for want of a route around it"
    return found


def _flapping(incident: Incident) -> str:
    how = f"lost every packet at least {incident.outages:,} times, and delivered in between"
    return f"no counter saw them, and {_links(incident)} {how}"


def _loop(incident: Incident) -> str:
    how = "their TTL ran out" if np.any(incident.column("ttl") <= _EXPIRING_TTL) else None
    how = "their TTL ran out" if _total(incident, "drop_ttl") else how or "they filled its queues"
    return f"{how}, and switches counted more of their flows than entered the fabric"


def _acl(incident: Incident) -> str:
    denied = f"{incident.nodes[0]} denied packets that the planned ACL permits"
    if not len(incident.keys):
        return f"{denied}; no digest lists them, so the rule is unknown"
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
    if not _total(incident, "drop_mtu"):
        spared = f"on {_links(incident)} only small packets got through"
        return f"no counter saw them, and {spared}{average}"
    return f"counted as too long for the MTU of {_links(incident)}{average}"


def _unknown(incident: Incident) -> str:
    if incident.expired:
        return "their TTL ran out, and the flowsets show no loop: as under traceroute"
    part = incident.parts[0]
    if not incident.candidates:
        return "they may still be in a queue"
    if Cause.CONGESTION in incident.candidates:
        place = "inside blackboxes" if part.link.region else f"on {_links(incident)}"
        return f"they were lost {place}, where nothing counts the drops of a full queue"
    if incident.is_tie and incident.routeless == incident.packets:
        return f"{part.link.target} had no route for them, and nothing shows why"
    if incident.is_tie:
        return f"no counter saw them on {_links(incident)}, and each candidate explains all of them"
    if part.link.number is None:
        return "they are missing from the next port's count, and no digest lists them"
    if part.unlisted.any():
        return "no counter saw them, and they were too many for the digest to list"
    return "no counter saw them, and the evidence rules out none of the candidates"


def evidence(incident: Incident) -> str:
    sentences = {
        Cause.CONGESTION: _congestion,
        Cause.PAUSE: _pause,
        Cause.RANDOM: _random,
        Cause.BLACKHOLE: _blackhole,
        Cause.LOOP: _loop,
        Cause.LINK_DOWN: _outage,
        Cause.SWITCH_DOWN: _outage,
        Cause.FLAPPING: _flapping,
        Cause.MTU: _mtu,
        Cause.ACL: _acl,
        Cause.UNKNOWN: _unknown,
    }
    behind = sum(int(part.lost.sum()) for part in incident.followers)
    paused = f"; {behind:,} were lost in queues that were paused behind it" * bool(behind)
    return sentences[incident.cause](incident) + paused
