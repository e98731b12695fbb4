"""The record of one level of a hierarchy, in which each instance is a box with ports."""

from collections import Counter
from collections.abc import Mapping, Sequence

from neurosim.analysis.synthesis.circuit import reserve_unique_name
from neurosim.editor.advice import truncate_long_text
from neurosim.editor.protocol.records import DrawingRecord, ScopeRecord
from neurosim.editor.records.drawing import (
    MAX_LABELED_SYNAPSES,
    MAX_NODES,
    Drawing,
    compute_drawn_positions,
)
from neurosim.editor.records.serialization import SizeBudget
from neurosim.editor.scope import Scope
from neurosim.model.hierarchy import ExpandedInstance, make_node_name_prefix
from neurosim.network import Network
from neurosim.reporting.formatting import escape_control_characters
from neurosim.visualization.diagrams.placement import Point

type Layout = Mapping[str, Sequence[float]]


def create_drawing_with_scope(
    network: Network, budget: SizeBudget, layout: Layout, instance_path: Sequence[str]
) -> Drawing:
    """Return the drawing of `network`, whose `scope` is the level at `instance_path`.

    If an edit has removed that instance, the scope is the nearest level around it. There is no
    scope if `network` has no instances, or if the level is too large to draw.
    """
    hierarchy = network.hierarchy
    opened = _find_innermost_instance(network, tuple(instance_path))
    scope = Scope.from_component(opened.component) if opened else Scope.from_top_level(network)
    is_too_large = bool(hierarchy.instances) and not is_scope_drawable(scope)
    if is_too_large:
        budget.omissions.append(
            f"{opened.component.name if opened else 'The top level'} has more than {MAX_NODES} "
            "nodes and ports, so the instances are drawn as plain neurons."
        )
    if is_too_large or not hierarchy.instances:
        return Drawing(network, budget, layout, network.image_shape)

    positions = scope.compute_positions(scope.written_positions if opened else layout)
    outline, record = _serialize_scope(scope, positions)
    flat_names = (
        opened.node_names if opened else {name: name for name in outline if name in network}
    )
    drawing = Drawing(network, budget, layout, network.image_shape, list(flat_names.values()))
    for node in drawing.record["nodes"]:
        if path := hierarchy.get_instance_path(node["name"]):
            node["instancePath"] = list(path)
    for node in record["nodes"]:
        # The names of boxes and of their inputs can equal those of hidden nodes.
        is_placeholder = "component" in node or ("port" in node and node["port"]["isInput"])
        flat_name = None if is_placeholder else flat_names.get(node["name"])
        record["nodeIndices"].append(drawing.index_by_name.get(flat_name or ""))
    record["edgeIndices"] = _match_scope_edges_to_drawing(record, drawing.record)
    if opened:
        record["path"] = list(opened.path)
        record["component"] = opened.component.name
        components = (item.component for item in hierarchy.expanded_instances)
        record["instanceCount"] = sum(item is opened.component for item in components)
    drawing.record["scope"] = budget.charge(record)
    return drawing


def compute_top_level_positions(network: Network, layout: Layout) -> dict[str, Point]:
    """Return the position of each node and instance that the page draws at the top level."""
    scope = Scope.from_top_level(network)
    if scope.instances and is_scope_drawable(scope):
        return scope.compute_positions(layout)
    return compute_drawn_positions(network, layout, network.image_shape)


def is_scope_drawable(scope: Scope) -> bool:
    """Return whether the nodes, boxes and ports of `scope` are few enough for the page."""
    box_sizes = (
        1 + len(item.sources) + len(item.output_names) for item in scope.instances.values()
    )
    return len(scope.inputs) + len(scope.neurons) + sum(box_sizes) <= MAX_NODES


def _find_innermost_instance(network: Network, path: tuple[str, ...]) -> ExpandedInstance | None:
    """Return the deepest instance along `path`. Inner instances are listed before outer ones."""
    instances = network.hierarchy.expanded_instances
    return next((item for item in instances if item.path == path[: len(item.path)]), None)


def _serialize_scope(scope: Scope, positions: dict[str, Point]) -> tuple[Network, ScopeRecord]:
    """Return a network with a node for each box and port, and its record."""
    owners = scope.output_owners
    outline = Network()
    outline.notation = scope.network.notation
    outline.add_node_copies(scope.network, {name: name for name in scope.inputs + scope.neurons})
    for name in [*scope.instances, *owners]:
        outline.add_input(name)
    for name in scope.neurons:
        for synapse in scope.network.incoming(name):
            outline.add_synapse_copy(synapse, synapse.source, name)
    used_names = set(outline)
    ports = dict(owners)
    for name, instance in scope.instances.items():
        for port, source in instance.sources.items():
            node_name = outline.add_neuron(reserve_unique_name(f"{name}.{port}", used_names)).name
            ports[node_name] = name, port
            if source is not None:
                outline.connect(source, node_name)

    port_positions = {node_name: positions[name] for node_name, (name, _) in ports.items()}
    drawing = Drawing(outline, SizeBudget(), positions | port_positions)
    nodes = drawing.record["nodes"]
    labels = drawing.serialize_parameter_labels(outline.snapshot().parameters)
    outputs = set(scope.outputs)
    for node in nodes:
        name = node["name"]
        node["isOutput"] = name in outputs
        node["isPixel"] = False
        if name in scope.instances:
            node["isInput"] = False
            node["component"] = scope.instances[name].component.name
        elif name in ports:
            instance_name, port = ports[name]
            node["isInput"] = False
            node["options"] = {}
            default_names = (port, make_node_name_prefix(instance_name) + port)
            label = f"{port} → {name}" if name in owners and name not in default_names else port
            node["port"] = {
                "box": drawing.index_by_name[instance_name],
                "name": port,
                "label": truncate_long_text(escape_control_characters(label)),
                "isInput": name not in owners,
            }
    for index, edge in enumerate(drawing.record["edges"]):
        if "port" in nodes[edge["target"]]:
            labels["weights"][index] = ""
    record: ScopeRecord = {
        "nodes": nodes,
        "edges": drawing.record["edges"],
        "isDense": len(outline.synapses) - (len(ports) - len(owners)) > MAX_LABELED_SYNAPSES,
        "labels": labels,
        "path": [],
        "component": None,
        "instanceCount": 1,
        "nodeIndices": [],
        "edgeIndices": [],
    }
    return outline, record


def _match_scope_edges_to_drawing(scope: ScopeRecord, drawing: DrawingRecord) -> list[int | None]:
    """Return the index in `drawing` of each edge. Two inputs may have one source there."""
    indices = {
        (edge["source"], edge["target"], edge["index"]): index
        for index, edge in enumerate(drawing["edges"])
    }
    parallel_counts = Counter[object]()
    matches: list[int | None] = []
    for edge in scope["edges"]:
        source = scope["nodeIndices"][edge["source"]]
        target = scope["nodeIndices"][edge["target"]]
        if source is None or target is None:
            matches.append(None)
            continue
        matches.append(indices.get((source, target, parallel_counts[source, target])))
        parallel_counts[source, target] += 1
    return matches
