"""The page: what a report's file holds, what a server answers, and both in a browser."""

import base64
import gzip
import json
import re
import shutil
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

import pytest

import hopscope
from support import ROOT
from support.namespaces import require

ODD_NAME = "<img src=x onerror=alert(1)><b>'; -- $x$"
AXE = ROOT / "build/axe/node_modules/axe-core/axe.min.js"


def held(page, *key):
    """The key is a run's name, a question's, and perhaps its parameter."""
    answers = json.loads(re.search(r'id="held"[^>]*>(.*?)</script>', page.read_text())[1])
    packed = next(text for name, text in answers.items() if json.loads(name) == list(key))
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def served(server, question, **parameters):
    with urllib.request.urlopen(f"{server.address}{question}?{urlencode(parameters)}") as reply:
        return json.load(reply)


def rows(answer):
    columns = answer["columns"]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@contextmanager
def chromium():
    require("chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Tab:
    """Playwright's page, with our own steps. It may log no error, and ask nobody else."""

    def __init__(self, page, address):
        self.page, self.address, self.trouble = page, address, []
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: self.trouble.append(what))
        own = address, "blob:", "data:"
        page.on("request", lambda item: item.url.startswith(own) or self.trouble.append(item))

    def __getattr__(self, name):
        return getattr(self.page, name)

    def settled(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        busy, deadline = self.page.locator('[aria-busy="true"]'), time.monotonic() + 90
        while busy.count():
            assert not self.trouble and time.monotonic() < deadline, [*map(str, self.trouble)]
            self.page.wait_for_timeout(20)
        return self

    def open(self, **keys):
        self.page.goto(f"{self.address}#{urlencode(keys, doseq=True)}")
        return self.settled()

    def follow(self, locator):
        locator.first.click()
        return self.settled()

    def search(self, words):
        self.page.fill("#search", words)
        self.page.press("#search", "Enter")
        return self.settled()

    def part(self, title):
        return self.page.locator(f'section[data-title="{title}"]')

    def count(self, title):
        return int(self.part(title).locator("[data-count]").first.get_attribute("data-count"))

    def chosen(self):
        return set(
            self.page.locator("g.chosen").evaluate_all("all => all.map(g => g.dataset.name)")
        )

    def serious_violations(self):
        if not AXE.exists():
            pytest.skip("axe-core is not installed; `make test-all` does that")
        self.page.evaluate(AXE.read_text())
        found = self.page.evaluate("axe.run()")["violations"]
        return [
            (row["id"], row["nodes"][0]["html"][:200])
            for row in found
            if row["impact"] in ("serious", "critical")
        ]


@contextmanager
def tab_of(browser, runs, kind, folder):
    """`kind` is "file" or "served"."""
    with ExitStack() as stack:
        if kind == "file":
            hopscope.report(runs, path := folder / "report.html")
        address = (
            path.as_uri() if kind == "file" else stack.enter_context(hopscope.serve(runs)).address
        )
        context = browser.new_context(
            offline=kind == "file", viewport={"width": 1400, "height": 900}
        )
        stack.callback(context.close)
        yield (tab := Tab(context.new_page(), address)).open()
        assert tab.trouble == []
