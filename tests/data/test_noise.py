"""The spirals and the quadrants, and noise on synthetic points and on pictures."""

from pathlib import Path

import numpy as np
import pytest

import neurosim as ns
from neurosim.data import DataSpec, load_data
from neurosim.io.format_version import find_graph_format_version, find_scenario_format_version

PICTURES = {"T": "### .#. .#.", "L": "#.. #.. ###"}
CLEAN_PIXELS = np.array([[1, 1, 1, 0, 1, 0, 0, 1, 0], [1, 0, 0, 1, 0, 0, 1, 1, 1]])


def load(**keys):
    return load_data(DataSpec(**keys))


def test_spirals_without_noise_have_angle_that_follows_radius():
    data = load(dataset="spirals", noise=0)
    points = data.X @ [1, 1j] * np.where(data.y, -1, 1)  # half a turn maps one arm to the other
    assert points / abs(points) == pytest.approx(np.exp(1j * np.pi * (abs(points) - 0.25)))
    assert data.y.sum() == 100


def test_quadrants_class_is_xor_of_signs():
    data = load(dataset="quadrants")
    assert (data.y == (data.X.prod(axis=1) < 0)).all()
    assert len(np.unique(data.X > 0, axis=0)) == 4


@pytest.mark.parametrize("name", ["blobs", "moons", "spirals", "quadrants", "random_line"])
def test_noise_on_points_is_standard_deviation_of_offsets(name):
    clean, noisy = (load(dataset=name, samples=4000, noise=noise) for noise in (0, 0.3))
    assert (noisy.X - clean.X).std() == pytest.approx(0.3, rel=0.05)
    assert (noisy.y == clean.y).all()


def test_noise_on_pictures_is_probability_of_flip():
    data = load(pictures=PICTURES, noise=0.2, samples=1000)
    assert data.y[:4].tolist() == ["T", "L", "T", "L"]
    assert np.mean(np.tile(CLEAN_PIXELS, (500, 1)) != data.X) == pytest.approx(0.2, abs=0.02)
    assert (data.image_shape, data.is_exercise) == ((3, 3), False)


def test_test_rows_with_only_noise_are_copies_of_training_pictures():
    data = load_data(DataSpec(pictures=PICTURES, test=DataSpec(noise=1, samples=2)), off=-1)
    assert (data.X == 2 * CLEAN_PIXELS - 1).all()
    assert (data.test.X == -data.X).all()


def test_test_rows_with_only_samples_inherit_noise_and_use_next_seed():
    data = load(dataset="spirals", noise=0.4, seed=3, test=DataSpec(samples=30))
    assert (data.test.X == load(dataset="spirals", noise=0.4, seed=4, samples=30).X).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dataset": "iris", "noise": 0.1}, "noise: applies only to synthetic data"),
        ({"pictures": PICTURES, "noise": 10}, "noise: .* must be from 0 to 1"),
        ({"pictures": PICTURES, "samples": 10}, "samples: .* pictures with noise"),
        ({"pictures": {"T": ["#", "."], "L": "#"}, "noise": 0, "samples": 2}, "must be from 3"),
        ({"logic": "a or b", "test": DataSpec(noise=0.1)}, "test.noise: requires training on"),
    ],
)
def test_load_data_inapplicable_noise_raises_error(keys, message):
    with pytest.raises(ns.NeurosimError, match=message):
        load(**keys)


def test_format_version_new_activation_or_dataset_is_2():
    assert find_scenario_format_version({"data": {"dataset": "moons"}}) == 1
    assert find_scenario_format_version({"data": {"dataset": "spirals"}}) == 2
    assert find_scenario_format_version({"neurons": {"y": {"activation": "satlin"}}}) == 2
    assert find_graph_format_version([{}, {"activation": "satlins"}]) == 2


def test_saved_learning_options_open_and_run():
    report = ns.load(Path(__file__).parents[1] / "saved" / "format-2-learning.toml").run("events")
    assert (report.training.epochs, report.test_score.row_count) == (2, 10)
    assert report.network["h1"].activation == ns.SatLins()
