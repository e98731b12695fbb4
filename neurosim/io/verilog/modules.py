"""A Verilog file with one module for each component, and one for the network itself."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from textwrap import indent
from typing import NamedTuple

from neurosim.io.verilog.identifiers import IdentifierScope, quote_comment_text
from neurosim.io.verilog.neuron_logic import DelayRegisters, SignalEncoding, build_neuron_logic
from neurosim.io.verilog.restrictions import check_network_fits_verilog
from neurosim.model.hierarchy import (
    Component,
    Hierarchy,
    Instance,
    InstancePath,
    iter_instance_output_names,
)
from neurosim.network import Network

_HEADER = """\
// Written by neurosim from {title}.
// One tick is one cycle of clk. Tick 0 follows power-up, or a rising edge with rst high.
// Each signal is {encoding}.
`default_nettype none
"""
_FOOTER = "`default_nettype wire\n"


class NodeReference(NamedTuple):
    """A node of a module, or of the instance at `path` inside that module."""

    path: InstancePath
    name: str


class ModuleDefinition(NamedTuple):
    """The contents of a module. `network` has its `neurons`, and may have other nodes."""

    network: Network
    inputs: list[str]
    outputs: dict[NodeReference, str]  # each with the name to derive its port from
    neurons: list[str]
    instances: Mapping[str, Instance]


class ModuleInterface(NamedTuple):
    """The identifiers that an instance of a module refers to."""

    identifier: str
    ports: dict[NodeReference, str]


def format_verilog(
    network: Network, module_name: str, title: str = "", input_values: Collection[float] = ()
) -> str:
    """Return Verilog whose outputs follow those of `network` tick by tick.

    `input_values` are the values that the inputs are known to take. The top module is the last.
    """
    check_network_fits_verilog(network, input_values)
    hierarchy = network.hierarchy if network.hierarchy.matches_network(network) else Hierarchy()
    neurons = [network[name] for name in network.neurons]
    has_negative_neuron = any(min(item.initial, item.activation.off) < 0 for item in neurons)
    encoding = SignalEncoding(is_signed=has_negative_neuron or -1 in input_values)

    top_level, definitions = _collect_module_definitions(network, hierarchy)
    module_scope = IdentifierScope()
    top_level_identifier = module_scope.reserve_identifier(module_name)
    identifiers = module_scope.reserve_identifiers(component.name for component in definitions)
    description = "a signed two-bit -1, 0 or 1" if encoding.is_signed else "one bit"
    sections = [
        _HEADER.format(title=quote_comment_text(title or module_name), encoding=description)
    ]
    interfaces: dict[Component, ModuleInterface] = {}
    for component, definition in definitions.items():
        writer = _ModuleWriter(definition, identifiers[component.name], interfaces, encoding)
        sections.append(writer.format_module())
        interfaces[component] = writer.interface
    writer = _ModuleWriter(top_level, top_level_identifier, interfaces, encoding)
    return "\n".join([*sections, writer.format_module(), _FOOTER])


def _collect_module_definitions(
    network: Network, hierarchy: Hierarchy
) -> tuple[ModuleDefinition, dict[Component, ModuleDefinition]]:
    """Return the top module, and a module for each component that has an instance."""
    definitions = {}
    for component in dict.fromkeys(item.component for item in hierarchy.expanded_instances):
        outputs = {NodeReference((), name): name for name in component.outputs}
        body = component.body
        definitions[component] = ModuleDefinition(
            body, component.inputs, outputs, body.neurons, component.instances
        )
    output_names = set(network.outputs)
    references = {
        node_names[name]: _add_ports_up_to_top_level(path, name, hierarchy, definitions)
        for path, component, node_names in hierarchy.expanded_instances
        for name in component.body.neurons
        if node_names[name] in output_names
    }
    outputs = {references.get(name, NodeReference((), name)): name for name in network.outputs}
    neurons = hierarchy.list_top_level_neurons(network)
    top_level = ModuleDefinition(network, network.inputs, outputs, neurons, hierarchy.instances)
    return top_level, definitions


def _add_ports_up_to_top_level(
    path: InstancePath,
    neuron_name: str,
    hierarchy: Hierarchy,
    definitions: dict[Component, ModuleDefinition],
) -> NodeReference:
    """Give each module around a neuron a port for it. Return the top module's reference to it."""
    enclosing_instances = []
    instances = hierarchy.instances
    for name in path:
        enclosing_instances.append((name, instances[name]))
        instances = instances[name].component.instances
    reference = NodeReference((), neuron_name)
    for name, instance in reversed(enclosing_instances):
        if not reference.path and reference.name in instance.output_names:
            reference = NodeReference((), instance.output_names[reference.name])
        else:
            port_name = "_".join([*reference.path, reference.name])
            definitions[instance.component].outputs[reference] = port_name
            reference = NodeReference((name, *reference.path), reference.name)
    return reference


