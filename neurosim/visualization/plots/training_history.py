"""Plots of a training by epoch: its errors, and its weights."""

import numpy as np
from matplotlib.axes import Axes

from neurosim.training.result import TrainingResult
from neurosim.validation import require_instance
from neurosim.visualization.plots.style import (
    COLORS,
    LINE_STYLES,
    MARKERS,
    LegendEntries,
    add_legend,
    choose_marker_unless_too_many_points,
    ensure_axes,
    escape_plot_label,
    set_integer_axis_ticks,
)

_MAX_WEIGHT_LINES = 12
_MAX_LOSS = 1e100  # matplotlib's arithmetic overflows on an axis that goes much higher


def learning_curve(result: TrainingResult, ax: Axes | None = None) -> Axes:
    """Plot the loss by epoch or, for a rule without a loss, the updates and the wrong rows.

    Parameters
    ----------
    result : TrainingResult
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> ns.plots.learning_curve(ns.load("learn-and").run().training).get_title()
    'Training: converged'
    """
    require_instance(result, TrainingResult)
    ax = ensure_axes(ax)
    entries = (
        _draw_update_and_error_counts(ax, result)
        if result.goal is None
        else _draw_loss_curves(ax, result)
    )
    ax.set(xlabel="epoch", title=f"Training: {result.outcome.replace('_', ' ')}")
    set_integer_axis_ticks(ax.xaxis)
    add_legend(ax, entries)
    return ax


def _draw_update_and_error_counts(ax: Axes, result: TrainingResult) -> LegendEntries:
    history = result.history()
    updates = np.array(result.updates)[history.epochs[1:] - 1]
    marker = choose_marker_unless_too_many_points("o", result.epochs)
    (update_line,) = ax.plot(
        history.epochs[1:], updates, "-", color=COLORS[0], marker=marker, clip_on=False
    )
    marker = choose_marker_unless_too_many_points("x", result.epochs)
    (wrong_line,) = ax.plot(
        history.epochs, history.wrong, "--", color=COLORS[1], marker=marker, clip_on=False
    )
    ax.set(ylabel="rows", ylim=(0, 1.08 * max(1, *updates, *history.wrong)))
    set_integer_axis_ticks(ax.yaxis)
    return {update_line: "updates during it", wrong_line: "wrong at its end"}


def _draw_loss_curves(ax: Axes, result: TrainingResult) -> LegendEntries:
    training_losses = [result.start_loss, *result.loss]
    is_logarithmic = 0 < min(training_losses) < max(training_losses) / 100
    ax.set_yscale("log" if is_logarithmic else "linear")
    curves = [("training rows", 0, training_losses), ("held out", 1, result.test_loss)]
    entries: LegendEntries = {}
    for index, (label, first_epoch, losses) in enumerate(curves):
        if losses:
            (line,) = ax.plot(
                range(first_epoch, result.epochs + 1),
                np.minimum(losses, _MAX_LOSS),
                LINE_STYLES[index],
                color=COLORS[index],
                marker=choose_marker_unless_too_many_points(MARKERS[index], result.epochs),
                markersize=4,
            )
            entries[line] = label
    if result.goal and result.goal > min(training_losses) / 10:
        entries[ax.axhline(result.goal, color="0.4", linestyle=":")] = "goal"
    ax.set_ylim(bottom=None if is_logarithmic else 0)
    ax.set_ylabel(f"loss ({result.loss_function.description})")
    return entries


def weights_over_time(result: TrainingResult, ax: Axes | None = None) -> Axes:
    """Plot the running weights and thresholds after each epoch: the 12 that changed most.

    Parameters
    ----------
    result : TrainingResult
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> ax = ns.plots.weights_over_time(ns.load("learn-and").run().training)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['a → y', 'b → y', 'threshold of y']
    """
    require_instance(result, TrainingResult)
    history = result.history()
    snapshot = result.network.snapshot()
    trained_nodes = result.problem.trained_nodes
    # The columns of `history.parameters` are the weights, and then the thresholds.
    synapse_count = len(snapshot.source)
    weight_columns = np.flatnonzero(np.isin(snapshot.target, trained_nodes) & ~snapshot.veto)
    columns = np.concatenate([weight_columns, synapse_count + trained_nodes])
    ranges = np.ptp(history.parameters[:, columns], axis=0)
    plotted_columns = np.sort(columns[np.argsort(-ranges, kind="stable")[:_MAX_WEIGHT_LINES]])

    ax = ensure_axes(ax)
    entries: LegendEntries = {}
    for index, column in enumerate(plotted_columns):
        values = history.parameters[:, column]
        if column < synapse_count:
            names = snapshot.get_node_names([snapshot.source[column], snapshot.target[column]])
            label = " → ".join(map(escape_plot_label, names))
        else:
            values = values * snapshot.notation.sign
            name = escape_plot_label(snapshot.names[column - synapse_count])
            label = f"{snapshot.notation.name} of {name}"
        (line,) = ax.plot(
            history.epochs,
            values,
            color=COLORS[index % len(COLORS)],
            linestyle=LINE_STYLES[index % len(LINE_STYLES)],
            marker=MARKERS[index % len(MARKERS)],
            markevery=1 if result.epochs <= 20 else (0.01 * index, 0.12),
            fillstyle="none",
        )
        entries[line] = label
    ax.axhline(0, color="0.8", linewidth=0.8, zorder=0)
    set_integer_axis_ticks(ax.xaxis)
    ax.set(xlabel="epoch", ylabel="weight", title="Weights over time")
    legend_title = None
    if len(columns) > len(entries):
        legend_title = f"{len(entries)} of {len(columns):,}, that moved most"
    add_legend(ax, entries, legend_title)
    return ax
