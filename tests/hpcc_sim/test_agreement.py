"""Slowdowns beside those that the HPCC authors' simulator gives for the same files."""

import numpy as np
import pytest

import hopscope
from support.hpcc_files import WINDOWLESS, run_config, topology_text, write_inputs

# The median and the 95th percentile, of flows up to 3 KB, up to 120 KB, and larger.
THERE = {
    "hpcc": [[1.011, 1.392, 2.384], [1.598, 2.432, 4.944]],
    "hpcc-pint": [[1.005, 1.353, 2.234], [1.625, 2.344, 4.238]],
    "dcqcn": [[1.083, 1.649, 2.268], [8.731, 6.642, 5.825]],
    "dcqcn-win": [[1.047, 1.622, 2.257], [3.799, 3.509, 3.709]],
    "dctcp": [[1.051, 1.638, 2.24], [3.804, 3.529, 3.711]],
    "timely": [[1.021, 1.542, 1.959], [8.802, 6.936, 4.773]],
}
KEYS = {
    "hpcc": {"CC_MODE": 3},
    "hpcc-pint": {"CC_MODE": 10},
    "dcqcn": {"CC_MODE": 1, **WINDOWLESS},
    "dcqcn-win": {"CC_MODE": 1},
    "dctcp": {"CC_MODE": 8, "EWMA_GAIN": 1 / 16},
    "timely": {"CC_MODE": 7, **WINDOWLESS},
}


def write_case(folder, scheme):
    """16 hosts on 4 leaves and 4 spines, under 3 ms of Hadoop traffic at 40%."""
    links = [(host, 16 + host // 4) for host in range(16)]
    links += [(leaf, spine) for leaf in range(16, 20) for spine in range(20, 24)]
    config = write_inputs(folder, topology_text(range(16, 24), links), [], **KEYS[scheme])
    hopscope.write_traffic(folder / "flow.txt", hosts=16, bandwidth="100G", load=0.4, time="3ms")
    return config


def figures(fct_file):
    groups = hopscope.slowdowns(hopscope.read_fct(fct_file), edges=["3KB", "120KB"])[:-1]
    return np.array([groups["slowdown_p50"], groups["slowdown_p95"]])


@pytest.mark.parametrize("scheme", KEYS)
def test_medians_agree_within_a_tenth_and_tails_within_a_fifth(tmp_path, monkeypatch, scheme):
    monkeypatch.chdir(tmp_path)
    run_config(write_case(tmp_path, scheme))
    ratios = figures(tmp_path / "fct.txt") / THERE[scheme]
    median, tail = np.maximum(ratios, 1 / ratios).max(axis=1)
    assert median <= 1.1
    assert tail <= 1.2
