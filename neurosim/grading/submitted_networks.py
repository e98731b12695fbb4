"""Reading a submitted network, and matching its nodes to those that the spec names."""

from collections.abc import Collection

import numpy as np

from neurosim.analysis.synthesis.circuit import reserve_unique_name
from neurosim.errors import InvalidValueError
from neurosim.files import parse_network
from neurosim.grading.documents import extract_text_from_html
from neurosim.grading.submissions import SubmittedFile
from neurosim.io.file_reading import decode_text
from neurosim.io.toml_writer import serialize_network
from neurosim.model.neuron import Neuron
from neurosim.network import Network
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.scenario.data_binding import set_outputs_keeping_labels

_NEURON_ATTRIBUTES = ("threshold", "activation", "window", "refractory", "initial", "on_tie")


def read_submitted_network(file: SubmittedFile) -> Network:
    """Return the network in a file, or in online text from a course platform."""
    if file.name.lower().endswith((".html", ".htm")):
        return parse_network(extract_text_from_html(decode_text(file.content)), "typed.toml")
    return parse_network(file.content, file.name)


def get_network_comparison_key(network: Network) -> object:
    """Return everything that a grade can depend on, which excludes the layout."""
    return serialize_network(network) | {
        "layout": None,
        "image_shape": None,
    }, network.has_explicit_outputs


def match_node_names_to_spec(
    network: Network,
    inputs: list[str],
    outputs: list[str],
    match_by_position: bool,
    reserved_names: Collection[str] = (),
) -> dict[str, str]:
    """Map each node to its name in grading. `match_by_position` lets inputs have any names.

    `reserved_names` are those of the spec's buses and subformulas, which no node may keep.
    """
    names = _match_input_names_to_spec(
        network, inputs, match_by_position
    ) | _match_output_names_to_spec(network, outputs)
    spec_names = {*names.values(), *reserved_names}
    used_names = {*network, *spec_names}
    for name in network:
        if name not in names:
            names[name] = reserve_unique_name(name, used_names) if name in spec_names else name
    return names


def copy_with_renamed_nodes(
    network: Network, names: dict[str, str], inputs: list[str], outputs: list[str]
) -> Network:
    """Return a copy with the nodes renamed, and with `inputs` and `outputs` in the spec's order.

    If `outputs` is empty, the copy keeps the network's own.
    """
    copy = Network()
    copy.notation = network.notation
    copy.update = network.update
    copy.update_seed = network.update_seed
    for name in inputs:
        copy.add_input(name)
    for name in network.neurons:
        if type(network[name]) is Neuron:
            attributes = {key: getattr(network[name], key) for key in _NEURON_ATTRIBUTES}
            copy.add_neuron(names[name], **attributes)
        else:
            copy.add_node(names[name], network[name].clone())
    snapshot = network.snapshot()
    names_by_index = np.array([names[name] for name in snapshot.names], dtype=object)
    sources = names_by_index[snapshot.source]
    targets = names_by_index[snapshot.target]
    if snapshot.subclass_groups:
        copy.add_synapse_copies(network, names)
    else:
        copy.connect_many(sources, targets, snapshot.weight, snapshot.delay, snapshot.veto)
    copy.outputs = [names[name] for name in network.outputs]
    copy.labels = network.labels
    hidden = [name for name in outputs if name not in copy.outputs]
    ungraded = [name for name in network.outputs if names[name] not in outputs]
    if hidden and ungraded:
        copy.notes.append(
            f"it declares no outputs, so {_format_quoted_names(hidden)} was graded "
            f"and not {_format_quoted_names(ungraded)}"
        )
    for name in outputs:
        if names.get(name, name) != name:
            copy.notes.append(
                f"its own {name!r} is not the output, and is called {names[name]!r} here"
            )
    set_outputs_keeping_labels(copy, outputs or copy.outputs)
    return copy


def _match_input_names_to_spec(
    network: Network, expected: list[str], by_position: bool
) -> dict[str, str]:
    actual = network.inputs
    if set(actual) == set(expected):
        return {name: name for name in actual}
    if len(actual) == len(expected) and (len(actual) == 1 or by_position):
        return dict(zip(actual, expected, strict=True))
    if by_position:
        raise InvalidValueError(
            f"it needs {format_count(len(expected), 'input')}, but has {len(actual):,}"
        )
    raise InvalidValueError(
        f"its inputs must be {_format_quoted_names(expected)}, "
        f"but are {_format_quoted_names(actual)}"
    )


def _match_output_names_to_spec(network: Network, expected: list[str]) -> dict[str, str]:
    """A hidden neuron with an expected name never replaces a declared output."""
    neurons = set(network.neurons)
    actual = network.outputs
    declares_others = network.has_explicit_outputs and not set(actual) <= set(expected)
    candidates = neurons.intersection(actual) if declares_others else neurons
    missing = [name for name in expected if name not in candidates]
    if not missing:
        return {name: name for name in expected}
    if len(expected) == len(actual) == 1:
        if actual[0] not in neurons:
            raise InvalidValueError(f"its output {actual[0]!r} is an input, and must be a neuron")
        return {actual[0]: expected[0]}
    kind = "output" if neurons.issuperset(missing) else "neuron"
    advice = "; rename one, or list just one under outputs" if len(expected) == 1 else ""
    raise InvalidValueError(
        f"it has no {kind} called {_format_quoted_names(missing)}, "
        f"and its outputs are {_format_quoted_names(actual)}{advice}"
    )


def _format_quoted_names(names: list[str]) -> str:
    return format_truncated_list(map(repr, names)) or "none"
