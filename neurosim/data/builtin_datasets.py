"""The built-in data sets: four real ones, and synthetic points in the plane."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from neurosim.arrays import Array, Floats, Integers
from neurosim.errors import MissingFileError

type LabelledPoints = tuple[Floats, Integers]  # rows x 2, and each row's class, 0 or 1

DIGIT_SHAPE = (8, 8)
_IRIS_COLUMNS = "sepal_length sepal_width petal_length petal_width species"
_WINE_COLUMNS = (
    "alcohol malic_acid ash alcalinity_of_ash magnesium total_phenols flavanoids "
    "nonflavanoid_phenols proanthocyanins color_intensity hue od280 proline cultivar"
)
_NUCLEUS_MEASUREMENTS = (
    "radius texture perimeter area smoothness compactness concavity concave_points symmetry "
    "fractal_dimension"
)
_CANCER_FEATURES = [
    template.format(measurement)
    for template in ("mean_{}", "{}_error", "worst_{}")
    for measurement in _NUCLEUS_MEASUREMENTS.split()
]
_DIGIT_FEATURES = [f"r{row + 1}c{column + 1}" for row, column in np.ndindex(DIGIT_SHAPE)]
# Each real data set's file name in scikit-learn, and its column names.
REAL_DATASETS = {
    "iris": ("iris.csv", _IRIS_COLUMNS.split()),
    "digits": ("digits.csv.gz", [*_DIGIT_FEATURES, "digit"]),
    "wine": ("wine_data.csv", _WINE_COLUMNS.split()),
    "breast_cancer": ("breast_cancer.csv", [*_CANCER_FEATURES, "diagnosis"]),
}


def find_builtin_dataset_file(name: str) -> Path:
    """Return the path of a real data set: in scikit-learn, or the copy that a site bundles."""
    file_name, _ = REAL_DATASETS[name]
    bundled_path = Path(__file__).with_name("datasets") / file_name
    if bundled_path.is_file():
        return bundled_path
    # Importing scikit-learn takes a second, so its data files are read directly.
    package = find_spec("sklearn")
    if package is None or package.origin is None:
        raise MissingFileError(f"the {name} data set requires scikit-learn; install that package")
    return Path(package.origin).parent / "datasets" / "data" / file_name


def load_sklearn_dataset(name: str) -> tuple[Floats, Array, list[str]]:
    """Return a real data set's rows x features, its labels, and the names of all its columns."""
    path = find_builtin_dataset_file(name)
    _, column_names = REAL_DATASETS[name]
    has_header = name != "digits"  # the header holds the shape and then the class names
    rows = np.loadtxt(path, delimiter=",", skiprows=int(has_header))
    labels = rows[:, -1].astype(np.int64)
    if has_header:
        labels = np.loadtxt(path, str, delimiter=",", max_rows=1)[2:][labels]
    return rows[:, :-1], labels, column_names


def make_blobs(sample_count: int, rng: np.random.Generator) -> LabelledPoints:
    """Return Gaussian clusters at (-2, -2) and (2, 2), truncated at radius 2 to stay separable."""
    labels = _make_balanced_labels(sample_count, rng)
    offsets = rng.normal(0, 0.8, (sample_count, 2))
    while (is_outside := np.hypot(*offsets.T) > 2).any():
        offsets[is_outside] = rng.normal(0, 0.8, (is_outside.sum(), 2))
    return np.where(labels[:, None], 2, -2) + offsets, labels


def make_moons(sample_count: int, rng: np.random.Generator) -> LabelledPoints:
    """Return two interleaving half circles."""
    labels = _make_balanced_labels(sample_count, rng)
    arc = _compute_unit_circle_points(rng.uniform(0, np.pi, sample_count))
    return np.where(labels[:, None], np.array([1, 0.5]) - arc, arc), labels


def make_circles(sample_count: int, rng: np.random.Generator) -> LabelledPoints:
    """Return a ring of radius 0.5 inside a ring of radius 1."""
    labels = _make_balanced_labels(sample_count, rng)
    radii = np.where(labels[:, None], 0.5, 1)
    return radii * _compute_unit_circle_points(rng.uniform(0, 2 * np.pi, sample_count)), labels


def make_spirals(sample_count: int, rng: np.random.Generator) -> LabelledPoints:
    """Return two spirals of 1.5 turns, half a turn apart, whose radius grows from 0.25 to 3.25."""
    labels = _make_balanced_labels(sample_count, rng)
    turns = rng.uniform(0, 1.5, sample_count)
    radii = 0.25 + 2 * turns[:, None]
    return radii * _compute_unit_circle_points(2 * np.pi * turns + np.pi * labels), labels


def make_quadrants(sample_count: int, rng: np.random.Generator) -> LabelledPoints:
    """Return points in [-1, 1] x [-1, 1], 0.05 or more from the axes, in class 1 if x × y < 0."""
    labels = _make_balanced_labels(sample_count, rng)
    first_signs = rng.choice([-1, 1], sample_count)
    signs = np.column_stack([first_signs, np.where(labels, -first_signs, first_signs)])
    return signs * rng.uniform(0.05, 1, (sample_count, 2)), labels


def make_points_split_by_line(
    sample_count: int, rng: np.random.Generator, line_seed: int | None = None
) -> LabelledPoints:
    """Return points in [-1, 1] x [-1, 1], labelled by their side of a random line.

    With `line_seed`, that seed determines the line, and `rng` only the points.
    """
    start, end = rng.uniform(-1, 1, (2, 2))
    if line_seed is not None:
        start, end = np.random.default_rng(line_seed).uniform(-1, 1, (2, 2))
    normal = np.array([start[1] - end[1], end[0] - start[0]])
    while True:
        points = rng.uniform(-1, 1, (sample_count, 2))
        labels = ((points - start) @ normal > 0).astype(np.int64)
        if 0 < labels.sum() < sample_count:
            return points, labels


def _make_balanced_labels(sample_count: int, rng: np.random.Generator) -> Integers:
    return rng.permutation(np.arange(sample_count, dtype=np.int64) % 2)


def _compute_unit_circle_points(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


SYNTHETIC_DATASETS: dict[str, Callable[[int, np.random.Generator], LabelledPoints]] = {
    "blobs": make_blobs,
    "moons": make_moons,
    "circles": make_circles,
    "spirals": make_spirals,
    "quadrants": make_quadrants,
    "random_line": make_points_split_by_line,
}
_DEFAULT_NOISE = {"moons": 0.1, "circles": 0.05, "spirals": 0.05}  # the others have none


def make_synthetic_points(
    name: str, sample_count: int, noise: float | None, seed: int, line_seed: int | None = None
) -> LabelledPoints:
    """Return a synthetic data set, with Gaussian noise of standard deviation `noise` on each axis.

    The noise is drawn last, so it moves the points of a seed and does not replace them.
    """
    rng = np.random.default_rng(seed)
    if name == "random_line":
        points, labels = make_points_split_by_line(sample_count, rng, line_seed)
    else:
        points, labels = SYNTHETIC_DATASETS[name](sample_count, rng)
    if noise is None:
        noise = _DEFAULT_NOISE.get(name, 0)
    return points + rng.normal(0, noise, points.shape), labels
