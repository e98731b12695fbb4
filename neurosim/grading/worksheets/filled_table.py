"""Reading a filled-in table from CSV, a workbook, or a course platform's online text."""

import math
import re
import unicodedata
from html.parser import HTMLParser
from itertools import islice
from typing import NamedTuple

from neurosim.data.tables import delimited, workbook
from neurosim.data.tables.cell_text import normalize_cell_text
from neurosim.data.tables.table import split_csv_row
from neurosim.errors import InvalidValueError
from neurosim.grading.cell_grading import parse_cell_number
from neurosim.grading.documents import extract_text_from_html
from neurosim.grading.rounding import Approximation
from neurosim.grading.submissions import SubmittedFile
from neurosim.grading.worksheets.exercises import Exercise
from neurosim.io.file_reading import decode_text
from neurosim.reporting.formatting import format_truncated_list

SHEET_CODE = re.compile(r"(?<![^\W_])w[0-9a-f]{9}(?![^\W_])")

# Anything in a file beyond these limits is ignored.
_MAX_TABS = 10
_MAX_ROWS = 1000
_MAX_COLUMNS = 2000

Row = list[str]


class FilledTable(NamedTuple):
    """The rows below a submitted table's header, in the sheet's order of columns."""

    rows: list[Row]
    code: str | None  # of the sheet, from above the table or else from the file's name

    def get_comparison_key(self) -> object:
        """Return a value that is equal for tables that differ only in notation, as 0.5 and 0,5."""
        rows = [[(cell, parse_cell_number(cell)) for cell in row] for row in self.rows]
        values = [[cell if math.isnan(value) else value for cell, value in row] for row in rows]
        return self.code, values


def read_filled_worksheet_table(file: SubmittedFile, exercise: Exercise) -> FilledTable:
    """Find the table with the headings of `exercise`: in a workbook, on the first filled-in tab."""
    tabs: list[str | None] = [None]
    if workbook.is_workbook(file.content):
        tabs += workbook.list_sheet_names(file.content)[:_MAX_TABS]
    errors = []
    for tab in tabs:
        try:
            rows = [
                list(map(normalize_cell_text, row[:_MAX_COLUMNS]))
                for row in _read_submitted_table_rows(file, tab)
            ]
            return _extract_filled_worksheet_table(rows, file.name, exercise)
        except InvalidValueError as error:
            errors.append(error)
    raise errors[0]


def does_row_match_line_position(exercise: Exercise, row: Row, line: Row) -> bool:
    """Whether `row` has the epoch and row, or the tick, of `line`. The epoch may be blank."""
    index_cells = row[: exercise.index_column_count]
    return bool(index_cells[-1]) and has_matching_prefilled_cells(index_cells, line)


def has_matching_prefilled_cells(row: Row, line: Row) -> bool:
    """Whether the two agree wherever neither is blank."""
    return all(
        cell.casefold() == given
        or Approximation(parse_cell_number(given)).contains(parse_cell_number(cell))
        for cell, given in zip(row, line, strict=False)
        if cell and given
    )


def _read_submitted_table_rows(file: SubmittedFile, tab: str | None) -> list[Row]:
    """Return every row, including the title, which has the sheet's code."""
    if workbook.is_workbook(file.content):
        numbered_rows = iter(workbook.read_worksheet_rows(file.content, tab)[0])
        separator = workbook.SEPARATOR
    else:
        text = decode_text(file.content).removeprefix("\N{BYTE ORDER MARK}")
        if file.name.lower().endswith((".html", ".htm")):
            if rows := _parse_html_tables(text):
                return rows[:_MAX_ROWS]
            text = extract_text_from_html(text)
        lines = text.split("\n")[:_MAX_ROWS]
        separator = delimited.detect_csv_separator(lines)
        numbered_rows = delimited.iterate_csv_rows(lines, separator)
    return [split_csv_row(text, separator[0]) for _, text in islice(numbered_rows, _MAX_ROWS)]


def _parse_html_tables(document: str) -> list[Row]:
    """Return the text outside the tables as one row, and then their rows; none without a table."""
    parser = _HtmlTableParser()
    parser.feed(document)
    parser.close()
    tables: list[list[Row]] = []
    for table in filter(None, parser.tables):
        if tables and len(table) == len(tables[-1]):  # a wide sheet is printed in several blocks
            for row, continuation in zip(tables[-1], table, strict=True):
                row += continuation
        else:
            tables.append(table)
    if not tables:
        return []
    return [[" ".join(parser.outside_texts)], *(row for table in tables for row in table)]


class _HtmlTableParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tables: list[list[Row]] = [[]]
        self.outside_texts: list[str] = []
        self._is_in_cell = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("table", "tr"):
            self._is_in_cell = False
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th") and self.tables[-1]:
            self.tables[-1][-1].append("")
            self._is_in_cell = True

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th", "tr", "table"):
            self._is_in_cell = False

    def handle_data(self, data: str) -> None:
        if self._is_in_cell:
            self.tables[-1][-1][-1] += data
        else:
            self.outside_texts.append(data)


def _extract_filled_worksheet_table(
    rows: list[Row], file_name: str, exercise: Exercise
) -> FilledTable:
    headings = set(map(_normalize_heading, exercise.headings))
    match_counts = [len(headings.intersection(map(_normalize_heading, row))) for row in rows]
    if max(match_counts, default=0) * 2 < len(headings):
        raise InvalidValueError(
            f"it has no row with the headings {format_truncated_list(exercise.headings, 6)}"
        )
    header_index = match_counts.index(max(match_counts))
    columns = _find_heading_column_indices(exercise.headings, rows[header_index])
    body = [
        [row[column] if column < len(row) else "" for column in columns]
        for row in rows[header_index + 1 :]
    ]
    # The initial state is given, so it does not show that anything was filled in.
    answer_rows = [
        row
        for row in body
        if any(does_row_match_line_position(exercise, row, line) for line in exercise.lines[1:])
    ]
    if not answer_rows:
        index_headings = " and ".join(exercise.headings[: exercise.index_column_count])
        raise InvalidValueError(f"no line has the {index_headings} of a line of the sheet")
    if not any(any(exercise.select_answer_cells(row).values()) for row in answer_rows):
        raise InvalidValueError("nothing is filled in")
    title_cells = [cell for row in rows[:header_index] for cell in row]
    code = SHEET_CODE.search(" ".join([*title_cells, file_name]))
    return FilledTable([row for row in body if any(row)], code[0] if code else None)


def _normalize_heading(heading: str) -> str:
    return "".join(unicodedata.normalize("NFKC", heading).split()).lstrip("'").casefold()


def _find_heading_column_indices(headings: list[str], header: Row) -> list[int]:
    """Return the index in `header` of each heading."""
    unmatched = dict(enumerate(header))
    indices: dict[int, int] = {}
    for normalize in str, _normalize_heading:  # two names may differ only in their case
        for column, heading in enumerate(headings):
            matches = [i for i, cell in unmatched.items() if normalize(cell) == normalize(heading)]
            if matches and column not in indices:
                indices[column] = matches[0]
                del unmatched[matches[0]]
    for column, heading in enumerate(headings):
        if column not in indices:
            # Saving in a legacy encoding corrupts a non-ASCII heading, but does not move it.
            index = indices.get(column - 1, -1) + 1
            if heading.isascii() or index not in unmatched:
                raise InvalidValueError(f"the table has no column {heading!r}")
            indices[column] = index
    return [indices[column] for column in range(len(headings))]
