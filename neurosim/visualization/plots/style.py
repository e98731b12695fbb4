"""What the plots share. Each color is paired with a marker, a line style or a hatch."""

import warnings
from io import BytesIO

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neurosim.reporting.formatting import truncate_name

type LegendEntries = dict[Artist, str]

# Okabe and Ito's palette, which color-blind readers can tell apart.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = ["o", "^", "s", "D", "v", "P", "X", "*", "<", ">"]
LINE_STYLES = ["-", "--", "-.", ":"]
HATCHES = ["", "//", "..", "\\\\", "||", "xx", "--", "oo", "++", "**"]

_MAX_MARKED_POINTS = 60


def ensure_axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure if it is None."""
    if ax is None:
        from matplotlib import pyplot  # only here, since it selects a GUI back end

        return pyplot.subplots(layout="constrained")[1]
    return ax


def escape_plot_label(text: str) -> str:
    """Return a user's text as a label. Between dollar signs, matplotlib would parse a formula."""
    return truncate_name(text).replace("$", r"\$")


def choose_marker_unless_too_many_points(marker: str, point_count: int) -> str:
    """Return `marker`, or no marker if the curve has too many points."""
    return marker if point_count <= _MAX_MARKED_POINTS else ""


def set_integer_axis_ticks(axis: Axis, max_intervals: int | None = None) -> None:
    """Put the ticks of `axis` at round integers."""
    axis.set_major_locator(MaxNLocator(max_intervals or "auto", integer=True, steps=[1, 2, 5, 10]))


def add_legend(ax: Axes, entries: LegendEntries, title: str | None = None) -> None:
    """Add a legend to the right of the axes, where it hides nothing."""
    ax.legend(
        list(entries),
        list(entries.values()),
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
    )


def render_figure_to_bytes(figure: Figure, format: str) -> bytes:
    """Return the figure as the contents of a file in `format`, such as "png"."""
    buffer = BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # for a missing glyph
        figure.savefig(buffer, format=format)
    return buffer.getvalue()
