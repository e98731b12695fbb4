"""Reading a file into a `Table`. The content selects the parser, whatever the extension is."""

import gzip
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from itertools import compress, islice
from os import PathLike
from pathlib import Path

from neurosim.data.tables import delimited, markdown_table, workbook
from neurosim.data.tables.arff import parse_arff
from neurosim.data.tables.header_detection import parse_csv_rows
from neurosim.data.tables.table import (
    MAX_FILE_BYTES,
    MAX_ROWS,
    ArrayTable,
    Table,
    TextTable,
    check_table_size,
    iter_contains_substring,
    split_csv_row,
)
from neurosim.data.tables.truth_tables import parse_truth_table
from neurosim.errors import InvalidValueError, add_error_path
from neurosim.io.file_reading import (
    decode_text,
    describe_guessed_encoding,
    open_bytes_as_text,
    read_file_bytes,
)
from neurosim.io.file_types import GZIP_MAGIC, ZIP, FileRole, check_file_type, identify_file_type
from neurosim.io.number_parsing import DecimalMark, detect_decimal_mark
from neurosim.reporting.messages import Message, Setting

_SAMPLE_CELL_COUNT = 5_000
_SAMPLE_LINE_COUNT = 20
_CHUNK_SIZE = 2**20
_STORED_FRACTION = re.compile(r"(^|\t)-?\d+\.\d+(e\S+)?(\t|$)")  # in a row of a workbook
_LIBSVM_LINE = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+|(,\d+)*)(\s+(\d+|qid):[-+.\deE]+)*\s*(#.*)?")


def read_table(
    path: str | PathLike[str],
    *,
    header: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    content: bytes | None = None,
) -> Table:
    """Read delimited text, a workbook, a truth table, ARFF or LIBSVM, optionally gzipped.

    `header` says whether a row names the columns; by default this is detected.
    `sheet` is a name or a number from 1; by default, the first visible sheet with a table.
    `encoding` is that of a text file, such as "cp1250"; by default it is detected.
    With the file's bytes as `content`, nothing is opened, and `path` only appears in messages.
    """
    with add_error_path(path):
        data = read_file_bytes(Path(path), MAX_FILE_BYTES) if content is None else content
        data = _decompress_table_file(path, data)
        if workbook.is_workbook(data):
            rows, notes = workbook.read_worksheet_rows(data, sheet)
            line_numbers = [line_number for line_number, _ in rows]
            table = _parse_worksheet_table(line_numbers, [text for _, text in rows], header)
        elif sheet is not None:
            raise InvalidValueError(
                t"only a workbook has sheets; remove {Setting('sheet', table='data')}",
                id="not_a_workbook",
            )
        else:
            lines, notes = _decode_lines(data, encoding)
            del data  # a large file should not be in memory twice
            table = _parse_table_from_lines(lines, header)
    return replace(table, path=str(path), notes=notes + table.notes)


def read_table_file_rows(
    path: Path, max_bytes: int, notes: list[str], separators: Sequence[str] = ("\t", ";", ",")
) -> dict[int, list[str]]:
    """Read a table of text, such as a roster: the cells of each non-blank row, by line number.

    No header is detected, and only `separators` are tried. Assumptions are appended to `notes`.
    """
    with add_error_path(path):
        data = _decompress_table_file(path, read_file_bytes(path, max_bytes))
        if workbook.is_workbook(data):
            rows, file_notes = workbook.read_worksheet_rows(data, None)
            separator = workbook.SEPARATOR
        else:
            file_notes = []
            lines = decode_text(data, file_notes).replace("\N{BYTE ORDER MARK}", "").split("\n")
            comment_count = next(
                (i for i, line in enumerate(lines) if not line.startswith("# ")), 0
            )
            lines[:comment_count] = [""] * comment_count  # their punctuation is no separator
            if extracted := markdown_table.extract_markdown_table(lines):
                line_numbers, row_texts, markdown_notes = extracted
                rows = list(zip(line_numbers, row_texts, strict=True))
                separator = markdown_table.SEPARATOR
                file_notes += markdown_notes
            else:
                separator = delimited.detect_csv_separator(lines, separators)
                rows = list(delimited.iterate_csv_rows(lines, separator))
    notes += file_notes
    return {line_number: split_csv_row(text, separator[0]) for line_number, text in rows}


def _decompress_table_file(path: str | PathLike[str], data: bytes) -> bytes:
    """Decompress gzip, and refuse a file that is too large or of a type that holds no table."""
    if data.startswith(GZIP_MAGIC):
        try:
            data = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_FILE_BYTES + 1)
        except OSError, EOFError, zlib.error:
            raise InvalidValueError(
                "this gzip file is damaged; download it again", id="corrupt_file"
            ) from None
    if len(data) > MAX_FILE_BYTES:
        raise InvalidValueError(
            f"a table file may have {MAX_FILE_BYTES >> 20} MiB, also after decompression",
            id="file_too_large",
            max_bytes=MAX_FILE_BYTES,
        )
    file_type = identify_file_type(str(path).lower().removesuffix(".gz"), data)
    if file_type is not ZIP:  # the workbook reader lists an archive's members in its error
        check_file_type(file_type, FileRole.TABLE)
    return data


