"""The temporal formula of a neuron that depends on the inputs of several different ticks."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from neurosim.analysis.unrolling import (
    Moment,
    build_leaf_value_matrix,
    collect_temporal_dependencies,
    is_input_or_initial_value,
    unroll_network,
)
from neurosim.arrays import Booleans
from neurosim.errors import InvalidValueError, NumberOverflowError
from neurosim.logic.assumption import Assumption
from neurosim.logic.formula import make_truth_table_inputs
from neurosim.logic.printer import derive_formula_from_truth_column, quote_formula_identifier
from neurosim.model.snapshot import Snapshot
from neurosim.simulation.evaluation import convert_booleans_to_input_levels, evaluate_rows

MAX_TEMPORAL_OUTPUTS = 12
_MAX_HISTORY_BITS = 16
_MAX_UNROLLED_SYNAPSES = 2000
_MAX_WORK = 2**23  # unrolled synapses x rows
_MAX_LISTED_TICKS = 60


class TemporalBehavior(NamedTuple):
    """When a node is on, once the initial values no longer affect it."""

    formula: str | None  # such as "x[t-2] and not x[t-1]"; None if it is too long to read
    stimulus: dict[str, list[int]] | None  # a shortest one on which it fires, if there is one
    tick: int | None  # at which it fires on that stimulus


class _DelayedInput(NamedTuple):
    """The value of an input node `lag` ticks before the tick of interest."""

    lag: int
    node: int


def format_stimulus_levels(levels: list[int]) -> str:
    """Return an input's levels in the notation of a stimulus. A long list loses its start."""
    tail = levels[-_MAX_LISTED_TICKS:]
    text = str(tail) if len(tail) > 1 and min(tail) < 0 else "".join(map(str, tail))
    return f"…{text}" if len(tail) < len(levels) else text


def analyze_temporal_outputs(
    snapshot: Snapshot, off: int, assume: Assumption | None = None
) -> dict[str, TemporalBehavior]:
    """Return the behavior of each of the first `MAX_TEMPORAL_OUTPUTS` outputs that has one."""
    return {
        name: behavior
        for name in snapshot.output_names[:MAX_TEMPORAL_OUTPUTS]
        if (behavior := analyze_temporal_behavior(snapshot, name, off, assume))
    }


def analyze_temporal_behavior(
    snapshot: Snapshot, name: str, off: int, assume: Assumption | None = None
) -> TemporalBehavior | None:
    """Return the behavior of a node that depends on inputs of several ticks.

    Return None for any other node, in a network with loops, and past the size limits. `off` is the
    level of a false input, 0 or -1.
    """
    if snapshot.unsteady_output_reason or snapshot.custom_behavior_reason:
        return None
    node = snapshot.get_node_index(name)
    now = int(snapshot.node_latencies[node]) + 1  # too late to depend on any initial value
    try:
        dependencies = collect_temporal_dependencies(
            snapshot,
            [Moment(now, node)],
            partial(is_input_or_initial_value, snapshot),
            _MAX_UNROLLED_SYNAPSES,
        )
    except InvalidValueError:
        return None
    variables = [
        _DelayedInput(now - moment.tick, moment.node)
        for moment in sorted(dependencies)
        if not snapshot.is_neuron[moment.node]
    ]
    lags = {variable.lag for variable in variables}
    work = sum(map(len, dependencies.values())) << len(variables)
    if len(lags) < 2 or len(variables) > _MAX_HISTORY_BITS or work > _MAX_WORK:
        return None
    rows = make_truth_table_inputs(len(variables))
    # The output can change only when a dependency reaches tick 0, or one tick later.
    ticks = {now - moment.tick + offset for moment in dependencies for offset in (0, 1)} - {0}
    try:
        column = _evaluate_node_at_tick(snapshot, Moment(now, node), variables, rows, off)
        stimulus, tick = _find_shortest_stimulus(
            snapshot, node, sorted(ticks), variables, rows[column], off, assume
        )
    except NumberOverflowError:
        return None
    names = [
        f"{quote_formula_identifier(snapshot.names[source])}[t-{lag}]" for lag, source in variables
    ]
    return TemporalBehavior(derive_formula_from_truth_column(column, names), stimulus, tick)


def _evaluate_node_at_tick(
    snapshot: Snapshot, moment: Moment, variables: list[_DelayedInput], rows: Booleans, off: int
) -> Booleans:
    """Return whether `moment` is on, for each row of truth values of `variables`."""
    unrolled, leaves = unroll_network(
        snapshot, [moment], partial(is_input_or_initial_value, snapshot)
    )
    columns = [
        variables.index(_DelayedInput(moment.tick - tick, node))
        for tick, node in leaves
        if not snapshot.is_neuron[node]
    ]
    levels = convert_booleans_to_input_levels(rows[:, columns], off)
    outputs = evaluate_rows(unrolled, build_leaf_value_matrix(snapshot, leaves, levels))
    return np.asarray(outputs[:, 0] > snapshot.node_midpoints[moment.node])


def _find_shortest_stimulus(
    snapshot: Snapshot,
    node: int,
    ticks: Iterable[int],
    variables: list[_DelayedInput],
    true_rows: Booleans,
    off: int,
    assume: Assumption | None,
) -> tuple[dict[str, list[int]] | None, int | None]:
    """Return a stimulus and the first of `ticks` at which the formula holds and `node` fires."""
    assumption = assume or Assumption.from_text(None, snapshot.input_names)
    input_columns = {source: column for column, source in enumerate(snapshot.inputs.tolist())}

    @cache
    def complete_partial_row(*values: tuple[int, bool]) -> Booleans | None:
        return assumption.complete_partial_row(dict(values))

    true_rows = true_rows[np.argsort(true_rows.sum(axis=1), kind="stable")]
    for tick in ticks:
        is_before_start = [variable.lag > tick for variable in variables]
        rows = true_rows[~true_rows[:, is_before_start].any(axis=1)]
        fires = _evaluate_node_at_tick(snapshot, Moment(tick, node), variables, rows, off)
        for row in rows[fires].tolist():
            values_by_tick = defaultdict[int, list[tuple[int, bool]]](list)
            for (lag, source), value in zip(variables, row, strict=True):
                if lag <= tick:
                    values_by_tick[tick - lag].append((input_columns[source], value))
            if all(complete_partial_row(*values) is not None for values in values_by_tick.values()):
                tick_count = max(values_by_tick, default=0) + 1
                history = [
                    complete_partial_row(*values_by_tick[index]) for index in range(tick_count)
                ]
                levels = convert_booleans_to_input_levels(np.array(history), off).T.tolist()
                return dict(zip(snapshot.input_names, levels, strict=True)), tick
    return None, None
