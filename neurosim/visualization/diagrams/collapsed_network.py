"""The graph that a picture draws, in which each collapsed instance is one box."""

from dataclasses import dataclass, field
from typing import NamedTuple

from neurosim.model.hierarchy import ExpandedInstance
from neurosim.model.synapse import Synapse
from neurosim.network import Network
from neurosim.reporting.formatting import truncate_name
from neurosim.visualization.diagrams.diagram import Diagram, Shape, build_network_diagram


class Wire(NamedTuple):
    """The details of an edge that starts or ends at a box."""

    source: str  # the node of the flat network that sends
    port_label: str  # the output that it leaves and the input that it enters
    is_synapse: bool  # False if it ends at a box or at an output, and so has no weight or delay


@dataclass
class CollapsedNetwork:
    """A network whose boxes are placeholder neurons. Without boxes, `graph` is the original."""

    graph: Network
    boxes: dict[str, ExpandedInstance] = field(default_factory=dict)  # by name in `graph`
    containing_boxes: dict[str, str] = field(default_factory=dict)  # of each node inside a box
    wires: dict[Synapse, Wire] = field(default_factory=dict)

    def build_diagram(self) -> Diagram:
        """Return a shape for each node of `graph` and an arrow for each edge, in their order."""
        diagram = build_network_diagram(self.graph)
        for index, name in enumerate(self.graph):
            if box := self.boxes.get(name):
                lines = (truncate_name(".".join(box.path)), truncate_name(box.component.name))
                diagram.shapes[index] = Shape(lines, "group")
            elif name in self.containing_boxes:
                diagram.shapes[index] = Shape((truncate_name(name),), "neuron", is_output=True)
        for index, synapse in enumerate(self.graph.synapses):
            if wire := self.wires.get(synapse):
                arrow = diagram.arrows[index]
                label = wire.port_label
                if wire.is_synapse and arrow.label:
                    label += f" ({arrow.label})"
                diagram.arrows[index] = arrow._replace(label=label)
        return diagram


def collapse_instances(network: Network, expanded_level_count: int) -> CollapsedNetwork:
    """Draw the instances below that many levels as boxes, unless they no longer match `network`.

    An output of the network that is inside a box is also drawn beside the box.
    """
    hierarchy = network.hierarchy
    depth = expanded_level_count + 1
    instances = [item for item in hierarchy.expanded_instances if len(item.path) == depth]
    if not instances or not hierarchy.matches_network(network):
        return CollapsedNetwork(network)

    prefix = "#" * max(map(len, network), default=0)  # no node has such a long name
    box_names = {item.path: f"{prefix}{index}" for index, item in enumerate(instances)}
    collapsed = CollapsedNetwork(Network(), {box_names[item.path]: item for item in instances})
    for name, path in hierarchy.instance_paths.items():
        if len(path) >= depth:
            collapsed.containing_boxes[name] = box_names[path[:depth]]
    _add_visible_nodes_and_boxes(collapsed, network)
    _add_visible_synapses_and_wires(collapsed, network)
    _copy_layout_to_collapsed_graph(collapsed, network, depth)
    return collapsed


def _add_visible_nodes_and_boxes(collapsed: CollapsedNetwork, network: Network) -> None:
    graph = collapsed.graph
    graph.notation = network.notation
    visible_names = (name for name in network if name not in collapsed.containing_boxes)
    graph.add_node_copies(network, {name: name for name in visible_names})
    inner_outputs = [name for name in network.outputs if name in collapsed.containing_boxes]
    for name in [*collapsed.boxes, *inner_outputs]:
        graph.add_neuron(name)
    graph.outputs = network.outputs or None
    graph.image_shape = network.image_shape


def _add_visible_synapses_and_wires(collapsed: CollapsedNetwork, network: Network) -> None:
    graph = collapsed.graph
    containing_boxes = collapsed.containing_boxes
    output_ports = {
        box.node_names[port]: truncate_name(port)
        for box in collapsed.boxes.values()
        for port in box.component.outputs
    }

    def add_wire(source: str, target: str, input_port: str = "") -> None:
        edge = graph.connect(containing_boxes.get(source, source), target)
        label = " → ".join(filter(None, [output_ports.get(source), truncate_name(input_port)]))
        collapsed.wires[edge] = Wire(source, label, is_synapse=False)

    for name in graph.neurons:
        if box := collapsed.boxes.get(name):
            for port in filter(box.node_names.__contains__, box.component.inputs):
                add_wire(box.node_names[port], name, port)
        elif name in containing_boxes:
            add_wire(name, name)
        else:
            for synapse in network.incoming(name):
                source = synapse.source
                edge = graph.add_synapse_copy(synapse, containing_boxes.get(source, source), name)
                if source in containing_boxes:
                    collapsed.wires[edge] = Wire(source, output_ports[source], is_synapse=True)


def _copy_layout_to_collapsed_graph(
    collapsed: CollapsedNetwork, network: Network, depth: int
) -> None:
    instances = network.hierarchy.instances
    if depth > 1 and any(instance.position for instance in instances.values()):
        return  # the layout has space only for the top-level boxes
    layout = collapsed.graph.layout
    layout.update(
        {name: point for name, point in network.layout.items() if name in collapsed.graph}
    )
    for name, box in collapsed.boxes.items():
        if position := instances[box.path[0]].position:
            layout[name] = position
