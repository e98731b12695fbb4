"""Assigning each column of a table a role: target, numeric feature, categorical, or ignored."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from neurosim.data import column_heuristics
from neurosim.data.data_spec import Column, DataSpec
from neurosim.data.tables.cell_text import is_numeric_cell
from neurosim.data.tables.table import Table
from neurosim.data.tables.truth_tables import TruthTable
from neurosim.errors import (
    InvalidValueError,
    add_error_key,
    add_error_path,
    make_unknown_name_error,
)
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.reporting.messages import Message, Setting, join_messages

_COLUMN_RANGE = re.compile(r"x?(?P<first>-?\d{1,9})(?:-(?P<last>\d{1,9}))?")
_MIN_RANGE_LENGTH = 4  # shorter runs of columns are listed in advice one by one


@dataclass(frozen=True)
class ColumnRoles:
    """The indices of the columns in each role."""

    features: list[int]
    categorical: list[int]  # a subset of `features`
    targets: list[int]
    ignored: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def assign_column_roles(table: Table, spec: DataSpec, default_target_count: int) -> ColumnRoles:
    """Resolve the columns in `spec`. The default targets are the last `default_target_count`."""
    is_all_categorical = spec.categorical in ("all", ["all"]) and not table.find_columns_by_name(
        "all"
    )
    targets = _resolve_spec_column_indices(table, spec, "target")
    features = _resolve_spec_column_indices(table, spec, "features")
    ignored = _resolve_spec_column_indices(table, spec, "ignore")
    categorical = (
        [] if is_all_categorical else _resolve_spec_column_indices(table, spec, "categorical")
    )
    remaining = sorted(set(range(table.width)) - set(ignored))
    default_targets = range(table.width - default_target_count, table.width)
    sample_column = None  # only the columns of a file are subject to heuristics
    if isinstance(table, TruthTable):  # the divider determines the roles, and has none itself
        remaining = [column for column in remaining if column != table.input_count]
    elif table.path:
        sample_column = column_heuristics.make_column_cell_sampler(table)

    if not targets and sample_column:
        targets = remaining[-1:]
        if len(remaining) > 1:
            unassigned = sorted(set(remaining[:-1]) - {*features, *categorical})
            with add_error_path(table.path):
                column_heuristics.check_default_target_plausible(
                    table, sample_column, remaining[-1], unassigned, spec.continuous
                )
    elif not targets:
        targets = [column for column in default_targets if column not in ignored]
        targets = targets or list(default_targets)
    target_role = Message(t"the target; choose another with {Setting('target', table='data')}")
    _check_disjoint_columns(table, "features", features, targets, target_role)
    _check_disjoint_columns(table, "features", features, ignored, "ignored")
    _check_disjoint_columns(table, "ignore", ignored, targets, target_role)

    notes: list[str] = []
    if not features:
        non_features = set(targets)
        if default_target_count > 1:  # choosing one of the outputs must not make the rest inputs
            non_features.update(default_targets)
        features = sorted(set(remaining) - non_features)
        if sample_column:
            features, notes = column_heuristics.drop_empty_and_index_columns(
                table, sample_column, features, categorical
            )
    if not features:
        problem = "no column is left to be a feature"
        if table.width == 1:
            problem = "found only one column; separate the cells with commas, semicolons or tabs"
        with add_error_path(table.path):
            raise InvalidValueError(problem, id="no_features")
    unused = set(range(table.width)) - set(features)
    _check_disjoint_columns(table, "categorical", categorical, unused, "not among the features")
    declared = {*categorical, *table.nominal_columns}
    categorical = [column for column in features if is_all_categorical or column in declared]
    return ColumnRoles(features, categorical, targets, ignored, notes)


def find_named_column(table: Table, name: str) -> int:
    """Return the index of the only column with this name."""
    columns = table.find_columns_by_name(name)
    if len(columns) > 1:
        raise InvalidValueError(
            f"columns {columns[0] + 1} and {columns[1] + 1} are both named {name!r}; rename one",
            id="duplicate_column",
            column=name,
        )
    if columns:
        return columns[0]
    if any(table.names or []):
        raise make_unknown_name_error("column", name, filter(None, table.names or []))
    raise InvalidValueError(
        f"no column {name!r}: the columns have no names, so use a number from 1 to {table.width}"
    )


def _resolve_column_selector_to_indices(table: Table, key: Column) -> Iterable[int]:
    """Return the indices for a name, a number from 1, or a range such as "2-17"."""
    text = str(key)
    name_matches = table.find_columns_by_name(key) if isinstance(key, str) else []
    bounds = _COLUMN_RANGE.fullmatch(text)
    if not bounds or (name_matches and not text.isdecimal()):
        return [find_named_column(table, text)]
    first = int(bounds["first"])
    last = int(bounds["last"] or first)
    if not 1 <= first <= last <= table.width:
        if name_matches:
            return [find_named_column(table, text)]  # such as a year
        raise InvalidValueError(
            f"no column {key}; the table has {format_count(table.width, 'column')}, counted from 1"
        )
    names_another_column = name_matches and name_matches != [first - 1]
    if names_another_column and table.get_column_name(first - 1).isdecimal():
        raise InvalidValueError(
            f"{key} may be a name or a number; write x{name_matches[0] + 1} for the column named "
            f"{key!r}, or x{first} for column number {first}",
            id="ambiguous_column",
            column=key,
        )
    return range(first - 1, last)


def _resolve_spec_column_indices(table: Table, spec: DataSpec, spec_key: str) -> list[int]:
    """Return the indices of the columns that `spec` lists under `spec_key`."""
    value = getattr(spec, spec_key)
    if value is None:
        return []
    keys = value if isinstance(value, list) else [value]
    with add_error_key(spec_key):
        if not keys and spec_key in ("target", "features"):
            raise InvalidValueError("must name at least one column")
        columns = [
            column for key in keys for column in _resolve_column_selector_to_indices(table, key)
        ]
        if len(set(columns)) < len(columns):
            duplicate = max(columns, key=columns.count)
            raise InvalidValueError(
                f"column {table.get_column_name_or_number(duplicate)!r} is listed twice"
            )
    return columns


def _check_disjoint_columns(
    table: Table, spec_key: str, columns: list[int], other_columns: Iterable[int], other_role: str
) -> None:
    if overlap := set(columns) & set(other_columns):
        key = table.get_column_name_or_number(min(overlap))
        with add_error_key(spec_key):
            raise InvalidValueError(
                t"column {key!r} cannot be listed here, since it is {other_role}",
                id="conflicting_column_roles",
                column=key,
            )


def suggest_text_column_settings(
    table: Table, roles: ColumnRoles, spec: DataSpec, text_columns: list[int]
) -> Message:
    """Return the ways to handle the features in `text_columns`, the most likely first."""
    sample_column = column_heuristics.make_column_cell_sampler(table)
    suggestions = []
    target = roles.targets[0]
    if (
        spec.target is None
        and len(text_columns) == 1
        and column_heuristics.are_likely_class_labels(sample_column(text_columns[0]))
        and not column_heuristics.has_target_like_name(table, target)
        and all(map(is_numeric_cell, sample_column(target)))
    ):
        as_target = Setting(
            "target", table.get_column_name_or_number(text_columns[0]), table="data"
        )
        suggestions.append(Message(t"if it holds the classes, select it with {as_target}"))

    # One input for each name or comment would only memorize the rows.
    free_text_columns = [
        column
        for column in text_columns
        if len(set(sample_column(column))) > max(20, len(sample_column(column)) / 2)
    ]
    if category_columns := [column for column in text_columns if column not in free_text_columns]:
        categorical = sorted(roles.categorical + category_columns)
        is_all = len(categorical) == len(roles.features) > 1
        value = "all" if is_all else compress_columns_to_selectors(table, categorical)
        suggestion = (
            t"make an input of each value with {Setting('categorical', value, table='data')}"
        )
        if free_text_columns:
            exclusion = _make_column_exclusion_setting(table, roles, spec, free_text_columns)
            suggestion += t" together with {exclusion}"
        suggestions.append(Message(suggestion))

    is_plural = len(text_columns) > 1
    if len(text_columns) < len(roles.features) or not suggestions:
        exclusion = _make_column_exclusion_setting(table, roles, spec, text_columns)
        suggestions.append(Message(t"leave {'them' if is_plural else 'it'} out with {exclusion}"))
    advice = join_messages(", or ", suggestions)
    if not is_plural:
        return advice
    keys = format_truncated_list(
        (repr(table.get_column_name_or_number(column)) for column in text_columns), 6
    )
    return Message(t"columns {keys} hold text; {advice}")


def _make_column_exclusion_setting(
    table: Table, roles: ColumnRoles, spec: DataSpec, columns: list[int]
) -> Setting:
    """Return the setting that also excludes `columns`, preserving the current selection."""
    if spec.features is not None:
        features = [column for column in roles.features if column not in columns]
        return Setting("features", compress_columns_to_selectors(table, features), table="data")
    return Setting(
        "ignore",
        compress_columns_to_selectors(table, sorted(roles.ignored + columns)),
        table="data",
    )


def compress_columns_to_selectors(table: Table, columns: list[int]) -> list[str | int]:
    """Return `columns` as a `DataSpec` lists them, with a range for each long consecutive run."""
    keys: list[str | int] = []
    for _, pairs in groupby(enumerate(columns), lambda pair: pair[1] - pair[0]):
        run = [column for _, column in pairs]
        if len(run) >= _MIN_RANGE_LENGTH:
            keys.append(f"{run[0] + 1}-{run[-1] + 1}")
        else:
            keys += (_get_unambiguous_column_selector(table, column) for column in run)
    return keys


def _get_unambiguous_column_selector(table: Table, column: int) -> str | int:
    has_namesake = len(table.find_columns_by_name(table.get_input_name(column))) > 1
    return column + 1 if has_namesake else table.get_column_name_or_number(column)


def match_test_columns(
    test_table: Table, training_table: Table, roles: ColumnRoles
) -> dict[int, int]:
    """Map each feature and target column of `training_table` to its column in `test_table`."""
    used_columns = roles.features + roles.targets
    with add_error_path(test_table.path):
        if all(map(training_table.get_column_name, roles.features)) and any(test_table.names or []):
            return _match_columns_by_name(test_table, training_table, roles)
        if test_table.width == training_table.width:
            return {column: column for column in used_columns}
        if test_table.width == len(used_columns):
            return {column: index for index, column in enumerate(used_columns)}
        raise InvalidValueError(
            f"the test data has {format_count(test_table.width, 'column')}, but the training data "
            f"has {training_table.width}; use the same columns in both",
            id="column_mismatch",
        )


def _match_columns_by_name(
    test_table: Table, training_table: Table, roles: ColumnRoles
) -> dict[int, int]:
    """Match by name. Unnamed targets are matched to the last columns of `test_table`."""
    test_columns = {
        column: find_named_column(test_table, training_table.get_column_name(column))
        for column in roles.features
    }
    last_columns = range(test_table.width - len(roles.targets), test_table.width)
    for target, fallback_column in zip(roles.targets, last_columns, strict=True):
        name = training_table.get_column_name(target)
        if name and (test_table.path or test_table.get_column_name(fallback_column)):
            test_columns[target] = find_named_column(test_table, name)
        else:
            test_columns[target] = fallback_column
    if len(set(test_columns.values())) < len(test_columns):
        raise InvalidValueError(
            "the test data needs its targets in the last columns", id="column_mismatch"
        )
    return test_columns
