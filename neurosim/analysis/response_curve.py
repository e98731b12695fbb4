"""The outputs of a network with one input, as functions of that input."""

from dataclasses import replace

import numpy as np

from neurosim.arrays import Floats
from neurosim.errors import InvalidValueError
from neurosim.network import Network
from neurosim.simulation.evaluation import compute_outputs

_MAX_CURVES = 6  # of outputs, and of hidden neurons
_NET_INPUT_RADIUS = 3  # beyond |z| = 3, the built-in activations are straight or nearly flat


def can_compute_response_curves(network: Network) -> bool:
    """Return whether the network has one input, on which alone its outputs depend."""
    has_one_input = len(network.inputs) == 1 and bool(network.neurons)
    return has_one_input and not network.snapshot().unsteady_output_reason


def check_has_response_curves(network: Network) -> None:
    """Raise an error that says why `can_compute_response_curves` is false, if it is."""
    if len(network.inputs) != 1:
        raise InvalidValueError(f"a response curve requires 1 input, got {len(network.inputs)}")
    if not network.neurons:
        raise InvalidValueError("a response curve requires a neuron")
    network.snapshot().require_no_loops_or_refractory("plot its response")


def choose_response_input_range(network: Network) -> tuple[float, float]:
    """Return a range of the input in which z crosses 0 for each neuron that reads it."""
    check_has_response_curves(network)
    snapshot = network.snapshot()
    if snapshot.custom_behavior_reason:
        return -_NET_INPUT_RADIUS, _NET_INPUT_RADIUS
    if snapshot.custom_behavior_reason:  # its weights do not tell where it changes
        return -_NET_INPUT_RADIUS, _NET_INPUT_RADIUS
    bounds = []
    for node in snapshot.neurons:
        (weight,) = snapshot.sum_weights_by_input(node) * snapshot.window[node]
        if weight:
            threshold = snapshot.threshold[node]
            bounds.append((threshold - _NET_INPUT_RADIUS) / weight)
            bounds.append((threshold + _NET_INPUT_RADIUS) / weight)
    if not bounds:
        return -_NET_INPUT_RADIUS, _NET_INPUT_RADIUS
    return float(min(bounds)), float(max(bounds))


def compute_response_curves(network: Network, input_values: Floats) -> dict[str, Floats]:
    """Return the first outputs for each of `input_values`, and then the hidden neurons if few."""
    hidden_neurons = [name for name in network.neurons if name not in network.outputs]
    names = network.outputs[:_MAX_CURVES]
    if len(hidden_neurons) <= _MAX_CURVES:
        names += hidden_neurons
    snapshot = network.snapshot()
    nodes = np.array(list(map(snapshot.get_node_index, names)))
    probe = Network.from_snapshot(replace(snapshot, outputs=nodes))
    outputs = compute_outputs(probe, input_values[:, np.newaxis]).outputs.astype(float)
    return dict(zip(names, outputs.T, strict=True))