class _ModuleWriter:
    """Assigns the identifiers of one module, and formats its text."""

    def __init__(
        self,
        definition: ModuleDefinition,
        identifier: str,
        interfaces: Mapping[Component, ModuleInterface],
        encoding: SignalEncoding,
    ) -> None:
        self._definition = definition
        self._interfaces = interfaces
        self._encoding = encoding
        self._scope = IdentifierScope()
        self._scope.reserve_identifiers(["clk", "rst"])
        self._wire_names = list(iter_instance_output_names(definition.instances))
        node_names = [*definition.inputs, *definition.neurons, *self._wire_names]
        self._identifiers = self._scope.reserve_identifiers([*node_names, *definition.instances])
        self._registers = DelayRegisters(self._identifiers, self._scope)
        self._input_names = set(definition.inputs)
        ports = {NodeReference((), name): self._identifiers[name] for name in definition.inputs}
        self.interface = ModuleInterface(identifier, ports)
        self._output_ports = {}
        for reference, name in definition.outputs.items():
            if reference.path or name in self._input_names:
                self._output_ports[reference] = self._scope.reserve_identifier(name)
            else:
                self._output_ports[reference] = self._identifiers[name]
        ports.update(self._output_ports)  # only the top module can have an input as an output

    def format_module(self) -> str:
        declarations, assignments = self._format_neuron_logic()
        initial_values = {
            self._identifiers[name]: self._definition.network[name].initial
            for name in self._definition.neurons
        }
        register_declarations = []
        for chain in self._registers.chains.values():
            for newer, older in pairwise(chain):
                register_declarations.append(f"{self._format_register_declaration(older, 0)};")
                assignments.append(f"{older} <= {newer};")
                initial_values[older] = 0
        blocks = [
            [*self._format_internal_nodes(), *register_declarations],
            self._format_instances(),
            declarations,
            self._format_clocked_block(initial_values, assignments),
        ]
        body = "\n\n".join("\n".join(block) for block in blocks if block)
        ports = indent("\n".join(self._format_port_declarations()), "  ")
        return (
            f"module {self.interface.identifier} (\n{ports}\n);\n{indent(body, '  ')}\nendmodule\n"
        )

    def _format_neuron_logic(self) -> tuple[list[str], list[str]]:
        """Return the wires that compute the potentials, and the assignment to each neuron."""
        network = self._definition.network
        declarations = []
        assignments = []
        for name in self._definition.neurons:
            logic = build_neuron_logic(
                network[name], network.incoming(name), self._registers, self._scope, self._encoding
            )
            declarations += logic.declarations
            assignments.append(f"{self._identifiers[name]} <= {logic.next_output};")
        return declarations, assignments

    def _format_port_declarations(self) -> list[str]:
        wire_type = f"wire {self._encoding.type_prefix}"
        ports = [("input wire clk", ""), ("input wire rst", "")]
        for name in self._definition.inputs:
            identifier = self._identifiers[name]
            ports.append((f"input {wire_type}{identifier}", _format_name_comment(name, identifier)))
        neurons = set(self._definition.neurons)
        for reference, name in self._definition.outputs.items():
            identifier = self._output_ports[reference]
            declaration = f"{wire_type}{identifier}"
            if not reference.path and name in neurons:
                initial = self._definition.network[name].initial
                declaration = self._format_register_declaration(identifier, initial)
            ports.append((f"output {declaration}", _format_name_comment(name, identifier)))
        lines = [f"{declaration},{comment}" for declaration, comment in ports[:-1]]
        return [*lines, "".join(ports[-1])]

    def _format_internal_nodes(self) -> list[str]:
        """Declare the nodes that are not ports, and pass on each input that is also an output."""
        declarations = {
            name: f"wire {self._encoding.type_prefix}{self._identifiers[name]}"
            for name in self._wire_names
        }
        for name in self._definition.neurons:
            initial = self._definition.network[name].initial
            declarations[name] = self._format_register_declaration(self._identifiers[name], initial)
        lines = [
            f"{declaration};{_format_name_comment(name, self._identifiers[name])}"
            for name, declaration in declarations.items()
            if NodeReference((), name) not in self._output_ports
        ]
        for name in self._definition.inputs:
            if port := self._output_ports.get(NodeReference((), name)):
                lines.append(f"assign {port} = {self._identifiers[name]};")
        return lines

    def _format_register_declaration(self, identifier: str, initial: float) -> str:
        literal = self._encoding.format_signal_literal(initial)
        return f"reg {self._encoding.type_prefix}{identifier} = {literal}"

    def _format_instances(self) -> list[str]:
        lines = []
        for name, instance in self._definition.instances.items():
            interface = self._interfaces[instance.component]
            node_names = instance.sources | instance.output_names
            connections = [".clk(clk)", ".rst(rst)"]
            for (path, port_name), port in interface.ports.items():
                if path or port_name not in node_names:
                    signal = self._output_ports.get(NodeReference((name, *path), port_name), "")
                elif node_name := node_names[port_name]:
                    signal = self._identifiers[node_name]
                else:
                    signal = self._encoding.format_signal_literal(0)
                connections.append(f".{port}({signal})")
            identifier = self._identifiers[name]
            comment = _format_name_comment(name, identifier)
            lines.append(
                f"{interface.identifier} {identifier} ({', '.join(connections)});{comment}"
            )
        return lines

    def _format_clocked_block(
        self, initial_values: dict[str, float], assignments: list[str]
    ) -> list[str]:
        if not assignments:
            return []
        resets = [
            f"{identifier} <= {self._encoding.format_signal_literal(value)};"
            for identifier, value in initial_values.items()
        ]
        return [
            "always @(posedge clk)",
            "  if (rst) begin",
            indent("\n".join(resets), "    "),
            "  end else begin",
            indent("\n".join(assignments), "    "),
            "  end",
        ]


def _format_name_comment(name: str, identifier: str) -> str:
    return "" if name == identifier else f"  // {quote_comment_text(name)}"
