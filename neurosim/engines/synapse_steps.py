"""What one synapse of a subclass does at one tick: it learns, and then it carries.

The events engine takes these steps. Given the nodes' outputs, a synapse depends on no other, so
its past weights can be recomputed from those outputs and need not be stored.
"""

from numbers import Real
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array
from neurosim.errors import InvalidValueError, NumberOverflowError
from neurosim.model.element import Revision
from neurosim.model.snapshot import Snapshot
from neurosim.model.snapshot_conversion import build_object_graph, collect_state_fields
from neurosim.model.synapse import Synapse


class SynapseStep(NamedTuple):
    """What the methods of a synapse returned at one tick."""

    change: float  # from `compute_weight_change`
    term: float  # from `carry`


def apply_weight_change(synapse: Synapse, pre: float, post: float, tick: int) -> float:
    """Ask `synapse` for its weight change, and apply it. Return the change."""
    try:
        change = synapse.compute_weight_change(pre, post)
        change = _check_returned_number(synapse, "compute_weight_change", change)
        if change:
            synapse.adjust(change)
    except OverflowError:
        raise make_weight_overflow_error(synapse, tick) from None
    return change


def carry_checked_value(synapse: Synapse, value: float) -> float:
    """Return `synapse.carry(value)`, or raise an error if an override returned no number."""
    return _check_returned_number(synapse, "carry", synapse.carry(value))


def _check_returned_number(synapse: Synapse, method_name: str, result: object) -> float:
    if type(result) is float:
        return result
    if not isinstance(result, Real | np.bool_):
        raise InvalidValueError(
            f"{type(synapse).__name__}.{method_name} must return a number, got {result!r:.60}",
            id="wrong_return_type",
        )
    return float(result)


def make_weight_overflow_error(synapse: Synapse, tick: int) -> NumberOverflowError:
    return NumberOverflowError(
        f"at tick {tick:,}, the weight of the {type(synapse).__name__} {synapse.source!r} -> "
        f"{synapse.target!r} overflowed the range of a float (about 1e308) or became NaN; bound it "
        "with min_weight and max_weight, or use a decay or a smaller learning_rate",
        id="weight_overflow",
        source=synapse.source,
        target=synapse.target,
        tick=tick,
    )


def get_arriving_value(values: Array, source: int, delay: int, tick: int) -> float:
    """Return `pre`: the output of `source` that arrives at `tick`. `values` is ticks x nodes."""
    return float(values.item(tick - delay, source)) if tick >= delay else 0.0


def replay_synapse_step(
    synapse: Synapse, source: int, target: int, values: Array, tick: int
) -> SynapseStep:
    """Take one tick again with a copy of a synapse, between the nodes with those indices."""
    if synapse.veto:
        return SynapseStep(0.0, 0.0)
    change = 0.0
    if tick and synapse.plastic:
        pre = get_arriving_value(values, source, synapse.delay, tick)
        change = apply_weight_change(synapse, pre, float(values.item(tick, target)), tick)
    return SynapseStep(change, carry_checked_value(synapse, float(values.item(tick, source))))


def replay_ticks_on_objects(snapshot: Snapshot, values: Array, ticks: range) -> Snapshot:
    """Return the network after `ticks`, given its `snapshot` before them and the outputs."""
    graph = build_object_graph(snapshot, None, Revision())
    elements = graph.get_elements()
    for index in np.flatnonzero(snapshot.learning_mask | snapshot.custom_carry_mask).tolist():
        synapse = elements[index]
        assert isinstance(synapse, Synapse)
        source = int(snapshot.source[index])
        target = int(snapshot.target[index])
        for tick in ticks:
            replay_synapse_step(synapse, source, target, values, tick)
    return snapshot.with_state(**collect_state_fields(graph, None, snapshot.veto))
