"""The plots show the numbers that they claim to."""

import io

import pytest
from factories import AND, ROWS, XOR, build_single_neuron
from matplotlib.figure import Figure

import neurosim as ns


@pytest.fixture
def ax():
    return Figure().subplots()


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_decision_regions_single_neuron_draws_its_boundary(ax):
    assert ns.plots.decision_regions(build_single_neuron([1, 1], 1.5), ROWS, XOR, ax=ax) is ax
    assert get_legend_labels(ax) == ["y off", "y on", "wrong (3)", "answers y off", "answers y on"]
    (boundary,) = ax.collections[-1].get_paths()
    inner = boundary.vertices[(abs(boundary.vertices - 0.5) < 0.9).all(axis=1)]
    assert inner.sum(axis=1) == pytest.approx(1.5, abs=0.01)


def test_history_plots_and_gate_show_updates_and_weights(ax):
    result = ns.train(ROWS, AND, order="given")
    update_line, wrong_line = ns.plots.learning_curve(result, ax).lines
    assert list(update_line.get_ydata()) == [2, 3, 3, 2, 1, 0]
    assert wrong_line.get_ydata()[[0, -1]].tolist() == [3, 0]
    lines = ns.plots.weights_over_time(result, Figure().subplots()).lines
    assert [line.get_ydata()[-1] for line in lines[:3]] == pytest.approx([0.2, 0.1, 0.3])


def test_weight_images_inputs_are_in_row_major_order(ax):
    (image,) = ns.plots.weight_images(build_single_neuron(range(6)), (2, 3), ax).images
    assert image.get_array().tolist() == [[0, 1, 2], [3, 4, 5]]


def test_confusion_rows_are_true_classes(ax):
    ns.plots.confusion(build_single_neuron([1, 1], 1), ROWS, AND, ax)
    assert ax.images[0].get_array().tolist() == [[1, 2], [0, 1]]


def test_timing_diagram_dollar_signs_stay_text(ax):
    net = ns.Network()
    net.add_neuron(r"$\nonsense$", 0)
    ns.plots.timing_diagram(ns.Simulation(net).run(3), ax=ax).figure.savefig(io.BytesIO())
    assert ax.patches[0].get_data().values.tolist() == [0, 0.7, 0.7]


def test_plots_wrong_input_count_raises(ax):
    with pytest.raises(ns.NeurosimError, match="require 2 inputs, got 3"):
        ns.plots.decision_regions(build_single_neuron([1, 1, 1]), ax=ax)
    with pytest.raises(ns.NeurosimError, match=r"shape=\(2, 2\) does not match"):
        ns.plots.weight_images(build_single_neuron(), (2, 2), ax)


@pytest.mark.parametrize("name", ns.plots.__all__)
def test_plots_wrong_type_names_expected_type(name):
    report = ns.load("learn-and").run()
    extra_arguments = {
        "confusion": ([[0, 0]], [0]),
        "fit": ([[0, 0]], [0]),
        "weight_images": [(1, 2)],
    }
    with pytest.raises(
        ns.NeurosimError, match=r"expected a (Network|TrainingResult|Trace|Recall), got Rep"
    ):
        getattr(ns.plots, name)(report, *extra_arguments.get(name, ()))
