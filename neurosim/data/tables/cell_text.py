"""Classifying and normalizing the text of one cell: a number, a missing value or a word."""

import math
import re
import unicodedata

from neurosim.io.number_parsing import (
    DecimalMark,
    parse_number,
    parse_spreadsheet_number,
    strip_single_quotes,
)
from neurosim.model.arithmetic import MAX_EXACT_INTEGER

_MAX_QUOTED_LENGTH = 60

_MISSING_VALUE = re.compile(
    r"|\?|NA|<NA>|(?i:n/a|nan|null|#n/?[av])|#[¡¿]?[\w/]+[!?]|#{3,}|Err:\d+"
)
# These are valid class labels, and mean a missing value only in a numeric column.
_MISSING_NUMBER_MARKERS = {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "na", "none"}


def normalize_cell_text(cell: str) -> str:
    """Strip whitespace and single quotes, and normalize to NFC with ordinary spaces."""
    text = unicodedata.normalize("NFC", strip_single_quotes(cell))
    return text.replace("\N{NO-BREAK SPACE}", " ")


def normalize_class_label(value: object, decimal_mark: DecimalMark = ".") -> str:
    """Return a label's canonical spelling: 2, 2.0 and +2 are all "2", but 007 stays "007"."""
    cell = format_cell_value(value)
    number = parse_number(cell, decimal_mark)
    if abs(number) < MAX_EXACT_INTEGER and not is_code_with_leading_zero(cell):
        return format_cell_value(number + 0.0)
    return normalize_cell_text(cell)


def format_cell_value(value: object) -> str:
    """Return text that parses back to exactly `value`. 2.0 is written as 2."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def quote_and_truncate(text: str) -> str:
    """Return a cell or a line in quotes for a message, truncated if it is long."""
    if len(text) > _MAX_QUOTED_LENGTH:
        text = text[: _MAX_QUOTED_LENGTH - 3] + "..."
    return repr(text)


def is_numeric_cell(cell: str) -> bool:
    """Return whether `cell` has a numeric value with either decimal mark."""
    return not (
        math.isnan(parse_spreadsheet_number(cell, "."))
        and math.isnan(parse_spreadsheet_number(cell, ","))
    )


def is_missing_cell(cell: str) -> bool:
    """Return whether `cell` is empty, a marker such as NA or ?, or an error such as #DIV/0!."""
    return _MISSING_VALUE.fullmatch(normalize_cell_text(cell)) is not None


def is_missing_numeric_cell(cell: str) -> bool:
    """Return whether `cell` is a missing value in a numeric column."""
    return is_missing_cell(cell) or cell.strip().lower() in _MISSING_NUMBER_MARKERS


def is_text_cell(cell: str) -> bool:
    """Return whether `cell` is neither a number nor a missing value."""
    return not is_numeric_cell(cell) and not is_missing_numeric_cell(cell)


def is_code_with_leading_zero(cell: str) -> bool:
    """Return whether `cell` is a code such as 007, whose leading zeros are significant."""
    return bool(re.fullmatch("0[0-9]+", normalize_cell_text(cell)))
