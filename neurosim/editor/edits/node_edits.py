"""Edits of inputs and neurons, and of their positions."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count
from string import ascii_lowercase, digits
from typing import Any, Literal

from pydantic import JsonValue

from neurosim.editor.edits import node_references as references
from neurosim.editor.edits import reference_updates
from neurosim.editor.edits.context import EditContext, Point, convert_whole_float_to_int
from neurosim.editor.edits.scoped_document import ScopedDocument
from neurosim.editor.edits.synapse_edits import add_synapse
from neurosim.editor.records.scope_drawing import compute_top_level_positions
from neurosim.errors import InvalidValueError, add_error_key, make_unknown_name_error
from neurosim.io.toml_writer import serialize_network_with_hierarchy
from neurosim.model.activations import Activation, AllOrNone
from neurosim.model.hierarchy import make_node_name_prefix
from neurosim.network import Network
from neurosim.reporting.formatting import round_for_display
from neurosim.scenario.network_builder import build_network_from_spec
from neurosim.scenario.spec_validation import validate_scenario_table
from neurosim.validation import check_finite

type NodeKind = Literal["input", "neuron"]

_ALTERNATIVE_KEYS = {"threshold": "bias", "bias": "threshold"}


def add_node(
    context: EditContext,
    /,
    kind: NodeKind,
    position: Point,
    source: str | None = None,
) -> None:
    """Add a node with a generated name, and a synapse to it from `source`, if any."""
    name = generate_node_name(kind, references.list_node_and_instance_names(context.document))
    write_new_node_to_toml(context, kind, name, position)
    if source is not None:
        add_synapse(context, source, name)
    context.added_nodes.append(name)


def copy_nodes(context: EditContext, /, names: list[str], offset: Point) -> None:
    """Duplicate nodes with their incoming synapses, under numbered names."""
    used_names = set(references.list_node_and_instance_names(context.document))
    copy_names = {}
    for name in names:
        candidates = (f"{name.rstrip(digits)}{number}" for number in count(2))
        copy_names[name] = find_unused_name(candidates, used_names)
        used_names.add(copy_names[name])
    write_node_copies(context, copy_names, offset)
    context.added_nodes += copy_names.values()


def delete_nodes(context: EditContext, /, names: list[str]) -> None:
    """Delete nodes and instances, with their synapses and goals. Other formulas are kept."""
    document = context.document
    instances = [name for name in names if document.get(("instances", name)) is not None]
    deleted_names = list(names)
    for name in names:
        if name in instances:
            deleted_names += context.scope.list_instance_neurons(name)
        elif name in document.output_owners and document.output_owners[name][0] not in names:
            references.get_neuron_key_path(
                document, name
            )  # raises an error that names the instance
        else:
            references.require_node(document, name)
    for name in instances:
        context.remove_key(("instances", name), keep_comments=False)
        context.remove_key(("layout", name), keep_comments=False)
    goals = [
        goal
        for name in deleted_names
        if name not in instances
        for goal in reference_updates.remove_node_references(context, name)
    ]
    reference_updates.report_removed_goals(context, goals)


def rename_node(context: EditContext, /, name: str, new_name: str) -> None:
    """Rename a node or an instance wherever the text refers to it."""
    document = context.document
    references.require_node_or_instance(document, name)
    if new_name == name:
        return
    if name in document.output_owners and _is_unconnected_placeholder(document, new_name):
        _remove_placeholder_for_instance_output(context, new_name, name)
    _validate_new_node_name(document, new_name)
    if document.get(("instances", name)) is not None:
        _rename_instance(context, name, new_name)
        return
    if name in document.output_owners:
        instance_name, port = document.output_owners[name]
        is_default = new_name == make_node_name_prefix(instance_name) + port
        context.set_value(
            ("instances", instance_name, "names", port), None if is_default else new_name
        )
    reference_updates.rename_node_references(context, name, new_name)


def _is_unconnected_placeholder(document: ScopedDocument, name: str) -> bool:
    """Return whether `name` is a neuron as a new one starts, or an output in an assignment."""
    neuron = document.get(("neurons", name))
    return (
        isinstance(neuron, dict)
        and neuron.keys() <= {"threshold", "activation"}
        and neuron.get("threshold") == 1
    )


def _remove_placeholder_for_instance_output(
    context: EditContext, placeholder: str, output_name: str
) -> None:
    """Remove the neuron, and keep all that refers to it for the output that takes its name."""
    context.remove_key(("neurons", placeholder))
    context.remove_key(("layout", placeholder))
    outputs = context.get_value("outputs") or []
    if placeholder in outputs and output_name in outputs:
        context.remove_key(("outputs", outputs.index(output_name)))
        reference_updates.remove_port_from_instances(context, output_name)
    context.notice = f"This output replaces the unconnected neuron {placeholder}."


def _rename_instance(context: EditContext, name: str, new_name: str) -> None:
    document = context.document
    all_neurons = context.scope.list_instance_neurons(name)
    prefix = make_node_name_prefix(name)
    new_prefix = make_node_name_prefix(new_name)
    explicit_names = (document.get(("instances", name, "names")) or {}).values()
    neurons = [node for node in all_neurons if node not in explicit_names]
    # In this order, no new name equals an old one that is still to be replaced.
    for node in sorted(neurons, key=len, reverse=len(new_prefix) > len(prefix)):
        if prefix != new_prefix:
            reference_updates.rename_node_references(
                context, node, new_prefix + node.removeprefix(prefix)
            )
    document.rename(("instances", name), new_name)
    document.rename(("layout", name), new_name)


def set_neuron_option(context: EditContext, /, name: str, key: str, value: JsonValue) -> None:
    """Set an option, or reset it if `value` is None. Bias and threshold replace each other."""
    document = context.document
    neuron_key = references.get_neuron_key_path(document, name)
    if value is None:
        if key in _ALTERNATIVE_KEYS:
            raise InvalidValueError(f"{name} needs a {key}; type a number")
        document.remove((*neuron_key, key))
        return
    # A scenario of this neuron alone gives the error that a file would get.
    spec = validate_scenario_table({"neurons": {name: {key: value}}, "train": {}})
    if key not in ("from", "veto"):
        build_network_from_spec(spec)
    alternative = _ALTERNATIVE_KEYS.get(key)
    if alternative and document.get((*neuron_key, alternative)) is not None:
        document.remove((*neuron_key, key))
        document.rename((*neuron_key, alternative), key)
    document.set((*neuron_key, key), value)
    if key == "activation" and not isinstance(Activation.resolve(value), AllOrNone):
        document.remove((*neuron_key, "strict"))


def set_node_is_output(context: EditContext, /, name: str, is_output: bool) -> None:
    """Add a node to the outputs, or remove it from them."""
    references.require_node(context.document, name)
    outputs = [output for output in context.scope.outputs if output != name]
    if is_output:
        outputs.append(name)
    if not outputs:
        raise InvalidValueError("a network needs an output; first make another neuron one")
    context.set_value(["outputs"], outputs)
    if not is_output:
        goals = reference_updates.remove_port_from_instances(context, name)
        reference_updates.report_removed_goals(context, goals)
    if not is_output and name in context.scope.outputs:
        raise InvalidValueError(f"{name} is an output for as long as a check is about it")
    _remove_outputs_if_default(context)


def _remove_outputs_if_default(context: EditContext) -> None:
    """Remove `outputs` if it changes nothing, so that the outputs follow later edits again."""
    network = context.setup.network
    trial = EditContext(context.draft)
    trial.remove_key(("outputs",))
    setup = trial.draft.setup
    # With labels, the order of the outputs has a meaning.
    if setup and not network.labels and set(setup.network.outputs) == set(network.outputs):
        context.remove_key(("outputs",))


def move_nodes(context: EditContext, /, positions: dict[str, Point]) -> None:
    """Set the positions of nodes, which may be built from the data and absent from the text."""
    scope = context.scope
    for name in positions:
        if name not in scope.network and name not in scope.instances:
            raise make_unknown_name_error("node", name, scope.network)
    pin_node_positions(context)
    write_layout_positions(context, positions)


def reset_layout(context: EditContext, /) -> None:
    """Remove all positions, so that the nodes are arranged in layers."""
    context.remove_key(("layout",))


# Preparation for other edits


def pin_node_positions(context: EditContext) -> None:
    """Write the current position of each node into `[layout]`, so that no edit moves it."""
    scope = context.scope
    pinned = {name: context.get_value("layout", name) for name in scope.written_positions}
    if context.document.component is None:
        positions = compute_top_level_positions(scope.network, pinned)
    else:
        positions = scope.compute_positions(pinned)
    write_layout_positions(
        context, {name: positions[name] for name in positions if name not in pinned}
    )


def write_generated_network_to_toml(context: EditContext) -> None:
    """If the network is built from data or patterns, write it into `[neurons]` to be edited."""
    if context.has_drawn_network:
        return
    setup = context.setup
    if setup.network.memory:
        replace_network_in_toml(context, setup.network)
        context.set_value(["update"], setup.network.update)
        context.notice = "The weights are now in the text, and no longer follow the patterns."
    if setup.options is None:
        return
    if setup.options.standardize:
        raise InvalidValueError(
            "these weights apply to z-scores, so they cannot be written as initial weights; "
            "to edit them, turn standardize off"
        )
    replace_network_in_toml(context, setup.network)
    context.set_value(["train"], setup.options.serialize_without_architecture())


# Changes to the text alone, which need no valid network


def generate_node_name(kind: NodeKind, used_names: Collection[str]) -> str:
    """Return an unused name: a, b, c... for an input, and n1, n2... for a neuron."""
    if kind == "neuron":
        return find_unused_name((f"n{number}" for number in count(1)), used_names)
    numbered_names = (f"x{number}" for number in count(1))
    return find_unused_name(chain(ascii_lowercase, numbered_names), used_names)


def write_new_node_to_toml(
    context: EditContext, kind: NodeKind, name: str, position: Point
) -> None:
    """Write a new input, or a new neuron with a threshold of 1."""
    if kind == "input":
        _write_new_input(context, name)
    else:
        context.set_value(("neurons", name), {"threshold": 1})
    write_layout_positions(context, {name: position})


def _write_new_input(context: EditContext, name: str) -> None:
    context.append_array_item(("inputs",), name)
    reference_updates.add_input_to_instances(context, name)


def write_node_copies(context: EditContext, copy_names: Mapping[str, str], offset: Point) -> None:
    """Write a copy of each node or instance. A synapse between two of them joins their copies."""
    document = context.document
    source_names = dict(copy_names) | {
        node_name: make_node_name_prefix(copy_names[name]) + port
        for node_name, (name, port) in document.output_owners.items()
        if name in copy_names
    }

    def rename_synapse_sources(sources: Any) -> Any:
        if isinstance(sources, dict):
            return {source_names.get(name, name): synapse for name, synapse in sources.items()}
        if isinstance(sources, list):
            return list(map(rename_synapse_sources, sources))
        return source_names.get(sources, sources)

    for name in copy_names:
        references.require_node_or_instance(document, name)
    for name, copy_name in copy_names.items():
        _validate_new_node_name(document, copy_name)
        if instance := document.get(("instances", name)):
            ports = {
                port: rename_synapse_sources(node)
                for port, node in instance.get("from", {}).items()
            }
            context.set_value(
                ("instances", copy_name),
                {"component": instance["component"], "from": ports or None},
            )
        elif document.get(("neurons", name)) is None and name not in document.output_owners:
            _write_new_input(context, copy_name)
        else:
            neuron = document.get(references.get_neuron_key_path(document, name))
            sources = {
                key: rename_synapse_sources(neuron[key])
                for key in ("from", "veto")
                if key in neuron
            }
            document.set(("neurons", copy_name), neuron | sources)
        match document.get(("layout", name)):
            case [int() | float() as x, int() | float() as y]:
                write_layout_positions(context, {copy_name: [x + offset[0], y + offset[1]]})


def write_layout_positions(context: EditContext, positions: Mapping[str, Sequence[float]]) -> None:
    """Write positions into `[layout]`, rounded to hide floating-point error."""
    rounded = {
        name: [
            convert_whole_float_to_int(round_for_display(check_finite(value))) for value in position
        ]
        for name, position in positions.items()
    }
    if rounded:
        context.document.update(("layout",), rounded)


def replace_network_in_toml(context: EditContext, network: Network) -> None:
    """Replace the text's network. Nodes keep their positions, and trivial labels are omitted."""
    table = serialize_network_with_hierarchy(network)
    if network.hierarchy.instances and "instances" not in table:
        context.notice = "The instances have different weights now, so they became plain neurons."
        context.remove_key(("instances",))
    if all(classes in ((0, 1), (-1, 1)) for classes in network.labels.values()):
        table.pop("labels", None)
    context.document.remove(("neurons",))
    for key in "inputs", "outputs", "neurons", "labels":
        context.set_value([key], table.get(key))
    for layout_key in references.find_keys_matching_patterns(context.document, "layout.*"):
        if layout_key[-1] not in network and layout_key[-1] not in table.get("instances", ()):
            context.remove_key(layout_key)


def find_unused_name(candidates: Iterable[str], used_names: Collection[str]) -> str:
    """Return the first of `candidates` that is not in `used_names`."""
    return next(name for name in candidates if name not in used_names)


def _validate_new_node_name(document: ScopedDocument, name: str) -> None:
    with add_error_key("name"):
        Network().add_input(name)  # the network defines which names are valid
    if name in references.list_node_and_instance_names(document):
        raise InvalidValueError(f"there is already a node called {name!r}")
