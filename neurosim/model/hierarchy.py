"""Components and their instances: the structure from which a flat network was expanded.

The engines never read it. Saving, diagrams and the editor do.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from neurosim.model.synapse import Synapse

if TYPE_CHECKING:
    from neurosim.network import Network

type InstancePath = tuple[str, ...]  # the names of nested instances, outermost first


def make_node_name_prefix(instance_name: str) -> str:
    """Return the text that precedes the name of each node in an instance, such as "bit0_"."""
    return f"{instance_name}_" if instance_name[-1:].isalnum() else instance_name


@dataclass(frozen=True, eq=False)
class Component:
    """The definition that instances are copies of. It is not modified after it is built."""

    name: str
    inputs: list[str]
    outputs: list[str]
    instances: dict[str, Instance]
    # Its own neurons and synapses. Its inputs, and its instances' outputs, are `Input` nodes here.
    body: Network


@dataclass(frozen=True, eq=False)
class Instance:
    """One use of a component. The node names are those of the definition that contains it."""

    component: Component
    sources: dict[str, str | None]  # the node that drives each input; None if it stays at 0
    output_names: dict[str, str]  # the name of each output outside the instance
    position: tuple[float, float] | None = None  # of its box, as in `Network.layout`


class ExpandedInstance(NamedTuple):
    """An instance at any depth of a flat network."""

    path: InstancePath
    component: Component
    # For each node of `component.body`, its name in the flat network. Inputs at 0 are omitted.
    node_names: dict[str, str]


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The components of a network, and its top-level instances. A flat network has neither.

    Examples
    --------
    >>> import neurosim as ns
    >>> net = ns.Scenario(
    ...     inputs=["p", "q"],
    ...     components={"gate": {"scenario": "xor"}},
    ...     instances={"left": {"component": "gate", "from": {"a": "p", "b": "q"}}},
    ... ).network
    >>> net.hierarchy.get_instance_path("left_nand"), net.hierarchy.get_instance_path("p")
    (('left',), ())
    """

    components: list[Component] = field(default_factory=list)  # each after those that it uses
    instances: dict[str, Instance] = field(default_factory=dict)

    @cached_property
    def expanded_instances(self) -> list[ExpandedInstance]:
        """The instances at all depths, each after those that it contains."""
        top_level_names = {name: name for name in iter_port_node_names(self.instances)}
        return list(_expand_instances(self.instances, (), "", top_level_names))

    @cached_property
    def instance_paths(self) -> dict[str, InstancePath]:
        """The innermost instance of each neuron that is in one, in the order of the network."""
        return {
            instance.node_names[name]: instance.path
            for instance in self.expanded_instances
            for name in instance.component.body.neurons
        }

    def get_instance_path(self, node_name: str) -> InstancePath:
        """Return the nested instances that contain a node. The result is () at the top level."""
        return self.instance_paths.get(node_name, ())

    def list_top_level_neurons(self, network: Network) -> list[str]:
        """Return the neurons of `network` that are in no instance."""
        return [name for name in network.neurons if name not in self.instance_paths]

    def matches_network(self, network: Network) -> bool:
        """Return whether the instances and the top-level nodes of `network` expand to `network`.

        They no longer do once training or an edit has changed anything inside an instance.
        """
        neurons = self.list_top_level_neurons(network)
        if network.neurons != [*self.instance_paths, *neurons]:
            return False
        visible_names = {*network.inputs, *neurons, *iter_instance_output_names(self.instances)}
        sources = (synapse.source for name in neurons for synapse in network.incoming(name))
        return (
            visible_names.issuperset(sources)
            and visible_names.issuperset(iter_port_node_names(self.instances))
            and not any(name in network for name in self.instances)
            and all(_is_instance_unchanged(item, network) for item in self.expanded_instances)
        )


def iter_instance_output_names(instances: Mapping[str, Instance]) -> Iterator[str]:
    """Yield the outputs of `instances`, by the names that they have outside."""
    for instance in instances.values():
        yield from instance.output_names.values()


def iter_port_node_names(instances: Mapping[str, Instance]) -> Iterator[str]:
    """Yield the nodes that drive the inputs of `instances`, and then their outputs."""
    for instance in instances.values():
        yield from filter(None, instance.sources.values())
    yield from iter_instance_output_names(instances)


def _expand_instances(
    instances: Mapping[str, Instance],
    parent_path: InstancePath,
    parent_prefix: str,
    parent_node_names: Mapping[str, str],
) -> Iterator[ExpandedInstance]:
    for name, instance in instances.items():
        component = instance.component
        path = (*parent_path, name)
        prefix = parent_prefix + make_node_name_prefix(name)
        ports = instance.sources | instance.output_names
        node_names = {node: prefix + node for node in component.body if node not in ports}
        for port, outer_name in ports.items():
            if outer_name is not None and outer_name in parent_node_names:
                node_names[port] = parent_node_names[outer_name]
        yield from _expand_instances(component.instances, path, prefix, node_names)
        yield ExpandedInstance(path, component, node_names)


def _is_instance_unchanged(instance: ExpandedInstance, network: Network) -> bool:
    """Return whether the instance's own neurons and their synapses equal their definitions."""
    body = instance.component.body
    names = instance.node_names
    for name in body.neurons:
        neuron = network[names[name]]
        definition = body[name]
        if neuron.copy() != definition.copy() or neuron.activation != definition.activation:
            return False
        expected = _group_synapse_settings_by_source(
            (names[synapse.source], synapse)
            for synapse in body.incoming(name)
            if synapse.source in names
        )
        actual = _group_synapse_settings_by_source(
            (synapse.source, synapse) for synapse in network.incoming(names[name])
        )
        if expected != actual:
            return False
    return True


def _group_synapse_settings_by_source(
    synapses: Iterable[tuple[str, Synapse]],
) -> list[tuple[str, list[object]]]:
    groups: dict[str, list[object]] = {}
    for source, synapse in synapses:
        groups.setdefault(source, []).append((type(synapse), synapse.copy()))
    return list(groups.items())
