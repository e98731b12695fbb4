"""Grading filled-in tables, each against the student's own sheet."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from neurosim.errors import InvalidValueError
from neurosim.grading.grades import Grade, grade_submission
from neurosim.grading.students import Platform, Roster, Student
from neurosim.grading.submissions import Submission
from neurosim.grading.worksheets.credit import (
    count_points_corrected_for_guessing,
    find_first_wrong_cell,
)
from neurosim.grading.worksheets.exercises import Exercise
from neurosim.grading.worksheets.filled_table import (
    SHEET_CODE,
    FilledTable,
    Row,
    does_row_match_line_position,
    has_matching_prefilled_cells,
    read_filled_worksheet_table,
)
from neurosim.grading.worksheets.generation import Worksheets
from neurosim.grading.worksheets.sheets import Sheet
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.scenario.report import Check


class WorksheetGrader:
    """Grades the submissions for one homework, and tracks which sheets they use."""

    def __init__(self, worksheets: Worksheets) -> None:
        self._sheets = {sheet.code: sheet for sheet in worksheets.sheets}
        self._sheets_by_student: dict[Student, Sheet] = {}
        for sheet in worksheets.sheets:
            if sheet.student:
                self._sheets_by_student[sheet.student] = sheet
                # A course platform lacks the number that tells namesakes apart in `Ann Lee 2`.
                if numbered := re.fullmatch(r"(.+) \d+", sheet.student.name):
                    self._sheets_by_student[Student(numbered[1], sheet.code)] = sheet
        self._roster = Roster(self._sheets_by_student)
        self._template = worksheets.sheets[0].exercise  # all have the same headings and indices
        self.out_of = len(self._template.lines) - 1
        self._is_on_roster: list[bool] = []  # for each submission
        self._claimed_codes: set[str] = set()  # of the sheets whose own student has submitted
        self._submission_indices: defaultdict[str, list[int]] = defaultdict(list)  # by code

    def grade_submission(self, submission: Submission) -> Grade:
        """Grade the one table among a student's files."""
        student_sheets = self._find_student_sheets(submission.student)
        self._is_on_roster.append(bool(student_sheets))
        if len(student_sheets) == 1:
            self._claimed_codes.add(student_sheets[0].code)
        if code := SHEET_CODE.search(submission.student.name):  # a file that kept its name
            self._submission_indices.setdefault(code[0], [])
        return grade_submission(
            submission,
            "table",
            partial(read_filled_worksheet_table, exercise=self._template),
            partial(self._grade_table, student_sheets),
            FilledTable.get_comparison_key,
            self.out_of,
        )

    def flag_students_sharing_a_sheet(self, grades: list[Grade]) -> list[Grade]:
        """Return `grades`, revised where several students used one sheet."""
        grades = list(grades)
        for code, indices in self._submission_indices.items():
            for index in indices:
                sheet = self._sheets[code]
                grade = grades[index]
                if not sheet.student:
                    continue
                # Without an id from a course platform, two names may be one student.
                if grade.id and not self._is_on_roster[index] and code in self._claimed_codes:
                    error = _describe_use_of_other_students_sheet(sheet)
                    grades[index] = replace(
                        grade, error=error, checks=[], points=0, explanation="", notes=[]
                    )
                elif others := [grades[other].student for other in indices if other != index]:
                    grade.notes.append(
                        f"the same sheet came from {format_truncated_list(others, 4)}"
                    )
        return grades

    def iter_missing_submission_grades(self) -> Iterator[Grade]:
        """Yield a grade for each student with a sheet who has submitted nothing."""
        for code, sheet in self._sheets.items():
            is_submitted = code in self._claimed_codes or code in self._submission_indices
            if sheet.student and not is_submitted:
                yield Grade(
                    "",
                    error="no table was found for this name",
                    out_of=self.out_of,
                    student=sheet.student.name,
                    id=sheet.student.id,
                    in_class=True,
                )

    def _find_student_sheets(self, owner: Student) -> list[Sheet]:
        """Return the sheet of each student who could be `owner`."""
        students = self._roster.find_students(owner)
        if not students and owner.platform is Platform.MOODLE:
            # The sheets may come from the roster of another assignment, which has other ids.
            students = self._roster.find_students(Student(owner.name))
        return [self._sheets_by_student[student] for student in students]

    def _grade_table(self, student_sheets: list[Sheet], table: FilledTable) -> Grade:
        sheet = self._find_student_worksheet(student_sheets, table.code)
        self._submission_indices[sheet.code].append(len(self._is_on_roster) - 1)
        grade = grade_worksheet_rows(sheet.exercise, table.rows)
        if sheet.name and student_sheets != [sheet]:
            grade.notes.append(f"graded against the sheet of {sheet.name}")
        return grade

    def _find_student_worksheet(self, student_sheets: list[Sheet], code: str | None) -> Sheet:
        """The student's identity decides. If that is ambiguous, the sheet's code does."""
        candidates = student_sheets or list(self._sheets.values())
        if code is None and len(candidates) == 1:
            return candidates[0]
        if code is None:
            raise InvalidValueError(
                "neither the student's name nor the file tells which sheet this is; "
                "put the sheet's code into the file's name"
            )
        if code not in self._sheets:
            raise InvalidValueError(f"it is sheet {code}, which is not in this key")
        if student_sheets and self._sheets[code] not in student_sheets:
            raise InvalidValueError(_describe_use_of_other_students_sheet(self._sheets[code]))
        return self._sheets[code]


