"""The keys of a config file: how each is read, and what holds without it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hopscope.model import units
from hopscope.model.tokens import count, decimal

Parse = Callable[[str], Any]


def _flag(word: str) -> bool:
    if word.lower() not in ("0", "1", "false", "true"):
        raise ValueError(f"{word!r} is neither 0 nor 1")
    return word.lower() in ("1", "true")


def _microseconds(word: str) -> int:
    return round(decimal(word) * units.MICROSECOND)


def _seconds(word: str) -> int:
    return round(decimal(word) * 1e9) * units.NANOSECOND


def _nanoseconds(word: str) -> int:
    """conweave-ns3 writes seconds here, with a point."""
    return (
        _seconds(word)
        if "." in word and decimal(word) < 1000
        else round(decimal(word)) * units.NANOSECOND
    )


def _kilobytes(word: str) -> int:
    return round(decimal(word) * 1000)


def _port_rate(word: str) -> int:
    if (rate_bps := units.parse_rate(word)) == 0:
        raise ValueError("no port has a rate of 0")
    return rate_bps


class Key(NamedTuple):
    parse: Sequence[Parse]  # each of its values
    usual: Any = None
    is_map: bool = False  # a count, and then that many sets of values


def _one(parse: Parse, usual: Any = None) -> Key:
    return Key([parse], usual)


KEYS = {
    "TOPOLOGY_FILE": _one(str),
    "FLOW_FILE": _one(str),
    "TRACE_FILE": _one(str),
    "TRACE_OUTPUT_FILE": _one(str),
    "FCT_OUTPUT_FILE": _one(str, "fct.txt"),
    "PFC_OUTPUT_FILE": _one(str, "pfc.txt"),
    "QLEN_MON_FILE": _one(str),
    "QLEN_MON_START": _one(_nanoseconds, 2 * units.SECOND),
    "QLEN_MON_END": _one(_nanoseconds, 2100 * units.MILLISECOND),
    "ENABLE_TRACE": _one(_flag, True),
    "SIMULATOR_STOP_TIME": _one(_seconds, 3010 * units.MILLISECOND),
    "PACKET_PAYLOAD_SIZE": _one(count, 1000),
    "CC_MODE": _one(count, 1),
    "ENABLE_QCN": _one(_flag, True),
    "PAUSE_TIME": _one(decimal, 5),
    "BUFFER_SIZE": _one(decimal, 16),
    "KMIN_MAP": Key([_port_rate, _kilobytes], {}, is_map=True),
    "KMAX_MAP": Key([_port_rate, _kilobytes], {}, is_map=True),
    "PMAX_MAP": Key([_port_rate, decimal], {}, is_map=True),
    "ALPHA_RESUME_INTERVAL": _one(_microseconds, 55 * units.MICROSECOND),
    "RATE_DECREASE_INTERVAL": _one(_microseconds, 4 * units.MICROSECOND),
    "RP_TIMER": _one(_microseconds),
    "CLAMP_TARGET_RATE": _one(_flag, False),
    "FAST_RECOVERY_TIMES": _one(count, 5),
    "EWMA_GAIN": _one(decimal, 1 / 16),
    "RATE_AI": _one(units.parse_rate),
    "RATE_HAI": _one(units.parse_rate),
    "MIN_RATE": _one(units.parse_rate, 10**8),
    "DCTCP_RATE_AI": _one(units.parse_rate, 10**9),
    "HAS_WIN": _one(_flag, True),
    "GLOBAL_T": _one(_flag, True),
    "VAR_WIN": _one(_flag, False),
    "RATE_BOUND": _one(_flag, True),
    "FAST_REACT": _one(_flag, True),
    "U_TARGET": _one(decimal, 0.95),
    "MI_THRESH": _one(count, 5),
    "MULTI_RATE": _one(_flag, True),
    "SAMPLE_FEEDBACK": _one(_flag, False),
    "PINT_LOG_BASE": _one(decimal, 1.05),
    "PINT_PROB": _one(decimal, 1.0),
    "ACK_HIGH_PRIO": _one(_flag, False),
    "L2_ACK_INTERVAL": _one(count, 0),
    "L2_CHUNK_SIZE": _one(count, 0),
    "L2_BACK_TO_ZERO": _one(_flag, False),
    "ERROR_RATE_PER_LINK": _one(decimal, 0.0),
    "LINK_DOWN": Key([_microseconds, count, count], [0, 0, 0]),
    # These do nothing in that simulator either, except INT_MULTI, whose units we choose ourselves.
    **dict.fromkeys(
        ("USE_DYNAMIC_PFC_THRESHOLD", "DATA_RATE", "LINK_DELAY", "INT_MULTI"), _one(str)
    ),
    # From conweave-ns3.
    "ENABLE_PFC": _one(_flag, True),
    "ENABLE_IRN": _one(_flag, False),
    "RANDOM_SEED": _one(count, 1),
    "FLOWGEN_START_TIME": _one(_seconds, 2 * units.SECOND),
    "FLOWGEN_STOP_TIME": _one(_seconds),
    "LB_MODE": _one(count, 0),
    "LOAD": _one(str),
}

_UNMODELLED = {
    "conweave-ns3": """
        CONWEAVE_TX_EXPIRY_TIME CONWEAVE_REPLY_TIMEOUT_EXTRA CONWEAVE_PATH_PAUSE_TIME
        CONWEAVE_EXTRA_VOQ_FLUSH_TIME CONWEAVE_DEFAULT_VOQ_WAITING_TIME SW_MONITORING_INTERVAL
        FLOW_INPUT_FILE CNP_OUTPUT_FILE VOQ_MON_FILE VOQ_MON_DETAIL_FILE UPLINK_MON_FILE
        CONN_MON_FILE EST_ERROR_MON_FILE""",
    "SimAI": """
        BW_MON_FILE RATE_MON_FILE CNP_MON_FILE TX_BW_MON_FILE RX_BW_MON_FILE SEND_OUTPUT_FILE
        MON_START MON_END QP_MON_INTERVAL QLEN_MON_INTERVAL BW_MON_INTERVAL NIC_TOTAL_PAUSE_TIME
        TRACE_NODE SWITCH_FORWARD_DELAY""",
}
# The fork that each is from. Each has one value.
FORK_OF = {key: fork for fork, keys in _UNMODELLED.items() for key in keys.split()}
