"""Turns a config into a scenario with the profile `hpcc-sim`."""

from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from hopscope.errors import InputError
from hopscope.formats.hpcc_sim.config import Config
from hopscope.formats.hpcc_sim.files import Files
from hopscope.model import units
from hopscope.model.documents import first_problem
from hopscope.model.hpcc_topology import parse_hpcc_topology
from hopscope.model.scenario import DEFAULT_BUFFER_BYTES, MAX_DURATION_PS, Scenario
from hopscope.model.schemes import SCHEMES, CongestionControl
from hopscope.model.text_files import read_text
from hopscope.model.topology import Topology
from hopscope.plan.buffers import deadlock_timeout_ps
from hopscope.plan.thresholds import PAPER_RAMPS, PAPER_TIMELY, nearest_rate

MEBIBYTE = 2**20
_CONWEAVE_GRACE_PS = 10 * units.SECOND

# For each CC_MODE: the scheme, and the key behind each of its parameters.
_STEPS = {"rate-ai": "RATE_AI", "rate-hai": "RATE_HAI"}
_HPCC = {"eta": "U_TARGET", "max-stage": "MI_THRESH", "rate-ai": "RATE_AI"}
_MODES = {
    1: (
        "dcqcn",
        _STEPS
        | {
            "gain": "EWMA_GAIN",
            "alpha-period": "ALPHA_RESUME_INTERVAL",
            "decrease-period": "RATE_DECREASE_INTERVAL",
            "increase-period": "RP_TIMER",
            "fast-recovery": "FAST_RECOVERY_TIMES",
            "clamp-target": "CLAMP_TARGET_RATE",
        },
    ),
    3: (
        "hpcc",
        _HPCC
        | {"fast-react": "FAST_REACT", "per-hop": "MULTI_RATE", "skip-empty": "SAMPLE_FEEDBACK"},
    ),
    7: ("timely", _STEPS),
    8: ("dctcp", {"gain": "EWMA_GAIN", "rate-ai": "DCTCP_RATE_AI"}),
    10: ("hpcc-pint", _HPCC | {"log-base": "PINT_LOG_BASE", "sampling": "PINT_PROB"}),
}
_SHARED = {
    "min-rate": "MIN_RATE",
    "window": "HAS_WIN",
    "scale-window": "VAR_WIN",
    "paced": "RATE_BOUND",
}
# The key behind each of the scenario's others.
_BLAMED = {
    "duration": "SIMULATOR_STOP_TIME",
    "seed": "RANDOM_SEED",
    "buffer": "BUFFER_SIZE",
    "payload": "PACKET_PAYLOAD_SIZE",
    "faults": "LINK_DOWN",
    "ack-interval": "L2_ACK_INTERVAL",
    "chunk": "L2_CHUNK_SIZE",
    "kmin": "KMIN_MAP",
    "kmax": "KMAX_MAP",
    "pmax": "PMAX_MAP",
}


def _mode(config: Config) -> tuple[str, dict[str, str]]:
    name, keys = _MODES.get(config["CC_MODE"], ("none", {}))
    return name, keys | _SHARED


def _scheme(config: Config) -> dict[str, Any]:
    name, keys = _mode(config)
    if name == "none":
        modes = ", ".join(f"{mode} is {scheme}" for mode, (scheme, _) in _MODES.items())
        config.note(
            "CC_MODE", f"{config['CC_MODE']} is not modelled, so rates are not controlled. {modes}."
        )
    scheme = {"name": name, "per-path": not config["GLOBAL_T"]}
    if name == "timely":  # that simulator has no keys for its thresholds
        scheme |= PAPER_TIMELY
    for parameter, key in keys.items():
        if config[key] is None:
            config.note(key, f"it is missing, so {name} takes its default for `{parameter}`")
        else:
            scheme[parameter] = SCHEMES[name].parameters[parameter].unit.write(config[key])
    return scheme


def _topology(config: Config, files: Files) -> Topology:
    topology = parse_hpcc_topology(files.topology, read_text(files.topology), skip_unlinked=True)
    if (loss := config["ERROR_RATE_PER_LINK"]) > 1:
        raise InputError(config.about("ERROR_RATE_PER_LINK", f"{loss} is not between 0 and 1"))
    if not loss:
        return topology
    links = [replace(link, loss=link.loss or loss) for link in topology.links]
    return Topology(topology.hosts, topology.switches, links)


