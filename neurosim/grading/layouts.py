"""The layouts of a class's archive. Each attributes every entry to a student, or to nobody."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from neurosim.grading.archives import ArchiveEntry, is_zip
from neurosim.grading.part_names import PartNames, remove_extensions
from neurosim.grading.students import Platform, Student

# Without a platform, the student is the path component at this depth. None is the file itself.
LAYOUT_DEPTHS = {"directories": 1, "subdirectories": 2, "files": None, "single": 0}
LAYOUTS = (*map(str, Platform), *LAYOUT_DEPTHS)

# `Ann Lee_12_assignsubmission_file` is a directory, or the start of a file's name.
_MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
# `leeann_LATE_12_34_net.toml` or `leeann_12_text.html`. Anonymous grading leaves out the name.
_CANVAS = re.compile(
    r"(?:(?P<name>[^A-Z\s]+?)_)??(?P<late>(?:LATE|late)_)?(?P<id>anon_[^\W_]+|(?<=_)\d+)"
    r"_(?:(?P<attachment>\d+)_(?P<file>.+)|(?:text|link)\.html)"
)
# `Week 2_alee_attempt_2026-03-02-09-15-00_net.toml`, or the same with `.txt` for the receipt.
_BLACKBOARD = re.compile(
    r"(?P<prefix>[^_]*_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
_RECEIPT_NAME = re.compile(r"[^:\n]+:\s*(?P<name>.*) \((?P<username>[^()\s]+)\)\s*")
_MAX_RECEIPT_LINE_BYTES = 1_000
_PLATFORM_PATTERNS = {
    Platform.MOODLE: _MOODLE,
    Platform.CANVAS: _CANVAS,
    Platform.BLACKBOARD: _BLACKBOARD,
}


class Attribution(NamedTuple):
    """Whose an entry is. Entries with equal `student` and `location` are one submission."""

    student: Student
    student_parts: tuple[str, ...]
    location: str = ""  # the path that stands for the student, where there is no platform
    late: bool = False
    attempt: str = ""  # Blackboard's time of submission
    is_receipt: bool = False


class Archive:
    """The entries of a directory or a zip, with their paths below the directories all share."""

    def __init__(self, entries: Sequence[ArchiveEntry], part_names: PartNames) -> None:
        self.entries = entries
        self._part_names = part_names
        levels = zip(*(entry.parts[1:-1] for entry in entries), strict=False)
        shared_levels = takewhile(
            lambda names: (
                len(set(names)) == 1 and not part_names.find_part_with_exact_name(names[0])
            ),
            levels,
        )
        self._root_length = 1 + len(list(shared_levels))
        self._root = Path(*entries[0].parts[: self._root_length])
        self.paths = [
            tuple(map(_normalize_unicode, entry.parts[self._root_length :])) for entry in entries
        ]

    def assign_owners_by_layout(self, layout: str) -> list[Attribution | None]:
        """Return the attribution of each entry in `layout`, or None where its name does not fit."""
        if layout in LAYOUT_DEPTHS:
            return list(self.assign_owners_by_path_depth(LAYOUT_DEPTHS[layout]))
        matches = self._match_platform_file_names(Platform(layout))
        if layout == Platform.BLACKBOARD:
            return self._assign_blackboard_owners(matches)
        attributions: list[Attribution | None] = []
        for match, inner_parts in matches:
            if match is None:
                attributions.append(None)
                continue
            name = match["name"] or match["id"] or match[0]
            student = Student(name, match["id"] or "", Platform(layout))
            is_late = bool(match.groupdict().get("late"))
            attributions.append(Attribution(student, inner_parts, late=is_late))
        return attributions

    def assign_owners_by_path_depth(self, depth: int | None) -> list[Attribution]:
        """Attribute each entry to the first `depth` components of its path that name no part."""
        root_name = self._root.resolve().name
        if is_zip(root_name):
            root_name = remove_extensions(root_name)
        attributions = []
        for *directories, file_name in self.paths:
            names = [
                name for name in directories if not self._part_names.find_part_with_exact_name(name)
            ]
            is_student_zip = is_zip(file_name) and not self._part_names.find_part_with_exact_name(
                file_name
            )
            if is_student_zip:
                names.append(remove_extensions(file_name))
            elif stem := self._part_names.strip_part_from_file_name(file_name):
                names.append(stem)
            names = names[:depth]
            student_parts = [name for name in directories if name not in names]
            if not (is_student_zip and remove_extensions(file_name) in names[-1:]):
                student_parts.append(file_name)
            student = Student(names[-1] if names else root_name)
            location = self._root.joinpath(*names).as_posix()
            attributions.append(Attribution(student, tuple(student_parts), location))
        return attributions

    def has_unambiguous_canvas_ids(self) -> bool:
        """Whether each user id has one name, and each attachment id has one file, as on Canvas."""
        matches = [match for match, _ in self._match_platform_file_names(Platform.CANVAS) if match]
        users = {(match["id"], match["name"]) for match in matches}
        files = {(m["attachment"], remove_extensions(m[0])) for m in matches if m["attachment"]}
        return len(dict(users)) == len(users) and len(dict(files)) == len(files)

    def _match_platform_file_names(
        self, platform: Platform
    ) -> list[tuple[re.Match[str] | None, tuple[str, ...]]]:
        """For each entry, match the first name in the platform's form, and keep what follows."""
        results = []
        for entry, path in zip(self.entries, self.paths, strict=True):
            if platform is Platform.CANVAS:
                # Canvas makes no directories, so a deeper name was chosen by a student.
                names = path
                candidates = path[:1]
            else:
                names = tuple(_normalize_unicode(Path(part).name) for part in entry.parts)
                candidates = names
            match = next(
                filter(None, map(_PLATFORM_PATTERNS[platform].fullmatch, candidates)), None
            )
            inner_parts = (match["file"], *names[names.index(match[0]) + 1 :]) if match else ()
            results.append((match, tuple(filter(None, inner_parts))))
        return results

    def _assign_blackboard_owners(
        self, matches: list[tuple[re.Match[str] | None, tuple[str, ...]]]
    ) -> list[Attribution | None]:
        """Split `title_username`, either of which may contain `_`, by the receipts if any exist."""
        prefixes = {match["prefix"] for match, _ in matches if match}
        students = {}
        words = zip(*(prefix.split("_")[:-1] for prefix in prefixes), strict=False)
        title = "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, words))
        for entry, (match, _) in zip(self.entries, matches, strict=True):
            student = _read_student_from_receipt(entry) if match and not match["file"] else None
            if match and student and match["prefix"].endswith(f"_{student.id}"):
                students[match["prefix"]] = student
                title = min(title, match["prefix"].removesuffix(f"_{student.id}"), key=len)
        for prefix in prefixes - students.keys():
            username = prefix.removeprefix(f"{title}_")
            students[prefix] = Student(username, username, Platform.BLACKBOARD)
        return [
            Attribution(
                students[match["prefix"]],
                inner_parts,
                attempt=match["time"],
                is_receipt=not match["file"],
            )
            if match
            else None
            for match, inner_parts in matches
        ]


def _read_student_from_receipt(entry: ArchiveEntry) -> Student | None:
    """Return the student on a receipt's first line, such as `Name: Ann Lee (alee)`."""
    with suppress(Exception), entry.open() as file:  # without it, the file names still tell
        line = file.readline(_MAX_RECEIPT_LINE_BYTES).decode("utf-8-sig")
        if match := _RECEIPT_NAME.fullmatch(line):
            return Student(match["name"], match["username"], Platform.BLACKBOARD)
    return None


def _normalize_unicode(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores an accent apart from its letter
