"""States of a network as patterns, which have 1 for on, -1 for off, and 0 for unknown."""

import numpy as np

from neurosim.arrays import Array, Floats
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.model.memory import (
    PatternSource,
    describe_pattern_shape,
    parse_pattern,
)
from neurosim.model.pictures import ImageShape, format_picture
from neurosim.model.snapshot import Snapshot
from neurosim.network import Network
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.reporting.messages import Message
from neurosim.validation import check_finite, check_seed, make_value_error

INVERSE_PREFIX = "inverse of "
_NOISE_STREAM = 1  # keeps the noise independent of random patterns with the same seed


def get_state_shape(network: Network) -> ImageShape:
    """Return the shape in which a state is shown: that of the stored patterns, or else one row."""
    return network.memory.shape if network.memory else (1, len(network.snapshot().neurons))


def format_state(network: Network, state: Array) -> str:
    """Return `state` as a picture, or as a row of + and -."""
    return format_picture(state.reshape(get_state_shape(network)))


def parse_state(network: Network, source: PatternSource) -> Array:
    """Return the state that is a stored pattern's name, "inverse of" one, or a pattern itself."""
    memory = network.memory
    if memory and isinstance(source, str | int):
        name = str(source)
        if name in memory:
            return memory[name]
        if name.removeprefix(INVERSE_PREFIX) in memory:
            return -memory[name.removeprefix(INVERSE_PREFIX)]
    expected_shape = get_state_shape(network)
    neuron_count = expected_shape[0] * expected_shape[1]
    try:
        pixels = parse_pattern(source, "the pattern", allows_unknown=True)
        is_row = len(pixels) == 1 or not memory or expected_shape[0] == 1
        if pixels.shape == expected_shape or (is_row and pixels.size == neuron_count):
            return pixels.ravel()
        expected = f"the network has {format_count(neuron_count, 'neuron')}"
        if not is_row:
            expected = f"each stored pattern {describe_pattern_shape(expected_shape)}"
        raise InvalidValueError(
            f"the pattern {describe_pattern_shape(pixels.shape)}, but {expected}",
            id="wrong_pattern_size",
        )
    except InvalidValueError as error:
        is_too_short_for_pattern = isinstance(source, str | int) and len(str(source)) < neuron_count
        if memory and (is_too_short_for_pattern or error.id == "invalid_pixel"):
            names = format_truncated_list(map(repr, memory))
            error.message = Message(error.message, f"; or name a stored pattern: {names}")
        raise


def flip_random_values(state: Array, noise: float, seed: int) -> Array:
    """Return `state` with the fraction `noise` of its values, rounded to a count, inverted."""
    with add_error_key("noise"):
        if not 0 <= check_finite(noise) <= 1:
            raise make_value_error("a fraction from 0 to 1", noise)
    with add_error_key("seed"):
        seed = check_seed(seed)
    flip_count = int(noise * len(state) + 0.5)
    if not flip_count:
        return state
    indices = np.random.default_rng([seed, _NOISE_STREAM]).permutation(len(state))[:flip_count]
    noisy_state = state.copy()
    noisy_state[indices] *= -1
    return noisy_state


def convert_state_to_outputs(snapshot: Snapshot, state: Array) -> Floats:
    """Return each neuron's output in `state`. Off is -1 for a sign neuron, and 0 for a step."""
    return np.where(state < 0, snapshot.cache_by_structure(_list_off_outputs), state)


def convert_outputs_to_state(snapshot: Snapshot, outputs: Array) -> Array:
    """Return the state in which the neurons emit `outputs`. A sign neuron at 0 is unknown."""
    is_on = outputs > snapshot.node_midpoints[snapshot.neurons]
    is_unknown = (outputs == 0) & (snapshot.cache_by_structure(_list_off_outputs) != 0)
    return np.where(is_on, np.int8(1), np.where(is_unknown, np.int8(0), np.int8(-1)))


def _list_off_outputs(snapshot: Snapshot) -> Floats:
    return np.array([snapshot.activation[node].off for node in snapshot.neurons.tolist()], float)
