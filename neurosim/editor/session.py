"""Handle the page's requests. Requests and replies are plain data, whatever the transport.

Every request carries the scenario's whole text, so a new session can replace an old one at any
time. Nothing in that text is executed, and no file is opened.
"""

import math
from time import monotonic

from pydantic import ValidationError

from neurosim.editor.actions import ACTIONS, RequestContext, decode_base64_file
from neurosim.editor.advice import format_message_for_page
from neurosim.editor.protocol.replies import ErrorReply, MissingFilesReply, Reply
from neurosim.editor.protocol.requests import DataFilesRequest, Request
from neurosim.editor.run_cache import RunCache
from neurosim.errors import InvalidValueError, NeurosimError, make_unknown_name_error
from neurosim.progress import ProgressCallback

_PROGRESS_INTERVAL_SECONDS = 0.1


class EditorSession:
    """Handles requests. Its only state is a cache of data files and of recent runs."""

    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._run_cache = RunCache()

    def create_request_context(self, on_progress: ProgressCallback | None = None) -> RequestContext:
        """Return the context in which a handler from `actions` uses this session's caches."""
        return RequestContext(
            self._files, self._run_cache, on_progress and _throttle_progress(on_progress)
        )

    def store_data_file(self, content: bytes) -> str:
        """Store a data file, and return the id by which requests refer to it."""
        return self.create_request_context().store_data_file(content)

    def handle_request(self, message: object, on_progress: ProgressCallback | None = None) -> Reply:
        """Return the reply to a request such as `{"action": "show", "text": ...}`.

        An invalid request gives an `ErrorReply`. One that names files which this session lacks
        gives a `MissingFilesReply`.
        """
        try:
            action, request = _parse_request_message(message)
            if isinstance(request, DataFilesRequest):
                for content in filter(None, request.uploads.values()):
                    self.store_data_file(decode_base64_file(content))
                known_ids = self._files.keys() | request.uploads.keys()
                if missing_ids := set(request.files.values()) - known_ids:
                    return MissingFilesReply(missingFileIds=sorted(missing_ids))
            return ACTIONS[action](request, self.create_request_context(on_progress))
        except NeurosimError as error:
            return ErrorReply(error=format_message_for_page(error.full_message))


def serialize_internal_error(error: Exception) -> ErrorReply:
    """Return the reply for a bug, so that the page does not mistake it for a lost connection."""
    return {"error": f"neurosim could not do that ({error!r:.200})"}


def _throttle_progress(on_progress: ProgressCallback) -> ProgressCallback:
    """Limit the rate of calls, since the page renders each, and training may report every epoch."""
    next_time = -math.inf

    def report_progress_if_due(done: float, total: int, unit: str) -> None:
        nonlocal next_time
        if monotonic() >= next_time:
            on_progress(done, total, unit)
            next_time = monotonic() + _PROGRESS_INTERVAL_SECONDS

    return report_progress_if_due


def _parse_request_message(message: object) -> tuple[str, Request]:
    """Return the action, and the other fields as the type of request that its handler takes."""
    if not isinstance(message, dict):
        raise InvalidValueError(f"a request must be a JSON object, got {type(message).__name__}")
    fields = dict(message)
    action = str(fields.pop("action", ""))
    if action not in ACTIONS:
        raise make_unknown_name_error("action", action, ACTIONS)
    request_type: type[Request] = ACTIONS[action].__annotations__["request"]
    try:
        return action, request_type.model_validate(fields)
    except ValidationError as error:
        details = error.errors()[0]
        location = ".".join(map(str, details["loc"]))
        raise InvalidValueError(f"{location}: {details['msg']}", id="invalid_request") from None
