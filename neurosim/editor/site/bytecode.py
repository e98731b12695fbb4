"""Runs in Pyodide while a site is built: it exercises the editor, and compiles what it imported."""

import json
import marshal
import re
import sys
from importlib.util import MAGIC_NUMBER
from pathlib import Path

_SOURCE_PATH = re.compile(r"/(?:site/(packages)|lib/python\d+\.zip)/(.*)\.py")
_SAMPLE_SCENARIOS = ("xor", "memory-cell", "learn-and", "learn-xor", "learn-or-random", "blobs")


def write_bytecode(output_directory: str) -> None:
    """Write a .pyc file for each module, under `packages` or `standard` in `output_directory`."""
    sys.dont_write_bytecode = False  # so that no module is compiled twice
    _run_sample_editor_requests()
    for module in list(sys.modules.values()):
        spec = getattr(module, "__spec__", None)
        if spec and (match := _SOURCE_PATH.fullmatch(spec.origin or "")):
            path = Path(output_directory, match[1] or "standard", f"{match[2]}.pyc")
            path.parent.mkdir(parents=True, exist_ok=True)
            # The rest of the header would describe the source file, which is omitted.
            header = MAGIC_NUMBER + bytes(12)
            code = spec.loader.get_code(spec.name)
            if spec.name.startswith("networkx."):  # its docstrings would add 1 MB to the page
                source = spec.loader.get_source(spec.name)
                code = compile(source, spec.origin, "exec", dont_inherit=True, optimize=2)
            path.write_bytes(header + marshal.dumps(code))


def _run_sample_editor_requests() -> None:
    from neurosim.editor.site.worker import create_request_handler
    from neurosim.scenario.bundled import list_bundled_scenarios

    handle_request = create_request_handler()
    texts = [list_bundled_scenarios()[name].read_text("utf-8") for name in _SAMPLE_SCENARIOS]
    for text in [*texts, '[data]\ndataset = "iris"\n[train]\nepochs = 1']:
        request = json.dumps({"action": "show", "text": text})
        reply = json.loads(handle_request(request, lambda *progress: True) or "")
        if problem := reply.get("error") or reply.get("problems"):
            raise RuntimeError(f"neurosim does not work in Pyodide: {problem}")
