"""Truth tables as the circuit editors Digital and Logisim-evolution export them.

    P,Q,,Y          "P","Q","|","Y"          P Q | Y
    1,X,,1          1,-,"|",1                1 - | 1

A divider (an empty column, or a bar) stands between the inputs and the outputs. X and - are
don't-care values. Digital's condensed export lists only the product terms of each output.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, islice, pairwise
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Booleans, Floats, Integers
from neurosim.data.tables.cell_text import is_numeric_cell, normalize_cell_text, quote_and_truncate
from neurosim.data.tables.header_detection import describe_skipped_titles
from neurosim.data.tables.table import (
    ArrayTable,
    Table,
    check_table_size,
    check_unique_column_names,
    split_csv_row,
)
from neurosim.errors import InvalidValueError
from neurosim.io.number_parsing import parse_spreadsheet_number
from neurosim.reporting.formatting import format_count
from neurosim.reporting.messages import Setting

MAX_INPUTS = 20
INVALID_TRUTH_TABLE = "invalid_truth_table"  # an error's id; it has the field `input_count`
_MAX_EXPANDED_CELLS = 1_000_000_000  # rows that overlap count each time
_MAX_LINES_ABOVE_ROWS = 100
_DONT_CARE = "X"
_DONT_CARE_SPELLINGS = ("x", "X", "-", "\N{EN DASH}", "\N{MULTIPLICATION SIGN}")
_RULE_LINE = re.compile(r'[-~_=+:|`,;"\s]*')
# A spreadsheet's error, such as #REF!, is no comment.
_COMMENT = re.compile(r'(?<![^\s01"])#(?![A-Z/0]+[!?]|N/A)')
_DONT_CARE_CELL = re.compile(r'(^|[,;\t])[ "]*[xX][ "]*[,;\t]')
_BUS_NAME = re.compile(r"(.+)\[(\d{1,2})\.\.0\]")

type NumberedLine = tuple[int, str]


@dataclass(frozen=True, kw_only=True, eq=False)
class TruthTable(ArrayTable):
    """The input columns, an empty column for the divider, and the output columns.

    Inputs are 0 or 1. Outputs are 0, 1, or NaN for don't-care.
    """

    input_count: int

    @property
    def output_columns(self) -> range:
        return range(self.input_count + 1, self.width)

    def get_row(self, row: int) -> list[str]:
        return [_DONT_CARE if cell == "nan" else cell for cell in super().get_row(row)]

    def drop_dont_care_rows(self, targets: Sequence[int], drop_partial: bool) -> TruthTable:
        """Remove the rows in which all `targets` are don't-care, or any with `drop_partial`."""
        is_dont_care = np.isnan(self.read_numbers(targets))
        is_dropped = is_dont_care.any(axis=1)
        is_partial = is_dropped & ~is_dont_care.all(axis=1)
        if is_partial.any() and not drop_partial:
            row = int(is_partial.argmax())
            name = self.get_column_name(targets[int(is_dont_care[row].argmax())])
            raise InvalidValueError(
                t"output {name!r} is don't-care for the inputs "
                t"{' '.join(self.get_row(row)[: self.input_count])}, but another output is not, "
                t"and a row needs all of its targets; choose one output with "
                t"{Setting('target', name, table='data')}, "
                t"or leave out such rows with {Setting('missing', 'drop', table='data')}",
                id="partial_dont_care_row",
            )
        if is_dropped.all():
            raise InvalidValueError("every row has a don't-care output; set some to 0 or 1")
        if not is_dropped.any():
            return self
        note = f"left out {format_count(int(is_dropped.sum()), 'row')} with a don't-care output"
        columns = [column[~is_dropped] for column in self.columns]
        return replace(self, columns=columns, notes=[*self.notes, note])


class _InputOutputFields(NamedTuple):
    """The non-empty fields of one line, on each side of the divider."""

    inputs: list[str]
    outputs: list[str]
    has_bar: bool


class _TruthTableHeader(NamedTuple):
    line_index: int
    fields: _InputOutputFields
    separator: str


def parse_truth_table(line_numbers: Sequence[int], lines: Sequence[str]) -> TruthTable | None:
    """Return the truth table in `lines`, with don't-care inputs expanded; None if there is none."""
    header = _find_truth_table_header(lines)
    if header is None:
        return None
    try:
        return _parse_truth_table_body(line_numbers, lines, header)
    except InvalidValueError as error:
        error.id = INVALID_TRUTH_TABLE
        error.fields["input_count"] = len(_expand_bus_names(header.fields.inputs))
        raise


