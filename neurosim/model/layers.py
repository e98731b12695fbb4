"""Layered networks, and their conversion to and from weight matrices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosim import limits
from neurosim.arrays import Array, Floats, Integers
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.model.activations import Activation, Step
from neurosim.model.snapshot import Snapshot
from neurosim.reporting.formatting import format_count
from neurosim.validation import check_numeric_array

type LayerLike = tuple[ArrayLike, ArrayLike, Activation | str]


class Layer(NamedTuple):
    """One layer, whose outputs are `activation(inputs @ weights + biases)`.

    `Network.to_layers` returns a list of them, and `Network.from_layers` takes one.

    Attributes
    ----------
    weights : numpy.ndarray
        A row for each node of the previous layer, and a column for each neuron of this one.
    biases : numpy.ndarray
        The negated threshold of each neuron.
    activation : Activation
    """

    weights: Floats
    biases: Floats
    activation: Activation


@dataclass(frozen=True)
class LayerSpec:
    """A layer to build, in which each neuron has the same number of synapses."""

    names: list[str]
    activation: Activation
    sources: Array  # neurons x fan-in: indices into the previous layer
    weights: Floats  # neurons x fan-in
    thresholds: Floats
    is_plastic: bool = True


# Building


def make_default_input_names(input_count: int) -> list[str]:
    """Return the default names x1, x2, ..."""
    return _make_numbered_names("x", input_count)


def make_hidden_neuron_names(size: int, depth: int, hidden_layer_count: int) -> list[str]:
    """Return h1, h2, ...; or h2_1, h2_2, ... for the second of several hidden layers."""
    return _make_numbered_names("h" if hidden_layer_count == 1 else f"h{depth}_", size)


def _make_numbered_names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{index + 1}" for index in range(count)]


def build_layered_snapshot(
    input_names: list[str], layers: list[LayerSpec], learn_threshold: bool = True
) -> Snapshot:
    """Return layers that are each fed by the previous one. The last one has the outputs."""
    _make_neuron_names_unique(input_names, layers)
    input_count = len(input_names)
    names = input_names + [name for layer in layers for name in layer.names]
    sizes = [input_count, *(len(layer.names) for layer in layers)]
    offsets = np.cumsum([0, *sizes])
    source = np.concatenate(
        [layer.sources.ravel() + offsets[index] for index, layer in enumerate(layers)]
    )
    fan_in = np.repeat([0, *(layer.sources.shape[1] for layer in layers)], sizes)
    target = np.repeat(np.arange(len(names)), fan_in)
    is_plastic = np.repeat([False, *(layer.is_plastic for layer in layers)], sizes)
    activations = [layer.activation for layer in layers for _ in layer.names]
    return Snapshot(
        names=names,
        inputs=np.arange(input_count),
        outputs=np.arange(offsets[-2], offsets[-1]),
        activation=[Step()] * input_count + activations,
        stored_threshold=np.concatenate(
            [np.zeros(input_count), *(layer.thresholds for layer in layers)]
        ),
        window=np.ones(len(names), dtype=np.int64),
        refractory=np.zeros(len(names), dtype=np.int64),
        initial=np.zeros(len(names)),
        learning_rate=np.full(len(names), np.nan),
        learn_threshold=is_plastic & learn_threshold,
        holds_on_tie=np.zeros(len(names), dtype=bool),
        source=source,
        target=target,
        stored_weight=np.concatenate([layer.weights.ravel() for layer in layers]),
        delay=np.ones(len(source), dtype=np.int64),
        veto=np.zeros(len(source), dtype=bool),
        plastic=is_plastic[target],
    )


def _make_neuron_names_unique(input_names: Sequence[str], layers: list[LayerSpec]) -> None:
    """Append `_` to duplicate names, in place. Outputs take precedence over hidden neurons."""
    used_names = set(input_names)
    for layer in reversed(layers):
        for index in range(len(layer.names)):
            while layer.names[index] in used_names:
                layer.names[index] += "_"
            used_names.add(layer.names[index])


# From matrices


def convert_matrices_to_snapshot(
    layers: Iterable[LayerLike], input_names: list[str] | None, output_names: list[str] | None
) -> Snapshot:
    """Implement `Network.from_layers`."""
    checked = _check_layer_matrices(layers)
    input_count = len(checked[0].weights)
    output_count = len(checked[-1].biases)
    if input_names is None:
        input_names = make_default_input_names(input_count)
    if output_names is None:
        output_names = ["y"] if output_count == 1 else _make_numbered_names("y", output_count)
    _check_name_count("inputs", input_names, input_count)
    _check_name_count("outputs", output_names, output_count)
    specs = []
    for depth, (weights, biases, activation) in enumerate(checked, start=1):
        fan_in, size = weights.shape
        is_hidden = depth < len(checked)
        names = (
            make_hidden_neuron_names(size, depth, len(checked) - 1) if is_hidden else output_names
        )
        sources = np.broadcast_to(np.arange(fan_in), (size, fan_in))
        specs.append(LayerSpec(list(names), activation, sources, weights.T, 0.0 - biases))
    return build_layered_snapshot(input_names, specs)


def check_weight_matrix(weights: ArrayLike, shape: tuple[int | None, int | None]) -> Floats:
    """Return `weights` as a sources x targets matrix. None in `shape` allows any length."""
    with add_error_key("weights"):
        matrix = check_numeric_array(weights).astype(float)
        if matrix.ndim != 2 or not matrix.size:
            raise InvalidValueError(
                "must be a matrix with a row for each source and a column for each target, "
                f"got shape {matrix.shape}"
            )
        for size, expected, axis, noun in zip(
            matrix.shape, shape, ("row", "column"), ("source", "target"), strict=True
        ):
            if expected not in (None, size):
                raise InvalidValueError(
                    f"must have {format_count(expected or 0, axis)}, one for each {noun}, "
                    f"got shape {matrix.shape}",
                    id="wrong_matrix_shape",
                )
    return matrix


def _check_layer_matrices(layers: Iterable[LayerLike]) -> list[Layer]:
    checked: list[Layer] = []
    for number, layer in enumerate(layers, start=1):
        with add_error_key("layers", str(number)):
            checked.append(_check_one_layer(layer, len(checked[-1].biases) if checked else None))
    if not checked:
        raise InvalidValueError("layers must have at least one (weights, biases, activation)")
    node_count = len(checked[0].weights) + sum(len(layer.biases) for layer in checked)
    _check_layered_network_size(node_count, sum(layer.weights.size for layer in checked))
    return checked


def _check_one_layer(layer: LayerLike, fan_in: int | None) -> Layer:
    if not isinstance(layer, tuple | list) or len(layer) != 3:
        raise InvalidValueError(f"must be (weights, biases, activation), got {layer!r:.60}")
    weights = check_weight_matrix(layer[0], (fan_in, None))
    size = weights.shape[1]
    with add_error_key("biases"):
        biases = check_numeric_array(layer[1]).astype(float)
        if biases.shape not in ((), (size,)):
            raise InvalidValueError(
                f"must be one number, or one for each of the {format_count(size, 'column')} of "
                f"the weights, got shape {biases.shape}",
                id="wrong_matrix_shape",
            )
    with add_error_key("activation"):
        activation = Activation.resolve(layer[2])
    return Layer(weights, np.broadcast_to(biases, size), activation)


def _check_name_count(key: str, names: list[str], expected_count: int) -> None:
    with add_error_key(key):
        if len(names) != expected_count:
            raise InvalidValueError(
                f"the weights need {format_count(expected_count, 'name')}, got {len(names):,}"
            )


def _check_layered_network_size(node_count: int, weight_count: int) -> None:
    if node_count > limits.MAX_NODES or weight_count > limits.MAX_SYNAPSES:
        raise InvalidValueError(
            f"the layers have {node_count:,} nodes and {weight_count:,} weights; the limits are "
            f"{limits.MAX_NODES:,} and {limits.MAX_SYNAPSES:,}",
            id="network_too_large",
        )


# To matrices


def convert_snapshot_to_matrices(snapshot: Snapshot) -> list[Layer]:
    """Implement `Network.to_layers`."""
    snapshot.require_no_loops_or_refractory("make matrices")
    if not snapshot.layers:
        raise _make_not_layered_error("the network has no neuron")
    if vetoed := snapshot.get_node_names(snapshot.target[snapshot.veto][:1]):
        raise _make_not_layered_error(f"{vetoed[0]!r} has a veto, which is not a weight")
    *hidden_layers, last_layer = snapshot.layers
    if misplaced := sorted(set(last_layer) ^ set(snapshot.outputs.tolist())):
        name = snapshot.names[misplaced[0]]
        raise _make_not_layered_error(f"the outputs and the last layer differ in {name!r}")
    groups = [snapshot.inputs, *map(np.array, hidden_layers), snapshot.outputs]
    weight_count = sum(len(sources) * len(targets) for sources, targets in pairwise(groups))
    _check_layered_network_size(len(snapshot.names), weight_count)
    return [_extract_layer(snapshot, sources, targets) for sources, targets in pairwise(groups)]


def _extract_layer(snapshot: Snapshot, sources: Integers, targets: Integers) -> Layer:
    activation = snapshot.activation[targets[0]]
    row_by_node = np.full(len(snapshot.names), -1)
    row_by_node[sources] = np.arange(len(sources))
    weights = np.zeros((len(sources), len(targets)))
    for column, target in enumerate(targets):
        name = snapshot.names[target]
        if snapshot.activation[target] != activation:
            raise _make_not_layered_error(
                f"{snapshot.names[targets[0]]!r} and {name!r} are in one layer, "
                "and have different activations"
            )
        incoming = snapshot.get_incoming_slice(target)
        rows = row_by_node[snapshot.source[incoming]]
        if skipping := snapshot.get_node_names(snapshot.source[incoming][rows < 0][:1]):
            raise _make_not_layered_error(f"{skipping[0]!r} -> {name!r} skips a layer")
        # Parallel synapses add up, and a constant signal counts once for each tick of the window.
        totals = np.bincount(rows, snapshot.weight[incoming], len(sources))
        weights[:, column] = totals * snapshot.window[target]
    return Layer(weights, 0.0 - snapshot.threshold[targets], activation)


def _make_not_layered_error(reason: str) -> InvalidValueError:
    return InvalidValueError(f"cannot make matrices: {reason}", id="not_layered", reason=reason)
