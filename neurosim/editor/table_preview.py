"""The preview of a data file, in which the user gives each column its role."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from neurosim.data import Dataset, DataSpec, load_data
from neurosim.data.column_guessing import (
    ColumnRole,
    apply_column_role_choices,
    convert_column_roles_to_keys,
    guess_column_roles,
)
from neurosim.data.column_parsing import DROP_MISSING_SETTING
from neurosim.data.data_spec import ROLE_KEYS
from neurosim.data.dataset_loading import DataSource, load_data_source
from neurosim.data.tables.table import Table
from neurosim.editor.advice import format_message_for_page, serialize_message_with_fixes
from neurosim.editor.draft import read_uploaded_file
from neurosim.editor.protocol.records import ScenarioTable
from neurosim.editor.protocol.replies import ColumnPreview, TablePreviewReply
from neurosim.errors import InvalidValueError, NeurosimError
from neurosim.reporting.formatting import (
    escape_control_characters,
    format_count,
    format_truncated_list,
    truncate_name,
)
from neurosim.scenario.spec_validation import validate_scenario_table
from neurosim.strict_model import to_plain_data

_SAMPLE_ROW_COUNT = 5
_MAX_COLUMNS = 100  # of a wider table, the preview has the first and the last columns


def build_table_preview(
    data_table: ScenarioTable, choices: Mapping[int, ColumnRole], files: Mapping[str, bytes]
) -> TablePreviewReply:
    """Return the columns of the file that `data_table` names, and the table that has their roles.

    `choices` has the roles that the user has picked, by column index. A file that is not a table
    raises an error. Roles with which it cannot be loaded give a `problem`.
    """
    spec = _validate_data_table(data_table)
    if spec.file is None:
        raise InvalidValueError("only a data file has a preview, and data.file is not set")
    content = read_uploaded_file(files, spec.file)
    source = _load_data_source_cached(spec.file, content, spec.header, spec.sheet, spec.encoding)
    table = source.table
    new_table = {key: value for key, value in data_table.items() if key not in ROLE_KEYS}
    try:
        guessed_roles = guess_column_roles(source, spec)
    except NeurosimError:  # the table's keys may name the columns of an earlier file
        guessed_roles = guess_column_roles(source, _validate_data_table(new_table))
    roles = apply_column_role_choices(table, guessed_roles, choices)
    if _list_target_columns(roles) != _list_target_columns(guessed_roles):
        for key in "classes", "positive":  # they name the classes of the earlier target
            new_table.pop(key, None)
    reply: TablePreviewReply = {
        "columns": _serialize_column_previews(table, roles),
        "columnCount": table.width,
        "rowCount": len(table),
        "hasHeader": table.names is not None,
        "isContinuous": bool(spec.continuous),
        "data": new_table,
        "summary": "",
        "notes": [],
        "problem": None,
    }
    try:
        _require_target_and_input(roles)
        new_table |= to_plain_data(convert_column_roles_to_keys(source, roles))
        data = _load_data_dropping_incomplete_rows(new_table, files)
    except NeurosimError as error:
        error.file = None  # the preview's title names it
        error.key = ()
        reply["problem"] = format_message_for_page(error.full_message)
    else:
        reply["isContinuous"] = data.has_continuous_targets
        reply["summary"] = escape_control_characters(_describe_learning_task(data))
        reply["notes"] = list(map(serialize_message_with_fixes, data.notes))
    return reply


def _validate_data_table(data_table: ScenarioTable) -> DataSpec:
    spec = validate_scenario_table({"data": data_table}).data
    assert spec is not None
    return spec


@lru_cache(maxsize=1)  # each change of a role previews the same file again
def _load_data_source_cached(
    name: str, content: bytes, header: bool | None, sheet: str | int | None, encoding: str | None
) -> DataSource:
    spec = DataSpec(file=name, header=header, sheet=sheet, encoding=encoding)
    return load_data_source(spec, (), Path(), 0, lambda _: content)


def _list_target_columns(roles: Sequence[ColumnRole]) -> list[int]:
    return [column for column, role in enumerate(roles) if role == "target"]


def _require_target_and_input(roles: Sequence[ColumnRole]) -> None:
    if "target" not in roles:
        raise InvalidValueError("make one column the target, which the network learns to predict")
    if "feature" not in roles and "category" not in roles:
        raise InvalidValueError("make at least one column a feature or a category")


def _load_data_dropping_incomplete_rows(
    data_table: ScenarioTable, files: Mapping[str, bytes]
) -> Dataset:
    """Load the data. If only leaving out rows makes that possible, add this to `data_table`."""
    read_file = partial(read_uploaded_file, files)
    try:
        return load_data(_validate_data_table(data_table), read_file=read_file)
    except NeurosimError as error:
        if DROP_MISSING_SETTING not in error.full_message.settings:
            raise
    data_table["missing"] = "drop"  # a note then says which rows are left out
    return load_data(_validate_data_table(data_table), read_file=read_file)


def _serialize_column_previews(table: Table, roles: Sequence[ColumnRole]) -> list[ColumnPreview]:
    # Rows are often sorted by class, so the sample is spread over the whole table.
    row_indices = np.linspace(0, len(table) - 1, min(len(table), _SAMPLE_ROW_COUNT)).astype(int)
    rows = list(map(table.get_row, row_indices.tolist()))
    half = _MAX_COLUMNS // 2
    return [
        {
            "index": column,
            "name": escape_control_characters(
                table.get_column_name(column) or f"column {column + 1}"
            ),
            "role": role,
            "cells": [
                truncate_name(escape_control_characters(row[column].strip())) for row in rows
            ],
        }
        for column, role in enumerate(roles)
        if column < half or column >= table.width - half or role == "target"
    ]


def _describe_learning_task(data: Dataset) -> str:
    row_count, input_count = data.X.shape
    task = (
        f"The network learns {data.target_description} from {format_count(input_count, 'input')} "
        f"and {format_count(row_count, 'row')}"
    )
    if data.has_continuous_targets:
        return f"{task}, as numbers."
    if data.y.ndim > 1:
        return f"{task}."
    classes = data.labels or np.unique(data.y).astype(str).tolist()
    noun = "class" if len(classes) == 1 else f"{len(classes):,} classes"
    return f"{task}. Its {noun}: {format_truncated_list(map(truncate_name, classes), 6)}."
