"""A loopback server that plays an OpenAI-compatible provider from a script."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    number: int
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


def completion(content, finish_reason="stop", **extra):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return {"model": "scripted", "choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}} | extra


def error(status, message, headers=None, **fields):
    return status, {"error": {"message": message} | fields}, headers or {}


def fit_the_schema(received):
    """A script that gives the plainest answer that the request allows."""

    def example(schema):
        if "properties" in schema:
            return {name: example(part) for name, part in schema["properties"].items()}
        plainest = {"string": "It is $5.", "number": 1, "integer": 1, "boolean": True, "array": []}
        return schema["enum"][0] if "enum" in schema else plainest.get(str(schema.get("type")))

    schema = received.body.get("response_format", {}).get("json_schema", {}).get("schema")
    return json.dumps(example(schema)) if schema else "It is $5."


class ScriptedServer(ThreadingHTTPServer):
    """`script(received)` returns an answer's text, a completion, or (status, body, headers)."""

    request_queue_size = 128

    def __init__(self, script=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script or (lambda received: "Hello.")
        self.received = []
        self.lock = threading.Lock()
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with self.server.lock:
            received = Received(len(self.server.received), self.path, headers, raw)
            self.server.received.append(received)
        reply = self.server.script(received)
        if isinstance(reply, str):
            reply = completion(reply)
        status, body, extra = reply if isinstance(reply, tuple) else (200, reply, {})
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"content-type": "application/json", "content-length": len(data)} | extra).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_CONNECT = do_GET = do_HEAD = do_POST

    def log_message(self, *_):
        pass
