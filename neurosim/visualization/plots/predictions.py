"""Plots of a network's predictions: decision regions, a confusion matrix and a regression fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from neurosim.arrays import Array, Booleans, Floats, is_sparse
from neurosim.errors import InvalidValueError
from neurosim.logic.formula import make_truth_table_inputs
from neurosim.model.labels import (
    Labels,
    encode_targets_for_output_neurons,
    format_class_label,
    is_one_hot,
    is_regression,
)
from neurosim.network import Network
from neurosim.reporting.formatting import format_count, format_significant_digits
from neurosim.simulation.evaluation import (
    compute_outputs,
    convert_booleans_to_input_levels,
    to_checked_input_matrix,
)
from neurosim.training.scoring import score_network
from neurosim.validation import require_instance
from neurosim.visualization.plots.style import (
    COLORS,
    HATCHES,
    LINE_STYLES,
    MARKERS,
    LegendEntries,
    add_legend,
    ensure_axes,
    escape_plot_label,
)

MAX_CONFUSION_CLASSES = 30
_MAX_INDEPENDENT_OUTPUTS = 3
_MAX_HIDDEN_BOUNDARIES = 6
_MAX_POINTS = 5000
_MAX_TRUTH_TABLE_ROWS = 16  # so few rows get large markers and a wide margin
_GRID_SIZE = 400


def decision_regions(
    network: Network, X: ArrayLike | None = None, y: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the region in which a network of two inputs predicts each class.

    Parameters
    ----------
    network : Network
    X : array_like, optional
        The rows to draw. By default, those of the truth table.
    y : array_like, optional
        Their targets. Misclassified rows are circled.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> ax = ns.plots.decision_regions(ns.load("xor").network)
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('a', 'b')
    """
    require_instance(network, Network)
    inputs = network.inputs
    if len(inputs) != 2:
        raise InvalidValueError(f"decision regions require 2 inputs, got {len(inputs)}")
    if is_regression(network.labels):
        raise InvalidValueError("decision regions require classes; for numbers, use plots.fit")
    if X is None:
        rows = convert_booleans_to_input_levels(
            make_truth_table_inputs(2), network.snapshot().off_level
        ).astype(float)
    else:
        rows = to_checked_input_matrix(X, inputs).astype(float)
    targets = (
        None if y is None else encode_targets_for_output_neurons(y, network.outputs, network.labels)
    )
    if targets and len(targets.on) != len(rows):
        raise InvalidValueError(f"X has {len(rows):,} rows, but y has {len(targets.on):,}")
    classifier = _Classifier(network, targets.labels if targets else network.labels)
    predictions = classifier.predict_classes(rows)
    true_classes = classifier.encode_classes(targets.on) if targets else predictions

    ax = ensure_axes(ax)
    grid_x, grid_y = map(_make_grid_coordinates, rows.T)
    entries = _draw_data_points(ax, rows, true_classes, predictions, classifier.class_names)
    entries |= _draw_decision_regions(ax, classifier, grid_x, grid_y)
    entries |= _draw_hidden_neuron_decision_lines(ax, network)
    add_legend(ax, entries)
    ax.set(xlim=grid_x[[0, -1]], ylim=grid_y[[0, -1]])
    ax.set(
        xlabel=escape_plot_label(inputs[0]),
        ylabel=escape_plot_label(inputs[1]),
        title="Decision regions",
    )
    return ax


def can_plot_decision_regions(network: Network) -> bool:
    """Return whether `decision_regions` applies to the network."""
    if len(network.inputs) != 2 or is_regression(network.labels):
        return False
    output_count = len(network.outputs)
    has_classes = 0 < output_count <= _MAX_INDEPENDENT_OUTPUTS or is_one_hot(
        network.labels, output_count
    )
    return has_classes and not network.snapshot().unsteady_output_reason


