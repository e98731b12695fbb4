"""A role for every column of a file, for an interface in which the user can correct each one.

`load_data` refuses a table whose roles are doubtful. This picks the most likely role instead, and
converts the user's choices back to the keys of a `DataSpec`.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from neurosim.data import column_heuristics
from neurosim.data.column_heuristics import ColumnSampler
from neurosim.data.column_roles import (
    ColumnRoles,
    assign_column_roles,
    compress_columns_to_selectors,
)
from neurosim.data.data_spec import ROLE_KEYS, Columns, DataSpec
from neurosim.data.dataset_loading import DataSource
from neurosim.data.tables.cell_text import is_text_cell
from neurosim.data.tables.table import Table
from neurosim.errors import NeurosimError

type ColumnRole = Literal["feature", "category", "target", "ignored"]


def guess_column_roles(source: DataSource, spec: DataSpec) -> list[ColumnRole]:
    """Return each column's role. Those that `spec` assigns are kept, and the rest are guessed."""
    table = source.table
    sample_column = column_heuristics.make_column_cell_sampler(table)
    assigned = _assign_roles_with_likeliest_target(source, spec, sample_column)
    guesses_ids = len(assigned.features) > 1 and not spec.list_non_null_keys(*ROLE_KEYS)
    roles: list[ColumnRole] = ["ignored"] * table.width
    for column in assigned.features:
        if guesses_ids and column_heuristics.is_likely_id_column(table, sample_column, column):
            continue
        roles[column] = _guess_input_role(sample_column(column))
    for column in assigned.categorical:
        roles[column] = "category"
    for column in assigned.targets:
        roles[column] = "target"
    return roles


def apply_column_role_choices(
    table: Table, roles: Sequence[ColumnRole], choices: Mapping[int, ColumnRole]
) -> list[ColumnRole]:
    """Return `roles` after the user's `choices`. A chosen target replaces a single guessed one."""
    new_roles = list(roles)
    if "target" in choices.values() and roles.count("target") == 1:
        old_target = roles.index("target")
        cells = column_heuristics.make_column_cell_sampler(table)(old_target)
        new_roles[old_target] = _guess_input_role(cells)
    return [choices.get(column, role) for column, role in enumerate(new_roles)]


def convert_column_roles_to_keys(
    source: DataSource, roles: Sequence[ColumnRole]
) -> dict[str, Columns]:
    """Return the keys of a `DataSpec` under which `load_data` gives the columns these roles."""

    def list_columns(*selected_roles: ColumnRole) -> list[int]:
        return [column for column, role in enumerate(roles) if role in selected_roles]

    def select_columns_by_key(**columns_by_key: list[int]) -> dict[str, Columns]:
        keys: dict[str, Columns] = {}
        for key, columns in columns_by_key.items():
            if selectors := compress_columns_to_selectors(source.table, columns):
                keys[key] = selectors if len(selectors) > 1 else selectors[0]
        return keys

    features = list_columns("feature", "category")
    keys = select_columns_by_key(
        target=list_columns("target"), categorical=list_columns("category")
    )
    keys_with_ignore = keys | select_columns_by_key(ignore=list_columns("ignored"))
    try:
        spec = DataSpec.model_validate(keys_with_ignore)
        if (
            assign_column_roles(source.table, spec, source.default_target_count).features
            == features
        ):
            return keys_with_ignore
    except NeurosimError:
        pass
    # A column such as the row numbers is left out unless `features` names it.
    return keys | select_columns_by_key(features=features)


def _assign_roles_with_likeliest_target(
    source: DataSource, spec: DataSpec, sample_column: ColumnSampler
) -> ColumnRoles:
    table = source.table

    def assign_roles_with_target(target: object) -> ColumnRoles:
        new_spec = spec.model_copy(update={"target": target})
        return assign_column_roles(table, new_spec, source.default_target_count)

    last_column = f"x{table.width}"
    try:
        roles = assign_roles_with_target(spec.target)
    except NeurosimError as error:
        if error.id != "ambiguous_target":
            raise
        roles = assign_roles_with_target(error.full_message.settings[0].value or last_column)
        may_be_continuous = column_heuristics.CONTINUOUS_SETTING in error.full_message.settings
        if may_be_continuous and _is_likely_count_column(table, sample_column, roles.targets[0]):
            return assign_roles_with_target(last_column)
        return roles
    if spec.target is None and len(roles.targets) == 1:
        column = _find_likelier_text_target(table, roles, sample_column)
        if column is not None:
            return assign_roles_with_target(f"x{column + 1}")
    return roles


def _is_likely_count_column(table: Table, sample_column: ColumnSampler, column: int) -> bool:
    """Small integers in the middle of a table are more often a count, as of rooms, than classes."""
    has_words = any(map(is_text_cell, sample_column(column)))
    return (
        column > 0 and not has_words and not column_heuristics.has_target_like_name(table, column)
    )


def _find_likelier_text_target(
    table: Table, roles: ColumnRoles, sample_column: ColumnSampler
) -> int | None:
    """Return the only column of recurring words, if the last column does not look like classes."""
    target = roles.targets[0]
    is_plausible = column_heuristics.has_target_like_name(
        table, target
    ) or column_heuristics.are_likely_class_labels(sample_column(target))
    candidates = [
        column
        for column in roles.features
        if _guess_input_role(sample_column(column)) == "category"
    ]
    return candidates[0] if len(candidates) == 1 and not is_plausible else None


def _guess_input_role(cells: list[str]) -> ColumnRole:
    """Words that recur are categories. One input for each name would only memorize the rows."""
    if not cells:
        return "ignored"
    if sum(map(is_text_cell, cells)) <= len(cells) / 2:
        return "feature"
    return "category" if len(set(cells)) <= max(2, len(cells) / 2) else "ignored"
