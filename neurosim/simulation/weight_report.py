"""The weights that a run has learned, as report blocks and as JSON."""

from typing import Any

import numpy as np

from neurosim.model.snapshot import Snapshot
from neurosim.reporting.blocks import Block, Paragraph
from neurosim.reporting.formatting import (
    NumberFormatter,
    format_count,
    format_number,
    round_for_display,
    truncate_name,
)
from neurosim.simulation.trace import MAX_DIAGRAM_TICKS, Trace, split_timing_diagram_by_width

_MAX_TABULATED_SYNAPSES = 12
_MAX_SERIALIZED_WEIGHTS = 1_000_000  # synapses x ticks; with more, JSON has only the last tick


def format_synapse_name(snapshot: Snapshot, index: int) -> str:
    """Return a label such as `a → y`. A parallel synapse also gets its key."""
    nodes = snapshot.get_node_names([snapshot.source[index], snapshot.target[index]])
    key = 0 if snapshot.key is None else snapshot.key[index]
    return " → ".join(map(truncate_name, nodes)) + (f" #{key}" if key else "")


def build_weight_table(trace: Trace, formatter: NumberFormatter = format_number) -> list[Block]:
    """Return each learning synapse's weight at the ticks at which one changed, and at the last."""
    history = trace.history
    if history is None or not history.ticks:
        return []
    snapshot = history.get_snapshot(0)
    indices = np.flatnonzero(snapshot.learning_mask)
    shown_indices = indices[:_MAX_TABULATED_SYNAPSES].tolist()
    if not shown_indices:
        return []
    weights = np.array(list(map(history.compute_weights_by_tick, shown_indices)))
    is_change = np.diff(weights, prepend=np.nan).any(axis=0)
    is_change[-1] = True
    ticks = np.flatnonzero(is_change)
    notes = []
    if len(ticks) > MAX_DIAGRAM_TICKS // 4:
        ticks = np.linspace(0, history.ticks - 1, 11).round().astype(int)
        notes.append(f"at {len(ticks)} of the {history.ticks:,} ticks")
    if omitted_count := len(indices) - len(shown_indices):
        notes.append(f"… and {format_count(omitted_count, 'more synapse')}")
    rows = [["tick", *map(str, ticks)]]
    for index, row in zip(shown_indices, weights[:, ticks].tolist(), strict=True):
        rows.append([format_synapse_name(snapshot, index), *map(formatter, row)])
    return [*split_timing_diagram_by_width(rows), *map(Paragraph, notes)]


def serialize_learned_weights(trace: Trace) -> list[dict[str, Any]]:
    """Return an entry for each learning synapse, with its `final` weight and, if few, all."""
    history = trace.history
    if history is None or not history.ticks or not history.is_stateful:
        return []
    snapshot = history.get_snapshot_after(history.ticks - 1)
    indices = np.flatnonzero(history.get_snapshot(0).learning_mask).tolist()
    entries = []
    for index in indices:
        entry = {
            "source": snapshot.names[snapshot.source[index]],
            "target": snapshot.names[snapshot.target[index]],
            "final": round_for_display(snapshot.stored_weight.item(index)),
        }
        if len(indices) * history.ticks <= _MAX_SERIALIZED_WEIGHTS:
            weights = history.compute_weights_by_tick(index).tolist()
            entry["by_tick"] = list(map(round_for_display, weights))
        entries.append(entry)
    return entries
