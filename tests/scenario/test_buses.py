"""Buses in expectations, stimuli, reports and assignments."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from circuits import make_adder_table

import neurosim as ns
from neurosim.analysis.synthesis import run_synthesis
from neurosim.grading.assignment import Assignment
from neurosim.io.toml_writer import format_toml
from neurosim.scenario.report_json import serialize_report
from neurosim.scenario.synthesis_export import format_synthesis_scenario

SAVED_PATH = Path(__file__).parents[1] / "saved" / "format-2-buses.toml"
LOW_SUM_BITS = ["s3", "s2", "s1", "s0"]


def make_adder_scenario(width=4, settings=None):
    return ns.Scenario(**make_adder_table(width)).with_settings(settings or {})


def format_network_toml(table):
    return format_toml({key: table[key] for key in ("inputs", "neurons")})


# expect.value


def test_saved_scenario_signed_bus_holds_negative_numbers(tmp_path):
    report = ns.load(SAVED_PATH).run("events")
    assert report.passed
    assert report.truth_table.read_bus("n") == [0, -1, -2, -3]
    ns.save(ns.load(SAVED_PATH), tmp_path / "copy.toml")
    assert tomllib.loads((tmp_path / "copy.toml").read_text(encoding="utf-8"))["format"] == 2
    assert repr(ns.load(tmp_path / "copy.toml").run("events").checks) == repr(report.checks)


def test_expect_value_wrong_carry_gives_counterexample_in_numbers():
    report = make_adder_scenario(settings={"neurons.c2.threshold": 3}).run("events")
    (check,) = report.checks
    assert check.detail == "a = 1, b = 3: expected 4, got 2 (wrong in s2, s1)"
    assert (check.name, check.expected, check.actual) == ("value.s", 4, 2)
    assert str(report.explain(check)).startswith("s1: ")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"buses.s": LOW_SUM_BITS}, "is 16 with a = 1, b = 15, but s has 4 bits, for 0 to 15"),
        ({"buses.s": LOW_SUM_BITS}, "write wrap(a + b); if not, add a bit"),
        ({"expect.value.s": "a - b"}, "is -1 with a = 0, b = 1"),
        ({"expect.value.s": "a - b"}, "signed = true"),
    ],
)
def test_expect_value_out_of_range_asks_whether_to_wrap(settings, message):
    with pytest.raises(ns.NeurosimError, match=re.escape(message)):
        _ = make_adder_scenario(settings=settings).setup


def test_expect_value_one_overflowing_row_of_2_to_the_64_is_refused():
    text = "a + b if a != 123456789 or b != 987654321 else -1"
    with pytest.raises(ns.NeurosimError, match="a = 123456789, b = 987654321"):
        _ = make_adder_scenario(32, {"expect.value.s": text}).setup


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"expect.value.s": "wrap(a + b)"},
        {"expect.value.s": "(a + b) % 16"},
        {"expect.value.s": "a + b if a + b < 16 else a + b - 16"},
        {"expect.assume": "not a3 and not b3"},
        {"expect.value": {"s": "wrap(a + b)", "c4": "s < a"}},
    ],
)
def test_expect_value_that_always_fits_passes(settings):
    assert make_adder_scenario(4, {"buses.s": LOW_SUM_BITS} | settings).run("events").passed


def test_expect_value_with_lag_checks_settling_time():
    checks = make_adder_scenario(2, {"expect.lag": [1, 2]}).run("events").checks
    assert [check.passed for check in checks] == [True, False]
    assert re.search(r"takes 3 ticks with a = \d, b = \d;", checks[1].detail)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"buses.a0": ["a1"]}, "buses.a0: 'a0' is the name of a node too"),
        ({"buses.a": ["a1", "a9"]}, "buses.a: no node 'a9'"),
        ({"buses.a": ["a1", "a1"]}, "'a1' is listed 2 times"),
        ({"buses.a": []}, "1 to 512 bits"),
        ({"buses.a": {"bits": ["a1"], "sign": True}}, "did you mean 'signed'"),
        ({"expect.value.total": "a"}, "no bus or node 'total'"),
        ({"expect.value.s": "s + 1"}, "no input or earlier value 's'"),
        ({"neurons.c1.refractory": 1}, "depends on time"),
        ({"stimulus.a": [16]}, "stimulus.a: 16 does not fit"),
        ({"stimulus.a": [1.5]}, "a bus holds an integer"),
        ({"stimulus.a": [2.0**60]}, "may be rounded"),
        ({"stimulus.a": "0101"}, "one number, or one for each tick?"),
        ({"stimulus": {"a": [1], "a0": "1"}}, "'a0' is given twice"),
        ({"stimulus.s": [1]}, "no input 's'"),
    ],
)
def test_scenario_invalid_bus_use_names_cause(settings, message):
    with pytest.raises(ns.NeurosimError, match=re.escape(message)):
        _ = make_adder_scenario(settings=settings).setup


# Stimuli, traces and reports


def test_report_timing_diagram_shows_buses_as_numbers():
    settings = {"stimulus": {"a": [[1, 2], "..."], "b": [3, "..."]}, "ticks": 4}
    text = repr(make_adder_scenario(2, settings).run("events"))
    assert re.search(r"\ba +│ 1 2 1 2\n +b +│ 3 3 3 3\n", text)
    assert "a0" not in text and "more node" not in text


def test_stimulus_bus_for_sign_neurons_uses_minus_one():
    neurons = {"y": {"threshold": 0, "activation": "sign", "from": ["p", "q"]}}
    keys = {"buses": {"a": ["p", "q"]}, "stimulus": {"a": [2, 1]}}
    trace = ns.Scenario(inputs=["p", "q"], neurons=neurons, **keys).run("events").trace
    assert trace["p"].tolist()[:2] == [1, -1]


@pytest.mark.slow
def test_report_70_bit_numbers_stay_exact(cli):
    a, b = 2**69 + 2**53 + 1, 2**64 + 1
    table = make_adder_table(70) | {"stimulus": {"a": [a, "..."], "b": [b, "..."]}}
    Path("wide.toml").write_text(format_toml(table))
    arguments = ["run", "wide.toml", "--engine", "events", "--input", f"a={a},b={hex(b)}"]
    assert f"s = {a + b}" in cli(*arguments).stdout
    record = json.loads(cli(*arguments, "--json").stdout)
    assert record["trace"]["s"][-1] == record["response"]["outputs"]["s"] == str(a + b)


def test_run_input_with_leading_zero_asks_for_base(cli):
    assert "binary or decimal?" in cli("run", "adder", "--input", "a=0011").stderr


def test_expect_trace_of_bus_is_one_check_in_numbers(tmp_path):
    (path := tmp_path / "counter.csv").write_text("state,0,1,output q\nA,A,B,0\nB,B,C,1\nC,C,A,2\n")
    table = tomllib.loads(format_synthesis_scenario(run_synthesis(table=path)))
    counter = ns.Scenario.from_table(table | {"ticks": None, "stimulus": {"x": "1..."}})
    right, wrong = (
        counter.with_settings({"expect.trace": {"q": trace}}).run("events").checks
        for trace in ([0, [0, 1, 2], "..."], [0, [0, 1, 2, 3], "..."])
    )
    assert [(check.name, check.detail) for check in right] == [("trace.q", "as expected for ever")]
    assert [check.detail for check in wrong] == ["tick 4: expected 3, got 0"]


def test_report_combinational_circuit_leaves_formulas_in_time_to_json():
    report = ns.load("adder").run("events")
    assert "In time" not in repr(report)
    record = json.loads(serialize_report(report))
    assert "s1" in record["in_time"] and "s1" in record["truth_table"]
    assert record["truth_table"]["s"] == [a + b for a in range(16) for b in range(16)]


def test_report_long_table_with_buses_spreads_its_rows():
    rows = re.findall(r"^ +(\d+) +(\d+) │ +(\d+)$", repr(ns.load("adder").run("events")), re.M)
    assert len({a for a, _, _ in rows}) == 12
    assert all(int(a) + int(b) == int(total) for a, b, total in rows)


def test_report_held_row_replaces_long_table():
    text = repr(ns.load("adder").run("events", row={"a": 9, "b": 12}))
    assert "Response to a = 9, b = 12" in text and "s = 21" in text
    assert "Truth table" not in text


def test_timing_plot_labels_bus_with_numbers():
    trace = make_adder_scenario(2, {"stimulus.a": [3, 3, 2]}).run("events").trace
    ax = ns.plots.timing_diagram(trace, ["a", "c1"])
    assert [text.get_text() for text in ax.texts] == ["3", "2", "0"]


@pytest.mark.slow
def test_bundled_alu_rows_match_python():
    table = ns.load("alu").run("events").truth_table
    for op, a, b, y in zip(*map(table.read_bus, ["op", "a", "b", "y"]), strict=True):
        assert y == [a & b, a | b, a + b, a - b][op] % 16


# Assignments


@pytest.mark.slow
@pytest.mark.parametrize("width", [3, 12, 32])
def test_assignment_value_check_grades_within_budget(width):
    table = make_adder_table(width)
    spec = ns.Scenario(
        **{key: table[key] for key in ("inputs", "buses", "expect")}, points={"value": {"s": 5}}
    )
    assignment = Assignment(spec, "events")
    table["neurons"]["s"] = {"threshold": 1}  # a hidden neuron may have the name of a bus
    assert assignment.grade_network_toml(format_network_toml(table)).points == 5
    table["neurons"]["c2"]["threshold"] = 3
    grade = assignment.grade_network_toml(format_network_toml(table))
    assert (grade.points, grade.checks[0].expected, grade.checks[0].actual) == (0, 4, 2)
    starter = tomllib.loads(assignment.render_starter_scenario())
    assert (starter["format"], starter["buses"]) == (2, table["buses"])
