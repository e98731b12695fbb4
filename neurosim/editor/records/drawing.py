"""The record of a network's diagram. A large network is cut to the part nearest the outputs."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from neurosim.arrays import Floats, Integers
from neurosim.editor.advice import truncate_long_text
from neurosim.editor.protocol.records import (
    DrawingRecord,
    EdgeRecord,
    NodeOutputs,
    NodeRecord,
    ParameterLabels,
    ScenarioTable,
)
from neurosim.editor.records.serialization import SizeBudget
from neurosim.model.element import Scalar
from neurosim.model.neuron import Neuron
from neurosim.model.snapshot import Snapshot
from neurosim.model.synapse import Synapse, get_synapse_type_name
from neurosim.model.synapse_types import get_parameter_defaults
from neurosim.network import Network
from neurosim.reporting.formatting import (
    escape_control_characters,
    format_compact_number,
    format_count,
)
from neurosim.scenario.schema import NeuronSpec
from neurosim.visualization.diagrams.diagram import (
    classify_synapse_effect,
    format_neuron_parameters,
    format_synapse_label,
)
from neurosim.visualization.diagrams.placement import (
    Point,
    compute_node_positions,
    find_pixel_positions,
)
from neurosim.visualization.diagrams.routing import compute_edge_bends

MAX_NODES = 300
_MAX_SYNAPSES = 3000
MAX_LABELED_SYNAPSES = 60  # with more, only those of the selected neuron have labels
_BYTES_PER_ELEMENT = 1000  # the budget of a node or a synapse, including its steps
_SIGN_SYMBOLS = {1: "+", -1: "-"}


def compute_drawn_positions(
    network: Network,
    layout: Mapping[str, Sequence[float]],
    image_shape: tuple[int, int] | None,
    max_nodes: int = MAX_NODES,
) -> dict[str, Point]:
    """Return the position of each node that the page draws, in the network's order."""
    if not len(network):
        return {}
    if len(network) <= max_nodes:
        return compute_node_positions(network, layout, image_shape)
    snapshot = network.snapshot()
    subgraph = Network()
    nodes = _select_nodes_near_outputs(snapshot, max_nodes)
    for node in nodes:
        if snapshot.is_neuron[node]:
            subgraph.add_neuron(snapshot.names[node], 0)
        else:
            subgraph.add_input(snapshot.names[node])
    synapses = _find_synapses_among(snapshot, nodes)[-_MAX_SYNAPSES:]
    if len(synapses):
        sources = snapshot.get_node_names(snapshot.source[synapses])
        subgraph.connect_many(sources, snapshot.get_node_names(snapshot.target[synapses]))
    return compute_node_positions(subgraph, layout)


