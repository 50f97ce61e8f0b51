"""The figures of a whole run from which the page's findings are made."""

from typing import Any

from hopscope.analyse.run import Run
from hopscope.present import timekeeping


def _losses(run: Run) -> dict[str, Any]:
    if run.manifest.loss_capacity is None:
        return {"lost": None, "lost_is_exact": False}
    links, scope = run.loss().to_pylist(), run.loss_scope()
    return {
        "lost": sum(link["lost"] for link in links),
        "lost_is_exact": scope.complete and all(link["complete"] for link in links),
        "loss_alerts": scope.alerts,
        "if_no_loss": scope.if_none,
    }


def _ports(run: Run) -> dict[str, Any]:
    ports, recording = run.ports().to_pylist(), run._reader.recording
    queues = [port for port in ports if port["max_queue_bytes"] and not recording.captures]
    return {
        "deepest": max(queues, key=lambda port: port["max_queue_bytes"], default=None),
        "drops": sum(n or 0 for port in ports for key, n in port.items() if "drop_" in key),
        "pauses": sum(run.pauses()["pauses"].to_pylist()) if recording.has_pauses else None,
    }


def overview(run: Run) -> dict[str, Any]:
    recording = run._reader.recording
    *sizes, times = run.fct().to_pylist() if recording.transport else [None]
    return {
        **_losses(run),
        **_ports(run),
        "times": times,
        "sizes": sizes,
        "target": run.manifest.target,
        "is_comparison": recording.captures > 1,
        "scheme": recording.scheme,
        "clocks": timekeeping.clocks(run),
    }


def contents(run: Run) -> dict[str, Any]:
    """What the run has, by which the page chooses its parts."""
    manifest, recording = run.manifest, run._reader.recording
    has_flows = manifest.flow_capacity is not None
    return {
        "status": manifest.status,
        "jobs": manifest.jobs,
        "hosts": run._reader.query("SELECT name FROM hosts")[0].to_pylist(),
        "nodes": manifest.nodes,
        "has_fabric": manifest.target != "record",
        "has_flows": has_flows,
        "has_digests": manifest.loss_capacity is not None,
        "has_incidents": has_flows and recording.captures < 2,
        "has_times": recording.transport is not None,
        "has_records": "records" in manifest.parts,
        "has_clocks": "clock_samples" in manifest.parts,
        "has_delays": "link_delays" in manifest.parts,
    }
