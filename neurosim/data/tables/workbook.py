"""Workbooks (xlsx, xls and ods): selecting a sheet, and converting it to rows of CSV."""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import TYPE_CHECKING
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from neurosim.data.tables.cell_text import format_cell_value
from neurosim.data.tables.table import MAX_CELLS, MAX_FILE_BYTES, join_csv_row
from neurosim.data.tables.workbook_extent import (
    SheetExtent,
    measure_ods_sheet_extents,
    measure_xls_sheet_extents,
    measure_xlsx_sheet_extent,
)
from neurosim.engines.budget import ITEM_OPERATIONS, charge_work_budget, check_memory_budget
from neurosim.errors import InvalidValueError, NeurosimError, make_unknown_name_error
from neurosim.io.file_types import OLE_MAGIC, ZIP_MAGIC
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.reporting.messages import Message, Setting

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

type CellIndex = tuple[int, int]  # row and column, from 0
SEPARATOR = "\t"

# A sheet of more than `_MAX_SPARSE_AREA` cells must have one in `_MAX_AREA_RATIO` of them filled.
_MAX_SPARSE_AREA = 1_000_000
_MAX_AREA_RATIO = 20

# Costs within a submission's budget.
_CELL_BYTES = 64
_BYTES_PER_UNPACKED_BYTE = 4
_UNPACKED_BYTE_OPERATIONS = 100
_BUDGET_TASK = "reading the workbook"
_SIZE_ADVICE = "delete unused rows, columns and sheets, or save the table as CSV"

_CORRUPTION_ERRORS = (
    *(BadZipFile, zlib.error, EOFError, OSError, struct.error, ExpatError),
    *(LookupError, RuntimeError, SyntaxError, ValueError),
)
_XLSX_WORKBOOK_PART = "xl/workbook.xml"
_ODS_CONTENT_PART = "content.xml"
# A cell of a sheet's XML that holds a formula: its attributes, and the value saved with it.
_FORMULA_CELL = re.compile(rb"<c ([^<>]*)>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*)</v>)?")


def is_workbook(data: bytes) -> bool:
    """Return whether `data` starts with the magic bytes of a workbook."""
    return data.startswith((ZIP_MAGIC, OLE_MAGIC))


def list_sheet_names(data: bytes) -> list[str]:
    """Return the names of the visible sheets."""
    with _open_workbook(data) as book:
        return _list_visible_sheets(book)


def read_worksheet_rows(
    data: bytes, sheet: str | int | None
) -> tuple[list[tuple[int, str]], list[str]]:
    """Return each non-blank row's number and its text as CSV with `SEPARATOR`, and notes."""
    with _open_workbook(data) as book:
        from python_calamine import CellError, MergedCellsNotSupported

        if sheet is None:
            names = _list_visible_sheets(book)
        else:
            names = [_resolve_sheet_name(sheet, book.sheet_names)]
        worksheet = _load_first_sheet_with_table(data, book, names)
        if worksheet is None or worksheet.start is None:
            raise InvalidValueError(
                f"the {'workbook' if sheet is None else 'sheet'} is empty", id="empty_file"
            )
        if _is_xlsx(data):
            _check_formulas_calculated(data, worksheet.name)
        rows = [
            [format_cell_value(cell.value if isinstance(cell, CellError) else cell) for cell in row]
            for row in worksheet.to_python(preserve_errors=True)
        ]
        with suppress(MergedCellsNotSupported):  # calamine does not read them from ods files
            _fill_merged_cells(rows, worksheet.start, worksheet.merged_cell_ranges or [])
    notes: list[str] = []
    if other_names := [name for name in names if name != worksheet.name]:
        notes.append(
            Message(
                t"read sheet {worksheet.name!r}, "
                t"not {format_truncated_list(map(repr, other_names))}; "
                t"choose another with {Setting('sheet', other_names[0], table='data')}"
            )
        )
    numbered_rows = enumerate(rows, worksheet.start[0] + 1)
    return [
        (number, join_csv_row(row, SEPARATOR))
        for number, row in numbered_rows
        if "".join(row).strip()
    ], notes


