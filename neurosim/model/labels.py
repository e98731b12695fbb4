"""Class labels, and the output neurons that stand for them.

Two classes share one neuron, which is on for the later label. More classes get one neuron each
(one-hot). Several target columns get one neuron each. A continuous column has no classes.
"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosim import limits
from neurosim.arrays import Array, Booleans, Floats, Integers
from neurosim.errors import InvalidValueError
from neurosim.reporting.formatting import format_count, format_number, format_truncated_list
from neurosim.validation import check_numeric_array, get_column_names, select_named_columns

Label = Any
Labels = dict[str, tuple[Label, ...]]  # for each target column, its classes


class Targets(NamedTuple):
    """The expected outputs for each row."""

    on: Booleans  # rows x outputs; all false in a regression
    labels: Labels
    values: Floats | None = None  # rows x outputs, in a regression
    scale: Floats | float = 1.0  # for each output, the factor from `values` to the raw units

    def find_misclassified(self, on: Booleans, winners: Integers) -> Booleans:
        """Return a mask of rows, given which outputs are `on` and which has the largest z."""
        if is_one_hot(self.labels, self.on.shape[1]):
            return ~self.on[np.arange(len(winners)), winners]
        return np.asarray((on != self.on).any(axis=1))


# Labels


def is_one_hot(labels: Labels, output_count: int) -> bool:
    """Return whether each output stands for one class of a single target column."""
    return len(labels) == 1 and output_count > 1


def is_regression(labels: Labels) -> bool:
    """Return whether the outputs stand for continuous values, and not for classes."""
    return bool(labels) and not any(labels.values())


def format_class_label(label: Label) -> str:
    return format_number(label) if isinstance(label, float) else str(label)


def check_class_labels(labels: Mapping[str, Sequence[Label]], output_count: int) -> Labels:
    """Return `labels` with tuples of classes, or raise if they do not fit `output_count`."""
    checked = {column: tuple(classes) for column, classes in labels.items()}
    class_counts = [len(classes) for classes in checked.values()]
    are_distinct = all(len(set(classes)) == len(classes) for classes in checked.values())
    valid_counts = [0] * output_count, [2] * output_count, [max(output_count, 2)]
    if checked and not (are_distinct and class_counts in valid_counts):
        raise InvalidValueError(
            f"the labels do not match {format_count(output_count, 'output')}: expected two classes "
            "for each output (off, then on), or one list with a distinct class for each output, "
            f"got {checked!r:.60}",
            id="labels_mismatch",
        )
    return checked


def reorder_labels_by_outputs(
    labels: Labels, old_outputs: list[str], new_outputs: list[str]
) -> Labels:
    """Return `labels` in the order of `new_outputs`, or {} if those are different nodes."""
    if set(old_outputs) != set(new_outputs):
        return {}
    indices = [old_outputs.index(name) for name in new_outputs]
    if is_one_hot(labels, len(new_outputs)):
        return {column: tuple(labels[column][index] for index in indices) for column in labels}
    items = list(labels.items())
    return dict(items[index] for index in indices)


# Finding the classes in targets


def to_target_matrix(y: ArrayLike) -> Array:
    """Return the targets as rows x columns."""
    try:
        array = np.asarray(y)
        if array.dtype.kind == "U" and not isinstance(y, np.ndarray):
            array = np.asarray(y, dtype=object)  # otherwise 1 and NaN would become strings
    except ValueError:
        raise InvalidValueError("every row must have the same number of targets") from None
    if array.ndim not in (1, 2) or array.size == 0:
        raise InvalidValueError(
            f"expected one target, or one row of targets, for each row, got shape {array.shape}"
        )
    return array.reshape(len(array), -1)


def has_fractional_targets(y: ArrayLike) -> bool:
    matrix = to_target_matrix(y)
    if matrix.dtype.kind == "O" and all(isinstance(cell, Real) for cell in matrix.flat):
        matrix = matrix.astype(float)
    return matrix.dtype.kind == "f" and bool((abs(matrix - np.rint(matrix)) > 0).any())


def contains_any_label(y: ArrayLike, labels: Labels) -> bool:
    """Return whether any of the classes in `labels` occurs in the targets `y`."""
    if not labels:
        return False
    matrix = to_target_matrix(y)
    return any(np.any(matrix == label) for classes in labels.values() for label in classes)


def find_target_classes(column: Array) -> tuple[Label, ...]:
    """Return the sorted classes of a target column. A single 0, 1 or -1 is completed to a pair."""
    try:
        classes = tuple(_find_unique_values(column).tolist())
    except TypeError:
        raise InvalidValueError("the targets mix text with numbers or missing values") from None
    for label in classes:
        if label is None or label != label:
            raise InvalidValueError("a target is missing", id="missing_target")
        if isinstance(label, Real) and not float(label).is_integer():
            raise InvalidValueError(
                f"the targets are continuous ({label}), not classes; "
                "a classifier needs a class for each row",
                id="continuous_targets",
                value=label,
            )
    if len(classes) > limits.MAX_CLASSES:
        raise InvalidValueError(
            f"the targets may have at most {limits.MAX_CLASSES:,} classes, got {len(classes):,}; "
            "a column of identifiers or measurements cannot be the target of a classifier",
            id="too_many_classes",
            class_count=len(classes),
        )
    if len(classes) > 1:
        return classes
    (label,) = classes
    if label not in (0, 1, -1):
        raise InvalidValueError(
            f"the targets hold only one class, {label!r}; at least two are required",
            id="single_class",
            value=label,
        )
    return type(label)(min(label, 0)), type(label)(1)


def _find_unique_values(column: Array) -> Array:
    if column.dtype == np.int64 and len(column) > 1000 and 0 <= column.min() <= column.max() < 1000:
        return np.flatnonzero(np.bincount(column))  # many times faster than sorting or hashing
    return np.unique(column)


def _find_binary_classes(column: Array) -> tuple[Label, ...]:
    classes = find_target_classes(column)
    if len(classes) > 2:
        raise InvalidValueError(
            "each of several target columns may have only two classes, "
            f"got {_format_quoted_list(classes)}"
        )
    return classes


def infer_output_names_and_labels(
    y: ArrayLike, columns: Sequence[str] = (), continuous: bool = False
) -> tuple[list[str], Labels]:
    """Return the names of the output neurons that the targets `y` need, and their labels."""
    matrix = to_target_matrix(y)
    columns = columns or get_column_names(y)
    if matrix.shape[1] > 1:
        names = list(columns) or [f"y{index + 1}" for index in range(matrix.shape[1])]
        return names, {
            name: () if continuous else _find_binary_classes(column)
            for name, column in zip(names, matrix.T, strict=False)
        }
    classes = () if continuous else find_target_classes(matrix[:, 0])
    if len(classes) > 2:
        names = [format_class_label(label) or "_" for label in classes]
        return names, {columns[0] if columns else "class": classes}
    name = columns[0] if columns else "y"
    return [name], {name: classes}


# Between labels and outputs


def encode_targets_for_output_neurons(
    y: ArrayLike, outputs: Sequence[str], labels: Labels
) -> Targets:
    """Match the targets `y` to `outputs`: by existing `labels`, else by name, else in order."""
    if len(get_column_names(y)) > 1:
        y = select_named_columns(y, outputs, "output")
    matrix = to_target_matrix(y)
    column_count = matrix.shape[1]
    if (column_count > 1 or is_regression(labels)) and column_count != len(outputs):
        raise InvalidValueError(
            f"got {format_count(column_count, 'target column')}, "
            f"but the network has {_format_output_count_and_names(outputs)}",
            id="outputs_mismatch",
        )
    if is_regression(labels):
        values = check_numeric_array(matrix).astype(float, order="C")
        return Targets(np.zeros(matrix.shape, bool), labels, values)
    if len(labels) != column_count:
        labels = _infer_class_labels(matrix, outputs)
    if is_one_hot(labels, len(outputs)):
        (classes,) = labels.values()
        return Targets(
            np.ascontiguousarray(_compute_row_mask_per_class(matrix[:, 0], classes).T), labels
        )
    on_columns = [
        _compute_row_mask_per_class(matrix[:, index], classes)[1]
        for index, classes in enumerate(labels.values())
    ]
    return Targets(np.column_stack(on_columns), labels)


def decode_predictions(labels: Labels, on: Booleans, winners: Integers) -> Array:
    """Return each row's label, or its row of labels if there are several target columns."""
    output_count = on.shape[1]
    if not output_count:
        raise InvalidValueError("the network has no output to predict with")
    if is_one_hot(labels, output_count):
        (classes,) = labels.values()
        return np.array(classes)[winners]
    pairs = list(labels.values()) or [(0, 1)] * output_count
    columns = [np.array(pair)[on[:, index].view(np.int8)] for index, pair in enumerate(pairs)]
    if len({column.dtype.kind for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _infer_class_labels(matrix: Array, outputs: Sequence[str]) -> Labels:
    if matrix.shape[1] > 1:
        return infer_output_names_and_labels(matrix, outputs)[1]
    column_name = outputs[0] if len(outputs) == 1 else "class"
    return {column_name: _match_classes_to_outputs(find_target_classes(matrix[:, 0]), outputs)}


def _match_classes_to_outputs(
    classes: tuple[Label, ...], outputs: Sequence[str]
) -> tuple[Label, ...]:
    """Return `classes` in an order in which an output named after a class stands for it."""
    if len(outputs) == 1 and len(classes) == 2:
        is_on_for_first = outputs[0] == format_class_label(classes[0]) and classes[1] != 1
        return classes[::-1] if is_on_for_first else classes
    if len(outputs) != len(classes):
        raise InvalidValueError(
            f"the targets have {len(classes)} classes ({_format_quoted_list(classes)}), but the "
            f"network has {_format_output_count_and_names(outputs)}; "
            "it needs one for each class, or one for two",
            id="outputs_mismatch",
        )
    classes_by_name = {format_class_label(label): label for label in classes}
    if classes_by_name.keys() == set(outputs):
        return tuple(classes_by_name[name] for name in outputs)
    for name, label in zip(outputs, classes, strict=True):
        if name in classes_by_name and classes_by_name[name] != label:
            raise InvalidValueError(
                f"only some outputs are named after a class ({name!r} is); "
                f"name each after one of {_format_quoted_list(classes_by_name)}"
            )
    return classes


def _compute_row_mask_per_class(column: Array, classes: tuple[Label, ...]) -> Booleans:
    """Return classes x rows. If the classes are off and on, both 0 and -1 count as off."""
    masks = np.array([column == label for label in classes])
    if classes in ((0, 1), (-1, 1)):
        masks[0] = (column == 0) | (column == -1)
    is_known = masks.any(axis=0)
    if not is_known.all():
        row_index = int(is_known.argmin())
        label = column[row_index : row_index + 1].tolist()[0]
        raise InvalidValueError(
            f"row {row_index + 1} has the class {label!r}, "
            f"but the network's labels are {_format_quoted_list(classes)}",
            id="unknown_class",
            index=row_index,
            value=label,
        )
    return masks


def _format_output_count_and_names(outputs: Sequence[str]) -> str:
    return f"{format_count(len(outputs), 'output')} ({_format_quoted_list(outputs)})"


def _format_quoted_list(items: Iterable[object]) -> str:
    return format_truncated_list(map(repr, items))
