"""Grading a class against a spec, a problem set or the key of a worksheet."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from neurosim import limits
from neurosim.engines.choice import check_engine_name
from neurosim.errors import InvalidValueError, add_error_path
from neurosim.files import (
    FilePath,
    find_scenario_file,
    list_scenario_and_data_files,
    parse_scenario,
)
from neurosim.files.paths import to_path
from neurosim.grading.assignment import Assignment
from neurosim.grading.collector import PendingSubmission, SubmissionCollector
from neurosim.grading.grades import Grade
from neurosim.grading.part_names import PartNames
from neurosim.grading.problem_set import ProblemSet
from neurosim.grading.roster import read_roster
from neurosim.grading.students import Roster, Student
from neurosim.grading.worksheets.generation import KEY_FILE, Worksheets
from neurosim.grading.worksheets.grader import WorksheetGrader
from neurosim.io import file_types
from neurosim.io.file_reading import read_file_bytes
from neurosim.network import Network
from neurosim.progress import ProgressCallback
from neurosim.reporting.formatting import format_truncated_list
from neurosim.scenario.scenario import Scenario
from neurosim.validation import to_name_list

Spec = Scenario | dict[str, Scenario] | Worksheets  # a dict has a problem set's parts by name
Grader = Assignment | ProblemSet | WorksheetGrader

_NETWORK_SUFFIXES = (".toml", *file_types.GRAPH_SUFFIXES)
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


def mark(
    spec: Spec | FilePath,
    files: FilePath | Iterable[FilePath],
    settings: Mapping[str, Any] | None = None,
    engine: str = "auto",
    on_progress: ProgressCallback | None = None,
    *,
    roster: Roster | FilePath | None = None,
    name_columns: str | None = None,
    layout: str | None = None,
    skip: Iterable[FilePath] = (),
    notes: list[str] | None = None,
) -> list[Grade]:
    """Grade each file, and each student in a directory or a zip, against `spec`.

    Only a file's network is read: nothing in it is run, opened or trained.

    Parameters
    ----------
    spec : Scenario, path or Worksheets
        A scenario with no neurons; a directory of these, for a problem set; or the result of
        `worksheets`, or its directory. An error in the spec is raised.
    files : path or iterable of paths
        Submitted files, directories and zips.
    settings : dict, optional
        Keys of the spec to change, such as `{"expect.max_neurons": 4}`.
    engine : {"auto", "events", "compiled"}
    on_progress : callable, optional
        Called with the number of graded submissions, their total and "submissions".
    roster : path, optional
        A file of students, each of whom gets a grade.
    name_columns : str, optional
        The roster's columns of names, such as "1,2", where that is ambiguous.
    layout : str, optional
        How files belong to students, such as "directories", where that is ambiguous.
    skip : iterable of paths
        Files in a directory that are no submissions. The spec and the roster are always skipped.
    notes : list, optional
        Assumptions about the input are appended to it.

    Returns
    -------
    list of Grade
        One for each student. A file that cannot be graded gets a grade with an `error`.

    Examples
    --------
    >>> import neurosim as ns
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> spec = ns.Scenario(inputs=["a", "b"], expect={"logic": {"y": "a and b"}})
    >>> with TemporaryDirectory() as directory:
    ...     ns.save(ns.load("and").network, Path(directory, "ann.toml"))
    ...     (grade,) = ns.mark(spec, directory)
    >>> grade.student, grade.passed
    ('ann', True)
    """
    engine = check_engine_name(engine)
    notes = [] if notes is None else notes
    spec = _load_spec_with_overrides(spec, settings or {})
    grader = _build_grader(spec, engine, notes)
    skipped_paths = [*map(to_path, skip), *list_spec_files(spec)]
    if roster is not None and not isinstance(roster, Roster):
        skipped_paths.append(to_path(roster))
        roster = read_roster(to_path(roster), name_columns, notes)
    sources: list[Any] = [files] if isinstance(files, Network) else to_name_list(files)
    collector = SubmissionCollector(
        _TABLE_SUFFIXES if isinstance(grader, WorksheetGrader) else _NETWORK_SUFFIXES,
        grader.part_names if isinstance(grader, ProblemSet) else PartNames(),
        layout,
        roster,
        notes,
    )
    submissions = collector.collect_submissions(list(map(to_path, sources)), skipped_paths)
    grades = []
    for submission in submissions:
        grades.append(_load_and_grade_submission(submission, grader, roster))
        if on_progress:
            on_progress(len(grades), len(submissions), "submissions")
    is_class = any(submission.in_class for submission in submissions)
    if isinstance(grader, WorksheetGrader) and (is_class or roster):
        grades = grader.flag_students_sharing_a_sheet(grades)
        if roster is None:  # the key then serves as the roster
            grades += grader.iter_missing_submission_grades()
    if roster is None:
        return grades
    owners = [submission.student for submission in submissions]
    return _match_grades_to_roster(grades, owners, roster, _make_missing_submission_grade(grader))


def read_grading_spec(source: FilePath, settings: Mapping[str, Any]) -> Spec:
    """Read a spec, a directory of specs or a worksheet's key. `settings` change each spec."""
    path = to_path(source)
    has_key = any((path / name).is_file() for name in (KEY_FILE, "key.json"))
    if has_key or path.suffix.lower() == ".json":
        return Worksheets.read(path)
    if path.is_dir():
        paths = [p for p in path.glob("[!.]*.toml", case_sensitive=False) if p.is_file()]
        if paths:
            paths.sort(key=_get_natural_sort_key)
            return {part.stem: _read_spec_scenario(part, settings) for part in paths}
    return _read_spec_scenario(find_scenario_file(source), settings)


