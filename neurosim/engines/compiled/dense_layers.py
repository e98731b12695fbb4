"""Dense layers, in which each neuron is fed by every node of the previous layer."""

from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Floats, Integers, Matrix, is_sparse
from neurosim.engines.compiled.formula_records import Record, get_activation_record_array
from neurosim.engines.compiled.jit import jit_helper
from neurosim.engines.compiled.row_arrays import (
    Row,
    are_terms_integers,
    compute_weighted_sum,
    get_fractional_part,
)
from neurosim.model.activations import AllOrNone
from neurosim.model.arithmetic import compute_net_input, compute_tie_band
from neurosim.model.snapshot import Snapshot


class DenseLayer(NamedTuple):
    """One layer. `z` and `band` hold the results of `compute_and_store_exact_net_input`."""

    input_count: int
    weight_offset: int  # in the parameters
    threshold_offset: int
    activations: Array
    z: Floats
    band: Floats


def find_dense_layers(snapshot: Snapshot) -> list[range]:
    """Return the nodes of each layer of neurons, or [] unless the network is only dense layers.

    Every layered kernel depends on this test, so it must reject whatever they do not implement.
    """
    node_count = len(snapshot.names)
    input_count = len(snapshot.inputs)
    fan_in = np.diff(snapshot.indptr)
    if (snapshot.window > 1).any() or snapshot.veto.any() or not fan_in[input_count:].all():
        return []
    layers = [range(input_count)]
    while layers[-1].stop < node_count:
        previous = layers[-1]
        start = previous.stop
        may_belong = snapshot.source[snapshot.indptr[start:node_count]] == previous.start
        may_belong &= fan_in[start:] == len(previous)
        stop = node_count if may_belong.all() else start + int(may_belong.argmin())
        sources = snapshot.source[snapshot.indptr[start] : snapshot.indptr[stop]]
        expected_sources = np.arange(previous.start, previous.stop)
        if stop == start or (sources.reshape(stop - start, -1) != expected_sources).any():
            return []
        layers.append(range(start, stop))
    if snapshot.inputs.tolist() != list(layers[0]) or snapshot.outputs.tolist() != list(layers[-1]):
        return []
    return layers[1:]


def has_uniform_dense_layers(snapshot: Snapshot, rows: Matrix) -> bool:
    """Return whether the rows and layers are dense, and each layer has a single activation."""
    if is_sparse(rows):
        return False
    if snapshot.custom_activations:  # their attributes may change at any time
        return _are_dense_layers_uniform(snapshot)
    return snapshot.cache_by_structure(_are_dense_layers_uniform)


def _are_dense_layers_uniform(snapshot: Snapshot) -> bool:
    layers = snapshot.cache_by_structure(find_dense_layers)
    activations = get_activation_record_array(snapshot)
    return bool(layers) and all(
        (activations[layer.start : layer.stop] == activations[layer.start]).all()
        for layer in layers
    )


def list_layer_starts(snapshot: Snapshot) -> Integers:
    """Return the first node of the inputs and of each dense layer, and then the node count."""
    layers = snapshot.cache_by_structure(find_dense_layers)
    return np.array([0, *(layer.start for layer in layers), len(snapshot.names)], np.int64)


def is_single_threshold_layer(snapshot: Snapshot) -> bool:
    """Return whether this is the classic perceptron: one dense layer of threshold neurons."""
    layers = snapshot.cache_by_structure(find_dense_layers)
    return len(layers) == 1 and bool(snapshot.all_or_none_mask[snapshot.outputs].all())


def get_output_dtype(snapshot: Snapshot) -> type[np.generic]:
    """Return the type of outputs that the layered and general kernels fill with no copy."""
    return np.int8 if snapshot.cache_by_structure(is_single_threshold_layer) else np.float64


def make_single_dense_layer(snapshot: Snapshot) -> DenseLayer:
    """Return the layer of a network that is one dense layer."""
    input_count = len(snapshot.inputs)
    return DenseLayer(
        input_count=input_count,
        weight_offset=0,
        threshold_offset=len(snapshot.source) + input_count,
        activations=get_activation_record_array(snapshot)[input_count:],
        z=np.empty(len(snapshot.outputs)),
        band=np.empty(len(snapshot.outputs)),
    )


_compute_all_or_none = jit_helper(AllOrNone.value)


@jit_helper
def compute_threshold_output(activation: Record, z: float) -> float:
    """Return a threshold neuron's output, with no branch on `z`: half would be mispredicted."""
    below = _compute_all_or_none(activation, -1.0)
    tie = _compute_all_or_none(activation, 0.0)
    above = _compute_all_or_none(activation, 1.0)
    return below + (z == 0) * (tie - below) + (z > 0) * (above - below)


@jit_helper
def compute_and_store_exact_net_input(
    layer: DenseLayer, parameters: Floats, row: Row, neuron: int
) -> float:
    """Return z by the model's tie rule, or NaN after an overflow, and store it in `layer`."""
    weights = parameters[layer.weight_offset + neuron * layer.input_count :]
    values, columns = row
    potential, magnitude = compute_weighted_sum(weights, row)
    # A fractional magnitude rules out integer terms, which usually saves the second pass.
    all_integers = get_fractional_part(magnitude) == 0
    if all_integers:
        if len(columns):
            for index in range(len(columns)):
                all_integers &= get_fractional_part(weights[columns[index]] * values[index]) == 0
        else:
            all_integers = are_terms_integers(weights, values)
    threshold = parameters[layer.threshold_offset + neuron]
    band = compute_tie_band(magnitude, all_integers, threshold)
    layer.band[neuron] = band
    z = compute_net_input(potential, threshold, band)
    layer.z[neuron] = z
    return z
