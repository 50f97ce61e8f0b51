"""What later rows of a run say of earlier ones, as SQL: late packets, and voided clock bounds."""

from typing import Any

from hopscope.store.reader import Reader

# A verdict for each link and epoch. What is missing from an epoch that a late packet may belong to
# was perhaps not lost. Nor is it certain that no more will come late, until a packet of a later
# epoch has come through the same queue, or the run has drained. A live switch may forget its
# late packets during a gap, so there the proof must come from the same stretch between gaps. What a
# switch of ours was too slow to take is missing too, from that epoch or one beside it.
# The gaps are summed, since DuckDB takes quadratic time for a running count with a FILTER.
LINK_VERDICTS = """
    stretches AS (
        SELECT *, sum(($live AND status = 'missing')::INT)
                      OVER (PARTITION BY link ORDER BY epoch DESC) AS gaps_ahead
        FROM link_epochs),
    horizons AS (
        SELECT link, gaps_ahead, coalesce(max(epoch) FILTER (sent > lost), 0) AS arrived,
               $drained AND gaps_ahead = 0
                        AND NOT bool_or(status = 'missing' AND epoch = last) AS drained
        FROM stretches, (SELECT max(epoch) AS last FROM epochs) GROUP BY link, gaps_ahead),
    late_starts AS (
        SELECT link, first_epoch,
               max(last_epoch) OVER (PARTITION BY link ORDER BY first_epoch) AS last_epoch
        FROM late),
    overruns AS (
        SELECT DISTINCT link, unnest([epoch - 1, epoch, epoch + 1]) AS epoch, true AS is_overrun
        FROM unseen JOIN epochs USING (start_ns)
        JOIN links ON "from" = node AND "to" = peer
                      OR "to" = node AND node IN (FROM blackboxes)
        WHERE cause = 'overrun'),
    link_verdicts AS (
        SELECT e.* EXCLUDE (gaps_ahead), drained OR epoch < arrived AS confirmed,
               CASE WHEN lost > 0 AND epoch <= last_epoch THEN 'late'
                    WHEN lost > 0 AND is_overrun THEN 'overrun'
                    WHEN status = 'complete' AND lost > 0 AND NOT confirmed THEN 'provisional'
                    ELSE status END AS verdict,
               verdict IN ('complete', 'partial', 'provisional') AS known
        FROM stretches e JOIN horizons USING (link, gaps_ahead)
        LEFT JOIN overruns USING (link, epoch)
        ASOF LEFT JOIN late_starts s ON s.link = e.link AND e.epoch >= first_epoch)
"""

SUSPECT_KINDS = ("clock", "dispute", "silent-root")

# A snapshot has the bound that its node believed in. That is void where the node's clock was found
# suspect later, for a time in which its bank was open.
CLOCK_BOUNDS = f"""
    suspects AS (
        SELECT unnest(string_split(what, ', ')) AS node, time_ns AS since_ns,
               (SELECT min(time_ns) FROM clock_plans p WHERE p.plan = f.plan + 1) AS until_ns
        FROM clock_failures f WHERE kind IN {SUSPECT_KINDS}),
    voided AS (
        SELECT DISTINCT node, epoch, true AS is_void FROM suspects JOIN epochs
        ON 2 * stop_ns - start_ns > since_ns AND coalesce(start_ns < until_ns, true)),
    clock_bounds AS (
        SELECT node, epoch, CASE WHEN is_void IS NULL THEN epsilon_ns END AS epsilon_ns,
               CASE WHEN is_void IS NULL THEN run_error_ns END AS run_error_ns
        FROM clock_epochs LEFT JOIN voided USING (node, epoch))
"""

# A delay has a bound unless one of the two clocks had none, or had it voided.
DELAY_VERDICTS = f"""
    {CLOCK_BOUNDS},
    delay_verdicts AS (
        SELECT d.*, bound_ns NOT NULL AND sender.node IS NULL AND timer.node IS NULL AS known
        FROM link_delays d JOIN links USING (link)
        LEFT JOIN voided sender ON (sender.node, sender.epoch) = ("from", d.epoch)
        LEFT JOIN voided timer ON (timer.node, timer.epoch) = (receiver, d.epoch))
"""


def run_parameters(reader: Reader) -> dict[str, Any]:
    """What the SQL of this folder must know of a run."""
    manifest = reader.manifest
    return {
        "live": reader.recording.is_live,
        "drained": manifest.drained,
        "status": manifest.status,
        "kept_from": manifest.kept_from_ns,
        "flow_capacity": manifest.flow_capacity,
        "loss_capacity": manifest.loss_capacity,
        "one_capture": reader.recording.captures == 1,
    }
