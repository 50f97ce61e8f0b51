"""Each scheme does in a fabric what it is known for."""

import numpy as np
import pytest

import hopscope


@pytest.fixture
def settled(tmp_path_factory):
    """Of four long flows: the share of the link in use, its mean queue in KB, and Jain's index."""

    def measure(cc, **keys):
        scenario = {
            "topology": {"star": 5},
            "duration": "12ms",
            "grace": 0,
            "buffer": "32MB",
            "cc": cc,
            "telemetry": False,
            "traffic": [{"incast": 4, "size": "1GB", "dst": "h4"}],
            "series": {"every": "10us", "start": "8ms", "ports": [["s5", "h4"]], "flows": "all"},
        }
        run = hopscope.simulate(scenario | keys, tmp_path_factory.mktemp("run"))
        port = run.port_series()
        rates = run.flow_series().group_by("id").aggregate([("goodput_bps", "sum")])[1].to_numpy()
        fairness = rates.sum() ** 2 / 4 / (rates**2).sum()
        return np.mean(port["utilisation"]), np.mean(port["queue_bytes"]) / 1000, fairness

    return measure


@pytest.mark.parametrize("cc", ["hpcc", "hpcc-pint", "hpcc-per-rtt", "hpcc-rxrate"])
def test_hpcc_and_its_variants_hold_the_link_near_eta_with_no_queue(settled, cc):
    used, queue_kb, _ = settled(cc)
    assert 0.93 < used < 0.99
    assert queue_kb < 3


def test_reacting_to_each_ack_overshoots_again_and_again(settled):
    assert settled("hpcc-per-ack")[0] < 0.8


def test_dctcp_fills_the_link_with_a_queue_at_its_threshold(settled):
    used, queue_kb, fairness = settled("dctcp", ecn={"kmin": "60KB", "kmax": "60KB"})
    assert (used, queue_kb) == (pytest.approx(1, abs=0.01), pytest.approx(60, rel=0.25))
    assert fairness > 0.95


def test_dcqcn_holds_its_queue_under_kmax_and_without_marks_it_does_not(settled):
    used, queue_kb, _ = settled("dcqcn")
    assert used > 0.8
    assert queue_kb < 1600
    assert settled("dcqcn", ecn=False)[1] > 8000


def test_a_window_bounds_the_queue_that_timely_builds(settled):
    bdp_kb = 4.2 * 12.5
    assert settled("timely-win")[1] < 4 * bdp_kb < settled("timely")[1]


@pytest.mark.parametrize(
    ("cc", "message"),
    [
        ({"name": "dcqcn", "gian": 1}, r"cc.gian: unknown key; did you mean 'gain'"),
        ({"name": "hpcc", "gain": 1}, r"cc.gain: unknown key"),
        ({"name": "timely", "t-low": 5}, r"cc.t-low: 5 needs a unit of time"),
        ({"name": "hpcc-pint", "log-base": 1}, r"cc.log-base: 1 is not between 1.003 and 2"),
        ({"name": "dctcp", "window": "maybe"}, r"cc.window: 'maybe' is neither true nor false"),
    ],
)
def test_a_wrong_parameter(cc, message):
    with pytest.raises(hopscope.InputError, match=message):
        hopscope.parse_scenario({"topology": {"star": 2}, "duration": "1ms", "cc": cc})