class Drawing:
    """The drawn part of a network.

    `nodes` and `synapses` are indices into the network's snapshot. `index_by_name` gives the index
    by which other records refer to a drawn node. With `scope_nodes`, the canvas shows only those,
    so they are drawn first and no layout is computed.
    """

    def __init__(
        self,
        network: Network,
        budget: SizeBudget,
        layout: Mapping[str, Sequence[float]],
        image_shape: tuple[int, int] | None = None,
        scope_nodes: Sequence[str] | None = None,
    ) -> None:
        snapshot = network.snapshot()
        self._snapshot = snapshot
        self._neurons: dict[int, Neuron] = {}  # by node; making them for each frame is slow
        max_elements = max(budget.remaining // _BYTES_PER_ELEMENT, 8)
        max_nodes = min(MAX_NODES, max_elements // 4)
        max_synapses = min(_MAX_SYNAPSES, max_elements)
        if scope_nodes is None:
            positions = compute_drawn_positions(network, layout, image_shape, max_nodes)
        else:
            nodes = _select_nodes_near_scope(snapshot, scope_nodes, max_nodes)
            positions = dict.fromkeys(snapshot.get_node_names(nodes), (0.0, 0.0))
        self.index_by_name = {name: index for index, name in enumerate(positions)}
        self.nodes = list(map(snapshot.get_node_index, positions))
        self.synapses = _find_synapses_among(snapshot, self.nodes)[-max_synapses:]
        if len(self.nodes) < len(network):
            share = f"{len(self.nodes):,} of {format_count(len(network), 'node')}"
            if scope_nodes is None:
                budget.omissions.append(f"The picture has {share}, those nearest to the outputs.")
            else:
                budget.omissions.append(f"Why has {share}; open an instance to follow it further.")
        if len(self.synapses) < len(snapshot.source) and scope_nodes is None:
            share = f"{len(self.synapses):,} of {format_count(len(snapshot.source), 'synapse')}"
            budget.omissions.append(f"{share} are drawn; the sums count them all.")
        self.record: DrawingRecord = {
            "nodes": self._serialize_nodes(positions, image_shape),
            "edges": self._serialize_edges(list(positions.values())),
            "isDense": len(self.synapses) > MAX_LABELED_SYNAPSES,
        }
        budget.charge(self.record)

    def serialize_parameter_labels(
        self, parameters: Floats, is_training: bool = False
    ) -> ParameterLabels:
        """Return the labels and line styles for a vector such as `Snapshot.parameters`."""
        snapshot = self._snapshot.with_parameters(parameters)
        weights = snapshot.stored_weight[self.synapses].tolist()
        delays = snapshot.delay[self.synapses].tolist()
        vetoes = snapshot.veto[self.synapses].tolist()
        shows_weights = is_training or bool((snapshot.stored_weight != 1)[~snapshot.veto].any())
        max_weight = max(map(abs, weights), default=0) or 1
        strengths = [
            round(9 * (abs(weight) / max_weight)) if shows_weights else 3 for weight in weights
        ]
        effects = map(classify_synapse_effect, weights, vetoes, strict=True)
        return {
            "nodeParameters": [self._format_node_parameters(snapshot, node) for node in self.nodes],
            "weights": [
                format_synapse_label(
                    weight if shows_weights else None, delay, veto, format_compact_number
                )
                for weight, delay, veto in zip(weights, delays, vetoes, strict=True)
            ],
            "effects": "".join(effect[0] for effect in effects),
            "strengths": "".join(map(str, strengths)),
        }

    def serialize_node_outputs(self, values: list[float]) -> NodeOutputs:
        """Return the outputs `values` of the drawn nodes, with their states and signs."""
        on_flags = (values > self._snapshot.node_midpoints[self.nodes]).tolist()
        return {
            "values": list(map(format_compact_number, values)),
            "on": "".join("1" if is_on else "0" for is_on in on_flags),
            "signs": "".join(_SIGN_SYMBOLS.get(sign, "0") for sign in np.sign(values).tolist()),
        }

    def _serialize_nodes(
        self, positions: dict[str, Point], image_shape: tuple[int, int] | None
    ) -> list[NodeRecord]:
        snapshot = self._snapshot
        pixels = find_pixel_positions(snapshot.names, snapshot.inputs.tolist(), image_shape)
        depths = {node: depth for depth, layer in enumerate(snapshot.layers, 1) for node in layer}
        return [
            {
                "name": name,
                "label": truncate_long_text(escape_control_characters(name)),
                "isInput": not snapshot.is_neuron[node],
                "isOutput": bool(node in snapshot.outputs),
                "isPixel": node in pixels and len(pixels) > 3,
                "position": position,
                "layer": depths.get(node, 0),
                "options": self._serialize_neuron_options(node),
            }
            for node, (name, position) in zip(self.nodes, positions.items(), strict=True)
        ]

    def _serialize_neuron_options(self, node: int) -> ScenarioTable:
        """Return the threshold or bias, and the other options that differ from their defaults."""
        if not self._snapshot.is_neuron[node]:
            return {}
        neuron = self._snapshot.make_neuron(node)
        options = {key: getattr(neuron, key, None) for key in NeuronSpec.model_fields}
        options["activation"] = neuron.activation.name
        options["strict"] = getattr(neuron.activation, "strict", None)
        changed = {
            key: value
            for key, value in options.items()
            if key not in ("threshold", "bias")
            and value not in (None, NeuronSpec.model_fields[key].default)
        }
        notation = self._snapshot.notation.name
        return {notation: options[notation]} | changed

    def _serialize_edges(self, positions: list[Point]) -> list[EdgeRecord]:
        snapshot = self._snapshot
        synapses = self.synapses.tolist()
        endpoints = [
            (
                self.index_by_name[snapshot.names[snapshot.source[synapse]]],
                self.index_by_name[snapshot.names[snapshot.target[synapse]]],
            )
            for synapse in synapses
        ]
        bends = compute_edge_bends(positions, endpoints)
        parallel_counts = Counter[tuple[int, int]]()
        edges: list[EdgeRecord] = []
        for synapse, (source, target), bend in zip(synapses, endpoints, bends, strict=True):
            edges.append(
                {
                    "source": source,
                    "target": target,
                    "index": parallel_counts[source, target],
                    "bend": bend,
                    "options": _serialize_synapse_options(snapshot.make_synapse(synapse)),
                }
            )
            parallel_counts[source, target] += 1
        return edges

    def _format_node_parameters(self, snapshot: Snapshot, node: int) -> list[str]:
        if not snapshot.is_neuron[node]:
            return []
        if node not in self._neurons:
            self._neurons[node] = snapshot.make_neuron(node)
        neuron = self._neurons[node]
        neuron.threshold = snapshot.stored_threshold[node]
        return format_neuron_parameters(neuron, snapshot.notation, format_compact_number)


def _serialize_synapse_options(synapse: Synapse) -> ScenarioTable:
    """Return the settings that differ from their defaults, and a subclass's type and parameters."""
    cls = type(synapse)
    defaults = {**get_parameter_defaults(cls), **get_parameter_defaults(Synapse)}
    options: ScenarioTable = {
        key: value
        for key, default in defaults.items()
        if isinstance(value := getattr(synapse, key, None), Scalar) and value != default
    }
    return options if cls is Synapse else {"type": get_synapse_type_name(cls)} | options


def _find_synapses_among(snapshot: Snapshot, nodes: list[int]) -> Integers:
    return np.flatnonzero(np.isin(snapshot.source, nodes) & np.isin(snapshot.target, nodes))


def _select_nodes_near_outputs(snapshot: Snapshot, max_nodes: int) -> list[int]:
    return _add_nearest_sources(
        snapshot, snapshot.outputs[: max(max_nodes // 2, 1)].tolist(), max_nodes
    )


def _select_nodes_near_scope(snapshot: Snapshot, names: Sequence[str], max_nodes: int) -> list[int]:
    if len(snapshot.names) <= max_nodes:
        return list(range(len(snapshot.names)))
    nodes = [
        *map(snapshot.get_node_index, names),
        *snapshot.outputs.tolist(),
        *snapshot.inputs.tolist(),
    ]
    return _add_nearest_sources(snapshot, list(dict.fromkeys(nodes))[:max_nodes], max_nodes)


def _add_nearest_sources(snapshot: Snapshot, queue: list[int], max_nodes: int) -> list[int]:
    """Search breadth-first from the nodes in `queue`, against the direction of the synapses."""
    for node in queue:  # the queue grows during the loop
        sources = dict.fromkeys(snapshot.source[snapshot.get_incoming_slice(node)].tolist())
        queue += [source for source in sources if source not in queue][: max_nodes - len(queue)]
        if len(queue) == max_nodes:
            break
    return sorted(queue)
