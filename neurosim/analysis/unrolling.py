"""Unrolling a network in time: a copy of each node for each tick, which leaves no loop."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from neurosim import limits
from neurosim.arrays import Array, is_ternary
from neurosim.engines.budget import OBJECT_OPERATIONS, charge_work_budget, check_memory_budget
from neurosim.errors import InvalidValueError
from neurosim.model.snapshot import Snapshot
from neurosim.network import Network

_ELEMENT_BYTES = 600  # of one node or synapse of an unrolled network
_TASK = "unrolling the network in time"


class Moment(NamedTuple):
    """The output of one node at one tick."""

    tick: int
    node: int

    def __str__(self) -> str:
        return f"{self.node}@{self.tick}"


type Dependency = tuple[Moment, float | None]  # with its weight, which is None for a veto
type LeafPredicate = Callable[[Moment], bool]


def is_input_or_initial_value(snapshot: Snapshot, moment: Moment) -> bool:
    """Return whether `moment` is an input or an initial value, and so has no dependencies."""
    return moment.tick == 0 or not snapshot.is_neuron[moment.node]


def build_leaf_value_matrix(snapshot: Snapshot, leaves: list[Moment], input_levels: Array) -> Array:
    """Return rows x `leaves`, where `input_levels` has a column for each leaf that is an input."""
    nodes = [moment.node for moment in leaves]
    if len(nodes) == input_levels.shape[1]:
        return input_levels
    initial = snapshot.initial[nodes]
    if is_ternary(initial):
        initial = initial.astype(np.int8)
    rows = np.tile(initial, (len(input_levels), 1))
    rows[:, ~snapshot.is_neuron[nodes]] = input_levels
    return rows


def collect_temporal_dependencies(
    snapshot: Snapshot,
    outputs: Iterable[Moment],
    stop_at: LeafPredicate,
    max_synapses: int = limits.MAX_UNROLLED_SYNAPSES,
) -> dict[Moment, list[Dependency]]:
    """Return the direct dependencies of each moment, from `outputs` back to the leaves."""
    if reason := snapshot.retained_output_reason:
        raise InvalidValueError(
            f"cannot analyze every history: {reason}; run it tick by tick",
            id="not_unrollable",
            reason=reason,
        )
    snapshot.require_standard_behavior("analyze every input history")
    dependencies: dict[Moment, list[Dependency]] = {}
    stack = list(outputs)
    synapse_count = 0
    while stack:
        moment = stack.pop()
        if moment in dependencies:
            continue
        direct: list[Dependency] = []
        if not stop_at(moment):
            # Windows multiply the synapses, so even one moment can exceed the limit many times.
            remaining = max_synapses - synapse_count
            direct += islice(_iter_source_nodes_and_ticks(snapshot, moment), remaining + 1)
        dependencies[moment] = direct
        stack += [source for source, _ in direct]
        synapse_count += len(direct)
        if synapse_count > max_synapses:
            raise InvalidValueError(
                f"unrolled in time, the network has over {max_synapses:,} synapses, "
                "which is too many to analyse",
                id="too_large_to_unroll",
                max_synapses=max_synapses,
            )
        check_memory_budget(_ELEMENT_BYTES * (synapse_count + len(dependencies)), _TASK)
    charge_work_budget(OBJECT_OPERATIONS * (synapse_count + 2 * len(dependencies)), _TASK)
    return dependencies


def unroll_network(
    snapshot: Snapshot, outputs: Iterable[Moment], stop_at: LeafPredicate
) -> tuple[Network, list[Moment]]:
    """Return a network without loops that computes `outputs`, and the leaves that it reads."""
    outputs = list(dict.fromkeys(outputs))
    dependencies = collect_temporal_dependencies(snapshot, outputs, stop_at)
    unrolled = Network()
    leaves = []
    for moment in sorted(dependencies):
        name = str(moment)
        if stop_at(moment):
            unrolled.add_input(name)
            leaves.append(moment)
            continue
        unrolled.add_neuron(name, snapshot.threshold[moment.node], snapshot.activation[moment.node])
        for source, weight in dependencies[moment]:
            if weight is None:
                unrolled.connect(
                    _get_or_add_veto_source(unrolled, snapshot, source), name, veto=True
                )
            else:
                unrolled.connect(str(source), name, weight)
    unrolled.outputs = map(str, outputs)
    return unrolled, leaves


def _iter_source_nodes_and_ticks(snapshot: Snapshot, moment: Moment) -> Iterator[Dependency]:
    tick, node = moment
    for synapse in snapshot.get_incoming_indices(node):
        source = int(snapshot.source[synapse])
        sent_tick = tick - int(snapshot.delay[synapse])
        is_veto = snapshot.veto[synapse]
        weight = None if is_veto else float(snapshot.weight[synapse])
        window = 1 if is_veto else snapshot.window[node]
        for past_tick in range(max(sent_tick - window + 1, 0), sent_tick + 1):
            yield Moment(past_tick, source), weight
    # A refractory period is equivalent to vetoes from the neuron's recent outputs.
    for past_tick in range(max(tick - snapshot.refractory[node], 0), tick):
        yield Moment(past_tick, node), None


def _get_or_add_veto_source(unrolled: Network, snapshot: Snapshot, moment: Moment) -> str:
    """Return the name of a node that is on exactly when `moment` is, and add it if necessary.

    An input is on above 0, so a sigmoid's 0.3 would veto if it were passed in as a leaf.
    """
    midpoint = snapshot.node_midpoints[moment.node]
    if midpoint == 0:
        return str(moment)
    name = f"{moment} on"
    if name not in unrolled:
        unrolled.add_neuron(name, midpoint, strict=True)
        unrolled.connect(str(moment), name)
    return name
