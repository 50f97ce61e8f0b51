"""How sharp an answer's times are: counters go by epoch, and each node by a clock of its own."""

from hopscope.analyse import caveats
from hopscope.errors import HopscopeWarning
from hopscope.model import units
from hopscope.store.reader import Reader
from hopscope.store.verdicts import CLOCK_BOUNDS

# Even a clock without a bound cannot move a packet by more than the epochs that are open.
MOST_ERROR = "coalesce(run_error_ns, 2 * (stop_ns - start_ns))"

# The epochs in which a node may have counted a packet of the chosen time.
NEARBY = "2 * stop_ns - start_ns > $since AND 2 * start_ns - stop_ns < $until"


def clocks_drift(reader: Reader) -> bool:
    return "clock_epochs" in reader.manifest.parts


def errors_ns(reader: Reader, since_ns: int, until_ns: int) -> dict[str, int]:
    """By node whose clock drifts: how far off the run's time its stamps of this time may be."""
    if not clocks_drift(reader):
        return {}
    sql = f"""
        WITH {CLOCK_BOUNDS}
        SELECT node, max({MOST_ERROR}) FROM clock_bounds JOIN epochs USING (epoch)
        WHERE {NEARBY} GROUP BY node
    """
    answer = reader.query(sql, {"since": since_ns, "until": until_ns})
    return dict(zip(*answer.to_pydict().values(), strict=True))


def _off_by(reader: Reader, epochs: str, first_ns: int, last_ns: int) -> str | None:
    """In words, for the epochs that meet this condition."""
    if not clocks_drift(reader):
        return None
    sql = f"""
        WITH {CLOCK_BOUNDS}
        SELECT count(*) AS nodes, count(run_error_ns) AS known, max(run_error_ns) AS error_ns
        FROM clock_bounds JOIN epochs USING (epoch) WHERE {epochs}
    """
    (found,) = reader.query(sql, {"first": first_ns, "last": last_ns}).to_pylist()
    if found["known"] < found["nodes"]:
        return "an unknown amount"
    if not found["nodes"]:
        return None
    return f"up to {units.format_time(found['error_ns'] * units.NANOSECOND)}"


def warn_if_widened(reader: Reader, since_ns: int, until_ns: int) -> None:
    sql = """
        SELECT min(start_ns) AS first, max(stop_ns) AS last FROM epochs
        WHERE stop_ns > $since AND start_ns < $until
    """
    (span,) = reader.query(sql, {"since": since_ns, "until": until_ns}).to_pylist()
    if span["first"] is None:
        return
    if span["first"] < since_ns or span["last"] > until_ns:
        first, last = (units.format_time(span[end] * units.NANOSECOND) for end in span)
        message = f"counters are kept by epoch, so this covers {first} to {last}."
        caveats.warn(reader, message, HopscopeWarning)
    # Skew moves packets between epochs, which matters only where the chosen ones meet others.
    ends = """start_ns = $first AND epoch > 0
              OR stop_ns = $last AND epoch < (SELECT max(epoch) FROM epochs)"""
    if off := _off_by(reader, ends, *span.values()):
        cause = "each switch turns its epochs by its own clock"
        message = f"{cause}, so the ends of this time may be off by {off}."
        caveats.warn(reader, message, HopscopeWarning)


def warn_of_clock_error(reader: Reader, since_ns: int, until_ns: int) -> None:
    """For an answer that gives times without their error, if that is over 1/200 of an epoch."""
    blurred = f"""stop_ns > $first AND start_ns <= $last
                  AND 200 * {MOST_ERROR} > stop_ns - start_ns"""
    if off := _off_by(reader, blurred, since_ns, until_ns):
        message = f"these times are by each node's own clock, and may be off by {off}."
        caveats.warn(reader, message, HopscopeWarning)


def warn_of_broken_clocks(reader: Reader) -> None:
    sql = f"WITH {CLOCK_BOUNDS} SELECT DISTINCT node FROM suspects ORDER BY node"
    if names := reader.query(sql)[0].to_pylist():
        caveats.warn(
            reader,
            f"clocks were broken or in dispute, or fell silent as the root ({caveats.listed(names)}"
            "). A broken one's bound was wrong until that showed; and if it was the root, each "
            "node's was, until it heard another root.",
        )