def _ecn(config: Config, topology: Topology) -> list[dict[str, Any]]:
    if not config["ENABLE_QCN"]:
        return []
    maps = {name: key for name, key in _BLAMED.items() if key.endswith("_MAP")}
    if empty := [key for key in maps.values() if not config[key]]:
        config.note(empty[0], "it is missing, so ECN has the HPCC paper's thresholds")
        paper = PAPER_RAMPS.get(CongestionControl(name=_mode(config)[0]).signal)
        return [paper.model_dump(mode="json", by_alias=True)] if paper else []
    ramps = []
    for rate_bps in sorted({link.rate_bps for link in topology.links}):
        ramp: dict[str, Any] = {"rate": rate_bps}
        lacking: dict[int, list[str]] = {}
        for name, key in maps.items():
            known_bps = nearest_rate(list(config[key]), rate_bps)
            value = config[key][known_bps]
            ramp[name] = value if name == "pmax" else round(value * rate_bps / known_bps)
            if known_bps != rate_bps:
                lacking.setdefault(known_bps, []).append(key)
        for known_bps, keys in lacking.items():
            config.notes.append(
                f"{config.path}: {', '.join(keys)}: there is no entry for "
                f"{units.format_rate(rate_bps)}, so ECN's thresholds are scaled "
                f"from that for {units.format_rate(known_bps)}"
            )
        ramps.append(ramp)
    return ramps


def _faults(config: Config, topology: Topology) -> list[dict[str, Any]]:
    after_ps, *nodes = config["LINK_DOWN"]
    if not after_ps:
        return []
    ends = [f"s{node}" if f"s{node}" in topology.switches else f"h{node}" for node in nodes]
    start = units.format_time(config["FLOWGEN_START_TIME"] + after_ps)
    return [{"kind": "down", "link": ends, "start": start, "reroute": 0}]


def _recovery(config: Config, queueing: str | None) -> dict[str, Any]:
    if not config["L2_ACK_INTERVAL"]:
        config.note("L2_ACK_INTERVAL", "with 0 no flow would end, so each packet is acknowledged")
    chunk = (
        config["L2_CHUNK_SIZE"] // max(config["PACKET_PAYLOAD_SIZE"], 1) * config["L2_BACK_TO_ZERO"]
    )
    return {
        "name": "irn" if config["ENABLE_IRN"] else "go-back-n",
        "ack-interval": config["L2_ACK_INTERVAL"] or 1,
        "chunk": chunk or 1,
        "queueing": queueing,
    }


def _stop_ps(config: Config) -> int:
    if "SIMULATOR_STOP_TIME" not in config and "FLOWGEN_STOP_TIME" in config:
        return int(config["FLOWGEN_STOP_TIME"]) + _CONWEAVE_GRACE_PS
    return int(config["SIMULATOR_STOP_TIME"])


def to_scenario(config: Config, files: Files, telemetry: bool) -> Scenario:
    """Adds to the config's notes. Raises `InputError`."""
    topology = _topology(config, files)
    if config["LB_MODE"]:
        config.note(
            "LB_MODE", f"{config['LB_MODE']} is not modelled, so each flow takes one path by ECMP"
        )
    faults = _faults(config, topology)
    may_lose = bool(faults) or not config["ENABLE_PFC"] or any(link.loss for link in topology.links)
    buffer_bytes = round(config["BUFFER_SIZE"] * MEBIBYTE) or None
    # That simulator has no timer. Where only the watchdog can drop, ours waits as long as it does.
    longest_ps = deadlock_timeout_ps(topology, buffer_bytes or DEFAULT_BUFFER_BYTES)
    data = {
        "topology": topology,
        "duration": units.format_time(min(_stop_ps(config), MAX_DURATION_PS)),
        "grace": 0,
        "seed": config["RANDOM_SEED"],
        "cc": _scheme(config),
        "ecn": _ecn(config, topology),
        "recovery": _recovery(config, None if may_lose else units.format_time(longest_ps)),
        "pfc": config["ENABLE_PFC"],
        "buffer": buffer_bytes,
        "payload": config["PACKET_PAYLOAD_SIZE"],
        "traffic": [{"flows": files.flows, "origin": 0}],
        "telemetry": telemetry,
        "faults": faults,
        "profile": {"name": "hpcc-sim", "pause-acks": not config["ACK_HIGH_PRIO"]},
    }
    try:
        scenario = Scenario.model_validate(data)
    except ValidationError as error:
        place, message = first_problem(error, data)
        blamed = _BLAMED | _mode(config)[1]
        key = next(
            (blamed[step] for step in place if isinstance(step, str) and step in blamed),
            "FLOW_FILE",
        )
        raise InputError(config.about(key, message.partition(": ")[2])) from None
    scenario._source = str(config.path)
    return scenario
