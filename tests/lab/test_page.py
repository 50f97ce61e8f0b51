"""The served page follows a running controller."""

import pytest

import hopscope
from support.browser import chromium, tab_of
from support.labs import DIAMOND, address, python, scenario
from support.live import await_epochs

EPOCH_SECONDS = 1
ONE_DATAGRAM = "import socket, sys; socket.socket(2, 2).sendto(bytes(100), (sys.argv[1], 9))"


@pytest.mark.slow
def test_a_loss_appears_without_a_reload(tmp_path):
    data = scenario(topology=DIAMOND, cc="none", telemetry={"epoch": f"{EPOCH_SECONDS}s"})
    with chromium() as browser, hopscope.Lab(data, tmp_path / "run", switch="embedded") as lab:
        await_epochs(tmp_path / "run")
        with tab_of(browser, tmp_path / "run", "served", tmp_path) as tab:
            assert tab.locator("text.lost").count() == 0 and tab.is_visible("#following")
            tab.get_by_role("button", name="Queue").focus()
            for port in (2, 3):
                lab.run("s1", f"tc qdisc replace dev s1-eth{port} root pfifo limit 0".split())
            lab.run("h0", python(ONE_DATAGRAM, address("h2")))
            tab.wait_for_selector("text.lost", timeout=20_000)
            assert tab.evaluate("document.activeElement.textContent") == "Queue"
