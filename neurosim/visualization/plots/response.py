"""The response curve of a network with one input."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from neurosim.analysis.response_curve import (
    check_has_response_curves,
    choose_response_input_range,
    compute_response_curves,
)
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.network import Network
from neurosim.validation import check_numeric_array, require_instance
from neurosim.visualization.plots.style import (
    COLORS,
    LINE_STYLES,
    LegendEntries,
    add_legend,
    ensure_axes,
    escape_plot_label,
)

_POINT_COUNT = 1201


def response_curve(
    network: Network, input_range: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the outputs of a network against its only input, with up to 6 hidden neurons in grey.

    Parameters
    ----------
    network : Network
        It must have one input, and no loop.
    input_range : (low, high), optional
        By default, a range in which each neuron that reads the input changes.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> ax = ns.plots.response_curve(ns.load("not").network, (-3, 3))
    >>> ax.get_xlabel(), ax.lines[0].get_ydata()[[0, -1]].tolist()
    ('a', [1.0, 0.0])
    """
    require_instance(network, Network)
    check_has_response_curves(network)
    low, high = (
        choose_response_input_range(network) if input_range is None else _check_range(input_range)
    )
    input_values = np.linspace(low, high, _POINT_COUNT)
    curves = compute_response_curves(network, input_values)
    outputs = [name for name in curves if name in network.outputs]
    hidden_neurons = [name for name in curves if name not in outputs]

    ax = ensure_axes(ax)
    entries: LegendEntries = {}
    for index, name in enumerate(outputs):
        style = LINE_STYLES[index % len(LINE_STYLES)]
        (line,) = ax.plot(
            input_values, curves[name], style, color=COLORS[index % len(COLORS)], lw=2, zorder=3
        )
        entries[line] = escape_plot_label(name)
    for index, name in enumerate(hidden_neurons):
        dashes = (2 + 3 * index, 2 + index)
        (line,) = ax.plot(input_values, curves[name], color="0.35", lw=1, dashes=dashes)
        entries[line] = f"{escape_plot_label(name)} (hidden)"
    add_legend(ax, entries)
    ax.grid(color="0.9")
    ax.set(xlim=(low, high), title="Response curve")
    ax.set(xlabel=escape_plot_label(network.inputs[0]), ylabel="output")
    return ax


def _check_range(input_range: ArrayLike) -> tuple[float, float]:
    with add_error_key("input_range"):
        bounds = check_numeric_array(input_range)
        if bounds.shape != (2,) or not -np.inf < bounds[0] < bounds[1] < np.inf:
            raise InvalidValueError(f"must be (low, high) with low < high, got {input_range!r:.60}")
    return float(bounds[0]), float(bounds[1])
