"""The response curves of a network with one input, in plot coordinates."""

import numpy as np

from neurosim.analysis.response_curve import choose_response_input_range, compute_response_curves
from neurosim.editor.protocol.replies import ResponseCurvesReply
from neurosim.editor.records.plane import serialize_axis_bounds, to_plot_coordinates
from neurosim.network import Network
from neurosim.reporting.formatting import escape_control_characters

_POINT_COUNT = 401
_MARGIN = 0.08  # above and below the curves, as a fraction of their range


def serialize_response_curves(network: Network) -> ResponseCurvesReply:
    """Return the outputs, and some hidden neurons, against the input."""
    low, high = choose_response_input_range(network)
    input_values = np.linspace(low, high, _POINT_COUNT)
    curves = compute_response_curves(network, input_values)
    values = np.array(list(curves.values()))
    margin = _MARGIN * (np.ptp(values) or 1)
    corners = np.array([[low, values.min() - margin], [high, values.max() + margin]])
    origin = corners[0]
    extent = corners[1] - origin
    return {
        "input": escape_control_characters(network.inputs[0]),
        "bounds": serialize_axis_bounds(corners),
        "curves": [
            {
                "name": escape_control_characters(name),
                "isOutput": name in network.outputs,
                "line": to_plot_coordinates(
                    (np.column_stack([input_values, outputs]) - origin) / extent
                ),
            }
            for name, outputs in curves.items()
        ],
    }
