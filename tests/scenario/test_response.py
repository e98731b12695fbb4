"""The response of a network to a held row, and its response curve."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import neurosim as ns
from neurosim.cli.main import main
from neurosim.scenario.report_plots import render_report_plots


def run_command(*arguments):
    return CliRunner().invoke(main, ["run", *arguments])


def test_run_input_shows_arithmetic_and_output():
    output = run_command("trapezoid", "--input", "x=1.25").output
    assert "fall: 2×1.25 (x) - 2 (bias) = 0.5" in output
    assert "Output  y = 0.5" in output


def test_run_input_with_json_uses_trained_network():
    report = json.loads(run_command("learn-and", "--input", "a=1", "--json").output)
    assert report["response"] == {"inputs": {"a": 1, "b": 0}, "outputs": {"y": 0}, "classes": [0]}


def test_run_input_with_loop_shows_timing_diagram():
    report = ns.load("counter").run("events", row={"pulse": 1})
    case, trace = report.runs[-1]
    assert (report.response, case.title) == (None, "pulse = 1")
    assert trace["pulse"].tolist() == [1] * trace.ticks
    assert trace.ticks >= 16


def test_run_input_unknown_name_exits_with_bad_input():
    result = run_command("xor", "--input", "c=1")
    assert (result.exit_code, "no input 'c'" in result.output) == (2, True)


def test_response_curve_default_range_covers_trapezoid():
    output, rise, _ = ns.plots.response_curve(ns.load("trapezoid").network).lines
    x = output.get_xdata()
    assert x[0] < -2 < 1.5 < x[-1]
    assert output.get_ydata() == pytest.approx(np.interp(x, [-2, -1, 1, 1.5], [0, 1, 1, 0]))
    assert rise.get_ydata() == pytest.approx(np.clip(x + 2, 0, 1))


@pytest.mark.parametrize(
    ("name", "input_range", "message"),
    [("xor", None, "requires 1 input"), ("counter", None, "loop"), ("not", (1, 1), "low < high")],
)
def test_response_curve_invalid_argument_raises_error(name, input_range, message):
    with pytest.raises(ns.NeurosimError, match=message):
        ns.plots.response_curve(ns.load(name).network, input_range)


def test_report_plots_one_input_include_response():
    assert next(render_report_plots(ns.load("trapezoid").run("events")))[0] == "response"
