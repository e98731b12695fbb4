"""Separability against published counts and data, with every proof checked again here."""

import json
import sys
from fractions import Fraction
from itertools import permutations, product
from math import comb

import numpy as np
import pytest
from factories import AND, NOR, ROWS, XOR, build_single_neuron, decimals
from hypothesis import given
from hypothesis import strategies as st
from reference import to_fraction

import neurosim as ns
from neurosim.analysis.separability import UndecidedError, decision
from neurosim.analysis.separability.problem import SeparationProblem
from neurosim.analysis.separability.solvers import Candidate
from neurosim.reporting.messages import Setting
from neurosim.scenario import output_separability


def decide_and_verify(X, y, **options):
    """Return whether the rows are separable, after an independent check of the proof."""
    result = ns.separability(X, y, **options)
    X = np.array(X, dtype=float)
    on = np.array(y) > 0
    if result.separable:
        network = build_single_neuron(
            result.weights, result.threshold, strict=options.get("strict")
        )
        assert (network.evaluate(X)[:, 0] == on).all()
        assert result.threshold == options.get("threshold", result.threshold)
        return True
    assert 0 < len(result.conflict) <= X.shape[1] + 2
    averages = []
    for is_on, combination in (True, result.on_mix), (False, result.off_mix):
        assert all(
            coefficient > 0 and (row is None or on[row] == is_on)
            for row, coefficient in combination.items()
        )
        assert options.get("threshold") == 0 or sum(combination.values()) == pytest.approx(1)
        terms = [(row, coefficient) for row, coefficient in combination.items() if row is not None]
        averages.append(
            [
                sum(coefficient * to_fraction(feature[row]) for row, coefficient in terms)
                for feature in X.T
            ]
        )
    is_exact = all(isinstance(coefficient, Fraction) for coefficient in result.on_mix.values())
    assert averages[0] == (averages[1] if is_exact else pytest.approx(averages[1]))
    return False


@pytest.mark.parametrize(("inputs", "expected"), [(1, 4), (2, 14), (3, 104)])
@pytest.mark.slow
def test_separability_all_small_functions_match_published_count(inputs, expected):
    rows = list(product([0, 1], repeat=inputs))
    assert (
        sum(decide_and_verify(rows, column) for column in product([0, 1], repeat=len(rows)))
        == expected
    )


@pytest.mark.slow
def test_separability_four_input_functions_match_published_count():
    # Separability is invariant under swapping and negating inputs, so test one function per orbit.
    rows = np.array(list(product([0, 1], repeat=4)))
    byte_bits = np.arange(256)[:, np.newaxis] >> np.arange(8) & 1
    representatives = np.arange(2**16)
    for order, negations in product(permutations(range(4)), range(16)):
        row_images = (rows[:, order] @ [8, 4, 2, 1]) ^ negations
        low, high = ((byte_bits << shifts).sum(axis=1) for shifts in row_images.reshape(2, 8))
        representatives = np.minimum(representatives, np.add.outer(high, low).ravel())
    functions, orbit_sizes = np.unique(representatives, return_counts=True)
    is_separable = [
        decide_and_verify(rows, function >> np.arange(16) & 1) for function in functions
    ]
    assert orbit_sizes[is_separable].sum() == 1882


def test_separability_points_in_general_position_match_cover_count():
    points = np.random.default_rng(0).normal(size=(6, 2))
    count = sum(decide_and_verify(points, labels) for labels in product([0, 1], repeat=6))
    assert count == 2 * sum(comb(5, k) for k in range(3))


def test_separability_and_gate_has_known_margin_and_bound():
    result = ns.separability(ROWS, AND)
    assert (result.weights.tolist(), result.threshold, result.bound) == ([2, 2], 3, 51)
    assert result.margin == pytest.approx(17**-0.5)


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        ("0110", None, "rows 2 and 3 have the same average as rows 1 and 4, but the other class"),
        ([[5], [2], [5]], "aab", "rows 1 and 3 have the same inputs"),
        ([[0], [1], [3]], "aba", "row 2 equals 2/3 × row 1 + 1/3 × row 3"),
        # As floats these three are not exactly collinear; as decimals they are.
        ([[0.1, 0.7], [0.2, 0.6], [0.3, 0.5]], "aba", "row 2 equals the average of rows 1 and 3"),
    ],
)
def test_separability_conflict_repr_names_rows(X, y, expected):
    assert expected in repr(ns.separability(X, y and list(y)))


