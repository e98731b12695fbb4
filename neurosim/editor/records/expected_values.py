"""The values that a scenario expects at each tick and for each row, to show beside the outputs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from neurosim.analysis.verification.in_time import delay_formula_inputs
from neurosim.analysis.verification.state_search import CheckedTicks
from neurosim.arrays import Array, Booleans, Floats
from neurosim.logic.formula import Formula, TruthColumn, Variable
from neurosim.model.labels import encode_targets_for_output_neurons
from neurosim.reporting.formatting import round_for_display
from neurosim.scenario.report import Check
from neurosim.scenario.resolved import Case, ResolvedScenario
from neurosim.simulation.trace import Trace


class ExpectedTrace(NamedTuple):
    """What one node should emit at each tick of a run, and whether it did."""

    name: str
    values: Floats  # NaN where nothing is expected
    is_met: Booleans


def compute_expected_traces(
    setup: ResolvedScenario, case: Case, trace: Trace, checks: Sequence[Check]
) -> list[ExpectedTrace]:
    """Return the expectations at the allowed lag that has the fewest mismatches.

    A regular expression is compared at the lag of its entry in `checks`.
    """
    candidates = [
        [
            *_compare_with_expected_traces(setup, case, trace, lag),
            *_compare_with_temporal_formulas(setup, case, trace, lag),
        ]
        for lag in setup.lags
    ]
    traces = min(candidates, key=_count_mismatches)
    names = {expected.name for expected in traces}
    for check in checks:
        if check.lag is not None and check.node in setup.accepts and check.node not in names:
            traces.append(_compare_with_regex(setup, check.node, trace, check.lag))
    return traces


def compute_expected_on_states(setup: ResolvedScenario, rows: Array) -> dict[str, TruthColumn]:
    """Return whether each node should be on for `rows`, which are the data's first, if any."""
    all_rows = np.ones(len(rows), dtype=bool)
    network = setup.network
    if setup.data:
        targets = encode_targets_for_output_neurons(
            setup.data.y, network.outputs, network.labels
        ).on[: len(rows)]
        return {
            name: TruthColumn(values, all_rows)
            for name, values in zip(network.outputs, targets.T, strict=True)
        }
    columns = dict(zip(map(Variable, network.inputs), rows.T > 0, strict=True))
    states = {}
    for name, claim in setup.claims.items():
        if not isinstance(claim, Formula):  # a truth column, indexed by the row as a binary number
            indices = (rows > 0) @ 2 ** np.arange(rows.shape[1])[::-1]
            states[name] = TruthColumn(claim.values[indices], claim.is_specified[indices])
        elif not claim.is_temporal:
            states[name] = TruthColumn(claim.evaluate(columns, len(rows)), all_rows)
    for expression in setup.expressions.values():
        bits = expression.target.bits
        value = expression.evaluate_bits(columns, ~all_rows)
        for name, column in zip(reversed(bits), value.resize_bits(len(bits)), strict=True):
            states[name] = TruthColumn(column, all_rows)
    return states


def compute_continuous_targets(setup: ResolvedScenario) -> dict[str, Floats]:
    """Return each output's targets if they are numbers and not classes, or else nothing."""
    if setup.data is None:
        return {}
    network = setup.network
    values = encode_targets_for_output_neurons(setup.data.y, network.outputs, network.labels).values
    return {} if values is None else dict(zip(network.outputs, values.T, strict=True))


def _count_mismatches(traces: list[ExpectedTrace]) -> int:
    return sum(int((~trace.is_met).sum()) for trace in traces)


def _compare_with_expected_traces(
    setup: ResolvedScenario, case: Case, trace: Trace, lag: int
) -> Iterator[ExpectedTrace]:
    for name, pattern in case.expected.items():
        indices = np.arange(trace.ticks) - (0 if name in setup.network.inputs else lag)
        applies = (indices >= 0) & ((pattern.period > 0) | (indices < len(pattern.values)))
        values = pattern.get_values(0, trace.ticks)[indices.clip(0)]
        actual = trace.on(name) if pattern.is_bit_string else _round_array_for_display(trace[name])
        is_met = _round_array_for_display(values) == actual
        yield ExpectedTrace(name, np.where(applies, values, np.nan), is_met | ~applies)


def _compare_with_temporal_formulas(
    setup: ResolvedScenario, case: Case, trace: Trace, lag: int
) -> Iterator[ExpectedTrace]:
    from_tick = None if setup.expect.from_tick is None else setup.expect.from_tick + lag
    for name, claim in setup.temporal_formulas.items():
        if name in case.expected:  # an expected trace takes precedence
            continue
        formula = delay_formula_inputs(claim, lag, setup.network.inputs)
        columns = {
            variable: _evaluate_variable_at_each_tick(trace, variable)
            for variable in formula.variables
        }
        expected = formula.evaluate(columns, trace.ticks)
        checked = CheckedTicks.from_formula(formula, from_tick)
        yield _compare_with_expected_firing(setup, name, trace, expected, checked)


def _compare_with_regex(
    setup: ResolvedScenario, name: str, trace: Trace, lag: int
) -> ExpectedTrace:
    """Nothing is expected after a row of inputs that is no symbol of the expression."""
    automaton = setup.accepts[name]
    rows = np.column_stack([trace.on(input_name) for input_name in automaton.inputs])
    is_symbol = (rows[:, None] == automaton.input_rows_by_symbol).all(axis=2).any(axis=1)
    is_word = np.logical_and.accumulate(is_symbol)
    states = [0] * lag  # the state whose answer is due at each tick
    state = 0
    for symbol in automaton.decode_rows_to_symbols(rows):
        state = automaton.transitions[state, symbol]
        states.append(state)
    expected = automaton.accepting[states[: trace.ticks]]
    checked = CheckedTicks(0, lag)
    if setup.expect.from_tick is not None:
        checked = CheckedTicks(setup.expect.from_tick + lag, setup.expect.from_tick + lag)
    is_defined = np.pad(is_word, (lag, 0), constant_values=True)[: trace.ticks]
    return _compare_with_expected_firing(setup, name, trace, expected, checked, is_defined)


def _compare_with_expected_firing(
    setup: ResolvedScenario,
    name: str,
    trace: Trace,
    expected: Booleans,
    checked: CheckedTicks,
    is_defined: Booleans | bool = True,
) -> ExpectedTrace:
    """Before `checked.exact`, only a tick with a false alarm has an expected value."""
    snapshot = setup.network.snapshot()
    ticks = np.arange(trace.ticks)
    actual = trace.on(name)
    applies = (ticks >= checked.exact) | checked.find_violations(ticks, expected, actual)
    applies &= is_defined
    values = np.where(expected, 1.0, snapshot.activation[snapshot.get_node_index(name)].off)
    return ExpectedTrace(name, np.where(applies, values, np.nan), (expected == actual) | ~applies)


def _round_array_for_display(values: Array) -> Floats:
    return np.array(list(map(round_for_display, values.tolist())))


def _evaluate_variable_at_each_tick(trace: Trace, variable: Variable) -> Booleans:
    """Return the variable's value at each tick. Before tick 0, every node is off."""
    lag = min(variable.lag or 0, trace.ticks)
    return np.pad(trace.on(variable.name), (lag, 0))[: trace.ticks]
