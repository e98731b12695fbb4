"""Hopfield's energy, which no update of one neuron increases if the weights are symmetric."""

import numpy as np
from numpy.typing import ArrayLike

from neurosim.arrays import Floats
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.model.snapshot import Snapshot
from neurosim.network import Network
from neurosim.simulation.trace import Trace
from neurosim.validation import check_numeric_array, require_instance

MAX_ENERGY_NODES = 5000  # the weight matrix has the square of this
_BLOCK_ROW_COUNT = 1024


def compute_energy(network: Network, states: Trace | ArrayLike) -> Floats:
    """Return the energy -½ Σ w·s·s + Σ threshold·s of each state.

    The first sum is over the synapses, with the outputs s at their two ends. A synapse from an
    input has no reverse synapse to share its term with, so it counts in full.

    Parameters
    ----------
    network : Network
    states : Trace or array_like
        States x nodes, with every node's output in the network's order.

    Returns
    -------
    numpy.ndarray
        One energy for each state.

    Examples
    --------
    >>> import neurosim as ns
    >>> net = ns.build_hopfield_network(["+++--", "+-++-"])
    >>> ns.compute_energy(net, [[1, 1, 1, -1, -1], [-1, 1, 1, -1, -1]]).tolist()
    [-8.0, 0.0]
    """
    require_instance(network, Network)
    snapshot = network.snapshot()
    with add_error_key("states"):
        values = check_numeric_array(states)
        is_reordered = isinstance(states, Trace) and states.names != snapshot.names
        if is_reordered or values.ndim != 2 or values.shape[1] != len(network):
            raise InvalidValueError(
                f"must have a row for each state, with the outputs of all {len(network):,} nodes "
                f"in the network's order, got shape {values.shape}"
            )
    weights = snapshot.cache_by_parameters(_build_weight_matrix)
    source_factors = np.where(snapshot.is_neuron, -0.5, -1)
    # In a run that updates one neuron at a time, most states repeat the one before.
    is_new = np.ones(len(values), dtype=bool)
    is_new[1:] = (values[1:] != values[:-1]).any(axis=1)
    new_rows = np.flatnonzero(is_new)
    energies = np.empty(len(new_rows))
    for start in range(0, len(new_rows), _BLOCK_ROW_COUNT):
        block = slice(start, start + _BLOCK_ROW_COUNT)
        outputs = values[new_rows[block]].astype(float)
        coefficients = (outputs * source_factors) @ weights + snapshot.threshold
        energies[block] = (coefficients * outputs).sum(axis=1)
    energies += 0.0  # which makes -0 into 0
    return energies.repeat(np.diff(new_rows, append=len(values)))


def is_energy_meaningful(network: Network) -> bool:
    """Return whether reports show the energy: for a memory, or symmetric weights among neurons."""
    snapshot = network.snapshot()
    if len(network) > MAX_ENERGY_NODES or snapshot.custom_behavior_reason:
        return False
    if network.memory:
        return True
    weights = snapshot.cache_by_parameters(_build_weight_matrix)
    among_neurons = weights[np.ix_(snapshot.neurons, snapshot.neurons)]
    return bool(among_neurons.any() and np.array_equal(among_neurons, among_neurons.T))


def _build_weight_matrix(snapshot: Snapshot) -> Floats:
    """Return sources x targets, with parallel synapses summed."""
    node_count = len(snapshot.names)
    if node_count > MAX_ENERGY_NODES:
        raise InvalidValueError(
            f"the energy requires at most {MAX_ENERGY_NODES:,} nodes, got {node_count:,}",
            id="network_too_large",
        )
    indices = snapshot.source * node_count + snapshot.target
    weights = np.bincount(indices, snapshot.weight, node_count**2).astype(float)
    return weights.reshape(node_count, node_count)
