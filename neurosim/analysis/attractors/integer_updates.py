"""Updates of many states by a matrix of integer weights, as in a Hopfield network.

Unlike a `TransitionSystem`, this computes one neuron without the others, and creates no objects.
"""

from collections.abc import Iterable

import numpy as np

from neurosim.arrays import Array, Booleans
from neurosim.engines.compiled.quantization import QuantizedNetwork, quantize_network
from neurosim.model.snapshot import Snapshot

_MAX_NEURONS = 5000  # the weight matrix has the square of this
_MAX_POTENTIAL = 2**23  # float32 holds twice this exactly


class IntegerUpdates:
    """A state has a bit for each neuron. `create_integer_updates` says where this applies."""

    def __init__(self, snapshot: Snapshot, quantized: QuantizedNetwork) -> None:
        neuron_count = len(snapshot.names)
        indices = snapshot.target * neuron_count + snapshot.source
        weight_sums = np.bincount(indices, quantized.weight, neuron_count**2)
        weights = weight_sums.reshape(neuron_count, neuron_count)
        # An output is off + (1 - off) × bit. The terms of `off` move to the thresholds.
        off_values = np.array([activation.off for activation in snapshot.activation])
        off_potentials = weights @ off_values
        self._weights = (weights * (1 - off_values)).astype(np.float32)  # targets x sources
        self._thresholds = quantized.threshold - off_potentials
        self._hold_thresholds = quantized.hold_threshold - off_potentials

    def update_all_neurons(self, states: Booleans) -> Booleans:
        """Return the states after one synchronous tick."""
        potentials = states.astype(np.float32) @ self._weights.T
        return self._compare_with_thresholds(potentials, states, slice(None))

    def update_neurons_in_turn(self, states: Booleans, neuron_indices: Iterable[int]) -> Booleans:
        """Return the states after a tick for each of `neuron_indices`, which updates only that."""
        bits = states.T.astype(np.float32, order="C")  # neurons x states
        for index in neuron_indices:
            potentials = self._weights[index] @ bits
            bits[index] = self._compare_with_thresholds(potentials, bits[index] > 0, index)
        return bits.T > 0

    def _compare_with_thresholds(
        self, potentials: Array, was_on: Booleans, neurons: int | slice
    ) -> Booleans:
        is_held_on = was_on & (potentials >= self._hold_thresholds[neurons])
        return np.asarray(is_held_on | (potentials >= self._thresholds[neurons]))


def create_integer_updates(snapshot: Snapshot) -> IntegerUpdates | None:
    """Return None unless there are only integer weights with delays of 1, and no inputs."""
    has_only_neurons = not len(snapshot.inputs) and len(snapshot.names) <= _MAX_NEURONS
    has_only_sums = not (snapshot.veto.any() or snapshot.refractory.any())
    if not (has_only_neurons and has_only_sums and snapshot.history_length == 1):
        return None
    quantized = snapshot.cache_by_parameters(quantize_network)
    if quantized is None or quantized.max_potential.max() >= _MAX_POTENTIAL:
        return None
    return IntegerUpdates(snapshot, quantized)
