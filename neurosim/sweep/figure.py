"""A sweep's summary as a figure: a panel for updates, one for shares, and one for accuracy."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from neurosim.errors import StateError
from neurosim.reporting.formatting import escape_control_characters
from neurosim.sweep.summary import PointSummary, format_grid_value
from neurosim.visualization.plots.style import COLORS, MARKERS, add_legend, escape_plot_label

_PANEL_MEASURES = {
    "updates": ("updates", "bound"),
    "share of the runs": ("converged", "separable", "passed"),
    "accuracy": ("accuracy", "test_accuracy"),
    "overlap": ("overlap",),
}
_LEGEND_NAMES = {
    "bound": "Novikoff bound",
    "test_accuracy": "held out",
    "accuracy": "training rows",
}
_BIN_COUNT = 24
_MIN_LOG_RATIO = 30  # of the largest value to the smallest, for a logarithmic axis


class _GridAxis(NamedTuple):
    """The key of the grid that is plotted on the x axis."""

    key: str
    values: list[Any]
    is_numeric: bool

    def get_x_coordinate(self, summary: PointSummary) -> float:
        """Return the x coordinate of a point of the grid."""
        value: Any = summary.point.get(self.key)
        return float(value if self.is_numeric else self.values.index(value))


def plot_sweep(title: str, summaries: list[PointSummary]) -> Figure:
    """Draw a histogram for a single point of the grid, and curves across several."""
    panels = _select_plot_panels(summaries)
    if not panels:
        raise StateError("there is nothing to plot: no run has finished with a result")
    figure = Figure(figsize=(8, 1.4 + 3 * len(panels)), dpi=130, layout="constrained")
    figure.suptitle(escape_control_characters(title)[:90].replace("$", r"\$"))
    axes = figure.subplots(len(panels), squeeze=False)[:, 0]
    for ax, (label, measures) in zip(axes, panels.items(), strict=True):
        if len(summaries) == 1 and measures[0] in summaries[0].values:
            _draw_histogram(ax, label, measures, summaries[0])
        else:
            _draw_sweep_curves(ax, label, measures, summaries)
    return figure


def _select_plot_panels(summaries: list[PointSummary]) -> dict[str, list[str]]:
    """Select the panels that the theory predicts, or else those whose values are not all 1."""
    predicted = {key for summary in summaries for key in summary.theory}
    available = {}
    selected = {}
    for label, keys in _PANEL_MEASURES.items():
        measures = [key for key in keys if _collect_measure_values_of_all_points(summaries, [key])]
        if not measures:
            continue
        available[label] = measures
        is_trivial = set(_collect_measure_values_of_all_points(summaries, measures)) == {1}
        if predicted.intersection(keys) or not (is_trivial or predicted):
            selected[label] = measures
    return selected or dict(list(available.items())[:1])


def _get_grid_point_measure_values(summary: PointSummary, measure: str) -> list[float]:
    if measure in summary.shares:
        return [summary.shares[measure]]
    return summary.values.get(measure, [])


def _collect_measure_values_of_all_points(
    summaries: list[PointSummary], measures: list[str]
) -> list[float]:
    return [
        value
        for summary in summaries
        for measure in measures
        for value in _get_grid_point_measure_values(summary, measure)
    ]


def _draw_histogram(ax: Axes, label: str, measures: list[str], summary: PointSummary) -> None:
    entries: dict[Artist, str] = {}
    for measure, color, hatch in zip(measures, COLORS, ("", "//"), strict=False):
        artist: Artist
        if measure == "bound":
            artist = ax.axvline(summary.spreads[measure].median, color="black", linestyle="--")
        else:
            edges = _compute_bin_edges(summary, measure)
            _, _, bars = ax.hist(
                summary.values[measure], edges, color=color, hatch=hatch, alpha=0.7
            )
            artist = bars[0]  # type: ignore[index, assignment]
        entries[artist] = _LEGEND_NAMES.get(measure, measure)
    ax.set(xlabel=label, ylabel="runs")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(ax, entries)


def _compute_bin_edges(summary: PointSummary, measure: str) -> list[float]:
    """Counts get bins of an integer width, so that each bin covers as many values."""
    minimum = min(summary.values[measure])
    maximum = max(summary.values[measure])
    if measure != "updates":
        return list(np.linspace(min(minimum, maximum - 0.01), maximum, _BIN_COUNT + 1))
    width = (maximum - minimum) // _BIN_COUNT + 1
    return list(np.arange(minimum - 0.5, maximum + width, width))


def _draw_sweep_curves(
    ax: Axes, label: str, measures: list[str], summaries: list[PointSummary]
) -> None:
    """Draw a curve for each measure and each combination of the grid's other keys."""
    axis = _select_x_axis_parameter(summaries)
    series = _group_summaries_into_series(summaries, axis)
    styles = zip(cycle(COLORS[:-1]), cycle(MARKERS))
    entries: dict[Artist, str] = {}
    for index, (name, points) in enumerate(series.items()):
        offset = 0 if axis.is_numeric else 0.6 * ((index + 0.5) / len(series) - 0.5)
        suffix = f", {name}" if name else ""
        for measure in measures:
            measured = [
                summary for summary in points if _get_grid_point_measure_values(summary, measure)
            ]
            if measured:
                curve = _draw_measure_curve(ax, axis, measured, measure, offset, *next(styles))
                entries[curve] = _LEGEND_NAMES.get(measure, measure) + suffix
            predictions = sorted(
                (axis.get_x_coordinate(summary), summary.theory[measure])
                for summary in points
                if measure in summary.theory
            )
            if predictions:
                x, y = zip(*predictions, strict=True)
                (curve,) = ax.plot(x, y, color="black", linewidth=1, zorder=1)
                entries[curve] = f"{measure} in theory{suffix}"
    _configure_axes(ax, axis, label, _collect_measure_values_of_all_points(summaries, measures))
    has_spreads = measures[0] in summaries[0].values
    add_legend(ax, entries, "median, quartiles and range" if has_spreads else None)