class _Classifier:
    """Numbers a network's classes: its labels, or else the combinations of its outputs."""

    def __init__(self, network: Network, labels: Labels) -> None:
        outputs = network.outputs
        self._network = network
        self._is_one_hot = is_one_hot(labels, len(outputs))
        has_named_classes = len(labels) == 1 and not set(*labels.values()) <= {-1, 0, 1}
        if has_named_classes or self._is_one_hot:
            classes = next(iter(labels.values()))
            self.class_names = [escape_plot_label(format_class_label(label)) for label in classes]
        elif len(outputs) <= _MAX_INDEPENDENT_OUTPUTS:
            combinations = make_truth_table_inputs(len(outputs))
            self.class_names = [
                _format_output_on_off_label(outputs, states) for states in combinations
            ]
        else:
            raise InvalidValueError(
                f"decision regions can show {_MAX_INDEPENDENT_OUTPUTS} independent outputs, "
                f"got {len(outputs)}"
            )

    def encode_classes(self, is_on: Booleans) -> Array:
        """Return the class index of each row of output states."""
        if self._is_one_hot:
            return np.asarray(is_on.argmax(axis=1))
        return np.asarray(is_on @ 2 ** np.arange(is_on.shape[1])[::-1])

    def predict_classes(self, rows: Floats) -> Array:
        """Return the class index that the network predicts for each row."""
        outputs, winners, _ = compute_outputs(self._network, rows)
        if self._is_one_hot:
            return winners
        return self.encode_classes(self._network.snapshot().binarize_outputs(outputs))


def _format_output_on_off_label(names: list[str], states: Array) -> str:
    pairs = zip(names, states, strict=True)
    return ", ".join(
        f"{escape_plot_label(name)} {'on' if is_on else 'off'}" for name, is_on in pairs
    )


def _make_grid_coordinates(values: Floats) -> Floats:
    """Return evenly spaced coordinates that cover `values`, with a margin."""
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    margin_fraction = 0.5 if len(values) <= _MAX_TRUTH_TABLE_ROWS else 0.08
    margin = (high - low) * margin_fraction or 1
    return np.linspace(low - margin, high + margin, _GRID_SIZE)


def _draw_data_points(
    ax: Axes, rows: Floats, true_classes: Array, predictions: Array, class_names: list[str]
) -> LegendEntries:
    size = 120 if len(rows) <= _MAX_TRUTH_TABLE_ROWS else 36
    stride = 1 + len(rows) // _MAX_POINTS
    entries: LegendEntries = {}
    for index in np.unique(true_classes):
        x, y = rows[true_classes == index][::stride].T
        style = {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index % len(MARKERS)]}
        points = ax.scatter(x, y, size, edgecolor="white", lw=0.6, zorder=3, **style)
        entries[points] = class_names[index]
    is_wrong = true_classes != predictions
    if is_wrong.any():
        x, y = rows[is_wrong][::stride].T
        circles = ax.scatter(x, y, 3.5 * size, facecolor="none", edgecolor="black", zorder=4)
        entries[circles] = f"wrong ({is_wrong.sum():,})"
    return entries


def _draw_decision_regions(
    ax: Axes, classifier: _Classifier, grid_x: Floats, grid_y: Floats
) -> LegendEntries:
    grid_rows = np.stack(np.meshgrid(grid_x, grid_y), axis=-1).reshape(-1, 2)
    predictions = classifier.predict_classes(grid_rows).reshape(_GRID_SIZE, _GRID_SIZE)
    entries: LegendEntries = {}
    for index in np.unique(predictions):
        face_color = to_rgba(COLORS[index % len(COLORS)], 0.12)
        hatch_color = to_rgba(COLORS[index % len(COLORS)], 0.35)
        hatch = HATCHES[index % len(HATCHES)]
        # The blur smooths the boundary, which would otherwise follow the cells of the grid.
        mask = gaussian_filter((predictions == index).astype(float), sigma=1.5, mode="nearest")
        region = ax.contourf(grid_x, grid_y, mask, [0.5, 2], colors=[face_color], hatches=[hatch])
        region.set(edgecolor=hatch_color, linewidth=0)
        if mask.min() < 0.5 < mask.max():
            ax.contour(grid_x, grid_y, mask, [0.5], colors="black", linewidths=1)
        patch = Patch(facecolor=face_color, edgecolor=hatch_color, hatch=hatch)
        entries[patch] = f"answers {classifier.class_names[index]}"
    return entries


