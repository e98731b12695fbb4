"""Estimate a layer's sums in float32, which loads and multiplies twice as many values at a time.

Each estimate has an error bound, and decides only what the exact sum would decide in the same way.
So no result depends on it. A value that overflows float32 makes the bound infinite.
"""

import math
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Floats
from neurosim.engines.compiled.jit import jit_helper
from neurosim.engines.compiled.simd import (
    FLOAT32_LANE_COUNT,
    allocate_aligned_matrix,
    load_float32_simd_vector,
    store_simd_vector,
    sum_lanes,
)
from neurosim.model.arithmetic import compute_max_tie_band

_FLOAT32_EPSILON = 2.0**-23  # twice the relative error of one operation
_NORM_PADDING = 1e-15  # added to each norm, to cover float32 underflow


class Float32Estimate(NamedTuple):
    """Copies of the weights and rows in float32, with upper bounds on their Euclidean norms."""

    weights: Array  # neurons x inputs
    weight_norms: Floats
    rows: Array  # slots x inputs: all rows, or one block of them
    row_norms: Array  # 0 until the slot is filled


def allocate_float32_buffers(
    neuron_count: int, input_count: int, slot_count: int
) -> Float32Estimate:
    buffer = allocate_aligned_matrix(neuron_count + slot_count, input_count, np.float32)
    return Float32Estimate(
        weights=buffer[:neuron_count],
        weight_norms=np.zeros(neuron_count),
        rows=buffer[neuron_count:],
        row_norms=np.zeros(slot_count, np.float32),
    )


@jit_helper
def copy_weights_to_float32(
    estimate: Float32Estimate, parameters: Floats, input_count: int, neuron: int
) -> None:
    weights = parameters[neuron * input_count : (neuron + 1) * input_count]
    estimate.weight_norms[neuron] = _copy_vector_and_bound_norm(weights, estimate.weights[neuron])


@jit_helper
def copy_row_to_float32(estimate: Float32Estimate, slot: int, values: Array) -> None:
    estimate.row_norms[slot] = _copy_vector_and_bound_norm(values, estimate.rows[slot])


@jit_helper
def _copy_vector_and_bound_norm(source: Array, destination: Array) -> float:
    """Copy `source` to the padded `destination`, and return an upper bound on its norm."""
    tail_start = len(destination) - FLOAT32_LANE_COUNT
    vector = load_float32_simd_vector(source, tail_start, len(source) - tail_start)
    store_simd_vector(destination, tail_start, FLOAT32_LANE_COUNT, vector)
    squares = vector * vector
    for offset in range(0, tail_start, FLOAT32_LANE_COUNT):
        vector = load_float32_simd_vector(source, offset, FLOAT32_LANE_COUNT)
        store_simd_vector(destination, offset, FLOAT32_LANE_COUNT, vector)
        squares += vector * vector
    # Doubling makes the norm overflow before a weighted sum can. 0.71 is sqrt(1/2), rounded up.
    return math.sqrt(sum_lanes(squares + squares)) * 0.71 + _NORM_PADDING


@jit_helper
def estimate_potential(estimate: Float32Estimate, slot: int, neuron: int) -> float:
    weights = estimate.weights[neuron]
    values = estimate.rows[slot]
    weight_vector = load_float32_simd_vector(weights, 0, FLOAT32_LANE_COUNT)
    terms = weight_vector * load_float32_simd_vector(values, 0, FLOAT32_LANE_COUNT)
    for offset in range(FLOAT32_LANE_COUNT, len(values), FLOAT32_LANE_COUNT):
        weight_vector = load_float32_simd_vector(weights, offset, FLOAT32_LANE_COUNT)
        terms += weight_vector * load_float32_simd_vector(values, offset, FLOAT32_LANE_COUNT)
    return float(sum_lanes(terms))


@jit_helper
def compute_float32_error_bound(
    estimate: Float32Estimate, slot: int, neuron: int, threshold: float
) -> float:
    """Return a bound that covers both the rounding error of the estimate and the tie band."""
    # By the Cauchy-Schwarz inequality, this bounds the sum of the terms' magnitudes.
    magnitude: float = estimate.weight_norms[neuron] * estimate.row_norms[slot]
    rounding_error: float = (estimate.rows.shape[1] + 4) * _FLOAT32_EPSILON * magnitude
    return rounding_error + compute_max_tie_band(magnitude, threshold)
