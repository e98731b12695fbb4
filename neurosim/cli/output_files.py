"""The files that commands write, and the rule for when an existing file may be replaced.

Without `--force`, a file is replaced only if the same command wrote it, from inputs that it has
again now, and it has not changed since. A file's contents cannot show that, so each write leaves
a record in the user's cache directory. If the record is missing, the file is kept.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import file_digest, sha256
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

from neurosim.cli.console import write_raw_stdout
from neurosim.errors import FileError, InvalidValueError, add_error_path
from neurosim.io.atomic_writing import check_writable, update_directory_atomically, write_atomically
from neurosim.io.disk_cache import get_cache_directory
from neurosim.io.file_reading import convert_os_errors
from neurosim.progress import ProgressCallback
from neurosim.reporting.messages import Message

STANDARD_OUTPUT = Path("-")
_MAX_RECORDS = 2000  # older records are evicted, and their files then need --force


class OutputFile:
    """A file that a command will write. Call `check_output_path` before the work.

    `command` names what writes it. `inputs` are what it is made from: the paths of the files
    that are read, or text such as a formula. `force` allows replacing any file. `settings` are
    the keys that `--set` changed.
    """

    def __init__(
        self,
        path: Path,
        command: str,
        inputs: Iterable[Path | str],
        force: bool = False,
        settings: Iterable[str] = (),
    ) -> None:
        self.path = path
        self.command = command
        self.inputs = list(inputs)
        self.force = force
        # `-o *.toml` can name a scenario and a variant of it, which differ only in `settings`.
        if any(isinstance(source, Path) and source.suffix == path.suffix for source in self.inputs):
            self.inputs += [f"--set {key}" for key in settings]

    def check_output_path(self, *suffixes: str) -> Self:
        """Refuse a name with another extension, and a file that cannot or may not be written."""
        if self.path == STANDARD_OUTPUT and suffixes == (".csv",):
            return self
        with add_error_path(self.path):
            if self.path.suffix.lower() not in suffixes:
                choices = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
                raise InvalidValueError(f"the name must end in {choices}", id="wrong_extension")
            check_writable(self.path)
            if conflict := self._find_overwrite_conflict():
                raise FileError(
                    f"{conflict}, so it is left as it is; "
                    "choose another name, or add --force to replace it",
                    id="output_exists",
                )
        return self

    def write(self, data: bytes) -> None:
        """Write the file, and record that this command did.

        If the old file was edited or locked since `check_output_path`, write `data` to a fallback
        file and raise an error that names it.
        """
        try:
            self.check_output_path(self.path.suffix.lower())
            self._write_and_record_provenance(data)
        except FileError as error:
            with suppress(FileError):
                fallback = self.find_alternative_output_path()
                fallback._write_and_record_provenance(data)
                error.message = Message(t"{error.message}. The new one is in {fallback.path}")
            raise

    def write_csv(self, parts: Iterable[str]) -> None:
        """Write a table so that Excel opens it correctly. The name `-` prints it instead."""
        if self.path == STANDARD_OUTPUT:
            for part in parts:
                write_raw_stdout(part)
            return
        self.write(encode_csv_for_excel("".join(parts)))

    def find_alternative_output_path(self) -> OutputFile:
        """Return the first of `NAME-new1`, `NAME-new2`, ... that is free or may be replaced."""
        paths = (self.path.with_stem(f"{self.path.stem}-new{number}") for number in count(1))
        candidates = (OutputFile(path, self.command, self.inputs) for path in paths)
        return next(
            candidate for candidate in candidates if not candidate._find_overwrite_conflict()
        )

    def _find_overwrite_conflict(self) -> str | None:
        """Return why the existing file may not be replaced, or None if it may."""
        if self.force or not self.path.exists():
            return None
        input_paths = (source for source in self.inputs if isinstance(source, Path))
        if any(_is_same_file(self.path, path) for path in input_paths):
            return "this is a file that was read"
        if self.path.is_file() and self.path.stat().st_size == 0:
            return None
        record = _read_provenance_record(self.path)
        input_digests = set(map(_hash_path_or_text, self.inputs))
        return _find_provenance_conflict(record, _hash_file(self.path), self.command, input_digests)

    def _write_and_record_provenance(self, data: bytes) -> None:
        write_atomically(self.path, data)
        _write_provenance_record(self.path, [sha256(data).hexdigest()], self.command, self.inputs)


@dataclass(frozen=True)
class OutputDirectory:
    """Files that a command replaces together, under the rule of `OutputFile` and with one record.

    Use it under `lock_directory(path)`.
    """

    path: Path
    command: str
    inputs: Collection[Path | str]
    force: bool = False

    def check_files_replaceable(self, names: Iterable[str]) -> None:
        """Refuse if one of the files, named relative to `path`, may not be replaced."""
        if self.force:
            return
        record = _read_provenance_record(self.path)
        input_digests = set(map(_hash_path_or_text, self.inputs))
        for name in names:
            path = self.path / name
            if not path.exists():
                continue
            digest = _hash_path_or_text(name + _hash_file(path))
            if conflict := _find_provenance_conflict(record, digest, self.command, input_digests):
                with add_error_path(path):
                    raise FileError(
                        f"{conflict}, so nothing is written; "
                        "choose another directory, or add --force",
                        id="output_exists",
                    )

    def write(
        self,
        files: Mapping[str, bytes],
        obsolete_names: Collection[str] = (),
        on_progress: ProgressCallback | None = None,
    ) -> None:
        """Write `files` and delete `obsolete_names`, as `update_directory_atomically` does."""
        digests = {name: sha256(data).hexdigest() for name, data in files.items()}
        self.check_files_replaceable(
            name
            for name in [*files, *obsolete_names]
            if (self.path / name).exists() and _hash_file(self.path / name) != digests.get(name)
        )
        update_directory_atomically(self.path, files, obsolete_names, on_progress)
        named_digests = [_hash_path_or_text(name + digest) for name, digest in digests.items()]
        _write_provenance_record(self.path, named_digests, self.command, self.inputs)


def encode_csv_for_excel(text: str) -> bytes:
    """Encode a table so that Excel opens it correctly."""
    # Without a byte order mark, Excel reads UTF-8 in a local code page, and takes a file that
    # starts with ID for the SYLK format. Other tables get none, since some programs misread it.
    needs_bom = not text.isascii() or text.startswith("ID")
    return text.encode("utf-8-sig" if needs_bom else "utf-8", "backslashreplace")


class _ProvenanceRecord(NamedTuple):
    """What a command wrote to a path. It holds digests, so that it reveals no names."""

    content_digests: set[str]
    command: str
    input_digests: set[str]


def _find_provenance_conflict(
    record: _ProvenanceRecord | None, content_digest: str, command: str, input_digests: set[str]
) -> str | None:
    """Return why a file with `content_digest` may not be replaced, or None if it may."""
    if record is None:
        return "it already exists, and neurosim has no record of writing it"
    if content_digest not in record.content_digests:
        return "it has been changed since neurosim wrote it"
    if record.command != command:
        return f"it was written by `neurosim {record.command}`"
    # Additional inputs lose nothing, as when a class is graded again with a late submission.
    if not record.input_digests <= input_digests:
        return "it was written from other inputs or settings"
    return None


def _read_provenance_record(path: Path) -> _ProvenanceRecord | None:
    try:
        contents, command, *inputs = (
            _get_provenance_record_path(path).read_text("ascii").splitlines()
        )
    except OSError, ValueError:
        return None
    return _ProvenanceRecord(set(contents.split()), command, set(inputs))


def _write_provenance_record(
    path: Path, content_digests: list[str], command: str, inputs: Iterable[Path | str]
) -> None:
    lines = [" ".join(content_digests), command, *map(_hash_path_or_text, inputs)]
    with suppress(OSError):  # with no record, the next run asks for --force
        record_path = _get_provenance_record_path(path)
        record_path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(record_path, "\n".join(lines).encode())
        record_paths = list(record_path.parent.iterdir())
        if len(record_paths) > _MAX_RECORDS:
            for evicted_path in sorted(record_paths, key=os.path.getmtime)[:-_MAX_RECORDS]:
                evicted_path.unlink()


def _get_provenance_record_path(path: Path) -> Path:
    return get_cache_directory() / "neurosim-outputs" / _hash_path_or_text(path)


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return False


def _hash_file(path: Path) -> str:
    with convert_os_errors(path, "read"), path.open("rb") as file:
        return file_digest(file, sha256).hexdigest()


def _hash_path_or_text(identifier: Path | str) -> str:
    if isinstance(identifier, Path):
        identifier = os.path.normcase(os.path.realpath(identifier))
    return sha256(identifier.encode(errors="backslashreplace")).hexdigest()[:32]
