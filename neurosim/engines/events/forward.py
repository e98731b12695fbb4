"""The forward pass: one row of constant inputs crosses an acyclic network, layer by layer."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from neurosim.arrays import Matrix, is_sparse
from neurosim.engines.events.loop import EventLoop, Process, SignalEvent
from neurosim.engines.problem import Predictions
from neurosim.engines.synapse_steps import carry_checked_value
from neurosim.model.arithmetic import find_argmax_with_tolerance
from neurosim.model.neuron import Response, check_custom_response
from neurosim.model.synapse import Synapse

if TYPE_CHECKING:
    from neurosim.network import Network


class ForwardPass:
    """Propagates rows. `values` and `responses` hold the results for the latest one, by name."""

    def __init__(self, network: Network, env: EventLoop) -> None:
        self.network = network
        self.env = env
        self.inputs = network.inputs
        self.outputs = network.outputs
        snapshot = network.snapshot()
        # For each layer, its neurons with their incoming synapses.
        self.layers = [
            [(network[name], network.incoming(name)) for name in snapshot.get_node_names(layer)]
            for layer in snapshot.layers
        ]
        self.values: dict[str, float] = {}
        self.responses: dict[str, Response] = {}
        self.terms: dict[str, list[float]] = {}  # that each neuron's synapses delivered
        self._has_overrides = snapshot.custom_behavior_reason is not None

    def propagate_row(self, row: list[float]) -> Process[None]:
        """For each layer, send the signals across its synapses, and let its neurons respond."""
        self.values = dict(zip(self.inputs, row, strict=True))
        self.responses = {}
        self.terms = {}
        for layer in self.layers:
            sent = [
                (neuron, *self._compute_synapse_terms_and_veto(synapses))
                for neuron, synapses in layer
            ]
            arrived = yield SignalEvent(self.env, 0, sent)
            for neuron, terms, is_vetoed in arrived:
                # A constant input fills a window of w ticks, so each term counts w times.
                response = neuron.respond(terms * neuron.window, is_vetoed)
                if self._has_overrides:
                    check_custom_response(neuron, response)
                self.terms[neuron.name] = terms
                self.responses[neuron.name] = response
                self.values[neuron.name] = response.output

    def _compute_synapse_terms_and_veto(self, synapses: list[Synapse]) -> tuple[list[float], bool]:
        """Return the terms that `synapses` deliver, and whether one of them is an active veto."""
        values = self.values
        carry = carry_checked_value if self._has_overrides else Synapse.carry
        terms = [carry(synapse, values[synapse.source]) for synapse in synapses if not synapse.veto]
        veto_sources = (synapse.source for synapse in synapses if synapse.veto)
        return terms, any(self.network[source].is_on(values[source]) for source in veto_sources)

    def write_predictions(self, predictions: Predictions, row_index: int) -> None:
        """Write the results for the latest row into `predictions` at `row_index`."""
        predictions.outputs[row_index] = [self.values[name] for name in self.outputs]
        if len(predictions.z):
            z, band = np.array([self._get_z_and_band(name) for name in self.outputs]).T
            predictions.z[row_index] = z
            predictions.winner[row_index] = find_argmax_with_tolerance(z, band)

    def _get_z_and_band(self, name: str) -> tuple[float, float]:
        response = self.responses.get(name)
        if response is None:  # an input that is also an output
            return 0.0, 0.0
        return -math.inf if response.is_suppressed else response.z, response.band


def iter_rows_as_lists(rows: Matrix) -> Iterator[list[float]]:
    for row in rows:
        dense_row = row.toarray().ravel() if is_sparse(row) else row
        yield dense_row.astype(float).tolist()


def predict_on_events_engine(network: Network, rows: Matrix, predictions: Predictions) -> None:
    """Evaluate `rows` on the events engine, and write the results into `predictions`."""
    forward = ForwardPass(network, EventLoop())

    def propagate_rows() -> Process[None]:
        for row_index, row in enumerate(iter_rows_as_lists(rows)):
            yield from forward.propagate_row(row)
            forward.write_predictions(predictions, row_index)

    forward.env.run_process(propagate_rows())