def list_spec_files(spec: Spec) -> list[Path]:
    """Return the files that a spec or a problem set was read from, with their data files."""
    if isinstance(spec, dict):
        return [path for part in spec.values() for path in list_scenario_and_data_files(part)]
    return list_scenario_and_data_files(spec) if isinstance(spec, Scenario) else []


def _get_natural_sort_key(path: Path) -> str:
    """Pad the numbers, so that q2 comes before q10."""
    return re.sub(r"\d+", lambda match: match[0].zfill(20), path.stem.casefold())


def _read_spec_scenario(path: Path, settings: Mapping[str, Any]) -> Scenario:
    with add_error_path(path):
        if path.suffix.lower() == ".py":
            raise InvalidValueError("grading runs no Python; write the spec as .toml")
        if path.suffix.lower() in file_types.GRAPH_SUFFIXES:
            raise InvalidValueError("this is a network; name the spec first, which is a .toml file")
        return parse_scenario(read_file_bytes(path, limits.MAX_SCENARIO_BYTES), path, settings)


def _load_spec_with_overrides(spec: Spec | FilePath, settings: Mapping[str, Any]) -> Spec:
    if isinstance(spec, Scenario):
        return spec.with_settings(settings)
    if isinstance(spec, dict):
        return {name: part.with_settings(settings) for name, part in spec.items()}
    if not isinstance(spec, Worksheets):
        spec = read_grading_spec(spec, settings)
    if isinstance(spec, Worksheets) and settings:
        raise InvalidValueError("a worksheet is graded as it was set, so no key can be changed")
    return spec


def _build_grader(spec: Spec, engine: str, notes: list[str]) -> Grader:
    if isinstance(spec, Worksheets):
        return WorksheetGrader(spec)
    if isinstance(spec, Scenario):
        assignment = Assignment(spec, engine)
        notes += assignment.notes
        return assignment
    parts = {name: Assignment(scenario, engine) for name, scenario in spec.items()}
    notes += [f"{name}: {note}" for name, part in parts.items() for note in part.notes]
    return ProblemSet(parts)


def _load_and_grade_submission(
    pending: PendingSubmission, grader: Grader, roster: Roster | None
) -> Grade:
    submission, notes = pending.load()
    # A worksheet is chosen by the roster's name, where the files may have only a username.
    students = roster.find_students(submission.student) if roster else []
    if len(students) == 1:
        submission = replace(submission, student=students[0])
    grade = grader.grade_submission(submission)
    return replace(grade, notes=notes + grade.notes)


def _make_missing_submission_grade(grader: Grader) -> Grade:
    error = "no submission was found for this student"
    parts = grader.parts if isinstance(grader, ProblemSet) else {}
    return Grade(
        "",
        error=error,
        out_of=grader.out_of,
        in_class=True,
        roster_status="missing",
        parts={name: Grade("", error=error, out_of=part.out_of) for name, part in parts.items()},
    )


def _match_grades_to_roster(
    grades: list[Grade], owners: list[Student], roster: Roster, missing_grade: Grade
) -> list[Grade]:
    """Give each student on the roster one grade. An uncertain submission keeps its own row."""
    candidates = [roster.find_students(owner) for owner in owners]
    matches = [
        students if len(students) == 1 else roster.find_group_members(owner)
        for owner, students in zip(owners, candidates, strict=True)
    ]
    submission_counts = Counter(student for students in matches for student in students)
    results = []
    for grade, owner, students, possible in zip(grades, owners, matches, candidates, strict=True):
        if students and all(submission_counts[student] == 1 for student in students):
            notes = grade.notes if possible else [f"submitted by {owner.name}", *grade.notes]
            grade = replace(grade, notes=notes, in_class=True, roster_status="matched")
            results += [replace(grade, student=student.name, id=student.id) for student in students]
            continue
        if students:
            reason = (
                f"another submission also matches {format_truncated_list(map(str, students), 4)}"
            )
        elif possible:
            reason = f"could be any of {format_truncated_list(map(str, possible), 4)} on the roster"
        else:
            reason = "not on the roster"
        grade = replace(grade, notes=[reason, *grade.notes], roster_status="unmatched")
        results.append(replace(grade, student=owner.name, id=owner.id))
    matched = {(grade.student, grade.id) for grade in results if grade.roster_status == "matched"}
    return results + [
        replace(missing_grade, student=student.name, id=student.id)
        for student in roster.students
        if (student.name, student.id) not in matched
    ]
