"""Heuristics that recognize row numbers, ids and implausible targets among a file's columns."""

import re
from collections.abc import Callable, Collection
from enum import StrEnum
from functools import cache

import numpy as np

from neurosim.data.tables.cell_text import (
    is_missing_cell,
    is_numeric_cell,
    is_text_cell,
    normalize_cell_text,
)
from neurosim.data.tables.table import Table
from neurosim.data.tables.truth_tables import infer_truth_table_input_count
from neurosim.errors import InvalidValueError
from neurosim.io.number_parsing import parse_number, parse_spreadsheet_number
from neurosim.reporting.messages import Message, Setting

type ColumnSampler = Callable[[int], list[str]]  # from a column to a sample of its cells

CONTINUOUS_SETTING = Setting("continuous", True, table="data")

# In fewer rows than this, 1, 2, 3, ... may be a real feature, such as hours of study.
_MIN_ID_ROW_COUNT = 12
_MAX_ONE_HOT_COLUMNS = 100
_MAX_TARGET_CANDIDATES = 20
_MAX_SAMPLE_CELLS = 100_000
_MIN_SAMPLE_ROWS = 40
_MAX_SAMPLE_ROWS = 1000
_ID_NAME = re.compile(
    r"(?i:#|(row|s|sr|sl|serial)?[ ._]*(no|nr|num|number)\.?|row|rownames|idx|index|unnamed: 0"
    r"|obs|observation|instance|record|serial"
    r"|(.*[ ._-])?id|id[ ._-].*)|.*[a-z](Id|ID)"
)
_TARGET_NAME = re.compile(
    r"(?i:(.*[ ._-])?(class|label|target|species|diagnosis|outcome|out|output|result|survived))"
)
_METADATA_NAME = re.compile(r"(?i:(.*[ ._-])?(year|date|timestamp|note|comment|remark)s?)")
_TRUTH_VALUE = re.compile(r"(?i:[-+]?[01](\.0*)?|true|false|[tfhlx-])")


class _ImplausibleTargetReason(StrEnum):
    """Why a column is implausible as the class labels."""

    EMPTY = "it is empty"
    METADATA_NAME = "its name is not that of a class"
    YEARS = "it holds years"
    FRACTIONS = "it is continuous (it holds fractions)"
    MOSTLY_UNIQUE = "most of its values differ"
    CONSTANT = "it is the same in every row"


