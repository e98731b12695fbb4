"""The editor's HTTP server. It serves only this computer, and writes no files."""

import json
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock

from neurosim.editor.page_html import build_page_html
from neurosim.editor.protocol.replies import Reply, WatchReply
from neurosim.editor.reply_stream import stream_progress_and_reply
from neurosim.editor.session import EditorSession
from neurosim.editor.sources import ScenarioSource, build_editor_config
from neurosim.errors import InvalidValueError, NeurosimError
from neurosim.progress import ProgressCallback

# A browser has separate storage for each port, so the same port is reused whenever it is free.
_DEFAULT_PORTS = range(19430, 19440)
_MAX_REQUEST_BYTES = 64 * 2**20
# It must not reveal the current token, which is all that keeps other users of the computer out.
_EXPIRED_ADDRESS_PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>neurosim</title>
<body style="font: 1.1rem/1.5 system-ui; max-width: 36rem; margin: 3rem auto; padding: 0 1rem">
<h1>The editor is at another address</h1>
<p><code>neurosim view</code> prints a new address in the terminal each time it starts.
Open that one. Your work is still stored in this browser.</p>
<p>If you followed a link to a network, copy the whole address from the address bar, and paste it
under <b>Open</b> in the editor.</p>
"""


class EditorServer(ThreadingHTTPServer):
    """Serves the editor with `sources` open. `port` is 0 for any port, or None for the default."""

    allow_reuse_address = os.name != "nt"  # on Windows it would let another program share the port

    def __init__(
        self,
        sources: Sequence[ScenarioSource],
        port: int | None = None,
        on_progress: ProgressCallback | None = None,
    ) -> None:
        self._sources = sources
        self._session = EditorSession()
        self.session_lock = Lock()
        self._load_scenario_files(on_progress)
        self._bind_first_free_port([*_DEFAULT_PORTS, 0] if port is None else [port])
        self.token = secrets.token_urlsafe(24)
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]

    @property
    def url(self) -> str:
        """The address of the page, which includes the access token."""
        return f"http://{self.hosts[0]}/{self.token}/"

    def build_page(self) -> str:
        """Return the editor's HTML, with the scenarios as they are on disk now."""
        if self._compute_files_version() != self._opened_version:
            with suppress(NeurosimError):  # a file may be partly written, or deleted
                self._load_scenario_files()
        config = build_editor_config(watches_files=True)
        return build_page_html(self.scenarios, config, extra_policy={"connect-src": "'self'"})

    def handle_message(self, request: object, on_progress: ProgressCallback) -> Reply:
        """Return the session's reply, or for "watch" the scenarios if their files have changed."""
        if not (isinstance(request, dict) and request.get("action") == "watch"):
            return self._session.handle_request(request, on_progress)
        reply: WatchReply = {"version": self._compute_files_version()}
        if request.get("version") != reply["version"]:
            with suppress(NeurosimError):
                store_file = self._session.store_data_file
                reply["scenarios"] = [
                    source.read_tab_record(store_file) for source in self._sources
                ]
        return reply

    def _bind_first_free_port(self, ports: list[int]) -> None:
        for port in ports:
            try:
                return super().__init__(("127.0.0.1", port), _HttpHandler)
            except OSError as error:
                reason = f"cannot listen on port {port}: {error.strerror}"
        raise InvalidValueError(f"{reason}; choose another port, or omit it", id="port_unavailable")

    def _load_scenario_files(self, on_progress: ProgressCallback | None = None) -> None:
        self.scenarios = [
            source.build_initial_tab_record(self._session, on_progress) for source in self._sources
        ]
        self._opened_version = self._compute_files_version()

    def _compute_files_version(self) -> str:
        """Return a value that changes whenever a scenario file or a data file does."""
        stamps = []
        for source in self._sources:
            for path in source.path, *source.data_paths:
                with suppress(OSError):
                    status = path.stat()
                    stamps.append((status.st_mtime_ns, status.st_size))
        return str(hash(tuple(stamps)))


class _HttpHandler(BaseHTTPRequestHandler):
    server: EditorServer
    timeout = 60
    disable_nagle_algorithm = True  # otherwise a short reply waits for an acknowledgment

    def do_GET(self) -> None:
        if self._authorize_request(""):
            with self.server.session_lock:
                page = self.server.build_page()
            self._send_reply(HTTPStatus.OK, page, "text/html")

    def do_POST(self) -> None:
        if not self._authorize_request("session"):
            return
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > _MAX_REQUEST_BYTES:
            self._reject_request(HTTPStatus.CONTENT_TOO_LARGE, "that is too large for the page")
            return
        try:
            request = json.loads(self.rfile.read(int(length)))
        except ValueError, RecursionError:
            self._reject_request(HTTPStatus.BAD_REQUEST, "the request is not JSON")
            return
        # The body is JSON lines: any progress, and then the reply. If the page has disconnected,
        # a write fails, which cancels the work.
        self._send_reply(HTTPStatus.OK, "")
        stream_progress_and_reply(
            partial(self.server.handle_message, request),
            self.server.session_lock,
            lambda line: self.wfile.write(f"{line}\n".encode()),
        )

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since every line would contain the token."""

    def _authorize_request(self, expected_path: str) -> bool:
        """Return True if our own page requests `expected_path`; otherwise send an error."""
        host = self.headers.get("Host")
        origin = self.headers.get("Origin")
        token, _, path = self.path.removeprefix("/").partition("/")
        is_same_origin = origin == f"http://{host}" or (origin is None and self.command == "GET")
        if host not in self.server.hosts or not is_same_origin:  # Host stops DNS rebinding
            self._reject_request(HTTPStatus.FORBIDDEN, "only neurosim's own page may send requests")
        elif not secrets.compare_digest(token.encode(), self.server.token.encode()):
            if self.command == "GET":
                self._send_reply(HTTPStatus.FORBIDDEN, _EXPIRED_ADDRESS_PAGE, "text/html")
            else:
                self._reject_request(HTTPStatus.FORBIDDEN, "use the address that neurosim printed")
        elif path != expected_path:
            self._reject_request(HTTPStatus.NOT_FOUND, "there is no such path")
        else:
            return True
        return False

    def _reject_request(self, status: HTTPStatus, message: str) -> None:
        self._send_reply(status, json.dumps({"error": message}))

    def _send_reply(
        self, status: HTTPStatus, body: str, content_type: str = "application/json"
    ) -> None:
        headers = {
            "Content-Type": f"{content_type}; charset=utf-8",
            "Cache-Control": "no-store",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        }
        with suppress(ConnectionError):  # the tab was closed
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())