def _parse_truth_table_body(
    line_numbers: Sequence[int], lines: Sequence[str], header: _TruthTableHeader
) -> TruthTable | None:
    input_names = _expand_bus_names(header.fields.inputs)
    output_names = _expand_bus_names(header.fields.outputs)
    input_count = len(input_names)
    # An empty column, or a bar between two columns, also occurs in ordinary tables.
    has_divider_bar = header.fields.has_bar and input_count + len(output_names) > 2
    top_rows = lines[header.line_index + 1 : _MAX_LINES_ABOVE_ROWS]
    is_clearly_truth_table = has_divider_bar or any(map(_DONT_CARE_CELL.search, top_rows))
    if input_count > MAX_INPUTS:
        if not is_clearly_truth_table:
            return None
        raise InvalidValueError(f"a truth table may have {MAX_INPUTS} inputs, got {input_count}")
    check_table_size(len(lines), input_count + len(output_names))
    body = islice(zip(line_numbers, lines, strict=True), header.line_index + 1, None)
    try:
        row_numbers, cells = _parse_truth_table_rows(body, header)
    except InvalidValueError:
        if is_clearly_truth_table:
            raise
        return None

    inputs, outputs = np.hsplit(cells, [input_count])
    has_dont_care_input = bool((inputs == _DONT_CARE).any())
    is_condensed = _has_product_term_rows(outputs, header.fields.has_bar)
    may_be_samples = not (has_divider_bar or has_dont_care_input)
    combinations = _pack_bit_rows_to_integers(inputs == "1")
    if may_be_samples and not is_condensed and len(np.unique(combinations)) < len(combinations):
        return None  # samples repeat their inputs, and may contradict each other

    names = [*input_names, "", *output_names]
    check_unique_column_names(names)
    check_table_size(2**input_count, len(names))
    is_true = _expand_dont_cares_to_coverage_mask(inputs, outputs == "1")
    is_false = (
        ~is_true if is_condensed else _expand_dont_cares_to_coverage_mask(inputs, outputs == "0")
    )
    if (conflicts := np.argwhere(is_true & is_false)).size:
        combination, output = conflicts[0].tolist()
        raise _make_contradictory_rows_error(
            row_numbers, inputs, outputs[:, output], combination, output_names[output]
        )

    notes = _describe_skipped_title_lines(lines[: header.line_index])
    is_listed = _expand_dont_cares_to_coverage_mask(inputs, np.ones((len(inputs), 1), dtype=bool))[
        :, 0
    ]
    if unlisted_count := int((~is_listed).sum()):
        notes.append(
            _describe_missing_input_combinations(unlisted_count, input_count, is_condensed)
        )
    if is_condensed and (unlisted_count or len(combinations) != len(is_listed)):
        combinations = np.arange(len(is_listed))
    elif has_dont_care_input:
        combinations = np.flatnonzero(is_listed)
    values = np.select(
        [is_true[combinations], is_false[combinations]], [np.float32(1), np.float32(0)], np.nan
    )
    columns = [
        *_unpack_integers_to_bit_rows(combinations, input_count).T,
        np.full(len(combinations), ""),
        *values.T,
    ]
    return TruthTable(
        columns=columns, names=names, width=len(names), input_count=input_count, notes=notes
    )


def infer_truth_table_input_count(table: Table) -> int | None:
    """Return n if `table` has 2**n rows of bits whose first n columns hold every combination.

    That identifies the inputs of a complete truth table with no divider, for n >= 2.
    """
    input_count = len(table).bit_length() - 1
    if len(table) != 2**input_count or not 2 <= input_count < table.width:
        return None
    if not all(parse_spreadsheet_number(cell) in (0, 1) for cell in table.get_row(0)):
        return None  # avoids a pass over a large table
    values = table.read_numbers(range(table.width))
    combinations = _pack_bit_rows_to_integers(values[:, :input_count] == 1)
    is_complete = np.isin(values, (0, 1)).all() and len(np.unique(combinations)) == len(table)
    return input_count if is_complete else None


def extract_truth_table_outputs(table: Table) -> tuple[list[str], dict[str, Floats]] | None:
    """Return the input names, and each output's values in counting order with NaN for don't-care.

    A row that the table omits is 0. Return None unless `table` is a `TruthTable`, or a complete
    truth table with no divider.
    """
    if isinstance(table, TruthTable):
        input_count = table.input_count
        output_columns = table.output_columns
    elif enumerated_count := infer_truth_table_input_count(table):
        input_count = enumerated_count
        output_columns = range(input_count, table.width)
        if len(output_columns) > 1 and table.read_numbers([table.width - 1]).all():
            return None  # these may be the true rows of a function of more inputs
    else:
        return None
    values = np.zeros((2**input_count, len(output_columns)))
    combinations = _pack_bit_rows_to_integers(table.read_numbers(range(input_count)) == 1)
    values[combinations] = table.read_numbers(output_columns)
    names = list(map(table.get_input_name, [*range(input_count), *output_columns]))
    check_unique_column_names(names)
    return names[:input_count], dict(zip(names[input_count:], values.T, strict=True))


