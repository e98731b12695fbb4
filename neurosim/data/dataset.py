"""The `Dataset` of features and targets, and its stratified train/test split."""

from dataclasses import dataclass, field, replace

import numpy as np

from neurosim.arrays import Array, Booleans, Floats, Integers
from neurosim.errors import InvalidValueError
from neurosim.reporting.formatting import format_count


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows that are ready for training: `X` holds the features, and `y` the targets.

    `load_data` builds one from a `DataSpec`. Rows that are held out from training are in `test`.
    """

    X: Floats  # rows x features, C-contiguous
    y: Array  # classes as ints or strings, or continuous as floats; rows x targets if several
    features: list[str]  # x1, x2, ... by column number where the source has no names
    has_feature_names: bool = False  # whether `features` came from the source
    targets: list[str] = field(default_factory=list)  # empty if the source has no names
    target_description: str = ""  # for reports: the targets' names, or such as "column 3"
    is_exercise: bool = False  # inline data or a small truth table, whose row order is intended
    image_shape: tuple[int, int] | None = None  # (height, width) if the features are pixels
    source: str = ""  # a description for reports
    notes: list[str] = field(default_factory=list)  # assumptions to report to the user
    labels: tuple[str, str] | None = None  # with `positive`: the class names of y = 0 and y = 1
    source_rows: Integers | None = None  # each row's index in the source; None if none is left out
    test: Dataset | None = None

    @property
    def has_continuous_targets(self) -> bool:
        """Whether the targets are continuous, and not classes."""
        return self.y.dtype.kind == "f"

    def get_source_row(self, row: int) -> int:
        """Return the index that `row` has in the source."""
        return row if self.source_rows is None else int(self.source_rows[row])

    def __repr__(self) -> str:
        row_count, feature_count = self.X.shape
        shape = f"{format_count(row_count, 'row')} of {format_count(feature_count, 'feature')}"
        return f"Dataset({self.source}: {shape})"


def split_test_rows(data: Dataset, test_fraction: float, seed: int) -> Dataset:
    """Move `test_fraction` of each class to `test`. The rows keep their order."""
    if not 0 < test_fraction < 1:
        raise InvalidValueError(
            f"must be a fraction between 0 and 1, such as 0.25, got {test_fraction:g}"
        )
    strata = np.zeros(len(data.y)) if data.has_continuous_targets else data.y
    is_test = _make_stratified_sample_mask(strata, test_fraction, seed)
    if not is_test.any():
        raise InvalidValueError(
            f"a fraction of {test_fraction:g} holds out none of "
            f"{format_count(len(is_test), 'row')}, since each class keeps a row for training; "
            "add rows or increase the fraction",
            id="empty_test_split",
        )
    source_rows = np.arange(len(is_test)) if data.source_rows is None else data.source_rows

    def select_rows(mask: Booleans) -> Dataset:
        return replace(data, X=data.X[mask], y=data.y[mask], source_rows=source_rows[mask])

    return replace(select_rows(~is_test), test=replace(select_rows(is_test), notes=[]))


def _make_stratified_sample_mask(y: Array, fraction: float, seed: int) -> Booleans:
    """Return a mask of evenly spaced rows, after shuffling and sorting by class."""
    classes = np.unique(y, axis=0 if y.ndim > 1 else None, return_inverse=True)[1].ravel()
    # A separate stream keeps the split independent of synthetic data with the same seed.
    order = np.random.default_rng([seed, 1]).permutation(len(y))
    order = order[np.argsort(classes[order], kind="stable")]
    is_selected = np.zeros(len(y), dtype=bool)
    is_selected[order] = np.diff(np.floor(np.arange(len(y) + 1) * fraction + 0.5)) > 0
    for exhausted_class in np.setdiff1d(classes, classes[~is_selected]):
        is_selected[np.argmax(classes == exhausted_class)] = False
    return is_selected
