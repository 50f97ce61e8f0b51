"""`hopscope report`: the page in one file, with the answers that need no further computing."""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from os import PathLike

from hopscope.analyse.run import Run
from hopscope.present import findings
from hopscope.present.answers import Answer, encoded, of_table
from hopscope.present.held_flows import held_flows
from hopscope.present.page import page
from hopscope.present.questions import Questions
from hopscope.present.site import MAX_RUNS, AnyRun, Site
from hopscope.store.outputs import save

MOST_ROWS = 1000  # of an incident's packets, and of the other long tables
MOST_LOST_PACKETS = 100_000
MOST_TIMELINES = 16

# A question's name and its one parameter, if it has one; and its answer.
Held = Iterator[tuple[tuple[str, ...], Answer]]


def _of_flows(asked: Questions, run: Run, has: Answer) -> Held:
    hurt = asked.hurt_flows() if has["has_incidents"] else None
    said = asked.ask("flows", 1, {"where": "", "sort": "bytes"})["warnings"]
    scope = {"sees_all": run.loss_scope().complete}
    for name, answer in held_flows(run, hurt).items():
        yield (name,), answer | {"warnings": said} | (scope if name == "flow_losses" else {})
    yield ("loops",), asked.ask("loops")
    if hurt is not None:
        yield ("flow_incidents",), of_table(hurt) | {"warnings": []}
    if has["has_digests"]:
        yield ("lost_packets",), asked.ask("lost_packets", MOST_LOST_PACKETS, {"where": ""})
    if has["has_incidents"]:
        yield ("incidents",), (incidents := asked.ask("incidents"))
        for number in map(str, incidents["columns"]["incident"]):
            yield (
                ("incident_flows", number),
                asked.ask("incident_flows", None, {"incident": number}),
            )
            yield (
                ("incident_packets", number),
                asked.ask("incident_packets", MOST_ROWS, {"incident": number}),
            )


def _of_run(site: Site, name: str) -> Held:
    asked = site.questions(name)
    yield ("contents",), (has := asked.ask("contents"))
    wanted = dict.fromkeys(("summary", "fabric", "curves", "coverage"), True)
    wanted |= {kind: has[f"has_{kind}"] for kind in ("clocks", "delays", "records")}
    wanted |= {"slowdowns": has["has_times"], "jobs": has["jobs"]}
    for question in filter(wanted.get, wanted):
        yield (question,), asked.ask(question, None if question == "jobs" else MOST_ROWS)
    for job in has["jobs"][:MOST_TIMELINES]:
        yield ("timeline", job), asked.ask("timeline", None, {"job": job})
    if has["has_flows"]:
        yield from _of_flows(asked, Run(site.folders[name], on_warning=lambda _: None), has)


def _first_seeds_first(site: Site) -> list[str]:
    if site.sweep is None:
        return list(site.folders)
    seen, ranks = Counter[tuple[str, ...]](), {}
    for run in site.sweep["runs"]:
        seen[settings := tuple(run[key] for key in site.sweep["settings"])] += 1
        ranks[run["run"]] = seen[settings]
    return sorted(ranks, key=ranks.__getitem__)


def _key(*words: str) -> str:
    return json.dumps(words, separators=(",", ":"), ensure_ascii=False)


def _packed(answer: Answer) -> str:
    return base64.b64encode(gzip.compress(encoded(answer), 4, mtime=0)).decode()


def report(runs: AnyRun | Sequence[AnyRun], out: str | PathLike[str]) -> list[list[str]]:
    """Writes a page about one run, several runs side by side, or a sweep's folder.

    It gives the findings of each run that the file holds.
    """
    site, held, summaries = Site(runs), {}, {}
    for name in _first_seeds_first(site)[:MAX_RUNS]:
        for question, answer in _of_run(site, name):
            held[_key(name, *question)] = _packed(answer)
            if question == ("summary",):
                summaries[name] = answer
    if site.sweep is None:
        held[_key("", "comparison")] = _packed({"sentences": findings.comparison(summaries)})
    said = {name: summary["findings"] + summary["warnings"] for name, summary in summaries.items()}
    text = page(site.description(), held, said)
    save(out, lambda file: file.write(text), list(site.folders.values()))
    return [summary["findings"] for summary in summaries.values()]
