"""Students, and how the owner of a submission is matched to a student on a roster."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

# NFKD leaves letters such as ł and ø whole, but their Unicode names give the base letter.
_LATIN_LETTER = re.compile(r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})\b")
_LATIN_ACCENTS = re.compile("[\u0300-\u036f]")


class Platform(StrEnum):
    """A course platform. An id has a meaning only on the platform that issued it."""

    MOODLE = "moodle"
    CANVAS = "canvas"
    BLACKBOARD = "blackboard"


@dataclass(frozen=True)
class Student:
    """A row of a roster, or the owner of a submission as its file names give it.

    `id` is Moodle's participant number, Canvas's user id or Blackboard's username, as `platform`
    says. Without a platform, it only tells namesakes apart. `aliases` are other identifiers, such
    as a username or an email address. `groups` are the possible names of a Moodle group.
    """

    name: str
    id: str = ""
    platform: Platform | None = None
    aliases: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.name if self.id in ("", self.name) else f"{self.name} ({self.id})"


class Roster:
    """The students of a class, indexed by id, alias, name and group."""

    def __init__(self, students: Iterable[Student]) -> None:
        self.students = list(students)
        self._platforms = {student.platform for student in self.students}
        self._by_id = self._index_students_by_key(lambda student: [student.id.casefold()])
        self._by_alias = self._index_students_by_key(
            lambda student: [alias.casefold() for alias in (student.id, *student.aliases)]
        )
        self._by_name = self._index_students_by_key(lambda student: [student.name.casefold()])
        self._by_name_key = self._index_students_by_key(
            lambda student: _list_student_name_rotations(student.name)
        )
        self._by_group = self._index_students_by_key(
            lambda student: map(normalize_student_name, student.groups)
        )

    def _index_students_by_key(
        self, get_keys: Callable[[Student], Iterable[str]]
    ) -> dict[str, list[Student]]:
        index = defaultdict(list)
        for student in self.students:
            for key in set(get_keys(student)) - {""}:
                index[key].append(student)
        return dict(index)

    def find_students(self, owner: Student) -> list[Student]:
        """Return every student who could be `owner`. Only a single result is a match."""
        if owner.platform and owner.platform in self._platforms:
            students = self._by_id.get(owner.id.casefold(), [])
            if owner.platform is Platform.MOODLE:
                # A group's id looks like a participant number, so the name must agree too.
                return [
                    student for student in students if _has_matching_moodle_name(student, owner)
                ]
            return students
        alias = (owner.id or owner.name).casefold()
        if owner.platform in (None, Platform.BLACKBOARD) and alias in self._by_alias:
            return self._by_alias[alias]
        students = self._by_name.get(owner.name.casefold(), [])
        students = students or self._by_name_key.get(normalize_student_name(owner.name), [])
        if owner.platform is Platform.CANVAS:  # a user id is permanent, so any roster may list it
            return [s for s in students if owner.id in (s.id, *s.aliases)] or students
        return students

    def find_group_members(self, owner: Student) -> list[Student]:
        """Return the members of the Moodle group that has the name of `owner`."""
        if owner.platform is not Platform.MOODLE:
            return []
        return self._by_group.get(normalize_student_name(owner.name), [])

    def get_unique_names(self) -> list[str]:
        """Return each student's name, with the id after it if the student has a namesake."""
        return [
            str(student) if len(self._by_name[student.name.casefold()]) > 1 else student.name
            for student in self.students
        ]


def normalize_student_name(name: str) -> str:
    """Return `name` in lower case, without spaces, punctuation or the accents of Latin letters."""
    text = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", name).casefold())
    return "".join(
        _strip_accent_from_letter(c) for c in text if unicodedata.category(c)[0] in "LMN"
    )


def _strip_accent_from_letter(character: str) -> str:
    match = _LATIN_LETTER.match(unicodedata.name(character, ""))
    return match[1].lower() if match else character


def _list_student_name_rotations(name: str) -> Sequence[str]:
    """Return each rotation of the words, since Canvas writes "Ann Lee" as `leeann`."""
    words = [normalize_student_name(word) for word in re.split(r"[\s,]+", name)]
    return ["".join(words[index:] + words[:index]) for index in range(len(words))]


def _has_matching_moodle_name(student: Student, owner: Student) -> bool:
    key = normalize_student_name(owner.name)
    # With anonymous submissions, `Participant_11` in the zip is "Participant 11" on the roster.
    is_anonymous = key + owner.id in map(normalize_student_name, student.aliases)
    return is_anonymous or key in _list_student_name_rotations(student.name)