def grade_worksheet_rows(exercise: Exercise, rows: list[Row]) -> Grade:
    """Grade a student's rows, which have the columns of `exercise`."""
    rows_by_line = _match_rows_to_exercise_lines(exercise, rows)
    notes = []
    if extra_count := len(rows) - len(rows_by_line):
        notes.append(f"skipped {format_count(extra_count, 'row')} that the sheet does not have")
    blank_lines = exercise.lines_without_answers
    altered_count = sum(
        not has_matching_prefilled_cells(row, blank_lines[index])
        for index, row in rows_by_line.items()
    )
    if altered_count * 4 > len(rows_by_line):
        raise InvalidValueError(
            f"the given numbers are not this sheet's in {format_count(altered_count, 'line')}, "
            "so it seems to be another exercise"
        )
    if altered_count:
        notes.append(f"the given numbers were changed in {format_count(altered_count, 'line')}")
    typed_lines = [
        exercise.select_answer_cells(rows_by_line.get(index, blank_lines[index]))
        for index in range(1, len(blank_lines))
    ]
    graded_lines = list(exercise.grade_lines(typed_lines))
    checks = []
    errors = []
    follow_through_count = 0
    for line, cells in zip(blank_lines[1:], graded_lines, strict=True):
        error = find_first_wrong_cell(cells)
        detail = error.describe_mismatch() if error else "right"
        checks.append(Check(exercise.format_line_label(line), error is None, detail))
        if error:
            errors.append(error)
        elif errors and any(cell.is_follow_through for cell in cells):
            follow_through_count += 1
    points = count_points_corrected_for_guessing(graded_lines)
    if withheld_count := len(checks) - len(errors) - points:
        lines = format_count(withheld_count, "right line")
        notes.append(f"no credit for {lines} that guessing would explain")
    elif follow_through_count:
        lines = format_count(follow_through_count, "line")
        notes.append(f"credit for {lines} that followed correctly from an earlier error")
    explanation = errors[0].working if errors else ""
    return Grade("", checks, explanation=explanation, notes=notes, points=points)


def _match_rows_to_exercise_lines(exercise: Exercise, rows: list[Row]) -> dict[int, Row]:
    """Return the student's row for each line of the exercise that has one, by line index."""
    rows_by_line: dict[int, Row] = {}
    for row in rows:
        start = max(rows_by_line, default=-1) + 1
        for index in [*range(start, len(exercise.lines)), *range(start)]:
            if index not in rows_by_line and does_row_match_line_position(
                exercise, row, exercise.lines[index]
            ):
                rows_by_line[index] = row
                break
    return rows_by_line


def _describe_use_of_other_students_sheet(sheet: Sheet) -> str:
    return f"it is the sheet of {sheet.name}, and not the student's own"
