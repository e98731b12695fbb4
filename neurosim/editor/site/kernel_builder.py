"""Build the WebAssembly modules of a site's compiled engine.

They are compiled in a child process, because numba reads its settings once, when it is imported.
"""

import json
import os
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from neurosim.editor.site.archive import Files, pack_files, read_files_recursively, unpack_files
from neurosim.editor.site.downloads import StatusCallback, make_program_error
from neurosim.engines.compiled.disk_cache import compute_kernel_source_digest
from neurosim.engines.compiled.wasm.loader import MODULE_DIRECTORY
from neurosim.io.disk_cache import get_cache_directory, read_or_create_cached
from neurosim.progress import ProgressCallback

_IMPORT_ROOT = Path(__file__).parents[3]  # the directory that holds this package


def get_compiler_versions() -> str | None:
    """Return the versions of numba and llvmlite, or None if numba is not installed."""
    return f"{version('numba')} {version('llvmlite')}" if find_spec("numba") else None


def build_wasm_modules(on_status: StatusCallback, on_progress: ProgressCallback | None) -> Files:
    """Return the modules' files, with their paths in the site. This requires numba."""
    environment = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
    environment["NUMBA_OPT"] = "0"  # or numba would vectorize for this machine's processor
    environment["NEUROSIM_CACHE_DIR"] = str(get_cache_directory().absolute())
    with TemporaryDirectory() as directory_name:
        output_directory = Path(directory_name, "modules")
        log_path = Path(directory_name, "log")
        with (
            log_path.open("wb") as log,
            subprocess.Popen(
                [sys.executable, "-m", __name__, output_directory],
                cwd=_IMPORT_ROOT,  # so that the child imports this neurosim, and no other
                env=environment,
                stdout=subprocess.PIPE,
                stderr=log,
            ) as process,
        ):
            for event in map(json.loads, process.stdout or ()):
                if "status" in event:
                    on_status(event["status"])
                elif on_progress:
                    on_progress(event["completed"], event["total"], "kernels")
        if process.returncode:
            output = log_path.read_text("utf-8", errors="replace")
            raise make_program_error("numba could not compile the engine for the browser", output)
        prefix = f"packages/{MODULE_DIRECTORY.relative_to(_IMPORT_ROOT).as_posix()}/"
        return read_files_recursively(output_directory, prefix)


def _compile_and_write_modules(output_directory: Path) -> None:
    """Run in the child process. Each module is cached, so an interrupted build resumes."""
    from neurosim.editor.site.kernel_samples import EntryPointCall, record_entry_point_calls
    from neurosim.engines.compiled.wasm.compiler import UnsupportedKernelError, compile_wasm_module

    def compile_and_pack_module(call: EntryPointCall) -> bytes:
        return pack_files(compile_wasm_module(*call))

    cache_key = f"{compute_kernel_source_digest()} {get_compiler_versions()}".encode()
    cache_key += pack_files(read_files_recursively(MODULE_DIRECTORY.parent, ""))
    output_directory.mkdir()
    calls = record_entry_point_calls()
    for index, (name, call) in enumerate(calls.items()):
        _print_event(completed=index, total=len(calls))
        try:
            archive = read_or_create_cached(
                f"neurosim-site/kernels/{name}", cache_key, partial(compile_and_pack_module, call)
            )
        except UnsupportedKernelError as error:
            _print_event(status=f"The site will run without the kernel {name}, because {error}.")
            continue
        for suffix, content in unpack_files(archive).items():
            (output_directory / f"{name}{suffix}").write_bytes(content)


def _print_event(**fields: object) -> None:
    sys.stdout.write(json.dumps(fields) + "\n")
    sys.stdout.flush()


if __name__ == "__main__":
    _compile_and_write_modules(Path(sys.argv[1]))
