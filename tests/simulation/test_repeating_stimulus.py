"""Patterns that repeat, as a clock does."""

import pytest

import neurosim as ns
from neurosim.model.stimulus import parse_stimulus_pattern

RELAY = {"inputs": ["x"], "neurons": {"y": {"threshold": 1, "from": ["x"]}}}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("(01)...", [0, 1, 0, 1, 0, 1, 0, 1]),
        ("11 (0 01)…", [1, 1, 0, 0, 1, 0, 0, 1]),
        ("01...", [0, 1, 1, 1, 1, 1, 1, 1]),
        ([5, [1, -1], "..."], [5, 1, -1, 1, -1, 1, -1, 1]),
    ],
)
def test_pattern_get_values_from_any_tick_repeats_cycle(pattern, expected):
    for start in range(9):
        assert parse_stimulus_pattern(pattern).get_values(start, 8).tolist() == expected[start:]


@pytest.mark.parametrize("pattern", ["(01)", "()...", "(01)1...", "...", [[0, 1], 1, "..."]])
def test_parse_stimulus_pattern_misplaced_group_is_refused(pattern):
    with pytest.raises(ns.NeurosimError):
        parse_stimulus_pattern(pattern)


def test_scenario_clock_without_ticks_shows_several_cycles():
    report = ns.Scenario(**RELAY, stimulus={"x": "(10)..."}).run("events")
    assert report.trace["y"].tolist() == [0, 1, 0, 1, 0, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("stimulus", "trace", "detail"),
    [
        ("(10)...", "(01)...", "as expected for ever"),
        ("(0000001)...", "0(0000001)...", "as expected for ever"),
        # These agree for 16 ticks, in which the network's state recurs many times.
        ("(00000001)...", "000000001(00000)...", "tick 16: expected 0, got 1"),
    ],
)
def test_expected_trace_with_clock_is_checked_for_a_common_period(stimulus, trace, detail):
    scenario = ns.Scenario(**RELAY, stimulus={"x": stimulus}, expect={"trace": {"y": trace}})
    assert scenario.run("events").checks[0].detail.startswith(detail)


def test_assumption_broken_in_later_cycle_is_refused():
    scenario = ns.load("and", {"stimulus": {"a": "(01)...", "b": "(001)..."}})
    with pytest.raises(ns.NeurosimError, match="tick 5 breaks"):
        scenario.with_settings({"expect.assume": "a nand b"}).run()
