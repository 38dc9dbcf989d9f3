"""A small JSON server on loopback, for stand-ins that follow a published contract."""

import json
import re
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: dict
    body: object
    headers: Message


def route(method, pattern):
    """Marks a method `(call, *groups)` that returns a JSON value, or a status and one."""

    def mark(handler):
        handler.route = (method, re.compile(pattern))
        return handler

    return mark


class Loopback:
    """`calls` is everything it was asked. While `fault` is set, that answers in place of the routes."""

    def __init__(self):
        self.calls, self.fault = [], None
        handler = type("Handler", (_Handler,), {"service": self})
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def admits(self, call):
        return True

    def answer(self, call):
        self.calls.append(call)
        if self.fault and (answer := self.fault(call)) is not None:
            return answer
        if not self.admits(call):
            return 401, {"error": "Unauthorized"}
        for name in dir(type(self)):
            method, pattern = getattr(getattr(self, name), "route", (None, None))
            if method == call.method and (found := pattern.fullmatch(call.path)):
                return getattr(self, name)(call, *map(unquote, found.groups()))
        return 404, {"error": "Not found"}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        address, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query, body = dict(parse_qsl(address.query)), json.loads(sent or "null")
        answer = self.service.answer(Call(self.command, address.path, query, body, self.headers))
        status, value = answer if isinstance(answer, tuple) else (200, answer)
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # The client had given up.

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
