"""Filling in a course platform's own export, so that the platform can import the grades."""

import csv
import html
import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from io import StringIO
from pathlib import Path
from typing import Self

from neurosim.data.tables import read_table_file_rows
from neurosim.errors import InvalidValueError, add_error_path, make_unknown_name_error
from neurosim.grading.ambiguity import make_ambiguous_option_error
from neurosim.grading.grades import Grade
from neurosim.grading.platform_exports import (
    GradebookExport,
    GradeColumn,
    Row,
    parse_gradebook_export,
)
from neurosim.grading.roster import MAX_ROSTER_BYTES, build_roster
from neurosim.grading.students import Platform, Roster, Student
from neurosim.reporting.formatting import (
    escape_control_characters,
    format_count,
    format_truncated_list,
)

MAX_FEEDBACK_LENGTH = 2_000
_MAX_CHOICES = 30
_FEEDBACK_PREFIX = "Automatic check: "
# The line that an earlier run wrote. The rest of the cell is the teacher's own comment.
_EARLIER_FEEDBACK = re.compile(
    rf"(?:<br ?/?>|(?<=>)|^|\n)\s*{_FEEDBACK_PREFIX}.*?(?=</?[a-z]|\n|\Z)"
)
_EXEMPT_GRADES = ("EX", "N/A")  # Canvas: excused, or not assigned to the student


@dataclass(frozen=True)
class Gradebook:
    """An export, the column of it to fill in, and its students."""

    export: GradebookExport
    column: GradeColumn
    roster: Roster

    @classmethod
    def read(cls, path: Path, gradebook_column: str | None, notes: list[str]) -> Self:
        """Read an export. `gradebook_column` names the assignment, if the file has several."""
        with add_error_path(path):
            export = parse_gradebook_export(
                list(read_table_file_rows(path, MAX_ROSTER_BYTES, notes).values())
            )
            if export is None:
                raise InvalidValueError(
                    "this is not Moodle's grading worksheet, Canvas's gradebook export or "
                    "Blackboard's Grade Center download; export it again, and keep all its "
                    "rows and columns"
                )
            column = _select_gradebook_column(export, gradebook_column)
            if not _parse_gradebook_number(column.maximum):
                raise InvalidValueError(
                    f"the column {column.title!r} has no maximum above 0 to scale the points to; "
                    "set the assignment to be graded in points, and export it again"
                )
            for student in export.students.values():
                if not student.id:
                    raise InvalidValueError(f"{student.name!r} has no id; export the file again")
            return cls(export, column, build_roster(list(export.students.values())))

    def fill(self, grades: list[Grade], notes: list[str]) -> str:
        """Return the export as CSV, with the grade of each student who matches the roster.

        Every other cell keeps its value. Cells that are left or replaced are reported in `notes`.
        """
        rows = [list(row) for row in self.export.rows]
        grades_by_id = {grade.id: grade for grade in grades if grade.roster_status == "matched"}
        unmatched = [
            str(Student(g.student, g.id)) for g in grades if g.roster_status == "unmatched"
        ]
        ungraded: list[str] = []
        exempt: list[str] = []
        preserved: list[str] = []
        replaced: list[str] = []
        unproved: list[str] = []
        for row_index, student in self.export.students.items():
            row = rows[row_index]
            old_value = row[self.column.grade_index].strip()
            grade = grades_by_id.get(student.id)
            if grade is None:
                ungraded.append(str(student))
            elif old_value.upper() in _EXEMPT_GRADES:
                exempt.append(f"{student}: {old_value}")
            elif grade.error and _parse_gradebook_number(
                old_value
            ):  # the teacher may have graded it by hand
                preserved.append(f"{student}: {old_value}")
            else:
                self._write_grade_and_feedback(row, grade)
                if grade.has_unproved_check:
                    unproved.append(str(student))
                old_points = _parse_gradebook_number(old_value)
                if old_points not in (None, _parse_gradebook_number(row[self.column.grade_index])):
                    replaced.append(f"{student}: {old_value} to {row[self.column.grade_index]}")
        for students, text in [
            (unmatched, "wrote no grade for {} who could not be matched to a row"),
            (ungraded, "left the grade unchanged for {} with no matched submission"),
            (exempt, "left the grade unchanged for {} who need not submit"),
            (preserved, "left the grade unchanged for {} whose submission could not be graded"),
            (replaced, "replaced an earlier grade for {}"),
            (unproved, "a check was tried on a sample only, for {}"),
        ]:
            if students:
                summary = text.format(format_count(len(students), "student"))
                notes.append(f"{summary}: {format_truncated_list(students, len(students))}")
        return self._format_gradebook_csv(rows)

    def _write_grade_and_feedback(self, row: Row, grade: Grade) -> None:
        row[self.column.grade_index] = self._scale_points_to_gradebook_maximum(grade)
        if (index := self.column.feedback_index) is None:
            return
        comment = _EARLIER_FEEDBACK.sub("", row[index])
        feedback = _format_feedback_html(grade)
        row[index] = f"{comment}<br>\n{feedback}" if comment and feedback else comment or feedback
        if self.export.platform is Platform.BLACKBOARD and feedback and not row[index + 1]:
            row[index + 1] = "HTML"  # the feedback's format

    def _scale_points_to_gradebook_maximum(self, grade: Grade) -> str:
        maximum = _parse_gradebook_number(self.column.maximum)
        assert maximum
        if not grade.out_of:
            raise InvalidValueError("the spec is worth 0 points, so no grade can be scaled")
        points = maximum * Decimal(str(grade.points)) / Decimal(str(grade.out_of))
        # Moodle skips a grade above the maximum, which rounding up could give.
        text = str(min(points.quantize(Decimal("0.01"), ROUND_HALF_UP), maximum))
        return text.replace(".", ",") if "," in self.column.maximum else text

    def _format_gradebook_csv(self, rows: list[Row]) -> str:
        """Write commas, which every platform imports by default."""
        buffer = StringIO()
        if self.export.platform is not Platform.CANVAS:  # it compares the first heading exactly
            buffer.write("\N{BYTE ORDER MARK}")
        is_blackboard = self.export.platform is Platform.BLACKBOARD
        csv.writer(
            buffer,
            quoting=csv.QUOTE_ALL if is_blackboard else csv.QUOTE_MINIMAL,
            lineterminator="\n",
        ).writerows(rows)
        return buffer.getvalue()