def make_column_cell_sampler(table: Table) -> ColumnSampler:
    """Return a function that gives evenly spaced cells of a column, without the missing ones."""
    sample_size = max(_MIN_SAMPLE_ROWS, min(_MAX_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // table.width))
    step = max(1, len(table) // sample_size) | 1  # odd, so that alternating classes both occur
    columns = list(zip(*map(table.get_row, range(0, len(table), step)), strict=True))

    @cache
    def sample_column(column: int) -> list[str]:
        return [normalize_cell_text(cell) for cell in columns[column] if not is_missing_cell(cell)]

    return sample_column


# Features


def drop_empty_and_index_columns(
    table: Table, sample_column: ColumnSampler, columns: list[int], categorical: list[int]
) -> tuple[list[int], list[str]]:
    """Return `columns` without empty ones, row names and row numbers; and notes for the user."""
    features = []
    notes: list[str] = []
    first_row = table.get_row(0)
    last_row = table.get_row(-1)
    for column in columns:
        if column in categorical:
            features.append(column)
            continue
        key = table.get_column_name_or_number(column)
        name = table.get_column_name(column)
        first_value = parse_number(first_row[column], table.decimal_mark)
        last_value = parse_number(last_row[column], table.decimal_mark)
        is_counter = (
            len(columns) > 1
            and first_value >= 0
            and last_value - first_value == len(table) - 1 > 0
            and is_row_counter(table, column)
        )
        has_id_name = bool(_ID_NAME.fullmatch(name))
        if not name and not first_row[column].strip() and not any(table.read_labels(column)):
            notes.append(f"left out column {key}, which is empty")
        elif column == 0 and _has_row_name_column(table):
            notes.append("left out column 1, which holds row names")
        elif is_counter and (has_id_name or (not name and len(table) >= _MIN_ID_ROW_COUNT)):
            notes.append(
                Message(
                    t"left out column {key!r}, which only numbers the rows; "
                    t"to keep it, name it in {Setting('features', table='data')}"
                )
            )
        else:
            features.append(column)
            advice = t"leave it out with {Setting('ignore', [key], table='data')}"
            if is_counter and len(table) > 4:
                notes.append(
                    Message(t"column {key!r} goes up by 1; if it only numbers the rows, {advice}")
                )
            elif has_id_name or (column == 0 and _are_likely_ids(sample_column(column))):
                notes.append(
                    Message(
                        t"column {key!r} looks like an id, which says nothing about new rows; "
                        t"{advice}"
                    )
                )
    return features, notes


def is_likely_id_column(table: Table, sample_column: ColumnSampler, column: int) -> bool:
    """Return whether `column` has a name such as "id", or is the first, unnamed, and holds ids."""
    if name := table.get_column_name(column):
        return bool(_ID_NAME.fullmatch(name))
    return column == 0 and _are_likely_ids(sample_column(column))


def is_row_counter(table: Table, column: int) -> bool:
    """Return whether `column` increases by 1 from each row to the next."""
    first_value = parse_number(table.get_row(0)[column], table.decimal_mark)
    last_value = parse_number(table.get_row(-1)[column], table.decimal_mark)
    if first_value % 1 != 0 or last_value - first_value != len(table) - 1:
        return False  # avoids a pass over a large table
    return bool((np.diff(table.read_numbers([column])[:, 0]) == 1).all())


def _has_row_name_column(table: Table) -> bool:
    """Return whether the first column has a blank header cell and a unique label in each row."""
    if not table.names or table.get_column_name(0):
        return False
    return len(set(table.read_labels(0))) == len(table)


def _are_likely_ids(cells: list[str]) -> bool:
    """Return whether `cells` are mostly unique integers that are large or strictly increasing."""
    if len(cells) < _MIN_ID_ROW_COUNT or not all(re.fullmatch(r"\d{1,18}", cell) for cell in cells):
        return False
    values = np.array(list(map(int, cells)))
    are_large_or_increasing = np.median(values) >= 100_000 or (np.diff(values) > 0).all()
    return bool(are_large_or_increasing and len(set(cells)) >= 0.9 * len(cells))


# Targets


def check_default_target_plausible(
    table: Table,
    sample_column: ColumnSampler,
    last_column: int,
    other_columns: list[int],
    continuous: bool | None,
) -> None:
    """Raise an error that asks for `target`, if `last_column` is implausible as the only target."""
    last_key = table.get_column_name_or_number(last_column)
    last_name = table.get_column_name(last_column)
    last_as_target = Setting("target", last_key, table="data")
    if target_group := _detect_multiple_target_columns(
        table, sample_column, last_column, other_columns
    ):
        first_column, evidence = target_group
        column_range = f"{first_column + 1}-{last_column + 1}"
        raise InvalidValueError(
            t"columns {column_range} {evidence}; "
            t"predict them all with {Setting('target', column_range, table='data')}, "
            t"or only the last with {last_as_target}",
            id="ambiguous_target",
        )
    if _TARGET_NAME.fullmatch(last_name):
        return

    last_cells = sample_column(last_column)
    implausible_reason = (
        None if continuous else _find_implausible_target_reason(table, last_column, last_cells)
    )
    names = {column: table.get_column_name(column) for column in other_columns}
    named_like_target = [column for column, name in names.items() if _TARGET_NAME.fullmatch(name)]
    if (
        continuous or implausible_reason is _ImplausibleTargetReason.FRACTIONS
    ):  # beside classes, y is often a coordinate
        named_like_target += [column for column, name in names.items() if name.lower() == "y"]
    candidates = named_like_target or [
        column
        for column in other_columns[:_MAX_TARGET_CANDIDATES]
        if are_likely_class_labels(sample_column(column))
    ]
    if implausible_reason is _ImplausibleTargetReason.FRACTIONS and not candidates:
        return  # a continuous target is the only interpretation
    if implausible_reason:
        reason = str(implausible_reason)
    elif named_like_target and last_name.lower() != "y":
        key = table.get_column_name_or_number(named_like_target[0])
        reason = f"column {key!r} has the name of a target"
    else:
        return

    suggested_key = table.get_column_name_or_number(candidates[0]) if candidates else None
    advice = t"{Setting('target', suggested_key, table='data')}"
    may_be_continuous = implausible_reason in (
        _ImplausibleTargetReason.FRACTIONS,
        _ImplausibleTargetReason.MOSTLY_UNIQUE,
    )
    if may_be_continuous and all(map(is_numeric_cell, last_cells)):
        advice += t", or learn its numbers with {last_as_target} and {CONTINUOUS_SETTING}"
        if implausible_reason is _ImplausibleTargetReason.MOSTLY_UNIQUE:
            advice += t"; if its numbers are classes, set only the target"
    raise InvalidValueError(
        t"the last column, {last_key!r}, is a doubtful target: {reason}; "
        t"choose the column to predict with {advice}",
        id="ambiguous_target",
    )


def _detect_multiple_target_columns(
    table: Table, sample_column: ColumnSampler, last_column: int, other_columns: list[int]
) -> tuple[int, str] | None:
    """Return the first of several final columns that may all be targets, and the evidence."""
    one_hot_start = _find_first_one_hot_column(table, last_column, other_columns)
    if one_hot_start is not None:
        return one_hot_start, "hold a single 1 in each row, like one column for each class"
    cells = (cell for column in [last_column, *other_columns] for cell in sample_column(column))
    if not all(map(_TRUTH_VALUE.fullmatch, cells)):
        return None
    dividers = [
        column
        for column in other_columns[1:]
        if not table.get_column_name(column) and not sample_column(column)
    ]
    if dividers and dividers[-1] + 1 in other_columns:
        return dividers[-1] + 1, "follow an empty column, like the outputs of a truth table"
    input_count = infer_truth_table_input_count(table)
    if input_count is not None and last_column - 1 in other_columns:
        for column in other_columns:
            # A constant column is a bias input.
            if column >= input_count and len(set(sample_column(column))) > 1:
                return (
                    column,
                    "follow every combination of the inputs, like a truth table's outputs",
                )
    return None


def _find_first_one_hot_column(
    table: Table, last_column: int, other_columns: list[int]
) -> int | None:
    """Return the first of the final columns in which each row has one 1, and otherwise 0 or -1."""
    columns = [last_column]  # from right to left
    first_row = table.get_row(0)
    while columns[-1] > 1 and columns[-1] - 1 in other_columns:  # column 0 must remain a feature
        columns.append(columns[-1] - 1)
        bits = [
            parse_spreadsheet_number(first_row[column], table.decimal_mark) for column in columns
        ]
        if not set(bits) <= {-1, 0, 1} or bits.count(1) > 1 or len(columns) > _MAX_ONE_HOT_COLUMNS:
            columns.pop()
            break
    if len(columns) < 2 or len(table) < 4:
        return None
    # Element i of each mask describes the group `columns[: i + 1]`.
    values = table.read_numbers(columns)
    is_binary = np.logical_and.accumulate(np.isin(values, (-1, 0, 1)).all(axis=0))
    has_single_one = ((values == 1).cumsum(axis=1) == 1).all(axis=0)
    has_several_classes = (values == 1).any(axis=0).cumsum() > 1
    is_one_hot = is_binary & has_single_one & has_several_classes
    return columns[int(np.argmax(is_one_hot))] if is_one_hot.any() else None


def _find_implausible_target_reason(
    table: Table, column: int, cells: list[str]
) -> _ImplausibleTargetReason | None:
    """Return why `column`, of which `cells` are a sample, is implausible as class labels."""
    name = table.get_column_name(column)
    if not cells:
        return _ImplausibleTargetReason.EMPTY
    if _METADATA_NAME.fullmatch(name) or _ID_NAME.fullmatch(name):
        return _ImplausibleTargetReason.METADATA_NAME
    if all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells):
        return _ImplausibleTargetReason.YEARS
    values = {parse_number(cell, table.decimal_mark) for cell in cells}
    if any(value % 1 > 0 for value in values):
        return _ImplausibleTargetReason.FRACTIONS
    unique_count = len(set(cells))
    is_large_sample = len(cells) > 30
    if are_likely_continuous_values(values, len(cells)) or (
        is_large_sample and unique_count > len(cells) / 2
    ):
        return _ImplausibleTargetReason.MOSTLY_UNIQUE
    if is_large_sample and unique_count == 1 and len(set(table.read_labels(column))) == 1:
        return _ImplausibleTargetReason.CONSTANT
    return None


def has_target_like_name(table: Table, column: int) -> bool:
    """Return whether `column` has a name such as "class", "label" or "y"."""
    name = table.get_column_name(column)
    return bool(_TARGET_NAME.fullmatch(name)) or name.lower() == "y"


def are_likely_continuous_values(values: Collection[float], row_count: int) -> bool:
    """Return whether these distinct integers resemble scores or prices more than class numbers.

    A small table may have one class per row, as with the ten digits. But classes are numbered
    from 0 or 1, with few gaps.
    """
    is_spread_out = not np.isnan(list(values)).any() and max(map(abs, values)) > 1.5 * len(values)
    return is_spread_out and len(values) > max(3, row_count / 2)


def are_likely_class_labels(cells: list[str]) -> bool:
    """Return whether `cells` consist of a few recurring words or integers."""
    are_discrete = all(is_text_cell(cell) or cell.lstrip("+-").isdecimal() for cell in cells)
    return are_discrete and 2 <= len(set(cells)) <= min(30, len(cells) / 2)
