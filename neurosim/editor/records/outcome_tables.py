"""The tables at the end of a training: each row's outputs, and the final weights."""

from collections import defaultdict

import numpy as np

from neurosim.editor.protocol.records import ResultTable
from neurosim.model.snapshot import Snapshot
from neurosim.network import Network
from neurosim.reporting.formatting import format_compact_number, format_count, truncate_name
from neurosim.simulation.evaluation import compute_outputs
from neurosim.training.reports import sum_weights_by_source
from neurosim.training.result import TrainingResult

_MAX_LISTED_VALUES = 24  # of a data set whose rows are listed
_MAX_NEURONS = 24
_MAX_SOURCES = 16  # in each table of weights


def serialize_outcome_tables(result: TrainingResult) -> list[ResultTable]:
    """Return the final weights layer by layer, and then the rows of a small data set."""
    tables = _serialize_weight_tables(result.network.snapshot(), result.scaling is not None)
    if max(np.prod(result.problem.rows.shape), len(result.network.outputs)) <= _MAX_LISTED_VALUES:
        tables.append(_serialize_prediction_table(result))
    return tables


def _serialize_weight_tables(snapshot: Snapshot, is_standardized: bool) -> list[ResultTable]:
    """Return a table for each group of neurons that have the same sources."""
    neurons = snapshot.neurons
    if len(neurons) > _MAX_NEURONS:
        neurons = snapshot.outputs[snapshot.is_neuron[snapshot.outputs]][:_MAX_NEURONS]
    groups: dict[tuple[str, ...], dict[str, list[float]]] = defaultdict(dict)
    for name in snapshot.get_node_names(neurons):
        weights = sum_weights_by_source(snapshot, name)
        groups[tuple(weights)][name] = list(weights.values())
    tables = [_serialize_weight_table(snapshot, *group) for group in groups.items()]
    if not tables:
        return []
    tables[0]["title"] = "Final weights"
    if is_standardized:
        tables[0]["title"] += ", for raw values (the picture has those for z-scores)"
    if omitted_count := len(snapshot.neurons) - len(neurons):
        tables[-1]["notes"].append(f"… and {format_count(omitted_count, 'more neuron')}")
    return tables


def _serialize_weight_table(
    snapshot: Snapshot, sources: tuple[str, ...], weights_by_neuron: dict[str, list[float]]
) -> ResultTable:
    """Return a row for each source and one for the thresholds, and a column for each neuron."""
    rows = [
        [truncate_name(source), *map(format_compact_number, weights)]
        for source, *weights in zip(sources, *weights_by_neuron.values(), strict=True)
    ][:_MAX_SOURCES]
    notation = snapshot.notation
    thresholds = snapshot.stored_threshold[list(map(snapshot.get_node_index, weights_by_neuron))]
    values = map(notation.to_threshold_or_bias, thresholds.tolist())
    notes = []
    if omitted_count := len(sources) - len(rows):
        notes.append(f"… and {format_count(omitted_count, 'more weight')} for each neuron")
    return {
        "title": "",
        "header": ["from", *map(truncate_name, weights_by_neuron)],
        "rows": [*rows, [notation.name, *map(format_compact_number, values)]],
        "notes": notes,
    }


def _serialize_prediction_table(result: TrainingResult) -> ResultTable:
    """Return each row with its outputs under the kept weights, and its target or its verdict."""
    network = Network.from_snapshot(result.replay.start.with_parameters(result.kept_parameters))
    inputs = result.problem.rows
    outputs = compute_outputs(network, inputs).outputs
    targets = result.targets.values
    rows = []
    for index, values in enumerate(np.hstack([inputs, outputs]).tolist()):
        if targets is not None:
            verdict = ", ".join(map(format_compact_number, targets[index]))
        else:
            verdict = "✗" if result.score.is_wrong[index] else "✓"
        rows.append([str(index + 1), *map(format_compact_number, values), verdict])
    names = map(truncate_name, [*network.inputs, *network.outputs])
    return {
        "title": "Each row, in z-scores" if result.scaling else "Each row",
        "header": ["row", *names, "right" if targets is None else "target"],
        "rows": rows,
        "notes": [],
    }
