"""A local stand-in for the publisher's hub, serving the real files."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import installed


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        file, script = self.server.folder / self.path.rpartition("/")[2], self.server.script
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.starts.append(start)
        action = script.pop(0) if script else "serve"
        if isinstance(action, int):
            self.send_error(action)
            return
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(9 if action == "login page" else file.stat().st_size - start))
        self.end_headers()
        with file.open("rb") as content, suppress(ConnectionError):
            if action == "login page":
                self.wfile.write(b"<h1></h1>")
            else:
                self.connection.sendfile(content, start, 1_000_000 if action == "drop" else None)

    def log_message(self, *_):
        pass


@contextmanager
def hub(*script):
    """Each request takes the next action: a status, `drop`, `login page`, or, as all later ones, `serve`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder = installed.published_model()
        server.script, server.starts, server.url = list(script), [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
