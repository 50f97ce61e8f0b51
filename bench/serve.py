"""`make bench-serve`: how soon the page shows a run of 10 million flow records, in Chromium.

As root, it also times a live loss. docs/internals/performance.md has the results.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

import hopscope
from hopscope.system import resources
from measuring import HOPSCOPE, cpu_name

_ROUNDS = 3
_LIVE_LOSSES = 20
_SEARCHES = "h0:h5", "dst=h5", "11.0.16.0/22", "udp", "s330", "link=s320:s340", "h7 since=20ms"
# Those that come while the totals of all flows are still being summed.
_EARLY_SEARCHES = "h1:h6", "dst=h6"


def simulate(folder: Path) -> None:
    """A million flows of one packet each, with their ACKs, and a link that loses some."""
    (sizes := folder.with_suffix(".txt")).write_text("100 0\n1000 100\n")
    fault = {"kind": "random", "link": ["s320", "s340"], "rate": 0.01}
    keys = {"topology": "hpcc-320", "duration": "100ms", "faults": [fault]}
    hopscope.simulate(keys | {"traffic": [{"workload": str(sizes), "load": 0.0016}]}, folder)


def _await(page: Page, *titles: str) -> None:
    for title in titles:
        done = f'section[data-title="{title}"] .panel > [aria-busy="false"]'
        page.wait_for_function("(done) => document.querySelector(done)", arg=done, polling=10)


def _search(page: Page, words: str) -> tuple[float, str]:
    page.fill("#search", words)
    started = time.perf_counter()
    page.press("#search", "Enter")
    _await(page, "Flows")
    return time.perf_counter() - started, page.inner_text("[data-count]").removesuffix("Show more")


@contextmanager
def _served(run: Path) -> Iterator[str]:
    with subprocess.Popen([HOPSCOPE, "serve", run], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def _round(page: Page, run: Path, seconds: dict[str, list[float]]) -> None:
    launched = time.perf_counter()
    with _served(run) as address:
        opened = time.perf_counter()
        seconds["the command prints its address"].append(opened - launched)
        page.goto(address, wait_until="commit")
        _await(page, "Fabric")
        page.wait_for_function("document.querySelector('main li')", polling=10)
        seconds["first screen: findings and map"].append(time.perf_counter() - opened)
        _await(page, "Findings", "Incidents")
        seconds["with the incidents"].append(time.perf_counter() - opened)
        for words in _EARLY_SEARCHES:
            seconds[f"at once: {words}"].append(_search(page, words)[0])
        _search(page, "")
        seconds["all flows are summed"].append(time.perf_counter() - opened)
        for words in _SEARCHES:
            took, found = _search(page, words)
            seconds[f"{words:16} {found}"].append(took)


def live(browser: Browser, folder: Path) -> None:
    """The time from a ping that nftables drops until the map has it, beside lab.yaml's flows."""
    scenario = hopscope.load_scenario(resources.TOPOLOGIES / "scenarios/lab.yaml", {"faults": []})
    delays = []
    rule = "type filter hook ingress device s2-eth3 priority 0; ip daddr 11.0.2.1 drop;"
    said = "document.querySelector('path[data-from=s1][data-to=s2]')?.textContent"
    with hopscope.Lab(scenario, folder, switch="embedded") as lab, _served(folder) as address:
        lab.run("s2", ["nft", f"table netdev t {{ chain c {{ {rule} }}; }}"])
        (page := browser.new_page(bypass_csp=True)).goto(f"{address}#measure=loss")
        time.sleep(3)
        for lost in range(1, _LIVE_LOSSES + 1):
            time.sleep(random.random())
            sent = time.perf_counter()
            lab.popen(
                "h0", ["ping", "-c1", "-W0.001", "11.0.2.1"], stdout=subprocess.DEVNULL
            ).wait()
            page.wait_for_function(f"{said}?.includes(': {lost} lost')", polling=10)
            delays.append(time.perf_counter() - sent)
    print(
        f"A live loss, with epochs of 1 s: median {statistics.median(delays):.2f} s, "
        f"worst {max(delays):.2f} s"
    )


def measure(browser: Browser, run: Path, rounds: int) -> None:
    if not run.exists():
        simulate(run)
    records = hopscope.Run(run).sql("SELECT count(*) FROM flows")[0][0].as_py()
    print(f"{records:,} flow records, on {cpu_name()}; the median of {rounds} new servers")
    seconds: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        with browser.new_page(bypass_csp=True) as page:
            _round(page, run, seconds)
    for what, times in seconds.items():
        print(f"  {statistics.median(times):5.2f} s  {what}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="where to keep the run for the next time")
    parser.add_argument("--rounds", type=int, default=_ROUNDS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        measure(chromium, arguments.run or Path(scratch, "run"), arguments.rounds)
        if os.geteuid() == 0:
            live(chromium, Path(scratch, "live"))
