"""Render every plot that applies to a scenario's report."""

from collections.abc import Callable, Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurosim import plots
from neurosim.analysis.response_curve import can_compute_response_curves
from neurosim.analysis.weight_space import get_parameter_indices, meets_novikoff_conditions
from neurosim.model.labels import is_regression
from neurosim.progress import ProgressCallback
from neurosim.scenario.report import Report
from neurosim.training.result import TrainingResult
from neurosim.visualization.plots.predictions import (
    MAX_CONFUSION_CLASSES,
    can_plot_decision_regions,
)
from neurosim.visualization.plots.style import render_figure_to_bytes

type _NamedPlot = tuple[str, Callable[..., Axes]]  # the function takes only `ax`

_MAX_WEIGHT_SPACE_PARAMETERS = 5  # of more, a plane of two shows too little


def render_report_plots(
    report: Report, on_progress: ProgressCallback | None = None
) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the PNG data of each plot."""
    named_plots = list(_iter_applicable_plots(report))
    for index, (name, draw_plot) in enumerate(named_plots):
        if on_progress:
            on_progress(index, len(named_plots), "plots")
        figure = Figure(figsize=(8, 4.8), dpi=130, layout="constrained")
        draw_plot(ax=figure.subplots())
        yield name, render_figure_to_bytes(figure, "png")


def _iter_applicable_plots(report: Report) -> Iterator[_NamedPlot]:
    network = report.network
    data = report.setup.data
    if can_plot_decision_regions(network):
        rows_and_targets = (data.X, data.y) if data else ()
        yield "regions", partial(plots.decision_regions, network, *rows_and_targets)
    if can_compute_response_curves(network):
        has_range = data is not None and data.X.min() < data.X.max()
        input_range = (data.X.min(), data.X.max()) if data and has_range else None
        yield "response", partial(plots.response_curve, network, input_range)
    if report.training:
        yield from _iter_training_plots(report.training)
    if data and is_regression(network.labels):
        yield "fit", partial(plots.fit, network, data.X, data.y)
    if data and data.image_shape and len(network.snapshot().source):
        yield "pixels", partial(plots.weight_images, network, data.image_shape)
    class_count = len(report.score.classes) if report.score else 0
    if data and not report.truth_table and 0 < class_count <= MAX_CONFUSION_CLASSES:
        scored_data = data.test or data
        yield "confusion", partial(plots.confusion, network, scored_data.X, scored_data.y)
    for number, run in enumerate(report.runs, start=1):
        name = "timing" if number == 1 else f"timing-{number}"
        yield name, partial(plots.timing_diagram, run.trace)
    for number, recall in enumerate(report.recalls, start=1):
        if recall.energy is not None:
            name = "energy" if number == 1 else f"energy-{number}"
            yield name, partial(plots.energy_over_time, recall)


def _iter_training_plots(training: TrainingResult) -> Iterator[_NamedPlot]:
    yield "learning", partial(plots.learning_curve, training)
    yield "weights", partial(plots.weights_over_time, training)
    neuron, *other_outputs = training.network.outputs
    if other_outputs:
        return
    if not 2 <= len(get_parameter_indices(training, neuron)) <= _MAX_WEIGHT_SPACE_PARAMETERS:
        return
    yield "weight-space", partial(plots.weight_space, training)
    learns_threshold = training.network[neuron].learn_threshold
    if training.converged and learns_threshold and meets_novikoff_conditions(training, neuron):
        yield "proof", partial(plots.convergence_proof, training)
