"""Reading a roster: a platform's gradebook, a table with a header, or a list of names."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from neurosim.data.tables import read_table_file_rows
from neurosim.data.tables.cell_text import normalize_cell_text, quote_and_truncate
from neurosim.errors import InvalidValueError, add_error_path, make_unknown_name_error
from neurosim.grading.ambiguity import make_ambiguous_option_error
from neurosim.grading.platform_exports import MAX_TITLE_ROWS, Row, parse_gradebook_export
from neurosim.grading.students import Roster, Student
from neurosim.reporting.formatting import format_truncated_list

MAX_ROSTER_BYTES = 2**23
MAX_STUDENTS = 20_000

# Whole headings, not words that could be a surname. Other languages need `name_columns`.
_NAME_HEADINGS = """
    name, names, full name, student, students, student name, student's name, name of student,
    pupil, pupils, first name, given name, forename, last name, family name, surname,
    vorname, nachname, familienname, vollständiger name,
    nom, prénom, prenom, nom de famille, nom complet, nombre, apellido, apellidos, nombre completo,
    cognoms, nome, cognome, sobrenome, apelido, nome completo, naam, voornaam, achternaam,
    namn, förnamn, efternamn, navn, fornavn, etternavn, efternavn, etunimi, sukunimi,
    imię, nazwisko, imię i nazwisko, jméno, křestní jméno, příjmení, keresztnév, vezetéknév,
    prenume, nume, adı, soyadı, имя, фамилия, ім'я, прізвище, όνομα, επώνυμο, επίθετο,
    姓名, 氏名, 名字, 姓氏, 姓, 名, 이름
