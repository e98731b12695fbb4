"""Plot each node's output over time."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes

from neurosim.errors import InvalidValueError
from neurosim.logic.bus import group_bits_into_buses
from neurosim.simulation.trace import Trace
from neurosim.validation import require_instance
from neurosim.visualization.plots.style import (
    COLORS,
    ensure_axes,
    escape_plot_label,
    set_integer_axis_ticks,
)

_MAX_NODES = 40
_MAX_TICKS = 2000
_MAX_GRID_TICKS = 60
_MAX_LABEL_CHARACTERS = 100  # the digits that fit across the axes


def timing_diagram(
    trace: Trace, names: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Plot a waveform for each node, scaled to its range, for the first 40 nodes and 2,000 ticks.

    Parameters
    ----------
    trace : Trace
    names : sequence of str, optional
        The nodes and buses to plot. By default, all. A bus is one row of numbers.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> trace = ns.Simulation(ns.load("and").network, {"a": "11", "b": "01"}).run(4)
    >>> ax = ns.plots.timing_diagram(trace, ["b", "y"])
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['b', 'y']
    """
    require_instance(trace, Trace)
    requested_names = group_bits_into_buses(
        list(trace if names is None else names), trace.buses.values()
    )
    plotted_names = requested_names[:_MAX_NODES]
    tick_count = min(trace.ticks, _MAX_TICKS)
    if not plotted_names or tick_count == 0:
        raise InvalidValueError("there is nothing to draw: the trace has no ticks or no nodes")

    ax = ensure_axes(ax)
    edges = np.arange(tick_count + 1) - 0.5
    for row, name in enumerate(plotted_names):
        if name in trace.buses:
            _draw_bus_waveform(ax, trace.read_bus(name)[:tick_count], -row)
            continue
        values = trace[name][:tick_count].astype(float)
        heights = 0.7 * values / (np.ptp(np.append(values, 0)) or 1)
        ax.stairs(heights - row, edges, baseline=-row, fill=True, color=COLORS[0], alpha=0.3)
        ax.stairs(heights - row, edges, baseline=None, color="black", linewidth=1.2)
    ax.set_yticks(0.3 - np.arange(len(plotted_names)), list(map(escape_plot_label, plotted_names)))
    set_integer_axis_ticks(ax.xaxis, max_intervals=20)
    if tick_count <= _MAX_GRID_TICKS:
        ax.set_xticks(edges, minor=True)
        ax.grid(axis="x", which="minor", color="0.9")
    ax.tick_params(which="both", length=0)
    title = "Timing diagram"
    if len(plotted_names) < len(requested_names) or tick_count < trace.ticks:
        title += f" (the first {len(plotted_names)} nodes and {tick_count:,} ticks)"
    ax.set(xlabel="tick", xlim=edges[[0, -1]], title=title, axisbelow=True)
    return ax


def _draw_bus_waveform(ax: Axes, numbers: list[int], baseline: float) -> None:
    """Draw a box for each run of one number, with that number in it if it fits."""
    start = 0
    spans = []
    for number, ticks in groupby(numbers):
        length = len(list(ticks))
        spans.append((start - 0.5, length))
        if len(str(number)) <= _MAX_LABEL_CHARACTERS * length / len(numbers):
            center = start + (length - 1) / 2
            ax.text(center, baseline + 0.33, str(number), ha="center", va="center", fontsize=8)
        start += length
    ax.broken_barh(spans, (baseline, 0.7), facecolor=(COLORS[0], 0.12), edgecolor="black")
