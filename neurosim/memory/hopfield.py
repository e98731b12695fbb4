"""Building a Hopfield network from the patterns that it is to store."""

import numpy as np

from neurosim import limits
from neurosim.engines.budget import check_node_and_synapse_limits
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.model.activations import Sign
from neurosim.model.memory import Memory, PatternSources
from neurosim.model.pictures import ImageShape
from neurosim.model.snapshot import Snapshot
from neurosim.network import Network


def build_hopfield_network(patterns: PatternSources) -> Network:
    """Return a network that stores `patterns` by Hebb's rule.

    It has a sign neuron for each value of a pattern, with a threshold of 0 and `on_tie="hold"`.
    The weight between two neurons is the sum, over the patterns, of the product of their values.
    There are no self-loops, and no synapses of weight 0. Its `update` is "sequential".

    Parameters
    ----------
    patterns : sequence or mapping
        The patterns, which are called "1", "2", ... unless a mapping names them. Each is a row
        such as "+-+", a picture such as "### .#. .#.", or an array of 1 and -1, or of 1 and 0.

    Returns
    -------
    Network
        The neurons are `n1`, `n2`, ..., or for pictures `r1c1`, `r1c2`, .... All start at -1.

    Examples
    --------
    >>> import neurosim as ns
    >>> net = ns.build_hopfield_network(["+++--", "+-++-"])
    >>> net.synapse("n1", "n3").weight
    2.0
    """
    with add_error_key("patterns"):
        memory = patterns if isinstance(patterns, Memory) else Memory(patterns)
        check_hopfield_network_size(memory.neuron_count)
    stored = memory.array.astype(float)
    weights = stored.T @ stored
    np.fill_diagonal(weights, 0)
    target, source = np.nonzero(weights)
    neuron_count = memory.neuron_count
    # The arrays are enough to run it, and a million objects would take seconds to create.
    snapshot = Snapshot(
        names=_list_neuron_names(memory.shape),
        inputs=np.arange(0),
        outputs=np.arange(neuron_count),
        activation=[Sign()] * neuron_count,
        stored_threshold=np.zeros(neuron_count),
        window=np.ones(neuron_count, dtype=np.int64),
        refractory=np.zeros(neuron_count, dtype=np.int64),
        initial=np.full(neuron_count, -1.0),
        learning_rate=np.full(neuron_count, np.nan),
        learn_threshold=np.ones(neuron_count, dtype=bool),
        holds_on_tie=np.ones(neuron_count, dtype=bool),
        source=np.ascontiguousarray(source),
        target=np.ascontiguousarray(target),
        stored_weight=weights[target, source],
        delay=np.ones(len(source), dtype=np.int64),
        veto=np.zeros(len(source), dtype=bool),
        plastic=np.ones(len(source), dtype=bool),
    )
    network = Network.from_snapshot(snapshot)
    network.update = "sequential"
    network.memory = memory
    return network


def check_hopfield_network_size(neuron_count: int) -> None:
    """Raise an error if that many fully connected neurons would have too many synapses."""
    synapse_count = neuron_count * (neuron_count - 1)
    if synapse_count > limits.MAX_SYNAPSES:
        raise InvalidValueError(
            f"patterns of {neuron_count:,} values need {synapse_count:,} synapses, "
            f"and a network may have at most {limits.MAX_SYNAPSES:,}",
            id="network_too_large",
        )
    check_node_and_synapse_limits(neuron_count, synapse_count)


def _list_neuron_names(shape: ImageShape) -> list[str]:
    height, width = shape
    if height == 1:
        return [f"n{column + 1}" for column in range(width)]
    return [f"r{row + 1}c{column + 1}" for row in range(height) for column in range(width)]
