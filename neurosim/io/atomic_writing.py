"""Writing a file or a directory completely or not at all."""

import json
import os
import shutil
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath
from typing import BinaryIO

from neurosim.errors import FileError, MissingFileError
from neurosim.io.file_reading import convert_os_errors
from neurosim.progress import ProgressCallback

# A subdirectory that exists only during `update_directory_atomically`. It holds the `new`
# entries, the `old` entries once they are moved out, and a `journal` while the swap is incomplete.
_STAGING_NAME = ".neurosim-staging"


def write_new_file(path: Path, data: bytes) -> None:
    """Write a file that does not exist yet. A failure leaves no file."""
    with convert_os_errors(path, "write"):
        try:
            with _open_new_file(path) as file:
                file.write(data)
        except FileExistsError:
            raise FileError(
                "it already exists, and is left as it is; choose another name",
                id="file_exists",
            ) from None


def write_atomically(path: Path, data: bytes) -> None:
    """Write a temporary file and rename it to `path`, so that a failure keeps the old file."""
    check_writable(path)
    with convert_os_errors(path, "write"):
        target = Path(os.path.realpath(path))
        temporary_path = target.with_name(f".neurosim-{os.urandom(6).hex()}.tmp")
        try:
            with _open_new_file(temporary_path) as file:
                if target.exists():
                    shutil.copymode(target, temporary_path)
                file.write(data)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Raise a `FileError` if it is already clear that the file cannot be written."""
    with convert_os_errors(path, "write"):
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise MissingFileError(f"cannot write it: there is no directory {target.parent}")
        if not os.access(target.parent, os.W_OK):
            raise FileError("cannot write it: its directory is read-only")
        if not target.exists():
            return
        if not (target.is_file() and os.access(target, os.W_OK)):
            raise FileError("cannot write it: it is read-only, or not a regular file")
        try:
            target.open("ab").close()  # Windows refuses this while Excel has the file open
        except PermissionError:
            raise FileError(
                "cannot write it: it is locked; if it is open in a program such as Excel, close it",
                id="file_locked",
            ) from None


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Exclude other neurosim processes from `directory`, and roll back a killed one's swap.

    Missing directories are created, and are removed again if they stay empty.
    """
    with ExitStack() as cleanup:
        with convert_os_errors(directory, "write"):
            missing_directories = [
                path for path in (directory, *directory.parents) if not path.exists()
            ]
            directory.mkdir(parents=True, exist_ok=True)
            descriptor = _acquire_directory_lock(directory)
            cleanup.callback(_remove_empty_directories, missing_directories)
            cleanup.callback(os.close, descriptor)
            _roll_back_and_delete_staging(directory)
        yield


def update_directory_atomically(
    directory: Path,
    files: Mapping[str, bytes],
    obsolete_names: Collection[str] = (),
    on_progress: ProgressCallback | None = None,
) -> None:
    """Write `files` and delete `obsolete_names`: all of it or none. Call under `lock_directory`.

    Names are relative to `directory`. Its other files stay, and so does the directory itself,
    which may be a working directory or a repository. The top-level entry of the first file is
    removed first and added last, so its presence implies that the other entries match it.
    """
    staging = directory / _STAGING_NAME
    names = dict.fromkeys([*files, *obsolete_names])
    entries = list(dict.fromkeys(PurePath(name).parts[0] for name in names))
    with convert_os_errors(directory, "write"):
        try:
            (staging / "new").mkdir(parents=True)
            (staging / "old").mkdir()
            for entry in entries:
                _copy_kept_files_to_staging(directory, entry, names)
            for written_count, (name, data) in enumerate(files.items(), start=1):
                _write_staged_file(directory, name, data)
                if on_progress:
                    on_progress(written_count, len(files), "files")
            new_entries = [entry for entry in entries if (staging / "new" / entry).exists()]
            write_atomically(staging / "journal", json.dumps(new_entries).encode())
            for entry in entries:
                if (directory / entry).exists():
                    (directory / entry).rename(staging / "old" / entry)
            for entry in reversed(new_entries):
                (staging / "new" / entry).rename(directory / entry)
            (staging / "journal").unlink()
        finally:
            _roll_back_and_delete_staging(directory)


def _acquire_directory_lock(directory: Path) -> int:
    """Return a descriptor whose lock the operating system releases when it closes."""
    try:
        if sys.platform == "win32":
            return os.open(directory / ".neurosim-lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        import fcntl

        with ExitStack() as cleanup:
            descriptor = os.open(directory, os.O_RDONLY)
            cleanup.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            cleanup.pop_all()
        return descriptor
    except BlockingIOError, FileExistsError:
        raise FileError(
            "another neurosim command is writing to it; try again when that has finished",
            id="directory_locked",
        ) from None


def _remove_empty_directories(directories: list[Path]) -> None:
    with suppress(OSError):
        for directory in directories:
            directory.rmdir()


def _copy_kept_files_to_staging(
    directory: Path, entry: str, excluded_names: Collection[str]
) -> None:
    """Stage a subdirectory's permissions, and its files that are not in `excluded_names`."""
    source = directory / entry
    if source.is_symlink():
        raise FileError(f"cannot replace {entry}: it is a symbolic link; remove the link")

    def select_excluded_files(parent: str, children: list[str]) -> list[str]:
        prefix = Path(parent).relative_to(directory).as_posix()
        return [child for child in children if f"{prefix}/{child}" in excluded_names]

    if source.is_dir():
        destination = directory / _STAGING_NAME / "new" / entry
        shutil.copytree(source, destination, symlinks=True, ignore=select_excluded_files)


def _write_staged_file(directory: Path, name: str, data: bytes) -> None:
    path = directory / _STAGING_NAME / "new" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with _open_new_file(path) as file:
        if (directory / name).exists():
            check_writable(directory / name)
            shutil.copymode(directory / name, path)
        file.write(data)


def _roll_back_and_delete_staging(directory: Path) -> None:
    """Roll back an incomplete swap and delete the staging directory. This is idempotent."""
    staging = directory / _STAGING_NAME
    if (staging / "journal").exists():
        new_entries = json.loads((staging / "journal").read_bytes())
        for entry in new_entries:
            if not (staging / "new" / entry).exists():
                (directory / entry).rename(staging / "new" / entry)
        # As in the swap, the first entry is added last.
        old_paths = sorted(
            (staging / "old").iterdir(), key=lambda path: path.name in new_entries[:1]
        )
        for path in old_paths:
            path.rename(directory / path.name)
        (staging / "journal").unlink()
    shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _open_new_file(path: Path) -> Iterator[BinaryIO]:
    """Create the file, and remove it again unless all its data reaches the disk."""
    file = path.open("xb")
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        path.unlink()
        raise