@pytest.mark.parametrize(("label", "on"), [(0, False), (-1, False), (1, True), ("cat", True)])
def test_separability_single_class_gives_constant_neuron(label, on):
    result = ns.separability(ROWS, [label] * 4)
    assert ((np.array(ROWS) @ result.weights >= result.threshold) == on).all()


def test_separability_fixed_threshold_constrains_zero_row():
    assert [decide_and_verify(ROWS, AND, threshold=t) for t in (0.2, 0, -1)] == [True, False, False]
    assert decide_and_verify(ROWS, NOR, threshold=0)  # only by a tie
    assert not decide_and_verify(ROWS, NOR, threshold=0, strict=True)
    assert not decide_and_verify([[1], [2]], [1, 0], threshold=1)


@pytest.fixture
def no_scipy(monkeypatch):
    for name in "scipy", "scipy.optimize":
        monkeypatch.setitem(sys.modules, name, None)


@pytest.mark.parametrize(("row_count", "feature_count"), [(100, 2), (600, 2), (600, 4)])
@pytest.mark.slow
def test_separability_small_table_without_scipy_finds_max_margin(row_count, feature_count, request):
    from scipy.optimize import minimize

    X = np.random.default_rng(row_count).normal(size=(row_count, feature_count))
    y = X.sum(axis=1) > 0.3
    points = np.column_stack([X, np.ones(row_count)]) * np.where(y, 1, -1)[:, None]
    constraints = {"type": "ineq", "fun": lambda w: points @ w - 1, "jac": lambda w: points}
    min_norm = minimize(
        np.linalg.norm, np.ones(feature_count + 1), constraints=constraints, tol=1e-10
    ).fun
    request.getfixturevalue("no_scipy")
    result = ns.separability(X, y)
    assert decide_and_verify(X, y)
    assert (result.widest, result.margin) == (True, pytest.approx(1 / min_norm, rel=1e-5))
    assert result.bound == pytest.approx((points**2).sum(axis=1).max() * min_norm**2, rel=1e-5)
    assert not decide_and_verify([*X, X[y].mean(axis=0)], [*y, False])


def test_separability_six_inputs_without_scipy_is_decided(no_scipy):
    rows = np.array(list(product([0, 1], repeat=6)))
    assert decide_and_verify(rows, rows @ [13, 8, 5, 3, 2, 1] >= 16)
    assert decide_and_verify(rows, rows @ [1, -1, 1, -1, 1, -1] >= 0, threshold=0)
    assert not decide_and_verify(rows, rows.sum(axis=1) % 2)


def test_separability_large_table_without_scipy_raises_undecided(no_scipy):
    X = np.random.default_rng(0).normal(size=(300, 12))
    with pytest.raises(UndecidedError, match="too large to decide without scipy"):
        ns.separability(X, X[:, 0] > 0)


@pytest.mark.usefixtures("no_scipy")
@given(st.integers(1, 4), st.sampled_from([None, None, 0, 0.3, -1]), st.booleans(), st.data())
@pytest.mark.slow
def test_separability_random_small_table_has_valid_proof(width, threshold, strict, data):
    rows = data.draw(
        st.lists(st.lists(decimals, min_size=width, max_size=width), min_size=1, max_size=12)
    )
    y = [data.draw(st.booleans()) for _ in rows]
    decide_and_verify(
        rows, y, strict=strict, **({} if threshold is None else {"threshold": threshold})
    )


@pytest.mark.parametrize("max_exponent", [0, 6, 12])
@pytest.mark.slow
def test_separability_rescaled_features_keep_result(max_exponent):
    rng = np.random.default_rng(max_exponent)
    X = rng.normal(size=(5000, 25))
    scaled = X * 10.0 ** rng.integers(-max_exponent, max_exponent + 1, 25)
    assert decide_and_verify(scaled, X @ rng.normal(size=25) > 0.5)
    assert not decide_and_verify(scaled, X[:, 0] * X[:, 1] > 0)


def test_separability_gap_below_solver_tolerance_is_separable():
    X = np.random.default_rng(0).uniform(size=(40, 3))
    X[:3] = [0.5, 0, 0], [0.5, 1, 1], [0.5 + 1e-9, 0.5, 0.5]
    assert decide_and_verify(X, X[:, 0] > 0.5)


