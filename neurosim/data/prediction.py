"""Applying a trained network to a table, whose columns are matched to the network's inputs."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from neurosim.arrays import Array, Booleans, Floats
from neurosim.data.column_heuristics import is_row_counter
from neurosim.data.column_parsing import Feature, ParsedColumns
from neurosim.data.column_roles import find_named_column
from neurosim.data.tables.table import Table
from neurosim.errors import (
    InvalidValueError,
    UnknownNameError,
    add_error_path,
    format_name_suggestion,
)
from neurosim.model.labels import format_class_label, is_regression
from neurosim.network import Network
from neurosim.reporting.formatting import (
    format_count,
    format_percent,
    format_significant_digits,
    format_truncated_list,
)
from neurosim.reporting.messages import Setting

_POSITIONAL_INPUT = re.compile(r"x(?P<number>[1-9][0-9]{0,8})(?:=(?P<category>.+))?", re.DOTALL)


def append_prediction_columns(
    network: Network, table: Table, engine: str = "auto", drop_missing: bool = False
) -> tuple[Iterator[list[str]], list[str]]:
    """Return the header and the rows of `table` with prediction columns appended, and notes."""
    network.snapshot().require_no_loops_or_refractory("predict")
    X, is_complete = read_input_matrix_from_table(table, network.inputs, drop_missing)
    targets = list(network.labels) or network.outputs
    # With the cache, all rows of a class share one string.
    format_labels = np.frompyfunc(lru_cache(typed=True)(format_class_label), 1, 1)
    predictions = np.full((len(table), len(targets)), "", dtype=object)
    predictions[is_complete] = format_labels(network.predict(X, engine).reshape(len(X), -1))

    header = [table.get_input_name(column) for column in range(table.width)]
    for target in targets:
        name = "prediction" if len(targets) == 1 else f"prediction {target}"
        while name in header:
            name += "_"
        header.append(name)
    prediction_rows = enumerate(zip(*predictions.T, strict=True))
    rows = ([*table.get_row(row), *cells] for row, cells in prediction_rows)

    notes = list(table.notes)
    describe_score = (
        _describe_squared_error if is_regression(network.labels) else _describe_accuracy
    )
    for target, predicted in zip(targets, predictions.T, strict=True):
        if table.find_columns_by_name(target):
            notes += describe_score(table, target, predicted, is_complete)
    input_columns = (table.find_columns_by_name(name.partition("=")[0]) for name in network.inputs)
    if table.names and not any(input_columns):
        notes.append("no column is named after an input, so the columns were read by position")
    if skipped_count := int((~is_complete).sum()):
        notes.append(f"no prediction for {format_count(skipped_count, 'row')} with missing cells")
    return chain([header], rows), notes


def _describe_accuracy(
    table: Table, target: str, predicted: Array, is_complete: Booleans
) -> list[str]:
    """Return a note on how often `predicted` equals the column `target`, if it has such labels."""
    actual = table.read_labels(table.find_columns_by_name(target)[0])
    is_scored = is_complete & (actual != "")
    if not is_scored.any() or not set(predicted[is_scored]) <= set(actual[is_scored]):
        return []
    row_count = int(is_scored.sum())
    correct_count = int((actual[is_scored] == predicted[is_scored]).sum())
    return [
        f"the prediction agrees with the column {target!r} in {correct_count:,} of "
        f"{format_count(row_count, 'row')} ({format_percent(correct_count / row_count)})"
    ]


def _describe_squared_error(
    table: Table, target: str, predicted: Array, is_complete: Booleans
) -> list[str]:
    """Return a note on the mean squared error against the column `target`, if it has numbers."""
    actual = table.read_numbers(table.find_columns_by_name(target)[:1])[:, 0]
    is_scored = is_complete & ~np.isnan(actual)
    if not is_scored.any():
        return []
    loss = np.mean((actual[is_scored] - predicted[is_scored].astype(float)) ** 2)
    return [
        f"against the column {target!r}, the mean squared error is "
        f"{format_significant_digits(loss)} on {format_count(int(is_scored.sum()), 'row')}"
    ]


def read_input_matrix_from_table(
    table: Table, inputs: Sequence[str], drop_missing: bool = False
) -> tuple[Floats, Booleans]:
    """Return rows x `inputs`, matched by name or else by position; and a mask of those rows.

    A row with a missing cell is an error, or with `drop_missing` is left out.
    """
    table = table.add_omitted_zero_columns(inputs)
    with add_error_path(table.path):
        match_inputs = (
            _match_input_columns_by_name if table.names else _match_input_columns_by_position
        )
        features = match_inputs(table, inputs)
        parsed = ParsedColumns.from_features(table, features)
        row_mask = np.ones(len(table), dtype=bool)
        missing_cells = parsed.find_missing_cells(row_mask)
        if missing_cells and (not drop_missing or len(missing_cells) == len(table)):
            raise parsed.make_missing_cell_error(missing_cells, can_drop=True)
        row_mask[list(missing_cells)] = False
        return parsed.encode_features(features, row_mask), row_mask


def _match_input_columns_by_name(table: Table, inputs: Sequence[str]) -> list[Feature]:
    features = [_resolve_input_name_to_feature(table, name) for name in inputs]
    if not any(features) and all(map(_parse_numbered_feature_name, inputs)):
        return _match_input_columns_by_position(table, inputs)  # the training table had no header
    if None in features:
        name = inputs[features.index(None)]
        column_name = name.partition("=")[0]
        raise UnknownNameError(
            f"no column for the network's input {name!r}; "
            f"{format_name_suggestion(column_name, filter(None, table.names or []))} "
            f"(in the table, name the right column {column_name!r})",
            kind="column",
            name=column_name,
        )
    return [feature for feature in features if feature]


def _resolve_input_name_to_feature(table: Table, name: str) -> Feature | None:
    """Resolve an input named `column` or `column=category`. Both parts may contain "="."""
    for end in [len(name), *(match.start() for match in re.finditer("=", name))]:
        if table.find_columns_by_name(name[:end]):
            return Feature(find_named_column(table, name[:end]), name[end + 1 :] or None)
    return None


def _parse_numbered_feature_name(name: str) -> Feature | None:
    """Return the feature for a name such as `x3` or `x3=red`, and None for any other name."""
    match = _POSITIONAL_INPUT.fullmatch(name)
    return Feature(int(match["number"]) - 1, match["category"]) if match else None


def _match_input_columns_by_position(table: Table, inputs: Sequence[str]) -> list[Feature]:
    features = list(filter(None, map(_parse_numbered_feature_name, inputs)))
    if len(features) == len(inputs):
        for name, feature in zip(inputs, features, strict=True):
            if feature.column >= table.width:
                raise InvalidValueError(
                    f"the network's input {name!r} is column {feature.column + 1}, but the table "
                    f"has {format_count(table.width, 'column')}; use the training data's columns",
                    id="column_mismatch",
                )
        _check_columns_not_shifted(table, [feature.column for feature in features])
        return features
    partitions = [name.partition("=") for name in inputs]
    column_names = dict.fromkeys(name for name, _, _ in partitions)
    columns = {name: index for index, name in enumerate(column_names)}
    extra_count = table.width - len(columns)
    if extra_count != 0 and not (extra_count == 1 and _has_trailing_label_column(table)):
        raise InvalidValueError(
            t"the table has {format_count(table.width, 'column')} with no names, and the network "
            t"reads {len(columns)}: {format_truncated_list(columns)}; keep only those in that "
            t"order, or add a header line and, if it is not detected, "
            t"{Setting('header', True, table='data')}",
            id="column_mismatch",
        )
    return [Feature(columns[name], category or None) for name, _, category in partitions]


def _check_columns_not_shifted(table: Table, used_columns: list[int]) -> None:
    """Refuse a table whose layout probably differs from that of the unnamed training columns."""
    unused_columns = sorted(set(range(table.width)) - set(used_columns))
    if not unused_columns:
        return
    if len(table) > 4 and len(used_columns) > 1 and 0 in used_columns and is_row_counter(table, 0):
        problem = "column 1 only numbers the rows"
    elif len(unused_columns) == 1 and _has_non_integer_values(table, unused_columns[0]):
        key = table.get_column_name_or_number(unused_columns[0])
        problem = f"column {key!r} would be left over, and holds no classes"
    else:
        return
    raise InvalidValueError(
        f"the network's inputs have no names, so it reads the columns by number, but {problem}; "
        "use the training data's columns",
        id="column_mismatch",
    )


def _has_trailing_label_column(table: Table) -> bool:
    """Return whether the one extra column is a class at the end, not a leading row number."""
    has_row_numbers = len(table) > 2 and is_row_counter(table, 0)
    return not has_row_numbers and not _has_non_integer_values(table, table.width - 1)


def _has_non_integer_values(table: Table, column: int) -> bool:
    return bool((table.read_numbers([column]) % 1 > 0).any())
