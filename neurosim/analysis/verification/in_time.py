"""Checking a network in time, over every history of its inputs.

Without loops, an output depends on a fixed set of earlier inputs, so the network is unrolled and
all their values are tried. With loops, `state_search` visits every state that it can reach.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurosim.analysis.unrolling import (
    Moment,
    build_leaf_value_matrix,
    collect_temporal_dependencies,
    is_input_or_initial_value,
    unroll_network,
)
from neurosim.analysis.verification.rows import (
    SAMPLE_SIZE,
    Verdict,
    can_enumerate_all_rows,
    generate_input_row_blocks,
)
from neurosim.analysis.verification.state_search import (
    CheckedTicks,
    FormulaClaim,
    verify_reachable_states,
)
from neurosim.engines.budget import check_memory_budget
from neurosim.logic.assumption import Assumption
from neurosim.logic.formula import Formula, Variable
from neurosim.model.snapshot import Snapshot
from neurosim.progress import ProgressCallback
from neurosim.simulation.evaluation import evaluate_rows

_MAX_UNROLLED_SYNAPSES = 250_000  # for all the phases of a check together
_MIN_PHASES = 8
_HISTORY_CELL_BYTES = 32  # a counterexample is copied as arrays and as lists


def verify_against_temporal_formula(
    snapshot: Snapshot,
    name: str,
    formula: Formula,
    from_tick: int | None = None,
    off: int = 0,
    engine: str = "auto",
    on_progress: ProgressCallback | None = None,
    assume: Assumption | None = None,
) -> Verdict:
    """Check that the node is on exactly when the temporal formula is true.

    Before tick 0 everything is false, and `CheckedTicks` says which ticks count. `off` is the value
    of a false input, 0 or -1.
    """
    ticks = CheckedTicks.from_formula(formula, from_tick)
    assume = assume or Assumption.from_text(None, snapshot.input_names)
    claim = FormulaClaim(
        snapshot, snapshot.get_node_index(name), ticks, off, engine, assume, formula
    )
    if not snapshot.unsteady_output_reason:
        verdict = _verify_unrolled_network(claim, on_progress)
        # What is proved for every history holds for those that are assumed.
        if not assume.text or (verdict.passed and verdict.exhaustive):
            return verdict
    return verify_reachable_states(claim, on_progress)


def delay_formula_inputs(formula: Formula, ticks: int, inputs: list[str]) -> Formula:
    """Return the formula that reads each of `inputs` a further `ticks` ticks back."""
    postfix = [
        Variable(item.name, (item.lag or 0) + ticks)
        if isinstance(item, Variable) and item.name in inputs
        else item
        for item in formula.postfix
    ]
    return replace(formula, postfix=tuple(postfix))


def _verify_unrolled_network(claim: FormulaClaim, on_progress: ProgressCallback | None) -> Verdict:
    slots = [(claim.node, 0), *claim.node_and_age_by_variable.values()]
    # Where false is 0, an input that has not arrived yet is the same as a false one.
    phases, exhaustive = _split_ticks_into_phases(
        claim.snapshot, slots, claim.ticks, split_at_inputs=claim.off != 0
    )
    for phase in phases:
        if failure := _find_counterexample_in_phase(claim, phase, on_progress):
            return failure
    if exhaustive:
        return Verdict(None, True, f"every input history, {claim.ticks}")
    scope = f"a sample of {SAMPLE_SIZE:,} input histories (all are too many to try), {claim.ticks}"
    return Verdict(None, False, scope)


def _split_ticks_into_phases(
    snapshot: Snapshot,
    slots: Sequence[tuple[int, int]],
    starts: Iterable[int],
    split_at_inputs: bool,
) -> tuple[list[range], bool]:
    """Split time into phases whose last tick represents the others; the final one never ends.

    A phase begins at each of `starts`, and wherever an initial value enters or leaves the
    dependencies of the (node, age) `slots`. With `split_at_inputs`, one also begins where an input
    first arrives. The flag is false if there are too many phases or histories to try them all.
    """
    boundaries = set(starts)
    first_tick = min(boundaries)
    now = max(*boundaries, *(age + int(snapshot.node_latencies[node]) + 1 for node, age in slots))
    moments = [Moment(now - age, node) for node, age in slots]
    dependencies = collect_temporal_dependencies(
        snapshot, moments, partial(is_input_or_initial_value, snapshot)
    )
    bit_count = 0
    for tick, node in dependencies:
        if snapshot.is_neuron[node]:
            boundaries |= {now - tick, now - tick + 1}
        else:
            bit_count += 1
            if split_at_inputs:
                boundaries.add(now - tick)
    intervals = pairwise(sorted({*boundaries, now + 1}))
    phases = [range(start, stop) for start, stop in intervals if start >= first_tick]
    unrolled_size = len(dependencies) + sum(map(len, dependencies.values()))
    max_phases = _MIN_PHASES
    if can_enumerate_all_rows(bit_count):
        max_phases = max(_MAX_UNROLLED_SYNAPSES // unrolled_size, _MIN_PHASES)
    if len(phases) <= max_phases:
        return phases, can_enumerate_all_rows(bit_count)
    indices = np.linspace(0, len(phases) - 1, max_phases, dtype=int)
    return [phases[index] for index in indices], False


def _find_counterexample_in_phase(
    claim: FormulaClaim, phase: range, on_progress: ProgressCallback | None
) -> Verdict | None:
    """Return a failure at the last tick of `phase`, if there is one."""
    snapshot = claim.snapshot
    tick = phase[-1]
    subject = Moment(tick, claim.node)
    moments = {
        variable: Moment(tick - age, node)
        for variable, (node, age) in claim.node_and_age_by_variable.items()
    }
    outputs = [subject, *(moment for moment in moments.values() if moment.tick >= 0)]
    unrolled, leaves = unroll_network(
        snapshot, outputs, partial(is_input_or_initial_value, snapshot)
    )
    input_moments = [moment for moment in leaves if not snapshot.is_neuron[moment.node]]
    neuron_moments = [moment for moment in outputs if snapshot.is_neuron[moment.node]]
    computed_moments = list(dict.fromkeys([subject, *neuron_moments]))
    unrolled.outputs = map(str, computed_moments)
    blocks = generate_input_row_blocks(
        len(input_moments), claim.off, on_progress, row_cells=len(leaves)
    )
    for _, levels, bits in blocks:
        values = evaluate_rows(
            unrolled, build_leaf_value_matrix(snapshot, leaves, levels), claim.engine
        )
        on = dict(zip(input_moments, bits, strict=True))
        for moment, column in zip(computed_moments, values.T, strict=True):
            on[moment] = column > float(snapshot.node_midpoints[moment.node])
        before_tick_0 = np.zeros(len(levels), dtype=bool)
        columns = {variable: on.get(moment, before_tick_0) for variable, moment in moments.items()}
        expected = claim.formula.evaluate(columns, len(levels))
        violations = claim.ticks.find_violations(tick, expected, on[subject])
        if violations.any():
            index = int(violations.argmax())
            inputs = snapshot.inputs.tolist()
            history_bytes = _HISTORY_CELL_BYTES * (tick + 1) * len(inputs)
            check_memory_budget(history_bytes, f"a counterexample of {tick + 1:,} ticks")
            history = np.full((tick + 1, len(inputs)), claim.off)
            for moment, level in zip(input_moments, levels[index], strict=True):
                history[moment.tick, inputs.index(moment.node)] = level
            # Without its leading zeros, the history fails earlier in the same phase.
            leading_zeros = int(np.append(history.any(axis=1), True).argmax())
            shortest = history[min(leading_zeros, len(phase) - 1) :]
            return claim.make_failed_verdict(shortest, expected[index], values[index, 0])
    return None


class SettlingTime(NamedTuple):
    """The settling time of a network, with a node and a row that need that many ticks."""

    ticks: int
    node: str
    row: dict[str, int]
    exhaustive: bool


def compute_settling_time(
    snapshot: Snapshot, names: list[str], off: int, engine: str, assume: Assumption
) -> SettlingTime:
    """Find the tick from which these nodes are constant, whichever row is held from tick 0.

    The network must have no loop and no refractory neuron.
    """
    nodes = list(map(snapshot.get_node_index, names))
    inputs = snapshot.inputs.tolist()
    slots = [(node, 0) for node in nodes]
    phases, exhaustive = _split_ticks_into_phases(snapshot, slots, [0], split_at_inputs=True)
    exhaustive &= can_enumerate_all_rows(len(inputs))
    for phase in reversed(phases[:-1]):
        outputs = [Moment(tick, node) for tick in (phase[-1], phases[-1][-1]) for node in nodes]
        unrolled, leaves = unroll_network(
            snapshot, outputs, partial(is_input_or_initial_value, snapshot)
        )
        columns = [inputs.index(node) for _, node in leaves if not snapshot.is_neuron[node]]
        for block in generate_input_row_blocks(
            len(inputs), off, assume=assume, row_cells=len(leaves)
        ):
            levels = block.levels[assume.is_satisfied_by(block.levels)]
            rows = build_leaf_value_matrix(snapshot, leaves, levels[:, columns])
            on = evaluate_rows(unrolled, rows, engine) > snapshot.node_midpoints[nodes * 2]
            differences = np.argwhere(np.not_equal(*np.hsplit(on, 2)))
            if len(differences):
                index, column = differences[0].tolist()
                row = dict(zip(snapshot.input_names, levels[index].tolist(), strict=True))
                return SettlingTime(phase.stop, names[column], row, exhaustive)
    return SettlingTime(0, names[0], dict.fromkeys(snapshot.input_names, off), exhaustive)
