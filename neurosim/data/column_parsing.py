"""Parsing a table's columns into features and targets. An error locates the invalid cell."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Booleans, Floats
from neurosim.data.column_heuristics import (
    CONTINUOUS_SETTING,
    are_likely_continuous_values,
    make_column_cell_sampler,
)
from neurosim.data.tables.cell_text import (
    is_code_with_leading_zero,
    is_missing_numeric_cell,
    is_numeric_cell,
    is_text_cell,
    quote_and_truncate,
)
from neurosim.data.tables.table import Table, check_table_size
from neurosim.errors import InvalidValueError, format_name_suggestion
from neurosim.io.number_parsing import parse_number
from neurosim.model.arithmetic import MAX_EXACT_INTEGER
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.reporting.messages import Message, Setting

type TextColumnAdvisor = Callable[[list[int]], Message]  # from columns of text to advice on them

MAX_CATEGORIES = 1_000  # in one column
MAX_LABEL_CHARACTERS = 200
MISSING_CATEGORY = "?"
DROP_MISSING_SETTING = Setting("missing", "drop", table="data")
_MAX_SAMPLE_CELLS = 100_000
_MAX_SAMPLE_ROWS = 1000


class Feature(NamedTuple):
    """One input: the value of `column`, or with `category` its one-hot indicator."""

    column: int
    category: str | None = None


class ParsedColumns:
    """The used columns of a table, each parsed once: as numbers, or as labels."""

    def __init__(
        self, table: Table, numeric_columns: Sequence[int], label_columns: Sequence[int]
    ) -> None:
        self.table = table
        self.numeric_columns = list(numeric_columns)
        self.numbers = table.read_numbers(self.numeric_columns)
        self.labels = {column: table.read_labels(column) for column in label_columns}

    @classmethod
    def from_features(
        cls, table: Table, features: Sequence[Feature], label_targets: Sequence[int] = ()
    ) -> ParsedColumns:
        """Parse the columns of `features` that are already fixed, such as a trained network's."""
        numeric = [column for column, category in features if category is None]
        categorical = {column for column, category in features if category is not None}
        parsed = cls(table, numeric, [*sorted(categorical), *label_targets])
        parsed.fill_missing_categories(
            [column for column, category in features if category == MISSING_CATEGORY]
        )
        return parsed

    def fill_missing_categories(self, columns: Sequence[int]) -> int:
        """Set the missing cells of `columns` to `MISSING_CATEGORY`, and return their count."""
        filled_count = 0
        for column in columns:
            is_empty = self.labels[column] == ""
            self.labels[column][is_empty] = MISSING_CATEGORY
            filled_count += int(is_empty.sum())
        return filled_count

    def find_missing_cells(
        self, row_mask: Booleans, advise_on_text: TextColumnAdvisor | None = None
    ) -> dict[int, int]:
        """Map each row in `row_mask` that has a missing cell to that cell's column.

        Text in a numeric column is an error. Pass `advise_on_text` if the user can change roles.
        """
        missing_cells: dict[int, int] = {}
        is_nan = np.isnan(self.numbers)
        for row in np.flatnonzero(is_nan.any(axis=1) & row_mask).tolist():
            cells = self.table.get_row(row)
            for index in np.flatnonzero(is_nan[row]).tolist():
                column = self.numeric_columns[index]
                if not is_missing_numeric_cell(cells[column]):
                    raise self._make_not_a_number_error(row, column, advise_on_text)
                missing_cells.setdefault(row, column)
        for column, labels in self.labels.items():
            for row in np.flatnonzero((labels == "") & row_mask).tolist():
                missing_cells.setdefault(row, column)
        return dict(sorted(missing_cells.items()))

    def _make_not_a_number_error(
        self, row: int, column: int, advise_on_text: TextColumnAdvisor | None
    ) -> InvalidValueError:
        cell = self.table.get_row(row)[column].strip()
        problem = "is not a number"
        if is_numeric_cell(cell) and self.table.decimal_mark is None:
            problem = "may have a decimal comma or a thousands separator"
            advice = "save the numbers with decimal points and no thousands separators"
        elif is_numeric_cell(cell):
            mark_name = "comma" if self.table.decimal_mark == "," else "point"
            advice = f"write it with a decimal {mark_name}, like the other numbers"
        elif unit := _extract_percent_or_currency_sign(cell):
            advice = f"write the column's numbers without {quote_and_truncate(unit)}"
        else:
            advice = self._suggest_text_cell_fix(cell, column, advise_on_text)
        message = t"{quote_and_truncate(cell)} {problem}; {advice}"
        return self.table.make_cell_error(row, column, message, id="not_a_number")

    def _suggest_text_cell_fix(
        self, cell: str, column: int, advise_on_text: TextColumnAdvisor | None
    ) -> str:
        advice = "correct the cell"
        if cell in ("X", "x") and np.isin(np.nan_to_num(self.numbers), (0, 1)).all():
            advice = (
                "if it is a truth table's don't-care value, name the columns, put an empty column "
                "between the inputs and the outputs, and fill every cell with 0, 1 or X"
            )
        elif advise_on_text and column in (text_columns := self._find_mostly_text_columns()):
            return advise_on_text(text_columns)
        if advise_on_text is None:
            return advice
        return Message(t"{advice}; or if the column holds categories, {advise_on_text([column])}")

    def _find_mostly_text_columns(self) -> list[int]:
        """Return the supposedly numeric columns that are mostly unparsable and contain words."""
        sample_column = make_column_cell_sampler(self.table)
        nan_fractions = np.isnan(self.numbers).mean(axis=0)
        return [
            column
            for column, nan_fraction in zip(self.numeric_columns, nan_fractions, strict=True)
            if nan_fraction > 0.5 and any(map(is_text_cell, sample_column(column)))
        ]

    def make_missing_cell_error(
        self, missing_cells: dict[int, int], *, can_drop: bool
    ) -> InvalidValueError:
        """Return the error for the first of `missing_cells`."""
        row, column = next(iter(missing_cells.items()))
        cell = self.table.get_row(row)[column].strip()
        problem = f"{quote_and_truncate(cell)} is a missing value" if cell else "the cell is empty"
        if len(missing_cells) > 1:
            problem += f" ({format_count(len(missing_cells), 'row')} have missing cells)"
        if len(missing_cells) == len(self.table) > 1:
            advice = t"use other columns"
        elif can_drop:
            advice = t"leave out such rows with {DROP_MISSING_SETTING}"
        else:
            advice = t"delete the row"
        message = t"{problem}; fill it in, or {advice}"
        return self.table.make_cell_error(row, column, message, id="missing_value")

    def list_categories(self, column: int, row_mask: Booleans) -> list[str]:
        """Return the sorted distinct labels of `column` in the rows of `row_mask`."""
        check_consistent_label_spelling(
            self.table, column, np.where(row_mask, self.labels[column], "")
        )
        categories = set(self.labels[column][row_mask].tolist())
        if len(categories) > MAX_CATEGORIES:
            key = self.table.get_column_name_or_number(column)
            raise InvalidValueError(
                t"column {key!r} has {len(categories):,} categories, and may have "
                t"{MAX_CATEGORIES:,}; remove it from {Setting('categorical', table='data')}, and "
                t"if it is text add {Setting('ignore', [key], table='data')}",
                id="too_many_categories",
                column=key,
            )
        if all(map(str.isdecimal, categories)):
            return sorted(categories, key=lambda digits: (len(digits), digits))
        return sorted(categories)

    def encode_features(self, features: Sequence[Feature], row_mask: Booleans) -> Floats:
        """Return the rows of `row_mask` x `features`, with categories one-hot encoded."""
        if list(features) == [Feature(column) for column in self.numeric_columns]:
            return self.numbers if row_mask.all() else self.numbers[row_mask]
        self._check_known_categories(features, row_mask)
        row_count = int(row_mask.sum())
        check_table_size(row_count, len(features))
        X = np.empty((row_count, len(features)))
        numeric_indices = {column: index for index, column in enumerate(self.numeric_columns)}
        for index, (column, category) in enumerate(features):
            if category is None:
                X[:, index] = self.numbers[row_mask, numeric_indices[column]]
            else:
                X[:, index] = self.labels[column][row_mask] == category
        return X

    def _check_known_categories(self, features: Sequence[Feature], row_mask: Booleans) -> None:
        categories_by_column: dict[int, set[str]] = {}
        for column, category in features:
            if category is not None:
                categories_by_column.setdefault(column, set()).add(category)
        for column, categories in categories_by_column.items():
            for row in np.flatnonzero(row_mask).tolist():
                if (label := self.labels[column][row]) not in categories:
                    problem = (
                        f"the category {quote_and_truncate(label)} was not in the training data; "
                        f"{format_name_suggestion(label, sorted(categories))}"
                    )
                    raise self.table.make_cell_error(row, column, problem, id="unknown_category")


