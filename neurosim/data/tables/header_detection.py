"""Locating the table among a file's rows: skipping titles, and detecting a header."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from neurosim.arrays import Integers
from neurosim.data.tables.cell_text import (
    is_missing_cell,
    is_numeric_cell,
    is_text_cell,
    normalize_cell_text,
    quote_and_truncate,
)
from neurosim.data.tables.delimited import SPACES, count_cells_per_row
from neurosim.data.tables.table import (
    TextTable,
    check_table_size,
    iter_contains_substring,
    split_csv_row,
)
from neurosim.errors import InvalidValueError
from neurosim.io.number_parsing import parse_number
from neurosim.reporting.formatting import format_count
from neurosim.reporting.messages import Setting

type Row = list[str]

_SAMPLE_ROW_COUNT = 100
_WIDE_SAMPLE_ROW_COUNT = 20  # for a table of `_MIN_WIDE_WIDTH` columns or more
_MIN_WIDE_WIDTH = 1000
_MIN_ROWS_FOR_CLASS_RATIO = 20
_TARGET_NAMES = ("class", "label", "target")
_WITH_HEADER = Setting("header", True, table="data")
_WITHOUT_HEADER = Setting("header", False, table="data")


def parse_csv_rows(
    line_numbers: Sequence[int], row_texts: list[str], separator: str, header: bool | None
) -> TextTable:
    """Build a table from rows of CSV. If `header` is None, it is detected from the cells."""
    if not row_texts:
        raise InvalidValueError("the file is empty", id="empty_file")
    if separator == SPACES:  # numpy writes its header as "# a b c"
        row_texts[:_SAMPLE_ROW_COUNT] = [
            text.removeprefix("# ") for text in row_texts[:_SAMPLE_ROW_COUNT]
        ]
    cell_counts = count_cells_per_row(row_texts, separator)
    width = _infer_column_count(row_texts, cell_counts, separator)
    check_table_size(len(row_texts), width)
    check_table_size(1, int(cell_counts[:_SAMPLE_ROW_COUNT].max()))
    sample_size = _SAMPLE_ROW_COUNT if width < _MIN_WIDE_WIDTH else _WIDE_SAMPLE_ROW_COUNT
    top_rows = [
        list(map(normalize_cell_text, split_csv_row(text, separator)))
        for text in row_texts[:sample_size]
    ]
    detector = _HeaderDetector(top_rows, line_numbers, width)

    start = detector.find_table_start()
    has_header = detector.is_header(start) if header is None else header
    notes = []
    if start:
        # Between spaces, the words of a title count as cells, so their number is no evidence.
        if header is not False and separator != SPACES and _has_numeric_cell(top_rows[start]):
            detector.check_not_incomplete_header(start - 1)
        notes.append(describe_skipped_titles(start, " ".join(filter(None, top_rows[0]))))
        width = _infer_column_count(
            row_texts[start:], cell_counts[start:], separator
        )  # without titles
    body_start = start + 1 if has_header else start
    if body_start == len(row_texts):
        raise InvalidValueError(
            "this line names the columns, but no rows follow it",
            id="no_rows",
            line=line_numbers[start],
        )
    if has_header:
        detector.check_single_header(start)

    irregular_rows = body_start + np.flatnonzero(cell_counts[body_start:] != width)
    for row in irregular_rows.tolist():
        _check_cell_count(split_csv_row(row_texts[row], separator), line_numbers[row], width)
    if not has_header and cell_counts[body_start:].min() > width:
        notes.append(f"left out column {width + 1}, which is empty")  # it may have been the target
    body = row_texts[body_start:]
    names = None
    if has_header:
        names = _parse_column_names(top_rows[start], line_numbers[start], body, width, separator)
    return TextTable(
        row_texts=body,
        line_numbers=line_numbers[body_start:],
        separator=separator,
        width=width,
        names=names,
        notes=notes,
        is_regular=not len(irregular_rows) and not any(iter_contains_substring(body, '"')),
    )


def describe_skipped_titles(line_count: int, first_title: str) -> str:
    """Return the note for `line_count` title lines above a table."""
    return (
        f"passed over {format_count(line_count, 'line')} above the table, "
        f"from {quote_and_truncate(first_title)}"
    )


def _infer_column_count(row_texts: list[str], cell_counts: Integers, separator: str) -> int:
    """Return the most common row length, without trailing columns that are always empty."""
    lengths, row_counts = np.unique(cell_counts, return_counts=True)
    votes = Counter[int](dict(zip(lengths.tolist(), row_counts.tolist(), strict=True)))
    votes[1] = (votes[1] + 3) // 4  # a row of one cell is probably a title
    common_length = max(votes, key=lambda length: (votes[length], length))
    max_length = 0
    for text in row_texts:
        max_length = max(max_length, len(split_csv_row(text.rstrip(separator + " "), separator)))
        if max_length >= common_length:
            return common_length
    return max_length


def _check_cell_count(row: Row, line_number: int, width: int) -> None:
    """Refuse a row whose length is not `width`, unless its extra cells are empty."""
    if len(row) > width and not "".join(row[width:]).strip():
        return
    if len(row) < width:
        advice = f"add what is missing after column {len(row)}, or delete the line"
    else:
        advice = f"remove what follows column {width}, or put quotes around a cell that was split"
    raise InvalidValueError(
        f"the row has {format_count(len(row), 'cell')} where the other rows have {width}: "
        f"{quote_and_truncate(' | '.join(row))}; {advice}",
        id="wrong_cell_count",
        line=line_number,
        expected=width,
        actual=len(row),
    )


def _parse_column_names(
    header_row: Row, line_number: int, body: list[str], width: int, separator: str
) -> list[str]:
    if len(header_row) == width - 1:
        # R omits the header cell above its row names, which are unique words or integers.
        first_cells = {split_csv_row(text, separator)[0].strip() for text in body}
        are_unique = len(first_cells) == len(body)
        if are_unique and all(
            cell.isdecimal() or not is_numeric_cell(cell) for cell in first_cells
        ):
            header_row = ["", *header_row]
    if len(header_row) < width or any(header_row[width:]):
        raise InvalidValueError(
            f"the header names {format_count(_count_filled_cells(header_row), 'column')}, but "
            f"the rows below have {format_count(width, 'cell')}; give each column one name",
            id="wrong_header_length",
            line=line_number,
        )
    names = [" ".join(name.split()) for name in header_row[:width]]
    return [names[0].removeprefix("# "), *names[1:]]


class _HeaderDetector:
    """Classifies the first rows of a file as titles, header or data."""

    def __init__(self, rows: list[Row], line_numbers: Sequence[int], width: int) -> None:
        self._cell_counts = [len(row) for row in rows]
        self._rows = [row + [""] * (width - len(row)) for row in rows]
        self._line_numbers = line_numbers
        self._width = width
        # Titles and headers are at the top, so the lower half determines each column's type.
        lower_columns = zip(*(row[:width] for row in self._rows[len(rows) // 2 :]), strict=True)
        self._numeric_columns = [
            column
            for column, cells in enumerate(lower_columns)
            if sum(map(is_numeric_cell, cells)) > sum(map(is_text_cell, cells))
        ]

    def find_table_start(self) -> int:
        """Return the index of the first row that is no title: the header, or the first data."""
        data_start = next((i for i, row in enumerate(self._rows) if self._is_data_row(row)), None)
        indices_above = range(len(self._rows) if data_start is None else data_start)
        candidates = filter(self._could_be_header_row, indices_above)
        start = max(candidates, key=self._score_header, default=data_start or 0)
        # A numeric row is never a title. It is malformed data, which is reported later.
        return next((i for i in range(start) if _has_mostly_numeric_cells(self._rows[i])), start)

    def _is_data_row(self, row: Row) -> bool:
        filled_count = _count_filled_cells(row)
        if not self._numeric_columns:
            return filled_count == self._width and not any(row[self._width :])
        cells = [row[column] for column in self._numeric_columns]
        is_numeric = _has_numeric_cell(cells) and not any(map(is_text_cell, cells))
        return is_numeric and self._width / 2 < filled_count <= self._width

    def _could_be_header_row(self, index: int) -> bool:
        row = self._rows[index]
        has_width = self._cell_counts[index] >= self._width - 1 and not any(row[self._width :])
        name_count = 1 + _count_filled_cells(row[1:])  # the cell above row names may be blank
        return has_width and name_count > self._width / 2

    def _score_header(self, index: int) -> tuple[bool, int]:
        """Rank by distinct words: group names above a header and units below it have fewer."""
        row = self._rows[index]
        return not _has_numeric_cell(row), len({row[0], *filter(None, row[1:])})

    def is_header(self, index: int) -> bool:
        """Return whether the row at `index` names the columns. Raise an error if ambiguous."""
        row = self._rows[index]
        rows_below = self._rows[index + 1 :]
        if not rows_below:
            return not _has_numeric_cell(row)
        if self._cell_counts[index] == self._width - 1 and not _has_numeric_cell(row):
            return True  # R omits the header cell above its row names
        words = [row[column] for column in self._numeric_columns if is_text_cell(row[column])]
        numbers = [row[column] for column in self._numeric_columns if is_numeric_cell(row[column])]
        text_columns = sorted(set(range(self._width)) - set(self._numeric_columns))
        recurs_below = any(
            row[column] and row[column] == other_row[column]
            for column in text_columns
            for other_row in rows_below
        )
        if words:
            resembles_data = bool(numbers) or (recurs_below and len(words) == 1)
            if resembles_data and (recurs_below or not _has_mostly_text_cells(row)):
                reason = f"{quote_and_truncate(words[0])} is above a numeric column"
                raise self._make_ambiguity_error(index, reason)
            return True
        if not self._numeric_columns:
            return not recurs_below
        if row == ["", *map(str, range(self._width - 1))] and self._width > 2:
            return True  # pandas numbers its unnamed columns
        if not recurs_below:
            if self._is_column_number_sequence(row, rows_below):
                raise self._make_ambiguity_error(index, f"it counts {', '.join(numbers[:3])}, ...")
            for column in text_columns:
                if _resembles_target_name(row[column], [other[column] for other in rows_below]):
                    reason = f"{quote_and_truncate(row[column])} does not occur in the rows below"
                    raise self._make_ambiguity_error(index, reason)
        return False

    def _is_column_number_sequence(self, row: Row, rows_below: list[Row]) -> bool:
        """Return whether `row` counts 0, 1, 2, ... or 1, 2, 3, ..., unlike `rows_below`."""
        cells = [row[column] for column in self._numeric_columns]
        numberings = [list(map(str, range(first, first + len(cells)))) for first in (0, 1)]
        if cells not in numberings:
            return False
        if cells[0] == "0" and len(cells) == self._width > 2:
            return True  # as pandas writes an array
        has_fractional_column = any(
            all(parse_number(other[column].replace(",", ".")) % 1 > 0 for other in rows_below)
            for column in self._numeric_columns
        )
        return len(cells) > 1 and len(rows_below) > 3 and (has_fractional_column or len(cells) > 3)

    def _make_ambiguity_error(self, index: int, reason: str) -> InvalidValueError:
        return InvalidValueError(
            t"this line may be column names or data: {reason}; "
            t"choose with {_WITH_HEADER} or {_WITHOUT_HEADER}",
            id="ambiguous_header",
            line=self._line_numbers[index],
        )

    def check_single_header(self, index: int) -> None:
        """Refuse a row of units, or of further names, below the header at `index`."""
        if index + 2 >= len(self._rows):
            return
        next_row = self._rows[index + 1]
        unit_count = sum(not is_missing_cell(next_row[column]) for column in self._numeric_columns)
        if unit_count > 1 and not _has_numeric_cell(next_row):
            raise InvalidValueError(
                f"this line and line {self._line_numbers[index + 1]} both look like headers "
                "(names, group names or units); keep only the line of column names",
                id="multiple_headers",
                line=self._line_numbers[index],
            )

    def check_not_incomplete_header(self, index: int) -> None:
        """Refuse to skip the row at `index` as a title if it may be a header that lacks names."""
        row = self._rows[index]
        name_count = _count_filled_cells(row)
        if name_count > max(2, self._width / 3) and not row[0].startswith("#"):
            raise InvalidValueError(
                t"the header has {name_count} names, but the rows below have {self._width} cells; "
                t"correct it, or skip it with {_WITHOUT_HEADER}",
                id="wrong_header_length",
                line=self._line_numbers[index],
            )


def _count_filled_cells(row: Row) -> int:
    return sum(map(bool, row))


def _has_numeric_cell(row: Row) -> bool:
    return any(map(is_numeric_cell, row))


def _has_mostly_numeric_cells(row: Row) -> bool:
    return is_numeric_cell(row[0]) or sum(map(is_numeric_cell, row)) > sum(map(is_text_cell, row))


def _has_mostly_text_cells(row: Row) -> bool:
    """Return whether `row` is like `id, age, mass, 2020, class`: a header despite a number."""
    return sum(map(is_text_cell, row)) > 2 * sum(map(is_numeric_cell, row))


def _resembles_target_name(cell: str, cells_below: list[str]) -> bool:
    """Return whether `cell` is a usual target name, or a word above a few recurring classes."""
    class_sizes = Counter(cells_below)
    row_count = len(cells_below)
    has_few_classes = row_count >= _MIN_ROWS_FOR_CLASS_RATIO and len(class_sizes) <= row_count / 10
    do_all_classes_recur = len(class_sizes) > 1 and min(class_sizes.values()) > 1
    is_above_classes = is_text_cell(cell) and (has_few_classes or do_all_classes_recur)
    return is_above_classes or cell.lower() in _TARGET_NAMES
