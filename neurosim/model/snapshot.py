"""A network at one moment, as immutable arrays: for the compiled engine, histories and copies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

import numpy as np

from neurosim.arrays import Array, Booleans, Floats, Integers
from neurosim.errors import InvalidValueError, make_unknown_name_error
from neurosim.model.activations import Activation, AllOrNone
from neurosim.model.element import GraphElement
from neurosim.model.graph import get_only_synapse
from neurosim.model.neuron import Neuron, Node, to_node_name
from neurosim.model.notation import THRESHOLD, Notation
from neurosim.model.registry import is_built_in
from neurosim.model.subclasses import (
    ElementGroup,
    copy_base_slots,
    has_learning_rule,
    list_signal_overrides,
    list_training_overrides,
    restore_element_groups,
)
from neurosim.model.synapse import Synapse
from neurosim.model.update_order import SYNCHRONOUS, UpdateOrder, select_updated_neuron_index
from neurosim.reporting.formatting import format_count, format_truncated_list

_MAX_LISTED_LOOP_NODES = 8


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """Nodes are indexed in the order of `names`, and synapses are sorted by target.

    Code that computes what a network does reads `weight` and `threshold`. Those raise an error if
    a subclass computes something else. Code that only shows or copies the numbers reads
    `stored_weight` and `stored_threshold`.
    """

    names: list[str]
    inputs: Integers
    outputs: Integers

    # One entry for each node. An input's entries are placeholders.
    activation: list[Activation]
    stored_threshold: Floats
    window: Integers
    refractory: Integers
    initial: Floats
    learning_rate: Floats  # NaN where the training's rate applies
    learn_threshold: Booleans
    holds_on_tie: Booleans

    # One entry for each synapse.
    source: Integers
    target: Integers
    stored_weight: Floats  # 0 for a veto
    delay: Integers
    veto: Booleans
    plastic: Booleans

    notation: Notation = THRESHOLD
    update_order: UpdateOrder = SYNCHRONOUS
    subclass_groups: tuple[ElementGroup, ...] = ()

    # The rest of the objects' state, which no engine reads. None stands for the defaults.
    key: Integers | None = None  # for each synapse, its key among the parallel ones
    masked_weight: Floats | None = None  # for each veto, its weight once it is no longer a veto
    last_change: Floats | None = None  # for each of the `parameters`

    _structure_cache: dict[object, Any] = field(default_factory=dict, init=False)
    _parameter_cache: dict[object, Any] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        nodes = format_count(len(self.names), "node")
        return f"Snapshot({nodes}, {format_count(len(self.source), 'synapse')})"

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Pickle the fields, without the caches."""
        return type(self), tuple(getattr(self, item.name) for item in fields(self) if item.init)

    # Caches

    def cache_by_structure[Result](self, compute: Callable[[Snapshot], Result]) -> Result:
        """Return `compute(self)`, cached for all snapshots that differ only in `parameters`."""
        return self._get_or_compute_cached(self._structure_cache, compute)

    def cache_by_parameters[Result](self, compute: Callable[[Snapshot], Result]) -> Result:
        """Return `compute(self)`, cached until the weights or thresholds change."""
        return self._get_or_compute_cached(self._parameter_cache, compute)

    def _get_or_compute_cached[Result](
        self, cache: dict[object, Any], compute: Callable[[Snapshot], Result]
    ) -> Result:
        if compute not in cache:
            cache[compute] = compute(self)
        return cache[compute]  # type: ignore[no-any-return]

    # Subclasses

    @property
    def weight(self) -> Floats:
        """The weights, if each synapse always delivers weight × value."""
        self.require_standard_behavior()
        return self.stored_weight

    @property
    def threshold(self) -> Floats:
        """The thresholds, if each neuron compares the sum of its terms with one."""
        self.require_standard_behavior()
        return self.stored_threshold

    def require_standard_behavior(self, action: str = "analyze the network by its weights") -> None:
        """Raise "cannot `action`" unless the arrays alone determine every output."""
        if reason := self.custom_behavior_reason:
            raise InvalidValueError(
                f"cannot {action}: {reason}; a simulation under a stimulus shows what it does",
                id="custom_behavior",
                reason=reason,
            )

    @cached_property
    def custom_behavior_reason(self) -> str | None:
        """Why the arrays alone do not determine every output; None if they do."""
        return self.describe_first_override(list_signal_overrides) or self._learning_reason

    @cached_property
    def custom_training_reason(self) -> str | None:
        """Why a training does not follow from the arrays and the rule alone; None if it does."""
        return self.custom_behavior_reason or self.describe_first_override(list_training_overrides)

    def describe_first_override(self, list_overrides: Callable[[type], list[str]]) -> str | None:
        """Name the first element for whose class `list_overrides` lists a method, if any."""
        for group in self.subclass_groups:
            if names := list_overrides(group.cls):
                return f"{self._describe_element(group.indices[0])} overrides {names[0]}"
        return None

    @cached_property
    def _learning_reason(self) -> str | None:
        if not self.subclass_groups or not self.learning_mask.any():
            return None
        return f"{self._describe_element(int(self.learning_mask.argmax()))} learns in time"

    def _describe_element(self, index: int) -> str:
        """Return a phrase such as `the HebbSynapse 'a' -> 'y'`, for an index in `parameters`."""
        if index < len(self.source):
            nodes = [self.source[index], self.target[index]]
        else:
            nodes = [index - len(self.source)]
        names = " -> ".join(map(repr, self.get_node_names(nodes)))
        (group,) = self._select_element_groups(index)
        return f"the {group.cls.__name__} {names}"

    def _mask_elements_by_class(self, predicate: Callable[[type], object]) -> Booleans:
        """Return, for each of the `parameters`, whether its element's subclass has `predicate`."""
        mask = np.zeros(len(self.source) + len(self.names), dtype=bool)
        for group in self.subclass_groups:
            mask[group.indices] = bool(predicate(group.cls))
        return mask

    @cached_property
    def learning_mask(self) -> Booleans:
        """For each synapse, whether a simulation calls its own `compute_weight_change`."""
        has_rule = self._mask_elements_by_class(has_learning_rule)[: len(self.source)]
        return has_rule & self.plastic & ~self.veto

    @cached_property
    def custom_carry_mask(self) -> Booleans:
        """For each synapse, whether it may deliver something other than weight × value."""
        return self._mask_elements_by_class(list_signal_overrides)[: len(self.source)] & ~self.veto

    @cached_property
    def custom_response_mask(self) -> Booleans:
        """For each node, whether it may respond otherwise than `Neuron` does."""
        return self._mask_elements_by_class(list_signal_overrides)[len(self.source) :]

    @cached_property
    def custom_training_mask(self) -> Booleans:
        """For each of the `parameters`, whether a subclass computes or applies its corrections."""
        return self._mask_elements_by_class(list_training_overrides)

    def list_active_synapse_groups(self) -> list[int]:
        """Return the positions of the `subclass_groups` whose methods a simulation calls."""
        is_active = self.learning_mask | self.custom_carry_mask
        return [
            position
            for position, group in enumerate(self.subclass_groups)
            if issubclass(group.cls, Synapse) and is_active[group.indices].any()
        ]

    @cached_property
    def is_stateful(self) -> bool:
        """Whether a simulation calls methods of subclasses, which may change the network."""
        classes = [group.cls for group in self.subclass_groups]
        return any(has_learning_rule(cls) or list_signal_overrides(cls) for cls in classes)

    @cached_property
    def has_user_classes(self) -> bool:
        """Whether some element belongs to a subclass that is not part of neurosim."""
        return not all(is_built_in(group.cls) for group in self.subclass_groups)

    def _select_element_groups(self, index: int) -> list[ElementGroup]:
        """Return a group of only the element with that index; none if it is of a base class."""
        for group in self.subclass_groups:
            position = int(group.indices.searchsorted(index))
            if position < len(group.indices) and group.indices[position] == index:
                return [group.select_element(position)]
        return []

    def _convert_to_subclass[Element: GraphElement](self, element: Element, index: int) -> Element:
        """Return `element` with the class and the added attributes of the one with that index."""
        for group in self._select_element_groups(index):
            instance: Element = object.__new__(group.cls)
            copy_base_slots(element, instance)
            restore_element_groups([group], {index: instance})
            return instance
        return element

    # Nodes

    @cached_property
    def _node_indices(self) -> dict[str, int]:
        return {name: node for node, name in enumerate(self.names)}

    def get_node_index(self, node: Node) -> int:
        name = to_node_name(node)
        if name not in self._node_indices:
            raise make_unknown_name_error("node", name, self.names)
        return self._node_indices[name]

    def get_node_names(self, nodes: Iterable[int]) -> list[str]:
        return [self.names[node] for node in nodes]

    @cached_property
    def input_names(self) -> list[str]:
        return self.get_node_names(self.inputs.tolist())

    @cached_property
    def output_names(self) -> list[str]:
        return self.get_node_names(self.outputs.tolist())

    @cached_property
    def is_neuron(self) -> Booleans:
        mask = np.ones(len(self.names), dtype=bool)
        mask[self.inputs] = False
        return mask

    @cached_property
    def neurons(self) -> Integers:
        return np.flatnonzero(self.is_neuron)

    def make_neuron(self, node: int) -> Neuron:
        """Return a copy of that neuron, with its class and state. It belongs to no network."""
        return self._convert_to_subclass(self.make_base_neuron(node), len(self.source) + node)

    def make_base_neuron(self, node: int) -> Neuron:
        """Return a new `Neuron` with that node's settings, whatever its subclass."""
        rate = self.learning_rate[node]
        return Neuron(
            self.stored_threshold[node],
            self.activation[node],
            self.window[node],
            self.refractory[node],
            self.initial[node],
            None if np.isnan(rate) else rate,
            self.learn_threshold[node],
            "hold" if self.holds_on_tie[node] else None,
        )

    def select_updated_node(self, tick: int) -> int | None:
        """Return the only neuron that is updated at `tick`, or None if all neurons are."""
        if not self.update_order.is_asynchronous or not len(self.neurons):
            return None
        index = select_updated_neuron_index(self.update_order, tick, len(self.neurons))
        return int(self.neurons[index])

    # Synapses

    @cached_property
    def indptr(self) -> Integers:
        """As in a CSR matrix, the synapses into node n are `indptr[n]:indptr[n + 1]`."""
        return np.searchsorted(self.target, np.arange(len(self.names) + 1))

    def make_synapse(self, index: int) -> Synapse:
        """Return a copy of that synapse, with its class and state. It belongs to no network."""
        synapse = Synapse(
            self.stored_weight[index], self.delay[index], self.veto[index], self.plastic[index]
        )
        synapse._source = self.names[self.source[index]]
        synapse._target = self.names[self.target[index]]
        return self._convert_to_subclass(synapse, index)

    def get_synapse_index(self, source: Node, target: Node, key: int | None = None) -> int:
        """Return the index of the synapse that `Network.synapse` returns for these arguments."""
        source_index = self.get_node_index(source)
        target_index = self.get_node_index(target)
        incoming = self.get_incoming_slice(target_index)
        indices = (incoming.start + np.flatnonzero(self.source[incoming] == source_index)).tolist()
        keys = [0] * len(indices) if self.key is None else self.key[indices].tolist()
        bundle: dict[int, int] = dict(zip(keys, indices, strict=True))
        return get_only_synapse(bundle, self.names[source_index], self.names[target_index], key)

    def get_incoming_slice(self, node: int) -> slice:
        return slice(self.indptr[node], self.indptr[node + 1])

    def get_incoming_indices(self, node: int) -> range:
        return range(self.indptr[node], self.indptr[node + 1])

    def sum_weights_by_input(self, node: int) -> Floats:
        """Return the weight from each input to `node`, with parallel synapses summed."""
        incoming = self.get_incoming_slice(node)
        totals = np.bincount(self.source[incoming], self.weight[incoming], len(self.names))
        return totals[self.inputs].astype(float)

    # Parameters

    @cached_property
    def parameters(self) -> Floats:
        """All that training can change, in one read-only vector: weights, then thresholds."""
        parameters = np.concatenate([self.stored_weight, self.stored_threshold])
        parameters.flags.writeable = False
        return parameters

    def get_parameter_indices(self, node: int) -> list[tuple[str | None, int]]:
        """Return (source name, index in `parameters`) for each weight into a neuron.

        The last entry is the threshold, and has no source.
        """
        synapses = [index for index in self.get_incoming_indices(node) if not self.veto[index]]
        sources = self.get_node_names(self.source[synapses])
        return [*zip(sources, synapses, strict=True), (None, len(self.source) + node)]

    def with_parameters(self, parameters: Floats) -> Self:
        """Return a snapshot of the same structure, with a copy of `parameters`."""
        parameters = parameters.copy()
        parameters.flags.writeable = False
        return self._copy_with_changes_keeping_caches(
            parameters=parameters,
            stored_weight=parameters[: len(self.source)],
            stored_threshold=parameters[len(self.source) :],
            _parameter_cache={},
        )

    def with_state(self, **fields: Any) -> Self:
        """Return a snapshot of the same structure, with other weights, thresholds or groups."""
        snapshot = self._copy_with_changes_keeping_caches(**fields, _parameter_cache={})
        vars(snapshot).pop("parameters", None)
        return snapshot

    def has_same_structure(self, other: Snapshot) -> bool:
        """Return whether `with_parameters` or `with_state` derived both from one snapshot."""
        return self._structure_cache is other._structure_cache

    def with_momentum_terms(self, changes: Floats) -> Self:
        return self._copy_with_changes_keeping_caches(last_change=changes.copy())

    def _copy_with_changes_keeping_caches(self, **changes: object) -> Self:
        """Like `dataclasses.replace`, for fields that no cached property depends on."""
        snapshot = object.__new__(type(self))
        vars(snapshot).update(vars(self), **changes)
        return snapshot

    # Activations

    @cached_property
    def node_midpoints(self) -> Floats:
        """For each node, the output above which it is on."""
        return np.array([activation.midpoint for activation in self.activation], dtype=float)

    def binarize_outputs(self, outputs: Array) -> Booleans:
        """Return which of the values in `outputs` (rows x outputs) count as on."""
        return outputs > self.node_midpoints[self.outputs]

    @cached_property
    def all_or_none_mask(self) -> Booleans:
        """For each node, whether it is a neuron that can emit only -1, 0 or 1."""
        # A subclass that overrides `value` or `off` may emit anything.
        is_ternary = [
            type(activation).value is AllOrNone.value and activation.off in (0, -1)
            for activation in self.activation
        ]
        is_standard_neuron = self.is_neuron & ~self.custom_response_mask
        return np.where(is_standard_neuron, np.array(is_ternary, dtype=bool), False)

    @cached_property
    def custom_activations(self) -> list[Activation]:
        """The distinct activation objects of user-defined classes."""
        distinct = {id(activation): activation for activation in self.activation}.values()
        return [activation for activation in distinct if not is_built_in(activation)]

    @cached_property
    def off_level(self) -> int:
        """The input value for false: -1 if the inputs feed only bipolar neurons, or else 0."""
        targets = set(self.target[~self.is_neuron[self.source]].tolist())
        is_bipolar = targets and all(self.activation[node].lowest == -1 for node in targets)
        return -1 if is_bipolar else 0

    # Topology

    @cached_property
    def _topological_layers_and_loop(self) -> tuple[list[list[int]], list[int]]:
        if not len(self.neurons):
            return [], []
        if not self.is_neuron[self.source].any():
            return [self.neurons.tolist()], []
        sorter: TopologicalSorter[int] = TopologicalSorter()
        for node in self.neurons.tolist():
            sources = self.source[self.get_incoming_slice(node)]
            sorter.add(node, *sources[self.is_neuron[sources]].tolist())
        try:
            sorter.prepare()
        except CycleError as error:
            return [], error.args[1]
        layers = []
        while layer := sorted(sorter.get_ready()):
            layers.append(layer)
            sorter.done(*layer)
        return layers, []

    @property
    def layers(self) -> list[list[int]]:
        """The neurons, each in the first layer after all of its sources. Empty with a loop."""
        return self._topological_layers_and_loop[0]

    @property
    def loop(self) -> list[str]:
        """The names along one loop, with the first repeated at the end. Empty if there is none."""
        return self.get_node_names(self._topological_layers_and_loop[1])

    @cached_property
    def topological_order(self) -> Integers:
        """The neurons, layer by layer."""
        return np.array([node for layer in self.layers for node in layer], dtype=np.int64)

    # Timing

    @cached_property
    def unsteady_output_reason(self) -> str | None:
        """Why constant inputs may never lead to constant outputs; None if they always do."""
        if names := self.loop:
            if len(names) > _MAX_LISTED_LOOP_NODES + 1:
                names = [*names[:_MAX_LISTED_LOOP_NODES], "..."]
            return f"the network has a loop ({' -> '.join(map(repr, names))})"
        if names := self.get_node_names(np.flatnonzero(self.refractory)):
            name_list = format_truncated_list(map(repr, names), 3)
            return f"the network has a refractory neuron ({name_list})"
        return self.retained_output_reason or self._learning_reason

    @cached_property
    def retained_output_reason(self) -> str | None:
        """Why a neuron may repeat its previous output, whatever its activation; or None."""
        if self.update_order.is_asynchronous:
            return f'the network updates one neuron at a time (update = "{self.update_order.name}")'
        if names := self.get_node_names(np.flatnonzero(self.holds_on_tie)):
            name_list = format_truncated_list(map(repr, names), 3)
            return f'the network has a neuron with on_tie = "hold" ({name_list})'
        return None

    def require_no_loops_or_refractory(self, action: str) -> None:
        """Raise "cannot `action`" if the network has a loop or a refractory neuron."""
        if self.unsteady_output_reason:
            raise InvalidValueError(
                f"cannot {action}: {self.unsteady_output_reason}, so its output depends on time; "
                "run it tick by tick, with a Simulation or a scenario's [stimulus]",
                id="time_dependent",
                reason=self.unsteady_output_reason,
            )

    @cached_property
    def node_latencies(self) -> Integers:
        """For each node of an acyclic network, the longest path into it in ticks, with windows."""
        latency = np.zeros(len(self.names), dtype=np.int64)
        for node in self.topological_order:
            incoming = self.get_incoming_slice(node)
            if incoming.stop > incoming.start:
                path_lengths = latency[self.source[incoming]] + self.delay[incoming]
                latency[node] = path_lengths.max() + self.window[node] - 1
        return latency

    @cached_property
    def max_latency(self) -> int:
        """The ticks that a signal needs to cross the network; with a loop, a high estimate."""
        if not self.loop:
            return int(self.node_latencies.max(initial=0))
        max_delays = np.zeros(len(self.names), dtype=np.int64)
        np.maximum.at(max_delays, self.target, self.delay + self.window[self.target] - 1)
        return int(min(max_delays.sum(), 100 * max_delays.max()))

    @cached_property
    def history_length(self) -> int:
        """The number of past ticks that a neuron's output can directly depend on."""
        max_signal_age = self.delay.max(initial=1) + self.window.max(initial=1) - 1
        return int(max(max_signal_age, self.refractory.max(initial=0)))