def _extract_percent_or_currency_sign(cell: str) -> str:
    """Return the percent or currency sign in `cell` if the rest is a number, and otherwise ""."""
    symbol = "".join(char for char in cell if char == "%" or unicodedata.category(char) == "Sc")
    return symbol if symbol and is_numeric_cell(cell.replace(symbol, "")) else ""


# Labels


def normalize_label_for_comparison(label: str) -> str:
    """Return `label` without letter case, whitespace, a final full stop and leading zeros."""
    if is_code_with_leading_zero(label):
        return label.lstrip("0") or "0"
    return "".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def check_consistent_label_spelling(
    table: Table, column: int, labels: Array, declared_classes: Collection[str] = ()
) -> None:
    """Refuse labels of a file that fold to the same text, unless both are `declared_classes`."""
    if not table.path:
        return
    common_spellings: dict[str, str] = {}
    for label, _ in Counter(labels.tolist()).most_common():
        common_label = common_spellings.setdefault(normalize_label_for_comparison(label), label)
        are_both_declared = label in declared_classes and common_label in declared_classes
        if "\n" in label:
            problem = "spans several lines; look for a stray quote, or remove the line break"
        elif label != common_label and not are_both_declared:
            unit, number = table.get_row_source_location(
                _find_first_row_with_label(labels, common_label)
            )
            problem = (
                f"differs from {quote_and_truncate(common_label)} on {unit} {number} only in "
                "case or spacing, or by a full stop or leading zeros; use one spelling"
            )
        else:
            continue
        row = _find_first_row_with_label(labels, label)
        raise table.make_cell_error(
            row, column, f"{quote_and_truncate(label)} {problem}", id="inconsistent_label"
        )


