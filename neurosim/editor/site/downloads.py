"""Fetch Pyodide and the wheels, through the user's own npm and pip or uv.

Those programs know the user's mirrors, proxies and certificates, so nothing here opens a
connection. Whatever they fetch must have its pinned hash.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from base64 import b64encode
from collections.abc import Callable
from hashlib import sha512
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

from neurosim.editor.site.archive import Files, pack_files, read_files_recursively, unpack_files
from neurosim.errors import StateError
from neurosim.io.disk_cache import read_or_create_cached

PYODIDE_VERSION = "314.0.8"
PYODIDE_HASH = (
    "sha512-74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu"
    "8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ=="
)
# The Python version and the wheel platform of that Pyodide.
PYTHON_VERSION = "3.14"
PLATFORM = "pyemscripten_2026_0"
WHEELS_PATH = Path(__file__).with_name("wheels.txt")

_PYODIDE_FILES = "pyodide.mjs pyodide.asm.mjs pyodide.asm.wasm pyodide-lock.json python_stdlib.zip"
_MAX_OUTPUT_LINES = 12  # quoted from a program that failed

type StatusCallback = Callable[[str], None]


def fetch_pyodide_and_wheels(on_status: StatusCallback) -> Files:
    """Return Pyodide's files under `pyodide/`, and the wheels' contents under `packages/`."""

    def fetch_dependency_cached(
        name: str, title: str, pins: bytes, fetch: Callable[[Path], Files]
    ) -> Files:
        def fetch_and_pack_files() -> bytes:
            on_status(f"Fetching {title}. This is needed only once.")
            with TemporaryDirectory() as directory:
                return pack_files(fetch(Path(directory)), level=1)

        return unpack_files(
            read_or_create_cached(f"neurosim-site/{name}", pins, fetch_and_pack_files)
        )

    pyodide_pins = (PYODIDE_HASH + _PYODIDE_FILES).encode()
    pyodide = fetch_dependency_cached("pyodide", "Pyodide", pyodide_pins, _fetch_pyodide)
    wheels = fetch_dependency_cached(
        "wheels", "the Python packages", WHEELS_PATH.read_bytes(), _fetch_wheels
    )
    return pyodide | wheels


def _fetch_pyodide(directory: Path) -> Files:
    command = [find_nodejs_program("npm"), "pack", f"pyodide@{PYODIDE_VERSION}"]
    command += ["--ignore-scripts", "--pack-destination", str(directory)]
    run_program(
        command,
        f"npm could not fetch Pyodide {PYODIDE_VERSION}. Check the network and npm's settings",
    )
    path = directory / f"pyodide-{PYODIDE_VERSION}.tgz"
    actual_hash = "sha512-" + b64encode(sha512(path.read_bytes()).digest()).decode()
    if actual_hash != PYODIDE_HASH:
        raise StateError(
            f"the Pyodide {PYODIDE_VERSION} that npm fetched does not have the pinned hash, so it "
            "is not used. Check which registry `npm config get registry` names.\n"
            f"  pinned: {PYODIDE_HASH}\n  actual: {actual_hash}",
            id="hash_mismatch",
        )
    with tarfile.open(path) as package:
        return {
            f"pyodide/{name}": file.read()
            for name in _PYODIDE_FILES.split()
            if (file := package.extractfile(f"package/{name}"))
        }


def _fetch_wheels(directory: Path) -> Files:
    name, command = _find_pip_or_uv()
    command += [
        "--quiet",
        "--no-deps",
        "--only-binary",
        ":all:",
        "--python-version",
        PYTHON_VERSION,
    ]
    command += ["--require-hashes", "--requirement", str(WHEELS_PATH), "--target", str(directory)]
    run_program(
        command,
        f"{name} could not fetch the Python packages with their pinned hashes. Check the network "
        f"and {name}'s settings, and that {name} is up to date",
    )
    return read_files_recursively(directory, "packages/")


def _find_pip_or_uv() -> tuple[str, list[str]]:
    """Return the name and the install command of pip or uv. An environment of uv has no pip."""
    pip_arguments = ["install", "--no-user", "--no-compile", "--platform", f"{PLATFORM}_wasm32"]
    pip_arguments.append("--ignore-requires-python")  # pip would compare it with its own Python
    if find_spec("pip"):
        return "pip", [sys.executable, "-m", "pip", *pip_arguments]
    if uv := shutil.which(os.environ.get("UV", "uv")):  # `uv run` sets UV to its path
        target = ["--python", sys.executable, "--python-platform", f"wasm32-{PLATFORM}"]
        return "uv", [uv, "pip", "install", *target]
    if pip := shutil.which("pip3") or shutil.which("pip"):
        return "pip", [pip, *pip_arguments]
    raise StateError(
        "a site needs pip or uv to fetch its Python packages, and neither was found; "
        "`python -m ensurepip` installs pip",
        id="missing_program",
    )


def find_nodejs_program(name: str) -> str:
    """Return the path of `node` or `npm`."""
    if path := shutil.which(name):
        return path
    raise StateError(
        f"a site needs {name}, which was not found. It comes with Node.js: install version 26 "
        "or later from https://nodejs.org, or with your system's package manager",
        id="missing_program",
    )


def run_program(command: list[str], failure_message: str) -> None:
    """Run `command`. If it fails, raise `failure_message` with the last lines of its output."""
    try:
        process = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
        )
    except OSError as error:
        raise StateError(f"cannot run {command[0]}: {error.strerror}") from None
    if process.returncode:
        raise make_program_error(failure_message, process.stderr or process.stdout)


def make_program_error(failure_message: str, output: str) -> StateError:
    """Return an error with `failure_message` and the last lines of a program's `output`."""
    lines = [line[:200] for line in output.splitlines() if line.strip()]
    excerpt = indent("\n".join(lines[-_MAX_OUTPUT_LINES:]), "  ")
    return StateError(f"{failure_message}. Its output was:\n{excerpt}")
