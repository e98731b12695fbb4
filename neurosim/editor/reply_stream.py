"""Answering a request with lines of JSON, while other threads answer other requests."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

from neurosim.editor.protocol.replies import Progress
from neurosim.editor.records.serialization import encode_json
from neurosim.editor.session import serialize_internal_error
from neurosim.progress import ProgressCallback


def stream_progress_and_reply(
    compute_reply: Callable[[ProgressCallback], object],
    session_lock: Lock,
    send_line: Callable[[str], object],
) -> None:
    """Send a line for each progress report of `compute_reply`, and then one for its result.

    `send_line` cancels the work by raising `ConnectionError`.
    """

    def send_progress(done: float, total: int, unit: str) -> None:
        session_lock.release()  # so that a long run does not block edits
        try:
            send_line(encode_json({"progress": Progress(done=done, total=total, unit=unit)}))
        finally:
            session_lock.acquire()

    with suppress(ConnectionError):
        try:
            with session_lock:
                reply = encode_json(compute_reply(send_progress))
        except ConnectionError:
            raise
        except Exception as error:
            traceback.print_exception(error)
            reply = encode_json(serialize_internal_error(error))
        send_line(reply)
