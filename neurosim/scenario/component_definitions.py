"""Resolving which definition each instance uses, and checking the size of the expansion.

No node is created here, so a cycle or an oversized hierarchy is refused at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from neurosim import limits
from neurosim.engines.budget import (
    ITEM_OPERATIONS,
    charge_work_budget,
    check_node_and_synapse_limits,
)
from neurosim.errors import (
    InvalidValueError,
    NeurosimError,
    UnknownNameError,
    add_error_key,
    format_name_suggestion,
)
from neurosim.model.hierarchy import make_node_name_prefix
from neurosim.scenario.component_files import ComponentFileReader, ScenarioFile
from neurosim.scenario.schema import ComponentSpec, ScenarioSpec
from neurosim.strict_model import Key


class ExpandedSize(NamedTuple):
    """The size of a definition after all its instances are expanded."""

    neuron_count: int
    synapse_count: int
    instance_count: int
    port_count: int  # the inputs of all those instances
    depth: int
    max_name_length: int


@dataclass(frozen=True, eq=False)
class Definition:
    """The keys of one component, or of the scenario itself, with their location."""

    name: str  # unique among all the files
    spec: ComponentSpec | ScenarioSpec
    file: ScenarioFile
    key: Key
    instance_definitions: dict[str, Definition]  # by instance name
    size: ExpandedSize

    @contextmanager
    def add_error_location(self) -> Iterator[None]:
        """Add the file, the key and the line of this definition to errors raised in the block."""
        with self.file.add_error_location(), add_error_key(*self.key):
            yield


def resolve_component_definitions(
    spec: ScenarioSpec, file_reader: ComponentFileReader | None
) -> list[Definition]:
    """Return all definitions, each after those that it uses. The last is the scenario's own.

    If `file_reader` is None, a component that names a file is refused.
    """
    file = ScenarioFile(spec, file_reader.directory if file_reader else Path())
    resolver = _DefinitionResolver(file, file_reader)
    for name in spec.components:
        resolver.resolve_named_component(name, file)
    top_level = resolver.resolve_instances_of_definition("", spec, file, ())
    return [*resolver.definitions.values(), top_level]


def list_component_files(spec: ScenarioSpec, directory: Path) -> list[Path]:
    """Return the files that define the components of `spec`, up to the first error."""
    file_reader = ComponentFileReader(directory)
    if spec.components:
        with suppress(NeurosimError):  # building the network reports it
            resolve_component_definitions(spec, file_reader)
    return file_reader.paths


class _DefinitionResolver:
    """A depth-first search from components to the components of their instances."""

    def __init__(
        self, outermost_file: ScenarioFile, file_reader: ComponentFileReader | None
    ) -> None:
        self._outermost_file = outermost_file
        self._used_names = set(outermost_file.spec.components)
        self._file_reader = file_reader
        self._stack: list[tuple[ScenarioFile, str]] = []  # the components being resolved
        self.definitions: dict[tuple[ScenarioFile, Key, str, bool], Definition] = {}

    def resolve_named_component(self, name: str, file: ScenarioFile) -> Definition:
        spec: ComponentSpec | ScenarioSpec = file.spec.components[name]
        defining_file = file
        key: Key = ("components", name)
        if isinstance(spec, ComponentSpec) and spec.scenario is not None:
            with file.add_error_location(), add_error_key(*key, "scenario"):
                defining_file = self._read_referenced_scenario(spec.scenario, file)
            spec = defining_file.spec
            key = ()
        # Other files that give one file the same name share its definition.
        identity = (defining_file, key, name, file is self._outermost_file)
        if identity not in self.definitions:
            self._stack.append((file, name))
            self.definitions[identity] = self.resolve_instances_of_definition(
                self._reserve_unique_component_name(name, file), spec, defining_file, key
            )
            self._stack.pop()
        return self.definitions[identity]

    def _reserve_unique_component_name(self, name: str, file: ScenarioFile) -> str:
        """Return `name`, with a number if it comes from another file and is already in use."""
        unique_name = name
        number = 1
        while file is not self._outermost_file and unique_name in self._used_names:
            number += 1
            unique_name = f"{name}-{number}"
        self._used_names.add(unique_name)
        return unique_name

    def resolve_instances_of_definition(
        self, name: str, spec: ComponentSpec | ScenarioSpec, file: ScenarioFile, key: Key
    ) -> Definition:
        by_component_name: dict[str, Definition] = {}
        instance_definitions = {}
        for instance_name, instance in spec.instances.items():
            component_name = instance.component
            if component_name not in by_component_name:
                instance_key = (*key, "instances", instance_name, "component")
                with file.add_error_location(), add_error_key(*instance_key):
                    self._check_component_reference(component_name, file)
                by_component_name[component_name] = self.resolve_named_component(
                    component_name, file
                )
            instance_definitions[instance_name] = by_component_name[component_name]
        size = _compute_expanded_size(spec, instance_definitions)
        definition = Definition(name, spec, file, key, instance_definitions, size)
        with definition.add_error_location(), add_error_key("instances"):
            _check_expanded_size(size, len(spec.inputs))
        return definition

    def _check_component_reference(self, name: str, file: ScenarioFile) -> None:
        if name not in file.spec.components:
            if file.spec.components:
                advice = format_name_suggestion(name, file.spec.components)
            else:
                advice = 'define it under [components], in place or with scenario = "NAME"'
            raise UnknownNameError(f"no component {name!r}; {advice}", kind="component", name=name)
        if (file, name) in self._stack:
            cycle = [item for _, item in self._stack[self._stack.index((file, name)) :]]
            raise InvalidValueError(
                f"the component {name!r} contains itself "
                f"({' -> '.join(map(repr, [*cycle, name]))})",
                id="recursive_component",
                cycle=cycle,
            )
        if len(self._stack) > limits.MAX_COMPONENT_DEPTH:
            raise _make_depth_error()

    def _read_referenced_scenario(self, reference: str, file: ScenarioFile) -> ScenarioFile:
        if self._file_reader is None:
            raise InvalidValueError(
                f"{reference!r} is another file, and none is opened here; define the component "
                "in place, as exporting the scenario to .toml does",
                id="component_file_not_read",
                name=reference,
            )
        path = self._file_reader.find_component_file(reference, file.directory)
        scenario = self._file_reader.read_component_file(path)
        if problem := _describe_unusable_component_file(scenario.spec, self._outermost_file.spec):
            raise InvalidValueError(
                f"{reference!r} {problem}", id="unusable_component", name=reference
            )
        return scenario


def _describe_unusable_component_file(spec: ScenarioSpec, outermost: ScenarioSpec) -> str | None:
    """Return why the scenario `spec` would behave differently as a component, if it would."""
    if spec.train is not None or not (spec.neurons or spec.instances):
        return (
            "has no fixed [neurons] or [instances]; "
            "export its finished network to .toml, and name that file"
        )
    update, outermost_update = (item.update or "synchronous" for item in (spec, outermost))
    if update != outermost_update:
        return (
            f'has update = "{update}" and this network has update = "{outermost_update}", '
            "but a network has one update order; set the same in both"
        )
    if spec.on_tie and any(component.scenario for component in spec.components.values()):
        return "sets on_tie for components in other files; export it to .toml, and name that file"
    return None


def _compute_expanded_size(
    spec: ComponentSpec | ScenarioSpec, instance_definitions: dict[str, Definition]
) -> ExpandedSize:
    neuron_count = len(spec.neurons)
    synapse_count = sum(neuron.count_synapses() for neuron in spec.neurons.values())
    instance_count = len(spec.instances)
    port_count = 0
    depth = 0
    max_name_length = max(map(len, spec.neurons), default=0)
    for name, definition in instance_definitions.items():
        size = definition.size
        neuron_count += size.neuron_count
        synapse_count += size.synapse_count
        instance_count += size.instance_count
        port_count += size.port_count + len(definition.spec.inputs)
        depth = max(depth, size.depth + 1)
        max_name_length = max(
            max_name_length,
            len(make_node_name_prefix(name)) + size.max_name_length,
            *map(len, spec.instances[name].names.values()),
        )
    return ExpandedSize(
        neuron_count, synapse_count, instance_count, port_count, depth, max_name_length
    )


def _check_expanded_size(size: ExpandedSize, input_count: int) -> None:
    node_count = input_count + size.neuron_count
    check_node_and_synapse_limits(node_count, size.synapse_count)
    if size.depth > limits.MAX_COMPONENT_DEPTH:
        raise _make_depth_error()
    counts_and_limits = {
        "nodes": (node_count, limits.MAX_NODES),
        "synapses": (size.synapse_count, limits.MAX_SYNAPSES),
        "instances": (size.instance_count, limits.MAX_NODES),
        "inputs of instances": (size.port_count, limits.MAX_SYNAPSES),
        "characters in one name": (size.max_name_length, limits.MAX_EXPANDED_NAME_LENGTH),
    }
    for noun, (count, limit) in counts_and_limits.items():
        if size.instance_count and count > limit:
            raise InvalidValueError(
                f"they expand to {count:,} {noun}, and the limit is {limit:,}",
                id="network_too_large",
            )
    item_count = size.instance_count * size.depth + size.port_count
    charge_work_budget(ITEM_OPERATIONS * item_count, "expanding the instances")


def _make_depth_error() -> InvalidValueError:
    return InvalidValueError(
        f"instances may be nested at most {limits.MAX_COMPONENT_DEPTH} deep",
        id="network_too_large",
    )