def _draw_hidden_neuron_decision_lines(ax: Axes, network: Network) -> LegendEntries:
    """Draw where each neuron of the first hidden layer is at its threshold.

    A region can be as thin as that line, and would then fall between the points of the grid.
    """
    snapshot = network.snapshot()
    if not snapshot.layers or snapshot.custom_behavior_reason:
        return {}
    hidden_nodes = [node for node in snapshot.layers[0] if node not in snapshot.outputs]
    if len(hidden_nodes) > _MAX_HIDDEN_BOUNDARIES:
        return {}
    entries: LegendEntries = {}
    for index, node in enumerate(hidden_nodes):
        normal = snapshot.sum_weights_by_input(node) * snapshot.window[node]
        if normal.any():
            point = normal * snapshot.threshold[node] / (normal @ normal)
            direction = normal[::-1] * [1, -1] / np.hypot(*normal)
            dashes = (2 + 3 * index, 2 + index)
            line = ax.axline(
                tuple(point), tuple(point + direction), color="0.35", lw=1, dashes=dashes
            )
            entries[line] = f"boundary of {escape_plot_label(snapshot.names[node])}"
    return entries


def confusion(network: Network, X: ArrayLike, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Plot the confusion matrix, with a row for each true class.

    Parameters
    ----------
    network : Network
    X, y : array_like
        The rows and their targets, of at most 30 classes.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> rows = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> ns.plots.confusion(ns.load("or").network, rows, [0, 1, 1, 0]).get_title()
    '1 of 4 rows wrong'
    """
    require_instance(network, Network)
    score = score_network(network, X, y)
    if not 0 < len(score.classes) <= MAX_CONFUSION_CLASSES:
        raise InvalidValueError(
            f"a confusion matrix requires one target of up to {MAX_CONFUSION_CLASSES} classes"
        )
    ax = ensure_axes(ax)
    ax.imshow(score.confusion, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(score.confusion):
        color = "white" if count > score.confusion.max() / 2 else "black"
        ax.text(column, row, str(count or ""), ha="center", va="center", color=color)
    names = [escape_plot_label(format_class_label(label)) for label in score.classes]
    ax.set_yticks(range(len(names)), names)
    ax.set_xticks(range(len(names)), names, rotation=90 if sum(map(len, names)) > 40 else 0)
    title = f"{score.wrong:,} of {format_count(score.row_count, 'row')} wrong"
    ax.set(xlabel="predicted class", ylabel="true class", title=title)
    return ax


def fit(network: Network, X: ArrayLike, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Plot a regression: the curve over a single input, or else the outputs against the targets.

    Parameters
    ----------
    network : Network
        A network that was trained on continuous targets.
    X, y : array_like
        The rows and their targets.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import neurosim as ns
    >>> X, y = [[0], [1], [2]], [0.5, 1.7, 2.4]
    >>> result = ns.train(X, y, rule="delta", activation="linear")
    >>> ns.plots.fit(result.network, X, y).get_xlabel()
    'x1'
    """
    require_instance(network, Network)
    if not is_regression(network.labels):
        raise InvalidValueError("fit requires a network that was trained on continuous targets")
    score = score_network(network, X, y)
    rows = to_checked_input_matrix(X, network.inputs)
    stride = 1 + score.row_count // _MAX_POINTS
    has_single_input = len(network.inputs) == 1 and not is_sparse(rows)
    labels = list(map(escape_plot_label, network.outputs[: len(COLORS)]))

    ax = ensure_axes(ax)
    entries: LegendEntries = {}
    for index, label in enumerate(labels):
        targets = score.true_values[::stride, index]
        style: dict[str, Any] = {"s": 24, "c": COLORS[index], "marker": MARKERS[index], "zorder": 3}
        if has_single_input:
            entries[ax.scatter(rows[::stride, 0], targets, **style)] = f"{label}: targets"
        else:
            entries[ax.scatter(targets, score.predicted_values[::stride, index], **style)] = label
    x = np.linspace(*ax.get_xlim(), 200)
    if has_single_input:
        curves = network.evaluate(x[:, np.newaxis]).T
        for index, label in enumerate(labels):
            line_style = LINE_STYLES[index % len(LINE_STYLES)]
            (line,) = ax.plot(x, curves[index], line_style, color="black", lw=1)
            entries[line] = f"{label}: output"
        ax.set_xlabel(escape_plot_label(network.inputs[0]))
    else:
        (line,) = ax.plot(x, x, color="black", lw=1)
        entries[line] = "output = target"
        ax.set_xlabel("target")
    ax.set(ylabel="output", title=f"Mean squared error {format_significant_digits(score.loss)}")
    add_legend(ax, entries)
    return ax