"""  # noqa: RUF001
_NAME_HEADING_KEYS = {"".join(filter(str.isalnum, text)) for text in _NAME_HEADINGS.split(",")}
_IDENTIFIER = re.compile(r"\S+@\S+|[^\s\d]{,20}\d\S*")  # an email address, or a word with a digit
_COMMENT = re.compile(r"\s*(#(?!\d)|```)")


def read_roster(
    path: Path, name_columns: str | None = None, notes: list[str] | None = None
) -> Roster:
    """Read the students in a CSV file or a workbook.

    `name_columns` gives the headings or the numbers of the columns that hold the name, separated
    by commas. What was assumed in reading the file is appended to `notes`.
    """
    notes = [] if notes is None else notes
    with add_error_path(path):
        rows = read_table_file_rows(path, MAX_ROSTER_BYTES, notes)
        if export := parse_gradebook_export(list(rows.values())):
            return build_roster(list(export.students.values()))
        rows = {
            line: [" ".join(normalize_cell_text(cell).split()) for cell in row]
            for line, row in rows.items()
            if not _COMMENT.match(row[0])
        }
        return build_roster(_parse_roster_students(rows, name_columns, notes) if rows else [])


def build_roster(students: Sequence[Student]) -> Roster:
    """Return the roster, after checking its size and that no two rows are the same student."""
    if not 1 <= len(students) <= MAX_STUDENTS:
        raise InvalidValueError(
            f"a roster must have 1 to {MAX_STUDENTS:,} students, but this has {len(students):,}"
        )
    if not all(student.name for student in students):
        raise InvalidValueError("a row has no name; add the name, or delete the row")
    keys = Counter(student.id or student.name for student in students)
    key, row_count = keys.most_common(1)[0]
    if row_count > 1:
        raise InvalidValueError(f"{key!r} is there twice; give each student an id of their own")
    return Roster(students)


def _parse_roster_students(
    rows: dict[int, Row], name_columns: str | None, notes: list[str]
) -> list[Student]:
    width = max(map(len, rows.values()))
    rows = {line: row + [""] * (width - len(row)) for line, row in rows.items()}
    selectors = [
        normalize_cell_text(selector) for selector in (name_columns or "").split(",") if selector
    ]
    header_line = _find_roster_header_line(rows, selectors)
    header = rows.get(header_line, [])
    body = {line: row for line, row in rows.items() if line > header_line}
    if not body:
        return []
    if header:
        skipped = [_join_nonempty_cells(row) for line, row in rows.items() if line <= header_line]
        notes.append(f"skipped the header {quote_and_truncate(' / '.join(skipped))}")
    columns = list(zip(*body.values(), strict=True))
    if selectors:
        name_indices = [_resolve_column_selector(selector, header, width) for selector in selectors]
    else:
        name_indices = _find_student_name_columns(header, columns)
    if sum(map(any, columns)) > 1:
        if header:
            headings = format_truncated_list(
                quote_and_truncate(header[index]) for index in name_indices
            )
            notes.append(f"read the names from {headings}")
        else:
            line, row = next(iter(body.items()))
            row_text = quote_and_truncate(_join_nonempty_cells(row))
            notes.append(f"read line {line} as a student, not a header: {row_text}")
    # `Student` can head a column of ids, but a first name is no id.
    other_names = [
        i for i in _find_student_name_headings(header) if not _are_all_cells_student_ids(columns[i])
    ]
    excluded = {*name_indices, *other_names}
    id_indices = [i for i in range(width) if i not in excluded and _is_id_column(columns[i])]
    students = []
    for line, row in body.items():
        name = _join_nonempty_cells([row[index] for index in name_indices])
        if not name:
            raise InvalidValueError(
                f"line {line} has no name: {quote_and_truncate(_join_nonempty_cells(row))}"
            )
        identifiers = [row[index] for index in id_indices if row[index]]
        usernames = [cell.partition("@")[0] for cell in identifiers if "@" in cell]
        student_id = row[id_indices[0]] if id_indices else ""
        students.append(Student(name, student_id, aliases=(*identifiers, *usernames)))
    return students


def _find_roster_header_line(rows: dict[int, Row], selectors: list[str]) -> int:
    """Return the line of the header, or 0 if the first row is a student."""
    headings = {_normalize_heading(selector) for selector in selectors if not selector.isdecimal()}
    title_width = 0
    for line, row in list(rows.items())[: MAX_TITLE_ROWS + 1]:
        keys = set(map(_normalize_heading, row))
        if headings and headings <= keys:
            return line
        has_heading = keys & _NAME_HEADING_KEYS or {"first", "last"} <= keys
        has_id = any(re.fullmatch(r"\S+@\S+|\w?\d+", cell) for cell in row)
        width = sum(map(bool, row))
        # A heading can also be a name, so the rows above must look like titles.
        if has_heading and not has_id and (title_width <= 1 or title_width < width):
            return line
        title_width = max(title_width, width)
    # In any language, a heading above a column of ids or addresses is not one itself.
    table = [(line, row) for line, row in rows.items() if sum(map(bool, row)) > 1]
    for heading, *cells in zip(*(row for _, row in table), strict=True):
        if (
            cells
            and _are_all_cells_student_ids(cells)
            and heading
            and not _IDENTIFIER.fullmatch(heading)
        ):
            return table[0][0]
    return 0


def _find_student_name_columns(header: Row, columns: list[tuple[str, ...]]) -> list[int]:
    filled_indices = [index for index, cells in enumerate(columns) if any(cells)]
    if len(header) > 1 and header[0] and not any(header[1:]):
        header = []  # one heading above lines such as `Lee, Ann`
    if len(filled_indices) == 1 and not header:
        return filled_indices
    indices = [i for i in filled_indices if not _are_all_cells_student_ids(columns[i])]
    if header:
        named_indices = _find_student_name_headings(header)
        indices = [index for index in named_indices if index in indices] or named_indices
        # A full name makes the columns of its parts redundant.
        full_indices = [
            i
            for i in indices
            if all(_does_column_contain_other_column(columns, i, j) for j in indices)
        ]
        indices = full_indices[:1] or indices
        if 1 <= len(indices) <= 2:
            return indices
    elif indices == filled_indices and len(indices) == 2:
        return indices
    examples = [[index] for index in filled_indices[:4]] + [filled_indices[:2]]
    choices = {
        ",".join(str(index + 1) for index in example): "names such as "
        + quote_and_truncate(_join_nonempty_cells([columns[index][0] for index in example]))
        for example in examples
    }
    reason = "it is unclear which columns hold the name; give their numbers or headings"
    raise make_ambiguous_option_error(reason, "name_columns", choices)


def _find_student_name_headings(header: Row) -> list[int]:
    keys = _NAME_HEADING_KEYS | {"first", "last"}
    return [index for index, cell in enumerate(header) if _normalize_heading(cell) in keys]


def _does_column_contain_other_column(
    columns: list[tuple[str, ...]], outer_index: int, inner_index: int
) -> bool:
    pairs = zip(columns[outer_index], columns[inner_index], strict=True)
    return all(inner in outer for outer, inner in pairs)


def _resolve_column_selector(selector: str, header: Row, width: int) -> int:
    numbers = [str(index + 1) for index in range(width)]
    for names in numbers, [heading.casefold() for heading in header]:
        if selector.casefold() in names:
            return names.index(selector.casefold())
    raise make_unknown_name_error("column", selector, header or numbers)


def _are_all_cells_student_ids(cells: Sequence[str]) -> bool:
    return all(map(_IDENTIFIER.fullmatch, cells))


def _is_id_column(cells: Sequence[str]) -> bool:
    """Whether most rows have a value, and each value is one word that no other row has."""
    values = [cell for cell in cells if cell]
    is_unique = len(set(values)) == len(values) > len(cells) / 2
    return is_unique and not any(" " in value for value in values)


def _normalize_heading(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.lower()))


def _join_nonempty_cells(cells: Sequence[str]) -> str:
    return ", ".join(filter(None, cells))
