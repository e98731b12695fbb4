"""The records of a run in which weights change: their arithmetic at a tick, and their plot."""

import numpy as np

from neurosim.editor.protocol.records import WeightChangeRecord, WeightCurve
from neurosim.editor.records.drawing import Drawing
from neurosim.editor.records.serialization import serialize_text_spans
from neurosim.engines.history import History
from neurosim.reporting.formatting import format_compact_number, round_for_display
from neurosim.simulation.explanation import Explanation
from neurosim.simulation.weight_changes import MAX_LISTED_CHANGES
from neurosim.simulation.weight_report import format_synapse_name

MAX_WEIGHT_CURVES = 10
_MAX_PLOTTED_MAGNITUDE = 1e300  # the page subtracts two weights to scale its axis


def serialize_weight_changes(explanation: Explanation) -> list[WeightChangeRecord]:
    """Return the arithmetic of the first changes of a neuron's incoming weights."""
    changes = explanation.weight_changes[:MAX_LISTED_CHANGES]
    lines = (change.build_arithmetic_spans(format_compact_number) for change in changes)
    return list(map(serialize_text_spans, lines))


def serialize_weight_curves(history: History, drawing: Drawing) -> list[WeightCurve]:
    """Return the weight at each tick, for the first drawn synapses that learn."""
    snapshot = history.get_snapshot(0)
    indices = drawing.synapses[snapshot.learning_mask[drawing.synapses]][:MAX_WEIGHT_CURVES]
    curves: list[WeightCurve] = []
    for index in indices.tolist():
        weights = history.compute_weights_by_tick(index)
        weights = np.clip(weights, -_MAX_PLOTTED_MAGNITUDE, _MAX_PLOTTED_MAGNITUDE)
        curves.append(
            {
                "label": format_synapse_name(snapshot, index),
                "weights": list(map(round_for_display, weights.tolist())),
            }
        )
    return curves
