"""No command loses a file, and each can be run twice."""

import csv
import errno
import io
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import neurosim as ns
from neurosim.cli.main import main
from neurosim.errors import FileError
from neurosim.io.atomic_writing import lock_directory, update_directory_atomically

ROWS = "mass,fruit\n1.5,apple\n2.5,apple\n8.5,pear\n9.5,pear\n"
# The last word of each is the file that it writes.
COMMANDS = [
    "export and.toml -o out.toml",
    "export and.toml -o out.graphml",
    "export and.toml -o out.tex",
    "export mp1943-e -o out.csv",
    "run learn-and --save out.json",
    "train rows.csv --save out.toml",
    "predict model.toml rows.csv -o out.csv",
    "synth 0110 -o out.toml",
    "check spec.toml and.toml --csv out.csv",
    "sweep learn-and --seeds 2 --csv out.csv",
    "sweep learn-and --seeds 2 --plot out.svg",
]


@pytest.fixture
def run_command(cli):
    """Return a function that runs a command beside a network, a spec, a table and a model."""
    Path("rows.csv").write_text(ROWS)
    Path("spec.toml").write_text('inputs = ["a", "b"]\nexpect.logic.y = "a and b"\n')
    cli("new", "and.toml", "--from", "and")
    cli("train", "rows.csv", "--save", "model.toml")
    return lambda line: cli(*line.split())


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(run_command, line, reason):
    before = read_files()
    result = run_command(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert reason in result.stderr
    assert read_files() == before


@pytest.mark.slow
@pytest.mark.parametrize("line", COMMANDS)
def test_output_foreign_or_edited_file_is_kept(run_command, line):
    before = set(read_files())
    output = Path(line.split()[-1])
    output.write_text("format = 1\n")
    assert_refused(run_command, line, "no record of writing it")
    assert run_command(f"{line} --force").exit_code == run_command(line).exit_code == 0
    assert set(read_files()) == before | {output}
    output.write_bytes(output.read_bytes() + b"# mine\n")
    assert_refused(run_command, line, "has been changed")


@pytest.mark.parametrize("line", COMMANDS)
def test_output_wrong_extension_with_force_is_refused(run_command, line):
    Path("out.xlsx").write_bytes(b"PK")
    assert_refused(run_command, f"{line.rpartition('.')[0]}.xlsx --force", "out.xlsx: the ")


@pytest.mark.parametrize(
    ("first_command", "second_command"),
    [
        ("new a.toml", "export -o a.toml and.toml"),
        ("export xor -o a.toml", "export -o a.toml and.toml"),
        ("export and.toml --set neurons.y.threshold=1 -o a.toml", "export -o a.toml and.toml"),
        ("run and.toml --set title=Mine --save a.toml", "run --save a.toml and.toml"),
        ("export and.toml -o a.toml", "run --save a.toml and.toml"),
        ("run learn-or --save a.toml", "run --save a.toml and.toml"),
        ("train moons --epochs 1 --save a.toml", "train blobs --epochs 1 --save a.toml"),
        ("synth 0110 -o a.toml", "synth 0111 -o a.toml"),
        ("predict model.toml rows.csv -o a.csv", "predict model.toml -o a.csv more.csv"),
        ("check spec.toml and.toml -o a.csv", "check spec.toml model.toml -o a.csv"),
    ],
)
def test_output_from_other_inputs_is_kept(run_command, first_command, second_command):
    Path("more.csv").write_text("mass\n3.5\n")
    assert run_command(first_command).exit_code == 0
    assert_refused(run_command, second_command, "--force")


def test_output_changed_or_additional_inputs_is_replaced(run_command):
    for seed in 1, 2:
        assert (
            run_command(f"run learn-or-random --set train.seed={seed} --save a.toml").exit_code == 0
        )
    Path("rows.csv").write_text(ROWS.replace("pear", "plum"))
    assert run_command("train ./rows.csv --epochs 50 --save model.toml").exit_code == 0
    assert "plum" in Path("model.toml").read_text()
    run_command("check spec.toml and.toml --csv marks.csv")
    shutil.copy("and.toml", "late.toml")
    assert run_command("check spec.toml and.toml late.toml --csv marks.csv").exit_code == 0
    assert "late.toml" in Path("marks.csv").read_text()


def test_output_unrecorded_file_is_replaced_only_if_empty(run_command):
    shutil.copy("model.toml", "best.toml")
    assert_refused(run_command, "train rows.csv --save best.toml", "no record")
    Path("best.toml").write_text("")
    assert run_command("train rows.csv --save best.toml").exit_code == 0


def test_output_without_cache_is_written_and_then_kept(run_command, monkeypatch):
    monkeypatch.setenv("NEUROSIM_CACHE_DIR", "rows.csv")  # no directory can be made there
    assert run_command("export xor -o a.json").exit_code == 0
    assert_refused(run_command, "export xor -o a.json", "no record")


def test_records_over_limit_or_corrupt_are_ignored(run_command, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("NEUROSIM_CACHE_DIR", str(cache := tmp_path_factory.mktemp("small")))
    monkeypatch.setattr("neurosim.cli.output_files._MAX_RECORDS", 2)
    run_command("export xor -o a.json -o b.json -o c.json")
    records = list(cache.glob("*/*"))
    assert len(records) == 2
    for record in records:
        record.write_bytes(b"\xff")
    assert_refused(run_command, "export xor -o c.json", "no record")


def test_export_one_output_refused_writes_nothing(run_command):
    assert_refused(run_command, "export xor -o a.json -o and.toml", "and.toml: it already exists")


@pytest.mark.slow
def test_plot_edited_file_writes_fallback(run_command):
    assert (
        run_command("run and --plot p").exit_code
        == run_command("run and.toml --plot p").exit_code
        == 0
    )
    Path("p/and-regions.png").write_text("annotated")
    assert run_command("run and --plot p").exit_code == 2
    assert Path("p/and-regions.png").read_text() == "annotated"
    assert Path("p/and-regions-new1.png").read_bytes().startswith(b"\x89PNG")


def test_check_locked_file_writes_fallback(run_command, monkeypatch):
    def replace(path, target, original=Path.replace):
        if target.name == "marks.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        return original(path, target)

    def open_file(path, mode="r", *arguments, original=Path.open, **options):
        if path.name == "marks.csv" and "r" not in mode:
            raise PermissionError(errno.EACCES, "Permission denied")
        return original(path, mode, *arguments, **options)

    run_command(line := "check spec.toml and.toml --csv marks.csv")
    monkeypatch.setattr(Path, "replace", replace)  # opened during the grading
    result = run_command(line)
    assert (result.exit_code, "and.toml" in result.stdout) == (2, True)
    assert "The new one is in marks-new1.csv" in result.stderr
    assert Path("marks-new1.csv").read_text() == Path("marks.csv").read_text()
    monkeypatch.setattr(Path, "open", open_file)  # open from the start
    assert_refused(run_command, line, "such as Excel, close it")


def test_output_edited_during_run_is_kept(run_command, monkeypatch):
    def edit_and_run(scenario, *arguments, run=ns.Scenario.run, **keywords):
        Path("model.toml").write_text("mine")
        return run(scenario, *arguments, **keywords)

    monkeypatch.setattr(ns.Scenario, "run", edit_and_run)
    assert run_command("train rows.csv --save model.toml").exit_code == 2
    assert Path("model.toml").read_text() == "mine"
    assert ns.load("model-new1.toml").network.inputs == ["mass"]


@pytest.mark.parametrize("line", ["new mine.toml", "synth 0110 -o mine.toml"])
def test_output_full_disk_leaves_no_file(run_command, monkeypatch, line):
    def fail_to_sync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_to_sync)
    assert_refused(run_command, line, "no space left")


@pytest.mark.parametrize(
    ("column", "start"), [("note", b""), ("jabłko", b"\xef\xbb\xbf"), ("ID", b"\xef\xbb\xbf")]
)
def test_csv_non_ascii_or_sylk_header_has_byte_order_mark(run_command, column, start):
    Path("new.csv").write_text(f"{column},mass\nx,2\n", encoding="utf-8")
    printed = run_command("predict model.toml new.csv").stdout_bytes
    run_command("predict model.toml new.csv -o out.csv")
    assert printed == f"{column},mass,prediction\nx,2,apple\n".encode()
    assert Path("out.csv").read_bytes() == start + printed


def test_check_csv_on_cp1252_console_is_utf8(run_command):
    shutil.copy("and.toml", "Łucja.toml")
    result = CliRunner("cp1252").invoke(main, ["check", "spec.toml", "Łucja.toml", "--csv", "-"])
    assert "Łucja.toml" in list(csv.reader(io.StringIO(result.stdout_bytes.decode())))[1]


OLD_FILES = {"key/k": b"old", "sheets/a": b"old", "sheets/b": b"old", "all": b"old"}
NEW_FILES = {"key/k": b"new", "sheets/a": b"new", "index": b"new"}
OBSOLETE_NAMES = ["sheets/b", "all"]
FOREIGN_FILES = {"marks.csv": b"mine", "sheets/notes/a": b"mine"}
RENAME_COUNT = 6  # three old top-level entries move out, and three new ones move in


@pytest.fixture
def directory(tmp_path):
    for name, data in (OLD_FILES | FOREIGN_FILES).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    return tmp_path


def read_directory(directory):
    paths = filter(Path.is_file, directory.rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_replace_directory_success_keeps_foreign_files_and_permissions(directory):
    (directory / "key").chmod(0o700)
    (directory / "key/k").chmod(0o600)
    modes = [(directory / name).stat().st_mode for name in ("key", "key/k")]
    with lock_directory(directory):
        update_directory_atomically(directory, NEW_FILES, OBSOLETE_NAMES)
    assert read_directory(directory) == NEW_FILES | FOREIGN_FILES
    assert [(directory / name).stat().st_mode for name in ("key", "key/k")] == modes


@pytest.mark.parametrize("failing_index", range(RENAME_COUNT))
@pytest.mark.parametrize("error", [KeyboardInterrupt, PermissionError])
def test_replace_directory_failed_rename_rolls_back(directory, monkeypatch, failing_index, error):
    renamed = []

    def rename(path, target, original=Path.rename):
        renamed.append(path)
        if len(renamed) == failing_index + 1:
            raise error
        original(path, target)

    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises((KeyboardInterrupt, FileError)), lock_directory(directory):
        update_directory_atomically(directory, NEW_FILES, OBSOLETE_NAMES)
    assert read_directory(directory) == OLD_FILES | FOREIGN_FILES


@pytest.mark.parametrize("rename_count", range(1, RENAME_COUNT + 1))
@pytest.mark.slow
def test_replace_directory_killed_is_rolled_back_by_next_lock(directory, rename_count):
    script = f"""if True:
        import os, pathlib
        from neurosim.io.atomic_writing import lock_directory, update_directory_atomically
        renamed = []
        def rename(path, target):
            renamed.append(os.rename(path, target))
            if len(renamed) == {rename_count}:
                os._exit(9)
        pathlib.Path.rename = rename
        with lock_directory(pathlib.Path()):
            update_directory_atomically(pathlib.Path(), {NEW_FILES}, {OBSOLETE_NAMES})
    """
    assert subprocess.run([sys.executable, "-c", script], cwd=directory).returncode == 9
    assert (directory / "key").exists() == (rename_count == RENAME_COUNT)
    with lock_directory(directory):
        assert read_directory(directory) == OLD_FILES | FOREIGN_FILES


def test_worksheet_sigterm_while_writing_keeps_old_directory(cli, monkeypatch):
    cli("worksheet", "learn-and", "-o", "hw", "--variants", 3)
    before = read_files()
    synced = []

    def terminate_at_fifth_file(descriptor):
        synced.append(descriptor)
        if len(synced) == 5:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(os, "fsync", terminate_at_fifth_file)
    result = cli("worksheet", "counter", "-o", "hw", "--variants", 2, "--force")
    assert result.exit_code == 128 + signal.SIGTERM
    assert read_files() == before


def test_worksheet_locked_directory_is_refused(run_command):
    run_command("worksheet learn-and -o hw")
    with lock_directory(Path("hw")):
        assert_refused(run_command, "worksheet learn-or -o hw --force", "another neurosim command")
    assert run_command("worksheet learn-or -o hw --force").exit_code == 0


def test_worksheet_working_directory_as_output_keeps_other_files(run_command):
    before = read_files()
    assert run_command("worksheet learn-and -o .").exit_code == 0
    assert before.items() < read_files().items()
