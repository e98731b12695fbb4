"""Edits that define components, and that place and connect their instances."""

from collections.abc import Collection, Iterable
from itertools import chain, count
from pathlib import Path
from typing import Any

from neurosim.editor.draft import ScenarioDraft
from neurosim.editor.edits import node_references as references
from neurosim.editor.edits.context import EditContext, Point
from neurosim.editor.edits.node_edits import find_unused_name, write_layout_positions
from neurosim.editor.edits.reference_updates import (
    iter_instances_of_edited_component,
    rename_node_references,
)
from neurosim.editor.scope import Scope, get_component
from neurosim.errors import InvalidValueError, NeurosimError, make_unknown_name_error
from neurosim.io.toml_writer import serialize_components
from neurosim.model.hierarchy import make_node_name_prefix
from neurosim.scenario.component_files import ComponentFileReader
from neurosim.scenario.network_builder import build_network_from_spec
from neurosim.scenario.spec_validation import validate_scenario_table

_PORT_COLUMN_DISTANCE = 2  # from a new component's inputs to its first node


def add_instance(
    context: EditContext,
    /,
    component: str,
    position: Point,
    definition: str | None = None,
) -> None:
    """Place an instance with its inputs at 0.

    If the text has no `component` yet, it is copied from the scenario text `definition`.
    """
    if definition is not None and component not in _list_component_names(context):
        _import_scenario_as_component(context, component, definition)
    inputs = get_component(context.setup.network, component).inputs
    name = _generate_instance_name(context)
    instance = {"component": component, "from": dict.fromkeys(inputs, 0)}
    context.set_value(("instances", name), _omit_empty_values(instance))
    write_layout_positions(context, {name: position})
    context.added_nodes.append(name)


def set_instance_source(context: EditContext, /, name: str, port: str, source: str | None) -> None:
    """Drive an input of the instance `name` from `source`, or leave it at 0 if that is None."""
    instances = context.scope.instances
    if name not in instances:
        raise make_unknown_name_error("instance", name, instances)
    if port not in instances[name].sources:
        raise make_unknown_name_error("input", port, instances[name].sources)
    if source is not None:
        references.require_node(context.document, source)
    context.set_value(("instances", name, "from", port), source or 0)


def rename_component(context: EditContext, /, component: str, new_name: str) -> None:
    """Rename a component in its definition and in its instances."""
    get_component(context.setup.network, component)  # raises an error if there is none
    names = _list_component_names(context)
    if component not in names:  # it belongs to another file
        inline_component_files(context)
        names = _list_component_names(context)
    if new_name == component:
        return
    if not new_name:
        raise InvalidValueError("a component's name must not be empty")
    if new_name in names:
        raise InvalidValueError(f"there is already a component called {new_name!r}")
    with context.use_component_keys(component):
        for key in iter_instances_of_edited_component(context):
            context.set_value((*key, "component"), new_name)
    context.document.root.rename(("components", component), new_name)


def inline_component_files(context: EditContext, /) -> None:
    """Define in place each component that names a file, so that the text needs no other."""
    root = context.document.root
    tables = root.get(("components",))
    if not isinstance(tables, dict):
        return
    if not any(isinstance(table, dict) and "scenario" in table for table in tables.values()):
        return
    for name, table in serialize_components(context.setup.network.hierarchy.components).items():
        if name not in tables or "scenario" in tables[name]:
            root.set(("components", name), table)


def make_text_self_contained(draft: ScenarioDraft) -> str:
    """Return the text with all its components in place, or unchanged if it has an error."""
    try:
        context = EditContext(draft)
        inline_component_files(context)
    except NeurosimError:  # grading reports it
        return draft.text
    return context.document.text