def _find_first_row_with_label(labels: Array, label: str) -> int:
    return int(np.argmax(labels == label))


# Targets


def read_continuous_targets(
    table: Table, columns: list[int], continuous: bool | None
) -> Floats | None:
    """Return rows x `columns` if they are clearly continuous and complete, and otherwise None.

    This fast path avoids creating a label for each value, as `build_target_array` does.
    """
    if continuous is False:
        return None
    sample_size = min(len(table), _MAX_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // table.width + 1)
    cells = {row[column] for row in map(table.get_row, range(sample_size)) for column in columns}
    values = np.array([parse_number(cell, table.decimal_mark) for cell in cells])
    if np.isnan(values).any() or any(map(is_code_with_leading_zero, cells)):
        return None
    if not continuous and not (values % 1).any():
        return None
    numbers = table.read_numbers(columns)
    return numbers if (abs(numbers) < MAX_EXACT_INTEGER).all() else None


def build_target_array(
    table: Table, labels_by_column: dict[int, Array], row_mask: Booleans, continuous: bool | None
) -> tuple[Array, list[str]]:
    """Return the targets in the rows of `row_mask`, and notes.

    They are floats if `continuous`, which by default depends on whether a fraction occurs.
    Classes are ints if all are integers, and otherwise strings.
    """
    notes: list[str] = []
    are_integers = True
    values_by_label: dict[str, float] = {}
    for column, labels in labels_by_column.items():
        distinct_labels = dict.fromkeys(labels[row_mask].tolist())
        values = {label: parse_number(label, None) for label in distinct_labels}
        words = [label for label, value in values.items() if not abs(value) < MAX_EXACT_INTEGER]
        fractions = [label for label, value in values.items() if value % 1 > 0]
        looks_continuous = bool(fractions) and len(words) < len(values) / 2
        if looks_continuous and continuous is False:
            raise table.make_cell_error(
                _find_first_row_with_label(labels, fractions[0]),
                column,
                f"{fractions[0]} is a fraction, but this target must hold classes, "
                "as integers or words",
                id="fractional_class",
            )
        if continuous or looks_continuous:
            return _parse_numeric_targets(table, list(labels_by_column), row_mask), []
        _check_label_lengths(table, column, labels, values)
        are_integers &= not words and not any(map(is_code_with_leading_zero, values))
        values_by_label |= values
        if not table.path:
            continue
        key = table.get_column_name_or_number(column)
        if 0 < len(words) < len(values):
            unit, number = table.get_row_source_location(
                _find_first_row_with_label(labels, words[0])
            )
            notes.append(
                f"{unit} {number}, column {key!r}: among numbers, "
                f"{format_truncated_list(map(quote_and_truncate, words), 3)} read as a class too"
            )
        row_count = int(row_mask.sum())
        if (
            are_integers
            and continuous is None
            and are_likely_continuous_values(values.values(), row_count)
        ):
            notes.append(
                Message(
                    t"took each number in column {key!r} for a class; if they are amounts, "
                    t"learn them with {CONTINUOUS_SETTING}"
                )
            )
    y = np.column_stack([labels[row_mask] for labels in labels_by_column.values()])
    if are_integers:
        y = np.fromiter(map(values_by_label.__getitem__, y.flat), float).reshape(y.shape)
    if len(labels_by_column) == 1:
        y = y[:, 0]
    return y.astype(np.int64 if are_integers else str), notes


def _check_label_lengths(
    table: Table, column: int, labels: Array, distinct_labels: Collection[str]
) -> None:
    for label in distinct_labels:
        if len(label) > MAX_LABEL_CHARACTERS:
            raise table.make_cell_error(
                _find_first_row_with_label(labels, label),
                column,
                f"a label may have {MAX_LABEL_CHARACTERS} characters, "
                f"and {quote_and_truncate(label)} has {len(label):,}",
                id="label_too_long",
            )


def _parse_numeric_targets(table: Table, columns: list[int], row_mask: Booleans) -> Floats:
    """Return the targets as floats. A missing cell or text is an error."""
    parsed = ParsedColumns(table, columns, [])
    if missing_cells := parsed.find_missing_cells(row_mask):
        raise parsed.make_missing_cell_error(missing_cells, can_drop=False)
    return parsed.numbers[row_mask, 0] if len(columns) == 1 else parsed.numbers[row_mask]