def _decode_lines(data: bytes, encoding: str | None) -> tuple[list[str], list[str]]:
    """Return the lines, and a note if their encoding was detected and is not Unicode."""
    lines: list[str] = []
    with open_bytes_as_text(
        data.removesuffix(b"\x1a"), encoding
    ) as file:  # MS-DOS ended files with \x1a
        while len(lines) <= MAX_ROWS and (text := file.read(_CHUNK_SIZE) + file.readline()):
            lines += text.removesuffix("\n").split("\n")
    if len(lines) > MAX_ROWS:
        raise InvalidValueError(
            f"a table may have {MAX_ROWS:,} rows, but this has more",
            id="table_too_large",
            limit=MAX_ROWS,
            unit="rows",
        )
    lines[:1] = [line.removeprefix("\N{BYTE ORDER MARK}") for line in lines[:1]]
    if encoding:
        return lines, []
    other_encoding = "cp1250" if file.encoding == "cp1252" else "cp1252"
    advice = t"or name its encoding, such as {Setting('encoding', other_encoding, table='data')}"
    return lines, [Message(t"{note} {advice}") for note in describe_guessed_encoding(file.encoding)]


def _parse_worksheet_table(
    line_numbers: list[int], row_texts: list[str], header: bool | None
) -> Table:
    if header is not False and (truth_table := parse_truth_table(line_numbers, row_texts)):
        return truth_table
    table = parse_csv_rows(line_numbers, row_texts, workbook.SEPARATOR, header)
    return _apply_detected_decimal_mark(table, is_workbook=True)


def _parse_table_from_lines(lines: list[str], header: bool | None) -> Table:
    statements = (text for line in lines if (text := line.strip()) and text[0] not in "%#")
    first_lines = list(islice(statements, _SAMPLE_LINE_COUNT))
    if first_lines and first_lines[0].lower().startswith("@relation"):
        return parse_arff(lines)
    if any(iter_contains_substring(first_lines, ":")) and all(
        map(_LIBSVM_LINE.fullmatch, first_lines)
    ):
        return _parse_libsvm(lines)
    if header is not False and (truth_table := parse_truth_table(range(1, len(lines) + 1), lines)):
        return truth_table
    if extracted := markdown_table.extract_markdown_table(lines):
        line_numbers, row_texts, notes = extracted
        if header is not False and (truth_table := parse_truth_table(line_numbers, row_texts)):
            return replace(truth_table, notes=notes + truth_table.notes)
        table = parse_csv_rows(
            line_numbers, row_texts, markdown_table.SEPARATOR, header is not False
        )
    else:
        notes = delimited.clear_comment_lines(lines)
        separator = delimited.detect_csv_separator(lines)
        row_lines, row_texts = delimited.collect_csv_rows(lines, separator)
        table = parse_csv_rows(row_lines, row_texts, separator[0], header)
    return _apply_detected_decimal_mark(
        replace(table, notes=notes + table.notes), is_workbook=False
    )


def _apply_detected_decimal_mark(table: TextTable, is_workbook: bool) -> TextTable:
    """Return `table` with its detected decimal mark, and a note if that is ambiguous."""
    row_count = max(1, _SAMPLE_CELL_COUNT // table.width)
    marker = '"' if table.separator == "," else ","  # between commas, 1,5 must be in quotes
    marked_rows = compress(table.row_texts, iter_contains_substring(table.row_texts, marker))
    sample = {*table.row_texts[:row_count], *islice(marked_rows, row_count)}
    cells = [cell for text in sample for cell in split_csv_row(text, table.separator)]
    mark = detect_decimal_mark(cells)
    if is_workbook and mark == "," and any(map(_STORED_FRACTION.search, table.row_texts)):
        return (
            table  # a workbook's numeric cells are formatted with points, and must not be misread
        )
    if mark is None and table.separator == ";":
        ambiguous_cells = (cell.strip() for cell in cells if detect_decimal_mark([cell]) is None)
        example = max(ambiguous_cells, key=lambda cell: ("," in cell, cell))
        note = (
            f"read {example} as a fraction, not as {re.sub('[.,]', '', example)}; "
            "if that is wrong, save the numbers without thousands separators"
        )
        assumed_mark: DecimalMark = "," if "," in example else "."
        return replace(table, decimal_mark=assumed_mark, notes=[*table.notes, note])
    return replace(table, decimal_mark=mark)


def _parse_libsvm(lines: list[str]) -> Table:
    """Parse lines such as `+1 1:0.5 3:1`: the label, then index:value for each nonzero feature."""
    from sklearn.datasets import load_svmlight_file

    for line_number, line in enumerate(lines, 1):
        if labels := re.match(r"\d+(,\d+)+", line):
            raise InvalidValueError(
                f"this LIBSVM row has several labels, {labels[0]}; "
                "save the table as CSV, with a column of 0 and 1 for each label",
                id="invalid_libsvm",
                line=line_number,
            )
    try:
        X, y = load_svmlight_file(BytesIO("\n".join(lines).encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InvalidValueError(
            f"cannot read this LIBSVM file: {error}", id="invalid_libsvm"
        ) from None
    check_table_size(*X.shape)
    first_index = 0 if 0 in X.indices else 1  # most files count from 1
    names = [*(f"x{index}" for index in range(first_index, X.shape[1])), "label"]
    table = replace(
        ArrayTable.from_columns([*X.toarray().T[first_index:], y], names), is_sparse=True
    )
    if any(iter_contains_substring(lines, "qid:")):
        table.notes.append("left out the query ids (qid), which group the rows for ranking")
    return table
