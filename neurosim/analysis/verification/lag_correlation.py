"""How closely a network follows its specification at each lag, on random input histories.

A network that is wrong at every lag still has one lag that it was designed for. Its shortest path
does not always give that lag, since the fault may be that very path.
"""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from neurosim.analysis.transition_system import TransitionSystem
from neurosim.analysis.verification.in_time import delay_formula_inputs
from neurosim.arrays import Booleans
from neurosim.logic.assumption import Assumption
from neurosim.logic.automaton import Automaton
from neurosim.logic.formula import Formula
from neurosim.model.snapshot import Snapshot
from neurosim.simulation.evaluation import convert_booleans_to_input_levels

_RUN_COUNT = 32
_COMPARED_TICKS = 16
# Sampling noise is about 1 / sqrt(_RUN_COUNT * _COMPARED_TICKS) = 0.04.
SIGNIFICANT_DIFFERENCE = 0.2


def measure_lag_correlations(
    snapshot: Snapshot,
    formulas: Mapping[str, Formula],
    automata: Mapping[str, Automaton],
    lags: Sequence[int],
    off: int,
    engine: str,
    assume: Assumption,
) -> dict[int, float]:
    """For each lag, return the mean correlation of the nodes with their expected values.

    A negative one counts for half its magnitude, so that an inverted output still fits its lag.
    """
    for automaton in automata.values():
        assume = automaton.restrict_assumption_to_symbols(assume)
    lookback = max((formula.lookback for formula in formulas.values()), default=0)
    tick_count = lookback + max(lags) + _COMPARED_TICKS
    names = {*snapshot.input_names, *formulas, *automata}
    names |= {variable.name for formula in formulas.values() for variable in formula.variables}
    on = _simulate_random_inputs(snapshot, names, tick_count, off, engine, assume)
    accepted = {name: _run_automaton(automaton, on) for name, automaton in automata.items()}

    def slice_compared_ticks(values: Booleans, first_tick: int) -> Booleans:
        return values[first_tick : first_tick + _COMPARED_TICKS]

    correlations = {}
    for lag in lags:
        first_tick = lookback + lag
        expected = {
            name: slice_compared_ticks(values, lookback) for name, values in accepted.items()
        }
        for name, formula in formulas.items():
            delayed = delay_formula_inputs(formula, lag, snapshot.input_names)
            columns = {
                variable: slice_compared_ticks(on[variable.name], first_tick - (variable.lag or 0))
                for variable in delayed.variables
            }
            expected[name] = delayed.evaluate(columns, _RUN_COUNT)
        coefficients = [
            _compute_correlation(values, slice_compared_ticks(on[name], first_tick))
            for name, values in expected.items()
        ]
        correlations[lag] = fmean(max(value, -value / 2) for value in coefficients)
    return correlations


def _simulate_random_inputs(
    snapshot: Snapshot, names: set[str], tick_count: int, off: int, engine: str, assume: Assumption
) -> dict[str, Booleans]:
    """Return, for each of `names`, where it is on, as ticks x runs."""
    rng = np.random.default_rng(0)
    system = TransitionSystem(snapshot, engine=engine)
    states = system.make_initial_states(_RUN_COUNT)
    on = {name: np.empty((tick_count, _RUN_COUNT), dtype=bool) for name in names}
    for tick in range(tick_count):
        values = system.compute_outputs(states, tick == 0)
        rows = rng.random((_RUN_COUNT, len(snapshot.inputs))) < 0.5
        values[:, snapshot.inputs] = convert_booleans_to_input_levels(
            assume.resample_violating_rows(rows, rng), off
        )
        for name in names:
            node = snapshot.get_node_index(name)
            on[name][tick] = values[:, node] > snapshot.node_midpoints[node]
        states = system.advance_states(states, values)
    return on


def _run_automaton(automaton: Automaton, on: Mapping[str, Booleans]) -> Booleans:
    """Return whether the input up to each tick is accepted, as ticks x runs."""
    states = np.zeros(_RUN_COUNT, dtype=np.int64)
    accepted = []
    for rows in np.stack([on[name] for name in automaton.inputs], axis=-1):
        states = automaton.transitions[states, automaton.decode_rows_to_symbols(rows)]
        accepted.append(automaton.accepting[states])
    return np.array(accepted)


def _compute_correlation(expected: Booleans, actual: Booleans) -> float:
    """Pearson's coefficient over ticks x runs, or 0 if either does not depend on the input."""
    # Centring each tick removes what the two share merely by the passing of time.
    expected_deviations = expected - expected.mean(axis=-1, keepdims=True)
    actual_deviations = actual - actual.mean(axis=-1, keepdims=True)
    scale = np.sqrt(np.square(expected_deviations).sum() * np.square(actual_deviations).sum())
    return float((expected_deviations * actual_deviations).sum() / scale) if scale else 0.0
