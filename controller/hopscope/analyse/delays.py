"""One-way delays by link, each with the most that the two clocks can have put it off."""

import pyarrow as pa

from hopscope.analyse import caveats, coverage, skew
from hopscope.analyse.selection import CHOSEN_EPOCHS, Selection
from hopscope.errors import InputError
from hopscope.model.gaps import Subject
from hopscope.store.reader import Reader
from hopscope.store.verdicts import DELAY_VERDICTS

# A packet that came after its epoch had been read was not timed, and it was among the slowest.
_DELAYS = f"""
    WITH {CHOSEN_EPOCHS}, {DELAY_VERDICTS},
    gaps AS (
        SELECT link FROM late, chosen WHERE epoch BETWEEN first_epoch AND last_epoch
        UNION SELECT link FROM link_epochs SEMI JOIN chosen USING (epoch) WHERE status = 'missing'),
    timed AS (
        SELECT d.*, "from", port, "to" AS next
        FROM delay_verdicts d SEMI JOIN chosen USING (epoch) JOIN links USING (link))
    SELECT "from", receiver AS "to", port,
           coalesce(sum(packets) FILTER (known), 0)::BIGINT AS packets,
           (min(least_ns) FILTER (known))::BIGINT AS least_ns,
           sum(mean_ns * packets) FILTER (known) / sum(packets) FILTER (known) AS mean_ns,
           (max(most_ns) FILTER (known))::BIGINT AS most_ns,
           (max(bound_ns) FILTER (known))::BIGINT AS bound_ns,
           count(*) FILTER (NOT known) AS unknown_epochs,
           unknown_epochs = 0 AND link NOT IN (FROM gaps) AS complete
    FROM timed
    WHERE ($switch IS NULL OR $switch IN ("from", next, receiver))
          AND ($a IS NULL OR "from" = $a AND next = $b)
    GROUP BY link, "from", port, receiver
    ORDER BY max(most_ns) FILTER (known) DESC NULLS LAST, link, receiver
"""


def delays(reader: Reader, selection: Selection) -> pa.Table:
    if reader.recording.clocks is None:
        cause = "one-way delays need clocks with a bound, and only a simulation has those"
        raise InputError(f"{reader.folder}: {cause}")
    if reader.manifest.loss_capacity is None:
        raise InputError(f"{reader.folder}: it ran with digests off, so no packet carried a time")
    if "link_delays" not in reader.manifest.parts and len(reader.query("FROM link_epochs LIMIT 1")):
        cause = "no wire had a meter at both ends, or an earlier hopscope made it"
        caveats.warn(reader, f"it has no one-way delays: {cause}.")
    parameters = selection.parameters
    answer = reader.query(_DELAYS, parameters)
    coverage.warn(reader, parameters, Subject.TRANSFERS)
    skew.warn_if_widened(reader, parameters["since"], parameters["until"])
    skew.warn_of_broken_clocks(reader)
    if unsure := [
        f"{row['from']}:{row['to']}" for row in answer.to_pylist() if not row["complete"]
    ]:
        caveats.warn(
            reader,
            f"some packets on {caveats.listed(unsure)} are left out: a clock had no bound or "
            "another root, or they came after their epoch had been read.",
        )
    return answer
