"""A relay in front of the model. It counts every agent in the same way, and alone has the key."""

import contextlib
import json
import secrets
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

import httpx2

from benchmarks.tasks.model import Model

_NOT_PASSED_ON = {
    *("host", "connection", "content-length", "transfer-encoding", "accept-encoding"),
    *("authorization", "api-key", "x-api-key", "x-goog-api-key"),
}
_NOT_PASSED_BACK = {"connection", "content-length", "transfer-encoding", "content-encoding"}
_ANTHROPIC_CACHE = ("cache_read_input_tokens", "cache_creation_input_tokens")
_INPUT = ("prompt_tokens", "input_tokens", "promptTokenCount", *_ANTHROPIC_CACHE)
_OUTPUT = ("completion_tokens", "output_tokens", "candidatesTokenCount", "thoughtsTokenCount")
_CACHED = ("cached_tokens", "cache_read_input_tokens", "cachedContentTokenCount")


@dataclass
class Spent:
    requests: int = 0
    unanswered: int = 0
    """Requests that were refused or broke off, and so told no tokens."""
    input_tokens: int = 0
    """The cached ones included."""
    cached_tokens: int = 0
    output_tokens: int = 0


class Meter(ThreadingHTTPServer):
    """For one attempt at one task."""

    def __init__(self, model: Model, max_requests: int) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.model, self.spent = model, Spent()
        self.secret = f"/{secrets.token_hex(8)}"
        self.url = f"http://127.0.0.1:{self.server_port}{self.secret}"
        is_local = urlsplit(model.endpoint.url).hostname in ("127.0.0.1", "::1", "localhost")
        self.client = httpx2.Client(timeout=None, trust_env=not is_local)
        self._max_requests = max_requests
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        with self, self.client:
            try:
                yield
            finally:
                self.shutdown()

    def admit(self) -> bool:
        with self._lock:
            if admitted := self.spent.requests < self._max_requests:
                self.spent.requests += 1
                self.spent.unanswered += 1
        return admitted

    def count(self, before: dict[str, int], now: dict[str, int]) -> None:
        """A reply's figures are running totals."""

        def growth(keys: tuple[str, ...]) -> int:
            return sum(now.get(key, 0) - before.get(key, 0) for key in keys)

        with self._lock:
            self.spent.unanswered -= not before
            self.spent.input_tokens += growth(_INPUT)
            self.spent.cached_tokens += growth(_CACHED)
            self.spent.output_tokens += growth(_OUTPUT)


class _Relay(BaseHTTPRequestHandler):
    server: Meter

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if not self.path.startswith(f"{self.server.secret}/"):
            self.send_error(404)
        elif not self.server.admit():
            self.send_error(400, "This task has used up its requests")
        else:
            # An agent that gets no whole reply tries again, as it would without the relay.
            with contextlib.suppress(httpx2.HTTPError, OSError):
                try:
                    self._pass_on(body)
                except httpx2.ConnectError as error:
                    self.send_error(502, "The model cannot be reached", str(error))

    def _pass_on(self, body: bytes) -> None:
        meter, usage = self.server, dict[str, int]()
        url = meter.model.endpoint.url + self.path.removeprefix(meter.secret)
        headers = {k.lower(): v for k, v in self.headers.items() if k.lower() not in _NOT_PASSED_ON}
        headers |= dict(meter.model.endpoint.headers)
        if meter.model.sampling:
            body = json.dumps(json.loads(body) | meter.model.sampling).encode()
        with meter.client.stream("POST", url, content=body, headers=headers) as reply:
            self.send_response_only(reply.status_code)
            for name, value in reply.headers.items():
                if name not in _NOT_PASSED_BACK:
                    self.send_header(name, value)
            self.end_headers()
            unread = b""
            for data in reply.iter_bytes():
                *lines, unread = (unread + data).split(b"\n")
                # Before the agent has it, since the agent may then exit.
                for figures in filter(None, map(_usage_in, lines)):
                    meter.count(usage, usage := usage | figures)
                self.wfile.write(data)


def _usage_in(line: bytes) -> dict[str, int]:
    if b'"usage' not in line or not line.startswith(b"data:"):
        return {}
    event = json.loads(line.removeprefix(b"data:"))
    holder = event.get("response") or event.get("message") or event
    usage = holder.get("usage") or holder.get("usageMetadata") or {}
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    return {key: value for key, value in (details | usage).items() if isinstance(value, int)}
