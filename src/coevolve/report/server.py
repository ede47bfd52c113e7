"""The report, live: a read-only server on loopback."""

import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from markupsafe import escape

from coevolve.core.errors import CoevolveError, InputError
from coevolve.core.identity import content_id
from coevolve.report.page import page
from coevolve.store.reader import Reader

HOST = "127.0.0.1"


class LiveView(ThreadingHTTPServer):
    """Port 0 takes a free one."""

    def __init__(self, folder: Path, port: int) -> None:
        Reader.open(folder).close()
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise InputError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from None
        self.address = f"http://{HOST}:{self.server_port}/"
        self._folder = folder
        self._drawing = threading.Lock()
        self._drawn = ("", "")

    def version(self) -> str:
        with Reader.open(self._folder) as reader:
            return content_id(
                reader.query("SELECT max(rowid), max(seconds) FROM generations"), reader.meta("stop_reason")
            )

    def page(self) -> str:
        with self._drawing:
            if (version := self.version()) != self._drawn[0]:
                with Reader.open(self._folder) as reader:
                    self._drawn = (version, page(reader, version=version))
            return self._drawn[1]


class _Handler(BaseHTTPRequestHandler):
    server: LiveView
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):  # The tab was closed or reloaded.
            super().handle()

    def do_GET(self) -> None:
        # A page on another site can point its own name at this address. The browser then sends that name.
        if self.headers.get("Host", "").lower().partition(":")[0] not in (HOST, "localhost"):
            return self._send(HTTPStatus.FORBIDDEN, f"Open {self.server.address} instead.")
        routes = {"/": self.server.page, "/version": self.server.version}
        if (route := routes.get(urlsplit(self.path).path)) is None:
            return self._send(HTTPStatus.NOT_FOUND, "There is nothing here.")
        try:
            return self._send(HTTPStatus.OK, route())
        except CoevolveError as error:
            return self._send(HTTPStatus.SERVICE_UNAVAILABLE, f'<meta http-equiv="refresh" content="2">{escape(error)}')

    def _send(self, status: HTTPStatus, text: str) -> None:
        body = text.encode(errors="backslashreplace")
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
