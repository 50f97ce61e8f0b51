import pytest

from hopscope.model import units


@pytest.mark.parametrize(
    "text",
    [
        "100Gbps",
        "100 gbps",
        "100GBPS",
        "100Gb/s",
        "100 Gbit/s",
        "100G",
        "1e11",
        "0.1Tbps",
        "12.5GB/s",
        "12.5GBps",
        10**11,
    ],
)
def test_rates(text):
    assert units.parse_rate(text) == 100 * 10**9


@pytest.mark.parametrize(
    "text", ["1us", "1 \N{MICRO SIGN}s", "1US", "1000ns", "0.001ms", "1e-6s", "1usec"]
)
def test_times(text):
    assert units.parse_time(text) == 10**6


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("200KB", 200_000),
        ("200 kb", 200_000),
        ("1.5M", 1_500_000),
        ("4MiB", 4 << 20),
        (1000, 1000),
        ("1_000 bytes", 1000),
    ],
)
def test_sizes(text, size):
    assert units.parse_size(text) == size


@pytest.mark.parametrize(
    ("parse", "text", "message"),
    [
        (units.parse_time, "10", "needs a unit"),
        (units.parse_time, "-1ms", "is not a time"),
        (units.parse_time, "1,5ms", "is not a time"),
        (units.parse_time, "1e999999s", "is not a time"),
        (units.parse_rate, "10GB", "bits or bytes"),
        (units.parse_rate, "10ms", "unit of rate"),
        (units.parse_size, "4Mb", "reads as bits"),
        (units.parse_size, "1.5", "whole number"),
    ],
)
def test_what_is_unclear_is_refused(parse, text, message):
    with pytest.raises(ValueError, match=message):
        parse(text)


@pytest.mark.parametrize("value", [0, 1, 999, 1000, 1001, 10**9, 123_456_789_012_345_678])
def test_formatting_is_exact(value):
    assert units.parse_time(units.format_time(value)) == value
    assert units.parse_rate(units.format_rate(value)) == value
    assert units.parse_size(units.format_size(value)) == value