@contextmanager
def _open_workbook(data: bytes) -> Iterator[CalamineWorkbook]:
    """Open the workbook. Corruption found inside the block raises `InvalidValueError`."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ModuleNotFoundError:
        raise InvalidValueError(
            "reading a workbook requires the package python-calamine, which is not installed "
            "(it has no wheel for Windows on ARM); save the sheet as CSV",
            id="missing_dependency",
        ) from None

    try:
        # calamine loads all sheets of an ods or xls file when it opens the file.
        if data.startswith(ZIP_MAGIC):
            _check_workbook_archive(data)
        else:
            _charge_budget_for_unpacked_size(len(data))
            _check_sheet_size_limits(measure_xls_sheet_extents(data))
        yield CalamineWorkbook.from_filelike(BytesIO(data))
    except NeurosimError:
        raise
    except BaseException as error:
        # A Rust panic is a BaseException whose class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, (CalamineError, *_CORRUPTION_ERRORS))):
            raise
        raise InvalidValueError(
            f"cannot read this workbook ({error}); save it again as xlsx or CSV, with no password",
            id="corrupt_file",
        ) from None


def _list_visible_sheets(book: CalamineWorkbook) -> list[str]:
    from python_calamine import SheetVisibleEnum

    visible = SheetVisibleEnum.Visible
    return [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]


def _resolve_sheet_name(sheet: str | int, names: list[str]) -> str:
    if isinstance(sheet, str) and sheet in names:
        return sheet
    if not re.fullmatch(r"-?\d{1,9}", str(sheet)):
        raise make_unknown_name_error("sheet", sheet, names)
    if not 1 <= int(sheet) <= len(names):
        raise InvalidValueError(
            f"no sheet {sheet}; the workbook has {format_count(len(names), 'sheet')}, "
            "counted from 1"
        )
    return names[int(sheet) - 1]


def _load_first_sheet_with_table(
    data: bytes, book: CalamineWorkbook, names: list[str]
) -> CalamineSheet | None:
    """Load the first of `names` with several columns, or else the first that is not empty."""
    parts = _find_xlsx_sheet_paths(data) if _is_xlsx(data) else {}
    single_column_sheet = None  # probably a cover sheet
    for name in names:
        if parts:
            with ZipFile(BytesIO(data)) as archive, archive.open(parts[name]) as xml:
                _check_sheet_size_limits([measure_xlsx_sheet_extent(xml)])
        worksheet = book.get_sheet_by_name(name, load_merged_cells=bool(parts) or _is_xls(data))
        if worksheet.width > 1:
            return worksheet
        if single_column_sheet is None and worksheet.start:
            single_column_sheet = worksheet
    return single_column_sheet


def _fill_merged_cells(
    rows: list[list[str]], start: CellIndex, merged_ranges: list[tuple[CellIndex, CellIndex]]
) -> None:
    """Repeat a merged cell's value in all its rows. Across columns it is a title, so not there."""
    for (top, left), (bottom, _) in merged_ranges:
        first_row = top - start[0]
        column = left - start[1]
        if 0 <= first_row < len(rows) and 0 <= column < len(rows[0]):
            for row in rows[first_row + 1 : bottom - start[0] + 1]:
                row[column] = rows[first_row][column]


def _is_xls(data: bytes) -> bool:
    return data.startswith(OLE_MAGIC)


def _is_xlsx(data: bytes) -> bool:
    if _is_xls(data):
        return False
    with ZipFile(BytesIO(data)) as archive:
        return _XLSX_WORKBOOK_PART in archive.namelist()


def _find_xlsx_sheet_paths(data: bytes) -> dict[str, str]:
    """Map each sheet's name to its path in the xlsx archive."""
    from defusedxml.ElementTree import fromstring  # type: ignore[import-untyped]

    with ZipFile(BytesIO(data)) as archive:
        book = fromstring(archive.read(_XLSX_WORKBOOK_PART))
        relationships = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {element.get("Id"): element.get("Target") for element in relationships}
    parts = {}
    for element in book.iterfind(".//{*}sheet"):
        for key, value in element.items():
            if key.endswith("}id") and (target := targets.get(value)):
                parts[element.get("name")] = target[1:] if target[0] == "/" else f"xl/{target}"
    return parts


