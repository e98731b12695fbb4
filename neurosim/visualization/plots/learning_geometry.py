"""Plots of learning as geometry: the path in weight space, and the convergence proof."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from neurosim.analysis.weight_space import (
    WeightSpace,
    compute_convergence_proof_curves,
    get_parameter_indices,
)
from neurosim.arrays import Floats
from neurosim.reporting.formatting import format_significant_digits
from neurosim.training.result import TrainingResult
from neurosim.validation import require_instance
from neurosim.visualization.plots.style import (
    COLORS,
    LegendEntries,
    add_legend,
    choose_marker_unless_too_many_points,
    ensure_axes,
    escape_plot_label,
    set_integer_axis_ticks,
)

_MAX_CONSTRAINT_LINES = 200
_MAX_LABELED_CONSTRAINTS = 8


def weight_space(
    result: TrainingResult,
    names: Sequence[str] = (),
    neuron: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the path of two parameters of an output neuron.

    Under it are the contours of the loss, or each row's constraint and the region of solutions.
    For those, the other parameters are held at their final values.

    Parameters
    ----------
    result : TrainingResult
    names : sequence of str, optional
        The two parameters, such as `["a", "bias"]`. By default, the first two.
    neuron : str, optional
        The output neuron, if there are several.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> ax = ns.plots.weight_space(ns.load("learn-and").run().training, ["a", "bias"])
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('w(a)', 'bias')
    """
    require_instance(result, TrainingResult)
    space = WeightSpace.from_result(result, names, neuron)
    final_parameters = space.path.parameters[-1]
    ax = ensure_axes(ax)
    if space.uses_gradient_descent:
        background_entries = _draw_loss_contours(ax, space, final_parameters)
    else:
        background_entries = _draw_weight_space_constraints(ax, space, final_parameters)
    add_legend(ax, _draw_weight_trajectory(ax, space) | background_entries)

    title = f"Weight space of {escape_plot_label(space.neuron)}"
    if result.scaling:
        title += ", on z-scores"
    if len(get_parameter_indices(result, space.neuron)) > 2:
        title += "\n(the other parameters are at their last values)"
    x_label, y_label = map(_format_parameter_axis_label, space.names)
    ax.set(xlabel=x_label, ylabel=y_label, title=title)
    ax.set(xlim=space.view_bounds[:, 0], ylim=space.view_bounds[:, 1])
    ax.set_aspect("equal")  # so that an update is visibly perpendicular to its constraint
    return ax


def _format_parameter_axis_label(name: str) -> str:
    return name if name in ("threshold", "bias") else f"w({escape_plot_label(name)})"


def _draw_weight_trajectory(ax: Axes, space: WeightSpace) -> LegendEntries:
    points = space.project_parameters(space.path.parameters)
    marker = choose_marker_unless_too_many_points(".", len(np.unique(points, axis=0)))
    (line,) = ax.plot(*points.T, color=COLORS[1], marker=marker, lw=1.5, zorder=3)
    start = ax.scatter(points[0, 0], points[0, 1], s=90, c="white", edgecolors="black", zorder=4)
    end = ax.scatter(points[-1, 0], points[-1, 1], s=160, c="black", marker="*", zorder=5)
    unit = "row" if space.path.by_row else "epoch"
    return {line: f"path, by {unit}", start: "start", end: "end"}


def _draw_loss_contours(ax: Axes, space: WeightSpace, parameters: Floats) -> LegendEntries:
    grid_x, grid_y, losses = space.compute_loss_grid(parameters)
    levels = space.choose_contour_levels(losses)
    if not levels:
        return {}
    contours = ax.contour(grid_x, grid_y, losses, levels, colors=COLORS[0], linewidths=0.8)
    ax.clabel(contours, fmt=format_significant_digits, fontsize="x-small")
    return {contours.legend_elements()[0][0]: "equal loss"}


def _draw_weight_space_constraints(
    ax: Axes, space: WeightSpace, parameters: Floats
) -> LegendEntries:
    constraints, rows = space.compute_constraints(parameters)
    stride = 1 + len(rows) // _MAX_CONSTRAINT_LINES
    has_labels = len(rows) <= _MAX_LABELED_CONSTRAINTS
    entries: LegendEntries = {}
    for constraint, row in zip(constraints[::stride], rows[::stride], strict=True):
        ends = space.clip_line(constraint)
        if len(ends) == 0:
            continue
        (line,) = ax.plot(*ends.T, color=COLORS[0], lw=0.9, alpha=1 if has_labels else 0.3)
        entries = {line: "a row's constraint"}  # one entry for all of them
        if has_labels:
            position = ends[0] + (0.12 + 0.76 * row / len(rows)) * (ends[1] - ends[0])
            _annotate_constraint(ax, f"row {row + 1}", position, normal=constraint[:2])
    region = space.compute_solution_region(parameters)
    if len(region) > 2:
        (polygon,) = ax.fill(*region.T, color=COLORS[2], alpha=0.3, hatch="//", lw=0)
        entries[polygon] = "every row is learned"
    return entries


def _annotate_constraint(ax: Axes, label: str, position: Any, normal: Any) -> None:
    """Draw an arrow to the side on which the row is learned, and the label on the other."""
    offset = 16 * normal / np.hypot(*normal)
    arrow_style = {"arrowstyle": "<-", "color": COLORS[0]}
    ax.annotate("", position, offset, textcoords="offset points", arrowprops=arrow_style)
    text_style: dict[str, Any] = {"ha": "center", "va": "center", "color": COLORS[0]}
    ax.annotate(label, position, -offset, textcoords="offset points", **text_style)


def convergence_proof(
    result: TrainingResult, neuron: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot w·w* and |w| at each update, between the bounds of Block and Novikoff.

    Parameters
    ----------
    result : TrainingResult
        A training by the perceptron rule, on separable rows.
    neuron : str, optional
        The output neuron, if there are several.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> ns.plots.convergence_proof(ns.load("learn-and").run().training).get_xlabel()
    'updates'
    """
    require_instance(result, TrainingResult)
    proof = compute_convergence_proof_curves(result, neuron)
    bound_updates = np.linspace(0, max(proof.updates[-1], 1), 200)
    lower_bound, upper_bound = proof.compute_alignment_and_norm_bounds(bound_updates)
    length_marker = choose_marker_unless_too_many_points("o", len(proof.updates))
    alignment_marker = choose_marker_unless_too_many_points("^", len(proof.updates))
    curves = [
        ("the most that |w| can be", bound_updates, upper_bound, ":", COLORS[0], ""),
        ("|w|", proof.updates, proof.length, "-", COLORS[0], length_marker),
        ("w·w*", proof.updates, proof.alignment, "-", COLORS[1], alignment_marker),
        ("the least that w·w* can be", bound_updates, lower_bound, "--", COLORS[1], ""),
    ]
    ax = ensure_axes(ax)
    entries: LegendEntries = {}
    for label, x, y, line_style, color, marker in curves:
        (line,) = ax.plot(x, y, line_style, color=color, marker=marker, markersize=4)
        entries[line] = label
    max_updates = format_significant_digits((proof.radius / proof.margin) ** 2)
    ax.set_title(f"The convergence proof: the bounds meet at {max_updates} updates")
    ax.set_xlabel("updates")
    set_integer_axis_ticks(ax.xaxis)
    add_legend(ax, entries)
    return ax
