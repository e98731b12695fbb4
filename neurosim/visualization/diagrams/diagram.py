"""What a picture of a network shows, in any format: shapes, arrows and their labels."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from neurosim.model.activations import AllOrNone, Step
from neurosim.model.neuron import Neuron
from neurosim.model.notation import BIAS, NOTATIONS, Notation
from neurosim.model.synapse import Synapse, get_synapse_type_name
from neurosim.network import Network
from neurosim.reporting.formatting import (
    NumberFormatter,
    format_number,
    format_significant_digits,
    truncate_name,
)

type Effect = Literal["excite", "inhibit", "veto", "zero"]


class Shape(NamedTuple):
    """A node, or a group of nodes in a summary."""

    lines: tuple[str, ...]  # the name first
    kind: Literal["input", "neuron", "group"]
    is_output: bool = False
    is_on: bool = False


class Arrow(NamedTuple):
    """A synapse, or all those between two groups. Its label may be empty."""

    source: int  # an index into the diagram's shapes
    target: int
    label: str
    effect: Effect = "excite"
    has_signal: bool = False  # whether a signal is in flight


class Diagram(NamedTuple):
    """A picture. Without `positions`, Graphviz lays it out."""

    shapes: list[Shape]
    arrows: list[Arrow]
    caption: str = ""
    positions: Sequence[tuple[float, float]] = ()  # the (column, row) of each shape


def build_network_diagram(network: Network) -> Diagram:
    """Return a shape for each node and an arrow for each synapse, in the network's order."""
    notation = NOTATIONS[network.notation]
    outputs = set(network.outputs)
    shapes = []
    for name in network:
        node = network[name]
        if isinstance(node, Neuron):
            lines = (truncate_name(name), *format_neuron_parameters(node, notation))
            shapes.append(Shape(lines, "neuron", name in outputs))
        else:
            shapes.append(Shape((truncate_name(name),), "input", name in outputs))

    indices = {name: index for index, name in enumerate(network)}
    shows_weights = any(synapse.weight != 1 and not synapse.veto for synapse in network.synapses)
    arrows = []
    for synapse in network.synapses:
        weight = synapse.weight if shows_weights else None
        label = format_synapse_label(weight, synapse.delay, synapse.veto)
        if type(synapse) is not Synapse:
            type_name = truncate_name(get_synapse_type_name(type(synapse)))
            label = f"{label}, {type_name}" if label else type_name
        effect = classify_synapse_effect(synapse.weight, synapse.veto)
        arrows.append(Arrow(indices[synapse.source], indices[synapse.target], label, effect))
    return Diagram(shapes, arrows)


def format_label_number(value: float) -> str:
    """Return an integer in full and any other number to four digits, with a true minus sign."""
    text = format_number(value) if float(value).is_integer() else format_significant_digits(value)
    return text.replace("-", "−")


def format_neuron_parameters(
    neuron: Neuron, notation: Notation, formatter: NumberFormatter = format_label_number
) -> list[str]:
    """Return the lines under a neuron's name: its threshold, and each non-default parameter."""
    activation = neuron.activation
    is_strict = isinstance(activation, AllOrNone) and (activation.strict or neuron.on_tie)
    if notation == BIAS:
        lines = [f"bias = {formatter(notation.to_threshold_or_bias(neuron.threshold))}"]
        if is_strict:
            lines.append("net > 0")
    elif isinstance(activation, AllOrNone):
        lines = [f"{'>' if is_strict else '≥'} {formatter(neuron.threshold)}"]
    else:
        lines = [f"θ = {formatter(neuron.threshold)}"]
    if type(activation) is not Step:
        lines.append(truncate_name(activation.name))
    if type(neuron) is not Neuron:
        lines.append(truncate_name(type(neuron).__name__))
    if neuron.window > 1:
        lines.append(f"window {neuron.window}")
    if neuron.refractory > 0:
        lines.append(f"refractory {neuron.refractory}")
    if neuron.on_tie:
        lines.append("holds on tie")
    if neuron.initial != 0:
        lines.append(f"initial {formatter(neuron.initial)}")
    return lines


def format_synapse_label(
    weight: float | None, delay: int, veto: bool, formatter: NumberFormatter = format_label_number
) -> str:
    """Return a label such as "0.5, delay 2". A `weight` of None and a `delay` of 1 are omitted."""
    parts = []
    if veto:
        parts.append("veto")
    elif weight is not None:
        parts.append(formatter(weight))
    if delay != 1:
        parts.append(f"delay {delay}")
    return ", ".join(parts)


def classify_synapse_effect(weight: float, veto: bool) -> Effect:
    """Return a synapse's effect on its target, which selects the style of its arrow."""
    if veto:
        return "veto"
    if weight == 0:
        return "zero"
    return "excite" if weight > 0 else "inhibit"
