"""Verifying networks against formulas and automata, against brute force on the reference model."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from automata_samples import DETECTOR, MINSKY
from factories import build_from_reference, build_single_neuron, reference_networks
from hypothesis import given
from hypothesis import strategies as st

import neurosim as ns
from neurosim.analysis.verification.in_time import verify_against_temporal_formula
from neurosim.analysis.verification.row_claims import LogicClaim
from neurosim.analysis.verification.rows import verify_truth_table_rows
from neurosim.logic.parser import parse_formula

RARE_PATTERN = [1, 0, 0, 1, 1] * 4  # one row in 2**20


def run_checks(network, **expect):
    return ns.Scenario(network, expect=expect).run().checks


def verify_temporal_formula(network, text):
    return verify_against_temporal_formula(network.snapshot(), "y", parse_formula(text))


# Rows


@pytest.mark.slow
def test_verify_rows_30_sigmoid_inputs_samples_and_detects_wrong_wide_gate():
    formula = parse_formula(" and ".join(f"x{index + 1}" for index in range(30)))
    correct, wrong = (
        verify_truth_table_rows(
            build_single_neuron([1] * 30, threshold, activation="sigmoid"),
            {"y": LogicClaim("y", formula)},
        )["y"]
        for threshold in (29.5, 28.5)
    )
    assert (correct.passed, correct.exhaustive, wrong.passed) == (True, False, False)
    assert "a sample of" in correct.scope
    assert "'y' is sigmoid" in correct.scope


@pytest.mark.slow
def test_verify_rows_one_wrong_row_in_a_million_is_found():
    network = build_single_neuron([2 * bit - 1 for bit in RARE_PATTERN], sum(RARE_PATTERN))
    mismatch = verify_truth_table_rows(network, {"y": LogicClaim("y", parse_formula("0"))})[
        "y"
    ].mismatch
    assert mismatch.row == int("".join(map(str, RARE_PATTERN)), 2)
    assert [value for (value,) in mismatch.inputs.values()] == RARE_PATTERN


# Temporal formulas


@pytest.mark.slow
@given(st.booleans().flatmap(lambda loops: reference_networks(loops, 3)), st.data())
def test_verify_in_time_random_network_matches_brute_force(reference, data):
    network = build_from_reference(reference)
    name = network.neurons[-1]
    variables = st.tuples(st.sampled_from([*network.inputs, name]), st.integers(1, 2))
    left, left_lag = data.draw(variables)
    right, right_lag = data.draw(variables)
    operator = data.draw(st.sampled_from(["and", "or"]))
    formula = parse_formula(f"{left}[t-{left_lag}] {operator} not {right}[t-{right_lag}]")
    verdict = verify_against_temporal_formula(network.snapshot(), name, formula)

    def iter_failing_ticks(stimulus, tick_count):
        outputs = reference.simulate(stimulus, tick_count)
        for tick in range(tick_count):
            p = tick >= left_lag and outputs[left][tick - left_lag] > 0
            q = tick >= right_lag and outputs[right][tick - right_lag] > 0
            expected = (p and not q) if operator == "and" else (p or not q)
            is_on = outputs[name][tick] > 0
            if is_on != expected and (is_on or tick >= max(left_lag, right_lag)):
                yield tick

    if mismatch := verdict.mismatch:
        assert mismatch.tick in iter_failing_ticks(mismatch.inputs, mismatch.tick + 1)
    else:
        input_count = len(network.inputs)
        for history in product(product([0, 1], repeat=6 // input_count), repeat=input_count):
            stimulus = dict(zip(network.inputs, history, strict=True))
            assert list(iter_failing_ticks(stimulus, 12)) == []


def test_verify_in_time_long_delay_is_exhaustive():
    network = build_single_neuron([1], 1)
    network.synapse("a", "y").delay = 5000
    verdict = verify_temporal_formula(network, "a[t-5000]")
    assert (verdict.passed, verdict.exhaustive) == (True, True)


@pytest.mark.slow
def test_verify_in_time_too_many_start_phases_is_not_exhaustive():
    network = build_single_neuron([1], 1)
    chain = [network.add_neuron(f"n{index}", 1).name for index in range(500)]
    network.connect_many(chain, [*chain[1:], "y"])
    verdict = verify_temporal_formula(network, "a[t-1]")
    assert (verdict.passed, verdict.exhaustive) == (True, False)


@pytest.mark.slow
def test_verify_in_time_sample_covers_long_feedback_delay():
    network = build_single_neuron([1], 1)
    network.connect("y", "y", delay=400, veto=True)
    assert verify_temporal_formula(network, "a[t-1]").mismatch.tick == 401


def test_verify_in_time_loop_that_fails_after_40_ticks_is_found():
    network = build_single_neuron([1], 40, window=1)
    network.add_neuron("count", 0, "linear")
    network.connect_many(["a", "count", "count"], ["count", "count", "y"])
    assert verify_temporal_formula(network, "a[t-1] and 0").mismatch.inputs["a"][:40] == [1] * 40


@pytest.mark.slow
def test_verify_in_time_one_wrong_history_in_a_million_is_found():
    network = build_single_neuron([0], sum(RARE_PATTERN))
    weights = [2 * bit - 1 for bit in RARE_PATTERN]
    network.connect_many(["a"] * 20, "y", weights, delay=range(20, 0, -1))
    mismatch = verify_temporal_formula(network, "a[t-1] and 0").mismatch
    assert mismatch.inputs["a"][-21:-1] == RARE_PATTERN


# Automata


def test_accepts_wrong_language_fails_on_shortest_word():
    network = ns.load("detect-100").network
    (check,) = run_checks(network, accepts={"y": ".*100|111"}, lag=1)
    assert (check.passed, check.witness.tick) == (False, 3)
    assert "the word 111 matches" in check.detail
    assert run_checks(network, accepts={"y": ".*100|111"}, lag=1, from_tick=3)[0].passed


def test_accepts_wrong_lag_reports_early_or_late():
    network = ns.load("detect-100").network
    assert "1 tick late" in run_checks(network, accepts={"y": ".*100"}, lag=0)[0].detail
    assert "1 tick early" in run_checks(network, accepts={"y": ".*100"}, lag=2)[0].detail
    assert run_checks(network, accepts={"y": ".*100"}, lag=[0, 4])[0].passed


def test_accepts_silent_network_fails_for_one_symbol_word():
    network = ns.Network()
    network.add_input("x")
    network.add_neuron("y", 1)
    assert not run_checks(network, accepts={"y": "1"})[0].passed


# Assumptions


def test_assume_minsky_network_passes_only_with_one_hot_inputs(cli):
    Path("minsky.toml").write_text(MINSKY)
    assert cli("run", "minsky.toml").exit_code == 1
    Path("minsky.toml").write_text(MINSKY + 'assume = "zero xor one"\naccepts.accept = ".*100.*"')
    assert "2 checks passed" in cli("run", "minsky.toml").stdout
    states = json.loads(cli("states", "minsky.toml", "--minimal", "--json").stdout)["states"]
    assert (len(states), list(states[0]["next"])) == (4, ["01", "10"])
    assert "stimulus: tick 1 breaks" in cli("run", "minsky.toml", "--set", "stimulus.one=00").stderr


@pytest.mark.parametrize(
    "expect",
    [
        {"logic": {"y": "a xor b"}},
        {"logic": {"y": "0110"}, "lag": 1},
        {"logic": {"y": "a[t-1] xor b[t-1]"}},
    ],
)
def test_assume_excludes_only_violating_rows(expect):
    network = ns.load("or").network
    assert not run_checks(network, **expect)[0].passed
    checks = run_checks(network, assume="a nand b", **expect)
    assert all(check.passed and check.exhaustive for check in checks)
    failure = run_checks(network, assume="a", **expect)[0]
    assert not failure.passed
    assert np.all(failure.witness.stimulus["a"])


@pytest.mark.slow
def test_assume_rarely_true_formula_constrains_sampled_rows():
    network = ns.Network()
    names = [network.add_input(f"x{index}").name for index in range(30)]
    network.add_neuron("y", 1)
    network.connect("x0", "y")
    assume = " and ".join(names[1:20])
    assert run_checks(network, assume=assume, logic={"y": "x0 and x5"})[0].passed
    assert not run_checks(network, assume=assume, logic={"y": "x0 and x25"})[0].passed


@pytest.mark.parametrize(
    ("assume", "message"), [("a and not a", "no row"), ("a[t-1]", "every tick"), ("c", "no input")]
)
def test_assume_invalid_formula_is_refused(assume, message):
    with pytest.raises(ns.NeurosimError, match=f"expect.assume: .*{message}"):
        run_checks(ns.load("or").network, assume=assume)


def test_check_command_with_accepts_passes_only_correct_detector(cli):
    Path("correct.toml").write_text(DETECTOR)
    Path("wrong.toml").write_text(DETECTOR.replace('["d1", "x"]', '["x"]'))
    Path("spec.toml").write_text('inputs = ["x"]\n[expect]\naccepts.y = "(0|1)*100"\nlag = [1, 4]')
    assert cli("check", "spec.toml", "correct.toml").exit_code == 0
    result = cli("check", "spec.toml", "wrong.toml")
    assert result.exit_code == 1
    assert "110" in result.stdout


def test_check_command_with_assume_passes_minsky_network(cli):
    spec = 'inputs = ["zero", "one"]\n' + MINSKY[MINSKY.index("[expect]") :]
    Path("minsky.toml").write_text(MINSKY)
    Path("spec.toml").write_text(spec)
    assert cli("check", "spec.toml", "minsky.toml").exit_code == 1
    Path("spec.toml").write_text(spec + 'assume = "zero xor one"')
    assert cli("check", "spec.toml", "minsky.toml").exit_code == 0
