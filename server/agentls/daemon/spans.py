"""A turn's events as spans, by OpenTelemetry's GenAI conventions. They carry no content."""

import time

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context

from agentls.models.names import parse_name
from agentls.turn.turn import Turn
from agentls_protocol import __version__
from agentls_protocol.wire import Json

EXPORT_SECONDS = 5
_PROVIDER_NAMES = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "google": "gcp.gemini",
    "google-cloud": "gcp.vertex_ai",
}
_USAGE = {
    "inputTokens": "gen_ai.usage.input_tokens",
    "outputTokens": "gen_ai.usage.output_tokens",
    "cacheReadTokens": "gen_ai.usage.cache_read.input_tokens",
    "cacheWriteTokens": "gen_ai.usage.cache_creation.input_tokens",
}


class Exporter:
    def __init__(self, endpoint: str) -> None:
        url = endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        resource = Resource({"service.name": "agentls", "service.version": __version__})
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        exporter = OTLPSpanExporter(url, timeout=EXPORT_SECONDS)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))

    def trace(self, turn: Turn, parent: "TurnTrace | None") -> "TurnTrace":
        return TurnTrace(self._provider.get_tracer("agentls", __version__), turn, parent)

    def close(self) -> None:
        self._provider.shutdown()


class TurnTrace:
    def __init__(self, tracer: Tracer, turn: Turn, parent: "TurnTrace | None") -> None:
        self.turn_id = turn.id
        self._tracer = tracer
        self._settings = turn.setup.config.settings
        self._model = turn.setup.model_name
        self._conversation = {"gen_ai.conversation.id": turn.conversation.id}
        self._asked_at: int | None = None
        self._calls: dict[str, Span] = {}
        # The profile, since an agent's own name quotes its prompt.
        name = turn.setup.profile.name
        agent = {"gen_ai.agent.id": turn.conversation.id, "gen_ai.agent.name": name}
        self._span: Span = self._start(
            parent._span if parent else None,
            "invoke_agent",
            name,
            agent | self._about_model(),
            time.time_ns() - int(turn.record.seconds * 1e9),
        )

    def expect_request(self) -> None:
        self._asked_at = time.time_ns()

    def observe(self, event: Json) -> None:
        match event["type"]:
            case "request.ended":
                self._model = self._model if event["model"] == "hook" else event["model"]
                self._end_request(event["usage"], None)
            case "request.retry":
                self._end_request({}, event["error"]["kind"])
                self._model = event["model"]
                self._asked_at = time.time_ns() + int(event["delay"] * 1e9)
            case "tool.started":
                call = {"gen_ai.tool.name": event["tool"], "gen_ai.tool.call.id": event["callId"]}
                self._calls[event["callId"]] = self._start(
                    self._span, "execute_tool", event["tool"], call
                )
            case "tool.ended" if span := self._calls.pop(event["callId"], None):
                _end(span, {}, None if event["status"] == "ok" else event["status"])
            case "turn.ended":
                error = event.get("error", {}).get("kind")
                if self._asked_at and self._asked_at < time.time_ns():
                    self._end_request({}, error or event["status"])
                _end(self._span, event["usage"], error)

    def _about_model(self) -> dict[str, str]:
        name = parse_name(self._model, self._settings)
        provider = _PROVIDER_NAMES.get(name.provider, name.provider)
        return {"gen_ai.provider.name": provider, "gen_ai.request.model": name.model}

    def _end_request(self, usage: Json, error: str | None) -> None:
        name = parse_name(self._model, self._settings)
        operation = "generate_content" if name.api.sdk == "google" else "chat"
        about = self._about_model()
        span = self._start(
            self._span, operation, name.model, about, self._asked_at, SpanKind.CLIENT
        )
        _end(span, usage, error)
        self._asked_at = None

    def _start(
        self,
        parent: Span | None,
        operation: str,
        subject: str,
        attributes: dict[str, str],
        start: int | None = None,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        return self._tracer.start_span(
            f"{operation} {subject}",
            set_span_in_context(parent) if parent else None,
            kind,
            {"gen_ai.operation.name": operation, **self._conversation, **attributes},
            start_time=start,
        )


def _end(span: Span, usage: Json, error: str | None) -> None:
    span.set_attributes({name: usage[key] for key, name in _USAGE.items() if key in usage})
    if error:
        span.set_attribute("error.type", error)
        span.set_status(StatusCode.ERROR)
    span.end()
