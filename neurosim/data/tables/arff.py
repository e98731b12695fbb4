"""Weka's ARFF format, which declares each column as numbers, categories or text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array
from neurosim.data.tables.cell_text import normalize_cell_text, quote_and_truncate
from neurosim.data.tables.table import ArrayTable, Table, check_table_size
from neurosim.errors import InvalidValueError
from neurosim.reporting.formatting import format_count

_MISSING = "?"
_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_WORD = rf"""(?:{_QUOTED}|[^\s,{{}}'"][^\s,{{}}]*+)"""
_UNTIL_COMMENT = re.compile(rf"(?:[\s,{{}}]|(?!%){_WORD})*+")
# Between commas, an unquoted value may contain spaces.
_VALUE_OR_PHRASE = re.compile(rf"""{_QUOTED}|[^\s,'"][^,\t]*""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_WORD})\s*(.+)", re.IGNORECASE)
_SPARSE_ENTRY = re.compile(rf"\s*(\d{{1,9}})\s+({_WORD})\s*,?")
_INSTANCE_WEIGHT = re.compile(r"[\s,]\{[^{}]*\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class _ArffAttribute(NamedTuple):
    name: str
    is_numeric: bool = False
    categories: list[str] | None = None

    @property
    def value_omitted_in_sparse_rows(self) -> str:
        """The value that a sparse row omits."""
        if self.categories:
            return self.categories[0]
        return "0" if self.is_numeric else _MISSING


def parse_arff(lines: list[str]) -> Table:
    """Parse dense or sparse rows. Nominal attributes become the table's `nominal_columns`."""
    statements = _strip_arff_comments(lines)
    attributes = []
    for line_number, text in statements:
        if text.lower() == "@data":
            break
        if not text.lower().startswith("@relation"):
            attributes.append(_parse_arff_attribute(text, line_number))
    body = dict(statements)
    if not body or not attributes:
        raise InvalidValueError(
            "this ARFF file has no attributes, or no rows after a @data line", id="invalid_arff"
        )
    check_table_size(len(body), len(attributes))
    rows = [_parse_arff_row(text, line_number, attributes) for line_number, text in body.items()]
    columns = [
        _parse_arff_column(cells, attribute, body)
        for attribute, cells in zip(attributes, zip(*rows, strict=True), strict=True)
    ]
    nominal_columns = [index for index, attribute in enumerate(attributes) if attribute.categories]
    names = [normalize_cell_text(attribute.name) for attribute in attributes]
    return replace(ArrayTable.from_columns(columns, names), nominal_columns=nominal_columns)


def _strip_arff_comments(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Yield each non-blank line's number, and its text without the comment."""
    for line_number, line in enumerate(lines, 1):
        text = line
        if "%" in line or "'" in line or '"' in line:
            match = _UNTIL_COMMENT.match(line)
            assert match is not None  # the pattern also matches the empty string
            text = match[0]
            if line[len(text) :].startswith(("'", '"')):
                raise _make_arff_line_error(line_number, "a quote is not closed")
        if text := text.strip():
            yield line_number, text


def _parse_arff_attribute(text: str, line_number: int) -> _ArffAttribute:
    match = _ATTRIBUTE.fullmatch(text)
    if match is None:
        raise _make_arff_line_error(
            line_number, f"expected @attribute or @data, got {quote_and_truncate(text)}"
        )
    name = _unquote_arff_value(match[1])
    declaration = match[2]
    if declaration.startswith("{") and declaration.endswith("}"):
        return _ArffAttribute(name, categories=_split_arff_values(declaration[1:-1]))
    if declaration.lower().startswith(("numeric", "real", "int")):
        return _ArffAttribute(name, is_numeric=True)
    if declaration.lower().startswith(("string", "date")):
        return _ArffAttribute(name)
    raise _make_arff_line_error(
        line_number,
        f"attribute {name!r} has the type {quote_and_truncate(declaration)}; the supported types "
        "are numeric, string, date and a list of categories in braces",
    )


def _parse_arff_row(text: str, line_number: int, attributes: list[_ArffAttribute]) -> list[str]:
    if text.endswith("}") and (weight := _INSTANCE_WEIGHT.search(text)):
        raise _make_arff_line_error(
            line_number,
            f"instance weights such as {quote_and_truncate(weight[0][1:])} are not supported",
        )
    if text.startswith("{") and text.endswith("}"):
        return _parse_sparse_arff_row(text[1:-1].strip(), line_number, attributes)
    cells = _split_arff_values(text)
    if len(cells) != len(attributes):
        problem = "more" if len(cells) > len(attributes) else "fewer"
        raise _make_arff_line_error(
            line_number,
            f"the row has {problem} cells than there are attributes "
            f"({len(cells)} for {format_count(len(attributes), 'attribute')})",
        )
    return cells


def _parse_sparse_arff_row(
    text: str, line_number: int, attributes: list[_ArffAttribute]
) -> list[str]:
    cells = [attribute.value_omitted_in_sparse_rows for attribute in attributes]
    offset = 0
    while offset < len(text):
        entry = _SPARSE_ENTRY.match(text, offset)
        if entry is None or int(entry[1]) >= len(cells):
            raise _make_arff_line_error(
                line_number,
                f"expected an index from 0 to {len(cells) - 1} and a value, "
                f"got {quote_and_truncate(text[offset:].strip())}",
            )
        cells[int(entry[1])] = _unquote_arff_value(entry[2])
        offset = entry.end()
    return cells


def _split_arff_values(text: str) -> list[str]:
    """Split at commas and tabs; or, if there are none outside quotes, at spaces."""
    has_quotes = "'" in text or '"' in text
    unquoted = re.sub(_QUOTED, "", text) if has_quotes else text
    pattern = _VALUE_OR_PHRASE if "," in unquoted or "\t" in unquoted else _WORD
    return list(map(_unquote_arff_value if has_quotes else str.strip, re.findall(pattern, text)))


def _unquote_arff_value(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1]).strip()


def _parse_arff_column(
    cells: tuple[str, ...], attribute: _ArffAttribute, line_numbers: Iterable[int]
) -> Array:
    values: dict[str, float | str] = {}
    categories = set(attribute.categories or ())
    for line_number, cell in zip(line_numbers, cells, strict=True):
        if cell in values:
            continue
        if attribute.is_numeric:
            try:
                values[cell] = np.nan if cell == _MISSING else float(cell)
            except ValueError:
                problem = f"attribute {attribute.name!r} is numeric, got {quote_and_truncate(cell)}"
                raise _make_arff_line_error(line_number, problem) from None
        elif categories and cell not in categories and cell != _MISSING:
            problem = f"{quote_and_truncate(cell)} is not a declared category of {attribute.name!r}"
            raise _make_arff_line_error(line_number, problem)
        else:
            values[cell] = cell
    return np.array([values[cell] for cell in cells], float if attribute.is_numeric else object)


def _make_arff_line_error(line_number: int, problem: str) -> InvalidValueError:
    return InvalidValueError(f"invalid ARFF: {problem}", id="invalid_arff", line=line_number)
