"""What the page draws for one set of weights: their labels, the regions, and weight images."""

from hashlib import sha256

import numpy as np

from neurosim.arrays import Array, Floats
from neurosim.editor.protocol.records import AxisBounds, WeightState
from neurosim.editor.records.drawing import Drawing
from neurosim.editor.records.hidden_responses import HiddenResponseSerializer
from neurosim.editor.records.plane import DecisionPlane, PlottedTraining, ResponsePlot
from neurosim.editor.records.serialization import SizeBudget

_MAX_WEIGHT_IMAGES = 10


class WeightStateSerializer:
    """Serializes the weights of one training. `bounds` are those of the displayed plane."""

    def __init__(
        self,
        training: PlottedTraining,
        drawing: Drawing,
        image_shape: tuple[int, int] | None,
        budget: SizeBudget,
        bounds: AxisBounds | None,
    ) -> None:
        snapshot = training.snapshot
        self._snapshot = snapshot
        self._drawing = drawing
        self.plot: DecisionPlane | ResponsePlot | None = None
        self._responses: HiddenResponseSerializer | None = None
        if training.targets.values is None and len(snapshot.inputs) == 2:
            self.plot = DecisionPlane(training, budget, bounds)
            self._responses = HiddenResponseSerializer(snapshot, drawing, self.plot)
        elif len(snapshot.inputs) == len(snapshot.outputs) == 1:
            self.plot = ResponsePlot(training, budget)
        self.image_neurons = snapshot.layers[0][:_MAX_WEIGHT_IMAGES] if image_shape else []

    def serialize_weight_state(self, parameters: Floats) -> WeightState:
        """Return the state for a vector such as `Snapshot.parameters`."""
        snapshot = self._snapshot.with_parameters(parameters)
        labels = self._drawing.serialize_parameter_labels(parameters, is_training=True)
        plane_state = self.plot.serialize_for_weights(parameters) if self.plot else {}
        pictures = [
            quantize_to_pixel_shades(snapshot.sum_weights_by_input(neuron))
            for neuron in self.image_neurons
        ]
        responses = (
            self._responses.serialize_hidden_responses(parameters) if self._responses else {}
        )
        return {**labels, **plane_state, "pictures": pictures, "responses": responses}


def compute_weight_state_key(parameters: Floats) -> str:
    """Return the key by which frames refer to these weights, the same in every reply."""
    return sha256(parameters.tobytes()).hexdigest()[:12]


def quantize_to_pixel_shades(values: Array) -> list[int]:
    """Scale `values` to integers from -9 to 9, relative to the largest magnitude."""
    shades: list[int] = (9 * (values / (np.abs(values).max() or 1))).round().astype(int).tolist()
    return shades
