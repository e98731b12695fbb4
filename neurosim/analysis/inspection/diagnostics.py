"""Probable mistakes in a network: constant neurons and unused nodes. Reports call them slips."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from neurosim.analysis.inspection.neurons import (
    NeuronAnalysis,
    find_neurons_that_can_turn_on_and_off,
)
from neurosim.analysis.paths import PathAnalysis
from neurosim.arrays import Booleans
from neurosim.model.snapshot import Snapshot
from neurosim.reporting.formatting import format_number

type TruthColumns = Mapping[str, Booleans]  # by node


class Diagnostic(NamedTuple):
    """A probable mistake at one node."""

    kind: Literal["never_fires", "always_fires", "unused_input", "unused_neuron"]
    node: str
    message: str


def diagnose_network(
    paths: PathAnalysis, off: int | None, truth_columns: TruthColumns
) -> list[Diagnostic]:
    """Return the probable mistakes. `truth_columns` may lack any of the nodes."""
    snapshot = paths.snapshot
    if snapshot.custom_behavior_reason:
        return list(_find_unused_nodes(paths, {}))
    shortest, _ = paths.min_and_max_ticks_from_inputs
    # A truth column fully describes a node only if all paths to it have the same delay. Any other
    # node can also respond to a change of the inputs, as an edge detector does.
    columns = {}
    if not snapshot.initial.any():
        for name, column in truth_columns.items():
            node = snapshot.get_node_index(name)
            if shortest[node] == snapshot.node_latencies[node]:
                columns[name] = column
    return [*_find_constant_neurons(snapshot, off, columns), *_find_unused_nodes(paths, columns)]


def _find_constant_neurons(
    snapshot: Snapshot, off: int | None, columns: TruthColumns
) -> Iterator[Diagnostic]:
    is_switchable = find_neurons_that_can_turn_on_and_off(snapshot, off)
    parameter = snapshot.notation.name  # "threshold" or "bias"
    for node in snapshot.neurons.tolist():
        name = snapshot.names[node]
        if is_switchable[node] and name not in columns:
            continue
        analysis = NeuronAnalysis(snapshot, name, off)
        if response := analysis.find_constant_response():
            is_on = response.is_on
            if analysis.terms:
                bound = "at least" if is_on else "at most"
                reason = f"its sum is {bound} {format_number(response.potential)}"
            else:
                reason = "no synapse leads to it"
            value = getattr(analysis.neuron, parameter)
            reason += f", and its {parameter} is {format_number(value)}"
        elif name in columns and _is_constant_truth_column(columns[name]):
            is_on = columns[name][0]
            reason = "no row of the inputs changes that"
        else:
            continue
        if is_on:
            yield Diagnostic("always_fires", name, f"{name} always fires: {reason}")
        else:
            yield Diagnostic("never_fires", name, f"{name} can never fire: {reason}")


def _find_unused_nodes(paths: PathAnalysis, columns: TruthColumns) -> Iterator[Diagnostic]:
    snapshot = paths.snapshot
    node_count = len(snapshot.names)
    reaches_output = paths.find_output_ancestors()
    out_degrees = np.bincount(snapshot.source, minlength=node_count)
    effective_out_degrees = np.bincount(
        snapshot.source[paths.effective_synapse_mask], minlength=node_count
    )
    irrelevant_inputs = _find_irrelevant_inputs(snapshot, columns)
    for node, name in enumerate(snapshot.names):
        if name in irrelevant_inputs and reaches_output[node]:
            reason = "no output depends on it"
        elif reaches_output[node]:
            continue
        elif not out_degrees[node]:
            reason = "no synapse leaves it"
        elif not effective_out_degrees[node]:
            reason = "its weights are all 0"
        else:
            reason = "it reaches no output"
        if snapshot.is_neuron[node]:
            yield Diagnostic("unused_neuron", name, f"{name} is unused: {reason}")
        else:
            yield Diagnostic("unused_input", name, f"input {name} is unused: {reason}")


def _find_irrelevant_inputs(snapshot: Snapshot, columns: TruthColumns) -> set[str]:
    """Return the inputs on which no output's truth column depends."""
    inputs = snapshot.input_names
    outputs = snapshot.output_names
    # A constant output has its own diagnostic, which should not be repeated for every input.
    if not outputs or any(
        name not in columns or _is_constant_truth_column(columns[name]) for name in outputs
    ):
        return set()
    tables = [columns[name].reshape([2] * len(inputs)) for name in outputs]
    return {
        name
        for axis, name in enumerate(inputs)
        if not any(np.diff(table, axis=axis).any() for table in tables)
    }


def _is_constant_truth_column(column: Booleans) -> bool:
    return bool(column.all() or not column.any())
