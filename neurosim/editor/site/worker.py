"""Runs in the browser's web worker, and passes the page's requests to a session."""

import json
import sys
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path

from neurosim import limits
from neurosim.editor.records.serialization import encode_json
from neurosim.editor.session import EditorSession, serialize_internal_error
from neurosim.errors import NeurosimError

# Receives the progress, and returns whether to continue.
type ContinueCallback = Callable[[float, int, str], bool | Awaitable[bool]]

_DATA_DIRECTORY = Path("/site/data")  # the files that the site's scenarios name
_WARM_UP_EDIT = {"op": "add", "kind": "neuron", "position": [0, 0]}
# Stepping needs an object for each synapse. Many more would take minutes to fill the memory.
_MAX_TRAINED_SYNAPSES = 1_000_000
_OUT_OF_MEMORY_MESSAGE = (
    "this needs more memory than a browser gives a page. Use fewer rows, columns or neurons, or "
    "run the scenario with the installed neurosim"
)
# With 32-bit addresses, numpy refuses an array above 2 GB with a plain ValueError.
_ARRAY_SIZE_MESSAGES = ("array is too big", "Maximum allowed")
_UNAVAILABLE_LIBRARIES = {
    "scipy": "SciPy, which finds the weights for some formulas",
    "sklearn": "scikit-learn, which reads LIBSVM files",
    "matplotlib": "Matplotlib, which draws plots",
}


class NotInBrowserError(NeurosimError, ModuleNotFoundError):
    """The request needs a library that a site does not include."""

    id = "not_in_browser"


class _UnavailableLibraryFinder:
    """An import hook that explains why some libraries cannot be imported."""

    def find_spec(self, name: str, *_: object) -> None:
        if name in _UNAVAILABLE_LIBRARIES:
            raise NotInBrowserError(
                f"this cannot run in a browser, since it needs {_UNAVAILABLE_LIBRARIES[name]}. "
                "The installed neurosim can do it"
            )


class _Cancelled(BaseException):
    """Like KeyboardInterrupt, it bypasses `except Exception`."""


def create_request_handler() -> Callable[[str, ContinueCallback], str | None]:
    """Return a function from a JSON request to its JSON reply, or to None if it is cancelled."""
    from pyodide.ffi import run_sync  # type: ignore[import-not-found]

    limits.MAX_TRAINED_SYNAPSES = _MAX_TRAINED_SYNAPSES
    sys.meta_path.append(_UnavailableLibraryFinder())
    session = EditorSession()
    for path in _DATA_DIRECTORY.glob("*"):
        session.store_data_file(path.read_bytes())
    # The first edit triggers many imports, so make one while the user is still reading.
    reply = session.handle_request({"action": "edit", "edits": [_WARM_UP_EDIT]})
    session.handle_request({"action": "show", "text": reply["text"]})

    def handle_request(request: str, should_continue: ContinueCallback) -> str | None:
        def report_progress(done: float, total: int, unit: str) -> None:
            decision = should_continue(float(done), int(total), unit)
            if not (decision if isinstance(decision, bool) else run_sync(decision)):
                raise _Cancelled

        try:
            return encode_json(session.handle_request(json.loads(request), report_progress))
        except _Cancelled:
            return None
        except Exception as error:
            if _is_out_of_memory_error(error):
                return encode_json({"error": _OUT_OF_MEMORY_MESSAGE})
            traceback.print_exc()
            return encode_json(serialize_internal_error(error))

    return handle_request


def _is_out_of_memory_error(error: Exception) -> bool:
    is_array_too_large = type(error) is ValueError and str(error).startswith(_ARRAY_SIZE_MESSAGES)
    return is_array_too_large or isinstance(error, MemoryError)
