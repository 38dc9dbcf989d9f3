"""An OpenAI-compatible server on loopback that replies from a script, and keeps what it was sent."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL_KEY = "plain-words-as-a-key"


def completion(content, finish_reason="stop"):
    content = json.dumps(content) if isinstance(content, dict) else content
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return raw(200, {"choices": [choice]})


def raw(status, body=b"", **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()

    def reply(handler):
        handler.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return reply


def silence(handler):
    handler.server.closing.wait()


def dripping(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not handler.server.closing.wait(0.05):
        handler.wfile.write(b"a")


def hanging_up(handler):
    handler.close_connection = True


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        reply = self.server.replies.pop(0) if self.server.replies else raw(500)
        with suppress(ConnectionError):
            (reply if callable(reply) else completion(reply))(self)

    def log_message(self, *_):
        pass


class Scripted(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.closing = [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def says(self, *replies):
        """A dictionary or a text is the model's answer; a function writes the whole reply."""
        self.replies += replies

    @property
    def heard(self):
        return "\n".join(message["content"] for request in self.requests for message in request["messages"])

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
