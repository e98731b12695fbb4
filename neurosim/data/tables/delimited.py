"""Delimited text: detecting the separator, and normalizing a file's lines to rows of CSV."""

import csv
import math
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, islice, repeat

import numpy as np

from neurosim.arrays import Integers
from neurosim.data.tables.cell_text import is_numeric_cell, is_text_cell
from neurosim.data.tables.table import iter_contains_substring, join_csv_row, split_csv_row
from neurosim.errors import InvalidValueError
from neurosim.reporting.formatting import format_count

# For manually aligned columns, a run of tabs or of spaces is one separator.
TABS = "\t+"
SPACES = " "
# The first wins a tie. The comma is late, since it may be a decimal mark.
SEPARATORS = ["\t", ";", "|", ",", TABS, SPACES]

_WHITESPACE = " \t\n\f\N{NO-BREAK SPACE}"
_COMMENT_OR_BLANK = re.compile(r"\s*(#+( .*)?)?")
_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=([^"\w.\0])"?[,;\s]*', re.IGNORECASE)
_SAMPLE_ROW_COUNT = 1000
_CELL_SAMPLE_SIZE = 30  # cells are classified in this many rows and columns


def detect_csv_separator(lines: list[str], separators: Sequence[str] = SEPARATORS) -> str:
    """Return the best of `separators`, or the one in Excel's `sep=` line, which is cleared."""
    if lines and (directive := _SEPARATOR_DIRECTIVE.fullmatch(lines[0])):
        lines[0] = ""
        return directive[1]
    return max(separators, key=lambda separator: _score_csv_separator(lines, separator))


def clear_comment_lines(lines: list[str]) -> list[str]:
    """Clear the `# ` comments that numpy writes above and below the rows, and return notes.

    The comment directly above the first row is kept, since it may name the columns.
    """
    row_indices = (i for i, line in enumerate(lines) if not _COMMENT_OR_BLANK.fullmatch(line))
    first = next(row_indices, None)
    if first is None:
        return []
    last = next(i for i in reversed(range(len(lines))) if not _COMMENT_OR_BLANK.fullmatch(lines[i]))
    comments_above = [index for index in range(first) if lines[index].strip("# \t")]
    comments_below = [index for index in range(last + 1, len(lines)) if lines[index].strip("# \t")]
    for index in chain(range(first), range(last + 1, len(lines))):
        if index not in comments_above[-1:]:
            lines[index] = ""
    comment_count = len(comments_above[:-1]) + len(comments_below)
    return [f"passed over {format_count(comment_count, 'comment line')}"] if comment_count else []


def _score_csv_separator(lines: list[str], separator: str) -> float:
    """Return a score that is high if `separator` gives rows of equal length and numeric cells."""
    row_texts: list[str] = []
    with suppress(InvalidValueError):  # an unclosed quote is reported once the separator is chosen
        for _, text in islice(iterate_csv_rows(lines, separator), _SAMPLE_ROW_COUNT):
            row_texts.append(text)
        if not row_texts:
            return math.inf  # the file contains only this separator
    rows_by_length = Counter(count_cells_per_row(row_texts, separator[0]).tolist())
    unsplit_count = rows_by_length.pop(1, 0)
    if not row_texts or unsplit_count > len(row_texts) * 0.8:
        return 0.0
    cells = [
        cell
        for text in row_texts[:_CELL_SAMPLE_SIZE]
        for cell in split_csv_row(text, separator[0])[:_CELL_SAMPLE_SIZE]
        if cell.strip()
    ]
    words = list(filter(is_text_cell, cells))
    # The cap keeps a separator from winning by splitting the number off "Group 1".
    numeric_score = min(0.5, 1 - len(words) / max(1, len(cells)))
    if sum(_contains_other_separator(word, separator) for word in words) > len(cells) / 10:
        numeric_score = 0
    return max(rows_by_length.values()) / len(row_texts) + numeric_score


def _contains_other_separator(word: str, separator: str) -> bool:
    """Return whether another separator should have split `word`, such as "0.2 0.9" in tabs."""
    if separator == SPACES:
        return bool(re.search("[,;|]", word))
    return separator[0] == "\t" and all(map(is_numeric_cell, word.split()))


def count_cells_per_row(row_texts: list[str], separator: str) -> Integers:
    """Return the number of cells in each row of CSV."""
    separator_counts = map(str.count, row_texts, repeat(separator))
    cell_counts = np.fromiter(separator_counts, np.int64, len(row_texts)) + 1
    for row in compress(range(len(row_texts)), iter_contains_substring(row_texts, '"')):
        cell_counts[row] = len(split_csv_row(row_texts[row], separator))
    return cell_counts


def collect_csv_rows(lines: list[str], separator: str) -> tuple[Sequence[int], list[str]]:
    """Return the line numbers and the texts that `iterate_csv_rows` yields."""
    stripped_lines = map(str.lstrip, lines, repeat(separator + _WHITESPACE))
    is_aligned = separator in (SPACES, TABS)
    if not is_aligned and not any(iter_contains_substring(lines, '"')) and all(stripped_lines):
        return range(1, len(lines) + 1), lines  # fast path: each line is already a row
    line_numbers = array("l")
    row_texts = []
    for line_number, text in iterate_csv_rows(lines, separator):
        line_numbers.append(line_number)
        row_texts.append(text)
    return line_numbers, row_texts


def iterate_csv_rows(lines: list[str], separator: str) -> Iterator[tuple[int, str]]:
    """Yield each non-blank row's line number, and its text as CSV with `separator[0]`."""
    delimiter = separator[0]
    blank_characters = delimiter + _WHITESPACE
    # Matches a row in which no quoted cell needs its quotes, as R writes all text.
    escaped = re.escape(delimiter)
    cell_pattern = rf'(?:"[^"{escaped}]*+"|(?! )[^"{escaped}]*+)'
    redundantly_quoted_row = re.compile(rf"{cell_pattern}(?:{escaped}{cell_pattern})*+")
    numbered_lines = enumerate(lines, 1)
    for line_number, line in numbered_lines:
        if separator == SPACES:
            line = line.replace("\t", " ").strip()
        elif separator == TABS:
            line = re.sub("\t\t+", "\t", line.strip())
        if '"' in line and separator != SPACES and redundantly_quoted_row.fullmatch(line):
            line = line.replace('"', "")
        elif '"' in line:
            cells = _parse_quoted_csv_row(line, line_number, numbered_lines, delimiter)
            line = join_csv_row(cells, delimiter)
        elif separator == SPACES:
            line = " ".join(filter(None, line.split(" ")))
        if line.lstrip(blank_characters):
            yield line_number, line


def _parse_quoted_csv_row(
    line: str, line_number: int, following_lines: Iterator[tuple[int, str]], delimiter: str
) -> list[str]:
    """Return the cells of `line`. A cell with line breaks consumes `following_lines`."""
    first_line = line.rstrip(" ") if line.rstrip(" ").endswith('"') else line
    texts = (text + "\n" for _, text in chain([(line_number, first_line)], following_lines))
    # A cell keeps its leading spaces, as in an unquoted row, unless they precede a quote.
    is_padded = delimiter == SPACES or bool(re.search(rf'(^|{re.escape(delimiter)}) +"', line))
    try:
        return next(csv.reader(texts, delimiter=delimiter, skipinitialspace=is_padded, strict=True))
    except csv.Error:
        raise InvalidValueError(
            'a cell opens with a quote (") but does not end with one; close the quote or remove it',
            id="unclosed_quote",
            line=line_number,
        ) from None
