"""Plot the energy of a recall over time."""

import numpy as np
from matplotlib.axes import Axes

from neurosim.errors import InvalidValueError
from neurosim.memory.recall import Recall
from neurosim.validation import require_instance
from neurosim.visualization.plots.style import (
    COLORS,
    choose_marker_unless_too_many_points,
    ensure_axes,
    set_integer_axis_ticks,
)


def energy_over_time(recall: Recall, ax: Axes | None = None) -> Axes:
    """Plot the energy at each tick, with a marker at each tick that changed the state.

    Parameters
    ----------
    recall : Recall
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> recall = ns.recall_pattern(ns.build_hopfield_network(["+++--", "+-++-"]), "-++--")
    >>> ns.plots.energy_over_time(recall).lines[0].get_ydata()[:3].tolist()
    [0.0, -8.0, -8.0]
    """
    require_instance(recall, Recall)
    if recall.energy is None:
        raise InvalidValueError("the energy requires stored patterns or symmetric weights")
    ax = ensure_axes(ax)
    marked_ticks = [0, *recall.change_ticks.tolist()]
    ax.plot(
        np.arange(len(recall.energy)),
        recall.energy,
        drawstyle="steps-post",
        color=COLORS[0],
        marker=choose_marker_unless_too_many_points("o", len(marked_ticks)),
        markevery=marked_ticks,
    )
    set_integer_axis_ticks(ax.xaxis)
    ax.set(xlabel="tick", ylabel="energy", title=f"Energy (outcome: {recall.outcome})")
    return ax