def _select_gradebook_column(export: GradebookExport, name: str | None) -> GradeColumn:
    headings = {column: export.rows[0][column.grade_index] for column in export.grade_columns}
    columns = [
        column
        for column, heading in headings.items()
        if name is None or name.casefold() in (column.title.casefold(), heading.casefold())
    ]
    if len(columns) == 1:
        return columns[0]
    if not headings:
        raise InvalidValueError("it has no assignment with points; create one, and export again")
    if not columns:
        raise make_unknown_name_error("assignment", name, [column.title for column in headings])
    choices = {
        escape_control_characters(headings[column]): f"out of {column.maximum or 0}"
        for column in columns[:_MAX_CHOICES]
    }
    reason = f"it has {format_count(len(columns), 'assignment')}; choose the one to fill in"
    raise make_ambiguous_option_error(reason, "gradebook_column", choices)


def _parse_gradebook_number(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", text) else None


def _format_feedback_html(grade: Grade) -> str:
    """Return the first fault of each part with its arithmetic, as one line of HTML."""
    if grade.passed:
        return ""
    text = escape_control_characters(grade.feedback)
    if len(text) > MAX_FEEDBACK_LENGTH:
        text = text[: MAX_FEEDBACK_LENGTH - 3] + "..."
    # PHP's CSV parser takes a backslash before a quote for an escape.
    escaped = html.escape(text, quote=False).replace('"', "&quot;").replace("\\", "&#92;")
    return _FEEDBACK_PREFIX + escaped
