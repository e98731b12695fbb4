"""Generating the worksheets of a class: the sheets, their files, and the key that grading reads."""

import json
import secrets
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import Any, Self

from neurosim import limits
from neurosim.errors import InvalidValueError, add_error_key, add_error_path
from neurosim.files import FilePath, load, rebuild_scenario_with_network_edits
from neurosim.grading.roster import build_roster
from neurosim.grading.students import Platform, Student
from neurosim.grading.worksheets.exercises import Definition, extract_exercise_definition
from neurosim.grading.worksheets.sheets import (
    Sheet,
    WorksheetPage,
    render_sheet_csv,
    render_sheets_html,
    render_sheets_latex,
)
from neurosim.grading.worksheets.variants import make_variant_sampler
from neurosim.io.file_reading import read_file_bytes
from neurosim.progress import ProgressCallback
from neurosim.scenario.scenario import Scenario
from neurosim.validation import check_integer, to_name_list

KEY_FILE = "key/key.json"
MAX_SHEETS = 5_000
_KEY_FORMAT = 1
_SEED_BITS = 53  # of a random seed; a float, and so any JSON reader, holds it exactly
_MAX_REDRAWS = 20  # of a variant that is guessable


@dataclass(frozen=True)
class Worksheets:
    """The sheets of one homework. `seed` reproduces their variants, and so must stay secret."""

    title: str
    task: str
    sheets: list[Sheet]
    seed: int | None = None

    def files(self) -> dict[str, str]:
        """Return the text of each file, by its path. Only those under `key/` hold answers."""
        files = {KEY_FILE: self._serialize_answer_key()}
        return files | {
            name: render() for name, render in self._map_paths_to_render_functions().items()
        }

    def list_file_names(self) -> list[str]:
        """Return the paths of `files`, without rendering them."""
        return [KEY_FILE, *self._map_paths_to_render_functions()]

    def find_identical_sheets(self) -> list[list[str]]:
        """Return the names of each group of sheets that drew the same exercise."""
        names: dict[str, list[str]] = {}
        for sheet in self.sheets:
            names.setdefault(json.dumps(sheet.definition), []).append(sheet.name)
        return [group for group in names.values() if len(group) > 1]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a key file, or the key in a directory of worksheets."""
        if path.is_dir():
            path /= "key.json" if (path / "key.json").exists() else KEY_FILE
        data = read_file_bytes(path, limits.MAX_SCENARIO_BYTES)
        with add_error_path(path):
            try:
                key = json.loads(data)
                if key["worksheets"] == _KEY_FORMAT and key["sheets"]:
                    sheets = [
                        _deserialize_worksheet(entry, key["named"]) for entry in key["sheets"]
                    ]
                    return cls(key["title"], key["task"], sheets, key.get("seed"))
            except ValueError, LookupError, TypeError, RecursionError:
                pass
            raise InvalidValueError("this is not the key of a worksheet; a spec is a .toml file")

    def _map_paths_to_render_functions(self) -> dict[str, Callable[[], str]]:
        pages = [WorksheetPage(self.title, self.task, sheet) for sheet in self.sheets]
        keys = [page._replace(is_key=True) for page in pages]
        renderers: dict[str, Callable[[], str]] = {
            "key/key.html": partial(render_sheets_html, keys),
            "key/key.tex": partial(render_sheets_latex, keys),
        }
        for page, key in zip(pages, keys, strict=True):
            stem = _make_worksheet_file_stem(page.sheet)
            renderers[f"key/{stem}-key.csv"] = partial(render_sheet_csv, key)
            renderers[f"students/{stem}.csv"] = partial(render_sheet_csv, page)
            renderers[f"students/{stem}.html"] = partial(render_sheets_html, [page])
            renderers[f"students/{stem}.tex"] = partial(render_sheets_latex, [page])
        if len(pages) > 1:
            renderers["print.html"] = partial(render_sheets_html, pages)
            renderers["print.tex"] = partial(render_sheets_latex, pages)
        return renderers

    def _serialize_answer_key(self) -> str:
        key = {
            "worksheets": _KEY_FORMAT,
            "title": self.title,
            "task": self.task,
            "seed": self.seed,
            "named": self.sheets[0].student is not None,
            "sheets": list(map(_serialize_worksheet, self.sheets)),
        }
        return json.dumps(key) + "\n"


def worksheets(
    scenario: Scenario | FilePath,
    students: Iterable[str | Student] | None = None,
    variants: int | None = None,
    seed: int | None = None,
    on_progress: ProgressCallback | None = None,
) -> Worksheets:
    """Turn a scenario's training, or else its stimulus, into a table to fill in.

    Parameters
    ----------
    scenario : Scenario, path or name of a bundled scenario
        What the exercise is made from.
    students : iterable of str, optional
        Each of these names gets an exercise of its own.
    variants : int, optional
        The number of different exercises, in place of `students`.
    seed : int, optional
        With the name and the scenario, it determines each exercise. It is random by default.
    on_progress : callable, optional
        Called with the number of finished sheets, their total and "sheets".

    Returns
    -------
    Worksheets
        Its `files()` are the sheets and their key, and its `seed` must stay secret.

    Examples
    --------
    >>> import neurosim as ns
    >>> homework = ns.worksheets("learn-and", students=["Ann", "Bo"])
    >>> [sheet.name for sheet in homework.sheets]
    ['Ann', 'Bo']
    >>> "key/key.json" in homework.files()
    True
    """
    scenario = (
        rebuild_scenario_with_network_edits(scenario)
        if isinstance(scenario, Scenario)
        else load(scenario)
    )
    if students is None and variants is None:
        if seed:
            with add_error_key("seed"):
                raise InvalidValueError("a seed requires students or variants")
        with add_error_path(scenario.path):
            sheet = _make_worksheet_with_identifier("", None, extract_exercise_definition(scenario))
            sheet.validate_exercise()
        return Worksheets(scenario.title, scenario.spec.task, [sheet])
    owners = _list_worksheet_recipients(students, variants)
    with add_error_key("seed"):
        seed = secrets.randbits(_SEED_BITS) if seed is None else check_integer(seed, 0, 2**64)
    sheets = []
    with add_error_path(scenario.path):
        definition = extract_exercise_definition(scenario)
        draw_variant = make_variant_sampler(definition)
        for name, student in owners:
            random = Random(json.dumps([seed, str(student or name), definition]))
            for _ in range(_MAX_REDRAWS):
                sheet = _make_worksheet_with_identifier(name, student, draw_variant(random))
                if not sheet.exercise.is_guessable:
                    break
            sheets.append(sheet)
            if on_progress:
                on_progress(len(sheets), len(owners), "sheets")
    # The scenario's title may name a function that the new rows do not have.
    title = "Training a neuron" if "train" in definition else scenario.title
    return Worksheets(title, scenario.spec.task, sheets, seed)


def _make_worksheet_with_identifier(
    name: str, student: Student | None, definition: Definition
) -> Sheet:
    # Unlike `name`, `str(student)` stays the same when a namesake joins the class.
    digest = sha256(json.dumps([str(student or name), definition]).encode()).hexdigest()
    return Sheet(name, f"w{digest[:9]}", definition, student)


def _list_worksheet_recipients(
    students: Iterable[str | Student] | None, variants: int | None
) -> list[tuple[str, Student | None]]:
    """Return the name on each sheet, and its student if it has one."""
    if variants is not None:
        if students is not None:
            raise InvalidValueError("students and variants exclude each other; pass only one")
        with add_error_key("variants"):
            variant_count = check_integer(variants, 1, MAX_SHEETS)
        return [(f"variant {index + 1}", None) for index in range(variant_count)]
    with add_error_key("students"):
        members = [
            student
            for student in map(_make_normalized_student, to_name_list(students))
            if student.name
        ]
        if not 1 <= len(members) <= MAX_SHEETS:
            raise InvalidValueError(f"must have 1 to {MAX_SHEETS:,} names, got {len(members):,}")
        return list(zip(build_roster(members).get_unique_names(), members, strict=True))


def _make_normalized_student(entry: object) -> Student:
    student = entry if isinstance(entry, Student) else Student(str(entry))
    return replace(student, name=unicodedata.normalize("NFC", " ".join(student.name.split())))


def _serialize_worksheet(sheet: Sheet) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": sheet.name, "code": sheet.code, "table": sheet.definition}
    if sheet.student and sheet.student != Student(sheet.name):
        entry["student"] = asdict(sheet.student)
    return entry


def _deserialize_worksheet(entry: dict[str, Any], is_named: bool) -> Sheet:
    student = Student(entry["name"]) if is_named else None
    if "student" in entry:
        fields = entry["student"]
        platform = Platform(fields["platform"]) if fields["platform"] else None
        aliases = tuple(fields["aliases"])
        student = Student(fields["name"], fields["id"], platform, aliases, tuple(fields["groups"]))
    return Sheet(entry["name"], entry["code"], entry["table"], student)


def _make_worksheet_file_stem(sheet: Sheet) -> str:
    """Return a stem that is valid on any system. The code keeps similar names apart."""
    if not sheet.name:
        return "worksheet"
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in sheet.name)
    return "-".join([*letters[:50].split(), sheet.code])
