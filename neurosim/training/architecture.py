"""Building a layered network to fit a data set."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurosim import limits
from neurosim.arrays import Floats, Matrix, is_sparse
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.model.activations import Step
from neurosim.model.labels import encode_targets_for_output_neurons, infer_output_names_and_labels
from neurosim.model.layers import LayerSpec, build_layered_snapshot, make_hidden_neuron_names
from neurosim.network import Network
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.training.options import Association, Init, Options
from neurosim.validation import check_numeric_array

_MAX_TRUTH_TABLE_ROWS = 64


def build_layered_network(
    options: Options,
    input_names: Sequence[str],
    y: ArrayLike,
    target_names: Sequence[str] = (),
    continuous: bool = False,
) -> Network:
    """Return layers of neurons, each fed by the previous one, with the outputs that `y` needs.

    `target_names` names the columns of `y`. A name that is already in use gets `_` appended.
    """
    output_names, labels = infer_output_names_and_labels(y, target_names, continuous)
    target_values = (
        encode_targets_for_output_neurons(y, output_names, labels).values if continuous else None
    )
    output_activation = options.select_output_activation(target_values)
    _check_network_size(options, len(input_names), len(output_names))
    # A generator is slow to create, and most networks draw nothing.
    get_generator = cache(partial(np.random.default_rng, options.seed))

    layers = []
    fan_in = len(input_names)
    if options.association:
        with add_error_key("association"):
            layers.append(
                _build_random_association_layer(options.association, fan_in, get_generator())
            )
        fan_in = options.association.units
    sizes = [*options.hidden_sizes, len(output_names)]
    for depth, size in enumerate(sizes, start=1):
        if depth < len(sizes):
            names = make_hidden_neuron_names(size, depth, len(sizes) - 1)
            activation = options.hidden_activation
        else:
            names = list(output_names)
            activation = output_activation
        neurons = slice(sum(sizes[: depth - 1]), sum(sizes[:depth]))
        weights, thresholds = _make_initial_layer_parameters(
            options.resolved_init, (size, fan_in), neurons, sum(sizes), get_generator
        )
        sources = np.broadcast_to(np.arange(fan_in), (size, fan_in))
        layers.append(LayerSpec(names, activation, sources, weights, thresholds))
        fan_in = size

    snapshot = build_layered_snapshot(list(input_names), layers, options.learn_threshold)
    network = Network.from_snapshot(snapshot)
    network.labels = labels
    if options.resolved_init and options.resolved_init.bias is not None:
        network.notation = "bias"
    return network


def resembles_truth_table(rows: Matrix) -> bool:
    """Return whether `rows` are a few rows of bits, as in XOR, and not measurements."""
    if rows.shape[0] > _MAX_TRUTH_TABLE_ROWS or is_sparse(rows):
        return False
    return bool(np.isin(rows, (-1, 0, 1)).all())


def _check_network_size(options: Options, input_count: int, output_count: int) -> None:
    association = options.association
    sizes = [association.units if association else input_count, *options.hidden_sizes, output_count]
    node_count = sum(sizes)
    synapse_count = sum(fan_in * size for fan_in, size in pairwise(sizes))
    if association:
        synapse_count += association.units * (association.excite + association.inhibit)
    if synapse_count > limits.MAX_TRAINED_SYNAPSES or node_count > limits.MAX_NODES:
        keys = [key for key in ("hidden", "association") if getattr(options, key)]
        with add_error_key(*keys[:1]):
            raise InvalidValueError(
                f"layers of {format_truncated_list(f'{size:,}' for size in sizes)} make "
                f"{node_count:,} nodes and {synapse_count:,} synapses; the limits for a network "
                f"that is built from data are {limits.MAX_NODES:,} and "
                f"{limits.MAX_TRAINED_SYNAPSES:,}",
                id="network_too_large",
                node_count=node_count,
                synapse_count=synapse_count,
            )


def _build_random_association_layer(
    association: Association, input_count: int, generator: np.random.Generator
) -> LayerSpec:
    signs = np.repeat([1.0, -1.0], [association.excite, association.inhibit])
    if not 1 <= len(signs) <= input_count:
        raise InvalidValueError(
            f"excite + inhibit must be from 1 to the {format_count(input_count, 'input')}, "
            f"got {len(signs)}"
        )
    units = range(association.units)
    return LayerSpec(
        names=[f"a{index + 1}" for index in units],
        activation=Step(),
        sources=np.array([generator.choice(input_count, len(signs), replace=False) for _ in units]),
        weights=np.tile(signs, (association.units, 1)),
        thresholds=np.full(association.units, association.threshold),
        is_plastic=False,
    )


def _make_initial_layer_parameters(
    init: Init | None,
    shape: tuple[int, int],
    neurons: slice,
    neuron_count: int,
    get_generator: Callable[[], np.random.Generator],
) -> tuple[Floats, Floats]:
    """Return the starting weights, of `shape` neurons x fan-in, and thresholds of one layer.

    `neurons` selects this layer from the `neuron_count` neurons that `init` may list.
    """
    size, fan_in = shape
    weights = np.zeros(shape)
    thresholds = np.zeros(size)
    glorot_limit = np.sqrt(6 / (size + fan_in))  # signals then neither vanish nor explode
    if init is None:
        return get_generator().uniform(-glorot_limit, glorot_limit, shape), thresholds
    if init.low is not None and init.high is not None:
        weights = get_generator().uniform(init.low, init.high, shape)
        biases = get_generator().uniform(init.low, init.high, size)
        return weights, thresholds - biases

    values: Any = init.weights
    if (
        init.sets_only_thresholds and size < neuron_count
    ):  # from zero, hidden neurons would stay identical
        values = get_generator().uniform(-glorot_limit, glorot_limit, shape)
    if isinstance(values, list) and len(values) == neuron_count and isinstance(values[0], list):
        values = values[neurons]
    with add_error_key("init", "weights"):
        if check_numeric_array(values).shape not in ((), (fan_in,), shape):
            raise InvalidValueError(
                f"must be {format_count(fan_in, 'weight')}, one for each input, "
                f"or a list of weights for each of the {format_count(neuron_count, 'neuron')}"
            )
    with add_error_key("init", "bias" if init.threshold is None else "threshold"):
        if init.thresholds.shape not in ((), (neuron_count,)):
            raise InvalidValueError(
                f"must be one number, or one for each of {format_count(neuron_count, 'neuron')}, "
                f"got {init.thresholds.size}"
            )
    weights[:] = values
    thresholds[:] = np.broadcast_to(init.thresholds, neuron_count)[neurons]
    return weights, thresholds
