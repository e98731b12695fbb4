"""One level of a hierarchy, as the canvas shows it: the top level, or a component's definition."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from neurosim.errors import make_unknown_name_error
from neurosim.model.hierarchy import Component, Hierarchy, Instance
from neurosim.network import Network
from neurosim.visualization.diagrams.placement import (
    Point,
    compute_node_positions,
    stack_layout_blocks_vertically,
)

_ROWS_PER_PORT = 1 / 3  # as `static/canvas/instances.js` draws a box


class Scope(NamedTuple):
    """The nodes and instances of one level, by the names that they have at that level."""

    network: Network  # has these nodes and their synapses, and may have others
    inputs: list[str]
    neurons: list[str]
    outputs: list[str]
    instances: dict[str, Instance]

    @classmethod
    def from_top_level(cls, network: Network) -> Scope:
        """Return the level of `network` that is outside all instances."""
        hierarchy = network.hierarchy
        neurons = hierarchy.list_top_level_neurons(network)
        return cls(network, network.inputs, neurons, network.outputs, hierarchy.instances)

    @classmethod
    def from_component(cls, component: Component) -> Scope:
        """Return the level that `component` defines."""
        body = component.body
        return cls(body, component.inputs, body.neurons, component.outputs, component.instances)

    @property
    def output_owners(self) -> dict[str, tuple[str, str]]:
        """For each output of an instance, by its name here, the instance and its name there."""
        return {
            node_name: (name, port)
            for name, instance in self.instances.items()
            for port, node_name in instance.output_names.items()
        }

    @property
    def written_positions(self) -> dict[str, Point]:
        """The positions of nodes and instances that the network was built with."""
        boxes = {name: item.position for name, item in self.instances.items() if item.position}
        return self.network.layout | boxes

    def list_instance_neurons(self, instance_name: str) -> list[str]:
        """Return all neurons of an instance, at any depth, by their names at this level."""
        return list(Hierarchy([], {instance_name: self.instances[instance_name]}).instance_paths)

    def compute_positions(self, layout: Mapping[str, Sequence[float]]) -> dict[str, Point]:
        """Return the position of each input, neuron and instance. Those in `layout` keep theirs."""
        graph = Network()
        for name in self.inputs:
            graph.add_input(name)
        for name in [*self.instances, *self.neurons]:
            graph.add_neuron(name)
        sources = {
            name: [item.source for item in self.network.incoming(name)] for name in self.neurons
        }
        for name, instance in self.instances.items():
            sources[name] = list(filter(None, instance.sources.values()))
        owners = {node_name: name for node_name, (name, _) in self.output_owners.items()}
        for target, names in sources.items():
            for source in names:
                graph.connect(owners.get(source, source), target)
        if not len(graph):
            return {}
        positions = compute_node_positions(graph, layout)
        columns = defaultdict(list)
        for name in sorted(positions, key=lambda name: positions[name][1]):
            if name not in layout:
                columns[positions[name][0]].append(name)
        for column, names in columns.items():
            rows = stack_layout_blocks_vertically(
                [positions[name][1] for name in names], list(map(self._count_extra_rows, names))
            )
            positions.update({name: (column, row) for name, row in zip(names, rows, strict=True)})
        return positions

    def _count_extra_rows(self, name: str) -> float:
        """Return how much higher than a node the box of the instance `name` is, if it is one."""
        if instance := self.instances.get(name):
            return _ROWS_PER_PORT * max(len(instance.sources), len(instance.output_names))
        return 0


def get_component(network: Network, name: str) -> Component:
    """Return the component of `network` that has this name."""
    components = {component.name: component for component in network.hierarchy.components}
    if name not in components:
        raise make_unknown_name_error("component", name, components)
    return components[name]


def apply_top_level_positions(network: Network, positions: Mapping[str, Point]) -> None:
    """Replace the positions of the nodes and of the top-level instances of `network`."""
    network.layout = {name: point for name, point in positions.items() if name in network}
    instances = {
        name: replace(instance, position=positions.get(name))
        for name, instance in network.hierarchy.instances.items()
    }
    network.hierarchy = replace(network.hierarchy, instances=instances)
