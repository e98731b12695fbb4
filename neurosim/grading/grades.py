"""A student's grade, and the choice of the file that is graded."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from neurosim.engines.budget import enforce_submission_budget
from neurosim.errors import InvalidValueError, NeurosimError
from neurosim.grading.submissions import Submission, SubmittedFile
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.scenario.report import Check

MAX_LISTED_FILES = 4


@dataclass(frozen=True)
class Grade:
    """The result of grading one student's submission.

    `checks` has each check of the spec or line of the table, and `neurons` counts the network's.
    `explanation` is the arithmetic at the first wrong row, tick or cell. `error` says why nothing
    could be graded. `notes` say what was assumed, and which checks passed on a sample only.
    For a problem set, `parts` has the grade of each part by name, and `points` is their total.
    With a roster, `roster_status` says whether the submission was matched to a student on it.
    """

    file: str
    checks: list[Check] = field(default_factory=list)
    neurons: int | None = None
    explanation: str = ""
    error: str = ""
    notes: list[str] = field(default_factory=list)
    points: float = 0
    out_of: float = 0
    student: str = ""
    id: str = ""  # on the course platform
    late: bool = False
    in_class: bool = False  # whether the student comes from a directory, a zip or a roster
    roster_status: Literal["", "matched", "unmatched", "missing"] = ""
    parts: dict[str, Grade] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        """Whether the submission could be graded, and passed every check."""
        has_failed_part = any(not part.passed for part in self.parts.values())
        return not (self.error or has_failed_part) and all(check.passed for check in self.checks)

    @property
    def has_unproved_check(self) -> bool:
        """Whether any check was tried only on a sample, and so may deserve other points."""
        has_unproved_part = any(part.has_unproved_check for part in self.parts.values())
        return has_unproved_part or not all(check.exhaustive for check in self.checks)

    @property
    def result(self) -> str:
        """One of "pass", "fail" and "error"."""
        if self.error:
            return "error"
        return "pass" if self.passed else "fail"

    @property
    def problem(self) -> str:
        """The error, or else each limit that is exceeded and the first wrong result."""
        if self.error:
            return self.error
        if self.parts:
            return self._join_messages_of_failed_parts(lambda part: part.problem)
        failures = [check for check in self.checks if not check.passed]
        if self.neurons is None:  # the lines of a table
            reported = failures[:1]
        else:
            reported = [check for check in failures if not check.witness]
            reported += [check for check in failures if check.witness][:1]
        return "; ".join(f"{check.name}: {check.detail}" for check in reported)

    @property
    def feedback(self) -> str:
        """The `problem`, with its `explanation` in brackets."""
        if self.parts and not self.error:
            return self._join_messages_of_failed_parts(lambda part: part.feedback)
        return f"{self.problem} [{self.explanation}]" if self.explanation else self.problem

    def _join_messages_of_failed_parts(self, describe: Callable[[Grade], str]) -> str:
        failed_parts = ((name, part) for name, part in self.parts.items() if not part.passed)
        return "; ".join(f"{name}: {describe(part)}" for name, part in failed_parts)


@enforce_submission_budget()
def grade_submission[Answer](
    submission: Submission,
    noun: str,
    read_answer: Callable[[SubmittedFile], Answer],
    grade_answer: Callable[[Answer], Grade],
    get_key: Callable[[Answer], object],
    out_of: float,
) -> Grade:
    """Grade the one file that `read_answer` accepts. `noun` is "network" or "table".

    Answers with equal `get_key`, such as a table saved in two formats, count once.
    Any exception becomes the grade's `error`, so that the rest of the class is still graded.
    """
    answers: list[tuple[SubmittedFile, Answer]] = []
    skipped: list[tuple[SubmittedFile, str]] = []
    for file in submission.files:
        try:
            if file.problem:
                raise InvalidValueError(file.problem)
            answer = read_answer(file)
            if answers and get_key(answer) == get_key(answers[0][1]):
                skipped.append((file, f"the same {noun} as {answers[0][0].name}"))
            else:
                answers.append((file, answer))
        except Exception as error:
            skipped.append((file, format_error_without_file_name(error)))
    skipped_text = format_truncated_list(
        (f"{file.name} ({reason})" for file, reason in skipped), MAX_LISTED_FILES
    )
    files = [file for file, _ in answers] or submission.files
    if len(answers) == 1:
        try:
            grade = grade_answer(answers[0][1])
        except Exception as error:
            grade = Grade("", error=format_error_without_file_name(error))
        if skipped:
            grade = replace(grade, notes=[*grade.notes, f"skipped {skipped_text}"])
    elif answers:
        names = format_truncated_list((file.name for file in files), MAX_LISTED_FILES)
        grade = Grade(
            "", error=f"there are {format_count(len(answers), noun)}, and not one: {names}"
        )
    elif len(skipped) == 1:
        grade = Grade("", error=skipped[0][1])
    else:
        grade = Grade("", error=f"no file holds a readable {noun}: {skipped_text}")
    return replace(
        grade,
        file=format_truncated_list((file.path for file in files), MAX_LISTED_FILES),
        out_of=out_of,
        student=submission.student.name,
        id=submission.student.id,
        late=submission.late,
        in_class=submission.in_class,
    )


def format_error_without_file_name(error: Exception) -> str:
    """Return `error` as one line without its file name, which the grade has already."""
    if not isinstance(error, NeurosimError):
        return f"it could not be graded ({type(error).__name__}: {error})"
    error.file = None
    return " ".join(str(error).split())
