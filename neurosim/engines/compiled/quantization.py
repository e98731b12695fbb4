"""Threshold neurons in small integers, whose sums are exact and of which many fit in a register."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Floats, Integers
from neurosim.model.activations import Activation, Step
from neurosim.model.arithmetic import MAX_EXACT_INTEGER, TOLERANCE
from neurosim.model.neuron import Neuron
from neurosim.model.snapshot import Snapshot

# A scaled sum below this has a tie band below 1, so integers and floats find the same ties.
_MAX_MAGNITUDE = 2**29
_DECIMAL_TOLERANCE = TOLERANCE / 100  # 3 * 0.1 counts as 0.3: the tie band covers the difference
_DECIMAL_SCALES = [10.0**digit_count for digit_count in range(7)]


class QuantizedNetwork(NamedTuple):
    weight: Integers
    threshold: Integers  # for each node, the lowest potential at which it fires
    hold_threshold: Integers  # from this up to `threshold`, it keeps its previous output
    max_potential: Integers  # for each node, the sum of its weights' magnitudes, times its window


def quantize_network(snapshot: Snapshot) -> QuantizedNetwork | None:
    """Return None unless all neurons are Step or Sign, with integer or short decimal weights.

    Every integer kernel depends on this test, so it must reject whatever they do not implement.
    """
    if not snapshot.all_or_none_mask[snapshot.neurons].all():
        return None
    weight = snapshot.weight
    threshold = snapshot.threshold
    if not _scales_to_integers(weight, 1, tolerance=0):  # integer weights allow any threshold
        scale = _find_decimal_scale(snapshot.parameters)
        if scale is None:
            return None
        weight = np.rint(weight * scale)
        threshold = np.rint(threshold * scale)
    weight_sums = np.bincount(snapshot.target, np.abs(weight), len(snapshot.names))
    max_potential = weight_sums * snapshot.window
    if max_potential.max(initial=0) >= _MAX_MAGNITUDE:
        return None
    clipped_thresholds = np.clip(threshold, -max_potential - 0.5, max_potential + 0.5).tolist()
    find_threshold = cache(_find_integer_threshold)  # most neurons share a few thresholds
    integer_thresholds = np.array(
        list(map(find_threshold, clipped_thresholds, snapshot.activation, strict=True)), np.int64
    )
    hold_thresholds = integer_thresholds.copy()
    for node in np.flatnonzero(snapshot.holds_on_tie).tolist():
        hold_thresholds[node] = find_threshold(clipped_thresholds[node], Step())
        integer_thresholds[node] = find_threshold(clipped_thresholds[node], Step(strict=True))
    return QuantizedNetwork(
        weight=weight.astype(np.int64),
        threshold=integer_thresholds,
        hold_threshold=hold_thresholds,
        max_potential=max_potential.astype(np.int64),
    )


def quantize_neuron(snapshot: Snapshot, node: int) -> tuple[list[int], int] | None:
    """Return integer weights for one Step or Sign neuron, and the lowest sum at which it fires.

    The weights include the window, as for a row that is held. They need not fit in a register.
    Return None if rounding could make the neuron decide otherwise than the integers.
    """
    weights = snapshot.weight[snapshot.get_incoming_slice(node)]
    threshold = float(snapshot.threshold[node])
    max_magnitude = MAX_EXACT_INTEGER // 2  # so that halves are exact too
    if (weights % 1).any():
        scale = _find_decimal_scale(np.append(weights, threshold))
        if scale is None:
            return None
        weights = np.rint(weights * scale)
        threshold = float(round(threshold * scale))
        max_magnitude = _MAX_MAGNITUDE
    integer_weights = [int(weight) * int(snapshot.window[node]) for weight in weights.tolist()]
    max_potential = sum(map(abs, integer_weights))
    if max_potential >= max_magnitude:
        return None
    threshold = min(max(threshold, -max_potential - 0.5), max_potential + 0.5)
    return integer_weights, _find_integer_threshold(threshold, snapshot.activation[node])


def _find_decimal_scale(values: Floats) -> float | None:
    """Return the lowest power of ten that makes all `values` integers."""
    for scale in _DECIMAL_SCALES:
        if _scales_to_integers(values, scale, _DECIMAL_TOLERANCE):
            return scale
    return None


def _scales_to_integers(values: Floats, scale: float, tolerance: float) -> bool:
    """Return whether each of `values * scale` is an integer, to a relative `tolerance`."""
    for sample in values[:100], values:  # the first few values reject nearly all other networks
        if not abs(sample).max(initial=0) < _MAX_MAGNITUDE:
            return False
        scaled = sample * scale
        if not (abs(scaled - np.rint(scaled)) <= tolerance * abs(scaled)).all():
            return False
    return True


def _find_integer_threshold(threshold: float, activation: Activation) -> int:
    """Return the lowest integer potential that fires. A `Neuron` decides, so there is one rule."""
    neuron = Neuron(threshold, activation)
    potential = math.floor(threshold)
    while not neuron.is_on(neuron.respond([float(potential)]).output):
        potential += 1
    return potential