def group_nodes_into_component(context: EditContext, /, names: list[str]) -> None:
    """Move neurons and instances into a new component, and put one instance in their place.

    The network behaves as before. Nodes that are used outside the selection keep their names.
    """
    scope = context.scope
    if (update := context.setup.network.update) != "synchronous":
        raise InvalidValueError(
            f'a component changes the order of the neurons, on which update = "{update}" depends'
        )
    for name in names:
        references.require_node_or_instance(context.document, name)
    neurons = [name for name in scope.neurons if name in names]
    instances = [name for name in scope.instances if name in names]
    if not neurons and not instances:
        raise InvalidValueError("select the neurons that the component is to have")
    inner_names = [node for node, (name, _) in scope.output_owners.items() if name in instances]
    inner_names += neurons
    sources = set(_iter_source_names(scope, neurons, instances))
    visible_names = [*scope.inputs, *scope.output_owners, *scope.neurons]
    inputs = [name for name in visible_names if name in sources and name not in inner_names]
    used_names = _collect_names_used_outside(scope, names)
    outputs = [name for name in inner_names if name in used_names] or inner_names[-1:]

    positions = {name: context.get_value("layout", name) for name in instances + neurons}
    component = find_unused_name(
        chain(["part"], (f"part{number}" for number in count(2))), _list_component_names(context)
    )
    definition = {
        "inputs": inputs,
        "outputs": outputs,
        "instances": {name: context.get_value("instances", name) for name in instances},
        "neurons": {name: context.get_value("neurons", name) for name in neurons},
        "layout": _arrange_inputs_before_nodes(inputs, positions),
    }
    context.document.root.set(("components", component), _omit_empty_values(definition))

    instance_name = _generate_instance_name(context)
    instance = {
        "component": component,
        "from": {name: name for name in inputs},
        "names": {name: name for name in outputs},
    }
    context.set_value(("instances", instance_name), _omit_empty_values(instance))
    for name in positions:
        context.remove_key(("instances" if name in instances else "neurons", name))
        context.remove_key(("layout", name))
    if points := list(filter(None, positions.values())):
        center = [round(2 * sum(values) / len(points)) / 2 for values in zip(*points, strict=True)]
        write_layout_positions(context, {instance_name: center})
    for name in chain(neurons, *map(scope.list_instance_neurons, instances)):
        if name not in outputs:
            rename_node_references(context, name, make_node_name_prefix(instance_name) + name)
    # The default outputs follow the order of the neurons, which has changed.
    if context.get_value("outputs") is None and context.scope.outputs != scope.outputs:
        context.set_value(["outputs"], scope.outputs)
    context.added_nodes.append(instance_name)


def _iter_source_names(scope: Scope, neurons: list[str], instances: list[str]) -> Iterable[str]:
    """Yield each node that feeds one of these neurons or instances."""
    for name in neurons:
        yield from (synapse.source for synapse in scope.network.incoming(name))
    for name in instances:
        yield from filter(None, scope.instances[name].sources.values())


def _collect_names_used_outside(scope: Scope, selection: Collection[str]) -> set[str]:
    """Return the outputs of `scope`, and the nodes that feed what is not in `selection`."""
    neurons = [name for name in scope.neurons if name not in selection]
    instances = [name for name in scope.instances if name not in selection]
    return {*scope.outputs, *_iter_source_names(scope, neurons, instances)}


def _arrange_inputs_before_nodes(inputs: list[str], positions: dict[str, Any]) -> dict[str, Any]:
    """Return `positions`, with a column of `inputs` to their left."""
    layout = {name: point for name, point in positions.items() if point}
    if not layout:
        return {}
    columns, rows = zip(*layout.values(), strict=True)
    column = min(columns) - _PORT_COLUMN_DISTANCE
    first_row = round(min(rows) + max(rows) - len(inputs) + 1) / 2
    return {name: [column, first_row + index] for index, name in enumerate(inputs)} | layout


def _import_scenario_as_component(context: EditContext, name: str, text: str) -> None:
    """Define `name`, and the components that it uses, from a scenario's `text`."""
    existing: dict[str, Any] = {
        other: {} for other in _list_component_names(context)
    }  # reserves their names
    file_name = "component.toml"
    table = {
        "components": existing | {name: {"scenario": file_name}},
        "update": context.setup.network.update,
    }
    file_reader = ComponentFileReader(Path(), {file_name: text.encode()})
    network = build_network_from_spec(validate_scenario_table(table), file_reader)
    for new_name, definition in serialize_components(network.hierarchy.components).items():
        if new_name not in existing:
            context.document.root.set(("components", new_name), definition)


def _list_component_names(context: EditContext) -> list[str]:
    return list(context.document.root.get(("components",)) or ())


def _generate_instance_name(context: EditContext) -> str:
    """Return u1, u2..., such that no name at this level starts with it."""
    names = references.list_node_and_instance_names(context.document)
    stems = {name.partition("_")[0] for name in names}
    return find_unused_name((f"u{number}" for number in count(1)), stems)


def _omit_empty_values(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}