# Syntax


def _find_truth_table_header(lines: Sequence[str]) -> _TruthTableHeader | None:
    """Find the line of names directly above the first line that has a divider and mostly bits."""
    top_lines = _skip_horizontal_rules_and_comments(enumerate(lines[:_MAX_LINES_ABOVE_ROWS]))
    for (index, line), (_, next_line) in pairwise(top_lines):
        separator = _detect_truth_table_separator(next_line)
        row = _split_inputs_from_outputs(next_line, separator)
        if row is None:
            continue
        fields = [*row.inputs, *row.outputs]
        bit_count = sum(
            bool(_parse_bit_or_dont_care(field) or not field.strip("01xX-")) for field in fields
        )
        is_below_bus = "..0]" in line  # then the fields may be hexadecimal
        if 2 * bit_count <= len(fields) and not is_below_bus:
            continue
        names = _split_inputs_from_outputs(line, separator)
        if names is None or any(map(is_numeric_cell, [*names.inputs, *names.outputs])):
            return None
        if len(fields) == 2 and len(names.inputs) + len(names.outputs) > 2:
            return None  # two bar-separated columns whose names contain spaces
        return _TruthTableHeader(index, names, separator)
    return None


def _skip_horizontal_rules_and_comments(lines: Iterable[NumberedLine]) -> Iterator[NumberedLine]:
    """Remove comments, and skip blank lines and horizontal rules."""
    for line_number, line in lines:
        text = _COMMENT.split(line, maxsplit=1)[0] if "#" in line else line
        if not _RULE_LINE.fullmatch(text):
            yield line_number, text


def _detect_truth_table_separator(line: str) -> str:
    for separator in ",;":
        if separator in line:
            return separator
    if line.count("|") == 1 and (" " in line.strip() or "\t" not in line):
        return " "
    return "\t" if "\t" in line else "|"


def _split_inputs_from_outputs(line: str, separator: str) -> _InputOutputFields | None:
    """Split `line` at its divider. Return None unless it has exactly one."""
    if separator == " ":
        cells = line.replace("|", " | ").replace('"', " ").split()
    else:
        cells = list(map(str.strip, split_csv_row(line, separator)))
    has_bar = "|" in cells
    if has_bar:
        cells = ["" if cell == "|" else cell for cell in cells if cell]
    sides = [list(fields) for is_filled, fields in groupby(cells, bool) if is_filled]
    return _InputOutputFields(sides[0], sides[1], has_bar) if len(sides) == 2 else None


def _expand_bus_names(names: Iterable[str]) -> list[str]:
    """Replace a bus such as B[1..0] with its bits, B_1 and B_0."""
    bit_names = []
    for name in map(normalize_cell_text, names):
        if bus := _BUS_NAME.fullmatch(name):
            bit_names += [f"{bus[1]}_{bit}" for bit in range(int(bus[2]), -1, -1)]
        else:
            bit_names.append(name)
    return bit_names


def _parse_truth_table_rows(
    lines: Iterable[NumberedLine], header: _TruthTableHeader
) -> tuple[list[int], Array]:
    """Return each row's line number, and rows x bits of the characters 0, 1 and X."""
    input_widths = _get_field_bit_widths(header.fields.inputs, header.separator)
    output_widths = _get_field_bit_widths(header.fields.outputs, header.separator)
    line_numbers = []
    rows = []
    for line_number, line in _skip_horizontal_rules_and_comments(lines):
        fields = _split_inputs_from_outputs(line, header.separator)
        try:
            if fields is None:
                raise InvalidValueError(
                    "expected the inputs, one divider and the outputs, with no other empty cell"
                )
            rows.append(
                _parse_fields_as_bits(fields.inputs, input_widths, "input")
                + _parse_fields_as_bits(fields.outputs, output_widths, "output")
            )
        except InvalidValueError as error:
            raise InvalidValueError(
                f"invalid truth table row {quote_and_truncate(line.strip())}: {error.message}",
                line=line_number,
            ) from None
        line_numbers.append(line_number)
    return line_numbers, np.array(rows).view("U1").reshape(len(rows), -1)


def _get_field_bit_widths(names: list[str], separator: str) -> list[int]:
    """Return the bits in each field. Only the text format writes a bus as one word."""
    if separator == " ":
        return [len(_expand_bus_names([name])) for name in names]
    return [1] * len(_expand_bus_names(names))


def _parse_fields_as_bits(fields: list[str], widths: list[int], role: str) -> str:
    if len(fields) != len(widths):
        raise InvalidValueError(
            f"expected {format_count(len(widths), f'{role} value')}, got {len(fields)}"
        )
    return "".join(map(_parse_bus_value, fields, widths, strict=True))