def _draw_measure_curve(
    ax: Axes,
    axis: _GridAxis,
    summaries: list[PointSummary],
    measure: str,
    offset: float,
    color: str,
    marker: str,
) -> Artist:
    """Draw the shares, or the medians with bars for the quartiles and the range."""
    summaries = sorted(summaries, key=axis.get_x_coordinate)
    x = [axis.get_x_coordinate(summary) + offset for summary in summaries]
    linestyle = ":" if axis.is_numeric else ""
    if measure in summaries[0].shares:
        y = [summary.shares[measure] for summary in summaries]
    else:
        spreads = np.array([summary.spreads[measure] for summary in summaries])
        minimum, lower, y, upper, maximum, _ = spreads.T
        if measure == "bound":
            linestyle = "--"
        else:
            ax.vlines(x, minimum, maximum, color=color, linewidth=1)
            ax.vlines(x, lower, upper, color=color, linewidth=7, alpha=0.45)
    return ax.plot(x, y, color=color, marker=marker, linestyle=linestyle)[0]


def _select_x_axis_parameter(summaries: list[PointSummary]) -> _GridAxis:
    """Select the key with the most values, preferring keys whose values are numbers."""
    candidates = [_GridAxis("", [None], False)]
    for key in summaries[0].point:
        distinct = {repr(summary.point[key]): summary.point[key] for summary in summaries}
        values = list(distinct.values())
        is_numeric = len(values) > 1 and all(type(value) in (int, float) for value in values)
        candidates.append(_GridAxis(key, values, is_numeric))
    return max(candidates, key=lambda axis: (axis.is_numeric, len(axis.values)))


def _group_summaries_into_series(
    summaries: list[PointSummary], axis: _GridAxis
) -> dict[str, list[PointSummary]]:
    """Group the points by a label made of the keys that are not on the x axis."""
    series: dict[str, list[PointSummary]] = {}
    for summary in summaries:
        label = ", ".join(
            escape_plot_label(f"{key.rpartition('.')[2]} = {format_grid_value(value)}")
            for key, value in summary.point.items()
            if key != axis.key
        )
        series.setdefault(label, []).append(summary)
    return series


def _configure_axes(ax: Axes, axis: _GridAxis, label: str, y_values: list[float]) -> None:
    """Set the labels, the ticks and the scales."""
    ax.set(xlabel=escape_plot_label(axis.key), ylabel=label)
    ax.grid(axis="y", alpha=0.3)
    if not axis.is_numeric:
        names = [
            escape_plot_label(format_grid_value(value)) if axis.key else "" for value in axis.values
        ]
        ax.set_xticks(range(len(names)), names)
        ax.set_xlim(-0.5, len(names) - 0.5)
    elif _needs_log_scale(axis.values):
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:,.10g}")
    if label != "updates":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    elif _needs_log_scale(y_values):
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:,.10g}")


def _needs_log_scale(values: list[float]) -> bool:
    return min(values) > 0 and max(values) >= _MIN_LOG_RATIO * min(values)
