"""The records of an associative memory: its stored patterns, and a recall tick by tick."""

from itertools import islice
from math import ceil, sqrt

import numpy as np

from neurosim.arrays import Array
from neurosim.editor.advice import truncate_long_text
from neurosim.editor.protocol.records import MemoryRecord, RecallRecord
from neurosim.memory.energy import is_energy_meaningful
from neurosim.memory.recall import Recall
from neurosim.memory.states import get_state_shape
from neurosim.model.pictures import format_picture
from neurosim.reporting.formatting import round_for_display
from neurosim.scenario.resolved import ResolvedScenario

_MAX_NEURONS = 1024
_MAX_PATTERNS = 16
_MAX_ROW_LENGTH = 12  # a longer row of values is wrapped into a square


def serialize_memory(setup: ResolvedScenario) -> MemoryRecord | None:
    """Return the record of a network whose runs are recalls with an energy, or else None."""
    network = setup.network
    if not setup.runs_until_settled or len(network) > _MAX_NEURONS:
        return None
    if not is_energy_meaningful(network):
        return None
    height, width = get_state_shape(network)
    return {
        "neurons": network.neurons,
        "columnCount": ceil(sqrt(width)) if height == 1 and width > _MAX_ROW_LENGTH else width,
        "patterns": [
            {"name": name, "state": _format_state_row(state)}
            for name, state in islice((network.memory or {}).items(), _MAX_PATTERNS)
        ],
    }


def serialize_recall_ticks(recall: Recall, tick_count: int) -> RecallRecord:
    """Return the first `tick_count` ticks of `recall`, and its outcome."""
    assert recall.energy is not None
    snapshot = recall.network.snapshot()
    neuron_indices = {node: index for index, node in enumerate(snapshot.neurons.tolist())}
    updated_nodes = map(snapshot.select_updated_node, range(1, tick_count))
    return {
        "states": [_format_state_row(recall.get_state(tick)) for tick in range(tick_count)],
        "energy": list(map(round_for_display, recall.energy[:tick_count].tolist())),
        "updatedNeurons": [
            None,
            *(None if node is None else neuron_indices[node] for node in updated_nodes),
        ],
        "settledTick": recall.settled_tick,
        "outcome": truncate_long_text(recall.describe_outcome()),
    }


def _format_state_row(state: Array) -> str:
    return format_picture(state[np.newaxis])