def _parse_bit_or_dont_care(field: str) -> str:
    """Return "0", "1" or "X"; or "" if `field` is none of them."""
    if normalize_cell_text(field) in _DONT_CARE_SPELLINGS:
        return _DONT_CARE
    return {0.0: "0", 1.0: "1"}.get(parse_spreadsheet_number(field), "")


@lru_cache(maxsize=1024)
def _parse_bus_value(field: str, width: int) -> str:
    """Parse the value of a bus of `width` bits. Its length tells binary from hexadecimal."""
    if width == 1:
        if bit := _parse_bit_or_dont_care(field):
            return bit
        raise InvalidValueError(f"{quote_and_truncate(field)} is not 0, 1 or X (don't-care)")
    digits = field.upper().replace("-", _DONT_CARE)
    if len(digits) == width and re.fullmatch("[01X]+", digits):
        return digits
    if len(digits) == -(-width // 4) and re.fullmatch("[0-9A-FX]+", digits):
        bits = "".join(
            "XXXX" if digit == _DONT_CARE else f"{int(digit, 16):04b}" for digit in digits
        )
        if "1" not in bits[:-width]:
            return bits[-width:]
    raise InvalidValueError(
        f"{quote_and_truncate(field)} is not a binary or hexadecimal value "
        f"of {format_count(width, 'bit')}"
    )


# Semantics


def _has_product_term_rows(outputs: Array, has_bar: bool) -> bool:
    """Return whether each row is a product term of exactly one output, so 0 asserts nothing."""
    if has_bar and outputs.shape[1] > 1:
        return False  # in Logisim, a 0 is always false
    return bool((outputs != _DONT_CARE).all() and ((outputs == "1").sum(axis=1) == 1).all())


def _pack_bit_rows_to_integers(bits: Booleans) -> Integers:
    """Read each row of `bits` as a binary number, with the first input as the highest bit."""
    return np.asarray(np.ravel_multi_index(tuple(bits.T), (2,) * bits.shape[1]))


def _unpack_integers_to_bit_rows(combinations: Integers, input_count: int) -> Array:
    shifts = range(input_count - 1, -1, -1)
    return np.array([combinations >> shift & 1 for shift in shifts], dtype=np.int8).T


def _expand_dont_cares_to_coverage_mask(inputs: Array, flags: Booleans) -> Booleans:
    """Return combinations x columns: whether a row that matches the combination has that flag."""
    input_count = inputs.shape[1]
    dont_care_counts = (inputs == _DONT_CARE).sum(axis=1)
    if (2.0**dont_care_counts @ flags).sum() > _MAX_EXPANDED_CELLS:
        raise InvalidValueError(
            f"the don't-care inputs expand to more than {_MAX_EXPANDED_CELLS:,} cells; "
            "export the complete table"
        )
    is_marked = np.zeros((flags.shape[1], 2**input_count), dtype=bool)
    is_single = dont_care_counts == 0
    rows, columns = np.nonzero(flags & is_single[:, np.newaxis])
    is_marked[columns, _pack_bit_rows_to_integers(inputs == "1")[rows]] = True
    hypercubes = is_marked.reshape(-1, *[2] * input_count)  # a view, with one axis for each input
    for row in np.flatnonzero(~is_single).tolist():
        index = [slice(None) if bit == _DONT_CARE else int(bit) for bit in inputs[row].tolist()]
        for column in np.flatnonzero(flags[row]).tolist():
            hypercubes[column][tuple(index)] = True
    return is_marked.T


def _make_contradictory_rows_error(
    line_numbers: list[int], inputs: Array, output: Array, combination: int, output_name: str
) -> InvalidValueError:
    bits = list(f"{combination:0{inputs.shape[1]}b}")
    matches = ((inputs == bits) | (inputs == _DONT_CARE)).all(axis=1)
    false_line, true_line = (line_numbers[np.argmax(matches & (output == bit))] for bit in "01")
    return InvalidValueError(
        f"for the inputs {' '.join(bits)}, output {output_name!r} is 0 on line {false_line} "
        f"but 1 on line {true_line}; correct one of them"
    )


def _describe_skipped_title_lines(lines: Iterable[str]) -> list[str]:
    titles = [line for _, line in _skip_horizontal_rules_and_comments(enumerate(lines))]
    if not titles:
        return []
    return [describe_skipped_titles(len(titles), titles[0].strip(' \t,;"'))]


def _describe_missing_input_combinations(
    unlisted_count: int, input_count: int, is_condensed: bool
) -> str:
    summary = f"{unlisted_count:,} of the {2**input_count:,} input combinations"
    if not is_condensed:
        return f"the truth table has no row for {summary}"
    return (
        f"the truth table lists only true rows, as Digital's condensed export does, so the "
        f"missing rows ({summary}) are false; to use only the listed rows, "
        "delete the divider column"
    )