def test_separability_dependent_feature_gives_inexact_conflict():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 24))
    y = rng.integers(2, size=300)
    assert ns.separability(X, y).exact
    result = ns.separability(np.column_stack([X, X.sum(axis=1)]), y)
    assert (result.separable, result.exact, "to 12 digits" in repr(result)) == (False, False, True)


def test_separability_wrong_candidate_raises_undecided(monkeypatch):
    wrong = Candidate(np.array([1.0, 1.0, -0.5]), np.array([0, 1, 2]))
    monkeypatch.setattr(decision, "iter_separator_candidates", lambda problem: [wrong])
    with pytest.raises(ns.NeurosimError, match="neither answer could be proved"):
        ns.separability(ROWS, XOR)


def test_is_separated_by_violation_in_last_block_is_detected():
    X = np.linspace(-1, 1, 10_000)[:, np.newaxis]
    weights = np.array([1.0, 0.0])
    on = X[:, 0] > 0
    assert SeparationProblem.from_rows(X, on, None, False).is_separated_by(weights)
    on[-1] = False
    assert not SeparationProblem.from_rows(X, on, None, False).is_separated_by(weights)


def test_prove_conflict_separable_rows_returns_none():
    X = np.random.default_rng(0).normal(size=(22, 20))
    problem = SeparationProblem.from_rows(X, X[:, 0] > 0, None, False)
    assert problem.prove_inseparability(np.arange(22)) is None


@pytest.mark.slow
def test_separability_public_data_matches_published_results(public_data):
    def load_table(name, **options):
        cells = np.genfromtxt(public_data / "tables" / name, dtype=str, **options)
        return cells[:, :-1].astype(float), cells[:, -1]

    X, y = load_table("sonar.all-data", delimiter=",")
    assert decide_and_verify(X, y == "M")
    X, y = load_table("seeds_dataset.txt")
    assert [decide_and_verify(X, y == label) for label in "123"] == [False, True, False]
    X, y = load_table("iris.data", delimiter=",")
    assert [decide_and_verify(X, y == label) for label in np.unique(y)] == [True, False, False]
    assert ns.separability(X[:100, [0, 2]], y[:100]).bound == pytest.approx(389.7, abs=0.05)


@pytest.mark.slow
def test_separability_digits_match_known_results():
    expected = {str(digit): digit < 8 for digit in range(10)}
    tables = {
        "data": {"dataset": "digits"},
        "train": {"epochs": 1},
        "expect": {"separable": expected},
    }
    assert [check.passed for check in ns.Scenario(**tables).run().checks] == [True] * 10


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0], [1], [2]], [0, 1, 2], "one against the rest"),
        ([[0], [1]], [0], "2 rows but 1 target"),
        ([[0], [np.nan]], [0, 1], "row 2"),
        ([], [], "X must be a non-empty list of rows"),
        (ROWS, None, "y is required"),
        ("011", None, "one bit for each row"),
    ],
)
def test_separability_invalid_arguments_are_refused(X, y, message):
    with pytest.raises(ns.NeurosimError, match=message):
        ns.separability(X, y)


def test_run_command_unconverged_training_reports_separability(cli):
    def get_verdict(*arguments):
        return json.loads(cli("run", "--json", *arguments).stdout).get("separability", {}).get("y")

    assert get_verdict("learn-xor")["conflict"] == [0, 1, 2, 3]
    assert get_verdict("learn-and") is None
    assert get_verdict("learn-and", "--set", "train.epochs=2")["bound"] == 51
    assert "bound" not in get_verdict(
        "learn-and", "--set=train.epochs=1", "--set=train.init=uniform"
    )
    assert not get_verdict("learn-and", "--set", "train.learn_threshold=false")["separable"]
    assert "have the same average as rows 1" in cli("run", "learn-xor").stdout


def test_scenario_expensive_separability_runs_only_when_expected(monkeypatch):
    monkeypatch.setattr(output_separability, "_MAX_QUICK_CELLS", 1)
    report = ns.load("learn-xor").run()
    assert not report.verdicts
    assert report.notes[0].settings == [Setting("separable", True, table="expect")]
    check = ns.load("learn-xor", {"expect.separable": True}).run().checks[-1]
    assert (check.name, check.passed) == ("separable", False)