def _check_formulas_calculated(data: bytes, sheet_name: str) -> None:
    """Refuse formulas that a program wrote, and that no spreadsheet has calculated yet."""
    from defusedxml.ElementTree import fromstring

    with ZipFile(BytesIO(data)) as archive:
        book = fromstring(archive.read(_XLSX_WORKBOOK_PART))
        formulas = _FORMULA_CELL.findall(archive.read(_find_xlsx_sheet_paths(data)[sheet_name]))
    # Such a program saves either no value, or 0 for each and a request to calculate on opening.
    uncalculated_cells = [cell for cell, value in formulas if not value and b't="str"' not in cell]
    calculates_on_load = any(
        element.get("fullCalcOnLoad") in ("1", "true") for element in book.iterfind("{*}calcPr")
    )
    if calculates_on_load and all(value == b"0" for _, value in formulas):
        uncalculated_cells = [cell for cell, _ in formulas]
    if uncalculated_cells:
        reference = re.search(rb'\br="(\w+)"', uncalculated_cells[0])
        location = reference[1].decode() if reference else "a cell"
        raise InvalidValueError(
            f"the formula in {location} was never calculated; open "
            "the workbook in a spreadsheet program and save it (in LibreOffice, first press "
            "Ctrl+Shift+F9)",
            id="uncalculated_formula",
        )


def _check_workbook_archive(data: bytes) -> None:
    """Refuse other zip files, those that unpack to too many bytes, and oversized ods sheets."""
    with ZipFile(BytesIO(data)) as archive:
        parts = archive.namelist()
        if "xl/workbook.bin" in parts:
            raise InvalidValueError(
                "this is a binary workbook (xlsb); save it as xlsx or CSV", id="wrong_file_type"
            )
        if _XLSX_WORKBOOK_PART not in parts and _ODS_CONTENT_PART not in parts:
            raise InvalidValueError(
                f"this is a zip archive of {format_truncated_list(map(repr, parts), 3)}, "
                "not a table; extract the table's file from it",
                id="wrong_file_type",
            )
        unpacked_size = sum(part.file_size for part in archive.infolist())
        if unpacked_size > MAX_FILE_BYTES:
            raise InvalidValueError(
                f"a workbook may unpack to {MAX_FILE_BYTES >> 20} MiB; save the sheet as CSV",
                id="file_too_large",
                max_bytes=MAX_FILE_BYTES,
            )
        _charge_budget_for_unpacked_size(unpacked_size)
        if _ODS_CONTENT_PART in parts:
            with archive.open(_ODS_CONTENT_PART) as xml:
                _check_sheet_size_limits(measure_ods_sheet_extents(xml))


def _charge_budget_for_unpacked_size(byte_count: int) -> None:
    check_memory_budget(_BYTES_PER_UNPACKED_BYTE * byte_count, _BUDGET_TASK, _SIZE_ADVICE)
    charge_work_budget(_UNPACKED_BYTE_OPERATIONS * byte_count, _BUDGET_TASK, _SIZE_ADVICE)


def _check_sheet_size_limits(extents: list[SheetExtent]) -> None:
    """Refuse sheets that are loaded together, if they span too many cells or are mostly blank."""
    area = sum(extent.area for extent in extents)
    filled_count = sum(extent.filled_count for extent in extents)
    corner = max(extents, key=lambda extent: extent.area).bottom_right_cell
    if area > max(_MAX_SPARSE_AREA, _MAX_AREA_RATIO * filled_count):
        raise InvalidValueError(
            f"a sheet reaches {corner}, but only {filled_count:,} of {area:,} cells are filled; "
            "delete the stray cells (Ctrl+End goes to the last row and column), "
            "or copy the table into a new workbook",
            id="sparse_sheet",
            cell=corner,
        )
    if area > MAX_CELLS:
        raise InvalidValueError(
            f"a workbook may span {MAX_CELLS:,} cells, but a sheet reaches {corner}; "
            f"{_SIZE_ADVICE}",
            id="table_too_large",
            limit=MAX_CELLS,
            unit="cells",
        )
    check_memory_budget(_CELL_BYTES * area, _BUDGET_TASK, _SIZE_ADVICE)
    charge_work_budget(ITEM_OPERATIONS * area, _BUDGET_TASK, _SIZE_ADVICE)
