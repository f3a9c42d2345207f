"""The HTTP side: it records each request and plays the script's next step."""

import asyncio
import contextlib
import dataclasses
import json
import socket
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .dialects import CHUNK, CUT, MODEL, Dialect, dialect_of
from .refusals import objection
from .replies import Answer, Held, HttpError, Raw, Tokens, Truncated
from .request import BYTES_PER_TOKEN, Request

WRITE_BATCH = 32 * 1024  # Undelayed events share a write, up to this many bytes.
WAIT_SECONDS = 60
LISTING = {"object": "list", "data": [{"id": MODEL, "object": "model"}]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = WRITE_BATCH

    def log_message(self, format, *args):
        pass

    def handle(self):
        self.server.connections.add(self.connection)
        with contextlib.suppress(ConnectionError):  # Hanging up is how a client cancels.
            super().handle()

    def finish(self):
        self.server.connections.discard(self.connection)
        with contextlib.suppress(ConnectionError):
            super().finish()

    def handle_expect_100(self):
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def do_GET(self):
        self.server.looks.append((self.path, self.headers))
        page = self.server.pages.get(self.path.partition("?")[0], LISTING)
        page = page(self.path) if callable(page) else page
        self.send_json(
            *((page.status, page.message) if isinstance(page, HttpError) else (200, page))
        )

    def do_POST(self):
        body = self.read_body()
        path = self.path.partition("?")[0]
        dialect = dialect_of(path)
        if dialect is None:
            self.send_json(404, Dialect().error(404, "no such endpoint"))
            return
        port = self.client_address[1]
        request = Request(time.monotonic(), path, self.headers, body, dialect, port)
        self.answer(request, self.server.take_step(request))

    def read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = []
        while size := int(self.rfile.readline().partition(b";")[0].strip() or b"0", 16):
            parts.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():  # Trailers.
            pass
        return b"".join(parts)

    def answer(self, request, step, held=None):
        dialect = request.dialect
        match step:
            case Held():
                self.server.held.append(step)
                if not step.after:
                    step.released.wait()
                self.answer(request, step.reply, step)
            case HttpError():
                body = dialect.error(step.status, step.message) if step.body is None else step.body
                self.send_json(step.status, body, step.headers)
            case Raw():
                self.stream(e if isinstance(e, bytes) else dialect.event(e) for e in step.events)
            case Truncated():
                self.stream(dialect.stream(self.counted(request, step.reply)), held, step)
            case _ if callable(step):
                self.answer(request, step(request), held)
            case _:
                self.stream(dialect.stream(self.counted(request, step)), held)

    def counted(self, request, reply):
        answer = Answer.of(reply)
        if not (usage := answer.usage or self.server.usage):
            written = len(answer.text.whole) + len(answer.reasoning) + len(str(answer.calls))
            usage = Tokens(request.tokens, written // BYTES_PER_TOKEN + 1)
        return dataclasses.replace(answer, usage=usage)

    def send_json(self, status, body, headers=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, events, held=None, truncated=None):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        chunks = 0
        for event in events:
            if isinstance(event, bytes):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))
            elif event is CHUNK:
                chunks += 1
                if held and chunks == held.after:
                    self.wfile.flush()
                    held.released.wait()
            elif event is not CUT:
                self.wfile.flush()
                time.sleep(event)
            elif truncated:
                break
        if truncated and truncated.abrupt:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


class ModelServer(ThreadingHTTPServer):
    """The endpoint. It serves from background threads inside a `with` block."""

    request_queue_size = 512

    def __init__(self, script=(), *, port=0):
        self.requests: list[Request] = []
        self.default = None
        """The step for every request once the script is used up; without one, HTTP 400."""
        self.max_body: int | None = None
        """A larger request is refused as too long for the model, and takes no step."""
        self.strict = True
        """Refuse what providers are known to refuse."""
        self.usage: Tokens | None = None
        """What each reply reports that names no usage, in place of an honest count."""
        self.pages = {}
        """The answer to a GET, by path: JSON, an `HttpError`, or a function of the whole path."""
        self.looks = []
        """The path and headers of each GET."""
        self.connections = set()
        self.held = []
        self._script = deque(script)
        self._changed = threading.Condition()
        self._closed = False
        super().__init__(("127.0.0.1", port), Handler)

    def server_bind(self):
        """Bind without the reverse name lookup that the base class makes."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for held in self.held:
            held.release()
        self.server_close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}"

    @property
    def steps(self):
        return self.requests

    def play(self, script, default=None):
        """Replace what is left of the script, and start a new record of requests."""
        with self._changed:
            self._script = deque(script)
            self.default = default
            self.requests = []

    def add(self, *steps):
        """Lengthen the script and keep the record."""
        self._script.extend(steps)

    async def request(self, number=1) -> Request:
        """Wait for the request with this number, counting from 1 since the last `play`."""

        def wait():
            with self._changed:
                self._changed.wait_for(
                    lambda: self._closed or len(self.requests) >= number, WAIT_SECONDS
                )
                assert len(self.requests) >= number, f"only {len(self.requests)} model requests"
                return self.requests[number - 1]

        return await asyncio.to_thread(wait)

    def take_step(self, request):
        refusal = self._refusal(request)
        with self._changed:
            self.requests.append(request)
            self._changed.notify_all()
            if refusal:
                return refusal
            if self._script:
                return self._script.popleft()
        return self.default or HttpError(400, "the script has no reply left")

    def _refusal(self, request):
        if self.max_body is not None and request.size > self.max_body:
            return HttpError(400, body=request.dialect.overflow(request.size, self.max_body))
        if self.strict and (problem := objection(request)):
            return HttpError(400, problem)
        return None
